#include "fabric-model/flow/paths.h"

#include <math.h>

#include "fabric-model/flow/sharing.h"
#include "fabric-model/routing/path.h"

/* A flow as it is being laid. */
struct laying {
    struct flow_engine *engine;
    uint32_t flow;
    uint32_t last_hop;
    double capacity; /* the sum of the strands' narrowest pipes */
    struct path_quality *quality;
};

static void count_dead_port(struct flow_engine *engine, uint32_t port)
{
    engine->base.counters[port].xmit_discards += !engine->base.fabric->ports[port].active;
}

static void count_dead_end(struct flow_engine *engine, const struct path *path)
{
    if (path->length > 0)
        engine->base.counters[engine->base.fabric->ports[path->ports[path->length - 1]].peer].relay_errors++;
}

static const struct pipe *pipe_of(const struct flow_engine *engine, uint32_t port)
{
    return &engine->pipes[engine->ports[port].pipe];
}

static const struct tally *burst_of(const struct flow_engine *engine, uint32_t flow)
{
    return &engine->flows[engine->flows[flow].leader].whole;
}

static bool lay_path(struct laying *laying, const struct path *path, bool leads_there, double share)
{
    struct flow_engine *engine = laying->engine;
    const struct tally *whole = burst_of(engine, laying->flow);
    double capacity = INFINITY;
    double loss = 0;

    for (uint32_t i = 0; i < path->length; i++) {
        const struct pipe *pipe = pipe_of(engine, path->ports[i]);

        if (pipe->broken) {
            count_dead_port(engine, path->ports[i]);
            return false;
        }
        capacity = MIN(pipe->capacity, capacity);
        /* Bit errors spare small packets. */
        if (pipe->loss > 0)
            loss += (1 - loss) * fabric_packet_loss(engine->base.fabric, path->ports[i],
                                                    (uint32_t)(whole->bytes / whole->packets));
        laying->last_hop = sharing_add_hop(engine, laying->last_hop,
                                           (struct hop){.pipe = engine->ports[path->ports[i]].pipe,
                                                        .flow = laying->flow,
                                                        .share = (float)share,
                                                        .starts_strand = i == 0});
    }
    if (!leads_there)
        count_dead_end(engine, path);
    engine->flows[laying->flow].is_spread = share < 1;
    laying->capacity += capacity;
    laying->quality->loss += share * loss;
    return leads_there;
}

/* NULL for a flow that keeps to one path. */
static const struct strand *find_spread(struct flow_engine *engine, uint32_t flow)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[flow].spec;

    if (!engine->spreads_packets || engine->flows[flow].is_datagram)
        return NULL;

    const uint32_t leaf = fabric_peer_switch(fabric, fabric->nics[spec->from_nic].port);

    if (leaf == NO_INDEX || fabric_peer_switch(fabric, fabric->nics[spec->to_nic].port) == NO_INDEX)
        return NULL;

    const struct strand *first = spreads_find(engine, leaf, spec->to_nic);

    engine->base.timeline->out_of_memory |= !first;
    return first;
}

static void follow_strand(const struct flow_engine *engine, const struct flow_spec *spec,
                          const struct strand *strand, struct path *path)
{
    const struct fabric *fabric = engine->base.fabric;

    path->length = 0;
    path->ports[path->length++] = fabric->nics[spec->from_nic].port;
    for (uint32_t i = 0; i < strand->length; i++)
        path->ports[path->length++] = engine->spreads.ports.items[strand->first_port + i];
    if (strand->arrives)
        path->ports[path->length++] = fabric->ports[fabric->nics[spec->to_nic].port].peer;
}

/* Of so many draws, evenly spaced from `offset` on, those that fall in a part of the range from 0 to 1. */
static double draws_within(double draws, double offset, double from, double to)
{
    return floor(to * draws + offset) - floor(from * draws + offset);
}

/*
 * A burst meets the strands that its packets are dealt to, so a short one may miss a slow or dead link.
 * Packets are put in order at the receiver, so the slowest strand that it meets sets its latency.
 */
static bool lay_strands(struct laying *laying, const struct strand *first)
{
    struct flow_engine *engine = laying->engine;
    const struct fluid_flow *flow = &engine->flows[laying->flow];
    const double packets = (double)burst_of(engine, laying->flow)->packets;
    const double offset = random_unit(&(struct random){flow->spec.entropy + flow->sent_payload_bytes});
    uint32_t count = 1;
    double from = 0;

    while (!first[count - 1].is_last)
        count++;

    const bool is_sampled = count > MOST_STRANDS_OF_FLOW;
    const double draws = is_sampled ? fmin(packets, MOST_STRANDS_OF_FLOW) : packets;

    if (is_sampled && packets > draws)
        assumptions_add(flow->spec.assumptions, ASSUMED_SAMPLED_PATHS);
    for (const struct strand *strand = first; strand < first + count; strand++) {
        const double to = strand->is_last ? 1 : fmin(1, from + strand->share);
        const double share = draws_within(draws, offset, from, to) / draws;
        const bool is_met = share > 0 || (packets > draws && draws_within(packets, offset, from, to) > 0);
        struct path path;

        from = to;
        if (!is_met)
            continue;
        follow_strand(engine, &flow->spec, strand, &path);
        laying->quality->latency_ps =
            MAX(laying->quality->latency_ps, path_latency_ps(&path, engine->base.fabric));
        if (!strand->arrives) {
            sharing_drop_hops(engine, flow->leader);
            laying->last_hop = NO_INDEX;
            return lay_path(laying, &path, false, 1);
        }
        if (share > 0 && !lay_path(laying, &path, true, share))
            return false;
    }
    return true;
}

bool paths_lay_out(struct flow_engine *engine, uint32_t flow, struct path_quality *quality)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[flow].spec;
    const struct strand *first = find_spread(engine, flow);
    struct laying laying = {engine, flow, NO_INDEX, .quality = quality};
    struct path path;

    *quality =
        (struct path_quality){.first_capacity = pipe_of(engine, fabric->nics[spec->from_nic].port)->capacity};
    if (first) {
        if (!lay_strands(&laying, first))
            return false;
    } else {
        const bool leads_there =
            path_find(&path, fabric, engine->base.routes, spec->from_nic, spec->to_nic, spec->entropy);

        quality->latency_ps = path_latency_ps(&path, fabric);
        if (!lay_path(&laying, &path, leads_there, 1))
            return false;
    }

    const double last_capacity =
        pipe_of(engine, fabric->ports[fabric->nics[spec->to_nic].port].peer)->capacity;

    quality->least_capacity = MIN(laying.capacity, MIN(quality->first_capacity, last_capacity));
    quality->return_latency_ps = quality->latency_ps;
    return true;
}

bool paths_lay_back(struct flow_engine *engine, uint32_t flow, struct path_quality *quality)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[flow].spec;
    struct path path;
    const bool leads_back =
        path_find(&path, fabric, engine->base.routes, spec->to_nic, spec->from_nic, spec->entropy);
    uint32_t hop = NO_INDEX;

    quality->return_latency_ps = path_latency_ps(&path, fabric);
    for (uint32_t i = 0; i < path.length && quality->return_loss < 1; i++) {
        const struct pipe *pipe = pipe_of(engine, path.ports[i]);

        if (pipe->broken) {
            count_dead_port(engine, path.ports[i]);
            return false;
        }
        quality->return_loss += (1 - quality->return_loss) * pipe->ack_loss;
        hop = sharing_add_ack_hop(engine, flow, hop, engine->ports[fabric->ports[path.ports[i]].peer].pipe);
    }
    if (!leads_back)
        count_dead_end(engine, &path);
    return leads_back;
}

/* Of its narrowest live pipe. */
static double path_capacity(const struct flow_engine *engine, const struct path *path)
{
    double capacity = INFINITY;

    for (uint32_t i = 0; i < path->length; i++)
        if (!pipe_of(engine, path->ports[i])->broken)
            capacity = MIN(capacity, pipe_of(engine, path->ports[i])->capacity);
    return capacity;
}

struct idle_path paths_idle(struct flow_engine *engine, uint32_t flow)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[flow].spec;
    const struct strand *strand = find_spread(engine, flow);
    struct idle_path idle = {0};
    double capacity = 0;
    struct path path;

    do {
        if (strand)
            follow_strand(engine, spec, strand, &path);
        else
            (void)path_find(&path, fabric, engine->base.routes, spec->from_nic, spec->to_nic, spec->entropy);
        idle.latency_ps = MAX(idle.latency_ps, path_latency_ps(&path, fabric));
        capacity += path_capacity(engine, &path);
    } while (strand && !strand++->is_last);
    if (strand) {
        path = (struct path){
            {fabric->nics[spec->from_nic].port, fabric->ports[fabric->nics[spec->to_nic].port].peer}, 2};
        capacity = MIN(capacity, path_capacity(engine, &path));
    }
    idle.bps = capacity * 8 * (double)PS_PER_S;
    return idle;
}
