#!/usr/bin/env bash
# The lab in which all-reduces find the slow node, and the program that runs them.
# shellcheck source=tests/system/labs.sh
source "$(dirname "$0")/labs.sh"

# is_fast HOSTLIST
is_fast() {
    expect_exit 0 sh lab-slow-node/all-reduce "$1"
    expect_text out float
    awk '$3 == "float" { exit $8 < 300 }' out
}

test_1_bisecting_finds_the_slow_node_and_guessing_does_not() {
    local first=1 half slow
    start_lab slow-node 5
    slow=$(railyard lab solution | grep -oP 'slow node is \Knode\d+')
    echo "$slow" >lab-slow-node/drain
    is_fast "$slow" || fail "one node alone uses no NIC"
    expect_exit 1 railyard lab check
    expect_text err "your runs leave these suspects: node0001 node0002"

    for half in 8 4 2; do
        if is_fast "$(printf 'node[%04d-%04d]' $first $((first + half - 1)))"; then first=$((first + half)); fi
    done
    expect_exit 1 railyard lab check
    if is_fast "$(printf 'node%04d,node%04d' $first $((first == 1 ? 3 : 1)))"; then first=$((first + 1)); fi
    printf 'node%04d\r\n' $first >lab-slow-node/drain
    expect_exit 0 railyard lab check

    echo "node0001 node0002" >lab-slow-node/drain
    expect_exit 1 railyard lab check
    : >lab-slow-node/runs.log
    solve
}

test_2_the_program_checks_what_it_can_and_refuses_bad_input() {
    local run=(railyard exec node0001 -- railyard-allreduce)
    expect_exit 0 "${run[@]}" --hosts 'node[0001-0002]' -g 2 -b 1K -e 1G -f 1024 -n 2
    [[ $(awk '!/^#/ { print NF, $1, $9, $13 }' out | xargs) == "13 1024 0 0 13 1048576 0 0 13 1073741824 N/A N/A" ]] ||
        fail "the table is: $(cat out)"
    expect_exit 2 "${run[@]}" --hosts node0001,node0099
    expect_text err node0099
    expect_exit 2 "${run[@]}" --hosts node0001,node0001
    expect_exit 2 "${run[@]}" -b 2G -e 1G
    expect_exit 2 "${run[@]}" -g 9
    expect_exit 1 "${run[@]}" -b 1024G
    expect_text err memory
}

run_tests
