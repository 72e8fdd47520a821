#!/usr/bin/env bats
# hotwalk diff and report on stretches of a service's life, where every count is known.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TZ=UTC
}

# windows FIRST_MINUTE END_MINUTE FUNCTION=SAMPLES...
windows() {
    "$BATS_TEST_DIRNAME/write_windows.py" kept "$@"
}

steady() {
    windows "$1" "$2" read=100 sort=100 emit=100 parse=100
}

range() {
    printf 'kept@2025-01-31T14:%02d:00Z..2025-01-31T14:%02d:00Z' "$1" "$2"
}

# gate STATUS BASE_FROM BASE_TO NEW_FROM NEW_TO: writes every format.
gate() {
    run "$HOTWALK" diff "$(range "$2" "$3")" "$(range "$4" "$5")" --fail-above 2% \
        -o diff.json -o diff.md -o diff.html -o diff.svg -o diff.folded
    [[ $status -eq $1 ]] || fail "status $status, not $1: $output"
    "$HOTWALK" diff "$(range "$2" "$3")" "$(range "$4" "$5")" >diff.table
}

holds() {
    jq --exit-status "$1" diff.json >/dev/null || fail "not $1: $(jq -c 'del(.functions)' diff.json)"
}

speaks_of_no_runs() {
    run -1 grep -Ei -e '--repeat|per run|a run\b|1 run' diff.table diff.md diff.json diff.svg
}

@test "ranges of unequal length are compared per second, in every output" {
    steady 0 8
    gate 0 0 2 2 8
    holds '.per == "second" and .base.recorded_seconds == 120 and .new.recorded_seconds == 360'
    holds '(.total.base / 1e6 | round) == 400 and (.total.percent | fabs) < 1e-6 and (.drift.percent | fabs) < 1e-6'
    grep -qx 'main;parse 100000 100000' diff.folded
    grep -q 'Per second' diff.table
    grep -q '| Per second |' diff.md
    grep -q '400 ms (samples) per second' diff.svg
    grep -q '"per":"second"' diff.html
    speaks_of_no_runs
}

@test "a function that costs more per second is blamed, also in the shorter range" {
    steady 0 6
    windows 6 8 read=100 sort=100 emit=100 parse=200
    gate 1 0 6 6 8
    [[ $output == *'parse adds 100 ms of CPU time a second, +25.0%'* ]]
    speaks_of_no_runs
}

@test "a service that costs more per second all over does not pass, and one that costs less does" {
    steady 0 4
    windows 4 6 read=130 sort=130 emit=130 parse=130
    gate 3 0 4 4 6
    holds '.reason == "even_growth"'
    [[ $output == *'CPU time per second grew from 400 ms to 520 ms'*'like load'* ]]
    speaks_of_no_runs
    gate 0 4 6 0 4
}

@test "against a base that was nearly idle, changes are amounts" {
    windows 0 1 read=1 sort=1
    windows 1 2 read=1 sort=1 emit=250
    windows 2 3 read=250 sort=250
    windows 3 4
    gate 1 0 1 1 2
    [[ $output == *'emit adds'*'has only 2.00 ms'* ]]
    run -1 grep -E '[0-9]{4}\.[0-9]%' diff.table diff.md diff.svg
    gate 3 0 1 2 3
    [[ $output == *'grew from 2.00 ms to 500 ms'*'at least 20m 50s of each'* ]]
    run -1 grep -E '[0-9]{4}\.[0-9]%' diff.table diff.md diff.svg
    grep -q '+249 ms ±.*  read$' diff.table
    speaks_of_no_runs
    gate 3 3 4 2 3
    [[ $output == *'grew from 0 s to 500 ms'*'was at work'* ]]
}

@test "missing windows are left out, and every output says when" {
    local gap='from 2025-01-31T14:05:00Z to 2025-01-31T14:09:00Z (4m 00s)'
    steady 0 5
    steady 9 10
    gate 0 0 4 4 10
    holds '(.total.percent | fabs) < 1e-6 and .new.recorded_seconds == 120'
    holds '.base.gaps == [] and .new.gaps == [{from: 1738332300, to: 1738332540}]'
    for file in diff.{table,md,svg,html,json}; do grep -qF "New: nothing is recorded $gap" "$file"; done

    run -0 "$HOTWALK" report "$(range 4 10)"
    [[ $output == *'4,800 samples at 100 Hz in 2m 00s'*"$gap"* ]]
    run -0 "$HOTWALK" report "$(range 4 10)" -o part.pb.gz -o part.html -o part.svg
    [[ $output == *"$gap"* ]]
    for file in part.{html,svg}; do grep -qF "$gap" "$file"; done
    "$HOTWALK" diff "$(range 0 4)" part.pb.gz -o diff.json
    holds '(.total.percent | fabs) < 1e-6 and (.new.gaps | length) == 1'
    run -0 "$HOTWALK" report kept/*
    [[ $output == *"in 6m 00s"*"$gap"* ]]
    run -0 "$HOTWALK" report "$(range 0 4)"
    [[ $output != *'nothing is recorded'* ]]
}

@test "a gap at a range's edge, and a window that cannot be read, are gaps too" {
    steady 2 4
    echo broken >kept/hotwalk-20250131T140300.000Z-10000ms.pb.gz
    TZ=CET-1 run -0 "$HOTWALK" report "$(range 1 5)"
    [[ $output == *'in 110 s'*'15:01:00+01:00 to '*'T15:02:00+01:00 (60.0 s)'*'T15:03:10+01:00 (10.0 s)'*'T15:05:00+01:00 (60.0 s)'* ]]
}

@test "missed samples bring no pass and no blame" {
    steady 0 4
    windows 4 8 read=100 sort=100 emit=100 parse=40 --missed throttled=60
    gate 3 0 4 4 8
    holds '.reason == "lost_samples" and .new.missed == 1440 and .new.lost == 0'
    [[ $output == *'15.0% of the new ones were missed'*'a lower -F.' ]]
    gate 3 4 8 0 4
    # What the new side lacks is all of the controls, which would pass for a faster machine.
    windows 8 12 read=85 sort=85 emit=85 parse=100 --missed steal=45
    gate 3 0 4 8 12
    [[ $output == *'virtual CPUs'* ]]
    windows 12 16 read=100 sort=100 emit=100 parse=400 --missed steal=30
    gate 1 0 4 12 16
}

@test "a few more CPU samples are not told as growth beside a verdict on wall time" {
    windows 0 1 wait=1 --wall
    windows 1 2 wait=2 --wall
    windows 2 3 wait=20 --wall
    "$HOTWALK" diff "$(range 0 1)" "$(range 1 2)" --metric wall -o diff.json
    holds '.unjudged == []'
    "$HOTWALK" diff "$(range 0 1)" "$(range 2 3)" --metric wall -o diff.json
    holds '.unjudged | length == 1'
}
