#!/usr/bin/env bash
# The manual's pages that start a testbed on the soft data path.
# shellcheck source=tests/system/manual.sh
source "$(dirname "$0")/manual.sh"

# missing_output PAGE LOG: the lines of the page's text blocks that the log lacks. "…" stands for any text.
missing_output() {
    local line
    awk '/^```/ { inside = /text$/; next } inside' "$1" | while IFS= read -r line; do
        grep -qP "\\Q${line//…/\\E.*\\Q}\\E" "$2" || echo "$line"
    done
}

test_output_that_was_not_printed_is_noticed() {
    printf '%s\n' '```text' 'rate … [Gb/s]' 'rate 4.0' '```' >sample.md
    echo 'rate 400 [Gb/s]' >sample.log
    diff <(missing_output sample.md sample.log) <(echo 'rate 4.0')
}

test_the_pages_that_start_a_testbed() {
    local tutorial=docs/guides/tutorial.md
    run_pages testbed
    [[ $tutorial =~ ${PAGE:-.} ]] || return 0
    missing_output "$RAILYARD_SOURCE/$tutorial" "${tutorial//\//-}.log" >missing
    [[ ! -s missing ]] || fail "the tutorial shows what its commands did not print: $(cat missing)"
}

run_tests
