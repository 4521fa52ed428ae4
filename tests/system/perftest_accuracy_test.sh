#!/usr/bin/env bash
# The host model against published ib_write_bw figures at several queue depths.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

test_queue_depth_rows_are_within_15_percent_in_the_median() {
    local engine
    for engine in flow packet; do
        expect_exit 0 python3 -B "$RAILYARD_SOURCE/bench/perftest_accuracy.py" "$RAILYARD" "$RAILYARD_SOURCE/bench/published" \
            --engine $engine --depth-only
        expect_text out "target 15%: met"
    done
}

run_tests
