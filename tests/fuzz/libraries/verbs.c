/*
 * libibverbs against any frames in its ring, and so against any peer. It has a queue pair of each type,
 * numbered from 1 and connected to PEER_QPN. Each message opens with a byte that picks its enum action.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/soft/shared_memory.h"
#include "tests/fuzz/libraries/stand_in.h"

enum {
    QP_TYPES = 3,
    PEER_QPN = 9,
    DEPTH = 8,
    REGION_BYTES = 4096,
    UNWRITTEN = 0x5a,
};

enum action {
    ACTION_DELIVER, /* a slot */
    ACTION_SEND,    /* a queue pair, an opcode, and a length in two bytes */
    ACTION_RECEIVE, /* a queue pair, and a length in two bytes */
    ACTION_QUERY,
    ACTION_MISCOUNT, /* the count of slots written */
    ACTIONS,
};

struct bench {
    struct stand_in_relay relay;
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_ah *ah;
    struct ibv_mr *writable, *read_only; /* both zero-based */
    struct ibv_qp *qps[QP_TYPES];
};

static const struct ibv_ah_attr peer_address = {.dlid = STAND_IN_LID, .port_num = 1};

static void send_slot(struct stand_in_relay *relay, const struct wire_slot *slot)
{
    *ring_take(&relay->to_client) = *slot;
    if (ring_publish(&relay->to_client))
        send(relay->socket, "", 1, MSG_NOSIGNAL);
}

/* Waits for the library to move its end of a ring. False once it has hung up. */
static bool await_library(const struct stand_in_relay *relay, struct ring_end *end)
{
    if (ring_await(end) && TEMP_FAILURE_RETRY(read(relay->socket, &(char){0}, 1)) != 1)
        return false;
    assert_true(ring_refresh(end));
    return true;
}

static void *grant_numbers(void *argument)
{
    struct stand_in_relay *relay = argument;

    for (uint32_t qpn = 1; qpn <= QP_TYPES; qpn++) {
        while (!ring_is_ready(&relay->from_client))
            assert_true(await_library(relay, &relay->from_client));
        ring_take(&relay->from_client);
        send_slot(relay, &(struct wire_slot){.frame = {.kind = WIRE_CREATE_QP, .qpn = qpn}});
    }
    return NULL;
}

static struct ibv_qp *connect_qp(const struct bench *bench, enum ibv_qp_type type)
{
    struct ibv_qp_init_attr init = {.send_cq = bench->cq,
                                    .recv_cq = bench->cq,
                                    .cap = {DEPTH, DEPTH, 1, 1, 0},
                                    .qp_type = type,
                                    .sq_sig_all = 1};
    struct ibv_qp_attr attr = {.port_num = 1,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                                                  IBV_ACCESS_REMOTE_ATOMIC,
                               .ah_attr = peer_address,
                               .path_mtu = IBV_MTU_4096,
                               .dest_qp_num = PEER_QPN,
                               .max_rd_atomic = 1,
                               .max_dest_rd_atomic = 1,
                               .timeout = 1,
                               .retry_cnt = 1,
                               .rnr_retry = 1};
    const bool is_reliable = type == IBV_QPT_RC;
    const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    const int masks[] = {[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                                          (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS),
                         [IBV_QPS_RTR] = (type == IBV_QPT_UD ? 0 : path) |
                                         (is_reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0),
                         [IBV_QPS_RTS] =
                             IBV_QP_SQ_PSN | (is_reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                                                IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
                                                          : 0)};
    struct ibv_qp *qp = ibv_create_qp(bench->pd, &init);

    assert_non_null(qp);
    for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
        assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), 0);
    return qp;
}

/* A heap block of its own, so that a byte beyond it is caught. */
static struct ibv_mr *make_region(struct ibv_pd *pd, unsigned access)
{
    void *memory = malloc(REGION_BYTES);

    assert_non_null(memory);
    struct ibv_mr *region =
        ibv_reg_mr_iova2(pd, memset(memory, UNWRITTEN, REGION_BYTES), REGION_BYTES, 0, access);
    assert_non_null(region);
    return region;
}

static void free_region(struct ibv_mr *region)
{
    void *memory = region->addr;

    assert_int_equal(ibv_dereg_mr(region), 0);
    free(memory);
}

static void open_bench(struct bench *bench)
{
    struct ibv_ah_attr address = peer_address;
    pthread_t granter;

    bench->context = stand_in_open_device(&bench->relay);
    bench->pd = ibv_alloc_pd(bench->context);
    bench->cq = ibv_create_cq(bench->context, DEPTH, NULL, NULL, 0);
    bench->ah = ibv_create_ah(bench->pd, &address);
    bench->writable =
        make_region(bench->pd, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    bench->read_only = make_region(bench->pd, IBV_ACCESS_REMOTE_READ);
    assert_int_equal(pthread_create(&granter, NULL, grant_numbers, &bench->relay), 0);
    for (uint32_t i = 0; i < QP_TYPES; i++)
        bench->qps[i] = connect_qp(bench, IBV_QPT_RC + i);
    pthread_join(granter, NULL);
}

static void close_bench(struct bench *bench)
{
    shutdown(bench->relay.socket, SHUT_RDWR);
    for (uint32_t i = 0; i < QP_TYPES; i++)
        assert_int_equal(ibv_destroy_qp(bench->qps[i]), 0);
    for (uint32_t i = 0; i < REGION_BYTES; i++)
        assert_int_equal(((const uint8_t *)bench->read_only->addr)[i], UNWRITTEN);
    free_region(bench->read_only);
    free_region(bench->writable);
    assert_int_equal(ibv_destroy_ah(bench->ah) | ibv_destroy_cq(bench->cq), 0);
    assert_int_equal(ibv_dealloc_pd(bench->pd) | ibv_close_device(bench->context), 0);
    munmap(bench->relay.rings, sizeof *bench->relay.rings);
    close(bench->relay.socket);
}

/* False once the library has hung up. */
static bool deliver(struct stand_in_relay *relay, struct fuzz_input message)
{
    const uint32_t position = relay->to_client.next;
    struct wire_slot slot;

    fuzz_take(&message, &slot, sizeof slot);
    if (slot.frame.flags & WIRE_NEW_ARENA) {
        const int arena = shared_memory_create("peer", WIRE_ARENA_BYTES);
        shared_memory_send(relay->socket, arena);
        close(arena);
    }
    send_slot(relay, &slot);
    while (!ring_was_read(&relay->to_client, position))
        if (!await_library(relay, &relay->to_client))
            return false;
    return true;
}

static void post(const struct bench *bench, enum action action, struct fuzz_input message)
{
    struct ibv_qp *qp = bench->qps[fuzz_take_byte(&message) % QP_TYPES];
    struct ibv_sge piece = {.lkey = bench->writable->lkey};
    struct ibv_send_wr send = {.sg_list = &piece, .num_sge = 1, .wr.ud.ah = bench->ah};
    struct ibv_recv_wr receive = {.sg_list = &piece, .num_sge = 1};

    if (action == ACTION_SEND)
        send.opcode = fuzz_take_byte(&message) % (IBV_WR_LOCAL_INV + 1);
    fuzz_take(&message, &piece.length, sizeof(uint16_t));
    if (action == ACTION_SEND)
        ibv_post_send(qp, &send, &(struct ibv_send_wr *){NULL});
    else
        ibv_post_recv(qp, &receive, &(struct ibv_recv_wr *){NULL});
}

static void query(const struct bench *bench, uint8_t index)
{
    struct ibv_wc completions[DEPTH];
    const int count = ibv_poll_cq(bench->cq, DEPTH, completions);

    for (int i = 0; i < count; i++)
        assert_in_range(completions[i].qp_num, 1, QP_TYPES);
    ibv_query_gid(bench->context, 1, index, &(union ibv_gid){0});
    ibv_query_pkey(bench->context, 1, index, &(__be16){0});
}

/* False when the conversation cannot go on. */
static bool act(struct bench *bench, struct fuzz_input message)
{
    const enum action action = fuzz_take_byte(&message) % ACTIONS;

    switch (action) {
    case ACTION_DELIVER:
        return deliver(&bench->relay, message);
    case ACTION_QUERY:
        query(bench, fuzz_take_byte(&message));
        return true;
    case ACTION_MISCOUNT:
        fuzz_take(&message, &bench->relay.rings->to_client.written, sizeof(uint32_t));
        return false;
    default:
        post(bench, action, message);
        return true;
    }
}

void fuzz_libibverbs(struct fuzz_input input)
{
    struct bench bench;

    open_bench(&bench);
    for (struct fuzz_input message; fuzz_next(&input, &message) && act(&bench, message);)
        continue;
    close_bench(&bench);
}
