/*
 * degraded_link: a cable that runs narrower or slower than both its ends can. A live port says what it
 * supports. A dump does not, so there a switch is taken to support the best that any of its ports does, and
 * an adapter the best that any of its model does. Slow cables that may just be older hardware share a
 * finding.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/cables.h"
#include "fabric-model/diagnosis/commands.h"

enum {
    WIDEST_LINK = 12,
    MOST_FAULTY_AT_ONE_SPEED = 8, /* more slow cables than this are older hardware, or deliberate */
};

struct speeds {
    uint64_t *best_bps; /* by device */
    /* The number of cables that are slower than their ends support, by speed and width. */
    uint32_t lagging[LINK_SPEED_COUNT][WIDEST_LINK + 1];
};

struct supported_rate {
    uint64_t model;
    uint32_t device;
    uint64_t rate_bps;
};

static int by_model(const void *one, const void *other)
{
    const uint64_t first = ((const struct supported_rate *)one)->model;
    const uint64_t second = ((const struct supported_rate *)other)->model;

    return (first > second) - (first < second);
}

/* Counts at most four lanes: a wider port does not show that its neighbours could be wider.
 */
static uint64_t four_lane_bps(const struct port *port)
{
    return port->width > FULL_WIDTH ? port->nominal_bps / port->width * FULL_WIDTH : port->nominal_bps;
}

static struct supported_rate own_best_rate(const struct fabric *fabric, uint32_t index)
{
    const struct device *device = &fabric->devices[index];
    const bool alone = device->kind == DEVICE_SWITCH;
    struct supported_rate supported_rate = {
        .model = alone ? (uint64_t)(index + 1) << 32 : device->product.device_id, .device = index};

    for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++)
        if (fabric->ports[port].peer != NO_INDEX &&
            four_lane_bps(&fabric->ports[port]) > supported_rate.rate_bps)
            supported_rate.rate_bps = four_lane_bps(&fabric->ports[port]);
    return supported_rate;
}

static void find_best_rates(const struct fabric *fabric, struct supported_rate *sorted, uint64_t *best_bps)
{
    for (uint32_t device = 0; device < fabric->device_count; device++)
        sorted[device] = own_best_rate(fabric, device);
    qsort(sorted, fabric->device_count, sizeof *sorted, by_model);
    for (uint32_t first = 0, end = 0; first < fabric->device_count; first = end) {
        uint64_t rate_bps = 0;

        for (; end < fabric->device_count && sorted[end].model == sorted[first].model; end++)
            rate_bps = MAX(sorted[end].rate_bps, rate_bps);
        for (uint32_t i = first; i < end; i++)
            best_bps[sorted[i].device] = rate_bps;
    }
}

static uint64_t expected_bps(const struct fabric *fabric, const uint64_t *best_bps, uint32_t index)
{
    const struct port *port = &fabric->ports[index];
    const uint64_t near_bps = best_bps[port->device];
    const uint64_t far_bps = best_bps[fabric->ports[port->peer].device];
    const uint64_t both_bps = MIN(near_bps, far_bps);

    return MAX(both_bps, port->nominal_bps);
}

static bool lags(const struct fabric *fabric, const struct speeds *speeds, uint32_t port)
{
    return fabric->ports[port].nominal_bps < expected_bps(fabric, speeds->best_bps, port);
}

static enum verdict judge(const struct inquiry *inquiry, const void *context, uint32_t index)
{
    const struct speeds *speeds = context;
    const struct port *port = &inquiry->fabric->ports[index];

    if (!port->active)
        return VERDICT_UNKNOWN;
    if (port->rate_bps < port->nominal_bps)
        return VERDICT_FAULTY;
    if (inquiry->seen->is_partial && !port->rate_bps)
        return VERDICT_UNKNOWN;
    return port->rate_bps < expected_bps(inquiry->fabric, speeds->best_bps, index) &&
                   speeds->lagging[port->speed][port->width] <= MOST_FAULTY_AT_ONE_SPEED
               ? VERDICT_FAULTY
               : VERDICT_SOUND;
}

static void describe(const struct inquiry *inquiry, const void *context, const struct suspect *suspect,
                     struct finding *finding)
{
    const struct speeds *speeds = context;
    const struct fabric *fabric = inquiry->fabric;
    const struct port *port = &fabric->ports[suspect->port];
    const uint64_t full_bps = expected_bps(fabric, speeds->best_bps, suspect->port);

    if (suspect->place.kind == PLACE_PORT)
        text_print(&finding->evidence, "The link");
    else
        text_print(&finding->evidence, "All its %u live links are slow. %s", suspect->faulty,
                   port_label(fabric, suspect->port).text);
    text_print(&finding->evidence, " runs at %s (%ux%s%s), where %s %s.", units_rate(port->rate_bps).text,
               port->width, inquiry_on_roce(inquiry) ? "" : " ",
               inquiry_on_roce(inquiry) ? "" : link_speed_name(port->speed),
               full_bps == port->nominal_bps ? "its ports support" : "both its ends should reach",
               units_rate(full_bps).text);
    command_show_link(&finding->command, fabric, suspect->port);
    if (suspect->place.kind != PLACE_PORT)
        text_print(&finding->advice, "Check the widths and speeds that its ports enable, and its firmware.");
    else if (port->width < FULL_WIDTH)
        text_print(&finding->advice,
                   "Lanes have failed or are not enabled: reseat or replace the cable, then "
                   "reset the port.");
    else
        text_print(&finding->advice,
                   "Check the speeds that both ports enable and that the cable is rated for, "
                   "then reset the port.");
    cables_offer_disabling(inquiry, suspect, finding);
}

/* Hosts' cables are compared with each other, and so are those between switches. */
static bool in_class(const struct fabric *fabric, uint32_t port, bool between_switches)
{
    if (between_switches)
        return fabric_port_leads_cable(fabric, port) && port_joins_switches(fabric, port) &&
               fabric_peer_switch(fabric, port) != fabric->ports[port].device;
    return fabric->ports[port].nic != NO_INDEX && fabric->ports[port].peer != NO_INDEX;
}

/* The speed that half of the class reaches, as four lanes of it. */
static uint64_t usual_bps(const struct fabric *fabric, bool between_switches)
{
    uint32_t counts[LINK_SPEED_COUNT] = {0};
    uint64_t least_bps[LINK_SPEED_COUNT] = {0};
    uint32_t total = 0;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (!in_class(fabric, port, between_switches))
            continue;

        const uint64_t rate_bps = fabric->ports[port].nominal_bps;
        const enum link_speed speed = link_speed_nearest(rate_bps);

        if (counts[speed]++ == 0 || rate_bps < least_bps[speed])
            least_bps[speed] = rate_bps;
        total++;
    }
    for (uint32_t speed = LINK_SPEED_COUNT, reached = 0; speed-- > 0;) {
        reached += counts[speed];
        if (2 * reached >= total)
            return least_bps[speed];
    }
    return 0;
}

static void report_mixed_speeds(struct inquiry *inquiry, const struct speeds *speeds, bool between_switches)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint64_t rate_bps = usual_bps(fabric, between_switches);
    struct finding *finding = NULL;
    uint32_t slowest = NO_INDEX;
    uint64_t best_bps = rate_bps;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (!in_class(fabric, port, between_switches) || inquiry->blamed[port] ||
            (fabric->ports[port].rate_bps >= rate_bps && !lags(fabric, speeds, port)))
            continue;
        finding = finding ? finding : inquiry_add(inquiry, FINDING_DEGRADED_LINK);
        finding_add_link(inquiry, finding, port);
        inquiry->blamed[port] = inquiry->blamed[fabric->ports[port].peer] = true;
        if (slowest == NO_INDEX || fabric->ports[port].rate_bps < fabric->ports[slowest].rate_bps)
            slowest = port;
        if (expected_bps(fabric, speeds->best_bps, port) > best_bps)
            best_bps = expected_bps(fabric, speeds->best_bps, port);
    }
    if (!finding)
        return;
    text_print(&finding->evidence,
               "The speeds are mixed: %u link%s %s, down to %s (%ux %s), where others reach %s.",
               finding->place_count / 2, plural(finding->place_count / 2),
               between_switches ? "between switches" : "to hosts",
               units_rate(fabric->ports[slowest].rate_bps).text, fabric->ports[slowest].width,
               link_speed_name(fabric->ports[slowest].speed), units_rate(best_bps).text);
    command_show_link(&finding->command, fabric, slowest);
    text_print(&finding->advice,
               "This may be older hardware rather than a fault. A collective runs at the pace of its "
               "slowest link, so keep each job on one generation, or upgrade.");
}

static bool all_at_one_rate(const struct fabric *fabric)
{
    uint64_t rate_bps = 0;

    for (const struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++) {
        if (port->peer == NO_INDEX)
            continue;
        if (port->rate_bps != port->nominal_bps || (rate_bps && port->rate_bps != rate_bps))
            return false;
        rate_bps = port->rate_bps;
    }
    return true;
}

void check_degraded_links(struct inquiry *inquiry)
{
    static const struct cable_check check = {FINDING_DEGRADED_LINK, judge, describe};
    const struct fabric *fabric = inquiry->fabric;

    if (all_at_one_rate(fabric))
        return;

    struct supported_rate *sorted = inquiry_array(inquiry, fabric->device_count, sizeof *sorted);
    struct speeds speeds = {.best_bps = inquiry_array(inquiry, fabric->device_count, sizeof(uint64_t))};

    if (sorted && speeds.best_bps) {
        find_best_rates(fabric, sorted, speeds.best_bps);
        for (uint32_t port = 0; port < fabric->port_count; port++)
            if (fabric_port_leads_cable(fabric, port) && lags(fabric, &speeds, port))
                speeds.lagging[fabric->ports[port].speed][fabric->ports[port].width]++;
        cables_check(inquiry, &check, &speeds);
        if (!inquiry->seen->is_partial) {
            report_mixed_speeds(inquiry, &speeds, false);
            report_mixed_speeds(inquiry, &speeds, true);
        }
    }
    free(sorted);
    free(speeds.best_bps);
}
