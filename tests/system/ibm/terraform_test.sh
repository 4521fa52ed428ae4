#!/usr/bin/env bash
# The requests of Terraform's provider, replayed, and every filter of IBM's SDK.
# shellcheck source=tests/system/ibm/runner.sh
source "$(dirname "$0")/runner.sh"

run_node_tests terraform.test.js filters.test.js
