#!/usr/bin/env bats
# The README's two commands work for a user with sudo, in a Debian that has nothing else.

load ../cli/common

# The mounts last for one command, so that removing the root can never reach this machine's /dev.
# sudo needs a root that honours set-user-ID, which /tmp may not.
mounted() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount sh -ec 'mount --bind "$0" "$0"; mount -o remount,bind,suid,dev,exec "$0"; exec "$@"' \
        "$root" "$@"
}

inside() {
    # shellcheck disable=SC2016
    mounted env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin ${http_proxy:+"http_proxy=$http_proxy"} sh -ec '
        for each in proc sys dev; do mount --rbind /$each "$0/$each"; done
        exec chroot "$0" "$@"' "$root" "$@"
}

@test "a new user gets a profile from two commands" {
    root=$BATS_TEST_TMPDIR/root
    mkdir "$root"
    mounted debootstrap --variant=minbase --include=sudo "${SUITE:-bookworm}" "$root" \
        "$("$REPO/packaging/debian-mirror")"
    # It reaches the mirror as this machine does.
    cp /etc/hosts "$root/etc"
    apt-config dump | grep -iE '^Acquire::https?::Proxy' >"$root/etc/apt/apt.conf.d/proxy" || true
    inside apt-get -qq update
    inside useradd --create-home newcomer
    printf '%s\n' 'newcomer ALL=(ALL) NOPASSWD: ALL' 'Defaults env_keep += http_proxy' \
        >"$root/etc/sudoers.d/newcomer"
    git -c safe.directory='*' -C "$REPO" archive --prefix=hotwalk/ HEAD | tar -x -C "$root/home/newcomer"
    inside chown -R newcomer: /home/newcomer

    for command in 'sudo apt-get install -y make' 'make demo'; do
        run -0 inside runuser -u newcomer -- sh -c "cd ~/hotwalk && $command" </dev/null
    done
    ! grep -A 5 ': warning: ' <<<"$output" || fail "this release's compilers warn"

    build=$root/home/newcomer/hotwalk/build
    [[ -s $build/demo.html && $(stat -c %u "$build/demo.html") -ne 0 ]]
    inside /home/newcomer/hotwalk/build/hotwalk report /home/newcomer/hotwalk/build/demo.pb.gz \
        -f folded >"$BATS_TEST_TMPDIR/demo.folded"
    assert_share "$BATS_TEST_TMPDIR/demo.folded" '^cc1;.*;main;' 0.5
}
