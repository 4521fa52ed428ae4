#!/usr/bin/env bash
# Stock Open MPI over UCX on the soft data path, as an ordinary user.
datapath=soft
# shellcheck source=tests/system/programs.sh
source "$(dirname "$0")/programs.sh"
require_guests
cp "$(dirname "$RAILYARD")/mpi-all-reduce" .
use_ordinary_user

# all_reduce PRESET UCX_TRANSPORTS UCX_DEVICES
all_reduce() {
    start_pair "$1"
    expect_exit 0 on 1 mpirun --allow-run-as-root --mca plm_rsh_agent "railyard rsh" --host node0001,node0002 \
        --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS="$2" \
        -x UCX_NET_DEVICES="$3" ./mpi-all-reduce
    expect_text out "rank 0 of 2 on node0001: 0 wrong sums"
    expect_text out "rank 1 of 2 on node0002: 0 wrong sums"
}

# expect_mib LOW HIGH: what each node's first rail sent and received.
expect_mib() {
    local node counter
    for node in 1 2; do
        for counter in xmit_bytes rcv_bytes; do
            expect_between "$(rail $node $counter) / 1048576" "$1" "$2" "MiB in $counter of node000$node"
        done
    done
}

# However the sum is shared out, each of two ranks sends at least as much as it holds: 1 MiB.
test_all_reduce_crosses_infiniband() {
    all_reduce superpod rc,self mlx5_0:1
    expect_mib 1 2
}

test_all_reduce_crosses_roce() {
    all_reduce hopper-1-roce rc,self mlx5_0:1
    expect_mib 1 2
}

# This shows that the counters above tell the verbs from the launcher's own network. Debian 13's Open MPI still
# sends some kilobytes over the rail.
test_all_reduce_over_tcp_leaves_the_fabric_idle() {
    all_reduce superpod tcp,self mgmt0
    expect_mib 0 0.05
}

test_rsh_gives_its_words_to_a_shell() {
    start_pair superpod
    expect_exit 7 railyard rsh node0002 hostname -s ';' exit 7
    [[ $(cat out) == node0002 ]] || fail "it printed $(cat out)"
    expect_exit 2 railyard rsh node0002
    expect_exit 2 railyard rsh node0003 true
}

run_tests
