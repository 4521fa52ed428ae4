#!/usr/bin/env bash
# The stock InfiniBand diagnostics against a live testbed.
built=${RAILYARD:-}
# shellcheck source=tests/system/ib_tools.sh
source "$(dirname "$0")/ib_tools.sh"

cat >site.yaml <<'END'
fabric: {preset: superpod, nodes: 64}
networks: [{name: blue, nodes: "node[0063-0064]", prefix: 10.0.0.0/9}]
END

tool() { on node0001 "$@"; }

refused() {
    local status=0
    timeout 10 "$RAILYARD" exec node0001 -- "$@" >out 2>err || status=$?
    ((status != 0 && status != 124)) || fail "$* exited $status: $(cat out err)"
}

# field NAME: its value in the dotted lines of `out`, the last if there are several.
field() { sed -n "s/^$1:\.*//p" out | tail -1; }

expect_field() {
    [[ $(field "$1") == "$2" ]] || fail "$1 is not $2 in: $(cat out)"
}

# Sets `lid` to that of a node's first NIC, and `leaf` and `port` to the LID and port number at the cable's other end.
locate() {
    on "$1" ibstat mlx5_0 1
    lid=$(sed -n 's/^Base lid: //p' out)
    on "$1" smpquery -D nodeinfo 0,1
    port=$(field LocalPort)
    on "$1" smpquery -D portinfo 0,1 0
    leaf=$(field Lid)
}

# apply STATUS JOB
apply() {
    echo "jobs: [{name: job, kind: write, $2}]" >job.yaml
    expect_exit "$1" railyard apply job.yaml --format json
}

test_discovery_agrees_with_the_model() {
    up_afresh site.yaml
    tool ibstat
    [[ $(grep -c 'State: Active' out) == 8 && $(grep -c 'Rate: 400' out) == 8 ]] || fail "$(cat out)"
    expect_text out "CA type: MT4129"
    railyard topology --format ibnetdiscover >model
    tool ibnetdiscover
    diff <(shape_of model) <(shape_of out)
    tool ibhosts
    [[ $(wc -l <out) == 512 ]] || fail "ibhosts lists $(wc -l <out) adapters"
    tool ibswitches
    [[ $(wc -l <out) == $(grep -c ^Switch model) ]] || fail "ibswitches lists $(wc -l <out) switches"
    tool iblinkinfo
    [[ $(grep -c '4X.*106.25 Gbps Active' out) == $(grep -c '^\[' model) ]] || fail "$(head out)"
    railyard topology - <model >wanted
    railyard topology - <out 2>&1 | diff - wanted
    tool iblinkinfo -l --switches-only
    railyard topology - <out | diff - wanted
    tool sminfo
    expect_text out SMINFO_MASTER
}

test_tables_show_routes_partitions_and_lanes() {
    up_afresh site.yaml
    locate node0064
    tool ibroute "$leaf"
    expect_text out "$(printf '0x%04x %03d' "$lid" "$port")"
    expect_text out "$(printf '0x%04x 000' "$leaf")"
    tool smpquery nodedesc "$lid"
    expect_text out "node0064 mlx5_0"
    tool smpquery switchinfo "$leaf"
    expect_field LinearFdbCap 49152
    tool smpquery pkeys "$lid"
    grep -Eq '0: 0x[89a-e]... 0x7fff' out || fail "no partition of its own in: $(cat out)"
    tool smpquery -D pkeys 0
    expect_text out "0: 0xffff 0x0000"
    tool smpquery sl2vl "$lid"
    expect_text out "| 0| 1| 2| 3|"
    tool smpquery vlarb "$lid"
    expect_text out "Low priority"
}

test_traffic_takes_the_path_that_ibtracert_prints() {
    local from hop
    up_afresh site.yaml
    locate node0001
    from=$lid
    locate node0040
    apply 0 "from: node0001, to: node0040, size: 4MiB"
    tool ibtracert "$from" "$lid"
    mapfile -t hops < <(sed -n 's/^\[\([0-9]*\)\] -> .* lid \([0-9]*\)-.*/\1 \2/p' out)
    ((${#hops[@]} == 4)) || fail "not leaf, spine, leaf and node: $(cat out)"
    for hop in "${hops[@]}"; do
        tool perfquery "$from" "${hop% *}"
        (($(field PortXmitData) >= 1 << 20)) || fail "LID $from sent too little: $(cat out)"
        from=${hop#* }
    done
}

test_a_wrong_route_or_port_fails_at_once() {
    up_afresh site.yaml
    locate node0002
    refused smpquery -t 60000 nodeinfo 40000
    refused smpquery -t 60000 -D nodeinfo 0,1,200
    refused smpquery -t 60000 -D nodeinfo "0,1,$port,1"
    refused smpquery portinfo "$leaf" 200
    refused smpquery switchinfo "$lid"
    refused perfquery "$leaf" 200
    refused sminfo "$lid"
    refused ibstat mlx5_8
}

test_an_incast_shows_as_waiting_on_its_path_alone() {
    up_afresh site.yaml
    tool ibqueryerrors --skip-sl
    expect_text out " 0 ports have errors"
    apply 0 'from: "node[0002-0005]", to: node0001, size: 8GiB'
    expect_exit 1 railyard exec node0001 -- ibqueryerrors --skip-sl
    [[ $(grep -c 'port 1: \[PortXmitWait' out) == 4 ]] || fail "not the four senders: $(cat out)"
    expect_text out " 4 ports have errors"
    locate node0006
    tool perfquery "$lid" 1
    expect_field PortXmitWait 0

    locate node0001
    tool perfquery "$leaf" "$port"
    expect_field PortXmitData 4294967295
    tool perfquery -x "$leaf" "$port"
    (($(field PortXmitData) >= 8 << 30)) || fail "32 GiB are more words than: $(cat out)"

    locate node0002
    tool perfquery -r "$lid" 1
    (($(field PortXmitWait) > 0)) || fail "a sender never waited: $(cat out)"
    tool perfquery -x "$lid" 1
    expect_field PortXmitWait 0
    expect_field PortXmitData 0
    apply 0 "from: node0002, to: node0001, size: 4MiB"
    expect_json out '.ports["node0002/0"].xmit_bytes | . >= 4194304 and . < 4400000'
    tool perfquery "$lid" 1
    expect_field PortXmitPkts 1024
    tool perfquery -R "$lid" 1
    tool perfquery "$lid" 1
    expect_field PortXmitPkts 0
}

test_ibportstate_changes_the_link() {
    local job="from: node0002, to: node0003, size: 1GiB"
    up_afresh site.yaml
    locate node0002
    tool ibportstate "$leaf" "$port" query
    expect_text out "Peer PortInfo"
    tool ibportstate "$leaf" "$port" disable
    expect_field PhysLinkState Disabled
    on node0002 ibstat mlx5_0 1
    expect_text out "Physical state: Polling"
    refused smpquery -t 60000 nodeinfo "$lid"
    apply 1 "$job"
    tool ibportstate "$leaf" "$port" enable
    tool ibportstate "$leaf" "$port" reset
    tool perfquery "$leaf" "$port"
    expect_field LinkDownedCounter 2
    tool ibportstate "$leaf" "$port" espeed 4
    apply 0 "$job"
    expect_json out '.jobs.job.gbps | . > 190 and . < 200'
    tool ibportstate "$leaf" "$port" espeed 31
    refused ibportstate "$leaf" "$port" width 8
    tool ibportstate "$leaf" "$port" width 1
    expect_field LinkWidthActive 1X

    expect_exit 0 railyard history
    expect_text out 1x
    expect_exit 0 railyard down
    expect_exit 0 railyard up
    apply 0 "$job"
    expect_json out '.jobs.job.gbps | . > 95 and . < 100'
    tool ibportstate "$leaf" "$port" width 255
    expect_field LinkWidthActive 4X
}

test_programs_reach_the_agents_of_others() {
    up_afresh site.yaml
    locate node0002
    tool ibping -c 1 "$lid"
    expect_text out "100% packet loss"
    "$RAILYARD" exec node0002 -- ibping -S &
    local server=$!
    tool bash -c "until ibping -c 1 $lid | grep Pong; do sleep 0.1; done"
    expect_text out "Pong from node0002"
    kill "$server"
    wait "$server" || true
}

test_agents_match_responses_time_out_and_take_long_messages() {
    up_afresh site.yaml
    tool ibstat
    mapfile -t lids < <(sed -n 's/.*Base lid: //p' out)
    tool python3 - "${lids[0]}" "${lids[1]}" <"$RAILYARD_SOURCE/tests/system/umad_agents.py"
}

test_the_library_exports_all_that_the_distributions_does() {
    exports() { nm -D --defined-only "$1" | awk '/@@/ { print $3 }' | sort; }
    exports "$(ldd "$(command -v ibstat)" | awk '/libibumad/ { print $3 }')" >theirs
    exports "$(dirname "$built")/soft/libibumad.so.3" >ours
    [[ -s theirs && -z $(comm -23 theirs ours) ]] || fail "missing: $(comm -23 theirs ours)"
}

test_a_roce_fabric_has_adapters_and_no_subnet() {
    up_afresh hopper-1-roce --set fabric.nodes=4
    tool ibstat mlx5_0
    expect_text out "Link layer: Ethernet"
    refused ibnetdiscover
}

run_tests
