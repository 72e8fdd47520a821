#!/usr/bin/env bats
# Programs that we did not write, and runtimes with stacks of their own kind.

load common
load go

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_background
}

record() {
    "$HOTWALK" record -F 2999 --frames user -o out.folded "$@" 2>log || fail "$(<log)"
}

# is_whole FILE SHARE: of enough samples, so many are not marked.
is_whole() {
    local all cut
    all=$(total "$1")
    cut=$(total "$1" '\[truncated\]')
    assert_that "$all >= 300 && $all - $cut >= $2 * $all" "$(grep -F '[truncated]' "$1" | cut -c 1-300)"
}

# real_program NAME: records it under load, as the benchmark does.
real_program() {
    "$REPO/tests/bench/whole.py" --seconds 0.5 --frequency 2999 --folder . "$1" >/dev/null
    is_whole "$1.folded" 0.99
}

# bats test_tags=both_builds
@test "xz with threads" {
    real_program xz
}

@test "a parallel g++ build" {
    real_program g++
    assert_share g++.folded ';main;toplev::main' 0.99 ';c_parse_file'
}

@test "python3" {
    real_program python
}

@test "a shell loop of 1,500 short processes" {
    real_program shell
    assert_that "$(total shell.folded '^true;') > 300"
}

@test "redis under load" {
    real_program redis
    assert_share redis.folded ';main;aeMain;' 0.99 ';processCommand;'
}

@test "PostgreSQL under pgbench" {
    real_program postgresql
    assert_share postgresql.folded ';main;PostmasterMain;' 0.99 ';PostgresMain;'
}

@test "nginx under load" {
    real_program nginx
    assert_share nginx.folded ';main;ngx_master_process_cycle;' 0.99 ';ngx_http_'
}

@test "OpenSSL's assembly" {
    real_program openssl
}

@test "Rust" {
    real_program rust
    assert_share rust.folded ';busy::work;busy::count_words' 0.99 'count_words'
}

@test "node's interpreted and compiled code" {
    node_flags=(--perf-basic-prof --interpreted-frames-native-stack)
    # shellcheck disable=SC2016 # for the inner shell
    record -- sh -c 'echo $$ >pid; exec "$@"' sh node "${node_flags[@]}" "$WORKLOADS/unwind/busy.js" 0.7
    rm -f "/tmp/perf-$(<pid).map"
    is_whole out.folded 0.99
    assert_share out.folded ';node::Start.*[~*^]work [^;]*;[^;]*fibonacci' 0.95 '[~*^]fibonacci'
}

@test "Java, with no flag" {
    "$REPO/tests/bench/whole.py" --seconds 0.5 --frequency 2999 --folder . java >/dev/null
    # These come in bursts, whenever the JVM is read late or deoptimises slowly.
    local bursts='\[truncated\];\[java: '
    assert_that "$(total java.folded "$bursts") <= 0.15 * $(total java.folded)" "$(<java.json)"
    grep -Ev "$bursts" java.folded >rest.folded
    is_whole rest.folded 0.99
}

# Goroutines start in goexit, and work on the system stack leads back to them.
check_go() {
    record -- ./busy 0.5
    is_whole out.folded 0.99
    local main='^busy;runtime.goexit;runtime.main;main.main;'
    assert_share out.folded "${main}main.compute;main.inlinedSum" 1 ';main.compute;main.inlinedSum'
    assert_share out.folded "${main}main.tellTime;" 0.8 ';time.now;.*vdso'
    assert_share out.folded "${main}main.fault;runtime.sigpanic;" 0.8 ';runtime.gopanic;'
    assert_share out.folded '^busy;runtime.goexit;.*;runtime.systemstack;' 0.8 ';runtime.gcDrain'
    assert_share out.folded '^busy;runtime.goexit;.*;runtime.morestack;' 0.8 ';runtime.copystack'
}

@test "stripped Go" {
    go build -ldflags='-s -w' "$WORKLOADS/unwind/busy.go"
    check_go
}

@test "the oldest and the newest Go" {
    for version in "$OLDEST_GO" "$NEWEST_GO"; do
        go_release "$version" build -ldflags='-s -w' "$WORKLOADS/unwind/busy.go"
        check_go
    done
}

@test "Go that calls C that calls Go" {
    (cd "$WORKLOADS/unwind/cgo" &&
        CGO_ENABLED=1 go_release "$NEWEST_GO" build -buildvcs=false -buildmode=pie -o "$BATS_TEST_TMPDIR/calls")
    record -- ./calls
    is_whole out.folded 0.99
    local into_c='^calls;runtime.goexit;.*main.main[^;]*;.*;runtime.asmcgocall;(.*;)?outer_c;'
    assert_share out.folded "$into_c" 1 ';outer_c;spin'
    assert_share out.folded "$into_c.*;crosscall2;.*;main.middleGo" 1 ';main.middleGo$'
    assert_share out.folded "$into_c.*;main.middleGo;.*;inner_c;spin" 1 ';inner_c;spin'
}

# has_run PID TICKS
has_run() {
    (($(awk '{ print $14 + $15 }' "/proc/$1/stat") >= $2))
}

is_stopped() {
    ! grep -L '^State:.T' "/proc/$1"/task/*/status | grep -q .
}

# Lets a program get to work, and stops it wherever it then is.
hold() {
    background "$@" >/dev/null
    held+=("$!")
    wait_until has_run "$!" 8
    kill -STOP "$!"
    wait_until is_stopped "$!"
}

@test "the stacks of stopped programs agree with eu-stack frame for frame" {
    held=()
    printf '#include <regex>\nstd::regex pattern("a");\n' | g++ -E -x c++ - >unit.ii
    hold sh -c 'exec xz -T2 --block-size=1MiB </dev/urandom'
    hold "$(g++ -print-prog-name=cc1plus)" -quiet -O2 -fpreprocessed unit.ii -o /dev/null
    hold /usr/bin/python3 -c 'import json
while True: json.loads(json.dumps([{"a": [1.5] * 9}] * 999, indent=1))'
    # shellcheck disable=SC2016 # for the inner shell
    hold bash -c 'f() { (($1)) && f $(($1 - 1)); }; while :; do f 20; done'
    hold openssl dgst -sha512 /dev/zero
    "$HOTWALK" record --mode wall --no-inline --frames native -d 200ms -o out.pb.gz \
        -p "$(IFS=,; echo "${held[*]}")"
    go tool pprof -symbolize=none -raw out.pb.gz >raw.txt
    "$BATS_TEST_DIRNAME/compare_eu_stack.py" raw.txt "${held[@]}" >counts
    read -r threads frames <counts
    ((threads >= 5 && frames >= 30))
}
