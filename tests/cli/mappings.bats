#!/usr/bin/env bats
# Programs that move their code, or map a great deal of it.

load common
load names
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile own moved_text.c
    compile joined moved_text.c -Wl,-z,noseparate-code
    compile libwork.so moved_text.c -DLIBRARY -shared -fPIC
    compile user moved_text.c -DUSES_LIBRARY -L. -lwork "-Wl,-rpath,$PWD"
    compile remapping remapping.c
    compile catch_up.so catch_up.c -shared -fPIC
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/* .
}

teardown() {
    stop_background
}

# Code that is only a caller, and mappings whose records were lost, are read from the living process.
KEPT_ALIVE=(env LD_PRELOAD=./catch_up.so)

MOVES=('own over' 'own mremap' 'own memfd' 'joined memfd' 'user over' 'user memfd')

# bats test_tags=both_builds
@test "a command's code keeps its names and callers when it is copied to other memory" {
    local move
    for move in "${MOVES[@]}"; do
        # shellcheck disable=SC2086 # two words
        record -- "${KEPT_ALIVE[@]}" ./$move 0.1
        assert_share out.folded '^[a-z]*;_start;.*;main;work;churn' 0.7 "^${move% *};"
        lacks '\[jit|memfd:'
    done
}

@test "so does that of a process that copied it before the recording" {
    local move
    for move in "${MOVES[@]}"; do
        rm -f ready
        # shellcheck disable=SC2086 # two words
        background ./$move 60
        local pid=$!
        wait_until test -e ready
        record_running "$pid"
        stop_background
        assert_share out.folded '^[a-z]*;_start;.*;main;work;churn' 0.9
    done
}

@test "copied code that is only ever a caller is recognised too" {
    record --mode wall -- ./user over 0.5 sleep
    assert_share out.folded '^user;_start;.*;main;work;usleep' 1 nanosleep
}

@test "node's code is named on large pages" {
    record -- node --use-largepages=on -e 'while (process.cpuUsage().user < 3e5) JSON.stringify(process.versions)'
    assert_share out.folded '^node;_start;.*node::Start.*JsonStringif' 0.9 JsonStringif
}

@test "code that is copied to another address keeps its names and callers" {
    record -- "${KEPT_ALIVE[@]}" ./own elsewhere 0.2
    assert_share out.folded '^own;_start;.*;main;run_elsewhere;churn' 0.7 '^own;'
    lacks '\[jit'
}

@test "node's builtins are named and unwound, on large pages or not" {
    local pages
    [[ $(nm "$(command -v node)" 2>/dev/null | grep -c ' Builtins_') != 0 ]] ||
        skip_outside_ci "needs a node with its symbols, which Debian's build lacks"
    cat >script.js <<'END'
const source = 'class A { constructor() { this.text = JSON.stringify({ a: [1] }); } }; new A().text.length';
for (let i = 0; process.cpuUsage().user < 1e6; i++) eval(source + '+' + i);
END
    for pages in on off; do
        # Some 0.4% are cut, and it takes thousands of samples to tell that from 1%.
        record -F 9999 -- node "--use-largepages=$pages" --perf-basic-prof script.js
        assert_share out.folded '^node;_start;' 0.99 '^node;.*Builtins_'
        # While the copy is being made, its callers lie in memory that holds no code yet.
        grep -v MoveTextRegionToLargePages out.folded >moved.folded
        assert_that "$(total moved.folded '\[jit\]') <= $(total moved.folded '^node') / 100"
    done
}

@test "generated code never gets the names of the unloaded library whose place it takes" {
    local how
    for how in mmap mremap; do
        record -- "${KEPT_ALIVE[@]}" ./remapping replace ./libwork.so "$how"
        assert_share out.folded ';main;use_library;work;churn' 1 'churn'
        assert_split "$(total out.folded churn)" "$(total out.folded '^remapping;_start;.*;main;\[jit\]')" 0.5
    done
}

@test "generated code that mremap has moved keeps its callers" {
    record -- "${KEPT_ALIVE[@]}" ./remapping move
    assert_share out.folded '^remapping;_start;.*;main;\[jit\]' 0.8 '^remapping;'
}

# bats test_tags=alone
@test "stacks are whole after 70,000 mappings, of memory or of a file" {
    local file
    for file in '' libwork.so; do
        record -- "${KEPT_ALIVE[@]}" ./remapping churn 70000 $file
        assert_share out.folded '^remapping;_start;.*;main;afterwards' 1 afterwards
        assert_that "$(total out.folded afterwards) > 100"
    done
}

# bats test_tags=alone
@test "records that are lost at the very end are counted, and blamed for the cut stacks" {
    # shellcheck disable=SC2016 # for the inner shell
    background "$HOTWALK" record -o out.folded --stats stats.json -- taskset -c 0 sh -c \
        'echo $$ >pid; until test -e go; do sleep 0.02; done; ./remapping churn 9000; exec ./own mremap 0.2' 2>messages
    local recorder=$!
    wait_until test -s pid
    kill -STOP "$recorder"
    touch go
    wait_until grep -q '^State:.Z' "/proc/$(<pid)/status"
    kill -CONT "$recorder"
    wait "$recorder"
    # The CPU's ring holds some 3,000 of them.
    assert_that "$(jq .lost_mapping_records stats.json) >= 5000"
    says 'records of new processes and mappings were lost'
    says 'mapping records may be among those lost'
}
