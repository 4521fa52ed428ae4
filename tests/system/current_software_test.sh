#!/usr/bin/env bash
# The quickest part of scripts/current-software: conda-forge's rdma-core on soft nodes.
set -euo pipefail

if ! command -v micromamba >/dev/null; then
    echo "SKIPPED: micromamba is missing"
    exit 77
fi
# Exit status 3 means that it could not be installed, which CI must not pass over.
status=0
"$(dirname "$0")/../../scripts/current-software" rdma-core || status=$?
[[ $status != 3 || -n ${CI:-} ]] || exit 77
exit $status
