/*
 * Real frames as an engine sees them: a size, two ends and a handle. The engine never reads or frees
 * the payload. It adds no transport of its own, so a dropped frame is the sender's to repeat.
 */
#ifndef FABRIC_MODEL_ENGINE_FRAME_H
#define FABRIC_MODEL_ENGINE_FRAME_H

#include <stdbool.h>
#include <stdint.h>

struct frame {
    uint32_t from_nic;
    uint32_t to_nic;
    uint32_t bytes;   /* from the Ethernet header to the last byte before the FCS */
    uint32_t entropy; /* equal for all frames of one queue pair: the UDP source port */
    uint8_t sl;
    void *payload;
};

/*
 * Every frame that was accepted gets `departed` once and then exactly one of `arrived` and `dropped`, at the
 * latest when the simulation is destroyed. Until then they come only from within simulation_advance(), and
 * may send frames.
 */
struct frame_listener {
    void *context;
    /* It left its NIC's queue, so the sender may be given room for another. */
    void (*departed)(void *context, void *payload);
    /* It started across a cable, out of `port`. May be NULL. */
    void (*crossed)(void *context, void *payload, uint32_t port);
    /* `marked`: a switch met congestion on its way. */
    void (*arrived)(void *context, void *payload, bool marked);
    void (*dropped)(void *context, void *payload);
};

#endif
