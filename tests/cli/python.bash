# Shared by the tests of Python.
# shellcheck shell=bash disable=SC2034

SCRIPTS=$WORKLOADS/python
DEBIAN=/usr/bin/python3

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    unset SUDO_UID # or commands would run as a user who cannot write here
    export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$SCRIPTS EXPECTED=$PWD/expected
}

teardown() {
    stop_background
}

# Sets $prefix and $python to one of the interpreters from tests/setup/pythons.
use_version() {
    prefix=$REPO/build/pythons/$1
    python=$prefix/bin/python3
    [[ -e $prefix/installed ]] || skip_outside_ci "Python $1 is not installed; it needs micromamba"
}

# The ring holds all of a run, so that a busy machine loses nothing.
record() {
    "$HOTWALK" record --ring-size 64M -o profile.pb.gz -o all.folded "$@"
}

# -X perf and -X perf_jit leave a file in /tmp for each process of the last recording.
remove_perf_maps() {
    local pid
    for pid in $("$HOTWALK" report profile.pb.gz --show-ids -f folded | cut -d ';' -f 1 | sort -u |
        sed 's/.*\[\([0-9]*\)\]$/\1/'); do
        rm -f "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump"
    done
}

# show FILE [SHAPING...]
show() {
    "$HOTWALK" report profile.pb.gz -o "$@"
}

# A sample can catch the interpreter halfway through a call, so a few may be marked as truncated.
assert_mostly_whole() {
    assert_share all.folded '^[^;]*;([^[]|\[[^t])' 0.97
}
