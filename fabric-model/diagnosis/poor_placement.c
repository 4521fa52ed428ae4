/*
 * poor_placement: a collective that crosses between SUs more than it must, where the links that it crosses
 * are congested. A scattered job that nothing holds up is not reported.
 */
#include <stdlib.h>

#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/roots.h"
#include "fabric-model/diagnosis/streams.h"

struct unit {
    uint32_t nodes;
    uint32_t last_job; /* the last that was seen in it, plus 1 */
    uint32_t root;     /* the busiest above its leaves, plus 1 */
    bool explained;
};

struct spread {
    uint32_t nodes, sus, fewest_sus;
    uint32_t crossings; /* from one SU to another, round the ring of ranks */
    uint32_t root;      /* the busiest above any of its SUs, or NO_INDEX */
};

static uint32_t su_at(const struct fabric *fabric, const struct job_spec *spec, uint32_t position)
{
    return fabric->nodes[traffic_node(spec, position)].su;
}

/* The SU whose leaf has the root for an uplink; NO_INDEX for any other root. */
static uint32_t su_below(const struct fabric *fabric, const struct root *root)
{
    const struct device *device = port_device(fabric, root_uplink(fabric, root));

    return device->tier == 1 && device->su < fabric->su_count ? device->su : NO_INDEX;
}

static struct spread measure(const struct inquiry *inquiry, uint32_t job, struct unit *units,
                             uint32_t largest)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct job_spec *spec = inquiry->seen->jobs[job].spec;
    struct spread spread = {.nodes = traffic_node_count(spec, fabric), .root = NO_INDEX};

    spread.fewest_sus = (spread.nodes + largest - 1) / largest;
    for (uint32_t i = 0; i < spread.nodes; i++) {
        struct unit *unit = &units[su_at(fabric, spec, i)];

        spread.crossings += su_at(fabric, spec, i) != su_at(fabric, spec, (i + 1) % spread.nodes);
        spread.sus += unit->last_job != job + 1;
        unit->last_job = job + 1;
        if (unit->root && unit->root - 1 < spread.root)
            spread.root = unit->root - 1;
    }
    return spread;
}

/* The order of the ranks matters to all but an all-to-all. */
static bool is_poor(const struct observed_job *job, const struct spread *spread)
{
    return spread->sus > spread->fewest_sus ||
           (job->traffic.pattern != PATTERN_ALL_TO_ALL && spread->crossings > 2 * spread->sus);
}

static void report(struct inquiry *inquiry, uint32_t job, const struct spread *spread, struct unit *units)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct job_spec *spec = inquiry->seen->jobs[job].spec;
    const struct root *root = &inquiry->roots[spread->root];
    struct finding *finding = inquiry_add(inquiry, FINDING_POOR_PLACEMENT);

    finding->job = job;
    for (uint32_t i = 0; i < spread->nodes; i++) {
        finding_add_place(inquiry, finding, PLACE_NODE, traffic_node(spec, i));
        units[su_at(fabric, spec, i)].explained = true;
    }
    if (spread->sus > spread->fewest_sus)
        text_print(&finding->evidence, "Job %s has %u nodes in %u SUs, where %u would hold them", spec->name,
                   spread->nodes, spread->sus, spread->fewest_sus);
    else
        text_print(&finding->evidence, "The ranks of job %s change SU %u times, where %u would do",
                   spec->name, spread->crossings, spread->sus);
    text_print(&finding->evidence, ", and the links between SUs are congested. ");
    root_describe(inquiry, root, &finding->evidence);
    command_show_traffic(&finding->command, fabric, root->witness);
    text_print(&finding->advice,
               "Pack the job into the fewest SUs, with its ranks in order: in Slurm, give the "
               "scheduler the topology and ask for --switches=%u.",
               spread->fewest_sus);
    finding_add_remedy(finding, REMEDY_PACK, 0);
    if (fabric->settings.routing != ROUTING_ADAPTIVE) {
        finding_add_remedy(finding, REMEDY_ADAPTIVE_ROUTING, 0);
        text_print(&finding->advice, " Failing that, use adaptive routing.");
    }
}

void check_placement(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;
    uint32_t largest = 1;

    if (inquiry->root_count == 0 || fabric->su_count < 2)
        return;

    struct unit *units = inquiry_array(inquiry, fabric->su_count, sizeof *units);

    if (!units)
        return;
    for (uint32_t node = 0; node < fabric->node_count; node++)
        if (++units[fabric->nodes[node].su].nodes > largest)
            largest++;
    for (uint32_t i = inquiry->root_count; i-- > 0;)
        if (su_below(fabric, &inquiry->roots[i]) != NO_INDEX)
            units[su_below(fabric, &inquiry->roots[i])].root = i + 1;
    for (uint32_t job = 0; job < inquiry->seen->job_count; job++) {
        const struct observed_job *seen = &inquiry->seen->jobs[job];

        if (!job_is_collective(seen) || seen->finished_ps <= seen->started_ps)
            continue;

        const struct spread spread = measure(inquiry, job, units, largest);

        if (spread.root != NO_INDEX && is_poor(seen, &spread))
            report(inquiry, job, &spread, units);
    }
    for (struct root *root = inquiry->roots; root < inquiry->roots + inquiry->root_count; root++)
        root->explained |= su_below(fabric, root) != NO_INDEX && units[su_below(fabric, root)].explained;
    free(units);
}
