#!/usr/bin/env bats
# Under the real sudo, the command is the invoking user's, and so are the files.
# shellcheck disable=SC2016,SC2154

load common
load recording

setup_file() {
    build_workloads split
    mkdir "$BIN/rules" "$BIN/home" "$BIN/home/venv"
    ((EUID == 0)) || return 0
    printf '%s\n' 'daemon ALL=(ALL) NOPASSWD:SETENV: ALL' "Defaults secure_path=\"$BIN:/usr/bin:/bin\"" \
        >"$BIN/rules/test"
    chmod 440 "$BIN/rules/test"
    printf '#!/bin/sh\necho from the venv\n' >"$BIN/home/venv/tool"
    chmod +x "$BIN/home/venv/tool"
    chown -R daemon: "$BIN/home"
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    cd "$BIN/home" || return
}

# Runs a command as the user daemon, who may use sudo only within this mount namespace.
as_user() {
    unshare --mount sh -c 'mount --bind "$0" /etc/sudoers.d && exec "$@"' "$BIN/rules" \
        setpriv --reuid daemon --regid daemon --init-groups \
        env -i HOME="$BIN/home" PATH="$BIN/home/venv:/usr/bin:/bin" COLOUR='sky blue' "$@"
}

user_sudo() {
    as_user sudo "$@"
}

# bats test_tags=both_builds
@test "the command runs as the user, in the user's environment, and the user owns the files" {
    run --separate-stderr user_sudo "$BIN/hotwalk" record -o out.folded --stats stats.json -- \
        sh -c 'id -un; id -Gn; echo "$HOME $COLOUR ${SUDO_USER-none}"; tool; "$0" 0.05' "$BIN/split"
    [[ $status -eq 0 && $output == "daemon
daemon
$BIN/home sky blue none
from the venv" ]]
    [[ $(stat -c %U:%G out.folded stats.json | uniq) == daemon:daemon ]]
    assert_share out.folded ';main;' 0.8 '^split'
}

@test "the command is sought on the user's PATH, also through a wrapper" {
    run --separate-stderr user_sudo timeout 60 "$BIN/hotwalk" record -o out.folded -- tool
    [[ $output == 'from the venv' ]]
}

@test "variables that are set on sudo's command line count too" {
    run --separate-stderr user_sudo COLOUR=red env SHAPE=round "$BIN/hotwalk" record -o out.folded -- printenv COLOUR SHAPE
    [[ $output == $'red\nround' ]]
}

@test "--as-root keeps root and sudo's environment" {
    run --separate-stderr user_sudo "$BIN/hotwalk" record --as-root -o root.folded -- sh -c 'echo "$(id -u) ${COLOUR-none} $SUDO_USER"'
    [[ $output == '0 none daemon' && $(stat -c %U root.folded) == daemon ]]
}

@test "where the environment cannot be recovered, it says which executable runs and how to pass it" {
    run --separate-stderr unshare --pid --fork --mount-proc \
        env SUDO_UID=1 SUDO_GID=1 SUDO_USER=daemon PATH=/usr/bin "$BIN/hotwalk" record -o out.folded -- id -un
    [[ $output == daemon && $stderr == *'/usr/bin/id runs'*'sudo -E'* ]]
}

@test "the examples in docs/modes.md work, and the last one's command resumes the recording" {
    printf '%s\n' 'import time' 'def work(end):' '    while time.process_time() < end: pass' \
        'work(time.process_time() + 0.2)' 'time.sleep(0.9)' >app.py
    as_user env PATH="$BIN:/usr/bin:/bin" sh -ec "$(sed -n '/^```sh$/,/^```$/ { /^```/!p }' "$REPO/docs/modes.md")"
    [[ -s peak.html && -s profile.html && -s app.trace.json ]]
    "$HOTWALK" report profile.pb.gz -o out.folded
    assert_share out.folded ';work \(app.py\)' 0.5
    assert_that "$(total out.folded '^sleep;') == 0"
}

@test "the command cannot look into hotwalk" {
    run --separate-stderr user_sudo "$BIN/hotwalk" record -o out.folded -- sh -c 'kill -0 $PPID && echo signals
        for file in mem maps environ fd/0; do if head -c 0 <"/proc/$PPID/$file"; then echo "$file"; fi; done'
    [[ $output == signals ]]
}
