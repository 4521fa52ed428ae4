#!/usr/bin/env bash
# User data, for root.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
((EUID == 0)) || skip "it needs root"
require_guests
# shellcheck source=tests/system/user_data.sh
source "$RAILYARD_SOURCE/tests/system/user_data.sh"
ONLY=${ONLY:-_[24]_} run_tests
