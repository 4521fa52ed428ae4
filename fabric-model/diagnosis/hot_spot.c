/* hot_spot: more is sent to a NIC than its link carries. The NICs of the same jobs share a finding. */
#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/inflows.h"
#include "fabric-model/diagnosis/roots.h"
#include "fabric-model/diagnosis/streams.h"

#include <stdlib.h>

struct spot {
    uint64_t cause; /* two jobs, or else the switch */
    uint32_t root;
};

static const struct inflow *inflow_of(const struct inquiry *inquiry, const struct root *root)
{
    const struct port *ports = inquiry->fabric->ports;

    return &inquiry->inflows[ports[ports[root->port].peer].nic];
}

/* Otherwise the counters alone show the hot spot, and it is of traffic that no job describes. */
static bool is_of_jobs(const struct inquiry *inquiry, const struct root *root)
{
    return inflow_explains(inflow_of(inquiry, root), root_delay_ps(inquiry, root)) || inquiry->traffic_known;
}

static uint64_t cause_of(const struct inquiry *inquiry, const struct root *root)
{
    const struct inflow *inflow = inflow_of(inquiry, root);

    if (!is_of_jobs(inquiry, root))
        return inquiry->fabric->ports[root->port].device;
    return (uint64_t)(inflow->first_job + 1) << 32 | inflow->last_job;
}

static int by_cause(const void *one, const void *other)
{
    const struct spot *first = one;
    const struct spot *second = other;

    if (first->cause != second->cause)
        return first->cause < second->cause ? -1 : 1;
    return (first->root > second->root) - (first->root < second->root);
}

/* Storage is what suffers from sharing a lane, since it waits for each answer. */
static void advise_on_sharing(const struct inquiry *inquiry, const struct inflow *inflow,
                              struct finding *finding)
{
    const struct observed_job *jobs = inquiry->seen->jobs;

    finding->job = jobs[inflow->first_job].traffic.waits_for_replies ? inflow->first_job : inflow->last_job;
    text_print(&finding->evidence, " Jobs %s and %s send to it at once.", jobs[inflow->first_job].spec->name,
               jobs[inflow->last_job].spec->name);
    text_print(&finding->advice, "Give the jobs different NICs or different times.");
    if (job_lane(inquiry, inflow->first_job) != job_lane(inquiry, inflow->last_job))
        return;

    const uint32_t sl = job_offer_lane(inquiry, finding->job, finding);

    if (sl != NO_INDEX)
        text_print(&finding->advice,
                   " To choose which of them waits, move %s to service level %u and set its lane's "
                   "weight or priority.",
                   jobs[finding->job].spec->name, sl);
}

static void describe(const struct inquiry *inquiry, const struct root *root, struct finding *finding)
{
    const struct fabric_settings *settings = &inquiry->fabric->settings;
    const struct inflow *inflow = inflow_of(inquiry, root);

    if (finding->place_count > 2)
        text_print(&finding->evidence, "%u links are overloaded. ", finding->place_count / 2);
    root_describe(inquiry, root, &finding->evidence);
    command_show_traffic(&finding->command, inquiry->fabric, root->witness);
    if (is_of_jobs(inquiry, root) && inflow->first_job != inflow->last_job) {
        advise_on_sharing(inquiry, inflow, finding);
    } else {
        if (is_of_jobs(inquiry, root)) {
            finding->job = inflow->first_job;
            text_print(&finding->evidence, " Job %s sends to it from %u NICs at once.",
                       inquiry->seen->jobs[finding->job].spec->name, inflow->streams);
        }
        text_print(&finding->advice,
                   "No route can widen the last link: spread the traffic over more receivers or "
                   "rails, or stagger the senders.");
    }
    if (!settings->congestion_control) {
        finding_add_remedy(finding, REMEDY_CONGESTION_CONTROL, 0);
        text_print(&finding->advice, " Congestion control would %s.",
                   settings->lossy ? "slow the senders before packets drop, and PFC would stop the drops"
                                   : "keep the backlog out of the fabric");
    }
    if (settings->lossy && inquiry_counters(inquiry, root->witness)->xmit_discards)
        finding_add_remedy(finding, REMEDY_LOSSLESS, 0);
}

/* Takes the run of spots that starts here and has one cause. */
static void report(struct inquiry *inquiry, const struct spot *first, const struct spot *end)
{
    struct finding *finding = inquiry_add(inquiry, FINDING_HOT_SPOT);

    for (const struct spot *spot = first; spot < end && spot->cause == first->cause; spot++) {
        finding_add_link(inquiry, finding, inquiry->roots[spot->root].port);
        inquiry->roots[spot->root].explained = true;
    }
    describe(inquiry, &inquiry->roots[first->root], finding);
}

void check_hot_spots(struct inquiry *inquiry)
{
    struct spot *spots = inquiry_array(inquiry, inquiry->root_count, sizeof *spots);
    uint32_t count = 0;

    if (!spots)
        return;
    for (uint32_t i = 0; i < inquiry->root_count; i++)
        if (!port_joins_switches(inquiry->fabric, inquiry->roots[i].port))
            spots[count++] = (struct spot){cause_of(inquiry, &inquiry->roots[i]), i};
    qsort(spots, count, sizeof *spots, by_cause);
    for (uint32_t i = 0; i < inquiry->root_count; i++) {
        if (inquiry->roots[i].explained || port_joins_switches(inquiry->fabric, inquiry->roots[i].port))
            continue;

        const struct spot key = {cause_of(inquiry, &inquiry->roots[i]), i};
        const struct spot *first = bsearch(&key, spots, count, sizeof *spots, by_cause);

        if (first)
            report(inquiry, first, spots + count);
    }
    free(spots);
}
