/* From a method to a command of the service, and from its reply or refusal to gRPC's. */
#include "emulator/nebius/grpc/methods.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "emulator/nebius/grpc/mapping.h"
#include "emulator/nebius/grpc/token.h"
#include "emulator/nebius/service.h"
#include "fabric-model/base/array.h"

#define TYPE_URL "type.googleapis.com/"

/* protoc-c makes these from the files in proto/. */
extern const ProtobufCMessageDescriptor google__rpc__status__descriptor,
    nebius__common__v1__operation__descriptor, nebius__common__v1__service_error__descriptor;
extern const ProtobufCServiceDescriptor nebius__common__v1__operation_service__descriptor,
    nebius__compute__v1__disk_service__descriptor, nebius__compute__v1__filesystem_service__descriptor,
    nebius__compute__v1__gpu_cluster_service__descriptor, nebius__compute__v1__image_service__descriptor,
    nebius__compute__v1__instance_service__descriptor, nebius__iam__v1__profile_service__descriptor,
    nebius__iam__v1__project_service__descriptor, nebius__iam__v1__token_exchange_service__descriptor,
    nebius__iam__v2__project_service__descriptor, nebius__vpc__v1__allocation_service__descriptor,
    nebius__vpc__v1__network_service__descriptor, nebius__vpc__v1__subnet_service__descriptor;

enum dispatch {
    BY_METHOD,   /* GetByName is the command "ROUTE get-by-name" */
    BY_SERVICE,  /* its one method is the command "ROUTE" */
    BY_RESOURCE, /* Get is "operation get" in the group of the resource that the request leads to */
    TO_EXCHANGE,
};

struct service {
    const ProtobufCServiceDescriptor *descriptor;
    const char *route;
    enum dispatch dispatch;
};

static const struct service services[] = {
    {&nebius__compute__v1__gpu_cluster_service__descriptor, "compute gpu-cluster", BY_METHOD},
    {&nebius__compute__v1__instance_service__descriptor, "compute instance", BY_METHOD},
    {&nebius__compute__v1__disk_service__descriptor, "compute disk", BY_METHOD},
    {&nebius__compute__v1__filesystem_service__descriptor, "compute filesystem", BY_METHOD},
    {&nebius__compute__v1__image_service__descriptor, "compute image", BY_METHOD},
    {&nebius__vpc__v1__network_service__descriptor, "vpc network", BY_METHOD},
    {&nebius__vpc__v1__subnet_service__descriptor, "vpc subnet", BY_METHOD},
    {&nebius__vpc__v1__allocation_service__descriptor, "vpc allocation", BY_METHOD},
    {&nebius__iam__v1__project_service__descriptor, "iam project", BY_METHOD},
    {&nebius__iam__v2__project_service__descriptor, "iam v2 project", BY_METHOD},
    {&nebius__iam__v1__profile_service__descriptor, "iam whoami", BY_SERVICE},
    {&nebius__common__v1__operation_service__descriptor, "compute", BY_RESOURCE},
    {&nebius__iam__v1__token_exchange_service__descriptor, "iam", TO_EXCHANGE},
};

/* The ServiceError that goes with a refusal. SDKs repeat a call whose retry_type is CALL. */
static const struct {
    const char *code, *member, *retry_type;
} service_errors[NEBIUS_STATUS_COUNT] = {
    [NEBIUS_INTERNAL] = {"InternalError", "internal_error", "UNSPECIFIED"},
    [NEBIUS_USAGE] = {"BadRequest", "bad_request", "NOTHING"},
    [NEBIUS_INVALID_ARGUMENT] = {"BadRequest", "bad_request", "NOTHING"},
    [NEBIUS_NOT_FOUND] = {"ResourceNotFound", "resource_not_found", "NOTHING"},
    [NEBIUS_ALREADY_EXISTS] = {"ResourceAlreadyExists", "resource_already_exists", "NOTHING"},
    [NEBIUS_RESOURCE_EXHAUSTED] = {"NotEnoughResources", "not_enough_resources", "NOTHING"},
    [NEBIUS_FAILED_PRECONDITION] = {"BadResourceState", "bad_resource_state", "NOTHING"},
    [NEBIUS_ABORTED] = {"ResourceConflict", "resource_conflict", "UNIT_OF_WORK"},
    [NEBIUS_TOO_MANY_REQUESTS] = {"TooManyRequests", "too_many_requests", "CALL"},
};

struct call {
    struct cloud *cloud;
    const struct grpc_request *request;
    const struct service *service;
    const ProtobufCMethodDescriptor *method;
    struct nebius_error error;
};

static bool not_emulated(struct call *call)
{
    const char *path = call->request->method;
    return nebius_refuse(&call->error, NEBIUS_UNIMPLEMENTED, "Railyard does not emulate %.*s",
                         text_cut(path, NEBIUS_PATH_BYTES), path);
}

static bool find_method(struct call *call)
{
    const char *path = call->request->method;
    for (size_t i = 0; path[0] == '/' && i < ARRAY_LENGTH(services); i++) {
        const ProtobufCServiceDescriptor *descriptor = services[i].descriptor;
        const size_t length = strlen(descriptor->name);
        if (strncmp(path + 1, descriptor->name, length) == 0 && path[length + 1] == '/') {
            call->service = &services[i];
            call->method = protobuf_c_service_descriptor_get_method_by_name(descriptor, path + length + 2);
        }
    }
    return call->method || not_emulated(call);
}

static const struct nebius_command *find_command(struct call *call, const json_t *body)
{
    const char *name = call->method->name;
    if (call->service->dispatch == BY_RESOURCE)
        return strcmp(name, "Get") == 0
                   ? nebius_operation_command(call->cloud, NEBIUS_OPERATION_GET, nebius_text(body, "id"))
                   : nebius_operation_command(call->cloud, NEBIUS_OPERATION_LIST,
                                              nebius_text(body, "resource_id"));
    char route[NEBIUS_PATH_BYTES];
    size_t length = (size_t)snprintf(route, sizeof route, "%s", call->service->route);
    for (const char *letter = name; call->service->dispatch == BY_METHOD && *letter; letter++) {
        assert(length + 2 < sizeof route);
        if (isupper((unsigned char)*letter))
            route[length++] = letter == name ? ' ' : '-';
        route[length++] = (char)tolower((unsigned char)*letter);
    }
    route[length] = '\0';
    for (const struct nebius_command *command = nebius_commands; command->route; command++) {
        if (strcmp(command->route, route) == 0)
            return command;
    }
    return NULL;
}

/* The CLI would take the project from its profile, which an API's caller does not have. */
static bool check_parent(struct call *call, enum nebius_verb verb, const json_t *body)
{
    const char *path = verb == NEBIUS_CREATE ? "metadata.parent_id" : "parent_id";
    const bool needs_parent = verb == NEBIUS_CREATE || verb == NEBIUS_LIST || verb == NEBIUS_GET_BY_NAME ||
                              verb == NEBIUS_OPERATIONS_BY_PARENT;
    return !needs_parent || nebius_at(body, path) ||
           nebius_refuse(&call->error, NEBIUS_INVALID_ARGUMENT, "%s: value is required", path);
}

static json_t *run_command(struct call *call, json_t *body)
{
    const struct nebius_rpc rpc = {
        .command = find_command(call, body),
        .body = body,
        .idempotency_key = grpc_metadata(call->request, "x-idempotency-key"),
        .reset_mask = grpc_metadata(call->request, "x-resetmask"),
    };
    if (rpc.command ? !check_parent(call, rpc.command->verb, body) : !not_emulated(call))
        return NULL;
    const bool gives_operation = call->method->output == &nebius__common__v1__operation__descriptor;
    json_t *reply = nebius_run_rpc(call->cloud, &rpc, &call->error);
    json_t *answer = json_incref(json_object_get(reply, gives_operation ? "operation" : "output"));
    assert(answer || !reply);
    json_decref(reply);
    return answer;
}

static bool answer_call(struct call *call, struct text *packed)
{
    const struct grpc_request *request = call->request;
    if (!find_method(call))
        return false;
    const bool is_exchange = call->service->dispatch == TO_EXCHANGE;
    if (!is_exchange && !nebius_token_check(grpc_metadata(request, "authorization"), &call->error))
        return false;
    json_t *body = nebius_unpack(call->method->input, request->body, request->body_length, &call->error);
    if (!body)
        return false;
    json_t *answer = is_exchange ? nebius_token_exchange(body, &call->error) : run_command(call, body);
    const bool ok = answer && nebius_pack(call->method->output, answer, packed, &call->error);
    json_decref(answer);
    json_decref(body);
    return ok;
}

static json_t *describe_refusal(const struct nebius_error *error, const char *message)
{
    switch (error->status) {
    case NEBIUS_USAGE:
    case NEBIUS_INVALID_ARGUMENT:
    case NEBIUS_RESOURCE_EXHAUSTED:
        return json_pack("{s[{ss}]}", "violations", "message", message);
    case NEBIUS_FAILED_PRECONDITION:
    case NEBIUS_ABORTED:
        return json_pack("{ss}", "message", message);
    case NEBIUS_TOO_MANY_REQUESTS:
        return json_pack("{ss}", "violation", message);
    case NEBIUS_NOT_FOUND:
        return json_pack("{ss}", "resource_id", error->missing_id);
    default:
        return json_object();
    }
}

static bool pack_details(const struct call *call, struct grpc_response *response)
{
    const ProtobufCMessageDescriptor *type = &nebius__common__v1__service_error__descriptor;
    const enum nebius_status why = call->error.status;
    const char *route = call->service->route;
    struct nebius_error error = {0};
    struct text packed = {0};
    json_t *detail =
        json_pack("{ss% ss ss so}", "service", route, strcspn(route, " "), "code", service_errors[why].code,
                  "retry_type", service_errors[why].retry_type, service_errors[why].member,
                  describe_refusal(&call->error, text_string(&response->message)));
    json_t *status = NULL;
    if (detail && nebius_pack(type, detail, &packed, &error))
        status = json_pack("{si ss s[{ss+ so}]}", "code", response->code, "message",
                           text_string(&response->message), "details", "type_url", TYPE_URL, type->name,
                           "value", json_stringn_nocheck(packed.bytes, packed.length));
    const bool ok =
        status && nebius_pack(&google__rpc__status__descriptor, status, &response->details, &error);
    json_decref(status);
    json_decref(detail);
    text_free(&packed);
    return ok;
}

void nebius_grpc_serve(void *cloud, const struct grpc_request *request, struct grpc_response *response)
{
    struct call call = {.cloud = cloud, .request = request};
    if (answer_call(&call, &response->body))
        return;
    json_t *message = nebius_error_text(&call.error);
    grpc_refuse(response, (enum grpc_code)nebius_codes[call.error.status].number,
                message ? json_string_value(message) : "");
    json_decref(message);
    if (call.service && service_errors[call.error.status].code && !pack_details(&call, response))
        response->details.failed = true;
}
