#!/usr/bin/env bats
# Who holds a lock or the GIL, and the metric `blocking`.
# shellcheck disable=SC2016,SC2030,SC2031,SC2094,SC2154,SC2317

# bats file_tags=alone
load common
load recording
load python

setup_file() {
    build_workloads locks
}

teardown_file() {
    rm -rf "$BIN"
}

# Starts a command that prints a line once its threads exist. Leaves its PID in $target.
start_target() {
    rm -f started
    background "$@" >started
    target=$!
    wait_until test -s started
}

# The waiters of locks.c can be in nothing but their wait once they sleep.
record_parked() {
    wait_until all_threads_sleep "$target"
    record --mode wall -d 0.1 -p "$target" "$@" 2>summary
}

# threads [SHAPING...]: the names of the threads that have any such time, on one line.
threads() {
    "$HOTWALK" report profile.pb.gz --by-thread -f folded "$@" 2>/dev/null | cut -d ';' -f 2 |
        LC_ALL=C sort -u | paste -s -d ' '
}

# sum [SHAPING...]
sum() {
    "$HOTWALK" report profile.pb.gz -f folded "$@" 2>/dev/null | total -
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# assert_holders SCENE...: those and no others have a holder, who is charged with the wait.
assert_holders() {
    assert_equal "$(threads --metric blocking)" "${*/#/h-}"
    local scene
    for scene; do
        assert_equal "$(threads --where "holder=h-$scene")" "w-$scene"
    done
    show blocking.folded --metric blocking
    assert_share blocking.folded ';hold;sleep_while_holding;' 1
}

GLIBC_SCENES=(checking inherit plain recursive rewritten robust stream table timed written)

@test "each of glibc's locks has its holder and its name, and no other futex has a holder" {
    start_target "$BIN/locks" parked
    record_parked
    assert_holders "${GLIBC_SCENES[@]}"
    for pair in plain_lock=plain lock_table+0x50=table written_lock=written read_lock=read \
        rewritten_lock=rewritten condition=condition lookalike=lookalike; do
        assert_equal "$(threads --where "lock=${pair%=*}")" "w-${pair#*=}"
    done
    assert_equal "$(sum --metric blocking --where lock=plain_lock)" "$(sum --where thread=w-plain)"
    grep -q 'threads waited .* for locks that others held.*--metric blocking' summary
    run ! grep deadlock summary
}

@test "so it is in a static program, within a PID namespace of its own" {
    compile static record/locks.c -pthread -static
    start_target unshare --pid --fork --kill-child ./static parked
    target=$(pgrep -P "$target")
    record_parked
    assert_holders "${GLIBC_SCENES[@]}"
    holder=$(grep -lx h-plain "/proc/$target/task/"*/comm | cut -d / -f 5)
    assert_equal "$(threads --where "holder_tid=$holder")" w-plain
}

@test "musl's mutexes have a holder, but for the default type" {
    WORKLOAD_CC=musl-gcc compile musl record/locks.c
    start_target ./musl parked
    record_parked
    assert_equal "$(threads --metric blocking)" "h-checking h-inherit h-recursive h-robust"
    assert_equal "$(threads --where lock=plain_lock)" w-plain
}

@test "a lock in a stripped file goes by its offset, until the debug file is there" {
    objcopy --only-keep-debug "$BIN/locks" locks.debug
    objcopy --strip-all --add-gnu-debuglink=locks.debug "$BIN/locks" stripped
    mv locks.debug hidden
    start_target ./stripped parked
    record_parked
    offset=$(nm "$BIN/locks" | sed -n 's/^0*\(.*\) b plain_lock$/\1/p')
    assert_equal "$(threads --where "lock=[stripped+0x$offset]")" w-plain
    mv hidden locks.debug
    record_parked
    assert_equal "$(threads --where lock=plain_lock)" w-plain
}

@test "a holder may be another process, or a thread that is not recorded" {
    start_target "$BIN/locks" shared
    wait_until all_threads_sleep "$target"
    child=$(pgrep -P "$target")
    wait_until all_threads_sleep "$child"
    record --mode wall -d 0.1 -p "$target,$child"
    assert_equal "$(threads --where holder=parent)" child
    show blocking.folded --metric blocking
    assert_share blocking.folded '^parent;.*;sleep_while_holding;' 1

    record --mode wall -d 0.1 -p "$child"
    assert_equal "$(threads --where "holder_tid=$target")" child
    show blocking.folded --metric blocking --by-thread
    assert_share blocking.folded '^parent;parent;\[not sampled\]$' 1
}

@test "a deadlock is spelled out, and each side is charged where it is stuck" {
    start_target "$BIN/locks" deadlock
    record_parked --timeline -d 1
    grep -E 'deadlock: the thread (transfer|audit) ' summary
    grep -E 'waits for ledger_lock, held by audit \([0-9]+\)' summary
    grep -E 'waits for accounts_lock, held by transfer \([0-9]+\)' summary
    show blocking.folded --metric blocking --where lock=accounts_lock
    assert_share blocking.folded ';transfer;.*pthread_mutex_lock;' 1
    # One sample stands for the whole wait, and a stretch has only its part.
    assert_equal "$(sum --metric blocking --from 0.9s --to 0.95s)" 100000
}

@test "a thread that locks twice is a deadlock, unless its number may be another namespace's" {
    start_target "$BIN/locks" twice
    record_parked
    grep -E 'deadlock: the thread private \([0-9]+\) waits for plain_lock, held by private ' summary
    assert_equal "$(threads --metric blocking)" private
    assert_equal "$(threads --where lock=shared_lock)" shared
}

@test "a condition has the thread that signals it as its waker, and a timeout has none" {
    record --mode wall -- "$BIN/locks" signal 30 2>summary
    assert_equal "$(threads --where woken_by=producer --where lock=condition)" consumer
    assert_equal "$(threads --metric blocking --where lock=condition --where lock=semaphore)" ""
    assert_equal "$(threads --where lock=semaphore)" timer
    assert_equal "$(threads --where lock=semaphore --where woken_by={producer,consumer,timer,locks})" ""
    assert_that "$(sum --where lock=condition --where woken_by=producer) > 0.8 * $(sum --where lock=condition)"
    grep 'record no owner.*woken_by' summary
    "$HOTWALK" report profile.pb.gz --metric blocking 2>&1 | grep 'record no owner'
}

# The program has printed each function's microseconds into `measured`. A share's standard
# deviation is up to 0.03.
assert_shares_as_measured() {
    show blocking.folded --metric blocking
    # The program leaves out a holder that waits for a CPU on its way into or out of a function.
    local name microseconds any
    any=";($(cut -d ' ' -f 1 measured | paste -s -d '|'))( |;|$)"
    assert_share blocking.folded "$any" 0.75
    while read -r name microseconds; do
        assert_near "$(total blocking.folded ";$name( |;|$)") / $(total blocking.folded "$any")" \
            "$microseconds / $(total measured)" 0 0.15
    done <measured
}

@test "holders that run and holders that sleep get the shares that the program measures" {
    record --mode wall -- "$BIN/locks" contend 1000 >measured
    assert_shares_as_measured
    # It is half of the worst holder's CPU time, and lies on both sides of each hold.
    assert_that "$(total blocking.folded work_without_lock) <= 0.01 * $(total blocking.folded)"
}

@test "the GIL's holders get the shares that the program measures" {
    compile nap.so record/nap.c -shared -fPIC
    record --mode wall -- "$DEBIAN" "$SCRIPTS/gil.py" contend 150 ./nap.so >measured
    assert_shares_as_measured
}

# Starts gil.py, and waits until its main thread has come to rest.
start_python() {
    start_target "$@"
    wait_until grep -q pause "/proc/$target/wchan"
}

check_parked_gil() {
    start_python "$@" "$SCRIPTS/gil.py" parked
    record --mode wall -d 0.3 -p "$target"
    stop_background
    assert_equal "$(threads --where gil=held)" holder
    assert_equal "$(threads --where gil=waiting)" poller
    assert_equal "$(threads --where gil=waiting --filter 'not sampled')" ""
    assert_equal "$(threads --where lock=GIL --where holder=holder)" poller
    assert_equal "$(threads --metric blocking)" holder
    show blocking.folded --metric blocking
    assert_share blocking.folded ';pause_with_gil ' 1
}

@test "the GIL has its holder and its waiter in every version, and Python's Lock has no holder" {
    check_parked_gil "$DEBIAN"
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
        use_version "$version"
        check_parked_gil "$python"
    done
}

@test "a free-threaded build has a GIL only while that is turned on" {
    for version in 3.13t 3.14t; do
        use_version "$version"
        check_parked_gil "$python" -X gil=1
        start_python "$python" "$SCRIPTS/gil.py" parked
        record --mode wall -d 0.3 -p "$target"
        stop_background
        assert_equal "$(threads --filter pause_with_gil)" holder
        assert_equal "$(threads --where gil=held --where gil=waiting)" ""
        assert_equal "$(threads --metric blocking)" ""
    done
}

@test "an interpreter with its own GIL holds up only its own threads" {
    use_version 3.14
    start_python "$python" "$SCRIPTS/gil.py" isolated
    record --mode wall -d 0.3 -p "$target"
    assert_equal "$(threads --where gil=held)" "apart holder"
    assert_equal "$(threads --where holder=holder)" poller
    assert_equal "$(threads --where holder=apart)" poller-apart
    show blocking.folded --metric blocking
    assert_share blocking.folded ';pause_with_gil ' 1
}

@test "CPU samples tell the code that holds the GIL from the code that has let it go" {
    cat >mixed.py <<'END'
import hashlib, time
def burn(step):
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        step()
def with_gil():
    sum(range(50000))
def without_gil(data=bytes(4 << 20)):
    hashlib.sha512(data)
burn(with_gil)
burn(without_gil)
END
    record -- "$DEBIAN" mixed.py
    show held.folded --where gil=held
    assert_that "$(total held.folded ';with_gil ') == $(total all.folded ';with_gil ')"
    assert_that "$(total held.folded ';without_gil ') < 0.1 * $(total all.folded ';without_gil ')"
}
