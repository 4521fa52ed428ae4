#!/usr/bin/env bash
# Every process of a soft node finds its devices, however it was built or started. As an ordinary user.
# shellcheck disable=SC2016
datapath=soft
# shellcheck source=tests/system/programs.sh
source "$(dirname "$0")/programs.sh"
cp "$(dirname "$RAILYARD")/node-probe" .
built=$(dirname "$RAILYARD")
use_ordinary_user
require_guests

# An installation with rdma-core's own libibverbs, as conda makes one.
mkdir vendor
cp "$(cc -print-file-name=libibverbs.so.1)" vendor/libibverbs.so.1
ln -s libibverbs.so.1 vendor/libibverbs.so
own_path=("-Wl,--disable-new-dtags,-rpath,$PWD/vendor")

# build NAME OPTION...
build() { cc -o "$1" "$RAILYARD_SOURCE/tests/system/node/probe.c" "${@:2}"; }
build linked -DLINKED "${own_path[@]}" -libverbs
build late "${own_path[@]}"
build sanitised -DLINKED -fsanitize=address -libverbs
start_pair superpod

# expect_probe CLOCK COMMAND...
expect_probe() {
    expect_exit 0 railyard exec node0001 --clock "$1" -- "${@:2}"
    [[ $(grep -hv "modelled, not measured" out err) == "2 devices, $1 clock" ]] || fail "${*:2}: $(cat out err)"
}

test_1_no_environment_or_search_path_hides_the_devices() {
    expect_probe wall env -i ./linked
    expect_probe wall env -i LD_LIBRARY_PATH="$PWD/vendor" ./node-probe libibverbs.so.1
    expect_probe wall env -i ./late libibverbs.so.1
    expect_probe wall env -i ./late libibverbs.so
    expect_probe wall env LD_PRELOAD=libibverbs.so.1 ./node-probe libibverbs.so.1
    expect_probe wall env -i ./sanitised
    expect_exit 0 on 1 env -i /usr/sbin/ibstat -l
    expect_text out mlx5_1
    ! grep -qs railyard /etc/ld.so.preload || fail "the host's list has changed"
}

test_1_the_model_clock_reaches_a_library_however_it_is_loaded() {
    cc -shared -fPIC -DLINKED -Dmain=probe -o libprobe.so "$RAILYARD_SOURCE/tests/system/node/probe.c" -libverbs
    cc -x c -o indirect - -x none "$PWD/libprobe.so" <<<'int probe(int, char **); int main(int n, char **v) { return probe(n, v); }'
    expect_probe model ./linked
    expect_probe model ./late libibverbs.so
    expect_probe model ./indirect
    expect_probe model ./sanitised
    expect_probe model bash -c 'sleep 0; (./late libibverbs.so.1); true'
}

test_1_a_program_with_its_own_copy_is_told() {
    build static -DLINKED -l:libibverbs.a -lnl-route-3 -lnl-3
    expect_exit 0 on 1 ./static
    expect_text out "0 devices"
    expect_text err "static uses its own copy of libibverbs"
    expect_exit 0 on 1 ./late "$PWD/vendor/libibverbs.so.1"
    expect_text err "late uses its own copy of libibverbs"
    expect_exit 0 on 1 sh -c 'ls /sys/class/infiniband_verbs 2>&1; true'
    ! grep -q railyard out || fail "ls was taken for libibverbs"
}

test_1_another_root_has_the_devices_and_is_left_as_it_was() {
    local before
    mkdir -p root/{etc,dev,proc,sys}
    touch root/etc/ld.so.cache
    for program in ibv_rc_pingpong touch; do
        ldd "$(command -v $program)" | grep -o '/[^ ]*' | xargs cp -L --parents -t root "$(command -v $program)"
    done
    chown -R --reference=. root
    before=$(find root)
    serve 2 tcp 18515 unshare -r env -i /usr/sbin/chroot root "$(command -v ibv_rc_pingpong)" -d mlx5_0 -n 100
    visit 1 unshare -r env -i /usr/sbin/chroot root "$(command -v ibv_rc_pingpong)" -d mlx5_0 -n 100 node0002
    expect_between "$(rail 1 xmit_bytes)" $((100 * 4096)) $((100 * 4096 * 11 / 10)) "bytes sent"
    expect_exit 1 on 1 unshare -r chroot root "$(command -v touch)" /etc/lost
    expect_text err "Read-only"
    [[ $(find root) == "$before" ]] || fail "the root has changed"
}

# The host here is a mount namespace of the test's own.
test_1_a_node_sees_the_files_that_the_host_replaces_in_etc() {
    chmod a+rx .
    mkdir etc-state
    RAILYARD_STATE=$PWD/etc-state expect_exit 0 unshare --user --map-root-user --mount sh -ec 'mount -t tmpfs tmpfs /etc
        trap "$0 down --purge" EXIT
        echo old >/etc/motd; "$0" up superpod --set fabric.nodes=2 >&2; "$0" exec node0001 -- cat /etc/motd
        echo new >/etc/next; mv /etc/next /etc/motd; "$0" exec node0001 -- cat /etc/motd' "$built/railyard"
    [[ $(xargs <out) == "old new" ]] || fail "the node read $(xargs <out)"
}

test_2_nodes_share_tmp_unless_they_are_given_their_own() {
    local mark=/tmp/${scratch##*/}.mark
    on 1 touch "$mark"
    expect_exit 0 on 2 rm "$mark"
    expect_exit 2 railyard apply - <<<'{private_tmp: on, jobs: [{kind: command, node: node0001, run: "true"}]}'
    expect_text err "up --private-tmp"

    railyard down --purge 2>err
    for words in "testbed.yaml --private-tmp" ""; do # the second time it is resumed
        # shellcheck disable=SC2086
        expect_exit 0 railyard up $words
        expect_exit 0 on 1 sh -c "test ! -e $mark && touch $mark shared"
        expect_exit 0 on 2 sh -c "test ! -e $mark && rm shared"
        expect_exit 0 on 1 test -e "$mark"
        [[ ! -e $mark ]] || fail "the host has the node's file"
        expect_exit 0 railyard history
        expect_text out private_tmp
        railyard down 2>err
    done
    expect_exit 0 railyard run - <<<"{private_tmp: on, fabric: {preset: superpod, nodes: 2},
        jobs: [{kind: command, node: node0001, run: touch $mark}]}"
    [[ ! -e $mark ]] || fail "the scenario's key was ignored"
}

test_3_a_node_is_given_what_the_folder_holds() {
    mkdir -p copy
    cp -rL "$built"/{railyard,railyard-keeper,share,soft} copy
    mkdir copy/soft/bin
    cp node-probe copy/soft/bin/given-probe
    cc -shared -x c -o copy/soft/libgiven.so.2 - <<<'void *ibv_get_device_list(int *n) { *n = 7; return n; }' \
        -Wl,-soname,libgiven.so.2
    RAILYARD_STATE=$PWD/copy-state expect_exit 0 copy/railyard run - --format json <<<'{fabric: {preset: superpod, nodes: 2},
        jobs: [{name: j, kind: command, node: node0001, run: env -i sh -c "given-probe libgiven.so.2"}]}'
    expect_text out "7 devices"
    [[ ! -e /usr/local/bin/given-probe ]] || fail "the host has the node's program"
}

run_tests
