#!/usr/bin/env bats
# A target's files cost it its own names at worst, and are read only with its own rights.
# shellcheck disable=SC2016 # scripts are expanded by the target's shell
# shellcheck disable=SC2154 # bats's run sets stderr

load common
load names

AS_NOBODY='setpriv --reuid 65534 --regid 65534 --clear-groups'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile jit generated_code.c "$WORKLOADS/catch_up.c"
    compile patient named.c -g -DHOT=secret_name "$WORKLOADS/catch_up.c"
    compile full named.c -g -DHOT=secret_name
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    chmod 755 .
    cp "$BATS_FILE_TMPDIR"/* .
}

# with_map SCRIPT: records generated code run by nobody, after the script has made $map.
with_map() {
    need_root
    contained "map=/tmp/perf-1.map; line='10000000 100 mapped_name'; $1; exec $AS_NOBODY ./jit"
}

# map_is_refused SCRIPT REASON
map_is_refused() {
    with_map "$1"
    lacks mapped_name
    assert_share out.folded 'main;\[jit\]' 0.5 '^jit'
    says "$2"
}

@test "a plain perf map is read, after the container has gone" {
    with_map 'echo "$line" >$map; chown 65534 $map'
    assert_share out.folded 'main;mapped_name' 0.5 '^jit'
}

@test "a missing perf map gets a notice" {
    map_is_refused : 'no /tmp/perf-1.map.*--perf-basic-prof'
}

@test "a perf map that is a FIFO, a device or a link is not opened" {
    map_is_refused 'mkfifo $map' 'not a regular file'
    map_is_refused 'mknod $map c 1 5' 'not a regular file'
    map_is_refused 'echo "$line" >/tmp/real; ln -s real $map' 'not a regular file'
}

@test "a perf map that is private, planted, stale or huge is refused" {
    map_is_refused 'echo "$line" >$map; chmod 600 $map' 'not readable by its user'
    map_is_refused 'echo "$line" >$map; chown 1234 $map' 'belongs to another user'
    map_is_refused 'echo "$line" >$map; touch -d yesterday $map' 'older than the process'
    map_is_refused 'echo "$line" >$map; truncate -s 50G $map' 'larger than 1 GiB'
}

@test "a debug file that the target cannot read gives it no names" {
    need_root
    cp patient prog
    split_debug prog prog.debug
    contained "cp -a prog prog.debug /tmp; exec $AS_NOBODY /tmp/prog"
    assert_share out.folded secret_name 0.5 '^prog'
    chmod 600 prog.debug
    contained "cp -a prog prog.debug /tmp; exec $AS_NOBODY /tmp/prog"
    lacks secret_name
}

@test "a program that truncates its library does not take hotwalk with it" {
    need_root
    compile libwork.so named.c -g -DLIBRARY -shared -fPIC
    compile prog named.c -DUSES_LIBRARY -L. -lwork "-Wl,-rpath,$PWD"
    touch -d '1 year ago' libwork.so
    record -- sh -c './prog; : >libwork.so'
    assert_share out.folded 'libwork.so\+0x' 0.5 '^prog'
}

@test "links that lead to a FIFO are not followed" {
    local call
    call=$(call_of full work)
    cp full prog
    dwz -m "$PWD/shared.dwz" prog full
    split_debug prog prog.debug
    rm shared.dwz
    mkfifo shared.dwz
    names_as work "$call" -i prog
    rm prog.debug
    mkfifo prog.debug
    names_as '\[prog.*' "$call" -i prog
}

@test "sections that expand beyond belief are left alone" {
    local call
    call=$(call_of full work)
    head -c 60M /dev/zero >zeros
    objcopy --update-section .debug_info=zeros full large
    objcopy --compress-debug-sections=zstd large prog
    names_as work "$call" -i prog
    [[ $stderr == *"need more memory than"* ]]
    xz -0 zeros
    objcopy --strip-all --add-section .gnu_debugdata=zeros.xz full prog
    names_as '\[prog.*' "$call" -i prog
}

@test "a program with nonsense for section headers keeps its exported names" {
    compile prog named.c -rdynamic
    local call
    call=$(call_of prog work)
    printf '\xff\xff' | dd of=prog bs=1 seek=60 conv=notrunc status=none
    ./prog 0
    names_as work "$call" -i prog
}
