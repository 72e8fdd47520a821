#!/usr/bin/env bats
# Machines that lack something get a working profile, or one line with the cause and the remedy.
# shellcheck disable=SC2016,SC2154

load common
load recording

setup_file() {
    build_workloads split
    compile "$BIN/fake_uname.so" record/fake_uname.c -shared -fPIC
}

teardown_file() {
    rm -rf "$BIN"
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# with_mount SOURCE TARGET COMMAND...
with_mount() {
    unshare --mount sh -c 'mount --bind "$0" "$1" && shift && exec "$@"' "$@"
}

as_kernel() {
    env FAKE_RELEASE="$1" FAKE_VERSION="$2" LD_PRELOAD="$BIN/fake_uname.so" ASAN_OPTIONS=verify_asan_link_order=0 "${@:3}"
}

@test "doctor tries every mode" {
    run "$HOTWALK" doctor
    [[ $status -eq 0 && $(grep -c '^ok .* mode  *works' <<<"$output") -eq $(grep -c '^MODE(' "$REPO/bpf/abi/modes.def") ]]
}

@test "without privilege, record and doctor name the remedy" {
    refuses 125 'needs root.*sudo' as_nobody "$BIN/hotwalk" record -f folded -- true
    refuses 2 'needs root.*sudo' as_nobody "$BIN/hotwalk" doctor
    [[ $output == *'FAILED   privileges'* ]]
    refuses 125 'lacks the capabilities' setpriv --bounding-set -bpf,-perfmon,-sys_admin "$HOTWALK" record -- true
    refuses 125 'user namespace' unshare --user --map-root-user "$HOTWALK" record -- true
}

@test "CAP_BPF and CAP_PERFMON are enough for one's own command, which does not get them" {
    as_nobody --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon "$BIN/hotwalk" record -f folded -- \
        sh -c 'grep CapEff /proc/self/status; exec "$0" 0.1' "$BIN/split" >out.folded 2>errors
    assert_share out.folded '^split;_start;.*;main;' 0.9 '^split;.*;spin'
    assert_that "$(total out.folded ';spin') > 50"
    grep -q 'CapEff:.0*$' errors
}

@test "without BTF it says so" {
    mkdir empty
    refuses 125 'no BTF.*CONFIG_DEBUG_INFO_BTF' with_mount empty /sys/kernel/btf "$HOTWALK" record -- true
    refuses 2 'no BTF' with_mount empty /sys/kernel/btf "$HOTWALK" doctor
}

@test "a kernel that can freeze is refused, unless the user insists" {
    as_kernel 6.1.0-12-amd64 '#1 SMP Debian 6.1.52-1 (2023-09-07)' "$HOTWALK" record -- true
    as_kernel 6.2.9 '#1 SMP' "$HOTWALK" record --unsafe-kernel -- true
    if grep -aq __check_object_size /sys/kernel/btf/vmlinux; then
        refuses 125 '6\.1\.27 can freeze.*--unsafe-kernel' as_kernel 6.1.0-9-amd64 '#1 SMP Debian 6.1.27-1' "$HOTWALK" record -- true
    fi
}

@test "with a low descriptor limit it works, or says what to raise" {
    local limit worked=0
    # The last is the limit that hotwalk advises.
    for limit in 8 12 16 {20..26} 32 40 $((256 + 2 * $(nproc))); do
        run prlimit --nofile="$limit" "$HOTWALK" record --no-inline -o out.folded -- "$BIN/split" 0.04
        if ((status == 0)) && [[ $output != *'ulimit -n'* ]]; then
            assert_share out.folded '^split;_start;' 0.8 ';spin'
            worked=$limit
        else
            [[ $output == *'ulimit -n'* ]] || fail "at $limit: $output"
        fi
    done
    ((worked == limit))
}

@test "kernel frames are named without /proc/kallsyms, and so are BPF programs" {
    with_mount /dev/null /proc/kallsyms "$HOTWALK" record -F 9999 --mode cpu,memory -o out.folded -- \
        /usr/bin/python3 -c 'for _ in range(6): b"x" * 50_000_000'
    assert_share out.folded 'exc_page_fault_\[k\]' 0.2
    [[ $(</proc/sys/net/core/bpf_jit_kallsyms) -eq 0 ]] || grep -q ';bpf_prog_[0-9a-f]*_hotwalk_rss_\[k\]' out.folded
}
