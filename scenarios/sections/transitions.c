/* `cloud.transitions`: "instant", "real", one time for all, or a map of kinds with their verbs' times. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "scenarios/sections/sections.h"

#define LONGEST_TRANSITION_PS (86400 * PS_PER_S)
#define INSTANCE "instance"

/* About 20 minutes, by cn-limitations-known-issues.md in ibm-cloud-docs/vpc. */
#define REAL_START_PS (1200 * PS_PER_S)
/* The middle of the 1 to 2 minutes that the runbook of mpaulgreen/ibmc-llmd reports. */
#define REAL_STOP_PS (90 * PS_PER_S)

/* The first has every verb; the others are only created and deleted. */
static const char *const kinds[] = {
    INSTANCE,
    "instance_group",
    "cluster_network",
    "cluster_network_subnet",
    "cluster_network_subnet_reserved_ip",
    "cluster_network_interface",
    "instance_cluster_network_attachment",
    "vpc",
    "subnet",
    "virtual_network_interface",
    "floating_ip",
    "public_gateway",
    "gpu_cluster",
    "disk",
    "filesystem",
};

static_assert(2 * ARRAY_LENGTH(kinds) + VERB_COUNT <= CLOUD_MAX_TRANSITIONS, "every transition has room");

struct durations {
    uint64_t ps[ARRAY_LENGTH(kinds)][VERB_COUNT];
};

static uint32_t verb_count(const char *kind)
{
    return strcmp(kind, INSTANCE) == 0 ? VERB_COUNT : VERB_DELETE + 1;
}

static bool read_one_for_all(const struct field *field, struct error *error)
{
    static const struct key bounds = {.most = LONGEST_TRANSITION_PS};
    struct durations *durations = field->target;
    uint64_t time_ps = 0;

    if (!read_time(&(struct field){field->reader, &bounds, field->value, &time_ps}, error))
        return false;
    for (uint32_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++) {
        for (uint32_t verb = 0; verb < VERB_COUNT; verb++)
            durations->ps[kind][verb] = time_ps;
    }
    return true;
}

static bool read_base(const struct field *field, struct error *error)
{
    static const char *const names[] = {"instant", "real", NULL};
    uint64_t *instance_ps = ((struct durations *)field->target)->ps[0];

    if (isdigit((unsigned char)field->value->text[0]))
        return read_one_for_all(field, error);

    const uint32_t base = field_choose(field, names);

    if (base == 1) {
        instance_ps[VERB_START] = instance_ps[VERB_REBOOT] = REAL_START_PS;
        instance_ps[VERB_STOP] = instance_ps[VERB_DELETE] = REAL_STOP_PS;
    }
    return base != NO_INDEX;
}

static bool read_verbs(const struct field *field, struct error *error)
{
    struct key keys[VERB_COUNT + 1] = {0};

    (void)error;
    for (uint32_t verb = 0; verb < verb_count(field->key->name); verb++)
        keys[verb] = (struct key){cloud_verb_names[verb], read_time, .offset = verb * sizeof(uint64_t),
                                  .most = LONGEST_TRANSITION_PS};
    return reader_read_map(field->reader, field->value, field->key->name, keys, field->target);
}

static bool read_durations(const struct field *field, struct error *error)
{
    struct key keys[ARRAY_LENGTH(kinds) + 2] = {{.name = "base", .read = read_base}};

    if (field->value->kind == VALUE_TEXT)
        return read_base(field, error);
    for (uint32_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++)
        keys[kind + 1] = (struct key){kinds[kind], read_verbs, .offset = kind * sizeof(uint64_t[VERB_COUNT]),
                                      .compound = true};
    return reader_read_map(field->reader, field->value, "transitions", keys, field->target);
}

bool read_transitions(const struct field *field, struct error *error)
{
    struct cloud_settings *settings = field->target;
    struct durations durations = {0};

    if (!read_durations(&(struct field){field->reader, field->key, field->value, &durations}, error))
        return false;
    for (uint32_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++) {
        for (uint32_t verb = 0; verb < verb_count(kinds[kind]); verb++) {
            const uint64_t duration_ms = (durations.ps[kind][verb] + PS_PER_MS - 1) / PS_PER_MS;

            if (duration_ms)
                settings->transitions[settings->transition_count++] =
                    (struct cloud_transition){kinds[kind], (enum cloud_verb)verb, duration_ms};
        }
    }
    return true;
}
