#!/usr/bin/env bash
# The testbed's gRPC port: HTTP/2, TLS and restarts, whatever the method.
clients=$(cd "$(dirname "$0")/http2" && pwd)
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

for python in /usr/bin/python3 python3 ""; do
    [[ -n $python ]] || skip "needs python3-grpcio and python3-h2"
    if "$python" -c 'import importlib.util as u; assert u.find_spec("grpc") and u.find_spec("h2")' 2>/dev/null; then
        break
    fi
done

start() {
    expect_exit 0 railyard up superpod --set fabric.nodes=2 --format json "$@"
    eval "$(railyard env)"
    expect_json out ".nebius_endpoint == \"$NEBIUS_ENDPOINT\""
    [[ $NEBIUS_ENDPOINT =~ ^127\.0\.0\.1:[0-9]+$ ]] || fail "gRPC is at $NEBIUS_ENDPOINT"
}

stop() {
    expect_exit 0 railyard down
    [[ ! -s $RAILYARD_STATE/testbed.log ]] || fail "the testbed complained: $(cat "$RAILYARD_STATE/testbed.log")"
}

test_rough_clients_are_refused_and_a_restart_keeps_the_port_and_the_authority() {
    start
    local first=$NEBIUS_ENDPOINT
    cp "$NEBIUS_CA_FILE" first.pem
    "$python" -B "$clients/rough_http2.py"
    stop
    rm "$NEBIUS_CA_FILE"
    start
    [[ $NEBIUS_ENDPOINT == "$first" ]] || fail "gRPC moved from $first to $NEBIUS_ENDPOINT"
    cmp first.pem "$NEBIUS_CA_FILE"
    stop

    start --listen "$first"
    [[ $NEBIUS_ENDPOINT != "$first" ]] || fail "gRPC did not give way to --listen"
    expect_exit 0 railyard down --purge
    start
    ! cmp -s first.pem "$NEBIUS_CA_FILE" || fail "two testbeds have one authority"
    expect_exit 0 railyard down --purge
}

run_tests
