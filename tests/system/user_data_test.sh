#!/usr/bin/env bash
# User data, for an ordinary user.
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
require_guests
built=$RAILYARD
use_ordinary_user
# shellcheck source=tests/system/user_data.sh
source "$RAILYARD_SOURCE/tests/system/user_data.sh"
run_tests
