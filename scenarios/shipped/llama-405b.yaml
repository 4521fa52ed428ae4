version: 1
description: |
  One training step of Llama 3.1 405B on 16,384 of a cluster's 24,576 H100s. This sweep compares eight designs:
  railyard sweep llama-405b --set fabric.oversubscription.spine=1,7 --set fabric.routing=ecmp,adaptive --set jobs.pretrain.placement=pack,random

# The GPU counts, the sevenfold oversubscription above the PODs, tp, pp, the sequence and the batch are those of
# "The Llama 3 Herd of Models" (arXiv:2407.21783, section 3.3 and table 4). That cluster was RoCE, with larger PODs.
# Here seven SUs to a POD let a spine's 64 ports divide as 56 down and 8 up, and vp is assumed: a layer to a chunk.
fabric:
  preset: superpod
  nodes: 3072
  sus_per_pod: 7
  oversubscription: {leaf: 1, spine: 7}
  routing: adaptive

jobs:
  - name: pretrain
    kind: llm
    nodes: 2048
    placement: pack
    model: llama-3.1-405b
    parallel: {tp: 8, pp: 16, vp: 8}
    sequence: 8192
    global_batch: 2048
    micro_batch: 1
