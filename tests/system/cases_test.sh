#!/usr/bin/env bash
# Each scenario in cases/ states a right answer and its reason, and the default engine gives that answer.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

test_every_case_passes_on_the_default_engine() {
    local file
    for file in "$RAILYARD_SOURCE"/tests/system/cases/*.yaml; do
        expect_exit 0 railyard run "$file" --format json
        expect_json out '.engine == "flow" and (.expectations | length) > 0'
    done
}

run_tests
