#!/usr/bin/env bats
# An interpreter whose layout is unknown or wrong gets native frames, and one notice with the cause.
# shellcheck disable=SC2154 # use_version sets $python and $prefix

load common
load python

# copy_python VERSION
copy_python() {
    use_version "$1"
    cp "$python" python3
    export PYTHONHOME=$prefix
}

# alter SYMBOL OFFSET FORMAT DELTA
alter() {
    "$DEBIAN" -E "$SCRIPTS/alter.py" python3 "$@"
}

# assert_notice PATTERN
assert_notice() {
    record -- sh -c "for _ in 1 2; do LD_LIBRARY_PATH=$prefix/lib ./python3 -c 'import spin; spin.spin(0.05)'; done" 2>messages
    [[ $(grep -c 'native frames only' messages) -eq 1 && $(<messages) =~ $1 ]] || fail "$(<messages)"
    assert_that "$(total all.folded '\.py\)') == 0"
    assert_that "$(total all.folded 'Py_RunMain.*_PyEval_EvalFrameDefault') >= 75" "(of 100 ms)"
    assert_mostly_whole
}

@test "an unknown version" {
    copy_python 3.15
    alter Py_Version 2 B 84
    assert_notice 'Python 3\.99\..*this version is not supported; .* 3\.8 to 3\.15'
}

@test "the JIT of an unknown version gets no advice that is meant for node or Java" {
    copy_python 3.15
    alter Py_Version 2 B 84
    PYTHON_JIT=1 LD_LIBRARY_PATH=$prefix/lib record -- ./python3 "$SCRIPTS/hot_loops.py" outer 2>messages
    assert_share all.folded '\[jit\]' 0.3
    [[ $(<messages) == *PYTHON_JIT=0* && ! $(<messages) =~ node|Java ]] || fail "$(<messages)"
}

@test "a beta" {
    copy_python 3.15
    alter Py_Version 0 B -63
    assert_notice 'Python 3\.15\.[0-9]+b1 .*an alpha or a beta'
}

@test "a published offset that differs" {
    copy_python 3.15
    local place
    place=$(awk '/fixed.minor = 15/ { found = 1 } found && /checked.code_name/ { print $3 + 0; exit }' \
        "$REPO/src/runtime/python/layouts.inc")
    alter _PyRuntime "$place" Q -8
    assert_notice 'its _Py_DebugOffsets shows other structures.*standard build'
}

@test "a type of another size, in a version that publishes no offsets" {
    copy_python 3.10
    alter PyFrame_Type 32 Q 16
    assert_notice 'its PyFrame_Type shows other structures'
}
