#!/usr/bin/env bash
# Planes and wirings on a live testbed: the stock tools, and the same fabric from the store and the history.
# shellcheck source=tests/system/ib_tools.sh
source "$(dirname "$0")/ib_tools.sh"

# Ends with the replay running. The fabric grows first, so that the history has more than the design to repeat.
expect_rebuilt() {
    up_afresh - <<<"fabric: {rails: 4, radix: 8, nodes: 6, grow_to: 12, $1}"
    apply_text 'events: [{at: 0, grow: 12}]'
    railyard topology --format json >first
    expect_json first '.nodes | length == 12'
    railyard history >session.yaml
    expect_exit 0 railyard down
    expect_exit 0 railyard up --listen 127.0.0.1:0
    railyard topology --format json | diff first - || fail "the store gave another fabric"
    up_afresh session.yaml
    railyard topology --format json | diff first - || fail "the history gave another fabric"
}

test_racks_under_oversubscribed_spines() {
    expect_rebuilt 'wiring: top-of-rack, oversubscription: {spine: 2}'
    railyard topology --format ibnetdiscover >model
    on node0001 ibnetdiscover
    diff <(shape_of model) <(shape_of out)
}

test_each_plane_is_a_subnet_with_its_own_manager() {
    local hca
    expect_rebuilt 'planes: 2'
    for hca in mlx5_0 mlx5_3; do
        on node0001 ibnetdiscover -C $hca
        shape_of out >>found
        [[ $(grep -c ^Ca out) == 24 ]] || fail "$hca finds $(grep -c ^Ca out) adapters"
        on node0001 sminfo -C $hca
        expect_text out SMINFO_MASTER
        cut -d, -f1 out >>managers
        on node0001 saquery -C $hca NodeRecord
        [[ $(grep -c 'Channel Adapter' out) == 24 ]] || fail "$hca's administrator knows: $(cat out)"
    done
    [[ $(sort -u managers | wc -l) == 2 ]] || fail "the planes share a manager: $(cat managers)"
    railyard topology --format ibnetdiscover >model
    diff <(shape_of model) <(sort found)
    command -v opensm >/dev/null || return 0
    on node0002 env OSM_CACHE_DIR="$PWD" OSM_TMP_DIR="$PWD" opensm -f /dev/null
    expect_text out 'Error from osm_opensm_bind'
    expect_text err 'each plane keeps its built-in manager'
}

run_tests
