#!/usr/bin/env bash
# Seeded faults on a soft testbed: what the stock tools saved must give the findings of the testbed itself.
# TRIALS and TRIALS_SEED choose the trials; scripts/diagnose-trials runs 100.
# shellcheck source=tests/system/ib_tools.sh
source "$(dirname "$0")/ib_tools.sh"

readonly trials=${TRIALS:-3} trials_per_fabric=20
readonly listings=(ibnetdiscover iblinkinfo 'iblinkinfo -l')
readonly sweeps=(ibqueryerrors 'ibqueryerrors -r' 'ibqueryerrors --data --details' 'ibqueryerrors -c -r --data')

# save FILE TOOLS
save() {
    on node0001 sh -c "$2; true"
    mv out "$1"
}

# found JQ_FILTER [FILE...]: the kind and the places of each finding.
found() {
    expect_exit 0 railyard diagnose "${@:2}" --format json
    jq -c "[.findings[] | select($1) | [.kind, (.where | sort)]] | sort" out
}

# Sets `fault` and `repair`. The tools run on node0001, so it keeps its links.
choose_fault() {
    local node link
    printf -v node 'node%04d' $((2 + RANDOM % (nodes - 1)))
    link=$node/$((RANDOM % 8))
    ((RANDOM % 2 == 0)) || link=${uplinks[RANDOM % ${#uplinks[@]}]}
    case $1 in
    0) fault="link: $link, state: down" repair="link: $link, state: up" ;;
    1) fault="link: $link, width: $((1 + RANDOM % 2))x" repair="link: $link, width: 4x" ;;
    2) fault="link: $link, loss: 0.$((1 + RANDOM % 9))%" repair="link: $link, loss: 0" ;;
    3) fault="link: $link, rate: $((100 + RANDOM % 2 * 100))Gb/s" repair="link: $link, rate: 400Gb/s" ;;
    4) fault="link: $link, state: down}, {at: 1us, link: $link, state: up" repair="link: $link, state: up" ;;
    5) fault="switch: spine001, state: down" repair="switch: spine001, state: up" ;;
    esac
}

start_fabric() {
    nodes=$((12 + RANDOM % 5))
    up_afresh superpod --set "fabric.nodes=$nodes" --set fabric.radix=16
    save fabric.txt ibnetdiscover
    mapfile -t uplinks < <(awk -F'[]["]' '/^(Switch|Ca)/ { name = $4 } name ~ /^leaf/ && /^\[.*"S-/ { print name "/" $2 }' fabric.txt)
    ((${#uplinks[@]} > 0)) || fail "the fabric has no uplinks"
}

test_saved_output_gives_the_findings_of_the_live_testbed() {
    local job='{kind: alltoall, size: 64MiB}' same=0 named=0 alone=0 trial tools live saved
    RANDOM=${TRIALS_SEED:-1}
    for ((trial = 0; trial < trials; trial++)); do
        ((trial % trials_per_fabric)) || start_fabric
        tools="${listings[RANDOM % 3]}; ${sweeps[RANDOM % 4]}; ibqueryerrors --counters"
        choose_fault $((trial % 6))

        save before.txt "ibqueryerrors -k -K >/dev/null; $tools"
        apply_text "jobs: [$job]"
        save healthy.txt "$tools"
        expect_exit 0 railyard diagnose healthy.txt --fail-on faults
        [[ $(found .fault before.txt healthy.txt) == '[]' ]] || fail "a healthy fabric has a fault: $(cat out)"

        apply_text "events: [{$fault}]"
        # A job fails when its link is down.
        railyard apply - <<<"jobs: [$job]" >out || (($? == 1))
        save after.txt "$tools"
        live=$(found true)
        saved=$(found true before.txt after.txt)
        [[ $live == '[]' ]] || named=$((named + 1))
        [[ $(found .fault after.txt | jq -c 'map(.[0]) | unique') != "$(found .fault | jq -c 'map(.[0]) | unique')" ]] ||
            alone=$((alone + 1))
        if [[ $live == "$saved" ]]; then
            same=$((same + 1))
        else
            echo "trial $trial, {$fault}, $tools: live $live, saved $saved"
        fi
        apply_text "events: [{$repair}]"
    done
    expect_exit 0 railyard down --purge
    echo "Of $trials faults, $named gave findings. Two snapshots gave the same findings for $same, and one the same kinds of fault for $alone."
    ((100 * same >= 95 * trials && 100 * alone >= 95 * trials && 100 * named >= 90 * trials)) || fail "too few agree"
}

test_a_hot_spot_is_found_in_saved_counters_and_perfquery_agrees() {
    up_afresh superpod --set fabric.nodes=4
    apply_text 'jobs: [{kind: write, from: "node[0001-0003]", to: node0004, size: 64MiB}]'
    save saved.txt 'ibnetdiscover; ibqueryerrors; ibqueryerrors --counters'
    [[ $(found true saved.txt) == '[["hot_spot",["leaf001/4","node0004/0"]]]' ]] || fail "no hot spot in $(cat out)"
    apply_text '{jobs: [{kind: write, from: node0001, to: node0002, size: 64MiB}], events: [{link: node0002/0, loss: 1%}]}'
    # shellcheck disable=SC2016 # the node's shell expands it
    save saved.txt 'ibnetdiscover -p; for lid in $(ibnetdiscover -p | awk "/^CA.*node0002 mlx5_0. - / { print \$2 }"); do perfquery $lid; perfquery -x $lid; done'
    [[ $(found .fault saved.txt) == '[["lossy_link",["leaf001/2","node0002/0"]]]' ]] || fail "no lossy link in $(cat out)"
    save saved.txt "ibnetdiscover; pdsh -R exec -w 'node[0001-0004]' railyard-rsh %h perfquery"
    [[ $(found .fault saved.txt) == '[["lossy_link",["leaf001/2","node0002/0"]]]' ]] || fail "pdsh's output gave $(cat out)"
    save before.txt 'iblinkinfo --switches-only'
    apply_text 'events: [{link: node0002/3, state: down}]'
    save after.txt 'iblinkinfo --switches-only'
    [[ $(found .fault before.txt after.txt) == '[["link_down",["leaf004/2","node0002/3"]]]' ]] || fail "switches alone gave $(cat out)"
    expect_exit 0 railyard down --purge
}

run_tests
