#!/usr/bin/env bash
# Stock RDMA programs on one shared testbed of five guests. Links carry 40 Mb/s: NDR divided by 10,000.
datapath=rxe
# shellcheck source=tests/system/verbs_programs.sh
source "$(dirname "$0")/verbs_programs.sh"
require_guests

# Blue and green have the same addresses: node0001 and node0004 share one, and node0002 and node0005 another.
cat >testbed.yaml <<'END'
fabric: {preset: superpod, nodes: 5, rails: 2, nodes_per_su: 2, congestion_control: on}
networks:
  - {name: blue, nodes: "node[0001-0003]", prefix: 10.0.0.0/9}
  - {name: green, nodes: "node[0004-0005]", prefix: 10.0.0.0/9}
END
expect_exit 0 railyard up testbed.yaml --datapath rxe
apply_text "jobs: [$(printf '{kind: command, node: node000%d, run: "true"}, ' 1 2 3 4 5)]"

average_mbps() {
    awk '$1 == 65536 { print $4 * 1000 }' "$1"
}

# capture LINK FILE: returns once it listens, with its pid in $capture.
capture() {
    "$RAILYARD" capture "$1" --out "$2" 2>"$2.log" &
    capture=$!
    eventually test -s "$2"
}

end_capture() {
    kill -INT "$capture"
    expect_wait 0 "$capture"
}

test_exec_gives_a_shell_a_terminal() {
    python3 "$RAILYARD_SOURCE/tests/system/terminal.py" "$RAILYARD" shell
}

test_exec_passes_everything_through() {
    head -c 1500000 /dev/urandom >input
    # shellcheck disable=SC2016
    GREETING=$'caf\xe9' expect_exit 7 on 1 sh -c 'cat; echo "$GREETING [$1] $(hostname)" >&2; pwd >here; exit 7' \
        sh '' <input
    cmp input out
    [[ $(cat err) == $'caf\xe9 [] node0001' ]] || fail "standard error was $(cat err)"
    [[ $(cat here) == "$(pwd -P)" ]] || fail "it ran in $(cat here)"
    expect_exit 127 on 1 no-such-program
    expect_exit 0 on 1 railyard --version

    "$RAILYARD" exec node0001 -- sh -c 'trap "exit 9" INT; echo ready; while :; do sleep 0.2; done' >trap.log &
    eventually test -s trap.log
    kill -INT $!
    expect_wait 9 $!
}

test_a_program_ends_with_its_client() {
    "$RAILYARD" exec node0001 -- sh -c 'echo ready; exec sleep 1000' >sleep.log &
    eventually test -s sleep.log
    streams=($!)
    end_streams
    [[ $(on 1 yes | head -n 1) == y ]] || fail "yes printed something else"
    eventually is_idle
}

test_command_jobs_report_failure_timeout_and_bounded_output() {
    expect_exit 1 railyard apply - --format json <<'END'
jobs:
  - {name: bad, kind: command, node: node0001, run: 'echo out; echo err >&2; exit 3'}
  - {name: slow, kind: command, node: node0002, run: sleep 1000, timeout: 1s}
  - {name: loud, kind: command, node: node0003, run: 'echo first; yes | head -c 2000000; echo last'}
END
    expect_json out '.jobs.bad | .status == "failed" and .exit_code == 3 and (.output | test("out") and test("err"))'
    expect_json out '.jobs.slow.status == "timeout" and .rate_scale == 10000'
    expect_json out '.jobs.loud.output | length < 800000 and startswith("first") and endswith("last\n")'
}

test_pingpong_crosses_the_gateway_and_tshark_reads_rocev2() {
    capture node0001/1 pingpong.pcap
    serve 1 tcp 18515 ibv_rc_pingpong -d mlx5_1 -g 1 -c -n 20
    expect_exit 0 on 3 ibv_rc_pingpong -d mlx5_0 -g 1 -c -n 20 node0001
    expect_wait 0 "$server"
    end_capture
    ! grep "invalid data" out server-1-18515.log || fail "the data was damaged"
    # Opcode 2 is RC SEND Last. A checksum status of 1 is good.
    tshark -r pingpong.pcap -o ip.check_checksum:TRUE -T fields -e infiniband.bth.psn -e ip.src \
        -Y 'udp.dstport == 4791 && infiniband.bth.opcode == 2 && ip.checksum.status == 1' 2>err | sort -u >sends
    expect_between "$(wc -l <sends)" 40 40 "sends in the capture"
}

test_write_bw_fills_the_link_and_the_counters_hold_its_bytes() {
    local before payload=$((100 * 65536))
    before=$(rail 3 xmit_bytes)
    serve 1 tcp 18515 "${write_bw[@]}" -n 100
    expect_exit 0 on 3 "${write_bw[@]}" -n 100 node0001
    expect_wait 0 "$server"
    expect_between "$(average_mbps out)" 10 40 "Mb/s of ib_write_bw"
    # Headers add 1.5%. On a busy machine rxe also repeats some frames.
    expect_between "$(($(rail 3 xmit_bytes) - before)) / $payload" 1.01 1.5 "bytes counted for each of payload"
}

# Frames then queue in the guest for longer than the timeout that perftest asks for.
test_write_bw_survives_many_queue_pairs() {
    serve 1 tcp 18515 "${write_bw[@]}" -q 8 -n 8
    expect_exit 0 on 2 "${write_bw[@]}" -q 8 -n 8 node0001
    expect_wait 0 "$server"
}

test_two_networks_share_addresses_and_nothing_else() {
    local address blue_server received
    address=$(rail 1 address)
    [[ $(rail 4 address) == "$address" ]] || fail "the networks have different addresses"
    serve 1 cm 7174 rping -s -V -C 5
    blue_server=$server
    received=$(rail 1 rcv_packets)

    # Only blue listens on the shared address, and only blue has node0003's.
    if on 5 rping -c -a "$address" -V -C 5 >out 2>&1; then fail "green reached blue: $(cat out)"; fi
    expect_text out REJECTED
    if on 5 rping -c -a "$(rail 3 address)" -C 1 >out 2>&1; then fail "green reached blue: $(cat out)"; fi
    expect_text out ADDR_ERROR
    serve 4 cm 7174 rping -s -V -C 5
    expect_exit 0 on 5 rping -c -a "$address" -V -v -C 5
    expect_text out "rdma-ping-4"
    expect_wait 0 "$server"
    [[ $(rail 1 rcv_packets) == "$received" ]] || fail "blue received green's frames"

    expect_exit 0 on 2 rping -c -a "$address" -V -v -C 5
    expect_text out "rdma-ping-4"
    expect_wait 0 "$blue_server"
}

test_data_survives_loss() {
    # 60 messages are 960 frames, so the chance that none is lost is under 1 in 10,000.
    local errors
    errors=$(rail 1 rcv_errors)
    apply_text 'events: [{at: 0, link: node0001/0, loss: 1%}]'
    on 1 "$RAILYARD" perf >perf.log 2>&1 &
    expect_exit 0 on 2 "$RAILYARD" perf node0001 --test integrity --iterations 60 --depth 8
    expect_wait 0 $!
    apply_text 'events: [{at: 0, link: node0001/0, loss: 0}]'
    expect_between "$(rail 1 rcv_errors) - $errors" 1 100 "frames lost"
}

test_two_senders_get_half_each() {
    start_stream 2 18601
    start_stream 3 18602
    expect_exit 0 timeout 60 "$RAILYARD" capture node0001/0 --out shared.pcap --count 3000
    end_streams
    tshark -r shared.pcap -Y 'frame.len > 4096' -T fields -e ip.src -e infiniband.bth.psn 2>err | sort -u >writes
    expect_between "$(grep -c "^$(rail 2 address)\s" writes) / $(wc -l <writes)" 0.4 0.6 "one sender's share"
}

test_a_modelled_job_competes_with_real_frames() {
    start_stream 2 18603
    apply_text 'jobs: [{name: w, kind: write, from: node0003, to: node0001, size: 6MiB}]'
    end_streams
    expect_between "$(jq '.jobs.w.gbps * 1000' out)" 17 30 "Mb/s of the modelled job"
    expect_between "$(jq '.ports["node0002/0"].xmit_bytes / 6291456' out)" 0.35 1.2 "real bytes for each modelled"
    expect_json out '.ports["node0002/0"].cnps_handled > 0'
}

test_a_dead_link_at_either_end_gives_a_retry_error() {
    start_stream 2 18604
    apply_text 'events: [{at: 0, link: node0002/0, state: down}]'
    eventually is_gone "${streams[1]}"
    expect_text client-18604.log "Failed status 12" # IBV_WC_RETRY_EXC_ERR
    on 2 grep -q DOWN /sys/class/infiniband/mlx5_0/ports/1/state
    end_streams
    apply_text 'events: [{at: 0, link: node0002/0, state: up}]'
    eventually on 2 grep -q ACTIVE /sys/class/infiniband/mlx5_0/ports/1/state

    start_stream 2 18605
    apply_text 'events: [{at: 0, link: node0001/0, state: down}]'
    eventually is_gone "${streams[1]}"
    expect_text client-18605.log "Failed status 12"
    apply_text 'events: [{at: 0, link: node0001/0, state: up}]'
    eventually on 1 grep -q ACTIVE /sys/class/infiniband/mlx5_0/ports/1/state
    end_streams
}

# Tests run in the order of their names, and this one must be last.
test_zz_killing_the_emulator_leaves_no_guest() {
    local pid guests guest
    pid=$(testbed_pid)
    mapfile -t guests < <(children_of "$pid")
    expect_between "${#guests[@]}" 5 5 guests

    "$RAILYARD" exec node0005 -- sh -c 'echo ready; exec sleep 1000' >orphan.log 2>&1 &
    eventually test -s orphan.log
    [[ ! -s $RAILYARD_STATE/testbed.log ]] || fail "the testbed complained: $(cat "$RAILYARD_STATE/testbed.log")"
    kill -KILL "$pid"
    expect_wait 1 $!
    for guest in "$pid" "${guests[@]}"; do
        eventually is_gone "$guest"
    done
    expect_exit 0 railyard up --format json
    expect_json out '.fabric.nodes == 5 and .started_nodes == []'
}

run_tests
