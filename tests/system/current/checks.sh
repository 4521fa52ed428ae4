# shellcheck shell=bash
# What the parts of scripts/current-software share. Each sets `software` to the words that go before a program's
# name on a node, so that the name means that part's program.
datapath=soft
# shellcheck source=tests/system/programs.sh
source "$(dirname "${BASH_SOURCE[0]}")/../programs.sh"
dropins=$(dirname "$RAILYARD")/soft
software=()

# start_nodes PRESET: two nodes of eight rails.
start_nodes() {
    start_testbed "fabric: {preset: $1, nodes: 2}"
    on 1 true
    on 2 true
}

# total NODE_NUMBER COUNTER: over its rails.
total() {
    railyard status --format json | jq "[.started_nodes[] | select(.name == \"node000$1\") | .rails[].$2] | add"
}

# ip_bytes NODE_NUMBER: what its rails have sent as IP, which the ports count too.
ip_bytes() {
    on "$1" cat /proc/net/dev | awk -F '[ :]+' '$2 ~ /^rail/ { sum += $11 } END { printf "%.0f\n", sum }'
}

# crosses FROM_NODE_NUMBER TO_NODE_NUMBER BYTES COMMAND...: meanwhile the one's ports send, and the other's
# receive, at least that many bytes beside IP.
crosses() {
    local sent received ip
    ip=$(ip_bytes "$1")
    sent=$(total "$1" xmit_bytes)
    received=$(total "$2" rcv_bytes)
    "${@:4}"
    sent=$(($(total "$1" xmit_bytes) - sent))
    received=$(($(total "$2" rcv_bytes) - received))
    ip=$(($(ip_bytes "$1") - ip))
    echo "${*:4}: $sent bytes sent and $received received, $ip as IP, for a payload of $3"
    ((sent - ip >= $3 && received - ip >= $3)) || fail "the payload did not cross the fabric as RDMA"
}

# pair tcp|cm PORT COMMAND...: node0001 serves node0002, whose output is in `out`.
pair() {
    serve 1 "$1" "$2" "${software[@]}" "${@:3}"
    visit 2 "${software[@]}" "${@:3}" node0001
}

# expect_symbols FOLDER: each library of ours has every symbol, in every version, of its namesake there.
expect_symbols() {
    local library
    for library in libibverbs.so.1 librdmacm.so.1 libibumad.so.3 libmlx5.so.1 libefa.so.1; do
        symbols_of "$1/$library" >theirs
        [[ -s theirs ]] || fail "$1/$library has no symbols"
        symbols_of "$dropins/$library" | comm -23 theirs - >missing
        [[ ! -s missing ]] || fail "$library lacks: $(cat missing)"
    done
}

# expect_pingpongs [OPTION...]
expect_pingpongs() {
    local kind
    for kind in rc uc ud srq; do
        crosses 2 1 $((50 * 2048)) pair tcp 18515 ibv_${kind}_pingpong -d mlx5_0 -c -s 2048 -n 50 "$@"
        ! grep "invalid data" out server-1-18515.log || fail "ibv_${kind}_pingpong received damaged data"
    done
}

rping_pair() {
    serve 1 cm 7174 "${software[@]}" "$@" -s
    visit 2 "${software[@]}" "$@" -c -a node0001
}

# The server reads each ping, and writes it back.
expect_rping() {
    crosses 2 1 $((5 * 8192)) rping_pair rping -V -C 5 -S 8192
}
