#include "fabric-model/llm/compute.h"

#include <assert.h>
#include <math.h>

#include "fabric-model/base/time.h"

/* Bytes of one number. */
#define FP8 1.0
#define BF16 2.0
#define FP32 4.0

#define FLOPS_PER_TFLOP 1e12

const char *const precision_names[] = {[PRECISION_BF16] = "bf16", [PRECISION_FP8] = "fp8", NULL};

/* `count` weight matrices of `inputs` by `outputs`, each applied to `tokens` rows. */
struct linear {
    double tokens, inputs, outputs, count;
};

double compute_peak_flops(const struct gpu_model *gpu, enum precision precision)
{
    return FLOPS_PER_TFLOP *
           (precision == PRECISION_FP8 ? gpu->compute.fp8_tflops : gpu->compute.bf16_tflops);
}

bool compute_check(const struct gpu_model *gpu, enum precision precision, struct error *error)
{
    if (!gpu->compute.bf16_tflops)
        return error_set(error, ERROR_INPUT,
                         "the hardware file does not say how fast its GPU computes; give its gpu a `compute` "
                         "section like that of h100.yaml, or take one from `base: h100`");
    return precision != PRECISION_FP8 || gpu->compute.fp8_tflops ||
           error_set(error, ERROR_INPUT, "the hardware file's GPU has no fp8; use `precision: bf16`");
}

static double memory_us(const struct gpu_model *gpu, double bytes)
{
    return transfer_us(bytes, gpu->compute.memory_gbs * gpu->compute.memory_efficiency);
}

static double tensor_us(const struct gpu_model *gpu, enum precision precision, double flops,
                        double efficiency)
{
    return 1e6 * flops / (compute_peak_flops(gpu, precision) * efficiency);
}

static double sequence_tokens(const struct gpu_work *work)
{
    return (double)work->sequence * work->micro_batch / work->cp;
}

/* One kernel: a `rows` by `inner` matrix times an `inner` by `columns` one. */
static double product_us(const struct gpu_model *gpu, enum precision precision, double rows, double inner,
                         double columns, double result_bytes)
{
    const struct gpu_compute *compute = &gpu->compute;
    const double operand_bytes = precision == PRECISION_FP8 ? FP8 : BF16;
    const double result_us = memory_us(gpu, rows * columns * result_bytes);

    return compute->kernel_us + result_us +
           fmax(tensor_us(gpu, precision, 2 * rows * inner * columns, compute->matmul_efficiency),
                memory_us(gpu, (rows + columns) * inner * operand_bytes));
}

/* Backward, one product gives the inputs' gradient, and another adds to the weights' gradient in fp32. */
static double linear_us(const struct gpu_model *gpu, enum precision precision, struct linear l,
                        enum pass pass)
{
    if (pass == PASS_FORWARD)
        return l.count * product_us(gpu, precision, l.tokens, l.inputs, l.outputs, BF16);
    return l.count * (product_us(gpu, precision, l.tokens, l.outputs, l.inputs, BF16) +
                      product_us(gpu, precision, l.inputs, l.tokens, l.outputs, FP32));
}

double compute_piece_us(const struct gpu_work *work, enum piece piece, enum pass pass)
{
    const struct model_shape *shape = work->shape;
    const double tokens = sequence_tokens(work);
    const double tp = work->tp;
    const double passes = pass == PASS_FORWARD ? 1 : 2;
    const double copies = shape->experts ? shape->top_k + shape->shared_experts : 1;
    struct linear l = {tokens, shape->hidden, shape->hidden, 1};

    assert(piece < PIECE_COUNT);
    if (piece == PIECE_ATTENTION)
        return tensor_us(work->gpu, PRECISION_BF16,
                         passes * tokens * work->sequence *
                             (double)(shape_query_width(shape) + shape_result_width(shape)) / tp,
                         work->gpu->compute.attention_efficiency);
    if (piece == PIECE_POINTWISE || piece == PIECE_EMBEDDING)
        return memory_us(work->gpu, 20 * BF16 * tokens * shape->hidden / tp);
    if (piece == PIECE_QKV)
        l.outputs = (double)(shape_query_width(shape) + shape_kv_width(shape)) / tp;
    else if (piece == PIECE_PROJECTION)
        l.inputs = (double)shape_result_width(shape) / tp;
    else if (piece == PIECE_MLP_UP)
        l = (struct linear){tokens, shape->hidden, (shape->gated ? 2 : 1) * shape->ffn / tp, copies};
    else if (piece == PIECE_MLP_DOWN)
        l = (struct linear){tokens, shape->ffn / tp, shape->hidden, copies};
    else
        l.outputs = shape->vocab / tp;
    return linear_us(work->gpu, piece == PIECE_OUTPUT ? PRECISION_BF16 : work->precision, l, pass);
}

double compute_layer_us(const struct gpu_work *work, enum pass pass)
{
    double time_us = 0;

    for (enum piece piece = 0; piece < LAYER_PIECES; piece++)
        time_us += compute_piece_us(work, piece, pass);
    return time_us;
}

/*
 * Every gradient is zeroed. Of an updated parameter, the gradient is read for its norm and for the update,
 * the master weight and two moments are read and written, and the new weight is written.
 */
double compute_optimizer_us(const struct gpu_model *gpu, double held, double updated)
{
    return memory_us(gpu, held * FP32 + updated * (2 * FP32 + 6 * FP32 + BF16));
}

double compute_memory_bytes(const struct gpu_work *work, const struct gpu_holding *holding)
{
    return holding->weights * (BF16 + FP32) + holding->updated * 3 * FP32 +
           holding->layer_passes * sequence_tokens(work) * 34 * work->shape->hidden / work->tp;
}
