#!/usr/bin/env bats
# --count for native functions, system calls and USDT probes.
# shellcheck disable=SC2016,SC2154

load common
load recording
load go

setup_file() {
    KNOWN=$BATS_FILE_TMPDIR/known
    export KNOWN
    compile "$KNOWN" calls/known.c -g -pthread
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_background
    remove_cgroups
}

# Records into calls.folded, and what hotwalk says into the file "said".
count() {
    "$HOTWALK" record --metric calls -o calls.folded "$@" 2>said || fail "$(cat said)"
}

# assert_calls PATTERN COUNT
assert_calls() {
    (($(total calls.folded "$1") == $2)) || fail "not $2 of $1: $(cat said calls.folded)"
}

assert_complete() {
    ! grep 'calls.* missing' said
}

# Starts a scene that waits for `tell`. Leaves its PID in $told.
start_told() {
    mkfifo "$1.fifo"
    exec {telling}<>"$1.fifo"
    background bash -c 'exec "$@" <"$0"' "$1.fifo" "$KNOWN" "told-$1" "$2"
    told=$!
    wait_until grep -q '^0 0x0 ' "/proc/$told/syscall"
}

tell() {
    echo >&"$telling"
}

# The kilobytes of its program's code that a breakpoint has made private.
probed_kb() {
    awk '/^[0-9a-f]+-/ { is_code = $2 ~ /x/ && $6 ~ /known$/ } is_code && /^Anonymous:/ { sum += $2 }
        END { print sum + 0 }' "/proc/$1/smaps"
}

is_stopped() {
    grep -q '^State:.T' "/proc/$1/status"
}

# bats test_tags=both_builds
@test "totals and edges are exact, also where stacks are sampled" {
    count --count '^(leaf|middle)$' -- "$KNOWN" both 5000
    assert_calls ';main;both;left;middle$' 5000
    assert_calls ';main;both;right;middle$' 5000
    assert_calls ';main;both;right;leaf$' 5000
    assert_calls ';main;both;(left|right);middle;leaf$' 10000
    assert_calls '' 25000
    grep -q 'times are skewed' said
    grep -Eq '^ +15,000  leaf$' said
    grep -Eq '^ +10,000    from middle$' said
}

@test "a ring too small for stacks loses no call" {
    count --ring-size 4K --count '^leaf$' -- "$KNOWN" both 300
    assert_calls ';leaf$' 900
}

@test "a loop at a function's start, a locked instruction and an ifunc are counted once a call" {
    count --count '^(count_down|locked|strnlen)$' --count syscall:getppid -- "$KNOWN" oddities 40
    for callee in count_down locked strnlen 'getppid;syscall:getppid'; do
        assert_calls ";oddities;$callee\$" 40
    done
}

@test "threads, forks, execs and a loaded library's constructor miss no call" {
    compile library.so calls/known.c -DAS_LIBRARY -shared -fPIC -Wl,-Bsymbolic
    count --count '^leaf$' -- sh -c '"$0" family 10 && "$0" load 0 ./library.so' "$KNOWN"
    assert_calls ';leaf$' $((9 * 30 + 21))
    assert_calls ';dlopen.*;leaf$' 21
    assert_complete
}

@test "perf events count alike, where a link cannot hold many probes" {
    HOTWALK_SINGLE_UPROBES=1 count --count '^leaf$' -- "$KNOWN" family 10
    assert_calls ';leaf$' 270
    assert_complete
}

@test "a running process is counted, and another with the same file is not touched" {
    start_told both 20
    local other=$told
    start_told family 10
    start_recording -p "$told" --count '^leaf$' --metric calls -o calls.folded 2>said
    (($(probed_kb "$told") > 0 && $(probed_kb "$other") == 0))
    tell
    wait "$recorder"
    assert_calls ';leaf$' 270
}

@test "a program that starts in a cgroup is counted from its first instruction" {
    make_cgroup
    start_recording --cgroup "$group" --count '^leaf$' --metric calls -o calls.folded 2>said
    sh -c '(echo 0 >"$1/cgroup.procs" && exec "$0" both 10); true' "$KNOWN" "$group"
    stop_recording
    assert_calls ';leaf$' 30
}

@test "when hotwalk is killed, a process that waits for its probes goes on" {
    start_told family 10
    start_recording -p "$told" --count '^leaf$' -o calls.folded
    kill -STOP "$recorder"
    wait_until is_stopped "$recorder"
    tell
    has_held_child() {
        is_stopped "$(pgrep -P "$told" | head -n 1)"
    }
    wait_until has_held_child
    kill -KILL "$recorder"
    wait_until eval '! is_running "$told"'
    wait "$told"
}

@test "hotwalk ends where a seccomp filter refuses close_range" {
    local close_range=436
    compile forbid record/forbid.c
    ./forbid "$close_range" "$HOTWALK" record --metric calls -o calls.folded --count '^leaf$' -- "$KNOWN" both 10
    assert_calls ';leaf$' 30
}

@test "a child whose parent mirrors stops is not stopped, and the gap is stated" {
    count --count '^leaf$' -- unshare --fork "$KNOWN" both 10
    grep -q 'some calls may be missing.*not made to wait' said
}

@test "exceptions pass through a counted function" {
    WORKLOAD_CC=g++ compile throws calls/throws.cc
    count --count '^shop::price$' --count usdt:libstdcxx:throw -- ./throws
    assert_calls ';main;shop::price$' 60
    assert_calls ';__cxa_throw;usdt:libstdcxx:throw$' 30
}

@test "Rust's methods and generic functions are counted, and panics pass through them" {
    rustc -C opt-level=1 -o prices "$WORKLOADS/calls/prices.rs"
    count --count '^prices::(Cart::total|price)' -- ./prices
    assert_calls ';prices::Cart::total$' 50
    assert_calls ';prices::Cart::total;prices::price$' 90
}

@test "each process's start and stop bound its own calls exactly" {
    compile started calls/started.c -I "$REPO/clients/c"
    count --paused --count '^leaf$' -- ./started
    assert_calls ';leaf$' 321
}

@test "inlined calls, costly probes and estimated shares are each told" {
    count --count '^partly_inlined$' --count '^leaf$' -- "$KNOWN" oddities 4
    assert_calls ';partly_inlined$' 4
    [[ $(grep 'that were inlined' said) == *"'^partly_inlined\$' lacks the calls"* ]]
    run ! grep -e 'has probed' -e estimates said
    count --count '^(leaf|middle)$' --filter left -- "$KNOWN" both 10000
    grep -q 'has probed 50,000 calls, most often of leaf, which costs' said
    grep -q 'the calls that a filter keeps are estimates' said
}

@test "a USDT probe's semaphore is raised" {
    compile marked calls/marked.c
    count --count usdt:shop:order -- ./marked
    assert_calls ';main;fire;usdt:shop:order$' 50
}

@test "Go's functions are counted once a call, stripped, and while stacks grow" {
    go_release "$NEWEST_GO" build -ldflags=-s -o grows "$WORKLOADS/calls/grows.go"
    count --count '^main\.descend$' -- ./grows
    assert_calls ';main.descend$' 4020
}

@test "system calls equal strace's" {
    # A copy, since other tests' Pythons may leave caches in the original between the two runs.
    cp -r "$WORKLOADS" tree
    local command=(find tree -name none)
    strace -c -U name,calls -o strace.txt "${command[@]}" 2>said
    count --count 'syscall:.*' -- "${command[@]}"
    # strace begins before the first execve, and counts only the calls that return.
    diff <(awk 'NR > 2 && $1 !~ /^(-|total|execve)/ { print $1, $2 }' strace.txt | sort) \
        <(sed 's/.*;syscall://' calls.folded |
            awk '$1 != "exit_group" { sum[$1] += $2 } END { for (name in sum) print name, sum[name] }' | sort)
    (($(total calls.folded) > 100))
}

@test "calls equal callgrind's" {
    local command=(jq -n '[range(40) | {name: tostring}] | map(.name) | join(",")')
    local names='^jv_(array|string|object)_[a-z_]+$'
    valgrind -q --tool=callgrind --separate-recs=1 \
        --callgrind-out-file=theirs "${command[@]}" >/dev/null
    "$HOTWALK" record --count "$names" --metric calls -f callgrind -o ours -- "${command[@]}" >/dev/null
    calls_in() {
        NAMES=$names awk '/^c?fn=/ { sub(/^c?fn=/, ""); if (NF > 1) known[$1] = $2; name = known[$1] }
            /^calls=/ && name ~ ENVIRON["NAMES"] { sum[name] += substr($1, 7) }
            END { for (name in sum) print name, sum[name] }' "$1" | sort
    }
    diff <(calls_in theirs) <(calls_in ours)
    (($(calls_in ours | wc -l) >= 10))
}

@test "a pattern that counts nothing says why" {
    count --count folded_away --count no_such_name --count usdt:no:probe -- "$KNOWN" both 1
    grep -q "'folded_away' matches only inlined functions" said
    grep -q "'no_such_name' matches no function" said
    grep -q "'usdt:no:probe' matches no probe" said
    refuses 125 'did you mean syscall:openat' "$HOTWALK" record --count syscall:opneat -- true
    refuses 125 'write usdt:PROVIDER:NAME' "$HOTWALK" record --count usdt:throw -- true
    refuses 125 'add --count' "$HOTWALK" record --mode calls -- true
}

@test "a broad pattern keeps to the program, and too many functions are refused with the figure" {
    count --count . -- "$KNOWN" both 1
    assert_calls ';main$' 1
    grep -Eq 'the [0-9]+ functions that it matches in libraries were not counted' said
    seq -f 'void f%g(void) {}' 1001 | cat - <(echo 'int main(void) {}') | gcc -x c -o many -
    refuses 125 'matches 1001 functions in .*many, and 1000 are the limit' \
        "$HOTWALK" record --count '^f[0-9]' -- ./many
}

@test "--repeat takes times from uncounted runs, and formats carry the counts" {
    "$HOTWALK" record --repeat 2 --count '^leaf$' --stats stats.json -o p.pb.gz -- \
        sh -c 'echo >>runs; "$0" both 100' "$KNOWN" 2>said
    (($(wc -l <runs) == 4 && $(stat_of '.runs | length') == 2))
    run ! grep skewed said
    "$HOTWALK" report p.pb.gz -f blackfire -o blackfire
    grep -q '^call-counts: exact' blackfire
    grep -q '^middle==>leaf//400 ' blackfire
    "$HOTWALK" report p.pb.gz --metric calls --where run=2 --frames kernel -o calls.folded
    assert_calls '^known;leaf$' 300
}

@test "the gate fails on one call more, and passes on as many" {
    gate() {
        run --separate-stderr "$HOTWALK" compare --count '^middle$' --fail-above 0 --warmup 0 "$@"
    }
    gate --metric calls -f json "$KNOWN both 1" "$KNOWN both 100"
    ((status == 1))
    jq -e '.summary | test("middle is now called 200 times a run, not 2")' <<<"$output"
    jq -e '.regressions | length == 1 and (.[0] | .metric == "calls" and .base == 2 and .new == 200)' <<<"$output"
    gate --metric calls "$KNOWN both 7" "$KNOWN both 7"
    ((status == 0))
    gate --metric calls true true
    [[ $status == 3 && $output == *'no call was counted'* ]]
    objcopy --redefine-sym middle=renamed "$KNOWN" renamed
    "$HOTWALK" record --count '^middle$' -o base.pb.gz -- "$KNOWN" both 1
    "$HOTWALK" record --count '^middle$' -o new.pb.gz -- ./renamed both 100
    run -3 --separate-stderr "$HOTWALK" diff base.pb.gz new.pb.gz --metric calls --fail-above 0 -f json
    jq -e '.reason == "uncounted_calls"' <<<"$output"
    gate --mode cpu --repeat 1 "$KNOWN both 1" "$KNOWN both 100"
    [[ $output == *'middle is now called 200 times a run, not 2'* ]]
}

@test "diff judges stored counts, in every format, and only those of one pattern" {
    "$HOTWALK" record --count '^middle$' -o base.pb.gz -- "$KNOWN" both 100
    "$HOTWALK" record --count '^middle$' -o new.pb.gz -- "$KNOWN" both 101
    "$HOTWALK" record --count '^leaf$' -o other.pb.gz -- "$KNOWN" both 1
    for format in top md json html; do
        run -1 "$HOTWALK" diff base.pb.gz new.pb.gz --metric calls --fail-above 0 -f "$format" -o "out.$format"
        [[ $output == *'is now called 202 times a run, not 200'* ]]
    done
    grep -q 'is now called 202 times' out.md
    run -0 "$HOTWALK" diff base.pb.gz new.pb.gz --metric calls --fail-above 2%
    run -0 "$HOTWALK" diff new.pb.gz base.pb.gz --metric calls --fail-above 0
    refuses 2 'count different things' "$HOTWALK" diff base.pb.gz other.pb.gz --metric calls --fail-above 0
}
