/*
 * host_limited, by the job: messages too small, too few in flight, or packets too short to fill a link. A
 * limit is worked out from the settings, and reported only if the job's measured rate came near it.
 * slow_stream: a lone stream that these do not account for. Its sender is only one of the possible causes.
 */
#include <inttypes.h>
#include <math.h>

#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/load.h"
#include "fabric-model/diagnosis/streams.h"
#include "fabric-model/engine/link_rate.h"
#include "fabric-model/engine/nic.h"
#include "fabric-model/routing/path.h"

#define WELL_SHORT 0.75 /* of the link's rate */
#define NEAR_LIMIT 0.6  /* of a limit, for it to be what held the job */
#define MTU_SHORT 0.95  /* of what the fabric's own MTU gives */

enum {
    FEWEST_MESSAGES = 16,         /* fewer are a test of latency */
    LEAST_STREAM_BYTES = 8 << 20, /* for a rate to say something about its path */
    AMPLE_MESSAGE_BYTES = 1 << 20,
    MOST_QPS = 16,
};

/* One flow of a job, and what each setting allows it, in payload bits a second. */
struct limits {
    struct nic_pair pair;
    struct path path;
    enum verb verb;
    uint64_t size_bytes, count;
    uint32_t qps, depth, mtu_bytes;
    double measured_bps;
    double link_bps, mtu_bps, message_bps, window_bps;
    double trip_s;
    double credit_share; /* of the path's worst cable */
};

static double payload_share(const struct fabric_settings *settings, uint32_t mtu_bytes)
{
    return (double)mtu_bytes /
           (mtu_bytes + wire_header_bytes(settings->link_layer) + wire_gap_bytes(settings->link_layer));
}

/* A permutation's pairs are not known, so its first and last nodes stand for them. */
static struct nic_pair typical_pair(const struct fabric *fabric, const struct job_spec *spec)
{
    if (spec->from.count > 0)
        return traffic_pair(spec, 0);
    return (struct nic_pair){
        fabric->nodes[traffic_node(spec, 0)].first_nic,
        fabric->nodes[traffic_node(spec, traffic_node_count(spec, fabric) - 1)].first_nic};
}

static bool work_out(const struct inquiry *inquiry, const struct observed_job *job, struct limits *limits)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct job_spec *spec = job->spec;
    const double divisor = (double)inquiry->seen->rate_divisor;
    const struct job_traffic *traffic = &job->traffic;
    const struct nic_model *nic = &fabric->hardware.nic;
    const double bits = 8 * (double)traffic->message_bytes;
    const uint32_t mtu_bytes = fabric->settings.mtu_bytes;
    double wire_bps = INFINITY;

    *limits = (struct limits){
        .pair = typical_pair(fabric, spec),
        .verb = traffic->verb,
        .size_bytes = traffic->message_bytes,
        .count = traffic->message_count,
        .qps = traffic->qps,
        .depth = nic_window(nic, traffic->verb, traffic->depth).depth,
        .mtu_bytes = traffic_mtu_bytes(spec, fabric),
        .measured_bps = job->fastest_flow_gbps * 1e9,
        .credit_share = 1,
    };
    if (!path_find(&limits->path, fabric, inquiry->seen->routes, limits->pair.from_nic, limits->pair.to_nic,
                   0) ||
        limits->path.length == 0)
        return false;
    for (uint32_t hop = 0; hop < limits->path.length; hop++) {
        wire_bps = fmin(wire_bps, link_usable_bps(fabric, limits->path.ports[hop]) / divisor);
        limits->credit_share =
            fmin(limits->credit_share, load_credit_share(inquiry, limits->path.ports[hop]));
    }
    limits->trip_s =
        (double)(2 * path_latency_ps(&limits->path, fabric) + nic->turnaround_ps) / (double)PS_PER_S;
    limits->link_bps = wire_bps * payload_share(&fabric->settings, mtu_bytes);
    limits->mtu_bps = wire_bps * payload_share(&fabric->settings, limits->mtu_bytes);
    limits->message_bps = limits->qps * bits * (double)PS_PER_S / ((double)nic->message_gap_ps * divisor);

    /* A window is freed a batch at a time, so a batch's own sending time is part of each round. */
    const double batch_s = nic_window(nic, limits->verb, limits->depth).completion_every * bits /
                           fmin(limits->mtu_bps, limits->message_bps / limits->qps);

    limits->window_bps = limits->count > (uint64_t)limits->qps * limits->depth
                             ? (double)limits->qps * limits->depth * bits / (limits->trip_s + batch_s)
                             : INFINITY;
    return wire_bps > 0;
}

/* Opens the finding; the caller ends its sentence. */
static struct finding *add_finding(struct inquiry *inquiry, enum finding_kind kind, uint32_t job,
                                   const struct limits *limits)
{
    static const char *const tools[] = {[VERB_WRITE] = "write", [VERB_READ] = "read", [VERB_SEND] = "send"};
    const struct fabric *fabric = inquiry->fabric;
    const struct job_spec *spec = inquiry->seen->jobs[job].spec;
    const struct nic *sender = &fabric->nics[limits->pair.from_nic];
    struct finding *finding = inquiry_add(inquiry, kind);

    finding->job = job;
    finding_add_place(inquiry, finding, PLACE_PORT, sender->port);
    if (kind == FINDING_SLOW_STREAM)
        finding_add_place(inquiry, finding, PLACE_PORT, fabric->nics[limits->pair.to_nic].port);
    text_print(&finding->evidence, "Job %s got %s a flow, where its path carries %s: ", spec->name,
               units_rate((uint64_t)limits->measured_bps).text, units_rate((uint64_t)limits->link_bps).text);
    text_print(&finding->command, "ib_%s_bw -d mlx5_%u -s %" PRIu64 " -t %u -q %u -m %u --report_gbits",
               tools[limits->verb], limits->pair.from_nic - fabric->nodes[sender->node].first_nic,
               limits->size_bytes < AMPLE_MESSAGE_BYTES ? limits->size_bytes : AMPLE_MESSAGE_BYTES,
               limits->depth, limits->qps, limits->mtu_bytes);
    command_run_on(&finding->command, fabric->nodes[sender->node].name);
    text_print(&finding->command, ", then on its peer with that name added");
    return finding;
}

/* More queue pairs and larger messages raise both the message rate's limit and the window's. */
static void offer_more(const struct limits *limits, struct finding *finding)
{
    const double factor = limits->link_bps / fmin(limits->message_bps, limits->window_bps);
    const uint64_t qps = (uint64_t)fmin(MOST_QPS, ceil(limits->qps * factor));
    uint64_t size_bytes = limits->size_bytes;

    while (size_bytes < AMPLE_MESSAGE_BYTES && size_bytes / limits->size_bytes * 2 <= limits->count)
        size_bytes *= 2;
    if (size_bytes > limits->size_bytes)
        finding_add_remedy(finding, REMEDY_MESSAGE_SIZE, size_bytes);
    if (qps > limits->qps)
        finding_add_remedy(finding, REMEDY_QPS, qps);
}

static void report_pace(struct inquiry *inquiry, uint32_t job, const struct limits *limits)
{
    const struct nic_model *nic = &inquiry->fabric->hardware.nic;
    const bool may_deepen = nic_window(nic, limits->verb, NIC_DEFAULT_DEPTH).depth > limits->depth;
    struct finding *finding = add_finding(inquiry, FINDING_HOST_LIMITED, job, limits);

    if (limits->window_bps < WELL_SHORT * limits->message_bps) {
        text_print(&finding->evidence, "%u message%s of %s in flight on %u queue pair%s allow%s about %s.",
                   limits->depth, plural(limits->depth), units_size(limits->size_bytes).text, limits->qps,
                   plural(limits->qps), limits->depth == 1 ? "s" : "",
                   units_rate((uint64_t)limits->window_bps).text);
        text_print(&finding->advice,
                   "The link idles while the sender waits for completions. %s larger messages or "
                   "more queue pairs.",
                   may_deepen ? "Raise the depth, or use" : "Use");
        if (may_deepen)
            finding_add_remedy(finding, REMEDY_DEPTH, NIC_DEFAULT_DEPTH);
    } else {
        text_print(&finding->evidence, "messages of %s on %u queue pair%s allow %s.",
                   units_size(limits->size_bytes).text, limits->qps, plural(limits->qps),
                   units_rate((uint64_t)limits->message_bps).text);
        text_print(&finding->advice,
                   "A queue pair starts only about %.0f million messages a second. Use larger "
                   "messages or more queue pairs.",
                   (double)PS_PER_US / (double)nic->message_gap_ps);
    }
    offer_more(limits, finding);
}

static void report_mtu(struct inquiry *inquiry, uint32_t job, const struct limits *limits)
{
    const struct fabric_settings *settings = &inquiry->fabric->settings;
    struct finding *finding = add_finding(inquiry, FINDING_HOST_LIMITED, job, limits);

    text_print(&finding->evidence, "at an MTU of %u, headers take %.0f%% of the link.", limits->mtu_bytes,
               100 * (1 - payload_share(settings, limits->mtu_bytes)));
    text_print(&finding->advice, "Raise the MTU to the fabric's %u.", settings->mtu_bytes);
    finding_add_remedy(finding, REMEDY_MTU, settings->mtu_bytes);
}

static double stream_bytes(const struct limits *limits)
{
    return (double)limits->size_bytes * (double)limits->count;
}

/* A single long stream that had its sender to itself, and that no other finding accounts for. */
static bool ran_alone(const struct inquiry *inquiry, const struct job_spec *spec, const struct limits *limits)
{
    const struct port_counters *sender = inquiry_counters(inquiry, limits->path.ports[0]);

    return spec->from.count == 1 && spec->to.count == 1 && stream_bytes(limits) >= LEAST_STREAM_BYTES &&
           inquiry->seen->counters && !inquiry->disturbed && !inquiry->fabric->settings.lossy &&
           !inquiry->blamed[limits->path.ports[0]] && !sender->cnps_handled &&
           WELL_SHORT * (double)sender->xmit_bytes < stream_bytes(limits);
}

/* A job's time includes its path's latency, which is much of a short stream's on long cables. */
static bool fell_short(const struct limits *limits, double allowed_bps)
{
    const double bits = 8 * stream_bytes(limits);

    return limits->measured_bps < WELL_SHORT * bits / (bits / allowed_bps + limits->trip_s);
}

static void report_credits(struct inquiry *inquiry, uint32_t job, const struct limits *limits)
{
    const uint64_t buffer_bytes = inquiry->fabric->settings.buffer_bytes;
    struct finding *finding = add_finding(inquiry, FINDING_SLOW_STREAM, job, limits);

    text_print(&finding->evidence, "a buffer of %s has too few credits for a cable's round trip.",
               units_size(buffer_bytes).text);
    text_print(&finding->advice, "The link idles while credits return. Raise the buffer to %s or more.",
               units_size((uint64_t)exp2(ceil(log2((double)buffer_bytes / limits->credit_share)))).text);
}

static void report_unexplained(struct inquiry *inquiry, uint32_t job, const struct limits *limits)
{
    struct finding *finding = add_finding(inquiry, FINDING_SLOW_STREAM, job, limits);

    text_print(&finding->evidence, "its settings allow more, and no counter shows why.");
    text_print(&finding->advice,
               "A cable with a long delay, a link that was slow for a while and a slow sender all look like "
               "this. Measure the path's latency, run the job again, and try the sender with another peer.");
    finding_add_remedy(finding, REMEDY_REPLACE_HOST, 0);
}

static void examine_stream(struct inquiry *inquiry, uint32_t job, const struct limits *limits)
{
    if (limits->credit_share < WELL_SHORT)
        report_credits(inquiry, job, limits);
    else if (!inquiry_counters(inquiry, limits->path.ports[0])->xmit_wait)
        report_unexplained(inquiry, job, limits);
}

static void examine_job(struct inquiry *inquiry, uint32_t job)
{
    const struct observed_job *seen = &inquiry->seen->jobs[job];
    struct limits limits;

    if (!seen->traffic.message_bytes || seen->status != JOB_OK || !work_out(inquiry, seen, &limits))
        return;

    const double pace_bps = fmin(limits.message_bps, limits.window_bps);

    if (pace_bps < WELL_SHORT * limits.link_bps) {
        if (limits.count >= FEWEST_MESSAGES && limits.measured_bps >= NEAR_LIMIT * pace_bps &&
            limits.measured_bps < WELL_SHORT * limits.link_bps)
            report_pace(inquiry, job, &limits);
    } else if (limits.mtu_bps < MTU_SHORT * limits.link_bps &&
               limits.measured_bps >= WELL_SHORT * limits.mtu_bps) {
        report_mtu(inquiry, job, &limits);
    } else if (ran_alone(inquiry, seen->spec, &limits) &&
               fell_short(&limits, fmin(pace_bps, limits.mtu_bps))) {
        examine_stream(inquiry, job, &limits);
    }
}

void check_job_settings(struct inquiry *inquiry)
{
    for (uint32_t job = 0; job < inquiry->seen->job_count && inquiry->seen->routes; job++)
        examine_job(inquiry, job);
}
