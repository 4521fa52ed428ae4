#!/usr/bin/env bash
# conda-forge's CPU build of PyTorch under torchrun, with scripts that ask for the nccl backend.
# shellcheck source=tests/system/current/checks.sh
source "$(dirname "$0")/checks.sh"
cp "$RAILYARD_SOURCE/examples/ddp.py" "$(dirname "$0")/torch_calls.py" .
use_ordinary_user
start_testbed '{gpus: on, fabric: {preset: superpod, nodes: 2}}'
on 1 true
on 2 true

# torchrun RANKS_ON_EACH_NODE SCRIPT ARGUMENT...: what both nodes print is in `out`.
torchrun() {
    local node pids=()
    for node in 1 2; do
        timeout 200 "$RAILYARD" exec "node000$node" -- env OMP_NUM_THREADS=1 "${CONDA_ROOT:?}/bin/torchrun" --nnodes 2 \
            --nproc-per-node "$1" --node-rank $((node - 1)) --master-addr node0001 "${@:2}" >"node$node.log" 2>&1 &
        pids+=($!)
    done
    for node in "${pids[@]}"; do
        wait "$node" || fail "torchrun failed: $(tail -n 60 node[12].log)"
    done
    cat node[12].log >out
}

# Ten steps of 1024 x 1024 + 2 x 1024 + 1 floats. Each of two ranks must send as much as it holds.
readonly gradient_bytes=$((10 * 4 * (1024 * 1024 + 2 * 1024 + 1)))

# A sum of two numbers is the same in either order, so the weights must agree to the last bit.
test_ddp_ends_with_gloos_weights() {
    local before
    before=$(total 2 xmit_bytes)
    torchrun 1 ddp.py gloo
    grep '^rank . over gloo' out | tee results
    (($(total 2 xmit_bytes) - before < gradient_bytes / 100)) || fail "Gloo's bytes are on the fabric too"
    before=$(total 2 xmit_bytes)
    crosses 2 1 $gradient_bytes torchrun 1 ddp.py nccl
    (($(total 2 xmit_bytes) - before < gradient_bytes * 5 / 4)) || fail "the bytes were counted more than once"
    grep '^rank . over nccl' out | tee -a results
    [[ $(wc -l <results) == 4 && $(awk '{ print $NF }' results | sort -u | wc -l) == 1 ]] || fail "the weights differ"
}

test_the_other_calls_on_four_ranks() {
    torchrun 2 torch_calls.py
    [[ $(grep -c '^rank . is right' out) == 4 ]] || fail "$(cat out)"
}

run_tests
