/* Ports, and where an address leads. Every address is looked up in the network of the node that gives it. */
#include <errno.h>
#include <string.h>

#include "emulator/node/management.h"
#include "emulator/soft/cm_state.h"
#include "emulator/soft/relay.h"
#include "fabric-model/routing/path.h"

#define LOOPBACK ((struct ipv4_prefix){IPV4(127, 0, 0, 0), 8})

/* Linux's default ip_local_port_range. */
enum {
    FIRST_FREE_PORT = 32768,
    FREE_PORT_COUNT = 60999 - FIRST_FREE_PORT + 1,
};

static uint32_t node_of(const struct cm *cm, const struct interface *interface)
{
    return cm->fabric->nics[interface->nic].node;
}

/* The node with this management address or, when an instance asks, this VPC address. NO_INDEX if there is
 * none. */
static uint32_t named_node(const struct cm *cm, uint32_t asker, uint32_t address)
{
    if (address == 0 || ipv4_prefix_contains(LOOPBACK, address))
        return asker;
    if (tenancy_vpc_interface(cm->tenancy, asker)) {
        const struct networks *vpcs = cm->tenancy->vpcs;
        const struct interface *named =
            networks_interface_at(vpcs, networks_attachment(vpcs, asker, 0)->network, address);
        return named ? node_of(cm, named) : NO_INDEX;
    }
    const uint32_t node = address - management_address(cm->networks, asker) + asker;
    return node < cm->fabric->node_count ? node : NO_INDEX;
}

/* The rail with this address, or else the first rail of the node that it names. NULL when there is neither.
 */
static const struct interface *find_rail(const struct cm_id *id, uint32_t address)
{
    const struct cm *cm = id->client->cm;
    const struct interface *own = networks_attachment(cm->networks, id->client->node, 0);

    if (!own)
        return NULL;
    const struct interface *rail = networks_interface_at(cm->networks, own->network, address);
    if (rail)
        return rail;
    const uint32_t node = named_node(cm, id->client->node, address);
    rail = node == NO_INDEX ? NULL : networks_attachment(cm->networks, node, 0);
    return rail && rail->network == own->network ? rail : NULL;
}

/* As a routing table chooses: the rail in the destination's subnet, or else the first. */
static const struct interface *choose_source(const struct cm_id *id, const struct interface *destination)
{
    const struct cm *cm = id->client->cm;
    const uint32_t node = id->client->node;

    if (node_of(cm, destination) == node)
        return destination;
    for (uint32_t number = 0; networks_attachment(cm->networks, node, number); number++)
        if (networks_attachment(cm->networks, node, number)->subnet == destination->subnet)
            return networks_attachment(cm->networks, node, number);
    return networks_attachment(cm->networks, node, 0);
}

/* Returns the rail's device as a route counts them. */
static uint32_t place_endpoint(const struct cm *cm, const struct interface *rail,
                               struct cm_endpoint *endpoint, struct wire_device *device)
{
    const uint32_t node = node_of(cm, rail);
    uint32_t number = 0;

    while (networks_attachment(cm->networks, node, number) != rail)
        number++;
    relay_describe_device(cm->relay, node, number, device);
    endpoint->address = rail->address;
    endpoint->lid = device->lid;
    /* RoCE's last GID is the address's, in version 2. */
    memcpy(endpoint->gid, device->gids[device->roce ? device->gid_count - 1 : 0], sizeof endpoint->gid);
    return number + 1;
}

static void attach(struct cm_id *id, const struct interface *rail)
{
    struct wire_device device;

    id->route.device = place_endpoint(id->client->cm, rail, &id->route.local, &device);
    id->route.partition_key = device.pkeys[0];
}

/* The first id on the node, other than `id` itself, that holds this port for this address and passes the
 * test. */
static struct cm_id *find_holder(const struct cm_id *id, uint32_t node, const struct cm_endpoint *wanted,
                                 bool (*test)(const struct cm_id *id, const struct cm_id *holder))
{
    const struct cm *cm = id->client->cm;

    for (struct cm_client *client = LIST_FIRST(&cm->clients); client; client = LIST_NEXT(client, link)) {
        if (client->node != node)
            continue;
        for (struct cm_id *holder = LIST_FIRST(&client->ids); holder; holder = LIST_NEXT(holder, link)) {
            const struct cm_endpoint *held = &holder->route.local;
            if (holder != id && holder->holds_port && holder->port_space == id->port_space &&
                held->port == wanted->port &&
                (!held->address || !wanted->address || held->address == wanted->address) && test(id, holder))
                return holder;
        }
    }
    return NULL;
}

static bool excludes(const struct cm_id *id, const struct cm_id *holder)
{
    return !id->shares_port || !holder->shares_port;
}

static bool listens(const struct cm_id *id, const struct cm_id *holder)
{
    (void)id;
    return holder->state == CM_LISTENING;
}

static bool is_taken(const struct cm_id *id, const struct cm_endpoint *wanted)
{
    return find_holder(id, id->client->node, wanted, excludes) != NULL;
}

struct cm_id *cm_find_listener(const struct cm_id *id)
{
    const struct interface *rail = find_rail(id, id->route.remote.address);

    return rail ? find_holder(id, node_of(id->client->cm, rail), &id->route.remote, listens) : NULL;
}

static bool choose_port(const struct cm_id *id, struct cm_endpoint *wanted)
{
    const uint32_t start = random_below(&id->client->cm->random, FREE_PORT_COUNT);

    for (uint32_t i = 0; i < FREE_PORT_COUNT; i++) {
        wanted->port = (uint16_t)(FIRST_FREE_PORT + (start + i) % FREE_PORT_COUNT);
        if (!is_taken(id, wanted))
            return true;
    }
    return false;
}

/* As in Linux, a loopback address binds to no device, and holds its port on all of them. */
static int bind_to(struct cm_id *id, uint32_t address, uint16_t port)
{
    const bool is_any = address == 0 || ipv4_prefix_contains(LOOPBACK, address);
    const struct interface *rail = is_any ? NULL : find_rail(id, address);

    if (!is_any && (!rail || node_of(id->client->cm, rail) != id->client->node))
        return EADDRNOTAVAIL;
    struct cm_endpoint wanted = {.address = rail ? rail->address : 0, .port = port};
    if (port && is_taken(id, &wanted))
        return EADDRINUSE;
    if (!port && !choose_port(id, &wanted))
        return EADDRNOTAVAIL;
    if (rail)
        attach(id, rail);
    id->route.local.port = wanted.port;
    id->holds_port = true;
    id->state = CM_BOUND;
    return 0;
}

int cm_bind(struct cm_id *id, const struct cm_message *request)
{
    return bind_to(id, request->route.local.address, request->route.local.port);
}

/* A listener shares its port with nobody. */
int cm_listen(struct cm_id *id, const struct cm_message *request)
{
    const bool shared = id->shares_port;
    const int failure = id->state == CM_IDLE ? bind_to(id, 0, 0) : 0;

    (void)request;
    if (failure)
        return failure;
    id->shares_port = false;
    if (is_taken(id, &id->route.local)) {
        id->shares_port = shared;
        return EADDRINUSE;
    }
    id->state = CM_LISTENING;
    return 0;
}

int cm_resolve_address(struct cm_id *id, const struct cm_message *request)
{
    const int failure = id->state == CM_IDLE ? cm_bind(id, request) : 0;
    const struct interface *destination = find_rail(id, request->route.remote.address);
    struct wire_device device;

    if (failure)
        return failure;
    if (!destination) {
        cm_report(id, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT); /* as when ARP gets no answer */
        return 0;
    }
    if (!id->route.device)
        attach(id, choose_source(id, destination));
    place_endpoint(id->client->cm, destination, &id->route.remote, &device);
    id->route.remote.port = request->route.remote.port;
    id->state = CM_ADDRESS_RESOLVED;
    cm_report(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    return 0;
}

int cm_resolve_route(struct cm_id *id, const struct cm_message *request)
{
    (void)request;
    id->state = CM_ROUTE_RESOLVED;
    cm_report(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
    return 0;
}

void cm_mirror_route(struct cm_id *passive, const struct cm_id *active)
{
    attach(passive, find_rail(active, active->route.remote.address));
    passive->route.local.port = active->route.remote.port;
    passive->route.remote = active->route.local;
}

static bool leads(const struct cm *cm, uint32_t from_nic, uint32_t to_nic)
{
    struct path path;

    if (from_nic == to_nic)
        return true;
    if (!relay_admits(cm->relay, 0, from_nic, to_nic) ||
        !path_find(&path, cm->fabric, cm->pacer->simulation->routes, from_nic, to_nic, 0))
        return false;
    for (uint32_t hop = 0; hop < path.length; hop++)
        if (!cm->fabric->ports[path.ports[hop]].active)
            return false;
    return true;
}

bool cm_path_is_alive(const struct cm_id *id)
{
    const struct cm *cm = id->client->cm;
    const struct interface *near = find_rail(id, id->route.local.address);
    const struct interface *far = find_rail(id, id->route.remote.address);

    return near && far && leads(cm, near->nic, far->nic) && leads(cm, far->nic, near->nic);
}
