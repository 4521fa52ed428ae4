# Mixtral 8x7B, from "Mixtral of Experts" (arXiv 2401.04088), table 1.
layers: 32
hidden: 4096
heads: 32
kv_heads: 8
ffn: 14336
gated: true
vocab: 32000
experts: 8
top_k: 2
