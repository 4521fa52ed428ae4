#include "scenarios/metrics/event.h"

#include "fabric-model/base/time.h"
#include "fabric-model/routing/policy.h"
#include "scenarios/json/fields.h"

json_t *microseconds_json(uint64_t time_ps)
{
    return number_json((double)time_ps / (double)PS_PER_US);
}

static json_t *describe_slot(struct pcie_slot slot)
{
    if (slot.generation && slot.width)
        return json_sprintf("Gen%u x%u", slot.generation, slot.width);
    return slot.generation ? json_sprintf("Gen%u", slot.generation) : json_sprintf("x%u", slot.width);
}

static void describe_host_changes(json_t **entry, const struct fault *fault)
{
    if (fault->changes & FAULT_PCIE)
        put(entry, "pcie", describe_slot(fault->pcie));
    if (fault->changes & FAULT_GPUDIRECT)
        put(entry, "gpudirect", json_string(fault->host.gpudirect ? "on" : "off"));
    if (fault->changes & FAULT_SLOWDOWN)
        put(entry, "slowdown", number_json(fault->host.slowdown));
}

static json_t *describe_settings(const struct fault *fault)
{
    json_t *settings = json_object();

    if (fault->changes & FAULT_ROUTING)
        put(&settings, "routing", json_string(routing_policies[fault->settings.routing].name));
    if (fault->changes & FAULT_CONGESTION_CONTROL)
        put(&settings, "congestion_control", json_boolean(fault->settings.congestion_control));
    if (fault->changes & FAULT_LANES)
        put(&settings, "lanes", json_integer(fault->settings.lane_count));
    return settings;
}

json_t *event_json(const struct fabric *fabric, const struct fault *fault)
{
    json_t *entry = json_pack("{so}", "at_us", microseconds_json(fault->at_ps));
    char name[PORT_NAME_BYTES];

    if (fault->changes & FAULT_GROW)
        put(&entry, "grow", json_integer(fault->node_count));
    else if (fault->changes & FAULT_SETTINGS)
        put(&entry, "fabric", describe_settings(fault));
    else if (fault->port != NO_INDEX)
        put(&entry, "link", json_string(fabric_port_name(fabric, fault->port, name)));
    else if (fault->device != NO_INDEX)
        put(&entry, "switch", json_string(fabric->devices[fault->device].name));
    else
        put(&entry, "node", json_string(fabric->nodes[fault->node].name));
    if (fault->changes & FAULT_STATE)
        put(&entry, "state", json_string(fault->up ? "up" : "down"));
    if (fault->changes & FAULT_WIDTH)
        put(&entry, "width", json_sprintf("%ux", fault->width));
    if (fault->changes & FAULT_RATE)
        put(&entry, "gbps", number_json((double)fault->rate_bps / 1e9));
    if (fault->changes & FAULT_LOSS)
        put(&entry, "loss", json_real(fault->loss));
    if (fault->changes & FAULT_DELAY)
        put(&entry, "delay_us", microseconds_json(fault->delay_ps));
    if (fault->changes & FAULT_BIT_ERRORS)
        put(&entry, "ber", json_real(fault->bit_error_rate));
    if (fault->changes & FAULT_FLAP)
        put(&entry, "flap",
            json_pack("{so so sI}", "period_us", microseconds_json(fault->flap.period_ps), "down_us",
                      microseconds_json(fault->flap.down_ps), "count", (json_int_t)fault->flap.count));
    describe_host_changes(&entry, fault);
    return entry;
}
