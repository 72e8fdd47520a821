#!/usr/bin/env bats
# Where names come from: symbol tables, stubs, debug files and debuginfod. None of it needs root.
# shellcheck disable=SC2154 # bats's run sets stderr

load common
load names

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile full named.c -g -DHOT=old_name
    compile other named.c -g -DHOT=new_name
    CALL=$(call_of full work)
    export CALL UNNAMED='\[prog\+0x[0-9a-f]+\]'
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/full" prog
    cp "$BATS_FILE_TMPDIR"/{full,other} .
}

teardown() {
    stop_background
}

@test "inlined frames and lines come only when asked for" {
    local outer inner
    outer=$(grep -n 'the line in work' "$WORKLOADS/named.c" | cut -d: -f1)
    inner=$(grep -n 'the line in inlined' "$WORKLOADS/named.c" | cut -d: -f1)
    names_as 'work' "$CALL" prog
    names_as 'work;inlined' "$CALL" -i prog
    names_as "work.$WORKLOADS/named.c:$outer" "$CALL" -l prog
    names_as "work.$WORKLOADS/named.c:$outer;inlined.$WORKLOADS/named.c:$inner" "$CALL" -il prog
}

@test "a debug link is followed beside the file, into .debug and into --debug-dir" {
    split_debug prog symbols.dbg
    names_as 'work;inlined' "$CALL" -i prog
    mkdir .debug elsewhere
    mv symbols.dbg .debug
    names_as 'work;inlined' "$CALL" -i prog
    mv .debug/symbols.dbg elsewhere
    names_as "$UNNAMED" "$CALL" -i prog
    [[ $stderr == *"/prog lacks symbols"*--debug-dir* ]]
    names_as 'work;inlined' "$CALL" -i -d elsewhere prog
    [[ -z $stderr ]]
}

@test "--debug-dir finds a file by build id, and a copy that was never stripped" {
    strip prog
    objcopy --only-keep-debug full "$(by_build_id ids prog)"
    names_as 'work;inlined' "$CALL" -i -d ids prog
    mkdir copies
    cp full copies/prog
    names_as 'work;inlined' "$CALL" -i -d copies prog
    refuses 2 'debug-dir missing: No such file' "$SYMBOLIZE" -d missing prog
}

@test "a debug file of another build is refused, and does not hide the right one" {
    split_debug prog prog.debug
    mkdir .debug
    mv prog.debug right
    objcopy --only-keep-debug other prog.debug
    cp prog.debug "$(by_build_id ids prog)"
    names_as "$UNNAMED" "$CALL" -i -d ids prog
    [[ $stderr == *"is from another build"* ]]
    mv right .debug/prog.debug
    names_as 'work;inlined' "$CALL" -i -d ids prog
}

@test "without a build id, the link's checksum decides" {
    compile prog named.c -g -Wl,--build-id=none
    local call
    call=$(call_of prog work)
    split_debug prog prog.debug
    names_as 'work' "$call" prog
    echo >>prog.debug
    names_as "$UNNAMED" "$call" prog
}

@test "MiniDebugInfo names local functions" {
    objcopy --only-keep-debug prog debug
    objcopy --strip-all --keep-symbol=old_name debug mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz prog
    names_as 'old_name' "$(address_of full old_name)" prog
    names_as "$UNNAMED" "$CALL" prog
}

@test "a dwz file is found by its path or in --debug-dir, and is missed aloud" {
    local flags
    for flags in "-M $PWD/shared.dwz" "-M shared.dwz" "--dwarf-5"; do
        cp full prog
        cp full twin
        # shellcheck disable=SC2086 # two words
        dwz -m shared.dwz $flags prog twin
        names_as 'work;inlined' "$CALL" -i prog
        mkdir -p elsewhere
        mv shared.dwz elsewhere
        names_as 'work' "$CALL" -i prog
        [[ $stderr == *"shared.dwz, which was not found"* ]]
        names_as 'work;inlined' "$CALL" -i -d elsewhere prog
    done
}

@test "a stripped function has one name, its start, and never a neighbour's" {
    local flags start
    for flags in -pie -no-pie -static -fno-asynchronous-unwind-tables; do
        compile full named.c -g -rdynamic "$flags"
        objcopy --strip-all --keep-section=.debug_frame full prog
        start=$(printf %x "0x$(address_of full spin)")
        names_as "\[prog\+0x$start\]" "$start" prog
        names_as "\[prog\+0x$start\]" "$(call_of full spin)" prog
    done
}

@test "a library goes by the name that programs link to" {
    compile full named.c -DLIBRARY -shared -fPIC -Wl,-soname,libnamed.so.1
    strip -o libnamed.so.1.2.3 full
    names_as '\[libnamed\.so\.1\+0x[0-9a-f]+\]' "$(call_of full spin)" libnamed.so.1.2.3
}

@test "a file without section headers keeps its exported names" {
    local style
    for style in gnu sysv; do
        compile full named.c -rdynamic "-Wl,--hash-style=$style"
        llvm-objcopy --strip-sections full prog
        names_as 'work' "$(call_of full work)" prog
        names_as 'main' "$(call_of full main)" prog
        names_as "$UNNAMED" "$(call_of full spin)" prog
    done
}

@test "a symbol without a size covers its own code and no more" {
    cat >asm.s <<'END'
        .globl sizeless, last
sizeless: call sizeless
        .type sized, @function
sized:  call sized
        .size sized, . - sized
gap:    nop
last:   call last
hidden: .cfi_startproc
        call hidden
        .cfi_endproc
END
    gcc -nostdlib -shared -Wl,-Bsymbolic -o full asm.s
    strip -N gap -N hidden -o prog full
    names_as 'sizeless' "$(printf %x $((0x$(address_of full sizeless) + 2)))" prog
    names_as 'sized' "$(address_of full sized)" prog
    names_as "$UNNAMED" "$(address_of full gap)" prog
    names_as 'last' "$(printf %x $((0x$(address_of full last) + 2)))" prog
    names_as "$UNNAMED" "$(address_of full hidden)" prog
}

@test "of the C library's aliases, the public one is chosen" {
    local libc name
    libc=$(gcc -print-file-name=libc.so.6)
    for name in malloc free calloc read write open fork raise nanosleep pthread_mutex_lock; do
        names_as "$name" "$(nm -D "$libc" | awk -v name="$name@@" 'index($3, name) == 1 { print $1 }')" "$libc"
    done
}

@test "PLT stubs are named after their target, for every linker and layout" {
    local flags stub
    compile calls.o small_calls.c -c -fPIE -fcf-protection
    for flags in -fuse-ld={bfd,gold,lld,mold}{,\ -Wl\,-z\,now,\ -no-pie} '-Wl,-z,ibtplt' \
        '-fuse-ld=lld -Wl,-z,force-ibt' -static -static-pie '-static -fuse-ld=lld'; do
        # shellcheck disable=SC2086 # several words
        gcc -o prog calls.o $flags 2>/dev/null
        stub=$(objdump -d --disassemble=call_through_plt prog | awk '/\tcall/ { print $(NF - 1); exit }')
        names_as 'strlen@plt' "$stub" -i prog || fail "with $flags"
        names_as 'strlen@plt' "$(printf %x $((0x$stub + 5)))" prog || fail "with $flags"
    done
}

@test "a stub in .plt.got is named, and so is the part that all stubs share" {
    names_as '__cxa_finalize@plt' "$(objdump -d -j .plt.got prog | awk '/>:$/ { print $1; exit }')" prog
    names_as '\.plt' "$(objdump -h prog | awk '$2 == ".plt" { print $4 }')" prog
}

@test "a 32-bit file is named too" {
    echo 'static inline int inner(int *p) { return *p * 3; } int outer(int *p) { return inner(p); }' |
        gcc -m32 -O2 -g -gz -nostdlib -shared -x c -o prog -
    names_as 'outer;inner' "$(printf %x $((0x$(address_of prog outer) + 4)))" -i prog
}

is_served() {
    curl --noproxy '*' -sf -m 10 -o /dev/null "$DEBUGINFOD_URLS/buildid/$(build_id_of "$1")/debuginfo"
}

# debuginfod cannot choose its address, so it gets a network of its own, with loopback alone.
ask_real_server() {
    ip link set lo up
    DEBUGINFOD_URLS='' debuginfod -p 8002 -d :memory: -c 1 -F served >server.log 2>&1 3>&- &
    # shellcheck disable=SC2064 # the PID of now
    trap "kill -KILL $!" EXIT
    wait_until is_served prog && wait_until is_served served/shared.dwz || return
    "$SYMBOLIZE" -i prog <<<"$CALL" >unasked 2>/dev/null
    [[ ! -e cache ]] || return
    "$SYMBOLIZE" -i -D 60000 prog <<<"$CALL" >asked 2>progress
}

@test "a real debuginfod is asked only on request, also for the dwz file" {
    unshare --map-root-user --net true || skip_outside_ci "needs a network namespace"
    mkdir served
    dwz -m served/shared.dwz -M /nowhere/shared.dwz prog other
    split_debug prog served/prog.debug
    export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/cache SYMBOLIZE
    export -f ask_real_server is_served wait_until build_id_of fail
    no_proxy=127.0.0.1 unshare --map-root-user --net bash -c ask_real_server
    [[ $(<unasked) =~ $UNNAMED && $(<asked) == 'work;inlined' ]]
    grep -q 'downloading debug info for prog' progress
}

@test "a server that never answers is given up at the time limit" {
    strip prog
    background python3 -c 'import socket, time
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
time.sleep(600)' >port
    wait_until test -s port
    DEBUGINFOD_URLS=http://127.0.0.1:$(<port) DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1 \
        names_as "$UNNAMED" "$CALL" -D 200 prog
    [[ $stderr == *"raise --debuginfod-timeout"* ]]
}

@test "--debuginfod without a server is refused" {
    refuses 2 'DEBUGINFOD_URLS=' "$SYMBOLIZE" -D 1000 prog
}
