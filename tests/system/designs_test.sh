#!/usr/bin/env bash
# Oversubscription by tier, wiring and planes. Expected rates are link arithmetic.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

# Two PODs of two SUs, with 8 node ports a leaf. A link carries 1 MB/s, so that latency counts for nothing,
# and 99% of it is payload. `near` takes MB/s or Mb/s, and `wire` is a ring's rate with its protocol's flags.
readonly small='rails: 4, radix: 16, nodes: 32, sus_per_pod: 2, link: 8Mb/s'
# shellcheck disable=SC2016 # jq's variable
readonly near='def near($x): 1000 * . / $x | . > 0.96 and . < 1.01;
    def wire: .busbw_gbs / {Simple: 1, LL128: (15 / 16), LL: 0.5}[.protocol];'

# runs STATUS KEYS JOBS CONDITION
runs() {
    rm -rf run
    on_both_engines "$1" "$near $4" --out run <<<"{fabric: {$small, $2}, jobs: [$3]}"
}

readonly ring='{name: ring, kind: all_reduce, algorithm: ring, size: 1920KiB}'
readonly alltoall='{name: all, kind: alltoall, size: 128KiB, after: ring}'

# A ring fills each of 4 NICs. An all-to-all sends 124 of a GPU's 127 parts through its NIC.
test_non_blocking_designs_give_collectives_the_rate_of_the_nics() {
    local keys
    for keys in 'wiring: rail-only' 'wiring: top-of-rack' 'planes: 2'; do
        runs 0 "$keys" "$ring, $alltoall" '(.jobs.ring | wire | near(4 * 0.99)) and
            (.jobs.all.busbw_gbs | near(0.99 * 127 / 124)) and .findings == []'
    done
}

# With one uplink a leaf, each rail's ring has its own, but a rack's four rings share one.
test_top_of_rack_rings_feel_oversubscription() {
    local in_pod='{name: ring, kind: all_reduce, algorithm: ring, size: 1MiB, nodes: "node[0001-0016]"}'
    runs 0 'oversubscription: 8' "$in_pod" '.jobs.ring | wire | near(4 * 0.99)'
    runs 0 'oversubscription: {leaf: 8}, wiring: top-of-rack' "$in_pod" '.jobs.ring | wire | near(0.99)'
}

# A POD has 8 uplinks, and static routes to a node's 4 NICs share one. So the shift by D nodes lasts as long as
# 4 * ceil(min(D, 32 - D) / 8) messages, which is 184 in all instead of 31.
test_oversubscribed_spines_slow_only_what_leaves_a_pod() {
    local inside='{name: inside, kind: alltoall, size: 64KiB, nodes: "node[0001-0016]"}'
    runs 0 'oversubscription: {leaf: 1, spine: 8}' "$inside, ${alltoall/ring/inside}" \
        '(.jobs.inside.busbw_gbs | near(0.99 * 63 / 60)) and (.jobs.all.busbw_gbs | near(0.99 * 127 / 124 * 31 / 184))'
}

test_a_cross_rail_write_takes_the_designs_path_or_fails_with_the_cause() {
    local write='{name: w, kind: write, from: node0001/0, to: node0002/1, size: 256KiB}'
    local keys switches
    while read -r switches keys; do
        runs 0 "$keys" "$write" '.jobs.w.gbps | near(7.92)'
        [[ $(awk -F, '/^(leaf|spine|core)/ && $5 > 262144' run/ports.csv | wc -l) == "$switches" ]] ||
            fail "with $keys the write does not cross $switches switches"
    done <<END
3 wiring: rail-optimised
1 wiring: top-of-rack
3 planes: 2
END
    runs 1 'planes: 2' "${write/0002\/1/0002/2}" '.jobs.w | .status == "unreachable" and (.reason | test("different planes"))'
    runs 1 'wiring: rail-only' "$write" '.jobs.w | .status == "unreachable" and (.reason | test("rail-only"))'
}

ratios_are() {
    expect_exit 0 railyard plan "${@:2}" --set fabric.nodes=512 --format json
    expect_json out "[.tiers[].oversubscription] == $1"
}

test_one_tier_is_set_and_the_other_stays() {
    echo '{preset: superpod, oversubscription: 2}' >tapered.yaml
    echo 'fabric: {preset: ./tapered.yaml}' >inherits.yaml
    echo 'fabric: {preset: superpod, oversubscription: 2}' >own.yaml
    # Above the leaves the ratio counts from the NICs.
    ratios_are '[2, 8, null]' inherits.yaml --set fabric.oversubscription.spine=4
    ratios_are '[2, 8, null]' own.yaml --set fabric.oversubscription.spine=4
    ratios_are '[1, 4, null]' own.yaml --set 'fabric.oversubscription={spine: "1:4"}'
    expect_exit 2 railyard plan superpod --set fabric.oversubscription.spine=7
    expect_text err 'have no core'
    expect_exit 2 railyard plan superpod --set 'fabric.oversubscription=[1, 7]'
    expect_text err '{leaf: 1, spine: 7}'
}

test_a_rounded_ratio_is_among_the_assumptions() {
    echo "{fabric: {$small}, jobs: [{kind: write, from: node0001, to: node0032, size: 4KiB}]}" >rounded.yaml
    expect_exit 0 railyard run rounded.yaml --set fabric.oversubscription.spine=3 --format json
    expect_json out '.assumptions | any(.text | test("2.67:1 and not 3:1"))'
    expect_exit 0 railyard run rounded.yaml --set fabric.oversubscription.leaf=100 --set fabric.nodes_per_su=8 --format json
    expect_json out '.assumptions | any(.text | test("leaves are oversubscribed 8:1 and not 100:1"))'
    expect_exit 0 railyard run rounded.yaml --set fabric.oversubscription.spine=4 --format json
    expect_json out '.assumptions == []'
}

test_planes_are_whole_and_slurm_sees_racks() {
    expect_exit 0 railyard plan superpod --set fabric.planes=2 --require 'plan.planes == 2' --format json
    expect_json out '.islands == 2 and (.checks | any(.figure == "islands" and .passed))'
    expect_exit 0 railyard topology superpod --set fabric.wiring=top-of-rack --format slurm
    [[ $(grep -c 'Nodes=' out) == 8 ]] || fail "32 nodes are not 8 racks: $(cat out)"
    expect_text out 'Nodes=node[0005-0008]'
    diff <(railyard topology superpod --set fabric.nodes=128 --set fabric.wiring=rail-only --format slurm) \
        <(railyard topology superpod --set fabric.nodes=128 --format slurm)
}

run_tests
