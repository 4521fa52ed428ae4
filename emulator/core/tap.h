/* Sees the real frames that cross one link, in both directions. Modelled packets have no bytes to show. */
#ifndef EMULATOR_CORE_TAP_H
#define EMULATOR_CORE_TAP_H

#include <stdint.h>
#include <sys/queue.h>

struct pacer;

struct tap {
    uint32_t port; /* either end of the link */
    /* `time_ns` counts from 1970. */
    void (*seen)(void *context, uint64_t time_ns, const uint8_t *frame, uint32_t length);
    void *context;
    LIST_ENTRY(tap) link;
};

LIST_HEAD(taps, tap);

void tap_attach(struct tap *tap, struct taps *taps);
void tap_detach(struct tap *tap);
/* For data paths: a frame is on the link of `port`. */
void taps_show(const struct taps *taps, const struct pacer *pacer, uint32_t port, const uint8_t *frame,
               uint32_t length);

#endif
