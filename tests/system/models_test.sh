#!/usr/bin/env bash
# The model of an llm job, and the GPU that computes it.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

readonly small='layers: 2, hidden: 1024, heads: 8, ffn: 4096, gated: false, vocab: 1000'

# train STATUS MODEL [HARDWARE [KEYS]]
train() {
    cat >s.yaml <<END
fabric: {preset: superpod, nodes: 1, hardware: ${3:-h100}}
jobs: [{name: a, kind: llm, model: $2, sequence: 1024, global_batch: 8, ${4:-micro_batch: 1}}]
END
    expect_exit "$1" railyard run s.yaml --format json
}

step_us() { jq .jobs.a.step_us out; }

# Training takes 6 operations for each weight that a token meets. The counts are those of the models' papers, with
# the embedding, which multiplies nothing, and without attention; at this sequence both are under a tenth.
test_each_shipped_model_does_its_published_operations() {
    local pair
    for pair in llama-3.1-8b:8 llama-3.1-70b:70 Llama-3.1-405B:405 mixtral-8x7b:13 deepseek-v3:37; do
        train 0 "${pair%:*}"
        expect_json out ".jobs.a | .mfu * 8 * 989e12 / .tokens_per_s / 6e9 / ${pair#*:} | . > 0.95 and . < 1.05"
    done
}

test_a_file_and_a_mapping_are_the_same_model() {
    train 0 "{$small}"
    local step
    step=$(step_us)
    echo "{$small, kv_heads: 8, head_dim: 128}" >mine.yaml
    train 0 ./mine.yaml
    expect_json out ".jobs.a.step_us == $step"
}

refused() {
    train 2 "${@:2}"
    expect_text err "$1"
}

test_a_bad_model_is_refused_with_its_cause() {
    refused 'did you mean "llama-3.1-70b"' llama-3.1-70
    refused 'a model needs the key "hidden"' '{layers: 2}'
    refused '8 heads cannot share 3 kv_heads' "{$small, kv_heads: 3}"
    refused 'needs both experts and top_k' "{$small, experts: 4}"
    refused 'only 4 experts' "{$small, experts: 4, top_k: 5}"
    echo "{${small/1024/1001}}" >odd.yaml
    refused 'odd.yaml:1:1: hidden, 1001, does not divide' ./odd.yaml
}

test_a_gpu_twice_as_fast_computes_in_half_the_time() {
    train 0 "{$small}"
    local compute
    compute=$(jq .jobs.a.step_parts_us.compute out)
    expect_json out '[.assumptions[].text | select(contains("unchecked"))] == []'
    printf 'base: h100\ngpu: {name: Twice, compute: {bf16_tflops: 1978, memory_rate: 6700GB/s, kernel_time: 2us}}\n' >twice.yaml
    train 0 "{$small}" ./twice.yaml
    expect_json out ".jobs.a.step_parts_us.compute / $compute | . > 0.499 and . < 0.501"
    expect_text out 'Compute on the Twice is unchecked'
}

test_hardware_without_training_runs_says_so() {
    train 0 "{$small}" h200
    expect_text out 'Compute on the NVIDIA H200 is unchecked'
    train 0 "{$small}" b200
    expect_text out 'Compute on the NVIDIA B200 is unchecked'
}

test_hardware_that_says_nothing_of_compute_runs_only_other_jobs() {
    sed '/^  compute:/,/^$/d' "$RAILYARD_SOURCE/scenarios/hardware/h100.yaml" >old.yaml
    refused 'does not say how fast its GPU computes' "{$small}" ./old.yaml
    expect_exit 0 railyard run - <<<'{fabric: {preset: superpod, nodes: 1, hardware: ./old.yaml}, jobs: [{kind: all_reduce, size: 1MiB}]}'
    printf 'base: h100\ngpu: {compute: {fp8_tflops: 0}}\n' >bf16.yaml
    refused 'has no fp8' "{$small}" ./bf16.yaml 'precision: fp8'
    printf 'base: h100\ngpu: {compute: {memory_efficiency: 0}}\n' >idle.yaml
    refused 'at least 1%' "{$small}" ./idle.yaml
}

run_tests
