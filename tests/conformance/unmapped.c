/*
 * Regions that are unmapped and not deregistered. An adapter would use the pages that it pinned; the soft
 * data path promises an error completion, however the program treats its signals.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/cases.h"

enum handling {
    BY_DEFAULT,
    BY_OWN_HANDLER,
    BY_BLOCKING,
    HANDLINGS,
};

static void end_program(int number)
{
    _exit(number);
}

static void handle_faults(enum handling handling)
{
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigprocmask(handling == BY_BLOCKING ? SIG_BLOCK : SIG_UNBLOCK, &faults, NULL);
    (void)signal(SIGSEGV, handling == BY_OWN_HANDLER ? end_program : SIG_DFL);
}

/* The addresses stay reserved, so that nothing else comes to lie there. */
static struct ibv_sge register_and_lose(struct side *side, uint32_t length)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    side->spare_mr = ibv_reg_mr(side->pd, memory, length, FULL_ACCESS);
    require(side->spare_mr != NULL, "ibv_reg_mr");
    require(mmap(memory, length, PROT_NONE, flags | MAP_FIXED, -1, 0) == memory, "mmap");
    return (struct ibv_sge){.addr = (uintptr_t)memory, .length = length, .lkey = side->spare_mr->lkey};
}

static void fail_locally(struct side *a, struct side *b, const struct verbs_case *row)
{
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    work.pieces[0] = register_and_lose(a, row->length);
    side_must_post(a, &work);
    expect_failed(a, SEND_ID, IBV_WC_LOC_PROT_ERR);
    expect_untouched(b, 0);
}

static void fail_remotely(struct side *a, struct side *b, const struct verbs_case *row)
{
    const struct ibv_sge lost = register_and_lose(b, row->length);
    struct work work;
    work_init(&work, a, row->opcode, row->length);
    if (row->opcode == IBV_WR_SEND) {
        require(side_receive(b, RECEIVE_ID, lost) == 0, "posting a receive");
    } else if (row->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        work.wr.wr.atomic.remote_addr = lost.addr;
        work.wr.wr.atomic.rkey = b->spare_mr->rkey;
    } else {
        work.wr.wr.rdma.remote_addr = lost.addr;
        work.wr.wr.rdma.rkey = b->spare_mr->rkey;
    }
    side_must_post(a, &work);
    expect_failed(a, SEND_ID, row->opcode == IBV_WR_SEND ? IBV_WC_REM_OP_ERR : IBV_WC_REM_ACCESS_ERR);
    if (row->opcode == IBV_WR_SEND)
        expect_failed(b, RECEIVE_ID, IBV_WC_LOC_PROT_ERR);
    else
        expect_async_event(b, IBV_EVENT_QP_ACCESS_ERR);
}

static void with_each_handling(struct side *a, struct side *b, const struct verbs_case *row,
                               void (*run)(struct side *, struct side *, const struct verbs_case *))
{
    for (enum handling handling = BY_DEFAULT; handling < HANDLINGS; handling++) {
        handle_faults(handling);
        run(a, b, row);
        side_close(a);
        side_close(b);
        pair_open(a, b, row->options);
    }
    handle_faults(BY_DEFAULT);
}

static void lose_local(struct side *a, struct side *b, const struct verbs_case *row)
{
    with_each_handling(a, b, row, fail_locally);
}

static void lose_remote(struct side *a, struct side *b, const struct verbs_case *row)
{
    with_each_handling(a, b, row, fail_remotely);
}

static void copy_beside_own_handler(struct side *a, struct side *b, const struct verbs_case *row)
{
    handle_faults(BY_OWN_HANDLER);
    side_must_request(a, SEND_ID, row->opcode, row->length);
    expect_done(a, SEND_ID, row->opcode);
    expect_copied(b, 0, 0, row->length);
    expect_true("the program keeps its handler", signal(SIGSEGV, SIG_DFL) == end_program);
}

static void crash_after_copying(struct side *a, struct side *b, const struct verbs_case *row)
{
    int status = 0;
    side_must_request(a, SEND_ID, row->opcode, row->length);
    expect_done(a, SEND_ID, row->opcode);
    volatile uint8_t *lost = (uint8_t *)(uintptr_t)register_and_lose(b, 1).addr;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(*lost);
    }
    require(child > 0 && waitpid(child, &status, 0) == child, "running a child");
    expect_true("a fault of the program's own ends it", WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

const struct verbs_case unmapped_cases[] = {
    {"soft-unmapped-source", lose_local, 0, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {"soft-unmapped-short-source", lose_local, 0, IBV_WR_RDMA_WRITE, 1},
    {"soft-unmapped-unreliable-source", lose_local, PAIR_UNRELIABLE, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {"soft-unmapped-datagram", lose_local, PAIR_DATAGRAM, IBV_WR_SEND, MTU_BYTES},
    {"soft-unmapped-read-buffer", lose_local, 0, IBV_WR_RDMA_READ, MEMORY_BYTES},
    {"soft-unmapped-write-target", lose_remote, 0, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {"soft-unmapped-read-target", lose_remote, 0, IBV_WR_RDMA_READ, MEMORY_BYTES},
    {"soft-unmapped-atomic-target", lose_remote, 0, IBV_WR_ATOMIC_FETCH_AND_ADD, sizeof(uint64_t)},
    {"soft-unmapped-receive", lose_remote, 0, IBV_WR_SEND, 1},
    {"soft-own-fault-handler", copy_beside_own_handler, 0, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {"soft-own-fault", crash_after_copying, 0, IBV_WR_RDMA_WRITE, MEMORY_BYTES},
    {0},
};
