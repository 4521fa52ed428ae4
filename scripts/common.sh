# shellcheck shell=bash
# Sourced by the scripts beside it: installs packages and builds. All that it prints goes to standard error, and
# it never reads standard input, so both stay the program's.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
readonly root
readonly release_build=$root/build
readonly test_build=$root/build-test
readonly exit_machine=3

say() {
    echo "$*" >&2
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    say "$output"
    return 1
}

# listed_packages GROUP...: one line for each package, with its alternatives.
listed_packages() {
    awk -v groups=" $* " 'NF && index(groups, " " $1 " ") { print $2 }' "$root/scripts/packages.txt"
}

# missing_packages GROUP...
missing_packages() {
    local installed entry name
    installed=$(dpkg-query --show --showformat '${db:Status-Status}:${Package} ')
    for entry in $(listed_packages "$@"); do
        for name in ${entry//|/ }; do
            [[ " $installed" != *" installed:$name "* ]] || continue 2
        done
        echo "$entry"
    done
}

# available_packages ENTRY...: of each, the first alternative that apt knows, or else the last.
available_packages() {
    local entry name
    for entry; do
        for name in ${entry//|/ }; do
            [[ $entry != *'|'* || $(LC_ALL=C apt-cache policy "$name") != *'Candidate: '[0-9]* ]] || break
        done
        echo "$name"
    done
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get --yes -o DPkg::Lock::Timeout=300 "$@")
    ((EUID == 0)) || command=(sudo "${command[@]}")
    quietly "${command[@]}"
}

# cannot_install REASON PACKAGE...
cannot_install() {
    say "Cannot install the missing packages: $1. As root, run:"
    say "    apt-get update && apt-get install --no-install-recommends ${*:2}"
    exit $exit_machine
}

# install_packages GROUP...
install_packages() {
    local missing packages how=""
    if ! command -v dpkg-query >/dev/null; then
        command -v cmake >/dev/null && command -v ninja >/dev/null && return
        say "This is not Debian or Ubuntu. Install what your system calls: $(listed_packages "$@" | xargs)"
        exit $exit_machine
    fi
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    packages=("${missing[@]##*|}")
    if ((EUID != 0)); then
        command -v sudo >/dev/null || cannot_install "you are not root and there is no sudo" "${packages[@]}"
        how=" through sudo"
    fi
    say "Installing$how: ${missing[*]}"
    # One unreachable source fails the update, yet the others may have all that is needed.
    apt_get update || true
    mapfile -t packages < <(available_packages "${missing[@]}")
    apt_get install --no-install-recommends "${packages[@]}" || cannot_install "apt-get failed" "${packages[@]}"
}

# is_configured FOLDER: false too for a cache that another generator wrote or that moved with the checkout, both
# of which CMake refuses.
is_configured() {
    [[ -f $1/build.ninja ]] && grep -qsxF "CMAKE_CACHEFILE_DIR:INTERNAL=$1" "$1/CMakeCache.txt"
}

# configure FOLDER CMAKE_OPTION...
configure() {
    is_configured "$1" || rm -rf "$1/CMakeCache.txt" "$1/CMakeFiles"
    quietly cmake -S "$root" -B "$1" -G Ninja "${@:2}"
}

# build_program GROUP...: the groups are of packages that the caller needs too. The lock lets several copies start
# at once, such as a server and its client.
build_program() (
    exec {lock}<"$root/scripts/run"
    flock "$lock"
    install_packages build "$@"
    [[ -x $release_build/railyard ]] || say "Building $release_build/railyard"
    is_configured "$release_build" || configure "$release_build" -DCMAKE_BUILD_TYPE=Release
    quietly cmake --build "$release_build"
)

# Nobody debugs CI's build, and line numbers are all that a sanitiser's report needs.
configure_tests() {
    configure "$test_build" -DRAILYARD_TESTS=ON -DRAILYARD_WERROR=ON -DRAILYARD_SANITIZE=ON \
        -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_C_FLAGS_DEBUG=-O1 -g${CI:+1}"
}
