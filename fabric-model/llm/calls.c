#include "fabric-model/llm/calls.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BF16_BYTES = 2,
    PASSES = 2,
    TP_CALLS_IN_BLOCK = 2,
    EP_CALLS_IN_PASS = 2, /* dispatch and combine */
    CP_BACKWARD_RUNS = 2, /* keys and values, and their gradients */
};

enum step_part call_part(enum call call)
{
    if (call == CALL_TP)
        return PART_TP;
    if (call <= CALL_EP)
        return call == CALL_CP ? PART_CP : PART_EP;
    return call <= CALL_PP_BACKWARD ? PART_PP : PART_DP;
}

/* A group has `size` ranks that are `stride` apart. */
struct cut {
    uint32_t size, stride;
};

static bool cut_groups(struct group_list *list, struct cut cut, const struct fabric *fabric,
                       const struct gpu *gpus, uint32_t ranks)
{
    struct gpu *members = calloc(cut.size, sizeof *members);

    list->groups = calloc(ranks / cut.size, sizeof *list->groups);

    bool ok = members && list->groups;

    for (uint32_t group = 0; ok && group < ranks / cut.size; group++) {
        const uint32_t first = group / cut.stride * cut.stride * cut.size + group % cut.stride;

        for (uint32_t i = 0; i < cut.size; i++)
            members[i] = gpus[first + i * cut.stride];
        ok = communicator_init(&list->groups[list->count++], fabric, members, cut.size);
    }
    free(members);
    return ok;
}

static bool group_next_context(struct group_list *list, const struct parallelism *parallel,
                               const struct fabric *fabric, const struct gpu *gpus, uint32_t ranks)
{
    const uint32_t ring = parallel->tp * parallel->cp;
    struct gpu *next = calloc(ranks, sizeof *next);

    for (uint32_t rank = 0; next && rank < ranks; rank++)
        next[rank] = gpus[rank / ring * ring + (rank + parallel->tp) % ring];

    const bool ok = next && cut_groups(list, (struct cut){ranks, 1}, fabric, next, ranks);

    free(next);
    return ok;
}

bool calls_group(struct stage_calls *calls, const struct layout *layout, uint32_t stage,
                 const struct fabric *fabric, const struct gpu *gpus)
{
    const struct parallelism *parallel = &layout->parallel;
    const uint32_t ranks = layout->gpus / parallel->pp;
    const uint32_t copies = ranks / parallel->tp;
    const struct gpu *own = &gpus[(size_t)stage * ranks];
    const struct cut cuts[GROUPINGS] = {
        [GROUPS_STAGE] = {ranks, 1},
        [GROUPS_TP] = {parallel->tp, 1},
        [GROUPS_EP] = {parallel->ep, parallel->tp},
        [GROUPS_DP] = {copies, parallel->tp},
        [GROUPS_EXPERT_DP] = {layout->shape.experts ? copies / parallel->ep : 1, parallel->tp * parallel->ep},
    };

    for (enum grouping grouping = 0; grouping < GROUPINGS; grouping++)
        if ((grouping == GROUPS_STAGE || cuts[grouping].size > 1) &&
            !cut_groups(&calls->lists[grouping], cuts[grouping], fabric, own, ranks))
            return false;
    return parallel->cp == 1 ||
           group_next_context(&calls->lists[GROUPS_NEXT_CONTEXT], parallel, fabric, own, ranks);
}

struct traffic {
    enum grouping grouping;
    enum collective collective;
    double elements;
    uint64_t runs;
    struct communicator *to;
};

static void describe(struct stage_calls *calls, enum call call, struct traffic traffic)
{
    const struct group_list *list = &calls->lists[traffic.grouping];

    calls->exchanges[call] = (struct exchange){
        .groups = list->groups,
        .group_count = list->count,
        .to = traffic.to,
        .call = {traffic.collective, .size_bytes = (uint64_t)ceil(traffic.elements * BF16_BYTES)},
    };
    calls->step_runs[call] = list->count ? traffic.runs : 0;
}

/*
 * The sharded optimiser gathers and scatters once a step. FSDP gathers for each pass, and scatters after each
 * backward one; those alternate, and a ring takes as long over either, so they are one exchange.
 */
static void describe_parameters(struct stage_calls *calls, const struct layout *layout, enum call gather,
                                struct traffic traffic)
{
    const bool fsdp = layout->parallel.fsdp;

    traffic.elements /= layout->parallel.tp;
    traffic.collective = COLLECTIVE_REDUCE_SCATTER;
    if (!fsdp)
        describe(calls, gather + 1, traffic);
    traffic.runs *= fsdp ? (uint64_t)layout_micro_batches(layout) * (PASSES + 1) : 1;
    traffic.collective = COLLECTIVE_ALL_GATHER;
    describe(calls, gather, traffic);
}

/* An all-to-all hands over a token once for each of its experts, and tp then gathers every copy. */
static uint32_t mlp_copies(const struct model_shape *shape, uint32_t ep)
{
    return ep > 1 ? shape->top_k : 1;
}

void calls_describe(struct stage_calls *calls, const struct layout *layout, uint32_t stage,
                    const struct stage_calls *previous, const struct stage_calls *next)
{
    const struct model_shape *shape = &layout->shape;
    const struct parallelism *parallel = &layout->parallel;
    const uint64_t micro_batches = layout_micro_batches(layout);
    const uint32_t layers = layout_units(layout, stage, UNIT_LAYER);
    const uint32_t embeddings = layout_units(layout, stage, UNIT_EMBEDDING);
    const uint32_t outputs = layout_units(layout, stage, UNIT_OUTPUT);
    const uint64_t passes = micro_batches * layers;
    /* Attention and the MLP each lie between an all-gather and a reduce-scatter. */
    const uint64_t blocks = 1 + mlp_copies(shape, parallel->ep);
    const double tokens = (double)layout->micro_batch * layout->sequence / parallel->cp;
    const double activations = tokens * shape->hidden;
    const double shard = activations / parallel->tp;
    const double keys_and_values =
        tokens * (double)shape_kv_width(shape) / MIN(parallel->tp, shape->kv_heads);

    describe(calls, CALL_TP,
             (struct traffic){GROUPS_TP, COLLECTIVE_ALL_GATHER, activations,
                              .runs = passes * PASSES * blocks * TP_CALLS_IN_BLOCK});
    describe(calls, CALL_CP,
             (struct traffic){GROUPS_STAGE, COLLECTIVE_SENDRECV, keys_and_values,
                              passes * (1 + CP_BACKWARD_RUNS) * (parallel->cp - 1),
                              calls->lists[GROUPS_NEXT_CONTEXT].groups});
    describe(calls, CALL_EP,
             (struct traffic){GROUPS_EP, COLLECTIVE_ALLTOALL, shard * shape->top_k,
                              .runs = passes * PASSES * EP_CALLS_IN_PASS});
    describe(calls, CALL_PP_FORWARD,
             (struct traffic){GROUPS_STAGE, COLLECTIVE_SENDRECV, shard,
                              micro_batches * (parallel->vp - outputs), next->lists[GROUPS_STAGE].groups});
    describe(calls, CALL_PP_BACKWARD,
             (struct traffic){GROUPS_STAGE, COLLECTIVE_SENDRECV, shard,
                              micro_batches * (parallel->vp - embeddings),
                              previous->lists[GROUPS_STAGE].groups});
    describe_parameters(
        calls, layout, CALL_LAYER_GATHER,
        (struct traffic){GROUPS_DP, .elements = (double)shape_layer_parameters(shape), .runs = layers});
    describe_parameters(calls, layout, CALL_EXPERTS_GATHER,
                        (struct traffic){GROUPS_EXPERT_DP,
                                         .elements = (double)shape_expert_parameters(shape) / parallel->ep,
                                         .runs = layers});
    describe_parameters(calls, layout, CALL_VOCABULARY_GATHER,
                        (struct traffic){GROUPS_DP, .elements = (double)shape_embedding_parameters(shape),
                                         .runs = embeddings + outputs});
}

/* Compute with no call beside it joins the same before it. */
static void add_phase(struct program *program, double compute_us, enum call call, uint32_t runs)
{
    if (runs > 0 || program->count == 0 || program->phases[program->count - 1].runs > 0) {
        assert(program->count < MOST_PHASES);
        program->phases[program->count++] = (struct phase){.call = call, .runs = runs};
    }
    program->phases[program->count - 1].compute_ps += time_of_us(compute_us);
}

static void add_compute(struct program *program, double compute_us)
{
    add_phase(program, compute_us, CALL_TP, 0);
}

/*
 * A product and the tensor-parallel call that goes with it. They overlap only inside an NVLink domain, and
 * not for experts, whose tokens are sorted between the two.
 */
static void add_product(struct program *program, const struct stage_calls *calls, const struct gpu_work *work,
                        enum piece piece, enum pass pass)
{
    const double product_us = compute_piece_us(work, piece, pass);
    const bool of_experts = work->shape->experts && (piece == PIECE_MLP_UP || piece == PIECE_MLP_DOWN);

    if (work->tp > 1 && (of_experts || calls->exchanges[CALL_TP].flows > 0)) {
        add_phase(program, 0, CALL_TP, of_experts ? mlp_copies(work->shape, work->ep) : 1);
        add_compute(program, product_us);
        return;
    }
    add_phase(program, product_us, CALL_TP, work->tp > 1);
    if (work->tp > 1)
        program->phases[program->count - 1].exposed_share = 1 - work->gpu->compute.tp_overlap;
}

/* Each block of keys and values moves on round the ring while attention works on it, all but the last. */
static void add_attention(struct program *program, const struct gpu_work *work, enum pass pass)
{
    const double block_us = compute_piece_us(work, PIECE_ATTENTION, pass) / work->cp;

    add_phase(program, block_us * (work->cp - 1), CALL_CP,
              (work->cp - 1) * (pass == PASS_FORWARD ? 1 : CP_BACKWARD_RUNS));
    add_compute(program, block_us);
}

struct program calls_program(const struct stage_calls *calls, const struct gpu_work *work, enum unit unit,
                             enum pass pass)
{
    struct program program = {0};

    if (unit != UNIT_LAYER) {
        add_compute(&program,
                    compute_piece_us(work, unit == UNIT_EMBEDDING ? PIECE_EMBEDDING : PIECE_OUTPUT, pass));
        return program;
    }
    for (uint32_t i = 0; i < LAYER_PIECES; i++) {
        const enum piece piece = pass == PASS_FORWARD ? i : LAYER_PIECES - 1 - i;
        const bool enters_mlp = piece == (pass == PASS_FORWARD ? PIECE_MLP_UP : PIECE_MLP_DOWN);
        const bool leaves_mlp = piece == (pass == PASS_FORWARD ? PIECE_MLP_DOWN : PIECE_MLP_UP);

        add_phase(&program, 0, CALL_EP, enters_mlp && work->ep > 1);
        if (piece == PIECE_ATTENTION)
            add_attention(&program, work, pass);
        else if (piece == PIECE_POINTWISE)
            add_compute(&program, compute_piece_us(work, piece, pass));
        else
            add_product(&program, calls, work, piece, pass);
        add_phase(&program, 0, CALL_EP, leaves_mlp && work->ep > 1);
    }
    return program;
}

void calls_free(struct stage_calls *calls)
{
    for (enum call call = 0; call < CALL_COUNT; call++)
        exchange_free(&calls->exchanges[call]);
    for (struct group_list *list = calls->lists; list < calls->lists + GROUPINGS; list++) {
        for (uint32_t i = 0; i < list->count; i++)
            communicator_free(&list->groups[i]);
        free(list->groups);
    }
}
