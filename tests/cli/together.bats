#!/usr/bin/env bats
# How compare runs its commands: through a shell that it leaves out, and at once with --together.
# shellcheck disable=SC2016,SC2154,SC2317,SC2034 # commands are for another shell, and bats's run sets stderr

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile old budget.c
    compile slow budget.c -DPARSE_MS=50
    compile turns turns.c -pthread
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{old,slow,turns} .
}

teardown() {
    stop_background
}

holds() {
    jq -e "$1" result.json >/dev/null || fail "not true: $1, in $(jq -c 'del(.functions)' result.json)"
}

need_two_cpus() {
    (($(nproc) > 1)) || skip_outside_ci "needs two CPUs"
}

together() {
    "$HOTWALK" compare --together --mode cpu -o result.json -o result.folded "$@"
}

# bats test_tags=both_builds
@test "compare leaves out its own shell and that one's subshells, but not the user's" {
    "$HOTWALK" compare --mode wall --repeat 2 -o result.folded 'sleep 0.1; true' '(sleep 0.1; true) | cat'
    grep -q '^sleep' result.folded
    run -1 grep -E '^sh;' result.folded

    local loop='i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done'
    echo "$loop" >loop.sh
    "$HOTWALK" compare --mode cpu --repeat 1 --warmup 0 -o result.json "$loop" 'sh loop.sh'
    holds '.base.samples == 0 and .new.samples > 10 and any(.notes[]; test("shell code"))'
}

# bats test_tags=alone
@test "together, each process tree keeps its own samples, and their sum is the kernel's" {
    measure() {
        run -1 together --fail-above 10% --repeat 6 './old; exec ./old' 'sleep 0.02; ./slow; env ./slow'
        holds '.regressions[0].function == "parse" and (.regressions[0].change | . > 50e6 and . < 70e6)'
        holds '.wall_time == null'
        # The rest is the shell's.
        holds '.cpu_time.base - .total.base | . >= -1e4 and . < 5e6'
        # The JSON lists only what changed most. The folded text has everything, in microseconds.
        loads=$(awk '/;main;load[; ]/ { base += $(NF - 1); new += $NF } END { printf "[%d, %d]", 1000 * base, 1000 * new }' result.folded)
    }
    against_clock measure 'holds "$loads | all(. > 35e6 and . < 50e6)"'
}

# bats test_tags=alone
@test "together in CPU mode, a longer wait is in the verdict, and an equal one is not" {
    together --repeat 2 'sleep 0.05; ./old' 'sleep 0.55; ./old'
    # Each ran alone once, and a busy kernel's locks can add true waiting to either.
    holds '.unjudged[] | select(.metric == "waiting") | (.interval[1] - .change) as $doubt |
        .new + $doubt > 450e6 and .new - $doubt < 1100e6 and .base < .new - 100e6'
    holds '.summary | test("In one run of each alone, waiting grew by .*without --mode")'
    together --fail-above 150 --repeat 2 'sleep 0.3; ./old' './old; sleep 0.3'
    holds 'all(.unjudged[]; .metric != "waiting")'
}

@test "together, the report says which figures are from runs alone" {
    "$HOTWALK" compare --together --repeat 2 -o result.json ./old ./old
    holds 'any(.notes[]; test("wall time are from 2 more runs of each alone"))'
}

@test "a notice that each run gives with its own amount is shown once" {
    printf '%s\n' '#include <time.h>' 'volatile int sink;' 'void spin(long end) { while (clock() < end) for (int i = 0; i < 9999; i++) sink++; }' \
        'void descend(int depth) { if (depth) descend(depth - 1); else spin(40000); sink++; }' \
        'int main(void) { spin(20000); descend(100000); }' | gcc -xc -o deep -
    together -F 499 --repeat 4 ./deep ./deep
    holds '[.notes[] | select(test("stacks are cut short: they are deeper"))] | length == 1'
}

@test "together, a process that outlives its parent still counts" {
    together --repeat 2 './turns 1 200' '(./turns 1 45 &); ./turns 1 200'
    # By the kernel's sums the two are equal.
    holds '.total.change > 25e6'
}

@test "together, a Python function is named" {
    printf '%s\n' 'import sys, time' 'def spin(seconds):' '    end = time.process_time() + seconds' \
        '    while time.process_time() < end: sum(range(999))' 'def load(): spin(0.06)' \
        'def parse(): spin(float(sys.argv[1]))' 'load(); parse()' >job.py
    run -1 together --fail-above 10% --repeat 6 '/usr/bin/python3 job.py 0.03' '/usr/bin/python3 job.py 0.08'
    holds '.regressions[0].function | startswith("parse")'
}

@test "together, sequential commands share one CPU, get no signal, and start first in turn" {
    # A shell that waits long for a CPU after its fork would look like a second thread at work.
    run -0 --separate-stderr together --repeat 2 'exec ./turns 1 50' 'exec ./turns 1 50'
    [[ $(grep -c '^cpus 1 continued 0$' <<<"$stderr") -ge 4 ]]
    # A shell's PID says which was started first. PIDs wrap around.
    together --repeat 4 'echo $$ >>a' 'echo $$ >>b'
    [[ $(paste a b | awk -v max="$(</proc/sys/kernel/pid_max)" \
        'NR > 1 { printf "%s", ($2 - $1 + max) % max < max / 2 ? "A" : "B" }') == ABAB ]]
}

@test "together, parallel commands keep every CPU and take turns, also in a group of their own" {
    need_two_cpus
    run -0 --separate-stderr together --repeat 2 './turns 2 100' 'timeout 60 ./turns 2 130'
    [[ $(awk -v all="$(nproc)" '$1 == "cpus" && $2 == all && $4 >= 3' <<<"$stderr" | wc -l) == 4 ]]
    # Not the total, which also has the start of timeout and the cost of each stop.
    assert_that "$(awk '/;work;spin/ { sum += $NF - $(NF - 1) } END { print (sum - 60000) ^ 2 }' result.folded) < 20000 ^ 2"
}

is_stopped() {
    [[ -s $1 && $(ps -o stat= -p "$(<"$1")") == T* ]]
}

is_gone() {
    [[ $(ps -o stat= -p "$(<"$1")") =~ ^(Z.*)?$ ]]
}

@test "together, no process is left, stopped or not, however hotwalk ends" {
    need_two_cpus
    # Short in the survey, and then long.
    echo '[ -e $1.seen ] || { touch $1.seen; exec ./turns 2 50; }; echo $$ >$1; exec ./turns 2 20000' >job
    local signal pid
    for signal in KILL KILL-group TERM INT; do
        rm -f a b ./*.seen
        background env --default-signal=INT setsid "$HOTWALK" compare --together --mode cpu 'sh job a' 'setsid -w sh job b'
        pid=$!
        wait_until is_stopped a
        wait_until is_stopped b
        if [[ $signal == *-group ]]; then kill -KILL -- "-$pid"; else kill "-$signal" "$pid"; fi
        wait "$pid" || true
        SECONDS=0
        wait_until is_gone a
        wait_until is_gone b
        # They would have ended by themselves after 20 s.
        ((SECONDS < 15))
    done
}

@test "together, a collision is told from a command that fails by itself" {
    local server="./turns 1 50 hotwalk-test-$$ 2>/dev/null"
    refuses 2 'failed beside the other.*same port.*leave out --together' together "$server" "$server"
    refuses 2 'new command.*status 1; mend it' together true '[ ! -e once ] && touch once'

    together --repeat 1 'exec >out; ./turns 1 10; sleep 0.3' 'exec >out; ./turns 1 10; sleep 0.3'
    holds 'any(.notes[]; test("both commands write to .*/out"))'
    together --repeat 1 './turns 1 50 <old >one' './turns 1 50 <old >two' 2>log
    holds 'all(.notes[]; test("both commands") | not)'
}

# bats test_tags=alone
@test "together, waiting and memory are judged from runs alone" {
    run -1 "$HOTWALK" compare --together --fail-above 10% -o result.json ./old './old; sleep 0.1'
    holds '.regressions[0].metric == "waiting" and (.regressions[0].interval | .[0] < 150e6 and .[1] > 80e6)'
    compile hungry budget.c -DBUFFER_MIB=32
    run -1 "$HOTWALK" compare --together --fail-memory-above 50% --repeat 4 -o result.json ./old ./hungry
    holds 'any(.regressions[]; .metric == "peak" and .function == "fill")'
}

@test "a signal during the first runs alone ends the comparison" {
    background "$HOTWALK" compare --together --mode cpu --repeat 1 \
        '[ -e waiting ] || { touch waiting; exec sleep 60; }' 'touch ran'
    local pid=$! status=0
    wait_until test -e waiting
    kill -TERM "$pid"
    wait "$pid" || status=$?
    [[ $status -eq 2 && ! -e ran ]]
}

@test "--together refuses what it cannot measure" {
    refuses 2 'whole runs' "$HOTWALK" compare --together -d 1s 'touch ran' true
    refuses 2 'CPU time' "$HOTWALK" compare --together --mode wall 'touch ran' true
    [[ ! -e ran ]]
}
