#!/usr/bin/env bats
# Stacks of every shape, from every linker: each must be whole, with exactly its own frames.
# shellcheck disable=SC2317 # against_clock calls the inner functions

load common

# What lies below main or a thread's function. The C library may be stripped of these names.
LIBC='([^;]*libc[^;]*;)'
START="^[^;]*;_start;$LIBC+main;"
THREAD="^[^;]*;(_*clone3?;start_thread;|$LIBC$LIBC)thread_main;"
SPIN='spin(;|$)'

setup_file() {
    ((EUID == 0)) || return 0
    cd "$BATS_FILE_TMPDIR" || return
    compile stacks.o unwind/stacks.c -c -fPIE
    gcc -o stacks stacks.o -pthread
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    STACKS=$BATS_FILE_TMPDIR/stacks
}

record() {
    "$HOTWALK" record --no-inline --frames user -o out.folded --stats stats.json "$@" 2>log ||
        fail "$(<log)"
}

# The default ring holds only a few of the largest stacks, so its reader must not be paused.
record_large() {
    local arguments=("$@")
    measure() { record "${arguments[@]}"; }
    against_clock measure 'jq -e ".lost + .truncated_by_reason.ring_full == 0" stats.json'
}

# has PATTERN [WITHIN]: every stack that reaches spin, or WITHIN, matches the pattern.
has() {
    assert_share out.folded "$1" 1 "${2:-;$SPIN}"
}

# Nearly all, since the kernel also works for a task whose user stack it is just setting up.
is_whole() {
    assert_that "$(total out.folded '\[truncated\]') <= 0.005 * $(total out.folded) + 1 && $(total out.folded) >= 20" \
        "$(grep -F '[truncated]' out.folded | cut -c 1-300)"
}

# depths: the distinct numbers of recursive frames above spin.
depths() {
    grep -E ';spin[; ]' out.folded | awk '{ print gsub(/recurse;/, "") }' | sort -u | xargs
}

# bats test_tags=both_builds
@test "a function that ends in a call that never returns keeps its place" {
    record -- "$STACKS" ends_in_call
    has "${START}ends_in_call;spin_and_exit;$SPIN"
}

@test "a signal handler leads to the interrupted function, also from a stack of its own" {
    record -- "$STACKS" in_signal
    has "${START}in_signal;interrupted;[^;]*;handler;$SPIN"
    record -- "$STACKS" on_signal_stack
    has "${START}on_signal_stack;interrupted;[^;]*;handler;$SPIN"
    record -- "$STACKS" nested_signals 1 thread
    has "${THREAD}nested_signals;interrupted;[^;]*;outer_handler;.*;handler;$SPIN"
}

@test "recursion 1,000 and 5,000 deep is whole, in a thread and in its forked child too" {
    record_large -F 299 -- "$STACKS" deep 1000
    has "${START}deep;recurse;"
    [[ $(depths) == 1000 ]]
    for shape in deep forked; do
        record_large -F 199 -- "$STACKS" $shape 5000 thread
        has "$THREAD(forked;)?deep;recurse;"
        [[ $(depths) == 5000 ]]
    done
}

@test "past the limit, the leaf end stands under [truncated]" {
    record_large -F 99 -- "$STACKS" deep 30000
    has '^stacks;\[truncated\];recurse;'
    (($(grep -m 1 ';spin[; ]' out.folded | grep -o 'recurse;' | wc -l) > 10000))
    (($(jq .truncated_by_reason.too_deep stats.json) >= $(total out.folded ";$SPIN")))
}

@test "a large local array, even one above the limit, hides no caller" {
    for kilobytes in 600 4000; do
        record_large -F 299 -- "$STACKS" large_frame $kilobytes
        has "${START}large_frame;$SPIN"
    done
}

@test "a coroutine is whole from its own first function" {
    record -- "$STACKS" coroutine 3
    has "^stacks;[^;]*(libc|start_context)[^;]*;deep;recurse;recurse;recurse;$SPIN"
    record_large -F 299 -- "$STACKS" coroutine 2000 thread
    has '^stacks;[^;]*(libc|start_context)[^;]*;deep;recurse;'
    [[ $(depths) == 2000 ]]
}

@test "so is one that begins with a return address of zero" {
    # shellcheck disable=SC2016 # for the inner shell
    record -- sh -c '"$0" fiber 2; "$0" fiber 2 thread' "$STACKS"
    has "^stacks;fiber_main;deep;recurse;recurse;$SPIN"
}

@test "a thread with much thread-local data is whole" {
    compile stacks unwind/stacks.c -pthread -DTLS_SIZE=3000000
    record -- ./stacks plain 1 thread
    has "${THREAD}plain;$SPIN"
}

@test "a struct pthread that is wrong, or is musl's, shortens no stack" {
    compile stacks unwind/stacks.c -pthread -DTLS_SIZE=100000
    record_large -F 299 -- ./stacks wrong_frame 1000 thread
    has "${THREAD}wrong_frame;deep;recurse;"
    [[ $(depths) == 1000 ]]
    record_large -F 299 -- ./stacks wrong_block 200 thread
    has "${THREAD}wrong_block;large_frame;$SPIN"
    WORKLOAD_CC=musl-gcc compile stacks unwind/stacks.c
    record_large -F 299 -- ./stacks deep 1000 thread
    has '^stacks;[^;]*;[^;]*;thread_main;deep;recurse;'
    [[ $(depths) == 1000 ]]
}

@test "the vDSO, longjmp, and tasks that have only just begun are whole" {
    record -F 4999 -- "$STACKS" in_vdso
    is_whole
    has "${START}in_vdso;[^;]*clock_gettime;" ';in_vdso;.*;.*vdso'
    record -F 4999 -- "$STACKS" long_jumps
    is_whole
    record -F 4999 -- "$STACKS" new_tasks 600
    is_whole
}

@test "lld, mold, non-PIE and static programs give the same stacks, from PLT stubs too" {
    for flags in -fuse-ld=bfd -fuse-ld=lld -fuse-ld=mold -no-pie -static "-static-pie -fuse-ld=lld"; do
        # shellcheck disable=SC2086 # several flags
        gcc -o stacks "$STACKS.o" -pthread $flags
        record -F 4999 -- sh -c './stacks in_stubs; ./stacks on_signal_stack'
        is_whole
        has "${START}on_signal_stack;interrupted;[^;]*;handler;$SPIN"
        has "${START}in_stubs;" 'testcancel'
        [[ $flags == -static* ]] || has "${START}in_stubs;[^;]*\$" 'testcancel@plt'
    done
}

@test "musl, which has no unwind entries, is whole" {
    for flags in -pie -static; do
        WORKLOAD_CC=musl-gcc compile stacks unwind/stacks.c $flags
        record -- sh -c './stacks on_signal_stack; ./stacks plain 1 thread'
        has "^stacks;_start;[^;]*;main;on_signal_stack;interrupted;[^;]*;handler;$SPIN" ';handler;spin'
        has "^stacks;[^;]*;[^;]*;thread_main;plain;$SPIN" ';plain;spin'
    done
}

record_bare_library() {
    compile libbare.so unwind/bare_library.c -shared -fPIC -fno-asynchronous-unwind-tables "$@"
    compile user unwind/bare_user.c -fno-omit-frame-pointer "$PWD/libbare.so"
    record -- ./user
    has "${START}caller;bare_returns;bare_inner;$SPIN" ';bare_returns;.*spin'
    has "${START}caller;bare_calls_back;callback;$SPIN" ';callback;spin'
}

@test "a library with only .debug_frame is whole, also if that is compressed" {
    record_bare_library -g -gz
    has "${START}caller;bare_never_returns;bare_inner;$SPIN" ';bare_never_returns;.*spin'
}

@test "so is one whose .debug_frame is in a separate file" {
    compile libbare.so unwind/bare_library.c -shared -fPIC -fno-asynchronous-unwind-tables -g
    objcopy --only-keep-debug libbare.so libbare.debug
    objcopy --strip-debug --add-gnu-debuglink=libbare.debug libbare.so
    compile user unwind/bare_user.c "$PWD/libbare.so"
    record -- ./user
    has "${START}caller;bare_never_returns;bare_inner;$SPIN" ';bare_never_returns;.*spin'
}

@test "a library without unwind entries gets true callers or none, despite a stale frame pointer" {
    for flags in -fomit-frame-pointer -fno-omit-frame-pointer; do
        record_bare_library $flags
        has "(${START}caller;|^user;\\[truncated\\];)bare_never_returns;bare_inner;$SPIN" \
            ';bare_never_returns;.*spin'
    done
    has "${START}caller;bare_never_returns;" ';bare_never_returns;.*spin'
}

@test "a stack of garbage ends where the garbage begins" {
    # shellcheck disable=SC2016 # for the inner shell
    record -- sh -c 'for kind in 0 1 2 3; do "$0" garbage $kind; done; "$0" garbage 2 thread' "$STACKS"
    has "^stacks;\\[truncated\\];garbage;$SPIN"
}

@test "C++ exceptions are followed while they unwind" {
    WORKLOAD_CC=g++ compile exceptions unwind/exceptions.cc
    record -F 4999 -- ./exceptions 0.3
    # About 0.15% are cut. The bound is 0.2% and five standard deviations.
    local all
    all=$(total out.folded)
    assert_that "$all >= 300 && $(total out.folded '\[truncated\]') <= 0.002 * $all + 5 * sqrt(0.002 * $all) + 1" \
        "$(grep -F '[truncated]' out.folded | cut -c 1-300)"
    has "${START}catcher[^;]*;thrower" '_Unwind_RaiseException;'
}

@test "a pattern that PCRE has compiled leads back to its caller" {
    yes 'aaaa bbb aaaa bbbbbbbbbbbbbbbbbbbbbbbbb bbbbbbbbbbbbbbbbbbbbbbbbb x' | head -n 100000 >text
    record -F 3999 -- grep -Pc '(\w+)\s+\1x|^$' text - <<<''
    assert_share out.folded ';pcre2_match_8;pcre2_jit_match_8;[^;]*;\[jit\]' 0.97 '\[jit\]'
}

@test "vector code that aligns its stack, calls without a frame or is very long is whole" {
    compile assembly unwind/assembly.c
    record -- ./assembly
    has "${START}dispatch;(stores_sp|has_no_frame);inner\$" ';inner$'
    # Not all: a few instructions of a prologue lie between the alignment and the store.
    for function in stores_sp has_no_frame pops_sp is_unrolled; do
        assert_share out.folded "${START}dispatch;$function" 0.9 ";$function"
    done
}
