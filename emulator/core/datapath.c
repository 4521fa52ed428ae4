#include "emulator/core/datapath.h"

#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"

enum node_state nodes_state(const struct nodes *nodes, uint32_t node)
{
    return nodes->datapath->node_state(nodes->state, node);
}

void nodes_vacate(struct nodes *nodes, uint32_t node, const char *reason)
{
    nodes->datapath->vacate(nodes->state, node, reason);
}

uint64_t nodes_read_counters(const struct nodes *nodes, struct port_counters *values)
{
    struct simulation *simulation = nodes->pacer->simulation;
    if (nodes->datapath->read_counters)
        return nodes->datapath->read_counters(nodes->state, values);
    memcpy(values, simulation_counters(simulation), simulation->fabric->port_count * sizeof *values);
    return simulation->timeline.now_ps;
}

void nodes_describe_rates(const struct nodes *nodes, struct text *text)
{
    const struct fabric *fabric = nodes->pacer->simulation->fabric;
    uint64_t divisor = nodes->datapath->rate_divisor;
    if (divisor == 1) {
        text_print(text, "real programs run over %s, at the links' true rates", nodes->datapath->name);
        return;
    }
    uint64_t fastest_bps = 0;
    for (uint32_t nic = 0; nic < fabric->nic_count; nic++)
        fastest_bps = MAX(fastest_bps, fabric->ports[fabric->nics[nic].port].rate_bps);
    text_print(text, "while real programs run over %s, link rates are divided by %s: %s carries %s",
               nodes->datapath->name, units_count(divisor).text, units_rate(fastest_bps).text,
               units_rate(fastest_bps / divisor).text);
}
