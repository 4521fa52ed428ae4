/*
 * poor_placement: a collective that crosses between SUs more than it must, where the links that it crosses
 * are congested. A scattered job that nothing holds up is not reported.
 */
#include <math.h>
#include <stdlib.h>

#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/load.h"
#include "fabric-model/diagnosis/roots.h"
#include "fabric-model/diagnosis/streams.h"

/* A job is blamed for a root only if its time and its bytes each come to this share of the root's delay. */
#define LEAST_INVOLVED_SHARE 0.1
/* A job that kept its NICs busy for this share of its time was not held up. */
#define UNHINDERED_SHARE 0.9

struct unit {
    uint32_t nodes;
    uint32_t last_job; /* the last that was seen in it, plus 1 */
};

struct leaf {
    uint32_t root;     /* the busiest on its uplinks, plus 1 */
    uint32_t pod_root; /* the busiest on the uplinks of its POD's spines, plus 1 */
    bool explained;
};

struct spread {
    uint32_t nodes, sus, fewest_sus;
    uint32_t crossings; /* from one SU to another, round the ring of ranks */
    uint32_t root;      /* the busiest above any of its leaves, or NO_INDEX */
};

static uint32_t su_at(const struct fabric *fabric, const struct job_spec *spec, uint32_t position)
{
    return fabric->nodes[traffic_node(spec, position)].su;
}

/* The leaf that has the root for an uplink; NO_INDEX for any other root. */
static uint32_t leaf_below(const struct fabric *fabric, const struct root *root)
{
    const uint32_t device = fabric->ports[root_uplink(fabric, root)].device;

    return fabric->devices[device].tier == 1 && fabric->devices[device].su < fabric->su_count ? device
                                                                                              : NO_INDEX;
}

/* Gives each leaf the busiest root between its POD's spines and the cores. */
static void find_pod_roots(const struct inquiry *inquiry, struct leaf *leaves, uint32_t *roots_of_pods)
{
    const struct fabric *fabric = inquiry->fabric;

    for (uint32_t i = inquiry->root_count; i-- > 0;) {
        const struct device *below = port_device(fabric, root_uplink(fabric, &inquiry->roots[i]));

        if (below->tier == 2 && below->pod < fabric->pod_count)
            roots_of_pods[below->pod] = i + 1;
    }
    for (uint32_t i = 0; i < fabric->device_count; i++)
        if (fabric->devices[i].tier == 1 && fabric->devices[i].pod < fabric->pod_count)
            leaves[i].pod_root = roots_of_pods[fabric->devices[i].pod];
}

/* The busiest root above the job's NICs that it could have had a part in, or NO_INDEX. */
static uint32_t find_root(const struct inquiry *inquiry, const struct observed_job *job,
                          const struct leaf *leaves)
{
    const double time_ps = (double)(job->finished_ps - job->started_ps);
    const double stream_bytes = job_stream_bytes(inquiry, job);
    struct stream_walk walk = {.fabric = inquiry->fabric, .job = job};
    uint32_t busiest = NO_INDEX;

    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        const uint32_t port = inquiry->fabric->nics[stream.to_nic].port;
        const uint32_t leaf = fabric_peer_switch(inquiry->fabric, port);

        if (leaf == NO_INDEX || load_link_ps(inquiry, port, stream_bytes) >= UNHINDERED_SHARE * time_ps)
            continue;

        /* A stage that one POD would hold keeps its ring off the cores. */
        const uint32_t above =
            leaves[leaf].root || !job->traffic.stage_nodes ? leaves[leaf].root : leaves[leaf].pod_root;

        if (!above)
            continue;

        const struct root *root = &inquiry->roots[above - 1];

        if (fmin(time_ps, load_link_ps(inquiry, root->port, job->bytes)) >=
                LEAST_INVOLVED_SHARE * root_delay_ps(inquiry, root) &&
            above - 1 < busiest)
            busiest = above - 1;
    }
    return busiest;
}

static void explain_leaves(const struct inquiry *inquiry, const struct observed_job *job, struct leaf *leaves)
{
    struct stream_walk walk = {.fabric = inquiry->fabric, .job = job};

    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        const uint32_t leaf = fabric_peer_switch(inquiry->fabric, inquiry->fabric->nics[stream.to_nic].port);

        if (leaf != NO_INDEX)
            leaves[leaf].explained = true;
    }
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
    }
    return spread;
}

/* The order of the ranks matters to all but an all-to-all. */
static bool is_poor(const struct observed_job *job, const struct spread *spread)
{
    return spread->sus > spread->fewest_sus ||
           (job->traffic.pattern != PATTERN_ALL_TO_ALL && spread->crossings > 2 * spread->sus);
}

static void report(struct inquiry *inquiry, uint32_t job, const struct spread *spread)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct job_spec *spec = inquiry->seen->jobs[job].spec;
    const struct root *root = &inquiry->roots[spread->root];
    struct finding *finding = inquiry_add(inquiry, FINDING_POOR_PLACEMENT);

    finding->job = job;
    for (uint32_t i = 0; i < spread->nodes; i++)
        finding_add_place(inquiry, finding, PLACE_NODE, traffic_node(spec, i));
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

static void examine_jobs(struct inquiry *inquiry, struct unit *units, struct leaf *leaves)
{
    const struct fabric *fabric = inquiry->fabric;
    uint32_t largest = 1;

    for (uint32_t node = 0; node < fabric->node_count; node++)
        if (++units[fabric->nodes[node].su].nodes > largest)
            largest++;
    for (uint32_t i = inquiry->root_count; i-- > 0;)
        if (leaf_below(fabric, &inquiry->roots[i]) != NO_INDEX)
            leaves[leaf_below(fabric, &inquiry->roots[i])].root = i + 1;
    for (uint32_t job = 0; job < inquiry->seen->job_count; job++) {
        const struct observed_job *seen = &inquiry->seen->jobs[job];

        if (!job_is_collective(seen) || !job_has_run(seen))
            continue;

        struct spread spread = measure(inquiry, job, units, largest);

        if (is_poor(seen, &spread))
            spread.root = find_root(inquiry, seen, leaves);
        if (spread.root != NO_INDEX) {
            report(inquiry, job, &spread);
            explain_leaves(inquiry, seen, leaves);
        }
    }
    for (struct root *root = inquiry->roots; root < inquiry->roots + inquiry->root_count; root++)
        root->explained |= leaf_below(fabric, root) != NO_INDEX && leaves[leaf_below(fabric, root)].explained;
}

void check_placement(struct inquiry *inquiry)
{
    if (inquiry->root_count == 0 || inquiry->fabric->su_count < 2)
        return;

    struct unit *units = inquiry_array(inquiry, inquiry->fabric->su_count, sizeof *units);
    struct leaf *leaves = inquiry_array(inquiry, inquiry->fabric->device_count, sizeof *leaves);
    uint32_t *roots_of_pods = inquiry_array(inquiry, inquiry->fabric->pod_count, sizeof *roots_of_pods);

    if (units && leaves && roots_of_pods) {
        find_pod_roots(inquiry, leaves, roots_of_pods);
        examine_jobs(inquiry, units, leaves);
    }
    free(roots_of_pods);
    free(units);
    free(leaves);
}
