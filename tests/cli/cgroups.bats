#!/usr/bin/env bats
# Cgroups as targets and labels, from within a cgroup namespace and under version 1.
# shellcheck disable=SC2154,SC2016 # make_cgroup sets group; scripts for an inner shell

load common
load recording

setup_file() {
    # Containers are looked for on the whole machine, where another run of this file may have one.
    ID=$(openssl rand -hex 32)
    export ID
    build_workloads
    build_phase "$BIN/first" in_first
}

teardown_file() {
    rm -r "$BIN"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    SETUP=true
}

teardown() {
    stop_background
    remove_cgroups
    group=${v1_group:-} remove_cgroups
}

# Leaves a busy process in that folder's group, and its PID in $first.
start_in() {
    background in_cgroup "$1" "$BIN/first" 100
    first=$!
    wait_until grep -qs . "$1/cgroup.procs"
}

# Runs hotwalk two levels down, in a namespace that starts there, after the script in $SETUP.
in_namespace() {
    (in_cgroup "$group/pod/agent" unshare --cgroup --mount sh -ec "$SETUP"'; exec "$@"' sh "$HOTWALK" "$@")
}

# labels_as LABEL COMMAND...: it records $first alone, and every sample has that cgroup.
labels_as() {
    "${@:2}" -F 999 --no-inline -d 0.3 -o out.pb.gz -o out.folded 2>log || fail "$(<log)" || return
    "$HOTWALK" report out.pb.gz --where "cgroup=$1" -o labelled.folded
    assert_that "$(total out.folded) > 0 && $(total labelled.folded '^first;') == $(total out.folded)" "(${*:2})"
}

finds_targets_by_host_paths() {
    local service=app-$$.service
    local path=/${group##*/}/$service/docker-$ID.scope spelling
    start_in "$group/$service/docker-$ID.scope"
    labels_as "$path" in_namespace record -p "$first"
    for spelling in "$path" "/../../$service" "0::/../../$service"; do
        labels_as "$path" in_namespace record --cgroup "$spelling"
    done
    labels_as "$path" in_namespace record --unit "$service"
    labels_as "$path" in_namespace record --container "${ID:0:12}"
}

@test "with the host's mount, a cgroup namespace changes no path" {
    make_cgroup
    finds_targets_by_host_paths
    refuses 2 "without '..'" in_namespace record --cgroup /../../../../../../../..
    refuses 2 'there is no cgroup' in_namespace record --cgroup /../../none
}

@test "nor with a mount of its own, where init has the host's" {
    make_cgroup
    SETUP='umount -l /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup'
    export -f in_cgroup
    # The init of a new PID namespace stands for the host's.
    labels_as "/${group##*/}/app.service" unshare --pid --fork --mount-proc bash -ec '
        (in_cgroup "$0/app.service" "$1" 100) &
        until grep -qs . "$0/app.service/cgroup.procs"; do sleep 0.02; done
        (in_cgroup "$0/pod/agent" unshare --cgroup --mount sh -ec "$2; exec \"\$@\"" sh "${@:3}"); exit' \
        "$group" "$BIN/first" "$SETUP" "$HOTWALK" record --cgroup "/${group##*/}/app.service"
}

@test "with neither, a path outside the namespace is refused with the remedy" {
    make_cgroup
    SETUP='umount -l /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; set -- unshare --pid --fork --mount-proc "$@"'
    refuses 2 "mount the host's /sys/fs/cgroup" in_namespace record --cgroup /../../app.service
}

@test "a container that has a group in version 1 alone is labelled by that" {
    local mount
    mount=$(findmnt -n -t cgroup -O pids -o TARGET | head -n 1)
    if [[ -z $mount ]]; then
        refuses 2 'no running container' "$HOTWALK" record --container "${ID:0:12}"
        return
    fi
    make_cgroup "$mount"
    v1_group=$group
    local path=/${group##*/}/docker/$ID
    start_in "$group/docker/$ID"
    labels_as "$path" "$HOTWALK" record -p "$first"
    labels_as "$path" in_namespace record --container "${ID:0:12}"
    labels_as "$path" in_namespace record --cgroup "$path"
    make_cgroup
    echo "$first" >"$group/cgroup.procs"
    labels_as "$path" "$HOTWALK" record -p "$first"
    # Outside a container, version 2 wins.
    echo "$first" >"$v1_group/cgroup.procs"
    labels_as "/${group##*/}" "$HOTWALK" record -p "$first"
}
