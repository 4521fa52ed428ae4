#!/usr/bin/env bash
# The installed tree and the .deb, as an ordinary user meets them. scripts/release-check goes further.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

build=$(dirname "$RAILYARD")
# A space, a quote and the separators of search paths and of QEMU's options.
tree="$scratch/moved here/it's a:b,c"

umask 022
cmake --install "$build" --prefix "$scratch/first" >installed
mkdir "moved here" path work
mv first "$tree"
ln -s "$tree/bin/railyard" path/railyard
chmod a+rx .
cd work

# The sources and the build are hidden too, where root can do that.
if ((EUID == 0)) && unshare --mount true; then
    chown nobody .
    cat >"$scratch/as-user" <<END
#!/bin/sh
exec unshare --mount sh -ec 'mount -t tmpfs none "\$1" && mount -t tmpfs none "\$2" && shift 2 && exec "\$@"' sh \
    "$build" "$RAILYARD_SOURCE" setpriv --reuid=nobody --regid=nogroup --clear-groups "\$@"
END
else
    printf '#!/bin/sh\nexec "$@"\n' >"$scratch/as-user"
fi
export HOME=$PWD XDG_CACHE_HOME=$PWD/cache RAILYARD_STATE=$PWD/state PATH=$scratch/path:$PATH

as_user() { sh "$scratch/as-user" "$@"; }
railyard() { as_user railyard "$@"; }
trap 'railyard down >/dev/null 2>&1; rm -rf "$scratch"' EXIT

test_the_tree_holds_everything_and_points_nowhere_else() {
    local folder
    for folder in hardware labs presets shipped; do
        diff -r "$RAILYARD_SOURCE/scenarios/$folder" "$tree/share/railyard/$folder"
    done
    for folder in docs examples README.md LICENSE; do
        diff -r "$RAILYARD_SOURCE/$folder" "$tree/share/doc/railyard/$folder"
    done
    railyard schema | cmp - "$tree/share/railyard/schema/scenario.json"
    [[ $(ls "$tree/bin") == $'railyard\nrailyard-rsh' && $(ls "$tree/lib") == railyard ]] ||
        fail "something private is in bin or lib"
    expect_exit 0 "$tree/bin/railyard-rsh" -V
    find "$tree" -lname '*/*' -o ! -perm -o=r >out
    [[ ! -s out ]] || fail "these are unreadable, or link elsewhere: $(cat out)"
    find "$tree/bin" "$tree/lib" -type f ! -name python.zip -exec readelf --dynamic {} + >out
    ! grep -E 'R(UN)?PATH' out | grep -vF -e "[\$ORIGIN]" -e "[\$ORIGIN/..]" ||
        fail "a library path leads out of the tree"
}

test_a_moved_tree_runs_scenarios_and_presets() {
    expect_exit 0 railyard run tour
    expect_exit 0 railyard topology nebius
    railyard doctor --datapath rxe --format json >out || true
    expect_json out '.checks[] | select(.name == "guest-agent") | .status == "ok" and (.detail | test("moved here"))'
}

nodes_can_run() {
    railyard doctor >out && return
    grep -q '^drop-ins  *ok' out || fail "$(cat out)"
    [[ -z ${CI:-} ]] || fail "$(cat out)"
    echo "SKIPPED: $(cat out)"
    return 1
}

test_a_moved_tree_runs_a_lab_with_its_helper_and_libraries() {
    nodes_can_run || return 0
    expect_exit 0 railyard lab start placement --seed 1 --listen 127.0.0.1:0
    expect_exit 0 as_user sh lab-placement/submit.sh
    expect_exit 0 railyard lab solution --format json
    expect_exit 0 as_user bash -e -o pipefail -c "$(jq -r '.commands[]' out)"
    expect_exit 0 railyard lab check
    expect_exit 0 railyard down --purge
}

test_the_ci_example_passes_and_can_fail() {
    nodes_can_run || return 0
    as_user cp -r "$tree/share/doc/railyard/examples/ci" .
    expect_exit 0 as_user ci/check.sh
    xmllint --xpath '//failure' results/*/junit.xml >out 2>&1 || true
    [[ $(grep -c 'XPath set is empty' out) == 3 ]] || fail "$(cat out)"

    as_user sed -i 's/, sl: 1//' ci/cluster.yaml
    expect_exit 1 as_user ci/check.sh
    expect_text results/traffic/junit.xml "<failure"
    [[ -s results/traffic/report.html ]] || fail "a failure left no report"
}

test_the_deb() {
    local name
    if ! command -v dpkg-shlibdeps >/dev/null; then
        echo "SKIPPED: there is no dpkg-shlibdeps"
        return
    fi
    expect_exit 0 cpack --config "$build/CPackConfig.cmake" -B package
    dpkg-deb --field package/railyard_*.deb Depends | tr , '\n' | awk '{ print $1 }' >depends
    # Our own libibverbs and librdmacm must not pass for the system's, which the program itself loads.
    for name in libibverbs1 librdmacm1 libyaml-0-2 qemu-system-x86 ibverbs-providers perftest infiniband-diags \
        $(sed -n 's/^  needs: {\(.*\)}/\1/p' "$RAILYARD_SOURCE"/scenarios/labs/*.yaml | sed 's/[a-z]*: //g; s/,//g'); do
        grep -qEx "$name(t64)?" depends || fail "$name is not among: $(xargs <depends)"
    done
    # With a shlibs file, it would offer its private libraries to the system.
    dpkg-deb --control package/railyard_*.deb control
    [[ ! -e control/shlibs ]] || fail "it offers $(cat control/shlibs)"

    dpkg-deb --extract package/railyard_*.deb unpacked
    [[ $(echo unpacked/* unpacked/usr/lib/*) == "unpacked/usr unpacked/usr/lib/railyard" ]] || fail "$(find unpacked)"
    (cd unpacked && md5sum --quiet --check ../control/md5sums)
    ls unpacked/usr/share/{man/man1/railyard.1.gz,zsh/vendor-completions/_railyard,doc/railyard/copyright} \
        unpacked/usr/share/bash-completion/completions/railyard >/dev/null
    expect_exit 0 as_user unpacked/usr/bin/railyard run --list
    expect_text out real-rdma
}

run_tests
