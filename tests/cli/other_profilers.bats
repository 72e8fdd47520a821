#!/usr/bin/env bats
# What other profilers wrote: read with their own totals, or named with a converter.

load common

FOREIGN=$REPO/tests/fixtures/foreign

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile hot_line hot_line.c -g
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    PROGRAM=$BATS_FILE_TMPDIR/hot_line
}

@test "perf.data and its text give the totals of perf report, for each event and function" {
    need_root
    perf record -q -N --no-bpf-event -g -e cpu-clock,page-faults -F 999 "$PROGRAM" 0.1
    perf report --stdio --no-children -n -g none --sort sym >expected
    mapfile -t samples < <(perf report --stats | awk '/ stats:/ { event = !/Aggregated/ } event && /SAMPLE/ { print $3 }')
    mapfile -t periods < <(awk '/^# Event count/ { print $NF }' expected)
    churn=$(awk '$NF == "churn" { print $2; exit }' expected)
    ((samples[0] > 20 && churn > 0))
    perf script --header >perf.txt
    gzip -k perf.data
    for input in perf.data perf.txt; do
        "$HOTWALK" report "$input" -o read.pb.gz -o samples.folded
        (($(total samples.folded) == samples[0] && $(total samples.folded ';churn$') == churn))
        (($("$HOTWALK" report read.pb.gz -f speedscope --metric cpu | jq '[.profiles[].weights[]] | add') == periods[0]))
        (($(total <("$HOTWALK" report read.pb.gz -f folded --metric page-faults)) == periods[1]))
        (($(total <("$HOTWALK" report read.pb.gz -f folded --metric page-faults_samples)) == samples[1]))
    done
    "$HOTWALK" report - -f folded <perf.data.gz | diff - samples.folded

    head -c 100 perf.data >cut.data
    refuses 2 'cut.data: perf cannot read it' "$HOTWALK" report cut.data
    refuses 2 'install linux-perf' env PATH=/nowhere "$HOTWALK" report perf.data
}

@test "perf's text keeps names with spaces, inlined frames, lines and losses" {
    "$HOTWALK" report "$FOREIGN/perf-script.txt" -f folded --metric cycles --lines --show-ids >out
    diff out - <<'END'
dd [8];start (start.c:12) 5000
pool worker 12 [7];[unknown];JS:*run (cart.js:3);[libz.so.1 (deleted)+0x3a11];Cart::total(int (*)(int)) const;mix;vfs_read_[k] 3000
shop [7];[shop+0x1234] 2000
END
    run -0 "$HOTWALK" report "$FOREIGN/perf-script.txt" --no-inline
    [[ $output == *'Total: 3 samples'*'perf lost 4 records'* && $output == *start* && $output != *mix* ]]
    run -0 "$HOTWALK" report "$FOREIGN/perf-script.txt" -f folded --metric sched:sched_switch
    [[ $output == 'shop 1' ]]
    run -0 "$HOTWALK" report "$FOREIGN/perf-script.txt" -f folded --from 0.5ms --to 1.5ms
    [[ $output == 'dd;start 1' ]]
    expand "$FOREIGN/perf-script.txt" | sed 's/$/\r/' | iconv -t UTF-16 |
        "$HOTWALK" report - -f folded --metric cycles --lines --show-ids | diff - out
    head -n 6 "$FOREIGN/perf-script.txt" >cut.txt
    printf '\t 1215 Car' >>cut.txt
    refuses 2 'cut.txt: line 7: the text is cut short' "$HOTWALK" report cut.txt
}

@test "a trace that Node.js wrote reads with all its samples" {
    node --cpu-prof --trace-event-categories disabled-by-default-v8.cpu_profiler --trace-event-file-pattern trace.json \
        -e 'function spin() { for (const start = process.cpuUsage(); process.cpuUsage(start).user < 1e5;); } spin()'
    "$HOTWALK" report trace.json -o trace.folded
    # The category can start a second profiler.
    first=$(jq '[.traceEvents[] | select(.args.data?.cpuProfile?.samples?)] | group_by(.id)[0][0].id' trace.json)
    busy=$(jq --argjson id "$first" '[.traceEvents[] | select(.id == $id).args.data.cpuProfile | objects] |
        [.[].nodes[]? | select(.callFrame.functionName == "(idle)").id] as $idle | [.[].samples[]?] - $idle | length' trace.json)
    (($(total trace.folded) == busy && $(total trace.folded ';spin') > 0))
}

@test "a trace's chunks go to their process and thread, also where its list was never closed" {
    run -0 "$HOTWALK" report "$FOREIGN/trace.json" -f folded --by-thread --metric cpu
    [[ $output == $'Renderer;CrRendererMain;draw 100\nRenderer;CrRendererMain;draw;paint 200\nfetch 50' ]]
    run -0 "$HOTWALK" report "$FOREIGN/trace.json" -f folded --from 5ms
    [[ $output == 'fetch 1' ]]
    head -c -20 "$FOREIGN/trace.json" >cut.json
    refuses 2 'cut.json: byte .*cut short' "$HOTWALK" report cut.json
    refuses 2 'no CPU profile in it.*speedscope' "$HOTWALK" report - <<<'{"traceEvents":[{"ph":"X"}]}'
}

@test "samply's addresses are named from the program, if it is the same build" {
    churn=$((16#$(nm "$PROGRAM" | awk '$3 == "churn" { print $1 }')))
    as_samply() {
        jq -n --arg path "$PROGRAM" --arg id "$1" --argjson at "$churn" --arg name "$(printf 0x%x "$churn")" '{
            meta: {preprocessedProfileVersion: 49, interval: 1}, libs: [{name: "hot_line", path: $path, codeId: $id}],
            threads: [{processName: "job", stringArray: [$name], resourceTable: {lib: [0]},
                funcTable: {name: [0], resource: [0]}, frameTable: {func: [0], address: [$at]},
                stackTable: {frame: [0], prefix: [null]}, samples: {stack: [0, 0], time: [0, 1]}}]}'
    }
    as_samply "$(readelf -n "$PROGRAM" | awk '/Build ID/ { print $3 }')" >same.json
    run -0 "$HOTWALK" report same.json -f folded --lines
    [[ $output == 'job;churn (hot_line.c:1'?') 2' ]]
    as_samply 0123456789abcdef >other.json
    run -0 "$HOTWALK" report other.json
    [[ $output == *'hot_line is not the build that was recorded'*'[hot_line+0x'* && $output != *churn* ]]
}

@test "the Firefox Profiler's shared tables read, with waiting apart from CPU time" {
    run -0 "$HOTWALK" report "$FOREIGN/firefox-shared.json" -f folded --lines --show-ids
    [[ $output == $'shop [7];main (main.rs:3);[shop+0x1234] 1\nshop [7];main (main.rs:3);vfs_read_[k] 41' ]]
    run -0 "$HOTWALK" report "$FOREIGN/firefox-shared.json" --metric cpu
    [[ $output == *'Total: 1.90 ms cpu'*'threads that were waiting'* ]]
    sed 's/"prefixOffset":\[0,1,2\]/"prefix":[null,1,0]/' "$FOREIGN/firefox-shared.json" >circle.json
    refuses 2 'stackTable\[1\]: its caller' "$HOTWALK" report circle.json
    refuses 2 'raw format.*profiler.firefox.com' "$HOTWALK" report - <<<'{"meta":{"version":30},"threads":[]}'
}

@test "a long recording in the Firefox Profiler's format reads whole" {
    # Over 1 MiB of times, from which on a list is parsed an item at a time.
    jq -c '.threads[0].samples = { stack: [range(60000) | 1], timeDeltas: [range(60000) | 1.0000000000000002] }' \
        "$FOREIGN/firefox-shared.json" >long.json
    [[ $("$HOTWALK" report long.json -f folded) == 'shop;main;[shop+0x1234] 60000' ]]
    [[ $("$HOTWALK" report long.json -f folded --from 59.5s) == 'shop;main;[shop+0x1234] 500' ]]
}

@test "a format that is not read is named, with its converter" {
    printf 'FLR\0\0\2\0\1\0\0\0\0\0\1\2\3' >a.jfr
    python3 -m cProfile -o a.prof -m this >/dev/null
    python3 -m zipfile -c a.zip a.jfr
    xz -k a.jfr
    "$HOTWALK" report - -o a.callgrind <<<'main;parse 3'
    refuses 2 'a.jfr: .*JFR.*jfrconv' "$HOTWALK" report a.jfr
    refuses 2 'a.prof: .*cProfile.*flameprof' "$HOTWALK" report a.prof
    refuses 2 'a.zip: .*unzip' "$HOTWALK" report a.zip
    refuses 2 xzcat "$HOTWALK" report a.jfr.xz
    refuses 2 'callgrind file.*speedscope' "$HOTWALK" report a.callgrind
}

@test "folded text with two counts is refused, and a name may still end in a number" {
    printf 'main;a 10\nmain;b 5\n' >base.folded
    printf 'main;a 20\nmain;b 5\n' >new.folded
    "$HOTWALK" diff base.folded new.folded -o both.folded
    refuses 2 'both.folded: every line has two counts' "$HOTWALK" report both.folded
    for text in 'thread 123 5' $'a;thread 1 5\nb;thread 2 7' $'shard 1 5\nshard 2 7' $'a 1 5\nb 7'; do
        run -0 "$HOTWALK" report - -f folded <<<"$text"
        [[ $output == "$text" ]]
    done
    run -0 "$HOTWALK" report - -f folded <<<$'a 1; 5\nb 2; 7'
    [[ $output == $'a 1 5\nb 2 7' ]]
}

@test "austin's counts are microseconds or bytes" {
    run -0 "$HOTWALK" report - <<<$'# austin: 3.6.0\n# interval: 100\n# mode: cpu\n\nP1;T0:1;a.py:f:3 4000'
    [[ $output == 'Total: 4.00 ms cpu'* ]]
    run -0 "$HOTWALK" report - <<<$'# austin: 3.6.0\n# mode: memory\nP1;T0:1;a.py:f:3 2048'
    [[ $output == 'Total: 2.00 KiB memory'* ]]
}

@test "negative values have shares of the sum without signs, as in pprof" {
    node -e 'process.stdout.write(require(process.argv[1]).pprof(["space/bytes"],
        [{stack: "grew", values: [750]}, {stack: "shrank", values: [-240]}, {stack: "rest", values: [10]}]))' \
        "$REPO/tests/browser/pprof.js" >heap.pb
    for format in top tree; do
        run -0 "$HOTWALK" report heap.pb -f "$format"
        [[ $output =~ 75.0%\ +750\ B\ +grew && $output =~ 24.0%\ +-240\ B\ +shrank && $output == *'shares are of 1000 B'* ]]
    done
}

@test "long lists of JSON are read item by item, and a fault in one has its place" {
    seq -f 'app;f%g 11000' 40 | sort >many.folded
    "$HOTWALK" report many.folded -o many.cpuprofile
    (($(stat -c %s many.cpuprofile) > 3 << 20))
    "$HOTWALK" report many.cpuprofile -f folded | diff - many.folded
    sed 's/1000,1000,/1000,1x00,/' many.cpuprofile >broken.cpuprofile
    refuses 2 'broken.cpuprofile: byte [0-9]{7}: .*corrupt' "$HOTWALK" report broken.cpuprofile
    head -c 3M many.cpuprofile >cut.cpuprofile
    refuses 2 'cut.cpuprofile: byte 3145728: .*cut short' "$HOTWALK" report cut.cpuprofile
}
