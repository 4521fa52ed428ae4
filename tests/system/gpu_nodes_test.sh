#!/usr/bin/env bash
# `up --gpus`, and what scripts learn of a node's GPUs. Addresses and NUMA nodes are those of a DGX H100.
# shellcheck disable=SC2016
datapath=soft
# shellcheck source=tests/system/programs.sh
source "$(dirname "$0")/programs.sh"
use_ordinary_user
require_guests

smi() { on 1 nvidia-smi "$@"; }

# expect_output TEXT
expect_output() {
    [[ $(cat out) == "$1" ]] || fail "expected \"$1\", not: $(cat out)"
}

test_1_nodes_have_gpus_only_when_asked_and_keep_them() {
    start_testbed 'fabric: {preset: superpod, nodes: 2}'
    expect_exit 0 on 1 sh -c '! grep -q gpu /etc/ld.so.preload && test ! -e /sys/bus/pci/drivers/nvidia/0000:1b:00.0'
    expect_exit 0 railyard status --format json
    expect_json out '.gpus == null'
    expect_exit 2 railyard apply - <<<'{gpus: on, jobs: [{kind: command, node: node0001, run: "true"}]}'
    expect_text err "up --gpus"
    railyard down --purge 2>err
    expect_exit 2 railyard up testbed.yaml --gpus --datapath rxe
    expect_text err "the rxe data path has no emulated GPUs"

    expect_exit 0 railyard up testbed.yaml --gpus
    railyard down 2>err
    expect_exit 0 railyard up
    expect_text out "8 on each node: NVIDIA H100 80GB HBM3, emulated"
    expect_exit 0 railyard history --format json
    expect_json out '.gpus'
}

test_2_lists_and_queries_hold_only_their_rows() {
    expect_exit 0 on 1 sh -c 'nvidia-smi -L 2>&1'
    [[ $(grep -cE '^GPU [0-7]: NVIDIA H100 80GB HBM3 \(UUID: GPU-\w{8}(-\w{4}){3}-\w{12}\)$' out) == 8 &&
        $(wc -l <out) == 8 ]] || fail "the list is: $(cat out)"
    { smi --query-gpu=uuid --format=csv,noheader && on 2 nvidia-smi --query-gpu=uuid --format=csv,noheader; } >uuids 2>err
    [[ $(sort -u uuids | wc -l) == 16 ]] || fail "the UUIDs are: $(cat uuids)"
    expect_text err emulated

    expect_exit 0 smi --query-gpu=index,gpu_name,memory.total,pci.bus_id,temperature.gpu --format=csv -i 4
    expect_output $'index, name, memory.total [MiB], pci.bus_id, temperature.gpu\n4, NVIDIA H100 80GB HBM3, 81920 MiB, 00000000:9D:00.0, [N/A]'
    expect_exit 0 smi --id="$(sed -n 3p uuids),0000:DF:00.0" --format=csv,noheader,nounits \
        --query-gpu=index,memory.total,pci.device_id,pcie.link.gen.current,pcie.link.width.current
    expect_output $'2, 81920, 0x233010DE, 5, 16\n7, 81920, 0x233010DE, 5, 16'
}

test_3_the_table_and_the_matrix_agree_with_sysfs() {
    expect_exit 0 smi
    expect_text out '|   0  NVIDIA H100 80GB HBM3          On  |   00000000:1B:00.0 Off |'
    expect_text out emulated
    [[ $(awk '/^[+|]/ { print length }' out | sort -u) == 91 ]] || fail "the table is ragged: $(cat out)"
    expect_exit 0 smi topo -m
    [[ $(grep ^GPU5 out | cut -f 2-17,19 | xargs) == "NV18 NV18 NV18 NV18 NV18 X NV18 NV18 SYS SYS SYS SYS NODE PIX NODE NODE 1" ]] ||
        fail "the matrix is: $(cat out)"
    expect_text out 'NIC5: mlx5_5'
    expect_exit 0 on 1 sh -c 'cd /sys/bus/pci/devices/0000:c3:00.0 && cat vendor class numa_node &&
        test "$(realpath ../..)" = "$(realpath /sys/class/infiniband/mlx5_5/device/../..)"'
    expect_output $'0x10de\n0x030200\n1'
}

test_4_what_it_lacks_is_refused_by_name() {
    local words
    for words in "-q" "-pm" "nvlink" "topo -p2p" "--query-gpu=name --format=xml" "--format=csv --query-gpu=inforom.oem"; do
        # shellcheck disable=SC2086
        expect_exit 2 smi $words
        expect_text err "\"${words##*[ =]}\""
        expect_output ""
    done
    expect_exit 2 smi -i
    expect_exit 6 smi -i 8
}

test_5_the_key_gives_the_gpus_of_the_hardware() {
    expect_exit 0 railyard run - --format json <<<'{gpus: on, fabric: {preset: superpod, nodes: 1, rails: 2, hardware: h200},
        jobs: [{kind: command, node: node0001, run: "nvidia-smi -L && nvidia-smi topo -m"}]}'
    expect_json out '.jobs.command.output | test("GPU 7: NVIDIA H200") and test("NIC1: mlx5_1") and (test("NIC2") | not)'
}

run_tests
