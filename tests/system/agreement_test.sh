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

# mix_agrees SEED: within 20%, with no warning. One mix is too few for the benchmark's own verdict on the median.
mix_agrees() {
    python3 "$RAILYARD_SOURCE/bench/agreement.py" "$RAILYARD" --no-storage --first "$1" --mixes 1 >table || true
    awk '$1 == "all" && $6 == 0 && $7 == 0 { good = 1 } END { exit !good }' table || fail "$(cat table)"
}

test_a_ring_runs_ahead_of_its_slowest_edge() {
    # With the ring's edges in lockstep, the permutation beside it ends 38% early.
    mix_agrees 19
}

test_notifications_do_not_wait_in_the_congestion() {
    # With notifications queued behind two incasts, the read beside them ends 64% late.
    mix_agrees 59
}

run_tests
