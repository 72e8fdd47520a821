# Shared by the tests of clients/.
# shellcheck shell=bash disable=SC2034

SCENES=$WORKLOADS/clients/scenes.py

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    unset SUDO_UID
    export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$REPO/clients/python:$WORKLOADS/clients
}

teardown() {
    stop_background
}

record() {
    "$HOTWALK" record -F 999 --ring-size 64M -o profile.pb.gz "$@"
}

folded() {
    "$HOTWALK" report profile.pb.gz -f folded "$@"
}

# assert_labelled KEY FUNCTION VALUE [OPTION...]: the function has samples, and each has that value,
# or for "" lacks the key.
assert_labelled() {
    local found
    found=$(folded --group-by "$1" "${@:4}" | grep -E ";$2[; ]" |
        sed -E "s/^[^;]*;$1=([^;]*);.*/=\\1/; t; s/.*/=/" | sort -u)
    [[ $found == "=$3" ]] || fail "$2 has $1 '$found', not '=$3'"
}

# events FILTER: what jq makes of the events of the profile's trace.
events() {
    "$HOTWALK" report profile.pb.gz -f trace | jq -c "[.traceEvents[] | $1]"
}

# Each span's name, and how many there are, as "a=1 b=2".
span_counts() {
    events 'select(.ph == "b") | .name' | jq -r 'group_by(.) | map("\(.[0])=\(length)") | join(" ")'
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', not '$2'"
}
