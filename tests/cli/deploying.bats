#!/usr/bin/env bats
# The files under packaging/ that deploy `hotwalk serve`.

load common
load server

UNIT=$REPO/packaging/systemd/hotwalk.service

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_background
}

setting() {
    sed -n "s/^$1=//p" "$UNIT"
}

# Fills $CONFINED with the words that run a command as the unit does: not root, and with its capabilities.
confine() {
    local capabilities
    capabilities=$(setting AmbientCapabilities)
    # Debian's and Ubuntu's kernels need the drop-in.
    (($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) || capabilities+=' CAP_SYS_ADMIN'
    capabilities=" ${capabilities,,}"
    capabilities=-all${capabilities// cap_/,+}
    CONFINED=(setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs
        --bounding-set "$capabilities" --inh-caps "$capabilities" --ambient-caps "$capabilities")
    chmod 755 .
    install -d -o 65534 windows
}

# Root's process, in a library that only root could read, and that is deleted.
start_private_target() {
    compile loader steady_loader.c
    compile libsteady.so steady.c -shared -fPIC
    chmod 700 loader libsteady.so
    background ./loader ./libsteady.so
    TARGET=$!
    wait_until grep -q libsteady "/proc/$TARGET/maps"
    rm libsteady.so
}

expand_calls() {
    local name
    for name in "$@"; do
        if [[ $name == @* ]]; then
            # shellcheck disable=SC2046
            expand_calls $(systemd-analyze syscall-filter "$name" 2>/dev/null | grep -E '^ +[@a-z_]')
        else
            echo "$name"
        fi
    done
}

@test "systemd accepts the unit and its drop-in" {
    mkdir hotwalk.service.d
    sed "s|^ExecStart=hotwalk|ExecStart=$HOTWALK|" "$UNIT" >hotwalk.service
    cp "$REPO/packaging/systemd/perf-paranoid.conf" hotwalk.service.d
    run -0 systemd-analyze verify ./hotwalk.service
    [[ $output != *hotwalk* ]] || fail "$output"
    [[ $(setting CapabilityBoundingSet) == "$(setting AmbientCapabilities)" ]]
}

@test "the unit's capabilities give whole, named stacks of another user's process" {
    need_root
    start_private_target
    confine
    cp "$HOTWALK" hotwalk
    launch_server "${CONFINED[@]}" ./hotwalk serve -p "$TARGET" -F 499 --listen 127.0.0.1:0 --dir windows
    wait_for_samples 100
    stop_server
    "$HOTWALK" report windows -o all.folded
    assert_share all.folded '^loader;_start;.*main;' 0.95
    assert_share all.folded 'main;(handle_request|write_log);spin' 0.7
}

@test "the unit's filter lets every system call of the server through" {
    need_root
    start_private_target
    confine
    background "$REPO/tests/standins/pyroscope.py" store
    wait_until test -s store/port
    # The sanitizers make calls of their own, so this is always the plain build.
    cp "$REPO/build/hotwalk" hotwalk
    launch_server strace --follow-forks --output trace "${CONFINED[@]}" ./hotwalk serve -p "$TARGET" \
        -F 499 --listen 127.0.0.1:0 --dir windows --window 200ms --push "http://127.0.0.1:$(cat store/port)"
    local traced
    traced=$(pgrep --parent "$SERVER")
    echo "$traced" >>background.pids
    wait_until metric_reaches hotwalk_push_samples_sent_total 1
    get /flame >/dev/null
    kill -TERM "$traced"
    wait "$SERVER"

    sed -n '/execve("\.\/hotwalk"/,$ s/^[0-9]* *\([a-z0-9_]*\)(.*/\1/p' trace | sort -u >used
    # shellcheck disable=SC2046
    expand_calls $(setting SystemCallFilter | grep -v '^~') |
        grep -vxF -f <(setting SystemCallFilter | sed -n 's/^~//p') | sort -u >allowed
    grep -qx bpf used
    run -0 comm -23 used allowed
    [[ -z $output ]] || fail "the filter blocks: $output"
}

@test "the DaemonSet has the unit's capabilities, and options that exist" {
    /usr/bin/python3 -c 'import json, sys, yaml; json.dump(list(yaml.safe_load_all(sys.stdin)), sys.stdout)' \
        <"$REPO/packaging/kubernetes/daemonset.yaml" | jq '.[1].spec.template.spec.containers[0]' >container
    [[ $(jq -r '.securityContext.capabilities.add - ["IPC_LOCK"] | map("CAP_" + .) | join(" ")' container) == \
        "$(setting AmbientCapabilities)" ]]
    local words
    mapfile -t words < <(jq -r '.args[]' container)
    "$HOTWALK" "${words[@]}" --help >/dev/null
}
