#!/usr/bin/env bash
# `railyard plan` on designs, dumps and the testbed, and JUnit XML. rehearsal_test.sh has the quotas.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

plan_json() {
    expect_exit 0 railyard plan "$@" --format json
}

cable_ends() {
    railyard plan superpod --set "fabric.nodes=$1" --format csv | cut -d, -f1,2 | sort
}

# expect_xml FILE XPATH VALUE
expect_xml() {
    local got
    got=$(xmllint --xpath "$2" "$1") || fail "$1 is not XML: $(cat "$1")"
    [[ $got == "$3" ]] || fail "$2 is $got, not $3, in: $(cat "$1")"
}

# NVIDIA's RA-11333-001, tables 3 and 4, less the four cables of the fabric managers.
test_superpods_have_the_published_switches_and_cables() {
    local nodes switches cables
    while read -r nodes switches cables; do
        plan_json superpod --set "fabric.nodes=$nodes"
        expect_json out "[.tiers[].switches] == $switches and [.tiers[].cables_down] == $cables"
        expect_json out ".oversubscription == ([$nodes / 32, 1] | min) and .bisection_gbps == $nodes * 8 * 400 / 2"
    done <<END
31 [8,4] [248,256]
63 [16,8] [504,512]
95 [24,16] [760,768]
128 [32,16] [1024,1024]
256 [64,32] [2048,2048]
512 [128,128,64] [4096,4096,4096]
2048 [512,512,256] [16384,16384,16384]
END
}

# Each of 16 leaves has 32 NICs and 16 uplinks, which 4 spines share.
test_a_tapered_fabric_and_its_failures() {
    plan_json superpod --set fabric.nodes=64 --set fabric.oversubscription=2
    expect_json out '[.tiers[].oversubscription] == [2, null] and .bisection_gbps == 16 * 16 * 400 / 2'
    expect_json out '.worst_link == {where: ["node0001/0", "leaf001/1"], nodes_cut_off: 0, nics_cut_off: 1, capacity_lost: 0}'
    expect_json out '.worst_switch == {where: ["leaf001"], nodes_cut_off: 0, nics_cut_off: 32, capacity_lost: (1 / 16)}'
    expect_json out '.tiers[1].worst_switch | .nics_cut_off == 0 and .capacity_lost == 1 / 4'
    plan_json fat-tree --set fabric.radix=4
    expect_json out '.worst_link.nodes_cut_off == 1 and .worst_switch.nodes_cut_off == 2'
}

# 100 nodes fill 4 SUs and 500 fill 16. With room to grow, 12 SUs of 8 leaves with 32 uplinks each are all that is new.
test_growth_moves_nothing_only_with_grow_to() {
    plan_json superpod --set fabric.nodes=100 --set fabric.grow_to=500 \
        --set 'networks=[{name: blue, nodes: "node0009,node0002", prefix: 10.128.0.0/9}]'
    expect_json out '.growth | .nodes_added == 400 and .switches_added == 96 and .cables_added == 400 * 8 + 96 * 32'
    expect_json out '.growth | [.cables_moved, .names_changed, .lids_changed, .addresses_changed] == [0, 0, 0, 0]'
    local moved
    moved=$(comm -23 <(cable_ends 100) <(cable_ends 500) | wc -l)
    expect_json out ".growth.without_grow_to | .cables_moved == $moved and .cables_moved > 0"
    expect_json out '.growth.without_grow_to.switches_added == 320 - 48'
}

test_the_cabling_list_has_each_cable_once_and_names_stay_text() {
    railyard topology fat-tree --set fabric.radix=4 --format ibnetdiscover | sed 's/node0001 /=1+1 /' >site.dump
    expect_exit 0 railyard plan site.dump --format csv --out saved
    cmp out saved/cables.csv
    expect_json saved/plan.json '.cables == 48 and .cables_csv == null'
    [[ $(tail -n +2 out | cut -d, -f1,2 | tr , '\n' | sort -u | wc -l) == 96 ]] || fail "$(cat out)"
    [[ $(tail -n +2 out | cut -d, -f3 | uniq -c | xargs) == "16 1 16 2 16 3" ]] || fail "$(cat out)"
    expect_text out 'node0002/0,leaf001/2,1,4xNDR,400,up,0x'
    ! grep -q '^"\?=' out || fail "a formula: $(cat out)"
}

test_requirements_decide_the_exit_status() {
    expect_exit 0 railyard plan design-review
    expect_exit 1 railyard plan design-review --set fabric.oversubscription=2 --format junit --out gate
    cmp out gate/junit.xml
    expect_xml out 'string(//testcase[failure][1]/@name)' 'plan.oversubscription <= 1'
    expect_xml out 'string(//testcase[skipped]/@name)' 'plan.quotas_to_raise == 0'
    expect_xml out 'count(//failure) = /testsuites/@failures and count(//testcase) = /testsuites/@tests' true
    expect_exit 1 railyard plan superpod --require 'plan.growth.cables_moved == 0'
    expect_text out 'no such figure'
    expect_exit 2 railyard plan superpod --require 'plan.cables < many'
    printf 'fabric: {preset: superpod}\nexpect: [plan.exposure == 0]\n' >typo.yaml
    expect_exit 2 railyard run typo.yaml
    expect_text err 'typo.yaml:2:10: '
    expect_text err 'did you mean "exposures"'
}

test_run_leaves_requirements_for_plan() {
    expect_exit 0 railyard run design-review --set fabric.oversubscription=2 --format junit
    expect_text err 'railyard plan'
    expect_xml out 'count(//testsuite[@name="steps"]/testcase)' 4
    expect_xml out 'string(//testsuite[@name="expectations"]/testcase[not(skipped)]/@name)' 'train.busbw_gbs >= 300'
}

test_junit_holds_whatever_a_command_printed() {
    cat >noisy.yaml <<'END'
fabric: {preset: fat-tree, radix: 4}
jobs:
  - {name: fine, kind: write, from: node0001, to: node0002, size: 1KiB}
  - {name: noisy, kind: command, node: node0003, run: 'printf "\033[1m]]><&\377\000\357\277\277end"; exit 3'}
expect:
  - fine.gbps < 0
END
    expect_exit 1 railyard run noisy.yaml --out noisy
    expect_xml noisy/junit.xml 'string(//testcase[@name="noisy"][failure]/system-out)' '�[1m]]><&���end'
    expect_xml noisy/junit.xml 'count(//testcase[@name="fine"]/*)' 0
    expect_xml noisy/junit.xml 'string(/testsuites/@failures)' 2
}

# audit STEP...: the kinds of exposure in a VPC with a subnet and an interface, after those steps.
audit() {
    cat >audit.yaml <<'END'
fabric: {preset: hopper-1, nodes: 2}
steps:
  - {name: vpc, method: POST, path: /v1/vpcs, body: {name: lab}}
  - name: subnet
    method: POST
    path: /v1/subnets
    body: {vpc: &vpc {id: "${vpc.id}"}, zone: &zone {name: us-east-3}, total_ipv4_address_count: 256}
  - {name: vni, method: POST, path: /v1/virtual_network_interfaces, body: {subnet: {id: "${subnet.id}"}}}
  - {name: acl, method: GET, path: "/v1/network_acls/${vpc.default_network_acl.id}"}
END
    printf '  - {method: POST, %s}\n' "$@" >>audit.yaml
    plan_json audit.yaml
}

group_rule() {
    echo "path: \"/v1/security_groups/\${vpc.default_security_group.id}/rules\", body: {$1}"
}

denial_ahead() {
    echo "path: \"/v1/network_acls/\${acl.id}/rules\", body: {action: deny, direction: inbound, protocol: tcp," \
        "destination: 0.0.0.0/0, before: {id: \"\${acl.rules.0.id}\"}, $1}"
}

test_the_audit_tells_open_from_closed() {
    audit "$(group_rule 'direction: inbound, protocol: tcp, port_min: 22, port_max: 22, remote: {cidr_block: 128.0.0.0/1}')" \
        "$(group_rule 'direction: inbound, protocol: udp')" \
        "$(denial_ahead 'source: 0.0.0.0/0, destination_port_min: 1, destination_port_max: 1022')" \
        "$(denial_ahead 'source: 0.0.0.0/1')" \
        "path: /v1/floating_ips, body: {target: {id: \"\${vni.id}\"}}"
    expect_json out '[.exposures[] | select(.in_use).kind] == ["open_inbound_tcp", "open_inbound_udp", "loose_acl", "floating_ip"]'
    expect_text out 'TCP to port 22 from 128.0.0.0/1, on 1 interface'

    audit "$(group_rule 'direction: inbound, protocol: tcp, remote: {cidr_block: 10.0.0.0/8}')" \
        "$(group_rule 'direction: inbound, protocol: tcp, remote: {cidr_block: 203.0.113.0/24}')" \
        "$(group_rule 'direction: inbound, protocol: icmp')" \
        "$(denial_ahead 'source: 0.0.0.0/0, destination_port_min: 1, destination_port_max: 1023')" \
        'path: /v1/public_gateways, body: {vpc: *vpc, zone: *zone}' \
        'path: /v1/vpcs, body: {name: empty}'
    expect_json out '.exposures == []'

    plan_json hopper-1 --set 'cloud.api_keys=[{key: ci, role: editor}, {key: hunter2, role: administrator}]'
    expect_json out '[.exposures[] | [.kind, .where[0]]] == [["broad_role", "cloud.api_keys.1"]]'
    ! grep -q hunter2 out || fail "the key is in the plan"
}

test_the_live_testbed_is_examined_as_it_stands() {
    expect_exit 2 railyard plan
    expect_text err 'railyard up'
    expect_exit 0 railyard up nebius --set fabric.nodes=4 --listen 127.0.0.1:0
    plan_json --require 'plan.exposures == 0' --require 'plan.islands == 1'
    cat >change.yaml <<'END'
steps:
  - {name: subnets, nebius: vpc subnet list}
  - nebius: >
      compute instance create --name login --resources-platform gpu-h100-sxm --resources-preset 8gpu-128vcpu-1600gb
      --boot-disk-attach-mode READ_WRITE --boot-disk-managed-disk-name boot
      --boot-disk-managed-disk-type network_ssd --boot-disk-managed-disk-size-gibibytes 64 --network-interfaces
      '[{"name": "eth0", "subnet_id": "${subnets.items.0.metadata.id}", "ip_address": {}, "public_ip_address": {}}]'
events: [{at: 0, link: node0002/0, state: down}]
END
    expect_exit 0 railyard apply change.yaml --format junit
    expect_xml out 'count(//testcase)' 2
    expect_exit 1 railyard plan --require 'plan.exposures == 0' --format json --out live
    expect_json out '.islands == 2 and [.exposures[] | [.kind, .where]] == [["public_ip", ["login", "eth0"]]]'
    [[ $(grep ,down, live/cables.csv | cut -d, -f1) == node0002/0 ]] || fail "$(cat live/cables.csv)"
    expect_exit 0 railyard down --purge
}

# switch_record NUMBER PORT:PEER:PEER_PORT...: a switch of a dump. A peer's port 0 makes it a host.
switch_record() {
    local number=$1 cable port peer far hosts=""
    shift
    printf 'Switch 16 "S-%016x" # "sw%s" enhanced port 0 lid %s lmc 0\n' "$number" "$number" "$number"
    for cable; do
        IFS=: read -r port peer far <<<"$cable"
        if ((far)); then
            printf '[%s] "S-%016x"[%s] # "sw%s" lid %s 4xNDR\n' "$port" "$peer" "$far" "$peer" "$peer"
        else
            printf '[%s] "H-%016x"[1](%x) # "host%s mlx5_0" lid %s 4xNDR\n' "$port" "$peer" "$peer" "$peer" "$peer"
            hosts+=$(printf '\nCa 1 "H-%016x" # "host%s mlx5_0"\n[1](%x) "S-%016x"[%s] # lid %s lmc 0 "sw%s" lid %s 4xNDR' \
                "$peer" "$peer" "$peer" "$number" "$port" "$peer" "$number" "$number")$'\n'
        fi
    done
    echo "$hosts"
}

# Two leaves with an uplink each and a link between them: six hosts behind two links, and two behind two.
# Their spine has a host, and one link to a switch that has none.
test_three_commands_agree_on_an_irregular_fabric() {
    {
        switch_record 1 1:11:0 2:12:0 3:13:0 4:14:0 5:15:0 6:16:0 7:3:1 8:2:8
        switch_record 2 1:21:0 2:22:0 7:3:2 8:1:8
        switch_record 3 1:1:7 2:2:7 3:31:0 4:4:1
        switch_record 4 1:3:4
    } >odd.dump
    plan_json odd.dump
    expect_json out '.oversubscription == 3'
    expect_exit 0 railyard topology odd.dump
    [[ $(grep -o '[0-9.]*:1$' out) == 3.00:1 ]] || fail "not 3:1 alone in: $(cat out)"
    expect_exit 0 railyard diagnose odd.dump --format json
    expect_json out '.findings | map(select(.kind == "oversubscribed")) | length == 1 and
        (.[0] | .where == ["sw1"] and (.evidence | contains("or 3:1")))'
}

# A POD of 16 hosts has 16 links to the cores, and one host beyond them.
test_spines_need_no_more_exits_than_there_are_nics_outside() {
    echo 'fabric: {rails: 1, radix: 8, nodes: 17, grow_to: 128}' >lone.yaml
    plan_json lone.yaml
    expect_json out '[.tiers[].oversubscription] == [1, 1 / 16, null]'
}

test_instances_have_the_fabrics_gpus() {
    expect_exit 0 railyard plan superpod --set fabric.hardware=h200 --format json
    expect_json out '.instances == {"gx3d-160x1792x8h200": 32}'
    expect_exit 0 railyard plan gb200-nvl72 --format json
    expect_json out 'has("instances") or has("quotas") | not'
}

run_tests
