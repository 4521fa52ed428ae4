#!/usr/bin/env bash
# The recipe of docs/guides/slurm.md: a real Slurm on eight nodes.
datapath=soft
# shellcheck source=tests/system/recipes.sh
source "$(dirname "$0")/recipes.sh"
command -v slurmd >/dev/null || skip "slurmd is not installed"
cp "$(command -v mpi-all-reduce)" .
export SLURM_CONF=$PWD/slurm/slurm.conf

test_1_a_shared_tmp_is_refused() {
    expect_exit 0 railyard up superpod --set fabric.nodes=2
    expect_exit 1 as_user ./slurm-cluster.sh slurm
    expect_text err --private-tmp
    expect_exit 0 railyard down --purge
}

test_2_slurm_runs_mpi_over_rdma() {
    local node
    expect_exit 0 railyard up superpod --set fabric.nodes=8 --private-tmp --set fabric.nodes_per_su=4
    expect_exit 0 as_user ./slurm-cluster.sh slurm
    expect_exit 0 on 1 scontrol show topology
    expect_text out "SwitchName=su002 Level=0 LinkSpeed=1 Nodes=node[0005-0008]"
    expect_exit 0 on 1 srun --nodes 2 --export=NONE "$(command -v ibv_devinfo)" -l
    [[ $(grep -c "8 HCAs found" out) == 2 ]] || fail "with no environment: $(cat out err)"

    OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=rc,self UCX_NET_DEVICES=mlx5_0:1 \
        expect_exit 0 on 1 srun --nodes 8 --mpi=pmix ./mpi-all-reduce
    # A rank of an all-reduce sends at least 2 x 7/8 of the 1 MiB that it holds; recursive doubling sends 3 MiB.
    for node in {1..8}; do
        expect_text out "rank $((node - 1)) of 8 on node000$node: 0 wrong sums"
        expect_between "$(rail "$node" xmit_bytes) / 1048576" 1.75 3.2 "MiB sent by node000$node"
    done
}

run_tests
