# Loaded by the tests that run in a guest. They change the kernel's settings, so they run nowhere else.
# An emulated kernel takes seconds to verify the programs, so several tests share each recording.
# shellcheck shell=bash

load ../cli/common

[[ -n ${IN_GUEST:-} ]] || {
    echo "These tests belong in a guest; run 'make test-kernels'." >&2
    exit 1
}

BUILT=${BUILT:-$REPO/build/kernels}
export MIB=1048576 EACH_MODE=$BUILT/each_mode

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# An emulated CPU would do little but take samples at the usual rate.
record() {
    "$HOTWALK" record -F 199 "$@"
}

# Before Linux 6.3, only x86-64 has a way to see the bytes on sockets.
has_network_mode() {
    [[ $(uname -m) == x86_64 ]] || printf '6.3\n%s\n' "$(uname -r)" | sort -VC
}

MODES=cpu,wall,memory
! has_network_mode || MODES+=,network
export MODES

# Copies the workload, so that each copy's processes have a name of their own.
workloads() {
    local name
    for name in "$@"; do
        cp "$EACH_MODE" "$name"
    done
}

# assert_near VALUE EXPECTED TOLERANCE: the tolerance is a share of what is expected.
assert_near() {
    assert_that "$1 >= $2 * (1 - $3) && $1 <= $2 * (1 + $3)"
}

# assert_spin_is_whole FILE PROCESS. A guest loses ticks while its host is busy, so few are asked for.
assert_spin_is_whole() {
    local in_spin="^$2;(.*;)?spin(;|\$)"
    assert_that "$(total "$1" "$in_spin") >= 10"
    assert_share "$1" "^$2;_start;.*;main;(descend;)*spin" 1 "$in_spin"
}

# assert_whole FILE SHARE MIN_SAMPLES. It also prints the figures, and a few of the stacks that were cut.
assert_whole() {
    local all cut
    all=$(total "$1")
    cut=$(total "$1" '\[truncated\]')
    echo "# $cut of $all cut" >&3
    awk '/\[truncated\]/ && ++count <= 3 { print "#   " substr($0, 1, 200) }' "$1" >&3
    assert_that "$all >= $3 && $all - $cut >= $2 * $all" "$(grep -F '[truncated]' "$1" | cut -c 1-300)"
}
