/* lossy_link: a cable that corrupts packets. Discards are no sign of it: congestion causes those. */
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/cables.h"
#include "fabric-model/diagnosis/commands.h"

/* The bit error rate that the InfiniBand and Ethernet specifications allow a sound link. */
#define ALLOWED_BIT_ERROR_RATE 1e-12

enum {
    PACKETS_THAT_CLEAR = 1000, /* a cable that has carried fewer without an error is untested */
};

static uint64_t errors_at(const struct inquiry *inquiry, uint32_t port)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);

    return MAX(counters->rcv_errors, counters->symbol_errors);
}

static enum verdict judge(const struct inquiry *inquiry, const void *context, uint32_t port)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);
    const uint64_t errors = errors_at(inquiry, port) + errors_at(inquiry, inquiry->fabric->ports[port].peer);

    (void)context;
    if ((double)errors >
        ALLOWED_BIT_ERROR_RATE * 8 * ((double)counters->rcv_bytes + (double)counters->xmit_bytes))
        return VERDICT_FAULTY;
    return counters->rcv_packets + counters->xmit_packets < PACKETS_THAT_CLEAR ? VERDICT_UNKNOWN
                                                                               : VERDICT_SOUND;
}

static void describe(const struct inquiry *inquiry, const void *context, const struct suspect *suspect,
                     struct finding *finding)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint32_t peer = fabric->ports[suspect->port].peer;
    const uint32_t worse =
        errors_at(inquiry, peer) > errors_at(inquiry, suspect->port) ? peer : suspect->port;
    const uint64_t errors = errors_at(inquiry, worse);
    const uint64_t packets = inquiry_counters(inquiry, worse)->rcv_packets;

    (void)context;
    if (suspect->place.kind != PLACE_PORT)
        text_print(&finding->evidence, "%u of its links corrupt packets, and no busy one is clean. ",
                   suspect->faulty);
    text_print(&finding->evidence, "%s counted %s error%s (%s) in %s packet%s",
               port_label(fabric, worse).text, units_count(errors).text, plural(errors),
               inquiry_on_roce(inquiry) ? "rx_crc_errors_phy" : "PortRcvErrors", units_count(packets).text,
               plural(packets));
    if (packets >= errors)
        text_print(&finding->evidence, ", or %.3g%%", 100 * (double)errors / (double)packets);
    text_print(&finding->evidence, ".");
    command_show_errors(&finding->command, fabric, worse);
    text_print(
        &finding->advice, "%s",
        suspect->place.kind == PLACE_PORT
            ? "Each lost packet makes its sender go back and resend. Clean and reseat the connectors, or "
              "replace the cable."
            : "So many cables do not fail together: check its cooling and power, or replace it.");
    cables_offer_disabling(inquiry, suspect, finding);
}

void check_lossy_links(struct inquiry *inquiry)
{
    static const struct cable_check check = {FINDING_LOSSY_LINK, judge, describe};

    if (inquiry->seen->counters)
        cables_check(inquiry, &check, NULL);
}
