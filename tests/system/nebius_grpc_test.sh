#!/usr/bin/env bash
# Nebius's gRPC methods, called through grpcio. $KILLS is how often the testbed is killed under writes.
tests=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/system/harness.sh
source "$tests/harness.sh"

for python in /usr/bin/python3 python3 ""; do
    [[ -n $python ]] || skip "needs python3-grpcio and python3-protobuf"
    if "$python" -c 'import importlib.util as u; assert u.find_spec("grpc") and u.find_spec("google.protobuf")' 2>/dev/null; then
        break
    fi
done
command -v protoc >/dev/null || skip "needs protoc"

# A descriptor set of Nebius's own files may be given instead.
if [[ -z ${NEBIUS_DESCRIPTORS:-} ]]; then
    export NEBIUS_DESCRIPTORS=$scratch/nebius.pb
    protos=$RAILYARD_SOURCE/emulator/nebius/grpc/proto
    protoc -I"$protos" --include_imports -o"$NEBIUS_DESCRIPTORS" "$protos"/*.proto
fi

export PYTHONPATH=$tests/kept:$tests/store

finish() {
    expect_exit 0 railyard down
    [[ ! -s $RAILYARD_STATE/testbed.log ]] || fail "the testbed complained: $(cat "$RAILYARD_STATE/testbed.log")"
    rm -r "$RAILYARD_STATE"
}

test_every_method_and_refusal() {
    cat >site.yaml <<'END'
fabric: {preset: nebius, nodes: 3, nodes_per_su: 2, sus_per_pod: 2}
cloud:
  transitions: {instance: {start: 50ms}, gpu_cluster: {delete: 1h}}
  inject:
    - {fail_start: doomed}
    - {status: 429, call: nebius vpc network get-by-name, count: 1}
    - {status: 500, call: nebius vpc subnet get-by-name, count: 1}
END
    expect_exit 0 railyard up site.yaml --listen 127.0.0.1:0
    "$python" -B "$tests/nebius/grpc_calls.py"
    finish
}

test_the_store_of_the_first_release_is_read() {
    local release=$tests/kept/0.1.0-6327b6f
    mkdir -m 700 "$RAILYARD_STATE"
    gzip -dc "$release/site.db.gz" >"$RAILYARD_STATE/testbed.db"
    expect_exit 0 railyard up --listen 127.0.0.1:0
    "$python" -B "$tests/nebius/grpc_store.py" kept "$release/recorded.json.gz"
    finish
}

test_kills_lose_nothing_acknowledged() {
    expect_exit 0 railyard up nebius --set fabric.nodes=2 --listen 127.0.0.1:0
    "$python" -B "$tests/nebius/grpc_store.py" kills "${KILLS:-5}"
    finish
}

run_tests
