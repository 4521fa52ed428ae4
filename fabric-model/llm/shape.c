#include "fabric-model/llm/shape.h"

/* With these limits, a layer's parameters fit in 64 bits. */
enum {
    MOST_LAYERS = 4096,
    MOST_HEADS = 4096,
    MOST_EXPERTS = 4096,
    MOST_HEAD_DIM = 4096,
    MOST_WIDTH = 1 << 20,
    MOST_VOCAB = 1 << 24,
};

#define COUNT(member, limit) KEY_COUNT, KEY_FIELD(struct model_shape, member), .least = 1, .most = (limit)
#define LATENT(member, limit)                                                                                \
    KEY_COUNT, KEY_FIELD(struct latent_attention, member), .least = 1, .most = (limit), .required = true

static const struct key_spec latent_keys[] = {
    {"q_rank", LATENT(q_rank, MOST_WIDTH), .description = "The width that queries are expanded from."},
    {"kv_rank", LATENT(kv_rank, MOST_WIDTH),
     .description = "The width that keys and values are expanded from."},
    {"rope_dim", LATENT(rope_dim, MOST_HEAD_DIM),
     .description = "What a query and a key have beyond head_dim."},
    {0},
};

const struct key_spec shape_keys[] = {
    {"layers", COUNT(layers, MOST_LAYERS), .required = true, .description = "Transformer layers."},
    {"hidden", COUNT(hidden, MOST_WIDTH), .required = true, .description = "The width of a token's state."},
    {"heads", COUNT(heads, MOST_HEADS), .required = true, .description = "Attention heads."},
    {"kv_heads", COUNT(kv_heads, MOST_HEADS),
     .description = "Heads of keys and values; as many as heads unless set."},
    {"head_dim", COUNT(head_dim, MOST_HEAD_DIM),
     .description = "The width of a head; hidden / heads unless set."},
    {"ffn", COUNT(ffn, MOST_WIDTH), .required = true,
     .description = "The inner width of the MLP, or of one expert."},
    {"gated", KEY_ON_OFF, KEY_FIELD(struct model_shape, gated), .required = true,
     .description = "Whether the MLP has three matrices, as with SwiGLU, and not two."},
    {"vocab", COUNT(vocab, MOST_VOCAB), .required = true, .description = "Tokens in the vocabulary."},
    {"experts", COUNT(experts, MOST_EXPERTS), .description = "Routed experts in each layer of a mixture."},
    {"top_k", COUNT(top_k, MOST_EXPERTS), .description = "The experts that each token is routed to."},
    {"shared_experts", KEY_COUNT, KEY_FIELD(struct model_shape, shared_experts), .most = MOST_EXPERTS,
     .description = "Further experts that every token passes."},
    {"latent", KEY_MAP, KEY_FIELD(struct model_shape, latent), .keys = latent_keys, .noun = "latent",
     .description = "Multi-head latent attention."},
    {0},
};

static bool check_experts(const struct model_shape *shape, struct error *error)
{
    if (!shape->experts != !shape->top_k)
        return error_set(error, ERROR_INPUT,
                         "a mixture needs both experts and top_k; a dense model, neither");
    if (shape->top_k > shape->experts)
        return error_set(error, ERROR_INPUT, "top_k is %u, but there are only %u experts", shape->top_k,
                         shape->experts);
    return shape->experts || !shape->shared_experts ||
           error_set(error, ERROR_INPUT, "shared_experts is for a mixture; set experts and top_k too");
}

bool shape_complete(struct model_shape *shape, struct error *error)
{
    if (!shape->kv_heads)
        shape->kv_heads = shape->heads;
    if (shape->heads % shape->kv_heads)
        return error_set(error, ERROR_INPUT, "%u heads cannot share %u kv_heads equally", shape->heads,
                         shape->kv_heads);
    if (shape->latent.kv_rank && shape->kv_heads != shape->heads)
        return error_set(error, ERROR_INPUT,
                         "latent attention gives every head its own keys and values; leave kv_heads out");
    if (!shape->head_dim && shape->hidden % shape->heads)
        return error_set(error, ERROR_INPUT, "hidden, %u, does not divide among %u heads; set head_dim",
                         shape->hidden, shape->heads);
    if (!shape->head_dim)
        shape->head_dim = shape->hidden / shape->heads;
    return check_experts(shape, error);
}

uint64_t shape_query_width(const struct model_shape *shape)
{
    return (uint64_t)shape->heads * (shape->head_dim + shape->latent.rope_dim);
}

uint64_t shape_kv_width(const struct model_shape *shape)
{
    return (uint64_t)shape->kv_heads * (2 * shape->head_dim + shape->latent.rope_dim);
}

uint64_t shape_result_width(const struct model_shape *shape)
{
    return (uint64_t)shape->heads * shape->head_dim;
}

static uint64_t attention_parameters(const struct model_shape *shape)
{
    const struct latent_attention *latent = &shape->latent;
    const uint64_t hidden = shape->hidden;
    const uint64_t result = shape_result_width(shape);

    if (!latent->kv_rank)
        return hidden * (shape_query_width(shape) + shape_kv_width(shape) + result);
    return hidden * (latent->q_rank + latent->kv_rank + latent->rope_dim + result) +
           latent->q_rank * shape_query_width(shape) + 2 * result * latent->kv_rank;
}

static uint64_t mlp_parameters(const struct model_shape *shape)
{
    return (uint64_t)(shape->gated ? 3 : 2) * shape->hidden * shape->ffn;
}

/* The norms' weights are left out: they are a hundred-thousandth of a layer. */
uint64_t shape_layer_parameters(const struct model_shape *shape)
{
    const uint64_t router = (uint64_t)shape->hidden * shape->experts;

    return attention_parameters(shape) + router +
           mlp_parameters(shape) * (shape->experts ? shape->shared_experts : 1);
}

uint64_t shape_expert_parameters(const struct model_shape *shape)
{
    return mlp_parameters(shape) * shape->experts;
}

uint64_t shape_embedding_parameters(const struct model_shape *shape)
{
    return (uint64_t)shape->vocab * shape->hidden;
}

double shape_token_flops(const struct model_shape *shape, uint32_t sequence)
{
    const double weights = (double)(shape_layer_parameters(shape) + mlp_parameters(shape) * shape->top_k);
    const double attention = (double)(shape_query_width(shape) + shape_result_width(shape)) * sequence / 2;

    /* A multiplication and an addition, once forward and twice backward. */
    return 6 * ((weights + attention) * shape->layers + (double)shape_embedding_parameters(shape));
}
