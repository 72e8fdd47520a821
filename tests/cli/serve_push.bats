#!/usr/bin/env bats
# `hotwalk serve --push`, against a strict stand-in for Pyroscope.

load common
load server

setup_file() {
    build_steady
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=stand-in \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$BATS_FILE_TMPDIR/key.pem" \
        -out "$BATS_FILE_TMPDIR/certificate.pem" 2>/dev/null
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/*.pem .
    start_steady
}

teardown() {
    stop_background
}

start_store() {
    background "$REPO/tests/standins/pyroscope.py" store "$@"
    wait_until test -s store/port
    STORE=127.0.0.1:$(cat store/port)
}

behave() {
    echo "$1" >store/next
    mv store/next store/behaviour
}

accepted() {
    jq --slurp '[.[].stacks[]] | add' store/accepted
}

@test "bad push options are refused, and no refusal quotes a password" {
    local serve=("$HOTWALK" serve -p "$TARGET" --listen 127.0.0.1:0)
    start_store
    refuses 2 'must start with http' "${serve[@]}" --push "$STORE"
    refuses 2 'needs a host' "${serve[@]}" --push http://
    refuses 2 'malformed' "${serve[@]}" --push "http://$STORE:x"
    refuses 2 'password in the URL' "${serve[@]}" --push "http://me:hunter2@$STORE"
    # shellcheck disable=SC2154 # bats's run sets it
    [[ $stderr != *hunter2* ]]
    serve+=(--push "http://$STORE")
    refuses 2 'has no password' "${serve[@]}" --push-user me
    refuses 2 'has no user' env HOTWALK_PUSH_PASSWORD=hunter2 "${serve[@]}"
    refuses 2 'tenant' "${serve[@]}" --push-tenant $'a\r\nX: y'
    refuses 2 'cannot read missing' "${serve[@]}" --push-ca-file missing
    refuses 2 "refuses the label 'a-b'" "${serve[@]}" --label a-b=c
}

@test "every sample arrives over TLS, with its labels, credentials and tenant" {
    need_root
    start_store --tls certificate.pem key.pem --auth me:hunter2 --tenant team --prefix /profiles
    echo hunter2 >password
    HOTWALK_PUSH_TENANT=team start_server --window 10m --label region=north \
        --push "https://$STORE/profiles/" --push-ca-file certificate.pem --push-user me \
        --push-password-file password
    wait_for_samples 50
    end_target
    local taken
    taken=$(metric hotwalk_samples_taken_total)
    stop_server

    (($(accepted) == taken))
    jq --exit-status --arg host "$(uname -n)" \
        '.labels | .host == $host and .region == "north" and .service_name != ""' store/accepted
    grep -q '"steady;[^"]*main;handle_request;spin' store/accepted
    PPROF_TMPDIR=$PWD go tool pprof -top -cum store/1.pb.gz | grep -q 'handle_request$'
}

@test "an unknown certificate is not trusted" {
    need_root
    start_store --tls certificate.pem key.pem
    start_server --window 200ms --push "https://$STORE"
    wait_until grep -q 'cannot push: .*certificate' "$LOG"
    stop_server
    grep -q 'samples not pushed' "$LOG"
    [[ ! -s store/attempts ]]
}

@test "refused windows are counted and not retried, and the password is never shown" {
    need_root
    start_store --auth me:other
    HOTWALK_PUSH_USER=me HOTWALK_PUSH_PASSWORD=hunter2 start_server --window 200ms --push "http://$STORE"
    wait_for_samples 50
    end_target
    wait_until metric_reaches 'hotwalk_push_samples_dropped_total{reason="rejected"}' \
        "$(metric hotwalk_samples_taken_total)"
    get /metrics >metrics
    stop_server
    [[ $(grep -c 'status 401; check the user' "$LOG") -eq 1 ]]
    run ! grep -q -e hunter2 -e "$(printf me:hunter2 | base64)" metrics "$LOG"
}

@test "a command does not inherit the password" {
    need_root
    start_store
    HOTWALK_PUSH_USER=me HOTWALK_PUSH_PASSWORD=hunter2 \
        "$HOTWALK" serve --listen 127.0.0.1:0 --push "http://$STORE" -- printenv >environment
    grep -q '^HOTWALK_PUSH_USER=me' environment
    run ! grep -q hunter2 environment
}

@test "while the store fails or hangs nothing is lost, and afterwards all arrives" {
    need_root
    start_store
    behave 503
    start_server --window 200ms --push "http://$STORE"
    wait_until grep -q '^503' store/attempts
    behave hang
    wait_until grep -q '^hang' store/attempts
    wait_for_samples 50
    answers 200 ok /healthz
    rm store/behaviour
    end_target
    local taken
    taken=$(metric hotwalk_samples_taken_total)
    wait_until metric_reaches hotwalk_push_samples_sent_total "$taken"
    (($(accepted) == taken && $(metric hotwalk_samples_lost_total) == 0))
    stop_server
    grep -q 'pushing works again' "$LOG"
}

@test "when the store fails some series of a request, each arrives once or is counted" {
    need_root
    start_store
    behave '503 wall'
    start_server --mode cpu,wall --window 300ms --push "http://$STORE"
    wait_for_samples 20
    wait_until grep -q '^503.*index' store/attempts
    behave '400 wall'
    wait_until metric_reaches hotwalk_push_profiles_dropped_total 1
    # That answer names no series. Every window has wall time, so only a request of one can pass.
    passes_after_refusal() {
        awk '/^400/ { refused = 1 } refused && /^200/ { passed = 1 } END { exit !passed }' store/attempts
    }
    wait_until passes_after_refusal
    end_target
    local kept
    kept=$(get / | total - '^steady;')
    all_are_settled() {
        get /metrics | awk -v kept="$kept" \
            '/^hotwalk_push_samples_(sent|dropped)_total/ { sum += $2 } END { exit sum != kept }'
    }
    wait_until all_are_settled
    stop_server
    (($(accepted) == kept))
}
