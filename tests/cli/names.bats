#!/usr/bin/env bats
# Recordings of programs whose names are hard to get right.

load common
load names
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile old named.c -g -DHOT=old_name
    compile new named.c -g -DHOT=new_name
    compile small_calls small_calls.c -fuse-ld=lld -Wl,-z,lazy -fcf-protection=none
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/* .
}

teardown() {
    stop_background
}

# A stack that starts at its root, and goes on as the pattern says.
whole() {
    echo "^[^;]*;_start;(.*;)?$1"
}

# bats test_tags=both_builds
@test "a program and its library keep their names when replaced or deleted before the recording" {
    compile libwork.so named.c -DLIBRARY -DHOT=old_name -shared -fPIC
    compile prog named.c -DUSES_LIBRARY -L. -lwork "-Wl,-rpath,$PWD"
    background ./prog 60 ready
    local pid=$!
    wait_until test -e ready
    compile next.so named.c -DLIBRARY -DHOT=new_name -shared -fPIC
    mv next.so libwork.so
    rm prog
    record_running "$pid"
    assert_share out.folded "$(whole 'main;work;old_name;spin')" 1
}

@test "each run keeps its own names when the program is replaced between runs" {
    local replace
    for replace in 'install new prog' 'cp new prog'; do
        cp old prog
        # The exec wakes hotwalk, so it has read the file once it sleeps again.
        record --no-inline -- sh -c "./prog 0.15; until grep -q poll /proc/\$PPID/wchan; do sleep 0.01; done
            $replace; ./prog 0.15"
        assert_share out.folded 'main;work;(old|new)_name;spin' 1 ';spin'
        assert_split "$(total out.folded old_name)" "$(total out.folded new_name)" 0.5
    done
}

@test "an old file that is overwritten in place never lends the new names to the first run" {
    cp old prog
    touch -d '1 year ago' prog
    record -- sh -c './prog 0.15; cp new prog'
    lacks new_name
    assert_share out.folded '\[prog\+0x' 0.5 '^prog'
    says 'prog was overwritten'
}

@test "another mount namespace has another file at the same path" {
    cp old prog
    record -- unshare --mount sh -ec "mount --bind new prog; exec $PWD/prog 0.3"
    lacks old_name
    assert_share out.folded "$(whole 'main;work;inlined;new_name;spin')" 0.5 '^prog'
}

@test "an overlay root has another file at the same path, with its debug file inside" {
    mkdir -p "lower$PWD" upper merged
    compile "lower$PWD/old" named.c -g -static -DHOT=contained_name
    objcopy --only-keep-debug "lower$PWD/old" "$(by_build_id upper/usr/lib/debug "lower$PWD/old")"
    strip "lower$PWD/old"
    record -- unshare --mount --pid --fork sh -ec \
        "mount -t overlay none -o lowerdir=upper:lower merged; exec chroot merged $PWD/old 0.3"
    lacks old_name
    assert_share out.folded "$(whole 'main;work;inlined;contained_name;spin')" 0.5 '^old'
}

@test "every linker and kind of program gives the same stacks" {
    local flags
    compile named.o named.c -c -fPIE
    for flags in -no-pie -static -static-pie -fuse-ld=lld -fuse-ld=mold '-static -fuse-ld=lld'; do
        # shellcheck disable=SC2086 # several words
        gcc -o prog named.o $flags
        record --no-inline -- ./prog
        assert_share out.folded "$(whole 'main;work;hot;spin')" 1 ';spin' || fail "with $flags"
    done
}

@test "a stripped program shows offsets and a notice, until its debug file is given" {
    mkdir debug
    local start
    start=$(printf %x "0x$(address_of old spin)")
    split_debug old debug/old.debug
    record -- ./old
    assert_share out.folded "^old;\[old\+0x.*;\[old\+0x$start\]" 0.5 '^old'
    says "$PWD/old lacks symbols.*--debug-dir"
    record --debug-dir debug -- ./old
    assert_share out.folded 'main;work;inlined;old_name;spin' 0.5 '^old'
}

@test "of several stripped files only the worst is named, and none for a handful of samples" {
    strip old new
    record -- sh -c './new 0.05; ./old 0.2'
    [[ $(grep -c 'lacks symbols' messages) == 1 ]]
    says "$PWD/old lacks symbols"
    record -F 499 -- ./old 0.018
    assert_share out.folded '\[old\+0x' 0.3
    run -1 grep 'lacks symbols' messages
}

@test "a nameless start-up frame is worth no notice" {
    objcopy --strip-debug --strip-symbol _start old
    record -- ./old
    assert_share out.folded '^old;\[old\+0x.*;main;.*spin' 0.5 '^old'
    run -1 grep 'lacks symbols' messages
}

@test "the notice names the package to install, by the target's own database" {
    mkdir -p root/{etc,usr/bin,var/lib/dpkg/info}
    compile root/usr/bin/worker named.c -static -s
    echo ID=debian >root/etc/os-release
    printf 'Package: %s\n\n' worker-docs worker-tools >root/var/lib/dpkg/status
    echo /usr/share/doc/worker >root/var/lib/dpkg/info/worker-docs.list
    echo /bin/worker >root/var/lib/dpkg/info/worker-tools.list
    record -- chroot root /usr/bin/worker 0.3
    says '/usr/bin/worker lacks symbols.*install worker-tools-dbgsym'
}

@test "the notice names Debian's own package for the symbols of Python" {
    mkdir -p root/{etc,usr/bin}
    compile root/usr/bin/python3.11 named.c -static -s
    echo ID=debian >root/etc/os-release
    record -- chroot root /usr/bin/python3.11 0.3
    says '/usr/bin/python3.11 lacks symbols.*install python3.11-dbg, or'
}

@test "--lines adds each frame's own line, and --no-inline leaves inlined frames out" {
    local outer inner
    outer=$(grep -n 'the line in work' "$WORKLOADS/named.c" | cut -d: -f1)
    inner=$(grep -n 'the line in inlined' "$WORKLOADS/named.c" | cut -d: -f1)
    record --lines -- ./old
    assert_share out.folded ";work[^;]*named.c:$outer\)?;inlined[^;]*named.c:$inner\)?;old_name" 1 ';spin'
    record --lines --no-inline -- ./old
    assert_share out.folded ";work[^;]*named.c:$outer\)?;old_name" 1 ';spin'
}

@test "time in a PLT stub has a name and its callers" {
    record -- ./small_calls plt
    assert_share out.folded "$(whole 'main;call_through_plt;strlen@plt')" 1 'strlen@plt'
}

@test "time in the vDSO has a name and its callers" {
    record --no-inline -- ./small_calls clock
    assert_share out.folded "$(whole 'main;read_clock;clock_gettime;__vdso_clock_gettime')" 1 \
        'read_clock.*vdso'
}

@test "malloc and free go by those names" {
    record --no-inline -- ./small_calls malloc
    assert_share out.folded ';allocate;(malloc|free)' 0.5 ';allocate'
    lacks '__libc_(malloc|free)|cfree'
}

@test "Rust names have no hash" {
    rustc -C opt-level=1 -o prog "$WORKLOADS/hashing.rs"
    record -- ./prog
    assert_share out.folded 'hashing::main;<?hashing::tally::Counter<[^;]*::count_all' 0.5
    lacks '::h[0-9a-f]{16}|;_ZN|;_R[A-Z]|[$]LT'
}

@test "node's functions are named by its perf map, inside a container" {
    echo 'function scramble(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x; }
        for (let x = 1; process.cpuUsage().user < 5e5;) x = scramble(x);' >script.js
    contained "node --perf-basic-prof - <script.js"
    assert_share out.folded 'scramble' 0.3 '^node'
}

@test "Java's methods are named by the map that it writes at its exit" {
    cp "$WORKLOADS/Mapped.java" .
    javac -J-XX:TieredStopAtLevel=1 Mapped.java
    record -- unshare --mount --pid --fork --mount-proc sh -ec \
        "mount --bind . /mnt; mount -t tmpfs none /tmp; cd /mnt
        java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer Mapped"
    assert_share out.folded 'Mapped\.(scramble|main)' 0.3 '^java'
}
