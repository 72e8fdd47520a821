#!/usr/bin/env bats
# Heap mode. A site's only block of 16 KiB or more is counted exactly. Small ones are sampled, and
# the bounds for those are over five standard deviations.
# shellcheck disable=SC2016,SC2154,SC2317

load common
load recording

LIBRARY=$REPO/build/libhotwalk.so
ALLOCATORS=("" libjemalloc.so.2 libtcmalloc_minimal.so.4)

setup_file() {
    build_workloads
    compile "$BIN/steps" heap/steps.c -g -pthread
    WORKLOAD_CC=g++ compile "$BIN/objects" heap/objects.cc -std=c++17
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    unset SUDO_UID
    export PYTHONDONTWRITEBYTECODE=1
}

teardown() {
    stop_background
    remove_cgroups
}

# The ring holds all of a run, so that a busy machine loses nothing.
HEAP=(--mode heap --ring-size 64M --no-inline -o out.pb.gz)

record() {
    "$HOTWALK" record "${HEAP[@]}" "$@" 2>log
}

# bytes METRIC PATTERN [SHAPING...]
bytes() {
    "$HOTWALK" report "${PROFILE:-out.pb.gz}" --metric "$1" "${@:3}" -f folded 2>/dev/null | total - "$2"
}

# is VALUE EXPECTED
is() {
    [[ $1 == "$2" ]] || fail "$1 is not $2: $(cat log)"
}

# The first row of the table that a report begins with.
first_site() {
    "$HOTWALK" report out.pb.gz 2>/dev/null | sed -n '/Allocated by$/{n;s/.*B  //p}'
}

reached() {
    wait_until test -e "$1.reached"
}

# bats test_tags=both_builds
@test "the leaking line comes first among much larger allocations, and without it nothing is blamed" {
    "$HOTWALK" record --mode heap --ring-size 64M -o out.pb.gz -- "$BIN/steps" leak churn 2>log
    line=$(grep -n 'the leak \*/' "$WORKLOADS/heap/steps.c" | cut -d : -f 1)
    assert_near "$(bytes live "^steps;_start;.*;main[^;]*;leak [(]steps.c:${line}[)]$" --lines)" 8000000 0.1
    assert_near "$(bytes live '')" 8000000 0.1
    assert_near "$(bytes allocated ';leak$')" 408000000 0.1
    assert_near "$(bytes allocations ';churn$')" 100000 0.1
    run ! grep -E 'not seen|no allocation|heap_peak may lack' log
    record -- "$BIN/steps" churn hold release
    is "$(bytes live '')" 0
    assert_near "$(bytes heap_peak ';hold$')" 20000000 0.1
}

@test "calloc, realloc and aligned blocks are followed in glibc, jemalloc and tcmalloc" {
    for allocator in "${ALLOCATORS[@]}"; do
        record -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$allocator" \
            "$BIN/steps" by_calloc by_aligned by_realloc by_failed_realloc by_small_growth
        is "$(bytes live ';by_calloc$')" 1001000
        is "$(bytes live ';by_aligned$')" 909600
        is "$(bytes live ';by_realloc$')" 3200000
        is "$(bytes allocated ';by_realloc$')" 6300000
        is "$(bytes live ';by_failed_realloc$')" 700000
        assert_near "$(bytes live ';by_small_growth$')" 2000000 0.04
    done
}

@test "each form of new is counted once, in every allocator" {
    for allocator in "${ALLOCATORS[@]}"; do
        record -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$allocator" "$BIN/objects"
        assert_near "$(bytes live ';main;leak_nodes$')" 8000000 0.1
        is "$(bytes live ';main;leak_others([.]cold)?$')" 556000
    done
}

@test "a library that brings its own C++ runtime into a C program keeps it" {
    WORKLOAD_CC=g++ compile objects.so heap/objects.cc -std=c++17 -shared -fPIC
    record -- /usr/bin/python3 -c 'import ctypes; ctypes.CDLL("./objects.so").leak_others()'
    assert_near "$(bytes live ';leak_others')" 556000 0 80000
}

@test "a program under a sanitizer runs, and has its heap seen" {
    for sanitizer in address leak; do
        compile sanitized heap/steps.c -pthread "-fsanitize=$sanitizer"
        record -- env ASAN_OPTIONS=detect_leaks=0 LSAN_OPTIONS=detect_leaks=0 ./sanitized by_calloc
        is "$(bytes live ';by_calloc$')" 1001000
    done
}

@test "musl's allocator is followed too" {
    WORKLOAD_CC=musl-gcc compile with_musl heap/steps.c -Wl,--defsym=__libc_free=free
    record -- ./with_musl by_calloc by_aligned by_realloc hold release_elsewhere
    is "$(bytes live ';by_calloc$') $(bytes live ';by_aligned$') $(bytes live ';by_realloc$')" \
        "1001000 909600 3200000"
    is "$(bytes live ';hold$')" 0
    run ! grep -E 'not seen|measures nothing' log
}

@test "a leak in Rust is found" {
    # Unoptimised, so that the stack ends in the standard library.
    rustc -o boxes "$WORKLOADS/heap/boxes.rs"
    record -- ./boxes
    is "$(first_site)" boxes::forget_one
    assert_near "$(bytes live 'boxes::forget_one')" 8000000 0.1
    assert_near "$(bytes live '')" 8000000 0.1
}

@test "Python's small objects count as they were before the interpreter's teardown" {
    pythons=(/usr/bin/python3 "$REPO"/build/pythons/*/bin/python3)
    [[ -x ${pythons[1]} ]] || skip_outside_ci "the other versions of Python need micromamba"
    line=$(grep -n '# the leak' "$WORKLOADS/heap/cache.py" | cut -d : -f 1)
    for python in "${pythons[@]}"; do
        echo "$python"
        kept=$(record -- "$python" -S "$WORKLOADS/heap/cache.py")
        assert_near "$(bytes live "handle [^;]*;remember [(]cache.py:${line}[)]$" --frames python --lines)" "$kept" 0.1
        assert_that "$(bytes live 'handle [^;]*$' --frames python) < 1100000"
        is "$(first_site)" "remember (cache.py:$line)"
    done
}

@test "an array of numpy has the Python line that made it" {
    record -- /usr/bin/python3 -c '
import numpy
def keep(): return numpy.empty(1000000)
def drop(): numpy.zeros(5000000)
drop(); kept = keep()'
    assert_near "$(bytes live ';keep ')" 8000000 0 100000
    assert_that "$(bytes live ';drop ') < 100000"
    assert_near "$(bytes heap_peak ';drop ')" 40000000 0 100000
    is "$(first_site)" 'keep (<string>:3)'
    grep 'MiB while modules were imported' log
}

@test "a free counts from another thread, but not from a child, and an exec discards all" {
    record -- "$BIN/steps" hold release_elsewhere
    is "$(bytes live ';hold$')" 0
    record -- "$BIN/steps" hold release_in_child
    assert_near "$(bytes live ';hold$')" 20000000 0.1
    is "$(bytes live ';release_in_child;by_calloc$')" 1001000
    record -- "$BIN/steps" hold exec by_calloc
    is "$(bytes live '')" 1001000
    assert_near "$(bytes heap_peak ';hold$')" 20000000 0.1
}

@test "children do not all repeat their parent's draws" {
    record -- "$BIN/steps" leak_in_children
    # With one draw for all, it is next to nothing or over 3 MB.
    live=$(bytes live ';leak_in_children$')
    assert_that "$live > 50000 && $live < 1000000"
}

@test "a program's own operator delete makes no leak" {
    WORKLOAD_CC=g++ compile pool heap/pool.cc
    record -- ./pool
    is "$(bytes live ';main')" 0
}

@test "a free that no wrapper sees is noticed when its address comes back" {
    record -- "$BIN/steps" by_hidden_free
    is "$(bytes live '')" 0
}

@test "processes that follow one another make no peak together, and each run has its own" {
    record -- sh -c '"$0" by_calloc; "$0" by_realloc' "$BIN/steps"
    is "$(bytes live ';by_')" 4201000
    is "$(bytes heap_peak ';by_')" 3200000
    record --repeat 4 -- "$BIN/steps" by_calloc
    for run in 1 2 3 4; do
        is "$(bytes live '' --where "run=$run") $(bytes heap_peak '' --where "run=$run")" "1001000 1001000"
    done
}

@test "frees that were lost with a full ring are no leak" {
    local fills_the_ring=(leak_few{,,,,,,,})
    start_recording --mode heap --ring-size 64K --checkpoint 1ms --no-inline -o out.pb.gz -- \
        env HOTWALK_HEAP_INTERVAL=1 "$BIN/steps" by_calloc hold @held "${fills_the_ring[@]}" release @freed 2>log
    reached held
    kill -STOP "$recorder"
    touch held
    reached freed
    kill -CONT "$recorder"
    touch freed
    wait "$recorder"
    assert_that "$(bytes allocated ';hold$') > 0"
    is "$(bytes live ';hold$')" 0
    is "$(bytes live ';by_calloc$')" 1001000
    grep 'allocated, live and heap_peak may lack up to' log
}

@test "a free during a pause counts, and one after the recording's end does not" {
    start_recording "${HEAP[@]}" -- "$BIN/steps" hold @first release by_calloc 2>log
    reached first
    kill -USR2 "$recorder"
    wait_until grep -q 'ShdPnd:.0*$' "/proc/$recorder/status"
    touch first
    wait "$recorder"
    is "$(bytes live ';hold$')" 0

    start_recording "${HEAP[@]}" -- "$BIN/steps" hold @never 2>log
    reached never
    stop_recording || true
    assert_near "$(bytes live ';hold$')" 20000000 0.1
}

@test "checkpoints hold what was live at the last of them, and the profile counts it once" {
    start_recording "${HEAP[@]}" --checkpoint 1ms -- "$BIN/steps" by_calloc hold @first release @second 2>log
    holds() {
        test "$(PROFILE=$(echo out.pb.gz.partial-*) bytes live ';hold$')" "$@"
    }
    wait_until holds -gt 0
    touch first
    wait_until holds -eq 0
    is "$(PROFILE=$(echo out.pb.gz.partial-*) bytes live '')" 1001000
    assert_near "$(PROFILE=$(echo out.pb.gz.partial-*) bytes heap_peak ';hold$')" 20000000 0.1
    touch second
    wait "$recorder"
    is "$(bytes live '') $(bytes allocated ';by_calloc$')" "1001000 1001000"
    assert_near "$(bytes heap_peak ';hold$')" 20000000 0.1
}

@test "live bytes over time are in the profile" {
    record --timeline -- "$BIN/steps" by_realloc
    "$HOTWALK" report out.pb.gz -o out.trace.json
    is "$(jq -c '[.traceEvents[] | select(.ph == "C") | .args[]] | [max, last]' out.trace.json)" '[3200000,0]'
}

@test "a service with the library idle is recorded later, twice, by PID and by cgroup" {
    make_cgroup
    cp "$LIBRARY" .
    background in_cgroup "$group" env LD_PRELOAD="$PWD/libhotwalk.so" \
        "$BIN/steps" hold @first release leak @between @second by_calloc @last
    service=$!
    reached first
    start_recording "${HEAP[@]}" -p "$service" 2>log
    touch first
    reached between
    stop_recording
    assert_near "$(bytes live ';leak$')" 8000000 0.1
    run ! grep -E 'not seen|is probed' log
    start_recording "${HEAP[@]}" --cgroup "$group" 2>log
    touch between second
    reached last
    stop_recording
    is "$(bytes live '')" 1001000
}

@test "an idle Python service has its small objects sampled once it is recorded" {
    cp "$LIBRARY" .
    background env LD_PRELOAD="$PWD/libhotwalk.so" /usr/bin/python3 "$WORKLOADS/heap/cache.py" go >kept
    reached go
    start_recording "${HEAP[@]}" -p "$!" 2>log
    touch go
    wait "$recorder"
    assert_near "$(bytes live ';remember ' --frames python)" "$(cat kept)" 0.1
}

@test "a process without the library has its allocator probed, after a notice of the cost" {
    for allocator in "${ALLOCATORS[@]}"; do
        rm -f go* done*
        background env LD_PRELOAD="$allocator" \
            "$BIN/steps" @go leak_few hold release_elsewhere by_calloc by_aligned by_realloc @done
        reached go
        start_recording "${HEAP[@]}" -p "$!" 2>log
        grep 'its allocator is probed' log
        touch go
        reached "done"
        stop_recording
        is "$(bytes live ';main;leak_few$')" 4000000
        is "$(bytes live ';hold$')" 0
        is "$(bytes live ';by_calloc$') $(bytes live ';by_aligned$') $(bytes live ';by_realloc$')" \
            "1001000 909600 3200000"
    done
}

@test "a heap that cannot be seen is never shown as free of leaks" {
    compile static heap/steps.c -static -pthread -Wl,--defsym=__libc_free=free
    record -- sh -c './static leak; true'
    grep 'the heap in static is not seen (linked statically)' log
    record -- env -u LD_PRELOAD "$BIN/steps" leak
    grep "the heap in steps is not seen (running without hotwalk's library)" log
    record -- gofmt /dev/null || true
    grep "Go's heap in gofmt is not seen" log
    record -- "$BIN/steps" map
    grep 'resident memory grew by 1.* but the heap that was seen held at most' log
    record -- "$BIN/steps"
    grep 'no allocation was sampled, which does not rule out a leak' log
}

@test "a library that is loaded but blind says so, also beside samples" {
    record -- sh -c '"$0" by_calloc; LD_PRELOAD=libjemalloc.so.2:$LD_PRELOAD "$0" leak' "$BIN/steps"
    grep 'the heap in steps is not seen (another allocator is preloaded first)' log
    record -- php -n -r 'echo 1;'
    grep "PHP's own heap in php is not seen" log
    # Its program has stubs for malloc and free, which are no allocator.
    record -- /usr/bin/python3 -S -c pass
    run ! grep 'not seen' log
}

@test "a Python service whose allocators have another's hook is not shown as seen" {
    cp "$LIBRARY" .
    background env LD_PRELOAD="$PWD/libhotwalk.so" /usr/bin/python3 -S -c '
import _tracemalloc, os, time
_tracemalloc.start()
open("go.reached", "w").close()
while not os.path.exists("go"): time.sleep(0.002)
kept = [bytes(100000) for _ in range(200)]'
    reached go
    start_recording "${HEAP[@]}" -p "$!" 2>log
    touch go
    wait "$recorder"
    grep "Python's heap of objects up to 512 bytes in python3 is not seen" log
}

@test "diff judges every heap metric, and passes equal programs" {
    for name in base again; do
        record -o "$name.pb.gz" -- "$BIN/steps" by_calloc by_realloc
    done
    record -o new.pb.gz -- "$BIN/steps" by_calloc by_realloc leak
    for metric in live allocated allocations heap_peak; do
        "$HOTWALK" diff --metric "$metric" --fail-above 10 base.pb.gz again.pb.gz
        run -1 "$HOTWALK" diff --metric "$metric" --fail-above 10 base.pb.gz new.pb.gz -f json -o verdict.json
        is "$(jq -r '.regressions[0].function' verdict.json)" leak
    done
}

@test "--fail-memory-above blames the line that holds the memory" {
    run -1 "$HOTWALK" compare --mode heap --ring-size 64M --repeat 4 --warmup 0 --fail-memory-above 20 \
        -f json -o verdict.json "$BIN/steps by_calloc" "$BIN/steps by_calloc hold release"
    is "$(jq -r '.regressions[] | select(.cause == "memory") | .function' verdict.json)" hold
}
