#!/usr/bin/env bats
# Walkers are loaded when they are needed, and early wherever that can be known.
# shellcheck disable=SC2154,SC2317 # start_recording sets $recorder, and against_clock calls `measure`

load common
load recording
load python

# Prints the types of the BPF programs that a process holds, one a line.
program_types_of() {
    cat "/proc/$1/fdinfo/"* 2>/dev/null | awk '$1 == "prog_type:" { print $2 }'
}

# The tick is of type 7, and so is each walker that it calls.
walkers_of() {
    echo $(($(program_types_of "$1" | grep -cx 7) - 1))
}

has_walker() {
    (($(walkers_of "$1") > 0))
}

# Sets $walkers to the number that are loaded once the command has printed a line.
count_walkers_under() {
    rm -f started
    background "$HOTWALK" record -o out.folded -- "$@" >started
    recorder=$!
    wait_until test -s started
    walkers=$(walkers_of "$recorder")
    kill -TERM "$recorder"
    wait "$recorder" || true
}

@test "a native command loads no walker, a script its own, and a shell all" {
    compile idle record/idle.c
    count_walkers_under ./idle
    assert_that "$walkers == 0"
    printf '#! %s -u\nimport time\nprint()\ntime.sleep(60)\n' "$DEBIAN" >script
    chmod +x script
    count_walkers_under ./script
    assert_that "$walkers == 1"
    count_walkers_under sh -c 'exec ./idle'
    assert_that "$walkers == $(grep -c '^WALKER' "$REPO/bpf/abi/walkers.def")"
}

@test "a running process loads all walkers only if it has started processes before" {
    count_walkers_of_shell() {
        rm -f started
        background bash -c "$1; echo; kill -STOP \$\$" >started
        local shell=$!
        wait_until test -s started
        start_recording -o out.folded -p "$shell"
        walkers=$(walkers_of "$recorder")
        kill -TERM "$recorder"
        wait "$recorder" || true
        pkill -KILL -P "$shell" || true
        kill -KILL "$shell"
    }
    count_walkers_of_shell :
    assert_that "$walkers == 0"
    for earlier in /bin/true 'sleep 60 & :'; do
        count_walkers_of_shell "$earlier"
        assert_that "$walkers == $(grep -c '^WALKER' "$REPO/bpf/abi/walkers.def")"
    done
}

@test "a script of 100 ms keeps its frames when make or a shell starts it" {
    local script="$DEBIAN -S -c 'import spin; spin.spin(0.1)'"
    printf 'all:\n\t%s\n' "$script" >Makefile
    record -- make -s
    assert_that "$(total all.folded ';<module> \(<string>\);spin \(') >= 75"
    record -- sh -c "$script; true"
    assert_that "$(total all.folded ';<module> \(<string>\);spin \(') >= 75"
}

# Nothing announces what that program executes.
@test "the samples that a late walker missed are counted, and later ones have their frames" {
    compile idle record/idle.c
    background "$HOTWALK" record --ring-size 64M -o all.folded --stats stats.json -- \
        ./idle "$DEBIAN" -c '
import os, spin, time
spin.spin(0.1)
open("spun", "w").close()
while not os.path.exists("loaded"): time.sleep(0.01)
def later(): spin.spin(0.1)
later()' >started
    recorder=$!
    wait_until test -s started
    kill -STOP "$recorder"
    kill -USR1 "$(<started)"
    wait_until test -e spun
    kill -CONT "$recorder"
    wait_until has_walker "$recorder"
    touch loaded
    wait "$recorder"
    assert_that "$(stat_of .truncated_by_reason.walker_not_loaded) >= 30" "$(<stats.json)"
    assert_that "$(total all.folded ';later \(<string>\);spin ') >= 30"
}

@test "the time for which a command is held while its walkers load is no part of its wall time" {
    measure() {
        "$HOTWALK" record --mode wall --where state=sleeping -o out.folded -- sh -c 'exec sleep 0.3'
    }
    # shellcheck disable=SC2016 # against_clock expands it
    against_clock measure 'assert_near "$(total out.folded)" 300000 0.15'
}
