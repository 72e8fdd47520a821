# Starts `hotwalk serve` on a target of the test's own, and talks to it.
# shellcheck shell=bash

export no_proxy='*'

build_steady() {
    export STEADY=$BATS_FILE_TMPDIR/steady
    compile "$STEADY" steady.c
}

# Leaves the PID in $TARGET.
start_steady() {
    background "$STEADY"
    TARGET=$!
    wait_until test "/proc/$TARGET/exe" -ef "$STEADY"
}

server_is_settled() {
    grep -q 'listening on' "$LOG" || ! kill -0 "$SERVER" 2>/dev/null
}

# launch_server COMMAND...: sets $SERVER to its PID, and $URL to its address without the last slash.
launch_server() {
    LOG=$BATS_TEST_TMPDIR/serve.log
    : >"$LOG"
    background "$@" 2>>"$LOG"
    SERVER=$!
    wait_until server_is_settled
    URL=$(sed -n 's|.*listening on \(.*\)/$|\1|p' "$LOG")
    [[ $URL ]] || fail "the server did not start: $(cat "$LOG")"
}

# start_server [OPTION...]: records $TARGET.
start_server() {
    launch_server "$HOTWALK" serve -p "$TARGET" -F 499 --listen 127.0.0.1:0 "$@"
}

# Ending well includes the sanitizers' verdict.
stop_server() {
    kill -TERM "$SERVER"
    wait "$SERVER" || fail "the server ended with $?: $(cat "$LOG")"
}

# get PATH [CURL_OPTION...]
get() {
    curl --silent --show-error --fail --max-time 50 "${@:2}" "$URL$1"
}

# answers STATUS PATTERN PATH [CURL_OPTION...]
answers() {
    local answer
    answer=$(curl --silent --max-time 50 --write-out '%{http_code}' "${@:4}" "$URL$3")
    [[ ${answer: -3} == "$1" && $answer =~ $2 ]] || fail "expected $1 with '$2', got: ${answer:0:600}"
}

metric() {
    get /metrics | awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }'
}

metric_reaches() {
    (($(metric "$1") >= $2))
}

# Waits until that many more samples have been kept.
wait_for_samples() {
    wait_until metric_reaches hotwalk_samples_kept_total $(($(metric hotwalk_samples_kept_total) + $1))
}

# Afterwards the counts of samples are final.
end_target() {
    kill -KILL "$TARGET"
    wait "$TARGET" 2>/dev/null || true
    wait_until grep -q 'the target has ended' "$LOG"
}
