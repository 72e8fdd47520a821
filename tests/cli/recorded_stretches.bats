#!/usr/bin/env bats
# What hotwalk records for a time is compared per second, and its gaps are known.

load common
load server

setup_file() {
    build_steady
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_background
}

# Each side's cost is its samples at 999 Hz, over the time that it was recorded.
is_per_second() {
    "$HOTWALK" diff short.pb.gz long.pb.gz -o diff.json -o diff.md
    jq --exit-status '. as $all | .per == "second" and .wall_time == null and .new.recorded_seconds > 0.85 and
        all("base", "new"; $all.total[.] * $all[.].recorded_seconds * 999 / 1e9 - $all[.].samples | fabs < 0.5)' diff.json
    run -1 grep -e --repeat diff.md
}

@test "recordings of a process, and of a command that -d ends, are compared per second" {
    "$HOTWALK" record -d 300ms -o short.pb.gz -- "$STEADY"
    "$HOTWALK" record -d 900ms -o long.pb.gz -- "$STEADY"
    is_per_second
    start_steady
    "$HOTWALK" record -F 999 -p "$TARGET" -d 300ms -o short.pb.gz
    "$HOTWALK" record -F 999 -p "$TARGET" -d 900ms -o long.pb.gz
    is_per_second
    "$HOTWALK" record -d 1m -o whole.pb.gz -- true
    "$HOTWALK" diff whole.pb.gz whole.pb.gz -f json | jq --exit-status '.per == "run"'
}

@test "/flame states the time for which no server ran, and an idle target leaves no gap" {
    start_steady
    start_server --dir windows --window 100ms
    wait_for_samples 20
    kill -STOP "$TARGET"
    wait_until metric_reaches hotwalk_store_windows_written_total $(($(metric hotwalk_store_windows_written_total) + 4))
    kill -CONT "$TARGET"
    wait_for_samples 20
    get /flame >whole.html
    stop_server
    "$HOTWALK" report windows >whole.table
    run -1 grep 'nothing is recorded' whole.html whole.table
    sleep 0.1
    start_server --dir windows --window 100ms
    wait_for_samples 20
    get /flame >broken.html
    grep -qE 'nothing is recorded from [^ ]+ to [^ ]+ \([^)]*\); that time is left out' broken.html
    stop_server
}
