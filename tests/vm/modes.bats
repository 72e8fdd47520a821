#!/usr/bin/env bats
# Every mode gives the right stacks and totals on this guest's kernel.

load guest

teardown() {
    stop_background
}

@test "doctor finds that every mode works" {
    "$HOTWALK" doctor >findings
    [[ $(grep -c '^ok .* mode ' findings) -eq 4 ]] || fail "$(cat findings)"
}

@test "cpu: shallow and deep stacks of a forked child are whole" {
    record -- sh -c "$EACH_MODE spin deep; true"
    assert_share out '^each_mode;_start;.*;main;(descend;)*spin' 0.99 ';spin'
    assert_that "$(total out ';main;spin') >= 30 && $(total out ';descend;spin') >= 30"
    [[ $(grep -m 1 ';descend;spin' out | grep -o ';descend' | wc -l) -eq 3001 ]]
}

@test "cpu: kernel frames follow the user frames that called them" {
    record -- "$EACH_MODE" grow unix
    assert_that "$(total out ';main;.*send_blocks;.*;vfs_write_\[k\];') > 0"
}

@test "wall: a sleep is counted once, with both of its stacks" {
    record --mode wall -- "$EACH_MODE" nap
    assert_near "$(total out ';main;nap;.*nanosleep.*_\[k\]')" 1000000 0.25
}

@test "memory: growth is counted where it happened" {
    record --mode memory -- "$EACH_MODE" grow
    assert_near "$(total out ';main;grow')" $((64 * MIB)) 0.1
}

@test "network: bytes over IPv4, IPv6, Unix sockets and sendfile are counted once" {
    for way in tcp tcp6 unix sendfile; do
        "$HOTWALK" record --mode network -o out.folded -o both.pb.gz -- "$EACH_MODE" "$way"
        echo "$way: $(cat out.folded)"
        assert_near "$(total out.folded ';main;.*send_(blocks|file)')" $((16 * MIB)) 0.15
        "$HOTWALK" report both.pb.gz --metric received -o received.folded
        assert_near "$(total received.folded ';main;.*receive')" $((16 * MIB)) 0.15
    done
}

@test "Python and C frames are interleaved, running and asleep" {
    cat >job.py <<'PYTHON'
import time
def key(item):
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        sum(range(1000))
def rest():
    time.sleep(1)
def outer():
    sorted([1], key=key)
    rest()
outer()
PYTHON
    "$HOTWALK" record -F "$RATE" --mode cpu,wall -o both.pb.gz -- /usr/bin/python3 -S job.py
    "$HOTWALK" report both.pb.gz -o cpu.folded
    assert_that "$(total cpu.folded ';outer \(job.py\);.*sort.*;key \(job.py\)') >= 30"
    "$HOTWALK" report both.pb.gz --metric wall -o wall.folded
    assert_near "$(total wall.folded ';outer \(job.py\);rest \(job.py\);')" 1000000 0.25
}
