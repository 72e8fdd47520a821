#!/usr/bin/env bats
# ContextVars, the names of asyncio's tasks and Go's pprof labels, as labels.
# shellcheck disable=SC2030,SC2031,SC2154 # each test sets its own $python, or use_version does

load common
load python
load context
load go
load recording

# record_scene SCENE [OPTION...]
record_scene() {
    record -F 2000 --context-var request "${@:2}" -- "$python" "$SCRIPTS/context.py" "$1" 2>notices
    # A coroutine's frame also runs as it is made, in the task that makes it.
    with_labels | grep ';burn' >labelled
}

check_values() {
    record_scene values_and_tasks --context-var größe --context-var pid --context-var request77
    local number=0 value
    for value in plain café 日本 🔥 raw 0 -7 1267650600228229401496703205376 '<int>' True False None \
        0.1 3.0 01234567-89ab-cdef-0fed-cba987654321 '<Tenant>' red 'a?b?[2J?' \
        "$(printf 'x%.0s' {1..256})…" -; do
        [[ $(values_of labelled request "value_${number}[^0-9]") == "$value" ]] ||
            fail "$value is $(values_of labelled request "value_${number}[^0-9]")"
        number=$((number + 1))
    done
    [[ $(values_of labelled größe value_) == L && $(values_of labelled request77 value_) == 77 ]]
    [[ $(values_of labelled program.pid value_) == forged && $(values_of labelled pid value_) != *forged* ]]
    grep -q "context-var pid is the label 'program.pid'" notices
    [[ $(values_of labelled task ';unnamed') == Task-1 && $(values_of labelled task value_) == - ]]
}

check_version() {
    use_version "$1"
    check_values
    assert_own_labels labelled request r 50
    assert_own_labels labelled task t 50
}

# bats test_tags=both_builds
@test "3.8 gives each value its text, and 1,000 tasks their own labels" { check_version 3.8; }
@test "3.12 does" { check_version 3.12; }
@test "3.14t does" { check_version 3.14t; }

@test "threads and greenlets keep their own values" {
    use_version 3.14t
    record_scene threads
    assert_own_labels labelled request r 5
    use_version 3.12
    record_scene greenlets
    assert_own_labels labelled request r 50
}

@test "the tasks of uvloop, and of two loops at once, keep their own names" {
    python=$DEBIAN
    for scene in uvloop_tasks loops; do
        record_scene "$scene"
        assert_own_labels labelled task t 50
        assert_own_labels labelled request r 50
    done
}

@test "on every version, a running process that waits within a task has its labels" {
    mkfifo input
    exec 4<>input
    local version pid pids=()
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15; do
        use_version "$version"
        background bash -c 'exec "$@" <input' - "$python" "$SCRIPTS/context.py" parked >"ready$version"
        pid=$!
        pids+=(-p "$pid")
        wait_until grep -q parked "ready$version"
        wait_until grep -q '^0 0x0 ' "/proc/$pid/syscall"
    done
    record --mode wall --context-var request --context-var reqest "${pids[@]}" -d 0.1 2>notices
    show each.folded --where request=r0 --where task=t0 --show-ids
    [[ $(grep 'block (context.py)' each.folded | cut -d ';' -f 1 | sort -u | wc -l) == 10 ]]
    grep -q 'context-var reqest labels nothing, since no ContextVar of that name was set' notices
    run ! grep 'context-var request ' notices
}

@test "two variables of one name are ambiguous, unless they hold the same value" {
    start_recording --mode cpu,wall --context-var request --context-var größe -o profile.pb.gz -- \
        "$DEBIAN" "$SCRIPTS/context.py" twins >ready
    wait_until grep -q parked ready
    stop_recording || true
    with_labels >labelled
    [[ $(values_of labelled request ';burn') == '[ambiguous]' && $(values_of labelled größe ';burn') == L ]]
    show awaits.folded --metric await --where 'request=[ambiguous]' --where größe=L
    grep -q ';sleep ' awaits.folded
}

@test "within a subinterpreter, its task and its variables come before the caller's" {
    use_version 3.14
    record --context-var request --context-var größe -- "$python" "$SCRIPTS/context.py" nested
    with_labels >labelled
    for key in task request; do
        [[ $(values_of labelled $key ';inner') == inner && $(values_of labelled $key ';burn') == outer ]]
    done
    [[ $(values_of labelled größe ';inner') == L ]]
}

@test "no further interpreter is walked once one has used up a sample's work" {
    use_version 3.14
    record -F 99 --context-var request --stats stats.json -- "$python" "$SCRIPTS/context.py" crowded
    jq -e '.truncated_by_reason.too_deep > 0' stats.json
}

@test "time that no sample saw has no task's labels" {
    mkfifo input
    exec 4<>input
    # shellcheck disable=SC2016 # for the command
    start_recording --mode wall -F 1 --context-var request -o profile.pb.gz -- \
        bash -c 'echo $$ >pid; exec "$@" <input >ready' - "$DEBIAN" "$SCRIPTS/context.py" parked
    wait_until grep -qs parked ready
    wait_until grep -q '^0 0x0 ' "/proc/$(<pid)/syscall"
    stop_recording || true
    show request.folded --where request=r0
    show task.folded --where task=t0
    grep -q 'block (context.py)' request.folded
    run ! grep 'not sampled' request.folded task.folded
}

@test "page faults have labels too, and --label wins over a program's" {
    python=$DEBIAN
    record --mode memory --context-var request --context-var größe --label größe=mine -- \
        "$python" "$SCRIPTS/context.py" grows
    show one.folded --where request=r0 --where größe=mine
    assert_that "$(total one.folded) >= 16 * 2 ^ 20"
    show none.folded --where größe=L
    [[ ! -s none.folded ]]
}

@test "a variable that cannot be a label is refused, and one without Python is explained" {
    refuses 125 'cannot be a label' "$HOTWALK" record --context-var '' -- true
    # shellcheck disable=SC2046 # one option for each
    refuses 125 'at most 16' "$HOTWALK" record $(seq -f '--context-var=v%g' 17) -- true
    record --context-var request -- true 2>notices
    grep -q 'context-var request labels nothing, since no sample had Python frames' notices
}

check_go() {
    go_release "$1" build -o labels "${@:2}" "$WORKLOADS/labels.go"
    record -F 2000 -- ./labels
    with_labels >labelled
    assert_own_labels labelled request r 2
    for number in {0..14}; do
        [[ $(values_of labelled "key$number" main.crowded) == "value$number" ]]
    done
    [[ $(values_of labelled program.process main.hostile) == forged ]]
    [[ $(values_of labelled process main.hostile) == labels ]]
    [[ $(values_of labelled 'a_b\?' main.hostile) == � ]]
    [[ $(values_of labelled long main.hostile) == "$(printf 'é%.0s' {1..128})…" ]]
    [[ $(values_of labelled long main.unlabelled) == - ]]
}

@test "the oldest Go's pprof labels, which are in a map" { check_go "$OLDEST_GO"; }
@test "the newest Go's pprof labels, in a stripped program" { check_go "$NEWEST_GO" -ldflags='-s -w'; }
