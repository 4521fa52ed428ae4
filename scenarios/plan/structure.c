/* The plan's fabric: its switches and cables, capacity and worst failures, for each tier and as a whole. */
#include <stdlib.h>
#include <string.h>

#include "fabric-model/analysis/failures.h"
#include "fabric-model/analysis/tiers.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/plan/section.h"

struct analysis {
    const struct fabric *fabric;
    struct tier *tiers;
    struct capacity capacity;
    struct failures *failures;
    struct failure worst_link, worst_switch; /* of the tiers so far */
};

static json_t *describe_ends(const struct fabric *fabric, uint32_t port)
{
    char near[PORT_NAME_BYTES];
    char far[PORT_NAME_BYTES];

    return json_pack("[oo]", utf8_json_string(fabric_port_name(fabric, port, near)),
                     utf8_json_string(fabric_port_name(fabric, fabric->ports[port].peer, far)));
}

static json_t *describe_failure(const struct fabric *fabric, struct failure failure, bool is_link)
{
    if (failure.place == NO_INDEX)
        return json_null();
    return json_pack("{so sI sI so}", "where",
                     is_link ? describe_ends(fabric, failure.place)
                             : json_pack("[o]", utf8_json_string(fabric->devices[failure.place].name)),
                     "nodes_cut_off", (json_int_t)failure.nodes_cut_off, "nics_cut_off",
                     (json_int_t)failure.nics_cut_off, "capacity_lost", number_json(failure.capacity_lost));
}

static json_t *describe_tier(struct analysis *analysis, uint32_t number)
{
    const struct fabric *fabric = analysis->fabric;
    const struct tier *tier = &analysis->tiers[number];
    const struct tier_capacity capacity = capacity_of_tier(&analysis->capacity, number);
    const struct failure worst_link = failures_worst_link(analysis->failures, number);
    const struct failure worst_switch = failures_worst_switch(analysis->failures, number);
    const bool has_exits = capacity.worst_switch != NO_INDEX;

    analysis->worst_link = failure_worse(analysis->worst_link, worst_link);
    analysis->worst_switch = failure_worse(analysis->worst_switch, worst_switch);
    return json_pack("{sI sI sI sI sI so so so so so}", "tier", (json_int_t)number, "switches",
                     (json_int_t)tier->switches, "cables_down", (json_int_t)tier->cables_down, "cables_up",
                     (json_int_t)tier->cables_up, "cables_across", (json_int_t)tier->cables_across,
                     "oversubscription", has_exits ? number_json(capacity.oversubscription) : json_null(),
                     "most_oversubscribed",
                     has_exits ? utf8_json_string(fabric->devices[capacity.worst_switch].name) : json_null(),
                     "bisection_gbps", number_json((double)capacity.bisection_bps / 1e9), "worst_link",
                     describe_failure(fabric, worst_link, true), "worst_switch",
                     describe_failure(fabric, worst_switch, false));
}

static json_t *describe_tiers(struct analysis *analysis)
{
    const uint32_t top = tiers_top(analysis->fabric);
    json_t *tiers = json_array();

    for (uint32_t number = 1; number <= top; number++)
        push(&tiers, describe_tier(analysis, number));
    return tiers;
}

static json_t *describe(struct analysis *analysis)
{
    const struct fabric *fabric = analysis->fabric;

    analysis->worst_link = failures_worst_link(analysis->failures, 0);

    json_t *tiers = describe_tiers(analysis);

    return json_pack("{sI sI sI sI sI sI so so so so so}", "nodes", (json_int_t)fabric->node_count, "nics",
                     (json_int_t)fabric->nic_count, "switches", (json_int_t)fabric_switch_count(fabric),
                     "cables", (json_int_t)fabric_cable_count(fabric), "planes",
                     (json_int_t)fabric->plane_count, "islands",
                     (json_int_t)failures_island_count(analysis->failures), "oversubscription",
                     number_json(capacity_oversubscription(&analysis->capacity)), "bisection_gbps",
                     number_json((double)capacity_bisection_bps(&analysis->capacity) / 1e9), "tiers", tiers,
                     "worst_link", describe_failure(fabric, analysis->worst_link, true), "worst_switch",
                     describe_failure(fabric, analysis->worst_switch, false));
}

static bool make(struct plan_subject *subject, json_t *plan, struct error *error)
{
    struct analysis analysis = {
        .fabric = subject->fabric, .tiers = tiers_count(subject->fabric), .worst_switch.place = NO_INDEX};

    if ((analysis.tiers || error_out_of_memory(error)) &&
        capacity_build(&analysis.capacity, analysis.fabric, error))
        analysis.failures = failures_create(&analysis.capacity, error);

    const bool ok = analysis.failures &&
                    (json_object_update_new(plan, describe(&analysis)) == 0 || error_out_of_memory(error));

    failures_destroy(analysis.failures);
    capacity_free(&analysis.capacity);
    free(analysis.tiers);
    return ok;
}

static void print_tier(const json_t *tier, uint32_t number, struct text *out)
{
    const char *worst = plan_text(tier, "most_oversubscribed");

    text_print(out, "%-2u %-5s  %8s  %11s  %9s  %6s  %12s", number, tier_name(number),
               plan_count(tier, "switches").text, plan_count(tier, "cables_down").text,
               plan_count(tier, "cables_up").text, plan_count(tier, "cables_across").text,
               plan_rate(tier, "bisection_gbps").text);
    if (worst[0])
        text_print(out, "  %s at %s", plan_ratio(tier, "oversubscription").text, worst);
    text_print(out, "\n");
}

static void print_failure(const json_t *failure, const char *what, uint32_t tier, struct text *out)
{
    const char *far = plan_text(failure, "where.1");

    if (json_is_object(failure))
        text_print(out, "%-6s %-2u %-5s  %13s  %12s  %12.3g%%  %s%s%s\n", what, tier, tier_name(tier),
                   plan_count(failure, "nodes_cut_off").text, plan_count(failure, "nics_cut_off").text,
                   100 * plan_number(failure, "capacity_lost"), plan_text(failure, "where.0"),
                   far[0] ? " to " : "", far);
}

static void print(const json_t *plan, struct text *out)
{
    const json_t *tiers = json_object_get(plan, "tiers");
    const uint32_t top = (uint32_t)json_array_size(tiers);

    text_print(out, "Nodes %s, NICs %s, switches %s, cables %s\nOversubscription %s, bisection %s\n",
               plan_count(plan, "nodes").text, plan_count(plan, "nics").text,
               plan_count(plan, "switches").text, plan_count(plan, "cables").text,
               plan_ratio(plan, "oversubscription").text, plan_rate(plan, "bisection_gbps").text);
    if (plan_number(plan, "planes") > 1)
        text_print(out, "The NICs are in %s planes. Only NVLink joins one to another.\n",
                   plan_count(plan, "planes").text);
    if (plan_number(plan, "islands") > plan_number(plan, "planes"))
        text_print(out, "The NICs are in %s islands that no link joins.\n", plan_count(plan, "islands").text);
    if (top == 0)
        return;
    text_print(out, "\nTIER      SWITCHES  CABLES DOWN  CABLES UP  ACROSS     BISECTION  OVERSUBSCRIPTION\n");
    for (uint32_t i = 0; i < top; i++)
        print_tier(json_array_get(tiers, i), i + 1, out);
    text_print(out, "\nWORST FAILURE    NODES CUT OFF  NICS CUT OFF  CAPACITY LOST  WHERE\n");
    for (uint32_t i = 0; i < top; i++)
        print_failure(json_object_get(json_array_get(tiers, i), "worst_link"), "link", i + 1, out);
    for (uint32_t i = 0; i < top; i++)
        print_failure(json_object_get(json_array_get(tiers, i), "worst_switch"), "switch", i + 1, out);
}

const struct plan_section structure_section = {.make = make, .print = print};
