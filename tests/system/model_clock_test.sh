#!/usr/bin/env bash
# Stock perftest under the model clock. Expected figures are link arithmetic, by docs/reference/model.md.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests
command -v ib_write_bw >/dev/null || skip "perftest is not installed"

# 400 Gb/s, less 26 bytes of headers on each packet.
goodput='(400 * 4096 / 4122)'
port=20000
declare -A ports
waiting=()
running=()

# start_testbed ENGINE: four nodes a leaf, and two leaves a pod.
start_testbed() {
    railyard down --purge >out 2>&1 || true
    echo "{engine: $1, fabric: {preset: fat-tree, radix: 8, nodes: 16, sus_per_pod: 2,
           lanes: [{sl: 0, weight: 3}, {sl: 1}]}}" >testbed.yaml
    expect_exit 0 railyard up testbed.yaml --datapath soft --listen 127.0.0.1:0
}

# run_on CLOCK NODE_NUMBER COMMAND...
run_on() {
    timeout -k 5 100 "$RAILYARD" exec "$(printf node%04d "$2")" --clock "$1" -- "${@:3}"
}

# listens NODE_NUMBER PORT
listens() {
    run_on wall "$1" grep -qsE ":$(printf %04X "$2") 0+:0000 0A" /proc/net/tcp /proc/net/tcp6
}

# plan NAME FROM TO COMMAND...: starts the server on TO, and leaves the client for `launch`.
plan() {
    ports[$1]=$((++port))
    # shellcheck disable=SC2016
    run_on "${server_clock:-model}" "$3" sh -c 'echo $$ >"$0" && exec "$@"' "node$3.pid" "${@:4}" -F -p "$port" \
        >"$1-server.log" 2>&1 &
    running+=($!)
    waiting+=("$*")
}

# The clients start together, so that the model gathers them.
launch() {
    local line name from to command
    for line in "${waiting[@]}"; do
        read -r name from to command <<<"$line"
        eventually listens "$to" "${ports[$name]}"
    done
    for line in "${waiting[@]}"; do
        read -r name from to command <<<"$line"
        # shellcheck disable=SC2086
        run_on "${client_clock:-model}" "$from" $command -F -p "${ports[$name]}" "$(printf node%04d "$to")" \
            >"$name.log" 2>&1 &
        running+=($!)
    done
    waiting=()
}

run_planned() {
    local pid
    launch
    for pid in "${running[@]}"; do
        expect_wait 0 "$pid"
    done
    running=()
}

# figure NAME COLUMN: of the last row of results.
figure() {
    awk -v column="$2" '/^ *[0-9]+ +[0-9]+ / { value = $column } END { print value }' "$1.log"
}

# expect_near VALUE EXPECTED PERCENT WHAT
expect_near() {
    expect_between "$1" "($2) * (1 - $3 / 100)" "($2) * (1 + $3 / 100)" "$4"
}

# expect_gbps NAME EXPECTED PERCENT
expect_gbps() {
    expect_near "$(figure "$1" 4)" "$2" "$3" "Gb/s of $1"
}

# counter NODE_NUMBER NAME
counter() {
    run_on wall "$1" perfquery -x | sed -n "s/^$2:\.*//p"
}

# has_grown NODE_NUMBER COUNTER EARLIER_COUNT: by more than queries, or messages already on their way, account for.
has_grown() {
    (($(counter "$1" "$2") > $3 + 100000))
}

# signal_server NODE_NUMBER SIGNAL
signal_server() {
    run_on wall "$1" bash -c "kill -$2 $(<"node$1.pid")"
}

expect_rates_of_links() {
    apply_text 'events: [{link: node0005/0, width: 1x}]'
    plan alone 1 2 ib_write_bw --report_gbits -s 65536 -n 300
    plan narrow 5 6 ib_write_bw --report_gbits -n 100
    plan first 9 11 ib_write_bw --report_gbits -n 150
    plan second 10 11 ib_write_bw --report_gbits -n 150
    run_planned
    expect_between "$(figure alone 4)" 380 398 "Gb/s alone"
    expect_text alone.log "modelled, not measured"
    expect_gbps narrow "$goodput / 4" 2
    expect_gbps first "$goodput / 2" 3
    expect_gbps second "$goodput / 2" 3
    # The counter is in words, and has each packet's headers and each message's 16 bytes of address.
    expect_near "$(counter 1 PortXmitData) * 4" "300 * (16 * 4122 + 16)" 0.5 "bytes sent"
    apply_text 'events: [{link: node0005/0, width: 4x}]'
}

test_0_rates_on_the_packet_engine() {
    start_testbed packet
    expect_rates_of_links
}

test_1_loss_costs_retransmissions() {
    apply_text 'events: [{link: node0013/0, loss: 1%}]'
    plan lossy 13 14 ib_write_bw --report_gbits -n 50
    run_planned
    expect_between "$(figure lossy 4)" 0.001 "$goodput * 0.9" "Gb/s with loss"
}

test_2_rates_on_the_flow_engine() {
    start_testbed flow
    expect_rates_of_links
}

# The adapters take 2.25 us, a cable 0.15 us and a switch 0.3 us.
test_3_latency_rises_with_each_tier_and_datagrams_are_paced() {
    plan leaf 1 2 ib_send_lat -n 20
    plan spine 3 5 ib_send_lat -n 20
    plan core 4 9 ib_send_lat -n 20
    plan datagrams 11 12 ib_send_bw --report_gbits -c UD -s 4096 -n 300
    plan spinning 13 14 ib_write_lat -n 20
    run_planned
    expect_near "$(figure leaf 5)" "2.25 + 2 * 0.15 + 0.3" 1 "us under one leaf"
    expect_near "$(figure spine 5)" "2.25 + 4 * 0.15 + 3 * 0.3" 1 "us through a spine"
    expect_near "$(figure core 5)" "2.25 + 6 * 0.15 + 5 * 0.3" 1 "us through a core"
    expect_near "$(figure spinning 5)" "2.25 + 2 * 0.15 + 0.3" 1 "us of a write"
    expect_gbps datagrams "4096 * 8 / 335" 4
}

# A queue pair starts a message every 335 ns. A completion takes 3.95 us and a round trip of 1.2 us.
# Runs this short fall a few percent below the rate, by the last message's round trip and its wait in a queue.
test_3_settings_move_the_figure() {
    plan small 1 2 ib_write_bw --report_gbits -s 512 -n 300
    plan pairs 3 4 ib_write_bw --report_gbits -s 512 -n 300 -q 2
    plan shallow 5 6 ib_write_bw --report_gbits -t 1 -n 20
    plan mtu 7 8 ib_write_bw --report_gbits -m 256 -n 150
    plan reads 9 10 ib_read_bw --report_gbits -n 150
    plan sends 11 12 ib_send_bw --report_gbits -n 150
    plan heavy 13 15 ib_write_bw --report_gbits -n 150
    plan light 14 15 ib_write_bw --report_gbits -n 50 -S 1
    run_planned
    expect_gbps small "512 * 8 / 335" 6
    expect_gbps pairs "2 * 512 * 8 / 335" 6
    expect_gbps shallow "65536 * 8 / (65536 * 8 / $goodput + 3950 + 1200)" 1
    expect_gbps mtu "400 * 256 / 282" 4
    expect_gbps reads "$goodput" 4
    expect_gbps sends "$goodput" 4
    expect_gbps heavy "$goodput * 3 / 4" 4
    expect_gbps light "$goodput / 4" 7
}

# The waiting server keeps the model to the wall clock, so the job outlasts the benchmark.
test_3_a_modelled_job_takes_its_share() {
    local before hog
    before=$(counter 3 PortXmitData)
    plan shared 1 2 ib_write_bw --report_gbits -n 150
    eventually listens 2 "$port"
    "$RAILYARD" apply - <<<'jobs: [{name: hog, kind: write, from: node0003, to: node0002, size: 100TB}]' >hog.log 2>&1 &
    hog=$!
    eventually has_grown 3 PortXmitData "$before"
    run_planned
    kill "$hog" 2>/dev/null || true
    wait "$hog" || true
    expect_gbps shared "$goodput / 2" 3
}

test_3_the_probe_needs_no_options() {
    run_on model 10 "$RAILYARD" perf >server.log 2>&1 &
    expect_exit 0 run_on model 9 "$RAILYARD" perf --format json node0010
    expect_wait 0 $!
    expect_between "$(jq .bandwidth.gbps out)" 380 398 "Gb/s of railyard perf"
    expect_near "$(jq .latency.p50_us out)" "3.95 + 1.2" 1 "us of a round trip"
}

test_3_pacing_by_a_timer_comes_with_a_warning() {
    plan paced 1 2 ib_write_bw -n 100 --rate_limit=10 --rate_limit_type=SW --burst_size=4
    plan unpaced 3 4 ib_write_bw -n 100
    run_planned
    expect_text paced.log "its rates may be too low"
    ! grep "too low" unpaced*.log || fail "a program with no timer was warned"
}

test_4_mixed_clocks_finish_with_a_warning() {
    server_clock=wall plan mixed 1 2 ib_write_bw -n 20
    run_planned
    expect_text mixed.log "give both ends --clock model"
    plan mixed 1 2 ib_send_lat -n 20
    client_clock=wall run_planned
    expect_text mixed-server.log "give both ends --clock model"
}

# Three endless transfers: one loses its link, one's server is killed, and one's is stopped.
test_5_faults_end_a_transfer_and_hold_up_no_other() {
    local node before=() clients
    for node in 5 9 13; do
        before[node]=$(counter "$node" PortXmitData)
        plan "from$node" "$node" $((node + 1)) ib_write_bw -D 90 -t 2
    done
    launch
    clients=("${running[@]:3}")
    for node in 5 9 13; do
        eventually has_grown "$node" PortXmitData "${before[node]}"
    done
    apply_text 'events: [{link: node0006/0, state: down}]'
    signal_server 10 KILL
    signal_server 14 STOP
    running=()
    plan bystander 1 2 ib_write_bw --report_gbits -n 150
    run_planned
    expect_gbps bystander "$goodput" 4
    signal_server 14 KILL
    for node in "${clients[@]}"; do
        ! wait "$node" || fail "a transfer survived its fault"
    done
    for node in 5 9 13; do
        expect_text "from$node.log" "Failed status 12" # IBV_WC_RETRY_EXC_ERR
    done
}

# The transfer starts on its leaf's only uplink, and must end on another.
test_6_a_transfer_follows_a_reroute() {
    local before
    apply_text 'events: [{link: leaf001/6, state: down}, {link: leaf001/7, state: down}, {link: leaf001/8, state: down}]'
    before=$(counter 1 PortXmitData)
    plan rerouted 1 7 ib_write_bw -D 90 -t 2
    launch
    eventually has_grown 1 PortXmitData "$before"
    apply_text 'events: [{link: leaf001/6, state: up}, {link: leaf001/5, state: down}]'
    before=$(counter 7 PortRcvData)
    eventually has_grown 7 PortRcvData "$before"
    signal_server 7 KILL
    wait "${running[@]}" || true
    running=()
}

run_tests
