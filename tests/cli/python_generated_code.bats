#!/usr/bin/env bats
# Stacks through the code that CPython generates: the trampolines of -X perf, and its JIT's.
# shellcheck disable=SC2154 # use_version sets $python and $prefix

load common
load python

# record_loops FUNCTION [PYTHON OPTION...], with MODE for another mode than cpu.
record_loops() {
    record -F 3999 --mode "${MODE:-cpu}" -- "$python" "${@:2}" "$SCRIPTS/hot_loops.py" "$1" 2>messages
    remove_perf_maps
    show native.folded --frames native
    ! grep -iE 'perf map|node|java|frame pointers' messages || fail "advice for another runtime"
    assert_that "$(total all.folded 'py::|\[jit\]') == 0"
}

# assert_loops_are_whole CALLERS: of `outer`, as a pattern.
assert_loops_are_whole() {
    local file=' \(hot_loops.py\)'
    local start="^[^;]*;_start;[^(]*;<module>$file;$1outer$file;inner$file"
    assert_share all.folded "$start(;leaf$file|;builtin_sorted;[^(]*rank$file(;leaf$file)?)?(;[^(]*)?\$" \
        0.98 "$1outer$file;inner"
    assert_share all.folded "$start;builtin_sorted;" 0.98 "$1outer$file;.*rank"
}

# assert_loops_run_in PATTERN SHARE: of the loops' samples, since the start of Python takes any time.
assert_loops_run_in() {
    assert_that "$(total native.folded "$1") >= $2 * $(total all.folded ';outer \(hot_loops.py\)')"
}

check_trampolines() {
    use_version "$1"
    record_loops outer -X "$2"
    assert_loops_are_whole ''
    assert_loops_run_in ';\[Python trampoline\];_PyEval_EvalFrameDefault' 0.9
}

@test "-X perf on 3.12, whose trampolines keep no frame pointer" { check_trampolines 3.12 perf; }
@test "-X perf on 3.13" { check_trampolines 3.13 perf; }
@test "-X perf_jit on 3.14, free-threaded" { check_trampolines 3.14t perf_jit; }
@test "-X perf on 3.15" { check_trampolines 3.15 perf; }

@test "trampolines that are switched on and off in mid-run, and those of a forked child" {
    local version on='switched_on \(hot_loops.py\);'
    for version in 3.12 3.15; do
        use_version "$version"
        record_loops switched_on
        assert_loops_are_whole "$on"
        assert_loops_are_whole "${on}forked \(hot_loops.py\);"
        assert_loops_are_whole "${on}switched_off \(hot_loops.py\);"
    done
}

@test "a sample within a trampoline itself is whole" {
    local version
    for version in 3.12 3.14; do
        use_version "$version"
        record -F 9999 -- "$python" -X perf -c '
import time
def empty(): pass
def calls():
    for _ in range(1000): empty(); empty(); empty(); empty(); empty(); empty(); empty(); empty()
end = time.thread_time() + 0.5
while time.thread_time() < end: calls()'
        remove_perf_maps
        show native.folded --frames native
        assert_share native.folded '^[^;]*;_start;' 1 ';\[Python trampoline\]$'
        assert_that "$(total native.folded 'py::|\[jit\]') == 0"
    done
}

@test "a thread that waits below trampolines is whole in wall time" {
    use_version 3.12
    MODE=wall record_loops naps -X perf
    assert_share all.folded '^[^;]*;_start;.*;<module> \(hot_loops.py\);naps \(hot_loops.py\);' 1 'nanosleep'
}

check_jit() {
    use_version "$1"
    PYTHON_JIT=1 record_loops outer
    assert_loops_are_whole ''
    assert_loops_run_in '^[^;]*;_start;.*_PyEval_EvalFrameDefault;([^;]*;)?\[Python JIT\]' 0.6
}

@test "the JIT of 3.13" { check_jit 3.13; }
@test "the JIT of 3.14" { check_jit 3.14; }
@test "the JIT of 3.15" { check_jit 3.15; }
