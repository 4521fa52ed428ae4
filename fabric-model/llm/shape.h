/* A decoder-only transformer whose layers are all alike, and the number of its parameters. */
#ifndef FABRIC_MODEL_LLM_SHAPE_H
#define FABRIC_MODEL_LLM_SHAPE_H

#include "fabric-model/base/error.h"
#include "fabric-model/base/keys.h"

/* Multi-head latent attention, as in DeepSeek-V2. All zero for ordinary attention. */
struct latent_attention {
    uint32_t q_rank, kv_rank; /* the widths that queries, and keys and values, are expanded from */
    uint32_t rope_dim;        /* what a query and a key have beyond `head_dim` */
};

struct model_shape {
    uint32_t layers, hidden, heads, kv_heads, head_dim, vocab;
    uint32_t ffn;            /* of a mixture, the width of one expert */
    bool gated;              /* the MLP has three matrices, as with SwiGLU, and not two */
    uint32_t experts, top_k; /* 0 for a dense model */
    uint32_t shared_experts; /* which every token passes, on its own GPU */
    struct latent_attention latent;
};

extern const struct key_spec shape_keys[];

/* Fills in `kv_heads` and `head_dim` where they are 0, and refuses a shape that contradicts itself. */
bool shape_complete(struct model_shape *shape, struct error *error);

/* Of one layer: all but its routed experts, so a dense model's MLP too. */
uint64_t shape_layer_parameters(const struct model_shape *shape);
/* Of one layer: all its routed experts together; 0 for a dense model. */
uint64_t shape_expert_parameters(const struct model_shape *shape);
/* Of the embedding. The output layer has as many again. */
uint64_t shape_embedding_parameters(const struct model_shape *shape);

/* The widths of all heads' queries, of their keys and values together, and of attention's result. */
uint64_t shape_query_width(const struct model_shape *shape);
uint64_t shape_kv_width(const struct model_shape *shape);
uint64_t shape_result_width(const struct model_shape *shape);

/*
 * The operations that training on one token needs, forward and backward, as MFU counts them: matrix products,
 * with the half of attention that the causal mask leaves, and nothing that is computed twice.
 */
double shape_token_flops(const struct model_shape *shape, uint32_t sequence);

#endif
