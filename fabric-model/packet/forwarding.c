#include "fabric-model/packet/forwarding.h"

#include <math.h>

#include "fabric-model/packet/endpoint.h"
#include "fabric-model/routing/path.h"

/*
 * Tuned: a packet leaves its turn only for a port with this much of a buffer less backlog. Chasing every
 * small difference lets flows settle on the same links further on, and costs a permutation 15%.
 */
#define DETOUR_SHARE 0.5

enum {
    HOP_LIMIT = 64 /* ends a packet that changing routes have sent in a circle */
};

uint32_t forwarding_look_up(const struct packet_engine *engine, const struct packet *packet)
{
    if (packet->hop >= HOP_LIMIT)
        return NO_INDEX;
    return path_next_port(engine->base.fabric, engine->base.routes, engine->links[packet->came_by].far_device,
                          endpoint_destination(engine, packet), endpoint_entropy(engine, packet));
}

/* The time to send what waits here and what the next switch has not passed on, which reveals trouble beyond
 * it. */
static double backlog(const struct packet_engine *engine, uint32_t port, const struct packet *packet)
{
    const struct link *link = &engine->links[port];
    const struct lane *lane = &engine->lanes[packet->lane];
    const double bytes =
        (double)lane->loads[port].queue.queued_bytes + lane->channels[port].used_bytes + packet->bytes;

    return link->down ? INFINITY : bytes * (double)link->ps_per_64kib;
}

/* A flow's packets take the choices in rotation, which turns more slowly at each hop to use every path. */
static uint32_t turn_of(const struct packet_engine *engine, const struct packet *packet, uint32_t count)
{
    uint32_t turn = packet->sequence;

    for (uint32_t hop = 0; hop < packet->hop; hop++)
        turn += turn / count;
    return (turn + endpoint_entropy(engine, packet)) % count;
}

uint32_t forwarding_least_loaded(const struct packet_engine *engine, const struct packet *packet)
{
    uint32_t ports[MAX_DEVICE_PORTS];
    const uint32_t count = routes_choices(engine->base.routes, engine->links[packet->came_by].far_device,
                                          endpoint_destination(engine, packet), ports);

    if (count == 0 || packet->hop >= HOP_LIMIT)
        return NO_INDEX;
    if (count == 1)
        return ports[0];

    uint32_t best = ports[turn_of(engine, packet, count)];
    const double margin = DETOUR_SHARE * engine->lanes[packet->lane].loads[best].queue.window_bytes *
                          (double)engine->links[best].ps_per_64kib;
    double least = backlog(engine, best, packet) - margin;

    for (uint32_t i = 0; i < count; i++) {
        const uint32_t port = ports[i];
        const double load = backlog(engine, port, packet);

        if (load < least) {
            least = load;
            best = port;
        }
    }
    return best;
}
