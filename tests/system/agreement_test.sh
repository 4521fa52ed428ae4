#!/usr/bin/env bash
# The flow engine against the packet engine, on the first of the benchmark's seeded mixes.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

test_job_times_agree_or_say_that_they_do_not() {
    expect_exit 0 python3 "$RAILYARD_SOURCE/bench/agreement.py" "$RAILYARD" --mixes 12
    cat out
    # A warning excuses a job, so the engine's own errors are held too.
    awk '$1 == "all" && $2 >= 32 && $4 + 0 <= 15 { good = 1 } END { exit !good }' out ||
        fail "the 90th percentile is above 15%"
}

test_a_ring_runs_ahead_of_its_slowest_edge() {
    # With the ring's edges in lockstep, the permutation beside it ends 38% early.
    expect_exit 0 python3 "$RAILYARD_SOURCE/bench/agreement.py" "$RAILYARD" --first 19 --mixes 1
}

test_notifications_do_not_wait_in_the_congestion() {
    # With notifications queued behind two incasts, the read beside them ends 64% late.
    expect_exit 0 python3 "$RAILYARD_SOURCE/bench/agreement.py" "$RAILYARD" --first 59 --mixes 1
}

run_tests
