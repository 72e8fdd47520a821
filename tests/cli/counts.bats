#!/usr/bin/env bats
# Every tick that the target's CPU time calls for is kept, counted as lost, or stated as missed.
# shellcheck disable=SC2016,SC2154,SC2317

# bats file_tags=alone
load common
load recording
load server

setup_file() {
    build_workloads timing
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_background
    remove_cgroups
}

record() {
    "$HOTWALK" record -o out.folded --stats stats.json "$@" >measured 2>errors
}

assert_halves() {
    assert_split "$(total out.folded ';first_half')" "$(total out.folded ';second_half')" "$(<measured)"
}

# Only a hypervisor can make an ordinary program miss ticks. Its pause may also fall within a sample.
PAUSED='(.missed_by_reason | .timer_late + .steal + .slow_samples)'

# The ticks make up the kernel's CPU time, within five standard deviations, or are said not to.
assert_all_ticks() {
    local expected
    expected=$(stat_of '.kernel_cpu_seconds * 1e9 / .period_ns')
    assert_near "$(stat_of ".taken + $PAUSED")" "$expected" 0 "5 * sqrt($expected)"
}

assert_no_alarm() {
    [[ $(stat_of ".missed - $PAUSED") -eq 0 ]] || fail "$(<errors)"
}

assert_skipped() {
    assert_that "$(stat_of .missed_by_reason.bpf_skipped) > 0" "$(<errors)"
    assert_near "$(stat_of '.taken + .missed')" "$(stat_of '.kernel_cpu_seconds * 1e9 / .period_ns')" 0 2
    grep -q '0 lost.*about [0-9,]* missed' errors
    grep -q "CPU time has no samples.*bpf()" errors
}

@test "a loop at the rate of the samples, or at a multiple, is sampled all round" {
    for rates in '100 100 1.5' '1000 1000 0.4' '500 2000 0.5'; do
        read -r sample_hz loop_hz seconds <<<"$rates"
        record -F "$sample_hz" -- taskset -c 0 "$BIN/timing" lockstep "$loop_hz" "$seconds"
        assert_halves
        assert_all_ticks
    done
}

@test "a loop that sleeps until each tick of a clock is sampled in full and all round" {
    # Each wake-up is charged some 20 us before the thread has its CPU, so they must not be too many.
    record -F 1000 -- "$BIN/timing" paced 250 0.3
    assert_halves
    assert_all_ticks
    assert_no_alarm
}

@test "short bursts on a CPU that was idle are not throttled" {
    measure() {
        # The delay leaves out the fork and the exec, which take as long as several bursts.
        record -F 9999 --delay 150ms -- "$BIN/timing" bursts 100 20
        assert_no_alarm
        [[ $(stat_of .throttles) -eq 0 ]]
    }
    against_clock measure assert_all_ticks
}

@test "time in bpf() is stated as missed, in the stored profile too, and adds up" {
    # A shortfall is stated only beyond the time of the start, which is long on a busy machine.
    record -F 4999 -o out.pb.gz -- "$BIN/timing" maps 1
    assert_skipped
    assert_near "$(stat_of .kernel_cpu_seconds)" "$(stat_of '.runs[0].cpu_seconds')" 0.01
    "$HOTWALK" report out.pb.gz -f top | grep -q 'CPU time has no samples'
    "$HOTWALK" report out.pb.gz out.pb.gz -f svg | tr -d , | grep -q "about $(stat_of '2 * .missed') missed"
}

@test "a shortfall is found after --delay, with --repeat, and in children that have ended" {
    record -F 4999 --delay 50ms --repeat 2 -- sh -c '"$0" lockstep 100 0.05; "$0" maps 0.5; :' "$BIN/timing"
    assert_skipped
    assert_that "$(stat_of .kernel_cpu_seconds) < $(stat_of '[.runs[].cpu_seconds] | add')"
}

# record_while_it_runs PID OPTION...: compares the kernel's figure with that of /proc.
record_while_it_runs() {
    await_cpu "$1" 10
    local before
    before=$(cpu_ticks_of "$1")
    start_recording -F 4999 -o out.folded --stats stats.json "${@:2}" 2>errors
    await_cpu "$1" 25
    stop_recording
    kill -STOP "$1"
    assert_that "$(stat_of .kernel_cpu_seconds) >= 0.22"
    assert_that "$(stat_of .kernel_cpu_seconds) <= ($(cpu_ticks_of "$1") - $before + 2) / 100"
}

@test "a shortfall is found in a process and in a thread that ran before" {
    for option in -p -t; do
        background "$BIN/timing" maps 100
        record_while_it_runs $! "$option" $!
        assert_skipped
    done
}

@test "a shortfall is found in a cgroup of each hierarchy" {
    local mount
    for mount in "$(cgroup2_mount)" $(findmnt -n -t cgroup -o TARGET | grep -E 'cpuacct$|pids$'); do
        make_cgroup "$mount"
        background in_cgroup "$group/inner" "$BIN/timing" maps 100
        record_while_it_runs $! --cgroup "$group"
        assert_skipped
        stop_background
        remove_cgroups
    done
    unset group
}

@test "the server counts what its windows miss, and its worker keeps the old priority" {
    background "$BIN/timing" maps 100
    launch_server "$HOTWALK" serve -p $! -F 4999 --window 1 --listen 127.0.0.1:0
    wait_until metric_reaches hotwalk_samples_missed_total 10
    [[ $(cut -d ' ' -f 19 "/proc/$SERVER"/task/*/stat | sort -nu | xargs) == "-20 $(nice)" ]]
    stop_server
}

@test "short runs, short processes and a long past raise no alarm" {
    record -F 9999 --repeat 40 -- true
    assert_no_alarm
    record -F 9999 -- sh -c 'for i in $(seq 100); do env true; done'
    assert_no_alarm
    background "$BIN/timing" lockstep 100 100
    record_while_it_runs $! -p $!
    assert_no_alarm
    assert_all_ticks
}

@test "a cgroup's processes outside hotwalk's PID namespace are named as the cause" {
    make_cgroup
    background in_cgroup "$group" "$BIN/timing" lockstep 100 100
    await_cpu $! 1
    unshare --pid --fork --mount-proc "$HOTWALK" record -F 9999 -d 0.5 --cgroup "$group" -o out.folded --stats stats.json
    assert_that "$(stat_of .missed_by_reason.pid_namespace) > 0"
}

@test "a look at a thread that does not fit the ring is lost once" {
    background "$BIN/timing" deep
    wait_until grep -q 'pause\|sigsuspend' "/proc/$!/wchan"
    # At this rate the only looks are those of the start and of the end.
    record --mode wall -F 1 -d 1ms --ring-size 4K -p $!
    [[ $(stat_of '[.kept, .lost, .lost_by_reason.ring_full] | join(" ")') == '0 2 2' ]]
}

@test "hotwalk raises its own priority, and not that of the command" {
    local show='cut -d " " -f 19 /proc/$PPID/stat /proc/$$/stat | xargs >>seen' own
    own=$(nice)
    nice -n $((-3 - own)) "$HOTWALK" record --repeat 2 -o out.folded -- sh -c "$show"
    nice -n $((4 - own)) "$HOTWALK" record -o out.folded -- sh -c "$show"
    nice -n $((-own)) setpriv --bounding-set -sys_nice "$HOTWALK" record -o out.folded -- sh -c "$show"
    diff seen <(printf '%s\n' '-20 -3' '-20 -3' '4 4' '0 0')
}

# record_crowd RING_SIZE [WRAPPER...]
# hotwalk and a crowd of threads share one CPU, and the ring holds a fraction of a second.
# A session of their own is one group to the scheduler, so the crowd stalls no other test.
record_crowd() {
    setsid --wait "${@:2}" taskset -c 0 "$HOTWALK" record --ring-size "$1" -o out.folded --stats stats.json -- \
        "$BIN/timing" crowd 2000 1.5 2>errors
}

@test "among thousands of runnable threads no sample is lost" {
    record_crowd 512K
    [[ $(stat_of .lost) -eq 0 ]] || fail "$(<errors)"
}

@test "without CAP_SYS_NICE, a loss in a crowd is blamed on that" {
    record_crowd 32K setpriv --bounding-set -sys_nice
    assert_that "$(stat_of .lost) > 0"
    grep -q 'were lost.*grant it CAP_SYS_NICE' errors || fail "$(<errors)"
}

@test "samples that outlast their period are named as the cause, and bpf() is not" {
    # Thinning bounds the copying of a stack, but not the walk of an interpreter's frames.
    cat >deep.py <<'END'
import sys, time
def descend(depth):
    if depth: return descend(depth - 1)
    until = time.process_time() + 0.4
    while time.process_time() < until: pass
sys.setrecursionlimit(9999)
open("go").read()
descend(2000)
END
    # A shortfall is stated only beyond the time of a command's start, so this is no command.
    mkfifo go
    background /usr/bin/python3 deep.py
    start_recording -F 20000 --no-inline --ring-size 64M -o out.folded --stats stats.json -p $! 2>errors
    echo >go
    wait "$recorder"
    assert_that "$(stat_of .missed_by_reason.slow_samples) > 0" "$(<errors)"
    grep -q 'outlasted.*lower -F' errors
    run ! grep -qF 'bpf()' errors
}
