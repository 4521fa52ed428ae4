/* Starts, stores and resumes the background testbed. */
#include "scenarios/service.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/boot/user_data.h"
#include "emulator/control/requests.h"
#include "emulator/host/files.h"
#include "emulator/host/interrupt.h"
#include "emulator/ibm/iam.h"
#include "emulator/metadata/metadata.h"
#include "emulator/nebius/service.h"
#include "emulator/soft/holder.h"
#include "emulator/soft/soft.h"
#include "scenarios/history/export.h"
#include "scenarios/history/restore.h"
#include "scenarios/lab/request.h"
#include "scenarios/live/apply.h"
#include "scenarios/live/cloud.h"
#include "scenarios/live/diagnosis.h"
#include "scenarios/live/page.h"
#include "scenarios/live/provision.h"
#include "scenarios/live/resume.h"
#include "scenarios/live/session.h"
#include "scenarios/plan/plan.h"
#include "scenarios/sections/load.h"

#define DEFAULT_SCENARIO "fabric: {preset: superpod, nodes: 64}\n"

enum {
    STATE_WATCH_MS = 2000,
};

static json_t *answer_lab(const struct control_call *call, struct error *error)
{
    const struct live_service *service = call->target.context;
    return lab_answer(service->scenario->snapshot, service->store, service->testbed->simulation->fabric,
                      call->arguments, error);
}

static json_t *answer_unless_concealed(const struct control_handler *handler, const struct control_call *call,
                                       struct error *error)
{
    const struct live_service *service = call->target.context;
    return lab_allows(service->scenario->snapshot, service->store, handler->name, error)
               ? handler->answer(call, error)
               : NULL;
}

static json_t *answer_diagnose(const struct control_call *call, struct error *error)
{
    return answer_unless_concealed(&diagnose_request, call, error);
}

static json_t *answer_history(const struct control_call *call, struct error *error)
{
    return answer_unless_concealed(&history_request, call, error);
}

static const struct control_handler lab_request = {.name = "lab", .answer = answer_lab};
static const struct control_handler guarded_diagnose_request = {.name = "diagnose",
                                                                .answer = answer_diagnose};
static const struct control_handler guarded_history_request = {.name = "history", .answer = answer_history};

static const struct control_handler *const handlers[] = {
    &apply_request,
    &capture_request,
    &connect_request,
    &guarded_diagnose_request,
    &exec_request,
    &guarded_history_request,
    &iam_request,
    &lab_request,
    &nebius_command_request,
    &plan_request,
    &status_request,
    &topology_request,
    &user_data_request,
    NULL,
};

static bool open_store(struct live_service *service, struct error *error)
{
    char path[PATH_MAX];
    char folder[PATH_MAX];
    host_path(path, "%s/" STATE_STORE_FILE,
              realpath(service->state.path, folder) ? folder : service->state.path);
    /* Past a limit on file size, a write should fail as it does on a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
    service->store = store_open(path, error);
    if (!service->store && error->kind == ERROR_INPUT) {
        struct error cause = *error;
        error_format(error, ERROR_INPUT,
                     "%s. It is untouched; set RAILYARD_STATE to another folder, or discard it with "
                     "`railyard down --purge`",
                     cause.message);
    }
    return service->store != NULL;
}

static bool choose_scenario(struct live_service *service, struct error *error)
{
    if (service->scenario) {
        service->resumed = store_count(service->store, NULL, NULL) > 0;
        return resume_admits(service->store, service->scenario, error);
    }
    if (!resume_load(service->store, &service->scenario, error))
        return false;
    service->resumed = service->scenario != NULL;
    if (!service->resumed)
        service->scenario = scenario_parse(DEFAULT_SCENARIO, "the default scenario", ".", NULL, error);
    return service->scenario != NULL;
}

/* The default keys are in the manual, so anyone who can reach the port knows them. */
static void withdraw_default_keys(struct cloud_settings *settings)
{
    if (cloud_settings_has_default_keys(settings))
        settings->key_count = 0;
}

/* The port comes first, so that a refusal leaves the store as it was. */
static bool start_cloud(struct live_service *service, struct http_address address, struct error *error)
{
    struct testbed *testbed = service->testbed;
    int listener = http_address_listen_again(&address, resume_port(service->store), error);
    if (listener < 0)
        return false;
    if (!http_address_is_loopback(&address))
        withdraw_default_keys(&service->scenario->cloud);
    if (resume_save(service->store, service->scenario, testbed->nodes.datapath->name, address.port,
                    !service->resumed, error))
        service->cloud = live_cloud_create(&testbed->nodes, service->store, service->scenario, error);
    if (!service->cloud) {
        close(listener);
        return false;
    }
    http_address_url(&address, service->url);
    service->cloud->url = service->url;
    service->http = http_server_start(&testbed->loop, listener, &address, &service->cloud->site, error);
    if (!service->http ||
        !grpc_endpoint_open(&service->grpc, &testbed->loop, service->cloud, &service->state, error))
        return false;
    const struct metadata_config inside = {address.port, service->grpc.port, service->grpc.service,
                                           grpc_endpoint_identity(service->store)};
    return metadata_open(service->cloud, &inside, error);
}

static void find_instances_folder(const struct live_service *service, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    host_path(path, "%s/" STATE_INSTANCES_FOLDER,
              realpath(service->state.path, folder) ? folder : service->state.path);
}

static bool check_private_view(const struct live_service *service, const char *instances, struct error *error)
{
    char trial[PATH_MAX];
    host_path(trial, "%s/trial", instances);
    if (service->testbed->nodes.datapath != &soft_datapath)
        return error_set(error, ERROR_INPUT, "--run-user-data needs the soft data path");
    return holder_try_view(trial, error) || error_prefix(error, "--run-user-data: ");
}

/* An interrupt purges the store, which was empty before: a later `up` would resume it as if complete. */
static bool provision_or_discard(struct live_service *service, struct error *error)
{
    struct error ignored;
    if (provision_testbed(service->scenario, service->cloud, error))
        return true;
    if (!interrupt_check(error))
        (void)state_purge(&service->state, &ignored);
    return false;
}

static bool start(struct live_service *service, const struct live_service_options *options,
                  struct error *error)
{
    if (!state_open(&service->state, true, error) || !state_lock(&service->state, error) ||
        !open_store(service, error) || !choose_scenario(service, error))
        return false;
    if (options->datapath)
        service->scenario->datapath = options->datapath;
    if (options->private_tmp)
        service->scenario->private_tmp = true;
    if (options->gpus)
        service->scenario->gpus = true;
    char instances[PATH_MAX];
    find_instances_folder(service, instances);
    service->testbed = live_testbed_create(service->scenario, error);
    /* Stored instances may run on nodes that came with a growth, so the events come back before they do. */
    if (!service->testbed || (options->run_user_data && !check_private_view(service, instances, error)) ||
        (service->resumed && !restore_faults(service->testbed->simulation, service->store, error)) ||
        !start_cloud(service, options->address, error))
        return false;
    if (!user_data_open(service->cloud, instances, options->run_user_data, error))
        return false;
    if (!service->resumed && (!provision_or_discard(service, error) ||
                              !restore_faults(service->testbed->simulation, service->store, error)))
        return false;
    if (!live_page_open(service->cloud, !http_address_is_loopback(&options->address), error))
        return false;
    const struct control_target target = {&service->testbed->nodes, &service->testbed->taps, service->cloud,
                                          service};
    service->server = control_server_start(&target, &service->state, handlers, error);
    testbed_catch_signals(service->testbed);
    return service->server && interrupt_check(error);
}

bool live_service_open(struct live_service *service, struct scenario *scenario,
                       const struct live_service_options *options, struct error *error)
{
    *service = (struct live_service){.scenario = scenario};
    const sigset_t before = interrupt_hold();
    const bool ok = start(service, options, error);
    if (!ok) {
        live_service_close(service);
        state_close(&service->state);
    }
    interrupt_release(&before);
    return ok;
}

/* With its folder deleted no client can reach or stop the testbed, so it stops itself. */
static void check_state(uv_timer_t *timer)
{
    const struct live_service *service = timer->data;
    if (!state_lock_exists(&service->state))
        testbed_stop(service->testbed);
    store_shed_cache(service->store);
}

bool live_service_run(struct live_service *service, struct error *error)
{
    uv_timer_init(&service->testbed->loop, &service->state_watch);
    service->state_watch.data = service;
    uv_timer_start(&service->state_watch, check_state, STATE_WATCH_MS, STATE_WATCH_MS);
    bool ok = testbed_run(service->testbed, error);
    uv_close((uv_handle_t *)&service->state_watch, NULL);
    return ok;
}

void live_service_close(struct live_service *service)
{
    if (service->server)
        control_server_stop(service->server);
    if (service->grpc.server)
        grpc_server_stop(service->grpc.server);
    if (service->http)
        http_server_stop(service->http);
    if (service->cloud) {
        metadata_close(service->cloud);
        user_data_close(service->cloud);
        live_page_close(service->cloud);
        cloud_destroy(service->cloud);
    }
    if (service->testbed)
        testbed_destroy(service->testbed);
    store_close(service->store);
    scenario_destroy(service->scenario);
}
