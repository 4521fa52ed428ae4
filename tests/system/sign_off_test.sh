#!/usr/bin/env bash
# The answer to an llm job: in results, expectations, sweeps, diagnosis and a testbed's history.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

readonly shape='layers: 2, hidden: 4096, heads: 32, kv_heads: 8, ffn: 8192, gated: on, vocab: 4096'

# Two stages on a node each. The job's name holds a dot, as the metrics of a group do.
cat >pipeline.yaml <<END
fabric: {preset: superpod, nodes: 2}
jobs:
  - {name: run.1, kind: llm, model: {$shape}, parallel: {tp: 8, pp: 2}, sequence: 2048, global_batch: 2}
END

test_the_parts_are_an_object_that_expectations_reach() {
    expect_exit 1 railyard run pipeline.yaml --out parts --set 'expect=[run.1.step_parts_us.bubble > 10us,
        jobs.run.1.step_parts_us.cp == 0, run.1.step_us > 1.2 * run.1.step_parts_us.compute,
        run.1.fabric_bytes.pp == 64MiB, run.1.step_parts_us.compute < 1us]'
    grep -qE '^JOB .* STEP +TOKENS/S +MFU$' out || fail "no columns for the step in: $(cat out)"
    grep -qE '^  bubble +[0-9.]+ [mu]s +[0-9.]+%' out || fail "no bubble in: $(cat out)"
    expect_json parts/results.json '[.expectations[].passed] == [true, true, true, true, false]'
    expect_json parts/results.json '.jobs["run.1"] | (.step_parts_us | keys) == ["bubble", "compute", "cp", "dp", "ep", "pp", "tp"]
        and ((.step_parts_us | add) - .step_us | fabs) < 1e-4'
    expect_exit 2 railyard run pipeline.yaml --set 'expect=[run.1.step_parts_us.buble > 0]'
    expect_text err 'did you mean "step_parts_us.bubble"'
}

# Two SUs to a POD and two nodes to an SU, so a packed job of four nodes never needs the cores.
test_the_shipped_study_sets_parts_beside_steps() {
    expect_exit 0 railyard sweep llama-405b --out study --set fabric.nodes=12 --set fabric.nodes_per_su=2 \
        --set fabric.sus_per_pod=2 --set jobs.pretrain.nodes=4 --set "jobs.pretrain.model={$shape}" \
        --set 'jobs.pretrain.parallel={tp: 8, pp: 2}' --set jobs.pretrain.global_batch=2 \
        --set fabric.oversubscription.spine=1,7 --set fabric.routing=ecmp,adaptive --set jobs.pretrain.placement=pack,random
    expect_text out ' pretrain.step_parts_us -'
    grep -qE 'pretrain.step_us +compute +bubble +tp +cp +pp +ep +dp +fabric.switches +fabric.links +passed$' out ||
        fail "other columns in: $(cat out)"
    expect_text study/sweep.csv ,pretrain.step_parts_us.dp.mean,
    expect_text study/sweep.svg 'Time (µs)'
    jq '[.points[].metrics | map_values(.mean)]' study/sweep.json >means
    expect_json means 'map(.["pretrain.step_us"]) | .[0] == .[4] and .[2] == .[6] and .[5] > .[4] and .[5] > .[1] and .[5] > .[7]'
    expect_json means '.[4]["fabric.links"] < .[0]["fabric.links"]'
    railyard plan llama-405b --set fabric.nodes=12 --set fabric.nodes_per_su=2 --set fabric.sus_per_pod=2 --set jobs= \
        --format json >plan.json
    expect_json means ".[4] | [.[\"fabric.switches\", \"fabric.links\"]] == $(jq -c '[.switches, .cables]' plan.json)"

    expect_exit 0 railyard sweep --out study --metric step_parts_us.dp,pretrain.fabric_bytes,nics --format json
    expect_json out '.metrics == ["pretrain.step_parts_us.dp", "pretrain.fabric_bytes." + ("tp", "cp", "ep", "pp", "dp"), "fabric.nics"]'
    expect_json out '.points[0].metrics["fabric.nics"].mean == 96'
}

test_a_job_that_straddles_thin_spines_is_told_to_pack() {
    cat >experts.yaml <<END
fabric: {preset: superpod, nodes: 8, nodes_per_su: 2, sus_per_pod: 2, oversubscription: {spine: 4}}
jobs:
  - {name: mix, kind: llm, nodes: 4, placement: spread, model: {$shape, experts: 8, top_k: 2},
     parallel: {tp: 4, ep: 8}, sequence: 4096, global_batch: 8}
END
    expect_exit 0 railyard diagnose experts.yaml --try --format json
    expect_json out '.findings | any(.kind == "poor_placement" and .job == "mix") and all(.fault | not)'
    expect_json out '.remedies | map(select(.kind == ("pack", "non_blocking")).gain > 0.05) == [true, true]'
    expect_exit 0 railyard diagnose experts.yaml --set jobs.mix.placement=pack --format json
    expect_json out '.findings | all(.kind != "poor_placement")'
}

test_a_straggler_is_named_and_replaced() {
    expect_exit 0 railyard diagnose pipeline.yaml --try --format json --set 'events=[{node: node0002, slowdown: 2}]' \
        --set 'fabric.oversubscription={leaf: 1, spine: 1}'
    expect_json out '.findings | map([.kind, .where]) == [["host_limited", ["node0002"]]]'
    expect_json out '.remedies | .[0].kind == "replace_host" and .[0].gain > 0.2 and all(.kind != ("pack", "non_blocking"))'
}

test_a_testbed_gives_the_same_step_and_its_history_replays_it() {
    local step='.jobs["run.1"] | [.step_us, .step_parts_us, .bytes]'
    railyard run pipeline.yaml --format json | jq -e "$step" >alone
    expect_exit 0 railyard up superpod --set fabric.nodes=2
    mkdir site
    echo "{$shape}" >site/shape.yaml
    sed "1d; s|{$shape}|./shape.yaml|" pipeline.yaml >site/job.yaml
    expect_exit 2 railyard apply site/job.yaml --set jobs.0.model=./shape.yaml
    expect_text err 'cannot read ./shape.yaml'
    expect_exit 0 railyard apply site/job.yaml --format json
    rm -r site
    jq "$step" out | diff alone - || fail "the testbed gave another step"
    railyard history >session.yaml
    railyard down --purge
    railyard run session.yaml --format json | jq "$step" | diff alone - || fail "the history gave another step"
}

run_tests
