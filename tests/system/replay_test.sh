#!/usr/bin/env bash
# A testbed stays up and answers whatever is applied, and its history gives each job its live result.
# SEEDS=N tries more random sessions.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

readonly outcomes='.jobs[] | [.status, .time_us] | @text'

start() {
    : >live
    expect_exit 0 railyard up "$@"
}

# apply_noting YAML: adds how each job ended to the file `live`.
apply_noting() {
    railyard apply - --format json <<<"$1" >applied || [[ $? == 1 ]] || fail "this was refused: $1"
    jq -r "$outcomes" applied >>live
}

expect_true_replay() {
    railyard history >session.yaml
    expect_exit 0 railyard down --purge
    expect_exit 0 railyard run session.yaml --format json
    jq -r "$outcomes" out | diff live - || fail "the jobs of this replay ended otherwise: $(cat session.yaml)"
}

test_the_cases_replay() {
    local name status
    for name in after:failed time0:unreachable time0-uplink:ok; do
        status=${name#*:}
        start superpod --set fabric.nodes=64
        apply_noting "$(cat "$RAILYARD_SOURCE/tests/system/cases/replay/${name%:*}.yaml")"
        expect_json applied "[.jobs[].status] | last == \"$status\""
        expect_true_replay
    done
}

test_random_sessions_replay() {
    local seed line lines
    for seed in $(seq "${FIRST_SEED:-1}" "${SEEDS:-6}"); do
        python3 -B "$RAILYARD_SOURCE/tests/system/random_session.py" "$seed" >session
        mapfile -t lines <session
        start - <<<"${lines[0]}"
        for line in "${lines[@]:1}"; do
            if [[ $line == restart ]]; then
                expect_exit 0 railyard down
                expect_exit 0 railyard up
            else
                apply_noting "$line"
            fi
        done
        expect_true_replay
    done
}

history_has() {
    railyard history >so-far.yaml
    grep -q "$1" so-far.yaml
}

# The job would take minutes of the packet engine's work, so only the fault ends it.
test_a_fault_from_another_apply_ends_a_heavy_job_in_the_replay_too() {
    start superpod --set fabric.nodes=2 --set engine=packet
    apply_noting '{jobs: [{kind: write, from: node0001, to: node0002, size: 1GiB, count: 10000}],
        events: [{link: node0001/7, width: 1x}]}' &
    eventually history_has node0001/7
    expect_exit 0 timeout 10 "$RAILYARD" status
    apply_text 'events: [{link: node0002/0, state: down}]'
    wait $!
    expect_text live retry_exceeded
    expect_true_replay
}

test_the_limit_of_model_time_ends_only_what_passes_it() {
    local small='{name: small, kind: write, from: node0001, to: node0002, size: 1MiB'
    local late
    start superpod --set fabric.nodes=2
    apply_text 'events: [{at: 4700h, link: node0001/1, width: 1x}]'
    for late in 'events: [{at: 200h, link: node0001/0, state: down}]' "jobs: [$small, start: 200h}]"; do
        expect_exit 2 railyard apply - <<<"$late"
        expect_text err "200 days"
    done
    apply_noting "jobs: [$small, timeout: 4000h},
        {name: long, kind: training, count: 10000, compute: 1h, collectives: [{kind: all_reduce, size: 8}]}]"
    expect_json applied '.jobs | .small.status == "ok" and .long.status == "timeout" and (.long.reason | test("200 days"))'
    expect_exit 0 railyard down
    expect_exit 0 railyard up
    apply_noting "jobs: [$small}]"
    expect_json applied .passed
    expect_true_replay
}

run_tests
