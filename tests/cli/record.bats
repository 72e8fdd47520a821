#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031 # each test sets its own $recorder
# Recording a command: its counts, its outputs, its status and its end.
# shellcheck disable=SC2016,SC2154,SC2317

load common
load recording

setup_file() {
    build_workloads split family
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
}

# bats test_tags=both_builds
@test "samples match CPU time, a 3:1 split comes out, and a busy stranger adds nothing" {
    cp "$BIN/split" stranger
    background ./stranger 60
    measure() {
        "$HOTWALK" record -o out.folded --stats stats.json -- "$BIN/split" 2
        assert_split "$(total out.folded ';main;heavy;spin')" "$(total out.folded ';main;light;spin')" 0.75
        assert_share out.folded '^split;_start;' 0.99
        assert_share out.folded '^split;' 1
        [[ $(stat_of .kept) -eq $(total out.folded) && $(stat_of .lost) -eq 0 ]]
        [[ $(stat_of '.whole + .truncated == .kept and .kept + .lost == .taken') == true ]]
        [[ $(stat_of '.profiler_cpu_seconds > 0 and .profiler_peak_memory_bytes > 0') == true ]]
        LC_ALL=C sort -c out.folded
    }
    against_clock measure 'assert_near "$(total out.folded) / 999" "$(cpu_seconds)" 0.05'
}

@test "go tool pprof reads the same names and totals as the folded text of one recording" {
    "$HOTWALK" record -F 2000 --label build=42 -o out.folded -o out.pb.gz -- "$BIN/split" 0.2
    go tool pprof -top -sample_index=samples -nodefraction=0 out.pb.gz >top.txt
    grep -q "of $(total out.folded) total" top.txt
    [[ $(awk '$6 == "heavy" { print $4 }' top.txt) -eq $(total out.folded ';heavy(;|$)') ]]
    go tool pprof -raw out.pb.gz >raw.txt
    grep -q '^Period: 500000$' raw.txt
    grep -q 'build:\[42\]' raw.txt
    grep -q "$(readelf -n "$BIN/split" | awk '/Build ID/ { print $3 }')" raw.txt
    "$HOTWALK" report out.pb.gz -f folded | diff - out.folded
}

@test "kernel frames follow the user frames that called them" {
    "$HOTWALK" record -o out.folded -- dd if=/dev/urandom of=/dev/null bs=1M count=60
    assert_share out.folded '^dd;[^;]*;__libc_start_main.*read;entry_SYSCALL_64[a-z_]*_\[k\];.*;vfs_read_\[k\];' 0.8
}

@test "--by-thread and --show-ids name each thread" {
    "$HOTWALK" record --by-thread --show-ids -o out.folded -- "$BIN/family" threads 0.15
    assert_share out.folded '^family[^;]*[0-9][^;]*;alpha[^;]*[0-9][^;]*;.*;in_alpha' 0.97 in_alpha
    assert_split "$(total out.folded in_alpha)" "$(total out.folded in_beta)" 0.5
}

@test "without -o it writes profile.pb.gz, keeps the one before, and sums up on standard error" {
    "$HOTWALK" record -- true
    cp profile.pb.gz first
    run --separate-stderr "$HOTWALK" record -- "$BIN/split" 0.1
    [[ $status -eq 0 && -z $output && $stderr == *spin* && $stderr != *$'\r'* ]]
    [[ $stderr =~ [0-9]+\ samples\ kept.*0\ lost,\ [0-9]+\ cut\ short ]]
    cmp first profile.old.pb.gz
}

@test "on a terminal, one line shows the progress" {
    TERM=xterm script -qec "$HOTWALK record -o out.folded -- sleep 1" typescript </dev/null >/dev/null
    [[ $(grep -c 'recording,' typescript) -eq 1 && $(grep -o 'recording,' typescript | wc -l) -ge 2 ]]
}

@test "with the profile on standard output, the command's output goes to standard error" {
    run --separate-stderr "$HOTWALK" record -f folded -- sh -c 'echo hello; exec "$0" 0.05' "$BIN/split"
    [[ $stderr == *hello* && $output == *'main;heavy'* && $output != *hello* ]]
}

@test "the command's status is passed on, as env does" {
    run "$HOTWALK" record -o out.folded -- sh -c 'exit 7'
    [[ $status -eq 7 && -f out.folded ]]
    run "$HOTWALK" record -o out.folded -- sh -c 'kill -KILL $$'
    [[ $status -eq 137 ]]
    echo 'old 1' >out.folded
    run -127 --separate-stderr "$HOTWALK" record -o out.folded -- no-such-program
    [[ $stderr == *'cannot run no-such-program'*PATH* && ${#stderr_lines[@]} -eq 1 ]]
    refuses 126 'cannot run ./out.folded' "$HOTWALK" record -o out.folded -- ./out.folded
    [[ $(<out.folded) == 'old 1' ]]
}

@test "the command inherits our input, signals and limits, and none of our descriptors" {
    local probe='cat; grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -Sn; ls /proc/self/fd'
    ulimit -Sn 500
    echo input | sh -c "$probe" >plain
    echo input | "$HOTWALK" record -o out.folded -- sh -c "$probe" >recorded
    diff plain recorded
}

@test "-d ends the command and its descendants, by force if need be, with status 0" {
    "$HOTWALK" record -d 1 -o out.folded -- sh -c 'trap "" TERM; sleep 100 & echo $$ $! >pids; exec "$0" 100' "$BIN/split"
    read -r command descendant <pids
    run ! is_running "$command"
    # Nobody waits for this one, so it may still be on its way out.
    has_ended() { ! is_running "$descendant"; }
    wait_until has_ended
    assert_share out.folded ';main;' 0.8 '^split;'
}

@test "a stopped command is continued, so that it can act on SIGTERM" {
    # shellcheck disable=SC2016 # for the inner shell
    start_recording -o out.folded -- sh -c 'trap "exit 7" TERM; echo $$ >pid; kill -STOP $$'
    wait_until test -s pid
    wait_until grep -q '^State:.T' "/proc/$(<pid)/status"
    stop_recording || status=$?
    ((status == 7))
}

@test "SIGINT and SIGTERM reach the command, and the profile is written" {
    for signal in INT TERM; do
        rm -f pid out.folded
        background env --default-signal "$HOTWALK" record -o out.folded -- sh -c 'echo $$ >pid; exec "$0" 100' "$BIN/split"
        recorder=$!
        wait_until test -s pid
        await_cpu "$(<pid)" 10
        kill "-$signal" "$recorder"
        status=0 && wait "$recorder" || status=$?
        [[ $status -eq $((128 + $(kill -l "$signal"))) ]]
        assert_share out.folded ';main;' 0.8
    done
}

@test "Ctrl-C on a terminal reaches the command once" {
    printf '%s\n' 'import os, signal, time' 'signal.signal(2, lambda *_: open("seen", "a").write("x"))' \
        'open("ready", "w")' 'while not os.path.exists("seen"): time.sleep(0.01)' 'time.sleep(0.3)' >job.py
    tmux -S tmux new-session -d "$HOTWALK record -o out.folded -- /usr/bin/python3 job.py; echo \$? >status" 3>&-
    wait_until test -e ready
    tmux -S tmux send-keys C-c
    wait_until test -s out.folded
    [[ $(<seen) == x ]]
}

@test "an idle process that the command leaves behind does not hold the recording" {
    "$HOTWALK" record -o out.folded -- sh -c 'sleep 100 >/dev/null 2>&1 3>&- & echo $! >background.pids'
    is_running "$(<background.pids)"
}

@test "after SIGKILL nothing stays loaded, and the command runs on" {
    start_recording --mode cpu,wall,memory,network -o out.folded -- sh -c 'echo $$ >>background.pids; echo $$ >pid; exec "$0" 100' "$BIN/split"
    wait_until test -s pid
    local programs maps id
    programs=$(cat "/proc/$recorder"/fdinfo/* | awk '$1 == "prog_id:" { print $2 }' | sort -u)
    maps=$(cat "/proc/$recorder"/fdinfo/* | awk '$1 == "map_id:" { print $2 }' | sort -u)
    [[ -n $programs && -n $maps ]]
    kill -KILL "$recorder"
    is_gone() { run_bpftool "$1" show id "$2" 2>&1 | grep -q 'No such file'; }
    for id in $programs; do wait_until is_gone prog "$id"; done
    for id in $maps; do wait_until is_gone map "$id"; done
    await_cpu "$(<pid)" 2
    [[ ! -e out.folded ]]
}

@test "once loaded it gives up what it does not need, and the command keeps all" {
    "$HOTWALK" record -o out.folded -- sh -c 'grep -hE "^(CapPrm|NoNewPrivs)" /proc/$PPID/status /proc/self/status' >seen
    mapfile -t values < <(cut -f 2 seen)
    local module=16 raw_io=17 net_admin=12
    (((16#${values[0]} & (1 << module | 1 << raw_io | 1 << net_admin)) == 0 && values[1] == 1))
    diff <(tail -n 2 seen) <(grep -E '^(CapPrm|NoNewPrivs)' /proc/self/status)
}

# bats test_tags=both_builds
@test "--repeat stores each run with its label, CPU time, wall time and peak memory" {
    "$HOTWALK" record --repeat 3 -o out.pb.gz --stats stats.json -- "$BIN/split" 0.12
    [[ $(stat_of '[.runs[] | select(.cpu_seconds >= 0.12 and .wall_seconds >= 0.12)] | length') -eq 3 ]]
    # The peak is the command's own, not that of the hotwalk it was forked from.
    # ASan alone makes any process of hotwalk's larger than this command.
    /usr/bin/time -f %M -o peak "$BIN/split" 0.01
    [[ $HOTWALK == */sanitize/* ]] || assert_near "$(stat_of '.runs[2].peak_memory_bytes')" "$(<peak) * 1024" 0 1048576
    for number in 1 2 3; do
        "$HOTWALK" report out.pb.gz --where "run=$number" -o run.folded
        assert_split "$(total run.folded)" "$(stat_of .kept) - $(total run.folded)" 0.333
    done
}

@test "--repeat stops at a run that fails" {
    run "$HOTWALK" record --repeat 5 -o out.folded -- sh -c 'echo >>runs; test "$(wc -l <runs)" -lt 2'
    [[ $status -eq 1 && $output == *'run 2 of 5 failed'* && $(wc -l <runs) -eq 2 ]]
}

@test "bad usage gets one line, before the command runs" {
    refuses 125 "'0' is not valid" "$HOTWALK" record -F 0 -- touch ran
    refuses 125 'not a duration' "$HOTWALK" record -d 10x -- touch ran
    refuses 125 'not a duration' "$HOTWALK" record -d -1 -- touch ran
    refuses 125 'did you mean --duration' "$HOTWALK" record --dur 1 -- touch ran
    refuses 125 'did you mean memory' "$HOTWALK" record --mode cpu,memroy -- touch ran
    refuses 125 'KEY=VALUE' "$HOTWALK" record --label build -- touch ran
    refuses 125 'missing/out' "$HOTWALK" record -o missing/out.folded -- touch ran
    refuses 125 'missing/stats' "$HOTWALK" record --stats missing/stats.json -- touch ran
    refuses 125 'the same file' "$HOTWALK" record -o out.folded --stats ./out.folded -- touch ran
    refuses 125 'the same file' "$HOTWALK" record --stats profile.pb.gz -- touch ran
    refuses 2 'no process 4194303' "$HOTWALK" record -p "$$ $$"$'\n'4194303
    refuses 2 "unexpected argument 'touch'" "$HOTWALK" record touch ran
    refuses 2 'no command follows' "$HOTWALK" record --
    refuses 2 'needs a command' "$HOTWALK" record --repeat 2 -p $$
    refuses 2 'did you mean record' "$HOTWALK" recrod
    [[ -z $(find . -name ran -o -name 'profile*') ]]
}

@test "the summary leads with a script's own function, unless --frames says otherwise" {
    job='import time
def work(end):
    while time.process_time() < end: sum(range(50000))
work(time.process_time() + 0.3)'
    "$HOTWALK" record -o own.folded -- /usr/bin/python3 -S -c "$job" 2>own
    grep -A 1 'Function (own code; --frames all' own | grep -F 'work (<string>)'
    assert_share own.folded 'work .*;sum' 0.5
    "$HOTWALK" record -o all.folded --frames all -- /usr/bin/python3 -S -c "${job/0.3/0.1}" 2>whole
    grep -A 10 'Function$' whole | grep -E ' (sum|_?Py[A-Za-z_]*|\[python.*)$'
}
