/* A testbed's list of taps. */
#include "emulator/core/tap.h"

#include "emulator/testbed.h"

void tap_attach(struct tap *tap, struct testbed *testbed)
{
    LIST_INSERT_HEAD(&testbed->taps, tap, link);
}

void tap_detach(struct tap *tap)
{
    LIST_REMOVE(tap, link);
}

void taps_show(const struct testbed *testbed, uint32_t port, const uint8_t *frame, uint32_t length)
{
    for (const struct tap *tap = LIST_FIRST(&testbed->taps); tap; tap = LIST_NEXT(tap, link))
        if (tap->port == port || tap->port == testbed->fabric->ports[port].peer)
            tap->seen(tap->context, pacer_calendar_ns(&testbed->pacer), frame, length);
}
