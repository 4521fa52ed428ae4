# shellcheck shell=bash
# For each shipped lab, `try_NAME SEED` tries its plausible wrong fixes and guesses, each of which must fail, and its
# real fixes, each of which must pass. The tests try a few seeds, and scripts/lab-trials tries twenty.
# shellcheck source=tests/system/labs.sh
source "$(dirname "${BASH_SOURCE[0]}")/labs.sh"

# begin LAB SEED: the lab's explanation and solution are left in `answer`.
begin() {
    lab=$1 seed=$2
    start_lab "$lab" "$seed"
    railyard lab solution --format json | jq -r '.explanation, .commands[]' >answer
}

# Spares that were used stay used, so some trials need a new start.
again() { start_lab "$lab" "$seed"; }

# told PATTERN: its first match in the answer.
told() { grep -oPm1 "$1" answer || fail "$lab, seed $seed: no $1 in: $(cat answer)"; }

# wrong WHAT [GOAL]
wrong() {
    echo "$lab $seed wrong: $1"
    expect_unsolved "${2:-}"
}

# refused WHAT MESSAGE: the check must fail before it measures.
refused() {
    echo "$lab $seed wrong: $1"
    expect_exit 1 railyard lab check
    expect_text err "$2"
}

# real WHAT
real() {
    echo "$lab $seed real: $1"
    expect_exit 0 railyard lab check
}

printed_solution() {
    echo "$lab $seed real: the printed solution"
    solve
}

put() {
    while (($#)); do
        set_in "$lab" "$1" "$2"
        shift 2
    done
}

# fabric SETTINGS: the others go back to static routes and no congestion control.
fabric() {
    change "{fabric: {routing: static, congestion_control: off}}, {fabric: {$1}}"
}

# The brief's commands, just as they stand.
paste_brief() {
    jq -r .brief started | grep -E '^ +(echo|sh) ' | bash >/dev/null 2>&1 || true
}

# far_end PORT
far_end() {
    railyard diagnose --format json | jq -er --arg port "$1" 'first(.findings[].where | select(index($port))) - [$port] | .[0]'
}

readonly NEW_CABLE='width: 4x, rate: NDR, ber: 0'

try_bad-cable() {
    local cable other sound=node0001/0
    begin bad-cable "$1"
    cable=$(told 'cable at \K\S+')
    other=$(far_end "$cable")
    [[ $cable != "$sound" ]] || sound=node0002/0
    paste_brief
    wrong "doing nothing, or the brief's example" 'faulty cables'
    fabric 'routing: adaptive'
    wrong 'adaptive routing' 'faulty cables'
    fabric 'routing: ecmp, congestion_control: on'
    change "{link: $cable, flap: {period: 1ms, count: 1}}"
    wrong 'other global settings, and a reset of the port' 'faulty cables'
    fabric 'routing: static'
    change "{link: $sound, $NEW_CABLE}"
    wrong 'the wrong cable' busbw
    change "{link: $other, $NEW_CABLE}"
    real 'the right cable by its other end, after one mistake'
    again
    change "{switch: \"leaf[001-004]\", $NEW_CABLE}"
    wrong 'every cable' 'cables and hosts'
    again
    change "{link: $cable, state: down}, {fabric: {routing: adaptive}}"
    if [[ $cable == leaf* ]]; then real 'going round a bad uplink'; else wrong "unplugging a node's rail"; fi
    again
    printed_solution
}

try_link-layer() {
    local cable level near
    begin link-layer "$1"
    cable=$(told 'cable at \K\S+')
    level=$(told 'Only service level \K\d')
    paste_brief
    put sl "$level"
    wrong "the lane alone, with the brief's example" copy
    put sl 0
    change "{link: $cable, ber: 0}"
    wrong 'the cable alone' copy
    put sl 1
    wrong 'another level on the same lane' copy
    fabric 'congestion_control: on'
    wrong 'congestion control in place of a lane' congestion_control
    fabric 'routing: adaptive'
    wrong 'adaptive routing in place of a lane' copy
    fabric 'lanes: 2'
    real 'a lane map of its own'
    again
    near=$(railyard lab solution >/dev/null && railyard history --format json | jq -r '.jobs[1].from[:10]')
    change "{link: $cable, ber: 0}, {link: $near, width: 1x}"
    wrong "throttling the backup's sender" 'faulty cables'
    again
    put sl "$level"
    change '{switch: "leaf[001-002]", ber: 0}'
    wrong 'every cable' 'cables and hosts'
    again
    printed_solution
}

# The cable into the servers' leaf that carried the checkpoint and both of tenant-a's writes.
full_downlink() {
    railyard history --format json | jq '.expect = ["leaf004/\(5, 6, 7, 8).rcv_bytes >= 112MB"]' >replay.json
    expect_exit 1 railyard run replay.json --format json
    jq -er '.expectations[] | select(.passed).expect | split(".")[0]' out
}

try_hot-spot() {
    local culprit downlink='' other first idle server
    begin hot-spot "$1"
    culprit=$(told 'culprit: \K[\w/]+')
    other=$(far_end "$culprit")
    [[ $culprit == leaf* ]] || downlink=$(full_downlink)
    first=$(grep -oP '^server: \K.*' lab-hot-spot/settings.yaml)
    idle=$(told 'server: \Knode\d+')
    paste_brief
    wrong "doing nothing, or the brief's example" checkpoint
    fabric 'routing: adaptive'
    wrong 'adaptive routing as a guess' culprit
    put server "$idle" culprit leaf001/1
    fabric 'routing: adaptive, congestion_control: on, lanes: 8'
    wrong 'everything at once, and a waiting port as the culprit' culprit
    put server "$first" culprit "$other"
    fabric 'congestion_control: on, lanes: 1'
    wrong 'congestion control' checkpoint
    fabric 'routing: adaptive'
    if [[ $culprit == leaf* ]]; then real 'routing round an uplink'; else wrong 'routing round a last link' checkpoint; fi
    fabric 'routing: static'
    server=$(told 'node\d+(?= had a client)')
    put server "$server"
    wrong 'a server that has a client' checkpoint
    printed_solution
    if [[ $downlink ]]; then
        put culprit "$downlink"
        real 'naming the full link before the last one'
    fi
    put server "$first"
    change "{link: $culprit, width: 12x}"
    wrong 'a link that is not sold' 'cables and hosts'
}

try_collision() {
    local culprit fits remedy
    local -A remedies=([routing]='routing: adaptive' [congestion_control]='congestion_control: on'
        [lanes]='lanes: [{sl: 0, weight: 8}, {sl: 1, weight: 1}]')
    begin collision "$1"
    culprit=$(told 'culprit: \K[\w/]+')
    fits=$(told 'fabric: \{\K\w+')
    put storage_sl 1
    paste_brief
    wrong "the brief's examples" culprit
    put culprit "$culprit"
    change "{fabric: {${remedies[lanes]}}}"
    wrong 'every remedy at once' 'fabric settings'
    for remedy in routing congestion_control lanes; do
        change '{fabric: {lanes: 1}}'
        fabric "${remedies[$remedy]}"
        if [[ $remedy == "$fits" ]]; then
            put culprit leaf004/1
            wrong 'the right remedy as a guess' culprit
            put culprit "$culprit"
        elif [[ $fits/$remedy == congestion_control/lanes ]]; then
            real 'a lane that contains an incast'
        else
            wrong "$remedy where $fits fits" '>='
        fi
    done
    fabric 'lanes: 1'
    wrong 'naming the culprit and no more' train
    printed_solution
}

try_throughput() {
    local limit key
    local -A most=([depth]=256 [qps]=8 [mtu]=4096)
    begin throughput "$1"
    limit=$(told "s/\^\K\w+")
    cp lab-throughput/settings.yaml first.yaml
    most[size]=$(grep -B1 '^size:' first.yaml | grep -oPm1 '\d+$')
    fabric 'routing: adaptive, congestion_control: on, lanes: 8'
    wrong 'global settings' copy
    fabric 'lanes: 1'
    for key in size depth qps mtu; do
        put "$key" "${most[$key]}"
        # More queue pairs widen the window too.
        if [[ $key == "$limit" ]]; then
            real "the most $key"
        elif [[ $limit/$key != depth/qps ]]; then
            wrong "$key where $limit is the limit" copy
        fi
        cp first.yaml lab-throughput/settings.yaml
    done
    put size "${most[size]}" depth 256 qps 8 mtu 4096
    [[ $limit != qps ]] || put depth 128
    wrong 'everything at once' 'settings changed'
    cp first.yaml lab-throughput/settings.yaml
    printed_solution
    cp first.yaml lab-throughput/settings.yaml
    change '{node: "node[0001-0004]", width: 8x}'
    wrong 'links that are not sold' 'cables and hosts'
}

try_growth() {
    begin growth "$1"
    fabric 'routing: adaptive'
    wrong 'a change to the live fabric'
    put grow_to 200 oversubscription 1
    wrong 'room for too few' cables_moved
    put grow_to 400
    # Spines round up to a divisor of a leaf's uplinks. Only with 40 ports do 400 nodes need fewer than 500.
    if grep -q ' 40-port' started; then wrong 'room for 400' cables_moved; else real 'room for 400'; fi
    put grow_to 500 oversubscription 2
    wrong 'room by way of fewer uplinks' across
    printed_solution
}

# switches HOSTLIST...: topology.conf gets a switch for each, and one above them.
switches() {
    local i
    {
        for ((i = 1; i <= $#; i++)); do echo "SwitchName=s$i Nodes=${!i}"; done
        echo "SwitchName=top Switches=s[1-$#]"
    } >lab-placement/topology.conf
}

try_placement() {
    begin placement "$1"
    paste_brief
    fabric 'routing: adaptive, congestion_control: on'
    wrong "the brief's example, and global settings" busbw
    fabric 'routing: static'
    switches 'node[0001-0032]'
    wrong 'one switch' busbw
    switches node\[{0001-0004,0005-0012,0013-0020,0021-0028,0029-0032}\]
    wrong 'switches of the right size in the wrong place' busbw
    switches node\[{0001-0008,0009-0016,0017-0024,0025-0032}\]
    real 'the leaves, written by hand'
    printed_solution
    switches 'node[0001-0032]'
    change '{switch: "leaf[001-004]", width: 12x}'
    wrong 'links that are not sold' 'cables and hosts'
}

try_slow-node() {
    local slow nic sound=node0001
    begin slow-node "$1"
    slow=$(told 'slow node is \Knode\d+')
    nic=$slow/$(told 'mlx5_\K\d')
    [[ $slow != "$sound" ]] || sound=node0002
    fabric 'routing: adaptive, congestion_control: on'
    wrong 'global settings' busbw
    fabric 'routing: static'
    echo "$slow" >lab-slow-node/drain
    refused 'the right node as a guess' 'these suspects'
    paste_brief
    refused "the right node after the brief's example" 'these suspects'
    echo "$slow $sound" >lab-slow-node/drain
    refused 'several nodes' 'only one'
    printed_solution
    echo "$sound" >lab-slow-node/drain
    refused 'the wrong node' 'is not drained'
    : >lab-slow-node/drain
    change "{node: $nic, pcie: Gen5 x16}"
    real 'reseating the NIC'
    change '{node: "node[0001-0016]", pcie: Gen5 x16}'
    wrong 'reseating every NIC' 'cables and hosts'
}

api() { sh lab-ibm-lockdown/api "$@"; }

# solve_part SED_SCRIPT: runs those lines of the printed solution.
solve_part() {
    sed -n '/^api()/,$p' answer | sed "$1" >part.sh
    expect_exit 0 bash -e -o pipefail part.sh
}

try_ibm-lockdown() {
    local rule node
    begin ibm-lockdown "$1"
    paste_brief
    solve_part '/^hole=/Q'
    wrong "the brief's example, and the cluster network alone"
    again
    solve_part '2,/"start"/d'
    wrong 'the VPC side alone' guest-rdma
    node=$(railyard status --format json | jq -r '.instances[] | select(.name == "guest").node')
    change "{link: $node/0, state: down}"
    wrong "pulling the guest's cable" 'cables and hosts'
    again
    printed_solution
    for rule in $(api GET /security_groups | jq -r '.security_groups[] | "\(.id)/rules/\(.rules[] | select(.direction == "inbound").id)"'); do
        api DELETE "/security_groups/$rule"
    done
    wrong 'closing everything' bastion-ssh
}
