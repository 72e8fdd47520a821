# Shared by the tests of node, here and in tests/runtimes. It builds on python.bash and walked.bash.
# shellcheck shell=bash

# check_node_scenes NODE [OPTION...]
check_node_scenes() {
    record -- "$@" --allow-natives-syntax --sparkplug "$WORKLOADS/node/scenes.js"
    show exact.folded --frames javascript --lines --frame-format '{function} {path}:{line}'
    grep -v '\[truncated\]' exact.folded | sed -En 's/^[^;]*;(.*);witness [^;]*;spin .*/\1/p' |
        LC_ALL=C sort -u >seen
    LC_ALL=C sort -u expected | diff - seen | cut -c 1-2000 >difference
    [[ -s expected && ! -s difference ]] || fail "$(<difference)"
    rm expected
    assert_share all.folded '^[^;]*;([^[]|\[[^t])' 0.97 ';spin '
    assert_share all.folded ';node::Start.*;main \(scenes.js\);Cart.total \(lib/cart.js\);witness' \
        0.8 'Cart.total.*spin'
    assert_share all.folded ';main \(scenes.js\);.*JsonParse.*;revive \(' 0.8 ';revive .*spin'
    assert_that "$(total all.folded 'InterpreterEntry.*;spin ') == 0"
    assert_tier Sparkplug baseline 0
    assert_tier TurboFan turbofan 1
    assert_tier TurboFan discarded 1
    [[ $* != *--maglev* ]] || { assert_tier Maglev maglev 1 && assert_tier Maglev dropped 1; }
}

# assert_tier TIER SCENE IS_INLINED: the scene's functions ran as it meant them to.
assert_tier() {
    [[ -e tiers.folded && tiers.folded -nt profile.pb.gz ]] || show tiers.folded --frames native
    assert_that "$(total tiers.folded ";\[V8 $1\];") > 0"
    [[ -e outer.folded && outer.folded -nt profile.pb.gz ]] || show outer.folded --no-inline
    assert_that "$(total all.folded ";$2Middle .*;spin ") > 0"
    assert_that "($(total outer.folded ";$2Middle .*;spin ") == 0) == $3" "($2)"
}

# check_node_moves COUNT NODE: no function has another's name, file or line.
check_node_moves() {
    record -F 4999 -- "$2" --expose-gc --stress-compaction --sparkplug \
        "$WORKLOADS/node/moves.js" "$1"
    show moves.folded --frames javascript --lines
    # An inlined call may be missing where its code was gone before it was read, and so may a line.
    awk -F ';' '{
        sub(/ [0-9]+$/, ""); number = depth = 0
        for (i = 2; i <= NF; i++) {
            if ($i !~ /^(outer|middle|inner)[0-9]/ && (!number || $i ~ /^\[/)) continue
            split($i, part, /[ (:)]+/); own = part[1]; sub(/^[a-z]*/, "", own)
            level = index("omi", substr($i, 1, 1))
            if (!number) number = own
            if (own != number || part[2] != "m" own ".js" || level <= depth ||
                (part[3] != "" && part[3] != own + 4 - level)) { print; next }
            depth = level
        } }' moves.folded >wrong
    [[ ! -s wrong ]] || fail "$(head wrong)"
    assert_that "$(total moves.folded ';inner[0-9]+ \(m[0-9]+.js:') >= 20"
    assert_that "$(total moves.folded '\[JavaScript') <= $(total moves.folded ';outer') / 100"
    # While the collector runs, the frames point to objects that it is moving.
    assert_share all.folded '\(moves.js\);.*Heap::CollectGarbage' 0.95 'GCExtension::GC.*Heap::CollectGarbage'
}
