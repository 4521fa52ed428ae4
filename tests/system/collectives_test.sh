#!/usr/bin/env bash
# Collectives and training jobs through `railyard run`.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# scenario NODES KEYS: one job, named j.
scenario() {
    printf 'fabric: {preset: superpod, nodes: %s}\njobs:\n  - {name: j, %s}\n' "$1" "$2" >s.yaml
}

# run_job NODES KEYS [OPTION...]
run_job() {
    scenario "$1" "$2"
    expect_exit 0 railyard run s.yaml --format json "${@:3}"
}

# refuses KEYS TEXT
refuses() {
    scenario 2 "$1"
    expect_exit 2 railyard run s.yaml
    expect_text err "s.yaml:3:"
    expect_text err "$2"
}

test_a_sweep_has_a_row_for_each_size() {
    run_job 4 'kind: all_reduce, size: 8..9GiB, factor: 1024, count: 2'
    expect_json out '.jobs.j.rows | map(.size_bytes) == [8, 8192, 8388608, 8589934592]'
    expect_json out '.jobs.j | (2 * (.rows | map(.time_us) | add) - .time_us | fabs) < 0.01'
    expect_json out '.jobs.j | .ranks == 32 and (.busbw_gbs / .algbw_gbs - 2 * 31 / 32 | fabs) < 1e-6'
    expect_exit 0 railyard run s.yaml
    expect_text out "# Avg bus bandwidth"
    grep -Eq '^ +8192 +2048 +float +sum +-1 ' out || fail "no row for 8 KiB in: $(cat out)"
}

test_auto_takes_a_tree_when_small_and_a_ring_when_large() {
    run_job 4 'kind: all_reduce, size: 8..8GiB'
    expect_json out '.jobs.j.rows[0] | .algorithm == "tree" and .protocol == "LL"'
    expect_json out '.jobs.j | .algorithm == "ring" and .protocol == "Simple" and .busbw_gbs < 400'
}

test_one_node_uses_only_nvlink() {
    run_job 1 'kind: all_reduce, size: 8GiB'
    expect_json out '.jobs.j.algorithm == "nvls" and .jobs.j.busbw_gbs > 450 and .ports == {}'
    run_job 1 'kind: all_reduce, size: 8GiB, gpus_per_node: 1'
    expect_json out '.jobs.j.status == "ok" and .jobs.j.busbw_gbs == 0'
}

# Measured on H200s at 8 GiB (stas00/ml-engineering, network/README.md): NVLS beats the ring from five GPUs on.
test_auto_takes_nvls_from_five_gpus() {
    local gpus gbs=([4]=363.3 414.2 435.6 460.0 473.1)
    for gpus in "${!gbs[@]}"; do
        run_job 1 "kind: all_reduce, size: 8GiB, gpus_per_node: $gpus"
        expect_json out ".jobs.j | (.busbw_gbs / ${gbs[gpus]} - 1 | fabs) < 0.03 and (.algorithm == \"nvls\") == ($gpus > 4)"
    done
}

# On four nodes at 256 KiB, NCCL expects 40% of an LL tree's 10.2 GB/s: 99 us in all, against 69 us for LL128.
# Without that correction LL would win, at 61 us against 68 us.
test_auto_expects_less_of_a_tree_at_middle_sizes() {
    run_job 4 'kind: all_reduce, size: 256KiB'
    expect_json out '.jobs.j | .algorithm == "tree" and .protocol == "LL128"'
}

# Measured on H100s from 32 MiB to 512 MiB (xxrjun/nccl-tests-cluster).
test_sendrecv_in_a_node_takes_more_channels_as_it_grows() {
    local near='[[.jobs.j.rows[].busbw_gbs], .measured] | transpose | all(.[0] / .[1] - 1 | fabs < 0.1)'
    run_job 1 'kind: sendrecv, size: 32MiB..512MiB'
    expect_json out ".measured = [79.5, 81.6, 161.4, 295.9, 354.7] | $near"
    run_job 1 'kind: sendrecv, size: 32MiB..512MiB, gpus_per_node: 4'
    expect_json out ".measured = [148.5, 156.7, 161.8, 297.4, 354.6] | $near"
}

# Rank 11 is the fourth GPU of the second node. Acknowledgements go the other way, and are few.
test_data_starts_or_ends_at_the_root() {
    local root='.ports["node0002/3"]'
    run_job 4 'kind: broadcast, size: 1GiB, root: 11'
    expect_json out "$root | .xmit_bytes > 134e6 and .rcv_bytes < 2e6"
    run_job 4 'kind: reduce, size: 1GiB, root: 11'
    expect_json out "$root | .rcv_bytes > 134e6 and .xmit_bytes < 2e6"
    expect_json out '.jobs.j | .rows[0].root == 11 and .busbw_gbs == .algbw_gbs'
    run_job 4 'kind: gather, size: 1GiB, root: 11'
    expect_json out ".jobs.j.bytes == 805306368 and $root.rcv_bytes > 805306368 and .jobs.j.busbw_gbs < 50 * 31 / 24"
    run_job 4 'kind: scatter, size: 1GiB, root: 11'
    expect_json out ".jobs.j.bytes == 805306368 and $root.xmit_bytes > 805306368 / 8"
    refuses 'kind: reduce, size: 8, root: 16' "ranks are 0 to 15"
    refuses 'kind: all_reduce, size: 8, root: 1' 'unknown key "root"'
    refuses 'kind: training, compute: 1ms, collectives: [{kind: alltoall, size: 8, root: 1}]' 'has no "root"'
}

test_a_job_uses_as_many_rails_as_gpus() {
    run_job 2 'kind: alltoall, size: 1MiB, gpus_per_node: 2'
    expect_json out '.ports | keys == ["node0001/0", "node0001/1", "node0002/0", "node0002/1"]'
}

test_an_algorithm_that_a_collective_lacks_gives_way() {
    run_job 2 'kind: all_gather, size: 1MiB, algorithm: Tree'
    expect_json out '.jobs.j.algorithm == "ring"'
}

test_uneven_nodes_run_every_collective() {
    local kind engine
    railyard topology superpod --format ibnetdiscover | sed -E 's/node0001 (mlx5_[5-7])/spare \1/' >uneven.dump
    for kind in all_reduce all_gather alltoall broadcast sendrecv; do
        printf 'fabric: {import: uneven.dump}\njobs: [{name: j, kind: %s, size: 1MiB, nodes: "%s"}]\n' \
            "$kind" 'spare,node[0001-0002]' >s.yaml
        for engine in flow packet; do
            expect_exit 0 railyard run s.yaml --format json --engine "$engine"
            expect_json out '.jobs.j | .ranks == 3 + 5 + 8 and .bytes > 0'
        done
    done
}

test_a_collective_does_not_cross_networks() {
    scenario 4 'kind: alltoall, size: 1MiB'
    echo 'networks: [{name: blue, nodes: "node[0001-0002]", prefix: 10.0.0.0/9}]' >>s.yaml
    expect_exit 1 railyard run s.yaml --format json
    expect_json out '.jobs.j.status == "unreachable"'
}

test_mistakes_are_named() {
    refuses 'kind: all_reduce, size: 1GiB..8' 'runs backwards'
    refuses 'kind: all_reduce, size: 8..' 'size'
    refuses 'kind: all_reduce, size: 0..8' 'is not from'
    refuses 'kind: permutation, size: 8..16' 'only a collective'
    refuses 'kind: all_reduce, size: 8, factor: 4' 'needs a range'
    refuses 'kind: all_reduce, size: 8, algorithm: rign' 'did you mean "ring"'
    refuses 'kind: all_reduce, size: 8, qps: 129' 'at most 128'
    refuses 'kind: training, compute: 1ms, collectives: []' 'list at least one'
    refuses 'kind: training, compute: 1ms, collectives: [{kind: all_reduce}]' 'needs the key "size"'
    refuses 'kind: training, compute: 1ms, collectives: [{kind: write, size: 8}]' 'unknown collective'
}

run_tests
