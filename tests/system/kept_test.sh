#!/usr/bin/env bash
# What each release wrote still opens whole: its stores, its history export and its sweep folder.
kept=$(cd "$(dirname "$0")/kept" && pwd)
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/system/cloud_calls.sh
source "$RAILYARD_SOURCE/tests/system/cloud_calls.sh"

readonly releases=("$kept"/[0-9]*/)

compare() {
    PYTHONPATH=$kept/../store python3 -B "$kept/compare.py" "$@" || fail "the $2 of $1 has changed"
}

# resume STORE
resume() {
    mkdir -m 700 "$RAILYARD_STATE"
    gzip -dc "$1" >"$RAILYARD_STATE/testbed.db"
    cloud_up --listen 127.0.0.1:0
    expect_text err resumed
}

test_a_store_opens_whole_and_goes_on_working() {
    local release subnet
    for release in "${releases[@]}"; do
        resume "$release/site.db.gz"
        compare "$release" site
        expect_exit 0 railyard apply - <<<'jobs: [{kind: write, from: vm-0, to: vm-1, size: 1MiB}]'
        # What the release did not store reads back with its default.
        ibm_ok GET instances
        expect_json answer '.instances | length > 0 and all(.threads_per_core == 2 and .software_attachments == [])'
        ibm_ok GET volumes
        expect_json answer '.volumes | any(.operating_system.architecture == "amd64")'
        # Claims, references and quotas still hold.
        ibm_ok GET subnets
        subnet=$(jq -r '.subnets[0].id' answer)
        ibm_ok GET "subnets/$subnet/reserved_ips"
        mv answer taken
        ibm_ok POST "subnets/$subnet/reserved_ips" '{}'
        expect_json taken "all(.reserved_ips[]; .address != $(jq .address answer))"
        [[ $(ibm DELETE "subnets/$subnet") == 409 ]] || fail "a subnet in use was deleted"
        ibm_ok POST vpcs '{}'
        [[ $(ibm POST vpcs '{}') == 400 ]] || fail "a third VPC passed a quota of two"
        expect_exit 0 railyard down --purge
    done
}

test_a_history_replays_from_its_export_and_from_the_store() {
    local release history
    for release in "${releases[@]}"; do
        resume "$release/site.db.gz"
        railyard history >exported.yaml
        for history in "$release/history.yaml" exported.yaml; do
            expect_exit 0 railyard down --purge
            expect_exit 0 railyard up "$history" --listen 127.0.0.1:0
            compare "$release" replay
        done
        expect_exit 0 railyard down --purge
        expect_exit 0 railyard run "$release/history.yaml" --format json
        expect_json out "(.jobs | length) == $(grep -c '^  - {"name": "[a-z]*", "kind": ' "$release/history.yaml")"
        mv out kept.json
        # These releases named the packet engine in every export, whichever the testbed ran.
        expect_exit 0 railyard run exported.yaml --engine packet --format json
        diff <(jq .jobs kept.json) <(jq .jobs out) || fail "the store and the export of $release hold other jobs"
    done
}

# These releases took any reservation, where a request is now refused.
test_a_history_with_a_reservation_replays() {
    local pool='"reservation_affinity": {"policy": "manual", "pool": [{"id": "any"}]}'
    sed "s/{\"name\": \"login\",/& $pool,/; /^jobs:/,\$d" "$kept/0.1.0-6327b6f/history.yaml" >reserved.yaml
    expect_text reserved.yaml "$pool"
    expect_exit 0 railyard up reserved.yaml --listen 127.0.0.1:0
    expect_exit 0 railyard down --purge
}

# Release 6327b6f took "1:2" for twice the uplinks: each of this store's 2 leaves has 2 nodes and 4 uplinks.
test_a_store_keeps_the_fabric_that_its_ratio_meant() {
    resume "$kept/one-to-two/testbed.db.gz"
    expect_exit 0 railyard down
    cloud_up --listen 127.0.0.1:0
    apply_text '{}'
    expect_json out '.fabric.links == 2 * (2 + 4)'
    railyard history >exported.yaml
    expect_exit 0 railyard down --purge
    expect_exit 0 railyard run exported.yaml --format json
    expect_json out '.fabric.links == 2 * (2 + 4)'
}

test_a_lab_goes_on_where_it_was_left() {
    local release
    for release in "${releases[@]}"; do
        resume "$release/lab.db.gz"
        compare "$release" lab
        expect_exit 1 railyard lab check
        railyard lab solution --format json | jq -r '.commands[]' >solution.sh
        # shellcheck disable=SC1091
        source ./solution.sh >/dev/null
        expect_exit 0 railyard lab check
        expect_exit 0 railyard down --purge
    done
}

test_an_unfinished_sweep_of_this_version_is_finished() {
    local release runs jobs='.jobs | map_values({kind, status, bytes})'
    for release in "${releases[@]}"; do
        rm -rf sweep && cp -r "$release/sweep" .
        runs=(sweep/runs/*)
        mv "${runs[0]}" kept.json
        jq --arg version "$(railyard --version)" '.railyard = ($version | split(" ")[1])' \
            "$release/sweep/grid.json" >sweep/grid.json
        expect_exit 0 railyard sweep --out sweep
        expect_text err "an earlier release made 3 of the 4 runs"
        diff <(jq "$jobs" kept.json) <(jq "$jobs" "${runs[0]}") || fail "$release has other jobs when run again"
    done
}

test_a_sweep_is_reported_and_never_mixes_releases() {
    local release runs
    for release in "${releases[@]}"; do
        rm -rf sweep && cp -r "$release/sweep" .
        compare "$release" sweep
        diff -r "$release/sweep/runs" sweep/runs || fail "reporting changed the runs"
    done
    jq '.railyard = "0.0.1"' "$release/sweep/grid.json" >sweep/grid.json
    compare "$release" sweep
    runs=(sweep/runs/*)
    rm "${runs[0]}"
    expect_exit 2 railyard sweep --out sweep
    expect_text err "Railyard 0.0.1 began the sweep"
}

run_tests
