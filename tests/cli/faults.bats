#!/usr/bin/env bats
# A recording survives what goes wrong around it, or fails in one line. output.bats has the rest.

load common

setup_file() {
    export PROGRAM=$BATS_FILE_TMPDIR/each_mode
    compile "$PROGRAM" each_mode.c
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir out
}

teardown() {
    stop_background
}

has_ended() {
    [[ $(ps -o state= -p "$1") != [RSD] ]]
}

# Sends the signal again and again, as an impatient user would, and sets `status`.
insist() {
    # shellcheck disable=SC2317 # wait_until calls it
    signal_and_look() {
        kill "-$1" "$2" 2>/dev/null
        has_ended "$2"
    }
    wait_until signal_and_look "$@"
    status=0
    wait "$2" || status=$?
}

@test "more Ctrl-Cs end a stubborn command, and the profile is still written" {
    need_root
    background env --default-signal=INT "$HOTWALK" record -o out/a.folded -- \
        sh -c "trap '' INT TERM; $PROGRAM spin; echo \$\$ >pid; exec sleep 600"
    local recorder=$!
    wait_until test -s pid
    insist INT "$recorder"
    assert_share out/a.folded ';main;spin' 0.8
    wait_until has_ended "$(<pid)"
}

@test "a reader that never reads does not make hotwalk deaf, or cost the recording" {
    need_root
    mkfifo pipe
    exec 5<>pipe
    dd if=/dev/zero of=pipe oflag=nonblock 2>/dev/null || true
    TMPDIR=$PWD/out background "$HOTWALK" record -f folded -o pipe -- sh -c "$PROGRAM spin; touch over" 2>errors
    local recorder=$!
    wait_until test -e over
    insist TERM "$recorder"
    [[ $status -eq 125 && $(<errors) =~ kept\ in\ ([^[:space:]]*) ]] || fail "$status: $(<errors)"
    "$HOTWALK" report "${BASH_REMATCH[1]}" -f folded | grep -q ';main;spin'
}

@test "standard error that nobody reads does not cost the profile" {
    need_root
    mkfifo pipe
    # shellcheck disable=SC2094 # the reader is there only until the writer has opened it
    "$HOTWALK" record -o out/a.folded -- "$PROGRAM" spin 5<>pipe 2>pipe 5>&-
    assert_share out/a.folded ';main;spin' 0.8
}

@test "SIGKILL at any step of writing leaves the old file whole" {
    echo 'shop;main 1' >in.folded
    for call in write fdatasync linkat renameat; do
        echo old >out/a.folded
        run -137 strace -o /dev/null -e "inject=$call:signal=KILL" "$HOTWALK" report in.folded -o out/a.folded
        [[ $(<out/a.folded) == old ]]
    done
}

@test "a disk that fails late leaves the old file whole, and no litter" {
    echo 'shop;main 1' >in.folded
    echo old >out/a.folded
    for call in fdatasync linkat renameat; do
        ASAN_OPTIONS=detect_leaks=0 refuses 2 'Input/output error' \
            strace -o /dev/null -e "inject=$call:error=EIO" "$HOTWALK" report in.folded -o out/a.folded
        [[ $(ls -A out) == a.folded && $(<out/a.folded) == old ]]
    done
}

@test "with too few descriptors it says what to raise, and with few it works" {
    need_root
    echo old >out/a.folded
    for limit in 8 12 20; do
        ASAN_OPTIONS=detect_leaks=0 refuses 125 'ulimit -n' \
            prlimit --nofile=$limit "$HOTWALK" record -o out/a.folded -- touch ran
        [[ $(<out/a.folded) == old && ! -e ran ]]
    done
    prlimit --nofile=$((2 * $(nproc --all) + 100)) "$HOTWALK" record -o out/a.folded -- "$PROGRAM" spin
    assert_share out/a.folded '_start;.*;main;spin' 0.8
}

# ASan cannot start in a small address space, so this always tests the plain build.
@test "with too little memory it says so, and leaves the old file whole" {
    seq 300000 | sed 's/.*/shop;a&;b&;c& 1/' >in.folded
    echo old >out/a.html
    refuses 2 'out of memory' prlimit --as=$((40 << 20)) "$REPO/build/hotwalk" report in.folded -o out/a.html
    [[ $(ls -A out) == a.html && $(<out/a.html) == old ]]
}

@test "two at once see the same work, and a file that both write is one's or the other's" {
    need_root
    "$HOTWALK" record -F 499 -o outer.folded -o out/both.folded -- \
        env ASAN_OPTIONS=detect_leaks=0 "$HOTWALK" record -F 499 -o inner.folded -o out/both.folded -- \
        "$PROGRAM" spin
    assert_split "$(total outer.folded '^each_mode;_start;.*;main;spin')" \
        "$(total inner.folded '^each_mode;_start;.*;main;spin')" 0.5
    cmp outer.folded out/both.folded
    [[ $(ls -A out) == both.folded ]]
}
