#!/usr/bin/env bats
# Python frames, from real interpreters of every supported version.
# shellcheck disable=SC2154 # use_version sets $python and $prefix

load common
load python

# The callers of witness, with their paths and lines, are those that it noted itself.
assert_stacks_equal_tracebacks() {
    show exact.folded --frames python --lines --frame-format '{function} {path}:{line}'
    grep -v '\[truncated\]' exact.folded | sed -n 's/^[^;]*;\(.*\);witness [^;]*;spin .*/\1/p' |
        LC_ALL=C sort -u >seen
    LC_ALL=C sort -u expected | diff - seen | cut -c 1-2000 >difference
    [[ -s expected && ! -s difference ]] || fail "$(<difference)"
}

assert_calls_are_direct() {
    local call='\(scenes.py\);(Order\.)?'
    assert_share all.folded ';split \(scenes.py\);heavy \(scenes.py\);spin \(spin.py\)' 0.95 heavy
    assert_share all.folded ";classes ${call}__init__ \(scenes.py\);witness" 0.95 'classes.*__init__.*witness'
    assert_share all.folded ";classes ${call}price " 0.95 'price.*witness'
    assert_share all.folded "wrapper ${call}ship " 0.95 'ship.*witness'
    assert_share all.folded ";generators ${call}outer_generator ${call}inner_generator " 0.95 \
        'inner_generator.*witness'
    assert_share all.folded ";outer_coroutine ${call}inner_coroutine " 0.95 'inner_coroutine.*witness'
    assert_share all.folded ";é ${call}ж ${call}𠀀 " 0.95 '𠀀.*witness'
}

assert_c_is_interleaved() {
    assert_share all.folded ';sorts \(scenes.py\);(builtin_)?sorted;([^(]*;)?rank \(' 0.95 'rank.*witness'
    assert_share all.folded 'run \(threading.py\);compress \(scenes.py\);[^(]*deflate' 0.95 deflate
    assert_share all.folded ';compress \(scenes.py\);[^(]*_\[k\]' 0.95 'read_zero_\[k\]'
    assert_share all.folded 'import_module \(importlib/__init__.py\);.*;<module> \(shop/views.py\);witness' \
        0.95 'views.py.*witness'
    show native.folded --frames native
    assert_that "$(total native.folded '\.py\)') == 0 && $(total all.folded EvalFrameDefault) < 0.03 * $(total all.folded)"
    assert_that "$(total native.folded _PyEval_EvalFrameDefault) >= 0.95 * $(total all.folded '\.py\)')"
}

assert_threads_are_named() {
    show threads.folded --by-thread
    assert_share threads.folded '^[^;]*;compressor;' 0.99 ';compress \(scenes'
    assert_share threads.folded '^[^;]*;first job;' 0.99 'renamed \(scenes.py\);witness'
    assert_share threads.folded '^[^;]*;a name longer than the kernel keeps: ж;' 0.99 second_job
    assert_share threads.folded '^[^;]*;MainThread;' 0.99 heavy
}

check_scenes() {
    record -- "$1" "$SCRIPTS/scenes.py"
    [[ -z ${PYTHONPERFSUPPORT:-} ]] || remove_perf_maps
    assert_mostly_whole
    assert_split "$(total all.folded ';heavy ')" "$(total all.folded ';light ')" 0.75
    assert_stacks_equal_tracebacks
    assert_calls_are_direct
    assert_c_is_interleaved
    assert_threads_are_named
}

check_greenlets() {
    local left right
    record -- "$1" "$SCRIPTS/greenlets.py" >ids
    [[ -z ${PYTHONPERFSUPPORT:-} ]] || remove_perf_maps
    read -r left right <ids
    assert_mostly_whole
    assert_split "$(total all.folded ';left ')" "$(total all.folded ';right ')" 0.75
    show python.folded --frames python
    assert_share python.folded '^[^;]*;(left|right) \(greenlets.py\);work ' 0.98 ';spin '
    assert_that "$(total all.folded 'Py_RunMain.*;spin ') == 0" "(a greenlet has no callers)"
    show left.folded --where "greenlet=$left"
    show right.folded --where "greenlet=$right"
    # A stack that is marked as cut has its label, but may lack the function to hold that against.
    sed -i '/\[truncated\]/d' left.folded right.folded all.folded
    assert_that "$(total left.folded ';spin ') == $(total all.folded ';left .*;spin ')"
    assert_that "$(total right.folded ';spin ') == $(total all.folded ';right .*;spin ')"
}

check_version() {
    use_version "$1"
    check_scenes "$python"
    [[ $1 == 3.13t ]] || check_greenlets "$python" # greenlet has no build for that one
}

# bats test_tags=both_builds
@test "Debian's Python, which is static and stripped" {
    check_scenes "$DEBIAN"
    check_greenlets "$DEBIAN"
}

@test "Python 3.8" { check_version 3.8; }
# bats test_tags=another_version
@test "Python 3.9" { check_version 3.9; }
# bats test_tags=another_version
@test "Python 3.10" { check_version 3.10; }
# bats test_tags=another_version
@test "Python 3.11" { check_version 3.11; }
@test "Python 3.12" { check_version 3.12; }
# bats test_tags=another_version
@test "Python 3.13" { check_version 3.13; }
# bats test_tags=another_version
@test "Python 3.13, free-threaded" { check_version 3.13t; }
# bats test_tags=another_version
@test "Python 3.14" { check_version 3.14; }
@test "Python 3.14, free-threaded" { check_version 3.14t; }
@test "Python 3.15" { check_version 3.15; }

@test "Python 3.15 with its JIT" { PYTHON_JIT=1 check_version 3.15; }
@test "Python 3.12 with -X perf" { PYTHONPERFSUPPORT=1 check_version 3.12; }

@test "a stripped 3.10, whose eval loop has a cold part without a name" {
    use_version 3.10
    strip -o python3 "$python"
    PYTHONHOME=$prefix LD_LIBRARY_PATH=$prefix/lib check_scenes ./python3
}

@test "a thread in a subinterpreter has the frames of both" {
    use_version 3.14
    record -- "$python" -c '
from concurrent import interpreters
interpreters.create().exec("import spin; spin.spin(0.1)")'
    assert_share all.folded '^[^;]*;_start;.*;Interpreter.exec .*;<module> \(<script>\);spin ' 0.95 ';spin '
}

@test "calls from C are whole, though the interpreter is often halfway through one" {
    use_version 3.12
    record -F 3999 -- "$python" -c '
import time
end = time.thread_time() + 0.4
while time.thread_time() < end:
    sorted(range(1000), key=lambda item: -item)'
    assert_share all.folded '^[^;]*;_start;.*;<module> \(<string>\);builtin_sorted;' 0.98 sorted
    assert_that "$(total all.folded '<lambda>.*<lambda>') == 0"
}

@test "3.9 loses the callers of a generator that is thrown into, so its stack is marked" {
    use_version 3.9
    record -- "$python" -c '
import spin
def inner():
    try: yield
    except KeyError: yield spin.spin(0.05)
def outer(): yield from inner()
generator = outer()
next(generator)
generator.throw(KeyError)'
    assert_share all.folded '^[^;]*;\[truncated\];' 1 ';spin \('
}

@test "the layouts are those of the interpreters' headers" {
    local version pythons=()
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15; do
        use_version "$version"
        pythons+=("$python")
    done
    "$REPO/src/runtime/python/generate/layouts" "${pythons[@]}" --free-threaded "$python" |
        diff "$REPO/src/runtime/python/layouts.inc" -
}

@test "3.15 is found however it is started" {
    use_version 3.15
    "$python" -m venv --without-pip --copies env
    cp "$python" renamed
    printf '#!%s\nimport spin\ndef by_shebang(): spin.spin(0.1)\nby_shebang()\n' "$python" >script
    chmod +x script
    for name in in_venv renamed; do
        sed "s/by_shebang/$name/" script >"$name.py"
    done
    printf 'all:\n\t%s\n\t%s\n\t%s\n' ./script 'env/bin/python in_venv.py' \
        "PYTHONHOME=$prefix ./renamed renamed.py" >Makefile
    LD_LIBRARY_PATH=$prefix/lib record -- make
    for name in by_shebang in_venv renamed; do
        assert_that "$(total all.folded "^[^;]*;_start;.*;$name [^;]*;spin \(spin.py\)") >= 50" "($name)"
    done
}

@test "a module of a package, from a virtual environment" {
    "$DEBIAN" -m venv --without-pip env
    PATH=$PWD/env/bin:$PATH record -- python -m shop.views
    assert_share all.folded '_run_code \([^;]*runpy[^;]*\);([^(]*;)?<module> \(shop/views.py\);witness' 0.95 ';spin '
}

shared_library() {
    "$DEBIAN" -c 'from sysconfig import get_config_var as v; print(v("LIBDIR") + "/" + v("LDLIBRARY"))'
}

@test "each of many short scripts has its frames, also with a shared libpython" {
    compile embed embed_python.c "$(shared_library)"
    local command
    for command in "$DEBIAN -S -c" ./embed; do
        # Once hotwalk has seen the file it is stopped, so BPF has to find each interpreter itself.
        record -F 1999 -- sh -c "$command 'import spin; spin.spin(0.3)'
            kill -STOP \$PPID
            for _ in \$(seq 12); do $command 'import spin; spin.spin(0.01)'; done
            kill -CONT \$PPID"
        show each.folded --show-ids --filter ';spin \(spin.py\)'
        assert_that "$(cut -d ';' -f 1 each.folded | sort -u | wc -l) == 13"
    done
}

@test "an interpreter that is embedded: linked in, shared, or loaded while the program runs" {
    local library job='import spin; spin.spin(0.3)'
    library=$(shared_library)
    compile static embed_python.c -no-pie "${library%.so}.a" -lm -lz -lexpat
    compile shared embed_python.c "$library"
    compile loads embed_python.c -DLOAD
    for program in static shared loads; do
        record -- "./$program" "$job" "$library"
        assert_that "$(total all.folded ';main;run_plugin[^;]*;[^(]*;<module> \(<string>\);spin \(spin.py\)') >= 150" "($program)"
    done
}

@test "a process that already runs, in a container of its own" {
    use_version 3.15
    mkdir inside
    background unshare --pid --fork --kill-child --mount sh -c "mount --bind '$prefix' inside &&
        exec inside/bin/python3 -c 'import spin; open(\"ready\", \"w\"); spin.spin(60)'"
    local pid=$!
    wait_until test -e ready
    record -F 999 -p "$pid" -d 0.5
    assert_share all.folded ';<module> \(<string>\);spin \(spin.py\)' 0.95
}

@test "threads among hundreds, and those that live for 3 ms, have their frames and names" {
    record -- "$DEBIAN" "$SCRIPTS/crowd.py"
    show threads.folded --by-thread --frames python
    assert_that "$(total threads.folded '^[^;]*;oldest;.*;oldest \(crowd.py\);spin') >= 60"
    assert_share threads.folded '^[^;]*;brief [0-9]+;Thread._bootstrap ' 0.98 ';brief \(crowd'
    assert_that "$(grep ';brief (crowd' threads.folded | cut -d ';' -f 2 | sort -u | wc -l) >= 30"
}

@test "a stack past the limit keeps its leaf, and is marked" {
    record -- "$DEBIAN" -c '
import spin, sys
sys.setrecursionlimit(10000)
def dive(depth): return dive(depth - 1) if depth else spin.spin(0.05)
dive(8000)'
    assert_share all.folded '^[^;]*;\[truncated\];' 1 ';spin \('
}

@test "a frame that points to no code is marked, never guessed" {
    record -- "$DEBIAN" -c '
import ctypes, os, spin, sys
def victim():
    code = sys._getframe().f_code
    ctypes.c_void_p.from_address(id(code) + object.__basicsize__ - 8).value = id(int)
    spin.spin(0.05)
    os._exit(0)
victim()'
    assert_share all.folded '^[^;]*;\[truncated\];' 1 ';spin \('
    assert_that "$(total all.folded '(victim|<module>) \([^;]*;spin') == 0"
}

has_two_workers() {
    [[ $(pgrep -c -P "$1") -eq 2 ]]
}

@test "gunicorn's gevent workers show their handlers" {
    background /usr/bin/gunicorn --workers 2 --worker-class gevent --bind "unix:$PWD/socket" \
        --log-level warning web:application
    local server=$!
    wait_until has_two_workers "$server"
    pgrep -P "$server" >>background.pids
    "$DEBIAN" "$SCRIPTS/web.py" socket 8
    record -F 1999 -p "$server" -- "$DEBIAN" "$SCRIPTS/web.py" socket 400
    # Only the handlers reach these two libraries.
    assert_that "$(total all.folded deflate) >= 50"
    assert_share all.folded ';application \(web.py\);export_items \(web.py\);' 0.99 deflate
    assert_share all.folded ';application \(web.py\);list_items \(web.py\);dumps \(json/__init__.py\);' \
        0.99 '_json\.cpython|encoder_listencode'
    assert_mostly_whole
}

@test "waiting threads have their Python frames in wall time" {
    record --mode wall -- "$DEBIAN" -c '
import threading, time
def nap(): time.sleep(1)
thread = threading.Thread(target=nap, name="sleeper")
thread.start()
thread.join()'
    show threads.folded --by-thread
    assert_that "$(total threads.folded '^[^;]*;sleeper;.*;nap \(<string>\);sleep;') >= 250000"
    assert_that "$(total threads.folded '^[^;]*;MainThread;.*;Thread.join \(threading.py\);') >= 250000"
}

@test "each of many waiting threads has its own frames, also after some have ended" {
    background "$DEBIAN" -c '
import threading
ends = [threading.Event() for _ in range(60)]
def even(end): end.wait()
def odd(end): end.wait()
threads = [threading.Thread(target=(even, odd)[i % 2], args=[end], name=("even", "odd")[i % 2], daemon=True)
           for i, end in enumerate(ends)]
for thread in threads: thread.start()
for i in range(0, 60, 3): ends[i].set(); threads[i].join()
open("ready", "w")
threading.Event().wait()'
    local pid=$!
    wait_until test -e ready
    record --mode wall -p "$pid" -d 0.2
    show threads.folded --by-thread --show-ids --frames python --where state=sleeping \
        --filter '^[^;]*;(even|odd) [^;]*;.*;\1 \(<string>\);Event.wait '
    assert_that "$(cut -d ';' -f 2 threads.folded | sort -u | wc -l) == 40"
}
