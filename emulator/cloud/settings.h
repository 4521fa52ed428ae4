/* What a scenario's `cloud` section says about the emulated clouds. */
#ifndef EMULATOR_CLOUD_SETTINGS_H
#define EMULATOR_CLOUD_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/cloud/injection.h"
#include "emulator/cloud/quota.h"

enum {
    CLOUD_NAME_BYTES = 64,
    CLOUD_KEY_BYTES = 128,
    CLOUD_MAX_KEYS = 16,
    CLOUD_MAX_TRANSITIONS = 64,
    CLOUD_MAX_INJECTIONS = 32,
};

/* Each role has all the rights of the one before it. */
enum cloud_role {
    ROLE_VIEWER,
    ROLE_OPERATOR,
    ROLE_EDITOR,
    ROLE_ADMINISTRATOR,
    ROLE_COUNT,
};

struct cloud_key {
    char key[CLOUD_KEY_BYTES];
    enum cloud_role role;
};

enum cloud_verb {
    VERB_CREATE,
    VERB_DELETE,
    VERB_START,
    VERB_STOP,
    VERB_REBOOT,
    VERB_COUNT,
};

struct cloud_transition {
    const char *kind; /* static: an IBM `resource_type`, or a Nebius one such as "disk"; "instance" serves
                         both clouds */
    enum cloud_verb verb;
    uint64_t duration_ms;
};

/* Owns no memory, so it may be copied. */
struct cloud_settings {
    char region[CLOUD_NAME_BYTES]; /* IBM's */
    const char *placement;         /* static: "pack", "spread" or "random" */
    /* By default one for each role: "railyard-administrator" first, then -editor, -operator and -viewer. */
    struct cloud_key keys[CLOUD_MAX_KEYS];
    uint32_t key_count;
    uint64_t token_lifetime_s;
    uint64_t quotas[QUOTA_COUNT];
    bool measures_quotas; /* for quota_peak() */
    struct cloud_transition transitions[CLOUD_MAX_TRANSITIONS];
    uint32_t transition_count;
    struct injection injections[CLOUD_MAX_INJECTIONS];
    uint32_t injection_count;
    uint64_t seed;
    bool is_replay; /* while the steps of a history run */
};

extern const char *const cloud_role_names[ROLE_COUNT]; /* "viewer" */
extern const char *const cloud_verb_names[VERB_COUNT]; /* "create" */

/* Region us-east, packing, generous quotas, instant transitions and nothing injected. */
void cloud_settings_init(struct cloud_settings *settings);
bool cloud_settings_has_default_keys(const struct cloud_settings *settings);

/* How long a resource of that kind stays pending, starting, stopping or deleting; 0 is instant. */
uint64_t cloud_transition_ms(const struct cloud_settings *settings, const char *kind, enum cloud_verb verb);

#endif
