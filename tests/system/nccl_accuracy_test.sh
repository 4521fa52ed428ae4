#!/usr/bin/env bash
# Collectives against published nccl-tests runs.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

accuracy() { python3 -B "$RAILYARD_SOURCE/bench/accuracy.py" "$RAILYARD" "$@"; }

test_bus_bandwidth_meets_its_targets() {
    expect_exit 0 accuracy "$RAILYARD_SOURCE/bench/published"
    expect_text out "90th percentile"
    expect_text out "below 32 MiB"
}

test_a_measurement_beyond_the_links_is_a_miss() {
    head -n 1 "$RAILYARD_SOURCE/bench/published/nccl.csv" >nccl.csv
    echo "ok-impossible,H100,4,1,1,400,IB,,all_reduce,1073741824,,100," >>nccl.csv
    expect_exit 1 accuracy .
    expect_text out MISSED
}

run_tests
