#!/usr/bin/env bats
# Names, inlined frames and lines against llvm-symbolizer, on thousands of addresses.

load common
load names

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    g++ -O2 -gdwarf-5 -ffunction-sections -Wl,--gc-sections -o gcc5 "$WORKLOADS/inlined.cc"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    GCC5=$BATS_FILE_TMPDIR/gcc5
}

# agrees FILE COUNT [FILE_FOR_LLVM]
agrees() {
    "$REPO/tests/symbols/agree.py" "$SYMBOLIZE" "$@" >tally.json
    jq -e ".addresses >= 0.9 * $2 and .inlined >= 0.1 * $2" tally.json >/dev/null ||
        fail "too little was compared: $(<tally.json)"
}

# bats test_tags=both_builds
@test "GCC's DWARF 5, with discarded functions" {
    agrees "$GCC5" 2000
}

@test "GCC's DWARF 4, with link-time optimisation and compression" {
    g++ -O2 -gdwarf-4 -gz -flto -o prog "$WORKLOADS/inlined.cc"
    agrees prog 1000
}

@test "clang's DWARF 5, which has no .debug_aranges, beside GCC's 64-bit DWARF" {
    compile named.o named.c -c -DLIBRARY -g -gdwarf64
    clang++ -O2 -gdwarf-5 -ffunction-sections -fuse-ld=lld -o prog "$WORKLOADS/inlined.cc" named.o
    agrees prog 2000
}

@test "Rust, with v0 names in the program" {
    rustc -O -g -C symbol-mangling-version=v0 -o prog "$WORKLOADS/hashing.rs"
    agrees prog 2000
}

@test "the C library, from its separate debug file" {
    agrees "$(realpath "$(gcc -print-file-name=libc.so.6)")" 4000
}

@test "split DWARF, in .dwo files and packed into a .dwp, gives the answers of whole DWARF" {
    local cc version
    for cc in gcc clang; do
        for version in 4 5; do
            WORKLOAD_CC=$cc compile prog named.c "-gdwarf-$version" -ffunction-sections
            objdump -d -j .text prog | awk -F : '/^ +[0-9a-f]+:/ { print $1 }' >addresses
            "$SYMBOLIZE" -il prog <addresses >expected 2>/dev/null
            grep -q 'spin.*;thread_cpu_seconds' expected
            WORKLOAD_CC=$cc compile named.o named.c "-gdwarf-$version" -ffunction-sections -gsplit-dwarf -c
            "$cc" -o prog named.o
            "$SYMBOLIZE" -il prog <addresses 2>/dev/null | cmp - expected || fail "$cc $version .dwo"
            llvm-dwp -o prog.dwp named.dwo
            rm named.dwo
            "$SYMBOLIZE" -il prog <addresses 2>/dev/null | cmp - expected || fail "$cc $version .dwp"
            rm prog.dwp
        done
    done
    names_as work "$(call_of prog work)" -i prog
    # shellcheck disable=SC2154 # bats's run sets it
    [[ $stderr == *"named.dwo, which was not found"* ]]
}

@test "compression and dwz change no answer" {
    local start size method file
    read -r start size < <(objdump -h "$GCC5" | awk '$2 == ".text" { print $4, $3 }')
    seq $((0x$start)) 3 $((0x$start + 0x$size)) | xargs printf '%x\n' >addresses
    "$SYMBOLIZE" -il "$GCC5" <addresses >expected 2>/dev/null
    grep -q 'words::Index::add.*;words::(anonymous namespace)::mix' expected
    for method in zlib zlib-gnu zstd; do
        mkdir "$method"
        objcopy --compress-debug-sections="$method" "$GCC5" "$method/gcc5"
    done
    mkdir dwz
    cp "$GCC5" dwz/gcc5
    cp "$GCC5" twin
    dwz -m "$PWD/shared.dwz" dwz/gcc5 twin
    objcopy --compress-debug-sections=zlib shared.dwz
    for file in */gcc5; do
        "$SYMBOLIZE" -il "$file" <addresses 2>/dev/null | cmp - expected || fail "$file differs"
    done
}
