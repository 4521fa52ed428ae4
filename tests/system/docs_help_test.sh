#!/usr/bin/env bash
# The example in every --help, as it is printed.
# shellcheck source=tests/system/manual.sh
source "$(dirname "$0")/manual.sh"

# example_of [WORD...]
example_of() {
    railyard "$@" --help | sed '1,/^Example:$/d' | grep . || fail "railyard $* --help has no example"
}

# commands_of [WORD]
commands_of() {
    railyard "$@" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]([a-z0-9-]| [a-z])*)  .*/\1/p' | grep .
}

test_the_example_of_each_command() {
    local command commands script
    script=$(example_of)
    expect_session railyard "$script"
    commands=$(commands_of)
    for command in $commands; do
        [[ $command =~ ${PAGE:-.} ]] || continue
        script=$(example_of "$command")
        [[ $command =~ ^(run|topology|plan|sweep|up|lab|doctor)$ ]] ||
            script="railyard up superpod --set fabric.nodes=2; eval \"\$(railyard env)\"; $script"
        expect_session "$command" "$script"
    done
}

# The examples name their resources by variables, which this sets before each.
nebius_prelude() {
    cat <<'END'
railyard up nebius --set fabric.nodes=2
eval "$(railyard env)"
first() { nebius "${@:2}" --format "jsonpath={$1}"; }
choose() {
    ID=$(first '.items[-1].metadata.id' "$@" list)
    NAME=$(first '.items[-1].metadata.name' "$@" list)
    [[ $2 =~ subnet|network ]] || OPERATION_ID=$(first '.operations[0].id' "$@" operation list --resource-id "$ID")
}
PROJECT_ID=$(nebius config get parent-id)
NETWORK_ID=$(first '.items[0].metadata.id' vpc network list)
SUBNET_ID=$(first '.items[0].metadata.id' vpc subnet list)
END
    example_of nebius compute gpu-cluster create
    example_of nebius compute disk create
    cat <<'END'
CLUSTER_ID=$(first '.items[0].metadata.id' compute gpu-cluster list)
DISK_ID=$(first '.items[0].metadata.id' compute disk list)
END
    example_of nebius compute instance create
    example_of nebius compute filesystem create
    example_of nebius compute image create
    example_of nebius vpc allocation create
    example_of nebius iam project create
    example_of nebius iam v2 project create
}

# What is in use cannot be deleted, so deletions come last, and the instance's first of them.
nebius_examples() {
    local words chosen=
    commands_of nebius >routes
    { grep -vE ' (create|delete)$' routes && grep 'instance delete$' routes &&
        grep -E ' delete$' routes | grep -v instance; } >ordered
    while read -ra words; do
        if [[ ${words[*]} =~ ^((compute|vpc)\ [^\ ]+|iam.*\ project) && $chosen != "${BASH_REMATCH[1]}" ]]; then
            chosen=${BASH_REMATCH[1]}
            echo "choose $chosen"
        fi
        example_of nebius "${words[@]}"
    done <ordered
}

test_the_example_of_each_nebius_command() {
    nebius_prelude >script
    nebius_examples >>script
    [[ $(grep -c '^  nebius ' script) == "$(wc -l <routes)" ]] || fail "a command's example is left out: $(cat script)"
    expect_session nebius-commands "$(cat script)"
}

run_tests
