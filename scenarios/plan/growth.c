/* The plan's growth: a copy of the fabric and its networks grows as by a `grow` event, and is compared with
 * the original. */
#include <string.h>

#include "fabric-model/analysis/capacity.h"
#include "fabric-model/network/network.h"
#include "fabric-model/topology/comparison.h"
#include "fabric-model/topology/design.h"
#include "fabric-model/topology/growth.h"
#include "scenarios/json/fields.h"
#include "scenarios/plan/section.h"

struct build {
    struct fabric *fabric;
    struct networks *networks;
};

/* With its nodes in the order that they got their addresses. */
static bool copy_network(const struct networks *model, uint32_t index, struct networks *networks,
                         struct error *error)
{
    const struct network *network = &model->items[index];
    const struct fabric *fabric = model->fabric;
    struct index_list nodes = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < model->interface_count; i++)
        if (model->interfaces[i].network == index && model->interfaces[i].subnet == 0)
            ok = index_list_add(&nodes, fabric->nics[model->interfaces[i].nic].node);
    ok = (ok || error_out_of_memory(error)) &&
         networks_add(networks, network->name, network->prefix, &nodes, error);
    index_list_free(&nodes);
    return ok;
}

static bool build_create(struct build *build, const struct scenario *scenario, uint32_t grow_to,
                         struct error *error)
{
    const struct fabric *model = scenario->fabric;
    struct fabric_design design = *model->design;

    design.nodes = model->node_count;
    design.grow_to = grow_to;
    build->fabric = fabric_build(model->name, &design, &model->settings, error);
    build->networks = build->fabric ? networks_create(build->fabric, error) : NULL;

    bool ok = build->networks != NULL;

    for (uint32_t i = 0; ok && i < scenario->networks->count; i++)
        ok = copy_network(scenario->networks, i, build->networks, error);
    return ok;
}

static void build_free(struct build *build)
{
    networks_destroy(build->networks);
    fabric_destroy(build->fabric);
}

static uint32_t count_readdressed(const struct networks *before, const struct networks *after)
{
    uint32_t count = 0;

    for (uint32_t nic = 0; nic < before->fabric->nic_count; nic++) {
        const uint32_t twin = fabric_twin_port(before->fabric, before->fabric->nics[nic].port, after->fabric);
        const struct interface *earlier = networks_interface_of(before, nic);
        const struct interface *later =
            twin == NO_INDEX ? NULL : networks_interface_of(after, after->fabric->ports[twin].nic);

        count +=
            !later || later->address != earlier->address || memcmp(later->mac, earlier->mac, MAC_BYTES) != 0;
    }
    return count;
}

static json_t *describe(const struct networks *before, const struct networks *after,
                        const struct capacity *capacity)
{
    struct fabric_comparison changes = {0};

    fabric_compare(before->fabric, after->fabric, &changes);
    return json_pack("{sI so so sI sI sI sI sI sI sI}", "nodes", (json_int_t)after->fabric->node_count,
                     "oversubscription", number_json(capacity_oversubscription(capacity)), "bisection_gbps",
                     number_json((double)capacity_bisection_bps(capacity) / 1e9), "nodes_added",
                     (json_int_t)changes.nodes_added, "switches_added", (json_int_t)changes.switches_added,
                     "cables_added", (json_int_t)changes.cables_added, "cables_moved",
                     (json_int_t)changes.cables_moved, "names_changed", (json_int_t)changes.names_changed,
                     "lids_changed", (json_int_t)changes.lids_changed, "addresses_changed",
                     (json_int_t)count_readdressed(before, after));
}

/* `planned_nodes` is the `grow_to` that the fabric is built with. */
static json_t *rehearse(const struct scenario *scenario, uint32_t planned_nodes, struct error *error)
{
    struct build before = {0};
    struct build after = {0};
    struct capacity capacity = {0};
    json_t *growth = NULL;

    if (build_create(&before, scenario, planned_nodes, error) &&
        build_create(&after, scenario, planned_nodes, error) &&
        fabric_grow(after.fabric, scenario->fabric->design->grow_to, NULL, error) &&
        networks_grow(after.networks, before.fabric, error) &&
        capacity_build(&capacity, after.fabric, error)) {
        growth = describe(before.networks, after.networks, &capacity);
        if (!growth)
            (void)error_out_of_memory(error);
    }
    capacity_free(&capacity);
    build_free(&before);
    build_free(&after);
    return growth;
}

static bool make(struct plan_subject *subject, json_t *plan, struct error *error)
{
    const struct scenario *scenario = subject->scenario;
    const struct fabric_design *design = subject->fabric->design;

    if (!scenario || !design || !design->grow_to)
        return true;

    json_t *growth = rehearse(scenario, design->grow_to, error);

    if (!growth)
        return error_prefix(error, "%s, grown to %u nodes: ", scenario->name, design->grow_to);
    if (!plan_put(plan, "growth", growth, error))
        return false;

    struct error refusal = {0};
    json_t *without = rehearse(scenario, 0, &refusal);

    /* Its switches would have too few ports. */
    if (!without && refusal.kind == ERROR_INPUT)
        without = json_null();
    return plan_put(growth, "without_grow_to", without, error);
}

static void print(const json_t *plan, struct text *out)
{
    static const char *const rows[][2] = {
        {"nodes_added", "nodes added"},
        {"switches_added", "switches added"},
        {"cables_added", "cables added"},
        {"cables_moved", "cables moved"},
        {"names_changed", "names changed"},
        {"lids_changed", "LIDs changed"},
        {"addresses_changed", "IP or MAC addresses changed"},
    };
    const json_t *growth = json_object_get(plan, "growth");
    const json_t *without = json_object_get(growth, "without_grow_to");

    if (!growth)
        return;
    text_print(out, "\nGrown to %s nodes: oversubscription %s, bisection %s\n%-29s  %12s  %9s\n",
               plan_count(growth, "nodes").text, plan_ratio(growth, "oversubscription").text,
               plan_rate(growth, "bisection_gbps").text, "", "WITH grow_to", "WITHOUT");
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        text_print(out, "  %-27s  %12s  %9s\n", rows[i][1], plan_count(growth, rows[i][0]).text,
                   json_is_null(without) ? "-" : plan_count(without, rows[i][0]).text);
    if (json_is_null(without))
        text_print(out, "Without grow_to, switches would have to be replaced by larger ones.\n");
}

const struct plan_section growth_section = {.make = make, .print = print};
