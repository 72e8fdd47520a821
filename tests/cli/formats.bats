#!/usr/bin/env bats
# Each output format, read by the program that it is meant for.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    printf '%s\n' 'app;main;<module> (é.py);read_[k] 30' 'app;main;parse 5' \
        'app;main;parse;lex;parse;lex 15' >in.folded
    # Two threads with true times. The first pauses from 5 ms to 8 ms.
    jq -n 'def thread(name; events): {type: "evented", unit: "milliseconds", name: name,
            events: events | map({type: .[0], frame: .[1], at: .[2]})};
        {shared: {frames: [{name: "main"}, {name: "load"}, {name: "save"}]}, profiles: [
            thread("first"; [["O",0,0], ["O",1,0], ["C",1,4], ["C",0,5], ["O",2,8], ["C",2,10]]),
            thread("second"; [["O",2,1], ["C",2,4]])]}' >timed.json
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

consume() {
    [[ -d $REPO/tests/consumers/node_modules ]] || skip_outside_ci "run tests/setup/consumers"
    node "$REPO/tests/consumers/$1.js" "${@:2}"
}

# bats test_tags=both_builds
@test "go tool pprof reads names and totals, and what it writes reads back" {
    "$HOTWALK" report in.folded -F 100 -o out.pb.gz
    run -0 go tool pprof -top out.pb.gz
    [[ $output == *"100% of 50 total"* ]]
    [[ $output =~ \ 30\ +60.00%[^$'\n']*\ read$'\n' ]]
    [[ $output =~ \ 30\ +60.00%\ +\<module\> ]]
    go tool pprof -proto -output again.pb.gz out.pb.gz out.pb.gz
    run -0 "$HOTWALK" report again.pb.gz -f folded --filter module
    [[ $output == 'app;main;<module> (é.py);read 60' ]]
}

@test "callgrind_annotate finds self and inclusive costs, also under recursion" {
    "$HOTWALK" report in.folded -f callgrind -o callgrind.out
    run -0 --separate-stderr callgrind_annotate --auto=no --threshold=100 callgrind.out
    [[ -z $stderr && $output =~ 50\ \(100.0%\)\ +PROGRAM\ TOTALS ]]
    [[ $output =~ 15\ \(30.00%\)\ +\?\?\?:lex && $output =~ \ 5\ \(10.00%\)\ +\?\?\?:parse ]]
    run -0 callgrind_annotate --auto=no --threshold=100 --inclusive=yes callgrind.out
    [[ $output =~ 50\ \(100.0%\)\ +\?\?\?:main && $output =~ 20\ \(40.00%\)\ +\?\?\?:parse ]]
    [[ $output =~ 30\ \(60.00%\)\ +é.py:\<module\> ]]
}

@test "callgrind's calls are samples under any metric, where none were counted" {
    "$BATS_TEST_DIRNAME/write_windows.py" kept 0 1 parse=50 --wall
    for metric in samples wall; do
        run -0 "$HOTWALK" report kept --metric "$metric" -f callgrind
        [[ $output == *$'\ncalls=300 '* ]]
    done
    run -0 "$HOTWALK" report - -f callgrind <<<'main;parse 7.25'
    [[ $output == *$'\ncalls=7 '* ]]
}

@test "DevTools gives each stack of a .cpuprofile its time" {
    "$HOTWALK" report in.folded -F 100 -o out.cpuprofile
    consume devtools out.cpuprofile >seen
    diff seen <(sed 's/$/0000/' in.folded)
}

@test "DevTools nests a trace's calls, on a track for each thread" {
    "$HOTWALK" report timed.json -o out.trace.json
    consume devtools out.trace.json >seen
    diff seen <(printf '%s\n' 'first;main 0 5000' 'first;main;load 0 4000' 'first;save 8000 2000' \
        'second;save 1000 3000')
}

@test "spans that overlap on one thread reach DevTools whole, and other readers skip them" {
    node -e 'const labels = (span) => ({ pid: "1", tid: "1", thread: "loop", span });
        process.stdout.write(require(process.argv[1]).pprof(["samples/count"],
            [{ stack: "main", values: [3], labels: labels("get") }],
            { spans: [{ number: 1, startNs: 1e6, durationNs: 4e6, labels: labels("get") },
                      { number: 2, startNs: 2e6, durationNs: 6e6, labels: labels("get") }],
              markers: [{ name: "warm", timeNs: 7e6, labels: labels("get") }] }))' \
        "$REPO/tests/browser/pprof.js" >spans.pb
    "$HOTWALK" report spans.pb -o spans.trace.json -o spans.pb.gz
    consume devtools spans.trace.json >seen
    diff seen <(printf '%s\n' 'loop;warm 7000 0' 'span get 1000 4000' 'span get 2000 6000' \
        'marker warm 7000')
    run -0 go tool pprof -top -tagfocus span=get spans.pb.gz
    [[ $output == *"100% of 3 total"* ]]
    run -2 "$HOTWALK" report spans.pb.gz --group-by spam
    [[ $output == *"no sample has the label 'spam'; did you mean span? Choose pid, span, thread or tid" ]]
}

@test "speedscope opens the file, and what it exports reads back the same" {
    "$HOTWALK" report in.folded -o plain.speedscope.json
    "$HOTWALK" report timed.json -o timed.speedscope.json
    consume speedscope plain.speedscope.json timed.speedscope.json
    "$HOTWALK" report plain.speedscope.json.exported -f folded | diff - in.folded
    run -0 "$HOTWALK" report timed.speedscope.json.exported -f folded --where thread=first --to 4ms
    [[ $output == 'main;load 4000' ]]
}

@test "vprof's tree has one root and inclusive counts" {
    "$HOTWALK" report in.folded -F 100 -f vprof >out.json
    run -0 jq -c '.c | [.totalSamples, .sampleInterval, .runTime, .callStats.stack[0],
        (.callStats.children[0].children[1] | .stack[0], .sampleCount, .samplePercentage, .colorHash)]' out.json
    hash=$(python3 -c 'import zlib; print(zlib.adler32(b"parse @ "))')
    [[ $output == "[50,0.01,0.5,\"app\",\"parse\",20,40,$hash]" ]]
    run -0 jq -c '.c.callStats | [.stack[0], (.children | length)]' <("$HOTWALK" report timed.json -f vprof)
    [[ $output == '["all",2]' ]]
}

@test "Blackfire's edges number recursion, and list only what was measured" {
    run -0 "$HOTWALK" report in.folded -f blackfire --filter parse
    diff <(echo "$output") - <<'END'
file-format: BlackfireProbe
cost-dimensions: cpu
profiler-type: statistical
call-counts: not calls but samples; record with --count RE for calls

main()//1 20000
main()==>app//20 20000
app==>main//20 20000
main==>parse//20 20000
parse==>lex//15 15000
lex==>parse@1//15 15000
parse@1==>lex@1//15 15000
END
}

@test "a profile that Node.js wrote reads with all its samples" {
    node --cpu-prof --cpu-prof-name node.cpuprofile -e \
        'function spin() { for (const start = process.cpuUsage(); process.cpuUsage(start).user < 1e5;); } spin()'
    "$HOTWALK" report node.cpuprofile -o node.folded
    busy=$(jq '[.nodes[] | select(.callFrame.functionName == "(idle)").id] as $idle | .samples - $idle | length' node.cpuprofile)
    (($(total node.folded) == busy && $(total node.folded ';spin') > 0))
}

@test "a recording reads in go tool pprof as in folded text, and shapes the same when stored" {
    need_root
    job='import time
while time.process_time() < 0.3: sorted(range(999), key=lambda x: -x)'
    "$HOTWALK" record --timeline -o job.folded -o job.pb.gz -- /usr/bin/python3 -c "$job"
    "$HOTWALK" report job.pb.gz -f folded | diff - job.folded
    "$HOTWALK" report job.pb.gz -o native.folded --frames native --show-ids
    (($(total native.folded) == $(total job.folded) && $(total native.folded '<lambda>') == 0))
    (($(total native.folded PyEval_EvalFrameDefault) > $(total job.folded PyEval_EvalFrameDefault)))

    pid=$(sed -n '1s/^[^[]*\[\([0-9]*\)\].*/\1/p' native.folded)
    run -0 go tool pprof -top -sample_index=samples -nodefraction=0 -tagfocus="pid=$pid" job.pb.gz
    [[ $output == *"100% of $(total job.folded) total"* ]]
    [[ $(awk '$6 == "<module>" { print $4 }' <<<"$output") == "$(total job.folded ';<module> ')" ]]
    [[ $(awk '$6 == "_PyEval_EvalFrameDefault" { n = $4 } END { print n + 0 }' <<<"$output") == \
        "$(total job.folded ';_PyEval_EvalFrameDefault')" ]]
    run -0 go tool pprof -top job.pb.gz
    [[ $output == *"Type: cpu"* ]]
}
