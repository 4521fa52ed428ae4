#!/usr/bin/env bash
# Completion in real shells, and the man page in real man, against what --help says.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

mkdir path "my results"
ln -s "$RAILYARD" path/railyard
PATH=$scratch/path:$PATH
touch "my own.yaml" my-notes
mapfile -t commands < <(railyard --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')

# candidates WORD...
candidates() {
    railyard --complete "$@" | tail -n +2 | cut -f 1
}

options_in_help() {
    railyard help "$1" | sed -n '/^Options:/,/^$/s/^  \(--[a-z-]*\) .*/\1/p'
}

# press_tab SHELL: before each bar is what is typed, and after it what the tab adds.
press_tab() {
    local typed
    cat >cases <<'END'
railyard topo|logy $
railyard help dia|gnose $
railyard --vers|ion $
railyard run real-|rdma $
railyard run my\ o|wn.yaml $
railyard run tour real-|$
railyard topology fat-t|ree $
railyard run tour --eng|ine $
railyard run --engine pa|cket $
railyard run --engine=pa|cket $
railyard run --seed 3 --try victim|-flow $
railyard run tour --out my|\ results/$
railyard run tour --set fabric.rou|ting=$
railyard run tour --set fabric.routing=ad|aptive $
railyard run tour --set=fabric.routing=ad|aptive $
railyard topology --format k|8s-labels $
railyard lab sol|ution $
railyard lab start bad|-cable $
railyard nebius compute gpu|-cluster $
railyard exec node001|0 $
railyard exec node0001 -- ibv_rc_p|ingpong $
railyard exec node0001 ls --clo|$
railyard nonsense --eng|$
END
    mapfile -t typed < <(cut -d '|' -f 1 cases)
    python3 "$RAILYARD_SOURCE/tests/system/install/press_tab.py" "$1" "$RAILYARD_SOURCE/packaging/completion.$1" \
        "${typed[@]}" >out
    diff <(tr -d '|$' <cases) out || fail "$1 completed otherwise"
}

test_the_shells_complete() {
    expect_exit 0 railyard up superpod --set fabric.nodes=10 --listen 127.0.0.1:0
    press_tab bash
    press_tab zsh
    expect_exit 0 railyard down --purge
    [[ $(railyard --complete exec "" 2>&1) == nothing ]] || fail "with no testbed there are no nodes"
}

test_every_command_and_option_is_offered_and_in_the_man_page() {
    local command option
    MANWIDTH=200 LC_ALL=C.UTF-8 expect_exit 0 man --warnings=w --local-file "$(dirname "$RAILYARD")/packaging/railyard.1"
    [[ ! -s err ]] || fail "$(cat err)"
    mv out page
    expect_text page "railyard run tour --set fabric.nodes=128 --format json"
    expect_text page "EXIT STATUS"
    diff <(printf '%s\n' "${commands[@]}") <(candidates "")
    for command in "${commands[@]}"; do
        awk -v name="$command" '/^[^ ]|^   railyard/ { within = $2 == name } within' page >section
        expect_text section Example
        options_in_help "$command" >options
        [[ $command == nebius ]] || diff options <(candidates "$command" --)
        while read -r option; do
            [[ $option == --help ]] || grep -qE -- "^ +$option( |\$)" section || fail "no $option in: $(cat section)"
        done <options
    done
}

# offers_all COMMAND... OPTION: the values offered are those that the option's error lists.
offers_all() {
    local value
    candidates "$@" "" >offered
    [[ $(wc -l <offered) -ge 2 ]] || fail "nothing is offered for $*"
    expect_exit 2 railyard "$@" qqqqqqqq
    while read -r value; do
        expect_text err "$value"
    done <offered
}

test_offered_values_are_those_of_the_command() {
    offers_all run tour --engine
    offers_all doctor --datapath
    offers_all diagnose tour --fail-on
    offers_all perf --test
    offers_all perf --operation
    offers_all topology tour --format
    offers_all lab
    offers_all lab start
    offers_all run
}

run_tests
