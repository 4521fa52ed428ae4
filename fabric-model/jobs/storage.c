/*
 * Block storage in the manner of NVMe over Fabrics on RDMA. Each initiator (`from`) keeps `depth` commands
 * outstanding at its target (`to`):
 *
 *     read:   command capsule, the device's time, the target writes the data, completion
 *     write:  command capsule, the target reads the data, the device's time, completion
 *
 * The target stands for an array of drives, so commands never queue for a device: only the fabric limits it.
 */
#include <math.h>
#include <stdlib.h>

#include "fabric-model/engine/nic.h"
#include "fabric-model/jobs/latencies.h"
#include "fabric-model/jobs/traffic.h"
#include "fabric-model/simulation/simulation.h"

/* Assumptions, typical of data-centre flash: a read waits for the cells, a write only for the drive's buffer.
 */
#define DEVICE_READ_PS (80 * PS_PER_US)
#define DEVICE_WRITE_PS (20 * PS_PER_US)
/* This share of the mean is drawn from an exponential distribution, and the rest is fixed. */
#define DEVICE_VARIABLE_SHARE 0.25

enum {
    CAPSULE_BYTES = 64, /* a submission and a completion queue entry, from the NVMe base specification */
    COMPLETION_BYTES = 16,
    DEFAULT_COUNT = 1000,
    MOST_OUTSTANDING = 4000000,
};

struct storage_settings {
    uint64_t block_bytes;
    uint64_t count; /* this and the two times are 0 unless they are set */
    uint64_t duration_ps, service_ps;
    uint32_t depth;
    double read_share;
};

static const struct key_spec keys[] = {
    {"size", KEY_SIZE, KEY_FIELD(struct storage_settings, block_bytes), .least = 1, .most = JOB_MOST_BYTES,
     .description = "Of one block."},
    {"count", KEY_COUNT, KEY_FIELD(struct storage_settings, count), .least = 1, .most = UINT32_MAX,
     .description = "Commands for each initiator."},
    {"depth", KEY_COUNT, KEY_FIELD(struct storage_settings, depth), .least = 1, .most = NIC_MOST_DEPTH,
     .description = "Commands in flight for each initiator."},
    {"duration", KEY_TIME, KEY_FIELD(struct storage_settings, duration_ps), .least = 1,
     .most = 3600 * PS_PER_S, .description = "How long it goes on."},
    {"service_time", KEY_TIME, KEY_FIELD(struct storage_settings, service_ps), .least = 1,
     .most = 10 * PS_PER_S, .description = "What the target takes over a command."},
    {"read_share", KEY_FRACTION, KEY_FIELD(struct storage_settings, read_share),
     .description = "The share of commands that are reads."},
    {0},
};

/* The three streams of one connection. */
enum stream_kind {
    STREAM_CAPSULES,
    STREAM_WRITTEN_DATA,
    STREAM_REPLIES, /* the data of reads, and every completion */
    STREAM_KINDS,
};

/* A flow delivers in order, so the commands that wait for it form a queue. */
struct stream {
    uint32_t flow;
    uint32_t oldest, newest;
};

struct connection {
    struct stream streams[STREAM_KINDS];
    struct random random; /* its own, so that its commands do not depend on the others' timing */
    uint64_t issued;
};

/* Connection C owns the `depth` commands from C * depth on. */
struct command {
    uint64_t issued_ps;
    uint64_t device_ps;
    uint32_t next;
    uint8_t messages_due;
    bool writes;
};

struct storage {
    struct job *job;
    const struct storage_settings *settings;
    struct connection *connections;
    struct command *commands;
    uint32_t connection_count, open_streams, depth, outstanding;
    uint64_t count; /* for each connection */
    struct latencies latencies;
};

static bool check_storage(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    const struct storage_settings *settings = spec->settings;

    if ((uint64_t)traffic_pair_count(spec) * settings->depth > MOST_OUTSTANDING)
        return error_set(error, ERROR_INPUT, "%u pairs at depth %u pass the limit of %d commands at once",
                         traffic_pair_count(spec), settings->depth, MOST_OUTSTANDING);
    return traffic_check_pairs(spec, fabric, error);
}

static struct job_traffic describe_storage(const struct job_spec *spec, const struct fabric *fabric)
{
    const struct storage_settings *settings = spec->settings;

    (void)fabric;
    return (struct job_traffic){.pattern = PATTERN_PAIRS,
                                .forward = settings->read_share<1, .backward = settings->read_share> 0,
                                .waits_for_replies = true};
}

/* A command's messages on one stream are posted together, so it stands in the queue once. */
static void post(struct storage *storage, uint32_t index, enum stream_kind kind, uint64_t bytes)
{
    struct engine *engine = storage->job->simulation->engine;
    struct stream *stream = &storage->connections[index / storage->depth].streams[kind];

    if (storage->commands[index].messages_due++ == 0) {
        storage->commands[index].next = NO_INDEX;
        *(stream->oldest == NO_INDEX ? &stream->oldest : &storage->commands[stream->newest].next) = index;
        stream->newest = index;
    }
    engine->ops->post(engine, stream->flow, &(struct burst){.message_bytes = bytes, .count = 1, .depth = 1});
}

static uint64_t draw_device_ps(const struct storage_settings *settings, bool writes, struct random *random)
{
    const uint64_t usual_ps = writes ? DEVICE_WRITE_PS : DEVICE_READ_PS;
    const double mean_ps = (double)(settings->service_ps ? settings->service_ps : usual_ps);

    return (uint64_t)(mean_ps * (1 - DEVICE_VARIABLE_SHARE * (1 + log1p(-random_unit(random)))));
}

static void issue(struct storage *storage, uint32_t index)
{
    const struct job *job = storage->job;
    struct connection *connection = &storage->connections[index / storage->depth];
    const uint64_t now_ps = job->simulation->timeline.now_ps;

    if (connection->issued == storage->count ||
        (storage->settings->duration_ps && now_ps - job->started_ps >= storage->settings->duration_ps))
        return;

    const bool writes = random_unit(&connection->random) < 1 - storage->settings->read_share;

    storage->commands[index] =
        (struct command){.issued_ps = now_ps,
                         .device_ps = draw_device_ps(storage->settings, writes, &connection->random),
                         .writes = writes};
    connection->issued++;
    storage->outstanding++;
    post(storage, index, STREAM_CAPSULES, CAPSULE_BYTES);
}

static void reply(void *context, uint64_t index)
{
    struct storage *storage = context;

    if (!storage->commands[index].writes)
        post(storage, (uint32_t)index, STREAM_REPLIES, storage->settings->block_bytes);
    post(storage, (uint32_t)index, STREAM_REPLIES, COMPLETION_BYTES);
}

static void complete(struct storage *storage, uint32_t index)
{
    latencies_add(&storage->latencies,
                  storage->job->simulation->timeline.now_ps - storage->commands[index].issued_ps);
    issue(storage, index);
    if (--storage->outstanding == 0)
        job_finish(storage->job, JOB_OK, NULL);
}

static void message_ended(void *context, uint32_t tag, bool delivered)
{
    struct storage *storage = context;
    const enum stream_kind kind = (enum stream_kind)(tag % STREAM_KINDS);
    struct stream *stream = &storage->connections[tag / STREAM_KINDS].streams[kind];

    if (!delivered) {
        const struct nic_pair pair = traffic_pair(storage->job->spec, tag / STREAM_KINDS);

        traffic_retry_exceeded(storage->job, pair.from_nic, pair.to_nic);
        return;
    }

    const uint32_t index = stream->oldest;
    struct command *command = &storage->commands[index];

    if (--command->messages_due > 0)
        return;
    stream->oldest = command->next;
    if (kind == STREAM_REPLIES)
        complete(storage, index);
    else if (kind == STREAM_CAPSULES && command->writes)
        post(storage, index, STREAM_WRITTEN_DATA, storage->settings->block_bytes);
    else
        timeline_set(&storage->job->simulation->timeline, command->device_ps, reply, storage, index);
}

/* False, with the job finished, when it cannot. */
static bool open_connection(struct storage *storage, uint32_t index)
{
    static const enum verb verbs[STREAM_KINDS] = {
        [STREAM_CAPSULES] = VERB_SEND, [STREAM_WRITTEN_DATA] = VERB_READ, [STREAM_REPLIES] = VERB_WRITE};
    struct job *job = storage->job;
    struct engine *engine = job->simulation->engine;
    const struct nic_pair pair = traffic_pair(job->spec, index);
    const uint32_t entropy = (uint32_t)random_next(&job->random);

    if (!traffic_reaches(job, pair.from_nic, pair.to_nic))
        return false;
    storage->connections[index].random = (struct random){random_next(&job->random)};
    for (uint32_t kind = 0; kind < STREAM_KINDS; kind++) {
        struct flow_spec spec = traffic_flow_spec(job);

        spec.from_nic = kind == STREAM_REPLIES ? pair.to_nic : pair.from_nic;
        spec.to_nic = kind == STREAM_REPLIES ? pair.from_nic : pair.to_nic;
        spec.entropy = entropy;
        spec.tag = index * STREAM_KINDS + kind;
        spec.verb = verbs[kind];
        spec.callback = message_ended;
        spec.context = storage;

        const uint32_t flow = engine->ops->open(engine, &spec);

        if (flow == NO_INDEX) {
            traffic_out_of_memory(job);
            return false;
        }
        storage->connections[index].streams[kind] = (struct stream){.flow = flow, .oldest = NO_INDEX};
        storage->open_streams++;
    }
    return true;
}

static void start_storage(struct job *job)
{
    const struct storage_settings *settings = job->spec->settings;
    struct storage *storage = job->state = calloc(1, sizeof *storage);
    const uint64_t usual_count = settings->duration_ps ? UINT64_MAX : DEFAULT_COUNT;

    if (storage) {
        storage->job = job;
        storage->connection_count = traffic_pair_count(job->spec);
        storage->depth = settings->depth;
        storage->settings = settings;
        storage->count = settings->count ? settings->count : usual_count;
        storage->connections = calloc(storage->connection_count, sizeof *storage->connections);
        storage->commands =
            calloc((size_t)storage->connection_count * storage->depth, sizeof *storage->commands);
    }
    if (!storage || !storage->connections || !storage->commands) {
        traffic_out_of_memory(job);
        return;
    }
    for (uint32_t i = 0; i < storage->connection_count; i++) {
        if (!open_connection(storage, i))
            return;
    }
    for (uint32_t i = 0; i < storage->connection_count * storage->depth; i++)
        issue(storage, i);
}

static double storage_progress(const struct job *job)
{
    const struct storage *storage = job->state;
    const double by_count =
        (double)storage->latencies.count / (double)storage->count / storage->connection_count;
    const double elapsed_ps = (double)(job->simulation->timeline.now_ps - job->started_ps);

    return storage->settings->duration_ps
               ? fmin(fmax(by_count, elapsed_ps / (double)storage->settings->duration_ps), 1)
               : by_count;
}

static double storage_moved_bytes(const struct job *job)
{
    const struct storage *storage = job->state;

    return (double)storage->latencies.count * (double)storage->settings->block_bytes;
}

static void record_metrics(struct job *job, const struct storage *storage)
{
    static const struct {
        const char *name;
        double share;
    } percentiles[] = {{"p50_us", 0.5}, {"p99_us", 0.99}, {"p999_us", 0.999}, {"max_us", 1}};
    const uint64_t time_ps = job->finished_ps - job->started_ps;
    const double completed = (double)storage->latencies.count;
    const double bytes = storage_moved_bytes(job);

    job_set_metric(job, "gbps", traffic_gbps(bytes, time_ps));
    job_set_metric(job, "bytes", bytes);
    job_set_metric(job, "iops", time_ps ? completed * (double)PS_PER_S / (double)time_ps : 0);
    for (size_t i = 0; completed > 0 && i < ARRAY_LENGTH(percentiles); i++)
        job_set_metric(job, percentiles[i].name,
                       latencies_percentile_ps(&storage->latencies, percentiles[i].share) /
                           (double)PS_PER_US);
}

static void stop_storage(struct job *job)
{
    struct storage *storage = job->state;
    struct engine *engine = job->simulation->engine;

    if (!storage)
        return;
    record_metrics(job, storage);
    if (storage->outstanding > 0)
        timeline_cancel(&job->simulation->timeline, storage);
    for (uint32_t i = 0; i < storage->open_streams; i++)
        engine->ops->close(engine, storage->connections[i / STREAM_KINDS].streams[i % STREAM_KINDS].flow);
    free(storage->commands);
    free(storage->connections);
    free(storage);
}

static const struct storage_settings defaults = {.block_bytes = 4096, .depth = 32, .read_share = 1};
static const char *const metrics[] = {"gbps", "bytes", "iops", "p50_us", "p99_us", "p999_us", "max_us", NULL};

const struct job_kind storage_job_kind = {
    .name = "storage",
    .ends = JOB_BETWEEN_NICS,
    .keys = keys,
    JOB_DEFAULTS(defaults),
    .metrics = metrics,
    .check = check_storage,
    .describe = describe_storage,
    .start = start_storage,
    .stop = stop_storage,
    .progress = storage_progress,
    .moved_bytes = storage_moved_bytes,
};
