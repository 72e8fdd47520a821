#!/usr/bin/env bats
# What compare judges beside CPU time: waiting and peak memory, and what it says of the rest.
# The thresholds are wide, since a sound gate raises a false alarm now and then at any narrow one.

# bats file_tags=alone
load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile waits waits.c -g -pthread
    # A run's peak is no less than its launcher's, which has 15 MiB under the sanitizers.
    compile lean budget.c -DBUFFER_MIB=24
    compile hungry budget.c -DBUFFER_MIB=52
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{waits,lean,hungry} .
}

# gate STATUS OPTION... BASE NEW
gate() {
    run "$HOTWALK" compare -o result.json -o result.md "${@:2}"
    [[ $status -eq $1 ]] || fail "status $status, not $1: $output"
}

holds() {
    jq -e "$1" result.json >/dev/null || fail "not true: $1, in $(jq -c 'del(.functions)' result.json)"
}

line_that() {
    grep -n "the line that $1" "$WORKLOADS/waits.c" | cut -d : -f 1
}

@test "an added sleep is named by its line, and not by a longer sleep or by idle threads" {
    gate 1 --fail-above 20 './waits idle=4 work=30 pause=160' './waits idle=4 work=30 pause=160 sleep=90'
    holds '[.regressions[] | [.function, .metric, .file, .line]] ==
        [["back_off", "waiting", "waits.c", '"$(line_that sleeps)"']]'
    holds '.regressions[0] | .interval[0] < 95e6 and .interval[1] > 80e6 and .callers[-1] == "serve"'
    [[ $output == *'It sleeps longer, mostly in usleep. It is called from serve.'* ]]
}

@test "a wait for a lock is named, and not the sleep of the thread that holds it" {
    gate 1 --fail-above 20 './waits idle=2 work=40' './waits idle=2 work=40 lock=80'
    holds '.regressions[0] | .function == "look_up" and .line == '"$(line_that locks)"
    [[ $output == *'waits longer for a lock'* ]]
}

@test "blocking writes are named" {
    [[ $(stat -f -c %T .) != tmpfs ]] || skip_outside_ci "needs a temporary folder on a disk"
    gate 1 --fail-above 20 './waits work=10' './waits work=10 sync=300'
    holds 'any(.regressions[]; .function == "save" and .metric == "waiting")'
    grep -q 'waits longer for I/O' result.md
}

@test "more work is not blamed on the threads that idle or join meanwhile" {
    gate 1 --fail-above 50 './waits idle=4 work=30' './waits idle=4 work=90'
    holds '[.regressions[].metric] == ["samples"] and .judged == ["samples", "waiting", "wall"]'
}

@test "threads that only idle are no regression, nor is a sleep in the place of work" {
    gate 0 --fail-above 50 './waits work=40' './waits work=40 idle=8'
    gate 0 --fail-above 50 './waits work=90' './waits work=10 sleep=80'
    holds '.base.runs >= 16 and any(.notes[]; contains("CPU time fell"))'
}

@test "a child's sleep counts once, whoever waits for it" {
    local options
    for options in --fail-above=10 '--fail-above=10 --mode=wall'; do
        # shellcheck disable=SC2086 # two words
        gate 1 $options "sh -c 'sleep 0.2 | cat; true'" "sh -c 'sleep 0.3 | cat; true'"
        # A tenth of the CPU time is under one sample, so that verdict has its usual false alarms.
        holds '.regressions | map(select(.metric != "samples")) |
            map(.function) == ["sleep"] and (.[0].percent | . > 35 and . < 65)'
    done
}

@test "Python's line is named, without the interpreter's frames" {
    printf '%s\n' 'import sys, time' 'def fetch():' '    time.sleep(float(sys.argv[1]))' 'fetch()' >job.py
    gate 1 --fail-above 50 '/usr/bin/python3 -S job.py 0' '/usr/bin/python3 -S job.py 0.1'
    [[ $output == *'Regression: fetch (job.py:3) adds '*'It is called from <module> (job.py).'* ]]
    run -1 grep 'Py_\|__libc\|_start' <(grep -A 2 '^| Regression' result.md)
}

@test "growth that was not judged is in the verdict, with what would judge it" {
    gate 0 --mode cpu --fail-above 50 --repeat 6 './waits work=30' './waits work=30 sleep=500'
    holds '.verdict == "pass" and [.unjudged[].metric] == ["wall"] and .judged == ["samples"]'
    holds '.summary | test("^Pass, but not all was judged. Wall time grew by .*without --mode")'
    grep -q '^### hotwalk: pass, but not all was judged' result.md
}

@test "peak memory fails only above its own threshold, and its cause is named" {
    gate 1 --fail-memory-above 50 --repeat 6 ./lean ./hungry
    holds '.peak_memory | (.new / 1048576 | . > 51 and . < 55) and (.change / 1048576 | . > 27 and . < 29)'
    # Those are the kernel's figures. A function's are sampled, to about 0.4 MiB over six runs.
    holds '.regressions[-1] | .function == "fill" and .metric == "peak" and (.new / 1048576 | . > 50 and . < 55)'
    holds '.regressions[-1] | (.new - .base - .change | fabs) < 1 and (.change / 1048576 | . > 26 and . < 30)'
    gate 0 --fail-memory-above 1000 --repeat 3 ./lean ./hungry
    holds 'all(.unjudged[]; .metric != "peak")'
}

@test "diff tells of growth in memory and in other metrics, and can gate on the peak" {
    "$HOTWALK" record --mode cpu,memory --repeat 3 -o lean.pb.gz -- ./lean
    "$HOTWALK" record --mode cpu,memory --repeat 3 -o hungry.pb.gz -- ./hungry
    run -0 "$HOTWALK" diff lean.pb.gz hungry.pb.gz
    [[ ${lines[0]} == *'Peak memory grew by 2'*'--fail-memory-above'*'The metric memory grew'*'--metric'* ]]
    run -1 "$HOTWALK" diff lean.pb.gz hungry.pb.gz --fail-memory-above 50 -o result.json
    holds '.regressions[-1] | .function == "fill" and .metric == "peak"'
    run -0 "$HOTWALK" diff hungry.pb.gz lean.pb.gz --fail-memory-above 50
    "$HOTWALK" report lean.pb.gz -o lean.folded
    refuses 2 'needs the peak memory' "$HOTWALK" diff lean.folded lean.folded --fail-memory-above 5
}

@test "diff does not count a parent's wait for its child" {
    "$HOTWALK" record --mode wall -o short.pb.gz -- sh -c 'sleep 0.7; true'
    run -0 "$HOTWALK" diff short.pb.gz short.pb.gz --where state=sleeping -o result.folded
    grep -q nanosleep result.folded
    run -1 grep do_wait result.folded
}
