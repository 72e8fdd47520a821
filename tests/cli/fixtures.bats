#!/usr/bin/env bats
# What earlier releases stored and offered still works. Never edit a fixture.
# bats file_tags=both_builds

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# shows_expected PROFILE EXPECTED: repeats each "$ OPTIONS" line of EXPECTED.
shows_expected() {
    local view
    zcat "$2" >expected
    grep -q '^[^$].* [0-9]*$' expected
    sed -n 's/^\$ //p' expected | while read -r -a view; do
        echo "\$ ${view[*]}"
        "$HOTWALK" report "$1" -f folded "${view[@]}"
    done | diff expected -
}

@test "stored profiles show the same stacks and counts" {
    for profile in "$REPO"/tests/fixtures/*/*.pb.gz; do
        shows_expected "$profile" "${profile%.pb.gz}.expected.gz"
    done
}

@test "they lose nothing when this release writes them again" {
    for profile in "$REPO"/tests/fixtures/*/*.pb.gz; do
        "$HOTWALK" report "$profile" -o again.pb.gz
        shows_expected again.pb.gz "${profile%.pb.gz}.expected.gz"
    done
}

@test "a server's stored folder shows the same stacks and counts" {
    for folder in "$REPO"/tests/fixtures/*/windows; do
        shows_expected "$folder" "$folder.expected.gz"
    done
}

@test "stored spans, markers and levels are all there, also when written again" {
    events_of() {
        "$HOTWALK" report "$1" -f trace |
            jq -c '[.traceEvents[] | select(.ph | IN("b", "I", "C")) | .name] | group_by(.) | map({ (.[0]): length }) | add'
    }
    for name in spans heap; do
        "$HOTWALK" report "$REPO/tests/fixtures/0.2.0/$name.pb.gz" -o "$name.pb.gz"
    done
    for folder in "$REPO/tests/fixtures/0.2.0" .; do
        [[ $(events_of "$folder/spans.pb.gz") == '{"cache warm":1,"checkout":5,"price":5}' ]]
        [[ $(events_of "$folder/heap.pb.gz") == '{"live":4}' ]]
    done
}

@test "stored runs still serve as the base of a gate" {
    for profile in "$REPO"/tests/fixtures/*/runs.pb.gz; do
        "$HOTWALK" diff "$profile" "$profile" --fail-above 20% -f json | jq -e '.verdict == "pass"'
    done
}

# bats test_tags=another_version
@test "every release's options, exit statuses, JSON fields, routes and metrics are still there" {
    need_root
    "$REPO/tests/fixtures/interface" >today
    for list in "$REPO"/tests/fixtures/*/interface.txt; do
        LC_ALL=C comm -23 "$list" today >missing
        [[ -s $list && ! -s missing ]] || fail "$list has these, and this build has not: $(cat missing)"
    done
}

@test "diff says when its sides are of different architectures, and only then" {
    local arm64=$REPO/tests/fixtures/arm64/xz.pb.gz older=$REPO/tests/fixtures/0.1.0/cpu.pb.gz
    run -0 "$HOTWALK" diff "$older" "$arm64"
    [[ ${output//$'\n'/ } == *'recorded on x86-64 and the new profile on arm64'* ]] || fail "$output"
    run -0 "$HOTWALK" diff "$arm64" "$arm64"
    [[ $output != *'recorded on'* ]]
}
