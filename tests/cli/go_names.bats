#!/usr/bin/env bats
# Go's frames against its own runtime, and layouts that are wrong on purpose.
# shellcheck disable=SC2154 # bats's run sets stderr

load common
load names
load go

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# Leaves in `expected` and `got` what the runtime and hotwalk say of FILE, a copy of ./callers.
ask_both() {
    ./callers "${@:2}" | awk '{ print length($1), $0 }' | LC_ALL=C sort -k 1,1n -k 2,2 | cut -d ' ' -f 2- >answers
    # The runtime leaves out the arguments of a generic function.
    local brackets='s/\[[^\t]*\]/[...]/g'
    cut -d ' ' -f 2- answers | sed -E "$brackets" >expected
    cut -d ' ' -f 1 answers | "$SYMBOLIZE" -il "$1" 2>messages >raw
    sed -E "$brackets" raw >got
}

# agrees [FILE]
agrees() {
    ask_both "${1:-callers}" calls
    grep -q 'main.main.*;main.outer.*;main.middle.*;main.shelf.inner' expected
    diff expected got
    ask_both "${1:-callers}"
    assert_that "$(wc -l <got) > 3000 && $(grep -c ';' got) > 300"
    sed 's/.*;//' got | diff expected -
}

# patch FILE OFFSET: overwrites it there with standard input.
patch() {
    dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# add_to_word FILE SECTION INDEX AMOUNT
add_to_word() {
    local offset=$((0x$(objdump -h "$1" | awk -v name="$2" '$2 == name { print $6 }') + 8 * $3))
    python3 -c 'import sys; sys.stdout.buffer.write(int(sys.argv[1]).to_bytes(8, "little"))' \
        $(($(od -An -td8 -j "$offset" -N 8 "$1") + $4)) | patch "$1" "$offset"
}

build_newest() {
    go_release "$NEWEST_GO" build -ldflags='-s -w' "$WORKLOADS/callers.go"
    cp callers wrong
}

# bats test_tags=both_builds
@test "the oldest and the newest Go, stripped, have the runtime's frames and lines" {
    for version in "$OLDEST_GO" "$NEWEST_GO"; do
        go_release "$version" build -ldflags='-s -w' "$WORKLOADS/callers.go"
        agrees
        [[ ! -s messages ]]
    done
}

@test "so has a PIE with cgo, from the system's linker" {
    CGO_ENABLED=1 go_release "$NEWEST_GO" build -buildmode=pie -ldflags='-s -linkmode=external' "$WORKLOADS/callers.go"
    agrees
    [[ ! -s messages ]]
}

@test "trees of inlined calls that are not where they should be cost lines, and give no wrong one" {
    local gofunc=43 shift
    build_newest
    ask_both callers
    # Inlined code keeps only its outermost function.
    sed -E '/;/s/\t.*/\t:0/' got >modest
    for shift in 4 16 -4096; do
        cp callers wrong
        add_to_word wrong .go.module "$gofunc" "$shift"
        ask_both wrong
        diff modest got
        says 'wrong is a Go program, and its tables of inlined calls have an unknown layout'
    done
}

@test "a wrong start of the code, magic number or index of functions gives offsets and a notice" {
    local damage
    build_newest
    for damage in '.go.module 22 32' '.gopclntab 0 1' '.gopclntab 8 4'; do
        cp callers wrong
        # shellcheck disable=SC2086 # three words
        add_to_word wrong $damage
        ask_both wrong
        run -1 grep -v '^\[wrong+0x' raw
        says 'wrong is a Go program, and its function tables have an unknown layout'
    done
}

@test "a Go newer than any known gets a notice, and is named if it passes the checks" {
    build_newest
    LC_ALL=C sed -i "s/go$NEWEST_GO/go1.99/g" wrong
    agrees wrong
    says "wrong is from Go 1.99, and hotwalk knows Go up to $NEWEST_GO; its tables passed every check"
}

@test "a runtime whose code does not confirm the layout of g and m gets a notice, and cut stacks" {
    need_root
    go_release "$NEWEST_GO" build "$WORKLOADS/unwind/busy.go"
    # systemstack reloads m.curg: `mov 0x30(%rax), %rbx; mov 0xb8(%rbx), %rax`. The runtime still
    # works when that becomes `mov 0x30(%rax), %rax; mov 0xb8(%rax), %rax`.
    LC_ALL=C sed -i 's/\x48\x8b\x58\x30\x48\x8b\x83\xb8\x00\x00\x00\x64/\x48\x8b\x40\x30\x48\x8b\x80\xb8\x00\x00\x00\x64/' busy
    # The collector has some 3% of the samples.
    record -F 4999 --frames user -- ./busy 0.3
    says 'busy is a Go program, and its goroutines have an unknown layout'
    assert_share out.folded '^busy;\[truncated\];runtime.systemstack;' 1 ';runtime.systemstack;.*gcDrain'
    assert_share out.folded '^busy;runtime.goexit;runtime.main;main.main;' 1 ';main.compute;main.inlinedSum'
}
