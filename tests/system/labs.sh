# shellcheck shell=bash
# For tests of the labs, which run as a student would: as an ordinary user, with `railyard` on the PATH.
# shellcheck source=tests/system/ib_tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/ib_tools.sh"

# railyard-allreduce starts `railyard` on a node, where the user has been changed already.
[[ ! -e as-nobody ]] || sed -i "2i [ \$(id -u) = 0 ] || exec $scratch/bin/railyard \"\$@\"" as-nobody

mkdir path
ln -s "$RAILYARD" path/railyard
PATH=$scratch/path:$PATH

# start_lab NAME SEED: the workload must miss its goal.
start_lab() {
    expect_exit 0 railyard lab start "$1" --seed "$2" --replace --listen 127.0.0.1:0 --format json
    expect_json out '.results.passed == false'
    cp out started
}

# expect_unsolved [GOAL]: the check must fail, and on a goal that contains GOAL.
expect_unsolved() {
    expect_exit 1 railyard lab check --format json
    expect_json out ".passed == false and any(.results.expectations[]; .passed == false and (.expect | contains(\"${1:-}\")))"
}

# Runs the lines that `lab solution` prints below its explanation.
solve() {
    expect_exit 0 railyard lab solution
    sed '1,/^To mend it/d' out >solution.sh
    expect_exit 0 bash -e -o pipefail solution.sh
    expect_exit 0 railyard lab check --format json
    expect_json out '.passed and all(.results.expectations[]; .passed)'
}

# Asks for every hint, runs the commands in them, and leaves what those print in `evidence`.
follow_hints() {
    while expect_exit 0 railyard lab hint --format json && [[ $(jq .hints_left out) != 0 ]]; do :; done
    jq -r '.hints[]' out | grep -E '^  +(railyard|cat|sh|\$\() ?' >hints.sh
    bash hints.sh >evidence 2>&1 || true
}

# expect_explained KIND TEXT: the explanation has TEXT and then a port, and `diagnose` finds KIND at that port.
expect_explained() {
    local port
    expect_exit 0 railyard lab solution
    port=$(tr '\n' ' ' <out | grep -oP "$2 \K\w+/\d+") || fail "no port in: $(cat out)"
    railyard diagnose --format json >out || true
    expect_json out "any(.findings[]; .kind == \"$1\" and (.where | index(\"$port\")))"
}

# change EVENT
change() {
    expect_exit 0 railyard apply - <<<"events: [$1]"
}

# set_in LAB KEY VALUE
set_in() {
    sed -i "s|^$2:.*|$2: $3|" "lab-$1/settings.yaml"
}
