#!/usr/bin/env bash
# conda-forge's rdma-core, whose programs name their own libraries in DT_RPATH.
# shellcheck source=tests/system/current/checks.sh
source "$(dirname "$0")/checks.sh"
software=(env "PATH=${CONDA_ROOT:?}/bin")
use_ordinary_user
start_nodes superpod

test_every_symbol_is_there() {
    expect_symbols "$CONDA_ROOT/lib"
}

test_pingpongs() {
    expect_pingpongs -r 20
}

test_rping() {
    expect_rping
}

# XDR is four lanes of 200 Gb/s, and its code is 256.
test_xdr_reads_as_xdr() {
    apply_text 'events: [{at: 0s, link: node0001/7, rate: XDR}]'
    expect_exit 0 on 1 "${software[@]}" ibv_devinfo -v -d mlx5_7
    tr -s '\t ' ' ' <out >words
    expect_text words "active_speed: 200.0 Gbps (256)"
    expect_text words "effective_speed: 800.0 Gbps"
}

run_tests
