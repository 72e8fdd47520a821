# Shared by the tests of names.
# shellcheck shell=bash

SYMBOLIZE=$(dirname "$HOTWALK")/tests/symbols/symbolize
[[ -x $SYMBOLIZE ]] || fail "$SYMBOLIZE is missing; 'make test-tools' builds it"
unset DEBUGINFOD_URLS

build_id_of() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# address_of FILE SYMBOL
address_of() {
    nm "$1" | awk -v name="$2" '$3 == name { print $1 }'
}

# call_of FILE FUNCTION: the address of the first call instruction in the function.
call_of() {
    objdump -d --disassemble="$2" "$1" | awk '/\tcall/ { print $1; exit }' | tr -d :
}

# split_debug FILE DEBUG_FILE: strips the file, and leaves a debug link in it.
split_debug() {
    objcopy --only-keep-debug "$1" "$2"
    objcopy --strip-all --add-gnu-debuglink="$2" "$1"
}

# by_build_id DIR FILE: makes the folder for the file's debug file, and prints that file's path.
by_build_id() {
    local id
    id=$(build_id_of "$2")
    mkdir -p "$1/.build-id/${id:0:2}"
    echo "$1/.build-id/${id:0:2}/${id:2}.debug"
}

# names_as PATTERN ADDRESS [OPTION...] FILE. Notices are left in $stderr.
# shellcheck disable=SC2154 # bats's run sets these
names_as() {
    run -0 --separate-stderr "$SYMBOLIZE" "${@:3}" <<<"$2"
    [[ $output =~ ^$1$ ]] || fail "named '$output', not '$1'. $stderr"
}

# Records into out.folded, and leaves hotwalk's messages in the file messages.
record() {
    "$HOTWALK" record -F 999 -o out.folded "$@" 2>messages >/dev/null || fail "$(cat messages)"
}

# record_running PID [BUSY_PID]: the same for a process, until it or the busy one has used 0.1 s of
# CPU time. It needs recording.bash.
record_running() {
    start_recording -F 999 -o out.folded -p "$1" 2>messages >/dev/null
    await_cpu "${2:-$1}" 10
    stop_recording || fail "$(cat messages)"
}

# says PATTERN: the last recording's messages match.
says() {
    grep -Eq -- "$1" messages || fail "no '$1' in: $(cat messages)"
}

# lacks PATTERN: no stack of the last recording matches.
lacks() {
    ! grep -E -- "$1" out.folded || fail "a stack matches $1"
}

# contained SCRIPT: records it in new mount and PID namespaces with an empty /tmp, where the
# working folder stays in reach by relative paths.
contained() {
    record "${@:2}" -- unshare --mount --pid --fork sh -ec "mount -t tmpfs none /tmp; $1"
}
