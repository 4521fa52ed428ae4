#!/usr/bin/env bash
# A job's ib_timeout and ib_retries. A try lasts 4.096 us * 2^ib_timeout, and there is one more try than retries.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# cut_off KEYS: a scenario whose one job loses a cable for good.
cut_off() {
    echo "{fabric: {preset: superpod, nodes: 2}, jobs: [{name: j, $1}], events: [{link: node0002/0, state: down}]}"
}

# gives_up KEYS EXPONENT TRIES
gives_up() {
    cut_off "$1" | on_both_engines 1 ".jobs.j | .status == \"retry_exceeded\" and
        (.time_us / (4.096 * pow(2; $2) * $3) - 1 | fabs) < 0.01"
}

write='kind: write, from: node0001, to: node0002, size: 4KiB'

test_defaults_are_those_of_nccl_and_perftest() {
    gives_up 'kind: all_reduce, size: 1MiB' 20 8
    gives_up 'kind: training, compute: 1us, collectives: [{kind: alltoall, size: 1MiB}]' 20 8
    gives_up "$write" 14 8
}

test_each_key_leaves_the_other_its_default() {
    gives_up 'kind: all_reduce, size: 1MiB, ib_timeout: 14' 14 8
    gives_up 'kind: all_reduce, size: 1MiB, ib_retries: 0' 20 1
    gives_up "$write, ib_timeout: 31" 31 8
    gives_up 'kind: storage, from: node0001, to: node0002, ib_retries: 2' 14 3
}

test_a_timeout_of_0_never_gives_up() {
    cut_off "$write, ib_timeout: 0, timeout: 1h" | on_both_engines 1 '.jobs.j | .status == "timeout" and .time_us == 3600e6'
}

test_values_that_a_queue_pair_cannot_hold_are_refused() {
    cut_off "$write, ib_timeout: 32" | expect_exit 2 railyard run -
    expect_text err "0 waits for ever"
    cut_off "$write, ib_retries: 8" | expect_exit 2 railyard run -
    expect_text err "ib_retries"
}

run_tests
