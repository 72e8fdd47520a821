#!/usr/bin/env bats
# Wall time, memory growth, network bytes, and recording one phase.
# shellcheck disable=SC2016,SC2154,SC2317

load common
load recording

MIB=1048576

setup_file() {
    build_workloads waits grow traffic
    for name in first second; do
        build_phase "$BIN/$name" "in_$name"
    done
    compile "$BIN/catch_up.so" catch_up.c -shared -fPIC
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

# shown [SHAPING...]: leaves out.pb.gz, so shaped, in out.folded.
shown() {
    "$HOTWALK" report out.pb.gz "$@" -o out.folded
}

line_of() {
    grep -n "$1" "$WORKLOADS/record/waits.c" | cut -d : -f 1
}

start_waiters() {
    background "$BIN/waits" "$@" >started
    waiters=$!
    wait_until test -s started
    wait_until all_threads_sleep "$waiters"
}

# Sets $running and $sleeping, and asserts where the sleep is. Time that is spent waiting for a CPU
# depends on the machine's load, and is left out.
split_by_state() {
    shown --where state=running
    running=$(total out.folded work)
    shown --where state=sleeping
    sleeping=$(total out.folded)
    assert_share out.folded "$1" 0.9
}

a_quarter_runs() {
    assert_near "$running / ($running + $sleeping)" 0.25 0 0.04
}

@test "wall: a quarter of work and three of sleep come out so, and add up to the elapsed time" {
    measure() {
        "$HOTWALK" record --mode wall -o out.pb.gz --stats stats.json -- "$BIN/waits" duty 40 >measured
        read -r elapsed _ <measured
        split_by_state ';main;.*rest;.*nanosleep_\[k\]'
        shown
        assert_that "$(total out.folded) / 1e6 >= $elapsed && $(total out.folded) / 1e6 <= $(stat_of .duration_seconds)"
    }
    against_clock measure a_quarter_runs
}

@test "wall: the same in Python" {
    cat >duty.py <<'END'
import time
def work():
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        sum(range(2000))
def rest():
    time.sleep(0.03)
for _ in range(40):
    work()
    rest()
END
    measure() {
        "$HOTWALK" record --mode wall -o out.pb.gz -- /usr/bin/python3 duty.py
        split_by_state '<module> \(duty.py\);rest \(duty.py\);.*nanosleep_\[k\]'
    }
    against_clock measure a_quarter_runs
}

@test "wall: a lock convoy shows the line that waits" {
    "$HOTWALK" record --mode wall --lines --where state=sleeping -o out.folded -- "$BIN/waits" convoy 6
    assert_share out.folded "queue_up[^;]*waits.c:$(line_of 'convoy waits here')[^0-9].*futex" 0.4 queue_up
}

@test "wall: threads asleep since before the recording show their line, and each has the whole time" {
    start_waiters socket 300
    "$HOTWALK" record --mode wall -d 1 -p "$waiters" -o out.pb.gz --stats stats.json
    shown --lines
    assert_share out.folded "await_peer[^;]*waits.c:$(line_of 'socket waits here')[^0-9].*unix_stream_[a-z_]*_\[k\]" 0.99
    shown --by-thread --show-ids
    awk '{ split($0, frames, ";"); sum[frames[2]] += $NF } END { for (thread in sum) print sum[thread] }' out.folded | sort -n >sums
    [[ $(wc -l <sums) -eq 301 ]]
    assert_that "$(head -n 1 sums) >= 0.9e6 && $(tail -n 1 sums) <= $(stat_of .duration_seconds) * 1e6"
}

@test "wall: threads that live between two passes are counted" {
    "$HOTWALK" record --mode wall -F 2 --by-thread --show-ids -o out.folded -- "$BIN/waits" naps 50
    assert_that "$(cut -d ';' -f 2 out.folded | sort -u | wc -l) == 51 && $(total out.folded) >= 50 * 2000"
}

@test "wall: waits that are shorter than a pass are placed, on the CPU that the pass takes" {
    taskset -c 0 "$HOTWALK" record --mode wall -o out.pb.gz -- "$BIN/waits" blinks 300
    shown --where state=sleeping
    # At least the timer's slack of 50 us, 5,000 times, less what it spends running and queueing.
    assert_that "$(total out.folded ';blink;.*nanosleep') > 50000"
}

@test "wall: a thread keeps its time when it executes a program, or leaves the cgroup" {
    "$HOTWALK" record --mode wall -o out.folded -- "$BIN/waits" exec 1
    assert_that "$(total out.folded ';sleep_then_exec;') >= 200000"

    make_cgroup
    mkdir "$group/inside" "$group/outside"
    start_waiters sleep 1
    echo "$waiters" >"$group/inside/cgroup.procs"
    "$HOTWALK" record --mode wall --cgroup "$group/inside" -o out.folded --as-root -- \
        sh -c 'sleep 0.3; echo "$0" >"$1/outside/cgroup.procs"' "$waiters" "$group"
    assert_that "$(total out.folded ';sleep_for_good;') >= 200000"
}

@test "wall: waiting for a CPU is told from running" {
    measure() {
        stolen=$(stolen_from 0)
        "$HOTWALK" record --mode wall -o out.pb.gz -- taskset -c 0 sh -c '"$0/first" 0.3 & "$0/second" 0.3; wait' "$BIN"
        stolen=$(($(stolen_from 0) - stolen))
        shown --where state=runnable
        assert_that "$(total out.folded 'in_(first|second)') > 300000"
        shown --where state=running --where process=first
        running=$(total out.folded)
    }
    # A thread still has its CPU while the hypervisor runs something else on it.
    against_clock measure 'assert_that "$running >= 0.85 * 300000 && $running <= 1.15 * 300000 + $stolen"'
}

@test "wall: an uninterruptible wait is disk wait" {
    # /tmp may be in memory, where a write never waits.
    local file
    file=$(mktemp -p /var/tmp)
    [[ $(stat -f -c %T "$file") != tmpfs ]] || { rm "$file" && skip_outside_ci "/var/tmp is on no disk"; }
    background dd if=/dev/zero of="$file" bs=512 count=1000000 oflag=dsync
    wait_until test -s "$file"
    rm "$file"
    "$HOTWALK" record --mode wall -F 999 -d 0.6 --where state=disk -o out.folded -p $!
    assert_share out.folded '^dd;.*write.*sync[a-z_]*_\[k\]' 0.5
}

@test "memory: growth and peak go to the functions that caused them, and the peak agrees with time" {
    "$HOTWALK" record --mode memory -o out.pb.gz -- /usr/bin/time -f %M -o peak "$BIN/grow" 2>summary
    grep -q 'MiB  ' summary
    run ! grep -qF '_[k]' summary
    shown --where process=grow
    assert_near "$(total out.folded ';main;keep;')" $((60 * MIB)) 0.05 $((2 * MIB))
    assert_near "$(total out.folded ';main;churn;')" $((100 * MIB)) 0.05 $((4 * MIB))
    assert_near "$(total out.folded ';main;keep_huge;')" $((40 * MIB)) 0.05 $((4 * MIB))
    run ! grep -qE 'bpf_|trace_rss_stat' out.folded
    shown --where process=grow --metric peak
    assert_near "$(total out.folded)" "$(<peak) * 1024" 0.05
    assert_near "$(total out.folded ';main;churn;')" $((20 * MIB)) 0.05 $((3 * MIB))
}

@test "network: every call that moves socket bytes counts once; peeks, pipes and files do not" {
    "$HOTWALK" record --mode network -o out.pb.gz --stats stats.json -- "$BIN/traffic" calls 2>messages
    # The table shows one direction.
    grep -qE '(1\.95|2\.93) KiB were received too; .* --metric received' messages || fail "$(<messages)"
    by_function() { sed -E 's/.*;main;([a-z_]+);.* /\1 /' out.folded | xargs; }
    shown --metric sent
    [[ $(by_function) == 'by_sendfile 1000 by_write 1000 by_writev 1000' ]]
    shown --metric received
    if grep -q splice stats.json; then
        [[ $(by_function) == 'by_read 1000 by_recv 1000' ]]
    else
        [[ $(by_function) == 'by_read 1000 by_recv 1000 by_splice 1000' ]]
    fi
}

@test "network: a flood is sampled, with a true total and a fair split" {
    "$HOTWALK" record --mode network -o out.pb.gz --stats stats.json -- "$BIN/traffic" flood 200000
    # Of 600,000 calls. What is bounded is the rate, which aims at 480 for each CPU and direction.
    assert_that "$(stat_of .taken) < 10000 + 6000 * $(stat_of .duration_seconds)"
    shown --metric received
    assert_near "$(total out.folded)" 80000000 0.05
    shown
    assert_near "$(total out.folded)" 80000000 0.05
    assert_near "$(total out.folded send_much) / $(total out.folded)" 0.75 0 0.15
}

@test "network: the bytes agree with redis's own count" {
    background redis-server --port 0 --unixsocket "$BIN/redis" --save '' >/dev/null
    local server=$!
    counted() { redis-cli -s "$BIN/redis" info stats | tr -d '\r' | awk -F : "/^total_net_$1_bytes/ { print \$2 }"; }
    wait_until test -S "$BIN/redis"
    "$HOTWALK" record --mode network -p "$server" -o out.pb.gz -- redis-benchmark -s "$BIN/redis" -q -n 30000 -d 200 -t set,get
    shown --metric sent
    assert_near "$(total out.folded)" "$(counted output)" 0.05
    shown --metric received
    assert_near "$(total out.folded)" "$(counted input)" 0.05
    assert_share out.folded ';aeMain;' 0.99
}

@test "several modes go into one file, and the first mode's metric is shown" {
    "$HOTWALK" record --mode network,cpu,wall,memory -o out.pb.gz -- sh -c '"$0/grow"; "$0/traffic" calls' "$BIN"
    shown
    [[ $(total out.folded) -eq 3000 ]]
    for metric in samples cpu 'wall --where state=running' memory peak; do
        # shellcheck disable=SC2086 # several words
        shown --metric $metric
        assert_share out.folded '^grow;' 0.3 '^(grow|traffic);'
    done
    "$HOTWALK" report out.pb.gz -f blackfire | grep -q '^cost-dimensions: wt cpu mu pmu nw_in nw_out$'
}

@test "--timeline keeps the order through the stored file" {
    "$HOTWALK" record --timeline -o out.pb.gz -- sh -c '"$0/first" 0.1; date +%FT%T.%3N%:z >between; sleep 0.1; "$0/second" 0.1' "$BIN"
    shown --to "$(<between)"
    assert_that "$(total out.folded in_first) > 50 && $(total out.folded in_second) == 0"
    shown --from "$(<between)"
    assert_that "$(total out.folded in_second) > 50 && $(total out.folded in_first) <= 2"
}

# For a command's shell. hotwalk acts on a signal or a time between two rounds, so this waits for two.
AWAIT_RECORDER='for _ in 1 2; do LD_PRELOAD=$0/catch_up.so /bin/true; done'

@test "--delay skips the start" {
    "$HOTWALK" record --delay 2 -o out.folded -- \
        sh -c '"$0/first" 0.02; sleep 2; eval "$1"; "$0/second" 0.1' "$BIN" "$AWAIT_RECORDER"
    assert_that "$(total out.folded in_first) == 0 && $(total out.folded 'main;enter;in_second') > 50"
}

@test "--paused records between SIGUSR1 and SIGUSR2, and wall time counts only that" {
    "$HOTWALK" record --paused --mode cpu,wall -o out.pb.gz -- sh -c '"$0/first" 0.1; sleep 0.5; date +%s.%N >from
        kill -USR1 $PPID; eval "$1"; "$0/second" 0.1; sleep 0.1; kill -USR2 $PPID; eval "$1"
        date +%s.%N >to; "$0/first" 0.1; sleep 0.5' "$BIN" "$AWAIT_RECORDER"
    shown
    assert_that "$(total out.folded in_first) == 0 && $(total out.folded 'main;enter;in_second') > 50"
    shown --metric wall --filter '^sh;.*wait'
    assert_that "$(total out.folded) > 100000 && $(total out.folded) / 1e6 < $(<to) - $(<from)"
}
