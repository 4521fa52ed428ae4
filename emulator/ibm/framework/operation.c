/* The five operations that every kind has, with their ETags, and the calling of a special route. */
#include <inttypes.h>
#include <string.h>

#include "emulator/ibm/framework/internal.h"
#include "fabric-model/base/random.h"

/* NULL for a record of a catalogue. */
static const char *etag(struct ibm_call *call, const json_t *record)
{
    const struct store_record *stored = store_get(call->store, NULL, ibm_id(record));

    if (!stored)
        return NULL;
    return ibm_print(call, "W/\"%016" PRIx64 "\"",
                     random_mix(random_mix((uint64_t)stored->sequence) + (uint64_t)stored->version));
}

static bool holds_array(json_t *object)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value)
        if (json_is_array(value) || holds_array(value))
            return true;
    return false;
}

/* IBM's tags are weak and yet serve If-Match, so they are compared without their "W/". */
static bool check_if_match(struct ibm_call *call, const json_t *record)
{
    const char *wanted = http_header(call->request, "if-match");
    const char *current = wanted ? etag(call, record) : NULL;

    if (!current || strcmp(wanted, "*") == 0 || strstr(wanted, strchrnul(current, '"')))
        return true;
    ibm_refusal(call, 412, "precondition_failed", "If-Match",
                "The %s has changed since that ETag was given. Get it again.",
                ibm_noun(call, ibm_kind_of(record)));
    return ibm_blame(call, "header");
}

static bool patch(struct ibm_call *call, json_t *record)
{
    if (!check_if_match(call, record) || !ibm_patch(call, record, call->body))
        return false;
    if (!holds_array(call->body) || ibm_kind_of(record)->flags & IBM_NO_IF_MATCH ||
        http_header(call->request, "if-match"))
        return true;
    ibm_refusal(call, 400, "missing_if_match", "If-Match", "A PATCH that holds an array needs If-Match.");
    return ibm_blame(call, "header");
}

static void show(struct ibm_call *call, json_t *record)
{
    if (record && ibm_reply(call, ibm_render(call, record)))
        call->etag = etag(call, record);
}

static uint16_t delete_resource(struct ibm_call *call, json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);
    /* Shown first: an instant deletion takes with it what the answer refers to. */
    json_t *shown = kind->flags & IBM_DELETE_ECHOES ? ibm_render(call, record) : NULL;

    if (!check_if_match(call, record) || !ibm_delete(call, record) || !shown)
        return 204;
    ibm_set(call, shown, "lifecycle_state", json_object_get(record, "lifecycle_state"));
    ibm_set(call, shown, "status", json_object_get(record, "status"));
    ibm_reply(call, shown);
    return 202;
}

static uint16_t call_route(struct ibm_call *call, const struct ibm_match *match, json_t *record)
{
    call->argument = match->argument;
    if ((match->route->parameters || strcmp(match->route->method, "GET") == 0) &&
        !ibm_check_parameters(call, match->route->parameters))
        return 0;
    if (match->route->fields)
        call->body = ibm_check(call, match->route->fields, call->body);
    if (call->body && !match->route->handle(call, record))
        ibm_refusal(call, 500, "internal_error", NULL, "%s failed without a cause.", match->route->path);
    return match->route->status;
}

/* Finds the innermost resource that the path names, each within the one before. */
static bool find_resources(struct ibm_call *call, const struct ibm_match *match, json_t **record)
{
    for (uint32_t i = 0; i < match->depth; i++) {
        const json_t *parent = *record;

        *record = ibm_find(call, match->resources[i].kind, match->resources[i].id);
        if (!*record || (parent && !ibm_is(*record, "_parent", ibm_id(parent))))
            return ibm_refuse(call, 404, "not_found", NULL, "There is no %s \"%s\".",
                              ibm_noun(call, match->resources[i].kind), match->resources[i].id);
    }
    return true;
}

uint16_t ibm_operate(struct ibm_call *call, const struct ibm_match *match)
{
    json_t *record = NULL;

    if (!find_resources(call, match, &record))
        return 0;
    switch (match->operation) {
    case IBM_OPERATION_LIST:
        ibm_reply_list(call, match->kind, record);
        return 200;
    case IBM_OPERATION_CREATE:
        record = ibm_create(call, match->kind, record, call->body, NULL);
        if (!record)
            ibm_refusal(call, 500, "internal_error", NULL, "The creation failed without a cause.");
        show(call, record);
        return 201;
    case IBM_OPERATION_PATCH:
        if (patch(call, record))
            show(call, record);
        return 200;
    case IBM_OPERATION_DELETE:
        return delete_resource(call, record);
    case IBM_OPERATION_ROUTE:
        return call_route(call, match, record);
    default:
        show(call, record);
        return 200;
    }
}
