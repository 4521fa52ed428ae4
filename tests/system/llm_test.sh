#!/usr/bin/env bash
# The llm job, from first principles.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# Four layers of 12 x 256^2 parameters. A micro-batch's activations are 1,024 x 256 x 2 bytes.
readonly shape='layers: 4, hidden: 256, heads: 4, ffn: 1024, gated: false, vocab: 512'
readonly small="model: {$shape}, sequence: 1024"
readonly mixture="model: {$shape, experts: 4, top_k: 2}, sequence: 1024"
readonly activations=$((1024 * 256 * 2))
readonly parameters=$((2 * (4 * 12 * 256 * 256 + 2 * 512 * 256)))
readonly large='model: {layers: 8, hidden: 8192, heads: 64, ffn: 32768, gated: false, vocab: 8}, sequence: 4096'
readonly adds_up='(([.step_parts_us[]] | add) / .step_us - 1 | fabs) < 1e-6 and all(.step_parts_us[]; . >= 0)'

# scenario NODES KEYS [LINE...]: a job named j, and more lines.
scenario() {
    printf 'fabric: {preset: superpod, nodes: %s}\njobs:\n  - {name: j, kind: llm, %s}\n' "$1" "$2" >s.yaml
    printf '%s\n' "${@:3}" >>s.yaml
}

run() {
    expect_exit 0 railyard run s.yaml --format json "$@"
    expect_json out ".jobs.j | $adds_up and (.steps * .step_us / .time_us - 1 | fabs) < 1e-6"
}

# near EXPRESSION VALUE SHARE
near() {
    expect_json out "(($1) / ($2) - 1 | fabs) < $3"
}

# moves NODES KEYS KIND BYTES: by the job's own count and by its NICs' counters, on both engines and in the same time.
moves() {
    local engine step_us
    scenario "$1" "gpus_per_node: 1, $2"
    for engine in flow packet; do
        run --engine $engine
        near ".jobs.j.fabric_bytes.$3" "$4" 0.002
        # LL128 adds a fifteenth, and LL as much again as the payload.
        expect_json out '([.ports | to_entries[] | select(.key | startswith("node")).value.xmit_bytes] | add) /
            .jobs.j.bytes | . > 1 and . < 2.1'
        near .jobs.j.step_us "${step_us:=$(jq .jobs.j.step_us out)}" 0.05
    done
}

test_tensor_parallelism_moves_four_all_reduces_a_layer() {
    moves 4 "$small, parallel: {tp: 4}, global_batch: 1" tp $((4 * 4 * 2 * 3 * activations))
}

test_a_pipeline_moves_activations_and_their_gradients() {
    moves 4 "$small, parallel: {pp: 4}, global_batch: 4" pp $((4 * 2 * 3 * activations))
    moves 2 "$small, parallel: {pp: 2, vp: 2}, global_batch: 4" pp $((4 * 2 * 3 * activations))
}

test_context_parallelism_passes_keys_and_values_round() {
    moves 4 "$small, parallel: {cp: 4}, global_batch: 1" cp $((4 * 3 * 3 * 2 * activations))
}

test_the_sharded_optimiser_moves_the_parameters_twice_a_step() {
    moves 4 "$small, global_batch: 8" dp $((2 * 3 * parameters))
}

test_fsdp_moves_them_three_times_a_micro_batch() {
    moves 2 "$small, parallel: {fsdp: true}, global_batch: 4" dp $((2 * 3 * parameters))
}

test_experts_get_their_tokens_and_return_them() {
    moves 4 "$mixture, parallel: {ep: 4}, global_batch: 4" ep $((4 * 4 * 3 * 2 * activations))
    near .jobs.j.fabric_bytes.dp $((2 * 3 * 2 * (4 * 4 * 256 * 256 + 2 * 512 * 256))) 0.01
}

test_new_routing_in_mid_call_loses_no_tokens() {
    scenario 4 "$mixture, gpus_per_node: 1, parallel: {ep: 4}, global_batch: 4" \
        'events: [{at: 100us, fabric: {routing: adaptive}}]'
    run
    near .jobs.j.fabric_bytes.ep $((4 * 4 * 3 * 2 * activations)) 0.002
}

test_tensor_parallelism_in_a_node_leaves_the_fabric_alone() {
    scenario 1 "$large, parallel: {tp: 8}, global_batch: 2"
    run
    expect_json out '.ports == {} and .jobs.j.bytes == 0 and .jobs.j.step_parts_us.tp > 0'
}

# Narayanan et al., SC21, section 2.2. The optimiser and the output layer are a little more compute.
test_the_bubble_is_its_share_of_the_compute() {
    local vp
    for vp in 1 2; do
        scenario 4 "$large, parallel: {tp: 8, pp: 4, vp: $vp}, global_batch: 32"
        run
        near '.jobs.j.step_parts_us | .bubble / .compute' "3 / ($vp * 32)" 0.02
    done
}

test_one_straggler_slows_the_whole_step() {
    local job="$large, parallel: {tp: 8, pp: 2}, global_batch: 128" step_us
    scenario 8 "$job"
    run
    step_us=$(jq .jobs.j.step_us out)
    scenario 8 "$job" 'events: [{node: node0007, slowdown: 2}]'
    run
    near .jobs.j.step_us "2 * $step_us" 0.03
}

# same_when_sampled [LINE...]: leaves the exact run's results.
same_when_sampled() {
    local job="$large, nodes: 'node[0001-0004]', gpus_per_node: 1, parallel: {tp: 2, pp: 2}, global_batch: 16" sampled
    scenario 5 "$job, method: sampled" "$@"
    run
    expect_text out bundles
    sampled=$(jq -c .jobs.j out)
    scenario 5 "$job, method: exact" "$@"
    run
    near .jobs.j.step_us "$sampled.step_us" 0.05
    near .jobs.j.bytes "$sampled.bytes" 0.01
}

test_a_sampled_step_feels_what_an_exact_one_does() {
    local step_us line
    same_when_sampled
    step_us=$(jq .jobs.j.step_us out)
    for line in 'events: [{link: node0003/0, width: 1x}]' \
        'events: [{at: 700ms, link: node0003/0, width: 1x}]' \
        'events: [{at: 700ms, link: node0003/0, state: down}, {at: 1500ms, link: node0003/0, state: up}]' \
        '  - {kind: write, from: node0005, to: node0003, size: 1GiB, count: 200}'; do
        same_when_sampled "$line"
        expect_json out ".jobs.j.step_us > 1.1 * $step_us"
    done
}

test_bytes_that_a_bundle_sent_ahead_over_a_slowed_link_are_waited_for_once() {
    local method step_us
    for method in exact sampled; do
        scenario 2 "$large, gpus_per_node: 1, parallel: {fsdp: true}, global_batch: 8, method: $method" \
            'events: [{at: 683ms, link: node0002/0, width: 1x}]'
        run
        near .jobs.j.step_us "${step_us:=$(jq .jobs.j.step_us out)}" 0.04
    done
}

# At some of these moments, the outage catches both a bundle and a timed call. NCCL's timeout is 4.3 s.
test_one_outage_costs_a_sampled_step_one_timeout() {
    local at
    for at in {2000..4500..500}us; do
        scenario 2 "$small, gpus_per_node: 1, parallel: {fsdp: true}, global_batch: 16, method: sampled" \
            "events: [{at: $at, link: node0002/0, state: down}, {at: 500ms, link: node0002/0, state: up}]"
        run
        expect_text out bundles
        near .jobs.j.step_us 4.3e6 0.02
    done
}

# 1,024 rings' edges cross between 4 leaves, whose uplinks are a quarter of their downlinks.
test_joined_groups_share_the_busiest_links() {
    local nodes step_us method
    nodes=$(seq 0 127 | awk '{ printf "node%04d,", $1 % 4 * 32 + int($1 / 4) + 1 }')
    for method in exact sampled; do
        scenario 128 "$large, nodes: [${nodes%,}], parallel: {tp: 8, pp: 2}, global_batch: 64, method: $method"
        run --set fabric.oversubscription=4 --set fabric.routing=adaptive
        near .jobs.j.step_us "${step_us:=$(jq .jobs.j.step_us out)}" 0.05
    done
    expect_json out '.jobs.j.step_parts_us | .dp > .compute'
}

test_a_sampled_step_says_when_its_calls_meet() {
    local job="$large, gpus_per_node: 1, method: sampled"
    scenario 2 "$job, parallel: {fsdp: true}, global_batch: 8" 'events: [{link: node0002/0, width: 1x}]'
    run
    expect_text out '30% too long'
    scenario 2 "$job, parallel: {pp: 2}, global_batch: 16"
    run
    expect_text out bundles
    expect_json out 'all(.assumptions[]; .text | contains("too long") | not)'
}

# NCCL relays only through a rank of the same communicator (ncclTopoGetNetDev in its graph/search.cc).
test_a_group_crosses_planes_only_through_its_own_ranks() {
    local keys
    # Ranks 0, 4, 8 and 12 are one pipeline, so rank 0 relays from 4 to 8. A context ring of those does the same.
    for keys in 'pp: 4' 'cp: 4'; do
        scenario 2 "$small, parallel: {tp: 4, $keys}, global_batch: 4"
        run --set fabric.wiring=rail-only
        expect_text out PXN
    done
    # On nodes of 6 GPUs, ranks 0, 4 and 8 are GPUs 0, 4 and 2, as a pipeline, a context ring or copies.
    for keys in 'pp: 3' 'cp: 3' 'dp: 3'; do
        scenario 2 "model: {$shape}, sequence: 1536, gpus_per_node: 6, parallel: {tp: 4, $keys}, global_batch: 3"
        expect_exit 1 railyard run s.yaml --format json --set fabric.wiring=rail-only
        expect_json out '.jobs.j | .status == "unreachable" and (.reason | contains("no rank on the GPU"))'
    done
}

test_a_dead_nic_ends_the_job() {
    scenario 2 "$large, parallel: {tp: 8, pp: 2}, global_batch: 8" 'events: [{at: 50ms, link: node0002/5, state: down}]'
    expect_exit 1 railyard run s.yaml --format json
    expect_json out '.jobs.j | .status == "retry_exceeded" and .steps == 0 and (has("step_us") | not)'
}

test_steps_repeat() {
    scenario 2 "$small, parallel: {tp: 4, pp: 2, vp: 2, cp: 2}, global_batch: 4, count: 3"
    run
    expect_json out '.jobs.j.steps == 3'
    near '.jobs.j | .tokens_per_s * .step_us / 1e6' $((4 * 1024)) 1e-6
}

test_a_refusal_offers_a_layout_that_runs() {
    local keys offer
    for keys in 'parallel: {tp: 3}, global_batch: 24' 'parallel: {pp: 5}, global_batch: 24' 'global_batch: 25' \
        'parallel: {vp: 2}, global_batch: 24' 'parallel: {ep: 2}, global_batch: 24' \
        'parallel: {tp: 4, pp: 2, vp: 2}, global_batch: 9' 'parallel: {cp: 3}, global_batch: 24'; do
        scenario 3 "$small, $keys"
        expect_exit 2 railyard run s.yaml
        expect_text err s.yaml:3:
        offer=$(sed -n 's/.*this divides: //p' err)
        scenario 3 "$small, $offer"
        run
    done
}

test_a_stated_dp_is_checked() {
    scenario 3 "$small, parallel: {tp: 4, dp: 6}, global_batch: 24"
    run
    scenario 3 "$small, parallel: {tp: 4, dp: 8}, global_batch: 24"
    expect_exit 2 railyard run s.yaml
    expect_text err "dp is 8, but the job's 24 GPUs over tp 4 x pp 1 x cp 1 leave 6"
}

test_a_model_that_does_not_fit_says_so() {
    scenario 1 'model: llama-3.1-70b, sequence: 8192, parallel: {tp: 8}, global_batch: 1'
    run
    expect_text out 'does not fit in GPU memory'
    scenario 1 'model: llama-3.1-8b, sequence: 8192, parallel: {tp: 8}, global_batch: 1'
    run
    expect_json out 'all(.assumptions[]; .text | contains("does not fit") | not)'
}

test_what_a_design_has_and_the_job_leaves_unused_is_said() {
    scenario 2 "$small, global_batch: 16"
    run --set fabric.rails=4 --set fabric.sharp=on
    expect_text out "It uses 8 of its nodes' 16 GPUs"
    expect_text out 'SHARP does nothing for it'
    run --set fabric.rails=4 --set jobs.j.gpus_per_node=8
    expect_json out '.jobs.j.ranks == 16 and all(.assumptions[]; .text | test("It uses|SHARP") | not)'
}

run_tests
