# shellcheck shell=bash
# Tests of stock verbs programs that both data paths must pass, on a testbed that the sourcing file starts.
# shellcheck source=tests/system/programs.sh
source "$(dirname "${BASH_SOURCE[0]}")/programs.sh"

streams=()
# On RoCE the pingpongs must be given a GID, unless the data path gives each port a LID.
gid_option=()

is_idle() {
    railyard status --format json | jq -e '.real_time == false' >/dev/null
}

write_bw=(ib_write_bw -d mlx5_0 -F --report_gbits -s 65536 -t 8)

# start_stream NODE_NUMBER PORT: writes to node0001 without end; the two pids are added to $streams.
start_stream() {
    local before
    before=$(rail "$1" xmit_bytes)
    serve 1 tcp "$2" "${write_bw[@]}" -p "$2" -n 1000000
    "$RAILYARD" exec "node000$1" -- "${write_bw[@]}" -p "$2" -n 1000000 node0001 >"client-$2.log" 2>&1 &
    streams+=("$server" $!)
    eventually has_sent_more_than "$1" $((before + 200000))
}

end_streams() {
    kill -KILL "${streams[@]}" 2>/dev/null || true
    wait "${streams[@]}" 2>/dev/null || true
    streams=()
    eventually is_idle
}

descriptor_count() {
    find "/proc/$(testbed_pid)/fd" -mindepth 1 | wc -l
}

has_at_most_descriptors() {
    (($(descriptor_count) <= $1))
}

test_a_killed_program_fails_its_peer_and_leaves_no_descriptor() {
    local before
    before=$(descriptor_count)
    start_stream 2 18606
    kill -KILL "${streams[0]}"
    expect_wait 1 "${streams[1]}"
    expect_text client-18606.log "Failed status 12" # IBV_WC_RETRY_EXC_ERR
    end_streams
    eventually has_at_most_descriptors "$before"
}

# run_pair tcp|cm COMMAND...: node0001 serves node0002, and both must pass. The client's output is in `out`.
run_pair() {
    serve 1 "$1" 18515 "${@:2}"
    visit 2 "${@:2}" node0001
}

test_devinfo_shows_an_active_port_for_each_rail() {
    expect_exit 0 on 1 ibv_devinfo -v
    [[ $(awk '$1 == "hca_id:" || $1 == "state:" || $1 == "active_mtu:" { print $2 }' out | xargs) == \
        "mlx5_0 PORT_ACTIVE 4096 mlx5_1 PORT_ACTIVE 4096" ]] || fail "ibv_devinfo printed $(cat out)"
}

test_pingpongs_pass_with_their_data_intact() {
    local program
    for program in ibv_rc_pingpong "ibv_rc_pingpong -e -N" ibv_ud_pingpong "ibv_srq_pingpong -q 4"; do
        # shellcheck disable=SC2086 # a name and its options
        run_pair tcp $program -d mlx5_0 "${gid_option[@]}" -c -r 20 -n 20
        expect_text out "20 iters in"
        ! grep "invalid data" out server-1-18515.log || fail "$program received damaged data"
    done
}

# With -R, perftest's client makes its second connection without waiting for the server to listen again. A slow guest
# can lose that race, and the kernel then rejects it with reason 8, no such service. Only that is tried again.
run_perftest_pair() {
    if [[ $1 == cm && $datapath == rxe ]]; then
        serve 1 cm 18515 "${@:2}"
        if on 2 "${@:2}" node0001 >out 2>&1; then
            expect_wait 0 "$server"
            return
        fi
        expect_text out "RDMA_CM_EVENT_REJECTED; error: 8."
        kill "$server"
        wait "$server" || true
    fi
    run_pair "$@"
}

# run_perftests tcp|cm PROGRAM...
run_perftests() {
    local program options=(-d mlx5_0 -F -n 20)
    [[ $1 == tcp ]] || options+=(-R)
    for program in "${@:2}"; do
        run_perftest_pair "$1" "$program" "${options[@]}"
        awk '$2 == 20 && ($4 > 0 || $5 > 0) { found = 1 } END { exit !found }' out || fail "$program printed $(cat out)"
    done
}

test_perftest_passes() {
    run_perftests tcp ib_{write,read,send,atomic}_{bw,lat}
}

test_perftest_passes_through_rdma_cm() {
    run_perftests cm ib_write_bw ib_read_lat
    # Each pair takes guests 2.5 s.
    [[ $datapath == rxe ]] || run_perftests cm ib_write_lat ib_read_bw ib_{send,atomic}_{bw,lat}
}

test_railyard_perf_passes() {
    on 1 railyard perf >perf.log 2>&1 &
    expect_exit 0 on 2 railyard perf node0001 --iterations 20
    expect_wait 0 $!
}

test_rping_validates_its_data() {
    serve 1 cm 7174 rping -s -V -C 5
    visit 2 rping -c -a node0001 -V -v -C 5
    expect_text out "ping data: rdma-ping-4"
}
