#!/usr/bin/env bats
# A long recording that is killed, or runs out of memory, leaves all but its end.
# shellcheck disable=SC2154,SC2030,SC2031 # start_recording sets $recorder, and one test its own $HOTWALK

load common
load recording

setup_file() {
    build_workloads split waits branches
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_background
}

has_checkpoints() {
    (($(compgen -G "$1.partial-*/*.pb.gz" | wc -l) >= $2))
}

named_folder() {
    sed -n "s/.*run 'hotwalk report \(.*\)'$/\1/p" log
}

@test "after SIGKILL, the folder that was named has each sample up to the last checkpoint once" {
    background "$BIN/split" 60
    local target=$! before
    before=$(cpu_ticks_of $target)
    start_recording -F 999 -p $target --checkpoint 500ms -o out.pb.gz 2>log
    await_cpu $target 60
    kill -STOP $target
    local used=$(($(cpu_ticks_of $target) - before))
    wait_until has_checkpoints out.pb.gz $(($(compgen -G '*.partial-*/*.pb.gz' | wc -l) + 2))
    kill -KILL "$recorder"

    "$HOTWALK" report "$(named_folder)" -o out.folded
    assert_share out.folded '^split;_start;.*;main;(heavy|light);spin' 0.9
    assert_that "$(total out.folded) >= 450 && $(total out.folded) <= 10 * $used + 100"
    assert_split "$(total out.folded heavy)" "$(total out.folded light)" 0.75
    "$HOTWALK" report "$(named_folder)" | grep -q 'had not ended'

    refuses 2 "was killed; read its checkpoints with 'hotwalk report $(named_folder)'" "$HOTWALK" report out.pb.gz
    echo 'earlier;recording 1' >out.pb.gz
    touch -d yesterday out.pb.gz
    "$HOTWALK" report out.pb.gz 2>&1 | grep -q "is from before a recording.*$(named_folder)"
    touch -d tomorrow out.pb.gz
    [[ $("$HOTWALK" report out.pb.gz -f folded 2>&1) == 'earlier;recording 1' ]]
}

@test "a recording that ends well is whole, in every mode and in time, and leaves no folder" {
    "$HOTWALK" record --mode cpu,wall --timeline --checkpoint 250ms -o out.pb.gz --stats stats.json -- \
        "$BIN/waits" duty 30 >measured 2>log
    [[ $(named_folder) && ! -e $(named_folder) ]]
    read -r elapsed _ <measured
    "$HOTWALK" report out.pb.gz -o samples.folded
    [[ $(total samples.folded) -gt 200 && $(total samples.folded) -le $(stat_of .kept) ]]
    "$HOTWALK" report out.pb.gz --metric wall -o wall.folded
    assert_that "$(total wall.folded) / 1e6 >= $elapsed && $(total wall.folded) / 1e6 <= $(stat_of .duration_seconds)"
    # The command may start late, and then lives for at least 1.2 s.
    "$HOTWALK" report out.pb.gz --metric wall --from 700ms --to 1200ms -o part.folded
    assert_that "$(total part.folded) > 300000 && $(total part.folded) <= 600000"
}

@test "a run that only counts calls, and a checkpoint within it, change no time of the others" {
    # The odd runs count, and the even ones give the times.
    # shellcheck disable=SC2016 # for the inner shell
    "$HOTWALK" record --repeat 2 --count syscall:exit_group --mode wall --checkpoint 1ms \
        -o out.pb.gz --stats stats.json -- sh -c 'echo >>runs
            case $(wc -l <runs) in 1) "$0" 0.4 ;; 2) "$0" 0.08 ;; 3) sleep 0.5 ;; esac' "$BIN/split" 2>log
    "$HOTWALK" report out.pb.gz --metric wall -o wall.folded
    assert_that "$(total wall.folded ';spin') > 40000"
    assert_that "$(stat_of .kernel_cpu_seconds) < $(stat_of '[.runs[].cpu_seconds] | add') + 0.2"
}

@test "under sudo the checkpoints are the user's, and those of a stream go to TMPDIR" {
    mkdir -m 777 "$BIN/temporary"
    background sleep 60
    SUDO_UID=65534 SUDO_GID=65534 TMPDIR=$BIN/temporary start_recording --mode wall -p $! \
        --checkpoint 250ms -f folded >out.folded 2>log
    wait_until has_checkpoints "$BIN/temporary/hotwalk" 2
    [[ $(stat -c %u:%a "$(named_folder)") == 65534:700 ]]
    [[ -z $(find "$(named_folder)" -name '*.pb.gz' ! -uid 65534) ]]
    stop_recording
    [[ -z $(ls -A "$BIN/temporary") && $(total out.folded sleep) -gt 250000 ]]
}

@test "when memory runs out, the checkpoints are left" {
    # A sanitizer's allocator takes its address space at the start, and so never meets the limit.
    HOTWALK=$REPO/build/hotwalk
    background "$BIN/branches" 60
    await_cpu $! 2
    start_recording -F 9999 -p $! --no-inline --checkpoint 250ms -o out.pb.gz 2>log
    wait_until has_checkpoints out.pb.gz 1
    prlimit --pid "$recorder" --as=1
    status=0
    wait "$recorder" || status=$?
    [[ $status -eq 2 && ! -e out.pb.gz ]]
    grep -q 'out of memory' log
    "$HOTWALK" report "$(named_folder)" -o out.folded
    assert_share out.folded '^branches;_start;' 0.99
}

@test "a checkpoint that cannot be written is told once, and costs the recording nothing" {
    mkdir small
    # shellcheck disable=SC2016 # for the inner shells
    TMPDIR=$PWD/small unshare --mount sh -c 'mount -t tmpfs -o nr_inodes=2 none small && exec "$@"' sh \
        "$HOTWALK" record --checkpoint 250ms -f folded -- sh -c '"$0" 0.4
            for _ in $(seq 600); do grep -q "is missing" log && break; sleep 0.05; done
            "$0" 0.8' "$BIN/split" >out.folded 2>log
    [[ $(grep -c 'a checkpoint is missing.*No space left' log) -eq 1 ]]
    assert_that "$(total out.folded ';spin') > 1000"
}
