#include "fabric-model/analysis/failures.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/analysis/tiers.h"

/* Positions in the search's order of NICs, up to but not including `end`. */
struct range {
    uint32_t first, end;
};

/* A switch, by its device, or after all the devices a NIC. */
struct visit {
    uint32_t order;     /* from 1; 0 until it is found */
    uint32_t low;       /* the earliest order that its subtree reaches without the link to its parent */
    uint32_t entry;     /* its own port on that link; NO_INDEX at a root */
    uint32_t next_port; /* counted from its first */
    uint32_t root;
    struct range nics; /* of its subtree */
};

struct node_tally {
    uint32_t linked_nics;
    uint32_t lost_nics; /* in the failure of this number */
    uint32_t failure;
};

struct failures {
    const struct fabric *fabric;
    struct capacity *capacity;
    struct visit *visits;
    uint32_t *node_at; /* of each NIC, in the search's order */
    struct node_tally *nodes;
    uint32_t visited, placed_nics, islands, judged;
};

/* NO_INDEX for a port of an adapter that belongs to no node. */
static uint32_t vertex_of(const struct fabric *fabric, uint32_t port)
{
    const struct port *end = &fabric->ports[port];

    if (fabric->devices[end->device].kind == DEVICE_SWITCH)
        return end->device;
    return end->nic == NO_INDEX ? NO_INDEX : fabric->device_count + end->nic;
}

/* The vertex's next port, or NO_INDEX after its last. */
static uint32_t take_port(struct failures *failures, uint32_t vertex)
{
    const struct fabric *fabric = failures->fabric;
    const uint32_t number = failures->visits[vertex].next_port++;

    if (vertex >= fabric->device_count)
        return number == 0 ? fabric->nics[vertex - fabric->device_count].port : NO_INDEX;
    return number < fabric->devices[vertex].port_count ? fabric->devices[vertex].first_port + number
                                                       : NO_INDEX;
}

static void enter(struct failures *failures, uint32_t vertex, uint32_t entry, uint32_t root)
{
    const struct fabric *fabric = failures->fabric;
    const uint32_t order = ++failures->visited;

    failures->visits[vertex] = (struct visit){
        .order = order, .low = order, .entry = entry, .root = root, .nics.first = failures->placed_nics};
    if (vertex >= fabric->device_count) {
        const struct nic *nic = &fabric->nics[vertex - fabric->device_count];

        failures->node_at[failures->placed_nics++] = nic->node;
        failures->nodes[nic->node].linked_nics += fabric->ports[nic->port].active;
    }
}

static void lower(struct visit *visit, uint32_t order)
{
    visit->low = MIN(order, visit->low);
}

/* Returns its parent, or NO_INDEX. */
static uint32_t leave(struct failures *failures, struct visit *visit)
{
    visit->nics.end = failures->placed_nics;
    if (visit->entry == NO_INDEX)
        return NO_INDEX;

    const uint32_t parent = vertex_of(failures->fabric, failures->fabric->ports[visit->entry].peer);

    lower(&failures->visits[parent], visit->low);
    return parent;
}

/* The vertex beyond a port, if the link is in service. */
static uint32_t beyond(const struct fabric *fabric, uint32_t port)
{
    return fabric->ports[port].active ? vertex_of(fabric, fabric->ports[port].peer) : NO_INDEX;
}

static void search(struct failures *failures, uint32_t root)
{
    const struct fabric *fabric = failures->fabric;

    enter(failures, root, NO_INDEX, root);
    for (uint32_t vertex = root; vertex != NO_INDEX;) {
        struct visit *visit = &failures->visits[vertex];
        const uint32_t port = take_port(failures, vertex);
        const uint32_t far = port == NO_INDEX || port == visit->entry ? NO_INDEX : beyond(fabric, port);

        if (port == NO_INDEX) {
            vertex = leave(failures, visit);
        } else if (far != NO_INDEX && failures->visits[far].order) {
            lower(visit, failures->visits[far].order);
        } else if (far != NO_INDEX) {
            enter(failures, far, fabric->ports[port].peer, root);
            vertex = far;
        }
    }
}

struct failures *failures_create(struct capacity *capacity, struct error *error)
{
    const struct fabric *fabric = capacity->fabric;
    const uint32_t vertex_count = fabric->device_count + fabric->nic_count;
    struct failures *failures = malloc(sizeof *failures);

    if (failures)
        *failures = (struct failures){.fabric = fabric,
                                      .capacity = capacity,
                                      .visits = calloc(vertex_count + 1, sizeof(struct visit)),
                                      .node_at = calloc(fabric->nic_count + 1, sizeof(uint32_t)),
                                      .nodes = calloc(fabric->node_count + 1, sizeof(struct node_tally))};
    if (!failures || !failures->visits || !failures->node_at || !failures->nodes) {
        failures_destroy(failures);
        (void)error_out_of_memory(error);
        return NULL;
    }
    for (uint32_t vertex = 0; vertex < vertex_count; vertex++) {
        const uint32_t placed = failures->placed_nics;

        if (!failures->visits[vertex].order &&
            (vertex >= fabric->device_count || fabric->devices[vertex].kind == DEVICE_SWITCH))
            search(failures, vertex);
        failures->islands += failures->placed_nics > placed;
    }
    return failures;
}

void failures_destroy(struct failures *failures)
{
    if (!failures)
        return;
    free(failures->visits);
    free(failures->node_at);
    free(failures->nodes);
    free(failures);
}

uint32_t failures_island_count(const struct failures *failures)
{
    return failures->islands;
}

static uint32_t size_of(struct range range)
{
    return range.end - range.first;
}

static void cut_off(struct failures *failures, struct range nics, struct failure *failure)
{
    failure->nics_cut_off += size_of(nics);
    for (uint32_t i = nics.first; i < nics.end; i++) {
        struct node_tally *node = &failures->nodes[failures->node_at[i]];

        node->lost_nics = node->failure == failures->judged ? node->lost_nics + 1 : 1;
        node->failure = failures->judged;
        failure->nodes_cut_off += node->lost_nics == node->linked_nics;
    }
}

/* Adds up the cost when these subtrees lose their links to the rest of the island. */
static void split(struct failures *failures, struct range island, const struct range *subtrees,
                  uint32_t count, struct failure *failure)
{
    struct range largest = {0};
    uint32_t rest = size_of(island);
    bool tied = false;

    for (uint32_t i = 0; i < count; i++) {
        rest -= size_of(subtrees[i]);
        if (size_of(subtrees[i]) >= size_of(largest)) {
            tied = size_of(subtrees[i]) == size_of(largest);
            largest = subtrees[i];
        }
    }
    failures->judged++;
    if (size_of(island) < 2)
        return;
    if (rest > size_of(largest) && rest > 1) {
        for (uint32_t i = 0; i < count; i++)
            cut_off(failures, subtrees[i], failure);
    } else if (size_of(largest) > rest && size_of(largest) > 1 && !tied) {
        cut_off(failures, (struct range){island.first, largest.first}, failure);
        cut_off(failures, (struct range){largest.end, island.end}, failure);
    } else {
        cut_off(failures, island, failure);
    }
}

/* The child of the search that hangs from the far end of this port's link, or NULL. */
static const struct visit *child_at(const struct failures *failures, uint32_t port)
{
    const uint32_t far = beyond(failures->fabric, port);

    if (far == NO_INDEX || failures->visits[far].entry != failures->fabric->ports[port].peer)
        return NULL;
    return &failures->visits[far];
}

struct failure failure_of_link(struct failures *failures, uint32_t port)
{
    struct failure failure = {.place = port, .capacity_lost = capacity_share_of(failures->capacity, port, 1)};
    const struct visit *child = child_at(failures, port);

    if (!child)
        child = child_at(failures, failures->fabric->ports[port].peer);
    if (child && child->low == child->order)
        split(failures, failures->visits[child->root].nics, &child->nics, 1, &failure);
    return failure;
}

struct failure failure_of_switch(struct failures *failures, uint32_t device)
{
    const struct device *failed = &failures->fabric->devices[device];
    const struct visit *visit = &failures->visits[device];
    struct failure failure = {
        .place = device,
        .capacity_lost = capacity_share_of(failures->capacity, failed->first_port, failed->port_count)};
    struct range subtrees[MAX_DEVICE_PORTS];
    uint32_t count = 0;

    for (uint32_t i = 0; i < failed->port_count; i++) {
        const struct visit *child = child_at(failures, failed->first_port + i);

        if (child && child->low >= visit->order)
            subtrees[count++] = child->nics;
    }
    split(failures, failures->visits[visit->root].nics, subtrees, count, &failure);
    return failure;
}

struct failure failure_worse(struct failure first, struct failure second)
{
    if (first.place == NO_INDEX || second.place == NO_INDEX)
        return first.place == NO_INDEX ? second : first;
    if (first.nodes_cut_off != second.nodes_cut_off)
        return first.nodes_cut_off > second.nodes_cut_off ? first : second;
    if (first.nics_cut_off != second.nics_cut_off)
        return first.nics_cut_off > second.nics_cut_off ? first : second;
    return first.capacity_lost >= second.capacity_lost ? first : second;
}

struct failure failures_worst_link(struct failures *failures, uint32_t tier)
{
    const struct fabric *fabric = failures->fabric;
    struct failure worst = {.place = NO_INDEX};

    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (fabric_port_leads_cable(fabric, port) && fabric->ports[port].active &&
            tier_of_cable(fabric, port) == tier)
            worst = failure_worse(worst, failure_of_link(failures, port));
    return worst;
}

struct failure failures_worst_switch(struct failures *failures, uint32_t tier)
{
    const struct fabric *fabric = failures->fabric;
    struct failure worst = {.place = NO_INDEX};

    for (uint32_t i = 0; i < fabric->device_count; i++)
        if (fabric->devices[i].kind == DEVICE_SWITCH && fabric->devices[i].up &&
            fabric->devices[i].tier == tier)
            worst = failure_worse(worst, failure_of_switch(failures, i));
    return worst;
}
