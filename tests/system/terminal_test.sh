#!/usr/bin/env bash
# Working on a node as an ordinary user: `exec` on a real terminal, and `rsh` under real launchers.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests
use_ordinary_user
user=$(id -un)
((EUID != 0)) || user=nobody
expect_exit 0 railyard up superpod --set fabric.nodes=2

test_rsh_takes_the_flags_of_ssh() {
    local words
    while read -ra words; do
        expect_exit 0 railyard rsh "${words[@]}" hostname -s </dev/null
        [[ $(cat out) == node0002 ]] || fail "with ${words[*]} it printed $(cat out)"
    done <<END
-2 -a -x -l $user -oConnectTimeout=10 node0002
-qTp22 -i key -F /dev/null -o StrictHostKeyChecking=no -o forwardx11=No $user@node0002
node0002 -x -o User=$user --
-- node0002
END
    expect_exit 0 railyard rsh -n node0002 wc -c <<<unread
    [[ $(cat out) == 0 ]] || fail "-n let $(cat out) bytes through"
    expect_exit 1 railyard rsh -t node0002 tty </dev/null
    expect_exit 0 railyard rsh -tt node0002 tty </dev/null
}

test_rsh_refuses_by_name_what_it_cannot_honour() {
    local flags message words
    while IFS='|' read -r flags message; do
        read -ra words <<<"$flags"
        expect_exit 2 railyard rsh "${words[@]}" </dev/null
        expect_text err "$message"
    done <<'END'
-xL 80:node0001:80 node0002 true|-L asks for port forwarding
node0002 -X true|-X asks for X11 forwarding
-o DynamicForward=1080 node0002 true|-o DynamicForward asks for port forwarding
-o Colour=red node0002 true|no option -o Colour
-o BatchMode node0002 true|-o BatchMode needs a value
-Z node0002 true|no option -Z
node0002 -p|-p needs a value
stranger@node0002 true|cannot log in as "stranger"
-l stranger node0002 true|cannot log in as "stranger"
END
}

test_pdsh_needs_no_wrapper() {
    expect_exit 0 on 1 pdsh -S -R exec -w 'node[0001-0002]' railyard-rsh -x -l %u %h hostname
    [[ $(sort out | xargs) == "node0001: node0001 node0002: node0002" ]] || fail "it printed $(cat out err)"
}

# Its last case ends the testbed.
test_the_terminal() {
    local as_user=() program=$RAILYARD
    ((EUID != 0)) || as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups) program=$scratch/bin/railyard
    "${as_user[@]}" env HOME="$scratch" python3 - "$program" <"$RAILYARD_SOURCE/tests/system/terminal.py"
}

run_tests
