#!/usr/bin/env bats
# What has BPF programs of its own, beyond the modes, works on this guest's kernel.

load guest

# shown FILE [SHAPING...]: writes shown.folded.
shown() {
    "$HOTWALK" report "$@" -o shown.folded
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cp "$BUILT"/{steps,known,locks} .
}

teardown() {
    stop_background
}

@test "heap: a leak is found, and blocks that were freed are not" {
    record --mode heap -o heap.pb.gz -- ./steps hold release leak
    shown heap.pb.gz
    assert_near "$(total shown.folded ';main;leak$')" 8000000 0.1
    assert_that "$(total shown.folded ';hold$') == 0"
}

@test "counts: functions and system calls are counted exactly" {
    record --count '^count_down$' --count syscall:getppid -o calls.pb.gz -- ./known oddities 40
    shown calls.pb.gz --metric calls
    assert_that "$(total shown.folded ';main;oddities;count_down$') == 40"
    assert_that "$(total shown.folded ';main;oddities;.*syscall:getppid$') == 40"
}

@test "counts: a Python program and its fork each have their own" {
    printf '%s\n' 'import os' 'def hit(): pass' 'def work(count):' '    for _ in range(count): hit()' \
        'work(10)' 'if os.fork(): os.wait()' 'else: work(100)' >forks.py
    record --count '^hit$' -o calls.pb.gz -- /usr/bin/python3 -S forks.py
    shown calls.pb.gz --metric calls --show-ids
    [[ $(awk '{ print $NF }' shown.folded | sort -n | xargs) == '10 100' ]] || fail "$(<shown.folded)"
}

@test "locks: a wait is charged to the holder" {
    background ./locks parked >started
    local pid=$!
    wait_until test -s started
    record --mode wall -d 2 -p "$pid" -o locks.pb.gz
    shown locks.pb.gz --metric blocking --where lock=plain_lock
    assert_share shown.folded ';hold;sleep_while_holding;' 1
}

@test "Python's samples have spans and ContextVars" {
    cat >labelled.py <<'PYTHON'
import contextvars, time, hotwalk
def work():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        sum(range(1000))
request = contextvars.ContextVar("request")
request.set("r1")
with hotwalk.span("checkout"):
    work()
PYTHON
    PYTHONPATH=$REPO/clients/python record --context-var request -o labels.pb.gz -- /usr/bin/python3 -S labelled.py
    shown labels.pb.gz --where span=checkout --where request=r1
    assert_that "$(total shown.folded ';work \(labelled.py\)') >= 10"
}

# check_runtime FILE COMMAND...: the command spins in `inner`, which `outer` calls, and then sleeps there.
check_runtime() {
    record --mode cpu,wall,memory -o runtime.pb.gz -- "${@:2}" "$1"
    local frames="outer \\($1\\);.*inner \\($1\\)"
    shown runtime.pb.gz
    assert_that "$(total shown.folded "$frames") >= 10"
    shown runtime.pb.gz --metric wall --where state=sleeping
    # Time that the host takes from the guest can show as sleep too.
    assert_that "$(total shown.folded "$frames") >= 750000"
}

@test "runtimes: PHP has its frames, running and asleep" {
    # shellcheck disable=SC2016 # PHP's variable
    echo '<?php function inner() { for ($i = 0; $i < 2e6; $i++); sleep(1); } function outer() { inner(); } outer();' >job.php
    check_runtime job.php php -n
}

@test "runtimes: Perl has" {
    echo 'sub inner { 1 for 1 .. 4e5; sleep 1 } sub outer { inner() } outer()' >job.pl
    check_runtime job.pl perl
}

@test "runtimes: Ruby has" {
    echo 'def inner() = (i = 0; i += 1 while i < 500_000; sleep 1); def outer() = inner; outer' >job.rb
    check_runtime job.rb ruby --disable-gems
}

@test "runtimes: node has" {
    echo 'function inner() { for (let i = 0; i < 2e6; i++); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000); }
        function outer() { inner(); } outer();' >job.js
    check_runtime job.js "$NODE" --jitless
}
