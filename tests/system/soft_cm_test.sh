#!/usr/bin/env bash
# Stock rdma_cm programs on the soft data path.
datapath=soft
# shellcheck source=tests/system/programs.sh
source "$(dirname "$0")/programs.sh"
build=$(dirname "$RAILYARD")
require_guests

# expect_event TEXT NODE ADDRESS
expect_event() {
    ! on "$2" rping -c -a "$3" -C 1 >out 2>&1 || fail "$2 reached $3"
    expect_text out "RDMA_CM_EVENT_$1"
}

start_testbed 'fabric: {preset: superpod, nodes: 6}
networks:
  - {name: blue, nodes: "node[0001-0004]", prefix: 10.0.0.0/9}
  - {name: green, nodes: "node[0005-0006]", prefix: 10.0.0.0/9}'

test_1_every_symbol_of_the_system_library_is_there() {
    local system
    system=$(ldd "$(command -v rping)" | awk '/librdmacm/ { print $3 }')
    symbols_of "$system" >theirs
    expect_text theirs rdma_connect
    symbols_of "$build/soft/librdmacm.so.1" | comm -23 theirs - >missing
    [[ ! -s missing ]] || fail "these are missing: $(cat missing)"
}

test_1_the_calls_behave_as_documented() {
    expect_exit 0 on 1 "$build/cm-conformance" node0001-rail0 node0001-rail1
}

# With -q, rping moves its queue pair through its states itself.
test_1_rping_on_another_rail() {
    serve 1 cm 7174 rping -s -q -V -C 5
    visit 2 rping -c -q -a "$(address_of 2 node0001-rail5)" -V -v -C 5
    expect_text out "ping data: rdma-ping-4"
}

test_1_the_examples_of_librdmacm() {
    serve 1 cm 7471 ucmatose -c 4
    visit 2 ucmatose -s node0001 -c 4
    expect_text out "return status 0"
    serve 1 cm 7174 udaddy -c 2
    visit 2 udaddy -s node0001 -c 2
    expect_text out "return status 0"
    serve 1 cm 7471 rdma_server
    visit 2 rdma_client -s node0001
    expect_text out "rdma_client: end 0"
}

test_2_networks_with_the_same_addresses_stay_apart() {
    local address
    address=$(address_of 1 node0001-rail0)
    [[ $address == "$(address_of 5 node0005-rail0)" ]] || fail "the networks' addresses differ"
    serve 1 cm 7174 rping -s -P -C 1
    expect_exit 0 on 2 rping -c -a "$address" -C 1
    expect_event "REJECTED, error 8" 6 "$address"
    expect_event "ADDR_ERROR, error -110" 6 "$(address_of 1 node0001)"
    expect_event "ADDR_ERROR, error -110" 6 "$(address_of 1 node0004-rail0)"
    kill "$server"
    wait "$server" || true
}

test_2_a_killed_peer_is_a_disconnection_and_frees_its_port() {
    # The server is killed once the client's first ping has reached it.
    # shellcheck disable=SC2016
    serve 3 cm 7174 bash -c 'exec 3< <(exec stdbuf -oL rping -s -v); grep -m1 "ping data" <&3; kill -9 $!'
    # shellcheck disable=SC2016
    on 2 bash -c 'until rping -c -d -a node0003 2>&1 | grep -a RDMA_CM_EVENT_DISCONNECTED; do sleep 0.1; done' >out
    expect_wait 0 "$server"
    expect_event "REJECTED, error 8" 2 node0003
}

test_3_a_dead_path_is_unreachable() {
    apply_text 'events: [{at: 0s, link: node0004/0, state: down}]'
    expect_event "UNREACHABLE, error -110" 2 node0004
    expect_event "REJECTED, error 8" 2 node0004-rail1
}

test_4_instances_connect_only_within_their_cluster_network() {
    local address
    start_testbed 'fabric: {preset: hopper-1-roce, nodes: 8}'
    eval "$(railyard env)"
    "$RAILYARD_SOURCE/examples/ibm-cluster.sh" blue 2 >instances 2>err || fail "$(cat err)"
    "$RAILYARD_SOURCE/examples/ibm-cluster.sh" green 1 >>instances 2>err || fail "$(cat err)"
    address=$(awk '$1 == "blue-2" { print $6 }' instances)
    serve blue-2 cm 7174 rping -s -P -V -C 3
    expect_exit 0 on blue-1 rping -c -a "$address" -V -v -C 3
    expect_text out "ping data: rdma-ping-2"
    expect_exit 0 on blue-1 rping -c -a blue-2 -V -C 3
    expect_event "ADDR_ERROR, error -110" green-1 "$address"
    kill "$server"
    wait "$server" || true
}

run_tests
