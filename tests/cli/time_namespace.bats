#!/usr/bin/env bats
# BPF and perf stamp their records with the kernel's clock, whatever a time namespace shows.
# shellcheck disable=SC2016,SC2154

load common
load recording

setup_file() {
    build_workloads
    build_phase "$BIN/first" in_first -no-pie
    build_phase "$BIN/second" in_second -no-pie
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    [[ -e /proc/self/ns/time ]] || skip_outside_ci "this kernel has no time namespaces"
    cd "$BATS_TEST_TMPDIR" || return
}

# shifted SECONDS COMMAND...
shifted() {
    unshare --time --fork --monotonic "$1" --boottime "$(($1 / 2))" "${@:2}"
}

# The work follows a sleep of 0.3 s, and one program replaces another at the same addresses.
assert_true_times() {
    "$HOTWALK" report out.pb.gz --metric samples -o out.folded
    assert_share out.folded '^first;.*;in_first;spin|^second;.*;in_second;spin' 1 ';spin(;|$)'
    "$HOTWALK" report out.pb.gz --metric samples -f trace -o trace.json
    local first last
    read -r first last < <(jq -r '[.traceEvents[] | select(.name == "spin")] |
        "\(map(.ts) | min / 1e6) \(map(.ts + (.dur // 0)) | max / 1e6)"' trace.json)
    assert_that "$first >= 0.29 && $last >= $first + 0.15 && $last <= $(stat_of .duration_seconds) + 0.01"
    "$HOTWALK" report out.pb.gz --metric wall --where process=sleep -o wall.folded
    assert_that "$(total wall.folded) >= 290000 && $(total wall.folded) <= $(stat_of .duration_seconds) * 1e6"
}

RECORD=(record --mode 'cpu,wall' --timeline -o out.pb.gz --stats stats.json --)
JOB=(sh -c 'sleep 0.3; "$0/first" 0.1 "$0/second" 0.1')

@test "hotwalk in a time namespace that is ahead gives true times" {
    shifted 100000 "$HOTWALK" "${RECORD[@]}" "${JOB[@]}" "$BIN"
    assert_true_times
}

@test "hotwalk in a time namespace that is behind gives true times" {
    shifted -20 "$HOTWALK" "${RECORD[@]}" "${JOB[@]}" "$BIN"
    assert_true_times
}

@test "a target in another time namespace than hotwalk's has true times" {
    shifted 500 "$HOTWALK" "${RECORD[@]}" unshare --time --fork --monotonic 90000 "${JOB[@]}" "$BIN"
    assert_true_times
}
