/*
 * The calls that Terraform's provider makes to IBM's other services: tagging, global search and resource
 * groups. A resource's tags are private keys of its record, so they go when it does.
 */
#include "emulator/ibm/relation.h"
#include "emulator/ibm/vpc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "emulator/ibm/iam.h"

/* From IBM's "Working with tags". */
#define TAG_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789 _-.:"
enum {
    TAG_MAX_LENGTH = 128,
    TAGS_MAX = 1000,
};

static const struct tag_type {
    const char *name;
    const char *key; /* in a record; a search result has it without the underscore */
} tag_types[] = {{"user", "_tags"}, {"access", "_access_tags"}, {"service", "_service_tags"}, {0}};

static const char *tags_key(struct ibm_call *call)
{
    const char *name = ibm_query(call, "tag_type");
    for (const struct tag_type *type = tag_types; type->name; type++)
        if (!name || strcmp(type->name, name) == 0)
            return type->key;
    ibm_refusal(call, 400, "validation_enum", NULL, "tag_type must be user, access or service");
    return NULL;
}

static json_t *tags_of(struct ibm_call *call, const json_t *record, const char *key)
{
    json_t *tags = strcmp(key, "_tags") == 0 ? ibm_user_tags(call, record) : json_object_get(record, key);
    return tags ? tags : ibm_json(call, "[]");
}

static json_t *find_by_crn(struct ibm_call *call, const char *crn)
{
    const char *colon = strrchr(crn, ':');
    json_t *record = colon ? ibm_find(call, NULL, colon + 1) : NULL;
    const char *found = ibm_crn(call, record);
    return found && strcmp(found, crn) == 0 ? record : NULL;
}

/* Tags ignore case, and are kept in lower case. */
static json_t *lower_tag(struct ibm_call *call, const char *name)
{
    char tag[TAG_MAX_LENGTH + 1] = {0};
    for (size_t i = 0; name[i] && i < TAG_MAX_LENGTH; i++)
        tag[i] = (char)tolower((unsigned char)name[i]);
    if (name[0] && strspn(tag, TAG_CHARACTERS) == strlen(name))
        return ibm_json(call, "s", tag);
    ibm_refusal(call, 400, "bad_field", "tag_names",
                "a tag has 1 to %d letters, digits, spaces and characters of _-.:", TAG_MAX_LENGTH);
    return NULL;
}

static json_t *requested_tags(struct ibm_call *call)
{
    const json_t *body = ibm_body(call);
    json_t *tags = ibm_json(call, "[]");
    size_t i;
    json_t *name;
    json_array_foreach (json_object_get(body, "tag_names"), i, name)
        ibm_append(call, tags, lower_tag(call, json_string_value(name)));
    if (ibm_string(body, "tag_name"))
        ibm_append(call, tags, lower_tag(call, ibm_string(body, "tag_name")));
    if (json_array_size(tags) == 0)
        ibm_refusal(call, 400, "validation_required_field", "tag_names", "give tag_names or tag_name");
    return ibm_failed(call) ? NULL : tags;
}

static bool retag(struct ibm_call *call, json_t *record, const char *key, json_t *tags, bool attach)
{
    const char *replace = ibm_query(call, "replace");
    bool afresh = attach && replace && strcmp(replace, "true") == 0;
    json_t *held = tags_of(call, afresh ? NULL : record, key);
    size_t i;
    json_t *tag;
    json_array_foreach (tags, i, tag) {
        size_t position = ibm_position(held, json_string_value(tag));
        if (attach && position == IBM_NOWHERE)
            ibm_append(call, held, tag);
        else if (!attach && position != IBM_NOWHERE)
            json_array_remove(held, position);
    }
    if (json_array_size(held) > TAGS_MAX)
        return ibm_refuse(call, 400, "over_quota", "tag_names", "a resource has at most %d tags", TAGS_MAX);
    /* A volume shows its user tags as a field. */
    if (strcmp(key, "_tags") == 0 && json_object_get(record, "user_tags")) {
        ibm_set(call, record, key, NULL);
        key = "user_tags";
    }
    return ibm_set(call, record, key, held) && ibm_save(call, record);
}

static bool retag_all(struct ibm_call *call, bool attach)
{
    const char *key = tags_key(call);
    json_t *tags = requested_tags(call);
    const char *update = ibm_query(call, "update");
    if (!key || !tags)
        return false;
    if (update && strcmp(update, "false") != 0)
        return ibm_bad_parameter(call, "update", "false: updating a tag's value is not emulated");
    json_t *results = ibm_json(call, "[]");
    size_t i;
    json_t *resource;
    json_array_foreach (json_object_get(ibm_body(call), "resources"), i, resource) {
        const char *crn = ibm_string(resource, "resource_id");
        json_t *record = find_by_crn(call, crn);
        if (record && !retag(call, record, key, tags, attach))
            return false;
        ibm_append(call, results,
                   ibm_json(call, "{s:s, s:b, s:s*}", "resource_id", crn, "is_error", !record, "message",
                            record ? NULL : "no resource has this CRN"));
    }
    return ibm_reply(call, ibm_json(call, "{s:O}", "results", results));
}

static bool attach_tags(struct ibm_call *call, json_t *none)
{
    (void)none;
    return retag_all(call, true);
}

static bool detach_tags(struct ibm_call *call, json_t *none)
{
    (void)none;
    return retag_all(call, false);
}

static bool read_count(struct ibm_call *call, const char *name, size_t *count)
{
    const char *text = ibm_query(call, name);
    if (!text)
        return true;
    *count = strtoull(text, NULL, 10);
    return (*text && !text[strspn(text, "0123456789")] && *count <= TAGS_MAX) ||
           ibm_bad_parameter(call, name, ibm_print(call, "an integer up to %d", TAGS_MAX));
}

static bool list_tags(struct ibm_call *call, json_t *none)
{
    (void)none;
    const char *key = tags_key(call);
    const char *crn = ibm_query(call, "attached_to");
    if (!key || !crn)
        return ibm_refuse(call, 501, "not_implemented", NULL,
                          "GET /v3/tags is emulated only with attached_to");
    size_t offset = 0;
    size_t limit = TAGS_MAX;
    if (!read_count(call, "offset", &offset) || !read_count(call, "limit", &limit))
        return false;
    /* The other provider, ims, holds the tags of classic infrastructure. */
    const char *providers = ibm_query(call, "providers");
    const json_t *record = !providers || strstr(providers, "ghost") ? find_by_crn(call, crn) : NULL;
    const json_t *tags = tags_of(call, record, key);
    json_t *items = ibm_json(call, "[]");
    for (size_t i = offset; i < json_array_size(tags) && i < offset + limit; i++)
        ibm_append(call, items, ibm_json(call, "{s:O}", "name", json_array_get(tags, i)));
    return ibm_reply(call, ibm_json(call, "{s:O, s:i, s:i, s:i}", "items", items, "total_count",
                                    (int)json_array_size(tags), "offset", (int)offset, "limit", (int)limit));
}

/* The provider deletes each tag that it has detached. Here a tag exists only where it is attached. */
static bool delete_tag(struct ibm_call *call, json_t *none)
{
    (void)none;
    return ibm_reply(call,
                     ibm_parse(call, "{\"results\": [{\"provider\": \"ghost\", \"is_error\": false}]}"));
}

/* The CRN of the query crn:"CRN", or NULL. */
static const char *queried_crn(struct ibm_call *call)
{
    static const char opening[] = "crn:\"";
    const char *query = ibm_string(ibm_body(call), "query");
    if (!query || strncmp(query, opening, strlen(opening)) != 0)
        return NULL;
    const char *crn = query + strlen(opening);
    size_t length = strcspn(crn, "\"");
    return strcmp(crn + length, "\"") == 0 ? ibm_print(call, "%.*s", (int)length, crn) : NULL;
}

static bool search(struct ibm_call *call, json_t *none)
{
    (void)none;
    const char *crn = queried_crn(call);
    if (!crn)
        return ibm_refuse(call, 501, "not_implemented", "query",
                          "POST /v3/resources/search is emulated only for the query crn:\"CRN\"");
    const json_t *record = find_by_crn(call, crn);
    json_t *items = ibm_json(call, "[]");
    if (record) {
        json_t *item = ibm_json(call, "{s:s, s:s}", "crn", crn, "name", ibm_string(record, "name"));
        for (const struct tag_type *type = tag_types; type->name; type++)
            ibm_set(call, item, type->key + 1, tags_of(call, record, type->key));
        ibm_append(call, items, item);
    }
    return ibm_reply(call, ibm_json(call, "{s:O, s:i}", "items", items, "limit", 1));
}

/* Code written for a real account names groups of its own, so every name is a group, with that as its id. */
static json_t *resource_group(struct ibm_call *call, const char *name)
{
    bool is_default =
        !name || strcasecmp(name, IBM_RESOURCE_GROUP_NAME) == 0 || strcmp(name, IBM_RESOURCE_GROUP_ID) == 0;
    const char *id = is_default ? IBM_RESOURCE_GROUP_ID : ibm_print(call, "%s", name);
    return ibm_json(
        call, "{s:s, s:s, s:s, s:s, s:s, s:b}", "id", id, "name", is_default ? IBM_RESOURCE_GROUP_NAME : id,
        "crn",
        ibm_print(call, "crn:v1:bluemix:public:resource-controller::a/" IAM_ACCOUNT_ID "::resource-group:%s",
                  id),
        "account_id", IAM_ACCOUNT_ID, "state", "ACTIVE", "default", is_default);
}

static bool list_resource_groups(struct ibm_call *call, json_t *none)
{
    (void)none;
    json_t *group = resource_group(call, ibm_query(call, "name"));
    const char *wanted = ibm_query(call, "default");
    if (wanted && strcmp(wanted, "true") != 0 && strcmp(wanted, "false") != 0)
        return ibm_bad_parameter(call, "default", "true or false");
    bool kept = !wanted || ibm_flag(group, "default") == (strcmp(wanted, "true") == 0);
    return ibm_reply(call, ibm_json(call, "{s:[O*]}", "resources", kept ? group : NULL));
}

static bool get_resource_group(struct ibm_call *call, json_t *none)
{
    (void)none;
    return ibm_reply(call, resource_group(call, ibm_argument(call)));
}

static const struct ibm_field resource_fields[] = {
    {"resource_id", IBM_STRING, .flags = IBM_REQUIRED},
    {"resource_type", IBM_STRING, .flags = IBM_CREATE},
    {0},
};

static const struct ibm_field tagging_fields[] = {
    {"resources", IBM_OBJECT, .flags = IBM_REQUIRED | IBM_ARRAY, .min = 1, .max = 100,
     .fields = resource_fields},
    {"tag_names", IBM_STRING, .flags = IBM_CREATE | IBM_ARRAY, .max = TAGS_MAX},
    {"tag_name", IBM_STRING, .flags = IBM_CREATE},
    {0},
};

const struct ibm_route ibm_platform_routes[] = {
    {"POST", "/v3/resources/search", 200, .reads = true, .parameters = "account_id timeout",
     .handle = search},
    {"POST", "/v3/tags/attach", 200, .parameters = "account_id tag_type replace update",
     .fields = tagging_fields, .handle = attach_tags},
    {"POST", "/v3/tags/detach", 200, .parameters = "account_id tag_type", .fields = tagging_fields,
     .handle = detach_tags},
    {"GET", "/v3/tags", 200,
     .parameters = "account_id tag_type attached_to attached_only providers offset timeout",
     .handle = list_tags},
    {"DELETE", "/v3/tags/{id}", 200, .handle = delete_tag},
    {"GET", "/v2/resource_groups", 200, .parameters = "account_id name default include_deleted",
     .handle = list_resource_groups},
    {"GET", "/v2/resource_groups/{id}", 200, .handle = get_resource_group},
    {0},
};
