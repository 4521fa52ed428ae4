/* From a command to its handler, with the transaction, injected failures and the history around it. */
#include "emulator/nebius/service.h"

#include <string.h>

#include "emulator/cloud/history.h"
#include "emulator/cloud/injection.h"
#include "emulator/host/calendar.h"
#include "emulator/nebius/allocation.h"
#include "emulator/nebius/iam.h"
#include "emulator/nebius/idempotency.h"
#include "emulator/nebius/image.h"
#include "emulator/nebius/instance.h"
#include "emulator/nebius/operation.h"
#include "emulator/nebius/project.h"
#include "emulator/nebius/request.h"

struct order {
    const json_t *words;
    json_t *file;
    const char *awaited; /* an operation's id, or NULL */
    const char *key;     /* an idempotency key, or NULL */
    bool is_step;
};

static const struct nebius_kind *const kinds[] = {
    [NEBIUS_CLUSTER] = &nebius_cluster_kind,
    [NEBIUS_INSTANCE] = &nebius_instance_kind,
    [NEBIUS_DISK] = &nebius_disk_kind,
    [NEBIUS_NETWORK] = &nebius_network_kind,
    [NEBIUS_SUBNET] = &nebius_subnet_kind,
    [NEBIUS_FILESYSTEM] = &nebius_filesystem_kind,
    [NEBIUS_IMAGE] = &nebius_image_kind,
    [NEBIUS_ALLOCATION] = &nebius_allocation_kind,
    [NEBIUS_PROJECT] = &nebius_project_kind,
    [NEBIUS_PROJECT_V2] = &nebius_project_v2_kind,
    [NEBIUS_PROFILE] = NULL,
};

static bool (*const handlers[NEBIUS_VERB_COUNT])(struct nebius_call *call) = {
    [NEBIUS_CREATE] = nebius_create,
    [NEBIUS_GET] = nebius_get,
    [NEBIUS_GET_BY_NAME] = nebius_get_by_name,
    [NEBIUS_LIST] = nebius_list,
    [NEBIUS_UPDATE] = nebius_update,
    [NEBIUS_DELETE] = nebius_delete,
    [NEBIUS_START] = nebius_instance_start,
    [NEBIUS_STOP] = nebius_instance_stop,
    [NEBIUS_LATEST_BY_FAMILY] = nebius_image_latest,
    [NEBIUS_LIST_PUBLIC] = nebius_image_list_public,
    [NEBIUS_LIST_BY_NETWORK] = nebius_subnet_list_by_network,
    [NEBIUS_LIST_BY_SUBNET] = nebius_allocation_list_by_subnet,
    [NEBIUS_WHOAMI] = nebius_whoami,
    [NEBIUS_OPERATION_GET] = nebius_operation_get,
    [NEBIUS_OPERATION_WAIT] = nebius_operation_get,
    [NEBIUS_OPERATION_LIST] = nebius_operation_list,
    [NEBIUS_OPERATIONS_BY_PARENT] = nebius_operation_list,
    [NEBIUS_CONFIG_GET] = nebius_config_get,
    [NEBIUS_CONFIG_SET] = nebius_config_set,
    [NEBIUS_CONFIG_LIST] = nebius_config_list,
    [NEBIUS_PROFILE_NAME] = nebius_profile_name,
    [NEBIUS_ACCESS_TOKEN] = nebius_access_token,
};

static bool admit(struct nebius_call *call)
{
    enum injected injected = INJECTED_NOTHING;
    if (!injection_for_call(call->cloud, "nebius", call->command->route, &injected, &call->error->cause))
        return false;
    if (injected == INJECTED_THROTTLE)
        return nebius_refuse(call->error, NEBIUS_TOO_MANY_REQUESTS,
                             "too many requests, as the scenario asks");
    return injected == INJECTED_NOTHING ||
           nebius_refuse(call->error, NEBIUS_INTERNAL, "internal error, as the scenario asks");
}

static bool perform(struct nebius_call *call, const struct order *order)
{
    const struct nebius_command *command = call->command;
    const bool is_whole = command->verb != NEBIUS_UPDATE && command->verb != NEBIUS_CREATE;
    if (!nebius_profile_prepare(call) || !nebius_operations_finish(call, calendar_now_us()))
        return false;
    if (order->awaited && call->kind)
        return nebius_operation_reply(call, order->awaited);
    const char *earlier = NULL;
    if (order->key && !nebius_key_find(call, order->key, order->file, &earlier))
        return false;
    if (earlier)
        return nebius_operation_reply(call, earlier);
    return (!is_whole || nebius_message_check(command->fields, call->body, NULL, call->error)) &&
           handlers[command->verb](call) && (!order->is_step || nebius_operations_finish(call, INT64_MAX)) &&
           (!order->key || nebius_key_keep(call, order->key, order->file)) &&
           (!call->changed ||
            history_add_nebius_command(call->cloud, order->words, order->file, &call->error->cause));
}

static bool transact(struct nebius_call *call, const struct order *order)
{
    store_begin(call->store);
    bool ok = perform(call, order);
    /* Once the store has failed its reads find nothing, so its error is the true one. */
    if (!store_ok(call->store, &call->error->cause)) {
        call->error->status = NEBIUS_INTERNAL;
        ok = false;
    }
    if (ok)
        ok = store_commit(call->store, &call->error->cause);
    else
        store_rollback(call->store);
    return ok;
}

static json_t *run_request(struct cloud *cloud, const struct nebius_request *request,
                           const struct order *order, struct nebius_error *error)
{
    const struct nebius_command *command = request->command;
    if (!command || !handlers[command->verb]) {
        (void)nebius_refuse(error, NEBIUS_USAGE, "`nebius %s` is not a command for the testbed",
                            request->route);
        return NULL;
    }
    const char *reset_mask = json_string_value(json_object_get(request->options, "reset_mask"));
    if (reset_mask && command->verb != NEBIUS_UPDATE) {
        (void)nebius_refuse(error, NEBIUS_USAGE, "only an update takes --reset-mask");
        return NULL;
    }
    /* An update keeps its empty fields, which clear those of the resource. */
    struct nebius_call call = {
        .cloud = cloud,
        .store = cloud->store,
        .command = command,
        .kind = kinds[command->noun],
        .body = command->verb == NEBIUS_UPDATE ? json_incref(request->body)
                                               : nebius_message_merge(command->fields, NULL, request->body),
        .reset_mask = reset_mask,
        .reply = json_object(),
        .error = error,
    };
    const bool is_exempt = order->is_step || order->awaited || !call.kind;
    const bool ok = call.body && call.reply ? (is_exempt || admit(&call)) && transact(&call, order)
                                            : nebius_out_of_memory(error);
    json_decref(call.body);
    if (ok)
        return call.reply;
    json_decref(call.reply);
    return NULL;
}

static json_t *run(struct cloud *cloud, const struct order *order, struct nebius_error *error)
{
    struct nebius_request request;
    json_t *reply = nebius_request_read(&request, order->words, order->file, error)
                        ? run_request(cloud, &request, order, error)
                        : NULL;
    nebius_request_free(&request);
    return reply;
}

json_t *nebius_run_step(struct cloud *cloud, const json_t *words, json_t *file, struct error *error)
{
    struct nebius_error failure = {0};
    json_t *reply = run(cloud, &(struct order){.words = words, .file = file, .is_step = true}, &failure);
    if (!reply) {
        *error = failure.cause;
        return NULL;
    }
    json_t *output = json_incref(json_object_get(reply, "output"));
    json_decref(reply);
    return output ? output : json_null();
}

const struct nebius_command *nebius_operation_command(struct cloud *cloud, enum nebius_verb verb,
                                                      const char *id)
{
    const char *owner = nebius_operation_kind(cloud->store, id);
    const struct nebius_command *found = NULL;
    for (const struct nebius_command *command = nebius_commands; command->route; command++) {
        if (command->verb != verb)
            continue;
        const struct nebius_kind *kind = kinds[command->noun];
        if (owner ? strcmp(owner, kind->name) == 0
                  : strncmp(id, kind->id_prefix, strlen(kind->id_prefix)) == 0)
            return command;
        found = found ? found : command;
    }
    return found;
}

static json_t *spell_rpc(const struct nebius_rpc *rpc)
{
    json_t *words = json_array();
    bool ok = true;
    for (const char *word = rpc->command->route; ok && *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        ok = json_array_append_new(words, json_stringn(word, length)) == 0;
        word += length;
    }
    if (ok && rpc->command->verb == NEBIUS_UPDATE)
        ok = json_array_append_new(
                 words, json_sprintf("--reset-mask=%s", rpc->reset_mask ? rpc->reset_mask : "")) == 0;
    if (ok)
        return words;
    json_decref(words);
    return NULL;
}

json_t *nebius_run_rpc(struct cloud *cloud, const struct nebius_rpc *rpc, struct nebius_error *error)
{
    const enum nebius_verb verb = rpc->command->verb;
    const bool changes = verb == NEBIUS_CREATE || verb == NEBIUS_UPDATE || verb == NEBIUS_DELETE ||
                         verb == NEBIUS_START || verb == NEBIUS_STOP;
    const bool has_key = changes && rpc->idempotency_key && rpc->idempotency_key[0];
    json_t *words = spell_rpc(rpc);
    if (!words) {
        (void)nebius_out_of_memory(error);
        return NULL;
    }
    const struct order order = {
        .words = words, .file = rpc->body, .key = has_key ? rpc->idempotency_key : NULL};
    json_t *reply = run(cloud, &order, error);
    json_decref(words);
    return reply;
}

json_t *nebius_error_text(const struct nebius_error *error)
{
    size_t length = strlen(error->cause.message);
    json_t *text = NULL;
    while (!(text = json_stringn(error->cause.message, length)) && length > 0)
        length--;
    return text;
}

static json_t *answer(const struct control_call *call, struct error *error)
{
    struct nebius_error failure = {0};
    const struct order order = {
        .words = json_object_get(call->arguments, "words"),
        .file = json_object_get(call->arguments, "file"),
        .awaited = json_string_value(json_object_get(call->arguments, "await")),
    };
    json_t *reply = run(call->target.cloud, &order, &failure);
    if (!reply)
        reply = json_pack("{si so}", "failure", failure.status, "message", nebius_error_text(&failure));
    if (!reply)
        (void)error_out_of_memory(error);
    return reply;
}

const struct control_handler nebius_command_request = {.name = "nebius", .answer = answer};
