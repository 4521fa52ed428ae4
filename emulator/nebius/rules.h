/*
 * The rules on values that nebius/api states, as tables. A rule judges only what a request changes, so a
 * resource that was stored before the rule existed can still be updated. A replay is made of calls that
 * once succeeded, so it is held only to the rules that the service itself depends on.
 */
#ifndef EMULATOR_NEBIUS_RULES_H
#define EMULATOR_NEBIUS_RULES_H

#include "emulator/nebius/resource.h"

/* A table of them ends in a zeroed row. */
struct nebius_rule {
    const char *path;     /* as in "spec.filesystems[].mount_tag" */
    const char *pattern;  /* a POSIX extended expression */
    const char *meaning;  /* of the pattern, for the refusal */
    const char *zero;     /* the name of an enum's 0, which is the same as no value */
    const char *left_out; /* what the field refers to, if that is not emulated */
    uint32_t max_characters;
    bool required;
    bool unique;
    bool immutable; /* in a list, for the items that keep their place */
    bool binds_replay;
};

/* Both messages are {metadata, spec} in normal form; `before` is NULL at creation. */
bool nebius_rules_check(struct nebius_call *call, const struct nebius_kind *kind, json_t *after,
                        json_t *before);
bool nebius_check_name(const char *name, struct nebius_error *error);
bool nebius_is_replay(const struct nebius_call *call);
/* Whether two fields mean the same: an enum's 0 and an empty message are as good as absent. */
bool nebius_same(json_t *left, json_t *right);
/* Whether an item of the list has that text at a path. */
bool nebius_list_has(const json_t *list, const char *path, const char *text);

/*
 * nebius_find_usable() for a reference that release 0.1.0 stored unchecked. In a replay, or when the
 * resource `had_it` already, one that leads nowhere succeeds and gives NULL.
 */
bool nebius_resolve(struct nebius_call *call, const struct nebius_kind *kind, const char *id, bool had_it,
                    struct store_record **record);

#endif
