#!/usr/bin/env bats
# The check of the layers finds each kind of fault, at any depth.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p src/{base,record/deep/er,runtime/{lua,go},arch/riscv} bpf/abi
    touch src/record/recorder.h src/runtime/{lua,go}/state.h src/arch/riscv/decode.h
}

# finds FILE TEXT MESSAGE
finds() {
    echo "$2" >"$1"
    run -1 "$REPO/tests/layers.py" .
    [[ $output == "$1:1: $3"* ]] || fail "$output"
    rm "$1"
}

@test "an include against the layers, or into another's folder, is found" {
    finds src/base/a.c '#include "record/recorder.h"' 'base/ may not include'
    finds src/runtime/lua/a.c '#include "record/recorder.h"' 'runtime/ may not include'
    finds src/record/deep/er/a.c '#include "runtime/lua/state.h"' 'only runtime/lua may'
    finds src/runtime/go/a.c '#include "runtime/lua/state.h"' 'only runtime/lua may'
    finds src/record/deep/er/a.c '#include <bpf/bpf.h>' 'only kernel and count and mode may'
}

@test "the name of a runtime or an architecture is found in shared code" {
    finds src/record/deep/er/a.c 'lua_state_free(state);' 'shared code names lua'
    finds src/record/a.c 'case RULE_GO_RESUME:' 'shared code names GO'
    finds bpf/abi/a.h 'char text[] = "RISCV";' 'shared code names RISCV'
    finds src/runtime/lua/a.c 'riscv_decode(code);' 'shared code names riscv'
}

@test "tables, comments, longer words and a runtime's file for an architecture may have them" {
    echo 'RUNTIME(RUNTIME_LUA, lua)' >bpf/abi/runtimes.def
    echo 'evaluate("let go"); /* as Lua does */' >src/record/a.c
    printf '#include "arch/riscv/decode.h"\nriscv_decode(lua_code);\n' >src/runtime/lua/riscv.c
    "$REPO/tests/layers.py" .
}
