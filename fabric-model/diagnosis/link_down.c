/* link_down: a cable that is down, or has been. */
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/cables.h"
#include "fabric-model/diagnosis/commands.h"

enum {
    MOST_SEPARATE_BOUNCES = 8,
};

static uint64_t times_downed(const struct inquiry *inquiry, uint32_t port)
{
    const uint64_t near = inquiry_counters(inquiry, port)->link_downed;
    const uint64_t far = inquiry_counters(inquiry, inquiry->fabric->ports[port].peer)->link_downed;

    return MAX(near, far);
}

static const char *counter_name(const struct inquiry *inquiry)
{
    return inquiry_on_roce(inquiry) ? "link_down_events_phy" : "LinkDownedCounter";
}

static bool bounced_once(const struct inquiry *inquiry, uint32_t port)
{
    return inquiry->fabric->ports[port].active && times_downed(inquiry, port) == 1;
}

/* The context says whether the links that bounced once have their finding already. */
static enum verdict judge(const struct inquiry *inquiry, const void *context, uint32_t port)
{
    if (*(const bool *)context && bounced_once(inquiry, port))
        return VERDICT_SOUND;
    return inquiry->fabric->ports[port].active && !times_downed(inquiry, port) ? VERDICT_SOUND
                                                                               : VERDICT_FAULTY;
}

static void describe_recovered(const struct inquiry *inquiry, const struct suspect *suspect,
                               struct finding *finding)
{
    const uint64_t times = times_downed(inquiry, suspect->port);

    if (suspect->place.kind == PLACE_PORT)
        text_print(&finding->evidence, inquiry->fabric->ports[suspect->port].rate_bps
                                           ? "The link is up, but went down"
                                           : "The link went down");
    else
        text_print(&finding->evidence, "All its %u links went down, %s", suspect->faulty,
                   port_label(inquiry->fabric, suspect->port).text);
    text_print(&finding->evidence, " %s time%s (%s).", units_count(times).text, plural(times),
               counter_name(inquiry));
    command_show_errors(&finding->command, inquiry->fabric, suspect->port);
    if (suspect->place.kind != PLACE_PORT)
        text_print(&finding->advice, "Unless it was recabled, it may have restarted or lost power: read its "
                                     "log, and check its supply.");
    else if (times == 1)
        text_print(&finding->advice, "Unless someone reset it, reseat the cable and watch the counter.");
    else
        text_print(&finding->advice, "The link flaps: replace the cable or its transceivers.");
    cables_offer_disabling(inquiry, suspect, finding);
}

static void describe_cable(const struct inquiry *inquiry, uint32_t port, struct finding *finding)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint64_t discards = inquiry_counters(inquiry, port)->xmit_discards +
                              inquiry_counters(inquiry, fabric->ports[port].peer)->xmit_discards;

    if (fabric->ports[port].nominal_bps)
        text_print(&finding->evidence, "The %s link is down",
                   units_rate(fabric->ports[port].nominal_bps).text);
    else
        text_print(&finding->evidence, "The port had a link, which is down");
    if (times_downed(inquiry, port) > 1)
        text_print(&finding->evidence, ", and has gone down %s times",
                   units_count(times_downed(inquiry, port)).text);
    if (discards)
        text_print(&finding->evidence, "; its ports discarded %s packet%s", units_count(discards).text,
                   plural(discards));
    text_print(&finding->evidence, ".");
    command_show_link(&finding->command, fabric, port);
    text_print(&finding->advice, "Enable the port if it is disabled; otherwise reseat or replace the cable.");
}

static void describe(const struct inquiry *inquiry, const void *context, const struct suspect *suspect,
                     struct finding *finding)
{
    (void)context;
    if (inquiry->fabric->ports[suspect->port].active) {
        describe_recovered(inquiry, suspect, finding);
    } else if (suspect->place.kind == PLACE_PORT) {
        describe_cable(inquiry, suspect->port, finding);
    } else {
        const char *what = suspect->place.kind == PLACE_SWITCH ? "switch" : "node";

        text_print(&finding->evidence, "The %s does not answer: %u of %u links down.", what, suspect->faulty,
                   suspect->faulty);
        command_show_links_down(&finding->command, inquiry->fabric, suspect->port);
        text_print(&finding->advice, "Check the %s's power, then restart or replace it.", what);
    }
}

/* Whether the `count` links that bounced are all the cables of one switch. */
static bool one_switch_bounced(const struct inquiry *inquiry, uint32_t count)
{
    const struct fabric *fabric = inquiry->fabric;

    for (const struct device *device = fabric->devices; device < fabric->devices + fabric->device_count;
         device++) {
        uint32_t cables = 0;
        uint32_t bounced = 0;

        for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
            cables += fabric->ports[port].peer != NO_INDEX;
            bounced += bounced_once(inquiry, port);
        }
        if (cables == count && bounced == count)
            return true;
    }
    return false;
}

/* Many cables that each went down once have a common cause, so they share one finding. */
static bool report_mass_bounce(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;
    uint32_t count = 0;

    for (uint32_t port = 0; port < fabric->port_count; port++)
        count += fabric_port_leads_cable(fabric, port) && bounced_once(inquiry, port);
    if (count <= MOST_SEPARATE_BOUNCES || one_switch_bounced(inquiry, count))
        return false;

    struct finding *finding = inquiry_add(inquiry, FINDING_LINK_DOWN);

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (!fabric_port_leads_cable(fabric, port) || !bounced_once(inquiry, port))
            continue;
        if (finding->place_count == 0)
            command_show_errors(&finding->command, fabric, port);
        finding_add_link(inquiry, finding, port);
        inquiry_blame_cable(inquiry, port);
    }
    text_print(&finding->evidence, "%s links %seach went down once (%s).", units_count(count).text,
               inquiry->seen->is_partial ? "" : "are up, but ", counter_name(inquiry));
    text_print(
        &finding->advice,
        "So many have a common cause, such as recabling, a restart or a loss of power. "
        "Compare the switches' logs with the work that was done, then clear the counters and watch them.");
    finding_add_remedy(finding, REMEDY_REPAIR, 0);
    return true;
}

void check_links_down(struct inquiry *inquiry)
{
    static const struct cable_check check = {FINDING_LINK_DOWN, judge, describe};
    const bool bounces_reported = report_mass_bounce(inquiry);

    cables_check(inquiry, &check, &bounces_reported);
}
