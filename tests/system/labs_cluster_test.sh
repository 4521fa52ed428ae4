#!/usr/bin/env bash
# The labs about clusters, tested as in labs_fabric_test.sh, and the `lab` command itself on a teacher's own lab.
# shellcheck source=tests/system/labs.sh
source "$(dirname "$0")/labs.sh"

for program in slurmctld curl; do
    command -v $program >/dev/null || skip "$program is not installed"
done

test_placement_needs_the_true_topology() {
    start_lab placement 2
    printf 'SwitchName=%s\n' 'a Nodes=node[0001-0016]' 'b Nodes=node[0017-0032]' 'top Switches=a,b' \
        >lab-placement/topology.conf
    expect_unsolved busbw
    echo 'SwitchName=a Nodes=node[0009-0010]' >lab-placement/topology.conf
    expect_exit 1 railyard lab check
    expect_text err 'Slurm says'
    solve
    expect_exit 0 sh lab-placement/submit.sh
    expect_text out 'node[0009-0016]'
}

test_a_cluster_network_is_not_locked_down_by_security_groups() {
    local guest group
    start_lab ibm-lockdown 3
    expect_json out '.results.jobs["guest-ssh"].output == "open\n"'
    follow_hints
    grep -q '^guest .* rdma$' evidence || fail "no guest on the network in: $(cat evidence)"
    expect_text evidence '"members":["bastion","guest"]'

    # The guest's default security group loses its rules, which the cluster network ignores.
    api() { sh lab-ibm-lockdown/api "$@"; }
    group=$(api GET /vpcs | jq -r '.vpcs[0].default_security_group.id')
    api GET "/security_groups/$group" | jq -r '.rules[].id' | while read -r rule; do
        api DELETE "/security_groups/$group/rules/$rule"
    done
    expect_unsolved guest-rdma
    expect_json out '.results.jobs["guest-rdma"].status == "ok"'
    solve

    guest=$(api GET '/instances?name=guest' | jq -r '.instances[0].id')
    api POST "/instances/$guest/actions" '{"type": "stop"}' >/dev/null
    expect_exit 1 railyard lab check
    expect_text err 'the workload cannot run'
}

test_growth_needs_room_and_not_fewer_uplinks() {
    start_lab growth 6
    follow_hints
    expect_text evidence LinkDownedCounter
    set_in growth grow_to 500
    set_in growth oversubscription 2
    expect_unsolved across
    expect_json out '.results.growth.cables_moved == 0 and .results.jobs.across.min_flow_gbps < 200'
    solve
    expect_exit 0 railyard status --format json
    expect_json out '.fabric.nodes == 500'
}

# The example in the manual.
write_own_lab() {
    awk '/^```/ { keep = 0 } keep; /^```yaml/ { keep = 1 }' "$RAILYARD_SOURCE/docs/guides/labs.md" >own.yaml
}

test_a_teachers_lab_gives_hints_in_turn_and_outlasts_a_restart() {
    write_own_lab
    start_lab ./own.yaml 3
    expect_exit 0 railyard diagnose
    expect_exit 0 railyard lab hint --format json
    expect_json out '.lab == "own" and .seed == 3 and (.hints | length) == 1 and .hints_left == 1'
    rm own.yaml
    expect_exit 0 railyard down
    expect_exit 2 railyard lab check
    expect_exit 0 railyard up --listen 127.0.0.1:0
    expect_exit 0 railyard lab hint
    expect_text out 'Hint 2 of 2'
    expect_unsolved copy

    set_in own mtu 1
    expect_exit 2 railyard lab check
    expect_text err 'settings.yaml:3:6: '
    printf 'mtu: 4096\nsize: 1\n' >lab-own/settings.yaml
    expect_exit 2 railyard lab check
    expect_text err 'no setting "size"'
    echo 'mtu: 4096' >lab-own/settings.yaml
    solve
}

test_start_destroys_nothing_unasked() {
    up_afresh fat-tree --set fabric.radix=4
    expect_exit 2 railyard lab hint
    expect_text err 'not a lab'
    expect_exit 2 railyard lab start bad-cable --listen 127.0.0.1:0
    expect_text err '--replace'

    # Each is EDIT|MESSAGE.
    local fault
    for fault in 's/hints:/hint:/|own.yaml:11:3: unknown key "hint"' 's/{node}/{nod}/|names nothing' \
        's/^fabric: {/&rals: 1, /|own.yaml:18:10: unknown key "rals"' '/^expect/,+1d|needs a goal' \
        's/^  title:/  rules: {keep: [routng]}\n&/|own.yaml:3:17: keep: unknown fabric setting'; do
        write_own_lab
        sed -i "${fault%|*}" own.yaml
        expect_exit 2 railyard lab start own.yaml --replace --listen 127.0.0.1:0
        expect_text err "${fault#*|}"
    done
    expect_exit 0 railyard status
    expect_text out fat-tree

    expect_exit 0 railyard down
    expect_exit 2 railyard lab start bad-cable --listen 127.0.0.1:0
    expect_exit 0 railyard down --purge
    write_own_lab
    echo '# mine' >>lab-own/settings.yaml
    expect_exit 2 railyard lab start own.yaml --listen 127.0.0.1:0
    expect_text lab-own/settings.yaml '# mine'
}

test_list_and_bad_arguments() {
    expect_exit 0 railyard lab list --format json
    expect_json out '(.labs | length) >= 8 and all(.labs[]; .title != "")'
    expect_exit 2 railyard lab start bad-cabel
    expect_text err 'did you mean "bad-cable"'
    expect_exit 2 railyard lab start
    expect_exit 2 railyard lab check --seed 1
    expect_exit 2 railyard lab chek
}

run_tests
