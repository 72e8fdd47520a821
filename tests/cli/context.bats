#!/usr/bin/env bats
# ContextVars and the names of asyncio's tasks as labels.
# shellcheck disable=SC2154 # use_version sets $python, and bats's run $stderr

load common
load python
load context

# record_scene SCENE [OPTION...]
record_scene() {
    record -F 2000 --context-var request "${@:2}" -- "$python" "$SCRIPTS/context.py" "$1" 2>notices
    with_labels >labelled
}

check_values() {
    record_scene values --context-var größe --context-var pid --context-var request77
    local number=0 value
    for value in plain café 日本 🔥 raw 0 -7 1267650600228229401496703205376 '<int>' True False None \
        0.1 3.0 01234567-89ab-cdef-0fed-cba987654321 '<Tenant>' red 'a?b?[2J?' \
        "$(printf 'x%.0s' {1..256})…" -; do
        [[ $(values_of labelled request "job_${number}[^0-9]") == "$value" ]] ||
            fail "$value is $(values_of labelled request "job_${number}[^0-9]")"
        number=$((number + 1))
    done
    [[ $(values_of labelled größe job_) == L && $(values_of labelled request77 job_) == 77 ]]
    [[ $(values_of labelled program.pid job_) == forged && $(values_of labelled pid job_) != *forged* ]]
    grep -q "context-var pid is the label 'program.pid'" notices
    [[ $(values_of labelled task ';unnamed') == Task-1 && $(values_of labelled task job_) == - ]]
}

check_version() {
    use_version "$1"
    check_values
    record_scene tasks
    assert_own_labels labelled request r 100
    assert_own_labels labelled task t 100
}

@test "3.8 gives each value its text, and 1,000 tasks their own labels" { check_version 3.8; }
@test "3.9 does" { check_version 3.9; }
@test "3.10 does" { check_version 3.10; }
@test "3.11 does" { check_version 3.11; }
@test "3.12 does" { check_version 3.12; }
@test "3.13 does" { check_version 3.13; }
@test "3.13t does" { check_version 3.13t; }
@test "3.14 does" { check_version 3.14; }
@test "3.14t does" { check_version 3.14t; }
@test "3.15 does" { check_version 3.15; }
