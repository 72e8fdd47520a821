#!/usr/bin/env bats
# hotwalk report: its inputs, its tables, and what it refuses.
# bats file_tags=both_builds

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' 'app;main;parse 30' 'app;main;parse;parse 10' 'app;main;write_[k] 60' >a.folded
}

# Runs hotwalk in 400 MiB. ASan reserves far more address space than it uses, so it has its own cap.
capped() {
    if grep -q __asan_init "$HOTWALK"; then
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:hard_rss_limit_mb=800 "$HOTWALK" "$@"
    else
        prlimit --as=$((400 << 20)) "$HOTWALK" "$@"
    fi
}

@test "the table ranks by self cost, and counts recursion once" {
    "$HOTWALK" report a.folded >out
    diff out - <<'END'
Total: 100 samples

 Self%  Self  Total% Total  Function
 60.0%    60   60.0%    60  write_[k]
 40.0%    40   40.0%    40  parse
  0.0%     0  100.0%   100  app
  0.0%     0  100.0%   100  main
END
}

@test "the tree sums the branches that are too small to open" {
    printf '%s\n' 'a;b 9990' 'a;c;d 4' 'a;e 1' 'a 5' | "$HOTWALK" report - -f tree >out
    diff out - <<'END'
Total: 10,000 samples

Total%  Total   Self%   Self  Call tree
100.0% 10,000    0.1%      5  a
 99.9%  9,990   99.9%  9,990    b
  0.1%      5                   ... 2 more below 0.1%
END
}

@test "fractions keep their shares" {
    run -0 "$HOTWALK" report - <<<$'a 0.5\nb 1.5'
    [[ $output =~ 75.0%\ +1.5\ +b && $output =~ 25.0%\ +0.5\ +a ]]
}

@test "filters that leave nothing say so" {
    run -0 --separate-stderr "$HOTWALK" report - -f folded --filter lex <<<'main;parse 3'
    [[ -z $output && $stderr == *'no sample passed the filters'* ]]
    run -0 --separate-stderr "$HOTWALK" report - -f folded --filter parse <<<'main;parse 3'
    [[ -z $stderr ]]
}

@test "--threshold and --select say so when no output uses them" {
    local timed=$REPO/tests/fixtures/0.2.0/spans.pb.gz
    "$HOTWALK" report "$timed" --threshold 1s -f folded >out 2>err
    "$HOTWALK" report "$timed" -f folded | diff - out
    [[ $(<err) == *'only the formats trace and blackfire'* ]]
    "$HOTWALK" report "$timed" --select main -o out.folded -o out.trace.json 2>err
    [[ $(<err) != *ignored* ]]
}

@test "a .cpuprofile whose whole numbers gained a point reads the same" {
    "$HOTWALK" report - -F 100 -f cpuprofile <<<'main;parse 1.5' | sed -E 's/:([0-9]+)/:\1.0/g' >pointed
    run -0 "$HOTWALK" report pointed -f folded
    [[ $output == 'main;parse 1.5' ]]
}

@test "a terminal gets one screen" {
    seq -f 'app;function_with_a_name_that_goes_on_and_on_and_on_and_on_and_on_and_on_%g 1' 40 >many.folded
    run -0 script -qec "stty cols 80; '$HOTWALK' report many.folded" /dev/null
    [[ $output == *"... and 16 more, which -f top lists"* ]]
    (($(tr -d '\r' <<<"$output" | wc -L) == 80))
}

@test "inputs are told by content, gzipped or not, and merge" {
    "$HOTWALK" report a.folded -o b.pb.gz -o c.cpuprofile -o d.speedscope.json
    gunzip <b.pb.gz >raw.txt
    gzip <c.cpuprofile >c.folded
    iconv -t UTF-16 d.speedscope.json >d.pprof
    gzip <a.folded | "$HOTWALK" report - b.pb.gz raw.txt c.folded d.pprof -f folded >out
    diff out <(awk '{ print $1, $2 * 5 }' a.folded)
}

@test "-F gives a rate to counts without one, and rates are reconciled" {
    "$HOTWALK" report - -F 100 -o slow.pb.gz <<<'slow 10'
    run -0 "$HOTWALK" report slow.pb.gz - -F 1000 -f folded <<<'fast 100'
    [[ $output == $'fast 100\nslow 100' ]]
}

@test "counts without a rate stay unscaled, in any order of the inputs" {
    "$HOTWALK" report - -F 100 -o slow.pb.gz <<<'slow 10'
    "$HOTWALK" report - -F 1000 -o fast.pb.gz <<<'fast 100'
    echo 'text 7' >text.folded
    local expected=$'fast 100\nslow 100\ntext 7'
    [[ $("$HOTWALK" report text.folded slow.pb.gz fast.pb.gz -f folded) == "$expected" ]]
    [[ $("$HOTWALK" report slow.pb.gz text.folded fast.pb.gz -f folded) == "$expected" ]]
    [[ $("$HOTWALK" report fast.pb.gz slow.pb.gz text.folded -f folded) == "$expected" ]]
}

@test "--where on one input's fact keeps nothing of an input without it" {
    printf '%s\n' 'dd 8 1.000000: 1 cycles:' '  10 copy (/bin/dd)' >perf.txt
    [[ $("$HOTWALK" report perf.txt a.folded --where event=cycles -f folded) == 'dd;copy 1' ]]
    [[ $("$HOTWALK" report a.folded perf.txt --where event=cycles -f folded) == 'dd;copy 1' ]]
}

@test "profiles of different things do not merge" {
    echo '{"shared":{"frames":[{"name":"a"}]},"profiles":[{"type":"sampled","unit":"bytes","samples":[[0]],"weights":[8]}]}' >heap.json
    refuses 2 'cannot merge heap.json: it measures different things' "$HOTWALK" report a.folded heap.json
}

@test "bad input is refused with its name and the place, and no output changes" {
    echo kept >out.folded
    : >empty
    "$HOTWALK" report a.folded -f pprof | head -c 60 >cut.pb.gz
    printf 'a 1\nb\n' >cut.folded
    refuses 2 'empty: the file is empty' "$HOTWALK" report empty -o out.folded
    refuses 2 'cut.pb.gz: .*cut short at byte 60' "$HOTWALK" report a.folded cut.pb.gz -o out.folded
    refuses 2 'cut.folded: line 2' "$HOTWALK" report cut.folded -o out.folded
    refuses 2 'cannot open missing' "$HOTWALK" report missing -o out.folded
    refuses 2 '/bin/sh: byte 0' "$HOTWALK" report /bin/sh -o out.folded
    [[ $(<out.folded) == kept ]]
}

@test "bad options are refused before any input is read" {
    refuses 2 'no profile given' "$HOTWALK" report
    refuses 2 'did you mean folded' "$HOTWALK" report missing -f foldd
    refuses 2 'not a valid pattern' "$HOTWALK" report missing --filter '['
    refuses 2 'not a time' "$HOTWALK" report missing --from yesterday
    refuses 2 'no kind of frame' "$HOTWALK" report missing --frames cobol
    refuses 2 'not a field' "$HOTWALK" report missing --frame-format '{name}'
    refuses 2 'give - only once' "$HOTWALK" report - -
    refuses 2 'record with --timeline' "$HOTWALK" report a.folded -f trace
}

@test "the deepest stack passes through every format, and one frame more is refused" {
    { seq -s ';' -f 'f%g' 65536 | tr -d '\n' && echo ' 1'; } >deep.folded
    for format in top tree callgrind blackfire vprof; do
        capped report deep.folded -f "$format" | grep -c f65536
    done
    for format in pprof cpuprofile speedscope; do
        capped report deep.folded -f "$format" | capped report - -f folded | cmp - deep.folded
    done
    sed -i 's/^/root;/' deep.folded
    refuses 2 'line 1: .*limit of 65,536 frames' capped report deep.folded
}

@test "inputs past the limits are refused within a cap on memory" {
    truncate -s 2G huge
    refuses 2 'huge: .*limit of 1.00 GiB' capped report huge

    head -c 16M /dev/zero | gzip >part.gz
    for _ in {1..256}; do cat part.gz; done >bomb.gz
    refuses 2 'bomb.gz: .*200 times its size' capped report bomb.gz

    python3 -c 'print("{\"nodes\":" + "[" * 100000)' >nested.json
    refuses 2 'nested.json: line 1.*nested deeper' capped report nested.json
    python3 -c 'print("{\"profiles\":[" + "{}," * 3500000 + "{}]}")' >wide.json
    refuses 2 'wide.json: byte .*more values' capped report wide.json

    # Each sample of a long chain stands for a different deep stack.
    jq -nc '{nodes: [range(1; 12001) | {id: ., callFrame: {functionName: "f"},
        children: [. + 1 | select(. <= 12000)]}], samples: [range(1; 12001)]}' >chain.json
    refuses 2 'chain.json: nodes.*frames for each byte' capped report chain.json
}
