# What the tests of recording share.
# shellcheck shell=bash

# A folder that every user can enter, with the binary under test and the workloads named.
build_workloads() {
    BIN=$(mktemp -d /tmp/hotwalk-test.XXXXXX)
    export BIN
    chmod 755 "$BIN"
    cp "$HOTWALK" "$BIN/hotwalk"
    local name
    for name in "$@"; do
        compile "$BIN/$name" "record/$name.c" -g -pthread
    done
}

# build_phase OUTPUT FUNCTION [FLAG...]
build_phase() {
    compile "$1" record/phase.c "-DPHASE=$2" "${@:3}"
}

stat_of() {
    jq -r "$1" stats.json
}

# The kernel's figure for the first run.
cpu_seconds() {
    stat_of '.runs[0].cpu_seconds'
}

# hotwalk opens a signalfd just before it begins to record, and polls only after that.
is_recording() {
    find "/proc/$1/fd" -lname '*signalfd*' | grep -q . && grep -q poll "/proc/$1/wchan"
}

# Starts a recording in the background, and waits until it runs. Leaves its PID in $recorder.
start_recording() {
    background "$HOTWALK" record "$@"
    recorder=$!
    wait_until is_recording "$recorder"
}

stop_recording() {
    kill -TERM "$recorder"
    wait "$recorder"
}

cpu_ticks_of() {
    sed 's/.*) //' "/proc/$1/stat" | awk '{ print $12 + $13 }'
}

has_cpu_ticks() {
    (($(cpu_ticks_of "$1") >= $2))
}

# Waits until the process has used so many more hundredths of a second.
await_cpu() {
    wait_until has_cpu_ticks "$1" $(($(cpu_ticks_of "$1") + $2))
}

is_running() {
    [[ -e /proc/$1 && $(sed 's/.*) //' "/proc/$1/stat") != Z* ]]
}

all_threads_sleep() {
    ! sed 's/.*) //' "/proc/$1/task/"*/stat | grep -qv '^S'
}

# assert_near VALUE EXPECTED SHARE [SLACK]: within that share of what is expected, plus the slack.
assert_near() {
    assert_that "($1 - $2) ^ 2 <= ($3 * $2 + ${4:-0}) ^ 2" "($1 is not near $2)"
}

# The microseconds that the hypervisor admits to have taken from that CPU.
stolen_from() {
    awk -v cpu="cpu$1" '$1 == cpu { printf "%.0f\n", $9 * 10000 }' /proc/stat
}

cgroup2_mount() {
    findmnt -n -t cgroup2 -o TARGET | head -n 1
}

# Makes a cgroup that remove_cgroups removes, and leaves its folder in $group.
make_cgroup() {
    [[ -n ${1:-$(cgroup2_mount)} ]] || skip_outside_ci "no cgroup v2 is mounted"
    group=$(mktemp -d "${1:-$(cgroup2_mount)}/hotwalk-test.XXXXXX")
}

remove_cgroups() {
    [[ -z ${group:-} ]] || wait_until find "$group" -depth -type d -delete 2>/dev/null
}

# in_cgroup FOLDER COMMAND...: replaces the shell, so run it in the background or in a subshell.
in_cgroup() {
    mkdir -p "$1"
    echo "$BASHPID" >"$1/cgroup.procs"
    exec "${@:2}"
}
