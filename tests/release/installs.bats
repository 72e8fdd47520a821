#!/usr/bin/env bats
# Each way of installing gives a program that does its job without the sources.

load ../cli/common

setup_file() {
    DEB=$REPO/build/hotwalk_$("$HOTWALK" --version | cut -d ' ' -f 2)_amd64.deb
    export DEB
    compile "$BATS_FILE_TMPDIR/each_mode" each_mode.c -static
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/each_mode" .
}

# does_its_job COMMAND...: the command stands for hotwalk, in the current folder.
does_its_job() {
    "$@" record -o out.folded -o out.pb.gz -- ./each_mode spin
    assert_share out.folded '^each_mode;_start;.*;main;spin' 0.9
    "$@" report out.pb.gz -o out.html
    grep -q '<script' out.html
}

@test "lintian accepts the package" {
    lintian --allow-root --fail-on error,warning "$DEB"
}

@test "the package installs, works with the sources gone, and is removed whole" {
    cp "$DEB" hotwalk.deb
    # What dpkg writes goes to layers that only this test sees.
    cat >script <<'SCRIPT'
for folder in /usr /var/lib/dpkg /var/log /var/cache; do
    mkdir -p "layers$folder"/{upper,work}
    mount -t overlay -o "lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work" none "$folder"
done
mount -t tmpfs none "$REPO"
dpkg --no-triggers --install hotwalk.deb
does_its_job /usr/bin/hotwalk
dpkg --no-triggers --purge hotwalk
[[ ! -e /usr/bin/hotwalk && ! -e /usr/share/doc/hotwalk ]]
SCRIPT
    mkdir layers
    export -f does_its_job assert_share total fail
    unshare --mount bash -ec 'mount -t tmpfs none layers; . ./script'
}

@test "a clone of a git URL installs, and works once the clone is gone" {
    git -c safe.directory='*' clone -q "file://$REPO" clone
    make -s -C clone -j"$(nproc)" install PREFIX="$PWD/prefix"
    rm -rf clone
    does_its_job prefix/bin/hotwalk
}

@test "the static program works in a root that holds no library" {
    cp "$REPO/build/hotwalk-static" hotwalk
    mkdir etc proc sys dev
    echo 'passwd: ldap files' >etc/nsswitch.conf
    echo 'guest:x:1000:1000::/:/bin/sh' >etc/passwd
    chown 1000 .
    # shellcheck disable=SC2016 # the inner shell expands these
    inside() {
        unshare --mount sh -ec 'for each in proc sys dev; do mount --rbind /$each $each; done
            SUDO_UID=1000 SUDO_GID=1000 SUDO_USER=guest exec chroot . /hotwalk "$@"' - "$@"
    }
    does_its_job inside
    [[ $(stat -c %u out.html) -eq 1000 ]]
    DEBUGINFOD_URLS=http://127.0.0.1:1 refuses 125 'static build' inside record --debuginfod -- ./each_mode
}

@test "fish completes commands, options and values" {
    offers() {
        fish --no-config -c "source $REPO/build/share/hotwalk.fish; complete -C '$1'" | cut -f 1
    }
    [[ $(offers 'hotwalk doc') == doctor ]]
    [[ $(offers 'hotwalk diff --fail-a') == --fail-above ]]
    [[ $(offers 'hotwalk record --mode wa') == wall ]]
}

@test "zsh completes commands, options and values" {
    mkdir functions
    cp "$REPO/build/share/hotwalk.zsh" functions/_hotwalk
    # shellcheck disable=SC2016 # for zsh
    echo 'fpath=($PWD/functions $fpath); autoload compinit; compinit -u -D; PS1="ready> "' >.zshrc
    shows() {
        tmux -S socket capture-pane -p | grep -qF -- "$1"
    }
    tmux -S socket new-session -d "ZDOTDIR=$PWD zsh -d" 3>&-
    wait_until shows 'ready>'
    tmux -S socket send-keys 'hotwalk rec' Tab '--mo' Tab 'wa' Tab '-o each_m' Tab
    wait_until shows 'hotwalk record --mode=wall -o each_mode'
    tmux -S socket kill-server
}
