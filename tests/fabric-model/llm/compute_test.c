#include "fabric-model/llm/compute.h"

#include <math.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/random.h"
#include "tests/support/check.h"

#define assert_near(value, expected, share) assert_between((value) / (expected), 1 - (share), 1 + (share))

static const struct model_shape llama_8b = {.layers = 32,
                                            .hidden = 4096,
                                            .heads = 32,
                                            .kv_heads = 8,
                                            .head_dim = 128,
                                            .ffn = 14336,
                                            .gated = true,
                                            .vocab = 128256};
static const struct model_shape mixtral = {.layers = 32,
                                           .hidden = 4096,
                                           .heads = 32,
                                           .kv_heads = 8,
                                           .head_dim = 128,
                                           .ffn = 14336,
                                           .gated = true,
                                           .vocab = 32000,
                                           .experts = 8,
                                           .top_k = 2};
static const struct model_shape deepseek = {.layers = 61,
                                            .hidden = 7168,
                                            .heads = 128,
                                            .kv_heads = 128,
                                            .head_dim = 128,
                                            .ffn = 2048,
                                            .gated = true,
                                            .vocab = 129280,
                                            .experts = 256,
                                            .top_k = 8,
                                            .shared_experts = 1,
                                            .latent = {1536, 512, 64}};
static const struct model_shape gpt3 = {.layers = 96,
                                        .hidden = 12288,
                                        .heads = 96,
                                        .kv_heads = 96,
                                        .head_dim = 128,
                                        .ffn = 49152,
                                        .vocab = 51200};

static const struct gpu_model plain_gpu = {.compute = {.bf16_tflops = 1000,
                                                       .fp8_tflops = 2000,
                                                       .memory_gbs = 3000,
                                                       .multiprocessors = 128,
                                                       .bf16_efficiency = 1,
                                                       .fp8_efficiency = 1,
                                                       .attention_efficiency = 1,
                                                       .memory_efficiency = 1}};

static struct gpu_work work_of(const struct gpu_model *gpu, const struct model_shape *shape)
{
    return (struct gpu_work){gpu, shape, .sequence = 8192, .micro_batch = 1, .tp = 1, .cp = 1, .ep = 1};
}

static double piece_us(const struct gpu_work *work, enum piece piece)
{
    return compute_piece_us(work, piece, PASS_FORWARD) + compute_piece_us(work, piece, PASS_BACKWARD);
}

static double model_us(const struct gpu_work *work)
{
    double time_us = 0;

    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        time_us += (piece < LAYER_PIECES ? work->shape->layers : 1) * piece_us(work, piece);
    return time_us;
}

/* The time of the model's operations at the peak. */
static double ideal_us(const struct gpu_work *work)
{
    const double tokens = (double)work->sequence * work->micro_batch / work->tp / work->cp;

    return 1e6 * tokens * shape_token_flops(work->shape, work->sequence) /
           compute_peak_flops(work->gpu, work->precision);
}

static double all_parameters(const struct model_shape *shape)
{
    return (double)(shape_layer_parameters(shape) + shape_expert_parameters(shape)) * shape->layers +
           2 * (double)shape_embedding_parameters(shape);
}

/* The counts are those of the models' cards and papers. */
static void parameters_are_as_published(void **state)
{
    const double unused_experts = (double)shape_expert_parameters(&deepseek) * 248 / 256;

    (void)state;
    assert_near(all_parameters(&llama_8b), 8.03e9, 0.001);
    assert_near(all_parameters(&mixtral), 46.7e9, 0.001);
    assert_near(all_parameters(&deepseek) - 3 * unused_experts, 671e9, 0.001);
    assert_near(all_parameters(&deepseek) - 61 * unused_experts, 37e9, 0.02);
}

/* Narayanan et al., SC21, equation 3, without recomputation and with half of attention. */
static void operations_follow_megatrons_formula(void **state)
{
    const double h = 12288;

    (void)state;
    assert_near(shape_token_flops(&gpt3, 2048),
                72 * 96 * h * h * (1 + 2048 / (12 * h) + 51200 / (12 * 96 * h)), 1e-12);
}

static void large_products_on_a_perfect_gpu_approach_its_peak(void **state)
{
    const struct model_shape *const shapes[] = {&llama_8b, &mixtral, &gpt3};
    struct gpu_model gpu = plain_gpu;

    (void)state;
    gpu.compute.memory_gbs = 1e9;
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
        struct gpu_work work = work_of(&gpu, shapes[i]);

        work.sequence = 1024;
        work.micro_batch = 256;
        assert_near(model_us(&work), ideal_us(&work), 0.02);
    }
}

static void no_work_beats_the_peak(void **state)
{
    const struct model_shape *const shapes[] = {&llama_8b, &mixtral, &deepseek, &gpt3};
    struct random random = random_stream(1, 1);

    (void)state;
    for (uint32_t i = 0; i < 2000; i++) {
        struct gpu_work work = work_of(&plain_gpu, shapes[i % ARRAY_LENGTH(shapes)]);

        work.precision = random_below(&random, 2) ? PRECISION_FP8 : PRECISION_BF16;
        work.sequence = 16U << random_below(&random, 14);
        work.micro_batch = 1U << random_below(&random, 4);
        work.tp = 1U << random_below(&random, 4);
        work.cp = 1U << random_below(&random, 4);
        work.ep = 1U << random_below(&random, 4);
        assert_true(isfinite(model_us(&work)) && model_us(&work) > ideal_us(&work));
    }
}

static void fp8_speeds_only_a_layers_products(void **state)
{
    const struct gpu_work bf16 = work_of(&plain_gpu, &gpt3);
    struct gpu_work fp8 = bf16;

    (void)state;
    fp8.precision = PRECISION_FP8;
    assert_near(piece_us(&fp8, PIECE_MLP_UP), piece_us(&bf16, PIECE_MLP_UP) / 2, 0.06);
    assert_near(piece_us(&fp8, PIECE_ATTENTION), piece_us(&bf16, PIECE_ATTENTION), 0);
    assert_near(piece_us(&fp8, PIECE_OUTPUT), piece_us(&bf16, PIECE_OUTPUT), 0);
    assert_true(piece_us(&fp8, PIECE_POINTWISE) > piece_us(&bf16, PIECE_POINTWISE));
}

static void divided_work_is_less_efficient(void **state)
{
    const struct gpu_work whole = work_of(&plain_gpu, &llama_8b);
    struct gpu_work by_tp = whole;
    struct gpu_work by_cp = whole;

    (void)state;
    by_tp.tp = by_cp.cp = 8;
    assert_true(8 * model_us(&by_tp) > 1.05 * model_us(&whole) && model_us(&by_tp) < model_us(&whole) / 4);
    assert_true(8 * model_us(&by_cp) > 1.05 * model_us(&whole) && model_us(&by_cp) < model_us(&whole) / 4);
}

static void an_expert_with_few_tokens_waits_for_its_weights(void **state)
{
    struct gpu_model gpu = plain_gpu;
    struct gpu_work work = work_of(&gpu, &mixtral);

    (void)state;
    work.sequence = 4;
    /* Eight matrices of 2 bytes a weight, at 3,000 GB/s. */
    assert_near(compute_piece_us(&work, PIECE_MLP_DOWN, PASS_FORWARD), 8 * 2 * 4096 * 14336 / 3e6, 0.01);
    work.ep = 8;
    gpu.compute.bf16_tflops *= 10;
    assert_near(compute_piece_us(&work, PIECE_MLP_DOWN, PASS_FORWARD), 2 * 4096 * 14336 / 3e6, 0.01);
}

/* 18 bytes a parameter, or 6 + 12 / dp (Megatron-LM's distributed optimiser); 34 bytes a token and unit of
 * width in each layer (Korthikanti et al., 2022), 2 of them for dropout masks that are not kept here. */
static void memory_follows_megatrons_formulas(void **state)
{
    struct gpu_work work = work_of(&plain_gpu, &gpt3);

    (void)state;
    work.tp = 8;
    assert_near(compute_memory_bytes(&work, &(struct gpu_holding){.weights = 1e9, .updated = 1e9}), 18e9, 0);
    assert_near(compute_memory_bytes(&work, &(struct gpu_holding){.weights = 4e9, .updated = 1e9}), 36e9, 0);
    assert_near(compute_memory_bytes(&work, &(struct gpu_holding){.layer_passes = 1}),
                32.0 * 8192 * 12288 / 8, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_are_as_published),
        cmocka_unit_test(operations_follow_megatrons_formula),
        cmocka_unit_test(large_products_on_a_perfect_gpu_approach_its_peak),
        cmocka_unit_test(no_work_beats_the_peak),
        cmocka_unit_test(fp8_speeds_only_a_layers_products),
        cmocka_unit_test(divided_work_is_less_efficient),
        cmocka_unit_test(an_expert_with_few_tokens_waits_for_its_weights),
        cmocka_unit_test(memory_follows_megatrons_formulas),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
