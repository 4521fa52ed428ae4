/* What a burst puts on the wire, and how fast it could go with the fabric to itself. */
#ifndef FABRIC_MODEL_FLOW_PACE_H
#define FABRIC_MODEL_FLOW_PACE_H

#include "fabric-model/flow/state.h"

struct path_quality {
    double first_capacity, least_capacity;
    double loss, return_loss;
    uint64_t latency_ps, return_latency_ps;
};

struct tally pace_tally(const struct flow_engine *engine, const struct flow_spec *spec,
                        const struct burst *burst);
/* The most that a leader can have sent and not had acknowledged, from now on. */
double pace_in_flight_bytes(const struct flow_engine *engine, const struct fluid_flow *leader);
/* The shortest time to send a leader's present burst over such a path, without timeouts. */
double pace_shortest_ps(const struct flow_engine *engine, const struct fluid_flow *leader,
                        const struct path_quality *path);
/* The mean number of timeouts in the whole burst. */
double pace_timeouts(const struct flow_engine *engine, const struct fluid_flow *leader,
                     const struct path_quality *path);
/* The time that they cost the burst. Only whole ones are charged, so a rare one is not averaged into every
 * run. */
double pace_charge_timeouts_ps(struct flow_engine *engine, struct fluid_flow *leader, double mean_timeouts);
/* Whether the burst is more likely than not to lose one packet, or all the answers, on every try. */
bool pace_exhausts_retries(const struct flow_engine *engine, const struct fluid_flow *leader,
                           const struct path_quality *path);

#endif
