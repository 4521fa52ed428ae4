/* The `events` section. An entry that names several links, switches or nodes becomes a fault for each. */
#include <string.h>

#include "fabric-model/base/units.h"
#include "fabric-model/topology/design.h"
#include "scenarios/sections/sections.h"

enum {
    DEFAULT_FLAPS = 10,
    MAX_FLAPS = 1000000,
};

#define LONGEST_FLAPPING_PS (86400 * PS_PER_S)
/* Shorter than a real recabling, but it outlasts a queue pair's retries at perftest's timeout. */
#define DEFAULT_RECABLING_PS PS_PER_S

struct draft {
    struct fault fault;
    struct index_list ports, switches, nodes;
};

static bool add_link(void *context, const char *name, struct error *error)
{
    const struct field *field = context;

    return field_add_index(field, fabric_find_port(field->reader->scenario->fabric, name, error));
}

static bool add_switch(void *context, const char *name, struct error *error)
{
    const struct field *field = context;

    return field_add_index(field, fabric_find_switch(field->reader->scenario->fabric, name, error));
}

/* The target is the whole draft, because a NIC counts as its link. */
static bool add_node_or_nic(void *context, const char *name, struct error *error)
{
    struct field field = *(const struct field *)context;
    const struct fabric *fabric = field.reader->scenario->fabric;
    struct draft *draft = field.target;

    field.target = &draft->nodes;
    if (!strchr(name, '/') || name_map_get(&fabric->node_names, name) != NO_INDEX)
        return field_add_index(&field, fabric_find_node(fabric, name, error));

    const uint32_t nic = fabric_find_nic(fabric, name, error);

    field.target = &draft->ports;
    return nic != NO_INDEX && field_add_index(&field, fabric->nics[nic].port);
}

/* A real switch's name may hold spaces, commas or brackets, so the whole text is tried as one name first. */
static bool read_targets(const struct field *field, hostlist_visitor *add)
{
    struct field context = *field;
    struct error ignored;

    return (field->value->kind == VALUE_TEXT && add(&context, field->value->text, &ignored)) ||
           field_visit_names(field, add);
}

static bool read_links(const struct field *field, struct error *error)
{
    (void)error;
    return read_targets(field, add_link);
}

static bool read_switches(const struct field *field, struct error *error)
{
    (void)error;
    return read_targets(field, add_switch);
}

static bool read_hosts(const struct field *field, struct error *error)
{
    (void)error;
    return read_targets(field, add_node_or_nic);
}

static bool read_state(const struct field *field, struct error *error)
{
    static const char *const names[] = {"down", "up", NULL};
    const uint32_t state = field_choose(field, names);

    (void)error;
    *(bool *)field->target = state == 1;
    return state != NO_INDEX;
}

static bool read_width(const struct field *field, struct error *error)
{
    return units_parse_width(field->value->text, field->target, error);
}

static const struct key flap_keys[] = {
    {"period", read_time, FIELD(struct flap, period_ps), .least = PS_PER_US, .most = MAX_INTERVAL_PS},
    {"down", read_time, FIELD(struct flap, down_ps), .least = PS_PER_NS},
    {"count", read_count, FIELD(struct flap, count), .least = 1, .most = MAX_FLAPS},
    {0},
};

static bool read_flap(const struct field *field, struct error *error)
{
    struct flap *flap = field->target;

    flap->count = DEFAULT_FLAPS;
    if (field->value->kind != VALUE_MAP)
        return error_set(error, ERROR_INPUT, "it takes keys, such as {period: 100ms, down: 10ms, count: 5}");
    if (!reader_read_map(field->reader, field->value, "a flap", flap_keys, flap) ||
        !reader_require(field->reader, field->value, "a flap", "period"))
        return false;
    if (!flap->down_ps)
        flap->down_ps = flap->period_ps / 2;
    if (flap->down_ps >= flap->period_ps)
        return error_set(error, ERROR_INPUT, "\"down\" must be shorter than \"period\"");
    return flap->count <= LONGEST_FLAPPING_PS / flap->period_ps ||
           error_set(error, ERROR_INPUT, "period times count passes the limit of a day");
}

static uint32_t changes_in(const struct value *entry, const struct key *keys)
{
    uint32_t changes = 0;

    for (const struct key *key = keys; key->name; key++) {
        if (value_get(entry, key->name))
            changes |= key->flags;
    }
    return changes;
}

static const struct key setting_keys[] = {
    {"routing", read_routing, FIELD(struct fabric_settings, routing), .flags = FAULT_ROUTING},
    {"congestion_control", read_congestion_control, FIELD(struct fabric_settings, congestion_control),
     .flags = FAULT_CONGESTION_CONTROL},
    {"lanes", read_lanes, .flags = FAULT_LANES, .compound = true},
    {0},
};

static bool read_settings(const struct field *field, struct error *error)
{
    struct fault *fault = field->target;

    if (field->value->kind != VALUE_MAP || field->value->count == 0)
        return error_set(error, ERROR_INPUT,
                         "it takes routing, congestion_control or lanes, such as {routing: adaptive}");
    fault->changes |= changes_in(field->value, setting_keys);
    return reader_read_map(field->reader, field->value, "a running fabric", setting_keys, &fault->settings);
}

#define CHANGE(member, change) FIELD(struct draft, fault.member), .flags = (change)

/* A row's flags are the change that its key makes. */
static const struct key event_keys[] = {
    {"at", read_time, FIELD(struct draft, fault.at_ps)},
    {"link", read_links, FIELD(struct draft, ports), .compound = true},
    {"switch", read_switches, FIELD(struct draft, switches), .compound = true},
    {"node", read_hosts, .compound = true},
    {"fabric", read_settings, FIELD(struct draft, fault), .compound = true},
    {"grow", read_count, CHANGE(node_count, FAULT_GROW), .least = 1, .most = MAX_DESIGN_NODES},
    {"recabling", read_time, FIELD(struct draft, fault.recabling_ps), .least = PS_PER_US,
     .most = MAX_INTERVAL_PS},
    {"state", read_state, CHANGE(up, FAULT_STATE)},
    {"rerouted", read_on_off, FIELD(struct draft, fault.rerouted)},
    {"width", read_width, CHANGE(width, FAULT_WIDTH)},
    {"rate", read_rate, CHANGE(rate_bps, FAULT_RATE)},
    {"loss", read_fraction, CHANGE(loss, FAULT_LOSS)},
    {"ber", read_fraction, CHANGE(bit_error_rate, FAULT_BIT_ERRORS)},
    {"delay", read_time, CHANGE(delay_ps, FAULT_DELAY), .most = MAX_LATENCY_PS},
    {"flap", read_flap, CHANGE(flap, FAULT_FLAP), .compound = true},
    {"pcie", read_pcie, CHANGE(pcie, FAULT_PCIE)},
    {"gpudirect", read_on_off, CHANGE(host.gpudirect, FAULT_GPUDIRECT)},
    {"slowdown", read_slowdown, CHANGE(host.slowdown, FAULT_SLOWDOWN)},
    {0},
};

/* NULL when nothing is. */
static const char *what_is_wrong(const struct value *entry, const struct draft *draft)
{
    const uint32_t changes = draft->fault.changes;
    const bool on_nodes = value_get(entry, "node") != NULL;
    const int32_t targets =
        on_nodes + (value_get(entry, "link") != NULL) + (value_get(entry, "switch") != NULL);

    if (value_get(entry, "rerouted") && !fault_sets_state(&draft->fault))
        return "\"rerouted\" goes with \"state\" or \"flap\"";
    if (changes & FAULT_GROW)
        return targets || changes != FAULT_GROW
                   ? "\"grow\" changes the whole fabric; give it an event of its own"
                   : NULL;
    if (value_get(entry, "recabling"))
        return "\"recabling\" goes with \"grow\"";
    if (changes & FAULT_SETTINGS)
        return targets || changes & ~(uint32_t)FAULT_SETTINGS
                   ? "\"fabric\" changes the whole fabric; give it an event of its own"
                   : NULL;
    if (targets != 1)
        return "an event needs either \"link\" or \"switch\" or \"node\" or \"fabric\" or \"grow\"";
    if (!changes)
        return "this event changes nothing; add state, width, rate, loss, ber, delay, flap, pcie, gpudirect "
               "or slowdown";
    if (changes & (FAULT_PCIE | FAULT_GPUDIRECT | FAULT_SLOWDOWN) && !on_nodes)
        return "pcie, gpudirect and slowdown change a host; name it with \"node\"";
    if (changes & (FAULT_GPUDIRECT | FAULT_SLOWDOWN) && draft->ports.count)
        return "gpudirect and slowdown change a whole node; leave the NIC's number out";
    if (changes & FAULT_STATE && changes & FAULT_FLAP)
        return "a flap sets the state itself; remove \"state\" or \"flap\"";
    if (changes & FAULT_LOSS && changes & FAULT_BIT_ERRORS)
        return "\"loss\" and \"ber\" replace each other; keep one";
    return NULL;
}

/* `target` is the member of the draft's fault that takes each index in turn. */
static void add_each(struct scenario *scenario, struct draft *draft, const struct index_list *list,
                     uint32_t *target)
{
    for (uint32_t i = 0; i < list->count; i++) {
        *target = list->items[i];
        scenario->faults[scenario->fault_count++] = draft->fault;
    }
    *target = NO_INDEX;
}

static bool add_faults(struct reader *reader, const struct value *entry, struct draft *draft)
{
    struct scenario *scenario = reader->scenario;
    const bool on_fabric = draft->fault.changes & (FAULT_SETTINGS | FAULT_GROW);
    const uint32_t total =
        scenario->fault_count + draft->ports.count + draft->switches.count + draft->nodes.count + on_fabric;
    const char *problem = what_is_wrong(entry, draft);

    if (problem)
        return reader_refuse(reader, entry, "%s", problem);
    if (total > MAX_EVENTS)
        return reader_refuse(reader, entry, "the events pass the limit of %d", MAX_EVENTS);
    if (!ARRAY_RESERVE(scenario->faults, scenario->fault_capacity, total))
        return error_out_of_memory(reader->error);
    if (on_fabric)
        scenario->faults[scenario->fault_count++] = draft->fault;
    add_each(scenario, draft, &draft->ports, &draft->fault.port);
    add_each(scenario, draft, &draft->switches, &draft->fault.device);
    add_each(scenario, draft, &draft->nodes, &draft->fault.node);
    return true;
}

bool read_events(struct reader *reader, const struct value *section)
{
    struct scenario *scenario = reader->scenario;
    bool ok = reader_expect_list(reader, section, "{at: 5ms, link: node0001/0, state: down}");

    for (uint32_t i = 0; ok && i < section->count; i++) {
        const struct value *entry = section->members[i].value;
        struct draft draft = {.fault = {.port = NO_INDEX,
                                        .device = NO_INDEX,
                                        .node = NO_INDEX,
                                        .recabling_ps = DEFAULT_RECABLING_PS,
                                        .changes = changes_in(entry, event_keys)}};

        ok = reader_read_map(reader, entry, "an event", event_keys, &draft) &&
             add_faults(reader, entry, &draft);
        while (ok && scenario->fault_entries.count < scenario->fault_count)
            ok = index_list_add(&scenario->fault_entries, i) || error_out_of_memory(reader->error);
        index_list_free(&draft.ports);
        index_list_free(&draft.switches);
        index_list_free(&draft.nodes);
    }
    return ok;
}
