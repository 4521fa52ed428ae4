#!/bin/bash
# railyard doctor, on machines made of a PATH and a kernel folder.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

mkdir -p bin empty root/boot root/lib/modules/6.1/kernel/{drivers/infiniband/sw/rxe,fs/9p}
touch root/boot/vmlinuz-6.1 root/lib/modules/6.1/kernel/{drivers/infiniband/sw/rxe/rdma_rxe.ko,fs/9p/9p.ko}
install /dev/null bin/qemu-system-x86_64
export XDG_CACHE_HOME=$PWD/cache RAILYARD_KERNEL_ROOT=$PWD/root RAILYARD_ACCEL=tcg

test_notes_do_not_fail() {
    expect_exit 0 env PATH="$PWD/bin" "$RAILYARD" doctor --datapath rxe --format json
    expect_json out '.ready and (.checks[] | select(.name == "kvm") | .status == "note")'
    expect_text out "apt-get install ibverbs-utils rdmacm-utils perftest"
}

test_missing_qemu_names_its_package() {
    expect_exit 3 env PATH="$PWD/empty" "$RAILYARD" doctor --datapath rxe
    expect_text out "apt-get install qemu-system-x86"
}

test_what_rxe_lacks_is_a_note_on_soft() {
    expect_exit 0 env PATH="$PWD/empty" "$RAILYARD" doctor --format json
    expect_json out '.ready and (.checks[] | select(.name == "qemu") | .status == "note")'
    expect_json out '.checks[] | select(.name == "namespaces") | .status == "ok"'
    expect_exit 2 railyard doctor --datapath hard
}

# The limit is that of a user namespace of the test's own, so the machine's stays as it is.
without_user_namespaces() {
    # shellcheck disable=SC2016
    unshare --user --map-root-user sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"' sh "$@"
}

test_a_machine_without_user_namespaces_is_told_what_to_do() {
    local knob
    expect_exit 3 without_user_namespaces "$RAILYARD" doctor
    for knob in user.max_user_namespaces unprivileged_userns_clone apparmor_restrict_unprivileged_userns; do
        expect_text out "$knob"
    done
    expect_exit 3 without_user_namespaces "$RAILYARD" run real-rdma --datapath soft
    expect_text err "or use --datapath rxe"
}

# In a mount namespace of the test's own, nodev closes the device as another user's mode 0600 does.
with_tun_closed() {
    unshare --user --map-root-user --mount sh -c 'mount --bind -o nodev /dev/net/tun /dev/net/tun && exec "$@"' sh "$@"
}

test_a_closed_tun_device_is_named_with_its_remedy() {
    expect_exit 3 with_tun_closed "$RAILYARD" doctor
    expect_text out "chmod 666 /dev/net/tun"
    expect_exit 3 with_tun_closed "$RAILYARD" run real-rdma --datapath soft
    expect_text err "chmod 666 /dev/net/tun"
}

test_missing_kernel() {
    expect_exit 3 env RAILYARD_KERNEL_ROOT="$PWD/empty" "$RAILYARD" doctor --datapath rxe --format json
    expect_json out '(.ready | not) and (.checks[] | select(.name == "guest-kernel") | .status == "missing")'
}

test_agent_is_found_in_an_installed_tree() {
    mkdir -p prefix/bin prefix/lib/railyard
    cp "$RAILYARD" prefix/bin/railyard
    expect_exit 3 env PATH="$PWD/bin" prefix/bin/railyard doctor --datapath rxe
    expect_text out "railyard-agent is not in"
    cp "$(dirname "$RAILYARD")"/railyard-{agent,guest-verbs.so} prefix/lib/railyard
    expect_exit 0 env PATH="$PWD/bin" prefix/bin/railyard doctor --datapath rxe
}

test_wrong_setting() {
    expect_exit 3 env RAILYARD_ACCEL=fast "$RAILYARD" doctor --datapath rxe
    expect_text out "use auto, kvm or tcg"
}

run_tests
