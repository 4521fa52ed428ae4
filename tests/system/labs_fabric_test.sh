#!/usr/bin/env bash
# The labs about a running fabric. Each fails untouched, fails after a wrong fix, and passes after its solution.
# shellcheck source=tests/system/lab_trials.sh
source "$(dirname "$0")/lab_trials.sh"

command -v curl >/dev/null || skip "curl is not installed"

test_throughput_is_not_mended_by_a_setting_that_is_not_the_limit() {
    start_lab throughput 5
    expect_text lab-throughput/settings.yaml 'mtu: 256'
    # 400 Gb/s * 256 / (256 + 26)
    expect_json out '.results.jobs.copy.gbps | . > 355 and . < 363.2'
    set_in throughput qps 2
    expect_unsolved copy
    set_in throughput mtu 4096
    expect_unsolved 'settings changed'
    set_in throughput qps 1
    solve
}

test_a_bad_cable_is_not_mended_by_resetting_its_port_or_by_routing() {
    start_lab bad-cable 2
    expect_exit 0 railyard status
    ! grep -E 'leaf002|spine002' started out || fail "the place is given away"
    expect_explained lossy_link 'cable at'
    follow_hints
    grep -A2 '"leaf002"' evidence | grep -q 'port 7: .*PortRcvErrors' || fail "no errors in: $(cat evidence)"
    change '{link: leaf002/7, flap: {period: 1ms, count: 1}}, {fabric: {routing: adaptive}}'
    expect_unsolved 'faulty cables'
    solve
}

test_the_testbed_withholds_the_answer_until_the_check_passes() {
    local page
    start_lab bad-cable 1
    page=$(railyard status --format json | jq -r .page_url)
    expect_exit 2 railyard diagnose
    expect_text err "diagnose would give the lab's answer away"
    expect_exit 2 railyard history
    expect_exit 2 railyard apply - --out report <<<'{}'
    [[ $(curl -s --noproxy '*' -o out -w '%{http_code}' "$page") == 403 ]] || fail "the page is served"
    change '{link: node0001/0, ber: 0}'
    ! grep node0006 out || fail "apply gives the place away"
    follow_hints
    expect_text evidence '"node0006 mlx5_0" ( Could be 106.25 Gbps)'
    change '{link: node0006/0, rate: NDR}, {link: leaf003/2, ber: 0}'
    expect_exit 0 railyard lab check
    expect_exit 0 railyard history
    change '{link: node0002/0, ber: 0}'
    expect_unsolved 'cables and hosts'
}

test_the_link_layer_needs_a_sound_cable_and_another_lane() {
    start_lab link-layer 1
    expect_explained lossy_link 'cable at'
    change '{link: node0004/0, ber: 0}'
    set_in link-layer sl 1
    expect_unsolved
    follow_hints
    expect_text evidence 'PortRcvErrors'
    expect_text evidence '| 0| 0| 0| 1| 0|'
    grep -q 'PortXmitWait:\.*[1-9]' evidence || fail "no waiting in: $(cat evidence)"
    change '{fabric: {congestion_control: on}}'
    expect_unsolved congestion_control
    change '{fabric: {congestion_control: off}}'
    solve
}

test_a_shared_nic_needs_qos_and_not_routing() {
    start_lab collision 7
    change '{fabric: {routing: adaptive}}'
    expect_unsolved '>='
    change '{fabric: {routing: static}}'
    solve
}

test_a_shared_uplink_needs_routing_and_not_qos() {
    start_lab collision 1
    change '{fabric: {lanes: [{priority: high}, {sl: 1}]}}'
    set_in collision storage_sl 1
    expect_unsolved '>='
    change '{fabric: {lanes: 1}}'
    solve
}

test_an_incast_is_mended_by_a_fix_other_than_the_printed_one() {
    start_lab collision 2
    change '{fabric: {lanes: 2}}'
    set_in collision storage_sl 1
    set_in collision culprit leaf003/1
    expect_exit 0 railyard lab check
    change '{fabric: {congestion_control: on}}'
    expect_unsolved 'fabric settings'
}

test_a_hot_spot_must_be_found_as_well_as_avoided() {
    try_hot-spot 1
    follow_hints
    expect_text evidence 'PortXmitWait'
    expect_text evidence '[8] -> switch port'
}

run_tests
