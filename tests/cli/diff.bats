#!/usr/bin/env bats
# hotwalk diff on folded text, where every count is known.
# bats file_tags=both_builds

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# profiles 'STACK BASE NEW'...: writes base.folded and new.folded. A count of 0 leaves the line out.
profiles() {
    printf '%s\n' "$@" | awk '{
        base = $(NF - 1); new = $NF; sub(/ [^ ]+ [^ ]+$/, "")
        if (base) print $0, base >"base.folded"
        if (new) print $0, new >"new.folded"
    }'
}

# The same beside three functions that did not change.
beside_others() {
    profiles 'app;main;read 20000 20000' 'app;main;sort 20000 20000' 'app;main;emit 20000 20000' "$@"
}

# gate STATUS [OPTION...]
gate() {
    run "$HOTWALK" diff base.folded new.folded --fail-above 2% -o diff.json "${@:2}"
    [[ $status -eq $1 ]] || fail "status $status, not $1: $output"
}

# is FILTER VALUE: what jq finds in the JSON.
is() {
    local found
    found=$(jq -r "$1" diff.json)
    [[ $found == "$2" ]] || fail "$1 is '$found', not '$2'"
}

blames() {
    gate 1
    is '[.regressions[] | "\(.function):\(.cause)"] | join(" ")' "$*"
}

@test "a slower function is named, with an interval, and its callers are not" {
    beside_others 'app;main;load;parse 40000 46000'
    blames parse:self
    is '.verdict' regression
    is '.regressions[0] | .percent_interval[0] < 6 and .percent == 6 and .percent_interval[1] > 6' true
    is '.regressions[0].callers | join(" ")' 'app main load'
}

@test "several regressions come worst first" {
    beside_others 'app;main;a 10000 15000' 'app;main;b 10000 19000' 'app;main;c 20000 20000'
    blames b:self a:self
}

@test "without --fail-above the status is 0" {
    beside_others 'app;main;parse 40000 60000'
    run -0 "$HOTWALK" diff base.folded new.folded
    [[ ${lines[0]} == 'Regression: parse adds 20,000 a run, +20.0% ±'* ]]
}

@test "growth below the threshold passes, and a pass says what it would have seen" {
    beside_others 'app;main;parse 39000 39000' 'app;main;tiny 1000 2500'
    gate 0
    is '.typically_detectable_percent > 2 and .typically_detectable_percent < .detectable_percent' true
    is '.detectable_percent > 2 and .detectable_percent < 10' true
    [[ $output == *'smallest that would have been seen'* ]]
    gate 1 --fail-above 1
}

@test "when something gets faster, the rest has not regressed" {
    beside_others 'app;main;parse 140000 20000'
    gate 0
    profiles 'app;main;a 5000 5000' 'app;main;b 5000 2500'
    gate 0
    profiles 'app;main;a 3000 3000' 'app;main;b 3000 1500' 'app;main;c 4000 2000'
    gate 0
    profiles 'app;main;a 20000 20000' 'app;main;run;'{b,c,d,e}' 20000 16000'
    gate 0
}

@test "an even change is drift, and a regression shows through it" {
    profiles 'app;main;'{a,b,c,d}' 25000 32500'
    gate 0
    is '.drift.percent | round' 30
    [[ $output == *"An even growth of 30.0% is taken for the machine's drift"* ]]
    profiles 'app;main;'{a,b,c}' 25000 32500' 'app;main;d 25000 42000'
    blames d:self
    profiles 'app;main;'{a,b,c}' 25000 20000' 'app;main;d 25000 26000'
    blames d:self
}

@test "a corner of the program that got much faster does not enlarge a regression" {
    local faults=('app;main;'{fill,drop}' 9000 4000' 'app;start 6000 2700')
    profiles 'app;main;parse;work 26000 130000' 'app;main;'{load,emit}';work 25000 25000' "${faults[@]}"
    blames parse:calls
    is '.regressions[0].percent | round' 104
    profiles 'app;main;work 76000 114000' "${faults[@]}"
    blames work:self
    is '.regressions[0].percent | round' 38
    # If the rest fell alike, the machine was faster.
    profiles 'app;main;work 76000 34000' "${faults[@]}"
    gate 0
    is '.functions[] | select(.function == "work") | .self.percent | fabs < 2' true
}

@test "a regression comes with a warning only if the machine's speed differed" {
    local warns='any(.notes[]; test("seems to have differed.*busy neighbour"))'
    beside_others 'app;main;parse 40000 50000'
    gate 1
    is "$warns" false
    profiles 'app;main;'{read,sort,emit}' 20000 22000' 'app;main;parse 40000 55000'
    gate 1
    is "$warns" true
    profiles 'app;main;'{read,sort,emit,parse}' 20000 22000'
    gate 0
    is "$warns" false
}

@test "the drift that is shown agrees with the verdict" {
    profiles 'app;main;a 40000 40000' 'app;main;'{b,c}' 30000 45000'
    gate 1
    is '[(.regressions | length), .drift.percent] | map(round | fabs) | join(" ")' '2 0'
    profiles 'app;main;a 40000 40000' 'app;main;'{b,c}' 30000 15000'
    gate 0
    is '.drift.percent | round | fabs' 0
}

@test "another rate is no change" {
    profiles 'app;main;a 4000 40363' 'app;main;b 3500 35318' 'app;main;c 2500 25227'
    gate 0
    profiles 'app;main;a 9000 90000' 'app;main;b 1000 10000'
    "$HOTWALK" report base.folded -F 100 -o base.pb.gz
    "$HOTWALK" report new.folded -F 1000 -o new.pb.gz
    run -0 "$HOTWALK" diff base.pb.gz new.pb.gz --fail-above 2 -o diff.json
    is '[.unit, .total.change] | join(" ")' 'nanoseconds 0'
}

@test "an even slowdown of a dominant function is inconclusive, and --inconclusive settles that" {
    profiles 'app;main;hot 90000 99000' 'app;main;rest 10000 11000'
    gate 3
    is '[.verdict, .reason, .suspects[0].function] | join(" ")' 'inconclusive dominant_function hot'
    [[ $output == *'hotwalk compare'* ]]
    gate 0 --inconclusive pass
    gate 1 --inconclusive fail
    is '.verdict' inconclusive
}

@test "too few samples, and weak evidence, are inconclusive with a remedy" {
    profiles 'app;main;a 10 10' 'app;main;b 8 11'
    gate 3
    is '.reason' few_samples
    profiles 'app;main;'{a,b,c}' 250 250' 'app;main;d 250 315'
    gate 3
    is '[.reason, .suspects[0].function] | join(" ")' 'weak_evidence d'
    [[ $output == *'record --repeat'* ]]
}

@test "where only its callees grew, a function's inclusive growth is shown and they are blamed" {
    beside_others 'app;main;load 10000 10000' 'app;main;load;a 15000 22000' 'app;main;load;b 15000 21000'
    blames a:self b:self
    is '.functions[] | select(.function == "load") | [.self.change, .total.change] | map(round) | join(" ")' '0 13000'
    run -0 "$HOTWALK" diff base.folded new.folded
    [[ $output =~ \+13\.0%\ ±[0-9.]+\ \ load ]]
}

@test "a caller that calls unchanged code more is blamed" {
    beside_others 'app;main;a;find;hash 15000 23000' 'app;main;b;find;hash 25000 25000'
    blames a:calls
    is '.regressions[0].callee' hash
    profiles 'app;main;'{a,b,c}';spin 25000 25000' 'app;main;d;spin 25000 31000'
    blames d:calls
    beside_others 'app;main;a 10000 10000' 'app;main;a;sort 0 6000'
    blames a:calls
    beside_others 'app;main;loop 4000 6000' 'app;main;loop;step 16000 24000'
    blames loop:spread
}

@test "a callee that is slower for all its callers is blamed itself" {
    beside_others 'app;main;a;hash 15000 21000' 'app;main;b;hash 5000 7000'
    blames hash:self
}

@test "growth spread over small functions or the kernel goes to their caller" {
    beside_others 'app;main;batch;leaf'{1..30}' 1000 1250'
    blames batch:spread
    beside_others 'app;main;flush;entry_[k];'{vfs,ext4,copy}'_[k] 2000 5000'
    blames flush:calls
}

@test "a new function is blamed, also in the place of a cheaper one" {
    beside_others 'app;main;check;spin 0 6000' 'app;main;other;spin 20000 20000'
    blames check:new
    beside_others 'app;main;quick 3000 0' 'app;main;thorough 0 12000'
    blames thorough:new
}

@test "a function that the base may have left by a tail call is not called new" {
    beside_others 'app;main;lex 20000 0' 'app;main;parse;lex 0 20000' 'app;main;parse 0 9000'
    blames parse:self
    run -0 "$HOTWALK" diff base.folded new.folded
    [[ $output != *'is new'* && $output != *'(new)'* ]]
    beside_others 'app;main;lex 20000 20000' 'app;main;parse;lex 0 20000' 'app;main;parse 0 9000'
    blames parse:new
}

@test "a new Python function is called new, since no tail call can have hidden it" {
    local key='app;main;key (a.py)'
    beside_others "$key;lex (a.py) 20000 0" "$key;trim (a.py);lex (a.py) 0 20000" "$key;trim (a.py) 0 9000"
    blames 'trim (a.py):new'
}

@test "the place of a function's growth is never one of its callers" {
    # `sorted` lies above rank on the costly path, and deep down on a path of its own.
    local rank='python3;<module> (a.py);sorted;rank (a.py)'
    profiles 'python3;<module> (a.py);'{a,b,c}' (a.py) 20000 20000' "$rank 1000 1000" \
        "$rank;"{len,min,max}' 3000 6000' "$rank;x;y;z;sorted 9000 9500"
    gate 1
    is '.regressions[0] | "\(.function):\(.callee)"' 'rank (a.py):null'
}

@test "the verdict names the program's own caller, and none of the interpreter's" {
    local main='python3;_start;[python3+0x10];Py_RunMain;<module> (a.py)'
    profiles "$main;"{a,b,c}' (a.py) 20000 20000' "$main;load (a.py) 1000 1000" \
        "$main;load (a.py);parse (a.py) 20000 30000"
    run -0 "$HOTWALK" diff base.folded new.folded
    [[ ${lines[0]} == *'Its own cost grew. It is called from load (a.py).' ]]
    [[ $output == *'called from <module> (a.py) → load (a.py)'* ]]
    [[ $output != *Py_RunMain* && $output != *_start* ]]
}

@test "renamed, moved, inlined and split code at the same cost passes" {
    beside_others 'app;main;parse;lex 30000 0' 'app;main;decode;lex 0 30000' 'app;main;old 9000 0' 'app;main;new 0 9000'
    gate 0
    beside_others 'app;main;read;check 20000 0' 'app;main;emit;check 0 20000'
    gate 0
    beside_others 'app;main;read;check 20000 0' 'app;main;emit;check 10000 30000'
    gate 0
    beside_others 'app;main;f 10000 40000' 'app;main;f;helper 30000 0' 'app;main;g;helper 5000 5000'
    gate 0
    beside_others 'app;main;f 40000 10000' 'app;main;f;'{one,two}' 0 15000'
    gate 0
}

@test "inlining passes also where the inlined function has callees that others share" {
    beside_others 'app;main;f;helper;leaf 9000 0' 'app;main;f;leaf 40000 49000' \
        'app;main;g;helper;leaf 30000 0' 'app;main;g;leaf 10000 40000'
    gate 0
    beside_others 'app;main;f;helper;leaf 9000 0' 'app;main;f;leaf 0 9000' 'app;main;g;helper;leaf 50000 50000'
    gate 0
}

@test "a call that joins a far costlier one has only moved" {
    beside_others 'app;main;check 50000 60000' 'app;main;read;check 10000 0'
    gate 0
}

@test "a small move does not take the blame off a caller whose call grew by far more" {
    beside_others 'app;main;fill;fault_[k] 10000 30000' 'app;main;read;fault_[k] 1000 0'
    blames fill:calls
}

@test "under mutual recursion, the callee of a new call is not taken for its caller" {
    beside_others 'app;main;read;term 30000 30000' 'app;main;read;term;expression 0 7000' \
        'app;main;expression 300 300' 'app;main;expression;term 6000 6000'
    blames read:calls
}

@test "renamed siblings of like cost are told apart by what they do" {
    beside_others 'app;main;smooth 25000 0' 'app;main;format;printf 26000 0' 'app;main;order;qsort 24000 0' \
        'app;main;ns::smooth 0 26000' 'app;main;ns::format;printf 0 24000' 'app;main;ns::order;qsort 0 25000'
    gate 0
    is '[.functions[] | select(.former_name) | .function == "ns::" + .former_name] | join(" ")' 'true true true'
}

@test "rare functions that each side missed are not taken for a rename" {
    beside_others 'app;main;stat 1 0' 'app;main;log 0 1'
    gate 0
    is '[.functions[] | select(.former_name)] | length' 0
}

@test "a function that is renamed and slower is still caught" {
    beside_others 'app;main;parse 30000 0' 'app;main;parseRow 0 38000'
    blames parseRow:self
    is '.regressions[0] | "\(.former_name) \(.guessed_from)"' 'parse name'
    [[ $output == *'parseRow (guess: was parse) adds'* ]]
}

@test "a function of like cost in another's place is new, and the other is gone" {
    beside_others 'app;main;parse_row 10000 0' 'app;main;parse_row;lex 20000 0' 'app;main;parse_row;copy_[k] 3000 0' \
        'app;main;zip_row 0 10000' 'app;main;zip_row;deflate 0 20000' 'app;main;zip_row;copy_[k] 0 3000'
    gate 0 -o diff.folded -o diff.md -o diff.svg -o diff.html
    is '[.functions[] | select(.former_name or .guessed_from)] | length' 0
    diff <(awk '$2 { print $1, $2 }' diff.folded | sort) <(sort base.folded)
    diff <(awk '$3 { print $1, $3 }' diff.folded | sort) <(sort new.folded)
    grep -q 'parse_row. (gone)' diff.md
    grep -q 'zip_row. (new)' diff.md
    run -1 grep 'guess:' diff.md diff.svg diff.html
    beside_others 'app;main;Tree::insert 30000 0' 'app;main;Tree::erase 0 30000' \
        'app;main;load (a.py) 9000 0' 'app;main;save (a.py) 0 9000'
    gate 0
    is '[.functions[] | select(.former_name)] | length' 0
}

@test "a guessed pair is marked in every output" {
    beside_others 'app;main;parse 10000 0' 'app;main;parse;lex 20000 0' 'app;main;decode 0 10000' 'app;main;decode;lex 0 20000'
    gate 0 -o diff.folded -o diff.md -o diff.svg -o diff.html
    is '.functions[] | select(.former_name) | "\(.function) \(.former_name) \(.guessed_from)"' 'decode parse callees'
    "$HOTWALK" diff base.folded new.folded >diff.table
    for file in diff.{table,md,svg,html}; do grep -qE 'decode.? \(guess: was .?parse' "$file"; done
    grep -qxF 'app;main;decode (guess: was parse);lex 20000 20000' diff.folded
}

@test "process names and compiler suffixes do not count" {
    profiles 'old;main;'{a.isra.0,b,c.constprop.1}' 30000 0' 'new;main;'{a,b.part.0}' 0 30000' 'new;main;c.cold 0 30000'
    gate 0
    echo 'new;main;b;b.part.0 9000' >>new.folded
    blames b:self
}

@test "unnamed functions are followed when their offsets shift" {
    local before=('app;[app+0x100];[app+0x200] 10000 0' 'app;[app+0x100];[app+0x240] 30000 0'
        'app;[app+0x100];[app+0x280] 20000 0' 'app;[app+0x100];[app+0x2c0] 25000 0')
    local after=('app;[app+0x100];[app+0x240] 0 10000' 'app;[app+0x100];[app+0x280] 0 30000'
        'app;[app+0x100];[app+0x2c0] 0 20000' 'app;[app+0x100];[app+0x300] 0 25000')
    profiles "${before[@]}" "${after[@]}"
    gate 0
    profiles "${before[@]}" "${after[@]}" 'app;[app+0x100];[app+0x2c0] 0 7000'
    blames '[app+0x2c0]:self'
    is '.regressions[0].former_name' '[app+0x280]'
    profiles 'old;main;[old+0x10];qsort 10000 0' 'old;main;[old+0x20];read 30000 0' 'old;main;work 60000 0' \
        'new;main;[new+0x50];qsort 0 40000' 'new;main;[new+0x60];read 0 30000' 'new;main;work 0 60000'
    gate 1
    is '.functions[] | select(.function == "[new+0x50]") | .former_name' '[old+0x10]'
    profiles 'app;0x7f0000001000;0x7f000000'{2,3,4}'000 30000 0' 'app;0x7e5500001000;0x7e550000'{2,3,4}'000 0 30000'
    gate 0
}

@test "Python functions are followed across files and lines, and answer for the C below them" {
    profiles 'python3;<module> (old.py:9);'{a,b,c}' (old.py:3) 30000 0' \
        'python3;<module> (new.py:12);'{a,b,c}' (new.py:5) 0 30000'
    gate 0
    echo 'python3;<module> (new.py:12);b (new.py:6);list_sort 9000' >>new.folded
    blames 'b (new.py):calls'
}

@test "shaping applies to both sides" {
    beside_others 'app;main;parse 40000 50000'
    gate 0 --exclude parse
    gate 3 --filter nothing
}

# shellcheck disable=SC2016 # the backticks are part of the name
@test "every format is written, and names stay text" {
    beside_others 'app;main;a|b</script><b>`x` 40000 50000' 'app;main;vanished 9000 0' 'app;main;__init__ 5000 5000'
    gate 1 -o diff.md -o diff.html -o diff.svg -o diff.folded
    is '.regressions[0].function' 'a|b</script><b>`x`'
    cmark-gfm --unsafe -e table diff.md >rendered.html
    grep -qF '<td><code>a|b&lt;/script&gt;&lt;b&gt;`x`</code></td>' rendered.html
    grep -qF '<code>__init__</code>' rendered.html
    run -1 grep -F '</script><b>' rendered.html diff.html diff.svg
    xmllint --noout diff.svg
    grep -q vanished diff.svg
    grep -qxF 'app;main;vanished 9000 0' diff.folded
}

@test "a name does not become a link in Markdown" {
    beside_others 'app;main;get<T> https://example.org/a www.example.org 40000 50000'
    gate 1 -o diff.md
    cmark-gfm --unsafe -e table -e autolink diff.md >rendered.html
    grep -qF 'get&lt;T&gt; https://example.org/a www.example.org' rendered.html
    run -1 grep -F '<a ' rendered.html
}

@test "bad usage and bad input get one line" {
    beside_others
    refuses 2 'needs two profiles' "$HOTWALK" diff base.folded
    refuses 2 "unexpected argument 'x'" "$HOTWALK" diff base.folded new.folded x
    refuses 2 'missing.folded' "$HOTWALK" diff base.folded missing.folded
    refuses 2 'not a percentage' "$HOTWALK" diff base.folded new.folded --fail-above -2
    refuses 2 'not a percentage' "$HOTWALK" diff base.folded new.folded --fail-above 2x
    refuses 2 'pass or fail' "$HOTWALK" diff base.folded new.folded --fail-above 2 --inconclusive maybe
    refuses 2 'add --fail-above' "$HOTWALK" diff base.folded new.folded --inconclusive pass
    refuses 2 'base.folded.*no metric' "$HOTWALK" diff base.folded new.folded --metric wall
    refuses 2 '\.md' "$HOTWALK" diff base.folded new.folded -o diff.pb.gz
    refuses 2 'no/diff.md' "$HOTWALK" diff base.folded new.folded -o no/diff.md
}
