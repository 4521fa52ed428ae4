#!/usr/bin/env bash
# conda-forge's UCX, and its MPICH over UCX and over libfabric. Each falls back to TCP in silence, which only the counters show.
# shellcheck source=tests/system/current/checks.sh
source "$(dirname "$0")/checks.sh"
software=(env "PATH=${CONDA_ROOT:?}/bin:$PATH")
MPICH_CC=cc "$CONDA_ROOT/bin/mpicc" "$RAILYARD_SOURCE/examples/all_reduce.c" -o all_reduce -Wl,-rpath,"$CONDA_ROOT/lib"
printf '#!/bin/sh\nexec railyard rsh "$@"\n' | install /dev/stdin launcher
use_ordinary_user
start_nodes superpod

test_ucx_perftest() {
    local name
    for name in tag_bw ucp_am_bw; do
        crosses 2 1 $((100 * 65536)) pair tcp 13337 ucx_perftest -t $name -s 65536 -n 100 -w 10
        ! grep -m5 ERROR out || fail "UCX reported errors"
    done
    # Its strong fence reads with a key that only mlx5's own transports have.
    crosses 2 1 $((100 * 65536)) pair tcp 13337 env UCX_FENCE_MODE=weak ucx_perftest -t ucp_put_bw -s 65536 -n 100 -w 10
}

# all_reduce [OPTION...]
all_reduce() {
    expect_exit 0 on 1 "$CONDA_ROOT/bin/mpiexec" -launcher rsh -launcher-exec "$PWD/launcher" \
        -hosts node0001,node0002 "$@" ./all_reduce
    expect_text out "rank 0 of 2 on node0001: 0 wrong sums"
    expect_text out "rank 1 of 2 on node0002: 0 wrong sums"
}

# However the sum is shared out, each of two ranks sends at least as much as it holds: 1 MiB.
test_mpich() {
    crosses 2 1 1048576 all_reduce
    crosses 2 1 1048576 all_reduce -genv MPIR_CVAR_CH4_NETMOD ucx
    crosses 2 1 1048576 all_reduce -genv MPIR_CVAR_CH4_NETMOD ofi -genv FI_PROVIDER verbs
}

test_tcp_on_a_rail_does_not_pass_for_rdma() {
    (crosses 2 1 1048576 all_reduce -genv MPIR_CVAR_CH4_NETMOD ucx -genv UCX_TLS tcp,self -genv UCX_NET_DEVICES rail0) \
        >verdict 2>&1 && fail "it passed: $(cat verdict)"
    expect_text verdict "did not cross the fabric as RDMA"
}

run_tests
