#!/usr/bin/env bash
# The times that an NCCL program under mpirun sees, against those of the same collective in a scenario.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests

fabric='fabric: {preset: superpod, nodes: 2}'
programs=$(dirname "$RAILYARD")

start() {
    railyard status >out 2>&1 || expect_exit 0 railyard up - --gpus --listen 127.0.0.1:0 <<<"{$fabric}"
}

# time_calls MPIRUN_WORD...: on two GPUs of each node, with MPI itself on a rail. What the ranks print goes to the file `output`.
time_calls() {
    start
    expect_exit 0 on 1 mpirun --allow-run-as-root --oversubscribe --bind-to none --host node0001:2,node0002:2 \
        --mca plm_rsh_agent "$RAILYARD rsh" --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include rail0 \
        --mca mpi_yield_when_idle 1 "$@"
    cat out err >output
}

# model_us BYTES
model_us() {
    railyard run - --format json <<<"{$fabric, jobs: [{name: sum, kind: all_reduce, size: $1B, gpus_per_node: 2}]}" |
        jq .jobs.sum.operation_us
}

# printed SIZE COLUMN
printed() {
    awk -v size="$1" -v column="$2" '$1 == size { print $column; exit }' output
}

test_no_wall_time_enters_a_timed_loop() {
    local size model_us sizes=(8 65536 1073741824)
    time_calls "$programs/nccl-timing" 2 "${sizes[@]}" 0 8
    for size in "${sizes[@]}"; do
        model_us=$(model_us "$size")
        expect_between "$(printed "$size" 2) / $model_us" 0.995 1.005 "the clock's time over the model's for $size bytes"
        expect_between "$(printed "$size" 3) / $model_us" 0.995 1.005 "the events' time over the model's for $size bytes"
    done
    ! grep -q "^railyard: nccl-timing" output || fail "it was warned: $(cat output)"
    # The model is now well behind the wall clock. It follows that again once every rank has slept for 0.5 s.
    expect_between "$(printed 0 2)" 0.99 3 "the real seconds of a sleep of one"
    expect_between "$(printed 0 3)" 0.01 "$(printed 0 2)" "the seconds that the program saw"
}

test_no_deadline_comes_early_on_a_clock_that_lags() {
    start
    expect_exit 0 on 1 "$programs/deadlines"
    expect_text out lag
    expect_text out await_timer
    awk '$1 < 19.9 { exit 1 }' out || fail "each should be 20 ms or more: $(cat out)"
}

test_the_wall_clock_comes_with_a_warning() {
    time_calls -x RAILYARD_CLOCK=wall "$programs/nccl-timing" 2 8
    expect_text output "is this machine's and not the fabric's"
    expect_between "$(printed 8 2)" 10000 1e9 "the microseconds of a call, with the ranks' delays"
}

test_command_jobs_of_a_scenario_are_ranks() {
    local rank jobs=
    for rank in 0 1; do
        jobs+="{name: rank$rank, kind: command, node: node000$((rank + 1)),
                run: '$programs/nccl-conformance timed $rank 2 2 1048576'},"
    done
    expect_exit 0 railyard run - --format json <<<"{gpus: on, $fabric, jobs: [$jobs]}"
    jq -r .jobs.rank1.output out >output
    expect_between "$(printed time_us 2) / $(model_us 1048576)" 0.995 1.005 "its time over the model's"
}

run_tests
