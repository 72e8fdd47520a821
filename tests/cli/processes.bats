#!/usr/bin/env bats
# Processes that are brief, fork, exec, swap libraries or share a PID keep their own names.
# shellcheck disable=SC2016,SC2154,SC2317

load common
load recording

setup_file() {
    build_workloads as_pid family swap branches split
    for name in first second; do
        build_phase "$BIN/$name" "in_$name" -no-pie
    done
    build_phase "$BIN/liba.so" in_a -shared -fPIC
    build_phase "$BIN/libb.so" in_b -shared -fPIC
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
@test "hundreds of 3 ms processes are counted, named and whole" {
    measure() {
        "$HOTWALK" record -o out.folded --stats stats.json -- sh -c 'for i in $(seq 400); do "$0" 0.003; done' "$BIN/first"
        assert_share out.folded '^first;_start;.*;main;enter;in_first;spin' 0.99 ';spin(;|$)'
        assert_that "$(total out.folded spin) > 1000 && $(stat_of .whole) >= 0.99 * $(stat_of .kept)"
    }
    against_clock measure 'assert_near "$(total out.folded) / 999" "$(cpu_seconds)" 0.05 0.05'
}

@test "processes that live under one period are counted too" {
    measure() {
        "$HOTWALK" record -F 199 -o out.folded --stats stats.json -- sh -c 'for i in $(seq 600); do "$0" 0.001; done' "$BIN/first"
        assert_share out.folded ';main;enter;in_first;spin' 0.98 ';spin(;|$)'
    }
    against_clock measure 'assert_near "$(total out.folded)" "(199 * $(cpu_seconds))" 0.05 "4 * sqrt(199 * $(cpu_seconds))"'
}

@test "a child that outlives its parent has whole stacks and its own PID" {
    "$HOTWALK" record -o out.pb.gz -- "$BIN/family" orphan 0.15 >child
    "$HOTWALK" report out.pb.gz --where "pid=$(<child)" -o out.folded
    assert_share out.folded '^family;_start;.*;main;fork_child;spin' 0.97 ';spin(;|$)'
    assert_that "$(total out.folded ';spin(;|$)') > 100 && $(total out.folded '\[truncated\]') < 5"
}

@test "a child that is forked from a thread stays on that thread's stack" {
    "$HOTWALK" record -o out.folded -- "$BIN/family" fork-in-thread 0.15
    assert_share out.folded '^family;[a-z_]*clone3?;start_thread;fork_child;spin' 1 ';spin(;|$)'
}

@test "an exec from one non-PIE program into another gives each its names" {
    "$HOTWALK" record -o out.folded -- setarch -R "$BIN/first" 0.2 "$BIN/second" 0.2
    assert_share out.folded '^first;.*;in_first;spin|^second;.*;in_second;spin' 1 ';spin(;|$)'
    assert_split "$(total out.folded in_first)" "$(total out.folded in_second)" 0.5
}

@test "two libraries that take turns at one address get half each" {
    "$HOTWALK" record -o out.folded -- "$BIN/swap" "$BIN/liba.so" "$BIN/libb.so" 60 0.004
    assert_share out.folded ';visit_a;visit;enter;in_a;spin|;visit_b;visit;enter;in_b;spin' 1 ';spin(;|$)'
    assert_split "$(total out.folded in_a)" "$(total out.folded in_b)" 0.5
}

@test "a program that is overwritten in place between two runs is not mixed up" {
    "$HOTWALK" record -o out.folded -- sh -c 'ln -s program one; ln -s program two
        cp "$0/first" program; ./one 0.3
        until grep -q poll /proc/$PPID/wchan; do sleep 0.01; done # it has read the file, and sleeps again
        cp "$0/second" program; ./two 0.3' "$BIN"
    assert_share out.folded '^one;.*;in_first;spin|^two;.*;in_second;spin' 0.95 '^(one|two);'
    [[ $(total out.folded '^one;.*in_second|^two;.*in_first') -eq 0 ]]
}

@test "a reused PID is never mixed up, and does not make a stranger a target" {
    cat >script <<'END'
case $1 in
both) "$2/as_pid" 500 "$2/first" 0.15 && "$2/as_pid" 500 "$2/second" 0.15 ;;
target) read -r _ <go; "$2/as_pid" 500 "$2/first" 0.15; echo >back; read -r _ <go ;;
stranger) echo >go; read -r _ <back; "$2/as_pid" 500 "$2/second" 0.15; echo >go ;;
esac
END
    unshare --pid --fork --mount-proc "$HOTWALK" record --where pid=500 -o out.folded -- sh script both "$BIN"
    assert_share out.folded '^first;.*;in_first;spin|^second;.*;in_second;spin' 1 ';spin(;|$)'
    assert_split "$(total out.folded in_first)" "$(total out.folded in_second)" 0.5

    mkfifo go back
    unshare --pid --fork --mount-proc sh -c 'sh script target "$1" &
        "$0" record -F 999 -p $! -o out.folded -- sh script stranger "$1"' "$HOTWALK" "$BIN"
    assert_that "$(total out.folded in_first) > 50 && $(total out.folded '^second') == 0"
}

@test "tens of thousands of distinct stacks are all kept" {
    "$HOTWALK" record -F 9999 --no-inline --ring-size 64M -o out.folded --stats stats.json -- "$BIN/branches" 2.5
    assert_that "$(wc -l <out.folded) > 20000 && $(stat_of .kept) == $(total out.folded)"
    assert_share out.folded '^branches;_start;' 0.99
}

@test "a timeline that is long enough to be packed keeps every sample, also across checkpoints" {
    for options in '--checkpoint off' '--checkpoint 700ms --mode cpu,wall'; do
        # shellcheck disable=SC2086
        "$HOTWALK" record -F 9999 --timeline $options --no-inline --ring-size 64M -o out.pb.gz \
            --stats stats.json -- "$BIN/split" 0.8
        "$HOTWALK" report out.pb.gz --metric samples -o out.folded
        assert_that "$(total out.folded) > 1000"
        assert_near "$(total out.folded)" "$(stat_of '.sampled_cpu_seconds * 1e9 / .period_ns')" 0 \
            "$(stat_of .lost) + 2"
    done
}

@test "with a ring too small, what is kept and what is lost add up to the CPU time" {
    measure() {
        "$HOTWALK" record --ring-size 4K -o out.folded --stats stats.json -- \
            sh -c 'kill -STOP $PPID; "$0" 1.5; kill -CONT $PPID; "$0" 0.3' "$BIN/split" 2>errors
        assert_that "$(stat_of .lost) > 1000 && $(stat_of .kept) == $(total out.folded)"
        grep -q 'were lost.*--ring-size' errors
    }
    against_clock measure 'assert_near "$(stat_of .taken) / 999" "$(cpu_seconds)" 0.05'
}

@test "several rings are merged in order" {
    "$HOTWALK" record --rings 2 -o out.folded -- sh -c 'taskset -c 0 "$0/first" 0.1 "$0/second" 0.1 &
        taskset -c $(($(nproc) - 1)) "$0/second" 0.1 "$0/first" 0.1; wait' "$BIN"
    assert_share out.folded '^first;.*;in_first;spin|^second;.*;in_second;spin' 1 ';spin(;|$)'
    assert_that "$(total out.folded ';spin') > 300"
}

# bats test_tags=alone
@test "after mapping records are lost, no name is wrong, and later ones are right again" {
    "$HOTWALK" record --ring-size 32M -o out.folded --stats stats.json -- taskset -c 0 sh -c '
        kill -STOP $PPID
        "$0/swap" "$0/liba.so" "$0/libb.so" 2000 0.0001
        "$0/first" 0.05 "$0/second" 0.05
        "$0/first" 0.05 "$0/second" 0.6 &
        while [ -e /proc/$!/exe ] && ! [ /proc/$!/exe -ef "$0/second" ]; do sleep 0.01; done
        sleep 0.05
        kill -CONT $PPID
        wait; "$0/swap" "$0/liba.so" "$0/libb.so" 20 0.004' "$BIN"
    [[ $(stat_of .lost_mapping_records) -gt 0 ]]
    [[ $(total out.folded 'visit_a.*in_b|visit_b.*in_a|^first;.*in_second|^second;.*in_first') -eq 0 ]]
    assert_that "$(total out.folded '^second;_start;.*in_second') > 200 && $(total out.folded 'visit_b;visit;enter;in_b') > 40"
}
