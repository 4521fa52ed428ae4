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

/* A link within its allowed rate of errors causes neither. */
static uint64_t bursts_at(const struct inquiry *inquiry, uint32_t port)
{
    const struct physical_errors *errors = inquiry->seen->physical_errors;

    return errors ? MAX(errors[port].recoveries, errors[port].integrity_errors) : 0;
}

static enum verdict judge(const struct inquiry *inquiry, const void *context, uint32_t port)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);
    const uint32_t peer = inquiry->fabric->ports[port].peer;
    const double errors = (double)errors_at(inquiry, port) + (double)errors_at(inquiry, peer);

    (void)context;
    if (bursts_at(inquiry, port) || bursts_at(inquiry, peer) ||
        errors > ALLOWED_BIT_ERROR_RATE * 8 * ((double)counters->rcv_bytes + (double)counters->xmit_bytes))
        return VERDICT_FAULTY;
    /* Saved counters often leave out the traffic, and then a cable without errors may well be busy. */
    if (inquiry->seen->physical_errors && !counters->rcv_packets && !counters->xmit_packets)
        return VERDICT_SOUND;
    return counters->rcv_packets + counters->xmit_packets < PACKETS_THAT_CLEAR ? VERDICT_UNKNOWN
                                                                               : VERDICT_SOUND;
}

static void describe_errors(const struct inquiry *inquiry, uint32_t port, struct text *evidence)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);
    const uint64_t errors = errors_at(inquiry, port);
    const uint64_t packets = counters->rcv_packets;
    const char *name = errors > counters->rcv_errors ? "SymbolErrorCounter" : "PortRcvErrors";

    text_print(evidence, "%s counted", port_label(inquiry->fabric, port).text);
    if (errors)
        text_print(evidence, " %s error%s (%s)", units_count(errors).text, plural(errors),
                   inquiry_on_roce(inquiry) ? "rx_crc_errors_phy" : name);
    if (errors && packets)
        text_print(evidence, " in %s packet%s", units_count(packets).text, plural(packets));
    if (errors && packets >= errors)
        text_print(evidence, ", or %.3g%%", 100 * (double)errors / (double)packets);

    const uint64_t bursts = bursts_at(inquiry, port);

    if (bursts)
        text_print(evidence, "%s %s burst%s of errors (%s)", errors ? ", and" : "", units_count(bursts).text,
                   plural(bursts),
                   bursts == inquiry->seen->physical_errors[port].recoveries ? "LinkErrorRecoveryCounter"
                                                                             : "LocalLinkIntegrityErrors");
    text_print(evidence, ".");
}

static void describe(const struct inquiry *inquiry, const void *context, const struct suspect *suspect,
                     struct finding *finding)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint32_t peer = fabric->ports[suspect->port].peer;
    const uint32_t worse = (errors_at(inquiry, peer) == errors_at(inquiry, suspect->port)
                                ? bursts_at(inquiry, peer) > bursts_at(inquiry, suspect->port)
                                : errors_at(inquiry, peer) > errors_at(inquiry, suspect->port))
                               ? peer
                               : suspect->port;

    (void)context;
    if (suspect->place.kind != PLACE_PORT)
        text_print(&finding->evidence, "%u of its links corrupt packets, and no busy one is clean. ",
                   suspect->faulty);
    describe_errors(inquiry, worse, &finding->evidence);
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
