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

test_a_run_without_a_gap_keeps_its_clues_and_says_what_it_cannot_show() {
    { write_slow_log "NVIDIA H200" && echo 'a:7:7 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0'; } >slow.log
    expect_exit 0 "$RAILYARD" diagnose slow.log --set fabric.link=EDR --fail-on faults
    expect_text out "GPUDirect RDMA was off"
    printf '%s\n' '# Collective test starting: all_reduce_perf' '#  Rank '{'0 Pid 7 on a','1 Pid 7 on b'}' device 0 [0x1b] NVIDIA H200' >pair.log
    echo '8589934592 2147483648 float sum -1 175000 49.09 49.09 0 175000 49.09 49.09 0' >>pair.log
    expect_exit 0 "$RAILYARD" diagnose pair.log --fail-on faults
    expect_text out "does not load all 8 NICs"
    sed 's/H200/GB200/' pair.log >racks.log
    expect_exit 1 "$RAILYARD" diagnose racks.log --fail-on faults
    expect_text out "one NVLink rack of 18"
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
