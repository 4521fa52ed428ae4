#!/usr/bin/env bash
# The manual's links, its pages that need no testbed, and the runner of its pages.
# shellcheck source=tests/system/manual.sh
source "$(dirname "$0")/manual.sh"

readonly most_blocks_not_run=10

prose_of() {
    awk '/^ *```/ { inside = !inside; next } !inside' "$1"
}

# As GitHub makes them from headings.
anchors_of() {
    prose_of "$1" | sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}'
}

# broken_links PAGE
broken_links() {
    local link file
    for link in $(prose_of "$1" | grep -oE '\]\([^):]+\)' | tr -d ']()'); do
        file=$(dirname "$1")/${link%%#*}
        [[ $link != '#'* ]] || file=$1
        if [[ ! -e $file ]] || { [[ $link == *'#'* ]] && ! grep -qxF -- "${link#*#}" <(anchors_of "$file"); }; then
            echo "${1#"$RAILYARD_SOURCE"/}: $link"
        fi
    done
}

test_links_and_anchors_resolve() {
    local page
    printf '%s\n' '# A title, too' '[a](#a-title-too) [b](#gone) [c](gone.md) [d](sample.md)' >sample.md
    diff <(broken_links sample.md) <(printf 'sample.md: %s\n' '#gone' gone.md)
    for page in "${pages[@]}"; do
        broken_links "$page"
    done >broken
    [[ ! -s broken ]] || fail "these links lead nowhere: $(cat broken)"
}

test_the_readme_lists_every_page() {
    local page
    for page in "${pages[@]:1}"; do
        grep -qF "(${page#"$RAILYARD_SOURCE"/})" "${pages[0]}" || fail "the README does not list $page"
    done
}

test_few_blocks_are_not_run_and_what_runs_them_exists() {
    local path
    grep -h '^<!-- not run' "${pages[@]}" | tee marks
    (($(wc -l <marks) <= most_blocks_not_run)) || fail "more than $most_blocks_not_run blocks are not run"
    grep -oE '(tests|scripts)/[a-z_/.-]*[a-z]' marks | while read -r path; do
        [[ -e $RAILYARD_SOURCE/$path ]] || fail "a mark names $path, which does not exist"
    done
}

# sample LANGUAGE LINE...: writes a page of one block.
sample() {
    printf '%s\n' '```'"$1" "${@:2}" '```' >sample.md
}

test_a_block_that_would_not_be_run_is_refused() {
    local language
    for language in '' text bash console yaml; do
        sample "$language" 'railyard run tour'
        expect_exit 1 script_of sample.md
        sed -i '1i <!-- not run: a reason -->' sample.md
        expect_exit 0 script_of sample.md
        [[ ! -s out ]] || fail "a marked block would run: $(cat out)"
    done
}

test_a_wrong_example_fails_its_page() {
    sample sh 'railyard run tuor | cat' true
    expect_exit 2 run_session command "$(script_of sample.md)"
    sample sh 'railyard run tuor &' wait
    expect_exit 2 run_session server "$(script_of sample.md)"
    sample yaml 'fabric: {nodes: 2}' 'jobs: [{kind: permutation, size: 1MiB}]' 'expect: [permutation.gbps > 801]'
    expect_exit 1 run_session scenario "$(script_of sample.md)"
}

test_a_page_has_only_loopback() {
    expect_exit 0 run_session interfaces 'ip -o link show up | cut -d: -f2 >names'
    diff interfaces/names <(echo ' lo')
}

test_the_pages_that_need_no_testbed() {
    run_pages nothing
}

run_tests
