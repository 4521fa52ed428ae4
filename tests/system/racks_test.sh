#!/usr/bin/env bash
# Blackwell nodes, racks whose NVLink joins trays, and SHARP.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

accuracy() { python3 -B "$RAILYARD_SOURCE/bench/hardware_accuracy.py" "$RAILYARD" "$@"; }

test_all_reduce_matches_the_published_runs() {
    expect_exit 0 accuracy "$RAILYARD_SOURCE/bench/published"
    expect_text out gb200
    printf 'hardware,gpus,gpus_per_node,bytes,algorithm,busbw_gbs\nb200,4,4,1073741824,ring,900\n' >all-reduce-by-hardware.csv
    expect_exit 1 accuracy .
    expect_text out MISSED
}

test_only_what_leaves_a_rack_crosses_the_fabric() {
    # Two trays of one rack use NVLink alone. From two racks, each of 8 GPUs sends half its buffer across.
    on_both_engines 0 '.jobs | .inside.bytes == 0 and .sum.bytes == 0 and .across.bytes == 2 * 4 * 4e6' <<'END'
fabric: {preset: gb200-nvl72, nodes: 19}
jobs:
  - {name: inside, kind: alltoall, size: 8MB, nodes: "node[0001,0018]"}
  - {name: sum, kind: all_reduce, size: 8MB, nodes: "node[0001-0018]", after: inside}
  - {name: across, kind: alltoall, size: 8MB, nodes: "node[0018-0019]", after: sum}
END
}

test_a_ring_enters_each_rack_once() {
    # Whatever the order of the trays, each of two racks sends 2 (N - 1) / N of the buffer.
    # A scatter leaves by the four NICs of its root's tray: 72 parts of 10 MB take 3.6 ms at 50 GB/s each.
    expect_exit 0 railyard run - --format json <<'END'
fabric: {preset: gb200-nvl72, nodes: 36}
jobs:
  - {name: ring, kind: all_reduce, algorithm: ring, size: 1GB, nodes: [node0001, node0019, node0002, node0020]}
  - {name: scatter, kind: scatter, size: 1440MB, root: 5, after: ring}
END
    expect_json out '.jobs | (.ring.bytes / (2 * 2 * 15 / 16 * 1e9) - 1 | fabs) < 0.001 and (.scatter.time_us | . > 3600 and . < 4000)'
}

test_a_sendrecv_leaves_a_rack_wherever_the_next_rank_is_in_another() {
    expect_exit 0 railyard run - --format json <<'END'
fabric: {preset: gb200-nvl72, nodes: 22}
jobs:
  - {name: mixed, kind: sendrecv, size: 1MB, nodes: [node0001, node0019, node0002, node0020]}
  - {name: sorted, kind: sendrecv, size: 1MB, nodes: [node0003, node0004, node0021, node0022]}
END
    expect_json out '(.jobs | (.mixed.bytes / 1e6 | round) == 4 and (.sorted.bytes / 1e6 | round) == 2) and
        .ports["node0004/0"].xmit_bytes > 1e6 and .ports["node0003/0"].rcv_bytes > 1e6'
}

test_any_slow_tray_slows_its_rack() {
    expect_exit 0 railyard run - --format json <<'END'
fabric: {preset: gb200-nvl72, nodes: 36}
jobs:
  - {name: a, kind: all_reduce, size: 1GB, nodes: "node[0001-0018]"}
  - {name: b, kind: all_reduce, size: 1GB, nodes: "node[0019-0036]"}
events: [{at: 0, node: node0030, slowdown: 2}]
END
    expect_json out '.jobs | (.b.time_us / .a.time_us - 2 | fabs) < 0.01'
}

test_a_rack_is_a_block_whatever_the_leaves() {
    local racks=(gb200-nvl72 --set fabric.nodes=36 --set fabric.nodes_per_su=32)
    expect_exit 0 railyard topology "${racks[@]}" --format slurm-block
    [[ $(sed 1d out) == $'BlockName=rack001 Nodes=node[0001-0018]\nBlockName=rack002 Nodes=node[0019-0036]\nBlockSizes=18,36' ]] ||
        fail "$(cat out)"
    expect_exit 0 railyard topology "${racks[@]}" --format slurm-yaml
    expect_text out 'nodes: "node[0001-0032]"'
    expect_text out 'block: "rack002"'
    expect_exit 0 railyard topology "${racks[@]}" --format json
    expect_json out '[.nodes[17, 18].rack] == ["rack001", "rack002"]'
    expect_exit 0 railyard topology "${racks[@]}" --format k8s-labels
    [[ $(grep -c accelerator=rack002 out) == 18 ]] || fail "$(cat out)"
    expect_exit 0 railyard run - --out results <<<'fabric: {preset: gb200-nvl72, nodes: 36}'
    expect_text results/report.html "su002 (rack002)"
    expect_exit 0 railyard plan "${racks[@]}" --format json
    expect_json out '.gpus | .count == 144 and .nvlink_domains == 2 and .nodes_per_domain == 18'
}

test_an_import_whose_racks_cannot_be_told_is_refused() {
    printf 'BlockName=a Nodes=n[01-17]\nBlockName=b Nodes=n[18-35]\n' >topology.conf
    expect_exit 2 railyard topology - <<<'fabric: {import: topology.conf, hardware: gb200}'
    expect_text err "n17 and n18 would share one from different SUs"
    printf 'base: b200\nnvlink: {domain_nodes: 2}\n' >pairs.yaml
    expect_exit 2 railyard topology superpod --set fabric.hardware=./pairs.yaml
    expect_text err "needs every key of nccl.rack"
}

# sent_by PREFIX: the bytes that left the ports of the devices named so, in results/ports.csv.
sent_by() {
    python3 -c '
import csv, sys
print(sum(int(row["xmit_bytes"]) for row in csv.DictReader(open("results/ports.csv")) if row["port"].startswith(sys.argv[1])))' "$1"
}

test_sharp_puts_the_buffer_once_on_each_link_of_its_tree() {
    # Eight nodes, in an order that alternates between four leaves. Each NIC sends the buffer once, and each leaf
    # gets the sum once from a spine. A ring in this order would cross the spines with 14 buffers.
    local engine
    cat >sharp.yaml <<'END'
fabric: {nodes: 8, nodes_per_su: 2, radix: 4, sharp: on}
jobs: [{name: a, kind: all_reduce, size: 4MB, nodes: [node0001, node0003, node0005, node0007, node0002, node0004, node0006, node0008]}]
END
    for engine in flow packet; do
        expect_exit 0 railyard run sharp.yaml --engine $engine --format json --out results
        # 4 MB take 80 us at 400 Gb/s, and a ring 140.
        expect_json out '.jobs.a | .algorithm == "sharp" and .time_us > 80 and .time_us < 140'
        expect_json out '.assumptions | any(.job == "a" and (.text | test("SHARP.*unchecked")))'
        expect_json out "[$(sent_by node) / 8, $(sent_by spine) / 4] | all(. > 4e6 and . < 4.1e6)"
    done
}

test_sharp_is_only_for_all_reduce_between_nodes_on_infiniband() {
    expect_exit 0 railyard run - --format json <<'END'
fabric: {preset: superpod, nodes: 4, sharp: on}
jobs:
  - {name: gather, kind: all_gather, size: 1GB}
  - {name: one, kind: all_reduce, size: 1GB, nodes: node0001, after: gather}
  - {name: ring, kind: all_reduce, size: 1GB, algorithm: ring, after: one}
END
    expect_json out '[.jobs[].algorithm] == ["ring", "nvls", "ring"] and .assumptions == []'
    expect_exit 0 railyard run - --format json <<<'{fabric: {preset: superpod, nodes: 2}, jobs: [{kind: all_reduce, size: 1GB, algorithm: sharp}]}'
    expect_json out '.assumptions[0].text | test("asked for the algorithm sharp")'
    expect_exit 2 railyard topology hopper-1-roce --set fabric.sharp=on
    expect_text err "SHARP needs InfiniBand"
}

run_tests
