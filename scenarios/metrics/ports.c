/* Port counters as the results name them: in JSON for the ports that matter, and in CSV for all. */
#include "scenarios/metrics/ports.h"

#include <inttypes.h>
#include <stddef.h>

#include "fabric-model/formats/quote.h"

static const struct column {
    const char *name;
    size_t offset;
    bool is_error;
} columns[] = {
    {"xmit_bytes", offsetof(struct port_counters, xmit_bytes), false},
    {"xmit_packets", offsetof(struct port_counters, xmit_packets), false},
    {"xmit_wait", offsetof(struct port_counters, xmit_wait), false},
    {"discards", offsetof(struct port_counters, xmit_discards), true},
    {"rcv_bytes", offsetof(struct port_counters, rcv_bytes), false},
    {"rcv_packets", offsetof(struct port_counters, rcv_packets), false},
    {"rcv_errors", offsetof(struct port_counters, rcv_errors), true},
    {"relay_errors", offsetof(struct port_counters, relay_errors), true},
    {"symbol_errors", offsetof(struct port_counters, symbol_errors), true},
    {"link_downed", offsetof(struct port_counters, link_downed), true},
    {"marked_packets", offsetof(struct port_counters, marked_packets), false},
    {"cnps_sent", offsetof(struct port_counters, cnps_sent), false},
    {"cnps_handled", offsetof(struct port_counters, cnps_handled), false},
    {"xmit_pauses", offsetof(struct port_counters, xmit_pauses), false},
    {"rcv_pauses", offsetof(struct port_counters, rcv_pauses), false},
};

const char *port_counter_name(uint32_t counter)
{
    return counter < ARRAY_LENGTH(columns) ? columns[counter].name : NULL;
}

uint64_t port_counter(const struct port_counters *counters, uint32_t counter)
{
    return *(const uint64_t *)((const char *)counters + columns[counter].offset);
}

void port_counters_subtract(struct port_counters *counters, const struct port_counters *earlier)
{
    for (uint32_t i = 0; i < ARRAY_LENGTH(columns); i++)
        *(uint64_t *)((char *)counters + columns[i].offset) -= port_counter(earlier, i);
}

/* Does nothing for a port that counted nothing. */
static bool add_port(json_t *ports, const struct fabric *fabric, uint32_t port,
                     const struct port_counters *counters, bool errors_only)
{
    char name[PORT_NAME_BYTES];
    bool counted = false;

    for (uint32_t i = 0; i < ARRAY_LENGTH(columns); i++)
        counted |= port_counter(counters, i) && (columns[i].is_error || !errors_only);
    if (!counted)
        return true;

    json_t *entry = json_object();
    bool ok = json_object_set_new(ports, fabric_port_name(fabric, port, name), entry) == 0;

    for (uint32_t i = 0; ok && i < ARRAY_LENGTH(columns); i++) {
        const json_int_t value = (json_int_t)port_counter(counters, i);

        if (!errors_only || (columns[i].is_error && value))
            ok = json_object_set_new_nocheck(entry, columns[i].name, json_integer(value)) == 0;
    }
    return ok;
}

static json_t *list_ports(const struct fabric *fabric, const struct port_counters *counters, bool errors_only)
{
    json_t *ports = json_object();

    for (uint32_t i = 0; ports && i < (errors_only ? fabric->port_count : fabric->nic_count); i++) {
        const uint32_t port = errors_only ? i : fabric->nics[i].port;

        if (!add_port(ports, fabric, port, &counters[port], errors_only)) {
            json_decref(ports);
            return NULL;
        }
    }
    return ports;
}

json_t *ports_used(const struct fabric *fabric, const struct port_counters *counters)
{
    return list_ports(fabric, counters, false);
}

json_t *ports_with_errors(const struct fabric *fabric, const struct port_counters *counters)
{
    return list_ports(fabric, counters, true);
}

void ports_write_csv(const struct fabric *fabric, const struct port_counters *counters, struct text *out)
{
    char name[PORT_NAME_BYTES];

    text_print(out, "port,peer,state,gbps");
    for (uint32_t i = 0; i < ARRAY_LENGTH(columns); i++)
        text_print(out, ",%s", columns[i].name);
    text_print(out, "\n");
    for (uint32_t index = 0; index < fabric->port_count; index++) {
        const struct port *port = &fabric->ports[index];

        if (port->peer == NO_INDEX)
            continue;
        quote_csv(out, fabric_port_name(fabric, index, name));
        text_print(out, ",");
        quote_csv(out, fabric_port_name(fabric, port->peer, name));
        text_print(out, ",%s,%g", port->active ? "up" : "down", (double)port->rate_bps / 1e9);
        for (uint32_t i = 0; i < ARRAY_LENGTH(columns); i++)
            text_print(out, ",%" PRIu64, port_counter(&counters[index], i));
        text_print(out, "\n");
    }
}
