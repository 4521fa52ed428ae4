#include "fabric-model/llm/compute.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "fabric-model/base/time.h"

/* Bytes of one number. */
#define FP8 1.0
#define BF16 2.0
#define FP32 4.0

/* A pass over numbers in bf16 that reads one and writes one, and one that reads two. */
#define COPY (2 * BF16)
#define ADD (3 * BF16)

#define FLOPS_PER_TFLOP 1e12
/* A multiprocessor works on one square of a result at a time, in cuBLAS and in FlashAttention alike. */
#define TILE 128.0
/* In each pass of a layer: two norms, two residuals, the activation and the rotary embedding's two. */
#define POINTWISE_KERNELS 7

const char *const precision_names[] = {[PRECISION_BF16] = "bf16", [PRECISION_FP8] = "fp8", NULL};

/* `count` weight matrices of `inputs` by `outputs`, each applied to `tokens` rows of its own. */
struct linear {
    double count, tokens, inputs, outputs;
};

/* `count` products of a `rows` by `inner` matrix and an `inner` by `columns` one, launched together. */
struct product {
    double count, rows, inner, columns;
    double result_bytes;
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

void compute_assumed(const struct gpu_model *gpu, const struct model_shape *shape, struct text *lines)
{
    if (gpu->compute.fitted_on[0] && strcmp(gpu->compute.fitted_on, gpu->name) != 0)
        text_print(
            lines,
            "Compute on the %s is unchecked: it follows that GPU's peak rates, at efficiencies fitted to "
            "runs on the %s.\n",
            gpu->name, gpu->compute.fitted_on);
    if (shape->experts)
        text_print(lines, "A mixture's compute is unchecked against measured runs. Uneven routing makes a "
                          "real one slower.\n");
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

static double whole_tiles(double length)
{
    return ceil(length / TILE) * TILE;
}

/* The tokens of a micro-batch that this GPU multiplies. */
static double local_tokens(const struct gpu_work *work)
{
    return (double)work->sequence * work->micro_batch / work->cp;
}

/*
 * Three things keep a product below its efficiency. Tiles at the edges are partly empty. In the last wave of
 * tiles, half the multiprocessors are idle on average. The tensor cores wait while a result is stored, which
 * tells most when the inner dimension is short.
 */
static double product_us(const struct gpu_model *gpu, enum precision precision, struct product p)
{
    const struct gpu_compute *compute = &gpu->compute;
    const bool is_fp8 = precision == PRECISION_FP8;
    const double idle = TILE * TILE * compute->multiprocessors / 2;
    const double flops = 2 * p.inner * (p.count * whole_tiles(p.rows) * whole_tiles(p.columns) + idle);
    const double operand_bytes = p.count * (p.rows + p.columns) * p.inner * (is_fp8 ? FP8 : BF16);

    return p.count * (compute->kernel_us + memory_us(gpu, p.rows * p.columns * p.result_bytes)) +
           fmax(tensor_us(gpu, precision, flops, is_fp8 ? compute->fp8_efficiency : compute->bf16_efficiency),
                memory_us(gpu, operand_bytes));
}

/* Backward, one product gives the inputs' gradient, and another the weights', which is kept in fp32. */
static double linear_us(const struct gpu_work *work, enum precision precision, struct linear l,
                        enum pass pass)
{
    const struct gpu_model *gpu = work->gpu;

    if (l.count == 0)
        return 0;
    if (pass == PASS_FORWARD)
        return product_us(gpu, precision, (struct product){l.count, l.tokens, l.inputs, l.outputs, BF16});
    return product_us(gpu, precision, (struct product){l.count, l.tokens, l.outputs, l.inputs, BF16}) +
           product_us(gpu, precision, (struct product){l.count, l.inputs, l.tokens, l.outputs, FP32});
}

static double dense_us(const struct gpu_work *work, double inputs, double outputs, enum pass pass)
{
    return linear_us(work, work->precision, (struct linear){1, local_tokens(work), inputs, outputs}, pass);
}

static double qkv_us(const struct gpu_work *work, enum pass pass)
{
    const struct model_shape *shape = work->shape;
    const struct latent_attention *latent = &shape->latent;
    const double queries = (double)shape_query_width(shape) / work->tp;
    const double ranks = (double)(latent->q_rank + latent->kv_rank + latent->rope_dim) / work->tp;

    if (!latent->kv_rank)
        return dense_us(work, shape->hidden, queries + (double)shape_kv_width(shape) / work->tp, pass);
    return dense_us(work, shape->hidden, ranks, pass) + dense_us(work, latent->q_rank, queries, pass) +
           dense_us(work, latent->kv_rank, 2 * (double)shape_result_width(shape) / work->tp, pass);
}

/*
 * A query meets half the keys. There is a kernel for each cp rank's keys, and each costs a query about two
 * tiles more, for the masked part of the diagonal and for filling its pipeline; its result is added to the
 * others'. Backward there are five products for the forward pass's two, since the scores are not kept.
 */
static double attention_us(const struct gpu_work *work, enum pass pass)
{
    const struct gpu_model *gpu = work->gpu;
    const double widths = (double)(shape_query_width(work->shape) + shape_result_width(work->shape));
    const double numbers = local_tokens(work) * widths / work->tp;
    const double keys = work->sequence / 2.0 + 2 * TILE * work->cp;
    const double forward_us =
        tensor_us(gpu, PRECISION_BF16, 2 * numbers * keys, gpu->compute.attention_efficiency) +
        memory_us(gpu, ADD * numbers / 2 * (work->cp - 1)) + gpu->compute.kernel_us * work->cp;

    return pass == PASS_FORWARD ? forward_us : forward_us * 5 / 2;
}

/* A GPU's experts get their share of the tokens of every GPU in its ep group. */
static double mlp_us(const struct gpu_work *work, double inputs, double outputs, enum pass pass)
{
    const struct model_shape *shape = work->shape;
    const double tokens = local_tokens(work);

    if (!shape->experts)
        return dense_us(work, inputs, outputs, pass);

    const double experts = (double)shape->experts / work->ep;
    const struct linear routed = {experts, tokens * shape->top_k / experts, inputs, outputs};
    const struct linear shared = {shape->shared_experts, tokens, inputs, outputs};

    return linear_us(work, work->precision, routed, pass) + linear_us(work, work->precision, shared, pass);
}

/* How many numbers one token has on one GPU, at each place in a layer. */
struct widths {
    double mlps;   /* that the token passes */
    double hidden; /* between the blocks, where sequence parallelism divides it */
    double qkv, result;
    double up, down; /* before and after the activation, in all those MLPs */
};

static struct widths widths_of(const struct gpu_work *work)
{
    const struct model_shape *shape = work->shape;
    const double tp = work->tp;
    const double mlps = shape->experts ? shape->top_k + shape->shared_experts : 1;
    const double down = mlps * shape->ffn / tp;

    return (struct widths){
        .mlps = mlps,
        .hidden = shape->hidden / tp,
        .qkv = (double)(shape_query_width(shape) + shape_kv_width(shape)) / tp,
        .result = (double)shape_result_width(shape) / tp,
        .up = shape->gated ? 2 * down : down,
        .down = down,
    };
}

/*
 * Under fp8, a product's input is cast on the way forward and its output's gradient on the way back. Each is
 * transposed too, for the weights' gradient, and what tp gathers is transposed whole.
 */
static double cast_bytes(const struct gpu_work *work, const struct widths *w, enum pass pass)
{
    const double inner = pass == PASS_FORWARD ? w->result + w->down : w->qkv + w->up;
    const double outer = (1 + w->mlps) * w->hidden;

    if (work->precision != PRECISION_FP8)
        return 0;
    return (BF16 + 2 * FP8) * (inner + outer) + (work->tp > 1 ? 2 * FP8 * outer * work->tp : 0);
}

/*
 * A routed token is copied into the order of the GPUs and back. A GPU with several experts does the same for
 * their order, with all that tp has gathered.
 */
static double routing_us(const struct gpu_work *work, const struct widths *w, enum pass pass)
{
    const struct model_shape *shape = work->shape;
    const double tokens = local_tokens(work);
    const double sorted = shape->experts > work->ep ? shape->hidden : 0;
    const struct linear router = {shape->experts > 0, tokens / work->tp, shape->hidden, shape->experts};

    return linear_us(work, PRECISION_BF16, router, pass) +
           memory_us(work->gpu, 2 * COPY * tokens * shape->top_k * (w->hidden + sorted));
}

static double pointwise_us(const struct gpu_work *work, enum pass pass)
{
    const struct widths w = widths_of(work);
    const bool forward = pass == PASS_FORWARD;
    const double norms = 2 * (forward ? COPY : ADD) * w.hidden;
    const double residuals = 2 * ADD * w.hidden;
    const double rotary = COPY * w.qkv;
    const double activation = BF16 * ((forward ? w.up : 2 * w.up) + w.down);
    const double bytes = norms + residuals + rotary + activation + cast_bytes(work, &w, pass);

    return memory_us(work->gpu, local_tokens(work) * bytes) + routing_us(work, &w, pass) +
           POINTWISE_KERNELS * work->gpu->compute.kernel_us;
}

/* Backward, a gradient as large as the whole table is written, and added to the one in fp32. */
static double embedding_us(const struct gpu_work *work, enum pass pass)
{
    const double table = (double)shape_embedding_parameters(work->shape) / work->tp;
    const double lookup_bytes = COPY * local_tokens(work) * work->shape->hidden;

    return memory_us(work->gpu, lookup_bytes + (pass == PASS_BACKWARD ? table * (COPY + 2 * FP32) : 0));
}

/* The loss converts the logits between bf16 and fp32, and rewrites them twice forward and once backward. */
static double output_us(const struct gpu_work *work, enum pass pass)
{
    const struct linear l = {1, local_tokens(work), work->shape->hidden,
                             (double)work->shape->vocab / work->tp};
    const double logit_bytes = BF16 + FP32 + (pass == PASS_FORWARD ? 2 : 1) * 2 * FP32;

    return linear_us(work, PRECISION_BF16, l, pass) +
           memory_us(work->gpu, l.tokens * l.outputs * logit_bytes);
}

double compute_piece_us(const struct gpu_work *work, enum piece piece, enum pass pass)
{
    const struct model_shape *shape = work->shape;
    const double ffn = (double)shape->ffn / work->tp;

    assert(work->tp > 0 && work->cp > 0 && work->ep > 0 && shape->head_dim > 0);
    switch (piece) {
    case PIECE_QKV:
        return qkv_us(work, pass);
    case PIECE_ATTENTION:
        return attention_us(work, pass);
    case PIECE_PROJECTION:
        return dense_us(work, (double)shape_result_width(shape) / work->tp, shape->hidden, pass);
    case PIECE_MLP_UP:
        return mlp_us(work, shape->hidden, shape->gated ? 2 * ffn : ffn, pass);
    case PIECE_MLP_DOWN:
        return mlp_us(work, ffn, shape->hidden, pass);
    case PIECE_POINTWISE:
        return pointwise_us(work, pass);
    case PIECE_EMBEDDING:
        return embedding_us(work, pass);
    default:
        assert(piece == PIECE_OUTPUT);
        return output_us(work, pass);
    }
}

/*
 * Every gradient is zeroed. Of an updated parameter, the gradient is read for its norm and for the update,
 * the master weight and two moments are read and written, and the new weight is written.
 */
double compute_optimizer_us(const struct gpu_model *gpu, double held, double updated)
{
    return memory_us(gpu, held * FP32 + updated * (2 * FP32 + 6 * FP32 + BF16));
}

/*
 * For the backward pass a layer keeps the inputs of its norms, its attention and its activation in bf16, and
 * those of its products in the job's precision. Adam keeps a master weight and two moments.
 */
double compute_memory_bytes(const struct gpu_work *work, const struct gpu_holding *holding)
{
    const struct widths w = widths_of(work);
    const double operand = work->precision == PRECISION_FP8 ? FP8 : BF16;
    const double layer_bytes =
        BF16 * (2 * w.hidden + w.qkv + w.result + w.up) + operand * ((1 + w.mlps) * w.hidden + w.down);
    const double logit_bytes = holding->output ? (BF16 + FP32) * work->shape->vocab / work->tp : 0;

    return holding->weights * (BF16 + FP32) + holding->updated * 3 * FP32 +
           local_tokens(work) * (holding->layer_passes * layer_bytes + logit_bytes);
}
