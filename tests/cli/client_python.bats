#!/usr/bin/env bats
# The Python package.

load common
load recording
load clients

python_of() {
    [[ -e $REPO/build/pythons/$1/installed ]] || skip_outside_ci "Python $1 is not installed"
    python=$REPO/build/pythons/$1/bin/python3
}

# bats test_tags=both_builds
@test "the package installs from a folder, a wheel and a git URL, with its types" {
    unset PYTHONPATH
    mkdir -p repo/clients
    cp -r "$REPO/clients/python" repo/clients
    git -C repo init -q
    git -C repo add .
    git -C repo -c user.name=test -c user.email=test@localhost commit -qm test
    local pip=(/usr/bin/python3 -m pip -q) offline=(--no-index --no-build-isolation) source
    "${pip[@]}" wheel "${offline[@]}" ./repo/clients/python
    for source in ./repo/clients/python ./hotwalk-*.whl "git+file://$PWD/repo#subdirectory=clients/python"; do
        rm -rf site
        "${pip[@]}" install "${offline[@]}" --target site "$source"
        [[ -e site/hotwalk/py.typed ]]
        assert_equal "$(PYTHONPATH=site /usr/bin/python3 -c 'import hotwalk; print(hotwalk.run(abs, -2))')" "(2, None)"
    done
}

@test "without a recorder, every scene runs and asks only once" {
    strace -o calls.txt -e trace=prctl /usr/bin/python3 "$SCENES" spans
    assert_equal "$(grep -c '^prctl' calls.txt)" 1
    assert_equal "$(/usr/bin/python3 "$SCENES" run)" "42 None"
}

@test "decorated functions, generators and coroutines have their spans, on old and new versions" {
    local version name
    for version in ${PYTHON_VERSIONS:-3.8 3.14t 3.15}; do
        python_of "$version"
        record -- "$python" "$SCENES" spans
        assert_equal "$(span_counts)" "child=1 coroutine=1 first=1 generator=1 plain=1 stream=1"
        for name in plain generator coroutine stream child; do
            assert_labelled span "in_$name" "$name"
        done
        assert_labelled span in_nothing ""
        assert_labelled user in_plain 7
        assert_labelled error in_plain KeyError
        assert_equal "$(events 'select(.name == "cache warm") | 1')" "[1]"
    done
}

@test "1,000 tasks or greenlets never get each other's labels" {
    local scene
    for scene in tasks greenlets; do
        record -- /usr/bin/python3 "$SCENES" "$scene"
        folded --group-by tenant --group-by span --frames python | grep ';for_' >all.folded
        (($(wc -l <all.folded) > 100))
        assert_equal "$(grep -cvE ';tenant=([0-9]+);span=s\1;.*;for_\1 ' all.folded)" 0
        assert_equal "$(events 'select(.ph == "b")' | jq length)" 1000
    done
}

@test "run returns its own call's profile, and start and stop work beside it" {
    assert_equal "$(record --paused -- /usr/bin/python3 "$SCENES" run)" "42 samples"
    folded >all.folded
    assert_equal "$(total all.folded in_nothing)" 0
    (($(total all.folded while_started) > 0 && $(total run.folded in_job) > 0))
    assert_equal "$(total run.folded in_job)" "$(total all.folded in_job)"
    assert_equal "$(total run.folded 'in_other|_\[k\]')" 0
    assert_equal "$(record --mode wall -- /usr/bin/python3 "$SCENES" run)" "42 wall"
}

has_slept() {
    (($(awk '/^voluntary_ctxt/ { print $2 }' "/proc/$1/status") >= $2))
}

@test "a running interpreter's sleep has its span and its earlier labels in wall mode" {
    background /usr/bin/python3 "$SCENES" sleep >out
    local python=$! sleeps
    wait_until grep -q ready out
    start_recording -p "$python" --mode wall -o profile.pb.gz
    sleeps=$(awk '/^voluntary_ctxt/ { print $2 }' "/proc/$python/status")
    wait_until has_slept "$python" $((sleeps + 15))
    stop_recording
    assert_labelled tenant sleep a --where state=sleeping
    [[ $(span_counts) == nap=* ]]
    folded --where span=nap --where state=sleeping | grep -q ';sleep '
}

get() {
    curl -s --unix-socket web.sock "http://localhost$1"
}

# assert_routes ROUTE COMMAND...
assert_routes() {
    start_recording -F 999 --ring-size 64M -o profile.pb.gz -- "${@:2}" 2>server.log
    wait_until test -S web.sock
    wait_until get /users/ann >/dev/null
    assert_equal "$(get /users/bob) $(get /stream)" "bob xx"
    get /fail >/dev/null
    get /secret/4711 >/dev/null
    stop_recording || true
    assert_equal "$(span_counts)" "GET /fail=1 GET /stream=1 GET $1=2 GET [no route]=1"
    assert_labelled span chunks "GET /stream"
    assert_labelled span in_view "GET $1"
    assert_labelled status chunks 200
    assert_equal "$(events 'select(.ph == "b" and .name == "GET /fail") | .args.error')" '["ZeroDivisionError"]'
}

@test "Flask under gunicorn has a span for each request" {
    assert_routes '/users/<name>' gunicorn -w 1 --preload -b unix:web.sock 'web_apps:for_wsgi()'
}

@test "FastAPI under uvicorn has a span for each request" {
    assert_routes '/users/{name}' /usr/bin/python3 -m uvicorn --uds web.sock --factory web_apps:for_asgi
}
