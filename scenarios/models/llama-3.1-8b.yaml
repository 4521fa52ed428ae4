# Llama 3.1 8B, from "The Llama 3 Herd of Models" (arXiv 2407.21783), table 3, and its config.json.
layers: 32
hidden: 4096
heads: 32
kv_heads: 8
ffn: 14336
gated: true
vocab: 128256
