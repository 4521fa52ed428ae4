/* A fabric as JSON, with a line for each node, switch and cable. */
#include "fabric-model/formats/format.h"

#include <inttypes.h>

#include "fabric-model/formats/quote.h"

static void start_item(struct text *out, const char *first_key)
{
    const bool is_first = out->length > 0 && out->bytes[out->length - 1] == '[';

    text_print(out, "%s\n    {\"%s\": ", is_first ? "" : ",", first_key);
}

static void write_node(const struct fabric *fabric, uint32_t node, struct text *out)
{
    struct hierarchy_path path;

    fabric_node_path(fabric, node, &path);
    start_item(out, "name");
    quote_json(out, path.names[LEVEL_NODE]);
    for (uint32_t level = LEVEL_FABRIC; level < LEVEL_NODE; level++) {
        text_print(out, "%s", level == LEVEL_FABRIC ? ", \"path\": [" : ", ");
        quote_json(out, path.names[level]);
    }
    text_print(out, "], \"nics\": %u", fabric->nodes[node].nic_count);
    if (hardware_has_racks(&fabric->hardware))
        text_print(out, ", \"rack\": \"%s\"", fabric_rack_name(fabric, node, path.names[LEVEL_SU]));
    text_print(out, "}");
}

static void write_switch(const struct device *device, struct text *out)
{
    start_item(out, "name");
    quote_json(out, device->name);
    text_print(out,
               ", \"guid\": \"0x%016" PRIx64 "\", \"tier\": %u, \"ports\": %u, \"up\": %s, \"description\": ",
               device->guid, device->tier, device->port_count, device->up ? "true" : "false");
    quote_json(out, device->description);
    text_print(out, "}");
}

static void write_link(const struct fabric *fabric, uint32_t port, struct text *out)
{
    const struct port *near = &fabric->ports[port];
    char name[PORT_NAME_BYTES];

    start_item(out, "ends");
    text_print(out, "[");
    quote_json(out, fabric_port_name(fabric, port, name));
    text_print(out, ", ");
    quote_json(out, fabric_port_name(fabric, near->peer, name));
    text_print(out, "], \"gbps\": %g, \"speed\": \"%s\", \"width\": %u, \"up\": %s}",
               (double)near->rate_bps / 1e9, link_speed_name(near->speed), near->width,
               near->active ? "true" : "false");
}

static bool write_json(const struct fabric *fabric, struct text *out, struct error *error)
{
    text_print(out, "{\n  \"version\": 1,\n  \"name\": ");
    quote_json(out, fabric->name);
    text_print(out, ",\n  \"link_layer\": \"%s\",\n  \"nodes\": [",
               fabric->settings.link_layer == LINK_LAYER_ROCE ? "roce" : "infiniband");
    for (uint32_t i = 0; i < fabric->node_count; i++)
        write_node(fabric, i, out);
    text_print(out, "\n  ],\n  \"switches\": [");
    for (uint32_t i = 0; i < fabric->device_count; i++)
        if (fabric->devices[i].kind == DEVICE_SWITCH)
            write_switch(&fabric->devices[i], out);
    text_print(out, "\n  ],\n  \"links\": [");
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (fabric_port_leads_cable(fabric, port))
            write_link(fabric, port, out);
    text_print(out, "\n  ]\n}\n");
    return !out->failed || error_out_of_memory(error);
}

const struct fabric_format fabric_format_json = {"json", .write = write_json};
