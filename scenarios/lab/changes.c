/* The testbed's history has every event since the lab started, and the lab's own come first. */
#include "scenarios/lab/changes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "scenarios/history/restore.h"
#include "scenarios/sections/load.h"

enum {
    HOST_CHANGES = FAULT_PCIE | FAULT_GPUDIRECT | FAULT_SLOWDOWN,
    CABLE_CHANGES = FAULT_WIDTH | FAULT_RATE | FAULT_LOSS | FAULT_DELAY | FAULT_BIT_ERRORS,
};

const char *const changes_fabric_keys[] = {"routing", "congestion_control", "lanes", NULL};

struct parts {
    const struct fabric *fabric;
    uint32_t own_faults; /* the lab's, which are still to be passed over */
    bool *changed;       /* for each port, and then for each node; a cable goes by its lower port */
};

static void mark_parts(void *context, const struct fault *fault)
{
    struct parts *parts = context;
    const struct fabric *fabric = parts->fabric;

    if (parts->own_faults > 0) {
        parts->own_faults--;
        return;
    }
    for (uint32_t i = 0; i < fault_port_count(fault, fabric); i++) {
        const uint32_t index = fault_port(fault, fabric, i);
        const struct port *port = &fabric->ports[index];

        if (fault->changes & CABLE_CHANGES && port->peer != NO_INDEX)
            parts->changed[MIN(index, port->peer)] = true;
        if (fault->changes & HOST_CHANGES && port->nic != NO_INDEX)
            parts->changed[fabric->port_count + fabric->nics[port->nic].node] = true;
    }
}

/* A link counts for being down only while it is, so that resetting a port costs nothing. */
static bool count_parts(const struct fabric *first, uint32_t own_faults, struct fabric *now,
                        struct store *store, json_int_t *count, struct error *error)
{
    const size_t part_count = (size_t)now->port_count + now->node_count;
    struct parts parts = {now, own_faults, calloc(part_count, sizeof *parts.changed)};

    if (!parts.changed)
        return error_out_of_memory(error);

    const bool ok = restore_visit_faults(now, store, mark_parts, &parts, error);

    for (uint32_t i = 0; i < MIN(first->port_count, now->port_count); i++)
        parts.changed[i] |= first->ports[i].active && !now->ports[i].active && i < first->ports[i].peer;
    for (size_t i = 0; i < part_count; i++)
        *count += parts.changed[i];
    free(parts.changed);
    return ok;
}

static json_int_t count_faulty_cables(const struct fabric *fabric)
{
    json_int_t count = 0;

    for (uint32_t i = 0; i < fabric->port_count; i++) {
        const struct port *port = &fabric->ports[i];

        count += port->active && i < port->peer && (port->rate_bps != port->nominal_bps || port->loss > 0);
    }
    return count;
}

static bool lanes_differ(const struct fabric_settings *first, const struct fabric_settings *now)
{
    return first->lane_count != now->lane_count || first->priority_lanes != now->priority_lanes ||
           memcmp(first->lane_of_sl, now->lane_of_sl, sizeof now->lane_of_sl) != 0 ||
           memcmp(first->lane_weights, now->lane_weights, now->lane_count) != 0;
}

static json_t *compare_settings(const struct fabric_settings *first, const struct fabric_settings *now)
{
    return json_pack("{sb sb sb}", changes_fabric_keys[0], first->routing != now->routing,
                     changes_fabric_keys[1], first->congestion_control != now->congestion_control,
                     changes_fabric_keys[2], lanes_differ(first, now));
}

json_t *changes_describe(const json_t *snapshot, struct store *store, struct fabric *fabric,
                         struct error *error)
{
    struct scenario *first = scenario_restore(snapshot, NULL, error);
    uint32_t own_faults = 0;
    json_int_t parts = 0;
    json_t *changes = NULL;

    if (!first)
        return NULL;
    for (uint32_t i = 0; i < first->fault_count; i++) {
        if (first->faults[i].at_ps == 0 || first->is_replay) {
            fault_apply(&first->faults[i], first->fabric);
            own_faults++;
        }
    }
    if (count_parts(first->fabric, own_faults, fabric, store, &parts, error)) {
        changes = json_pack("{sI sI so}", "parts", parts, "faulty_cables", count_faulty_cables(fabric),
                            "fabric", compare_settings(&first->fabric->settings, &fabric->settings));
        if (!changes)
            (void)error_out_of_memory(error);
    }
    scenario_destroy(first);
    return changes;
}
