#!/usr/bin/env bash
# verbs-conformance on the soft data path and on the kernel's rxe, and what soft does when programs die or stray.
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
conformance=$(dirname "$RAILYARD")/verbs-conformance
mkfifo there back

# Exit status 3 means that this machine cannot run the data path, which CI must not pass over.
# start_testbed DATAPATH YAML
start_testbed() {
    local status=0
    railyard up - --datapath "$1" --listen 127.0.0.1:0 <<<"$2" >out 2>err && on 1 true >out 2>err || status=$?
    [[ $status != 3 || -n ${CI:-} ]] || skip "$(cat err)"
    [[ $status == 0 ]] || fail "starting a node exited $status: $(cat err)"
}

# A sanitised testbed reports its leaks as it ends.
stop_testbed() {
    expect_exit 0 railyard down
    ! grep -E -A30 'Sanitizer|runtime error' "$RAILYARD_STATE/testbed.log" || fail "the testbed's log is not clean"
    expect_exit 0 railyard down --purge
}

# start_networks PRESET: node0001 and node0003 have the same addresses.
start_networks() {
    start_testbed soft "fabric: {preset: $1, nodes: 4, rails: 2}
networks:
  - {name: blue, nodes: 'node[0001-0002]', prefix: 10.0.0.0/9}
  - {name: green, nodes: 'node[0003-0004]', prefix: 10.0.0.0/9}"
}

# meet CASES NODE_NUMBER: between node0001 and that node.
meet() {
    CUE_OUT=there CUE_IN=back on 1 "$conformance" "$1" >other.log 2>&1 &
    CUE_OUT=back CUE_IN=there expect_exit 0 on "$2" "$conformance" "$1"
    expect_wait 0 $!
}

expect_networks_apart() {
    meet cued-neighbour 2
    meet cued-stranger 3
    [[ $(rail 1 address) == "$(rail 3 address)" ]] || fail "the networks have different addresses"
    [[ $(rail 3 rcv_packets) == 0 ]] || fail "green received blue's packets"
}

descriptors() {
    find "/proc/$(testbed_pid)/fd" -mindepth 1 | wc -l
}

# is_at_rest DESCRIPTORS: any message that the relay still held would keep the model on the wall clock.
is_at_rest() {
    (($(descriptors) <= $1)) && railyard status --format json | jq -e '.real_time == false' >/dev/null
}

# kill_mid_transfer BENCHMARK SENDING_NODE_NUMBER: its server on node0001 dies under its client on node0002.
kill_mid_transfer() {
    local before server client
    before=$(rail "$2" xmit_bytes)
    "$RAILYARD" exec node0001 -- "$1" -d mlx5_0 -F -q 2 -t 8 -n 1000000 >server.log 2>&1 &
    server=$!
    on 1 sh -c "until grep -qs ':$(printf %04X 18515) [0:]* 0A' /proc/net/tcp*; do sleep 0.1; done"
    on 2 "$1" -d mlx5_0 -F -q 2 -t 8 -n 1000000 node0001 >client.log 2>&1 &
    client=$!
    eventually has_sent_more_than "$2" $((before + 2000000))
    kill -KILL "$server"
    wait "$server" 2>/dev/null || true
    expect_wait 1 "$client"
    expect_text client.log "Failed status 12" # IBV_WC_RETRY_EXC_ERR
}

start_networks superpod

test_1_every_symbol_of_the_system_library_is_there() {
    symbols_of "$(ldd "$conformance" | awk '/libibverbs/ { print $3 }')" >system
    expect_text system ibv_open_device
    symbols_of "$(dirname "$RAILYARD")/soft/libibverbs.so.1" | comm -23 system - >missing
    [[ ! -s missing ]] || fail "these are missing: $(cat missing)"
}

test_1_forks_exits_and_refusals() {
    expect_exit 0 on 1 "$conformance" soft-
}

test_1_a_link_that_goes_down_and_up_raises_events() {
    local state
    CUE_OUT=there CUE_IN=back on 1 "$conformance" cued-link >link.log 2>&1 &
    for state in down up; do
        read -r -t 60 <>there || fail "no cue: $(cat link.log)"
        apply_text "events: [{at: 0s, link: node0001/0, state: $state}]"
        echo 1<>back
    done
    expect_wait 0 $!
}

test_1_networks_stay_apart() {
    expect_networks_apart
}

test_2_a_killed_program_fails_its_peer_and_leaves_nothing() {
    local before
    on 2 true
    before=$(descriptors)
    kill_mid_transfer ib_write_bw 2
    kill_mid_transfer ib_read_bw 1
    eventually is_at_rest "$before"
}

test_3_infiniband_and_roce_complete_alike() {
    expect_exit 0 on 1 "$conformance"
    mv out soft.lines
    stop_testbed
    start_networks hopper-1-roce
    expect_exit 0 on 1 "$conformance"
    diff out soft.lines || fail "RoCE (<) and InfiniBand (>) differ"
    expect_networks_apart
    stop_testbed
}

test_4_rxe_completes_alike_but_where_it_departs() {
    local cases lists=("$RAILYARD_SOURCE/tests/conformance/rxe-departures.txt")
    start_testbed rxe 'fabric: {preset: superpod, nodes: 1, rails: 2}'
    [[ $(on 1 uname -r) != 6.12.* ]] || lists+=("$RAILYARD_SOURCE/tests/conformance/rxe-departures-6.12.txt")
    awk '!/^#/ { print "^" $1 ":" }' "${lists[@]}" >departures
    printf '%s\n' ^uc- ^mw- >>departures # what rxe does in these has not been recorded
    grep : soft.lines | grep -vf departures >shared.lines
    mapfile -t cases < <(cut -d: -f1 shared.lines | uniq)
    on 1 "$conformance" "${cases[@]}" >rxe.lines || true
    grep : rxe.lines | diff - shared.lines || fail "rxe (<) and soft (>) differ"
}

run_tests
