# shellcheck shell=bash
# Sourced by every system test. Gives it a scratch folder as its working directory, a testbed state folder of its
# own, assertions, and `run_tests`, which calls each function named test_* (or those that match $ONLY).
set -euo pipefail

: "${RAILYARD:?set RAILYARD to the built program}"
: "${RAILYARD_SOURCE:=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}"
: "${RAILYARD_SHARED:=$RAILYARD_SOURCE/../shared}"

# Debian's udev lets every user open /dev/net/tun. On a machine without udev, root starts the test again in a mount
# namespace of its own, with a device node of that mode. The machine's own node stays as it is.
if [[ $EUID == 0 && $(stat -c %a /dev/net/tun 2>/dev/null) == 600 ]] && unshare --mount true; then
    # shellcheck disable=SC2016 # the inner shell expands these
    exec unshare --mount sh -ec 'mount -t tmpfs none /dev/net; mknod -m 666 /dev/net/tun c 10 200; exec bash "$0" "$@"' \
        "$0" "$@"
fi

scratch=$(mktemp -d)
export RAILYARD_STATE=$scratch/state
cd "$scratch"

clean_up() {
    if [[ -d $RAILYARD_STATE ]]; then
        "$RAILYARD" down >/dev/null 2>&1 || true
    fi
    rm -rf "$scratch"
}
trap clean_up EXIT

railyard() { "$RAILYARD" "$@"; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Ends the whole file as skipped.
skip() {
    echo "SKIPPED: $*"
    exit 77
}

# expect_exit STATUS COMMAND...: runs it with its output in the files `out` and `err`.
expect_exit() {
    local want=$1 got=0
    shift
    "$@" >out 2>err || got=$?
    [[ $got == "$want" ]] || fail "$* exited $got, not $want: $(cat out err)"
}

# expect_text FILE TEXT
expect_text() {
    grep -qF -- "$2" "$1" || fail "no \"$2\" in: $(cat "$1")"
}

# expect_json FILE JQ_CONDITION
expect_json() {
    [[ $(jq "$2" "$1") == true ]] || fail "$2 does not hold for: $(head -c 4000 "$1")"
}

# succeeds_within SECONDS COMMAND...: tries it again and again.
succeeds_within() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
    succeeds_within 90 "$@" || fail "this never came true: $*"
}

# A zombie counts as gone: in a container nothing may be there to reap it.
is_gone() {
    ! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

# apply_text YAML: it must pass; the results are in the file `out`.
apply_text() {
    expect_exit 0 railyard apply - --format json <<<"$1"
}

# on_both_engines STATUS CONDITION [OPTION...], with the scenario on standard input.
on_both_engines() {
    local engine
    cat >scenario.yaml
    for engine in flow packet; do
        expect_exit "$1" railyard run scenario.yaml --engine $engine --format json "${@:3}"
        expect_json out "$2"
    done
}

# From here on $RAILYARD is not root's. Root hands a copy to nobody, who may not be able to read the original.
use_ordinary_user() {
    ((EUID == 0)) || return 0
    mkdir bin
    cp -rL "$(dirname "$RAILYARD")"/{railyard,railyard-*,share,soft} bin
    cat >as-nobody <<END
#!/bin/sh
export HOME=$scratch XDG_CACHE_HOME=$scratch/cache
exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$scratch/bin/railyard" "\$@"
END
    chmod +x as-nobody
    chown -R nobody .
    RAILYARD=$scratch/as-nobody
}

run_tests() {
    local name
    for name in $(compgen -A function test_); do
        [[ $name =~ ${ONLY:-.} ]] || continue
        "$name"
        echo "ok $name"
    done
}
