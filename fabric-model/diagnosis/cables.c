/* Switches first, then nodes, then single cables; each cable is in one finding of a kind at most. */
#include "fabric-model/diagnosis/cables.h"

#include <stdlib.h>

/* A switch or node that has untested cables is at fault only with this many faulty ones. */
enum {
    FEWEST_WITH_UNTESTED = 3,
};

struct cable_scan {
    struct inquiry *inquiry;
    const struct cable_check *check;
    const void *context;
    bool *reported; /* by port */
};

static uint32_t port_count_of(const struct fabric *fabric, struct fabric_place place)
{
    if (place.kind == PLACE_PORT)
        return 1;
    return place.kind == PLACE_SWITCH ? fabric->devices[place.index].port_count
                                      : fabric->nodes[place.index].nic_count;
}

static uint32_t port_of(const struct fabric *fabric, struct fabric_place place, uint32_t position)
{
    if (place.kind == PLACE_PORT)
        return place.index;
    if (place.kind == PLACE_SWITCH)
        return fabric->devices[place.index].first_port + position;
    return fabric->nics[fabric->nodes[place.index].first_nic + position].port;
}

/* A switch that is cut off because all its neighbours are dead has no fault of its own. */
static bool is_at_fault(const struct cable_scan *scan, struct suspect *suspect)
{
    const struct fabric *fabric = scan->inquiry->fabric;
    uint32_t untested = 0;
    bool unreported = false;

    for (uint32_t i = 0; i < port_count_of(fabric, suspect->place); i++) {
        const uint32_t port = port_of(fabric, suspect->place, i);

        if (fabric->ports[port].peer == NO_INDEX)
            continue;

        const enum verdict verdict = scan->check->judge(scan->inquiry, scan->context, port);

        if (verdict == VERDICT_SOUND)
            return false;
        untested += verdict == VERDICT_UNKNOWN;
        if (verdict == VERDICT_FAULTY && suspect->faulty++ == 0)
            suspect->port = port;
        unreported |= verdict == VERDICT_FAULTY && !scan->reported[port];
    }
    if (suspect->place.kind == PLACE_SWITCH && !fabric->devices[suspect->place.index].up)
        return suspect->faulty > 0;
    return unreported &&
           (suspect->place.kind == PLACE_PORT || suspect->faulty >= (untested ? FEWEST_WITH_UNTESTED : 2));
}

static void examine(struct cable_scan *scan, enum place_kind kind, uint32_t index)
{
    struct inquiry *inquiry = scan->inquiry;
    const struct fabric *fabric = inquiry->fabric;
    struct suspect suspect = {.place = {kind, index}};

    if (!is_at_fault(scan, &suspect))
        return;

    struct finding *finding = inquiry_add(inquiry, scan->check->kind);

    if (kind == PLACE_PORT)
        finding_add_link(inquiry, finding, index);
    else
        finding_add_place(inquiry, finding, kind, index);
    finding_add_remedy(finding, REMEDY_REPAIR, 0);
    scan->check->describe(inquiry, scan->context, &suspect, finding);
    for (uint32_t i = 0; i < port_count_of(fabric, suspect.place); i++) {
        const uint32_t port = port_of(fabric, suspect.place, i);

        if (fabric->ports[port].peer == NO_INDEX)
            continue;
        scan->reported[port] = scan->reported[fabric->ports[port].peer] = true;
        inquiry_blame_cable(inquiry, port);
    }
}

/* A finding names a cable by its lower end: the host's, or the leaf's. */
static bool is_lower_end(const struct fabric *fabric, uint32_t port)
{
    if (fabric->ports[port].peer == NO_INDEX)
        return false;

    const uint32_t near = port_device(fabric, port)->tier;
    const uint32_t far = port_device(fabric, fabric->ports[port].peer)->tier;

    return near == far ? !fabric_port_leads_cable(fabric, port) : near < far;
}

static void examine_switches(struct cable_scan *scan, bool up)
{
    const struct fabric *fabric = scan->inquiry->fabric;

    for (uint32_t device = 0; device < fabric->device_count; device++)
        if (fabric->devices[device].kind == DEVICE_SWITCH && fabric->devices[device].up == up)
            examine(scan, PLACE_SWITCH, device);
}

static bool any_faulty(const struct inquiry *inquiry, const struct cable_check *check, const void *context)
{
    for (uint32_t port = 0; port < inquiry->fabric->port_count; port++)
        if (fabric_port_leads_cable(inquiry->fabric, port) &&
            check->judge(inquiry, context, port) == VERDICT_FAULTY)
            return true;
    return false;
}

void cables_check(struct inquiry *inquiry, const struct cable_check *check, const void *context)
{
    const struct fabric *fabric = inquiry->fabric;

    if (!any_faulty(inquiry, check, context))
        return;

    struct cable_scan scan = {inquiry, check, context,
                              inquiry_array(inquiry, fabric->port_count, sizeof(bool))};

    if (!scan.reported)
        return;
    if (!inquiry->seen->is_partial) {
        examine_switches(&scan, false);
        examine_switches(&scan, true);
        for (uint32_t node = 0; node < fabric->node_count; node++)
            examine(&scan, PLACE_NODE, node);
    }
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (is_lower_end(fabric, port))
            examine(&scan, PLACE_PORT, port);
    free(scan.reported);
}

static bool has_alternative(const struct fabric *fabric, uint32_t port)
{
    const struct device *device = port_device(fabric, port);
    const uint32_t far_tier = port_device(fabric, fabric->ports[port].peer)->tier;

    for (uint32_t other = device->first_port; other < device->first_port + device->port_count; other++)
        if (other != port && fabric->ports[other].active &&
            port_device(fabric, fabric->ports[other].peer)->tier == far_tier)
            return true;
    return false;
}

void cables_offer_disabling(const struct inquiry *inquiry, const struct suspect *suspect,
                            struct finding *finding)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint32_t port = suspect->port;

    if (inquiry->seen->is_partial || suspect->place.kind != PLACE_PORT ||
        !port_joins_switches(fabric, port) || !has_alternative(fabric, port) ||
        !has_alternative(fabric, fabric->ports[port].peer))
        return;
    finding_add_remedy(finding, REMEDY_DISABLE_LINK, 0);
    text_print(&finding->advice, " Until then, disable the port so that routes go round it");
    if (!inquiry_on_roce(inquiry) && fabric->ports[port].lid)
        text_print(&finding->advice, ": ibportstate %u %u disable", fabric->ports[port].lid,
                   fabric_port_number(fabric, port));
    text_print(&finding->advice, ".");
}
