#!/usr/bin/env bash
# A queue pair's own timeout and traffic class, through stock perftest on RoCE.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests
command -v ib_write_bw >/dev/null || skip "perftest is not installed"

echo '{fabric: {preset: hopper-1-roce, nodes: 9, rails: 1, lanes: [{sl: 0}, {sl: 3, weight: 3}]}}' >testbed.yaml
expect_exit 0 railyard up testbed.yaml --datapath soft --listen 127.0.0.1:0
declare -A servers clients

# write CLOCK NODE_NUMBER PORT ARGUMENT...
write() {
    timeout -k 5 60 "$RAILYARD" exec "node000$2" --clock "$1" -- ib_write_bw -d mlx5_0 -F --report_gbits -p "${@:3}"
}

# listens NODE_NUMBER PORT
listens() {
    on "$1" grep -qsE ":$(printf %04X "$2") 0+:0000 0A" /proc/net/tcp /proc/net/tcp6
}

# serve NAME CLOCK NODE_NUMBER PORT ARGUMENT...
serve() {
    write "${@:2}" >"$1-server.log" 2>&1 &
    servers[$1]=$!
    eventually listens "$3" "$4"
}

# connect NAME CLOCK NODE_NUMBER PORT ARGUMENT...
connect() {
    write "${@:2}" >"$1.log" 2>&1 &
    clients[$1]=$!
}

gbps() {
    awk '/^ *[0-9]+ +[0-9]+ / { value = $4 } END { print value }' "$1.log"
}

# Eight tries of 4.096 us * 2^timeout are 8.6 s for 18, and 34 ms for 10.
test_a_timeout_decides_whether_a_transfer_outlasts_an_outage() {
    local node name options=(-t 2)
    on 1 true && on 3 true
    apply_text 'events: [{link: node0002/0, rate: 400Mb/s}]'
    serve patient wall 2 20001 "${options[@]}" -u 18 -n 1000
    serve hasty wall 2 20002 "${options[@]}" -u 10 -s 1024 -n 1000000
    connect patient wall 1 20001 "${options[@]}" -u 18 -n 1000 node0002
    connect hasty wall 3 20002 "${options[@]}" -u 10 -s 1024 -n 1000000 node0002
    for node in 3 1; do
        eventually has_sent_more_than "$node" 100000
    done
    apply_text 'events: [{link: node0002/0, state: down}]'
    sleep 2
    [[ -z $(gbps patient) ]] || fail "the transfer was over before the outage"
    apply_text 'events: [{link: node0002/0, state: up}]'
    expect_wait 0 "${clients[patient]}"
    expect_wait 1 "${clients[hasty]}"
    expect_text hasty.log "Failed status 12" # IBV_WC_RETRY_EXC_ERR
    has_sent_more_than 1 $((1000 * 65536)) || fail "the counters do not hold the transfer"
    for name in patient hasty; do
        wait "${servers[$name]}" || true
    done
}

# Traffic class 106 is DSCP 26, which is priority 3. Both transfers end in one port, and last as long.
test_a_traffic_class_gets_its_lanes_weight() {
    local name goodput='(400 * 4096 / (4096 + 82))'
    serve heavy model 6 20003 -n 150 --tclass=106
    serve light model 6 20004 -n 50
    connect heavy model 4 20003 -n 150 --tclass=106 node0006
    connect light model 5 20004 -n 50 node0006
    for name in heavy light; do
        expect_wait 0 "${clients[$name]}"
        expect_wait 0 "${servers[$name]}"
    done
    expect_between "$(gbps heavy) / $(gbps light)" 2.7 3.3 "lane 3's rate over lane 0's"
    expect_between "$(gbps heavy) + $(gbps light)" "$goodput * 0.9" "$goodput" "Gb/s of both"
}

run_tests
