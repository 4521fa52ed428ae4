/* The header that goes before a MAD in a program's buffer. */
#include <infiniband/umad.h>
#include <inttypes.h>
#include <stdio.h>

static int debug_level;

size_t umad_size(void)
{
    return sizeof(struct ib_user_mad);
}

void *umad_get_mad(void *umad)
{
    return (uint8_t *)umad + umad_size();
}

int umad_status(void *umad)
{
    return (int)((struct ib_user_mad *)umad)->status;
}

ib_mad_addr_t *umad_get_mad_addr(void *umad)
{
    return &((struct ib_user_mad *)umad)->addr;
}

int umad_set_addr_net(void *umad, __be16 dlid, __be32 dqp, int sl, __be32 qkey)
{
    ib_mad_addr_t *address = umad_get_mad_addr(umad);

    address->lid = dlid;
    address->qpn = dqp;
    address->sl = (uint8_t)sl;
    address->qkey = qkey;
    return 0;
}

int umad_set_addr(void *umad, int dlid, int dqp, int sl, int qkey)
{
    return umad_set_addr_net(umad, htobe16((uint16_t)dlid), htobe32((uint32_t)dqp), sl,
                             htobe32((uint32_t)qkey));
}

int umad_set_grh(void *umad, void *mad_addr)
{
    ib_mad_addr_t *address = umad_get_mad_addr(umad);
    const ib_mad_addr_t *global = mad_addr;

    address->grh_present = global != NULL;
    if (global) {
        address->ib_gid = global->ib_gid;
        address->flow_label = htobe32(global->flow_label);
        address->hop_limit = global->hop_limit;
        address->traffic_class = global->traffic_class;
    }
    return 0;
}

int umad_set_pkey(void *umad, int pkey_index)
{
    umad_get_mad_addr(umad)->pkey_index = (uint16_t)pkey_index;
    return 0;
}

int umad_get_pkey(void *umad)
{
    return umad_get_mad_addr(umad)->pkey_index;
}

int umad_debug(int level)
{
    if (level >= 0)
        debug_level = level;
    return debug_level;
}

void umad_addr_dump(ib_mad_addr_t *addr)
{
    char gid[INET6_ADDRSTRLEN];

    (void)fprintf(stderr, "umad: lid %u qpn %" PRIu32 " qkey 0x%" PRIx32 " sl %u pkey_index %u gid %s\n",
                  be16toh(addr->lid), be32toh(addr->qpn), be32toh(addr->qkey), addr->sl, addr->pkey_index,
                  addr->grh_present ? inet_ntop(AF_INET6, addr->gid, gid, sizeof gid) : "none");
}

void umad_dump(void *umad)
{
    struct ib_user_mad *mad = umad;

    (void)fprintf(stderr, "umad: agent %" PRIu32 " status %" PRIu32 " timeout %" PRIu32 " ms\n",
                  mad->agent_id, mad->status, mad->timeout_ms);
    umad_addr_dump(&mad->addr);
}
