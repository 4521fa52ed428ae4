#!/usr/bin/env bash
# libnccl, through a program that knows only the public calls. Expected bytes and times are link arithmetic.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests

program=$(dirname "$RAILYARD")/nccl-conformance
MiB=1048576
declare -A testbeds=(
    [superpod]='fabric: {preset: superpod, nodes: 5, lanes: [{sl: 0}, {sl: 1, weight: 3}, {sl: 2}]}'
    [roce]='fabric: {preset: hopper-1-roce, nodes: 3, rails: 1, lanes: [{sl: 0}, {sl: 3, weight: 3}, {sl: 2}]}'
    [planes]='fabric: {preset: superpod, nodes: 2, wiring: rail-only}'
    [tenants]='fabric: {preset: fat-tree, radix: 8, nodes: 8, routing: ecmp},
        networks: [{name: red, nodes: "node[0001-0006]"}, {name: blue, nodes: "node[0007-0008]"}]'
)

use() {
    [[ ${in_use:-} != "$1" ]] || return 0
    in_use=$1
    railyard down --purge >out 2>&1 || true
    expect_exit 0 railyard up - --gpus --listen 127.0.0.1:0 <<<"{${testbeds[$1]}}"
}

# start "NODE..." GPUS CASE [ARGUMENT...]: a process on each node, which writes N.log, counting from 0.
start() {
    local node nodes
    read -ra nodes <<<"$1"
    rm -f id second-id aborted ./*.log
    ranks=()
    for node in "${nodes[@]}"; do
        # shellcheck disable=SC2086 # a list of words
        on "$node" env ${settings:-} "$program" "$3" "${#ranks[@]}" "${#nodes[@]}" "$2" "${@:4}" \
            >"${#ranks[@]}.log" 2>&1 &
        ranks+=($!)
    done
}

# finish STATUS...: of each process; the last stands for the rest.
finish() {
    local pid
    for pid in "${ranks[@]}"; do
        expect_wait "$1" "$pid"
        (($# == 1)) || shift
    done
}

passes() {
    start "$@"
    finish 0
}

# refused WORDS "NODE..." GPUS CASE [ARGUMENT...]: every process gets an error of NCCL's that has these words.
refused() {
    local log
    start "${@:2}"
    finish 3
    for log in ./*.log; do
        grep ^error "$log" >error || fail "no error in $log: $(cat "$log")"
        expect_text error "$1"
    done
}

time_us() {
    awk '$1 == "time_us" { print $2 }' 0.log
}

# expect_near VALUE EXPECTED PERCENT WHAT
expect_near() {
    expect_between "$1" "($2) * (1 - $3 / 100)" "($2) * (1 + $3 / 100)" "$4"
}

# sent_by NODE "NODE..." GPUS CASE [ARGUMENT...]: writes `sent`, the bytes that each rail of NODE sends meanwhile.
sent_by() {
    local rails="[.started_nodes[] | select(.name == \"node000$1\") | .rails[].xmit_bytes]"
    on "$1" true
    railyard status --format json | jq "$rails" >before
    passes "${@:2}"
    railyard status --format json | jq -c --slurpfile before before "[$rails, \$before[0]] | transpose | map(.[0] - .[1])" >sent
}

test_1_every_collective_type_and_reduction() {
    use superpod
    local shape
    for shape in "1 2:4" "1 2 3:1" "1 2 3 4:1"; do
        passes "${shape%:*}" "${shape#*:}" sums
        # Three collectives by 6 reductions, and 6 without, by 12 types, in place and not; and three large ones.
        expect_text 0.log "$(((3 * 6 + 6) * 12 * 2 + 3)) calls were right"
    done
    expect_text 0.log "the GPUs are emulated"
}

test_1_communicators() {
    use superpod
    passes "1 2" 2 communicators
    passes 1 1 misuse
    expect_text 0.log "send buffer is ordinary host memory"
    expect_text 0.log "its bandwidth means nothing"
}

# Round a ring of 4, each node sends 2 * 3/4 of the buffer, with 26 bytes of headers on 4,096. LL is half flags.
test_1_counters_hold_the_bytes_once() {
    use superpod
    settings="NCCL_ALGO=Ring NCCL_PROTO=simple" sent_by 2 "1 2 3 4" 1 timed $((2 * MiB))
    expect_near "$(jq add sent)" "1.5 * 2 * $MiB * 4122 / 4096" 1 "Simple's bytes"
    settings="NCCL_ALGO=^tree NCCL_PROTO=Simple;AllReduce:^LL128,Simple" sent_by 2 "1 2 3 4" 1 timed $((2 * MiB))
    expect_near "$(jq add sent)" "2 * 1.5 * 2 * $MiB * 4122 / 4096" 1 "LL's bytes"
}

test_1_a_call_too_large_to_move_is_timed_and_holds_no_data() {
    use superpod
    refused "receives into host memory what holds no data" "1 2" 1 large
    expect_text 0.log "only timed"
}

# Left alone, NCCL takes a tree for a small call and not for a large one.
test_1_nccl_algo_gives_the_time_of_a_scenario() {
    use superpod
    local trial name algorithm bytes
    for trial in "Ring ring 1024" "Tree tree $((256 * MiB))" "NVLSTree nvls $MiB"; do
        read -r name algorithm bytes <<<"$trial"
        settings="NCCL_ALGO=allreduce:$name NCCL_DEBUG=info NCCL_BUFFSIZE=1" passes "1 2" 4 timed "$bytes"
        expect_text 0.log "AllReduce: $bytes Bytes -> Algo $algorithm"
        expect_text 1.log "NCCL_BUFFSIZE=1 is not modelled"
        expect_exit 0 railyard run - --format json <<<"{${testbeds[superpod]}, jobs: [{name: j, kind: all_reduce,
            nodes: 'node[0001-0002]', gpus_per_node: 4, size: ${bytes}B, algorithm: $algorithm}]}"
        expect_near "$(time_us)" "$(jq .jobs.j.operation_us out)" 1 "$name"
    done
}

test_1_nccl_ib_hca_chooses_the_rail() {
    use superpod
    local pair
    for pair in mlx5:0 =mlx5_3:1:3 ^mlx5_0,mlx5_1:2 mlx5_0:2,mlx5_5:5; do
        settings="NCCL_IB_HCA=${pair%:*}" sent_by 1 "1 2" 1 timed $MiB
        expect_json sent ".[${pair##*:}] > $MiB and add == .[${pair##*:}]"
    done
    settings="NCCL_IB_HCA==mlx5" refused "NCCL_IB_HCA allows" "1 2" 1 timed 8
}

test_1_bad_settings_are_named() {
    use superpod
    settings="NCCL_ALGO=rnig" refused 'NCCL_ALGO=rnig: "rnig" is not Ring' 1 1 timed 8
    settings="NCCL_ALGO=PAT" refused "no algorithm that is modelled" 1 2 timed 8
    settings="NCCL_ALGO=NVLS NCCL_NVLS_ENABLE=0" refused "no algorithm that is modelled" 1 4 timed 8
    settings="NCCL_IB_RETRY_CNT=13 NCCL_IB_DISABLE=1 NCCL_MAX_NCHANNELS=2" passes 1 1 timed 8
    expect_text 0.log "is taken as 5"
    expect_text 0.log "NCCL_IB_DISABLE=1 is not modelled"
    expect_text 0.log "NCCL_MAX_NCHANNELS=2 is not modelled"
    settings="NCCL_PROTO=LL;Simple" refused "needs a collective" 1 1 timed 8
    settings="NCCL_IB_QPS_PER_CONNECTION=0" refused "from 1 to 128" 1 1 timed 8
    printf '\xef\xbb\xbfNCCL_IB_SL = two\r\n# NCCL_ALGO=rnig\r\n' >nccl.conf
    settings="NCCL_CONF_FILE=nccl.conf" refused "NCCL_IB_SL=two: it must be" 1 1 timed 8
    settings="NCCL_CONF_FILE=nccl.conf NCCL_IB_SL=1 NCCL_DEBUG=INFO NCCL_DEBUG_FILE=%h.txt" passes 1 1 timed 8
    expect_text node0001.txt "NCCL_IB_SL set by environment to 1"
}

test_1_calls_that_do_not_match_are_named() {
    use superpod
    local pair
    for pair in "count:ncclReduce(24 x" "type:16 x ncclInt32" reduction:ncclMax "root:root 1" collective:ncclAllReduce \
        "message:receives 96" "deadlock:can never match"; do
        refused "${pair#*:}" "1 2" 1 mismatch "${pair%%:*}"
        grep -q '(invalid usage).*rank 0.*node0001' error || fail "$(cat error)"
        grep -q 'rank 1.*node0002' error || fail "$(cat error)"
    done
}

test_1_a_rank_that_is_killed_or_aborts_or_never_joins_fails_the_others() {
    use superpod
    start "1 2 3" 1 timed 1024 killed
    finish 3 3 137
    grep -q '^error 6.*rank 2' 1.log || fail "$(cat 1.log)"
    start "1 2 3" 1 survive
    finish 0 0 137
    start "1 2" 1 abort
    finish 0 3
    grep -q '^error 6.*rank 0' 1.log || fail "$(cat 1.log)"
    expect_exit 3 on 1 env NCCL_COMM_ID=node0001:5000 RAILYARD_NCCL_WAIT_LIMIT=1 "$program" timed 0 2 1 8
    expect_text out "rank 1 has not"
    # The next run has the same id, and none of that failure.
    settings="NCCL_COMM_ID=node0001:5000" passes "1 2" 1 timed 8
}

# watch EVENT: it befalls node0002's first link, while two ranks make one call after another.
watch() {
    start "1 2" 1 watch
    eventually grep -q joined 0.log
    apply_text "events: [{link: node0002/0, $1}]"
}

# A try lasts 4.096 us * 2^NCCL_IB_TIMEOUT, and there is one more try than retries.
test_1_a_flap_stalls_and_a_dead_link_fails() {
    use superpod
    local flap='flap: {period: 20s, down: 10s, count: 1}'
    watch "$flap"
    finish 0
    expect_between "$(time_us)" 9.9e6 "10e6 + 4.096 * pow(2; 20)" "the stall"
    settings="NCCL_IB_TIMEOUT=18 NCCL_IB_RETRY_CNT=2" watch "$flap"
    finish 3
    expect_near "$(time_us)" "3 * 4.096 * pow(2; 18)" 1 "three short tries"
    watch 'state: down'
    finish 3
    expect_near "$(time_us)" "8 * 4.096 * pow(2; 20)" 1 "eight tries"
    grep -q '^error 6.*node0002/0.*RETRY_EXC' 0.log || fail "$(cat 0.log)"
    apply_text 'events: [{link: node0002/0, state: up}]'
}

# shares_a_port GOODPUT_GBPS SETTING: beside an endless write on a lane of weight 1, weights 1 and 3 get 1/2 and 3/4.
shares_a_port() {
    local bytes=$((1024 * MiB)) alone_us
    alone_us="8 * $bytes / ($1) / 1000"
    # While a program runs, the model keeps the wall clock's pace, so the write lasts.
    # shellcheck disable=SC2016 # the node's shell expands it
    "$RAILYARD" exec node0003 -- sh -c 'touch "$0" && exec sleep 100' "$2" >/dev/null 2>&1 &
    local sleeper=$!
    eventually test -e "$2"
    "$RAILYARD" apply - >/dev/null 2>&1 \
        <<<'jobs: [{kind: write, from: node0003, to: node0002, sl: 2, size: 64GiB, count: 1000000}]' &
    local writer=$!
    eventually has_sent_more_than 3 $((4 * bytes))
    settings="NCCL_ALGO=Ring" passes "1 2" 1 timed "$bytes"
    expect_near "$(time_us)" "$alone_us * 2" 3 "half a port"
    settings="NCCL_ALGO=Ring $2" passes "1 2" 1 timed "$bytes"
    expect_near "$(time_us)" "$alone_us * 4 / 3" 3 "with $2"
    kill "$writer" "$sleeper"
    wait "$writer" "$sleeper" || true
}

test_2_nccl_ib_sl_chooses_the_lane() {
    use superpod
    shares_a_port "400 * 4096 / 4122" NCCL_IB_SL=1
}

# Traffic class 106 is DSCP 26, which is priority 3.
test_3_nccl_ib_tc_chooses_the_priority() {
    use roce
    shares_a_port "400 * 4096 / 4178" NCCL_IB_TC=106
}

test_4_ranks_in_different_networks_cannot_join() {
    use tenants
    refused "they are in different networks" "1 7" 1 timed 8
    expect_text error "node0007"
    passes "7 8" 1 timed 8
}

# Four uplinks of 100 Gb/s lead to the other leaf. A queue pair takes one of them, and many take them all.
test_4_more_queue_pairs_use_more_paths() {
    use tenants
    local one_link_us="8 * 1024 * $MiB / (100 * 4096 / 4122) / 1000" port
    apply_text "events: [$(for port in 5 6 7 8; do echo "{link: leaf002/$port, width: 1x},"; done)]"
    settings="NCCL_ALGO=Ring" passes "1 5" 1 timed $((1024 * MiB))
    expect_between "$(time_us)" "$one_link_us / 2" "$one_link_us * 1.01" "one queue pair for each of two channels"
    settings="NCCL_ALGO=Ring NCCL_IB_QPS_PER_CONNECTION=128" passes "1 5" 1 timed $((1024 * MiB))
    expect_between "$(time_us)" "$one_link_us / 4" "$one_link_us / 2.5" "128 queue pairs"
}

# A ring of 4 sends 1.5 times the buffer out of each node, half on each rail.
test_5_a_call_on_several_planes_is_the_scenarios() {
    use planes
    settings="NCCL_ALGO=Ring" sent_by 1 "1 2" 2 timed $((256 * MiB))
    expect_near "$(jq '.[0]' sent)" "0.75 * 256 * $MiB * 4122 / 4096" 1 "the first plane's bytes"
    expect_near "$(jq '.[1]' sent)" "0.75 * 256 * $MiB * 4122 / 4096" 1 "the second plane's bytes"
    expect_exit 0 railyard run - --format json <<<"{${testbeds[planes]},
        jobs: [{name: j, kind: all_reduce, gpus_per_node: 2, size: 256MiB, algorithm: ring}]}"
    expect_near "$(time_us)" "$(jq .jobs.j.operation_us out)" 1 "the time"
}

run_tests
