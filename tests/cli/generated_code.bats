#!/usr/bin/env bats
# Generated code is named by what was at its address, in its process, at its time.
# tests/workloads/listing.c explains the steps.

load common
load names
load recording

setup_file() {
    compile "$BATS_FILE_TMPDIR/listing" listing.c
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/listing" .
}

teardown() {
    stop_background
}

# steps STEPS [AFTERWARDS]: records them in a container of their own.
steps() {
    contained "set -f; steps='$1'; ./listing \$steps; ${2:-}"
}

# ran RUNNER NAME [SHARE]: no generated code below run_RUNNER has another name, and that share of
# it has this one.
ran() {
    local code=";run_$1;([A-Z]|\\[jit)"
    assert_share out.folded ";run_$1;($2|\\[jit, ambiguous\\])(;|\$)" 1 "$code"
    assert_share out.folded ";run_$1;$2(;|\$)" "${3:-1}" "$code"
}

UNNAMED='\[jit\]'
# A map's line is dated to two ticks of the kernel's clock, which are 20 ms at most.
MOSTLY=0.6

# bats test_tags=both_builds
@test "a forked child has its own names, and those of the code that it inherited" {
    steps 'map 0=Warm 1=Old sleep ( map 1=Own x0 y1 ) 0=Later z0'
    ran x Warm
    ran y Own
    ran z Later $MOSTLY
}

@test "a child never has the name of what its parent generates after the fork" {
    steps 'map sleep ( hide 0=Unlisted x0 ) 0=Later'
    ran x "$UNNAMED"
}

@test "a grandchild inherits from both, though they have ended" {
    steps '( map 0=First ( map 1=Second ( map 2=Third sleep x0 y1 z2 ready )& )& )' \
        'until test -e ready; do sleep 0.05; done'
    ran x First
    ran y Second
    ran z Third
}

@test "a worker that was forked before the recording has its inherited names" {
    background unshare --mount --pid --fork --kill-child sh -c \
        "mount -t tmpfs none /tmp; exec ./listing map 0=Warm sleep '(' map 1=Own ready X0 ')'"
    local pid=$!
    wait_until test -e ready
    record_running "$pid" "$(pgrep -P "$(pgrep -P "$pid")")"
    ran x Warm
}

@test "code in shared memory is named by the map that a child has inherited" {
    steps 'shared map ( 0=Shared x0 )'
    ran x Shared
}

@test "an address that a map lists twice has each name in its time" {
    steps 'map 0=First x0 0=Second y0 0=Third z0'
    ran x First $MOSTLY
    ran y Second $MOSTLY
    ran z Third $MOSTLY
}

@test "a map that is written at the exit names an address only if it lists it once" {
    steps 'buffer 0=First 1=Only x0 0=Second y0 z1'
    ran x '\[jit, ambiguous\]'
    ran y '\[jit, ambiguous\]'
    ran z Only
    says 'had different code at one address'
}

@test "the time of a flush is not taken for that of the code, unless each line is known to be flushed" {
    steps 'buffer 0=First 1=Only flush x0 z1 0=Second y0 flush sleep'
    ran y '\[jit, ambiguous\]'
    ran x First 0
    ran z Only
    steps 'map 0=Old 1=Warm sleep ( buffer 0=Own x0 y1 flush sleep z0 )'
    ran x '\[jit, ambiguous\]'
    ran y Warm
    ran z Own
}

@test "memory that is mapped anew loses its names, inherited or not" {
    local how
    for how in map dump; do
        steps "$how 0=Old sleep ( anew hide 0=Unlisted x0 ) y0 anew hide 0=Unlisted z0"
        ran x "$UNNAMED"
        ran y Old $MOSTLY
        ran z "$UNNAMED"
    done
    steps 'map 0=Same sleep anew sleep 0=Same sleep x0'
    ran x Same
}

@test "a child that never runs writable code loses the inherited names where its code is another" {
    steps 'map 0=Old seal sleep ( anew unseal hide 0=Unlisted seal x0 sleep ) sleep'
    ran x "$UNNAMED"
    steps 'map 0=Warm seal sleep ( unseal hide 1=Unlisted seal x1 y0 sleep ) sleep'
    ran x "$UNNAMED"
    ran y Warm
}

@test "memory whose protection changes keeps its names, inherited or not" {
    steps 'map 0=Warm seal sleep ( unseal seal x0 any y0 ) unseal seal any z0'
    ran x Warm
    ran y Warm
    ran z Warm
}

@test "a program and the one that it executes have each their own lines of one map" {
    local how
    for how in map rewrite; do
        steps "map 0=First 1=Gone x0 exec $how 0=Second y0 hide 1=Unlisted z1"
        ran x First $MOSTLY
        ran y Second $MOSTLY
        ran z "$UNNAMED"
    done
}

@test "processes that have one PID in turn have each their own lines of one map" {
    local how
    for how in map rewrite; do
        contained "unshare --pid --fork ./listing map 0=First 1=Gone x0 sleep
            unshare --pid --fork ./listing $how 0=Second y0 hide 1=Unlisted z1"
        ran x First
        ran y Second $MOSTLY
        ran z "$UNNAMED"
    done
}

@test "a jitdump file names replaced and moved code exactly, by any clock" {
    local clock
    for clock in dump tsc unix; do
        steps "$clock 0=First x0 0=Second y0 0>1 0=Third z1"
        ran x First
        ran y Second
        ran z Second
    done
}

@test "a jitdump file is read in a time namespace, and without times" {
    unshare --time true || skip_outside_ci "no time namespaces"
    record -- unshare --time --monotonic 1 --fork ./listing dump 0=First x0 0=Second y0
    ran x First
    ran y Second
    steps 'none 0=First 1=Other x0 y1'
    ran x First
    ran y Other
}

@test "a child has the code in its parent's jitdump file until the fork, and its own after" {
    steps 'dump 0=Warm 1=Old ( 1=Own sleep x0 y1 ready )& 0=Later sleep z1' \
        'until test -e ready; do sleep 0.05; done'
    ran x Warm
    ran y Own
    ran z Old
}

@test "a child that gives its parent's PID in a jitdump file is told by its thread" {
    steps 'dump cached 0=Old ( 0=Own x0 ) y0'
    ran x Own
    ran y Old
    steps 'dump cached 0=Old ( thread 0=Own 1=Only x0 z1 ) y0'
    ran x '\[jit, ambiguous\]'
    ran y '\[jit, ambiguous\]'
    ran z Only
    steps 'dump thread 0=Old ( sleep x0 ready )& 0=Later y0' 'until test -e ready; do sleep 0.05; done'
    ran x Old
    ran y Later
}

@test "a perf map's names come before a jitdump file's" {
    steps 'dump 1=Dumped map 0=Mapped x0 y1'
    ran x Mapped
    ran y Dumped
}

@test "a running process has the names in its jitdump file, even a deleted one" {
    background ./listing dump 0=First 0=Second ready X0
    local pid=$!
    wait_until test -e ready
    rm jit-*.dump
    record_running "$pid"
    ran x Second
}

@test "code whose record is still held back does not get the name of the code before it" {
    background ./listing dump 0=Gone hide 0=New ready X0
    local pid=$!
    wait_until test -e ready
    record_running "$pid"
    ran x "$UNNAMED"
    says 'does not list; a runtime may hold its records back'
}

@test "another user's jitdump file is refused, and a damaged one names nothing after the damage" {
    background ./listing dump 0=First ready X0
    local pid=$!
    wait_until test -e ready
    chown 1234 jit-*.dump
    record_running "$pid"
    ran x "$UNNAMED"
    says 'dump belongs to another user'
    chown 0 jit-*.dump
    printf '\0\0\0\0\1\0\0\0timeless' >>"jit-$pid.dump"
    record_running "$pid"
    ran x "$UNNAMED"
    says 'dump is damaged'
}

@test "node's functions and lines are named by its jitdump file" {
    cat >script.js <<'END'
function scramble(x) {
    let i = 0;
    while (i < 1e5) x = (x * 31 + i++) | 0;
    return x;
}
for (let x = 1; process.cpuUsage().user < 6e5; ) x = scramble(x);
END
    # For a script in a file, node 20 may write freed memory in place of the path.
    record --lines -- node --perf-prof --no-turbo-inlining -e "$(<script.js)"
    assert_share out.folded '^node;_start;.*scramble' 0.3 '^node'
    # Only optimised code, which has a star, is all on that line. How soon it comes depends on the load.
    assert_share out.folded 'scramble[^;]*\[eval\]:3\)?(;|$)' 0.9 '[*]scramble'
}
