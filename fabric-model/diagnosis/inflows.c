/* The jobs are taken in the order of their starts, and each stream is set against one that still runs. */
#include "fabric-model/diagnosis/inflows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/diagnosis/load.h"
#include "fabric-model/diagnosis/streams.h"

/* Contention accounts for a delay if it lasted this share of it. */
#define EXPLAINING_SHARE 0.3
/* Beside the worst pair of streams, one that costs less than this share of it is a trifle. */
#define TRIFLE_SHARE 0.05
/* The first pair of streams to contend is named, unless a later one costs this many times more. */
#define FAR_WORSE 4
/* A lane of high priority counts as this many times the weight of a low one. */
#define PRIORITY_ADVANTAGE 256.0

enum {
    RIVALS = 4
};

struct rival {
    uint32_t job;
    double
        link_ps; /* what the link needs for those of its bytes that have not yet been set against another */
};

struct receiver {
    struct rival rivals[RIVALS]; /* the largest streams that still run */
    uint32_t job, streams;       /* the job that came last, and its streams so far */
    double worst_ps;
};

/* How many bytes the first job's lane may send for each of the second's, if more than one. */
static double advantage(const struct inquiry *inquiry, uint32_t job, uint32_t other)
{
    const struct fabric_settings *settings = &inquiry->fabric->settings;
    const uint32_t lane = job_lane(inquiry, job);
    const uint32_t other_lane = job_lane(inquiry, other);
    const bool goes_first = settings->priority_lanes >> lane & 1;

    if (goes_first != (settings->priority_lanes >> other_lane & 1))
        return goes_first ? PRIORITY_ADVANTAGE : 1;
    return fmax(1, (double)settings->lane_weights[lane] / settings->lane_weights[other_lane]);
}

static double cost_ps(const struct inquiry *inquiry, struct rival earlier, struct rival later)
{
    const struct observed_job *jobs = inquiry->seen->jobs;
    const uint64_t until_ps = MIN(jobs[earlier.job].finished_ps, jobs[later.job].finished_ps);

    if (earlier.link_ps <= 0)
        return 0;
    return fmin((double)(until_ps - jobs[later.job].started_ps),
                fmax(fmin(earlier.link_ps, later.link_ps * advantage(inquiry, earlier.job, later.job)),
                     fmin(later.link_ps, earlier.link_ps * advantage(inquiry, later.job, earlier.job))));
}

static void note_contention(const struct inquiry *inquiry, struct receiver *receiver, uint32_t earlier_job,
                            double contention_ps, struct inflow *inflow)
{
    const struct observed_job *later = &inquiry->seen->jobs[receiver->job];
    const uint64_t until_ps = MIN(inquiry->seen->jobs[earlier_job].finished_ps, later->finished_ps);

    if (inflow->contention_ps <= TRIFLE_SHARE * contention_ps)
        inflow->from_ps = inflow->until_ps = later->started_ps;
    if (contention_ps >= TRIFLE_SHARE * receiver->worst_ps)
        inflow->until_ps = MAX(inflow->until_ps, until_ps);
    inflow->contention_ps += contention_ps;
    if (contention_ps > FAR_WORSE * receiver->worst_ps) {
        receiver->worst_ps = contention_ps;
        inflow->first_job = earlier_job;
        inflow->last_job = receiver->job;
    }
}

static void add_stream(const struct inquiry *inquiry, struct rival stream, struct receiver *receiver,
                       struct inflow *inflow)
{
    const struct observed_job *jobs = inquiry->seen->jobs;
    struct rival *worst = NULL;
    struct rival *smallest = receiver->rivals;
    double worst_ps = 0;

    receiver->streams = receiver->job == stream.job ? receiver->streams + 1 : 1;
    receiver->job = stream.job;
    for (struct rival *rival = receiver->rivals; rival < receiver->rivals + RIVALS; rival++) {
        if (jobs[rival->job].finished_ps <= jobs[stream.job].started_ps)
            rival->link_ps = 0;

        const double rival_ps = cost_ps(inquiry, *rival, stream);

        if (rival_ps > worst_ps) {
            worst_ps = rival_ps;
            worst = rival;
        }
    }
    if (worst) {
        struct rival *smaller = worst->link_ps < stream.link_ps ? worst : &stream;

        smaller->link_ps = fmax(0, smaller->link_ps - worst_ps);
        note_contention(inquiry, receiver, worst->job, worst_ps, inflow);
    }
    if (inflow->last_job == stream.job)
        inflow->streams = receiver->streams;
    for (struct rival *rival = receiver->rivals; rival < receiver->rivals + RIVALS; rival++)
        smallest = rival->link_ps < smallest->link_ps ? rival : smallest;
    if (smallest->link_ps < stream.link_ps)
        *smallest = stream;
}

/* The number, from 0, of the port that this one is cabled to. */
static uint32_t peer_number(const struct fabric *fabric, uint32_t port)
{
    const uint32_t peer = fabric->ports[port].peer;

    return peer - port_device(fabric, peer)->first_port;
}

static void note_sender(const struct fabric *fabric, struct nic_pair stream, struct inflow *inflow)
{
    const uint32_t port = fabric->nics[stream.from_nic].port;
    const uint32_t leaf = fabric_peer_switch(fabric, port);

    if (leaf != NO_INDEX && leaf == fabric_peer_switch(fabric, fabric->nics[stream.to_nic].port))
        inflow->near_senders[peer_number(fabric, port) / 8] |= (uint8_t)(1U << peer_number(fabric, port) % 8);
    else
        inflow->far_senders = true;
}

static void add_job(struct inquiry *inquiry, uint32_t job, struct receiver *receivers)
{
    const struct fabric *fabric = inquiry->fabric;
    struct stream_walk walk = {.fabric = fabric, .job = &inquiry->seen->jobs[job]};
    const double bytes = job_stream_bytes(inquiry, walk.job);

    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        struct inflow *inflow = &inquiry->inflows[stream.to_nic];
        const struct rival rival = {job, load_link_ps(inquiry, fabric->nics[stream.to_nic].port, bytes)};

        add_stream(inquiry, rival, &receivers[stream.to_nic], inflow);
        if (walk.job->traffic.pattern == PATTERN_PAIRS)
            note_sender(fabric, stream, inflow);
        else
            inflow->unknown_senders = true;
    }
}

struct start {
    uint64_t at_ps;
    uint32_t job;
};

static int by_time(const void *one, const void *other)
{
    const struct start *first = one;
    const struct start *second = other;

    if (first->at_ps != second->at_ps)
        return first->at_ps < second->at_ps ? -1 : 1;
    return (first->job > second->job) - (first->job < second->job);
}

void survey_inflows(struct inquiry *inquiry)
{
    const struct observation *seen = inquiry->seen;
    struct start *starts = inquiry_array(inquiry, seen->job_count, sizeof *starts);
    struct receiver *receivers = inquiry_array(inquiry, inquiry->fabric->nic_count, sizeof *receivers);
    uint32_t count = 0;

    inquiry->inflows = inquiry_array(inquiry, inquiry->fabric->nic_count, sizeof *inquiry->inflows);
    inquiry->traffic_known = seen->job_count > 0;
    if (starts && receivers && inquiry->inflows) {
        for (uint32_t i = 0; i < seen->job_count; i++) {
            inquiry->traffic_known &= seen->jobs[i].traffic.pattern != PATTERN_UNKNOWN;
            if (job_has_run(&seen->jobs[i]))
                starts[count++] = (struct start){seen->jobs[i].started_ps, i};
        }
        qsort(starts, count, sizeof *starts, by_time);
        for (uint32_t i = 0; i < count; i++)
            add_job(inquiry, starts[i].job, receivers);
    }
    free(starts);
    free(receivers);
}

bool inflow_explains(const struct inflow *inflow, double delay_ps)
{
    return inflow->contention_ps >= fmax(LEAST_CONTENTION_PS, EXPLAINING_SHARE * delay_ps);
}

bool inflow_may_come_by(const struct inquiry *inquiry, uint32_t nic, uint32_t feeder)
{
    const struct inflow *inflow = &inquiry->inflows[nic];
    const uint32_t number = peer_number(inquiry->fabric, feeder);

    if (!inquiry->traffic_known || inflow->unknown_senders)
        return true;
    if (port_device(inquiry->fabric, feeder)->kind == DEVICE_SWITCH)
        return inflow->far_senders;
    return inflow->near_senders[number / 8] >> number % 8 & 1;
}
