#!/usr/bin/env bash
# What a run says it took for granted, wherever results are shown.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# run_jobs JOBS [OPTION...]
run_jobs() {
    printf 'fabric: {preset: superpod, nodes: 4, mtu: 2048}\njobs: [%s]\n' "$1" >s.yaml
    expect_exit 0 railyard run s.yaml --format json "${@:2}"
}

test_a_plain_run_assumes_nothing() {
    run_jobs '{kind: all_reduce, size: 1MiB, algorithm: tree}' --set 'expect=[assumptions.count == 0]'
    expect_json out '.assumptions == []'
}

test_only_jobs_on_the_same_gpus_at_the_same_time_share_them() {
    run_jobs '{name: a, kind: all_reduce, size: 1MiB, nodes: "node[0001-0002]"},
        {name: b, kind: training, compute: 1ms, collectives: [{kind: broadcast, size: 8}], nodes: "node[0002-0003]"},
        {name: elsewhere, kind: all_reduce, size: 1MiB, nodes: node0004},
        {name: no-gpu, kind: write, from: node0001, to: node0002, size: 1KiB},
        {name: later, kind: all_reduce, size: 1MiB, after: [a, b, elsewhere]}'
    expect_json out '.assumptions | map(select(.text | contains("shares GPUs")) | .job) == ["a", "b"]'
}

test_what_a_job_cannot_have_is_named() {
    run_jobs '{name: a, kind: all_gather, size: 1KiB..1MiB, algorithm: tree, gpus_per_node: 16, mtu: 4096}'
    expect_json out '.assumptions | length == 3 and all(.job == "a")'
    expect_text out "MTU of 4096"
    expect_text out "16 GPUs a node, but the hardware has 8"
    expect_text out "the algorithm tree"
    expect_exit 1 railyard run s.yaml --set 'expect=[assumptions.count == 0]'
    expect_text out "(3 against 0)"
}

test_every_form_of_results_shows_them() {
    local file
    run_jobs '{name: a, kind: all_reduce, size: 1KiB, gpus_per_node: 9}'
    railyard run s.yaml --out saved >table
    railyard sweep s.yaml --set jobs.a.gpus_per_node=8,9 --out swept >sweep-table
    for file in table sweep-table saved/{results.json,junit.xml,report.html} swept/sweep.json; do
        expect_text "$file" "9 GPUs a node"
    done
}

run_tests
