#include "scenarios/report/growth.h"

#include "fabric-model/base/units.h"
#include "scenarios/metrics/growth.h"

static uint64_t value_of(const json_t *growth, enum growth_metric metric)
{
    return (uint64_t)json_integer_value(json_object_get(growth, growth_metric_name(NULL, metric)));
}

static struct quantity show(const json_t *growth, enum growth_metric metric)
{
    return units_count(value_of(growth, metric));
}

void report_growth_table(const json_t *growth, struct text *out)
{
    if (!growth)
        return;
    text_print(out, "\nGrowth from %s to %s nodes\n", show(growth, GROWTH_NODES_BEFORE).text,
               show(growth, GROWTH_NODES_AFTER).text);
    text_print(out, "  added        switches %s, cables %s\n", show(growth, GROWTH_SWITCHES_ADDED).text,
               show(growth, GROWTH_CABLES_ADDED).text);
    text_print(out, "  recabled     cables %s", show(growth, GROWTH_CABLES_MOVED).text);
    if (value_of(growth, GROWTH_CABLES_MOVED))
        text_print(out, " (a fabric built with grow_to: %ju moves none)",
                   (uintmax_t)value_of(growth, GROWTH_NODES_AFTER));
    text_print(out, "\n  renumbered   names %s, LIDs %s, GUIDs %s, addresses %s\n",
               show(growth, GROWTH_NAMES_CHANGED).text, show(growth, GROWTH_LIDS_CHANGED).text,
               show(growth, GROWTH_GUIDS_CHANGED).text, show(growth, GROWTH_ADDRESSES_CHANGED).text);
    if (value_of(growth, GROWTH_NODES_REGROUPED))
        text_print(out, "  regrouped    nodes %s, into another POD\n",
                   show(growth, GROWTH_NODES_REGROUPED).text);
    text_print(out, "  interrupted  jobs %s, flows %s\n", show(growth, GROWTH_INTERRUPTED_JOBS).text,
               show(growth, GROWTH_INTERRUPTED_FLOWS).text);
}
