/* Steps of training a transformer, divided among GPUs as Megatron-LM divides it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/jobs/graph.h"
#include "fabric-model/jobs/traffic.h"
#include "fabric-model/llm/schedule.h"
#include "fabric-model/llm/trainer.h"

enum {
    MOST_WAYS = 1 << 16,
    MOST_TOKENS = 1 << 24,
};

#define GIB 0x1p30
#define NEGLIGIBLE_WAIT 0.05 /* of a step */

struct llm_settings {
    struct graph_settings graph;
    struct layout layout; /* as it was written, and without its GPUs */
};

#define WAYS_KEY(member, text)                                                                               \
    {                                                                                                        \
#member, KEY_COUNT, KEY_FIELD(struct parallelism, member), .least = 1, .most = MOST_WAYS,            \
                                                                   .description = (text)                     \
    }

static const struct key_spec parallel_keys[] = {
    WAYS_KEY(tp, "Tensor and sequence parallelism: the GPUs that share each matrix."),
    WAYS_KEY(pp, "The stages of the pipeline."),
    WAYS_KEY(cp, "Context parallelism: the GPUs that share each sequence's attention."),
    WAYS_KEY(vp, "The chunks of the model in each stage; more than one interleaves the pipeline."),
    WAYS_KEY(ep, "Expert parallelism: the GPUs that share a layer's experts."),
    {"dp", KEY_COUNT, KEY_FIELD(struct parallelism, stated_dp), .least = 1, .most = UINT32_MAX,
     .description = "Data parallelism, which takes the GPUs that are left. If it is given, it is checked."},
    {"fsdp", KEY_ON_OFF, KEY_FIELD(struct parallelism, fsdp),
     .description = "Whether data parallelism shards the parameters too, and gathers them for each pass."},
    {0},
};

#define LAYOUT_FIELD(member) KEY_FIELD(struct llm_settings, layout.member)

static const struct key_spec keys[] = {
    {"model", KEY_MODEL, LAYOUT_FIELD(shape), .keys = shape_keys, .noun = "a model", .required = true,
     .description = "A shipped model, the path of a model file, or a shape."},
    {"parallel", KEY_MAP, LAYOUT_FIELD(parallel), .keys = parallel_keys, .noun = "parallel",
     .description = "How the work is divided. Data parallelism takes the GPUs that are left."},
    {"sequence", KEY_COUNT, LAYOUT_FIELD(sequence), .least = 1, .most = MOST_TOKENS, .required = true,
     .description = "The tokens in a sequence."},
    {"global_batch", KEY_COUNT, LAYOUT_FIELD(global_batch), .least = 1, .most = UINT32_MAX, .required = true,
     .description = "The sequences in a step."},
    {"micro_batch", KEY_COUNT, LAYOUT_FIELD(micro_batch), .least = 1, .most = MOST_WAYS,
     .description = "The sequences that go through the pipeline together."},
    {"precision", KEY_CHOICE, LAYOUT_FIELD(precision), .choices = precision_names, .noun = "precision",
     .description = "Of the layers' matrix products."},
    RANK_KEYS("How many steps.", "Whether the flow engine may time only some of the calls that repeat."),
    {0},
};

static bool find_layout(const struct job_spec *spec, const struct fabric *fabric, struct layout *layout,
                        struct error *error)
{
    *layout = ((const struct llm_settings *)spec->settings)->layout;
    layout->gpus = graph_job_gpus(spec, fabric, NULL);
    if (layout->gpus == 0)
        return error_set(error, ERROR_INPUT, "its nodes have no NICs, and so no GPUs that it can use");
    return compute_check(&fabric_node_hardware(fabric, traffic_node(spec, 0))->gpu, layout->precision,
                         error) &&
           layout_check(layout, error);
}

static bool check(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    struct layout layout;

    return graph_job_check(spec, fabric, error) && find_layout(spec, fabric, &layout, error);
}

static struct job_traffic describe(const struct job_spec *spec, const struct fabric *fabric)
{
    const struct llm_settings *settings = spec->settings;
    struct job_traffic traffic = graph_job_traffic(spec, fabric);

    traffic.stage_nodes = MAX(1, traffic_node_count(spec, fabric) / settings->layout.parallel.pp);
    return traffic;
}

static bool reaches(void *context, const struct edge *edge)
{
    return traffic_reaches(context, edge->from_nic, edge->to_nic);
}

static void cannot_relay(void *context, const struct edge *edge)
{
    traffic_cannot_relay(context, edge->from_nic, edge->to_nic);
}

static void failed(void *context, const struct edge *edge)
{
    traffic_retry_exceeded(context, edge->from_nic, edge->to_nic);
}

static void ended(void *context)
{
    job_finish(context, JOB_OK, NULL);
}

static void start(struct job *job)
{
    const struct llm_settings *settings = job->spec->settings;
    const struct simulation *simulation = job->simulation;
    struct layout layout;
    struct error error;

    /* A job without `nodes` was checked against the fabric as it will have grown. */
    if (!find_layout(job->spec, simulation->fabric, &layout, &error)) {
        error_format_prefix(&error, "the fabric has not grown yet: ");
        job_finish(job, JOB_FAILED, error.message);
        return;
    }

    graph_job_note_gpus(job);

    struct gpu *gpus = calloc(layout.gpus, sizeof *gpus);
    struct trainer *trainer = job->state = gpus ? malloc(sizeof *trainer) : NULL;

    if (trainer) {
        *trainer = (struct trainer){
            .layout = layout,
            .gpu = &job->gpu,
            .steps = settings->graph.count,
            .owner = {.simulation = simulation,
                      .sender = {simulation->engine, traffic_flow_spec(job), random_next(&job->random),
                                 settings->graph.method},
                      .qps = settings->graph.qps,
                      .failed = failed,
                      .context = job},
            .reaches = reaches,
            .cannot_relay = cannot_relay,
            .done = ended,
        };
        (void)graph_job_gpus(job->spec, simulation->fabric, gpus);
        trainer_start(trainer, gpus);
    } else {
        traffic_out_of_memory(job);
    }
    free(gpus);
}

static double progress(const struct job *job)
{
    return trainer_progress(job->state);
}

static uint64_t laps(const struct job *job)
{
    return ((const struct trainer *)job->state)->steps_done;
}

static double moved_bytes(const struct job *job)
{
    double bytes = 0;

    for (enum step_part part = PART_TP; part <= PART_DP; part++)
        bytes += trainer_moved_bytes(job->state, part);
    return bytes;
}

/* Of the GPU that needs most. */
static double memory_bytes(const struct layout *layout, const struct gpu_model *gpu)
{
    const struct gpu_work work = layout_work(layout, gpu);
    double most = 0;

    for (uint32_t stage = 0; stage < layout->parallel.pp; stage++) {
        const struct gpu_holding holding = layout_holding(layout, stage, schedule_in_flight(layout, stage));

        most = MAX(most, compute_memory_bytes(&work, &holding));
    }
    return most;
}

static void measure_steps(struct job *job, const struct trainer *trainer)
{
    static const struct {
        enum step_part part;
        const char *name;
    } parts[STEP_PARTS] = {
        {PART_COMPUTE, "step_parts_us.compute"}, {PART_BUBBLE, "step_parts_us.bubble"},
        {PART_TP, "step_parts_us.tp"},           {PART_CP, "step_parts_us.cp"},
        {PART_PP, "step_parts_us.pp"},           {PART_EP, "step_parts_us.ep"},
        {PART_DP, "step_parts_us.dp"},
    };
    const struct layout *layout = &trainer->layout;
    const double steps = (double)trainer->steps_done;
    const double peak_flops = compute_peak_flops(&job->gpu, layout->precision);
    uint64_t steps_ps = 0;

    for (enum step_part part = 0; part < STEP_PARTS; part++)
        steps_ps += trainer->parts_ps[part];

    const double tokens_per_s =
        steps * layout->global_batch * layout->sequence * (double)PS_PER_S / (double)steps_ps;

    job_set_metric(job, "step_us", (double)steps_ps / steps / (double)PS_PER_US);
    job_set_metric(job, "tokens_per_s", tokens_per_s);
    job_set_metric(job, "mfu",
                   tokens_per_s * shape_token_flops(&layout->shape, layout->sequence) / layout->gpus /
                       peak_flops);
    for (uint32_t i = 0; i < STEP_PARTS; i++)
        job_set_metric(job, parts[i].name,
                       (double)trainer->parts_ps[parts[i].part] / steps / (double)PS_PER_US);
}

/* Sampling can lengthen a step only by what it waits for traffic that crosses the fabric. */
static bool waits_for_the_fabric(const struct trainer *trainer)
{
    double steps_ps = 0;
    double waited_ps = 0;

    for (enum step_part part = 0; part < STEP_PARTS; part++)
        steps_ps += (double)trainer->parts_ps[part];
    for (enum step_part part = PART_TP; part <= PART_DP; part++)
        waited_ps += trainer_moved_bytes(trainer, part) > 0 ? (double)trainer->parts_ps[part] : 0;
    return waited_ps > NEGLIGIBLE_WAIT * steps_ps;
}

static void stop(struct job *job)
{
    static const char *const byte_names[] = {
        [PART_TP] = "fabric_bytes.tp", [PART_CP] = "fabric_bytes.cp", [PART_EP] = "fabric_bytes.ep",
        [PART_PP] = "fabric_bytes.pp", [PART_DP] = "fabric_bytes.dp",
    };
    struct trainer *trainer = job->state;

    if (!trainer)
        return;
    job_set_metric(job, "gbps", traffic_gbps(moved_bytes(job), job->finished_ps - job->started_ps));
    job_set_metric(job, "bytes", moved_bytes(job));
    job_set_metric(job, "ranks", trainer->layout.gpus);
    job_set_metric(job, "steps", (double)trainer->steps_done);
    if (trainer->steps_done > 0)
        measure_steps(job, trainer);
    for (enum step_part part = PART_TP; part <= PART_DP; part++)
        job_set_metric(job, byte_names[part], trainer_moved_bytes(trainer, part));
    job_set_metric(job, "memory_bytes", round(memory_bytes(&trainer->layout, &job->gpu)));
    /* Its own calls meet each other all the time, and end together whatever their edges do. */
    if (!trainer->owner.had_company)
        job->assumptions.made &= ~(1U << ASSUMED_COUPLED_PIPELINE);
    if (trainer->owner.joins)
        assumptions_add(&job->assumptions, ASSUMED_JOINT_MESSAGES);
    if (trainer->owner.bundled)
        assumptions_add(&job->assumptions, ASSUMED_BUNDLED_CALLS);
    if (trainer->owner.bundled && trainer->owner.met_traffic && waits_for_the_fabric(trainer))
        assumptions_add(&job->assumptions, ASSUMED_BUNDLES_MET);
    job->spans = trainer->last_spans.spans;
    job->span_count = trainer->last_spans.count;
    trainer->last_spans = (struct span_list){0};
    trainer_free(trainer);
    free(trainer);
}

/* What a design has and the job leaves unused, which would mislead a comparison of designs. */
static void write_unused(const struct job *job, struct text *lines)
{
    const struct llm_settings *settings = job->spec->settings;
    const struct fabric *fabric = job->simulation->fabric;
    const uint32_t used = graph_job_gpus(job->spec, fabric, NULL);
    const uint32_t all = traffic_node_count(job->spec, fabric) * job->gpu.per_node;

    if (!settings->graph.gpus_per_node && used < all)
        text_print(
            lines,
            "It uses %u of its nodes' %u GPUs, one for each NIC; \"gpus_per_node: %u\" uses them all.\n",
            used, all, job->gpu.per_node);
    if (fabric->settings.sharp)
        text_print(lines,
                   "SHARP does nothing for it: only all-reduce is modelled with SHARP, and it makes none.\n");
}

static void assumed(const struct job *job, struct text *lines)
{
    const struct llm_settings *settings = job->spec->settings;
    const struct gpu_model *gpu = &job->gpu;

    if (job->finished_ps == job->started_ps)
        return;
    graph_job_assumed(job, lines);
    write_unused(job, lines);
    for (const struct job_metric *metric = job->metrics; metric < job->metrics + job->metric_count; metric++)
        if (strcmp(metric->name, "memory_bytes") == 0 && metric->value > (double)gpu->memory_bytes)
            text_print(
                lines,
                "It does not fit in GPU memory: it needs about %.0f GiB of a GPU that has %.0f, and was "
                "timed as if it did. Raise tp, pp or cp, lower micro_batch%s.\n",
                metric->value / GIB, (double)gpu->memory_bytes / GIB,
                settings->layout.parallel.fsdp ? ", or add GPUs" : ", or turn fsdp on");
    text_print(lines,
               "Its compute is modelled from operation counts, with no activation computed twice. The "
               "copies of a stage keep the pace of the slowest, and what stays on NVLink is not shared.\n");
    compute_assumed(gpu, &settings->layout.shape, lines);
    if (settings->layout.shape.experts > 0)
        text_print(lines,
                   "Its tokens reach the experts evenly, and no compute overlaps their all-to-alls.\n");
}

static const struct llm_settings defaults = {
    .graph = GRAPH_DEFAULTS,
    .layout = {.parallel = {.tp = 1, .pp = 1, .cp = 1, .vp = 1, .ep = 1}, .micro_batch = 1},
};

const struct job_kind llm_job_kind = {
    .name = "llm",
    .ends = JOB_ON_NODES,
    .uses_gpus = true,
    .keys = keys,
    JOB_DEFAULTS(defaults),
    .metrics = (const char *const[]){"gbps",
                                     "bytes",
                                     "ranks",
                                     "steps",
                                     "step_us",
                                     "tokens_per_s",
                                     "mfu",
                                     "step_parts_us.compute",
                                     "step_parts_us.bubble",
                                     "step_parts_us.tp",
                                     "step_parts_us.cp",
                                     "step_parts_us.pp",
                                     "step_parts_us.ep",
                                     "step_parts_us.dp",
                                     "fabric_bytes.tp",
                                     "fabric_bytes.cp",
                                     "fabric_bytes.ep",
                                     "fabric_bytes.pp",
                                     "fabric_bytes.dp",
                                     "memory_bytes",
                                     NULL},
    .check = check,
    .describe = describe,
    .start = start,
    .stop = stop,
    .progress = progress,
    .moved_bytes = moved_bytes,
    .laps = laps,
    .assumed = assumed,
};
