#include "emulator/core/tap.h"

#include "emulator/core/pacer.h"

void tap_attach(struct tap *tap, struct taps *taps)
{
    LIST_INSERT_HEAD(taps, tap, link);
}

void tap_detach(struct tap *tap)
{
    LIST_REMOVE(tap, link);
}

void taps_show(const struct taps *taps, const struct pacer *pacer, uint32_t port, const uint8_t *frame,
               uint32_t length)
{
    for (const struct tap *tap = LIST_FIRST(taps); tap; tap = LIST_NEXT(tap, link))
        if (tap->port == port || tap->port == pacer->simulation->fabric->ports[port].peer)
            tap->seen(tap->context, pacer_calendar_ns(pacer), frame, length);
}
