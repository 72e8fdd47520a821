#!/usr/bin/env bats
# Keeping windows with `hotwalk serve --dir`, and reading them back.

load common
load server

setup_file() {
    build_steady
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    start_steady
}

teardown() {
    stop_background
}

now() {
    date -u +%FT%T.%NZ
}

count() {
    "$HOTWALK" report -f folded "$@" | total -
}

# bats test_tags=both_builds
@test "the windows hold every sample once, and any range of them can be read" {
    cp "$STEADY" later
    start_server --dir deep/windows --window 300ms
    wait_for_samples 100
    end_target
    local first_count middle second_count
    first_count=$(metric hotwalk_samples_taken_total)
    stop_server
    middle=$(now)
    STEADY=./later start_steady
    start_server --dir deep/windows --window 10m
    wait_for_samples 100
    end_target
    second_count=$(metric hotwalk_samples_taken_total)

    # From the folder, and from the open window.
    get "/flame?to=$middle" >before.html
    get "/flame?from=$middle" >after.html
    get /flame >both.html
    stop_server
    "$HOTWALK" report deep/windows --to "$middle" -o expected.html
    cmp before.html expected.html
    (($(wc -c <both.html) > $(wc -c <before.html) && $(wc -c <both.html) > $(wc -c <after.html)))

    (($(count deep/windows) == first_count + second_count))
    (($(count deep/windows --from '1h ago' --to "$middle" --filter '^steady') == first_count))
    (($(count "deep/windows@$middle.." --filter '^later') == second_count))
    (($(count deep/windows --to 0.45s) + $(count deep/windows --from 0.45s) == first_count + second_count))
    refuses 2 'there are windows from' "$HOTWALK" report deep/windows --to '1h ago'
    refuses 2 'a range of its own' "$HOTWALK" report deep/windows@1s.. --to 2s
    refuses 2 'folder without windows' "$HOTWALK" report deep

    "$HOTWALK" diff "deep/windows@..$middle" "deep/windows@$middle.." -o difference.json
    jq --exit-status .verdict difference.json
    "$HOTWALK" diff deep/windows deep/windows --from "$middle" --fail-above 50% --inconclusive pass
    PPROF_TMPDIR=$PWD go tool pprof -top -cum deep/windows/* | grep -q 'handle_request$'
}

@test "a crash leaves whole windows, and the limits delete nothing else" {
    mkdir windows
    echo mine >windows/hotwalk-notes.pb.gz
    start_server --dir windows --window 100ms
    refuses 2 'another hotwalk serve' "$HOTWALK" serve -p "$TARGET" --listen 127.0.0.1:0 --dir windows
    wait_until metric_reaches hotwalk_store_windows_written_total 5
    kill -KILL "$SERVER"
    wait "$SERVER" || true
    local old=(windows/hotwalk-2*)
    ((${#old[@]} >= 5))
    gzip --test "${old[@]}"

    start_server --dir windows --window 100ms --max-age 300ms
    wait_until metric_reaches hotwalk_store_windows_deleted_total "${#old[@]}"
    stop_server
    [[ ! -e ${old[-1]} ]]
    start_server --dir windows --window 100ms --max-size 1
    stop_server
    [[ $(find windows -maxdepth 1 -type f | wc -l) -eq 2 && $(cat windows/hotwalk-notes.pb.gz) == mine ]]
}

@test "a full disk stops neither recording nor serving" {
    mkdir disk
    # shellcheck disable=SC2016
    launch_server unshare --mount sh -c 'mount -t tmpfs -o size=256k none disk &&
        { head -c 1M /dev/zero >disk/filler 2>/dev/null; exec "$@"; }' - \
        "$HOTWALK" serve -p "$TARGET" -F 499 --listen 127.0.0.1:0 --dir disk --window 200ms
    local disk=/proc/$SERVER/cwd/disk
    wait_until metric_reaches hotwalk_store_windows_dropped_total 3
    wait_for_samples 20
    answers 200 ok /healthz
    answers 200 '<html' /flame
    [[ $(grep -c 'No space left' "$LOG") -eq 1 ]]

    rm "$disk/filler"
    wait_until grep -q 'stored again' "$LOG"
    gzip --test "$disk"/*
    (($(metric hotwalk_samples_lost_total) == 0))
    stop_server
}

@test "under sudo the folder is the invoking user's, and theirs are the rights" {
    mkdir open closed
    chmod 777 open
    chmod 755 . closed
    local sudo=(env SUDO_UID=65534 SUDO_GID=65534)
    local serve=("$HOTWALK" serve -p "$TARGET" --listen 127.0.0.1:0)
    refuses 2 'the user who ran sudo' "${sudo[@]}" "${serve[@]}" --dir closed
    launch_server "${sudo[@]}" "${serve[@]}" --dir open/windows
    threads_have_equal_capabilities() {
        [[ $(cat "/proc/$SERVER"/task/*/status | grep CapPrm | sort -u | wc -l) -eq 1 ]]
    }
    wait_until threads_have_equal_capabilities
    stop_server
    [[ $(stat -c '%u %a' open/windows open/windows/*) == $'65534 750\n65534 640' ]]
}
