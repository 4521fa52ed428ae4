#!/usr/bin/env bash
# A fabric grows under traffic, in both engines.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# Two leaves under two spines grow to eight leaves, which need three tiers of radix 4.
readonly small='fabric: {rails: 1, radix: 4, nodes: 4}
jobs:
  - {name: across, kind: write, from: node0001, to: node0003, size: 20MB}
  - {name: within, kind: write, from: node0002, to: node0001, size: 20MB}
  - {name: new, kind: write, from: node0001, to: node0016, size: 1MB, start: 2s}'

refuses() {
    expect_exit 2 railyard run - <<<"$1"
    expect_text err "$2"
}

# 12 more SUs have 96 leaves with 32 uplinks each, and 400 nodes have 8 cables each.
test_a_superpod_with_room_only_gains() {
    expect_exit 0 railyard run grow --format json
    expect_json out '.growth | .nodes_before == 100 and .nodes_after == 500 and .switches_added == 96 and
        .cables_added == 96 * 32 + 400 * 8 and .cables_moved + .renumbered + .interrupted_jobs == 0'
    expect_json out '.findings == []'
}

# A leaf had two cables to each of 16 spines and now has one to each of 32: only the very first cable stays.
test_a_superpod_without_room_is_recabled() {
    expect_exit 1 railyard run grow --set fabric.grow_to=100
    expect_text out 'recabled     cables 1,023 (a fabric built with grow_to: 500 moves none)'
    expect_text out 'interrupted  jobs 1,'
    # NCCL's first retry comes after 4.3 s, when the cables are back. Eight tries of 67 ms end before that.
    expect_exit 1 railyard run grow --set fabric.grow_to=100 --format json
    expect_json out '.jobs.train | .status == "ok" and .time_us > 4.29e6 and .time_us < 4.4e6'
    expect_exit 1 railyard run grow --set fabric.grow_to=100 --set jobs.train.ib_timeout=14
    expect_text out retry_exceeded
}

test_a_grown_fabric_is_the_one_built_at_that_size() {
    local room sorted='{nodes, switches: [.switches[].name] | sort, links: [.links[].ends | sort] | sort}'
    railyard topology superpod --set fabric.nodes=300 --format json | jq "$sorted" >built
    for room in 40 300; do
        echo "{fabric: {preset: superpod, nodes: 40, grow_to: $room}, events: [{grow: 100}, {grow: 300}]}" |
            railyard topology - --format json | jq "$sorted" >grown
        cmp built grown || fail "with grow_to $room, growing gave another fabric"
    done
}

# 20 MB take 400 us at 400 Gb/s, before headers.
test_traffic_does_not_notice_a_growth_with_room() {
    local routing
    for routing in static adaptive; do
        on_both_engines 0 '.growth.interrupted_flows == 0 and .jobs.across.time_us < 425 and .port_errors == {}' \
            --set fabric.grow_to=16 --set fabric.routing=$routing <<<"$small
events: [{at: 100us, grow: 16}]"
    done
}

test_recabling_interrupts_only_what_crosses_the_cables() {
    local one='(.growth | .cables_moved > 0 and .interrupted_jobs == 1 and .interrupted_flows == 1) and
        .jobs.within.time_us < 425 and .jobs.new.status == "ok"'
    on_both_engines 1 "$one"' and .jobs.across.status == "retry_exceeded"' <<<"$small
events: [{at: 100us, grow: 16}]"
    on_both_engines 0 "$one"' and .jobs.across.time_us > 50000' <<<"$small
events: [{at: 100us, grow: 16, recabling: 1ms}]"
}

test_new_nodes_cannot_be_used_early() {
    on_both_engines 1 '.jobs.new | .status == "unreachable" and (.reason | contains("not grown to yet"))' <<<"$small
events: [{at: 3s, grow: 16}]"
    refuses "$small" 'unknown node "node0016"'
    refuses "$small
events: [{at: 1ms, link: node0016/0, state: down}, {at: 2ms, grow: 16}]" 'names what comes only with'
}

test_new_nodes_join_the_network_that_lists_them() {
    on_both_engines 1 '.networks.blue.nodes == 3 and .networks.default.nodes == 5 and .jobs.in.status == "ok" and
        .jobs.out.status == "unreachable" and .growth.addresses_changed == 0' <<'END'
fabric: {rails: 1, radix: 4, nodes: 4, grow_to: 8}
networks: [{name: blue, nodes: "node[0007-0008],node0001"}]
events: [{at: 1ms, grow: 8}]
jobs:
  - {name: in, kind: write, from: node0001, to: node0008, size: 1MB, start: 1ms}
  - {name: out, kind: write, from: node0001, to: node0006, size: 1MB, start: 1ms}
END
}

test_impossible_growths_are_refused() {
    refuses '{fabric: {nodes: 8}, events: [{grow: 4}]}' 'cannot shrink'
    refuses '{fabric: {nodes: 8}, events: [{grow: many}]}' 'number of nodes to have in all'
    refuses '{fabric: {nodes: 8}, events: [{grow: 9, node: node0001}]}' 'an event of its own'
    refuses '{fabric: {nodes: 8}, expect: [growth.cables_moved == 0]}' 'nothing grows'
    refuses '{fabric: {nodes: 2}, networks: [{name: default, nodes: node0001, prefix: 10.0.0.0/28}],
        events: [{grow: 64}]}' 'is too small'
    railyard topology superpod --set fabric.nodes=2 --format ibnetdiscover >dump
    refuses '{fabric: {import: dump}, events: [{grow: 4}]}' 'an imported fabric'
}

run_tests
