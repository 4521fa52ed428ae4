/* Memory windows (section 10.6.7.2). The responder opens one onto a region that has no remote rights of its
 * own. */
#include "tests/conformance/cases.h"

enum {
    WINDOW_OFFSET = 1024,
    WINDOW_BYTES = 4096,
    BIND_ID = 51,
    BINDABLE = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND,
};

static uint64_t window_address(const struct side *side)
{
    return (uintptr_t)side->memory + WINDOW_OFFSET;
}

static void allocate(struct side *side, enum ibv_mw_type type, unsigned region_access)
{
    side->spare_mr = ibv_reg_mr(side->pd, side->memory, MEMORY_BYTES, region_access);
    side->mw = ibv_alloc_mw(side->pd, type);
    require(side->spare_mr != NULL && side->mw != NULL, "ibv_alloc_mw");
}

/* Returns the window's new key. */
static uint32_t post_bind(struct side *side, uint64_t length, unsigned access)
{
    struct ibv_mw_bind bind = {
        BIND_ID, IBV_SEND_SIGNALED, {side->spare_mr, window_address(side), length, access}};
    uint32_t key = ibv_inc_rkey(side->mw->rkey);
    if (side->mw->type == IBV_MW_TYPE_1) {
        require(ibv_bind_mw(side->qp, side->mw, &bind) == 0, "ibv_bind_mw");
        return side->mw->rkey;
    }
    if (side->options & PAIR_WR_INTERFACE) {
        struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(side->qp);
        ibv_wr_start(qp);
        qp->wr_id = BIND_ID;
        qp->wr_flags = IBV_SEND_SIGNALED;
        ibv_wr_bind_mw(qp, side->mw, key, &bind.bind_info);
        require(ibv_wr_complete(qp) == 0, "ibv_wr_complete");
        return key;
    }
    struct work work;
    work_init(&work, side, IBV_WR_BIND_MW, 0);
    work.wr.wr_id = BIND_ID;
    work.wr.bind_mw.mw = side->mw;
    work.wr.bind_mw.rkey = key;
    work.wr.bind_mw.bind_info = bind.bind_info;
    side_must_post(side, &work);
    return key;
}

static uint32_t open_window(struct side *side, enum ibv_mw_type type, unsigned access)
{
    allocate(side, type, BINDABLE);
    uint32_t key = post_bind(side, WINDOW_BYTES, access);
    expect_done(side, BIND_ID, IBV_WR_BIND_MW);
    return key;
}

static void request(struct side *a, const struct verbs_case *row, uint32_t key, uint64_t address)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.wr.wr.rdma.rkey = key;
    work.wr.wr.rdma.remote_addr = address;
    side_must_post(a, &work);
}

static void expect_admitted(struct side *a, const struct verbs_case *row, uint32_t key, uint64_t address)
{
    if (row->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
        side_must_receive(a->peer, RECEIVE_ID, 0);
    request(a, row, key, address);
    expect_done(a, SEND_ID, row->opcode);
    if (row->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
        expect_received(a->peer, RECEIVE_ID, row->opcode, row->length);
    if (row->opcode == IBV_WR_RDMA_READ)
        expect_copied(a, 0, WINDOW_OFFSET, row->length);
    else
        expect_copied(a->peer, WINDOW_OFFSET, 0, row->length);
    expect_untouched(a->peer, WINDOW_OFFSET + row->length);
}

static void expect_shut_out(struct side *a, const struct verbs_case *row, uint32_t key, uint64_t address)
{
    request(a, row, key, address);
    expect_failed(a, SEND_ID, IBV_WC_REM_ACCESS_ERR);
    expect_async_event(a->peer, IBV_EVENT_QP_ACCESS_ERR);
    expect_untouched(a->peer, 0);
}

static void use_type_1(struct side *a, struct side *b, const struct verbs_case *row)
{
    expect_admitted(a, row, open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS), window_address(b));
}

static void use_type_2(struct side *a, struct side *b, const struct verbs_case *row)
{
    expect_admitted(a, row, open_window(b, IBV_MW_TYPE_2, REMOTE_ACCESS), window_address(b));
}

static void use_zero_based(struct side *a, struct side *b, const struct verbs_case *row)
{
    expect_admitted(a, row, open_window(b, IBV_MW_TYPE_2, REMOTE_ACCESS | IBV_ACCESS_ZERO_BASED), 0);
}

static void pass_the_end(struct side *a, struct side *b, const struct verbs_case *row)
{
    expect_shut_out(a, row, open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS), window_address(b) + 1);
}

static void lack_the_right(struct side *a, struct side *b, const struct verbs_case *row)
{
    expect_shut_out(a, row, open_window(b, IBV_MW_TYPE_1, IBV_ACCESS_REMOTE_READ), window_address(b));
}

static void use_earlier_key(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint32_t earlier = open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS);
    post_bind(b, WINDOW_BYTES, REMOTE_ACCESS);
    expect_done(b, BIND_ID, IBV_WR_BIND_MW);
    expect_shut_out(a, row, earlier, window_address(b));
}

static void unbind_type_1(struct side *a, struct side *b, const struct verbs_case *row)
{
    open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS);
    uint32_t key = post_bind(b, 0, REMOTE_ACCESS);
    expect_done(b, BIND_ID, IBV_WR_BIND_MW);
    expect_shut_out(a, row, key, window_address(b));
}

static void invalidate(struct side *side, enum ibv_wr_opcode opcode, uint32_t key)
{
    struct work work;
    work_init(&work, side, opcode, 0);
    work.wr.invalidate_rkey = key;
    side_must_post(side, &work);
}

static void invalidate_locally(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint32_t key = open_window(b, IBV_MW_TYPE_2, REMOTE_ACCESS);
    invalidate(b, IBV_WR_LOCAL_INV, key);
    expect_done(b, SEND_ID, IBV_WR_LOCAL_INV);
    expect_shut_out(a, row, key, window_address(b));
}

static void invalidate_remotely(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint32_t key = open_window(b, IBV_MW_TYPE_2, REMOTE_ACCESS);
    side_must_receive(b, RECEIVE_ID, 0);
    invalidate(a, IBV_WR_SEND_WITH_INV, key);
    expect_done(a, SEND_ID, IBV_WR_SEND_WITH_INV);
    struct ibv_wc wc = expect_received(b, RECEIVE_ID, IBV_WR_SEND_WITH_INV, 0);
    expect_true("the completion names the key",
                (wc.wc_flags & IBV_WC_WITH_INV) && wc.invalidated_rkey == key);
    expect_shut_out(a, row, key, window_address(b));
}

static void invalidate_type_1(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)a;
    invalidate(b, row->opcode, open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS));
    expect_failed(b, SEND_ID, IBV_WC_MW_BIND_ERR);
}

static void expect_bind_fails(struct side *side, uint64_t length)
{
    post_bind(side, length, REMOTE_ACCESS);
    expect_failed(side, BIND_ID, IBV_WC_MW_BIND_ERR);
    expect_state(side, IBV_QPS_ERR);
}

static void bind_twice(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)a;
    open_window(b, IBV_MW_TYPE_2, REMOTE_ACCESS);
    expect_bind_fails(b, row->length);
}

static void bind_unbindable(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)a;
    allocate(b, IBV_MW_TYPE_1, FULL_ACCESS);
    expect_bind_fails(b, row->length);
}

static void bind_past_the_region(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)a;
    allocate(b, IBV_MW_TYPE_1, BINDABLE);
    expect_bind_fails(b, row->length);
}

static void deregister_under_window(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint32_t key = open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS);
    expect_refusal("ibv_dereg_mr", ibv_dereg_mr(b->spare_mr) != 0);
    require(ibv_dealloc_mw(b->mw) == 0, "ibv_dealloc_mw");
    b->mw = NULL;
    expect_shut_out(a, row, key, window_address(b));
}

/* Reconnects `a` to a new queue pair of `b`, which takes the place of the one that bound the window. */
static void replace_responder(struct side *a, struct side *b)
{
    struct ibv_qp_init_attr attr = {
        .send_cq = b->cq, .recv_cq = b->cq, .cap = b->capacity, .qp_type = IBV_QPT_RC};
    struct ibv_qp *binder = b->qp;
    b->qp = ibv_create_qp(b->pd, &attr);
    require(b->qp != NULL && ibv_destroy_qp(binder) == 0, "ibv_create_qp");
    side_move(a, IBV_QPS_RESET);
    side_connect(a);
    side_connect(b);
}

static void use_type_1_elsewhere(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint32_t key = open_window(b, IBV_MW_TYPE_1, REMOTE_ACCESS);
    replace_responder(a, b);
    expect_admitted(a, row, key, window_address(b));
}

static void use_type_2_elsewhere(struct side *a, struct side *b, const struct verbs_case *row)
{
    uint32_t key = open_window(b, IBV_MW_TYPE_2, REMOTE_ACCESS);
    replace_responder(a, b);
    expect_shut_out(a, row, key, window_address(b));
}

const struct verbs_case window_cases[] = {
    {"mw-1-write", use_type_1, 0, IBV_WR_RDMA_WRITE, WINDOW_BYTES},
    {"mw-1-read", use_type_1, 0, IBV_WR_RDMA_READ, WINDOW_BYTES},
    {"mw-1-other-qp", use_type_1_elsewhere, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-1-earlier-key", use_earlier_key, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-1-unbound", unbind_type_1, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-1-invalidate", invalidate_type_1, 0, IBV_WR_LOCAL_INV, 0},
    {"mw-2-write", use_type_2, 0, IBV_WR_RDMA_WRITE, WINDOW_BYTES},
    {"mw-2-wr-read", use_type_2, PAIR_WR_INTERFACE | PAIR_WINDOWS, IBV_WR_RDMA_READ, 100},
    {"mw-2-unreliable", use_type_2, PAIR_UNRELIABLE, IBV_WR_RDMA_WRITE_WITH_IMM, 100},
    {"mw-2-zero-based", use_zero_based, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-2-other-qp", use_type_2_elsewhere, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-2-bound-twice", bind_twice, 0, IBV_WR_BIND_MW, WINDOW_BYTES},
    {"mw-2-local-invalidate", invalidate_locally, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-2-remote-invalidate", invalidate_remotely, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-past-end", pass_the_end, 0, IBV_WR_RDMA_WRITE, WINDOW_BYTES},
    {"mw-no-right", lack_the_right, 0, IBV_WR_RDMA_WRITE, 100},
    {"mw-region-unbindable", bind_unbindable, 0, IBV_WR_BIND_MW, WINDOW_BYTES},
    {"mw-region-too-short", bind_past_the_region, 0, IBV_WR_BIND_MW, MEMORY_BYTES},
    {"mw-region-held", deregister_under_window, 0, IBV_WR_RDMA_WRITE, 100},
    {0},
};
