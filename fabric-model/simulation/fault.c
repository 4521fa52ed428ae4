#include "fabric-model/simulation/fault.h"

#include <string.h>

#include "fabric-model/base/time.h"

bool fault_fits(const struct fault *fault, const struct fabric *fabric)
{
    if (fault->port != NO_INDEX)
        return fault->port < fabric->port_count;
    if (fault->device != NO_INDEX)
        return fault->device < fabric->device_count;
    return fault->node == NO_INDEX || fault->node < fabric->node_count;
}

uint32_t fault_port_count(const struct fault *fault, const struct fabric *fabric)
{
    if (!fault_fits(fault, fabric))
        return 0;
    if (fault->port != NO_INDEX)
        return 1;
    if (fault->device != NO_INDEX)
        return fabric->devices[fault->device].port_count;
    return fault->node == NO_INDEX ? 0 : fabric->nodes[fault->node].nic_count;
}

uint32_t fault_port(const struct fault *fault, const struct fabric *fabric, uint32_t position)
{
    if (fault->port != NO_INDEX)
        return fault->port;
    if (fault->device != NO_INDEX)
        return fabric->devices[fault->device].first_port + position;
    return fabric->nics[fabric->nodes[fault->node].first_nic + position].port;
}

static void change_slot(struct pcie_slot *slot, struct pcie_slot change)
{
    if (change.generation)
        slot->generation = change.generation;
    if (change.width)
        slot->width = change.width;
}

static void change_link(const struct fault *fault, struct fabric *fabric, uint32_t port)
{
    if (fault_sets_state(fault) && fault->device == NO_INDEX)
        fabric_link_enable(fabric, port, fault->up);
    if (fault->changes & FAULT_WIDTH)
        fabric_link_set_width(fabric, port, fault->width);
    if (fault->changes & FAULT_RATE)
        fabric_link_set_rate(fabric, port, fault->rate_bps);
    if (fault->changes & FAULT_LOSS)
        fabric_link_set_loss(fabric, port, fault->loss);
    if (fault->changes & FAULT_BIT_ERRORS)
        fabric_link_set_bit_errors(fabric, port, fault->bit_error_rate);
    if (fault->changes & FAULT_DELAY)
        fabric_link_set_latency(fabric, port, time_after(fabric->settings.link_latency_ps, fault->delay_ps));
    if (fault->changes & FAULT_PCIE)
        change_slot(&fabric->nics[fabric->ports[port].nic].pcie, fault->pcie);
}

static void change_settings(const struct fault *fault, struct fabric_settings *settings)
{
    const struct fabric_settings *wanted = &fault->settings;

    if (fault->changes & FAULT_ROUTING)
        settings->routing = wanted->routing;
    if (fault->changes & FAULT_CONGESTION_CONTROL)
        settings->congestion_control = wanted->congestion_control;
    if (fault->changes & FAULT_LANES) {
        settings->lane_count = wanted->lane_count;
        settings->priority_lanes = wanted->priority_lanes;
        memcpy(settings->lane_of_sl, wanted->lane_of_sl, sizeof settings->lane_of_sl);
        memcpy(settings->lane_weights, wanted->lane_weights, sizeof settings->lane_weights);
    }
}

void fault_apply(const struct fault *fault, struct fabric *fabric)
{
    if (!fault_fits(fault, fabric))
        return;
    change_settings(fault, &fabric->settings);
    if (fault_sets_state(fault) && fault->device != NO_INDEX)
        fabric_switch_enable(fabric, fault->device, fault->up);
    if (fault->changes & FAULT_GPUDIRECT)
        fabric->nodes[fault->node].host.gpudirect = fault->host.gpudirect;
    if (fault->changes & FAULT_SLOWDOWN)
        fabric->nodes[fault->node].host.slowdown = fault->host.slowdown;
    for (uint32_t i = 0; i < fault_port_count(fault, fabric); i++) {
        const uint32_t port = fault_port(fault, fabric, i);

        if (fabric->ports[port].peer != NO_INDEX)
            change_link(fault, fabric, port);
    }
}

uint64_t fault_advance(struct fault *fault)
{
    if (!(fault->changes & FAULT_FLAP) || (fault->up && --fault->flap.count == 0))
        return TIME_NEVER;
    fault->changes = FAULT_FLAP;
    fault->rerouted = false;
    fault->up = !fault->up;
    return fault->up ? fault->flap.down_ps : fault->flap.period_ps - fault->flap.down_ps;
}

uint64_t fault_last_ps(const struct fault *fault)
{
    if (!(fault->changes & FAULT_FLAP))
        return fault->at_ps;
    return time_after(fault->at_ps, (fault->flap.count - 1) * fault->flap.period_ps + fault->flap.down_ps);
}
