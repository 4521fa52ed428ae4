/*
 * Jobs that send the same messages between pairs of NICs, as perftest does. In a permutation every node
 * writes from its first NIC to one other node, drawn from the seed, and each receives once.
 */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "fabric-model/engine/nic.h"
#include "fabric-model/jobs/traffic.h"
#include "fabric-model/simulation/simulation.h"

#define MOST_BYTES 1e18

struct transfer_settings {
    enum verb verb;
    uint64_t size_bytes, count;
    uint32_t qps, depth;
};

static const struct key_spec keys[] = {
    {"size", KEY_SIZE, KEY_FIELD(struct transfer_settings, size_bytes), .least = 1, .most = JOB_MOST_BYTES,
     .required = true, .description = "Of one message."},
    {"count", KEY_COUNT, KEY_FIELD(struct transfer_settings, count), .least = 1, .most = UINT32_MAX,
     .description = "Messages for each pair of NICs."},
    {"qps", KEY_COUNT, KEY_FIELD(struct transfer_settings, qps), .least = 1, .most = JOB_MOST_QPS,
     .description = "Queue pairs for each pair of NICs."},
    {"depth", KEY_COUNT, KEY_FIELD(struct transfer_settings, depth), .least = 1, .most = NIC_MOST_DEPTH,
     .description = "Messages in flight on a queue pair."},
    {0},
};

struct pair {
    uint32_t from_nic, to_nic;
    uint32_t unfinished_qps;
    uint64_t finished_ps;
};

struct transfer {
    struct pair *pairs;
    uint32_t pair_count, unfinished_pairs;
    uint32_t *flows; /* `qps` for each pair, as far as they are open */
    uint32_t flow_count;
    uint32_t qps;
};

static const struct transfer_settings *settings_of(const struct job *job)
{
    return job->spec->settings;
}

static bool check_amount(const struct job_spec *spec, uint32_t pair_count, struct error *error)
{
    const struct transfer_settings *settings = spec->settings;

    if ((double)pair_count * settings->qps > TRAFFIC_MOST_FLOWS)
        return error_set(error, ERROR_INPUT,
                         "%u pairs with %u queue pairs each pass the limit of %.0f in a job", pair_count,
                         settings->qps, TRAFFIC_MOST_FLOWS);
    if ((double)settings->size_bytes * (double)settings->count * pair_count > MOST_BYTES)
        return error_set(error, ERROR_INPUT, "size times count passes the limit of an exabyte in a job");
    return true;
}

static struct job_traffic describe(const struct job_spec *spec, const struct fabric *fabric)
{
    const struct transfer_settings *settings = spec->settings;

    (void)fabric;
    return (struct job_traffic){.pattern =
                                    spec->kind->ends == JOB_ON_NODES ? PATTERN_PERMUTATION : PATTERN_PAIRS,
                                .forward = true,
                                .verb = settings->verb,
                                .message_bytes = settings->size_bytes,
                                .message_count = settings->count,
                                .qps = settings->qps,
                                .depth = settings->depth};
}

static bool check_listed(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    return traffic_check_pairs(spec, fabric, error) && check_amount(spec, traffic_pair_count(spec), error);
}

static bool check_permutation(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    if (traffic_node_count(spec, fabric) < 2)
        return error_set(error, ERROR_INPUT, "a permutation needs at least two nodes");
    return check_amount(spec, traffic_node_count(spec, fabric), error);
}

/* NULL, with the job finished, when memory runs out. */
static struct transfer *transfer_create(struct job *job, uint32_t pair_count)
{
    struct transfer *transfer = job->state = calloc(1, sizeof *transfer);

    if (transfer) {
        transfer->qps = settings_of(job)->qps;
        transfer->pairs = calloc(pair_count, sizeof *transfer->pairs);
        transfer->flows = calloc((size_t)pair_count * transfer->qps, sizeof *transfer->flows);
    }
    if (!transfer || !transfer->pairs || !transfer->flows) {
        traffic_out_of_memory(job);
        return NULL;
    }
    transfer->pair_count = transfer->unfinished_pairs = pair_count;
    return transfer;
}

static void flow_ended(void *context, uint32_t tag, bool delivered)
{
    struct job *job = context;
    struct transfer *transfer = job->state;
    struct pair *pair = &transfer->pairs[tag];

    if (!delivered) {
        traffic_retry_exceeded(job, pair->from_nic, pair->to_nic);
    } else if (--pair->unfinished_qps == 0) {
        pair->finished_ps = job->simulation->timeline.now_ps;
        if (--transfer->unfinished_pairs == 0)
            job_finish(job, JOB_OK, NULL);
    }
}

static uint64_t part_of(uint64_t whole, uint32_t parts, uint32_t index)
{
    assert(parts > 0);
    return whole / parts + (index < whole % parts);
}

/* Messages are dealt out among the queue pairs; with too few to go round, each message is split instead. */
static struct burst share_of_qp(const struct transfer_settings *settings, uint32_t qp)
{
    const uint32_t qps = settings->qps;
    struct burst burst = {settings->size_bytes, settings->count, settings->depth};

    if (burst.count >= qps)
        burst.count = part_of(burst.count, qps, qp);
    else
        burst.message_bytes = part_of(burst.message_bytes, qps, qp);
    return burst;
}

static void launch(struct job *job)
{
    struct transfer *transfer = job->state;
    struct engine *engine = job->simulation->engine;
    struct flow_spec spec = traffic_flow_spec(job);

    spec.verb = settings_of(job)->verb;
    spec.callback = flow_ended;
    spec.context = job;
    for (uint32_t i = 0; i < transfer->pair_count; i++) {
        struct pair *pair = &transfer->pairs[i];

        spec.from_nic = pair->from_nic;
        spec.to_nic = pair->to_nic;
        spec.tag = i;
        if (!traffic_reaches(job, pair->from_nic, pair->to_nic))
            return;
        for (; pair->unfinished_qps < transfer->qps; pair->unfinished_qps++) {
            const struct burst burst = share_of_qp(settings_of(job), pair->unfinished_qps);

            spec.entropy = (uint32_t)random_next(&job->random);

            const uint32_t flow = engine->ops->open(engine, &spec);

            if (flow == NO_INDEX) {
                traffic_out_of_memory(job);
                return;
            }
            transfer->flows[transfer->flow_count++] = flow;
            engine->ops->post(engine, flow, &burst);
        }
    }
}

static void start_listed(struct job *job)
{
    struct transfer *transfer = transfer_create(job, traffic_pair_count(job->spec));

    if (!transfer)
        return;
    for (uint32_t i = 0; i < transfer->pair_count; i++) {
        const struct nic_pair pair = traffic_pair(job->spec, i);

        transfer->pairs[i] = (struct pair){.from_nic = pair.from_nic, .to_nic = pair.to_nic};
    }
    launch(job);
}

static void start_permutation(struct job *job)
{
    const struct fabric *fabric = job->simulation->fabric;
    struct transfer *transfer = transfer_create(job, traffic_node_count(job->spec, fabric));

    if (!transfer)
        return;

    struct pair *pairs = transfer->pairs;

    /* Sattolo's shuffle, which leaves no node with itself. */
    for (uint32_t i = 0; i < transfer->pair_count; i++) {
        const uint32_t other = random_below(&job->random, i);

        pairs[i].from_nic = fabric->nodes[traffic_node(job->spec, i)].first_nic;
        pairs[i].to_nic = pairs[other].to_nic;
        pairs[other].to_nic = pairs[i].from_nic;
    }
    launch(job);
}

static double pair_bytes(const struct job *job, uint32_t pair)
{
    const struct transfer *transfer = job->state;
    struct engine *engine = job->simulation->engine;
    uint64_t bytes = 0;

    for (uint32_t i = pair * transfer->qps; i < (pair + 1) * transfer->qps && i < transfer->flow_count; i++)
        bytes += engine->ops->delivered_bytes(engine, transfer->flows[i]);
    return (double)bytes;
}

static double transfer_moved_bytes(const struct job *job)
{
    const struct transfer *transfer = job->state;
    double bytes = 0;

    for (uint32_t i = 0; i < transfer->pair_count; i++)
        bytes += pair_bytes(job, i);
    return bytes;
}

static double transfer_progress(const struct job *job)
{
    const struct transfer *transfer = job->state;

    return transfer_moved_bytes(job) /
           fmax(1, (double)(settings_of(job)->size_bytes * settings_of(job)->count)) / transfer->pair_count;
}

static void record_metrics(struct job *job)
{
    const struct transfer *transfer = job->state;
    double total_bytes = 0;
    double slowest_gbps = 0;
    double fastest_gbps = 0;

    for (uint32_t i = 0; i < transfer->pair_count; i++) {
        const uint64_t end_ps =
            transfer->pairs[i].finished_ps ? transfer->pairs[i].finished_ps : job->finished_ps;
        const double bytes = pair_bytes(job, i);
        const double gbps = traffic_gbps(bytes, end_ps - job->started_ps);

        total_bytes += bytes;
        slowest_gbps = i ? fmin(slowest_gbps, gbps) : gbps;
        fastest_gbps = fmax(fastest_gbps, gbps);
    }
    job_set_metric(job, "gbps", traffic_gbps(total_bytes, job->finished_ps - job->started_ps));
    job_set_metric(job, "bytes", total_bytes);
    job_set_metric(job, "min_flow_gbps", slowest_gbps);
    job_set_metric(job, "max_flow_gbps", fastest_gbps);
}

static void transfer_stop(struct job *job)
{
    struct transfer *transfer = job->state;
    struct engine *engine = job->simulation->engine;

    if (!transfer)
        return;
    record_metrics(job);
    for (uint32_t i = 0; i < transfer->flow_count; i++)
        engine->ops->close(engine, transfer->flows[i]);
    free(transfer->flows);
    free(transfer->pairs);
    free(transfer);
}

static const char *const metrics[] = {"gbps", "bytes", "min_flow_gbps", "max_flow_gbps", NULL};

#define TRANSFER_KIND(kind_name, kind_ends, pairing, kind_verb)                                              \
    {                                                                                                        \
        .name = (kind_name), .ends = (kind_ends), .keys = keys,                                              \
        .settings_bytes = sizeof(struct transfer_settings),                                                  \
        .defaults = &(const struct transfer_settings){(kind_verb), .count = 1, .qps = 1,                     \
                                                      .depth = NIC_DEFAULT_DEPTH},                           \
        .metrics = metrics, .check = check_##pairing, .describe = describe, .start = start_##pairing,        \
        .stop = transfer_stop, .progress = transfer_progress, .moved_bytes = transfer_moved_bytes,           \
    }

const struct job_kind write_job_kind = TRANSFER_KIND("write", JOB_BETWEEN_NICS, listed, VERB_WRITE);
const struct job_kind read_job_kind = TRANSFER_KIND("read", JOB_BETWEEN_NICS, listed, VERB_READ);
const struct job_kind send_job_kind = TRANSFER_KIND("send", JOB_BETWEEN_NICS, listed, VERB_SEND);
const struct job_kind permutation_job_kind =
    TRANSFER_KIND("permutation", JOB_ON_NODES, permutation, VERB_WRITE);
