/* The machines of a testbed as a whole: their clusters, and restoring them from the store. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine_state.h"
#include "emulator/cloud/settings.h"

static void cluster_destroy(struct cluster *cluster)
{
    census_close(&cluster->members);
    free(cluster);
}

struct cluster *cluster_with(struct machines *machines, const char *id, struct error *error)
{
    uint32_t slot = name_map_get(&machines->cluster_slots, id);
    if (slot != NO_INDEX)
        return machines->clusters[slot];
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (cluster) {
        (void)snprintf(cluster->id, sizeof cluster->id, "%s", id);
        cluster->slot = machines->cluster_count;
        if (census_open(&cluster->members, machines->fabric, error) &&
            (cluster->slot < machines->cluster_capacity ||
             array_grow(&machines->clusters, &machines->cluster_capacity, cluster->slot + 1,
                        sizeof(struct cluster *))) &&
            name_map_put(&machines->cluster_slots, cluster->id, cluster->slot))
            return machines->clusters[machines->cluster_count++] = cluster;
        cluster_destroy(cluster);
    }
    (void)error_out_of_memory(error);
    return NULL;
}

void cluster_remove(struct machines *machines, struct cluster *cluster)
{
    assert(machines->clusters[cluster->slot] == cluster);
    struct cluster *last = machines->clusters[--machines->cluster_count];
    name_map_remove(&machines->cluster_slots, cluster->id);
    if (last != cluster) {
        last->slot = cluster->slot;
        machines->clusters[last->slot] = last;
        /* The removal has made room, so this cannot fail. */
        (void)name_map_put(&machines->cluster_slots, last->id, last->slot);
    }
    cluster_destroy(cluster);
}

static bool restore(struct machines *machines, json_t *body, struct error *error)
{
    struct machine machine;
    if (!machine_from_json(body, &machine, error))
        return false;
    if (machine.node >= machines->fabric->node_count || machines->placer.taken[machine.node])
        return error_set(
            error, ERROR_INPUT,
            "the stored instance %s runs on a node that this scenario lacks or gives to a network; "
            "`railyard down --purge` deletes the stored instances",
            machine.id);
    struct cluster *cluster = cluster_with(machines, machine.cluster, error);
    if (!cluster)
        return false;
    placer_take(&machines->placer, machine.node, &cluster->members);
    return tenant_move_in(machines, &machine, error);
}

static bool restore_all(struct machines *machines, struct error *error)
{
    store_begin(machines->store);
    struct store_page page = store_list(machines->store, &(struct store_query){.kind = MACHINE_KIND});
    bool ok = store_ok(machines->store, error);
    for (uint32_t i = 0; ok && i < page.count; i++)
        ok = restore(machines, page.records[i]->body, error);
    store_rollback(machines->store);
    return ok;
}

static bool node_is_busy(void *context, uint32_t node)
{
    const struct machines *machines = context;
    return !machines_on_node(machines, node) && nodes_state(machines->nodes, node) != NODE_OFF;
}

static bool open_placer(struct machines *machines, uint64_t seed, struct error *error)
{
    if (!placer_open(&machines->placer, machines->fabric, seed, error))
        return false;
    machines->placer.is_busy = node_is_busy;
    machines->placer.context = machines;
    return true;
}

/* Nodes may have changed PODs, so everything is counted again. No transaction may be open. */
static bool grow(void *context, const struct fabric *before)
{
    struct machines *machines = context;
    struct error error;
    if (!array_extend(&machines->tenant_of_node, before->node_count, machines->fabric->node_count,
                      sizeof(struct tenant *)))
        return false;
    placer_close(&machines->placer);
    if (!open_placer(machines, machines->placer.seed, &error))
        return false;
    for (uint32_t i = 0; i < machines->cluster_count; i++) {
        census_close(&machines->clusters[i]->members);
        if (!census_open(&machines->clusters[i]->members, machines->fabric, &error))
            return false;
    }
    for (uint32_t node = 0; node < machines->fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(machines, node);
        if (machine)
            placer_take(&machines->placer, node, &cluster_with(machines, machine->cluster, &error)->members);
        else if (!networks_is_in_default(machines->networks, node))
            placer_take(&machines->placer, node, NULL);
    }
    return networks_make_room(machines->vpcs, before, &error);
}

static bool assemble(struct machines *machines, uint64_t seed, struct error *error)
{
    const struct fabric *fabric = machines->fabric;
    machines->tenant_of_node = calloc((size_t)fabric->node_count + 1, sizeof(struct tenant *));
    machines->vpcs = networks_create(fabric, error);
    if (!machines->tenant_of_node || !machines->vpcs || !open_placer(machines, seed, error))
        return error_out_of_memory(error);
    placer_keep_to_default(&machines->placer, machines->networks);
    return restore_all(machines, error);
}

struct machines *machines_open(struct nodes *nodes, struct store *store, enum placement_policy policy,
                               uint64_t seed, struct error *error)
{
    struct machines *machines = malloc(sizeof *machines);
    if (!machines) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *machines = (struct machines){.nodes = nodes,
                                  .fabric = nodes->pacer->simulation->fabric,
                                  .networks = nodes->pacer->simulation->networks,
                                  .store = store,
                                  .policy = policy};
    if (!assemble(machines, seed, error)) {
        machines_close(machines);
        return NULL;
    }
    nodes->tenancy = tenants_as_tenancy(machines);
    nodes->tenancy.grow = grow;
    machines->fabric->aliases = tenants_as_aliases(machines);
    return machines;
}

void machines_close(struct machines *machines)
{
    machines->nodes->tenancy = (struct tenancy){0};
    machines->fabric->aliases = (struct node_aliases){0};
    for (uint32_t node = 0; machines->tenant_of_node && node < machines->fabric->node_count; node++)
        tenant_move_out(machines, node);
    for (uint32_t i = 0; i < machines->cluster_count; i++)
        cluster_destroy(machines->clusters[i]);
    name_map_free(&machines->cluster_slots);
    placer_close(&machines->placer);
    networks_destroy(machines->vpcs);
    free(machines->clusters);
    free(machines->hardware_kinds);
    free(machines->tenant_of_node);
    free(machines);
}

static bool start_part(struct cloud *cloud, struct error *error)
{
    enum placement_policy policy = PLACEMENT_PACK;
    for (uint32_t i = 0; i < PLACEMENT_POLICIES; i++)
        if (strcmp(cloud->settings->placement, placement_policy_names[i]) == 0)
            policy = i;
    cloud->machines = machines_open(cloud->nodes, cloud->store, policy, cloud->settings->seed, error);
    return cloud->machines != NULL;
}

static void stop_part(struct cloud *cloud)
{
    machines_close(cloud->machines);
}

const struct cloud_part machines_part = {.start = start_part, .stop = stop_part};
