/* A job counts from its start to its end, though some of its streams may end sooner. */
#include "fabric-model/diagnosis/streams.h"

#include <stdlib.h>

bool job_is_collective(const struct observed_job *job)
{
    return job->traffic.pattern == PATTERN_RING || job->traffic.pattern == PATTERN_ALL_TO_ALL;
}

static bool has_run(const struct observed_job *job)
{
    return job->status != JOB_WAITING && job->finished_ps > job->started_ps;
}

bool jobs_overlap(const struct observed_job *one, const struct observed_job *other)
{
    return has_run(one) && has_run(other) && one->started_ps < other->finished_ps &&
           other->started_ps < one->finished_ps;
}

uint32_t job_lane(const struct inquiry *inquiry, uint32_t job)
{
    return inquiry->fabric->settings.lane_of_sl[inquiry->seen->jobs[job].spec->sl];
}

uint32_t job_offer_lane(const struct inquiry *inquiry, uint32_t job, struct finding *finding)
{
    const struct fabric_settings *settings = &inquiry->fabric->settings;
    uint32_t used = 0;
    uint32_t best = NO_INDEX;

    for (uint32_t other = 0; other < inquiry->seen->job_count; other++)
        if (jobs_overlap(&inquiry->seen->jobs[job], &inquiry->seen->jobs[other]))
            used |= 1U << job_lane(inquiry, other);
    for (uint32_t sl = SERVICE_LEVELS; sl-- > 0;) {
        const uint32_t lane = 1U << settings->lane_of_sl[sl];
        const bool best_goes_first =
            best != NO_INDEX && settings->priority_lanes >> settings->lane_of_sl[best] & 1;

        if (!(used & lane) && (settings->priority_lanes & lane || !best_goes_first))
            best = sl;
    }
    if (best != NO_INDEX)
        finding_add_remedy(finding, REMEDY_OWN_LANE, best);
    return best;
}

static bool next_listed(struct stream_walk *walk, struct nic_pair *stream)
{
    const struct job_spec *spec = walk->job->spec;

    for (; walk->position < traffic_pair_count(spec); walk->position++, walk->part = 0) {
        *stream = traffic_pair(spec, walk->position);
        if (walk->part == 0 && ++walk->part && walk->job->traffic.forward)
            return true;
        if (walk->part++ == 1 && walk->job->traffic.backward) {
            *stream = (struct nic_pair){stream->to_nic, stream->from_nic};
            return true;
        }
    }
    return false;
}

static bool next_in_ring(struct stream_walk *walk, struct nic_pair *stream)
{
    const struct job_spec *spec = walk->job->spec;
    const uint32_t count = traffic_node_count(spec, walk->fabric);
    const bool permutation = walk->job->traffic.pattern == PATTERN_PERMUTATION;

    for (; count > 1 && walk->position < count; walk->position++, walk->part = 0) {
        const struct node *from =
            &walk->fabric->nodes[traffic_node(spec, (walk->position + count - 1) % count)];
        const struct node *to = &walk->fabric->nodes[traffic_node(spec, walk->position)];
        const uint32_t rail = walk->part++;

        if (rail < (permutation ? 1 : walk->job->traffic.rails) && rail < to->nic_count) {
            *stream = (struct nic_pair){permutation ? NO_INDEX : from->first_nic + rail % from->nic_count,
                                        to->first_nic + rail};
            return true;
        }
    }
    return false;
}

bool stream_next(struct stream_walk *walk, struct nic_pair *stream)
{
    if (walk->job->traffic.pattern == PATTERN_PAIRS)
        return next_listed(walk, stream);
    return walk->job->traffic.pattern != PATTERN_UNKNOWN && next_in_ring(walk, stream);
}

struct edge {
    uint64_t at_ps;
    uint32_t job;
    bool starts;
};

/* At one instant, ends come before starts. */
static int by_time(const void *one, const void *other)
{
    const struct edge *first = one;
    const struct edge *second = other;

    if (first->at_ps != second->at_ps)
        return first->at_ps < second->at_ps ? -1 : 1;
    if (first->starts != second->starts)
        return first->starts ? 1 : -1;
    return (first->job > second->job) - (first->job < second->job);
}

/* The streams that run into a NIC now. The sum of their jobs' numbers names the job of a single one. */
struct running {
    uint32_t streams;
    uint32_t first_job;
    uint64_t job_sum;
};

static void follow_edge(struct inquiry *inquiry, const struct edge *edge, struct running *running)
{
    struct stream_walk walk = {.fabric = inquiry->fabric, .job = &inquiry->seen->jobs[edge->job]};

    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        struct running *now = &running[stream.to_nic];

        if (!edge->starts) {
            now->streams--;
            now->job_sum -= edge->job;
            continue;
        }
        if (now->streams <= 1)
            now->first_job = now->streams ? (uint32_t)now->job_sum : edge->job;
        now->job_sum += edge->job;
        if (++now->streams > inquiry->inflows[stream.to_nic].streams)
            inquiry->inflows[stream.to_nic] = (struct inflow){now->streams, now->first_job, edge->job};
    }
}

void survey_inflows(struct inquiry *inquiry)
{
    const struct observation *seen = inquiry->seen;
    struct edge *edges = inquiry_array(inquiry, seen->job_count, 2 * sizeof *edges);
    struct running *running = inquiry_array(inquiry, inquiry->fabric->nic_count, sizeof *running);
    uint32_t count = 0;

    inquiry->inflows = inquiry_array(inquiry, inquiry->fabric->nic_count, sizeof *inquiry->inflows);
    inquiry->traffic_known = seen->job_count > 0;
    if (edges && running && inquiry->inflows) {
        for (uint32_t i = 0; i < seen->job_count; i++) {
            const struct observed_job *job = &seen->jobs[i];

            inquiry->traffic_known &= job->traffic.pattern != PATTERN_UNKNOWN;
            if (!has_run(job))
                continue;
            edges[count++] = (struct edge){job->started_ps, i, true};
            edges[count++] = (struct edge){job->finished_ps, i, false};
        }
        qsort(edges, count, sizeof *edges, by_time);
        for (uint32_t i = 0; i < count; i++)
            follow_edge(inquiry, &edges[i], running);
    }
    free(edges);
    free(running);
}
