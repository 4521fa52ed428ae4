/* The kinds of finding, and the order of the checks. */
#include "fabric-model/diagnosis/diagnosis.h"

#include <stdlib.h>

#include "fabric-model/diagnosis/inflows.h"
#include "fabric-model/diagnosis/roots.h"
#include "fabric-model/diagnosis/uplinks.h"

static const struct {
    const char *name;
    bool fault;
} kinds[FINDING_KINDS] = {
    [FINDING_LINK_DOWN] = {"link_down", true},
    [FINDING_DEGRADED_LINK] = {"degraded_link", true},
    [FINDING_LOSSY_LINK] = {"lossy_link", true},
    [FINDING_HOT_SPOT] = {"hot_spot", false},
    [FINDING_VICTIM_FLOW] = {"victim_flow", false},
    [FINDING_UNEVEN_ROUTING] = {"uneven_routing", false},
    [FINDING_OVERSUBSCRIBED] = {"oversubscribed", false},
    [FINDING_MISCABLED] = {"miscabled", true},
    [FINDING_POOR_PLACEMENT] = {"poor_placement", false},
    [FINDING_HOST_LIMITED] = {"host_limited", false},
    [FINDING_SLOW_STREAM] = {"slow_stream", false},
};

/* Causes come before what could be their symptoms, and a survey before the checks that read it. Those from
 * the first survey on need the whole fabric. */
static void (*const checks[])(struct inquiry *inquiry) = {
    check_links_down, check_degraded_links, check_lossy_links,      survey_uplinks,      check_cabling,
    check_hosts,      check_job_settings,   survey_inflows,         survey_roots,        check_hot_spots,
    check_victims,    check_placement,      check_oversubscription, check_uplink_counts, check_collisions,
};

/* All faults are kept, but only the first few limits of each kind. */
static void keep_first_limits(struct findings *findings)
{
    uint32_t counts[FINDING_KINDS] = {0};
    uint32_t last[FINDING_KINDS] = {0};
    uint32_t kept = 0;

    for (uint32_t i = 0; i < findings->count; i++) {
        const enum finding_kind kind = findings->items[i].kind;

        if (!kinds[kind].fault && ++counts[kind] > MAX_LIMITS_OF_A_KIND) {
            finding_free(&findings->items[i]);
            continue;
        }
        last[kind] = kept;
        findings->items[kept++] = findings->items[i];
    }
    findings->count = kept;
    for (uint32_t kind = 0; kind < FINDING_KINDS; kind++)
        if (counts[kind] > MAX_LIMITS_OF_A_KIND)
            text_print(&findings->items[last[kind]].evidence, " Left out: %u more of this kind.",
                       counts[kind] - MAX_LIMITS_OF_A_KIND);
}

static bool written_whole(const struct findings *findings)
{
    for (uint32_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (finding->evidence.failed || finding->command.failed || finding->advice.failed)
            return false;
    }
    return true;
}

bool diagnose(const struct observation *observation, struct findings *findings, struct error *error)
{
    struct inquiry inquiry = {.seen = observation, .fabric = &observation->fabric, .findings = findings};

    *findings = (struct findings){0};
    inquiry.blamed = inquiry_array(&inquiry, observation->fabric.port_count, sizeof *inquiry.blamed);
    for (size_t i = 0; i < ARRAY_LENGTH(checks) && !inquiry.out_of_memory; i++) {
        if (observation->is_partial && checks[i] == survey_uplinks)
            break;
        checks[i](&inquiry);
    }
    keep_first_limits(findings);
    free(inquiry.blamed);
    free(inquiry.uplinks);
    free(inquiry.inflows);
    free(inquiry.roots);
    finding_free(&inquiry.spare);
    return (!inquiry.out_of_memory && written_whole(findings)) || error_out_of_memory(error);
}

void findings_free(struct findings *findings)
{
    for (uint32_t i = 0; i < findings->count; i++)
        finding_free(&findings->items[i]);
    free(findings->items);
    *findings = (struct findings){0};
}

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

bool finding_is_fault(enum finding_kind kind)
{
    return kinds[kind].fault;
}

const char *fabric_place_name(const struct fabric *fabric, struct fabric_place place,
                              char buffer[PORT_NAME_BYTES])
{
    if (place.kind == PLACE_PORT)
        return fabric_port_name(fabric, place.index, buffer);
    return place.kind == PLACE_SWITCH ? fabric->devices[place.index].name : fabric->nodes[place.index].name;
}
