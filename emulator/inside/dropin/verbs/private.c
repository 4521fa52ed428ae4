/* The calls of libibverbs's private interface that programs make: ibv_devinfo, pyverbs and perftest. */
#include "emulator/inside/dropin/verbs/device.h"
#include "fabric-model/base/array.h"
#include <refusals.h>

enum {
    WR_FLUSH = 14,
    WR_ATOMIC_WRITE = 15,
};

int private_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index, unsigned *type);
const char *private_wr_opcode_str(enum ibv_wr_opcode opcode);

/* `type` is 1 for RoCE v2, or else 0. */
int private_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index, unsigned *type)
{
    struct ibv_gid_entry entry;
    if (ibv_query_gid_ex(context, port_num, index, &entry, 0) != 0)
        return -1;
    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

const char *private_wr_opcode_str(enum ibv_wr_opcode opcode)
{
    static const char *const names[] = {
        [IBV_WR_RDMA_WRITE] = "rdma-write",
        [IBV_WR_RDMA_WRITE_WITH_IMM] = "rdma-write-with-imm",
        [IBV_WR_SEND] = "send",
        [IBV_WR_SEND_WITH_IMM] = "send-with-imm",
        [IBV_WR_RDMA_READ] = "rdma-read",
        [IBV_WR_ATOMIC_CMP_AND_SWP] = "atomic-cmp-and-swp",
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = "atomic-fetch-and-add",
        [IBV_WR_LOCAL_INV] = "local-inv",
        [IBV_WR_BIND_MW] = "bind-mw",
        [IBV_WR_SEND_WITH_INV] = "send-with-inv",
        [IBV_WR_TSO] = "tso",
        [IBV_WR_DRIVER1] = "driver1",
        [WR_FLUSH] = "flush",
        [WR_ATOMIC_WRITE] = "atomic-write",
    };
    return (size_t)opcode < ARRAY_LENGTH(names) && names[opcode] ? names[opcode] : "unknown";
}

/* A variable, to which a second copy of libibverbs in the process writes. */
bool private_allow_disassociate_destroy;

EXPORT_PRIVATE(private_allow_disassociate_destroy, verbs_allow_disassociate_destroy);
EXPORT_PRIVATE(private_query_gid_type, ibv_query_gid_type);
EXPORT_PRIVATE(private_wr_opcode_str, ibv_wr_opcode_str);
