#include "fabric-model/flow/queues.h"

#include <math.h>

#include "fabric-model/engine/buffer.h"
#include "fabric-model/engine/congestion.h"
#include "fabric-model/flow/pace.h"
#include "fabric-model/routing/path.h"

static void hold(struct flow_engine *engine, uint32_t index, struct standing_queue queue)
{
    struct pipe *pipe = &engine->pipes[index];

    pipe->held = true;
    pipe->queue = queue;
    pipe->queue.room_bytes *= (double)buffer_window_bytes(engine->base.fabric, index) * pipe->width;
    pipe->queue.filled_in = engine->fill_count;
}

/* With back-pressure a queue stands at the input before a full output. Where senders are slowed one by one,
 * it stands at the switch port that slows them. */
static void find_queues(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;

    for (const struct solver_pipe *pipe = solver->pipes; pipe < solver->pipes + solver->pipe_count; pipe++)
        if (pipe->held_lane != NO_INDEX)
            hold(engine, pipe->id,
                 (struct standing_queue){.lane = (uint8_t)pipe->held_lane,
                                         .next_pipe = solver->pipes[pipe->held_by_pipe].id,
                                         .room_bytes = 1,
                                         .rate = pipe->held_rate});
    for (uint32_t i = 0; solver->per_flow && i < solver->group_count; i++) {
        if (solver->groups[i].limit_channel == NO_INDEX)
            continue;

        const struct solver_channel *channel = &solver->channels[solver->groups[i].limit_channel];
        const uint32_t index = solver->pipes[channel->pipe].id;

        if (engine->base.fabric->ports[index].nic == NO_INDEX)
            hold(engine, index,
                 (struct standing_queue){.lane = (uint8_t)channel->lane,
                                         .next_pipe = NO_INDEX,
                                         .room_bytes = CONGESTION_QUEUE_SHARE,
                                         .rate = solver->claims[channel->own_claim].rate});
    }
}

static bool joins_queue(const struct flow_engine *engine, const struct hop *hop)
{
    const struct pipe *pipe = &engine->pipes[hop->pipe];

    return pipe->held &&
           pipe->queue.lane == engine->base.fabric->settings.lane_of_sl[engine->flows[hop->flow].spec.sl] &&
           (pipe->queue.next_pipe == NO_INDEX ||
            (hop->onward != NO_INDEX && engine->hops[hop->onward].pipe == pipe->queue.next_pipe));
}

static bool joins_new_queue(const struct flow_engine *engine, const struct hop *hop)
{
    return joins_queue(engine, hop) && engine->pipes[hop->pipe].queue.filled_in == engine->fill_count;
}

/* A flow's part of a full queue is its part of the rate. What is left of its bytes is offered further back.
 */
static void offer_bytes(struct flow_engine *engine, const struct fluid_flow *flow, double in_flight_bytes,
                        double rate)
{
    uint32_t joined[MAX_PATH_PORTS];
    uint32_t count = 0;

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        const struct hop *hop = &engine->hops[i];

        if (joins_new_queue(engine, hop))
            joined[count++] = hop->pipe;
        if (hop->onward != NO_INDEX && !engine->hops[hop->onward].starts_strand)
            continue;
        for (double bytes = in_flight_bytes * hop->share; count > 0; count--) {
            struct standing_queue *queue = &engine->pipes[joined[count - 1]].queue;

            queue->offered_bytes += bytes;
            bytes = fmax(0, bytes - queue->room_bytes * rate * hop->share / queue->rate);
        }
    }
}

void queues_fill(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;

    engine->fill_count++;
    find_queues(engine);
    for (const struct solver_group *group = solver->groups; group < solver->groups + solver->group_count;
         group++) {
        const double in_flight_bytes = pace_in_flight_bytes(engine, &engine->flows[group->id]);

        for (uint32_t flow = group->id; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
            offer_bytes(engine, &engine->flows[flow], in_flight_bytes, group->rate);
            engine->flows[flow].queued =
                (struct queued_part){engine->solve_count, in_flight_bytes, group->rate};
        }
    }
}

bool queues_absorb(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;
    bool any = false;

    for (const struct solver_pipe *answer = solver->pipes; answer < solver->pipes + solver->pipe_count;
         answer++) {
        const struct pipe *pipe = &engine->pipes[answer->id];

        /* A lane that carries nothing else has no victim to spare. */
        if (answer->held_lane == NO_INDEX || pipe->queue.offered_bytes >= pipe->queue.room_bytes ||
            answer->load <= pipe->queue.rate * (1 + FLOW_ROUNDING))
            continue;
        for (uint32_t i = pipe->first_hop; i != NO_INDEX; i = engine->hops[i].next) {
            struct hop *hop = &engine->hops[i];
            const struct queued_part *part = &engine->flows[hop->flow].queued;

            if (hop->turns == 0 && joins_new_queue(engine, hop) && part->solve == engine->solve_count) {
                hop->turns = (float)(pipe->width * part->rate * hop->share / pipe->queue.rate);
                any = true;
            }
        }
    }
    return any;
}

double queues_wait_ps(const struct flow_engine *engine, const struct fluid_flow *flow)
{
    double total_ps = 0;

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        const struct hop *hop = &engine->hops[i];
        const struct pipe *pipe = &engine->pipes[hop->pipe];
        const struct standing_queue *queue = &pipe->queue;

        if (!joins_queue(engine, hop))
            continue;

        const double own_share = flow->queued.solve == pipe->searched_in ? hop->share : 0;
        const double others_bytes =
            fmin(queue->room_bytes * (1 - own_share * flow->queued.rate / queue->rate),
                 queue->offered_bytes - own_share * flow->queued.in_flight_bytes);

        total_ps += hop->share * fmax(0, others_bytes) / queue->rate;
    }
    return total_ps;
}
