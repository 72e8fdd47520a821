#!/usr/bin/env bats
# hotwalk.h, and OpenTelemetry's thread context.

load common
load recording
load clients

setup_file() {
    export SHOP=$BATS_FILE_TMPDIR/shop
    compile "$SHOP" clients/shop.c -I "$REPO/clients/c" -Wall -Werror
}

# bats test_tags=both_builds
@test "the header compiles without warnings as old and new C and C++, and when disabled" {
    printf '#include "hotwalk.h"\nint main(void) { hotwalk_mark("m"); return 0; }\n' >main.c
    echo '#include "hotwalk.h"' >other.c
    local compiler
    for compiler in 'gcc -std=c89' 'clang -std=c17' 'g++ -std=c++98' 'clang++ -xc++ -std=c++20' \
        'gcc -DHOTWALK_DISABLE'; do
        $compiler -pedantic -Wall -Wextra -Wconversion -Werror -I "$REPO/clients/c" main.c other.c
        ./a.out
    done
}

@test "without a recorder, a span makes no system call" {
    strace -o calls.txt "$SHOP" flood
    assert_equal "$(grep -c '^prctl' calls.txt)" 1
    (($(wc -l <calls.txt) < 100))
}

@test "C spans, markers and labels are exact, with glibc and with a static musl" {
    WORKLOAD_CC=musl-gcc compile shop clients/shop.c -I "$REPO/clients/c" -static
    local program
    for program in "$SHOP" ./shop; do
        record -- "$program" spans
        assert_equal "$(span_counts)" "checkout=3 child=1 tax=3"
        assert_labelled span in_checkout checkout
        assert_labelled span in_tax tax
        assert_labelled root_span in_tax checkout
        assert_labelled user in_tax 7
        assert_labelled span in_child child
        assert_labelled span in_nothing ""
        assert_labelled tenant for_a a
        assert_labelled tenant for_b b
        assert_labelled tenant in_nothing ""
        assert_labelled program.pid for_a 1
        assert_equal "$(events 'select(.ph == "b") | .args.of_empty_key // empty')" "[]"
        assert_equal "$(events 'select(.name == "cache warm") | 1')" "[1]"
        assert_equal "$(folded --group-by span_number | grep ';in_tax;' | cut -d ';' -f 2 | sort -u | wc -l)" 3
    done
}

@test "spans nest across a library that is loaded and unloaded, from its constructor on" {
    WORKLOAD_CC=g++ compile plug_in.so clients/plug_in.cc -I "$REPO/clients/c" -shared -fPIC
    record -- sh -c "$SHOP ./plug_in.so; true"
    assert_equal "$(span_counts)" "checkout=1 loading=1 tax=1"
    assert_labelled span in_tax tax
    assert_labelled root_span in_tax checkout
    assert_labelled span in_checkout checkout
}

@test "start and stop record one process, for an unprivileged user" {
    build_workloads
    cp "$SHOP" "$BIN"
    local mode
    for mode in cpu wall; do
        record --paused --mode "$mode" -- setpriv --reuid 65534 "$BIN/shop" paused
        folded >all.folded
        assert_equal "$(total all.folded 'in_child|in_nothing')" 0
        (($(total all.folded while_started) > 0))
        assert_equal "$(events 'select(.name == "started" or .name == "stopped") | .name[:5]')" \
            '["start","start","start","start","start"]'
    done
    rm -r "$BIN"
}

@test "a running process is heard by PID, with its earlier labels, and falls silent after SIGKILL" {
    background "$SHOP" serve >out
    local shop=$!
    wait_until grep -q ready out
    start_recording -p "$shop" -o killed.pb.gz
    # shellcheck disable=SC2154
    kill -KILL "$recorder"
    wait_until is_silent "$shop"

    start_recording -p "$shop" -F 999 -o profile.pb.gz
    local ticks
    ticks=$(cpu_ticks_of "$shop")
    wait_until has_used "$shop" $((ticks + 10))
    stop_recording
    assert_labelled tenant in_checkout a
    [[ $(span_counts) == checkout=* ]]
    folded --where span=checkout | grep -q in_checkout
}

is_silent() {
    timeout 0.3 strace -o calls.txt -p "$1" 2>/dev/null || true
    grep -q nanosleep calls.txt && ! grep -q prctl calls.txt
}

has_used() {
    (($(cpu_ticks_of "$1") >= $2))
}

@test "spans that are too deep or find the ring full are counted" {
    "$HOTWALK" record --ring-size 64K -o profile.pb.gz -- "$SHOP" flood
    "$HOTWALK" report profile.pb.gz -f trace >trace.json
    assert_equal "$(jq '([.traceEvents[] | select(.ph == "b")] | length) + .otherData.missingSpans' trace.json)" 60100
}

has_lines() {
    (($(wc -l <"$1") >= $2))
}

# Records the program, by PID, while it works once.
assert_traced() {
    rm -f input
    mkfifo input
    exec 5<>input
    background sh -c 'exec "$@" <input >out' sh "$@"
    local program=$!
    wait_until test -s out
    start_recording -p "$program" -F 999 --ring-size 64M -o profile.pb.gz
    echo >&5
    wait_until has_lines out 2
    stop_recording
    rm out
    assert_labelled trace_id for_trace_1 ab000000000000000000000000000001
    assert_labelled trace_id for_trace_2 ab000000000000000000000000000002
    assert_labelled trace_id for_no_trace ""
    assert_labelled span_id for_trace_2 cd00000000000009
    assert_labelled http_route for_trace_1 /new
    assert_labelled service.name for_no_trace shop
}

@test "OpenTelemetry's thread context is read in every model of thread-local storage" {
    compile traced clients/traced.c -DBALLAST=13 -rdynamic
    assert_traced ./traced
    compile loader clients/traced.c -DLOADER
    local flags
    for flags in '-DBALLAST=8 -ftls-model=initial-exec' '-DBALLAST=8 -mtls-dialect=gnu' \
        '-DBALLAST=8 -mtls-dialect=gnu2' '-DBALLAST=9000 -mtls-dialect=gnu2'; do
        rm -f traced.so
        # shellcheck disable=SC2086
        compile traced.so clients/traced.c -shared -fPIC $flags
        assert_traced ./loader ./traced.so
    done
    WORKLOAD_CC=musl-gcc compile musl_loader clients/traced.c -DLOADER
    WORKLOAD_CC=musl-gcc compile musl.so clients/traced.c -shared -fPIC -DBALLAST=8
    assert_traced ./musl_loader ./musl.so
}
