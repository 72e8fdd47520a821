#!/usr/bin/env bats
# --count on Python functions and built-ins, --argument, and the library that is preloaded for them.
# shellcheck disable=SC2154 # python.bash and bats's run set these

load common
load python
load recording

COUNTED=$SCRIPTS/counted.py
HIT='hit \(counted.py\)$'

# count PATTERN [OPTION...] -- COMMAND...: leaves the counts in calls.folded.
count() {
    "$HOTWALK" record -o profile.pb.gz --count "$@" 2>notices || fail "$(cat notices)"
    show calls.folded --metric calls
}

assert_calls() {
    local found
    found=$(total "${3:-calls.folded}" "$2")
    ((found == $1)) || fail "$found calls match $2, not $1"
}

# Of a function of counted.py, whose name has its class's before it from 3.11 on.
edge() {
    assert_calls "$1" "[;.]$2 \\(counted.py\\);$3( \\(counted.py\\))?\$"
}

counts_exactly() {
    count '^hit' --count '^(len|isinstance|list\.append|crc32)$' -- "$1" "$COUNTED" kinds profiled
    edge 300073 repeat hit
    edge 500 __init__ hit
    edge 500 kinds hit_generator
    edge 500 kinds hit_copied
    edge 500 kinds hit_raising
    edge 200 hit_recursive hit_recursive
    edge 7 builtins hit_key
    for builtin in len isinstance list.append zlib.crc32; do
        edge 5000 builtins "$builtin"
    done
    assert_calls 1 'hit_coroutine \(counted.py\)$'
    assert_calls 150 ';hit_made_1 \(<string>\)$'
    assert_calls 3 "^[^;]*;<module> \\(counted.py\\);kinds [^;]*;rarely [^;]*;repeat [^;]*;$HIT"
    show thread.folded --metric calls --where thread=worker-2
    assert_calls 50000 "$HIT" thread.folded
    run ! grep -e truncated -e 'Python calls' calls.folded notices
}

# bats test_tags=both_builds
@test "Debian's Python has exact counts, beside its own profiler and tracer" {
    counts_exactly "$DEBIAN"
}

@test "each way of hooking, and each shape of frame, gives exact counts" {
    for version in 3.8 3.10 3.12 3.13t 3.14 3.15; do
        use_version "$version"
        echo "$version"
        counts_exactly "$python"
    done
}

@test "counts outlast fork, exec, os._exit and SIGKILL, and each process has its own" {
    count '^hit$' -- "$DEBIAN" -I "$COUNTED" family
    show processes.folded --metric calls --show-ids
    [[ $(awk '{ print $NF }' processes.folded | sort -n | xargs) == '1 10 100 1000 10000 100000' ]]
    (($(cut -d ';' -f 1 processes.folded | sort -u | wc -l) == 5))
}

@test "on 3.11, code that C evaluates is counted: a compiled main program, and an embedded script" {
    "$DEBIAN" -c "import py_compile; py_compile.compile('$COUNTED', 'main.pyc')"
    count '^hit$' -- "$DEBIAN" main.pyc rarely
    assert_calls 3 "$HIT"
    # shellcheck disable=SC2046 # several flags
    compile embeds calls/embeds.c $("$DEBIAN-config" --includes --ldflags --embed)
    count '^hit$' -- ./embeds $'def hit(): pass\nhit(); hit()'
    assert_calls 2 'hit \(script.py\)$'
}

@test "greenlets keep their own callers" {
    count '^hit$' -- "$DEBIAN" "$COUNTED" greenlets
    assert_calls 30 "^[^;]*;[^;]*left \\(counted.py\\);$HIT"
    assert_calls 60 "^[^;]*;[^;]*right \\(counted.py\\);$HIT"
}

@test "a pattern meets the file's name only if it speaks of files" {
    count 'counted' --count '^repeat \(counted\.py' -- "$DEBIAN" "$COUNTED" rarely
    [[ $(cut -d ';' -f 3- calls.folded) == 'rarely (counted.py);repeat (counted.py) 1' ]]
}

@test "counts carry the value of a ContextVar" {
    count '^hit$' --context-var tenant -- "$DEBIAN" "$COUNTED" tenants
    show groups.folded --metric calls --group-by tenant
    for tenant in {1..40}; do
        assert_calls "$tenant" ";tenant=$tenant;" groups.folded
    done
    assert_calls 7 ';tenant=\[ambiguous\];' groups.folded
    assert_calls 828 "$HIT"
}

@test "concurrent requests have exact counts under their spans' final names" {
    PYTHONPATH=$REPO/clients/python count '^hit$' -- "$DEBIAN" "$COUNTED" requests
    show spans.folded --metric calls --group-by span
    assert_calls 10050 ';span=GET slow;' spans.folded
    assert_calls 100 ';span=GET fast;' spans.folded
    assert_calls 10155 "$HIT"
    show small.folded --metric calls --where size=2
    assert_calls 100 "$HIT" small.folded
}

@test "a program's start and stop bound its own counts exactly" {
    PYTHONPATH=$REPO/clients/python count '^hit$' --paused -- "$DEBIAN" "$COUNTED" started
    assert_calls 20 "$HIT"
}

@test "counts equal cProfile's on the standard library's doctests" {
    "$DEBIAN" "$BATS_TEST_DIRNAME/compare_cprofile.py" "$HOTWALK"
}

@test "only what runs while recording is counted" {
    mkfifo steps
    exec 5<>steps
    start_recording --count '^hit$' --paused -o profile.pb.gz -- sh -c \
        "exec $DEBIAN $COUNTED in_steps <steps >done"
    echo 1 >&5
    wait_until grep -qx 1 "done"
    kill -USR1 "$recorder"
    wait_until has_taken_signals
    echo 20 >&5
    wait_until grep -qx 20 "done"
    stop_recording || true
    show calls.folded --metric calls
    assert_calls 20 "$HIT"
}

has_taken_signals() {
    grep -q '^ShdPnd:.0*$' "/proc/$recorder/status" && grep -q poll "/proc/$recorder/wchan"
}

@test "repeated runs take their counts from runs of their own" {
    count '^hit$' --repeat 2 -- "$DEBIAN" -c 'import os, counted; counted.rarely(); print("LD_PRELOAD" in os.environ)' >loaded
    show run.folded --metric calls --where run=2
    assert_calls 3 "$HIT" run.folded
    [[ $(sort loaded | xargs) == 'False False True True' ]]
}

@test "a Python that cannot be counted gets a line that says why" {
    count '^hit$' -- env -i "$DEBIAN" "$COUNTED" rarely || true
    grep -q "Python calls of python3 (PID [0-9]*) are not counted, since it did not load" notices

    background "$DEBIAN" "$COUNTED" parked >ready
    wait_until grep -q ready ready
    run "$HOTWALK" record --count '^hit$' -p $! -d 0.1 -o profile.pb.gz
    [[ $output == *"not counted, since that needs a library in the process from its start"* ]]
}

@test "a process that overwrites its counts gets a notice" {
    count '^hit$' -- "$DEBIAN" -c '
import ctypes, os, counted
counted.rarely()
start = next(int(line.split("-")[0], 16) for line in open("/proc/self/maps") if "memfd" in line)
ctypes.memset(start + 1024, 0xff, 1 << 20)
os._exit(0)' || true
    grep -q 'overwrote the memory' notices
}

@test "counts have the values of arguments, cleaned and cut" {
    use_version 3.8
    for interpreter in "$DEBIAN" "$python"; do
        count '^(execute|hit)$' --argument Cursor.execute:sql -- "$interpreter" "$COUNTED" queries
        calls=0
        for value in 'SELECT 1' 'SELECT \* FROM é.\?\[2J' raw -7 None '2\.5' '<list>' "$(printf 'x%.0s' {1..1024})…"; do
            assert_calls $((++calls)) "execute\\?sql=$value \\(counted.py\\)\$"
            assert_calls $calls "execute\\?sql=$value \\(counted.py\\);$HIT"
        done
    done
}

@test "past the limit on values, the rest share one frame" {
    count '^execute$' --argument execute:sql -- "$DEBIAN" "$COUNTED" many_queries
    assert_calls 25000 'execute\?sql='
    (($(grep -c 'sql=[0-9]' calls.folded) <= 10000))
    grep -q 'sql=\[too many values\]' calls.folded
    grep -q 'argument execute:sql had over 10000 values' notices
}

@test "samples of a running process have the values of arguments, in each shape of frame" {
    for version in 3.8 3.10 3.12 3.14t 3.15; do
        use_version "$version"
        background "$python" "$COUNTED" parked >"ready$version"
        wait_until grep -q ready "ready$version"
        kill -STOP $!
        "$HOTWALK" record -p $! --mode wall -d 0.1 --frames python -o wall.folded \
            --argument Cursor.execute:sql --argument outer:user --argument outer:sql
        grep -q "outer?user=7&sql=no (counted.py);[Cursor.]*execute?sql=SELECT 'né' (counted.py);" wall.folded ||
            fail "$version: $(cat wall.folded)"
        stop_background
    done
}

@test "CPU samples have the values of arguments, and an unknown one gets a notice" {
    background "$DEBIAN" "$COUNTED" parked >ready
    target=$!
    wait_until grep -q ready ready
    start_recording -p "$target" -F 999 -o cpu.folded --argument execute:sql --argument xecute:sql 2>notices
    await_cpu "$target" 20
    stop_recording
    grep -q "Cursor.execute?sql=SELECT 'né' (counted.py);" cpu.folded
    [[ $(grep 'shows nothing' notices) == 'hotwalk: --argument xecute:sql shows nothing'* ]]
    refuses 125 'write FUNCTION:PARAMETER' "$HOTWALK" record --argument execute -- true
}

folder_of() {
    dirname "$(cut -d : -f 1 "$1")"
}

@test "the library comes before the user's own, cannot be changed, and is gone afterwards" {
    # shellcheck disable=SC2016 # for the command
    SUDO_UID=65534 SUDO_GID=65534 "$HOTWALK" record --count '^hit$' -o /dev/null -f pprof -- sh -c \
        'test -r "$LD_PRELOAD" && ! test -w "$LD_PRELOAD" && ! test -w "${LD_PRELOAD%/*}" && echo "$LD_PRELOAD"' >path || true
    grep -q '/libhotwalk-calls.so$' path
    [[ ! -e $(folder_of path) ]]
    "$HOTWALK" record -o /dev/null -f pprof -- sh -c '! printenv LD_PRELOAD'
    [[ $HOTWALK == */sanitize/* ]] && export ASAN_OPTIONS=verify_asan_link_order=0
    LD_PRELOAD=libm.so.6 "$HOTWALK" record --count '^hit$' -o /dev/null -f pprof -- printenv LD_PRELOAD >path || true
    grep -q '/libhotwalk-calls.so:libm.so.6$' path
}

@test "after SIGKILL the library stays for as long as the command does, and no longer" {
    mkfifo steps
    exec 5<>steps
    # shellcheck disable=SC2016 # for the command
    start_recording --count '^hit$' -o profile.pb.gz -- sh -c 'exec 2>errors 5>&-
        echo "$LD_PRELOAD" >path; read -r _ <steps; '"$DEBIAN $COUNTED"' rarely; echo $? >status'
    wait_until test -s path
    kill -KILL "$recorder"
    wait_until test ! -e "$(folder_of path)/calls.socket"
    echo >&5
    wait_until test ! -e "$(folder_of path)"
    [[ $(cat status) == 0 && ! -s errors ]]
}

@test "the libraries bind to no version of glibc, and load under musl and beside ASan" {
    echo 'int main(void) { return 7; }' >seven.c
    musl-gcc -o with_musl seven.c
    gcc -fsanitize=address -o with_asan seven.c
    for library in "$REPO"/build/libhotwalk*.so; do
        run ! grep GLIBC_ <(readelf -W --dyn-syms "$library")
        for program in with_musl with_asan; do
            run -7 env LD_PRELOAD="$library" "./$program"
            [[ -z $output ]]
        done
    done
}
