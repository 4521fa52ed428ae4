/*
 * Each kind of remedy, written as changes to a scenario's keys. This reads the scenario's events, as a
 * diagnosis never does, because to repair a link is to leave out the events that broke it.
 */
#include "scenarios/diagnose/recipes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/diagnosis.h"
#include "scenarios/json/fields.h"

enum {
    CABLE_CHANGES = FAULT_STATE | FAULT_WIDTH | FAULT_RATE | FAULT_LOSS | FAULT_BIT_ERRORS | FAULT_FLAP,
};

static json_t *fabric_key(const struct draft *draft, const char *key)
{
    return json_object_get(json_object_get(draft->subject->keys, "fabric"), key);
}

static const json_t *job_key(const struct draft *draft, const char *key)
{
    return json_object_get(json_array_get(json_object_get(draft->subject->keys, "jobs"), draft->job), key);
}

static const struct job_spec *job_of(const struct draft *draft)
{
    return &draft->subject->scenario->jobs[draft->job];
}

/* A path reaches a job by its name only if that was written, and holds nothing that a path gives a meaning.
 */
static void set_job_key(struct draft *draft, const char *key, json_t *value)
{
    const char *name = job_of(draft)->name;
    const char *text = json_string_value(value);

    if (!text)
        push(&draft->set, NULL);
    else if (job_key(draft, "name") && !strpbrk(name, ".="))
        push(&draft->set, json_sprintf("jobs.%s.%s=%s", name, key, text));
    else
        push(&draft->set, json_sprintf("jobs.%u.%s=%s", draft->job, key, text));
    json_decref(value);
}

static void set_job_number(struct draft *draft, const char *key, uint64_t number)
{
    set_job_key(draft, key, json_sprintf("%" PRIu64, number));
}

static const char *place_at(const struct draft *draft, size_t index)
{
    return json_string_value(json_array_get(draft->places, index));
}

static bool is_at(const struct fabric *fabric, const struct fault *target, uint32_t port)
{
    const struct port *end = &fabric->ports[port];

    return port == target->port || end->device == target->device ||
           (end->nic != NO_INDEX && fabric->nics[end->nic].node == target->node);
}

static bool touches(const struct fabric *fabric, const struct fault *fault, const struct fault *target)
{
    for (uint32_t i = 0; i < fault_port_count(fault, fabric); i++) {
        const uint32_t port = fault_port(fault, fabric, i);
        const uint32_t peer = fabric->ports[port].peer;

        if (is_at(fabric, target, port) || (peer != NO_INDEX && is_at(fabric, target, peer)))
            return true;
    }
    return false;
}

static void describe_places(struct draft *draft, const char *verb)
{
    const size_t count = json_array_size(draft->places);

    text_print(&draft->description, "%s %s", verb, place_at(draft, 0));
    if (count == 2)
        text_print(&draft->description, " and %s", place_at(draft, 1));
    else if (count > 2)
        text_print(&draft->description, " and %zu more", count - 1);
}

static bool touches_any_place(const struct draft *draft, const struct fault *fault)
{
    for (size_t i = 0; i < json_array_size(draft->places); i++)
        if (touches(draft->fabric, fault, &draft->targets[i]))
            return true;
    return false;
}

/* An event goes as a whole, so the description owns up when that undoes more than was asked. */
static void drop_events(struct draft *draft, uint32_t changes)
{
    const struct scenario *scenario = draft->subject->scenario;
    bool undoes_more = false;

    for (uint32_t first = 0, end = 0; first < scenario->fault_count; first = end) {
        const uint32_t entry = scenario->fault_entries.items[first];
        uint32_t hits = 0;

        for (; end < scenario->fault_count && scenario->fault_entries.items[end] == entry; end++)
            hits +=
                (scenario->faults[end].changes & changes) && touches_any_place(draft, &scenario->faults[end]);
        if (hits) {
            push(&draft->drop, json_integer(entry));
            undoes_more |= hits < end - first || (scenario->faults[first].changes & ~changes);
        }
    }
    if (undoes_more)
        text_print(&draft->description, ", and undo the rest of the same event");
}

static void append_event(struct draft *draft, const char *key, json_t *value)
{
    json_t *event = json_pack("{ss so}", "link", place_at(draft, 0), key, value);
    char text[PORT_NAME_BYTES * 8];
    const size_t length = event ? json_dumpb(event, text, sizeof text, 0) : 0;

    push(&draft->set,
         length && length <= sizeof text ? json_sprintf(APPEND_EVENT "%.*s", (int32_t)length, text) : NULL);
    json_decref(event);
}

static uint64_t fastest_on_device(const struct fabric *fabric, uint32_t port)
{
    const struct device *device = &fabric->devices[fabric->ports[port].device];
    uint64_t rate_bps = 0;

    for (uint32_t i = device->first_port; i < device->first_port + device->port_count; i++)
        if (fabric->ports[i].peer != NO_INDEX && fabric->ports[i].rate_bps > rate_bps)
            rate_bps = fabric->ports[i].rate_bps;
    return rate_bps;
}

/* A link that no event slowed was slow in the dump. It gets the rate of the fastest at either of its ends. */
static void repair(struct draft *draft)
{
    const struct fabric *fabric = draft->fabric;
    const uint32_t port = draft->targets[0].port;

    describe_places(draft, "Repair");
    drop_events(draft, CABLE_CHANGES);
    if (json_array_size(draft->drop) || port == NO_INDEX)
        return;

    const uint64_t near_bps = fastest_on_device(fabric, port);
    const uint64_t far_bps = fastest_on_device(fabric, fabric->ports[port].peer);
    const uint64_t rate_bps = near_bps > far_bps ? near_bps : far_bps;

    if (rate_bps > fabric->ports[port].rate_bps)
        append_event(draft, "rate", json_sprintf("%gGb/s", (double)rate_bps / 1e9));
}

static void disable_link(struct draft *draft)
{
    text_print(&draft->description, "Route round the link at %s", place_at(draft, 0));
    drop_events(draft, CABLE_CHANGES);
    append_event(draft, "state", json_string("down"));
}

static void full_pcie(struct draft *draft)
{
    const struct pcie_slot slot = draft->fabric->settings.pcie;

    if (slot.generation || slot.width) {
        text_print(&draft->description, "Give the NICs full PCIe slots");
        /* Removing the key would leave a preset's in force. */
        push(&draft->set, json_string(fabric_key(draft, "pcie") ? "fabric.pcie=" : "fabric.pcie=x16"));
    } else {
        describe_places(draft, "Give a full PCIe slot to");
    }
    drop_events(draft, FAULT_PCIE);
}

static void gpudirect(struct draft *draft)
{
    if (draft->fabric->settings.host.gpudirect) {
        describe_places(draft, "Turn GPUDirect on at");
    } else {
        text_print(&draft->description, "Turn GPUDirect on");
        push(&draft->set, json_string("fabric.gpudirect=on"));
    }
    drop_events(draft, FAULT_GPUDIRECT);
}

static void replace_host(struct draft *draft)
{
    if (draft->fabric->settings.host.slowdown > 1) {
        text_print(&draft->description, "Bring the hosts up to speed");
        push(&draft->set, json_string("fabric.slowdown=1"));
    } else {
        describe_places(draft, "Mend or replace the host of");
    }
    drop_events(draft, FAULT_SLOWDOWN);
}

static void change_fabric(struct draft *draft, bool is_change, const char *description, const char *setting)
{
    text_print(&draft->description, "%s", description);
    if (is_change)
        push(&draft->set, json_string(setting));
}

static void adaptive_routing(struct draft *draft)
{
    change_fabric(draft, draft->fabric->settings.routing != ROUTING_ADAPTIVE, "Route adaptively",
                  "fabric.routing=adaptive");
}

static void congestion_control(struct draft *draft)
{
    change_fabric(draft, !draft->fabric->settings.congestion_control, "Turn congestion control on",
                  "fabric.congestion_control=on");
}

static void lossless(struct draft *draft)
{
    change_fabric(draft, draft->fabric->settings.lossy, "Turn PFC on", "fabric.pfc=on");
}

static bool is_ratio_one(const json_t *ratio)
{
    return json_number_value(ratio) == 1 ||
           (json_is_string(ratio) && !strcmp(json_string_value(ratio), "1:1"));
}

/* A ratio, or one for each tier. */
static bool is_one_to_one(json_t *ratio)
{
    const char *tier = NULL;
    json_t *member = NULL;
    bool all = json_is_object(ratio);

    json_object_foreach (ratio, tier, member)
        all &= is_ratio_one(member);
    return all || is_ratio_one(ratio);
}

/* A leaf that has no room for as many uplinks as hosts is exchanged for a larger one. */
static void non_blocking(struct draft *draft)
{
    json_t *ratio = fabric_key(draft, "oversubscription");
    const json_int_t ports = 2 * json_integer_value(fabric_key(draft, "nodes_per_su"));
    const json_int_t radix = json_integer_value(fabric_key(draft, "radix"));

    change_fabric(draft, ratio ? !is_one_to_one(ratio) : draft->places && !fabric_key(draft, "import"),
                  "Build the fabric non-blocking", "fabric.oversubscription=1");
    if (json_array_size(draft->set) && radix && radix < ports)
        push(&draft->set, json_sprintf("fabric.radix=%" JSON_INTEGER_FORMAT, ports));
}

static void own_lane(struct draft *draft)
{
    text_print(&draft->description, "Give %s a lane of its own", job_of(draft)->name);
    set_job_number(draft, "sl", draft->value);
}

static void pack(struct draft *draft)
{
    const struct job_spec *spec = job_of(draft);

    text_print(&draft->description, "Pack %s into the fewest SUs", spec->name);
    if (job_key(draft, "placement"))
        set_job_key(draft, "placement", json_string("pack"));
    else if (spec->nodes.count)
        set_job_number(draft, "nodes", spec->nodes.count);
}

static void depth(struct draft *draft)
{
    text_print(&draft->description, "Keep %" PRIu64 " messages of %s in flight", draft->value,
               job_of(draft)->name);
    set_job_number(draft, "depth", draft->value);
}

static void qps(struct draft *draft)
{
    text_print(&draft->description, "Spread %s over %" PRIu64 " queue pairs", job_of(draft)->name,
               draft->value);
    set_job_number(draft, "qps", draft->value);
}

/* The job moves the same bytes, as near as whole messages allow. */
static void message_size(struct draft *draft)
{
    const struct job_spec *spec = job_of(draft);
    const struct job_traffic traffic = job_spec_traffic(spec, draft->fabric);
    const double count =
        round((double)traffic.message_count * (double)traffic.message_bytes / (double)draft->value);

    text_print(&draft->description, "Send %s in messages of %s", spec->name, units_size(draft->value).text);
    set_job_number(draft, "size", draft->value);
    if (traffic.message_count > 1)
        set_job_number(draft, "count", count > 1 ? (uint64_t)count : 1);
}

static void mtu(struct draft *draft)
{
    text_print(&draft->description, "Raise the MTU of %s to %" PRIu64, job_of(draft)->name, draft->value);
    if (draft->fabric->settings.mtu_bytes < draft->value)
        push(&draft->set, json_sprintf("fabric.mtu=%" PRIu64, draft->value));
    if (job_key(draft, "mtu"))
        set_job_number(draft, "mtu", draft->value);
}

/* No key moves a cable, so REMEDY_RECABLE has no row. */
const struct recipe recipes[] = {
    {repair, REMEDY_REPAIR, FOR_PLACES},
    {disable_link, REMEDY_DISABLE_LINK, FOR_PLACES},
    {full_pcie, REMEDY_FULL_PCIE, FOR_PLACES},
    {gpudirect, REMEDY_GPUDIRECT, FOR_PLACES},
    {replace_host, REMEDY_REPLACE_HOST, FOR_PLACES},
    {adaptive_routing, REMEDY_ADAPTIVE_ROUTING, FOR_FABRIC},
    {congestion_control, REMEDY_CONGESTION_CONTROL, FOR_FABRIC},
    {lossless, REMEDY_LOSSLESS, FOR_FABRIC},
    {non_blocking, REMEDY_NON_BLOCKING, FOR_FABRIC},
    {own_lane, REMEDY_OWN_LANE, FOR_JOB},
    {pack, REMEDY_PACK, FOR_JOB},
    {depth, REMEDY_DEPTH, FOR_JOB},
    {qps, REMEDY_QPS, FOR_JOB},
    {message_size, REMEDY_MESSAGE_SIZE, FOR_JOB},
    {mtu, REMEDY_MTU, FOR_JOB},
    {0},
};
