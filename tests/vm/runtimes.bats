#!/usr/bin/env bats
# Each runtime's frames and lines equal its own backtraces, where the host cannot run it.

load guest
load ../cli/python
load ../cli/walked
load ../cli/ruby
load ../cli/node
load ../cli/java

setup_file() {
    export CLASSPATH=$BUILT/classes
}

is_whole() {
    local all cut
    all=$(total all.folded)
    cut=$(total all.folded '\[truncated\]')
    echo "# $cut of $all cut" >&3
    assert_that "$all - $cut >= 0.99 * $all" "$(grep -F '[truncated]' all.folded | cut -c 1-300)"
}

@test "Python" {
    record -- "$DEBIAN" "$SCRIPTS/scenes.py"
    assert_stacks_equal_traces python
    is_whole
}

@test "Perl" {
    check_perl_scenes perl
    is_whole
}

@test "PHP" {
    check_php_scenes php
    is_whole
}

@test "Ruby" {
    check_ruby_scenes ruby
    is_whole
}

@test "node" {
    check_node_scenes node
    is_whole
}

@test "Java, parked" {
    check_java_scenes "$JDK/bin/java" -XX:+UseSerialGC
}

@test "Java, running" {
    ROUNDS=60 check_java_running "$JDK/bin/java" -XX:+UseSerialGC
    is_whole
}
