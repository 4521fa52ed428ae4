/* A job counts from its start to its end, though some of its streams may end sooner. */
#include "fabric-model/diagnosis/streams.h"

#include <math.h>
#include <sys/param.h>

bool job_is_collective(const struct observed_job *job)
{
    return job->traffic.pattern == PATTERN_RING || job->traffic.pattern == PATTERN_ALL_TO_ALL;
}

bool job_has_run(const struct observed_job *job)
{
    return job->status != JOB_WAITING && job->finished_ps > job->started_ps;
}

bool jobs_overlap(const struct observed_job *one, const struct observed_job *other)
{
    return job_has_run(one) && job_has_run(other) && one->started_ps < other->finished_ps &&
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

/* The stages of a pipeline are rings of their own. A stage of one node hears from the stage before. */
static uint32_t position_before(const struct job_traffic *traffic, uint32_t position, uint32_t count)
{
    const uint32_t ring = traffic->stage_nodes > 1 ? traffic->stage_nodes : count;

    return position % ring ? position - 1 : MIN(position + ring, count) - 1;
}

static bool next_in_ring(struct stream_walk *walk, struct nic_pair *stream)
{
    const struct job_spec *spec = walk->job->spec;
    const uint32_t count = traffic_node_count(spec, walk->fabric);
    const bool permutation = walk->job->traffic.pattern == PATTERN_PERMUTATION;

    for (; count > 1 && walk->position < count; walk->position++, walk->part = 0) {
        const struct node *from =
            &walk->fabric
                 ->nodes[traffic_node(spec, position_before(&walk->job->traffic, walk->position, count))];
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

double job_stream_bytes(const struct inquiry *inquiry, const struct observed_job *job)
{
    const struct fabric *fabric = inquiry->fabric;
    const double mtu_bytes = traffic_mtu_bytes(job->spec, fabric);
    const double packet_bytes =
        job->traffic.message_bytes ? fmin((double)job->traffic.message_bytes, mtu_bytes) : mtu_bytes;
    struct stream_walk walk = {.fabric = fabric, .job = job};
    uint32_t count = 0;

    for (struct nic_pair stream; stream_next(&walk, &stream);)
        count++;
    /* Where data goes both ways, either way may have had nearly all of it. */
    if (job->traffic.pattern == PATTERN_PAIRS)
        count = traffic_pair_count(job->spec);
    return job->bytes / fmax(1, count) * (1 + wire_header_bytes(fabric->settings.link_layer) / packet_bytes);
}
