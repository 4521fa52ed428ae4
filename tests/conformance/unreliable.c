/* What sets an unreliable connection apart (section 9.8.2): the sender never learns what became of a request.
 */
#include <errno.h>

#include "tests/conformance/cases.h"

static void expect_next_send_arrives(struct side *a, struct side *b, uint32_t length)
{
    side_must_receive(b, RECEIVE_ID, MEMORY_BYTES);
    side_must_request(a, SEND_ID + 1, IBV_WR_SEND, length);
    expect_done(a, SEND_ID + 1, IBV_WR_SEND);
    expect_received(b, RECEIVE_ID, IBV_WR_SEND, length);
    expect_copied(b, 0, 0, length);
    expect_untouched(b, length);
}

static void send_unawaited(struct side *a, struct side *b, const struct verbs_case *row)
{
    side_must_request(a, SEND_ID, row->opcode, row->length);
    expect_done(a, SEND_ID, row->opcode);
    expect_no_completion(b);
    expect_next_send_arrives(a, b, row->length / 2);
}

static void write_with_wrong_key(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.wr.wr.rdma.rkey = ibv_inc_rkey(work.wr.wr.rdma.rkey);
    side_must_post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    expect_next_send_arrives(a, b, row->length / 2);
}

static void send_to_nobody(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    require(ibv_destroy_qp(b->qp) == 0, "ibv_destroy_qp");
    b->qp = NULL;
    side_must_post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    expect_state(a, IBV_QPS_RTS);
}

/* Only the send queue stops, and it can be started again. */
static void send_with_wrong_key(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.pieces[0].lkey = ibv_inc_rkey(work.pieces[0].lkey);
    side_must_post(a, &work);
    expect_failed(a, SEND_ID, IBV_WC_LOC_PROT_ERR);
    expect_state(a, IBV_QPS_SQE);
    expect_errno("ibv_modify_qp",
                 ibv_modify_qp(a->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE), 0);
    expect_next_send_arrives(a, b, row->length);
}

static void fetch(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)b;
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    expect_refusal("ibv_post_send", side_post(a, &work) != 0);
}

static void set_retries(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)b;
    (void)row;
    struct ibv_qp_attr attr;
    side_move(a, IBV_QPS_INIT);
    side_move(a, IBV_QPS_RTR);
    int mask = side_transition(a, IBV_QPS_RTS, &attr);
    expect_errno("ibv_modify_qp", ibv_modify_qp(a->qp, &attr, mask | IBV_QP_RETRY_CNT), EINVAL);
}

const struct verbs_case unreliable_cases[] = {
    {"uc-no-receive", send_unawaited, PAIR_UNRELIABLE, IBV_WR_SEND, 5000},
    {"uc-rkey-wrong", write_with_wrong_key, PAIR_UNRELIABLE, IBV_WR_RDMA_WRITE, 5000},
    {"uc-lkey-wrong", send_with_wrong_key, PAIR_UNRELIABLE, IBV_WR_SEND, 100},
    {"uc-peer-gone", send_to_nobody, PAIR_UNRELIABLE, IBV_WR_SEND, 100},
    {"uc-read", fetch, PAIR_UNRELIABLE, IBV_WR_RDMA_READ, 100},
    {"uc-atomic", fetch, PAIR_UNRELIABLE, IBV_WR_ATOMIC_FETCH_AND_ADD, 8},
    {"uc-no-retries", set_retries, PAIR_UNRELIABLE | PAIR_IN_RESET, IBV_WR_SEND, 0},
    {0},
};
