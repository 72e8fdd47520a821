#!/usr/bin/env bats
# The routes of `hotwalk serve`, and who may use them.

load common
load server

setup_file() {
    build_steady
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    start_steady
}

teardown() {
    stop_background
}

@test "--group-by adds its frame to the text and the page, and a request can choose another key" {
    start_server --group-by pid
    has_group() { get / | grep -q "^steady;pid=$TARGET;"; }
    wait_until has_group
    get /flame >page.html
    grep -q "\"pid=$TARGET\"" page.html
    get '/flame?group-by=tenant' >page.html
    grep -q "no sample has the label 'tenant'" page.html
    stop_server
}

@test "bad options are refused in one line, before anything is recorded" {
    local serve=("$HOTWALK" serve -p "$TARGET")
    refuses 2 'not HOST:PORT' "${serve[@]}" --listen 16384
    refuses 2 'the port' "${serve[@]}" --listen 127.0.0.1:65536
    refuses 2 'not a network' "${serve[@]}" --allow everyone
    refuses 2 'add --dir' "${serve[@]}" --max-age 1h
    refuses 2 'add --push' "${serve[@]}" --push-tenant a
    refuses 2 'out of range' "${serve[@]}" --window 1h
    refuses 2 'unexpected argument' "${serve[@]}" stray
    : >empty
    serve+=(--listen 127.0.0.1:0)
    refuses 2 'empty is empty' "${serve[@]}" --token-file empty
    refuses 2 "token-file: cannot read the secret's file" "${serve[@]}" --token-file missing
    refuses 2 'cannot write in empty' "${serve[@]}" --dir empty
}

@test "it listens beyond loopback only with a guard" {
    need_root
    # The network namespace has no interface but its own loopback.
    local serve=(unshare --net "$HOTWALK" serve -p "$TARGET" --listen :16384)
    refuses 2 'add --token-file FILE, or --allow' "${serve[@]}"
    launch_server "${serve[@]}" --allow 127.0.0.0/8
    grep -q 'recording at 19 Hz; listening on http://0.0.0.0:16384/' "$LOG"
    stop_server
}

@test "/ speaks stacksampler's protocol, and each sample is in one reset" {
    need_root
    start_server
    wait_for_samples 150
    get '?reset=true' --head >/dev/null
    get '/?reset=false' >peek
    get '?reset=true' >first
    wait_for_samples 20
    end_target
    get '/?reset=1' >second
    get / >third

    [[ $(sed -n 1p first) =~ ^elapsed\ [0-9.]+$ && $(sed -n 2p first) == 'granularity 0.002004008' ]]
    [[ $(wc -l <third) -eq 2 ]]
    sed -i 1,2d peek first second
    awk 'NF != 2 || (NR > 1 && $2 > before) { exit 1 } { before = $2 }' first
    assert_share first '^steady;.*main;(handle_request|write_log);spin' 0.7
    (($(total peek) >= 150 && $(total first) >= $(total peek)))
    (($(total first) + $(total second) == $(metric hotwalk_samples_taken_total)))
    stop_server
}

@test "/ spells Python frames as function(module)" {
    need_root
    printf 'import json, time\nwhile True:\n    json.loads("[%s0]")\n    time.sleep(0.002)\n' \
        "$(printf '0,%.0s' {1..20000})" >app.py
    launch_server "$HOTWALK" serve -F 499 --listen 127.0.0.1:0 -- /usr/bin/python3 app.py
    shows_module() {
        get / | grep -q ';<module>(app);loads(json);JSONDecoder.decode(json.decoder);'
    }
    wait_until shows_module
    stop_server
}

@test "overlapping requests for a profile each get their own time, and disturb nothing" {
    need_root
    kill -STOP "$TARGET"
    start_server --window 300ms
    background get '/debug/pprof/profile?seconds=3600' -o long.pb.gz
    local long=$!
    wait_until metric_reaches hotwalk_http_profile_requests 1
    kill -CONT "$TARGET"
    wait_for_samples 20
    background get '/debug/pprof/profile?seconds=1&ids=false' -o short.pb.gz -D short.headers
    local short=$!
    PPROF_TMPDIR=$PWD go tool pprof -top -cum "$URL/debug/pprof/profile?seconds=1" >table
    get '/?reset=true' >/dev/null
    wait "$short"
    end_target
    local taken
    taken=$(metric hotwalk_samples_taken_total)
    # Stopping answers a waiting request with what it has.
    stop_server
    wait "$long"

    grep -q '^Type: cpu' table
    grep -q 'handle_request$' table
    grep -qi '^Content-Type: application/octet-stream' short.headers
    "$HOTWALK" report long.pb.gz -o long.folded
    "$HOTWALK" report short.pb.gz -o short.folded --show-ids
    (($(total long.folded) == taken && $(total short.folded) > 0))
    (($(total short.folded) <= taken - 20))
    run ! grep -q "^[^;]*$TARGET" short.folded
}

@test "requests that were abandoned make way, and those that wait do not" {
    need_root
    start_server
    local sockets=() socket
    for _ in {1..64}; do
        exec {socket}<>"/dev/tcp/127.0.0.1/${URL##*:}"
        printf 'GET /debug/pprof/profile?seconds=3600 HTTP/1.1\r\nHost: localhost\r\n\r\n' >&"$socket"
        sockets+=("$socket")
    done
    wait_until metric_reaches hotwalk_http_profile_requests 64
    answers 503 'being taken already' '/debug/pprof/profile?seconds=0.1'
    for socket in "${sockets[@]:1}"; do
        exec {socket}>&-
    done
    get '/debug/pprof/profile?seconds=0.1' -o profile.pb.gz
    (($(metric hotwalk_http_profile_requests) == 1))
    (($(metric hotwalk_samples_lost_total) == 0))
    stop_server
}

@test "while clients stall, others are answered and no sample is lost" {
    need_root
    start_server
    local socket
    for _ in {1..300}; do
        exec {socket}<>"/dev/tcp/127.0.0.1/${URL##*:}"
        printf 'GET /flame HTTP/1.1\r\nHo' >&"$socket"
    done
    wait_for_samples 100
    answers 200 ok /healthz
    (($(metric hotwalk_http_connections) <= 256 && $(metric hotwalk_http_connections_cut_total) >= 44))
    (($(metric hotwalk_samples_lost_total) == 0))
    stop_server
}

@test "bad requests are told what is wrong" {
    need_root
    start_server
    for seconds in 0 -1 abc 3601 ''; do
        answers 400 'give a number above 0' "/debug/pprof/profile?seconds=$seconds"
    done
    answers 404 'switch the other scrapes off' /debug/pprof/heap
    answers 404 'there are /, /flame' /../etc/passwd --path-as-is
    answers 405 'use GET' / --data x
    answers 431 'too large' / --header "X: $(printf '%020000d' 0)"
    answers 400 'start of the range' '/flame?from=%3Cb%3E%0A'
    answers 400 'minutes' '/flame?minutes=0'
    answers 400 'filter' '/flame?filter=main&filter=('
    answers 400 'minute.* is not a parameter' '/flame?minute=3'
    kill -USR1 "$SERVER" # as when it was meant for a recording
    answers 404 'nothing was recorded in that range' '/flame?to=1h+ago'
    refuses 2 'Address already in use' "$HOTWALK" serve -p "$TARGET" --listen "${URL#http://}"
    stop_server
}

@test "the Host header is checked, and other sites cannot reset the totals" {
    need_root
    start_server --allow-host profiles.example
    answers 403 'allow-host' / --header 'Host: other.example'
    answers 403 'allow-host' /healthz --header 'Host: other.example'
    answers 403 'allow-host' / --request-target http://other.example/
    answers 200 elapsed / --header 'Host: profiles.example:16384'
    answers 200 elapsed / --header 'Host:' --http1.0
    answers 403 'another site' '/?reset=true' -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: document'
    answers 403 'another site' /flame -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: iframe'
    answers 200 '<html' /flame -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: document'
    stop_server
}

@test "a token guards all but /healthz, and an allowed network needs none" {
    need_root
    printf 'open-sesame\r\n' >token
    start_server --token-file token --allow 127.0.0.2/32
    for path in / /flame /metrics /debug/pprof/profile /missing; do
        answers 401 'token is missing or wrong' "$path"
    done
    answers 401 'token is missing or wrong' / --oauth2-bearer open-sesam
    answers 200 ok /healthz
    answers 200 elapsed / --oauth2-bearer open-sesame
    answers 200 elapsed / --user anyone:open-sesame --anyauth
    answers 200 elapsed / --interface 127.0.0.2
    get /metrics --oauth2-bearer open-sesame >metrics
    stop_server
    run ! grep -q sesam metrics "$LOG"

    start_server --allow 127.0.0.2/32
    answers 403 'address is not allowed' /
    answers 200 elapsed / --interface 127.0.0.2
    stop_server
}

@test "/metrics passes promtool, and /healthz says when the target has ended" {
    need_root
    local promtool
    promtool=$(PATH=$PATH:$REPO/build/prometheus/bin command -v promtool) ||
        skip_outside_ci "needs promtool"
    start_server
    wait_for_samples 20
    get /metrics | "$promtool" check metrics
    answers 200 ok /healthz
    (($(metric hotwalk_sampling) == 1))
    end_target
    answers 503 'the target has ended' /healthz
    (($(metric hotwalk_sampling) == 0))
    answers 200 'steady;' /
    stop_server
}

@test "a cgroup that is removed and made again is recorded again" {
    need_root
    local mount group
    mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) ||
        skip_outside_ci "needs cgroup v2"
    group=$(mktemp -d "$mount/hotwalk-test-XXXXXX")
    launch_server "$HOTWALK" serve --cgroup "$group" -F 499 --listen 127.0.0.1:0
    rmdir "$group"
    wait_until grep -q 'waiting for it to come back' "$LOG"
    answers 503 'has ended' /healthz
    mkdir "$group"
    echo "$TARGET" >"$group/cgroup.procs"
    local status=0
    wait_for_samples 20 && answers 200 ok /healthz && answers 200 'handle_request' / || status=$?
    kill -KILL "$TARGET"
    wait_until rmdir "$group"
    ((status == 0))
    stop_server
}

@test "with a command, the server ends with it and passes its status on" {
    need_root
    run -7 "$HOTWALK" serve --listen 127.0.0.1:0 --dir windows -- sh -c 'exit 7'
    [[ $(ls windows) == hotwalk-*.pb.gz ]]
    refuses 2 'cannot run ./missing' "$HOTWALK" serve --listen 127.0.0.1:0 -- ./missing

    # shellcheck disable=SC2016 # for the inner shell
    launch_server "$HOTWALK" serve --listen 127.0.0.1:0 -- sh -c 'trap ": >told; exit" TERM; kill -STOP $$'
    local command
    command=$(pgrep --parent "$SERVER")
    wait_until grep -q '^State:.T' "/proc/$command/status"
    stop_server
    [[ -e told && ! -e /proc/$command ]]
}

@test "with few descriptors, idle clients cost no window and lock nobody out" {
    need_root
    launch_server prlimit --nofile=$((128 + 8 * $(nproc))) "$HOTWALK" serve -p "$TARGET" \
        --listen 127.0.0.1:0 --dir windows --window 100ms
    local socket
    for _ in {1..200}; do
        exec {socket}<>"/dev/tcp/127.0.0.1/${URL##*:}"
    done
    wait_until metric_reaches hotwalk_store_windows_written_total $(($(metric hotwalk_windows_total) + 3))
    (($(metric hotwalk_store_windows_dropped_total) == 0))
    stop_server
}

@test "/flame fixes a browser's times, filters, compares, downloads, and says why it is empty" {
    need_root
    start_server --window 200ms --label service=shop
    wait_for_samples 60
    local middle address
    middle=$(date -u +%FT%T.%NZ)
    wait_for_samples 60
    end_target
    address=$(get '/flame?minutes=1&filter=a%26b' -H 'Accept: text/html' --write-out '%{redirect_url}')
    [[ $address =~ /flame\?from=[0-9T:.-]+Z\&to=[0-9T:.-]+Z\&filter=a%26b$ ]]
    URL='' answers 200 'none passes filter=a.u0026b' "$address" -H 'Accept: text/html'

    get '/flame?format=pprof&where=service=shop&where=process=steady' -o all.pb.gz -D headers
    grep -q 'filename="profile-.*pb.gz"' headers
    (($("$HOTWALK" report all.pb.gz -f folded | total -) == $(metric hotwalk_samples_kept_total)))
    [[ ! $(get '/flame?format=folded&where=service=other') ]]
    get "/flame?from=$middle&base-to=$middle&format=json" | jq --exit-status .verdict
    answers 404 'the base: nothing was recorded' '/flame?base-to=1h+ago'
    answers 400 'wall' '/flame?metric=wall'
    answers 200 "no sample has the label 'tenant'" '/flame?where=tenant=a'
    answers 200 'The target has ended, at' "/flame?from=$(date -u +%FT%T.%NZ)"
    stop_server
}

@test "/ is the page for a browser alone, and /history has what was recorded" {
    need_root
    start_server --window 200ms
    local browser=(-H 'Accept: text/html,application/xhtml+xml,*/*;q=0.8')
    answers 200 '<html' / "${browser[@]}" -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: document'
    answers 200 '^elapsed' '/?reset=false' "${browser[@]}"
    answers 200 '^elapsed' / -H 'Accept: text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2'
    answers 403 'another site' /history -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: empty'
    answers 400 'bars' '/history?bars=0'
    answers 400 'KEY=VALUE' '/history?where=x'
    wait_for_samples 50
    end_target
    # The name of a window is up to 2 ms longer than it.
    local seconds
    seconds=$(get '/history?by=process' | jq --exit-status 'select(.trouble == "the target has ended")
        | [[.bars, (.lanes[0].layers[] | select(.name == "steady").values)] | transpose[]
            | (.[0][1] - .[0][0]) / 1000 * .[1]] | add')
    assert_that "($seconds * 499 / $(metric hotwalk_samples_kept_total) - 1)^2 < 0.1^2"
    stop_server
}
