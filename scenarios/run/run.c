/* Starts a scenario on a simulation, and drives a modelled one to its end. */
#include "scenarios/run/run.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/picture/recording.h"
#include "scenarios/run/cross_check.h"
#include "scenarios/run/memory_cap.h"

/* A simulation in which nothing has happened has counted nothing, and a large fabric's counters are many. */
static bool keep_counters(struct run *run)
{
    struct simulation *simulation = run->simulation;
    const size_t counter_bytes = simulation->fabric->port_count * sizeof *run->counters_before;

    if (simulation->timeline.now_ps == 0 && simulation->faults_struck == 0 && simulation->jobs_added == 0)
        return true;
    run->counters_before = malloc(counter_bytes);
    if (!run->counters_before)
        return false;
    run->port_count_before = simulation->fabric->port_count;
    memcpy(run->counters_before, simulation_counters(simulation), counter_bytes);
    return true;
}

bool run_start(struct run *run, const struct scenario *scenario, struct simulation *simulation,
               struct error *error)
{
    *run = (struct run){
        .scenario = scenario,
        .simulation = simulation,
        .growth_before = growth_baseline_take(simulation),
        .started_ps = simulation->timeline.now_ps,
    };
    if (!keep_counters(run))
        return error_out_of_memory(error);
    if (!simulation_add_faults(simulation, scenario->faults, scenario->fault_count, error))
        return false;
    run->batch = job_batch_start(simulation, scenario->jobs, scenario->job_count, error);
    return run->batch != NULL;
}

bool run_record(struct run *run, struct error *error)
{
    run->recording = recording_start(run->simulation, run->batch);
    return run->recording || error_out_of_memory(error);
}

bool run_finished(const struct run *run)
{
    const uint32_t growths = run->scenario->growth_count;

    return run->batch->unfinished == 0 &&
           (growths == 0 || run->simulation->growth.settled >= run->growth_before.totals.begun + growths);
}

void run_free(struct run *run)
{
    recording_destroy(run->recording);
    job_batch_destroy(run->batch);
    free(run->counters_before);
    *run = (struct run){0};
}

void run_end_stalled_jobs(const struct run *run)
{
    for (uint32_t i = 0; i < run->batch->count; i++)
        job_finish(&run->batch->jobs[i], JOB_TIMEOUT,
                   "it stalled, and nothing that could move it on remained");
}

static bool advance_to_end(const struct run *run, run_watcher *watch, void *context, struct error *error)
{
    while (!run_finished(run)) {
        if (simulation_next_ps(run->simulation) == TIME_NEVER)
            run_end_stalled_jobs(run);
        else if (!simulation_advance(run->simulation, TIME_NEVER, error) ||
                 (watch && !watch(context, run, error)))
            return false;
    }
    return true;
}

json_t *run_modelled(const struct scenario *scenario, struct report_files *files, run_watcher *watch,
                     void *context, struct error *error)
{
    const bool capped = memory_cap_set();
    struct fabric *untouched = cross_check_prepare(scenario);
    struct simulation *simulation =
        simulation_create(scenario->fabric, scenario->networks, scenario->engine, scenario->seed, error);
    struct run run = {0};
    json_t *results = NULL;

    if (simulation && run_start(&run, scenario, simulation, error) && (!files || run_record(&run, error)) &&
        advance_to_end(&run, watch, context, error)) {
        if (untouched)
            cross_check_jobs(scenario, untouched, run.batch);
        results = run_results(&run, files, error);
    }
    fabric_destroy(untouched);
    run_free(&run);
    simulation_destroy(simulation);
    if (capped)
        memory_cap_lift();
    /* Memory is all that the model needs of the machine. */
    if (!results && error->kind == ERROR_MACHINE)
        error_format(
            error, ERROR_MACHINE,
            "out of memory; run fewer nodes, queue pairs or jobs at once, or give the run more memory");
    return results;
}
