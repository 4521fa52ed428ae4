#include "fabric-model/llm/layout.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
    MOST_CHUNK_PASSES = 1 << 20,
    MOST_LAYER_PASSES = 1 << 23,
    MOST_MICRO_BATCH_TOKENS = 1 << 24,
};

#define REFUSE(...) (error && error_set(error, ERROR_INPUT, __VA_ARGS__))

/* An interleaved pipeline's first and last chunks may hold the embedding or the output layer alone. */
static uint32_t most_chunks(const struct layout *layout)
{
    return layout->shape.layers + (layout->parallel.vp > 1 ? 2 : 0);
}

/* In these three, `error` may be NULL. */
static bool divides_model(const struct layout *layout, struct error *error)
{
    const struct model_shape *shape = &layout->shape;
    const struct parallelism *parallel = &layout->parallel;
    const uint32_t tp = parallel->tp;

    assert(tp > 0 && parallel->cp > 0 && parallel->ep > 0);
    if (shape->heads % tp)
        return REFUSE("tp %u does not divide the model's %u heads", tp, shape->heads);
    if (shape->kv_heads % tp && tp % shape->kv_heads)
        return REFUSE("tp %u neither divides the model's %u kv_heads nor is a multiple of them", tp,
                      shape->kv_heads);
    if (shape->ffn % tp)
        return REFUSE("tp %u does not divide the model's ffn of %u", tp, shape->ffn);
    if (parallel->vp > 1 && parallel->pp == 1)
        return REFUSE("vp %u interleaves a pipeline, and pp is 1", parallel->vp);
    if ((uint64_t)parallel->pp * parallel->vp > most_chunks(layout))
        return REFUSE("the model's %u layers are too few for pp %u x vp %u", shape->layers, parallel->pp,
                      parallel->vp);
    if (parallel->ep > 1 && shape->experts == 0)
        return REFUSE("ep %u divides experts, and the model has none", parallel->ep);
    if (parallel->ep > 1 && shape->experts % parallel->ep)
        return REFUSE("ep %u does not divide the model's %u experts", parallel->ep, shape->experts);
    if (layout->sequence % ((uint64_t)tp * parallel->cp))
        return REFUSE("tp %u x cp %u does not divide the sequence of %u", tp, parallel->cp, layout->sequence);
    if (parallel->cp > 1 && layout->sequence % (2 * (uint64_t)parallel->cp))
        return REFUSE("cp %u cuts a sequence into twice as many parts, which do not divide %u", parallel->cp,
                      layout->sequence);
    return true;
}

static bool divides_gpus(const struct layout *layout, struct error *error)
{
    const struct parallelism *parallel = &layout->parallel;
    const uint64_t replica = (uint64_t)parallel->tp * parallel->pp * parallel->cp;

    if (layout->gpus % replica)
        return REFUSE("tp %u x pp %u x cp %u is %" PRIu64 ", which does not divide the job's %u GPUs",
                      parallel->tp, parallel->pp, parallel->cp, replica, layout->gpus);
    if (parallel->stated_dp && parallel->stated_dp != layout_dp(layout))
        return REFUSE("dp is %u, but the job's %u GPUs over tp %u x pp %u x cp %u leave %u",
                      parallel->stated_dp, layout->gpus, parallel->tp, parallel->pp, parallel->cp,
                      layout_dp(layout));
    if (layout_dp(layout) * parallel->cp % parallel->ep)
        return REFUSE("ep %u does not divide dp %u x cp %u", parallel->ep, layout_dp(layout), parallel->cp);
    return true;
}

static bool divides_batch(const struct layout *layout, struct error *error)
{
    if (layout->global_batch % ((uint64_t)layout_dp(layout) * layout->micro_batch))
        return REFUSE("dp %u x micro_batch %u does not divide the global_batch of %u", layout_dp(layout),
                      layout->micro_batch, layout->global_batch);
    if (layout->parallel.vp > 1 && layout_micro_batches(layout) % layout->parallel.pp)
        return REFUSE("an interleaved pipeline takes its micro-batches pp %u at a time, and it has %u",
                      layout->parallel.pp, layout_micro_batches(layout));
    return true;
}

static double log_distance(uint32_t one, uint32_t other)
{
    return fabs(log((double)one / other));
}

/* A change to the global batch counts half. */
static double distance(const struct layout *one, const struct layout *other)
{
    const struct parallelism *a = &one->parallel;
    const struct parallelism *b = &other->parallel;

    return log_distance(a->tp, b->tp) + log_distance(a->pp, b->pp) + log_distance(a->cp, b->cp) +
           log_distance(a->vp, b->vp) + log_distance(a->ep, b->ep) +
           log_distance(one->global_batch, other->global_batch) / 2 +
           log_distance(one->micro_batch, other->micro_batch);
}

/* Lowers ep and vp, and rounds the batch, to suit a tp, pp and cp that divide the GPUs. */
static bool fit_the_rest(struct layout *layout)
{
    struct parallelism *parallel = &layout->parallel;
    const uint32_t dp = layout_dp(layout);

    parallel->vp =
        parallel->pp == 1 ? 1 : MAX(1, MIN(parallel->vp, (layout->shape.layers + 2) / parallel->pp));
    parallel->ep = MAX(1, MIN(parallel->ep, layout->shape.experts));
    while (parallel->ep > 1 && (layout->shape.experts % parallel->ep || dp * parallel->cp % parallel->ep))
        parallel->ep--;

    const double unit = (double)dp * layout->micro_batch * (parallel->vp > 1 ? parallel->pp : 1);
    const double batch = unit * fmax(1, round(layout->global_batch / unit));

    layout->global_batch = (uint32_t)fmin(batch, UINT32_MAX);
    return divides_model(layout, NULL) && divides_batch(layout, NULL);
}

static void try_context(const struct layout *asked, uint32_t tp, uint32_t pp, struct layout *best)
{
    const uint32_t rest = asked->gpus / tp / pp;

    for (uint32_t cp = 1; cp <= MIN(rest, 2 * asked->parallel.cp); cp++) {
        struct layout layout = *asked;

        layout.parallel.tp = tp;
        layout.parallel.pp = pp;
        layout.parallel.cp = cp;
        if (rest % cp == 0 && fit_the_rest(&layout) && distance(asked, &layout) < distance(asked, best))
            *best = layout;
    }
}

static struct layout nearest(const struct layout *asked)
{
    struct layout best = *asked;

    best.parallel = (struct parallelism){1, 1, 1, 1, 1, .fsdp = asked->parallel.fsdp};
    best.micro_batch = 1;
    best.global_batch = asked->gpus;
    for (uint32_t tp = 1; tp <= MIN(asked->gpus, asked->shape.heads); tp++)
        for (uint32_t pp = 1; asked->gpus % tp == 0 && pp <= MIN(asked->gpus / tp, asked->shape.layers); pp++)
            if (asked->gpus / tp % pp == 0)
                try_context(asked, tp, pp, &best);
    return best;
}

bool layout_check(const struct layout *layout, struct error *error)
{
    if ((uint64_t)layout->micro_batch * layout->sequence > MOST_MICRO_BATCH_TOKENS)
        return error_set(error, ERROR_INPUT, "micro_batch %u x sequence %u passes the limit of %d tokens",
                         layout->micro_batch, layout->sequence, MOST_MICRO_BATCH_TOKENS);
    if (!divides_model(layout, error) || !divides_gpus(layout, error) || !divides_batch(layout, error)) {
        const struct layout near = nearest(layout);
        const struct parallelism *parallel = &near.parallel;
        const struct error cause = *error;

        return error_set(error, ERROR_INPUT,
                         "%.400s; this divides: parallel: {tp: %u, pp: %u, cp: %u, vp: %u, ep: %u%s}, "
                         "global_batch: %u, micro_batch: %u",
                         cause.message, parallel->tp, parallel->pp, parallel->cp, parallel->vp, parallel->ep,
                         parallel->fsdp ? ", fsdp: true" : "", near.global_batch, near.micro_batch);
    }

    const uint64_t micro_batches = layout_micro_batches(layout);
    const uint64_t most = MIN(MOST_CHUNK_PASSES / layout->parallel.pp / layout->parallel.vp,
                              MOST_LAYER_PASSES / layout->shape.layers);

    return micro_batches <= most ||
           error_set(error, ERROR_INPUT,
                     "a step of %" PRIu64 " micro-batches in each pipeline passes the limit of %" PRIu64
                     " for this model; lower \"global_batch\", or raise \"micro_batch\"",
                     micro_batches, most);
}

/* Layers that are left over go to the chunks in the middle, since those at the ends have other work. */
struct chunk layout_chunk(const struct layout *layout, uint32_t stage, uint32_t chunk)
{
    const uint32_t chunks = layout->parallel.pp * layout->parallel.vp;
    const uint32_t place = chunk * layout->parallel.pp + stage;
    const uint32_t spare = layout->shape.layers % chunks;
    const uint32_t first = spare + 1 < chunks;

    return (struct chunk){.embedding = place == 0,
                          .output = place == chunks - 1,
                          .layers =
                              layout->shape.layers / chunks + (place >= first && place < first + spare)};
}

uint32_t layout_units(const struct layout *layout, uint32_t stage, enum unit unit)
{
    uint32_t layers = 0;

    if (unit != UNIT_LAYER)
        return stage == (unit == UNIT_EMBEDDING ? 0 : layout->parallel.pp - 1);
    for (uint32_t chunk = 0; chunk < layout->parallel.vp; chunk++)
        layers += layout_chunk(layout, stage, chunk).layers;
    return layers;
}

struct gpu_work layout_work(const struct layout *layout, const struct gpu_model *gpu)
{
    return (struct gpu_work){.gpu = gpu,
                             .shape = &layout->shape,
                             .precision = layout->precision,
                             .sequence = layout->sequence,
                             .micro_batch = layout->micro_batch,
                             .tp = layout->parallel.tp,
                             .cp = layout->parallel.cp,
                             .ep = layout->parallel.ep};
}

/* Those that one GPU of the stage computes with, were the experts divided among so many. */
static double parameters_of(const struct layout *layout, uint32_t stage, uint32_t expert_ways)
{
    const struct model_shape *shape = &layout->shape;
    const double layer =
        (double)shape_layer_parameters(shape) + (double)shape_expert_parameters(shape) / expert_ways;
    const uint32_t ends =
        layout_units(layout, stage, UNIT_EMBEDDING) + layout_units(layout, stage, UNIT_OUTPUT);

    return (layout_units(layout, stage, UNIT_LAYER) * layer +
            ends * (double)shape_embedding_parameters(shape)) /
           layout->parallel.tp;
}

struct gpu_holding layout_holding(const struct layout *layout, uint32_t stage, uint32_t chunks_in_flight)
{
    const double whole = parameters_of(layout, stage, layout->parallel.ep);
    const double shard = parameters_of(layout, stage, 1) / layout_dp(layout) / layout->parallel.cp;
    const double layers = layout_units(layout, stage, UNIT_LAYER);
    /* FSDP has one layer in use and the next on its way. */
    const double gathered = 2 * whole / fmax(1, layers);

    return (struct gpu_holding){.weights = layout->parallel.fsdp ? fmin(whole, shard + gathered) : whole,
                                .updated = shard,
                                .layer_passes = layers / layout->parallel.vp * chunks_in_flight,
                                .output = stage == layout->parallel.pp - 1};
}
