#!/usr/bin/env bats
# Each version's stacks and lines equal its own Error.stack, and stay right while objects move.

load ../cli/common
load ../cli/python
load ../cli/node

# check_node VERSION [OPTION...]
check_node() {
    local node=$REPO/build/runtimes/nodejs-$1/bin/node
    check_node_scenes "$node" "${@:2}"
    check_node_moves 60 "$node"
    record -- "$node" -e 'function match() { for (let i = 0; i < 4; i++) /(a+)+b/.test("a".repeat(20)); }
        match();'
    assert_that "$(total all.folded ';match \(\[eval\]\);.*\[V8 RegExp\]') > 0"
}

@test "node 18" { check_node 18; }
@test "node 19" { check_node 19; }
@test "node 20" { check_node 20; }
@test "node 21" { check_node 21; }
@test "node 22" { check_node 22; }
@test "node 23" { check_node 23 --maglev; }
@test "node 24" { check_node 24 --maglev; }
@test "node 25" { check_node 25 --maglev; }
@test "node 26" { check_node 26 --maglev; }

@test "so they do where each function has its own copy of the interpreter's entry" {
    check_node_scenes "$REPO/build/runtimes/nodejs-22/bin/node" --interpreted-frames-native-stack
}
