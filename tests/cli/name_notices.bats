#!/usr/bin/env bats
# Each notice about a file's names, on its own cause and on the nearest other.
# shellcheck disable=SC2154 # bats's run sets stderr

load common
load names

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile prog named.c -g
    compile other named.c -g -DHOT=other_name
    local flags=(-fno-optimize-sibling-calls -L. "-Wl,-rpath,$PWD")
    compile libinner.so library_user.c -DINNER -shared -fPIC
    compile libouter.so library_user.c -DOUTER -shared -fPIC -s "${flags[@]}" -linner
    compile user library_user.c -s "${flags[@]}" -louter -linner
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{prog,other,user} .
    CALL=$(call_of prog work)
}

# notice PATTERN: the last names_as gave one notice, which matches.
notice() {
    [[ ${#stderr_lines[@]} == 1 && $stderr =~ $1 ]] || fail "expected '$1', got: $stderr"
}

# overwrite FILE SECTION OFFSET: with standard input.
overwrite() {
    dd of="$1" bs=1 conv=notrunc status=none \
        seek=$((0x$(objdump -h "$1" | awk -v name="$2" '$2 == name { print $6 }') + $3))
}

@test "the library that ran is named, and not the program that called" {
    need_root
    record -- ./user 0.1 0 0.3
    says 'libouter.so lacks symbols'
    record -- ./user 0 0.2 0
    says 'libouter.so lacks symbols'
}

@test "the program is named when only its own frames lack names" {
    need_root
    record -- ./user 0 0 0.2
    says '/user lacks symbols'
}

@test "a sound file, and one without debug info, get no notice" {
    names_as 'work;inlined' "$CALL" -i prog
    [[ -z $stderr ]]
    strip --strip-debug prog
    names_as work "$CALL" -i prog
    [[ -z $stderr ]]
}

@test "a debug file is told as missing, as another build's, or as cut short" {
    split_debug prog prog.debug
    truncate -s -2000 prog.debug
    names_as '\[prog.*' "$CALL" -i prog
    notice 'the debug info in .*/prog.debug is damaged'
    objcopy --only-keep-debug other prog.debug
    names_as '\[prog.*' "$CALL" -i prog
    notice 'prog lacks symbols, and .*/prog.debug is from another build'
    rm prog.debug
    names_as '\[prog.*' "$CALL" -i prog
    notice 'prog lacks symbols, so .*build it without stripping'
}

@test "another build's debug file costs a program with symbols only its inlined frames" {
    objcopy --only-keep-debug other prog.debug
    objcopy --strip-debug --add-gnu-debuglink=prog.debug prog
    names_as work "$CALL" -i prog
    notice 'prog lacks inlined frames, since .*/prog.debug is from another build'
    names_as work "$CALL" prog
    [[ -z $stderr ]]
}

@test "a .dwo or dwz file is told as missing, or as another build's" {
    cp prog twin
    cp other other_twin
    dwz -m "$PWD/shared.dwz" prog twin
    dwz -m "$PWD/shared.dwz" other other_twin
    names_as 'work.*' "$CALL" -i prog
    notice 'shared.dwz is from another build'
    rm shared.dwz
    names_as 'work.*' "$CALL" -i prog
    notice 'shared.dwz, which was not found'

    compile named.o named.c -g -gsplit-dwarf -c
    gcc -o prog named.o
    compile named.o named.c -g -gsplit-dwarf -c -DHOT=other_name
    names_as work "$(call_of prog work)" -i prog
    notice 'named.dwo is from another build'
}

@test "damaged debug info is told as that, and gives no line" {
    cp prog sound
    head -c 200 /dev/zero | tr '\0' '\377' | overwrite prog .debug_info 100
    names_as $'work\t:0' "$CALL" -il prog
    notice 'the debug info in .*/prog is damaged'
    objcopy --compress-debug-sections=zlib sound prog
    head -c 40 /dev/zero | tr '\0' '\377' | overwrite prog .debug_info 26
    names_as $'work\t:0' "$CALL" -il prog
    notice 'the debug info in .*/prog is damaged'
}

@test "sound debug info beyond the memory budget is told as that, and the option gets it read" {
    need_root
    objcopy --dump-section .debug_str=texts prog
    head -c 20M /dev/zero >>texts
    objcopy --update-section .debug_str=texts prog large
    objcopy --compress-debug-sections=zstd large prog
    record -- ./prog 0.1
    lacks ';inlined;'
    says 'prog lacks .* need more memory than the 8 MiB allowed; raise that with --symbol-budget 4,'
    record --symbol-budget 4 -- ./prog 0.1
    assert_share out.folded ';work;inlined;hot;spin' 1 ';spin'
    run -1 grep 'prog lacks' messages
}

@test "every command that records has --symbol-budget" {
    for command in record compare top serve; do
        refuses 2 'symbol-budget.*1024' "$HOTWALK" "$command" --symbol-budget 0
    done
}
