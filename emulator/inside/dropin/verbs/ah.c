/* Address handles, and the address that answers a received datagram. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/inside/dropin/verbs/device.h"

enum {
    MAX_SERVICE_LEVEL = 15,
    FLOW_LABEL_BITS = 20,
    MAX_HOP_LIMIT = 255,
    /* RoCE v2 puts an IPv4 header in the last 20 of a GRH's 40 bytes (IBTA Annex A17.4.5.2). */
    IPV4_HEADER_OFFSET = 20,
    IPV4_TOS_OFFSET = 1,
    IPV4_SOURCE_OFFSET = 12,
    IPV4_DESTINATION_OFFSET = 16,
    IPV4_VERSION_AND_LENGTH = 0x45,
    IPV6_VERSION = 6,
};

int ah_attr_check(const struct hca *hca, const struct ibv_ah_attr *attr)
{
    union ibv_gid gid;
    if (attr->port_num != HCA_PORT || attr->sl > MAX_SERVICE_LEVEL)
        return EINVAL;
    if (attr->is_global)
        return hca_port_gid(hca, attr->grh.sgid_index, &gid) ? 0 : EINVAL;
    return hca_port_attr(hca)->link_layer == IBV_LINK_LAYER_ETHERNET ? EINVAL : 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    struct ah *ah = malloc(sizeof *ah);
    if (!ah)
        return NULL;
    *ah = (struct ah){.ibv = {.context = pd->context, .pd = pd}, .attr = *attr};
    struct hca *hca = hca_lock(pd->context);
    int cause = ah_attr_check(hca, attr);
    if (!cause)
        pd_of(pd)->users++;
    hca_unlock(hca);
    if (!cause)
        return &ah->ibv;
    free(ah);
    return fail_null(cause);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    struct hca *hca = hca_lock(ah->context);
    pd_of(ah->pd)->users--;
    hca_unlock(hca);
    free(ah_of(ah));
    return 0;
}

static union ibv_gid gid_of_ipv4(const uint8_t *address)
{
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    memcpy(&gid.raw[12], address, 4);
    return gid;
}

/* Fills in the way back to a datagram's sender, and returns the GID that the datagram was sent to. */
static union ibv_gid route_back(const struct ibv_grh *grh, struct ibv_global_route *route)
{
    const uint8_t *ipv4 = (const uint8_t *)grh + IPV4_HEADER_OFFSET;
    uint32_t first_word = be32toh(grh->version_tclass_flow);
    route->hop_limit = MAX_HOP_LIMIT;
    if (first_word >> 28 != IPV6_VERSION && ipv4[0] == IPV4_VERSION_AND_LENGTH) {
        route->dgid = gid_of_ipv4(ipv4 + IPV4_SOURCE_OFFSET);
        route->traffic_class = ipv4[IPV4_TOS_OFFSET];
        return gid_of_ipv4(ipv4 + IPV4_DESTINATION_OFFSET);
    }
    route->dgid = grh->sgid;
    route->flow_label = first_word & ((1U << FLOW_LABEL_BITS) - 1);
    route->traffic_class = (uint8_t)(first_word >> FLOW_LABEL_BITS);
    return grh->dgid;
}

/* Searches from the end, where a RoCE table has the v2 entry of each address. Returns -1 for none. */
static int gid_index_of(struct ibv_context *context, const union ibv_gid *wanted)
{
    struct hca *hca = hca_lock(context);
    int index = hca_port_attr(hca)->gid_tbl_len - 1;
    for (union ibv_gid gid; index >= 0; index--)
        if (hca_port_gid(hca, (uint32_t)index, &gid) && memcmp(gid.raw, wanted->raw, sizeof gid.raw) == 0)
            break;
    hca_unlock(hca);
    return index;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc, struct ibv_grh *grh,
                        struct ibv_ah_attr *ah_attr)
{
    *ah_attr = (struct ibv_ah_attr){
        .dlid = wc->slid, .sl = wc->sl, .src_path_bits = wc->dlid_path_bits, .port_num = port_num};
    if (!(wc->wc_flags & IBV_WC_GRH))
        return 0;
    union ibv_gid own = route_back(grh, &ah_attr->grh);
    int index = gid_index_of(context, &own);
    if (index < 0)
        return fail_negative(ENOENT);
    ah_attr->is_global = 1;
    ah_attr->grh.sgid_index = (uint8_t)index;
    /* On RoCE the completion's field holds the type of the header. */
    if (adapter_of(context->device)->description.roce)
        ah_attr->sl = 0;
    return 0;
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
                                     uint8_t port_num)
{
    struct ibv_ah_attr attr;
    return ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) == 0 ? ibv_create_ah(pd, &attr) : NULL;
}
