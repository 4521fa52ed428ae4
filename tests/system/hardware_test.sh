#!/usr/bin/env bash
# Hardware is a data file: a made-up GPU or NIC needs nothing else, and times follow its figures.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

readonly shipped=$RAILYARD_SOURCE/scenarios/hardware

test_a_collective_follows_a_made_up_gpu() {
    sed 's/^  rate: 360GB/  rate: 1000GB/; s/per_node: 8/per_node: 4/; s/nvls: on/nvls: off/' "$shipped/h100.yaml" >whole.yaml
    printf 'base: h200\ngpu: {name: Made up, per_node: 4}\nnvlink: {rate: 1TB/s, nvls: off}\n' >partial.yaml
    for file in whole partial; do
        # In a ring of four each GPU sends one and a half times the size: 12 GB, which takes 12 ms.
        on_both_engines 0 '.jobs.a | .ranks == 4 and .algorithm == "ring" and .time_us > 12000 and .time_us < 12120' <<END
fabric: {preset: superpod, nodes: 1, hardware: ./$file.yaml}
jobs: [{name: a, kind: all_reduce, size: 8GB}]
END
    done
}

test_a_file_needs_no_identity_and_no_addresses() {
    sed '/^pci:/,/^$/d; /device_id\|board_id\|firmware/d' "$shipped/h100.yaml" >plain.yaml
    expect_exit 0 railyard topology superpod --set fabric.nodes=1 --set fabric.hardware=./plain.yaml --format ibnetdiscover
    expect_text out devid=0x1021
}

test_a_transfer_follows_a_made_up_nic() {
    printf 'base: h100\nnic: {message_gap: 10us}\n' >slow.yaml
    on_both_engines 0 '.jobs.a.time_us > 9990 and .jobs.a.time_us < 10010' <<'END'
fabric: {preset: superpod, nodes: 2, hardware: slow.yaml}
jobs: [{name: a, kind: write, from: node0001, to: node0002, size: 64, count: 1000}]
END
}

test_two_jobs_share_a_nodes_nvlink() {
    # Alone, a ring of eight at 360 GB/s takes 7/4 of 3.6 GB in 17.5 ms.
    on_both_engines 0 '.jobs | (.a.time_us / 35000 | . > 1 and . < 1.01) and .a.time_us == .b.time_us and .c.time_us < 17700' <<'END'
fabric: {preset: superpod, nodes: 2, hardware: H200}
x-ring: &ring {kind: all_reduce, size: 3.6GB, algorithm: ring}
jobs: [{<<: *ring, name: a, nodes: node0001}, {<<: *ring, name: b, nodes: node0001}, {<<: *ring, name: c, nodes: node0002}]
END
}

test_every_shipped_figure_says_where_it_is_from() {
    local unsourced
    unsourced=$(grep -hE '^ +[a-z0-9_]+: +[^ #]' "$shipped"/*.yaml | grep -vE '# (published|tuning|fitted|assumed)' || true)
    [[ -z $unsourced ]] || fail "no source: $unsourced"
}

# refused MESSAGE, with the hardware file on standard input.
refused() {
    cat >bad.yaml
    expect_exit 2 railyard run superpod --set fabric.hardware=./bad.yaml
    expect_text err "$1"
}

test_a_bad_file_is_refused_with_its_place() {
    refused 'bad.yaml:2:10: unknown key "rat" in nvlink; did you mean "rate"?' <<<$'base: h100\nnvlink: {rat: 1GB/s}'
    refused 'bad.yaml:2:16: rate:' <<<$'base: h100\nnvlink: {rate: 0GB/s}'
    refused 'bad.yaml:1:6: gpu needs the key "memory"; or take the rest from' <<<'gpu: {name: A}'
    refused 'it must be at least 3.25 us' <<<$'base: h100\nnic: {send_latency: 2250ns, turnaround: 3us}'
    local pci='base: h100\npci: {nic_addresses: "%s", gpu_addresses: "%s", numa_nodes: "%s"}\n'
    # shellcheck disable=SC2059
    {
        refused 'equally long, not 1, 1 and 2' < <(printf "$pci" 0000:18:00.0 0000:19:00.0 '0 1')
        refused '"18:00.0" is not a PCI address' < <(printf "$pci" 18:00.0 0000:19:00.0 0)
        refused 'a bus of at least 03' < <(printf "$pci" 0000:02:00.0 0000:19:00.0 0)
        refused '"-1" is not a NUMA node' < <(printf "$pci" 0000:18:00.0 0000:19:00.0 -1)
        refused 'one domain and two buses' < <(printf "$pci" 0000:18:00.0 0001:19:00.0 0)
        refused 'and 0000:1c:00.0 overlap' < <(printf "$pci" '0000:18:00.0 0000:1c:00.0' '0000:19:00.0 0000:1d:00.0' '0 0')
    }
    refused 'in a circle' <<<'base: ./bad.yaml'
    refused 'bad.yaml:1:7: unknown hardware "h10" (there are b200, gb200, h100, h200' <<<'base: h10'
    refused 'a hardware file is made of KEY: VALUE pairs' <<<'- h100'
    expect_exit 2 railyard run superpod --set fabric.hardware=./missing.yaml
    expect_text err missing.yaml
}

test_a_testbed_keeps_its_hardware_and_its_history_names_it() {
    mkdir site
    printf 'base: h100\nnvlink: {rate: 100GB/s}\n' >site/gpu.yaml
    echo 'fabric: {preset: superpod, nodes: 2, hardware: gpu.yaml}' >site/fabric.yaml
    expect_exit 0 railyard up site/fabric.yaml --listen 127.0.0.1:0
    expect_exit 0 railyard down
    mv site/gpu.yaml away.yaml
    expect_exit 0 railyard up --listen 127.0.0.1:0
    apply_text 'jobs: [{name: a, kind: all_gather, size: 1GB, nodes: node0001}]'
    expect_json out '.jobs.a.busbw_gbs | . > 99 and . < 100'
    mv away.yaml site/gpu.yaml
    railyard history >history.yaml
    expect_exit 0 railyard run history.yaml --format json
    expect_json out '.jobs[].busbw_gbs | . > 99 and . < 100'
}

run_tests
