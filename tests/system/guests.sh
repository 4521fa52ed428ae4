# shellcheck shell=bash
# Sourced in place of harness.sh by the system tests that need a testbed. One that sets `datapath=soft` first
# runs beside others.
# shellcheck source=tests/system/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
: "${datapath:=rxe}"

# Exit status 3 means that this machine cannot run guests, which CI must not pass over.
require_guests() {
    local status=0
    expect_exit 0 railyard up --datapath "$datapath"
    railyard exec node0001 -- true >out 2>err || status=$?
    railyard down --purge 2>/dev/null
    [[ $status != 3 || -n ${CI:-} ]] || skip "$(cat err)"
    [[ $status == 0 ]] || fail "railyard exec exited $status: $(cat err)"
}

# on NODE COMMAND...: NODE is a name, or the last digit of node000N.
on() {
    timeout -k 5 120 "$RAILYARD" exec "${1/#[1-9]/node000$1}" -- "${@:2}"
}

# rail NODE_NUMBER KEY: from the status of its first rail.
rail() {
    railyard status --format json | jq -r ".started_nodes[] | select(.name == \"node000$1\") | .rails[0].$2"
}

has_sent_more_than() {
    (($(rail "$1" xmit_bytes) > $2))
}

# address_of NODE NAME
address_of() {
    on "$1" getent hosts "$2" | cut -d' ' -f1
}

children_of() {
    grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3 || true
}

# symbols_of LIBRARY: each with its version, whether or not that is the default.
symbols_of() {
    nm -D --defined-only "$1" | cut -d' ' -f3 | sed s/@@/@/ | sort
}

testbed_pid() {
    railyard status --format json | jq .pid
}

# expect_wait STATUS PID
expect_wait() {
    local got=0
    wait "$2" || got=$?
    [[ $got == "$1" ]] || fail "a background command exited $got, not $1: $(tail -n 40 ./*.log 2>&1)"
}

# expect_between VALUE LOW HIGH WHAT
expect_between() {
    echo "$4: $1"
    jq -en "$1 >= $2 and $1 <= $3" >/dev/null || fail "$4 is $1, not from $2 to $3"
}
