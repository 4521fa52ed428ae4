#include "scenarios/picture/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/engine/engine.h"

enum {
    FEWEST_STRETCHES = 6,
    PORT_SAMPLES = 2000000,     /* in all stretches; each takes at most three bytes in the page */
    MOST_CHANGES_SAMPLED = 400, /* a flapping link would otherwise cost a sample for every edge */
};

#define FIRST_INTERVAL_PS PS_PER_US
/* Without jobs the traffic is that of real programs, which run for seconds and should not wait for samples.
 */
#define FIRST_INTERVAL_WITHOUT_JOBS_PS (10000 * PS_PER_US)
/* Of the busy time. Neighbours that blur less are one stretch even when there is room for both. */
#define UNSEEN_BLUR 1e-5
/* A shorter silence is part of the traffic, as the wait for a reply is. */
#define LEAST_PAUSE_PS (100 * PS_PER_US)
#define LOAD_TOLERANCE 1.05
/* Anything smaller is rounding error. */
#define LEAST_BYTES 8
#define LEAST_WAIT_PS XMIT_WAIT_TICK_PS

static uint64_t now_ps(const struct recording *recording)
{
    return recording->simulation->timeline.now_ps;
}

/* A count that changes with every event at which a stretch should end. */
static uint64_t count_changes(const struct recording *recording)
{
    const struct simulation *simulation = recording->simulation;
    const struct job_batch *batch = recording->batch;

    return simulation->faults_struck + simulation->fabric->port_count + simulation->rate_divisor +
           (batch ? batch->count - batch->unfinished : 0);
}

uint32_t recording_stretch_limit(const struct recording *recording)
{
    const uint32_t affordable = PORT_SAMPLES / (recording->open.port_count + 1);

    if (affordable < FEWEST_STRETCHES)
        return FEWEST_STRETCHES;
    return MIN(affordable, MOST_STRETCHES);
}

static void compare_with_next(struct recording *recording, uint32_t index)
{
    if (index < recording->count - 1)
        recording->contrasts[index] =
            stretch_contrast(&recording->stretches[index], &recording->stretches[index + 1]);
}

static void join_with_next(struct recording *recording, uint32_t index)
{
    stretch_absorb(&recording->stretches[index + 1], &recording->stretches[index]);
    recording->count--;
    for (uint32_t i = index; i < recording->count; i++) {
        recording->stretches[i] = recording->stretches[i + 1];
        if (i + 1 < recording->count)
            recording->contrasts[i] = recording->contrasts[i + 1];
    }
    if (index > 0)
        compare_with_next(recording, index - 1);
    compare_with_next(recording, index);
}

static uint64_t joined_ps(const struct recording *recording, uint32_t index)
{
    return recording->stretches[index + 1].end_ps - recording->stretches[index].start_ps;
}

/* A change of state is worth as much as a tenth of the run. */
static uint64_t cost_of_joining(const struct recording *recording, uint32_t index)
{
    const uint64_t run_ps = now_ps(recording) - recording->started_ps;

    return joined_ps(recording, index) / 2 + (recording->contrasts[index].states_differ ? run_ps / 10 : 0);
}

/* Once detail has been lost, busy stretches may be alike only as means. To join those would leave some parts
 * of the run coarse and others fine. */
static bool look_the_same(const struct recording *recording, uint32_t index)
{
    const struct contrast *contrast = &recording->contrasts[index];
    const bool idle = recording->stretches[index].idle && recording->stretches[index + 1].idle;

    return !contrast->states_differ &&
           (idle ||
            (recording->grain_ps == 0 && contrast->blur_ps <= UNSEEN_BLUR * (double)recording->busy_ps));
}

/* A short pause that is left over between blurred stretches would look like the only one. */
static bool is_below_grain(const struct recording *recording, uint32_t index)
{
    const struct stretch *stretch = &recording->stretches[index];
    const bool is_left_over = index > 0 && stretch->idle && stretch[-1].blurred && stretch[1].blurred &&
                              stretch->end_ps - stretch->start_ps <= recording->grain_ps;

    return !recording->contrasts[index].states_differ &&
           (is_left_over || joined_ps(recording, index) <= recording->grain_ps);
}

/* The first of two neighbours that should become one, or NO_INDEX. */
static uint32_t choose_join(const struct recording *recording)
{
    uint32_t cheapest = 0;

    for (uint32_t i = 0; i + 1 < recording->count; i++) {
        if (look_the_same(recording, i) || is_below_grain(recording, i))
            return i;
        if (cost_of_joining(recording, i) < cost_of_joining(recording, cheapest))
            cheapest = i;
    }
    return recording->count > recording_stretch_limit(recording) ? cheapest : NO_INDEX;
}

static void thin_out(struct recording *recording)
{
    for (uint32_t index = choose_join(recording); index != NO_INDEX; index = choose_join(recording)) {
        const uint64_t length_ps = joined_ps(recording, index);

        if (!look_the_same(recording, index)) {
            recording->stretches[index].blurred = true;
            /* A little more, so that all pairs that are as good as equal fare alike. */
            if (!recording->contrasts[index].states_differ && !is_below_grain(recording, index))
                recording->grain_ps = length_ps + length_ps / 16;
        }
        join_with_next(recording, index);
    }
}

/* Without its pauses, unless a port sent more than the rest of the time allows. */
static uint64_t busy_time_ps(const struct recording *recording, float most_load)
{
    const uint64_t length_ps = recording->open.end_ps - recording->open.start_ps;
    const uint64_t unpaused_ps = length_ps - MIN(recording->paused_ps, length_ps);

    if (recording->open.idle)
        return recording->times_pauses ? unpaused_ps : 0;
    return (double)most_load * (double)length_ps > LOAD_TOLERANCE * (double)unpaused_ps || unpaused_ps == 0
               ? length_ps
               : unpaused_ps;
}

static void measure_ports(struct recording *recording, const struct port_reading *readings)
{
    struct stretch *stretch = &recording->open;
    const double length_ps = (double)(stretch->end_ps - stretch->start_ps);
    const double bytes_at_1_gbps = length_ps / 8 / (double)PS_PER_NS / (double)recording->rate_divisor;
    float most_load = 0;

    for (uint32_t i = 0; i < stretch->port_count; i++) {
        const struct port_reading before =
            i < recording->reading_count ? recording->readings[i] : (struct port_reading){0};
        const double bytes = readings[i].sent_bytes - before.sent_bytes;
        const double waited_ps = readings[i].waited_ps - before.waited_ps;
        struct port_sample *sample = &stretch->ports[i];

        if (bytes >= LEAST_BYTES && sample->gbps > 0)
            sample->load = (float)(bytes / (bytes_at_1_gbps * sample->gbps));
        if (waited_ps > LEAST_WAIT_PS)
            sample->waiting = (float)(waited_ps / length_ps);
        stretch->idle &= sample->load == 0 && sample->waiting == 0;
        most_load = MAX(most_load, sample->load);
        if (recording->simulation->fabric->ports[i].nic != NO_INDEX)
            stretch->nic_bytes += bytes;
    }
    stretch->busy_ps = busy_time_ps(recording, most_load);
    recording->paused_ps = 0;
}

static bool keep_spans(struct recorded_job *recorded, const struct job *job)
{
    if (recorded->spans || job->status == JOB_RUNNING || job->span_count == 0 || job->span_count > MOST_SPANS)
        return true;
    recorded->spans = malloc(job->span_count * sizeof *job->spans);
    if (!recorded->spans)
        return false;
    memcpy(recorded->spans, job->spans, job->span_count * sizeof *job->spans);
    recorded->span_count = job->span_count;
    return true;
}

/* What has arrived since the last sample goes to `stretch`, unless that is NULL. */
static void follow_jobs(struct recording *recording, struct stretch *stretch)
{
    for (uint32_t i = 0; recording->batch && i < recording->job_count; i++) {
        const struct job *job = &recording->batch->jobs[i];
        struct recorded_job *recorded = &recording->jobs[i];

        recorded->status = job->status;
        recorded->started_ps = job->started_ps;
        recorded->finished_ps = job->status == JOB_RUNNING ? now_ps(recording) : job->finished_ps;
        recording->failed |= !keep_spans(recorded, job);
        if (stretch) {
            const double bytes = fmax(job_moved_bytes(job), recorded->moved_bytes);

            stretch->job_bytes[i] += bytes - recorded->moved_bytes;
            recorded->moved_bytes = bytes;
        }
    }
}

/* NULL when memory runs out. */
static struct port_reading *read_ports(const struct simulation *simulation)
{
    struct port_reading *readings = calloc(simulation->fabric->port_count + (size_t)1, sizeof *readings);

    if (readings && simulation_peek(simulation, readings))
        return readings;
    free(readings);
    return NULL;
}

static bool close_stretch(struct recording *recording)
{
    struct port_reading *readings = read_ports(recording->simulation);
    struct stretch *stretch = &recording->open;

    if (!readings)
        return false;
    stretch->end_ps = now_ps(recording);
    measure_ports(recording, readings);
    follow_jobs(recording, stretch);
    free(recording->readings);
    recording->readings = readings;
    recording->reading_count = recording->simulation->fabric->port_count;
    recording->busy_ps += stretch->idle ? 0 : stretch->end_ps - stretch->start_ps;
    recording->stretches[recording->count++] = *stretch;
    if (recording->count > 1)
        compare_with_next(recording, recording->count - 2);
    thin_out(recording);
    *stretch = (struct stretch){0};
    return true;
}

void recording_catch_up(struct recording *recording)
{
    if (recording->failed)
        return;
    if (now_ps(recording) <= recording->open.start_ps)
        follow_jobs(recording, recording->count ? &recording->stretches[recording->count - 1] : NULL);
    else if (!close_stretch(recording))
        recording->failed = true;
    stretch_free(&recording->open);
    recording->failed |= !stretch_open(&recording->open, recording->simulation->fabric, recording->job_count,
                                       now_ps(recording));
    recording->rate_divisor = recording->simulation->rate_divisor;
    recording->changes_seen = count_changes(recording);
}

/* It grows with every sample, so that even the longest run takes only a few thousand. */
static void widen_interval(struct recording *recording)
{
    const uint32_t limit = recording_stretch_limit(recording);

    recording->interval_ps += recording->interval_ps / limit;
    if (recording->interval_ps < recording->busy_ps / limit)
        recording->interval_ps = recording->busy_ps / limit;
}

static void follow_laps(struct recording *recording)
{
    recording->laps_seen = recording->simulation->engine->laps_ended;
    for (uint32_t i = 0; recording->batch && i < recording->job_count; i++)
        recording->failed |= !laps_follow(&recording->jobs[i].laps, &recording->batch->jobs[i]);
}

static void on_leaving(void *context, uint64_t next_ps)
{
    struct recording *recording = context;
    const uint64_t start_ps = recording->open.start_ps;

    if (recording->simulation->engine->laps_ended != recording->laps_seen)
        follow_laps(recording);
    if (count_changes(recording) != recording->changes_seen &&
        recording->changes_sampled < MOST_CHANGES_SAMPLED) {
        recording->changes_sampled++;
        recording_catch_up(recording);
    } else if (next_ps - start_ps > recording->interval_ps && now_ps(recording) > start_ps) {
        recording_catch_up(recording);
        widen_interval(recording);
    }
    if (recording->times_pauses && next_ps - now_ps(recording) >= LEAST_PAUSE_PS &&
        !simulation_sending(recording->simulation))
        recording->paused_ps += next_ps - now_ps(recording);
}

static bool list_jobs(struct recording *recording, const struct job_batch *batch)
{
    recording->jobs = calloc(batch->count + (size_t)1, sizeof *recording->jobs);
    for (uint32_t i = 0; recording->jobs && i < batch->count; i++) {
        const struct job_spec *spec = batch->jobs[i].spec;

        recording->jobs[i] = (struct recorded_job){.name = strdup(spec->name), .kind = spec->kind->name};
        recording->times_pauses &= spec->kind->ends != JOB_ON_ONE_NODE;
        if (!recording->jobs[recording->job_count++].name)
            return false;
    }
    return recording->jobs != NULL;
}

struct recording *recording_start(struct simulation *simulation, const struct job_batch *batch)
{
    struct recording *recording = calloc(1, sizeof *recording);

    if (!recording)
        return NULL;
    recording->simulation = simulation;
    recording->batch = batch;
    recording->times_pauses = batch != NULL;
    recording->started_ps = recording->open.start_ps = now_ps(recording);
    recording->interval_ps = batch ? FIRST_INTERVAL_PS : FIRST_INTERVAL_WITHOUT_JOBS_PS;
    recording->readings = read_ports(simulation);
    recording->reading_count = simulation->fabric->port_count;
    recording->observer = (struct observer){.leaving = on_leaving, .context = recording};
    simulation_add_observer(simulation, &recording->observer);
    recording->failed = !recording->readings || (batch && !list_jobs(recording, batch));
    recording_catch_up(recording);
    if (!recording->failed)
        return recording;
    recording_destroy(recording);
    return NULL;
}

void recording_leave_jobs(struct recording *recording)
{
    recording_catch_up(recording);
    recording->batch = NULL;
    recording->times_pauses = false;
    for (uint32_t i = 0; i < recording->job_count; i++) {
        if (recording->jobs[i].status == JOB_RUNNING)
            recording->jobs[i].status = JOB_FAILED;
    }
}

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    simulation_remove_observer(recording->simulation, &recording->observer);
    for (uint32_t i = 0; i < recording->count; i++)
        stretch_free(&recording->stretches[i]);
    for (uint32_t i = 0; i < recording->job_count; i++) {
        free(recording->jobs[i].name);
        free(recording->jobs[i].spans);
        laps_free(&recording->jobs[i].laps);
    }
    stretch_free(&recording->open);
    free(recording->jobs);
    free(recording->readings);
    free(recording);
}
