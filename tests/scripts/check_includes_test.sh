#!/usr/bin/env bash
# The rules for includes, on made-up trees.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/../system/harness.sh"

# includes FILE HEADER
includes() {
    mkdir -p "tree/$(dirname "$1")"
    echo "#include $2" >>"tree/$1"
}

check() {
    expect_exit "$1" "$RAILYARD_SOURCE/scripts/check-includes.py" tree
}

# Two ways lead from a/ to c/, a folder includes itself and its subfolder, and a subfolder includes its parent.
make_sound_tree() {
    rm -rf tree
    includes cli/main.c '"emulator/testbed.h"'
    includes emulator/testbed.c '"emulator/testbed.h"'
    includes emulator/testbed.c '"emulator/a/a.h"'
    includes emulator/a/a.c '"emulator/b/b.h"'
    includes emulator/a/a.c '"emulator/c/c.h"'
    includes emulator/b/b.c '"emulator/c/c.h"'
    includes emulator/c/inner/inner.c '"emulator/c/c.h"'
    includes emulator/c/c.c '<unistd.h>'
    includes fabric-model/base/base.c '<sys/param.h>'
    includes tests/one/one.c '"tests/two/two.h"'
    includes tests/emulator/a/a_test.c '"emulator/testbed.h"'
}

# refuses FILE HEADER TEXT...: that one include makes the sound tree fail, with each text.
refuses() {
    local text
    make_sound_tree
    includes "$1" "$2"
    check 1
    for text in "${@:3}"; do
        expect_text err "$text"
    done
}

test_a_tree_without_cycles_passes() {
    make_sound_tree
    check 0
}

test_a_cycle_of_two_folders_fails() {
    refuses emulator/b/other.h '"emulator/a/other.h"' "emulator/a/ -> emulator/b/" "emulator/b/ -> emulator/a/" \
        "emulator/a/a.c:1: includes emulator/b/b.h" "emulator/b/other.h:1: includes emulator/a/other.h"
    refuses tests/two/two.c '<tests/one/one.h>' "tests/one/ -> tests/two/" "tests/two/ -> tests/one/"
}

test_a_cycle_of_three_folders_fails() {
    make_sound_tree
    includes tests/two/two.c '"tests/three/three.h"'
    check 0
    includes tests/three/three.c '"tests/one/one.h"'
    check 1
    expect_text err "tests/one/one.c:1: includes tests/two/two.h"
    expect_text err "tests/two/two.c:1: includes tests/three/three.h"
    expect_text err "tests/three/three.c:1: includes tests/one/one.h"
}

test_a_cycle_of_a_folder_and_its_subfolder_fails() {
    refuses emulator/c/c.c '"emulator/c/inner/inner.h"' \
        "emulator/c/ -> emulator/c/inner/" "emulator/c/inner/ -> emulator/c/"
}

test_separate_cycles_are_all_named() {
    make_sound_tree
    includes emulator/b/b.c '"emulator/a/a.h"'
    includes tests/two/two.c '"tests/one/one.h"'
    check 1
    [[ $(grep -c '^include cycle' err) == 2 ]] || fail "not two cycles: $(cat err)"
}

test_nothing_below_an_assembling_folder_includes_it() {
    refuses emulator/d/deep/d.c '"emulator/testbed.h"' "emulator/d/deep/d.c:1: nothing below emulator/"
    refuses scenarios/d/d.c '"scenarios/run.h"' "scenarios/d/d.c:1: nothing below scenarios/"
}

test_layers_point_one_way() {
    refuses emulator/d/d.c '"scenarios/d/d.h"' "emulator may not include scenarios/d/d.h"
    refuses fabric-model/base/base.c '<sys/socket.h>' "base.c:2: fabric-model may not include sys/socket.h"
}

test_a_path_starts_at_the_root() {
    refuses emulator/b/b.c '"b.h"' "write the path of b.h from the root"
    refuses emulator/b/b.c '"emulator/b/../a/a.h"' "from the root"
}

test_an_empty_tree_does_not_pass() {
    rm -rf tree
    check 1
}

run_tests
