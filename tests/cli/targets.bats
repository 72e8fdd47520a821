#!/usr/bin/env bats
# Each kind of target gives that target, and nothing else.
# shellcheck disable=SC2016,SC2154

load common
load recording

setup_file() {
    build_workloads split family
    for name in first second third; do
        build_phase "$BIN/$name" "in_$name"
    done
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

processes_in() {
    cut -d ';' -f 1 "$1" | grep -E '^(first|second|third|split)$' | sort -u | xargs
}

# A shell with one busy child now, and another once the file "go" exists.
start_parent() {
    background sh -c '"$0/first" 100 & echo $! >>background.pids; echo $! >child
        until test -e go; do sleep 0.02; done; "$0/second" 0.2; touch finished; wait' "$BIN"
    parent=$!
    wait_until test -s child
}

# bats test_tags=both_builds
@test "-p takes a running process with its present and future descendants" {
    start_parent
    background "$BIN/third" 100
    start_recording -F 999 -p "$parent" -o out.folded
    touch go
    wait_until test -e finished
    await_cpu "$(<child)" 5
    stop_recording
    [[ $(processes_in out.folded) == 'first second' ]]
    assert_share out.folded ';main;enter;in_first;spin' 0.95 '^first'
    assert_share out.folded ';main;enter;in_second;spin' 0.9 '^second'
}

@test "--no-children leaves the descendants out" {
    start_parent
    background "$BIN/third" 100
    third=$!
    start_recording -F 999 -p "$parent,$third" --no-children -o out.folded
    touch go
    wait_until test -e finished
    await_cpu "$third" 5
    stop_recording
    [[ $(processes_in out.folded) == third ]]
}

@test "the recording ends with its target, which keeps its names" {
    cp "$BIN/first" doomed
    background ./doomed 100
    target=$!
    start_recording -F 999 -p "$target" -o out.folded
    await_cpu "$target" 10
    rm doomed
    kill "$target"
    wait "$recorder"
    assert_share out.folded ';main;enter;in_first;spin' 0.95
}

@test "with a target, a command only sets the time" {
    background "$BIN/first" 100
    run "$HOTWALK" record -F 999 -p "$!" -o out.folded -- sh -c '"$0" 0.2; exit 3' "$BIN/second"
    [[ $status -eq 3 && $(processes_in out.folded) == first ]]
}

@test "-t takes one thread, and -p a process whose first thread has ended" {
    background "$BIN/family" leader-exits 100
    process=$!
    wait_until grep -q beta "/proc/$process/task" -r --include comm -s
    thread=$(grep -l beta "/proc/$process"/task/*/comm | cut -d / -f 5)
    "$HOTWALK" record -F 999 -t "$thread" -d 500ms -o out.folded
    assert_share out.folded ';in_beta;spin' 0.99
    [[ $(total out.folded in_alpha) -eq 0 ]]
    "$HOTWALK" record -F 999 -p "$process" -d 500ms -o out.folded
    assert_share out.folded ';start_thread;in_(alpha|beta);spin' 0.99
    refuses 2 "is a thread of process $process" "$HOTWALK" record -p "$thread"
}

@test "--cgroup takes the groups below it, also later ones, and labels each sample" {
    make_cgroup
    local spelt=/${group##*/}
    background in_cgroup "$group/target" "$BIN/first" 100
    first=$!
    background in_cgroup "$group/target-sibling" "$BIN/third" 100
    wait_until grep -qs . "$group/target/cgroup.procs"
    start_recording -F 999 --cgroup "$spelt/target" -o out.folded -o out.pb.gz
    (in_cgroup "$group/target/later/deeper" "$BIN/second" 0.2)
    await_cpu "$first" 5
    stop_recording
    [[ $(processes_in out.folded) == 'first second' ]]
    assert_share out.folded ';main;enter;in_(first|second);spin' 0.95 '^(first|second)'
    "$HOTWALK" report out.pb.gz --where "cgroup=$spelt/target/later/deeper" -o later.folded
    [[ $(total later.folded '^second') -eq $(total out.folded '^second') && $(processes_in later.folded) == second ]]
}

@test "a process that is moved into the cgroup is named from then on" {
    make_cgroup
    background "$BIN/first" 100
    first=$!
    start_recording -F 999 --cgroup "$group" -o out.folded
    echo "$first" >"$group/cgroup.procs"
    await_cpu "$first" 10
    stop_recording
    assert_share out.folded ';main;enter;in_first;spin' 0.95
}

@test "a cgroup v1 path gives only that group" {
    local mount
    mount=$(findmnt -n -t cgroup -O pids -o TARGET | head -n 1)
    if [[ -z $mount ]]; then
        refuses 2 'there is no cgroup' "$HOTWALK" record --cgroup /sys/fs/cgroup/pids/none
        return
    fi
    make_cgroup "$mount"
    background in_cgroup "$group/below" "$BIN/first" 100
    first=$!
    background "$BIN/third" 100
    start_recording -F 999 --cgroup "$group" -o out.folded
    await_cpu "$first" 10
    stop_recording
    [[ $(processes_in out.folded) == first ]]
}

@test "--unit and --container know the names of systemd, Docker, containerd, CRI-O and Podman" {
    make_cgroup
    background "$BIN/first" 100
    first=$!
    background in_cgroup "$group/other.service" "$BIN/third" 100
    local pattern id unit=web-$$-$RANDOM
    only_first() {
        mkdir -p "$group/$1"
        echo "$first" >"$group/$1/cgroup.procs"
        start_recording -F 999 --no-inline "$2" "$3" -o out.folded
        await_cpu "$first" 3
        stop_recording
        [[ $(processes_in out.folded) == first ]] || fail "$*"
    }
    only_first "system.slice/$unit.service" --unit "$unit"
    for pattern in docker/ID system.slice/docker-ID.scope kubepods.slice/pod.slice/cri-containerd-ID.scope \
        kubepods.slice/crio-ID.scope machine.slice/libpod-ID.scope; do
        id=$(head -c 32 /dev/urandom | sha256sum | cut -c 1-64)
        mkdir "$group/crio-conmon-$id.scope" "$group/libpod-conmon-$id.scope"
        only_first "${pattern/ID/$id}" --container "${id:0:12}"
    done
    mkdir "$group/docker/${id:0:20}$(printf '%044d' 0)"
    refuses 2 '2 containers.*more of the id' "$HOTWALK" record --container "${id:0:12}"
}

@test "in a PID namespace, everything means that namespace, with its numbers" {
    background "$BIN/third" 100
    unshare --pid --fork --mount-proc sh -c '"$1/first" 100 & echo $! >first.pid
        "$0" record -a -F 999 -o out.pb.gz -- unshare --pid --fork "$1/second" 0.2' "$HOTWALK" "$BIN"
    "$HOTWALK" report out.pb.gz -o out.folded
    [[ $(processes_in out.folded) == 'first second' ]]
    assert_share out.folded ';main;enter;in_(first|second);spin' 0.95 '^(first|second)'
    "$HOTWALK" report out.pb.gz --where "pid=$(<first.pid)" -o first.folded
    [[ $(total first.folded) -eq $(total out.folded '^first') ]]
}

@test "a target in a PID namespace has the PID that the profiler sees" {
    background unshare --pid --fork --kill-child "$BIN/first" 100
    wait_until pgrep -P "$!" -x first >inner
    "$HOTWALK" record -F 999 -d 500ms -p "$!" --where "pid=$(<inner)" -o out.folded
    assert_share out.folded '^first;_start;.*;in_first;spin' 0.95
}

@test "a target that cannot be resolved is an error, never everything" {
    refuses 2 'no process 4194303' "$HOTWALK" record -d 1 -p "$$,4194303"
    refuses 2 'no thread 4194303' "$HOTWALK" record -d 1 -t 4194303
    refuses 2 'not valid' "$HOTWALK" record -d 1 -p ''
    refuses 2 'not valid' "$HOTWALK" record -d 1 -p 0
    refuses 2 'not valid' "$HOTWALK" record -d 1 -p "$$,"
    refuses 2 'empty' "$HOTWALK" record -d 1 --cgroup ''
    refuses 2 'no cgroup /no/such' "$HOTWALK" record -d 1 --cgroup /no/such
    refuses 2 'no cgroup /tmp' "$HOTWALK" record -d 1 --cgroup /tmp
    refuses 2 "no unit 'no-such'" "$HOTWALK" record -d 1 --unit no-such
    refuses 2 'no running container' "$HOTWALK" record -d 1 --container docker://
    refuses 2 'several kinds' "$HOTWALK" record -d 1 -a -p $$
    refuses 2 'mount-proc' unshare --pid --fork "$HOTWALK" record -d 1 -p 1
    [[ ! -e profile.pb.gz ]]
}
