#!/usr/bin/env bash
# Adaptive paths, queues and gaps on the default engine, where capacities and windows give the right answer.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# passes TEXT: a scenario's expectations hold on both engines.
passes() {
    echo "$1" >case.yaml
    expect_exit 0 railyard run case.yaml --engine packet
    expect_exit 0 railyard run case.yaml --format json
    expect_json out '.assumptions | all(.text | contains("packet engine") | not)'
}

test_two_leaves_that_lost_the_same_spine_share_the_senders_other_three() {
    passes 'fabric: {rails: 1, radix: 8, nodes: 32, routing: adaptive}
jobs: [{name: w, kind: write, from: "node[0001-0004]", to: "node[0005,0006,0009,0010]", size: 8MiB, start: 5s}]
events: [{link: leaf002/5, state: down}, {link: leaf003/5, state: down}]
expect: [w.gbps <= 1200, w.gbps > 1100]'
}

test_flows_with_a_choice_leave_room_for_those_without() {
    passes 'fabric: {rails: 1, radix: 8, nodes: 32, routing: adaptive}
jobs: [{name: w, kind: write, from: "node[0001-0004]", to: "node[0005,0006,0009,0010]", size: 16MiB, start: 5s}]
events: [{link: leaf002/5, state: down}]
expect: [w.gbps <= 1600, w.gbps > 1450]'
}

test_slow_cables_count_through_the_core() {
    # A radix-4 leaf has two spines. One is behind a 1x cable in the sending POD, the other in the receiving one.
    passes 'fabric: {preset: fat-tree, radix: 4, nodes: 16, routing: adaptive}
jobs: [{name: w, kind: write, from: "node[0001-0002]", to: "node[0015-0016]", size: 8MiB}]
events: [{link: leaf001/3, width: 1x}, {link: leaf008/4, width: 1x}]
expect: [w.gbps <= 200, w.gbps > 180]'
}

test_acknowledgements_avoid_any_lost_uplink() {
    local port
    for port in 9 10 11 12 13 14 15 16; do
        passes "fabric: {preset: superpod, nodes: 16, rails: 1, nodes_per_su: 8, routing: adaptive}
jobs: [{name: w, kind: write, from: node0001, to: node0009, size: 16MiB}]
events: [{at: 20us, link: leaf002/$port, state: down}]
expect: [w.time_us < 400]"
    done
}

test_an_incast_that_fits_the_buffers_has_no_victim() {
    # All share one uplink. The incast's 4 MiB wait at the far leaf, so the victim loses only their time on it.
    passes 'fabric: {preset: superpod, nodes: 16, rails: 1, nodes_per_su: 8, oversubscription: 8, buffer: 16MiB}
jobs:
  - {name: incast, kind: write, from: "node[0001,0002]", to: node0009, size: 2MiB}
  - {name: victim, kind: write, from: node0003, to: node0010, size: 16MiB}
events: [{link: node0009/0, rate: 20Gb/s}]
expect: [victim.time_us < 460, incast.time_us > 1670]'
}

test_a_gap_longer_than_the_window_still_costs_a_timeout() {
    passes 'fabric: {preset: superpod, nodes: 2}
jobs: [{name: a, kind: write, from: node0001, to: node0002, size: 16MiB}]
events: [{at: 100us, link: node0002/0, state: down}, {at: 1ms, link: node0002/0, state: up}]
expect: [a.time_us > 67108, a.time_us < 68000]'
}

# beside_an_incast KEYS: a job whose acknowledgements or requests wait behind the incast, which the flow engine leaves out.
beside_an_incast() {
    cat >shallow.yaml <<END
fabric: {preset: superpod, nodes: 32, rails: 1, nodes_per_su: 8, routing: adaptive}
jobs:
  - {name: shallow, $1, from: node0031, to: node0003}
  - {name: incast, kind: write, size: 16MiB, from: "node[0020,0002]", to: node0027}
END
}

test_a_job_that_the_packet_engine_times_otherwise_says_so() {
    beside_an_incast 'kind: write, size: 128KiB, count: 48, depth: 4'
    expect_exit 0 railyard run shallow.yaml --engine packet --format json
    local packet_us
    packet_us=$(jq .jobs.shallow.time_us out)
    expect_exit 0 railyard run shallow.yaml --format json
    expect_json out ".jobs.shallow.time_us < 0.8 * $packet_us"
    expect_json out '[.assumptions[] | select(.text | contains("Try the packet engine")) | .job] == ["shallow"]'
}

test_another_status_or_throughput_in_the_same_time_is_said_too() {
    beside_an_incast 'kind: write, size: 128KiB, count: 48, depth: 4, timeout: 230us'
    expect_exit 0 railyard run shallow.yaml --format json
    expect_text out 'It ends ok here, but timeout when'
    beside_an_incast 'kind: storage, size: 64KiB, depth: 8, read_share: 1, service_time: 1us, duration: 500us'
    expect_exit 0 railyard run shallow.yaml --format json
    expect_text out 'Gb/s here, but'
}

run_tests
