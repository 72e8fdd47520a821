#!/usr/bin/env bats
# Every mode gives the right stacks and totals on this guest's kernel.

load guest

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    workloads spin deep nap grow tcp tcp6 unix sendfile
    # shellcheck disable=SC2016 # the inner shell expands it
    record --mode "$MODES" -o all.pb.gz -- sh -ec '
        for step in spin deep nap grow tcp tcp6 unix sendfile; do ./$step $step; done'
    for metric in samples wall memory $(has_network_mode && echo sent received); do
        "$HOTWALK" report all.pb.gz --metric "$metric" -o "$metric.folded"
    done
}

@test "cpu: shallow and deep stacks of forked children are whole" {
    assert_spin_is_whole samples.folded spin
    assert_spin_is_whole samples.folded deep
    [[ $(grep -m 1 ';descend;spin' samples.folded | grep -o ';descend' | wc -l) -eq 3001 ]]
}

@test "cpu: kernel frames follow the user frames that called them" {
    assert_that "$(total samples.folded ';main;.*send_blocks;.*;vfs_write_\[k\];') > 0"
}

@test "wall: a sleep is counted once, with both of its stacks" {
    assert_near "$(total wall.folded ';main;nap;.*nanosleep.*_\[k\]')" 1000000 0.25
}

@test "memory: growth is counted where it happened" {
    assert_near "$(total memory.folded ';main;grow')" $((64 * MIB)) 0.1
}

@test "network: bytes over IPv4, IPv6, Unix sockets and sendfile are counted once" {
    if ! has_network_mode; then
        refuses 125 'needs Linux 6.3' record --mode network -o none.folded -- true
        return
    fi
    for way in tcp tcp6 unix sendfile; do
        echo "over $way"
        assert_near "$(total sent.folded "^$way;.*;main;.*send_(blocks|file)")" $((16 * MIB)) 0.15
        assert_near "$(total received.folded "^$way;.*;main;.*receive")" $((16 * MIB)) 0.15
    done
}

# By itself, since an emulated hotwalk falls seconds behind on the others, and then spaces its passes.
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
    record --mode cpu,wall -o job.pb.gz -- /usr/bin/python3 -S job.py
    "$HOTWALK" report job.pb.gz --metric samples -o running.folded
    "$HOTWALK" report job.pb.gz --metric wall -o asleep.folded
    assert_that "$(total running.folded ';outer \(job.py\);.*sort.*;key \(job.py\)') >= 10"
    assert_near "$(total asleep.folded ';outer \(job.py\);rest \(job.py\);')" 1000000 0.25
}
