#!/usr/bin/env bats
# `hotwalk serve --mode`: each metric through windows, routes and pushing.

load common
load server

MIB=1048576

setup_file() {
    export OBEDIENT=$BATS_FILE_TMPDIR/obedient
    compile "$OBEDIENT" heap/obedient.c
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    unset SUDO_UID
    mkfifo orders
    exec {ORDERS}<>orders
}

teardown() {
    echo q >&"$ORDERS"
    stop_background
    [[ -z ${OPEN_DIR:-} ]] || rm -r "$OPEN_DIR"
}

# serve_obedient OPTION...
serve_obedient() {
    # shellcheck disable=SC2016 # for the inner shell
    launch_server "$HOTWALK" serve --listen 127.0.0.1:0 --dir windows --window 200ms "$@" -- \
        sh -c 'exec "$0" <orders' "$OBEDIENT"
}

wait_for_windows() {
    wait_until metric_reaches hotwalk_store_windows_written_total $(($(metric hotwalk_windows_total) + $1))
}

# value PROFILE METRIC PATTERN [SHAPING...]
value() {
    "$HOTWALK" report "$1" --metric "$2" "${@:4}" -f folded 2>/dev/null | total - "$3"
}

keeps() {
    get /debug/pprof/heap -o now.pb.gz && (($(value now.pb.gz live ';keep$') == $1 * MIB))
}

@test "live memory outlasts its window and is never added up, while allocations and calls are" {
    background "$REPO/tests/standins/pyroscope.py" store
    wait_until test -s store/port
    serve_obedient --mode cpu,heap --count '^churn$' --push "http://127.0.0.1:$(cat store/port)"
    echo kkkcc >&"$ORDERS"
    wait_until keeps 3
    # Parca would add up the scrapes of a profile that has a duration.
    get '/debug/pprof/live?seconds=3600' -o now.pb.gz
    (($(value now.pb.gz live ';keep$') == 3 * MIB))
    [[ $("$HOTWALK" report now.pb.gz -f top | grep ^Total:) != *' in '* ]]
    wait_for_windows 3
    local middle
    middle=$(date -u +%FT%T.%NZ)
    wait_for_windows 2
    get '/debug/pprof/profile?seconds=0.5' -o all.pb.gz
    (($(value all.pb.gz live ';keep$') == 3 * MIB && $(value all.pb.gz allocated ';keep$') == 0))
    echo cdd >&"$ORDERS"
    wait_until keeps 1
    (($(value now.pb.gz heap_peak ';(keep|churn)$') == 4 * MIB))
    refuses 2 allocated "$HOTWALK" report now.pb.gz --metric allocated
    (($(get '/?metric=live' | total - ';keep$') == MIB))
    answers 404 'only /debug/pprof/profile, cpu, .*heap' /debug/pprof/wall
    answers 400 nonsense '/?metric=nonsense'
    wait_for_windows 2
    echo q >&"$ORDERS"
    wait "$SERVER"

    (($(value windows live ';keep$') == MIB))
    (($(value windows live ';keep$' --to "$middle") == 3 * MIB))
    (($(value windows allocated ';(keep|churn)$') == 6 * MIB && $(value windows calls ';churn$') == 3))
    pushed() { jq --slurp --arg type "$2" "[.[].totals[\$type] // empty] | $1" store/accepted; }
    (($(pushed add memory:alloc_space:bytes:space:bytes) == $(value windows allocated '')))
    (($(pushed last memory:inuse_space:bytes:space:bytes) == $(value windows live '')))
    (($(pushed add calls:calls:count:cpu:nanoseconds) == 3))
    run ! grep -v '^200' store/attempts
}

@test "a wait counts as far as it lies in the range, and / still counts CPU samples" {
    serve_obedient --mode wall,cpu
    wait_for_windows 6
    get '/debug/pprof/wall?seconds=0.2&group-by=process&group-by=absent&group-by=state' -o wall.pb.gz
    get '/debug/pprof/wall?seconds=0.2&group-by=thread&ids=false' -o threads.pb.gz
    answers 400 'not a key' '/debug/pprof/wall?group-by=a=b'
    get '/debug/pprof/cpu?seconds=0.1' -o cpu.pb.gz
    get / >samples
    get '/?metric=wall' >periods
    stop_server

    (($(value wall.pb.gz wall ';process=obedient;state=sleeping;.*read') > 0))
    (($(value threads.pb.gz wall ';thread=obedient;.*read') > 0))
    go tool pprof -tags threads.pb.gz >tags
    grep -q '^ *process:' tags
    run ! grep -E '^ *(thread|pid|tid):' tags
    refuses 2 samples "$HOTWALK" report wall.pb.gz --metric samples
    refuses 2 wall "$HOTWALK" report cpu.pb.gz --metric wall
    (($(total samples '^obedient') < 5))
    assert_that "$(total periods '^[os]') / 19 <= $(sed -n 's/^elapsed //p' periods) + 0.1"
    (($(total periods '^obedient') >= 5))
    # In microseconds, of which each line may lose one.
    local parts=$(($(value windows wall '' --to 0.73s) + $(value windows wall '' --from 0.73s)))
    assert_that "($parts - $(value windows wall ''))^2 < 50^2"
    (($(value windows wall '' --from 0.71s --to 0.76s) <= 100000))
}

@test "--source shows where a thread waits, but no file of the server's own private folder" {
    mkdir -m 700 closed
    mkdir closed/named
    cd closed
    printf '%s\n' 'import os' 'def take():' '    return os.read(0, 1)  # shown' >named/orders.py
    printf '%s\n' 'from named import orders' 'orders.take()  # private' >job.py
    chmod 644 job.py
    # shellcheck disable=SC2016 # for the inner shell
    launch_server "$HOTWALK" serve --listen 127.0.0.1:0 --mode wall --source --source-dir named -- \
        sh -c 'exec /usr/bin/python3 -BS job.py <../orders'
    has_source() {
        get "/flame?$1" -o page.html && grep -q '# shown' page.html
    }
    wait_until has_source ''
    grep -q 'job.py is private' page.html
    run -1 grep -q '# private' page.html
    has_source 'from=0s&base-from=0s'
    stop_server
}

@test "--source shows no file that was edited within the range, even if its program was built again" {
    OPEN_DIR=$(mktemp -d /tmp/hotwalk-test.XXXXXX)
    local job=$OPEN_DIR/job
    printf '%s\n' '#include <stdio.h>' 'int main(void)' '{' '    getchar(); // as it ran' '}' >"$job.c"
    chmod a+rX "$OPEN_DIR" "$job.c"
    gcc -g -o "$job" "$job.c"
    # shellcheck disable=SC2016 # for the inner shell
    launch_server "$HOTWALK" serve --listen 127.0.0.1:0 --mode wall --debug-info --source -- \
        sh -c 'exec "$0" <orders' "$job"
    page_has() {
        get '/flame?from=0s' -o page.html && grep -q "$1" page.html
    }
    wait_until page_has 'as it ran'
    sed -i 's/as it ran/edited/' "$job.c"
    gcc -g -o "$job" "$job.c"
    page_has 'job.c was changed after the recording began'
    stop_server
}
