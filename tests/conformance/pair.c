/* Builds, connects and takes down the pair of queue pairs that each case starts from. */
#include "tests/conformance/pair.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CQ_DEPTH = 256,
    HOP_LIMIT = 64,
    FIRST_PSN = 0xfffffe, /* so that sequence numbers wrap */
    READS_IN_FLIGHT = 4,
    ACK_TIMEOUT_67_MS = 14,
    RNR_TIMER_640_US = 12,
    MOST_RETRIES = 7,
    PATTERN_PERIOD = 251,
    WR_OPERATIONS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
    WR_CONNECTED_OPERATIONS = WR_OPERATIONS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
    WR_WINDOW_OPERATIONS = IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV,
    WR_RELIABLE_OPERATIONS = WR_CONNECTED_OPERATIONS | IBV_QP_EX_WITH_RDMA_READ |
                             IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
};

void require(bool succeeded, const char *call)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s failed: %s\n", call, strerror(errno));
    exit(EXIT_FAILURE);
}

static void require_zero(int status, const char *call)
{
    errno = status;
    require(status == 0, call);
}

uint8_t side_pattern(const struct side *side, uint32_t offset)
{
    return (uint8_t)((offset + side->seed) % PATTERN_PERIOD);
}

struct ibv_sge side_piece(const struct side *side, uint32_t offset, uint32_t length)
{
    return (struct ibv_sge){
        .addr = (uintptr_t)side->memory + offset, .length = length, .lkey = side->mr->lkey};
}

static uint8_t ipv4_gid_index(struct ibv_context *context)
{
    for (uint8_t index = 0;; index++) {
        struct ibv_gid_entry entry;
        struct in6_addr address;
        require_zero(ibv_query_gid_ex(context, PORT, index, &entry, 0), "finding a RoCE v2 GID for IPv4");
        memcpy(&address, entry.gid.raw, sizeof address);
        if (entry.gid_type == IBV_GID_TYPE_ROCE_V2 && IN6_IS_ADDR_V4MAPPED(&address))
            return index;
    }
}

/* Datagrams always carry a global route header, so that they complete alike on InfiniBand and RoCE. */
struct ibv_ah_attr side_peer_address(const struct side *side)
{
    struct ibv_port_attr port;
    require_zero(ibv_query_port(side->peer->context, PORT, &port), "ibv_query_port");
    bool is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    struct ibv_ah_attr address = {.dlid = port.lid, .port_num = PORT};
    if (is_roce || (side->options & PAIR_DATAGRAM)) {
        address.is_global = 1;
        address.grh.hop_limit = HOP_LIMIT;
        address.grh.sgid_index = is_roce ? ipv4_gid_index(side->context) : 0;
        require(ibv_query_gid(side->peer->context, PORT, address.grh.sgid_index, &address.grh.dgid) == 0,
                "ibv_query_gid");
    }
    return address;
}

static enum ibv_qp_type qp_type(const struct side *side)
{
    if (side->options & PAIR_DATAGRAM)
        return IBV_QPT_UD;
    return side->options & PAIR_UNRELIABLE ? IBV_QPT_UC : IBV_QPT_RC;
}

static void create_qp(struct side *side)
{
    static const uint64_t operations[] = {[IBV_QPT_RC] = WR_RELIABLE_OPERATIONS,
                                          [IBV_QPT_UC] = WR_CONNECTED_OPERATIONS,
                                          [IBV_QPT_UD] = WR_OPERATIONS};
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = side->cq,
        .recv_cq = side->cq,
        .srq = side->srq,
        .cap = {QUEUE_DEPTH, QUEUE_DEPTH, MOST_PIECES, MOST_PIECES, INLINE_BYTES},
        .qp_type = qp_type(side),
        .sq_sig_all = (side->options & PAIR_SIGNAL_ALL) != 0,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = side->pd,
    };
    if (side->options & PAIR_WR_INTERFACE) {
        attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
        attr.send_ops_flags =
            operations[attr.qp_type] | (side->options & PAIR_WINDOWS ? WR_WINDOW_OPERATIONS : 0);
    }
    side->qp = ibv_create_qp_ex(side->context, &attr);
    require(side->qp != NULL, "ibv_create_qp_ex");
    side->capacity = attr.cap;
}

void side_open(struct side *side, struct side *peer, unsigned options)
{
    *side = (struct side){
        .name = side->name, .seed = side->seed, .context = side->context, .peer = peer, .options = options};
    for (uint32_t i = 0; i < MEMORY_BYTES; i++)
        side->memory[i] = side_pattern(side, i);
    side->pd = ibv_alloc_pd(side->context);
    require(side->pd != NULL, "ibv_alloc_pd");
    side->mr = ibv_reg_mr(side->pd, side->memory, MEMORY_BYTES, FULL_ACCESS);
    require(side->mr != NULL, "ibv_reg_mr");
    side->channel = ibv_create_comp_channel(side->context);
    require(side->channel != NULL, "ibv_create_comp_channel");
    side->cq = ibv_create_cq(side->context, CQ_DEPTH, side, side->channel, 0);
    require(side->cq != NULL, "ibv_create_cq");
    if (options & PAIR_SHARED_RECEIVES) {
        struct ibv_srq_init_attr attr = {.attr = {.max_wr = QUEUE_DEPTH, .max_sge = MOST_PIECES}};
        side->srq = ibv_create_srq(side->pd, &attr);
        require(side->srq != NULL, "ibv_create_srq");
    }
    create_qp(side);
}

void pair_open(struct side *a, struct side *b, unsigned options)
{
    side_open(a, b, options);
    side_open(b, a, options);
    if (options & PAIR_IN_RESET)
        return;
    side_connect(a);
    side_connect(b);
}

void side_close(struct side *side)
{
    if (side->qp != NULL)
        require_zero(ibv_destroy_qp(side->qp), "ibv_destroy_qp");
    if (side->ah != NULL)
        require_zero(ibv_destroy_ah(side->ah), "ibv_destroy_ah");
    if (side->srq != NULL)
        require_zero(ibv_destroy_srq(side->srq), "ibv_destroy_srq");
    if (side->mw != NULL)
        require_zero(ibv_dealloc_mw(side->mw), "ibv_dealloc_mw");
    if (side->spare_mr != NULL)
        require_zero(ibv_dereg_mr(side->spare_mr), "ibv_dereg_mr");
    if (side->spare_pd != NULL)
        require_zero(ibv_dealloc_pd(side->spare_pd), "ibv_dealloc_pd");
    require_zero(ibv_destroy_cq(side->cq), "ibv_destroy_cq");
    require_zero(ibv_destroy_comp_channel(side->channel), "ibv_destroy_comp_channel");
    require_zero(ibv_dereg_mr(side->mr), "ibv_dereg_mr");
    require_zero(ibv_dealloc_pd(side->pd), "ibv_dealloc_pd");
}

/* The required attributes of each transition, from ibv_modify_qp(3). */
static int transition_mask(enum ibv_qp_state state, enum ibv_qp_type type)
{
    bool is_datagram = type == IBV_QPT_UD;
    bool is_reliable = type == IBV_QPT_RC;
    switch (state) {
    case IBV_QPS_INIT:
        return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (is_datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    case IBV_QPS_RTR:
        return is_datagram ? 0
                           : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                 (is_reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
    case IBV_QPS_RTS:
        return IBV_QP_SQ_PSN |
               (is_reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
                            : 0);
    default:
        return 0;
    }
}

int side_transition(const struct side *side, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
    bool is_impatient = side->options & PAIR_FEW_RETRIES;
    *attr = (struct ibv_qp_attr){
        .qp_state = state,
        .port_num = PORT,
        .qkey = QKEY,
        .qp_access_flags = REMOTE_ACCESS,
        .ah_attr = side_peer_address(side),
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = side->peer->qp->qp_num,
        .rq_psn = FIRST_PSN,
        .sq_psn = FIRST_PSN,
        .max_rd_atomic = READS_IN_FLIGHT,
        .max_dest_rd_atomic = READS_IN_FLIGHT,
        .min_rnr_timer = RNR_TIMER_640_US,
        .timeout = ACK_TIMEOUT_67_MS,
        .retry_cnt = is_impatient ? 1 : MOST_RETRIES,
        .rnr_retry = is_impatient ? 1 : ENDLESS_RNR_RETRIES,
    };
    return IBV_QP_STATE | transition_mask(state, qp_type(side));
}

void side_move(struct side *side, enum ibv_qp_state state)
{
    struct ibv_qp_attr attr;
    int mask = side_transition(side, state, &attr);
    require_zero(ibv_modify_qp(side->qp, &attr, mask), "ibv_modify_qp");
}

void side_connect(struct side *side)
{
    side_move(side, IBV_QPS_INIT);
    side_move(side, IBV_QPS_RTR);
    side_move(side, IBV_QPS_RTS);
    if (side->options & PAIR_DATAGRAM) {
        struct ibv_ah_attr address = side_peer_address(side);
        side->ah = ibv_create_ah(side->pd, &address);
        require(side->ah != NULL, "ibv_create_ah");
    }
}

int side_receive(struct side *side, uint64_t id, struct ibv_sge piece)
{
    struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &piece, .num_sge = 1};
    struct ibv_recv_wr *bad;
    return side->srq != NULL ? ibv_post_srq_recv(side->srq, &wr, &bad) : ibv_post_recv(side->qp, &wr, &bad);
}

int side_post(struct side *side, struct work *work)
{
    struct ibv_send_wr *bad;
    return ibv_post_send(side->qp, &work->wr, &bad);
}

void work_init(struct work *work, const struct side *side, enum ibv_wr_opcode opcode, uint32_t length)
{
    const struct side *peer = side->peer;
    *work = (struct work){
        .wr = {.wr_id = SEND_ID,
               .sg_list = work->pieces,
               .num_sge = length > 0,
               .opcode = opcode,
               .send_flags = IBV_SEND_SIGNALED,
               .imm_data = htonl(IMMEDIATE)},
        .pieces = {side_piece(side, 0, length)},
    };
    if (side->options & PAIR_DATAGRAM) {
        work->wr.wr.ud.ah = side->ah;
        work->wr.wr.ud.remote_qpn = peer->qp->qp_num;
        work->wr.wr.ud.remote_qkey = QKEY;
    } else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        work->wr.wr.atomic.remote_addr = (uintptr_t)peer->memory;
        work->wr.wr.atomic.compare_add = 1;
        work->wr.wr.atomic.rkey = peer->mr->rkey;
    } else {
        work->wr.wr.rdma.remote_addr = (uintptr_t)peer->memory;
        work->wr.wr.rdma.rkey = peer->mr->rkey;
    }
}

void side_must_receive(struct side *side, uint64_t id, uint32_t length)
{
    require_zero(side_receive(side, id, side_piece(side, 0, length)), "posting a receive");
}

void side_must_post(struct side *side, struct work *work)
{
    require_zero(side_post(side, work), "ibv_post_send");
}

void side_must_request(struct side *side, uint64_t id, enum ibv_wr_opcode opcode, uint32_t length)
{
    struct work work;
    work_init(&work, side, opcode, length);
    work.wr.wr_id = id;
    side_must_post(side, &work);
}
