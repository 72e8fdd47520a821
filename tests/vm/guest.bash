# Loaded by the tests that run in a guest. They change the kernel's settings, so they run nowhere else.
# shellcheck shell=bash

load ../cli/common

[[ -n ${IN_GUEST:-} ]] || {
    echo "These tests belong in a guest; run 'make test-kernels'." >&2
    exit 1
}

# An emulated CPU would do little but take samples at the usual rate.
export RATE=199 MIB=1048576 EACH_MODE=$REPO/build/kernels/each_mode

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# record ARGUMENT...: writes the file `out` as folded text.
record() {
    "$HOTWALK" record -F "$RATE" -f folded -o out "$@"
}

# assert_near VALUE EXPECTED TOLERANCE: the tolerance is a share of what is expected.
assert_near() {
    assert_that "$1 >= $2 * (1 - $3) && $1 <= $2 * (1 + $3)"
}

assert_spin_is_whole() {
    assert_that "$(total out ';spin') >= 30"
    assert_share out '^each_mode;_start;.*;main;spin' 0.99 ';spin'
}
