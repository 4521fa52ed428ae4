#include "scenarios/run/cross_check.h"

#include <string.h>

#include "fabric-model/topology/growth.h"

enum {
    MOST_PORTS = 8192,
    MOST_PAIRED_JOBS = 4096,
    /* Each takes a bounded number of events. Together they are about a second. */
    MOST_ADVANCES = 300,
};

/* Jobs that move more are not waited for. */
#define MOST_JOB_BYTES 0x1p31

struct fabric *cross_check_prepare(const struct scenario *scenario)
{
    struct error error;

    if (scenario->skips_cross_check || strcmp(scenario->engine, "flow") != 0 || scenario->growth_count > 0 ||
        scenario->fabric->port_count > MOST_PORTS)
        return NULL;
    return fabric_copy(scenario->fabric, &error);
}

/* It compares every pair, so it leaves very many jobs to the engine's own doubts. */
static void doubt_jobs_beside_queues(const struct job_batch *batch)
{
    for (uint32_t i = 0; batch->count <= MOST_PAIRED_JOBS && i < batch->count; i++) {
        const struct job *maker = &batch->jobs[i];

        for (struct job *job = batch->jobs;
             maker->assumptions.makes_queues && job < batch->jobs + batch->count; job++)
            if (job != maker && job->started_ps < maker->finished_ps && maker->started_ps < job->finished_ps)
                assumptions_doubt(&job->assumptions);
    }
}

static bool is_worth_waiting_for(const struct job *job)
{
    return job->assumptions.is_in_doubt && job_moved_bytes(job) <= MOST_JOB_BYTES;
}

/* Of the jobs that are worth it, how many the packet engine has not yet finished. */
static uint32_t count_awaited(const struct job_batch *batch, const struct job_batch *again)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < batch->count; i++)
        count += is_worth_waiting_for(&batch->jobs[i]) && (!again || again->jobs[i].status <= JOB_RUNNING);
    return count;
}

void cross_check_jobs(const struct scenario *scenario, struct fabric *fabric, const struct job_batch *batch)
{
    struct error error;

    doubt_jobs_beside_queues(batch);
    if (count_awaited(batch, NULL) == 0)
        return;

    struct simulation *simulation =
        simulation_create(fabric, scenario->networks, "packet", scenario->seed, &error);
    struct job_batch *again =
        simulation && simulation_add_faults(simulation, scenario->faults, scenario->fault_count, &error)
            ? job_batch_start(simulation, scenario->jobs, scenario->job_count, &error)
            : NULL;

    for (uint32_t i = 0; again && i < MOST_ADVANCES && count_awaited(batch, again) > 0; i++)
        if (simulation_next_ps(simulation) == TIME_NEVER ||
            !simulation_advance(simulation, TIME_NEVER, &error))
            break;
    for (uint32_t i = 0; again && !simulation->timeline.out_of_memory && i < batch->count; i++) {
        const struct job *job = &again->jobs[i];

        if (job->status > JOB_RUNNING)
            assumptions_settle(&batch->jobs[i].assumptions,
                               (struct second_opinion){job_status_name(job->status),
                                                       job->finished_ps - job->started_ps,
                                                       job_moved_bytes(job)});
    }
    job_batch_destroy(again);
    simulation_destroy(simulation);
}
