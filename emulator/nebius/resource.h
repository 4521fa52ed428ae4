/*
 * What Nebius's resources share. Each is a store record whose scope is its project and whose body is
 * {metadata, spec, status}; a kind adds its own rules, and the parts of the status that are looked up.
 */
#ifndef EMULATOR_NEBIUS_RESOURCE_H
#define EMULATOR_NEBIUS_RESOURCE_H

#include "emulator/cloud/cloud.h"
#include "emulator/nebius/commands.h"
#include "emulator/nebius/ids.h"

/* One command, inside its transaction. */
struct nebius_call {
    struct cloud *cloud;
    struct store *store;
    const struct nebius_command *command;
    const struct nebius_kind *kind;
    json_t *body;           /* the request */
    const char *reset_mask; /* of an update by gRPC's rules, or NULL */
    json_t *reply;          /* gains any of "output", "operation" and "warning" */
    bool changed;           /* so it belongs in the history */
    struct nebius_error *error;
};

/* The course of an operation. */
struct nebius_change {
    const char *verb;    /* "Create" */
    const char *passing; /* the state meanwhile; NULL to keep the present one */
    const char *final;   /* likewise, afterwards */
    uint64_t duration_ms;
    bool deletes;
    bool fails; /* an injected failed start */
};

struct nebius_rule;

struct nebius_kind {
    const char *name; /* in the store */
    const char *noun; /* in messages */
    const char *id_prefix;
    const char *transition; /* in the settings */
    const struct nebius_rule *rules;
    uint32_t page_size; /* of a list that asks for none; 0 for the most */
    /* These three may be NULL. The scope that a path of the request names, if that is not a project. */
    const char *(*scope)(struct nebius_call *call, const char *path);
    /* An id in the region where the request's new resource belongs, if that is not its scope's. */
    bool (*locate)(struct nebius_call *call, struct nebius_id *id);
    /* Stores those that exist without being created, before a look for an id or in a scope. */
    bool (*provide)(struct nebius_call *call, const char *id);
    /* The rest are NULL for a kind that is only read. Acts on a new spec; `before` is the old one, or NULL at
     * creation. */
    bool (*configure)(struct nebius_call *call, struct store_record *record, const json_t *before,
                      struct nebius_change *change);
    /* Lets go of what it holds, or refuses to be deleted. */
    bool (*release)(struct nebius_call *call, struct store_record *record);
    /* Completes a copy of its body. */
    bool (*describe)(struct nebius_call *call, const struct store_record *record, json_t *view);
};

extern const struct nebius_kind nebius_cluster_kind;
extern const struct nebius_kind nebius_instance_kind;
extern const struct nebius_kind nebius_disk_kind;
extern const struct nebius_kind nebius_filesystem_kind;
extern const struct nebius_kind nebius_image_kind;
extern const struct nebius_kind nebius_allocation_kind;
extern const struct nebius_kind nebius_project_kind;
extern const struct nebius_kind nebius_project_v2_kind; /* the same records, with another status */
extern const struct nebius_kind nebius_network_kind;
extern const struct nebius_kind nebius_subnet_kind;

/* nebius_put(), for which running out of memory fails the call. */
bool nebius_set(struct nebius_call *call, json_t *message, const char *path, json_t *value);
/* Takes over the item, and adds it to the list at a path, which it makes if it must. */
bool nebius_add(struct nebius_call *call, json_t *message, const char *path, json_t *item);
/* Fails the call unless the store did as it was asked. */
bool nebius_stored(struct nebius_call *call, enum store_status status);

struct store_record *nebius_find(struct nebius_call *call, const struct nebius_kind *kind, const char *id);
/* The same for one that is about to be used, so it must not be on its way out. */
struct store_record *nebius_find_usable(struct nebius_call *call, const struct nebius_kind *kind,
                                        const char *id);
/* The resource that the request names, provided that no operation is under way on it. */
struct store_record *nebius_find_idle(struct nebius_call *call, const char *id_path);
/* Stores a message whose metadata has an id and a parent_id. It is deleted with `owner`, unless that is NULL.
 */
struct store_record *nebius_insert(struct nebius_call *call, const struct nebius_kind *kind,
                                   const char *owner, const json_t *message);
/* Takes over a message with a status, and stores it unless its id is there: a resource that nobody creates.
 */
bool nebius_provide(struct nebius_call *call, const struct nebius_kind *kind, json_t *message);
json_t *nebius_view(struct nebius_call *call, const struct nebius_kind *kind,
                    const struct store_record *record);
/* False for a NULL record, whose finder has said why. */
bool nebius_reply_with(struct nebius_call *call, const struct store_record *record);
bool nebius_reply_with_page(struct nebius_call *call, struct store_query *query);
/* The page that the request asks for; the reply gains its token. */
bool nebius_page(struct nebius_call *call, struct store_query *query, struct store_page *page);

bool nebius_create(struct nebius_call *call);
bool nebius_get(struct nebius_call *call);
bool nebius_get_by_name(struct nebius_call *call);
bool nebius_list(struct nebius_call *call);
bool nebius_update(struct nebius_call *call);
bool nebius_delete(struct nebius_call *call);

#endif
