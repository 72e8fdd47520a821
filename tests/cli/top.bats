#!/usr/bin/env bats
# `hotwalk top` in a real terminal.

load common
load server

setup_file() {
    build_steady
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    start_steady
}

teardown() {
    terminal kill-server 2>/dev/null || true
    stop_background
}

terminal() {
    LC_ALL=C.UTF-8 tmux -u -f /dev/null -S tmux.socket "$@" 3>&-
}

# Afterwards the shell prints the status, and whether the terminal's settings are as before.
start_top() {
    # shellcheck disable=SC2016
    terminal new-session -d -x 100 -y 24 -c "$PWD" sh -c 'trap : INT; before=$(stty -g); "$@"
        echo "ended with $?"; [ "$(stty -g)" = "$before" ] && echo restored; exec sleep 600' \
        - "$HOTWALK" top -F 499 "$@"
}

shows() {
    terminal capture-pane -p >screen
    grep -qE "$1" screen
}

lacks() {
    ! shows "$1"
}

expect() {
    wait_until "$@" || fail "$(cat screen)"
}

@test "without a terminal it says what to use instead" {
    refuses 2 'needs a terminal.*hotwalk record' "$HOTWALK" top -p "$TARGET"
}

@test "it sorts, filters, shows callers, pauses and saves" {
    need_root
    start_top -p "$TARGET"
    expect shows '100(\.0)?% +[0-9,]+  steady$'
    expect shows 'steady +write_log$'
    expect shows '\*SELF'
    terminal send-keys o
    expect shows '\*TOTAL'
    terminal send-keys '<' / S P I X BSpace N Enter
    expect shows "FUNCTION matching 'SPIN'"
    expect lacks write_log
    terminal send-keys Enter
    expect shows 'Callers of spin'
    expect shows 'handle_request$'
    expect shows 'write_log$'
    terminal send-keys / h a n d Enter Enter
    expect shows 'Callers of spin <- handle_request'
    expect shows '100(\.0)?% .* main$'
    terminal send-keys Left Left '?'
    expect shows 'Any key goes back'

    terminal send-keys x p
    expect shows '\[paused\]'
    local count
    count=$(sed -n '1s/.*: \([0-9,]*\) samples.*/\1/p' screen | tr -d ,)
    sleep 1.2
    terminal send-keys a a s
    expect shows 'Saved top-.*\.pb\.gz'
    "$HOTWALK" report top-*.pb.gz -o saved.folded
    ((count > 0 && $(total saved.folded) == count))

    terminal send-keys p a
    expect shows '^hotwalk top  all '
    terminal send-keys q
    expect shows restored
    expect shows 'ended with 0'
    expect shows 'hotwalk: saved top-'
}

@test "it follows the terminal's size, and Ctrl-C restores the terminal" {
    need_root
    start_top -p "$TARGET"
    expect shows 'MODULE'
    terminal resize-window -x 44 -y 12
    expect lacks 'MODULE'
    expect shows '^q quit .*>$'
    [[ $(tail -n 1 screen) == 'q quit'* ]]
    terminal resize-window -x 2 -y 1
    expect shows '^h>$'
    terminal resize-window -x 160 -y 50
    expect shows 'steady +handle_request$'
    expect shows '^q quit.*Tab switch$'
    [[ $(sed -n 50p screen) == 'q quit'* ]]
    terminal send-keys C-c
    expect shows restored
    expect shows 'ended with 0'
    lacks FUNCTION
}

@test "names stay text, a command stays off the screen, and its end is shown" {
    need_root
    local name=$'漢\e[2Jé'
    cp "$STEADY" "$name"
    # shellcheck disable=SC2016
    start_top -- sh -c 'echo noise; echo noise >&2; echo $$ >pid; exec "./$1"' - "$name"
    expect shows '[0-9]  漢\?\[2Jé$'
    expect shows 'spin$'
    kill -KILL "$(cat pid)"
    expect shows 'the target has ended'
    expect shows 'spin$'
    terminal send-keys q
    expect shows restored
    lacks noise
}

@test "beside another target, a command sets how long it runs" {
    need_root
    start_top -p "$TARGET" -- sleep 0.1
    expect shows 'ended with 0'
}

@test "it ends when its terminal goes away" {
    need_root
    terminal new-session -d -x 80 -y 24 env --ignore-signal=HUP "$HOTWALK" top -p "$TARGET"
    expect shows FUNCTION
    local pid
    pid=$(terminal display-message -p '#{pane_pid}')
    terminal kill-server
    has_ended() {
        [[ $(ps -o stat= -p "$pid") != [RSD]* ]]
    }
    wait_until has_ended
}

@test "it shows each metric of its modes in turn" {
    need_root
    refuses 2 wall "$HOTWALK" top -p "$TARGET" --metric wall
    start_top -p "$TARGET" --mode wall,cpu --count '^write_log$' --metric calls
    expect shows '100(\.0)?% +100(\.0)?% +[0-9,]+  steady +write_log$'
    expect shows 'TOTAL +CALLS'
    terminal send-keys m m m
    expect shows 'TIME +SHARE +WALL'
    expect shows ': [0-9.]+ m?s wall'
    terminal send-keys m
    expect shows 'CPU +SHARE +SAMPLES'
}
