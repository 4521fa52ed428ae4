/* Matched calls on the live fabric. Each collective or transfer is a workload of one task. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/nccl/comm.h"
#include "fabric-model/base/units.h"
#include "fabric-model/collectives/algorithms.h"

enum {
    MOST_RUNS = 1 << 16
};

struct run {
    struct comm *comm;
    LIST_ENTRY(run) link;
    uint32_t from, to, parts; /* of a transfer; a collective has no parts */
    uint64_t started_ps;
    bool is_clocked;
    struct assumptions assumptions;
    struct workload workload;
    struct executor executor;
};

static void destroy_run(struct run *run)
{
    struct nccl_hub *hub = run->comm->hub;

    run->comm->sender.posts = MAX(run->comm->sender.posts, run->executor.sender.posts);
    executor_free(&run->executor);
    workload_free(&run->workload);
    LIST_REMOVE(run, link);
    hub->runs--;
    if (run->is_clocked)
        hub->listener->landed(hub->context);
    free(run);
}

void run_stop_all(struct comm *comm)
{
    for (struct run *run = LIST_FIRST(&comm->runs), *next; run; run = next) {
        next = LIST_NEXT(run, link);
        destroy_run(run);
    }
}

/* What does not fit is told when it is next assumed. */
static void tell_assumptions(const struct run *run, struct member *member, char text[NCCL_TEXT_BYTES])
{
    for (enum assumption assumption = 0; assumption < ASSUMPTION_COUNT; assumption++) {
        const size_t used = strlen(text);

        if (!assumptions_have(run->assumptions, assumption) || member->told >> assumption & 1 ||
            used + 1 + strlen(assumption_text(assumption)) >= NCCL_TEXT_BYTES)
            continue;
        (void)snprintf(text + used, NCCL_TEXT_BYTES - used, "%s%s", used ? " " : "",
                       assumption_text(assumption));
        member->told |= 1U << assumption;
    }
}

static void finish_for(const struct run *run, uint32_t rank)
{
    const struct task_record *record = run->executor.records;
    struct call *call = comm_head(run->comm, rank);
    struct nccl_reply *reply = &call->reply;

    call->unfinished -= run->parts ? run->parts : call->unfinished;
    reply->time_ps = run->comm->hub->simulation->timeline.now_ps - call->started_ps;
    (void)snprintf(reply->algorithm, sizeof reply->algorithm, "%s",
                   operation_algorithm(&(struct operation){.algorithm = record->algorithm})->name);
    (void)snprintf(reply->protocol, sizeof reply->protocol, "%s", protocol_names[record->protocol]);
    tell_assumptions(run, &run->comm->members[rank], reply->text);
}

static void ended(void *context, const struct edge *failed)
{
    struct run *run = context;
    struct comm *comm = run->comm;
    const struct fabric *fabric = comm->hub->simulation->fabric;
    const uint64_t now_ps = comm->hub->simulation->timeline.now_ps;
    char from[PORT_NAME_BYTES];
    char to[PORT_NAME_BYTES];

    if (failed) {
        comm_fail(comm, NCCL_STATUS_LINK_FAILED,
                  "%s to %s: no acknowledgement after every retry (IBV_WC_RETRY_EXC_ERR), %s into the call",
                  fabric_port_name(fabric, fabric->nics[failed->from_nic].port, from),
                  fabric_port_name(fabric, fabric->nics[failed->to_nic].port, to),
                  units_time(now_ps - run->started_ps).text);
        return;
    }
    assumptions_conclude(&run->assumptions, run->started_ps, now_ps);
    if (run->parts) {
        finish_for(run, run->from);
        finish_for(run, run->to);
    }
    for (uint32_t rank = 0; !run->parts && rank < comm->ranks; rank++)
        finish_for(run, rank);
    destroy_run(run);
    comm->quiet_s = 0;
    comm_progress(comm);
}

/* NULL when the communicator has failed. */
static struct run *create_run(struct comm *comm)
{
    struct run *run = comm->hub->runs < MOST_RUNS ? calloc(1, sizeof *run) : NULL;

    if (!run) {
        comm_fail(comm, NCCL_STATUS_NO_MEMORY, "the testbed has no room for another transfer");
        return NULL;
    }
    run->comm = comm;
    run->started_ps = comm->hub->simulation->timeline.now_ps;
    LIST_INSERT_HEAD(&comm->runs, run, link);
    comm->hub->runs++;
    return run;
}

static void involve(struct run *run, uint32_t rank, uint32_t peer)
{
    const struct comm *comm = run->comm;
    struct call *call = comm_head(comm, rank);

    if (!call->has_started)
        call->started_ps = run->started_ps;
    call->has_started = true;
    if (!comm->hub->listener->launched(comm->members[rank].client, comm->members[peer].client))
        return;
    /* The run counts once, however many of its ranks are clocked. */
    if (run->is_clocked)
        comm->hub->listener->landed(comm->hub->context);
    run->is_clocked = true;
}

static void start(struct run *run, struct task task)
{
    struct comm *comm = run->comm;

    workload_add_task(&run->workload, task, NO_INDEX);
    run->executor = (struct executor){.workload = &run->workload,
                                      .steps = 1,
                                      .qps = comm->join.settings.qps,
                                      .sender = comm->sender,
                                      .done = ended,
                                      .context = run};
    run->executor.sender.engine = comm->hub->simulation->engine;
    run->executor.sender.flow.assumptions = &run->assumptions;
    executor_start(&run->executor);
}

void run_collective(struct comm *comm, const struct collective_call *call)
{
    struct run *run = create_run(comm);

    if (!run)
        return;
    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        comm_head(comm, rank)->ready = 0;
        involve(run, rank, (rank + 1) % comm->ranks);
    }
    workload_add_group(&run->workload, comm->hub->simulation->fabric, comm->group.gpus, comm->ranks);
    start(run, (struct task){TASK_COLLECTIVE, .call = *call});
}

void run_transfer(struct comm *comm, uint32_t from, uint32_t to, uint32_t parts, uint64_t bytes)
{
    const struct fabric *fabric = comm->hub->simulation->fabric;

    if (bytes > NCCL_MOST_CALL_BYTES) {
        comm_fail(comm, NCCL_STATUS_INVALID, "the sends of %s to rank %u pass the limit of 1 TiB",
                  comm_name(comm, from).text, to);
        return;
    }

    struct run *run = create_run(comm);

    if (!run)
        return;
    run->from = from;
    run->to = to;
    run->parts = parts;
    involve(run, from, to);
    involve(run, to, from);
    workload_add_group(&run->workload, fabric, &comm->group.gpus[from], 1);
    workload_add_group(&run->workload, fabric, &comm->group.gpus[to], 1);
    start(run, (struct task){TASK_TRANSFER, .transfer = {.to_group = 1, .size_bytes = bytes}});
}
