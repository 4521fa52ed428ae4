/* Steps a scenario through its phases, once each turn of the testbed's loop. */
#include "scenarios/live/session.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "emulator/core/command_job.h"
#include "emulator/datapaths.h"
#include "emulator/host/process.h"
#include "fabric-model/base/units.h"
#include "scenarios/live/page.h"
#include "scenarios/run/run.h"

enum phase {
    STARTING_NODES,
    RUNNING,
    DONE,
};

/* The state of one job. The probe is an empty command whose end shows that the job's node is up. */
struct job_state {
    struct live_session *session;
    struct program *probe;
    bool end_reported;
};

struct live_session {
    struct nodes *nodes;
    struct live_session_config config;
    enum phase phase;
    struct pacer_watcher watcher;
    struct command_scope scope;
    bool holding[PACER_HOLD_KINDS];
    uint32_t next_probe, probes_running;
    struct error failure;
    struct run run;
    uint64_t last_event_ps;
    struct job_state job_states[];
};

struct testbed *live_testbed_create_healthy(const struct scenario *scenario, struct error *error)
{
    struct testbed_config config = {.fabric = scenario->fabric,
                                    .networks = scenario->networks,
                                    .seed = scenario->seed,
                                    .engine = scenario->engine,
                                    .private_tmp = scenario->private_tmp,
                                    .gpus = scenario->gpus,
                                    .datapath = datapath_find(scenario->datapath, error)};
    return config.datapath ? testbed_create(&config, error) : NULL;
}

struct testbed *live_testbed_create(const struct scenario *scenario, struct error *error)
{
    struct testbed *testbed = live_testbed_create_healthy(scenario, error);
    for (uint32_t i = 0; testbed && i < scenario->fault_count; i++) {
        const struct fault *fault = &scenario->faults[i];
        if (fault_last_ps(fault) == 0 && !(fault->changes & FAULT_GROW) &&
            !simulation_add_fault(testbed->simulation, fault, error)) {
            testbed_destroy(testbed);
            return NULL;
        }
    }
    return testbed;
}

static void set_hold(struct live_session *session, enum pacer_hold hold, bool wanted)
{
    if (session->holding[hold] == wanted)
        return;
    session->holding[hold] = wanted;
    (wanted ? pacer_hold : pacer_release)(session->nodes->pacer, hold);
}

static void say(const struct live_session *session, struct text *line)
{
    session->config.notice(session->config.context, text_string(line));
    text_free(line);
}

static void slow_links(struct live_session *session)
{
    if (session->holding[PACER_SLOW_LINKS] || session->nodes->datapath->rate_divisor == 1)
        return;
    set_hold(session, PACER_SLOW_LINKS, true);
    struct text line = {0};
    nodes_describe_rates(session->nodes, &line);
    say(session, &line);
}

static void on_probe_ended(void *context, int32_t code, const struct error *failure)
{
    (void)code;
    struct job_state *state = context;
    state->probe = NULL;
    assert(state->session->probes_running > 0);
    state->session->probes_running--;
    if (failure)
        state->session->failure = *failure;
}

static bool announce_clock(const struct live_session *session, const struct job_spec *spec,
                           struct error *error)
{
    if (spec->kind != &command_job_kind || command_of(spec)->clock != COMMAND_CLOCK_MODEL)
        return true;
    if (!program_check_model_clock(session->nodes, error))
        return error_prefix(error, "job %s: ", spec->name);
    struct text line = {0};
    text_print(&line, "%s: " MODEL_CLOCK_NOTICE, spec->name);
    say(session, &line);
    return true;
}

static bool start_probe(struct live_session *session, uint32_t job, struct error *error)
{
    static const char *const arguments[] = {"/bin/sh", "-c", ":", NULL};
    static const struct program_listener listener = {.ended = on_probe_ended};
    struct nodes *nodes = session->nodes;
    struct job_state *state = &session->job_states[job];
    struct program_request request = {.node = session->config.scenario->jobs[job].nodes.items[0],
                                      .arguments = arguments,
                                      .origin = session->config.origin,
                                      .listener = &listener,
                                      .context = state};
    if (!announce_clock(session, &session->config.scenario->jobs[job], error))
        return false;
    if (request.node >= nodes->pacer->simulation->fabric->node_count)
        return true; /* it comes with a growth, and starts with its job */
    if (nodes_state(nodes, request.node) == NODE_OFF) {
        struct text line = {0};
        text_print(&line, "starting %s", nodes->pacer->simulation->fabric->nodes[request.node].name);
        say(session, &line);
    }
    state->session = session;
    state->probe = program_start(nodes, &request, error);
    session->probes_running += state->probe != NULL;
    return state->probe != NULL;
}

static bool start_jobs(struct live_session *session, struct error *error)
{
    const struct scenario *scenario = session->config.scenario;
    if (scenario_has_commands(scenario)) {
        slow_links(session);
        set_hold(session, PACER_REAL_TIME, true);
    }
    assert(session->phase == STARTING_NODES && session->probes_running == 0);
    session->phase = RUNNING;
    if ((session->config.starting && !session->config.starting(session->config.context, error)) ||
        !run_start(&session->run, scenario, session->nodes->pacer->simulation, error) ||
        (session->config.files && !run_record(&session->run, error)))
        return false;
    live_page_run_began(session->config.page, &session->run);
    for (uint32_t i = 0; session->config.await_events && i < scenario->fault_count; i++) {
        uint64_t at_ps = time_after(session->run.started_ps, fault_last_ps(&scenario->faults[i]));
        session->last_event_ps = MAX(at_ps, session->last_event_ps);
    }
    return true;
}

/* A few nodes at a time, so that none misses its boot deadline for want of a processor. */
static bool start_nodes(struct live_session *session, struct error *error)
{
    const struct scenario *scenario = session->config.scenario;
    uint32_t most_probes = 2 * host_processors();
    for (; session->next_probe < scenario->job_count && session->probes_running < most_probes;
         session->next_probe++)
        if (scenario->jobs[session->next_probe].kind == &command_job_kind &&
            !start_probe(session, session->next_probe, error))
            return false;
    return session->probes_running > 0 || start_jobs(session, error);
}

/* Returns whether any has yet to end. */
static bool follow_commands(struct live_session *session)
{
    bool any_left = false;
    for (uint32_t i = 0; i < session->run.batch->count; i++) {
        const struct job *job = &session->run.batch->jobs[i];
        if (job->spec->kind != &command_job_kind || session->job_states[i].end_reported)
            continue;
        if (job->status == JOB_WAITING || job->status == JOB_RUNNING) {
            any_left = true;
            continue;
        }
        session->job_states[i].end_reported = true;
        struct text line = {0};
        text_print(&line, "%s: %s after %s", job->spec->name, job_status_name(job->status),
                   units_time(job->finished_ps - job->started_ps).text);
        say(session, &line);
    }
    return any_left;
}

static void end_overlong_jobs(const struct job_batch *batch)
{
    for (uint32_t i = 0; i < batch->count; i++)
        job_finish(&batch->jobs[i], JOB_TIMEOUT,
                   "it would pass the 200 days of model time that a testbed can count");
}

static bool has_finished(struct live_session *session)
{
    const struct nodes *nodes = session->nodes;
    set_hold(session, PACER_REAL_TIME, follow_commands(session));
    bool real_time = nodes->pacer->holds[PACER_REAL_TIME] > 0;
    if (real_time && session->run.batch->count > 0)
        slow_links(session);
    if (!real_time && simulation_next_ps(nodes->pacer->simulation) == TIME_NEVER)
        run_end_stalled_jobs(&session->run);
    else if (!real_time && simulation_out_of_time(nodes->pacer->simulation))
        end_overlong_jobs(session->run.batch);
    return run_finished(&session->run) && nodes->pacer->simulation->timeline.now_ps >= session->last_event_ps;
}

static void release_holds(struct live_session *session)
{
    set_hold(session, PACER_REAL_TIME, false);
    set_hold(session, PACER_SLOW_LINKS, false);
}

static void on_turn(void *context)
{
    struct live_session *session = context;
    struct error *error = &session->failure;
    if (session->phase == DONE)
        return;
    bool ok = error->kind == ERROR_NONE && (session->phase != STARTING_NODES || start_nodes(session, error));
    if (ok && (session->phase != RUNNING || !has_finished(session)))
        return;
    json_t *results = ok ? run_results(&session->run, session->config.files, error) : NULL;
    session->phase = DONE;
    live_page_run_ended(session->config.page, &session->run, results);
    release_holds(session);
    session->config.done(session->config.context, results, error);
}

struct live_session *live_session_start(struct nodes *nodes, const struct live_session_config *config,
                                        struct error *error)
{
    const struct scenario *scenario = config->scenario;
    struct live_session *session =
        calloc(1, sizeof *session + scenario->job_count * sizeof(struct job_state));
    if (!session) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    session->nodes = nodes;
    session->config = *config;
    session->watcher = (struct pacer_watcher){.turned = on_turn, .context = session};
    session->scope = (struct command_scope){
        .specs = scenario->jobs, .spec_count = scenario->job_count, .origin = config->origin};
    command_scope_enter(&session->scope, nodes);
    pacer_watch(nodes->pacer, &session->watcher);
    return session;
}

void live_session_destroy(struct live_session *session)
{
    for (uint32_t i = 0; i < session->next_probe; i++)
        if (session->job_states[i].probe)
            program_abandon(session->job_states[i].probe);
    live_page_run_ended(session->config.page, &session->run, NULL);
    run_free(&session->run);
    release_holds(session);
    pacer_unwatch(&session->watcher);
    command_scope_leave(&session->scope);
    free(session);
}
