#!/usr/bin/env bash
# Debian 13's programs, which a node runs in a root of their own.
# shellcheck source=tests/system/current/checks.sh
source "$(dirname "$0")/checks.sh"
software=(unshare --map-root-user /usr/sbin/chroot "${DEBIAN_ROOT:?}")
tar -C "$RAILYARD_SOURCE" -cf sources.tar tests/conformance tests/system/node fabric-model/base
use_ordinary_user
start_nodes superpod

test_every_symbol_is_there() {
    expect_symbols "$(dirname "$DEBIAN_ROOT"/usr/lib/*/libibverbs.so.1)"
}

test_pingpongs() {
    expect_pingpongs
}

test_rping() {
    expect_rping
}

test_fi_info_lists_every_nic() {
    expect_exit 0 on 1 "${software[@]}" fi_info -p verbs -t FI_EP_MSG
    [[ $(awk '$1 == "domain:" && $2 !~ /-/ { print $2 }' out | sort -u | xargs) == "$(echo mlx5_{0..7})" ]] ||
        fail "fi_info printed $(cat out)"
}

test_fi_pingpong() {
    crosses 2 1 $((20 * 65536)) pair tcp 47592 fi_pingpong -p verbs -e msg -d mlx5_0 -c -S 65536 -I 20
}

# perftest tcp|cm PROGRAM BYTES [OPTION...]: the data of a read flows from the server.
perftest() {
    local ends=(2 1) size=(-s "$3")
    [[ $2 != ib_read_* ]] || ends=(1 2)
    [[ $2 != ib_atomic_* ]] || size=()
    crosses "${ends[@]}" $((100 * $3)) pair "$1" 18515 "$2" -d mlx5_0 -F -n 100 "${size[@]}" "${@:4}"
    awk '$2 == 100 && $4 > 0 { found = 1 } END { exit !found }' out || fail "$2 printed $(cat out)"
}

test_perftest() {
    local program
    for program in ib_{write,read,send}_{bw,lat}; do
        perftest tcp "$program" 65536
    done
    perftest tcp ib_atomic_bw 8
    perftest tcp ib_atomic_lat 8
    perftest tcp ib_write_bw 1048576 -c UC
    perftest tcp ib_send_bw 4096 -c UD
    perftest cm ib_write_bw 65536 -R
    perftest cm ib_send_lat 65536 -R
}

# sanitised CLOCK SOURCES [ARGUMENT...]: builds the program in the root, and runs it on node0001.
sanitised() {
    # shellcheck disable=SC2016 # the node's shell expands it
    expect_exit 0 timeout 300 "$RAILYARD" exec --clock "$1" node0001 -- "${software[@]}" sh -ec '
        folder=$(mktemp -d); trap "rm -r $folder" EXIT; cd "$folder"
        tar --no-same-owner -x
        gcc -fsanitize=address -D_GNU_SOURCE -DLINKED -I. $0 -o program -libverbs
        ./program "$@"' "${@:2}" <sources.tar
    ! grep Sanitizer err || fail "AddressSanitizer reported the above"
}

# The cases run between two devices of one node. Each of the large ones moves 600,001 bytes.
test_address_sanitizer() {
    crosses 1 1 $((3 * 600001)) sanitised wall 'tests/conformance/*.c' send large- uc- mw-
    sanitised model tests/system/node/probe.c
    expect_text out "8 devices, model clock"
}

test_roce() {
    start_nodes hopper-1-roce
    expect_pingpongs -g 3
    perftest tcp ib_write_bw 65536
    perftest cm ib_write_bw 65536 -R
    start_nodes superpod
}

run_tests
