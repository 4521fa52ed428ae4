/*
 * How long one GPU takes over each piece of a training step, with no communication in it.
 *
 * A matrix product runs at a share of the tensor cores' peak that falls with its size, and never faster than
 * its operands leave memory. Attention is a fused, causal kernel with a share of its own, and stays in bf16
 * under fp8, as the output layer does. Everything else takes as long as its bytes take through memory.
 * Tokens reach a mixture's experts evenly, and no activation is computed twice.
 */
#ifndef FABRIC_MODEL_LLM_COMPUTE_H
#define FABRIC_MODEL_LLM_COMPUTE_H

#include "fabric-model/base/text.h"
#include "fabric-model/hardware/hardware.h"
#include "fabric-model/llm/shape.h"

enum precision {
    PRECISION_BF16,
    PRECISION_FP8,
};

/* Indexed by enum precision; ends in NULL. */
extern const char *const precision_names[];

/*
 * One GPU's share of a micro-batch. Tensor parallelism divides every matrix, the experts' too, and comes with
 * sequence parallelism.
 */
struct gpu_work {
    const struct gpu_model *gpu;
    const struct model_shape *shape;
    enum precision precision;
    uint32_t sequence, micro_batch;
    uint32_t tp, cp, ep;
};

enum pass {
    PASS_FORWARD,
    PASS_BACKWARD,
};

/* In forward order. Those before LAYER_PIECES make up one layer. */
enum piece {
    PIECE_QKV,        /* a product that follows a tp all-gather */
    PIECE_ATTENTION,  /* what cp's exchange runs beside */
    PIECE_PROJECTION, /* a product that a tp reduce-scatter follows */
    PIECE_MLP_UP,     /* like PIECE_QKV; of a mixture, the experts' */
    PIECE_MLP_DOWN,   /* like PIECE_PROJECTION; of a mixture, the experts' */
    PIECE_POINTWISE,  /* the rest of a layer: norms, residuals, activation, casts and routing */
    LAYER_PIECES,
    PIECE_EMBEDDING = LAYER_PIECES,
    PIECE_OUTPUT, /* with the loss */
    PIECE_COUNT,
};

/* Refuses a GPU whose hardware file lacks the figures for this precision. */
bool compute_check(const struct gpu_model *gpu, enum precision precision, struct error *error);
/* The datasheet's dense operations a second, which MFU is a share of. */
double compute_peak_flops(const struct gpu_model *gpu, enum precision precision);
/* Adds a line for each thing that these times take for granted. */
void compute_assumed(const struct gpu_model *gpu, const struct model_shape *shape, struct text *lines);

/* For one micro-batch. */
double compute_piece_us(const struct gpu_work *work, enum piece piece, enum pass pass);
/* Once a step, for a GPU that holds `held` parameters and updates `updated` of them with Adam. */
double compute_optimizer_us(const struct gpu_model *gpu, double held, double updated);

/* What one GPU has in memory when the most micro-batches are in flight. */
struct gpu_holding {
    double weights;      /* parameters whose weights and gradients it keeps */
    double updated;      /* parameters whose optimiser state it keeps */
    double layer_passes; /* layers times micro-batches that have gone forward and not yet backward */
    bool output;         /* it has the output layer */
};

double compute_memory_bytes(const struct gpu_work *work, const struct gpu_holding *holding);

#endif
