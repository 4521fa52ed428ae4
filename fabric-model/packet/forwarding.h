/* The output port that a switch gives a packet. */
#ifndef FABRIC_MODEL_PACKET_FORWARDING_H
#define FABRIC_MODEL_PACKET_FORWARDING_H

#include "fabric-model/packet/state.h"

/* These give NO_INDEX when there is no route. */
uint32_t forwarding_look_up(const struct packet_engine *engine, const struct packet *packet);
uint32_t forwarding_least_loaded(const struct packet_engine *engine, const struct packet *packet);

static inline bool forwarding_remembers(const struct packet_engine *engine, const struct packet *packet)
{
    return packet->kind != PACKET_FRAME && packet->hop < REMEMBERED_HOPS &&
           packet->routes_epoch == engine->routes_epoch;
}

static inline uint32_t *forwarding_memory(const struct packet_engine *engine, const struct packet *packet)
{
    return &engine->hops[packet->owner].ports[packet->kind != PACKET_DATA][packet->hop];
}

/* The port that its flow's earlier packets took at the next switch, or NO_INDEX. */
static inline uint32_t forwarding_remembered(const struct packet_engine *engine, const struct packet *packet)
{
    return forwarding_remembers(engine, packet) ? *forwarding_memory(engine, packet) : NO_INDEX;
}

/*
 * `remembered` is what forwarding_remembered() gave when the packet set out for this switch. Only modelled
 * data adapts: replies must stay in order, and rxe cannot reorder its frames.
 */
static inline uint32_t forwarding_port(struct packet_engine *engine, const struct packet *packet,
                                       uint32_t remembered)
{
    if (engine->adaptive && packet->kind == PACKET_DATA)
        return forwarding_least_loaded(engine, packet);
    if (remembered != NO_INDEX && packet->routes_epoch == engine->routes_epoch &&
        !(engine->adaptive && engine->links[remembered].down))
        return remembered;
    if (!forwarding_remembers(engine, packet))
        return forwarding_look_up(engine, packet);

    uint32_t *port = forwarding_memory(engine, packet);

    if (*port == NO_INDEX || (engine->adaptive && engine->links[*port].down))
        *port = forwarding_look_up(engine, packet);
    return *port;
}

#endif
