#include "fabric-model/packet/arbiter.h"

/* The lowest lane of a set. */
static uint32_t first_lane(uint32_t lanes)
{
    return (uint32_t)__builtin_ctz(lanes);
}

static uint32_t contenders(const struct packet_engine *engine, uint32_t port)
{
    uint32_t ready = 0;

    for (uint32_t lanes = engine->links[port].waiting_lanes; lanes; lanes &= lanes - 1)
        if (channel_is_open(&engine->lanes[first_lane(lanes)].channels[port]))
            ready |= 1U << first_lane(lanes);

    const uint32_t urgent = ready & engine->base.fabric->settings.priority_lanes;

    return urgent ? urgent : ready;
}

/* Weighted fair queueing: the lane with the least debt sends, and then owes its bytes over its weight. */
uint32_t arbiter_choose(struct packet_engine *engine, uint32_t port)
{
    const uint32_t ready = contenders(engine, port);
    uint32_t chosen = NO_INDEX;
    uint32_t least = UINT32_MAX;

    for (uint32_t lanes = ready; lanes; lanes &= lanes - 1) {
        const uint32_t debt = engine->lanes[first_lane(lanes)].loads[port].debt;

        if (debt < least) {
            least = debt;
            chosen = first_lane(lanes);
        }
    }
    if (chosen == NO_INDEX)
        return NO_INDEX;
    for (uint32_t lanes = ready; lanes; lanes &= lanes - 1)
        engine->lanes[first_lane(lanes)].loads[port].debt -= least;

    const struct lane *lane = &engine->lanes[chosen];
    const uint32_t bytes = engine->packets[lane->channels[port].first_turn].bytes;

    lane->loads[port].debt = bytes * UINT8_MAX / engine->base.fabric->settings.lane_weights[chosen];
    return chosen;
}
