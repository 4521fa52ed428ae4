/* A key's record holds a hash of its command and request, and its operation's id. */
#include "emulator/nebius/idempotency.h"

#include <stdlib.h>
#include <string.h>

#define KEY_KIND "nebius.idempotency_key"
#define KEY_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-"

enum {
    MAX_KEY_LENGTH = 256,
};

struct record_id {
    char text[sizeof KEY_KIND + MAX_KEY_LENGTH + 1];
};

static struct record_id record_id(const char *key)
{
    struct record_id id;
    (void)snprintf(id.text, sizeof id.text, KEY_KIND ":%s", key);
    return id;
}

static bool hash_request(struct nebius_call *call, const json_t *request, json_int_t *hash)
{
    json_t *whole = json_pack("[ss?o]", call->command->route, call->reset_mask, json_deep_copy(request));
    char *text = json_dumps(whole, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(whole);
    if (!text)
        return nebius_out_of_memory(call->error);
    *hash = (json_int_t)(nebius_hash(text) >> 1);
    free(text);
    return true;
}

bool nebius_key_find(struct nebius_call *call, const char *key, const json_t *request, const char **operation)
{
    json_int_t hash = 0;
    *operation = NULL;
    if (key[strspn(key, KEY_CHARACTERS)] || strlen(key) > MAX_KEY_LENGTH)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "x-idempotency-key takes up to %d letters, digits and hyphens", MAX_KEY_LENGTH);
    const struct store_record *record = store_get(call->store, KEY_KIND, record_id(key).text);
    if (!record)
        return true;
    if (!hash_request(call, request, &hash))
        return false;
    *operation = nebius_text(record->body, "operation");
    return json_integer_value(json_object_get(record->body, "request")) == hash ||
           nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                         "x-idempotency-key was used for another request, which began operation \"%s\"",
                         *operation);
}

bool nebius_key_keep(struct nebius_call *call, const char *key, const json_t *request)
{
    const struct record_id id = record_id(key);
    json_int_t hash = 0;
    if (!hash_request(call, request, &hash))
        return false;
    struct store_record record = {
        .id = id.text,
        .kind = KEY_KIND,
        .body = json_pack("{sI ss}", "request", hash, "operation", nebius_text(call->reply, "operation.id")),
    };
    const bool ok = record.body ? nebius_stored(call, store_insert(call->store, &record))
                                : nebius_out_of_memory(call->error);
    json_decref(record.body);
    return ok;
}
