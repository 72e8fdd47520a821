#!/usr/bin/env bats
# Native stacks of every shape, and of Debian's own programs, where the host cannot run them.

load guest

LIBC='([^;]*libc[^;]*;)'
START="^[^;]*;_start;$LIBC+main;"
THREAD="^[^;]*;$LIBC${LIBC}thread_main;"

teardown() {
    stop_background
}

record() {
    "$HOTWALK" record -F 999 --ring-size 16M --no-inline --frames user -o out.folded "$@" 2>log || fail "$(<log)"
}

# shape NAME PATTERN: every stack of that process that reaches spin matches.
shape() {
    assert_share out.folded "$2" 1 "^$1;(.*;)?spin(;|\$)"
}

@test "signal frames, coroutines, large frames and the vDSO are whole, with signed return addresses" {
    grep -qw paca /proc/cpuinfo
    for name in last signal own nested deep large coroutine fiber vdso; do
        ln -sf "$BUILT/stacks" $name
    done
    record -F 299 -- sh -c './last ends_in_call; ./signal in_signal; ./own on_signal_stack
        ./nested nested_signals 1 thread; ./deep deep 1000 thread; ./large large_frame 600
        ./coroutine coroutine 3; ./fiber fiber 2; ./vdso in_vdso'
    shape last "${START}ends_in_call;spin_and_exit;spin"
    shape signal "${START}in_signal;interrupted;[^;]*;handler;spin"
    shape own "${START}on_signal_stack;interrupted;[^;]*;handler;spin"
    shape nested "${THREAD}nested_signals;interrupted;[^;]*;outer_handler;.*;handler;spin"
    shape deep "${THREAD}deep;recurse;"
    [[ $(grep -E '^deep;.*;spin[; ]' out.folded | awk '{ print gsub(/recurse;/, "") }' | sort -u) == 1000 ]]
    shape large "${START}large_frame;spin"
    shape coroutine '^coroutine;[^;]*libc[^;]*;deep;recurse;recurse;recurse;spin'
    shape fiber '^fiber;fiber_main;deep;recurse;recurse;spin'
    assert_share out.folded "${START}in_vdso;[^;]*clock_gettime;" 1 '^vdso;.*(vdso\]|__kernel_clock)'
}

@test "lazy binding leads back to the caller" {
    record -- env LD_BIND_NOT=1 "$BUILT/stacks" in_vdso
    assert_whole out.folded 0.99 100
    assert_share out.folded "${START}in_vdso;" 0.99 'in_vdso;.*ld-linux'
}

@test "xz with threads" {
    head -c 400K /usr/bin/bash >input
    record -- xz -T2 --block-size=200K -kf input
    assert_whole out.folded 0.999 1000
}

@test "gcc" {
    record -- gcc -O2 -D_GNU_SOURCE -c "$WORKLOADS/each_mode.c" -o /dev/null
    assert_whole out.folded 0.999 1000
}

@test "Python" {
    record -- python3 -c 'import json, re
for _ in range(4): re.sub(r"\d", "", json.dumps(json.loads(json.dumps([{"a": [1.5] * 9}] * 999)), indent=1))'
    assert_whole out.folded 0.999 1000
}

@test "redis under load" {
    background redis-server --port 0 --unixsocket redis.socket --save '' >/dev/null
    local pid=$!
    wait_until test -S redis.socket
    background sh -c 'exec redis-benchmark -s redis.socket -c 2 -P 64 -q -l -t set,lpush,zadd -n 5000' >/dev/null
    record -p "$pid" -d 4
    assert_whole out.folded 0.999 1000
}

@test "stripped Go" {
    record -- "$BUILT/busy" 2
    assert_whole out.folded 0.999 1000
    local main='^busy;runtime.goexit;runtime.main;main.main;'
    assert_share out.folded "${main}main.tellTime;" 0.8 ';runtime.(nanotime1|walltime);'
    assert_share out.folded "${main}main.fault;runtime.sigpanic;" 0.8 ';runtime.gopanic;'
    assert_share out.folded '^busy;runtime.goexit;.*;runtime.systemstack;' 0.8 ';runtime.gcDrain'
    assert_share out.folded '^busy;runtime.goexit;.*;runtime.morestack;' 0.8 ';runtime.copystack'
}

@test "C++ that throws exceptions" {
    record -- "$BUILT/exceptions" 1
    assert_whole out.folded 0.99 500
    assert_share out.folded "${START}catcher[^;]*;thrower" 1 '^exceptions;_start;.*_Unwind_RaiseException;'
}

@test "Rust, SQLite, OpenSSL's assembly, and the signal handlers of bash and Perl" {
    cat >mix <<'END'
rg -j2 -c '\w+ing\s+\w{5}' /usr/share/perl/5.36/[A-C]*
sqlite3 :memory: 'with recursive n(i) as (values (1) union all select i + 1 from n limit 10000)
    select count(*) from (select hex(i * i) from n order by 1)'
for cipher in aes-128-gcm chacha20-poly1305; do
    openssl speed -seconds 1 -bytes 1024 -mr -evp $cipher &
done
openssl dgst -sha512 /usr/bin/perl
openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256
wait
bash -c 'trap "((n++))" USR1; for i in {1..300}; do kill -USR1 $$; done'
# The guest's CPUs take turns, so hotwalk may otherwise first see Perl after a short job has ended.
perl -e 'sleep 1'
PERL_SIGNALS=unsafe perl -e '$SIG{USR1} = sub { $n += $_ for 1 .. 300 }; kill USR1 => $$ for 1 .. 300'
END
    record -- sh -e mix >/dev/null
    assert_whole out.folded 0.999 1000
}

# Lets a program get to work, and stops it wherever it then is.
hold() {
    background "$@" >/dev/null
    held+=("$!")
    # shellcheck disable=SC2016 # awk's fields
    wait_until awk '{ exit $14 + $15 < 25 }' "/proc/$!/stat"
    kill -STOP "$!"
    wait_until grep -q '^State:.T' "/proc/$!/status"
}

@test "the stacks of stopped programs agree with eu-stack frame for frame" {
    held=()
    hold sh -c 'exec xz -T2 -1 </dev/urandom'
    hold python3 -c 'import json
while True: json.loads(json.dumps([{"a": [1.5] * 9}] * 999, indent=1))'
    # shellcheck disable=SC2016 # for the inner shell
    hold bash -c 'f() { (($1)) && f $(($1 - 1)); }; while :; do f 20; done'
    hold perl -e '"abc" x 99 =~ s/b/uc/ger while 1'
    hold jq -n 'range(1e9) | tostring | empty'
    hold sqlite3 :memory: 'with recursive n(i) as (values (1) union all select i + 1 from n) select max(hex(i)) from n'
    hold rg -a '\w{40}' /dev/urandom
    hold "$BUILT/exceptions" 600
    "$HOTWALK" record --mode wall --no-inline --frames native -d 200ms -o out.pb.gz \
        -p "$(IFS=,; echo "${held[*]}")"
    python3 "$REPO/tests/cli/compare_eu_stack.py" out.pb.gz "${held[@]}" >counts
    read -r threads frames <counts
    echo "# $threads threads, $frames frames" >&3
    ((threads >= 8 && frames >= 30))
}

@test "calls are counted exactly in threads, children and grandchildren" {
    "$HOTWALK" record --count '^(left|right)$' -o calls.pb.gz -- "$BUILT/known" family 20
    "$HOTWALK" report calls.pb.gz --metric calls -o out.folded
    assert_that "$(total out.folded ';both;left$') == 180 && $(total out.folded ';both;right$') == 180"
}
