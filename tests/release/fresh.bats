#!/usr/bin/env bats
# The README's commands work for a user with sudo, in a Debian that has nothing else.

load ../cli/common

# The mounts last for one command, so that removing the root can never reach this machine's /dev.
# sudo needs a root that honours set-user-ID, which /tmp may not.
mounted() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount sh -ec 'mount --bind "$0" "$0"; mount -o remount,bind,suid,dev,exec "$0"; exec "$@"' \
        "$root" "$@"
}

# Not by chroot, within which the kernel refuses the namespaces that some tests make.
inside() {
    # shellcheck disable=SC2016
    mounted env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin ${http_proxy:+"http_proxy=$http_proxy"} sh -ec '
        cd "$0"
        for each in proc sys dev; do mount --rbind /$each $each; done
        pivot_root . . && umount -l . && cd / && exec "$@"' "$root" "$@"
}

as_newcomer() {
    inside runuser -u newcomer -- sh -c "cd ~/hotwalk && $1" </dev/null
}

setup_file() {
    export root=$BATS_FILE_TMPDIR/root
    mkdir "$root"
    mounted debootstrap --variant=minbase --include=sudo "${SUITE:-bookworm}" "$root" \
        "$("$REPO/packaging/debian-mirror")"
    # It reaches the mirror and the registries as this machine does.
    cp /etc/hosts "$root/etc"
    [[ ! -d /usr/local/share/ca-certificates ]] || cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
    apt-config dump | grep -iE '^Acquire::https?::Proxy' >"$root/etc/apt/apt.conf.d/proxy" || true
    inside apt-get -qq update
    inside useradd --create-home newcomer
    printf '%s\n' 'newcomer ALL=(ALL) NOPASSWD: ALL' 'Defaults env_keep += http_proxy' \
        >"$root/etc/sudoers.d/newcomer"
    printf '[safe]\ndirectory = *\n' >"$BATS_FILE_TMPDIR/gitconfig"
    GIT_CONFIG_GLOBAL=$BATS_FILE_TMPDIR/gitconfig git clone -q --no-local "$REPO" "$root/home/newcomer/hotwalk"
    inside chown -R newcomer: /home/newcomer
}

@test "a new user gets a profile from two commands" {
    run -0 as_newcomer 'sudo apt-get install -y make'
    run -0 as_newcomer 'make demo'
    ! grep -A 5 ': warning: ' <<<"$output" || fail "this release's compilers warn"

    build=$root/home/newcomer/hotwalk/build
    [[ -s $build/demo.html && $(stat -c %u "$build/demo.html") -ne 0 ]]
    inside /home/newcomer/hotwalk/build/hotwalk report /home/newcomer/hotwalk/build/demo.pb.gz \
        -f folded >"$BATS_TEST_TMPDIR/demo.folded"
    assert_share "$BATS_TEST_TMPDIR/demo.folded" '^cc1;.*;main;' 0.5
}

@test "that user's make test installs what it needs, and passes" {
    run -0 as_newcomer 'make test'
    [[ ${lines[-1]} =~ ^[1-9][0-9]*\ passed,\ 0\ failed$ ]]
    printf '# %s\n' "$(grep '^== done' <<<"$output")" "${lines[-1]}" >&3
}
