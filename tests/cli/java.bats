#!/usr/bin/env bats
# Java's frames, from Debian's JDK. tests/runtimes has the other versions.
# shellcheck disable=SC2016,SC2154 # inner shells expand these; park_scenes sets $parked

load common
load python
load walked
load java

JAVA=$JDK/bin/java

# bats test_tags=both_builds
@test "in a running container, stacks and lines equal Java's own traces" {
    mkdir inside
    check_java_scenes unshare --pid --fork --kill-child --mount --mount-proc sh -c \
        'mount --bind "$0" inside && exec inside/bin/java "$@"' "$(realpath "$JDK")"
}

@test "running code has whole stacks, compiled or interpreted" {
    check_java_running "$JAVA"
    ROUNDS=15 check_java_running "$JAVA" -Xint
}

@test "no method has another's name while classes are unloaded from a tiny code cache" {
    check_java_churn "$JAVA" -XX:+UseSerialGC
}

@test "short processes have their frames, under the same names" {
    record -F 2999 -- sh -c 'for i in 1 2 3; do LD_PRELOAD=$CATCH_UP "$0" shop.Shop compute 60; done' "$JAVA"
    show java.folded --frames java --show-ids
    assert_that "$(grep -F Shop.price java.folded | cut -d ';' -f 1 | sort -u | wc -l) == 3"
    assert_share java.folded 'Shop\$\$Lambda.getAsInt;' 0.8 Shop.price
    run ! grep -E '0x[0-9a-f]{8}|Lambda\$[0-9]' java.folded
}

@test "memory and network samples have Java frames" {
    record --mode memory -- "$JAVA" -Xmx128m shop.Shop move
    assert_that "$(total all.folded ';shop.Shop.grow \(Shop.java\);') > 20 * 2 ^ 20"
    record --mode network -- "$JAVA" -Xmx128m shop.Shop move
    assert_that "$(total all.folded ';shop.Shop.talk \(Shop.java\);') == 5000"
}

@test "a process with a perf map keeps its names, and gains whole stacks" {
    record -F 2999 -- unshare --pid --fork --mount --mount-proc sh -ec \
        'mount --bind "$BATS_FILE_TMPDIR" /mnt; mount -t tmpfs none /tmp; cd /mnt/classes
        LD_PRELOAD=/mnt/catch_up.so "$0" -cp . -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit shop.Shop compute 200' "$JAVA"
    assert_share all.folded '^java;[^[].*;int shop.Shop.price\(int\)' 0.95 Shop.price
    assert_that "$(total all.folded '\.java\)') == 0"
}

@test "a build with other structures gets one notice" {
    local library=$JDK/lib/server/libjvm.so
    LC_ALL=C sed 's/_scope_decode_offset/_scope_decode_0ffset/' "$library" >other.so
    assert_one_notice 'HotSpot [0-9]+\..*other structures' unshare --mount sh -c \
        'mount --bind other.so "$0" && LD_PRELOAD=$CATCH_UP exec "$1" shop.Shop compute 40' "$library" "$JAVA"
}

@test "without the right to read its memory, one notice says what to grant" {
    setpriv --bounding-set -sys_ptrace "$HOTWALK" record -F 999 -o all.folded -- \
        setpriv --regid 65534 --keep-groups env LD_PRELOAD="$CATCH_UP" "$JAVA" shop.Shop compute 100 2>messages
    [[ $(grep -c 'HotSpot.*native frames only.*grant it CAP_SYS_PTRACE' messages) -eq 1 ]] || fail "$(<messages)"
    assert_that "$(total all.folded '\[jit\]') > 0 && $(total all.folded '\.java\)|\[java:') == 0"
}
