/*
 * There is no forwarding table, only a byte for each pair of a switch and a leaf: 0.7 MB for 2,048 eight-rail
 * nodes and 58 MB for 20,480. A port is picked among the shortest up/down routes as D-mod-K routing picks it
 * (Zahavi, CCIT report 776, 2010): NICs are numbered leaf by leaf, and each tier takes the next digit of the
 * destination's number. The numbers and digits depend on the cabling alone, not on what is up, so a failure
 * moves only the routes that it breaks.
 */
#include "fabric-model/routing/routes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/routing/distances.h"
#include "fabric-model/routing/switch_graph.h"
#include "fabric-model/routing/tables.h"

struct destination {
    uint32_t row;  /* of its switch in the distances; NO_INDEX when it is cabled to none */
    uint32_t port; /* of that switch */
    uint32_t number;
};

struct routes {
    struct switch_graph graph;
    struct destination *destinations; /* by NIC */
    uint32_t *dividers;               /* by vertex: the digits that the tiers below have used up */
    struct index_list targets;        /* by row: the vertices that have NICs */
    uint8_t *distances;
    const struct forwarding_tables *tables;
};

static bool number_nics_of(struct routes *routes, const struct fabric *fabric, uint32_t vertex,
                           uint32_t *next)
{
    const struct device *device = &fabric->devices[routes->graph.vertices[vertex].device];
    const uint32_t first = *next;

    for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
        const uint32_t peer = fabric->ports[port].peer;

        if (peer != NO_INDEX && fabric->ports[peer].nic != NO_INDEX)
            routes->destinations[fabric->ports[peer].nic] =
                (struct destination){.row = routes->targets.count, .port = port, .number = (*next)++};
    }
    return *next == first || index_list_add(&routes->targets, vertex);
}

/* Leaves under the same parents get consecutive numbers: parents list their children, then come the rest. */
static bool number_nics(struct routes *routes, const struct fabric *fabric)
{
    const struct switch_graph *graph = &routes->graph;
    uint32_t next = 0;

    for (uint32_t nic = 0; nic < fabric->nic_count; nic++)
        routes->destinations[nic].row = NO_INDEX;
    for (uint32_t i = 0; i < graph->vertex_count; i++) {
        const struct vertex *parent = &graph->vertices[i];
        const struct graph_cable *cables = &graph->cables[parent->first_cable];

        for (uint32_t j = 0; j < parent->cable_count; j++) {
            const bool starts_bundle = j == 0 || cables[j].to != cables[j - 1].to;

            if (starts_bundle && graph->vertices[cables[j].to].first_parent == i &&
                !number_nics_of(routes, fabric, cables[j].to, &next))
                return false;
        }
        if (parent->first_parent == NO_INDEX && !number_nics_of(routes, fabric, i, &next))
            return false;
    }
    return true;
}

static void find_dividers(struct routes *routes, uint32_t nic_count)
{
    const struct switch_graph *graph = &routes->graph;

    for (uint32_t i = 0; i < graph->vertex_count; i++)
        routes->dividers[i] = 1;
    for (uint32_t i = 0; i < graph->vertex_count; i++) {
        const struct vertex *child = &graph->vertices[i];
        const uint64_t product = (uint64_t)routes->dividers[i] * child->parent_count;
        const uint32_t divider = (uint32_t)MIN(product, nic_count);

        for (uint32_t j = 0; j < child->parent_count; j++) {
            uint32_t *above = &routes->dividers[graph->uplinks[child->first_uplink + j].to];

            if (*above < divider)
                *above = divider;
        }
    }
}

static const uint8_t *distances_to(const struct routes *routes, uint32_t row)
{
    return &routes->distances[(size_t)row * routes->graph.vertex_count];
}

static bool reaches_all_it_can(const struct routes *routes)
{
    const struct vertex *vertices = routes->graph.vertices;
    const uint32_t *targets = routes->targets.items;

    for (uint32_t to = 0; to < routes->targets.count; to++) {
        const uint8_t *distances = distances_to(routes, to);

        for (uint32_t from = 0; from < routes->targets.count; from++)
            if (distances[targets[from]] == DISTANCE_UNREACHABLE &&
                vertices[targets[from]].component == vertices[targets[to]].component)
                return false;
    }
    return true;
}

static bool measure(struct routes *routes)
{
    return distances_compute(&routes->graph, routes->targets.items, routes->targets.count, routes->distances);
}

static bool fill(struct routes *routes, const struct fabric *fabric)
{
    if (!switch_graph_build(&routes->graph, fabric))
        return false;
    routes->destinations = calloc(fabric->nic_count + 1, sizeof *routes->destinations);
    routes->dividers = calloc(routes->graph.vertex_count + 1, sizeof *routes->dividers);
    if (!routes->destinations || !routes->dividers || !number_nics(routes, fabric))
        return false;
    find_dividers(routes, fabric->nic_count);
    routes->distances = calloc(routes->targets.count + 1, routes->graph.vertex_count + 1);
    if (!routes->distances || !measure(routes))
        return false;
    /* Ranking by tier strands two leaves that are joined only through a third. */
    return reaches_all_it_can(routes) ||
           (switch_graph_rank_from_roots(&routes->graph, fabric) && measure(routes));
}

struct routes *routes_compute(const struct fabric *fabric, struct error *error)
{
    struct routes *routes = calloc(1, sizeof *routes);

    if (routes && fill(routes, fabric))
        return routes;
    routes_destroy(routes);
    (void)error_out_of_memory(error);
    return NULL;
}

void routes_destroy(struct routes *routes)
{
    if (!routes)
        return;
    switch_graph_free(&routes->graph);
    index_list_free(&routes->targets);
    free(routes->destinations);
    free(routes->dividers);
    free(routes->distances);
    free(routes);
}

void routes_use_tables(struct routes *routes, const struct forwarding_tables *tables)
{
    routes->tables = tables;
}

bool routes_have_tables(const struct routes *routes)
{
    return routes->tables != NULL;
}

/* A packet at a switch, on its way to a NIC. */
struct hop {
    const struct switch_graph *graph;
    const struct vertex *at;
    const uint8_t *distances;
    uint8_t distance;
    uint8_t rises; /* DISTANCE_RISES or 0 */
};

static struct hop hop_at(const struct routes *routes, uint32_t vertex, const struct destination *to)
{
    struct hop hop = {.graph = &routes->graph, .distance = DISTANCE_UNREACHABLE};

    if (vertex != NO_INDEX && to->row != NO_INDEX) {
        hop.at = &routes->graph.vertices[vertex];
        hop.distances = distances_to(routes, to->row);
        hop.distance = hop.distances[vertex];
        hop.rises = hop.distance & DISTANCE_RISES;
    }
    return hop;
}

static bool is_nearer(const struct hop *hop, uint32_t vertex)
{
    return (hop->distances[vertex] | hop->rises) == hop->distance - DISTANCE_HOP;
}

/* Lists the cables to the next switches on shortest routes. One that is down shows as NO_INDEX. */
static uint32_t list_cables(const struct hop *hop, uint32_t ports[MAX_DEVICE_PORTS])
{
    const struct vertex *at = hop->at;
    const struct bundle *bundle =
        &hop->graph->bundles[at->first_bundle + (hop->rises ? at->falling_count : 0)];
    const struct bundle *end = bundle + (hop->rises ? at->rising_count : at->falling_count);
    uint32_t count = 0;

    for (; bundle < end; bundle++)
        if (is_nearer(hop, bundle->to))
            for (uint32_t i = 0; i < bundle->cable_count; i++)
                ports[count++] = hop->graph->cables[bundle->first_cable + i].port;
    return count;
}

static uint32_t keep_live(uint32_t *ports, uint32_t count)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < count; i++)
        if (ports[i] != NO_INDEX)
            ports[kept++] = ports[i];
    return kept;
}

/* Destinations that lost the same cable differ in the next digit; those that lost different ones, in this. */
static uint32_t pick_detour(uint32_t *ports, uint32_t count, uint32_t digits, uint32_t base)
{
    const uint32_t live = keep_live(ports, count);

    return live ? ports[(digits / base + digits % base) % live] : NO_INDEX;
}

static uint32_t pick_uplink(const struct hop *hop, uint32_t digits)
{
    const struct graph_cable *uplink =
        &hop->graph->uplinks[hop->at->first_uplink + digits % hop->at->uplink_count];
    uint32_t ports[MAX_DEVICE_PORTS];

    if (uplink->port != NO_INDEX && is_nearer(hop, uplink->to) &&
        hop->graph->vertices[uplink->to].rank > hop->at->rank)
        return uplink->port;
    return pick_detour(ports, list_cables(hop, ports), digits, hop->at->uplink_count);
}

static uint32_t pick_cable(const struct hop *hop, uint32_t digits)
{
    uint32_t ports[MAX_DEVICE_PORTS];
    const uint32_t count = list_cables(hop, ports);

    if (count == 0)
        return NO_INDEX;
    return ports[digits % count] != NO_INDEX ? ports[digits % count]
                                             : pick_detour(ports, count, digits, count);
}

uint32_t routes_port(const struct routes *routes, uint32_t device, uint32_t to_nic)
{
    if (routes->tables)
        return tables_port(routes->tables, device, to_nic);

    const uint32_t vertex = routes->graph.vertex_of_device[device];
    const struct destination *to = &routes->destinations[to_nic];
    const struct hop hop = hop_at(routes, vertex, to);

    if (hop.distance == DISTANCE_UNREACHABLE)
        return NO_INDEX;
    if (hop.distance == 0)
        return to->port;

    const uint32_t digits = to->number / routes->dividers[vertex];

    return hop.rises && hop.at->uplink_count ? pick_uplink(&hop, digits) : pick_cable(&hop, digits);
}

uint32_t routes_choices(const struct routes *routes, uint32_t device, uint32_t to_nic,
                        uint32_t ports[MAX_DEVICE_PORTS])
{
    if (routes->tables) {
        ports[0] = tables_port(routes->tables, device, to_nic);
        return ports[0] != NO_INDEX;
    }

    const struct destination *to = &routes->destinations[to_nic];
    const struct hop hop = hop_at(routes, routes->graph.vertex_of_device[device], to);

    if (hop.distance == DISTANCE_UNREACHABLE)
        return 0;
    if (hop.distance == 0) {
        ports[0] = to->port;
        return 1;
    }
    return keep_live(ports, list_cables(&hop, ports));
}
