#!/usr/bin/env bats
# JavaScript frames, from the node on PATH. tests/runtimes has the other versions.
# shellcheck disable=SC2016 # inner shells and node have their own variables

load common
load python
load walked
load server
load node

NODE=$(realpath "$(command -v node)")
BUSY='function scramble(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x; }
    function work() { for (let x = 1, n = 0; n < 500; n++) x = scramble(x); } work();'

has_ticks() {
    get '/debug/pprof/profile?seconds=1' -o profile.pb.gz && show served.folded --lines &&
        grep -q ';tick (ticks.js:2)' served.folded
}

# bats test_tags=both_builds
@test "stacks and lines equal Error.stack, in every tier and in workers" {
    check_node_scenes "$NODE"
}

@test "no function has another's name or line while the heap is compacted" {
    check_node_moves 24 "$NODE"
}

@test "a running process that waits 3,000 calls deep has every frame and line" {
    printf '%s\n' 'function descend(depth) {' \
        '  if (depth) descend(depth - 1);' \
        '  else { require("fs").writeFileSync("parked", "");' \
        '    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); } }' \
        'descend(3000);' >parks.js
    # Coverage puts another object between a function and its script.
    background env NODE_V8_COVERAGE=coverage "$NODE" parks.js
    local parked=$!
    wait_until test -e parked
    wait_until grep -q futex "/proc/$parked/wchan"
    record --mode wall -p "$parked" -d 0.3
    show js.folded --frames javascript --lines
    [[ $(grep -o '(anonymous) (parks.js.*)' js.folded | tr ';' '\n' | uniq -c | xargs) == \
        "1 (anonymous) (parks.js:5) 3000 descend (parks.js:2) 1 descend (parks.js:4)" ]] ||
        fail "$(cut -c 1-900 js.folded)"
}

@test "functions are found behind native code that keeps no frame pointer" {
    echo 'function derive() { require("crypto").pbkdf2Sync("a", "b", 1e5, 64, "sha512"); }
        function match() { for (let i = 0; i < 20; i++) /(a+)+b/.test("a".repeat(20)); }
        derive(); match();' >native.js
    record -F 2999 -- "$NODE" native.js
    assert_share all.folded ';derive \(native.js\);pbkdf2Sync \(node:internal/crypto/pbkdf2\);' \
        0.97 '_start;.*PKCS5_PBKDF2_HMAC'
    assert_share all.folded ';match \(native.js\);' 0.9 '\[V8 RegExp\]'
}

@test "a stack whose functions are out of the walker's reach is marked as truncated" {
    cat >addon.c <<'END'
void *napi_register_module_v1(void *env, void *exports)
{
    volatile char large[100000];
    for (int i = 0; i < 5e7; i++) {
#ifdef __x86_64__
        __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
        large[i % sizeof(large)] = 0;
    }
    return exports;
}
END
    gcc -O2 -fomit-frame-pointer -shared -fPIC -o addon.node addon.c
    echo 'function load() { process.dlopen({ exports: {} }, "./addon.node"); }
        for (let i = 0; i < 5e6; i++);
        load();' >loads.js
    record -- "$NODE" --jitless loads.js
    assert_share all.folded '\[truncated\]|;load \(loads.js\);' 1 ';napi_register_module_v1'
}

@test "memory, heap and network samples have JavaScript frames" {
    cat >moves.js <<'END'
function grow() { globalThis.kept = Buffer.alloc(20 << 20, 1); }
function talk(socket) { socket.end("y".repeat(5000)); }
grow();
const net = require("net"), server = net.createServer((peer) => { peer.resume(); server.close(); });
server.listen("socket", () => { const own = net.connect("socket", () => talk(own)); });
END
    record --mode memory -- "$NODE" moves.js
    assert_that "$(total all.folded ';grow \(moves.js\);alloc \(node:buffer\)') > 10 * 2 ^ 20"
    record --mode network -- "$NODE" moves.js
    assert_that "$(total all.folded ';talk \(moves.js\);') == 5000"
    record --mode heap --metric allocated -- "$NODE" moves.js
    assert_that "$(total all.folded ';grow \(moves.js\);') > 19 * 2 ^ 20"
}

@test "short processes are named alike in two checkouts, of which one is in a container" {
    mkdir -p base/app/jobs mount
    echo '{}' >base/package.json
    echo "${BUSY/500/100}; process.kill(process.pid, 'SIGKILL')" >base/app/jobs/run.js
    # After two seconds hotwalk keeps only the frames of a process that has ended.
    record -- sh -c '"$1" base/app/jobs/run.js; unshare --mount --pid --fork sh -c \
        "mount -t tmpfs none mount; cp -r base mount/head; $1 mount/head/app/jobs/run.js; sleep 2.3"' \
        sh "$NODE"
    show paths.folded --frames javascript --frame-format '{function} {path}'
    assert_that "$(total paths.folded 'work [^;]*/base/app/jobs/run.js') > 0"
    assert_that "$(total paths.folded 'work [^;]*/head/app/jobs/run.js') > 0"
    assert_share all.folded ';work \(app/jobs/run.js\)' 1 ';work '
    assert_that "$(total all.folded '\[JavaScript') == 0"
}

@test "each profile from serve has names and lines" {
    printf '%s\n' 'function tick() {' '  for (let i = 0; i < 2e6; i++);' '}' \
        'setInterval(tick, 20); require("fs").writeFileSync("ready", "");' >ticks.js
    background "$NODE" ticks.js
    # shellcheck disable=SC2034 # start_server reads it
    TARGET=$!
    wait_until test -e ready
    start_server
    wait_until has_ticks
    wait_until has_ticks
    stop_server
}

@test "a process that writes a perf map keeps the map's names" {
    record -- "$NODE" --perf-basic-prof -e "$BUSY"
    remove_perf_maps
    assert_that "$(total all.folded '[*^]scramble') > 0"
    show js.folded --frames javascript
    assert_that "$(total js.folded ';[^[]') == 0"
}

@test "WebAssembly has its JavaScript callers, and a notice" {
    # The module exports "count", which counts its argument down to zero.
    echo 'const { count } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
        "0061736d0100000001050160017f000302010007090105636f756e7400000a10010e000340200041016b22000d000b0b",
        "hex"))).exports; function drive() { count(3e8); } drive();' >wasm.js
    record -- "$NODE" wasm.js 2>messages
    assert_share all.folded ';drive \(wasm.js\);.*\[jit\]' 0.9 '\[jit\]'
    [[ $(<messages) =~ WebAssembly.*--perf-basic-prof ]] || fail "$(<messages)"
}

@test "without the right to read its memory, functions keep their names, and one notice says so" {
    setpriv --bounding-set -sys_ptrace "$HOTWALK" record -o all.folded -- \
        setpriv --reuid 65534 --regid 65534 --clear-groups "$NODE" -e "$BUSY" 2>messages
    assert_that "$(total all.folded ';work \(\[eval\]\)') > 0"
    [[ $(grep -c 'lines and inlined functions.*CAP_SYS_PTRACE' messages) -eq 1 ]] || fail "$(<messages)"
}

@test "an unknown version, and a known one with other structures, get one notice" {
    cat >engine.c <<'END'
int _ZN2v88internal7Version6major_E = MAJOR, _ZN2v88internal7Version6minor_E = 3;
int v8dbg_TaggedSize = SIZE;
void _ZN2v82V810GetVersionEv(void) { for (volatile int i = 0; i < 5e7; i++); }
int main(void) { _ZN2v82V810GetVersionEv(); }
END
    gcc -rdynamic -DMAJOR=99 -DSIZE=8 -o engine engine.c
    assert_one_notice 'V8 99\.3 .*this version is not supported; .* node 18' ./engine
    gcc -rdynamic -DMAJOR=11 -DSIZE=4 -o engine engine.c
    assert_one_notice 'V8 11\.3 .*compressed pointers' ./engine
    gcc -rdynamic -DMAJOR=11 -DSIZE=8 -o engine engine.c
    assert_one_notice 'V8 11\.3 .*other structures' ./engine
}
