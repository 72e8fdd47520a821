#!/usr/bin/env bats
# Stacks that are not where or what the program's own calls left them: switched, generated, probed.

load common

START='^[^;]*;_start;([^;]*libc[^;]*;)+main;'
THREAD='^[^;]*;(_*clone3?;start_thread;|([^;]*libc[^;]*;)+)'

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

record() {
    "$HOTWALK" record --no-inline --frames user -o out.folded --stats stats.json "$@" 2>log ||
        fail "$(<log)"
}

# Leaves the folder in $prefix.
need_compiler() {
    prefix=$REPO/build/compilers/$1
    [[ -e $prefix/installed ]] || skip_outside_ci "needs $1; run tests/setup/compilers"
}

# repeated COUNT TEXT
repeated() {
    local i
    for ((i = 0; i < $1; i++)); do printf %s "$2"; done
}

@test "OCaml 5 is whole in C, in the collector, under effect handlers, in callbacks and in domains" {
    need_compiler ocaml
    cp "$WORKLOADS"/unwind/fibers* .
    OCAMLLIB=$prefix/lib/ocaml PATH=$PATH:$prefix/bin CONDA_OCAML_CC=gcc CONDA_OCAML_AS=as \
        CONDA_OCAML_MKEXE=gcc "$prefix/bin/ocamlopt" -g fibers_stubs.c fibers.ml -o fibers
    record -F 2999 --ring-size 64M -- ./fibers
    sed -Ei 's/;Fibers\.([a-z_]*[a-z])_[0-9]+/;\1/g; s/caml_callback[a-z_]*;//g' out.folded
    local entry="${START}(caml_[a-z_]*;)+[^;]*entry;" place leaf
    local places=(
        "${entry}plain;work;"
        "$entry$(repeated 3 'handled;caml_runstack;body;')work;"
        "$entry$(repeated 20 'called_back;caml_c_call;through_c;caml_start_program;')called_back;work;"
        "${THREAD}domain_thread_func;caml_start_program;[^;]*;in_domain;work;"
    )
    for leaf in 'compute$' 'in_c$' 'allocate;.*caml_call_gc;'; do
        assert_share out.folded "($(IFS='|' && echo "${places[*]}"))$leaf" 0.95 ";$leaf"
        for place in "${places[@]}"; do
            assert_that "$(total out.folded "$place$leaf") > 0" "($place$leaf)"
        done
    done
}

# learns PATTERN: the first samples beyond a switch are cut, for as long as hotwalk takes to read
# one. All the others match, and a quarter of the 400 at least.
learns() {
    assert_share out.folded "$1|^switches;\\[truncated\\];" 1 ';spin'
    assert_that "$(total out.folded "$1") >= 100 &&
        $(total out.folded '\[truncated\].*;spin') <= $(jq .truncated_by_reason.stack_switched stats.json)"
}

@test "a hand-written switch leads back through each earlier stack, however it keeps its place" {
    compile switches unwind/switches.c -pthread
    for kind in by_frame_pointer by_register by_saved_word; do
        record -- ./switches $kind
        learns "${START}start;$(repeated 3 "hop;$kind;")hop;spin"
    done
    record -- ./switches by_register thread
    learns "${THREAD}start;$(repeated 3 'hop;by_register;')hop;spin"
}

# Fills that BPF map of a process with made-up keys.
fill_map() {
    local ids id map key zeros
    ids=$(cat "/proc/$1/fdinfo/"* 2>/dev/null | awk '$1 == "map_id:" { print $2 }' | sort -u)
    for id in $ids; do
        map=$(run_bpftool -j map show id "$id")
        [[ $(jq -r .name <<<"$map") != "$2" ]] || break
    done
    zeros=$(repeated "$(jq .bytes_value <<<"$map")" ' 0')
    for ((key = 0; key < $(jq .max_entries <<<"$map"); key++)); do
        echo "map update id $id key 0 0 0 0 0 $((key / 256)) $((key % 256)) 255 value$zeros"
    done | run_bpftool batch file -
}

@test "a switch is learnt when earlier programs have filled the table of switches" {
    compile switches unwind/switches.c -pthread
    mkfifo go
    background "$HOTWALK" record --no-inline --frames user -o out.folded --stats stats.json -- \
        sh -c 'echo; read -r _ <go; exec ./switches by_register' >started
    local recorder=$!
    wait_until test -s started
    fill_map "$recorder" stack_switches
    echo >go
    wait "$recorder"
    learns "${START}start;$(repeated 3 'hop;by_register;')hop;spin"
}

@test "a handler whose signal stack is disarmed leads to the interrupted function" {
    compile switches unwind/switches.c -pthread
    record -- ./switches disarmed
    learns "${START}start;disarmed;.*;handler;spin"
}

@test "a switch that cannot be followed is named as the cause" {
    compile switches unwind/switches.c -pthread
    record -- ./switches by_sum
    assert_share out.folded '^switches;\[truncated\];by_sum;hop;spin' 1 ';spin'
    (($(jq .truncated_by_reason.stack_switched stats.json) >= $(total out.folded ';spin')))
    grep -q 'the program switches stacks' log
}

@test "numba's code leads from libm, through each compiled call, to the Python that called it" {
    need_compiler numba
    record --frames all -- "$prefix/bin/python" "$WORKLOADS/unwind/compiled.py"
    # Four calls of the function, and the wrapper that unpacks its arguments.
    assert_share out.folded \
        "^python;_start;.*<module> [^;]*;drive [^;]*;[^[]*$(repeated 5 '\[jit\];')[^;[]*pow" 0.97 '\[jit\];[^;]*pow'
}

@test "generated code skips no caller, though the frame pointer is a caller's" {
    compile generated unwind/generated.c -fno-omit-frame-pointer
    record -- ./generated returns
    assert_share out.folded "${START}enter;\\[jit\\];\\[jit\\];work;spin" 0.97 ';spin'
    record -- ./generated never_returns
    assert_share out.folded '^generated;\[truncated\];\[jit\];work;spin' 1 ';spin'
}

@test "another tracer's uprobes and uretprobes cut no stack" {
    compile probed unwind/probed.c
    record -F 2999 -- ./probed
    for function in stepped emulated short_no_op long_no_op; do
        assert_share out.folded "${START}call_often;$function\$" 0.97 ";$function"
    done
    assert_share out.folded "${START}$(repeated 5 'nested;')spin" 1 ';spin'
    # What remains fell between the kernel's replacing a return address and its listing it.
    assert_share out.folded "$START" 0.97 ';(call_often|returns|\[)'
    (($(jq '.truncated_by_reason | .file_unreadable + .no_mapping' stats.json) == 0))
}

@test "nor do they in the other modes" {
    compile probed unwind/probed.c
    record --mode wall -- ./probed
    assert_share out.folded "${START}$(repeated 5 'nested;')rest;" 1 ';rest;'
    record --mode memory -- ./probed
    assert_share out.folded "${START}$(repeated 5 'nested;')touch" 1 ';touch'
}
