#!/usr/bin/env bash
# libcudart on a node with GPUs, in both versions, through the program of node/cuda/.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests
built=$(dirname "$RAILYARD")
expect_exit 0 railyard up superpod --gpus --set fabric.nodes=2

# check VERSION PART [VARIABLE=VALUE...]
check() {
    expect_exit 0 railyard exec node0001 -- env "${@:3}" timeout 60 "$built/cuda$1-checks" "$2"
}

# expect_visible LIST BUSES
expect_visible() {
    check 13 devices "CUDA_VISIBLE_DEVICES=$1"
    [[ $(awk 'NR > 1 { print $2 }' out | xargs) == "$2" ]] || fail "with $1: $(cat out err)"
}

# The buses are those of a DGX H100.
test_each_version_finds_the_nodes_gpus() {
    local version
    for version in 12 13; do
        check $version devices
        expect_text out "CUDA $version: 8, cudaSuccess"
        expect_text out "7 df 0000:DF:00.0 sm_90 80 GiB NVIDIA H100 80GB HBM3 (emulated) GPU-"
    done
}

test_visible_devices_are_chosen_as_in_cuda() {
    check 13 devices
    expect_visible "$(awk '$1 == 2 { print $NF }' out),0" "52 1b"
    expect_visible "7, 1" "df 43"
    expect_visible 0,2,-1,1 "1b 52"
    expect_visible 1,8,2 43
    expect_visible GPU- ""
    expect_visible "" ""
    expect_text out "0, cudaErrorNoDevice"
    expect_visible 1,1 ""
    expect_text err "names GPU 1 twice"
}

test_a_bad_data_limit_is_refused() {
    check 13 devices RAILYARD_GPU_DATA_LIMIT=lots
    expect_text out cudaErrorInitializationError
    expect_text err RAILYARD_GPU_DATA_LIMIT
}

test_open_mpi_yields_unless_the_user_says_otherwise() {
    check 12 environment -u OMPI_MCA_mpi_yield_when_idle
    expect_text out OMPI_MCA_mpi_yield_when_idle=1
    ! grep SET_LATER out || fail "main's list of variables has changed"
    check 13 environment OMPI_MCA_mpi_yield_when_idle=0
    expect_text out OMPI_MCA_mpi_yield_when_idle=0
}

test_the_environment_that_a_json_file_lists_says_what_is_not_checked() {
    check 13 environment
    expect_text out RAILYARD_NWRONG_NOT_CHECKED_PAST=2M
    check 12 environment RAILYARD_GPU_DATA_LIMIT=64M RAILYARD_NWRONG_NOT_CHECKED_PAST=2M
    expect_text out RAILYARD_NWRONG_NOT_CHECKED_PAST=64M
}

test_memory() {
    check 13 memory RAILYARD_GPU_DATA_LIMIT=8K
    check 12 memory
}

test_streams_events_and_graphs() {
    check 13 streams
    check 12 streams RAILYARD_CLOCK=wall
}

test_nccl_tests_kernels_check_and_others_are_named() {
    check 13 kernels
    expect_text err "cannot run the kernel _Z5saxpyifPfS_"
}

# Each row's size and wrong elements, and the comments between the rows.
expect_rows() {
    [[ $(awk '!/^node0001:/ { print $1 == "#" ? $2 : $1 ":" $3 + $5 }' out | xargs) == \
        "1048576:0 NOT 8589934592:0 NOT 8589934592:0 1048576:0" ]] || fail "the table: $(cat out)"
}

test_nccls_messages_keep_out_of_the_rows() {
    check 13 table NCCL_DEBUG=INFO
    expect_text out "AllReduce: 8589934592 Bytes"
    expect_rows
}

test_rows_past_the_data_limit_are_timed_and_marked() {
    check 13 table
    expect_rows
    expect_text err "hold no data"
    # Between two GPUs each sends the whole buffer, on an NVLink of 450 GB/s that reaches at least half of that.
    awk '$1 > 2 ^ 30 && $1 != "#" && ($1 / $2 > 450e3 || $1 / $2 < 225e3) { exit 1 }' out || fail "times: $(cat out)"

    check 12 table RAILYARD_GPU_DATA_LIMIT=1048575
    [[ $(grep -c "NOT CHECKED" out) == 4 ]] || fail "with a lower limit: $(cat out)"
}

run_tests
