/* Reliable transfers that succeed, through ibv_post_send() and through the ibv_wr_* interface. */
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cases.h"

/* Posts the same request through whichever interface the queue pair was made for. */
static void post(struct side *side, struct work *work)
{
    if (!(side->options & PAIR_WR_INTERFACE)) {
        side_must_post(side, work);
        return;
    }
    const struct ibv_send_wr *wr = &work->wr;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(side->qp);
    ibv_wr_start(qp);
    qp->wr_id = wr->wr_id;
    qp->wr_flags = wr->send_flags;
    switch (wr->opcode) {
    case IBV_WR_SEND_WITH_IMM:
        ibv_wr_send_imm(qp, wr->imm_data);
        break;
    case IBV_WR_RDMA_WRITE:
        ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
        break;
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
        break;
    case IBV_WR_RDMA_READ:
        ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
        break;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr, wr->wr.atomic.compare_add,
                              wr->wr.atomic.swap);
        break;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr, wr->wr.atomic.compare_add);
        break;
    default:
        ibv_wr_send(qp);
    }
    if (wr->send_flags & IBV_SEND_INLINE)
        ibv_wr_set_inline_data(qp, side->memory, wr->sg_list->length);
    else if (wr->num_sge == 1)
        ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
    else
        ibv_wr_set_sge_list(qp, (size_t)wr->num_sge, wr->sg_list);
    require(ibv_wr_complete(qp) == 0, "ibv_wr_complete");
}

static void transfer(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    side_must_receive(b, RECEIVE_ID, MEMORY_BYTES);
    post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    if (row->opcode == IBV_WR_RDMA_WRITE || row->opcode == IBV_WR_RDMA_READ)
        expect_no_completion(b);
    else
        expect_received(b, RECEIVE_ID, row->opcode, row->length);
    const struct side *target = row->opcode == IBV_WR_RDMA_READ ? a : b;
    expect_copied(target, 0, 0, row->length);
    expect_untouched(target, row->length);
}

/* Inline data needs no key, and its buffer is free as soon as the call returns. */
static void send_inline(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, IBV_WR_SEND, row->length);
    work.wr.send_flags |= IBV_SEND_INLINE;
    work.pieces[0].lkey = 0;
    post(a, &work);
    memset(a->memory, 0, row->length);
    side_must_receive(b, RECEIVE_ID, row->length);
    expect_done(a, SEND_ID, IBV_WR_SEND);
    expect_received(b, RECEIVE_ID, IBV_WR_SEND, row->length);
    expect_copied(b, 0, 0, row->length);
}

static void gather_and_scatter(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct ibv_sge targets[] = {side_piece(b, 8000, 1000), side_piece(b, 0, 4000)};
    struct ibv_recv_wr receive = {.wr_id = RECEIVE_ID, .sg_list = targets, .num_sge = 2};
    struct ibv_recv_wr *bad;
    require(ibv_post_recv(b->qp, &receive, &bad) == 0, "ibv_post_recv");
    struct work work;
    work_init(&work, a, row->opcode, 7);
    work.pieces[1] = side_piece(a, 5000, 1993);
    work.pieces[2] = side_piece(a, 100, 500);
    work.wr.num_sge = 3;
    post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    expect_received(b, RECEIVE_ID, row->opcode, 2500);
    expect_copied(b, 8000, 0, 7);
    expect_copied(b, 8007, 5000, 993);
    expect_copied(b, 0, 5993, 1000);
    expect_copied(b, 1000, 100, 500);
}

static void scatter_read(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, 1500);
    work.pieces[1] = side_piece(a, 9000, 1500);
    work.wr.num_sge = 2;
    post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    expect_copied(a, 0, 0, 1500);
    expect_copied(a, 9000, 1500, 1500);
    expect_untouched(b, 0);
}

static uint64_t first_word(const struct side *side)
{
    uint64_t word;
    memcpy(&word, side->memory, sizeof word);
    return word;
}

static void apply_atomic(struct side *a, enum ibv_wr_opcode opcode, uint64_t before, uint64_t operand,
                         uint64_t after)
{
    struct work work;
    memcpy(a->peer->memory, &before, sizeof before);
    work_init(&work, a, opcode, sizeof before);
    work.wr.wr.atomic.compare_add = operand;
    work.wr.wr.atomic.swap = 77;
    post(a, &work);
    expect_done(a, SEND_ID, opcode);
    expect_number("fetched", first_word(a), before);
    expect_number("left", first_word(a->peer), after);
}

static void fetch_and_add(struct side *a, struct side *b, const struct verbs_case *row)
{
    apply_atomic(a, row->opcode, UINT32_MAX, 5, UINT32_MAX + UINT64_C(5));
    apply_atomic(a, row->opcode, UINT64_MAX, 3, 2);
    expect_untouched(b, sizeof(uint64_t));
}

static void compare_and_swap(struct side *a, struct side *b, const struct verbs_case *row)
{
    apply_atomic(a, row->opcode, 40, 40, 77);
    apply_atomic(a, row->opcode, 40, 41, 40);
    expect_untouched(b, sizeof(uint64_t));
}

/* The read must see the write before it, and the fenced send what the read fetched. */
static void keep_order(struct side *a, struct side *b, const struct verbs_case *row)
{
    const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND};
    struct work chain[3];
    for (uint32_t i = 0; i < 3; i++) {
        work_init(&chain[i], a, opcodes[i], row->length);
        chain[i].wr.wr_id = SEND_ID + i;
        chain[i].wr.next = i < 2 ? &chain[i + 1].wr : NULL;
    }
    chain[1].pieces[0] = chain[2].pieces[0] = side_piece(a, row->length, row->length);
    chain[2].wr.send_flags |= IBV_SEND_FENCE;
    require(side_receive(b, RECEIVE_ID, side_piece(b, row->length, row->length)) == 0, "ibv_post_recv");
    side_must_post(a, chain);
    for (uint32_t i = 0; i < 3; i++)
        expect_done(a, SEND_ID + i, opcodes[i]);
    expect_received(b, RECEIVE_ID, IBV_WR_SEND, row->length);
    expect_copied(b, row->length, 0, row->length);
}

static void exceed_reads_in_flight(struct side *a, struct side *b, const struct verbs_case *row)
{
    for (uint32_t i = 0; i < QUEUE_DEPTH; i++)
        side_must_request(a, SEND_ID + i, row->opcode, row->length);
    for (uint32_t i = 0; i < QUEUE_DEPTH; i++)
        expect_done(a, SEND_ID + i, row->opcode);
    expect_state(b, IBV_QPS_RTS);
}

static void write_at_iova(struct side *a, struct side *b, const struct verbs_case *row)
{
    const uint64_t iova = 0x100000 + (uintptr_t)b->memory % 4096; /* the offset in a page must be kept */
    b->spare_mr = ibv_reg_mr_iova(b->pd, b->memory, MEMORY_BYTES, iova, FULL_ACCESS);
    require(b->spare_mr != NULL, "ibv_reg_mr_iova");
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.wr.wr.rdma.rkey = b->spare_mr->rkey;
    work.wr.wr.rdma.remote_addr = iova + 300;
    post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    expect_copied(b, 300, 0, row->length);
}

static void abort_batch(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a->qp);
    ibv_wr_start(qp);
    qp->wr_id = SEND_ID + 1;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_rdma_write(qp, b->mr->rkey, (uintptr_t)b->memory);
    ibv_wr_set_sge(qp, a->mr->lkey, (uintptr_t)a->memory, MEMORY_BYTES);
    ibv_wr_abort(qp);
    transfer(a, b, row);
}

static uint8_t *register_large(struct side *side, uint32_t length)
{
    uint8_t *bytes = malloc(length);
    require(bytes != NULL, "malloc");
    for (uint32_t i = 0; i < length; i++)
        bytes[i] = side_pattern(side, i);
    side->spare_mr = ibv_reg_mr(side->pd, bytes, length, FULL_ACCESS);
    require(side->spare_mr != NULL, "ibv_reg_mr");
    return bytes;
}

static void transfer_large(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint8_t *local = register_large(a, row->length);
    uint8_t *remote = register_large(b, row->length);
    struct ibv_sge target = {(uintptr_t)remote, row->length, b->spare_mr->lkey};
    require(side_receive(b, RECEIVE_ID, target) == 0, "ibv_post_recv");
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.pieces[0] = (struct ibv_sge){(uintptr_t)local, row->length, a->spare_mr->lkey};
    work.wr.wr.rdma.remote_addr = (uintptr_t)remote;
    work.wr.wr.rdma.rkey = b->spare_mr->rkey;
    side_must_post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    if (row->opcode != IBV_WR_RDMA_READ)
        expect_received(b, RECEIVE_ID, row->opcode, row->length);
    expect_true("both ends hold the same", memcmp(local, remote, row->length) == 0);
    free(local);
    free(remote);
}

const struct verbs_case transfer_cases[] = {
    {"send", transfer, 0, IBV_WR_SEND, 100},
    {"send-empty", transfer, 0, IBV_WR_SEND, 0},
    {"send-many-packets", transfer, 0, IBV_WR_SEND, 10001},
    {"send-immediate", transfer, 0, IBV_WR_SEND_WITH_IMM, MTU_BYTES},
    {"send-inline", send_inline, 0, IBV_WR_SEND, INLINE_BYTES},
    {"send-gather-scatter", gather_and_scatter, 0, IBV_WR_SEND, 0},
    {"write", transfer, 0, IBV_WR_RDMA_WRITE, 101},
    {"write-whole-region", transfer, 0, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {"write-immediate", transfer, 0, IBV_WR_RDMA_WRITE_WITH_IMM, 3000},
    {"write-immediate-empty", transfer, 0, IBV_WR_RDMA_WRITE_WITH_IMM, 0},
    {"write-at-iova", write_at_iova, 0, IBV_WR_RDMA_WRITE, 100},
    {"read", transfer, 0, IBV_WR_RDMA_READ, 99},
    {"read-whole-region", transfer, 0, IBV_WR_RDMA_READ, MEMORY_BYTES},
    {"read-scatter", scatter_read, 0, IBV_WR_RDMA_READ, 0},
    {"read-more-than-may-fly", exceed_reads_in_flight, 0, IBV_WR_RDMA_READ, 2000},
    {"large-send", transfer_large, 0, IBV_WR_SEND, 600001},
    {"large-write-immediate", transfer_large, 0, IBV_WR_RDMA_WRITE_WITH_IMM, 600001},
    {"large-read", transfer_large, 0, IBV_WR_RDMA_READ, 600001},
    {"atomic-add", fetch_and_add, 0, IBV_WR_ATOMIC_FETCH_AND_ADD, 0},
    {"atomic-swap", compare_and_swap, 0, IBV_WR_ATOMIC_CMP_AND_SWP, 0},
    {"order-and-fence", keep_order, 0, IBV_WR_SEND, 5000},
    {"srq-send", transfer, PAIR_SHARED_RECEIVES, IBV_WR_SEND, 5000},
    {"srq-write-immediate", transfer, PAIR_SHARED_RECEIVES, IBV_WR_RDMA_WRITE_WITH_IMM, 100},
    {"wr-send", transfer, PAIR_WR_INTERFACE, IBV_WR_SEND, 5000},
    {"wr-send-immediate", transfer, PAIR_WR_INTERFACE, IBV_WR_SEND_WITH_IMM, 100},
    {"wr-send-inline", send_inline, PAIR_WR_INTERFACE, IBV_WR_SEND, INLINE_BYTES},
    {"wr-gather-scatter", gather_and_scatter, PAIR_WR_INTERFACE, IBV_WR_SEND, 0},
    {"wr-write", transfer, PAIR_WR_INTERFACE, IBV_WR_RDMA_WRITE, 5000},
    {"wr-write-immediate", transfer, PAIR_WR_INTERFACE, IBV_WR_RDMA_WRITE_WITH_IMM, 100},
    {"wr-read", transfer, PAIR_WR_INTERFACE, IBV_WR_RDMA_READ, 5000},
    {"wr-atomic-add", fetch_and_add, PAIR_WR_INTERFACE, IBV_WR_ATOMIC_FETCH_AND_ADD, 0},
    {"wr-atomic-swap", compare_and_swap, PAIR_WR_INTERFACE, IBV_WR_ATOMIC_CMP_AND_SWP, 0},
    {"uc-send", transfer, PAIR_UNRELIABLE, IBV_WR_SEND_WITH_IMM, 10001},
    {"uc-send-empty", transfer, PAIR_UNRELIABLE, IBV_WR_SEND, 0},
    {"uc-write", transfer, PAIR_UNRELIABLE | PAIR_WR_INTERFACE, IBV_WR_RDMA_WRITE_WITH_IMM, 5000},
    {"uc-large-send", transfer_large, PAIR_UNRELIABLE, IBV_WR_SEND, 600001},
    {"uc-large-write", transfer_large, PAIR_UNRELIABLE, IBV_WR_RDMA_WRITE_WITH_IMM, 600001},
    {"wr-abort", abort_batch, PAIR_WR_INTERFACE, IBV_WR_SEND, 100},
    {0},
};
