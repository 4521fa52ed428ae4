#!/usr/bin/env bash
# The step of an llm job against published training runs. scripts/bench replays the large ones too.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

readonly published=$RAILYARD_SOURCE/bench/published

accuracy() { python3 -B "$RAILYARD_SOURCE/bench/training_accuracy.py" "$RAILYARD" "$@"; }

test_the_smallest_run_of_each_model_hardware_and_precision_meets_the_targets() {
    awk -F, '!seen[$1, $2, $4]++' "$published/training.csv" >training.csv
    expect_exit 0 accuracy .
    expect_text out "nemotron-4-15b on h100"
    expect_text out "llama-3.1-405b on gb200"
}

test_a_step_beyond_the_peak_is_a_miss() {
    head -n 1 "$published/training.csv" >training.csv
    echo "impossible,h100,8,bf16,2,4096,32,8,14336,true,128256,8192,8,1,1,1,1,1,0.001," >>training.csv
    expect_exit 1 accuracy .
    expect_text out MISSED
}

run_tests
