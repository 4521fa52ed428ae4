# shellcheck shell=bash
# Sourced by the tests that run a recipe of examples/ on soft nodes, as an ordinary user.
# shellcheck source=tests/system/guests.sh
source "$(dirname "${BASH_SOURCE[0]}")/guests.sh"
PATH=$(dirname "$RAILYARD"):$PATH:/usr/sbin
cp "$RAILYARD_SOURCE"/examples/*.sh .
use_ordinary_user
require_guests

# as_user COMMAND...: on the host, as the owner of the testbed.
as_user() {
    if ((EUID)); then
        "$@"
    else
        setpriv --reuid=nobody --regid=nogroup --clear-groups env PATH="$scratch/bin:$PATH" SHELL=/bin/sh "$@"
    fi
}
