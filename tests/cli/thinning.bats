#!/usr/bin/env bats
# Deep stacks are taken at one tick in k, with the weight k. Totals and shares must stay true.
# shellcheck disable=SC2016,SC2317

load common
load recording

setup_file() {
    build_workloads depths
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

# record HZ ARGUMENT...
record() {
    "$HOTWALK" record -F "$1" --timeline --no-inline --frames user --ring-size 64M -o out.pb.gz \
        --stats stats.json -- "$BIN/depths" "${@:2}" >measured 2>errors
    "$HOTWALK" report out.pb.gz --frames user -o out.folded
}

# Every tick is counted before thinning. Each CPU's runs of ticks may each be unfinished.
assert_weights_add_up() {
    assert_near "$(stat_of .taken)" "$(stat_of '.sampled_cpu_seconds * 1e9 / .period_ns')" 0 \
        "4 * $(nproc) * $(stat_of .max_weight)"
    [[ $(stat_of .kept) -eq $(total out.folded) ]]
}

# Five standard deviations, as if every sample had the greatest weight.
assert_deep_share() {
    local all
    all=$(total out.folded '(deep|shallow)_work')
    assert_near "$(total out.folded deep_work) / $all" "$(<measured)" 0 \
        "5 * sqrt(0.25 * $(stat_of .max_weight) / $all)"
}

@test "a deep stack is thinned and whole, and its share and the total stay true" {
    record 999 900 1.5 50
    [[ $(stat_of .max_weight) -eq 16 ]]
    assert_weights_add_up
    assert_deep_share
    assert_share out.folded '^depths;_start;.*;main;take_turns;descend;' 1 ';deep_work'
    grep -q 'were thinned out.* up to 16 samples' errors
    "$HOTWALK" report out.pb.gz -f top | grep -q 'were thinned out'
}

@test "a deep stack whose top is unknown is thinned in steps" {
    record 999 900 1.5 50 coroutine
    [[ $(stat_of .max_weight) -eq 16 ]]
    assert_weights_add_up
    assert_deep_share
}

@test "a higher rate copies no more" {
    record 9999 900 0.5 100
    [[ $(stat_of .max_weight) -eq 128 ]]
    assert_weights_add_up
    assert_that "$(total out.folded ';deep_work') > 0 && $(stat_of '.thinned / .kept') > 0.8"
}

@test "no ordinary stack is thinned even at a high rate, nor any stack at a low one" {
    for arguments in '2999 112' '49 1000'; do
        # shellcheck disable=SC2086
        record $arguments 0.2 100
        [[ $(stat_of .thinned) -eq 0 && $(stat_of .kept) -gt 0 ]]
        run ! grep -q thinned errors
    done
}
