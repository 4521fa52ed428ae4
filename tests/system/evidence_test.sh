#!/usr/bin/env bash
# `railyard diagnose` on the saved output of ibqueryerrors and perfquery, in the layouts of infiniband-diags' source.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

railyard topology superpod --set fabric.nodes=4 --format ibnetdiscover >fabric.txt
leaf=$(sed -n 's/^Switch.*"S-0*\([0-9a-f]*\)".*"leaf001".*/0x\1/p' fabric.txt)
lid=$(sed -n 's/^Switch.*"leaf001".* lid \([0-9]*\).*/\1/p' fabric.txt)

# sweep ['PORT: COUNTERS'...]: what ibqueryerrors prints for leaf001.
sweep() {
    local line
    (($# == 0)) || echo "Errors for $leaf \"leaf001\""
    for line; do echo "   GUID $leaf port $line"; done
    printf '\n## Summary: 44 nodes checked, 1 bad nodes found\n##          500 ports checked, %d ports have errors beyond threshold\n' $#
    printf '## Thresholds: [SymbolErrorCounter = 0][PortRcvErrors = 0]\n## Suppressed:%s\n' "${suppressed:-}"
}

# query PORT NAME=VALUE...: what perfquery prints for it.
query() {
    local field
    echo "# Port ${extended:-}counters: Lid $lid port $1 (CapMask: 0x1300)"
    for field in "${@:2}"; do echo "${field/=/:..........}"; done
}

# gives CONDITION FILE...
gives() {
    expect_exit 0 railyard diagnose "${@:2}" --format json
    expect_json out "def said(words): any(.notes[], .not_examined[], .findings[].evidence; contains(words));
        def only(kind; age): [.findings[] | [.kind, .age]] == [[kind, age]]; $1"
}

test_errors_are_found_beside_a_dump_in_any_order_or_in_one_file() {
    local found='only("lossy_link"; "unknown") and .findings[0].where == ["node0002/0", "leaf001/2"]'
    sweep '2: [SymbolErrorCounter == 67]' >errors.txt
    gives "$found"' and said("67 errors (SymbolErrorCounter).")' errors.txt fabric.txt
    { cat fabric.txt && echo 'root@host:~# ibqueryerrors' && cat errors.txt; } >both.txt
    gives "$found"' and [.examined[].tool] == ["ibnetdiscover", "ibqueryerrors"] and said("root@host")' - <both.txt
    gives 'only("lossy_link"; "unknown") and .findings[0].where == ["leaf001/2"] and said("iblinkinfo")' errors.txt
}

test_wrapped_quoted_and_old_output_is_read() {
    sweep '2: [PortXmitWait == 12345] [PortXmitDiscards == 1] [SymbolErrorCounter == 1234]' >long.txt
    fold -w 112 long.txt | sed 's/== 1234]/== 12\n34]/; s/$/\r/' >wrapped.txt
    gives 'said("1,234 errors")' wrapped.txt
    fold -s -w 72 long.txt | sed 's/^/> /' >mail.txt
    gives 'said("1,234 errors")' mail.txt
    cat fabric.txt long.txt | sed 's/^/> /' >mail.txt
    gives '.findings[0].where == ["node0002/0", "leaf001/2"]' mail.txt
    query 2 LinkRecovers=3 XmtData=5 VL15Dropped=2 >old.txt
    gives 'only("lossy_link"; "unknown") and said("3 bursts") and said("no rule judges: VL15Dropped")' old.txt
}

test_link_info_names_the_far_end_and_what_the_link_could_be() {
    sweep '2: [PortXmitWait == 9]
       Link info:      7   2[  ] ==( 1X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000021     9    1[  ] "h" (Could be 4X )' >link.txt
    gives 'only("degraded_link"; null) and (.findings[0].where | sort) == ["h/1", "leaf001/2"] and said("200 Gb/s")' link.txt
}

test_waiting_alone_is_no_fault_and_no_findings_says_what_was_examined() {
    sweep '2: [PortXmitWait == 4000000000]' >wait.txt
    expect_exit 0 railyard diagnose fabric.txt wait.txt --fail-on any
    expect_text out "No findings in what was examined"
    expect_text out "4,000,000,000"
    expect_text out "ibqueryerrors --counters"
}

test_two_snapshots_give_what_changed() {
    sweep '2: [SymbolErrorCounter == 60]' '3: [SymbolErrorCounter == 5]' >before.txt
    touch -d '1 hour ago' before.txt
    sweep '2: [SymbolErrorCounter == 67]' '3: [SymbolErrorCounter == 5]' >after.txt
    local found='only("lossy_link"; "between_snapshots") and said("counted 7 errors") and said("Old errors did not rise")'
    gives "$found" fabric.txt before.txt after.txt
    gives "$found" after.txt fabric.txt before.txt
    { sweep && sweep '4: [LinkDownedCounter == 2]'; } >two.txt
    gives 'only("link_down"; "between_snapshots")' two.txt
    { suppressed=' LinkDownedCounter' sweep && sweep '4: [LinkDownedCounter == 2]'; } >two.txt
    gives 'only("link_down"; "unknown") and said("suppressed")' two.txt
}

test_sweeps_of_two_planes_are_not_two_snapshots() {
    { sweep '2: [SymbolErrorCounter == 67]' && leaf=0x99 sweep '1: [PortXmitWait == 5]'; } >planes.txt
    gives 'only("lossy_link"; "unknown")' planes.txt
    { sweep '2: [SymbolErrorCounter == 67]' && sweep; } | sed 's/44 nodes/1 nodes/' >nodes.txt
    gives 'only("lossy_link"; "unknown")' nodes.txt
    { sweep '2: [SymbolErrorCounter == 67]' && sweep; } >cleared.txt
    gives '.findings == [] and said("cleared")' cleared.txt
}

test_two_tools_at_one_time_are_not_two_snapshots() {
    { sweep '2: [SymbolErrorCounter == 67]' && query 2 SymbolErrorCounter=67; } >same.txt
    gives 'only("lossy_link"; "unknown")' fabric.txt same.txt
}

# gather A B: two hosts' outputs as pdsh prints them, with their lines in turn.
gather() {
    paste -d '\n' <(printf '%s\n' "$1" | sed 's/^/a: /') <(printf '%s\n' "$2" | sed 's/^/b: /')
}

test_counters_from_pdsh_and_clush_are_read_by_host() {
    local file
    gather "$(query 2 SymbolErrorCounter=60 PortRcvErrors=0)" "$(query 3 SymbolErrorCounter=5 PortRcvErrors=0)" >before.txt
    gather "$(query 2 SymbolErrorCounter=67 PortRcvErrors=0)" "$(query 3 SymbolErrorCounter=5 PortRcvErrors=0)" | sort -s -r -k1,1 >after.txt
    echo 'b: perfquery: iberror: failed: perfquery' >>after.txt
    gives 'only("lossy_link"; "between_snapshots") and .findings[0].where == ["node0002/0", "leaf001/2"]
        and said("counted 7 errors") and said("line 7 \"perfquery: iberror")
        and [.examined[1, 2] | [.host, .first_line, .last_line]] == [["a", 1, 5], ["b", 2, 6]]' fabric.txt before.txt after.txt
    sed '4s/5$/x/' before.txt >damaged.txt
    expect_exit 2 railyard diagnose damaged.txt
    expect_text err "damaged.txt:4: expected a whole number"

    # One LID on two subnets, and one fabric that two hosts swept at once, are not two snapshots.
    gather "$(query 1 PortRcvErrors=9)" "$(query 1 PortRcvErrors=0)" >subnets.txt
    gives "only(\"lossy_link\"; \"unknown\") and .findings[0].where == [\"a: lid $lid/1\"]" subnets.txt
    gather "$(sweep '2: [SymbolErrorCounter == 67]')" "$(sweep '2: [SymbolErrorCounter == 67]')" >pdsh.txt
    dshbak pdsh.txt >dshbak.txt
    sed 's/^-//' dshbak.txt >clush.txt
    for file in pdsh.txt dshbak.txt clush.txt; do
        gives 'only("lossy_link"; "unknown") and (said("could not be read") | not)' fabric.txt "$file"
    done
}

test_a_sum_that_rises_is_not_explained_by_old_errors() {
    { query 255 PortRcvErrors=5 && query 3 PortRcvErrors=5; } >before.txt
    { query 255 PortRcvErrors=900 && query 3 PortRcvErrors=5; } >after.txt
    gives 'only("lossy_link"; "between_snapshots") and said("is 895 over all its ports")' before.txt after.txt
    { query 255 PortRcvErrors=900 && query 3 PortRcvErrors=900; } >after.txt
    gives 'only("lossy_link"; "between_snapshots") and said("counted 895 errors")' before.txt after.txt
}

test_a_scenario_may_quote_the_tools() {
    {
        echo '# 8589934592 2147483648 float sum -1 50429 170.34 330.03 0 50429 170.34 330.03 0'
        echo 'description: |' && sweep | sed 's/^/  /'
        echo 'fabric: {preset: superpod, nodes: 4}'
        echo 'events: [{link: node0002/0, width: 1x}]'
    } >quoting.yaml
    gives '[.findings[].kind] == ["degraded_link"] and .examined == null' quoting.yaml
}

test_any_key_of_a_scenario_starts_yaml_and_other_words_do_not() {
    local key
    for key in $(railyard schema | jq -r '.properties | keys[]') note; do
        expect_exit 2 railyard diagnose - <<<"$key: it is: slow"
        if [[ $key == note ]]; then expect_text err "text of no kind"; else expect_text err "bad YAML"; fi
    done
}

test_counters_that_stop_are_cleared_or_wrap() {
    { query 2 SymbolErrorCounter=65535 && query 2 SymbolErrorCounter=65535; } >two.txt
    gives 'only("lossy_link"; "unknown") and said("stopped at its limit")' two.txt
    { query 2 SymbolErrorCounter=65000 && query 2 SymbolErrorCounter=4; } >two.txt
    gives 'only("lossy_link"; "between_snapshots") and said("counted 4 errors") and said("cleared")' two.txt
    # 2^32 - 4294967000 + 704 = 1000.
    { query 2 PortRcvErrors=1 PortRcvPkts=4294967000 && query 2 PortRcvErrors=11 PortRcvPkts=704; } >two.txt
    gives 'said("10 errors (PortRcvErrors) in 1,000 packets") and said("wrapped")' two.txt
}

# 10^13 words are 3.2 * 10^14 bits, in which a rate of 10^-12 allows 320 errors.
test_errors_are_weighed_only_against_the_traffic_of_the_same_time() {
    extended='extended ' query 2 PortRcvData=10000000000000 PortRcvPkts=10000000000 >traffic.txt
    sweep '2: [SymbolErrorCounter == 300]' >before.txt
    sweep '2: [SymbolErrorCounter == 310]' >after.txt
    gives '.findings == [] and said("within the allowed")' fabric.txt traffic.txt before.txt
    gives 'only("lossy_link"; "between_snapshots")' fabric.txt traffic.txt before.txt after.txt
}

test_errors_outside_the_listed_cables_are_not_lost() {
    sweep '30: [LinkDownedCounter == 1]' >down.txt
    gives 'only("link_down"; "unknown") and .findings[0].where == ["leaf001/30"] and said("is down")' fabric.txt down.txt
    { lid=4000 query 1 PortRcvErrors=5 && query 255 LinkDownedCounter=9; } >other.txt
    gives '[.findings[].kind] == ["lossy_link", "link_down"] and said("one fabric?")' fabric.txt other.txt
}

test_a_cable_that_a_later_listing_lacks_is_down() {
    local mixed=$RAILYARD_SOURCE/tests/fuzz/inputs/evidence/mixed
    gives '[.examined[].tool] == ["ibnetdiscover", "perfquery", "iblinkinfo", "ibqueryerrors"]
        and ([.findings[] | [.kind, .where[0]]] | contains([["link_down", "b/0"], ["degraded_link", "a/0"]]))' "$mixed"
}

# links NAME EVENTS: NAME.net is ibnetdiscover's listing after the events, and NAME.rows a few of iblinkinfo's rows.
links() {
    local port state
    echo "{fabric: {preset: superpod, nodes: 4}, events: [$2]}" | railyard topology - --format ibnetdiscover >"$1.net"
    echo "Switch: $leaf leaf001:" >"$1.rows"
    for port in 2 3 4; do
        state="4X 106.25 Gbps Active/  LinkUp)==>  10$port    1[  ] \"node000$port mlx5_0\""
        [[ $2 != *"node000$port/0, state: down"* ]] || state='   Down/ Polling)==>   [  ] ""'
        echo "   $lid    ${port}[  ] ==( $state ( )"
    done >>"$1.rows"
}

test_a_cable_that_went_down_is_found_whatever_else_changed() {
    local files
    links one '{link: node0002/0, state: down}'
    links other '{link: node0003/0, state: down}'
    for files in {one.net,one.rows,fabric.txt}' other.'{net,rows}; do
        # shellcheck disable=SC2086 # two names
        gives 'only("link_down"; null) and any(.findings[0].where[]; . == "leaf001/3")' $files
    done
    links dead '{switch: leaf002, state: down}'
    gives 'only("link_down"; null) and .findings[0].where[0] == "node0003/0"' fabric.txt dead.net other.net
}

test_listings_in_the_wrong_order_are_reversed_or_remarked_on() {
    links narrow '{link: node0002/0, width: 1x}'
    links sound ''
    touch -d '1 hour ago' sound.net
    gives 'only("degraded_link"; null) and said("last to first")' narrow.net sound.net
    touch -d '2 hours ago' narrow.net
    gives '.findings == [] and said("taken for a repair")' narrow.net sound.net
}

test_damaged_output_is_refused_with_its_line() {
    printf '<!DOCTYPE html>\n<script>a = {jobs: b ? c : d}</script>\n' >page.html
    expect_exit 2 railyard diagnose page.html
    expect_text err "is a web page"
    sweep '2: [SymbolErrorCounter == 6' >cut.txt
    expect_exit 2 railyard diagnose cut.txt
    expect_text err "cut.txt:2: expected a counter"
    query 2 SymbolErrorCounter=6 | tail -1 >bare.txt
    expect_exit 2 railyard diagnose bare.txt
    expect_text err "bare.txt:1: these counters are of no known port"
    query 2 SymbolErrorCounter=6 | grep -H . | cat fabric.txt - >grep.txt
    expect_exit 2 railyard diagnose grep.txt
    expect_text err "this line counts errors"
    sweep '2: [SymbolErrorCounter == 6]' | grep '^##' >summary.txt
    expect_exit 2 railyard diagnose summary.txt
    expect_text err "none is listed"
    expect_exit 2 railyard diagnose superpod fabric.txt
    expect_text err "is a design"
    for _ in {0..64}; do sweep; done >many.txt
    expect_exit 2 railyard diagnose many.txt
    expect_text err "at most 64 runs"
}

run_tests
