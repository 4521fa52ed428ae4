/*
 * IBM's resources as tables. A kind is a row that describes its fields, with hooks for its rules; routing,
 * checking, naming, paging, ETags, references and lifecycle are the same for all. kinds.c lists the kinds,
 * and cluster_interface.c is a short one to learn from.
 *
 * A *record* is a resource as stored: a JSON object with "id", "name", "created_at", "_parent" (an id) and
 * its fields. A reference in a record is the target's id, a plain string; the id of a zone or a profile is
 * its name. Keys that begin with "_" are private. Every other key is shown, whether a row describes it or
 * not.
 *
 * The call owns every JSON value that a function here returns, until it ends: nobody releases one. Reading a
 * resource twice gives the same object. A function that fails has recorded why in the call and returns false
 * or NULL; the first failure is the answer, and undoes the whole request. Setters, lookups and ibm_list()
 * take a NULL record or value from an earlier failure, so only results that decide something need checking.
 */
#ifndef EMULATOR_IBM_RESOURCE_H
#define EMULATOR_IBM_RESOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

#include "emulator/cloud/quota.h"
#include "emulator/ibm/call.h"

struct ibm_kind;

enum ibm_type {
    IBM_STRING,
    IBM_INTEGER,
    IBM_BOOLEAN,
    IBM_ADDRESS,   /* "10.0.0.4" */
    IBM_CIDR,      /* "10.0.0.0/24" */
    IBM_REFERENCE, /* one of {id}, {href}, {crn} and, for a catalogue, {name} */
    IBM_OBJECT,    /* with `fields`, checked by them and merged by a PATCH; without, any object */
};

enum ibm_field_flag {
    IBM_CREATE = 1 << 0,                /* a POST may give it */
    IBM_REQUIRED = 1 << 1 | IBM_CREATE, /* and must */
    IBM_PATCH = 1 << 2,
    IBM_ARRAY = 1 << 3,
    IBM_HIDDEN = 1 << 4, /* stored but not shown */
    IBM_FILTER = 1 << 5, /* a top-level field that lists filter by: NAME, or NAME.id, .crn and .name */
    /* A reference may be a prototype instead. It stays an object in the record, unchecked, for the `create`
     * hook to pass to ibm_resolve(). */
    IBM_INLINE = 1 << 6,
    /* A reference forbids deleting its target, unless it is one of these. */
    IBM_WEAK = 1 << 7,    /* stays, and is shown with `deleted` */
    IBM_BINDING = 1 << 8, /* is dropped; a record whose auto_delete is true is deleted with it */
    IBM_BRIEF = 1 << 9,   /* a reference that is shown without its target's `reference_fields` */
};

/* A table of fields ends with {0}. A row without IBM_CREATE or IBM_PATCH is for hooks to fill. */
struct ibm_field {
    const char *name;
    enum ibm_type type;
    uint32_t flags;
    const char *initial;            /* the default, as JSON: "true", "[]", "\"ipv4\"" */
    const char *choices;            /* "tcp udp" */
    int64_t min, max;               /* of an integer, or the length of a string or array; max 0 is no limit */
    const struct ibm_kind *kind;    /* of a reference; NULL for any stored kind */
    const struct ibm_field *fields; /* of an object */
};

enum ibm_id_style {
    IBM_ID_ZONAL,    /* 0717-UUID; the CRN names the record's "zone" */
    IBM_ID_INSTANCE, /* 0717_UUID; likewise */
    IBM_ID_REGIONAL, /* r006-UUID */
    IBM_ID_NAME,     /* the name; no id is shown */
};

enum ibm_kind_flag {
    IBM_NO_CREATE = 1 << 0, /* over HTTP; hooks still may */
    IBM_NO_PATCH = 1 << 1,
    IBM_NO_DELETE = 1 << 2,
    IBM_UNPAGED = 1 << 3,
    IBM_SORTED = 1 << 4,         /* takes `sort`, and lists newest first; others list oldest first */
    IBM_RESOURCE_GROUP = 1 << 5, /* has one, and lists filter by it */
    IBM_LIFECYCLE = 1 << 6,      /* lifecycle_state (pending, stable, deleting) and lifecycle_reasons */
    IBM_STATUS = 1 << 7,         /* status (pending, available, deleting) */
    IBM_DELETE_ECHOES = 1 << 8,  /* DELETE answers 202 with the resource instead of 204 */
    IBM_NO_CREATED_AT = 1 << 9,
    IBM_UNTYPED = 1 << 10,     /* shows no resource_type */
    IBM_NO_IF_MATCH = 1 << 11, /* IBM's clients send none, so a PATCH of an array needs none */
};

/* A path that a table cannot describe. A table of routes ends with {0}. */
struct ibm_route {
    const char *method;
    /* Below one resource of the kind, such as "actions" or "targets/{id}"; or from the root if it begins with
     * "/", where `version` is not asked for outside /v1. It wins over the kinds' own paths. */
    const char *path;
    uint16_t status;
    bool reads;    /* changes nothing although it is not a GET */
    bool operates; /* an Operator may call it; otherwise a GET needs a Viewer and the rest an Editor */
    const struct ibm_field *fields; /* checks the body; NULL leaves it as it came */
    const char *parameters;         /* "sort": of its query. With any, or for a GET, others are refused. */
    /* `record` is NULL from the root. See ibm_body(), ibm_argument(), ibm_query() and ibm_reply(). */
    bool (*handle)(struct ibm_call *call, json_t *record);
};

struct ibm_kind {
    const char *type;              /* resource_type, and its name in the store: unique */
    const char *shown_as;          /* resource_type, where two kinds share one */
    const char *path;              /* "cluster_networks", below /v1 or below one resource of the parent */
    const char *list_key;          /* NULL: the path */
    const struct ibm_kind *parent; /* names are unique within it, and its children are deleted with it */
    const char *name_scope;        /* or unique among those that share this reference, such as "vpc" */
    enum ibm_id_style id_style;
    const char *crn_type; /* "cluster-network"; NULL for no CRN */
    uint32_t flags;
    const struct ibm_field *fields;
    const struct ibm_route *routes;
    const char *reference_fields; /* "address subnet": shown in a reference besides id, crn, href and name */
    const char *shown_filters;    /* "zone.name": lists also filter by these paths in what a GET shows */
    const char *in_use_code;      /* of the 409 when something refers to it; NULL: "resource_in_use" */

    /* Hooks; each may be NULL. */

    /* Makes the kind read-only and unstored: an array of records, each with "name" and, unless IBM_ID_NAME,
     * "id"; with "_parent" if it has one. Build it with ibm_json(). */
    json_t *(*catalog)(struct ibm_call *call);
    /* Before the body is checked; returns the body to use, such as one merged with a template. */
    json_t *(*prepare)(struct ibm_call *call, json_t *body);
    /* The record is checked, has its defaults, id and name, and can be found and referred to. The hook
     * applies the rules, fills fields and creates children; the record is saved afterwards. */
    bool (*create)(struct ibm_call *call, json_t *record);
    /* After a PATCH is merged into `record`; it is saved afterwards. */
    bool (*update)(struct ibm_call *call, json_t *record, const json_t *before);
    /* Rules of a direct deletion, asked before references are; not asked when it goes with its parent. */
    bool (*may_delete)(struct ibm_call *call, json_t *record);
    /* It is gone, however that came about; its children went just before. */
    bool (*deleted)(struct ibm_call *call, json_t *record);
    /* Adds computed fields to what is shown. */
    bool (*render)(struct ibm_call *call, json_t *record, json_t *shown);
    /* Replaces the order of a list: returns the records under `parent`. */
    json_t *(*list)(struct ibm_call *call, json_t *parent);
    /* A step from ibm_schedule() is due; the record is saved afterwards. */
    bool (*step)(struct ibm_call *call, json_t *record, const char *step);
};

/* Reading a record. A missing key gives NULL, 0 or false. */
const char *ibm_string(const json_t *record, const char *key);
int64_t ibm_integer(const json_t *record, const char *key);
bool ibm_flag(const json_t *record, const char *key);
const char *ibm_id(const json_t *record);
/* Whether the key holds this string. */
bool ibm_is(const json_t *record, const char *key, const char *value);
const struct ibm_kind *ibm_kind_of(const json_t *record);

/* Writing to any object; a NULL value removes the key. A stored record then needs ibm_save(). */
bool ibm_set(struct ibm_call *call, json_t *object, const char *key, json_t *value);
bool ibm_set_string(struct ibm_call *call, json_t *object, const char *key, const char *value);
bool ibm_set_integer(struct ibm_call *call, json_t *object, const char *key, int64_t value);
bool ibm_append(struct ibm_call *call, json_t *array, json_t *value);
/* Removes a key and returns its value, or NULL. */
json_t *ibm_extract(struct ibm_call *call, json_t *object, const char *key);

/* NULL, and no failure, when there is none or `id` is NULL. A NULL kind is any stored kind. */
json_t *ibm_find(struct ibm_call *call, const struct ibm_kind *kind, const char *id);
/* Likewise; `scope` is the id of its parent or name_scope, or NULL. */
json_t *ibm_find_named(struct ibm_call *call, const struct ibm_kind *kind, const char *scope,
                       const char *name);
/* The record that a top-level reference of `record` names, or its parent for "_parent"; NULL when unset. */
json_t *ibm_follow(struct ibm_call *call, const json_t *record, const char *key);
/* Arrays of records, oldest first: those under `parent` (NULL at the top), and those whose top-level
 * reference, or array of references, `key` names `target`. */
json_t *ibm_list(struct ibm_call *call, const struct ibm_kind *kind, const json_t *parent);
json_t *ibm_referrers(struct ibm_call *call, const struct ibm_kind *kind, const char *key,
                      const json_t *target);

/* What a POST of `body` does; `body` is as a client writes it, except that a reference may be a plain id.
 * `preset` (or NULL) holds stored values that the client cannot give, and is laid over the checked body. */
json_t *ibm_create(struct ibm_call *call, const struct ibm_kind *kind, const json_t *parent, json_t *body,
                   json_t *preset);
/* For an IBM_INLINE field: the record that `record[key]` names, created first if it is a prototype. The field
 * then holds its id. */
json_t *ibm_resolve(struct ibm_call *call, json_t *record, const char *key, const json_t *parent,
                    json_t *preset);
/* ibm_create(), for a prototype at `path` in the request, such as "rules[2]": refusals name fields below it.
 */
json_t *ibm_create_at(struct ibm_call *call, const char *path, const struct ibm_kind *kind,
                      const json_t *parent, json_t *body, json_t *preset);
/* Takes the array of prototypes at `key` out of `parent`, and creates a child from each. */
bool ibm_create_each(struct ibm_call *call, json_t *parent, const char *key, const struct ibm_kind *kind,
                     json_t *preset);
/* ibm_resolve(), which also makes `record` the "target" of what it returns, and refuses what has one already.
 * A prototype's auto_delete is true unless it says otherwise. */
json_t *ibm_bind(struct ibm_call *call, json_t *record, const char *key, const json_t *parent);
/* Sets the record's share of a quota, which it holds until it goes. */
bool ibm_charge(struct ibm_call *call, const json_t *record, enum quota quota, const char *scope,
                uint64_t amount);
bool ibm_save(struct ibm_call *call, json_t *record);
/* What a PATCH does. */
bool ibm_patch(struct ibm_call *call, json_t *record, json_t *patch);
/* What a DELETE does, with its rules and its duration. */
bool ibm_delete(struct ibm_call *call, json_t *record);
/* It, or something that holds it, is being deleted. */
bool ibm_is_leaving(struct ibm_call *call, const json_t *record);
/* Removes it at once, whatever refers to it. */
bool ibm_destroy(struct ibm_call *call, json_t *record);
/* Has the kind's `step` hook called after the delay, in a transaction of its own, even across a restart; with
 * no delay, before this returns. A record has one step ahead of it: a later one replaces it. Saves it. */
bool ibm_schedule(struct ibm_call *call, json_t *record, const char *step, uint64_t delay_ms);

/* Refuses what is not a name by IBM's rules. */
bool ibm_check_name(struct ibm_call *call, const json_t *name);
/* A checked copy of `body`, with defaults, and references turned into ids. */
json_t *ibm_check(struct ibm_call *call, const struct ibm_field *fields, json_t *body);

/* As a GET shows it, and as a reference shows it. NULL for a NULL record. */
json_t *ibm_render(struct ibm_call *call, json_t *record);
json_t *ibm_reference(struct ibm_call *call, json_t *record);
/* An array of references to an array of records. */
json_t *ibm_references(struct ibm_call *call, json_t *records);
const char *ibm_href(struct ibm_call *call, const json_t *record);
const char *ibm_crn(struct ibm_call *call, const json_t *record);
/* Answers a route with the page of `shown`, an array, that the query asks for. */
bool ibm_reply_page(struct ibm_call *call, const char *list_key, json_t *shown);
/* Likewise for items with an address and a name, by which the query may sort them. */
bool ibm_reply_addresses(struct ibm_call *call, const char *list_key, json_t *shown);
/* A new array of its user tags, from the tagging service and, for a volume, from `user_tags`. */
json_t *ibm_user_tags(struct ibm_call *call, const json_t *record);

/* Every kind; ends with NULL. */
extern const struct ibm_kind *const ibm_kinds[];

#endif
