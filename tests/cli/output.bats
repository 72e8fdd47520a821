#!/usr/bin/env bats
# Where outputs go, and that no failure costs a file.

load common

NOBODY=65534

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    umask 022
    echo 'app;main 3' >in.folded
    mkdir out
}

teardown() {
    stop_background
}

report() {
    "$HOTWALK" report in.folded "$@"
}

report_under_sudo() {
    SUDO_UID=$NOBODY SUDO_GID=$NOBODY SUDO_USER=nobody report "$@"
}

many_stacks() {
    seq -f 'app;function_%g 1' 20000 >in.folded
}

@test "the name gives the format, and -f covers what it cannot" {
    report -o out/a.txt -o out/b.pprof -o - -o out/table -f top >out/stdout
    cmp in.folded out/a.txt
    gzip -t out/b.pprof
    grep -q Function out/table
    cmp out/table out/stdout
    report -f tree -o out/a.txt
    grep -q 'Call tree' out/a.txt
    report -o - | cmp - in.folded
}

@test "outputs that cannot work are refused first, and leave nothing" {
    ln -s a.folded out/link.folded
    ln -s loop.folded out/loop.folded
    refuses 2 'cannot tell the format of out/a.png' report -o out/a.folded -o out/a.png
    refuses 2 'the same file' report -o out/a.folded -o ./out/../out/a.folded
    refuses 2 'the same file' report -o out/a.folded -o out/link.folded
    refuses 2 'the same file' report -o - -o /dev/stdout
    refuses 2 'fits none' report -o out/a.folded -o out/b.pprof -f top
    refuses 2 'create the folder' report -o out/no/a.folded
    refuses 2 'give the name of a file' report -o out -f top
    refuses 2 'Too many levels' report -o out/loop.folded
    [[ $(ls -A out) == $'link.folded\nloop.folded' ]]
}

@test "pprof is not written to a terminal" {
    run -2 script -qec "'$HOTWALK' report in.folded -f pprof" /dev/null
    [[ $output == *"would garble the terminal"* ]]
}

@test "a file keeps its mode, and a link stays a link" {
    install -m 600 /dev/null out/real
    ln -s real out/link.folded
    report -o out/link.folded
    [[ -L out/link.folded && $(stat -c %a out/real) == 600 ]]
    cmp in.folded out/real
}

@test "devices, descriptors and FIFOs are written in place" {
    echo before >out/log
    report -o /dev/stdout -o /dev/null >>out/log
    report -o /dev/fd/5 5>>out/log
    [[ $(<out/log) == $'before\napp;main 3\napp;main 3' && -c /dev/null ]]
    mkfifo out/fifo.folded
    background report -o out/fifo.folded
    cmp in.folded out/fifo.folded
    [[ -p out/fifo.folded ]]
}

@test "a reader that leaves early is no error, and costs no other output" {
    many_stacks
    { report -o - -o out/a.folded 2>stderr && touch succeeded; } | head -n 1
    [[ -e succeeded && ! -s stderr && $(wc -l <out/a.folded) == 20000 ]]
}

@test "a failed write is an error, and costs no other output" {
    refuses 2 'cannot write /dev/full: No space' report -o /dev/full -o out/a.folded
    cmp in.folded out/a.folded
}

@test "the limit on file size leaves the old file whole" {
    many_stacks
    echo old >out/a.folded
    refuses 2 'ulimit -f' prlimit --fsize=4096 "$HOTWALK" report in.folded -o out/a.folded
    [[ $(ls -A out) == a.folded && $(<out/a.folded) == old ]]
}

@test "a full disk leaves the old file whole" {
    need_root
    many_stacks
    # shellcheck disable=SC2016 # the inner shell expands these
    run -0 unshare -m sh -c 'mount -t tmpfs -o size=64k none out && echo old >out/a.folded
        "$HOTWALK" report in.folded -o out/a.folded; echo "$? $(ls -A out) $(cat out/a.folded)"'
    [[ ${lines[0]} == *"No space left"* && ${lines[1]} == '2 a.folded old' ]]
}

@test "a file that is a mount point is written too" {
    need_root
    touch mounted out/a.folded
    # shellcheck disable=SC2016 # the inner shell expands this
    unshare -m sh -c 'mount --bind mounted out/a.folded && "$HOTWALK" report in.folded -o out/a.folded'
    cmp in.folded mounted
    [[ $(ls -A out) == a.folded ]]
}

@test "a path through /proc leads where the kernel would lead" {
    need_root
    background unshare -m sh -c 'mount -t tmpfs none out && touch ready && exec sleep 100'
    inside=/proc/$!/root$PWD/out/a.folded
    wait_until test -e ready
    report -o "$inside"
    cmp in.folded "$inside"
    [[ -z $(ls -A out) ]]
}

@test "SIGKILL leaves the old file whole and no litter" {
    echo old >out/a.folded
    mkfifo input
    background "$HOTWALK" report input -o out/a.folded -o out/b.folded
    exec 5>input # returns once hotwalk, with its outputs open, waits for input
    stop_background
    exec 5>&-
    [[ $(ls -A out) == a.folded && $(<out/a.folded) == old ]]
}

@test "under sudo the invoking user owns the file, also in a folder of root's" {
    need_root
    chmod 755 .
    chown $NOBODY out
    mkdir -m 700 private
    report_under_sudo -o out/a.folded -o private/a.folded
    [[ $(stat -c %u:%g out/a.folded private/a.folded | uniq) == "$NOBODY:$NOBODY" ]]
}

@test "under sudo a user's link does not lend root's rights" {
    need_root
    chmod 755 .
    mkdir private out/inner
    echo secret >private/a.folded
    ln -s ../private/a.folded out/file.folded
    ln -s ../private out/folder
    chown -h $NOBODY out out/file.folded out/folder
    for path in out/file.folded out/folder/a.folded out/folder/new.folded out/inner/new.folded; do
        refuses 2 'Permission denied' report_under_sudo -o "$path"
    done
    [[ $(ls -A private) == a.folded && $(<private/a.folded) == secret ]]
}

@test "what another user has put into a shared folder does not get the profile" {
    need_root
    chmod 755 . && chmod 1777 out
    mkfifo -m 666 out/fifo.folded
    install -m 666 /dev/null out/file.folded
    chown 1234 out/fifo.folded out/file.folded
    exec 5<>out/fifo.folded
    refuses 2 'Permission denied' report -o out/fifo.folded
    refuses 2 'Permission denied' report_under_sudo -o out/fifo.folded
    report -o out/file.folded
    [[ $(stat -c %u:%a out/file.folded) == 0:644 ]]
}

@test "a recording that reaches none of its outputs is kept aside" {
    need_root
    # shellcheck disable=SC2016 # for the command
    TMPDIR=$PWD/out run -125 "$HOTWALK" record -o /dev/full -- \
        sh -c 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done'
    [[ $output =~ kept\ in\ ([^[:space:]]*) ]]
    "$HOTWALK" report "${BASH_REMATCH[1]}" -f folded | grep -q '^sh;'
}

@test "a metric or label that a recording will lack is refused before it starts" {
    refuses 125 "no metric 'wall'" "$HOTWALK" record --metric wall -- touch out/ran
    refuses 125 'did you mean thread' "$HOTWALK" record --where thred=io -- touch out/ran
    [[ ! -e out/ran ]]
}

@test "a label that the program might have set, but did not, fails and costs no recording" {
    need_root
    # shellcheck disable=SC2016 # for the command
    TMPDIR=$PWD/out run -125 "$HOTWALK" record --where status=200 -o out/p.pb.gz -- \
        sh -c 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done'
    [[ $output =~ no\ sample\ has\ the\ label\ \'status\'.*kept\ in\ ([^[:space:]]*) ]]
    "$HOTWALK" report "${BASH_REMATCH[1]}" -f folded | grep -q '^sh;'
    run -125 "$HOTWALK" record --paused --where tenant=a -o out/p.pb.gz -- true
    [[ ! -e out/p.pb.gz ]]
}
