# A shape like DeepSeek-V3's, from its technical report (arXiv 2412.19437), section 4.2, and its config.json.
# The real model's first three layers are dense. Here they are mixtures that do the same operations, which makes
# 704 billion parameters of its 671. Its module for predicting a second token is left out.
layers: 61
hidden: 7168
heads: 128
head_dim: 128
latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}
ffn: 2048
gated: true
vocab: 129280
experts: 256
top_k: 8
shared_experts: 1
