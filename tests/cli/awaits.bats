#!/usr/bin/env bats
# The metric await: what suspended asyncio tasks wait for.
# shellcheck disable=SC2016,SC2034,SC2030,SC2031,SC2154 # each test sets its own $python, or use_version does

load common
load python
load context

# record_parked DURATION SCENE [ARGUMENT]: records a process that is already running.
record_parked() {
    background "$python" "$SCRIPTS/awaits.py" "${@:2}" >ready
    local pid=$!
    wait_until grep -q parked ready
    record --mode wall --context-var request -p "$pid" -d "$1" 2>summary
    stop_background
}

# The chains of a report, without files and the frames that differ by version, and with their counts.
chains() {
    "$HOTWALK" report profile.pb.gz --metric await --frame-format '{function}' -f folded "$@" |
        sed -E 's/^[^;]*;//; s/(^|;)[A-Za-z]+\./\1/g; s/;(wait_for|_wait|_aexit|__aexit__|__await__)\b//g'
}

check_parked() {
    record_parked 0.2 parked "$@"
    chains >found
    local groups=()
    "$python" -c 'import asyncio; exit(not hasattr(asyncio, "TaskGroup"))' &&
        groups=('groups;leaf;sleep' 'groups;second_leaf;wait')
    printf '%s\n' parked 'nests;leaf;sleep' 'joins;leaf;sleep' 'gathers;leaf;sleep' \
        'gathers;second_leaf;wait' 'waits;wait;leaf;sleep' 'waits;wait;second_leaf;wait' \
        'times_out;leaf;sleep' 'shields;leaf;sleep' 'iterates;rows;leaf;sleep' \
        'delegates;leaf;sleep' 'yields;yields_in_a_loop' 'hides;[unknown]' \
        'locks_up;locks_up' 'crowds;in_crowd;leaf;sleep' "${groups[@]}" | sort |
        diff - <(cut -d ' ' -f 1 found | sort)

    # All have waited from the start to the end, and each is rounded to a microsecond.
    local one
    one=$(total found '^parked$')
    assert_that "$one >= 200000"
    assert_that "($(total found '^crowds') - 2000 * $one) ^ 2 <= 2000 ^ 2"
    assert_that "($(total found '^times_out') - $one) ^ 2 <= 1"
    [[ $(chains --where request=r1234) == "crowds;in_crowd;leaf;sleep $one" ]]
    [[ $(chains --where task=times_out) == "times_out;leaf;sleep $one" ]]
    show lines.folded --metric await --lines --where request=-1180591620717411303424 --where state=sleeping
    grep -qF ";nests (awaits.py:$(grep -n '# the line' "$SCRIPTS/awaits.py" | cut -d : -f 1));leaf" lines.folded
    grep -q 'report with --metric await' summary
    run ! grep 'the metric await' summary
}

check_version() {
    use_version "$1"
    check_parked
}

# bats test_tags=both_builds
@test "3.8 shows each way to await, and the true total of 2,000 tasks" { check_version 3.8; }
# bats test_tags=another_version
@test "3.9 does" { check_version 3.9; }
# bats test_tags=another_version
@test "3.10 does" { check_version 3.10; }
# bats test_tags=another_version
@test "3.11 does" { check_version 3.11; }
@test "3.12 does" { check_version 3.12; }
# bats test_tags=another_version
@test "3.13 does" { check_version 3.13; }
# bats test_tags=another_version
@test "3.13t does" { check_version 3.13t; }
@test "3.14 does" { check_version 3.14; }
@test "3.14t does" { check_version 3.14t; }
# bats test_tags=another_version
@test "3.15 does" { check_version 3.15; }

@test "tasks that are written in Python are followed too" {
    python=$DEBIAN
    check_parked plain
}

@test "uvloop's tasks are followed, and are no part of wall time" {
    python=$DEBIAN
    check_parked uvloop
    assert_that "$(total all.folded) < $(total found) / 100"
    run ! grep -E 'leaf|in_crowd' all.folded
}

check_churn() {
    use_version "$1"
    record_parked 0.7 churn
    chains >found
    grep -q 'inner_' found
    # A chain has one number throughout.
    run ! grep -P '_(\d)\b.*_(?!\1)\d\b' found
    with_labels await | grep 'middle_' >labelled
    assert_own_labels labelled request r 1
}

@test "tasks that come and go never get each other's frames or labels" {
    check_churn 3.12
    check_churn 3.14t
}

@test "tasks of an unknown class, and an asyncio that keeps them elsewhere, get a notice" {
    python=$DEBIAN
    record_parked 0.1 foreign
    grep -q 'the metric await lacks some tasks of process .* not that of asyncio' summary
    [[ $(chains) == 'foreign;leaf;sleep '* ]]
    record_parked 0.1 elsewhere
    grep -q 'the metric await lacks the tasks of process .* not kept where' summary
}

@test "a suspended task has the span and the labels that the program gave it" {
    PYTHONPATH=$REPO/clients/python record --mode wall -- "$DEBIAN" "$SCRIPTS/awaits.py" spans
    chains --where span=checkout --where tenant=a >found
    grep -q '^leaf;sleep ' found
    run ! grep spans found
}

record_shop() {
    record --mode wall --context-var endpoint -- "$DEBIAN" "$SCRIPTS/async_shop.py" 4 >timed.json
    chains --where endpoint=/checkout >found
    [[ $(sort -k 2 -n found | tail -n 1) == *';name_endpoint;checkout;quote_shipping;query;sleep '* ]]
    chains --where endpoint=/cart >cart
    grep -q ';cart;load_cart;query;sleep ' cart
    run ! grep checkout cart
    measured=$(total found 'quote_shipping;query') timed=$(jq .quote_shipping timed.json)
}

@test "one recording of aiohttp under mixed load names the slow await, as the server times it" {
    against_clock record_shop 'assert_that "($measured - $timed) ^ 2 <= (0.2 * $timed) ^ 2"'
}
