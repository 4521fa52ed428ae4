#!/usr/bin/env bash
# `railyard diagnose` with a log of nccl-tests. scenarios/nccl_log tests the reading and the judging.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# Four nodes whose eight rings go at the pace of a 100 Gb/s link.
write_slow_log() {
    local rank
    for rank in {0..31}; do
        echo " 0: #  Rank $rank Group 0 Pid 7 on node000$((rank / 8 + 1)).example device $((rank % 8)) [0x1b] $1"
    done
    echo " 0: 8589934592 2147483648 float sum -1 169827 50.58 98.00 0 169827 50.58 98.00 0"
}

test_only_a_healthy_run_passes_the_gate() {
    write_slow_log "NVIDIA H200" >slow.log
    expect_exit 1 "$RAILYARD" diagnose slow.log --fail-on faults
    expect_text out "One NIC's link runs at 100 Gb/s"
    expect_exit 0 "$RAILYARD" diagnose slow.log --set fabric.link=EDR --fail-on faults
    write_slow_log "NVIDIA H800" >other.log
    expect_exit 1 "$RAILYARD" diagnose other.log --fail-on faults
    expect_text out "no hardware for the NVIDIA H800"
}

test_a_dump_with_the_slow_link_explains_the_log() {
    write_slow_log "NVIDIA H200" >slow.log
    echo "{fabric: {preset: superpod, nodes: 8}, events: [{link: node0003/5, width: 1x}]}" >broken.yaml
    "$RAILYARD" topology broken.yaml --format ibnetdiscover >dump
    expect_exit 1 "$RAILYARD" diagnose slow.log dump --fail-on faults
    expect_text out "node0003/5 runs at 100 Gb/s, not 400 Gb/s"
    expect_text out "As expected on this fabric"
}

test_a_line_is_either_followed_or_listed_as_unread() {
    local row='8589934592 2147483648 float sum -1'
    cat >two.log <<END
me@login:~$ NCCL_ALGO=Ring srun -l all_reduce_perf -b 8G -e 8G
 0: node0001:7:7 [0] NCCL INFO Using network IB
 0: #
 0: $row
 0: 50429 170.34 330.03 0 50429 170.34 330.03 0
 0: 17179869184 4294967296 float sum -1 100858 170.34 330.03 0 100858 170.34 330.03 0
NCCL_ALGO=Tree
 0: $row 50429 170.34 330.03 0 50429 170.34 330.03 0
NCCL_ALGO=NVLS
END
    expect_exit 0 "$RAILYARD" diagnose two.log --format json
    expect_json out '[.nccl_tests[].notes[] | capture("NCCL_ALGO was (?<name>[A-Za-z]*)").name] == ["Ring", "Tree"]
        and (.not_examined[0] | startswith("1 line of two.log") and contains("line 9 "))'
}

run_tests
