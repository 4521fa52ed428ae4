/* Reads a client's scenario against the live fabric and runs a session for it. */
#include "scenarios/live/apply.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/history/record.h"
#include "scenarios/input/utf8.h"
#include "scenarios/live/provision.h"
#include "scenarios/live/session.h"
#include "scenarios/sections/load.h"

struct application {
    struct scenario *scenario;
    struct live_session *session;
    struct report_files files;
    uint64_t began_ps; /* on the history's clock */
};

static void send_notice(void *context, const char *line)
{
    control_send(context, CONTROL_NOTICE, line, strlen(line));
}

static bool on_starting(void *context, struct error *error)
{
    const struct control_call *call = context;
    struct application *application = call->state;
    return record_events(call->target.cloud, application->scenario, &application->began_ps, error);
}

static void on_done(void *context, json_t *results, const struct error *error)
{
    struct control_call *call = context;
    const struct application *application = call->state;
    struct error unrecorded;
    if (!results) {
        control_fail(call, error);
        return;
    }
    if (!record_jobs(call->target.cloud, application->scenario, results, application->began_ps,
                     &unrecorded)) {
        error_format_prefix(&unrecorded, "these jobs are missing from the history: ");
        send_notice(call, unrecorded.message);
    }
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
    if (config.scenario && check_datapath(config.scenario, call->target.nodes, error) &&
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
