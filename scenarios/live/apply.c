/* Reads a client's scenario against the live fabric and runs a session for it. */
#include "scenarios/live/apply.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/cloud/history.h"
#include "fabric-model/base/units.h"
#include "scenarios/history/record.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/lab/request.h"
#include "scenarios/live/page.h"
#include "scenarios/live/provision.h"
#include "scenarios/live/resume.h"
#include "scenarios/live/session.h"
#include "scenarios/sections/load.h"

enum {
    RESERVE_PARTS = 200, /* one part of the time left is kept back, so that an overlong job leaves some */
};

struct application {
    struct scenario *scenario;
    struct live_session *session;
    struct report_files files;
    struct record_mark mark;
    bool has_results;
};

static void send_notice(void *context, const char *line)
{
    control_send(context, CONTROL_NOTICE, line, strlen(line));
}

/* The latest time that the scenario names for an event or for a job's start. */
static uint64_t last_named_ps(const struct scenario *scenario)
{
    uint64_t last_ps = 0;
    for (const struct fault *fault = scenario->faults; fault < scenario->faults + scenario->fault_count;
         fault++)
        last_ps = MAX(
            last_ps, time_after(fault_last_ps(fault), fault->changes & FAULT_GROW ? fault->recabling_ps : 0));
    for (uint32_t i = 0; i < scenario->job_count; i++)
        last_ps = MAX(last_ps, scenario->jobs[i].start_ps);
    return last_ps;
}

/* By the history's clock, which outlasts `down`, so that the history always fits in one run. */
static uint64_t time_left_ps(struct cloud *cloud)
{
    const uint64_t left_ps = SIMULATION_LAST_PS - MIN(history_clock_ps(cloud), SIMULATION_LAST_PS);
    return left_ps - left_ps / RESERVE_PARTS;
}

static bool check_time(const struct scenario *scenario, struct cloud *cloud, struct error *error)
{
    const uint64_t needed_ps = last_named_ps(scenario);
    const uint64_t left_ps = time_left_ps(cloud);
    const uint64_t reroute_ps =
        scenario->fault_count ? cloud->simulation->fabric->settings.reroute_delay_ps : 0;
    return needed_ps == 0 || time_after(needed_ps, reroute_ps) <= left_ps ||
           error_set(
               error, ERROR_INPUT,
               "%s reaches %s ahead, but only %s is left of the 200 days of model time that a testbed can "
               "count; use earlier times, or start afresh with `railyard down --purge`",
               scenario->name, units_time(needed_ps).text, units_time(left_ps).text);
}

static bool on_starting(void *context, struct error *error)
{
    const struct control_call *call = context;
    struct application *application = call->state;
    struct cloud *cloud = call->target.cloud;
    struct simulation *simulation = cloud->simulation;
    /* Again, since time has passed and the steps may have added to the scenario. */
    if (!check_time(application->scenario, cloud, error))
        return false;
    const uint64_t last_ps = simulation->timeline.now_ps + time_left_ps(cloud);
    simulation->last_ps = simulation_settled(simulation) ? last_ps : MAX(last_ps, simulation->last_ps);
    return record_events(cloud, application->scenario, &application->mark, error);
}

static void on_done(void *context, json_t *results, const struct error *error)
{
    struct control_call *call = context;
    struct application *application = call->state;
    struct error unrecorded;
    if (!results) {
        control_fail(call, error);
        return;
    }
    application->has_results = true;
    live_page_apply_ended(call->target.cloud->page, application->scenario->name, results);
    if (!record_jobs(call->target.cloud, application->scenario, results, &application->mark, &unrecorded)) {
        error_format_prefix(&unrecorded, "these jobs are missing from the history: ");
        send_notice(call, unrecorded.message);
    }
    struct store *store = call->target.cloud->store;
    if (lab_conceals(resume_snapshot(store), store))
        (void)json_object_del(results, "findings");
    control_finish(call, json_pack("{so so so}", "results", results, "ports_csv",
                                   utf8_json_text(&application->files.ports_csv), "report_html",
                                   utf8_json_text(&application->files.report_html)));
}

static bool check_datapath(const struct scenario *scenario, const struct nodes *nodes, struct error *error)
{
    const char *running = nodes->datapath->name;
    if (scenario->private_tmp && !nodes->private_tmp && scenario_has_commands(scenario))
        return error_set(error, ERROR_INPUT,
                         "%s asks for private_tmp, but the testbed was started without it; use `railyard up "
                         "--private-tmp`",
                         scenario->name);
    if (scenario->gpus && !nodes->gpus && scenario_has_commands(scenario))
        return error_set(
            error, ERROR_INPUT,
            "%s asks for gpus, but the testbed was started without them; use `railyard up --gpus`",
            scenario->name);
    if (!scenario->datapath || !scenario_has_commands(scenario) || strcmp(scenario->datapath, running) == 0)
        return true;
    return error_set(error, ERROR_INPUT,
                     "%s asks for the %s data path, but the testbed runs %s; add --set datapath=%s",
                     scenario->name, scenario->datapath, running, running);
}

static void end(struct control_call *call)
{
    struct application *application = call->state;
    if (application->session)
        live_session_destroy(application->session);
    if (!application->has_results)
        live_page_apply_ended(call->target.cloud->page,
                              string_at(json_object_get(call->arguments, "snapshot"), "name"), NULL);
    scenario_destroy(application->scenario);
    report_files_free(&application->files);
    free(application);
}

static bool start(struct control_call *call, struct error *error)
{
    struct application *application = call->state;
    struct live_session_config config = {
        .scenario = application->scenario,
        .origin = call->origin,
        .page = call->target.cloud->page,
        .files = json_is_true(json_object_get(call->arguments, "with_files")) ? &application->files : NULL,
        .await_events = true,
        .notice = send_notice,
        .starting = on_starting,
        .done = on_done,
        .context = call,
    };
    struct store *store = call->target.cloud->store;
    if (config.files && !lab_allows(resume_snapshot(store), store, "the report of --out", error))
        return false;
    if (config.scenario && check_datapath(config.scenario, call->target.nodes, error) &&
        check_time(config.scenario, call->target.cloud, error) &&
        provision(application->scenario, call->target.cloud, error))
        application->session = live_session_start(call->target.nodes, &config, error);
    return application->session != NULL;
}

static bool begin(struct control_call *call, struct error *error)
{
    struct application *application = call->state = calloc(1, sizeof *application);
    if (!application)
        return error_out_of_memory(error);
    const struct scenario *scenario = application->scenario =
        scenario_restore_live(json_object_get(call->arguments, "snapshot"), call->target.cloud, error);
    if (scenario &&
        ((scenario_has_commands(scenario) && !control_prepare_programs(call)) || start(call, error)))
        return true;
    end(call);
    return false;
}

static void received(struct control_call *call, enum control_kind kind, const uint8_t *bytes, uint32_t length)
{
    (void)bytes;
    (void)length;
    const struct application *application = call->state;
    struct error error;
    if (kind == CONTROL_PREPARED && !application->session && !start(call, &error))
        control_fail(call, &error);
}

const struct control_handler apply_request = {
    .name = "apply", .begin = begin, .received = received, .end = end};
