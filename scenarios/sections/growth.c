#include "scenarios/sections/growth.h"

#include <assert.h>
#include <stdlib.h>

#include "fabric-model/base/units.h"
#include "fabric-model/topology/design.h"
#include "fabric-model/topology/growth.h"
#include "scenarios/steps/call.h"

enum {
    MAX_GROWTHS = 1000
};

/* The fabric as one event leaves it. */
struct growth_stage {
    const struct value *size; /* the value of its `grow` */
    uint64_t at_ps;
    uint32_t entry; /* among the events */
    uint32_t node_count, device_count, port_count;
};

struct stages {
    struct growth_stage items[MAX_GROWTHS];
    uint32_t count;
};

static int by_time(const void *left_item, const void *right_item)
{
    const struct growth_stage *left = left_item;
    const struct growth_stage *right = right_item;

    if (left->at_ps != right->at_ps)
        return left->at_ps < right->at_ps ? -1 : 1;
    return left->entry < right->entry ? -1 : 1;
}

static bool add_stage(struct reader *reader, const struct value *event, uint32_t entry, struct stages *stages)
{
    const struct value *at = value_get(event, "at");
    struct growth_stage stage = {.size = value_get(event, "grow"), .entry = entry};
    uint64_t node_count = 0;

    if (stages->count == MAX_GROWTHS)
        return reader_refuse(reader, event, "a fabric grows at most %d times", MAX_GROWTHS);
    if (!units_parse_count(stage.size->text, 1, MAX_DESIGN_NODES, &node_count, reader->error))
        return reader_refuse(reader, stage.size, "grow takes the number of nodes to have in all, up to %d",
                             MAX_DESIGN_NODES);
    if (at && !units_parse_time(at->text, &stage.at_ps, reader->error))
        return reader_blame(reader, at);
    stage.node_count = (uint32_t)node_count;
    stages->items[stages->count++] = stage;
    return true;
}

static bool find_stages(struct reader *reader, const struct value *root, struct stages *stages)
{
    const struct value *events = value_get(root, "events");

    stages->count = 0;
    for (uint32_t i = 0; events && events->kind == VALUE_LIST && i < events->count; i++) {
        const struct value *event = events->members[i].value;

        if (value_get(event, "grow") && !add_stage(reader, event, i, stages))
            return false;
    }
    qsort(stages->items, stages->count, sizeof *stages->items, by_time);
    return true;
}

bool plan_for_growth(struct reader *reader, const struct value *root)
{
    const struct fabric *fabric = reader->scenario->fabric;
    struct stages stages;

    if (!fabric->design)
        return true;
    if (!find_stages(reader, root, &stages))
        return false;

    struct fabric_design design = *fabric->design;

    for (uint32_t i = 0; i < stages.count; i++)
        if (stages.items[i].node_count > design.grow_to)
            design.grow_to = stages.items[i].node_count;
    if (design.grow_to <= fabric->node_count)
        return true;
    design.nodes = design.grow_to;
    reader->planned = fabric_build(fabric->name, &design, &fabric->settings, reader->error);
    return reader->planned || reader_blame(reader, value_get(root, "fabric"));
}

/* A history may repeat a growth that has been made. */
static bool try_stage(struct reader *reader, struct growth_stage *stage)
{
    const struct scenario *scenario = reader->scenario;
    const struct networks *networks = scenario->networks ? scenario->networks : reader->live_networks;
    struct fabric *grown = scenario->grown;

    if (stage->node_count < grown->node_count && !scenario->is_replay)
        return reader_refuse(reader, stage->size,
                             "the fabric has %u nodes by then, and cannot shrink; grow takes the number of "
                             "nodes to have in all",
                             grown->node_count);
    if (!fabric_grow(grown, stage->node_count, NULL, reader->error) ||
        (networks && !networks_check_growth(networks, grown->node_count, reader->error)))
        return reader_blame(reader, stage->size);
    stage->device_count = grown->device_count;
    stage->port_count = grown->port_count;
    return true;
}

static bool has_target(const struct growth_stage *stage, const struct fault *fault)
{
    return (fault->port == NO_INDEX || fault->port < stage->port_count) &&
           (fault->device == NO_INDEX || fault->device < stage->device_count) &&
           (fault->node == NO_INDEX || fault->node < stage->node_count);
}

static bool check_targets(struct reader *reader, const struct value *events, const struct stages *stages)
{
    const struct scenario *scenario = reader->scenario;

    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        const struct fault *fault = &scenario->faults[i];
        const struct growth_stage moment = {.at_ps = fault->at_ps, .entry = scenario->fault_entries.items[i]};
        const struct growth_stage *stage = stages->items;

        if (fault_fits(fault, scenario->fabric))
            continue;
        assert(has_target(&stages->items[stages->count - 1], fault));
        while (!has_target(stage, fault))
            stage++;
        if (by_time(&moment, stage) < 0)
            return reader_refuse(reader, events->members[moment.entry].value,
                                 "this event names what comes only with `grow: %u` at %s; put it after that",
                                 stage->node_count, units_time(stage->at_ps).text);
    }
    return true;
}

/* A step only brings an event's growth forward, so the checks of that hold for it too. */
static bool check_steps(struct reader *reader, const struct value *section, const struct stages *stages)
{
    const struct steps *steps = &reader->scenario->steps;

    for (uint32_t i = 0; i < steps->count; i++) {
        const uint32_t node_count = step_growth(steps->items[i].call);
        bool matched = node_count == 0;

        for (uint32_t stage = 0; !matched && stage < stages->count; stage++)
            matched = stages->items[stage].node_count == node_count;
        if (!matched)
            return reader_refuse(reader, section->members[i].value,
                                 "this step needs the event `grow: %u` too", node_count);
    }
    return true;
}

bool read_on_grown_fabric(struct reader *reader, const struct value *root,
                          bool (*read)(struct reader *reader, const struct value *root))
{
    struct scenario *scenario = reader->scenario;
    struct stages stages;

    if (!find_stages(reader, root, &stages) || !check_steps(reader, value_get(root, "steps"), &stages))
        return false;
    if (stages.count == 0)
        return read(reader, root);
    scenario->grown = fabric_copy(scenario->fabric, reader->error);
    if (!scenario->grown)
        return false;
    for (uint32_t i = 0; i < stages.count; i++)
        if (!try_stage(reader, &stages.items[i]))
            return false;
    scenario->growth_count = stages.count;
    scenario->grown->aliases = scenario->fabric->aliases;
    reader->present = scenario->fabric;
    scenario->fabric = scenario->grown;

    const bool ok = read(reader, root);

    scenario->fabric = reader->present;
    reader->present = NULL;
    scenario->grown->aliases = (struct node_aliases){0};
    return ok && (scenario->is_replay || check_targets(reader, value_get(root, "events"), &stages));
}
