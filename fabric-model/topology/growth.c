#include "fabric-model/topology/growth.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/topology/comparison.h"
#include "fabric-model/topology/design.h"

/* Appends a device like one of another fabric. */
static bool add_device(struct fabric *fabric, const struct device *model, struct error *error)
{
    return (model->kind == DEVICE_SWITCH
                ? fabric_add_switch(fabric, model->name, model->guid, model->port_count, error)
                : fabric_add_adapter(fabric, model->guid, model->port_count, error)) != NO_INDEX;
}

/* `ports` says which port of the fabric each of the model's is. */
static bool add_nodes(struct fabric *fabric, const struct fabric *model, const uint32_t *ports,
                      struct error *error)
{
    struct index_list own = {0};
    bool ok = true;

    while (ok && fabric->node_count < model->node_count) {
        const struct node *node = &model->nodes[fabric->node_count];

        own.count = 0;
        for (uint32_t nic = node->first_nic; ok && nic < node->first_nic + node->nic_count; nic++)
            ok = index_list_add(&own, ports[model->nics[nic].port]) || error_out_of_memory(error);
        ok = ok && fabric_add_node(fabric, node->name, own.items, own.count, error) != NO_INDEX;
    }
    index_list_free(&own);
    return ok;
}

/* Adds the devices that have no ports in `ports` yet, and then the nodes. */
static bool add_equipment(struct fabric *fabric, const struct fabric *model, uint32_t *ports,
                          struct error *error)
{
    for (const struct device *device = model->devices; device < model->devices + model->device_count;
         device++) {
        if (ports[device->first_port] != NO_INDEX)
            continue;
        for (uint32_t i = 0; i < device->port_count; i++)
            ports[device->first_port + i] = fabric->port_count + i;
        if (!add_device(fabric, device, error))
            return false;
    }
    return add_nodes(fabric, model, ports, error);
}

static void follow_groups(struct fabric *fabric, const struct fabric *model, const uint32_t *ports)
{
    for (const struct device *device = model->devices; device < model->devices + model->device_count;
         device++) {
        struct device *own = &fabric->devices[fabric->ports[ports[device->first_port]].device];

        own->tier = device->tier;
        own->pod = device->pod;
        own->su = device->su;
        own->plane = device->plane;
    }
    for (uint32_t node = 0; node < model->node_count; node++) {
        fabric->nodes[node].pod = model->nodes[node].pod;
        fabric->nodes[node].su = model->nodes[node].su;
    }
    for (uint32_t nic = 0; nic < model->nic_count; nic++)
        fabric->nics[nic].plane = model->nics[nic].plane;
    fabric->plane_count = model->plane_count;
    fabric->pod_count = model->pod_count;
    fabric->su_count = model->su_count;
}

static void unplug(struct port *port)
{
    *port = (struct port){
        .device = port->device, .peer = NO_INDEX, .nic = port->nic, .lid = port->lid, .guid = port->guid};
}

/* `wanted` gives each port's peer in the end. */
static bool pull_cables(struct fabric *fabric, const uint32_t *wanted, struct index_list *recabled)
{
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (fabric->ports[port].peer == NO_INDEX || fabric->ports[port].peer == wanted[port])
            continue;
        unplug(&fabric->ports[port]);
        if (recabled && !index_list_add(recabled, port))
            return false;
    }
    return true;
}

static bool recable(struct fabric *fabric, const struct fabric *model, const uint32_t *ports,
                    struct index_list *recabled)
{
    uint32_t *wanted = indices_create(fabric->port_count);

    for (uint32_t i = 0; wanted && i < model->port_count; i++)
        if (model->ports[i].peer != NO_INDEX)
            wanted[ports[i]] = ports[model->ports[i].peer];

    const bool ok = wanted && pull_cables(fabric, wanted, recabled);

    for (uint32_t i = 0; ok && i < model->port_count; i++) {
        const struct port *cable = &model->ports[i];

        if (cable->peer == NO_INDEX || fabric->ports[ports[i]].peer != NO_INDEX)
            continue;
        fabric_connect(fabric, ports[i], wanted[ports[i]], cable->speed, cable->width);
        fabric->ports[ports[i]].nominal_bps = cable->nominal_bps;
        fabric_link_set_rate(fabric, ports[i], cable->rate_bps);
    }
    free(wanted);
    return ok;
}

static bool check_switches(const struct fabric *fabric, const struct fabric *model, struct error *error)
{
    for (const struct device *own = fabric->devices; own < fabric->devices + fabric->device_count; own++) {
        const uint32_t twin = own->name ? name_map_get(&model->switch_names, own->name) : NO_INDEX;

        if (twin != NO_INDEX && model->devices[twin].port_count != own->port_count)
            return error_set(error, ERROR_INPUT,
                             "%u nodes need %s to have %u ports, and it has %u; build the fabric with "
                             "grow_to: %u",
                             model->node_count, own->name, model->devices[twin].port_count, own->port_count,
                             model->node_count);
    }
    return true;
}

/* Planes of one switch each have no ports left for uplinks. */
static bool check_nodes(const struct fabric *fabric, const struct fabric *model, struct error *error)
{
    for (uint32_t node = 0; node < fabric->node_count; node++)
        if (fabric->nodes[node].su != model->nodes[node].su)
            return error_set(
                error, ERROR_INPUT,
                "%u nodes need %s on other leaves, as its own have no ports left for spines; build "
                "the fabric with grow_to: %u",
                model->node_count, fabric->nodes[node].name, model->node_count);
    return true;
}

static bool grow_into(struct fabric *fabric, const struct fabric *model, struct index_list *recabled,
                      struct error *error)
{
    uint32_t *ports = indices_create(model->port_count);

    if (!ports)
        return error_out_of_memory(error);
    for (uint32_t port = 0; port < model->port_count; port++)
        ports[port] = fabric_twin_port(model, port, fabric);

    const bool ok = add_equipment(fabric, model, ports, error) &&
                    (recable(fabric, model, ports, recabled) || error_out_of_memory(error));

    if (ok)
        follow_groups(fabric, model, ports);
    free(ports);
    return ok;
}

bool fabric_grow(struct fabric *fabric, uint32_t node_count, struct index_list *recabled, struct error *error)
{
    if (!fabric->design)
        return error_set(error, ERROR_INPUT,
                         "an imported fabric has no design to grow by; build one from a preset instead");
    if (node_count <= fabric->node_count)
        return true;

    struct fabric_design design = *fabric->design;

    design.nodes = node_count;
    if (design.grow_to < node_count)
        design.grow_to = node_count;

    struct fabric *model = fabric_build(fabric->name, &design, &fabric->settings, error);
    const bool ok = model && check_switches(fabric, model, error) && check_nodes(fabric, model, error) &&
                    grow_into(fabric, model, recabled, error);

    fabric_destroy(model);
    return ok;
}

static bool copy_state(struct fabric *copy, const struct fabric *fabric, struct error *error)
{
    for (uint32_t i = 0; i < fabric->device_count; i++) {
        const struct device *device = &fabric->devices[i];
        struct device *own = &copy->devices[i];

        if (device->description && !fabric_describe(copy, i, device->description, error))
            return false;
        own->product = device->product;
        own->lid = device->lid;
        own->up = device->up;
    }
    for (uint32_t i = 0; i < fabric->port_count; i++)
        copy->ports[i] = fabric->ports[i];
    for (uint32_t i = 0; i < fabric->nic_count; i++)
        copy->nics[i] = fabric->nics[i];
    for (uint32_t i = 0; i < fabric->node_count; i++) {
        copy->nodes[i].host = fabric->nodes[i].host;
        copy->nodes[i].instance = fabric->nodes[i].instance;
        copy->nodes[i].hardware = fabric->nodes[i].hardware;
    }
    copy->hardware = fabric->hardware;
    return !fabric->design || fabric_keep_design(copy, fabric->design, error);
}

struct fabric *fabric_copy(const struct fabric *fabric, struct error *error)
{
    uint32_t *ports = indices_create(fabric->port_count);
    struct fabric *copy =
        ports || error_out_of_memory(error) ? fabric_create(fabric->name, &fabric->settings, error) : NULL;

    if (copy && add_equipment(copy, fabric, ports, error) && copy_state(copy, fabric, error)) {
        follow_groups(copy, fabric, ports);
    } else {
        fabric_destroy(copy);
        copy = NULL;
    }
    free(ports);
    return copy;
}
