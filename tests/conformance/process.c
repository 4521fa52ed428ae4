/* What the soft data path promises of its own: refusals, and programs that fork, stop, cancel threads and
 * exit. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/cases.h"

enum {
    FLOOD_DATAGRAMS = 4000, /* more than the ring to the emulator holds */
    STOPPED_QPS = 32,
    LONG_WRITE_BYTES = 4 << 20,
};

static void expect_unsupported(const char *call, const void *made)
{
    expect_errno(call, made == NULL ? errno : 0, EOPNOTSUPP);
    errno = 0;
}

static void ask_for_unsupported(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)b;
    struct ibv_qp_init_attr_ex qp = {.send_cq = a->cq,
                                     .recv_cq = a->cq,
                                     .qp_type = IBV_QPT_RAW_PACKET,
                                     .comp_mask = IBV_QP_INIT_ATTR_PD,
                                     .pd = a->pd};
    expect_unsupported("raw packets", ibv_create_qp_ex(a->context, &qp));
    qp.qp_type = IBV_QPT_RC;
    qp.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
    qp.create_flags = IBV_QP_CREATE_SCATTER_FCS;
    expect_unsupported("a creation flag", ibv_create_qp_ex(a->context, &qp));
    qp.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    qp.send_ops_flags = IBV_QP_EX_WITH_TSO;
    expect_unsupported("ibv_wr_send_tso", ibv_create_qp_ex(a->context, &qp));
    struct ibv_cq_init_attr_ex cq = {.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
    expect_unsupported("time stamps", ibv_create_cq_ex(a->context, &cq));
    expect_unsupported("ibv_alloc_dm", ibv_alloc_dm(a->context, &(struct ibv_alloc_dm_attr){.length = 1}));
    expect_unsupported("ibv_open_xrcd", ibv_open_xrcd(a->context, &(struct ibv_xrcd_init_attr){0}));
    expect_unsupported("paging on demand", ibv_reg_mr(a->pd, a->memory, 1, IBV_ACCESS_ON_DEMAND));
    expect_unsupported("ibv_reg_dmabuf_mr", ibv_reg_dmabuf_mr(a->pd, 0, 1, 0, -1, 0));
    expect_errno("ibv_attach_mcast", ibv_attach_mcast(a->qp, &(union ibv_gid){0}, 0), EOPNOTSUPP);
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    expect_errno("a send with segmentation offload", side_post(a, &work), EOPNOTSUPP);
}

/* No option is on offer, so none is agreed. */
static void negotiate_options(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)b;
    (void)row;
    struct ibv_ece ece;
    expect_errno("ibv_query_ece", ibv_query_ece(a->qp, &ece), 0);
    ece.options = 1;
    expect_errno("ibv_set_ece", ibv_set_ece(a->qp, &ece), 0);
    expect_errno("ibv_query_ece", ibv_query_ece(a->qp, &ece), 0);
    expect_number("the options", ece.options, 0);
    ece.vendor_id++;
    expect_errno("another vendor's options", ibv_set_ece(a->qp, &ece), EINVAL);
}

/* The build machine's library and headers may lack the call, so its struct ibv_mr_init_attr is spelled out.
 */
static void register_extended(struct side *a, struct side *b, const struct verbs_case *row)
{
    enum {
        WITH_IOVA = 1,
        WITH_ADDRESS = 2,
        WITH_DESCRIPTOR = 4,
        IOVA = 0x10000
    };
    struct {
        size_t length;
        int access;
        uint64_t comp_mask, iova;
        void *address;
    } attr = {MEMORY_BYTES, FULL_ACCESS, WITH_DESCRIPTOR, IOVA, b->memory};
    struct ibv_mr *(*reg_mr_ex)(struct ibv_pd *, void *);
    *(void **)&reg_mr_ex = dlvsym(RTLD_DEFAULT, "ibv_reg_mr_ex", "IBVERBS_1.15");
    expect_unsupported("a dma-buf", reg_mr_ex(b->pd, &attr));
    attr.comp_mask = WITH_IOVA | WITH_ADDRESS;
    b->spare_mr = reg_mr_ex(b->pd, &attr);
    require(b->spare_mr != NULL, "ibv_reg_mr_ex");
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.wr.wr.rdma.rkey = b->spare_mr->rkey;
    work.wr.wr.rdma.remote_addr = IOVA;
    side_must_post(a, &work);
    expect_done(a, SEND_ID, row->opcode);
    expect_copied(b, 0, 0, row->length);
}

static pid_t fork_child(void)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    return child;
}

static void expect_exit_status(pid_t child, int due)
{
    int status = 0;
    require(waitpid(child, &status, 0) == child, "waitpid");
    expect_number("the child's status", (uint64_t)status, (uint64_t)due);
}

static void reopen_in_child(struct side *side)
{
    side->context = ibv_open_device(side->context->device);
    require(side->context != NULL, "ibv_open_device");
    side_open(side, side->peer, side->options);
}

/* As a child does that runs its parent's destructors. */
static void clean_up_in_child(struct side *a, struct side *b, const struct verbs_case *row)
{
    require(ibv_req_notify_cq(a->cq, 0) == 0, "ibv_req_notify_cq");
    side_must_request(a, SEND_ID, row->opcode, 1);
    expect_done(a, SEND_ID, row->opcode);
    pid_t child = fork_child();
    if (child == 0) {
        side_close(a);
        side_close(b);
        exit(ibv_close_device(a->context));
    }
    expect_exit_status(child, 0);
    expect_notified(a, true);
    side_must_request(a, SEND_ID, row->opcode, row->length);
    expect_done(a, SEND_ID, row->opcode);
    expect_copied(b, 0, 0, row->length);
}

/* The responder is killed while a process that it forked lives on. */
static void outlive_responder(struct side *a, struct side *b, const struct verbs_case *row)
{
    int number[2];
    int lifeline[2];
    require(pipe(number) == 0 && pipe(lifeline) == 0, "pipe");
    uint32_t *qp_num = &b->qp->qp_num;
    const uint32_t own_qp_num = *qp_num;
    pid_t child = fork_child();
    if (child == 0) {
        reopen_in_child(b);
        require(write(number[1], &b->qp->qp_num, sizeof *qp_num) > 0, "write");
        if (fork_child() != 0)
            (void)raise(SIGKILL);
        close(lifeline[1]);
        _exit((int)read(lifeline[0], qp_num, 1));
    }
    expect_exit_status(child, SIGKILL);
    require(read(number[0], qp_num, sizeof *qp_num) > 0, "read");
    side_connect(a);
    *qp_num = own_qp_num;
    side_must_request(a, SEND_ID, row->opcode, row->length);
    expect_failed(a, SEND_ID, IBV_WC_RETRY_EXC_ERR);
    for (int end = 0; end < 2; end++) {
        close(number[end]);
        close(lifeline[end]);
    }
}

static struct side crowd[STOPPED_QPS];
static uint8_t long_memory[LONG_WRITE_BYTES];

struct stopped_card {
    uint32_t qp_num, rkey;
};

static void register_long_memory(struct side *side)
{
    side->spare_mr = ibv_reg_mr(side->pd, long_memory, sizeof long_memory, FULL_ACCESS);
    require(side->spare_mr != NULL, "ibv_reg_mr");
}

/* Connects to each of the crowd, and stops. Once it is continued and told to, it says whether the data came.
 */
static int answer_crowd(struct side *b, int line)
{
    static struct side own[STOPPED_QPS];
    reopen_in_child(b);
    for (uint32_t i = 0; i < STOPPED_QPS; i++) {
        own[i].context = b->context;
        side_open(&own[i], &crowd[i], 0);
        side_connect(&own[i]);
        register_long_memory(&own[i]);
        const struct stopped_card card = {own[i].qp->qp_num, own[i].spare_mr->rkey};
        require(write(line, &card, sizeof card) == sizeof card, "write");
    }
    (void)raise(SIGSTOP);
    require(read(line, &(char){0}, 1) == 1, "read");
    return memchr(long_memory, 0, sizeof long_memory) != NULL;
}

static void write_to_stopped(struct side *side, struct stopped_card card)
{
    struct ibv_qp_attr attr;
    struct work work;
    side_move(side, IBV_QPS_INIT);
    const int mask = side_transition(side, IBV_QPS_RTR, &attr);
    attr.dest_qp_num = card.qp_num;
    require(ibv_modify_qp(side->qp, &attr, mask) == 0, "ibv_modify_qp");
    side_move(side, IBV_QPS_RTS);
    register_long_memory(side);
    work_init(&work, side, IBV_WR_RDMA_WRITE, 1);
    work.pieces[0] = (struct ibv_sge){(uintptr_t)long_memory, sizeof long_memory, side->spare_mr->lkey};
    work.wr.wr.rdma.remote_addr = (uintptr_t)long_memory;
    work.wr.wr.rdma.rkey = card.rkey;
    side_must_post(side, &work);
}

static void pass_stopped_peer(struct side *a, struct side *b, const struct verbs_case *row)
{
    int line[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line) == 0, "socketpair");
    for (uint32_t i = 0; i < STOPPED_QPS; i++) {
        crowd[i] = (struct side){.name = "one of many", .context = a->context};
        side_open(&crowd[i], b, 0);
    }
    pid_t child = fork_child();
    if (child == 0)
        exit(answer_crowd(b, line[1]));
    require(waitpid(child, NULL, WUNTRACED) == child, "waitpid");
    memset(long_memory, 1, sizeof long_memory);
    for (uint32_t i = 0; i < STOPPED_QPS; i++) {
        struct stopped_card card;
        require(recv(line[0], &card, sizeof card, MSG_DONTWAIT) == sizeof card, "recv");
        write_to_stopped(&crowd[i], card);
    }
    side_must_request(a, SEND_ID, row->opcode, row->length);
    expect_done(a, SEND_ID, row->opcode);
    expect_copied(b, 0, 0, row->length);
    expect_no_completion(&crowd[0]);

    kill(child, SIGCONT);
    for (uint32_t i = 0; i < STOPPED_QPS; i++) {
        expect_done(&crowd[i], SEND_ID, IBV_WR_RDMA_WRITE);
        side_close(&crowd[i]);
    }
    require(write(line[0], "", 1) == 1, "write");
    expect_exit_status(child, 0);
    close(line[0]);
    close(line[1]);
}

/* Only the last datagram has the right Q_Key. */
static void flood(struct side *a, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    for (uint32_t left = FLOOD_DATAGRAMS; left > 0; left--) {
        struct ibv_wc wc;
        work.wr.wr.ud.remote_qkey = left == 1 ? QKEY : QKEY + 1;
        side_must_post(a, &work);
        while (ibv_poll_cq(a->cq, 1, &wc) == 0)
            continue;
    }
}

static void exit_after_sending(struct side *a, struct side *b, const struct verbs_case *row)
{
    side_must_receive(b, RECEIVE_ID, GRH_BYTES + row->length);
    pid_t child = fork_child();
    if (child == 0) {
        reopen_in_child(a);
        side_connect(a);
        flood(a, row);
        exit(EXIT_SUCCESS);
    }
    expect_exit_status(child, 0);
    expect_received(b, RECEIVE_ID, row->opcode, GRH_BYTES + row->length);
}

static void *post_while_cancelled(void *side)
{
    pthread_cancel(pthread_self());
    side_must_request(side, SEND_ID, IBV_WR_RDMA_WRITE, 1);
    pthread_testcancel();
    return NULL;
}

static void cancel_poster(struct side *a, struct side *b, const struct verbs_case *row)
{
    (void)b;
    pthread_t thread;
    void *result = NULL;
    require(pthread_create(&thread, NULL, post_while_cancelled, a) == 0 && pthread_join(thread, &result) == 0,
            "running a thread");
    expect_true("the thread was cancelled", result == PTHREAD_CANCELED);
    expect_done(a, SEND_ID, row->opcode);
}

const struct verbs_case process_cases[] = {
    {"soft-ece", negotiate_options, 0, IBV_WR_SEND, 0},
    {"soft-reg-mr-ex", register_extended, 0, IBV_WR_RDMA_WRITE, 100},
    {"soft-unsupported", ask_for_unsupported, 0, IBV_WR_TSO, 100},
    {"soft-child-cleans-up", clean_up_in_child, 0, IBV_WR_RDMA_WRITE, 100},
    {"soft-child-outlives", outlive_responder, PAIR_IN_RESET, IBV_WR_RDMA_WRITE, 100},
    {"soft-stopped-peer", pass_stopped_peer, 0, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {"soft-exit-after-sending", exit_after_sending, PAIR_DATAGRAM, IBV_WR_SEND, MTU_BYTES},
    {"soft-cancelled-thread", cancel_poster, 0, IBV_WR_RDMA_WRITE, 1},
    {0},
};
