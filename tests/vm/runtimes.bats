#!/usr/bin/env bats
# Each runtime's frames and lines equal its own backtraces, where the host cannot run it.

load guest
load ../cli/python
load ../cli/walked
load ../cli/ruby
load ../cli/node
load ../cli/java

setup_file() {
    export CLASSPATH=$BUILT/classes CATCH_UP=$BUILT/catch_up.so
}

@test "Python" {
    record -- "$DEBIAN" "$SCRIPTS/scenes.py"
    assert_stacks_equal_traces python
    assert_whole all.folded 0.99 500
}

@test "Perl" {
    check_perl_scenes perl
    assert_whole all.folded 0.99 500
}

@test "a version that was not tested on this architecture gets one notice" {
    cp /usr/bin/perl perl
    "$DEBIAN" -S -E "$SCRIPTS/alter.py" perl PL_version 0 B 2
    assert_one_notice 'Perl 5\.38.*has not been tested on arm64; see docs/arm64.md' ./perl -e '1 for 1 .. 1e5'
}

@test "PHP" {
    check_php_scenes php
    assert_whole all.folded 0.99 500
}

@test "Ruby" {
    check_ruby_scenes ruby
    assert_whole all.folded 0.99 500
}

@test "node" {
    ROUNDS=10 check_node_scenes node
    assert_whole all.folded 0.99 500
}

@test "Java, parked" {
    check_java_scenes "$JDK/bin/java" -XX:+UseSerialGC
}

@test "Java, running" {
    FREQUENCY=499 ROUNDS=20 check_java_running "$JDK/bin/java" -XX:+UseSerialGC
    assert_whole all.folded 0.99 500
}
