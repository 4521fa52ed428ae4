#!/usr/bin/env bash
# IP on a soft node's rails crosses the modelled fabric, and wakes the node that it reaches.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
use_ordinary_user
require_guests

cat >testbed.yaml <<'END'
fabric: {preset: superpod, nodes: 8, rails: 2}
networks:
  - {name: blue, nodes: "node[0001-0007]", prefix: 10.0.0.0/9}
  - {name: green, nodes: node0008, prefix: 10.0.0.0/9}
END
expect_exit 0 railyard up testbed.yaml

# ping_from_1 OPTION... HOST: prints the shortest round trip in milliseconds.
ping_from_1() {
    on 1 ping -q -W 20 "$@" >out || fail "ping failed: $(cat out)"
    sed -n 's|^rtt .* = \([0-9.]*\)/.*|\1|p' out
}

test_a_node_that_has_run_no_program_answers_the_first_ping() {
    ping_from_1 -c 1 node0004-rail1
    ping_from_1 -c 1 node0005
    expect_exit 1 on 1 bash -c 'cat </dev/tcp/node0006/5000'
    expect_text err "Connection refused"
    expect_exit 1 on 1 ping -c 1 -W 1 172.16.0.8
    expect_exit 0 railyard status --format json
    expect_json out '[.started_nodes[].name] | any(. == "node0004") | not'
    [[ $(on 4 hostname) == node0004 ]] || fail "a woken node runs no program"
}

test_ping_crosses_a_delayed_cable_twice_and_is_counted() {
    on 1 true
    local before
    before=$(rail 1 xmit_bytes)
    apply_text 'events: [{at: 0, link: node0002/0, delay: 50ms}]'
    expect_between "$(ping_from_1 -c 4 -i 0.2 -s 1000 node0002-rail0)" 100 120 "the round trip in ms"
    # Ethernet, IPv4 and ICMP headers and the frame check sequence come to 46 bytes.
    expect_between "$(($(rail 1 xmit_bytes) - before))" 4184 4184 "bytes sent"
    expect_between "$(ping_from_1 -c 3 -i 0.2 node0002-rail1)" 0 50 "the other rail's round trip"
}

test_a_lossy_cable_loses_pings_both_ways() {
    ping_from_1 -c 1 node0007-rail1
    apply_text 'events: [{at: 0, link: node0007/1, loss: 30%}]'
    on 1 ping -q -c 300 -i 0.002 -W 1 -s 4000 node0007-rail1 >out
    # 0.7 x 0.7 x 300 is 147, and its standard deviation 9.
    expect_between "$(sed -n 's/.* \([0-9]*\) received.*/\1/p' out)" 105 190 "answers"
}

test_tcp_gets_no_more_than_the_cables_rate() {
    apply_text 'events: [{at: 0, link: node0003/0, rate: 10Mb/s}]'
    on 3 iperf3 --server --one-off --forceflush >server.log &
    eventually grep -qs listening server.log
    expect_exit 0 on 1 iperf3 --client node0003-rail0 --time 2 --window 128K --json
    expect_between "$(jq '.end.sum_received.bits_per_second / 1e6' out)" 2 10 "Mb/s"
    expect_wait 0 $!
}

run_tests
