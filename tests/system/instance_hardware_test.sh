#!/usr/bin/env bash
# What programs and jobs find on live nodes: an instance's own GPUs, a rack's NVLink, and SHARP.
datapath=soft
# shellcheck source=tests/system/programs.sh
source "$(dirname "$0")/programs.sh"
use_ordinary_user
require_guests

# instance NAME PLATFORM PRESET
instance() {
    expect_exit 0 railyard nebius compute instance create --name "$1" --resources-platform "$2" --resources-preset "$3" \
        --network-interfaces "[{\"name\": \"eth0\", \"subnetId\": \"$subnet\", \"ip_address\": {}}]" \
        --boot-disk-attach-mode READ_WRITE --boot-disk-managed-disk-name "$1-boot" \
        --boot-disk-managed-disk-type network_ssd --boot-disk-managed-disk-size-gibibytes 10
}

# expect_gpus NODE COUNT LINE
expect_gpus() {
    expect_exit 0 railyard exec "$1" -- nvidia-smi --query-gpu=name,compute_cap --format=csv,noheader
    [[ $(uniq -c out | xargs) == "$2 $3" ]] || fail "$1 has $(cat out)"
}

test_an_instance_has_the_gpus_of_its_platform_also_after_a_restart() {
    start_testbed '{gpus: on, fabric: {preset: nebius, nodes: 5}}'
    subnet=$(railyard nebius vpc subnet list --format 'jsonpath={.items[0].metadata.id}')
    instance b200 gpu-b200-sxm 8gpu-160vcpu-1792gb
    instance h200 gpu-h200-sxm 1gpu-16vcpu-200gb
    instance b300 gpu-b300-sxm 8gpu-192vcpu-2768gb
    instance login cpu-d3 4vcpu-16gb
    expect_gpus b200 8 "NVIDIA B200, 10.0"
    expect_exit 0 railyard down
    expect_exit 0 railyard up --listen 127.0.0.1:0
    expect_gpus h200 1 "NVIDIA H200, 9.0"
    expect_gpus b300 8 "NVIDIA H100 80GB HBM3 in place of B300, 9.0"
    expect_exit 9 railyard exec login -- nvidia-smi
    # Measured at 8 GiB: 838 GB/s in a B200 node and 473 in a Hopper one.
    apply_text 'jobs: [{name: b200, nodes: b200, <<: &sum {kind: all_reduce, size: 8GiB}}, {name: b300, nodes: b300, <<: *sum},
        {name: h200, nodes: h200, <<: *sum}, {name: plain, nodes: node0005, <<: *sum}]'
    expect_json out '.jobs | (.b200.busbw_gbs / 838 - 1 | fabs) < 0.05 and (.plain.busbw_gbs / 473 - 1 | fabs) < 0.05'
    expect_json out '[.assumptions[] | [.job, (.text | capture("instance with (?<gpus>.*)\\.").gpus)]] == [["b300", "8 x B300"], ["h200", "1 x H200"]]'
    railyard history >history.yaml
    expect_exit 0 railyard down --purge
    expect_exit 0 railyard run history.yaml --format json
    expect_json out '[.jobs[].busbw_gbs] | max > 800'
}

# allreduce HOSTS [VARIABLE=VALUE]: sets `busbw` to that of 8 GiB.
allreduce() {
    expect_exit 0 railyard exec "node00${1:7:2}" -- env "${@:2}" railyard-allreduce --hosts "$1" -b 8G -e 8G -n 1 -w 0
    busbw=$(awk '$1 == 8589934592 { print $8 }' out)
}

test_programs_use_a_racks_nvlink_and_sharp() {
    start_testbed '{gpus: on, fabric: {preset: gb200-nvl72, nodes: 19, sharp: on}}'
    expect_gpus node0018 4 "NVIDIA GB200, 10.0"
    # A tray's four NICs carry 200 GB/s. Eight Blackwells on NVLink are measured at 838.
    allreduce 'node[0017-0018]'
    expect_between "$busbw" 750 900 "the bus bandwidth in a rack"
    allreduce 'node[0018-0019]' NCCL_ALGO=Ring
    expect_between "$busbw" 180 200 "a ring's bus bandwidth between racks"
    allreduce 'node[0018-0019]' NCCL_ALGO=CollnetDirect
    expect_between "$busbw" 320 350 "SHARP's bus bandwidth, which is at most 7/4 of the NICs'"
    expect_text err unchecked
}

run_tests
