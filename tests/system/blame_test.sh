#!/usr/bin/env bash
# A diagnosis blames only traffic that could have caused the wait: enough of it, at that time, on that path.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# finds FABRIC JOBS CONDITION: on both engines, of the findings as "kind job".
finds() {
    on_both_engines 0 "[.findings[] | \"\\(.kind) \\(.job // \"-\")\"] | $3" <<<"{fabric: {$1}, jobs: [$2]}"
}

# Four SUs of four nodes. Static routes send these three over one uplink of the first leaf.
tree='nodes: 16, rails: 1, radix: 8, nodes_per_su: 4'
collide='{name: a, kind: write, from: "node[0001-0003]", to: "node[0005,0009,0013]", size: 8MiB}'
incast='{name: incast, kind: write, from: "node[0001,0006,0007]", to: node0005, size: 8MiB}'

test_a_small_job_to_the_same_nic_is_no_hot_spot() {
    local size
    for size in 1 512KiB; do
        finds "$tree" "$collide, {name: b, kind: write, from: node0001, to: node0004, size: 1},
            {name: c, kind: write, from: \"node[0006,0010,0014]\", to: \"node[0005,0009,0013]\", size: $size},
            {name: d, kind: write, from: node0015, to: node0004, size: 24MiB}" '. == ["uneven_routing -"]'
    done
}

test_a_job_that_barely_overlaps_is_no_hot_spot() {
    finds "$tree" "$collide, {name: b, kind: write, from: node0015, to: node0004, size: 24MiB},
        {name: c, kind: write, from: node0001, to: node0004, size: 8MiB, start: 505us}" '. == ["uneven_routing -"]'
}

test_an_incast_is_not_blamed_on_a_job_beside_it() {
    finds "$tree" "{name: first, kind: write, from: node0008, to: node0005, size: 1}, $incast,
        {name: last, kind: write, from: node0009, to: node0005, size: 64KiB}" '. == ["hot_spot incast"]'
}

test_an_incast_on_the_same_leaf_hides_no_collision() {
    finds "$tree" '{name: a, kind: write, from: "node[0001-0002]", to: "node[0005,0009]", size: 8MiB},
        {name: incast, kind: write, from: "node[0003,0014]", to: node0004, size: 8MiB}' \
        '. == ["hot_spot incast", "uneven_routing -"]'
}

test_a_victim_needs_a_backlog_on_its_lane_while_it_runs() {
    local victim='name: v, kind: write, from: node0002, to: node0009, size: 6MiB'
    local late='{name: a, kind: write, from: "node[0002-0003]", to: "node[0009,0013]", size: 8MiB, after: incast}'
    finds "$tree" "$incast, {$victim}" 'any(. == "victim_flow v")'
    finds "$tree" "$incast, $late, {name: b, kind: write, from: node0008, to: node0005, size: 1MiB, after: incast}" \
        'all(startswith("victim") | not)'
    finds "$tree" "$incast, {$victim, sl: 1}, {name: b, kind: write, from: node0008, to: node0005, size: 1, sl: 1}" \
        'all(startswith("victim") | not)'
}

test_a_small_collective_is_not_blamed_for_the_links_above_it() {
    finds "$tree" "$collide, {name: b, kind: all_reduce, nodes: \"node[0004,0008]\", size: 8}" '. == ["uneven_routing -"]'
}

run_tests
