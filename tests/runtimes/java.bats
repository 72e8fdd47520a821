#!/usr/bin/env bats
# Each version of HotSpot beside Debian's, which tests/cli runs.

load ../cli/common
load ../cli/python
load ../cli/walked
load ../cli/java

# check_java VERSION
check_java() {
    local java=$REPO/build/runtimes/openjdk-$1/bin/java
    check_java_scenes "$java"
    check_java_running "$java"
    ROUNDS=15 check_java_running "$java" -Xint
    check_java_running "$java" -XX:TieredStopAtLevel=1 -XX:+PreserveFramePointer
    check_java_churn "$java" -XX:+UseSerialGC
    check_java_churn "$java" -XX:+UseG1GC
}

# check_virtual_threads VERSION
check_virtual_threads() {
    record -F 2999 -- "$REPO/build/runtimes/openjdk-$1/bin/java" shop.Shop virtual
    assert_share all.folded '^java;[^[].*ForkJoinWorkerThread.run.*;jdk.internal.vm.Continuation.enter' \
        0.95 'Shop.total.*Shop.price'
    assert_share all.folded '^java;\[truncated\];shop.Shop.resume' 0.95 'Shop.resume.*Shop.price'
}

@test "Java 11" { check_java 11; }
@test "Java 21" { check_java 21; }
@test "Java 25" { check_java 25; }
@test "virtual threads of Java 21" { check_virtual_threads 21; }
@test "virtual threads of Java 25" { check_virtual_threads 25; }

@test "Java 8 gets one notice" {
    local home=$REPO/build/runtimes/openjdk-8
    "$home/bin/javac" -d . "$WORKLOADS/java/Shop.java"
    assert_one_notice 'HotSpot 25\.[0-9]+-b.*not supported; use Java 11' \
        "$home/bin/java" -cp . shop.Shop compute 60
}
