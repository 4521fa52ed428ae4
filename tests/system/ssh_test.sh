#!/usr/bin/env bash
# The recipe of docs/guides/ssh.md, with a real sshd.
datapath=soft
# shellcheck source=tests/system/recipes.sh
source "$(dirname "$0")/recipes.sh"
command -v sshd >/dev/null || skip "openssh-server is not installed"

expect_exit 0 railyard up superpod --set fabric.nodes=2
ssh=(ssh -F ssh/config -o BatchMode=yes)
if ((EUID == 0)); then
    # nobody cannot log in, so the node gets an account with the same ids.
    on 2 sed -i '1i tester:x:65534:65534::/:/bin/sh' /etc/passwd
    ssh+=(-l tester)
fi
expect_exit 0 as_user ./ssh-nodes.sh ssh node0001 node0002

test_from_a_node() {
    expect_exit 0 on 1 "${ssh[@]}" node0002 'printenv SSH_CONNECTION; hostname; ibv_devinfo'
    expect_text out "$(address_of 1 node0002) 22"
    expect_text out node0002
    [[ $(grep -c PORT_ACTIVE out) == 8 ]] || fail "ssh found: $(cat out)"
}

test_from_the_host_with_a_terminal() {
    expect_exit 0 as_user "${ssh[@]}" -tt node0002 'tty; hostname; ibv_devinfo -l' </dev/null
    expect_text out /dev/pts/
    expect_text out node0002
    expect_text out "8 HCAs found"
}

run_tests
