/* Begins, finishes and shows operations. */
#include "emulator/nebius/operation.h"

#include <string.h>

#include "emulator/host/calendar.h"
#include "emulator/nebius/project.h"

#define ID_PREFIX "computeoperation"
#define OPERATION_KIND "nebius.operation" /* its scope is its resource's kind */
#define PENDING_KIND "nebius.pending"     /* a child of the resource, ranked by when it is due */

enum {
    US_PER_MS = 1000,
};

static bool set_state(struct nebius_call *call, struct store_record *record, const char *state)
{
    return !state || nebius_set(call, record->body, "status.state", json_string(state));
}

static bool conclude(struct nebius_call *call, const json_t *course, int64_t time_us)
{
    struct store_record *operation = store_get(call->store, OPERATION_KIND, nebius_text(course, "operation"));
    if (!operation)
        return nebius_stored(call, STORE_MISSING);
    json_t *status = json_is_true(json_object_get(course, "fails"))
                         ? json_pack("{si ss}", "code", nebius_codes[NEBIUS_RESOURCE_EXHAUSTED].number,
                                     "message", "the instance failed to start, as the scenario asks")
                         : json_object();
    if (!nebius_set(call, operation->body, "operation.status", status) ||
        !nebius_set(call, operation->body, "operation.finished_at", nebius_timestamp(time_us)) ||
        !nebius_stored(call, store_update(call->store, operation)))
        return false;
    const char *id = nebius_text(operation->body, "operation.resource_id");
    if (json_is_true(json_object_get(course, "deletes")))
        return nebius_stored(call, store_delete(call->store, id));
    struct store_record *record = store_get(call->store, NULL, id);
    if (!record)
        return nebius_stored(call, STORE_MISSING);
    (void)json_object_del(json_object_get(record->body, "status"), "reconciling");
    return set_state(call, record, json_string_value(json_object_get(course, "final"))) &&
           nebius_stored(call, store_update(call->store, record));
}

bool nebius_operations_finish(struct nebius_call *call, int64_t due_by_us)
{
    const struct store_query first = {.kind = PENDING_KIND, .order = STORE_BY_RANK, .limit = 1};
    for (;;) {
        const struct store_page page = store_list(call->store, &first);
        if (page.count == 0 || page.records[0]->rank > due_by_us)
            return true;
        const struct store_record *pending = page.records[0];
        if (!nebius_stored(call, store_delete(call->store, pending->id)) ||
            !conclude(call, pending->body, pending->rank))
            return false;
    }
}

static bool insert(struct nebius_call *call, struct store_record *record)
{
    return record->body ? nebius_stored(call, store_insert(call->store, record))
                        : nebius_out_of_memory(call->error);
}

bool nebius_operation_begin(struct nebius_call *call, struct store_record *record,
                            const struct nebius_change *change)
{
    const int64_t now_us = calendar_now_us();
    const struct nebius_id id = nebius_id_make(ID_PREFIX, record->scope, store_random(call->store));
    char pending_id[sizeof id.text + sizeof PENDING_KIND];
    (void)snprintf(pending_id, sizeof pending_id, "%s" PENDING_KIND, id.text);
    struct store_record operation = {
        .id = id.text,
        .kind = OPERATION_KIND,
        .scope = record->kind,
        .body = json_pack("{ss s{ss ss++ so ss}}", "project", record->scope, "operation", "id", id.text,
                          "description", change->verb, " ", call->kind->noun, "created_at",
                          nebius_timestamp(now_us), "resource_id", record->id),
    };
    struct store_record pending = {
        .id = pending_id,
        .kind = PENDING_KIND,
        .parent = record->id,
        .rank = now_us + ((int64_t)change->duration_ms * US_PER_MS),
        .body = json_pack("{ss ss* sb sb}", "operation", id.text, "final", change->final, "deletes",
                          change->deletes, "fails", change->fails),
    };
    const bool has_state = change->final || nebius_at(record->body, "status.state");
    call->changed = true;
    const bool ok = set_state(call, record, has_state ? change->passing : NULL) &&
                    nebius_set(call, record->body, "status.reconciling", json_true()) &&
                    nebius_stored(call, store_update(call->store, record)) && insert(call, &operation) &&
                    insert(call, &pending) && nebius_operations_finish(call, now_us) &&
                    nebius_operation_reply(call, id.text);
    json_decref(operation.body);
    json_decref(pending.body);
    return ok;
}

static const struct store_record *find_pending(struct store *store, const struct store_record *record)
{
    if (!nebius_at(record->body, "status.reconciling"))
        return NULL;
    const struct store_page page =
        store_list(store, &(struct store_query){.kind = PENDING_KIND, .parent = record->id});
    return page.count ? page.records[0] : NULL;
}

static const json_t *pending_course(struct nebius_call *call, const struct store_record *record)
{
    const struct store_record *pending = find_pending(call->store, record);
    return pending ? pending->body : NULL;
}

bool nebius_operation_has_time_left(struct store *store, const struct store_record *record)
{
    const struct store_record *pending = find_pending(store, record);
    return pending && pending->rank > calendar_now_us();
}

bool nebius_operation_check_idle(struct nebius_call *call, const struct store_record *record)
{
    const json_t *course = pending_course(call, record);
    return !course ||
           nebius_refuse(call->error, NEBIUS_ABORTED, "operation \"%s\" is still running on \"%s\"",
                         nebius_text(course, "operation"), record->id);
}

bool nebius_operation_deletes(struct nebius_call *call, const struct store_record *record)
{
    return json_is_true(json_object_get(pending_course(call, record), "deletes"));
}

bool nebius_operation_reply(struct nebius_call *call, const char *id)
{
    if (!nebius_id_check(ID_PREFIX, id, call->error))
        return false;
    const struct store_record *stored = store_get(call->store, OPERATION_KIND, id);
    if (!stored)
        return nebius_refuse(call->error, NEBIUS_NOT_FOUND, "operation not found by id \"%s\"", id);
    json_t *operation = json_object_get(stored->body, "operation");
    if (!nebius_set(call, call->reply, "operation", json_incref(operation)))
        return false;
    const struct store_record *record =
        store_get(call->store, call->kind->name, nebius_text(operation, "resource_id"));
    if (!record || !json_object_get(operation, "status"))
        return true;
    json_t *view = nebius_view(call, call->kind, record);
    return view && nebius_set(call, call->reply, "output", view);
}

const char *nebius_operation_kind(struct store *store, const char *id)
{
    const struct store_record *operation = store_get(store, OPERATION_KIND, id);
    return operation ? operation->scope : NULL;
}

bool nebius_operation_get(struct nebius_call *call)
{
    return nebius_operation_reply(call, nebius_text(call->body, "id"));
}

struct selection {
    const char *path, *value;
};

static bool is_selected(const struct store_record *record, void *context)
{
    const struct selection *selection = context;
    return strcmp(nebius_text(record->body, selection->path), selection->value) == 0;
}

bool nebius_operation_list(struct nebius_call *call)
{
    struct selection selection = {"operation.resource_id", nebius_text(call->body, "resource_id")};
    if (!selection.value[0])
        selection = (struct selection){"project", nebius_project(call, "parent_id")};
    struct store_query query = {.kind = OPERATION_KIND,
                                .scope = call->kind->name,
                                .keep = is_selected,
                                .context = &selection,
                                .descending = true};
    struct store_page page;
    if (!selection.value || !nebius_page(call, &query, &page))
        return false;
    for (uint32_t i = 0; i < page.count; i++) {
        if (!nebius_add(call, call->reply, "output.operations",
                        json_incref(json_object_get(page.records[i]->body, "operation"))))
            return false;
    }
    return !page.next || nebius_set(call, call->reply, "output.next_page_token", json_string(page.next));
}
