/* Each switch is examined by itself; then a root that merely leads to an overloaded NIC is moved there. */
#include "fabric-model/diagnosis/roots.h"

#include <math.h>
#include <stdlib.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/inflows.h"
#include "fabric-model/diagnosis/load.h"
#include "fabric-model/routing/path.h"

/* A feeder is a port that sends into the switch. An output can cause its wait only if the output was sending
 * or waiting for this share of that time. */
#define LEAST_COVERED_SHARE 0.8
/* An output that waited for this share of a feeder's wait is a branch of the tree, not its root. */
#define PASSED_ON_SHARE 0.3
/* Outputs that score this share of the busiest are roots too. */
#define NEAR_BUSIEST_SHARE 0.95
/* An input and an output whose bytes differ by less than this share may carry one stream. */
#define SAME_BYTES_TOLERANCE 0.02
/* A NIC in a collective or a permutation receives what it sends. This many times more suggests an incast. */
#define INCAST_RATIO 1.1
/* A root moves to a NIC's link that is this share as busy, and may take this share of its traffic. */
#define ONWARD_SHARE 0.9
/* A port that marks or drops these shares of its packets is a root. */
#define LEAST_MARKED_SHARE 0.02
#define LEAST_DISCARDED_SHARE 0.001

enum {
    LEAST_PACKETS = 16,      /* marked or discarded */
    ROUTE_LOOKUPS = 1 << 20, /* shared among the roots that may lead to a NIC */
};

struct output {
    uint32_t port;
    double busy_ps, wait_ps;
    bool waits;
    bool single_stream; /* an input that never waited brought just what it sent */
};

struct root_search {
    struct inquiry *inquiry;
    uint32_t *root_of_port; /* the root's index plus 1 */
    struct output outputs[MAX_DEVICE_PORTS];
    uint32_t output_count;
};

static uint32_t nic_behind(const struct fabric *fabric, uint32_t port)
{
    return fabric->ports[fabric->ports[port].peer].nic;
}

/* Whether the jobs send enough at once to the NIC behind the port to account for the delay. */
static bool is_known_incast(const struct inquiry *inquiry, uint32_t port, double delay_ps)
{
    const uint32_t nic = nic_behind(inquiry->fabric, port);

    return nic != NO_INDEX && inflow_explains(&inquiry->inflows[nic], delay_ps);
}

static bool may_be_root(const struct inquiry *inquiry, uint32_t port, double delay_ps)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);

    if (inquiry->blamed[port] || !counters->xmit_bytes)
        return false;
    if (nic_behind(inquiry->fabric, port) == NO_INDEX)
        return port_joins_switches(inquiry->fabric, port);
    return is_known_incast(inquiry, port, delay_ps) ||
           (!inquiry->traffic_known &&
            (double)counters->xmit_bytes >= INCAST_RATIO * (double)counters->rcv_bytes);
}

static void add_root(struct root_search *search, uint32_t port, uint32_t witness, bool waited)
{
    struct inquiry *inquiry = search->inquiry;
    const struct root root = {port, witness, waited, false, load_busy_ps(inquiry, port)};

    if (search->root_of_port[port]) {
        struct root *known = &inquiry->roots[search->root_of_port[port] - 1];

        if (waited && known->waited && load_wait_ps(inquiry, witness) > load_wait_ps(inquiry, known->witness))
            *known = root;
    } else if (ARRAY_RESERVE(inquiry->roots, inquiry->root_capacity, inquiry->root_count + 1)) {
        inquiry->roots[inquiry->root_count++] = root;
        search->root_of_port[port] = inquiry->root_count;
    } else {
        inquiry->out_of_memory = true;
    }
}

/* Routes never turn back, nor rise again once they have fallen. */
static bool may_turn(const struct fabric *fabric, uint32_t feeder, uint32_t output)
{
    const uint32_t next = fabric->ports[output].peer;
    const uint32_t tier = port_device(fabric, output)->tier;

    return fabric->ports[next].device != fabric->ports[feeder].device &&
           (port_device(fabric, feeder)->tier <= tier || port_device(fabric, next)->tier <= tier);
}

static bool may_feed(const struct inquiry *inquiry, uint32_t feeder, uint32_t output)
{
    const uint32_t nic = nic_behind(inquiry->fabric, output);

    return may_turn(inquiry->fabric, feeder, output) &&
           (nic == NO_INDEX ||
            (load_may_carry(inquiry, feeder, nic) && inflow_may_come_by(inquiry, nic, feeder)));
}

/* A stream that has a link to itself keeps it as busy as an incast would. */
static void match_single_stream(struct root_search *search, uint32_t feeder)
{
    const double bytes = (double)inquiry_counters(search->inquiry, feeder)->xmit_bytes;
    double least_gap = SAME_BYTES_TOLERANCE * bytes;
    struct output *best = NULL;

    for (struct output *output = search->outputs; output < search->outputs + search->output_count; output++) {
        const double gap = fabs((double)inquiry_counters(search->inquiry, output->port)->xmit_bytes - bytes);

        if (gap < least_gap && !output->single_stream && !output->waits &&
            may_feed(search->inquiry, feeder, output->port)) {
            least_gap = gap;
            best = output;
        }
    }
    if (best)
        best->single_stream = true;
}

static double root_score(const struct output *output)
{
    return output->single_stream ? output->busy_ps / 2 : output->busy_ps;
}

static void trace_feeder(struct root_search *search, uint32_t feeder)
{
    const struct inquiry *inquiry = search->inquiry;
    const double wait_ps = load_wait_ps(inquiry, feeder);
    const struct output *candidates[MAX_DEVICE_PORTS];
    uint32_t count = 0;
    double most = 0;
    bool explained = false;

    for (const struct output *output = search->outputs; output < search->outputs + search->output_count;
         output++) {
        const bool branch = output->waits && output->wait_ps >= PASSED_ON_SHARE * wait_ps;
        const bool blamed = inquiry->blamed[output->port];

        if (output->busy_ps + output->wait_ps < LEAST_COVERED_SHARE * wait_ps ||
            !(blamed || branch || may_be_root(inquiry, output->port, wait_ps)) ||
            !may_feed(inquiry, feeder, output->port))
            continue;
        if (blamed || branch) {
            explained = true;
        } else if (is_known_incast(inquiry, output->port, wait_ps)) {
            explained = true;
            add_root(search, output->port, feeder, true);
        } else {
            candidates[count++] = output;
            most = fmax(most, root_score(output));
        }
    }
    for (uint32_t i = 0; i < count && !explained; i++)
        if (root_score(candidates[i]) >= NEAR_BUSIEST_SHARE * most)
            add_root(search, candidates[i]->port, feeder, true);
}

static bool marks_or_drops(const struct inquiry *inquiry, uint32_t port)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);
    const double packets = (double)counters->xmit_packets;

    return (double)counters->marked_packets >= fmax(LEAST_PACKETS, LEAST_MARKED_SHARE * packets) ||
           (double)counters->xmit_discards >= fmax(LEAST_PACKETS, LEAST_DISCARDED_SHARE * packets);
}

static void examine_switch(struct root_search *search, const struct device *device)
{
    const struct inquiry *inquiry = search->inquiry;
    const struct port *ports = inquiry->fabric->ports;
    uint32_t waiting[MAX_DEVICE_PORTS];
    uint32_t waiting_count = 0;

    search->output_count = 0;
    for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
        if (ports[port].peer == NO_INDEX)
            continue;

        const struct output output = {port, load_busy_ps(inquiry, port), load_wait_ps(inquiry, port),
                                      load_waits(inquiry, port), false};

        search->outputs[search->output_count++] = output;
        if (!output.waits && marks_or_drops(inquiry, port) && may_be_root(inquiry, port, 0))
            add_root(search, port, port, false);
        if (load_waits(inquiry, ports[port].peer))
            waiting[waiting_count++] = ports[port].peer;
    }
    for (uint32_t i = 0; i < search->output_count && waiting_count > 0; i++)
        if (!load_waits(inquiry, ports[search->outputs[i].port].peer))
            match_single_stream(search, ports[search->outputs[i].port].peer);
    for (uint32_t i = 0; i < waiting_count; i++)
        trace_feeder(search, waiting[i]);
}

static int busiest_first(const void *one, const void *other)
{
    const struct root *first = one;
    const struct root *second = other;

    if (first->busy_ps != second->busy_ps)
        return first->busy_ps > second->busy_ps ? -1 : 1;
    return (first->port > second->port) - (first->port < second->port);
}

/* Whether the routes and the counters both let nearly all of a port's traffic go on to one last port. */
static bool leads_to(const struct inquiry *inquiry, uint32_t port, uint32_t last)
{
    const uint32_t nic = nic_behind(inquiry->fabric, last);
    const double least_bytes = ONWARD_SHARE * (double)inquiry_counters(inquiry, port)->xmit_bytes;

    if (!load_may_carry(inquiry, port, nic))
        return false;
    for (uint32_t hop = 0; hop < MAX_PATH_PORTS && port != last; hop++) {
        const uint32_t next = fabric_peer_switch(inquiry->fabric, port);
        uint32_t exits[MAX_DEVICE_PORTS];
        const uint32_t count = next == NO_INDEX ? 0 : load_exits(inquiry, next, nic, exits);
        double bytes = 0;

        for (uint32_t i = 0; i < count; i++) {
            bytes += (double)inquiry_counters(inquiry, exits[i])->xmit_bytes;
            if (i == 0 ||
                inquiry_counters(inquiry, exits[i])->xmit_bytes > inquiry_counters(inquiry, port)->xmit_bytes)
                port = exits[i];
        }
        if (bytes < least_bytes)
            return false;
    }
    return port == last;
}

/* An incast whose senders merge early queues where they merge, so no port waits for its last link.
 */
static void move_to_receivers(struct root_search *search, struct root *receivers)
{
    struct inquiry *inquiry = search->inquiry;
    const struct fabric *fabric = inquiry->fabric;
    const uint32_t root_count = inquiry->root_count;
    uint32_t count = 0;

    for (uint32_t nic = 0; nic < fabric->nic_count; nic++) {
        const uint32_t port = fabric->ports[fabric->nics[nic].port].peer;

        if (fabric_peer_switch(fabric, fabric->nics[nic].port) != NO_INDEX && may_be_root(inquiry, port, 0))
            receivers[count++] = (struct root){.port = port, .busy_ps = load_busy_ps(inquiry, port)};
    }
    qsort(receivers, count, sizeof *receivers, busiest_first);
    for (uint32_t i = 0; i < root_count; i++) {
        const struct root root = inquiry->roots[i];

        for (uint32_t at = 0; at < count && at <= ROUTE_LOOKUPS / root_count; at++) {
            if (nic_behind(fabric, root.port) != NO_INDEX ||
                receivers[at].busy_ps < ONWARD_SHARE * root.busy_ps)
                break;
            if (may_be_root(inquiry, receivers[at].port, root_delay_ps(inquiry, &root)) &&
                leads_to(inquiry, root.port, receivers[at].port)) {
                inquiry->roots[i].explained = true;
                add_root(search, receivers[at].port, root.witness, root.waited);
                break;
            }
        }
    }
}

static void drop_explained(struct inquiry *inquiry)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < inquiry->root_count; i++) {
        const struct root root = inquiry->roots[i];

        if (!root.explained && !(inquiry->disturbed && port_joins_switches(inquiry->fabric, root.port)))
            inquiry->roots[kept++] = root;
    }
    inquiry->root_count = kept;
}

static bool any_congestion(const struct inquiry *inquiry)
{
    for (uint32_t port = 0; inquiry->seen->counters && port < inquiry->fabric->port_count; port++) {
        const struct port_counters *counters = &inquiry->seen->counters[port];

        if (counters->xmit_wait || counters->marked_packets || counters->xmit_discards)
            return true;
    }
    return false;
}

void survey_roots(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;

    if (!any_congestion(inquiry))
        return;

    struct root_search search = {
        .inquiry = inquiry, .root_of_port = inquiry_array(inquiry, fabric->port_count, sizeof(uint32_t))};
    struct root *receivers = inquiry_array(inquiry, fabric->nic_count, sizeof *receivers);

    for (uint32_t device = 0; device < fabric->device_count && !inquiry->out_of_memory; device++)
        if (fabric->devices[device].kind == DEVICE_SWITCH)
            examine_switch(&search, &fabric->devices[device]);
    if (inquiry->root_count > 0 && !inquiry->out_of_memory) {
        if (inquiry->seen->routes)
            move_to_receivers(&search, receivers);
        drop_explained(inquiry);
        qsort(inquiry->roots, inquiry->root_count, sizeof *inquiry->roots, busiest_first);
    }
    free(search.root_of_port);
    free(receivers);
}

double root_delay_ps(const struct inquiry *inquiry, const struct root *root)
{
    const struct port_counters *witness = inquiry_counters(inquiry, root->witness);

    if (root->waited)
        return load_wait_ps(inquiry, root->witness);
    return load_busy_ps(inquiry, root->witness) *
           fmin(1, (double)(witness->marked_packets + witness->xmit_discards) /
                       fmax(1, (double)witness->xmit_packets));
}

void root_describe(const struct inquiry *inquiry, const struct root *root, struct text *text)
{
    const struct port_counters *witness = inquiry_counters(inquiry, root->witness);
    const bool marked = witness->marked_packets > witness->xmit_discards;

    text_print(text, "%s sent %s, which kept it busy for %s", port_label(inquiry->fabric, root->port).text,
               units_size(inquiry_counters(inquiry, root->port)->xmit_bytes).text,
               units_time((uint64_t)root->busy_ps).text);
    if (inquiry->seen->interval_ps)
        text_print(text, " of %s", units_time(inquiry->seen->interval_ps).text);
    text_print(text, root->witness == root->port ? ", and " : ". Behind it, ");
    if (root->waited) {
        load_describe_wait(inquiry, root->witness, text);
    } else {
        if (root->witness != root->port)
            text_print(text, "%s ", port_label(inquiry->fabric, root->witness).text);
        text_print(text, "%s %s packets", marked ? "marked" : "dropped",
                   units_count(marked ? witness->marked_packets : witness->xmit_discards).text);
        if (marked)
            text_print(text, " with %s", inquiry_on_roce(inquiry) ? "ECN" : "FECN");
    }
    text_print(text, ".");
}

uint32_t root_uplink(const struct fabric *fabric, const struct root *root)
{
    const uint32_t peer = fabric->ports[root->port].peer;

    return port_device(fabric, peer)->tier < port_device(fabric, root->port)->tier ? peer : root->port;
}
