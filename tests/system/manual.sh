# shellcheck shell=bash
# Runs the manual as a reader would. A page is one shell session in a folder of its own, with only loopback to reach:
#   - a ```sh block runs as written, and stops the page at its first failing command;
#   - a ```yaml block whose first line is "# NAME.yaml" is saved under that name;
#   - a ```yaml block with a `fabric` key is a scenario, and must pass;
#   - a block below "<!-- not run: REASON -->" is left out, and any other block that holds commands is an error.
# shellcheck source=tests/system/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"

# The README comes first.
mapfile -t pages < <(echo "$RAILYARD_SOURCE/README.md" && find "$RAILYARD_SOURCE/docs" -name '*.md' | sort)
build=$(dirname "$RAILYARD")

# script_of PAGE
script_of() {
    awk '
        function refuse(why) { print FILENAME ":" start ": " why >"/dev/stderr"; status = 1 }
        function save(name) { printf "cat >%s <<\047END_OF_BLOCK\047\n%sEND_OF_BLOCK\n", name, substr(text, 2) }
        function translate_yaml(    name) {
            name = match(text, /^\n# [a-z0-9-]+\.yaml\n/) ? substr(text, 4, RLENGTH - 4) : ""
            if (text ~ /\nfabric:/ && text !~ /\nlab:/) {
                name = name ? name : "line-" start ".yaml"
                save(name)
                print "railyard run " name
            } else if (name) {
                save(name)
            } else {
                refuse("this YAML is neither a scenario nor a named file")
            }
        }
        function translate() {
            if (language == "sh" && text !~ /(^|[^a-z])(sudo|apt|apt-get) /)
                printf "%s", substr(text, 2)
            else if (language == "yaml")
                translate_yaml()
            else if (language !~ /^(|text|json|c)$/ || text ~ /\n(\$ |railyard [a-z]|scripts\/|sudo )/)
                refuse("this block is not run: make it sh without sudo, or mark it with its reason")
        }
        /^ *```/ && !start { start = FNR; language = $1; sub(/^`+/, "", language); text = "\n"; next }
        /^ *```/ { if (!marked) translate(); start = marked = 0; next }
        start { text = text $0 "\n"; next }
        { marked = /^<!-- not run: .+ -->$/ }
        END { if (start) refuse("this block has no end"); exit status }' "$1"
}

# What a page needs: "guests", a "testbed", or "nothing".
needs_of() {
    local script
    script=$(script_of "$1") || return
    if grep -qE 'datapath[ =:]+rxe|real-rdma' <<<"$script"; then
        echo guests
    elif grep -qE 'railyard (up|lab start)|kind: command' <<<"$script"; then
        echo testbed
    else
        echo nothing
    fi
}

# offline COMMAND...: in a network namespace that has only loopback, as the same user.
offline() {
    local as_self=(--map-current-user --keep-caps) drop=(setpriv --ambient-caps=-all --inh-caps=-all)
    ((EUID)) || as_self=() drop=()
    PATH=$PATH:/usr/sbin unshare --net "${as_self[@]}" sh -c 'ip link set lo up && exec "$@"' sh "${drop[@]}" "$@"
}

# run_session NAME SCRIPT: the folder looks like a built checkout. What it printed is in the file NAME.log.
run_session() {
    local folder=$scratch/$1 status=0
    mkdir "$folder"
    ln -s "$RAILYARD_SOURCE/examples" "$folder/examples"
    ln -s "$build" "$folder/build"
    ln -s "$build" "$folder/build-test"
    # A bare `wait` would hide that a server in the background failed.
    # shellcheck disable=SC2016 # the session expands these
    printf '%s\n' 'wait() { builtin wait $!; builtin wait; }' "$2" '[[ -z $(jobs -p) ]] || wait' >"$1.sh"
    offline env -C "$folder" HOME="$folder" XDG_CACHE_HOME="${XDG_CACHE_HOME:-$HOME/.cache}" PATH="$build:$PATH" \
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        timeout -k 5 180 bash -euxo pipefail "$scratch/$1.sh" </dev/null >"$1.log" 2>&1 || status=$?
    railyard down --purge >/dev/null 2>&1
    return $status
}

# expect_session NAME SCRIPT. Exit status 3 means that this machine lacks something, which CI must not pass over.
expect_session() {
    local status=0 start=$SECONDS
    run_session "$@" || status=$?
    [[ $status != 3 || -n ${CI:-} ]] || skip "$1: $(tail -n 5 "$1.log")"
    [[ $status == 0 ]] || fail "$1 exited $status: $(tail -n 40 "$1.log")"
    echo "$1 ran in $((SECONDS - start)) s"
}

# run_pages NEEDS: those of them whose paths, such as docs/guides/labs.md, match $PAGE.
run_pages() {
    local page path needs script count=0
    for page in "${pages[@]}"; do
        path=${page#"$RAILYARD_SOURCE"/}
        needs=$(needs_of "$page")
        script=$(script_of "$page")
        [[ $needs == "$1" && -n $script && $path =~ ${PAGE:-.} ]] || continue
        count=$((count + 1))
        if [[ $script == *ssh-config* && ! -x /usr/sbin/sshd && -z ${CI:-} ]]; then
            echo "SKIPPED: $path needs openssh-server"
            continue
        fi
        if [[ $script == *' opensm '* ]] && ! PATH=$PATH:/usr/sbin command -v opensm >/dev/null; then
            lacking=opensm
            continue
        fi
        expect_session "${path//\//-}" "$script"
    done
    ((count)) || fail "no page needs $1"
    [[ -z ${lacking:-} ]] || skip "$lacking is not installed, so its page was not run"
}

offline true 2>err || if [[ -n ${CI:-} ]]; then fail "$(cat err)"; else skip "no network namespace: $(cat err)"; fi
