/* The verbs that every kind of resource has. */
#include "emulator/nebius/resource.h"

#include <inttypes.h>
#include <string.h>

#include "emulator/cloud/settings.h"
#include "emulator/host/calendar.h"
#include "emulator/nebius/operation.h"
#include "emulator/nebius/project.h"
#include "emulator/nebius/reset_mask.h"
#include "emulator/nebius/rules.h"

enum {
    MAX_PAGE_SIZE = 1000,
};

bool nebius_set(struct nebius_call *call, json_t *message, const char *path, json_t *value)
{
    return nebius_put(message, path, value) || nebius_out_of_memory(call->error);
}

bool nebius_add(struct nebius_call *call, json_t *message, const char *path, json_t *item)
{
    if (!nebius_at(message, path))
        (void)nebius_put(message, path, json_array());
    return json_array_append_new(nebius_at(message, path), item) == 0 || nebius_out_of_memory(call->error);
}

bool nebius_stored(struct nebius_call *call, enum store_status status)
{
    return status == STORE_OK || error_set(&call->error->cause, ERROR_FAILED, "the store refused the change");
}

struct store_record *nebius_find(struct nebius_call *call, const struct nebius_kind *kind, const char *id)
{
    if (!nebius_id_check(kind->id_prefix, id, call->error) || (kind->provide && !kind->provide(call, id)))
        return NULL;
    struct store_record *record = store_get(call->store, kind->name, id);
    if (!record) {
        (void)nebius_refuse(call->error, NEBIUS_NOT_FOUND, "%s not found by id \"%s\"", kind->noun, id);
        (void)snprintf(call->error->missing_id, sizeof call->error->missing_id, "%s", id);
    }
    return record;
}

struct store_record *nebius_find_usable(struct nebius_call *call, const struct nebius_kind *kind,
                                        const char *id)
{
    struct store_record *record = nebius_find(call, kind, id);
    if (!record || !nebius_operation_deletes(call, record))
        return record;
    (void)nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION, "%s \"%s\" is being deleted", kind->noun,
                        id);
    return NULL;
}

struct store_record *nebius_find_idle(struct nebius_call *call, const char *id_path)
{
    struct store_record *record = nebius_find(call, call->kind, nebius_text(call->body, id_path));
    return record && nebius_operation_check_idle(call, record) ? record : NULL;
}

/* Gives the record the name in its body, and saves it by `save`. */
static bool save_named(struct nebius_call *call, const struct nebius_kind *kind, struct store_record *record,
                       enum store_status (*save)(struct store *store, struct store_record *record))
{
    const char *name = nebius_text(record->body, "metadata.name");
    record->name = name[0] ? name : NULL;
    const enum store_status status = save(call->store, record);
    if (status == STORE_TAKEN)
        return nebius_refuse(call->error, NEBIUS_ALREADY_EXISTS,
                             "%s with name \"%s\" already exists in \"%s\"", kind->noun, name, record->scope);
    return nebius_stored(call, status);
}

static json_t *make_metadata(const json_t *given, int64_t version, json_t *created_at, json_t *updated_at)
{
    return json_pack("{sO sO sO* so sO so sO*}", "id", json_object_get(given, "id"), "parent_id",
                     json_object_get(given, "parent_id"), "name", json_object_get(given, "name"),
                     "resource_version", json_sprintf("%" PRId64, version), "created_at", created_at,
                     "updated_at", updated_at, "labels", json_object_get(given, "labels"));
}

struct store_record *nebius_insert(struct nebius_call *call, const struct nebius_kind *kind,
                                   const char *owner, const json_t *message)
{
    json_t *now = nebius_timestamp(calendar_now_us());
    struct store_record record = {
        .id = nebius_text(message, "metadata.id"),
        .kind = kind->name,
        .parent = owner,
        .scope = nebius_text(message, "metadata.parent_id"),
        .body = json_pack("{so sO s{}}", "metadata",
                          make_metadata(json_object_get(message, "metadata"), 1, now, json_incref(now)),
                          "spec", json_object_get(message, "spec"), "status"),
    };
    const bool ok =
        record.body ? save_named(call, kind, &record, store_insert) : nebius_out_of_memory(call->error);
    json_decref(record.body);
    json_decref(now);
    return ok ? store_get(call->store, kind->name, record.id) : NULL;
}

bool nebius_provide(struct nebius_call *call, const struct nebius_kind *kind, json_t *message)
{
    bool ok = message || nebius_out_of_memory(call->error);
    if (ok && !store_get(call->store, kind->name, nebius_text(message, "metadata.id"))) {
        struct store_record *record = nebius_insert(call, kind, NULL, message);
        ok = record && nebius_set(call, record->body, "status", json_incref(nebius_at(message, "status"))) &&
             nebius_stored(call, store_update(call->store, record));
    }
    json_decref(message);
    return ok;
}

json_t *nebius_view(struct nebius_call *call, const struct nebius_kind *kind,
                    const struct store_record *record)
{
    json_t *view = json_deep_copy(record->body);
    if (view ? !kind->describe || kind->describe(call, record, view) : nebius_out_of_memory(call->error))
        return view;
    json_decref(view);
    return NULL;
}

bool nebius_reply_with(struct nebius_call *call, const struct store_record *record)
{
    json_t *view = record ? nebius_view(call, call->kind, record) : NULL;
    return view && nebius_set(call, call->reply, "output", view);
}

static const char *find_scope(struct nebius_call *call, const char *path)
{
    const struct nebius_kind *kind = call->kind;
    const char *scope = (kind->scope ? kind->scope : nebius_project)(call, path);
    return scope && (!kind->provide || kind->provide(call, scope)) ? scope : NULL;
}

bool nebius_create(struct nebius_call *call)
{
    const struct nebius_kind *kind = call->kind;
    const char *project = find_scope(call, "metadata.parent_id");
    if (!project || !nebius_message_check(call->command->fields, call->body, NULL, call->error) ||
        !nebius_rules_check(call, kind, call->body, NULL))
        return false;
    struct nebius_id id = nebius_id_make(kind->id_prefix, project, store_random(call->store));
    if (kind->locate && !kind->locate(call, &id))
        return false;
    struct nebius_change change = {
        .verb = "Create",
        .duration_ms = cloud_transition_ms(call->cloud->settings, kind->transition, VERB_CREATE),
    };
    struct store_record *record = NULL;
    if (nebius_set(call, call->body, "metadata.id", json_string(id.text)) &&
        nebius_set(call, call->body, "metadata.parent_id", json_string(project)))
        record = nebius_insert(call, kind, NULL, call->body);
    return record && kind->configure(call, record, NULL, &change) &&
           nebius_operation_begin(call, record, &change);
}

bool nebius_get(struct nebius_call *call)
{
    return nebius_reply_with(call, nebius_find(call, call->kind, nebius_text(call->body, "id")));
}

bool nebius_get_by_name(struct nebius_call *call)
{
    const char *project = find_scope(call, "parent_id");
    const char *name = nebius_text(call->body, "name");
    if (!project || !nebius_check_name(name, call->error))
        return false;
    const struct store_record *record = store_find(call->store, call->kind->name, project, name);
    if (!record)
        return nebius_refuse(call->error, NEBIUS_NOT_FOUND, "%s not found by name \"%s\"", call->kind->noun,
                             name);
    return nebius_reply_with(call, record);
}

bool nebius_page(struct nebius_call *call, struct store_query *query, struct store_page *page)
{
    const int64_t asked = nebius_number(call->body, "page_size");
    const int64_t size = asked == 0 && call->kind ? call->kind->page_size : asked;
    if (nebius_at(call->body, "filter"))
        return nebius_refuse(call->error, NEBIUS_UNIMPLEMENTED,
                             "filter is not emulated; list without it, and select from the answer");
    if (size < 0)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT, "page_size cannot be negative");
    if (!nebius_at(call->body, "all"))
        query->limit = size == 0 || size > MAX_PAGE_SIZE ? MAX_PAGE_SIZE : (uint32_t)size;
    query->start = json_string_value(nebius_at(call->body, "page_token"));
    *page = store_list(call->store, query);
    if (page->bad_start)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT, "page_token is not from an earlier list");
    return nebius_set(call, call->reply, "output", json_object());
}

bool nebius_reply_with_page(struct nebius_call *call, struct store_query *query)
{
    struct store_page page;
    if (!nebius_page(call, query, &page))
        return false;
    for (uint32_t i = 0; i < page.count; i++) {
        json_t *view = nebius_view(call, call->kind, page.records[i]);
        if (!view || !nebius_add(call, call->reply, "output.items", view))
            return false;
    }
    return !page.next || nebius_set(call, call->reply, "output.next_page_token", json_string(page.next));
}

bool nebius_list(struct nebius_call *call)
{
    struct store_query query = {.kind = call->kind->name, .scope = find_scope(call, "parent_id")};
    return query.scope && nebius_reply_with_page(call, &query);
}

static bool replace(struct nebius_call *call, struct store_record *record, json_t *before, json_t *after)
{
    const int64_t version = nebius_number(before, "metadata.resource_version");
    const int64_t expected = nebius_number(after, "metadata.resource_version");
    if (expected > 0 && expected != version)
        return nebius_refuse(call->error, NEBIUS_ABORTED, "resource_version is %" PRId64 ", not %" PRId64,
                             version, expected);
    if (!nebius_message_check(call->command->fields, after, before, call->error) ||
        !nebius_rules_check(call, call->kind, after, before))
        return false;
    json_t *spec = json_object_get(after, "spec");
    json_t *metadata = make_metadata(
        json_object_get(after, "metadata"), version + !json_equal(spec, nebius_at(before, "spec")),
        nebius_at(before, "metadata.created_at"), nebius_timestamp(calendar_now_us()));
    struct nebius_change change = {.verb = "Update"};
    return nebius_set(call, record->body, "metadata", metadata) &&
           nebius_set(call, record->body, "spec", json_incref(spec)) &&
           save_named(call, call->kind, record, store_update) &&
           call->kind->configure(call, record, nebius_at(before, "spec"), &change) &&
           nebius_operation_begin(call, record, &change);
}

bool nebius_update(struct nebius_call *call)
{
    struct store_record *record = nebius_find_idle(call, "metadata.id");
    if (!record)
        return false;
    /* A kind with a scope of its own may show another parent than it stores. */
    if (call->kind->scope && nebius_at(call->body, "metadata.parent_id") &&
        (!call->kind->scope(call, "metadata.parent_id") ||
         !nebius_set(call, call->body, "metadata.parent_id", json_string(record->scope))))
        return false;
    json_t *before = json_deep_copy(record->body);
    json_t *after =
        before ? nebius_updated(call->command->fields, before, call->body, call->reset_mask, call->error)
               : NULL;
    const bool ok =
        before ? after && replace(call, record, before, after) : nebius_out_of_memory(call->error);
    json_decref(before);
    json_decref(after);
    return ok;
}

bool nebius_delete(struct nebius_call *call)
{
    struct store_record *record = nebius_find_idle(call, "id");
    const struct nebius_change change = {
        .verb = "Delete",
        .passing = "DELETING",
        .duration_ms = cloud_transition_ms(call->cloud->settings, call->kind->transition, VERB_DELETE),
        .deletes = true,
    };
    return record && call->kind->release(call, record) && nebius_operation_begin(call, record, &change);
}
