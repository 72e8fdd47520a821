#!/usr/bin/env bats
# The other ways to record, where the host cannot run them: serve, top, the static program and the package.

load guest
load ../cli/server

teardown() {
    terminal kill-server 2>/dev/null || true
    stop_background
}

terminal() {
    tmux -u -f /dev/null -S tmux.socket "$@" 3>&-
}

start_target() {
    background "$EACH_MODE" forever
    TARGET=$!
    wait_until test "/proc/$TARGET/exe" -ef "$EACH_MODE"
}

@test "serve answers with whole stacks" {
    start_target
    start_server
    wait_for_samples 50
    get / >served.folded
    stop_server
    assert_spin_is_whole served.folded each_mode
}

@test "top shows the function that spins" {
    start_target
    terminal new-session -d -x 100 -y 24 "$HOTWALK" top -F 199 -p "$TARGET"
    shows_spin() { terminal capture-pane -p | grep -q ' spin$'; }
    wait_until shows_spin
}

@test "the static program records, also with the library that it preloads" {
    HOTWALK=$BUILT/../hotwalk-static
    record --mode cpu,heap -o static.pb.gz -o static.folded -- sh -ec "$EACH_MODE spin; $BUILT/steps leak"
    assert_spin_is_whole static.folded each_mode
    "$HOTWALK" report static.pb.gz --metric live -o heap.folded
    assert_near "$(total heap.folded ';main;leak$')" 8000000 0.1
}

@test "the package installs and records" {
    dpkg --install "$BUILT/hotwalk.deb"
    HOTWALK=/usr/bin/hotwalk record -o package.folded -- "$EACH_MODE" spin
    assert_spin_is_whole package.folded each_mode
}
