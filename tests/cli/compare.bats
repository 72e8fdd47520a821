#!/usr/bin/env bats
# hotwalk compare, and diff on real recordings.
# shellcheck disable=SC2317 # against_clock calls the inner functions
# The thresholds are wide, since a sound gate raises a false alarm now and then at any narrow one.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    # These touch no buffer, since the time of a page fault varies tenfold in a virtual machine.
    compile old budget.c
    compile same budget.c -g
    compile slow budget.c -DPARSE_MS=100
    compile lean budget.c -DBUFFER_MIB=4
    compile hungry budget.c -DBUFFER_MIB=32
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{old,same,slow,lean,hungry} .
}

teardown() {
    stop_background
}

holds() {
    jq -e "$1" result.json >/dev/null || fail "not true: $1, in $(jq -c 'del(.functions)' result.json)"
}

# bats test_tags=both_builds
@test "compare names the slower function, and writes every format" {
    need_root
    measure() {
        run -1 "$HOTWALK" compare --fail-above 40% ./old ./slow -o result.json -o result.md \
            -o result.html -o result.svg --stats stats.json
        holds '.verdict == "regression" and .regressions[0].function == "parse" and .interleaved'
        holds '.base.runs == .new.runs and .cpu_time.change > 60e6'
        grep -q parse result.md
        grep -q parse result.svg
        jq -e '.kept > 0' stats.json
    }
    against_clock measure "holds '.regressions[0].change | . > 60e6 and . < 100e6'"
}

@test "compare passes a second build and a faster one" {
    need_root
    run -0 "$HOTWALK" compare --fail-above 40% ./old ./same
    # On a busy machine the wall time may have grown by chance, which the pass then tells in between.
    [[ $output == *'Pass'*' no evidence of a regression above 40%'* ]]
    run -0 "$HOTWALK" compare --fail-above 40% ./slow ./old
}

@test "the runs take turns in a balanced order after a warm-up, and their output is dropped" {
    need_root
    run -0 --separate-stderr "$HOTWALK" compare --repeat 4 -f json 'printf A | tee -a order' 'printf B | tee -a order'
    [[ $(cat order) == ABABBAABBA ]]
    jq -e '.base.runs == 4 and .new.runs == 4' <<<"$output"
}

@test "an open verdict adds runs up to the limit" {
    need_root
    run -3 "$HOTWALK" compare --mode cpu --fail-above 0.5 --max-runs 10 -F 99 -o result.json true true
    holds '.reason == "few_samples" and .base.runs == 10'
    run -3 "$HOTWALK" compare --mode cpu --fail-above 0.5 --max-time 1ms -F 99 -o result.json true true
    holds '.base.runs == 6'
}

@test "a run that fails is an error, never a speed-up" {
    need_root
    refuses 2 "new command 'exit 7' failed with status 7" "$HOTWALK" compare true 'exit 7' -o result.json
    refuses 2 'base command.*status 127.*exists' "$HOTWALK" compare './missing 2>/dev/null' true
    refuses 2 'new command.*signal' "$HOTWALK" compare true 'kill -KILL $$'
    # shellcheck disable=SC2016 # for the command's shell
    refuses 2 'status 1' "$HOTWALK" compare true 'echo >>count; [ $(wc -l <count) -lt 4 ]'
    [[ ! -e result.json ]]

    "$HOTWALK" record -o good.pb.gz -- ./old
    run -5 "$HOTWALK" record -o bad.pb.gz -- sh -c './old; exit 5'
    refuses 2 'bad.pb.gz.*failed with status 5' "$HOTWALK" diff good.pb.gz bad.pb.gz --fail-above 2
    run -0 "$HOTWALK" diff good.pb.gz bad.pb.gz
}

@test "an interrupted comparison keeps its runs, and never passes" {
    need_root
    # shellcheck disable=SC2016 # for the command's shell
    background "$HOTWALK" compare --fail-above 50 --inconclusive pass --warmup 0 -o result.json ./old \
        './old; echo >>count; [ $(wc -l <count) -lt 4 ] || { touch waiting; exec sleep 60; }'
    local pid=$! status=0
    wait_until test -e waiting
    kill -TERM "$pid"
    wait "$pid" || status=$?
    ((status == 2))
    holds '.verdict == "inconclusive" and .base.runs == 3 and .new.runs == 3'
}

@test "bad usage is refused before anything runs" {
    refuses 2 'two commands, not 3' "$HOTWALK" compare touch ran true
    refuses 2 'new command is empty' "$HOTWALK" compare 'touch ran' ' '
    refuses 2 'no/result.md' "$HOTWALK" compare 'touch ran' true -o no/result.md
    refuses 2 'the same file' "$HOTWALK" compare 'touch ran' true -o out.json --stats ./out.json
    refuses 2 'leave out --max-runs' "$HOTWALK" compare 'touch ran' true --repeat 3 --max-runs 9
    [[ ! -e ran ]]
}

@test "diff compares the cost per run of recordings at other rates and with other numbers of runs" {
    need_root
    "$HOTWALK" record --repeat 5 -F 2999 -o old.pb.gz -- ./old
    "$HOTWALK" record --repeat 8 -F 499 -o same.pb.gz -- ./same
    run -0 "$HOTWALK" diff old.pb.gz same.pb.gz --fail-above 40 -o result.json
    holds '.base.runs == 5 and .new.runs == 8 and (.total.percent | fabs < 30)'

    for run in 1 2 3; do "$HOTWALK" record -F 2999 -o "slow$run.pb.gz" -- ./slow; done
    "$HOTWALK" report slow?.pb.gz -o slow.pb.gz
    run -1 "$HOTWALK" diff old.pb.gz slow.pb.gz --fail-above 40 -o result.json
    holds '.new.runs == 3 and .regressions[0].function == "parse"'
    run "$HOTWALK" diff old.pb.gz slow.pb.gz --where run=2 -o result.json
    holds '.new.runs == 1 and (.total.new | . > 100e6 and . < 200e6)'

    # A stored choice of runs holds only those runs.
    "$HOTWALK" report slow.pb.gz --where run=1 --where run=3 -o chosen.pb.gz
    run "$HOTWALK" diff old.pb.gz chosen.pb.gz -o result.json
    holds '.new.runs == 2 and (.total.new | . > 100e6 and . < 200e6)'
}

@test "the gate works on memory and on wall time" {
    need_root
    run -1 "$HOTWALK" compare --mode memory --metric peak --fail-above 40 -o result.json ./lean ./hungry
    holds '.unit == "bytes" and .regressions[0].function == "fill"'
    holds '.regressions[0].change / 1048576 | . > 25 and . < 31'
    run -1 "$HOTWALK" compare --mode wall --fail-above 40 -o result.json 'exec sleep 0.05' 'exec sleep 0.4'
    holds '.metric == "wall" and .regressions[0].change > 200e6'
}
