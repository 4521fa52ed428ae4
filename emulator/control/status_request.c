/* Describes a testbed. json_pack() fails on a NULL part, so running out of memory surfaces once, at the top.
 */
#include <unistd.h>

#include "emulator/boot/user_data.h"
#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"
#include "emulator/control/requests.h"
#include "fabric-model/analysis/tiers.h"
#include "fabric-model/network/network.h"

/* Takes over both; NULL when either is NULL or memory runs out. */
static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *describe_networks(const struct networks *networks)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < networks->count; i++) {
        const struct network *network = &networks->items[i];
        if (network->name)
            list = append(list, json_pack("{s:s, s:s, s:I}", "name", network->name, "prefix",
                                          ipv4_prefix_name(network->prefix).text, "nodes",
                                          (json_int_t)network->node_count));
    }
    return list;
}

static json_t *describe_rails(struct simulation *simulation, const struct node *node)
{
    const struct port_counters *counters = simulation_counters(simulation);
    json_t *list = json_array();
    for (uint32_t nic = node->first_nic; nic < node->first_nic + node->nic_count; nic++) {
        uint32_t port = simulation->fabric->nics[nic].port;
        const struct port_counters *counted = &counters[port];
        const struct interface *interface = networks_interface_of(simulation->networks, nic);
        if (interface)
            list = append(
                list,
                json_pack("{s:s, s:b, s:I, s:I, s:I, s:I, s:I, s:I}", "address",
                          ipv4_name(interface->address).text, "up", simulation->fabric->ports[port].active,
                          "xmit_bytes", (json_int_t)counted->xmit_bytes, "xmit_packets",
                          (json_int_t)counted->xmit_packets, "rcv_bytes", (json_int_t)counted->rcv_bytes,
                          "rcv_packets", (json_int_t)counted->rcv_packets, "xmit_wait",
                          (json_int_t)counted->xmit_wait, "rcv_errors", (json_int_t)counted->rcv_errors));
    }
    return list;
}

/* Null on a data path that does not know them. */
static json_t *describe_listeners(const struct nodes *nodes, uint32_t node)
{
    if (!nodes->datapath->rdma_cm_ports)
        return json_null();
    struct index_list ports = {0};
    json_t *list = nodes->datapath->rdma_cm_ports(nodes->state, node, &ports) ? json_array() : NULL;
    for (uint32_t i = 0; i < ports.count; i++)
        list = append(list, json_integer(ports.items[i]));
    index_list_free(&ports);
    return list;
}

static json_t *describe_started_nodes(const struct nodes *nodes)
{
    struct simulation *simulation = nodes->pacer->simulation;
    json_t *list = json_array();
    for (uint32_t i = 0; i < simulation->fabric->node_count; i++) {
        const struct node *node = &simulation->fabric->nodes[i];
        enum node_state state = nodes_state(nodes, i);
        const struct network *network = networks_network_of(simulation->networks, node->first_nic);
        if (state != NODE_OFF)
            list = append(list,
                          json_pack("{s:s, s:s, s:s?, s:o, s:o}", "name", node->name, "state",
                                    state == NODE_UP ? "up" : "starting", "network",
                                    network ? network->name : NULL, "rails", describe_rails(simulation, node),
                                    "rdma_cm_ports", describe_listeners(nodes, i)));
    }
    return list;
}

static json_t *describe_machine(const struct fabric *fabric, const struct machine *machine)
{
    const struct node *node = &fabric->nodes[machine->node];
    char pod[MAX_NAME_BYTES];
    char su[MAX_NAME_BYTES];
    json_t *addresses = json_array();
    for (uint32_t i = 0; i < machine->attachment_count; i++)
        addresses = append(addresses, json_string(ipv4_name(machine->attachments[i].address).text));
    return json_pack("{s:s, s:s, s:s, s:[s, s, s], s:s, s:s, s:s?, s:o}", "id", machine->id, "name",
                     machine->name, "node", node->name, "path", fabric->name, fabric_pod_name(node->pod, pod),
                     fabric_su_name(node->su, su), "vpc", machine->vpc, "address",
                     ipv4_name(machine->vpc_interface.address).text, "cluster",
                     *machine->cluster ? machine->cluster : NULL, "cluster_addresses", addresses);
}

static json_t *with_user_data(const struct cloud *cloud, const struct machine *machine, json_t *description)
{
    struct error error;
    if (json_object_set_new(description, "user_data", user_data_describe(cloud, machine, &error)) == 0)
        return description;
    json_decref(description);
    return NULL;
}

static json_t *describe_machines(const struct cloud *cloud, const struct fabric *fabric)
{
    json_t *list = json_array();
    for (uint32_t node = 0; node < fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(cloud->machines, node);
        if (machine)
            list = append(list, with_user_data(cloud, machine, describe_machine(fabric, machine)));
    }
    return list;
}

static json_t *describe_down_links(const struct fabric *fabric)
{
    json_t *list = json_array();
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        uint32_t peer = fabric->ports[port].peer;
        char near[PORT_NAME_BYTES];
        char far[PORT_NAME_BYTES];
        if (peer != NO_INDEX && port < peer && !fabric->ports[port].active)
            list = append(list, json_pack("[s, s]", fabric_port_name(fabric, port, near),
                                          fabric_port_name(fabric, peer, far)));
    }
    return list;
}

static json_t *describe_fabric(const struct fabric *fabric)
{
    return json_pack("{s:s, s:I, s:I, s:o}", "name", fabric->name, "nodes", (json_int_t)fabric->node_count,
                     "switches", (json_int_t)fabric_switch_count(fabric), "down_links",
                     describe_down_links(fabric));
}

static json_t *describe_gpus(const struct nodes *nodes, const struct gpu_model *gpu)
{
    return nodes->gpus ? json_pack("{s:s, s:I}", "name", gpu->name, "per_node", (json_int_t)gpu->per_node)
                       : json_null();
}

static json_t *answer(const struct control_call *call, struct error *error)
{
    const struct cloud *cloud = call->target.cloud;
    const struct nodes *nodes = call->target.nodes;
    const struct simulation *simulation = control_simulation(call);
    json_t *status = json_pack(
        "{s:b, s:i, s:s, s:s?, s:s, s:s, s:I, s:b, s:o, s:o, s:o, s:o, s:o}", "running", true, "pid",
        getpid(), "url", cloud->url, "nebius_endpoint", cloud->grpc_address, "page_url", cloud->page_url,
        "datapath", nodes->datapath->name, "rate_scale", (json_int_t)nodes->datapath->rate_divisor,
        "real_time", nodes->pacer->holds[PACER_REAL_TIME] > 0, "fabric", describe_fabric(simulation->fabric),
        "networks", describe_networks(simulation->networks), "started_nodes", describe_started_nodes(nodes),
        "instances", describe_machines(cloud, simulation->fabric), "gpus",
        describe_gpus(nodes, &simulation->fabric->hardware.gpu));
    if (!status)
        (void)error_out_of_memory(error);
    return status;
}

const struct control_handler status_request = {.name = "status", .answer = answer};
