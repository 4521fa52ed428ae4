/*
 * victim_flow: a job that sends nothing to a hot spot, but shares a lane of a link with the traffic that is
 * backed up behind it. Counters do not say where a packet was going, so this takes the jobs' settings.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/inflows.h"
#include "fabric-model/diagnosis/load.h"
#include "fabric-model/diagnosis/roots.h"
#include "fabric-model/diagnosis/streams.h"
#include "fabric-model/routing/path.h"

/* Of its link's rate: a job whose slowest flow gets this much is no victim. */
#define UNHARMED_SHARE 0.8
/* Of a victim's time: the least for which the hot spot must have lasted. */
#define LEAST_EXPOSED_SHARE 0.05

/* The ports that wait on the way to one hot spot. */
struct tree {
    const struct root *root;
    uint32_t nic;     /* the overloaded one */
    uint32_t number;  /* from 1 */
    uint32_t *marks;  /* by port: the number of the last tree that it was in */
    uint32_t *queue;  /* by device */
    uint32_t *queued; /* by device: like `marks` */
    uint32_t length;  /* of the queue */
};

static void add_port(const struct inquiry *inquiry, struct tree *tree, uint32_t port)
{
    const uint32_t next = fabric_peer_switch(inquiry->fabric, port);

    if (load_waits(inquiry, port))
        tree->marks[port] = tree->number;
    if (next != NO_INDEX && tree->queued[next] != tree->number) {
        tree->queued[next] = tree->number;
        tree->queue[tree->length++] = next;
    }
}

/* Follows every way from the senders to the NIC, since the queue need not start at the last switch. */
static void grow_tree(const struct inquiry *inquiry, struct tree *tree)
{
    for (uint32_t next = 0; next < tree->length; next++) {
        uint32_t exits[MAX_DEVICE_PORTS];
        const uint32_t count = load_exits(inquiry, tree->queue[next], tree->nic, exits);

        for (uint32_t i = 0; i < count; i++)
            if (inquiry_counters(inquiry, exits[i])->xmit_bytes)
                add_port(inquiry, tree, exits[i]);
    }
}

/* Any node of a collective or a permutation may be the sender, on the hot spot's rail. */
static void add_nodes(const struct inquiry *inquiry, struct tree *tree, const struct job_spec *spec)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint32_t rail = tree->nic - fabric->nodes[fabric->nics[tree->nic].node].first_nic;

    for (uint32_t i = 0; i < traffic_node_count(spec, fabric); i++) {
        const struct node *node = &fabric->nodes[traffic_node(spec, i)];

        if (node->first_nic + rail % node->nic_count != tree->nic)
            add_port(inquiry, tree, fabric->nics[node->first_nic + rail % node->nic_count].port);
    }
}

/* The time for which a job ran while the hot spot's link was contended. */
static double exposed_ps(const struct inflow *inflow, const struct observed_job *job)
{
    return fmax(0, (double)MIN(inflow->until_ps, job->finished_ps) -
                       (double)MAX(inflow->from_ps, job->started_ps));
}

enum role {
    ROLE_BYSTANDER,
    ROLE_SENDER,  /* to the present hot spot, but too little or at another time */
    ROLE_CULPRIT, /* whose data backs up behind it */
    ROLE_VICTIM,  /* of any so far */
};

/* A culprit's own links become part of the tree. */
static enum role join_in(const struct inquiry *inquiry, struct tree *tree, uint32_t job)
{
    const struct nic *nics = inquiry->fabric->nics;
    struct stream_walk walk = {.fabric = inquiry->fabric, .job = &inquiry->seen->jobs[job]};
    const double link_ps = load_link_ps(inquiry, nics[tree->nic].port, job_stream_bytes(inquiry, walk.job));
    const bool backs_up =
        fmin(link_ps, exposed_ps(&inquiry->inflows[tree->nic], walk.job)) >= LEAST_CONTENTION_PS;
    enum role role = ROLE_BYSTANDER;

    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        if (stream.to_nic != tree->nic)
            continue;
        if (!backs_up)
            return ROLE_SENDER;
        role = ROLE_CULPRIT;
        if (walk.job->traffic.pattern == PATTERN_PAIRS)
            add_port(inquiry, tree, nics[stream.from_nic].port);
        else
            add_nodes(inquiry, tree, walk.job->spec);
    }
    return role;
}

/* The last port of the tree that a stream may cross, or NO_INDEX. */
static uint32_t shared_port(const struct inquiry *inquiry, const struct tree *tree, struct nic_pair stream)
{
    struct path path;

    if (!path_find(&path, inquiry->fabric, inquiry->seen->routes, stream.from_nic, stream.to_nic, 0))
        return NO_INDEX;
    for (uint32_t hop = path.length; hop-- > 1;) {
        uint32_t exits[MAX_DEVICE_PORTS];
        const uint32_t count =
            load_exits(inquiry, inquiry->fabric->ports[path.ports[hop]].device, stream.to_nic, exits);

        for (uint32_t i = 0; i < count; i++)
            if (tree->marks[exits[i]] == tree->number)
                return exits[i];
    }
    return path.length > 0 && tree->marks[path.ports[0]] == tree->number ? path.ports[0] : NO_INDEX;
}

/* A stream whose own last link is overloaded or faulty is slow for that reason. */
static bool may_be_victim(const struct inquiry *inquiry, const struct observed_job *job,
                          struct nic_pair stream)
{
    if (stream.from_nic == NO_INDEX)
        return false;

    const uint32_t port = inquiry->fabric->nics[stream.from_nic].port;
    const double line_gbps =
        (double)inquiry->fabric->ports[port].rate_bps / 1e9 / (double)inquiry->seen->rate_divisor;

    return load_waits(inquiry, port) && job->slowest_flow_gbps < UNHARMED_SHARE * line_gbps &&
           !inflow_explains(&inquiry->inflows[stream.to_nic], load_wait_ps(inquiry, port)) &&
           !inquiry->blamed[inquiry->fabric->nics[stream.to_nic].port];
}

static void report(struct inquiry *inquiry, const struct tree *tree, uint32_t job, struct nic_pair stream,
                   uint32_t shared)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct observed_job *victim = &inquiry->seen->jobs[job];
    struct finding *finding = inquiry_add(inquiry, FINDING_VICTIM_FLOW);

    finding->job = job;
    finding_add_link(inquiry, finding, shared);
    finding_add_place(inquiry, finding, PLACE_NODE, fabric->nics[stream.from_nic].node);
    finding_add_place(inquiry, finding, PLACE_NODE, fabric->nics[stream.to_nic].node);
    text_print(&finding->evidence, "Job %s, from %s to %s,", victim->spec->name,
               port_label(fabric, fabric->nics[stream.from_nic].port).text,
               port_label(fabric, fabric->nics[stream.to_nic].port).text);
    if (victim->slowest_flow_gbps > 0)
        text_print(&finding->evidence, " got %s. It",
                   units_rate((uint64_t)(victim->slowest_flow_gbps * 1e9)).text);
    text_print(&finding->evidence,
               " sends nothing to the hot spot at %s, but shares lane %u with its backlog: ",
               port_label(fabric, fabric->nics[tree->nic].port).text, job_lane(inquiry, job));
    load_describe_wait(inquiry, shared, &finding->evidence);
    text_print(&finding->evidence, ".");
    command_show_traffic(&finding->command, fabric, shared);

    const uint32_t sl = job_offer_lane(inquiry, job, finding);

    if (sl != NO_INDEX)
        text_print(&finding->advice, "Move it to service level %u, whose lane has buffers of its own", sl);
    else
        text_print(&finding->advice, "Add a lane for it");
    if (!fabric->settings.congestion_control) {
        finding_add_remedy(finding, REMEDY_CONGESTION_CONTROL, 0);
        text_print(&finding->advice, ", or turn on congestion control");
    }
    text_print(&finding->advice, ".");
}

static bool examine_job(struct inquiry *inquiry, const struct tree *tree, uint32_t job)
{
    struct stream_walk walk = {.fabric = inquiry->fabric, .job = &inquiry->seen->jobs[job]};

    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        const uint32_t shared =
            may_be_victim(inquiry, walk.job, stream) ? shared_port(inquiry, tree, stream) : NO_INDEX;

        if (shared != NO_INDEX && load_waits(inquiry, shared)) {
            report(inquiry, tree, job, stream, shared);
            return true;
        }
    }
    return false;
}

/* Whether the hot spot lasted for enough of the job's time to be why it was slow. */
static bool may_have_slowed(const struct inflow *inflow, const struct observed_job *job)
{
    return fmin(inflow->contention_ps, exposed_ps(inflow, job)) >=
           LEAST_EXPOSED_SHARE * (double)(job->finished_ps - job->started_ps);
}

/* Of the culprits, only the first few are compared with each job. */
static void examine_tree(struct inquiry *inquiry, struct tree *tree, enum role *roles)
{
    const struct observation *seen = inquiry->seen;
    uint32_t culprits[MAX_DEVICE_PORTS];
    uint32_t culprit_count = 0;

    tree->length = 0;
    for (uint32_t job = 0; job < seen->job_count; job++) {
        const enum role role = join_in(inquiry, tree, job);

        if (roles[job] != ROLE_VICTIM)
            roles[job] = role;
        if (role == ROLE_CULPRIT && culprit_count < ARRAY_LENGTH(culprits))
            culprits[culprit_count++] = job;
    }
    grow_tree(inquiry, tree);
    for (uint32_t job = 0; job < seen->job_count; job++) {
        bool exposed = false;

        for (uint32_t i = 0; i < culprit_count && roles[job] == ROLE_BYSTANDER && !exposed; i++)
            exposed = jobs_overlap(&seen->jobs[job], &seen->jobs[culprits[i]]) &&
                      job_lane(inquiry, job) == job_lane(inquiry, culprits[i]);
        if (exposed && may_have_slowed(&inquiry->inflows[tree->nic], &seen->jobs[job]) &&
            examine_job(inquiry, tree, job))
            roles[job] = ROLE_VICTIM;
    }
}

void check_victims(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;

    if (!inquiry->seen->routes || inquiry->seen->job_count < 2 || inquiry->root_count == 0)
        return;

    enum role *roles = inquiry_array(inquiry, inquiry->seen->job_count, sizeof *roles);
    struct tree tree = {
        .marks = inquiry_array(inquiry, fabric->port_count, sizeof *tree.marks),
        .queue = inquiry_array(inquiry, fabric->device_count, sizeof *tree.queue),
        .queued = inquiry_array(inquiry, fabric->device_count, sizeof *tree.queued),
    };

    for (uint32_t i = 0;
         i < inquiry->root_count && tree.number < MAX_LIMITS_OF_A_KIND && !inquiry->out_of_memory; i++) {
        tree.root = &inquiry->roots[i];
        tree.nic = fabric->ports[fabric->ports[tree.root->port].peer].nic;
        if (tree.nic == NO_INDEX)
            continue;
        tree.number++;
        examine_tree(inquiry, &tree, roles);
    }
    free(roles);
    free(tree.marks);
    free(tree.queue);
    free(tree.queued);
}
