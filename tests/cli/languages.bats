#!/usr/bin/env bats
# The names of each compiler's functions, and of C functions that look like them.

load common
load names

LOOKALIKES=(uv__run camlFoo__bar_12 __table_MOD_size _Dispatch _D3Draw _ada_boost)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    SOURCES=$WORKLOADS/languages
}

# Leaves the frames of all the file's instructions in `names`, each stack once.
name_all() {
    objdump -d -j .text "$1" | awk -F : '/^ +[0-9a-f]+:/ { print $1 }' |
        "$SYMBOLIZE" -i "$1" 2>/dev/null | sort -u >names
}

has_names() {
    local name
    for name in "$@"; do
        grep -qxF -- "$name" names || fail "no $name among: $(grep -v '^\[' names)" || return
    done
}

# named_alike FILE INLINED_STACK NAME...: the names hold with debug info and without.
named_alike() {
    name_all "$1"
    has_names "${@:2}"
    strip --strip-debug "$1"
    name_all "$1"
    has_names "${@:3}"
}

@test "D" {
    gdc -O2 -g -o prog "$SOURCES/basket.d"
    named_alike prog 'basket.Basket.fill;basket.Basket.weigh' basket.Basket.fill 'basket.twice!(long).twice' 'D main'
}

@test "Fortran's modules" {
    gfortran -O2 -g -fno-inline-functions -o prog "$SOURCES/basket.f90"
    named_alike prog 'basket::fill;basket::weigh' basket::fill
}

@test "Ada, beside C functions that look like it" {
    compile lookalikes.o languages/lookalikes.c -c -g
    gnatmake -q -O2 -g -o prog "$SOURCES/basket.adb" -largs lookalikes.o
    named_alike prog 'basket.goods.fill;basket.goods.weigh' basket basket.goods.fill "${LOOKALIKES[@]}"
}

@test "Ada's stripped library" {
    local library
    library=$(realpath "$(gcc -print-file-name="libgnat-$(gcc -dumpversion).so")")
    names_as 'ada\.text_io\.put_line' "$(nm -D "$library" | awk '$3 == "ada__text_io__put_line__2" { print $1 }')" "$library"
}

@test "OCaml and gccgo, beside C functions that look like them" {
    compile prog languages/labels.c -shared -g "$SOURCES/lookalikes.c"
    name_all prog
    has_names 'Basket.+!_81' Stdlib.List.map_12 main.cold main.fill "${LOOKALIKES[@]}"
}

@test "in a file of C alone, every name stays" {
    compile prog languages/lookalikes.c -shared -g
    named_alike prog uv__run "${LOOKALIKES[@]}"
}
