#!/usr/bin/env bats
# When the kernel refuses, hotwalk names the one cause that applies. tests/vm has lockdown.

load common

BPF=321 PERF_EVENT_OPEN=298

setup_file() {
    compile "$BATS_FILE_TMPDIR/forbid" record/forbid.c
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# failing CALL ERROR COMMAND...: that call fails so, with no filter to be seen.
failing() {
    ASAN_OPTIONS=detect_leaks=0 strace -qq -o /dev/null -e "trace=$1" -e "inject=$1:error=$2" "${@:3}"
}

@test "a seccomp filter is named, with the call that it forbids" {
    refuses 125 'a seccomp filter .* allow bpf,' forbid $BPF "$HOTWALK" record -- true
    refuses 125 'a seccomp filter .* allow perf_event_open,' forbid $PERF_EVENT_OPEN "$HOTWALK" record -- true
}

@test "the same refusal without a filter is put down to a security module" {
    refuses 125 'SELinux.* allow bpf$' failing bpf EPERM "$HOTWALK" record -- true
    refuses 125 'SELinux.* allow perf_event_open$' failing perf_event_open EACCES "$HOTWALK" record -- true
}

@test "a user namespace is named, although a harmless filter is there too" {
    refuses 125 'user namespace' forbid 9999 unshare --user --map-root-user "$HOTWALK" record -- true
}

@test "a refusal that none of those explains is blamed on none of them" {
    refuses 125 'HOTWALK_BPF_LOG=1' failing memfd_create EINVAL "$HOTWALK" record -- true
}
