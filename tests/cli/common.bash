# Loaded by every end-to-end test. HOTWALK names the binary under test.
# shellcheck shell=bash

bats_require_minimum_version 1.8.0

REPO=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
WORKLOADS=$REPO/tests/workloads
HOTWALK=${HOTWALK:-$REPO/build/hotwalk}
export REPO WORKLOADS HOTWALK

fail() {
    printf '%s\n' "$*" >&2
    return 1
}

# Skips the test for a stated reason. In CI nothing may be left out, so it fails there.
skip_outside_ci() {
    [[ -z ${CI:-} ]] || fail "cannot run in CI: $1"
    skip "$1"
}

need_root() {
    ((EUID == 0)) || skip_outside_ci "needs root"
}

# against_clock MEASURE COMPARISON: the function MEASURE records, and asserts all that must hold every
# time. COMPARISON is one command, expanded after it, that holds the result against a clock. A
# hypervisor can pause a CPU while the clocks go on, so in a virtual machine a failed comparison
# gets two more measurements, which tests/run counts.
against_clock() {
    local retries=0
    ! grep -qw hypervisor /proc/cpuinfo || retries=2
    "$1"
    for (( ; retries > 0; retries--)); do
        eval "$2" && return
        echo "# retried: $BATS_TEST_DESCRIPTION" >&3
        "$1"
    done
    eval "$2"
}

# compile OUTPUT SOURCE [FLAG...]: builds a workload as distributions do, without frame pointers.
compile() {
    "${WORKLOAD_CC:-gcc}" -O2 -fomit-frame-pointer -D_GNU_SOURCE -o "$1" "$WORKLOADS/$2" "${@:3}"
}

# Starts a command that stop_background ends, and leaves its PID in $!.
background() {
    "$@" 3>&- &
    echo "$!" >>"$BATS_TEST_TMPDIR/background.pids"
}

# Ubuntu's bpftool on PATH is a wrapper, which wants the tools of the running kernel.
run_bpftool() {
    "$(find /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool 2>/dev/null | head -n 1)" "$@"
}

stop_background() {
    [[ -f $BATS_TEST_TMPDIR/background.pids ]] || return 0
    local pid
    while read -r pid; do
        kill -KILL "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done <"$BATS_TEST_TMPDIR/background.pids"
    rm "$BATS_TEST_TMPDIR/background.pids"
}

# Retries a command for up to 30 seconds.
wait_until() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*" || return
        sleep 0.02
    done
}

# total FILE [PATTERN]: the sum of the counts of the folded stacks that match.
total() {
    PATTERN=${2:-} awk '{ count = $NF; sub(/ [^ ]*$/, "") } $0 ~ ENVIRON["PATTERN"] { sum += count }
        END { printf "%.0f\n", sum }' "$1"
}

# assert_that EXPRESSION [NOTE]: arithmetic with fractions, as awk reads it.
assert_that() {
    awk "BEGIN { exit !($1) }" || fail "not true: $1 ${2:-}"
}

# assert_share FILE PATTERN MIN [WITHIN]: at least MIN of the stacks that match WITHIN match PATTERN.
assert_share() {
    local all matched
    all=$(total "$1" "${4:-}")
    matched=$(PATTERN=${4:-} awk '{ line = $0; sub(/ [^ ]*$/, "") } $0 ~ ENVIRON["PATTERN"] { print line }' "$1" |
        total - "$2")
    awk "BEGIN { exit !($all > 0 && $matched >= $3 * $all) }" ||
        fail "$matched of $all match $2, below $3. The hottest stacks:
$(awk '{ print $NF, $0 }' "$1" | sort -rn | head -n 8 | cut -c 1-600)"
}

# assert_split A B SHARE: A is SHARE of A + B, within five standard deviations of a binomial.
assert_split() {
    assert_that "$1 + $2 >= 100 && ($1 - $3 * ($1 + $2)) ^ 2 <= 25 * ($1 + $2) * $3 * (1 - $3)" "(a split of $1 to $2)"
}

# refuses STATUS PATTERN COMMAND...: it exits so, with one matching line on standard error.
# shellcheck disable=SC2154 # bats's run sets these
refuses() {
    run --separate-stderr "${@:3}"
    [[ $status -eq $1 ]] || fail "status $status, not $1: $stderr" || return
    [[ ${#stderr_lines[@]} -eq 1 && $stderr =~ $2 ]] || fail "expected one line with '$2', got: $stderr"
}
