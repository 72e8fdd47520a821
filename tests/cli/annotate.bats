#!/usr/bin/env bats
# hotwalk annotate and --source: the cost of lines and instructions, and which files may be shown.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' 'import os' '' '@cached' 'def total(items):' $'\tprices = load(items)' \
        $'\treturn sum(prices)' '' 'PASSWORD = 1' >cart.py
    chmod 644 cart.py
    profile_of "$PWD/cart.py" >cart.folded
}

teardown() {
    [[ -z ${OPEN_DIR:-} ]] || rm -r "$OPEN_DIR"
}

profile_of() {
    printf '%s\n' "app;Cart.total ($1:5);load (/nowhere/db.py:2) 6" "app;Cart.total ($1:6) 2" 'app;rest 2'
}

# The file system's clock moves in steps of milliseconds.
make_newer() {
    touch "$1" && [[ $1 -nt $2 ]]
}

# bats test_tags=both_builds
@test "a function's lines have their costs, and the rest of the file stays out" {
    "$HOTWALK" annotate cart.folded total >out
    diff out - <<END
Function: Cart.total ($PWD/cart.py)
Total: 8 of 10 samples (80.0%)

File: $PWD/cart.py
  Self%  Self  Total% Total   Line  Source
                                 4  def total(items):
>               75.0%     6      5      prices = load(items)
  25.0%     2   25.0%     2      6      return sum(prices)
END
    refuses 2 "no function 'totl'.*did you mean" "$HOTWALK" annotate - totl <<<'total 1'
    refuses 2 "2 functions are called 'run'.*'A.run', 'B.run'" "$HOTWALK" annotate - run <<<$'A.run 2\nB.run 1'
    refuses 2 "no lines for 'rest'" "$HOTWALK" annotate cart.folded rest
    refuses 2 'is for native code' "$HOTWALK" annotate cart.folded total --instructions
    refuses 2 'a profile and a function' "$HOTWALK" annotate cart.folded
    refuses 2 'source is for the page' "$HOTWALK" report cart.folded --source
}

@test "negative values count by their size, as in the tables" {
    node -e 'process.stdout.write(require(process.argv[1]).pprof(["space/bytes"],
        [{stack: "f:1", values: [200]}, {stack: "f:2", values: [-600]}, {stack: "g:9", values: [200]}]))' \
        "$REPO/tests/browser/pprof.js" >heap.pb
    run -0 "$HOTWALK" annotate heap.pb f
    [[ $output == *'Total: -400 B of -200 B space (40.0%)'* ]]
    [[ $output =~ \ 25.0%\ +200\ B && $output =~ \>\ 75.0%\ +-600\ B ]]
}

@test "a file that cannot be the one that ran is left out, and the costs stay" {
    mkdir checkout
    wait_until make_newer cart.py cart.folded
    cp cart.py checkout
    wait_until make_newer checkout/cart.py cart.folded
    touch -d 2001-01-01 cart.py
    run -0 "$HOTWALK" annotate cart.folded total
    [[ $output == *'changed after the recording began'* && $output != *prices* && $output =~ 75.0%\ +6\ +5 ]]
    run -0 "$HOTWALK" annotate cart.folded total --source-dir checkout
    [[ $output == *'shown on your word'*'sum(prices)'* ]]
    for edit in 's/total/other/' '1,3d' '5s/.*//'; do
        sed "$edit" cart.py >checkout/cart.py
        run -0 "$HOTWALK" annotate cart.folded total --source-dir checkout
        [[ $output == *'its lines differ'* && $output != *prices* ]]
    done
}

@test "the name that a source's link leads to stays text" {
    echo 'pass' >$'\e[2J.py'
    ln -s $'\e[2J.py' linked.py
    echo "app;f ($PWD/linked.py:9) 1" >linked.folded
    run -0 "$HOTWALK" annotate linked.folded f
    [[ $output == *'left out: '*'/?[2J.py '* && $output != *$'\e'* ]]
}

@test "a profile pulls no private file into a page" {
    page_of() {
        profile_of "$1" | "$HOTWALK" report - -f html "${@:2}"
    }
    [[ $(page_of "$PWD/cart.py") != *'sum(prices)'* ]]
    page_of "$PWD/cart.py" --source >page.html
    grep -q 'sum(prices)' page.html
    run -1 grep -q PASSWORD page.html

    mkdir -m 700 closed
    install -m 600 cart.py mine.py
    install -m 644 cart.py closed/inside.py
    install -m 644 cart.py key.pem
    ln -s key.pem link.py
    mkfifo pipe.py
    for name in mine.py closed/inside.py link.py pipe.py; do
        page_of "$PWD/$name" --source >page.html
        grep -qE "$name is (private|not a source file)" page.html
        run -1 grep -q 'sum(prices)' page.html
    done
    [[ $(page_of "$PWD/mine.py" --source --source-dir .) == *'sum(prices)'* ]]
}

@test "a page says the same of a path through a private folder, whatever is there" {
    mkdir -m 700 closed closed/folder{,.py}
    install -m 644 cart.py closed/inside.py
    printf '\0' >closed/key.py
    ln -s ../cart.py closed/link.py
    ln -s closed/folder/../../cart.py through.py
    ln -s closed/missing/../../cart.py not_through.py
    ln -s closed/missing.py dangling.py
    ln -s circle.py circle.py
    for name in closed/{inside.py,missing.py,key.py,folder.py,link.py,{folder,missing}/../../cart.py} \
        through.py not_through.py dangling.py circle.py; do
        for path in "$name" "$PWD/$name"; do
            "$HOTWALK" report - -f html --source <<<"app;total ($path:5) 1" 2>/dev/null |
                sed -n 's/^<script id="profile-source"[^>]*>\(.*\)<.script>$/\1/p' | jq -r '.[].refusal' >refusal
            [[ $(<refusal) == "$path is private, "* ]] || fail "$path: $(<refusal)"
        done
    done
}

@test "a comparison's page has the source only where both sides ran the same file" {
    mkdir old
    install -m 644 cart.py old
    wait_until make_newer cart.folded old/cart.py
    cp cart.folded same.folded
    "$HOTWALK" diff same.folded cart.folded --source -o page.html
    grep -q 'sum(prices)' page.html
    refuses 2 'source is for the page' "$HOTWALK" diff same.folded cart.folded --source

    wait_until make_newer cart.py same.folded
    wait_until make_newer cart.folded cart.py
    "$HOTWALK" diff same.folded cart.folded --source -o page.html
    grep -q 'cart.py was changed after the recording began' page.html

    for side in old .; do
        jq -n --arg file "$PWD/$side/cart.py" '{ shared: { frames: [{ name: "total", $file, line: 5 }] },
            profiles: [{ type: "sampled", unit: "none", samples: [[0]], weights: [9] }] }' >"$side/side.json"
    done
    "$HOTWALK" diff old/side.json side.json --source -o page.html
    grep -q 'the base ran it from another file' page.html
    run -1 grep -q 'sum(prices)' page.html
}

@test "a source file may end its lines as on any system" {
    for ending in '\r\n' '\r'; do
        sed -z "s/\n/$ending/g" cart.py >saved.py
        [[ $(profile_of "$PWD/saved.py" | "$HOTWALK" annotate - total) == *' 6      return sum(prices)' ]]
    done
}

@test "under sudo, sources are read with the user's rights" {
    need_root
    OPEN_DIR=$(mktemp -d /tmp/hotwalk-annotate.XXXXXX)
    chmod 755 "$OPEN_DIR"
    install -m 600 cart.py "$OPEN_DIR/root.py"
    install -m 600 -o 65534 cart.py "$OPEN_DIR/user.py"
    as_user() {
        profile_of "$OPEN_DIR/$1" | SUDO_UID=65534 SUDO_GID=65534 "$HOTWALK" "${@:2}" --source-dir "$OPEN_DIR"
    }
    for command in 'annotate - total' 'report - -f html --source'; do
        read -r -a words <<<"$command"
        as_user user.py "${words[@]}" >out
        grep -q 'sum(prices)' out
        as_user root.py "${words[@]}" >out
        grep -q 'root.py: Permission denied' out
        run -1 grep -q 'sum(prices)' out
    done
}

@test "a recording of Python has its lines, also in the page" {
    need_root
    printf '%s\n' 'import functools, time' '@functools.cache' 'def work(end):' '    while time.process_time() < end:' \
        '        squares = sum(range(50000))' '    return squares' 'work(time.process_time() + 0.15)' >job.py
    "$HOTWALK" record -o job.pb.gz -o job.html --source -- /usr/bin/python3 job.py
    grep -q 'squares = sum' job.html
    run -0 "$HOTWALK" annotate job.pb.gz work
    [[ $output == *'2  @functools.cache'*'6      return squares' ]]
    awk '/squares = sum/ { exit !($(NF - 5) + 0 > 50) }' <<<"$output"
    run -0 "$HOTWALK" annotate job.pb.gz _PyEval_EvalFrameDefault --instructions
    [[ $output =~ %\ +[0-9]+\ +[0-9a-f]+\ +call ]]
}

@test "compare's page has the source of what both commands ran, and of nothing else" {
    need_root
    printf '%s\n' 'import sys, time' 'def work(end):' '    while time.process_time() < end:' \
        '        squares = sum(range(50000))' 'work(time.process_time() + 0.05)' >job.py
    mkdir old
    cp job.py old
    local compare=("$HOTWALK" compare --mode cpu --repeat 1 --warmup 0 --no-inline --source -o page.html)
    "${compare[@]}" '/usr/bin/python3 job.py' '/usr/bin/python3 job.py'
    grep -q 'squares = sum' page.html
    "${compare[@]}" '/usr/bin/python3 old/job.py' '/usr/bin/python3 job.py'
    grep -q 'the base ran it from another file' page.html
    run -1 grep -q 'squares = sum' page.html
}

@test "each instruction and the hottest line are those of perf annotate, for the same build only" {
    need_root
    cp "$WORKLOADS"/{hot_line.c,spin.h} .
    gcc -O2 -g -no-pie -o hot_line hot_line.c
    perf record -q -N --no-bpf-event -e cpu-clock -F 999 ./hot_line 0.15
    perf annotate --stdio -n -l -s churn >theirs
    "$HOTWALK" annotate perf.data churn --instructions >ours
    awk '$1 ~ /^[1-9][0-9]*$/ && $2 == ":" && $3 ~ /:$/ { print $1, $3 }' theirs | tr -d : >expected
    [[ -s expected ]]
    tr -d '>' <ours | awk '$1 ~ /^<?[0-9.]+%$/ { print $2, $5 }' | diff expected -
    grep -qE ' div[lq] ' ours

    "$HOTWALK" annotate perf.data churn >lines
    hottest=$(awk '$2 ~ /^hot_line.c:/ { sub(/.*:/, "", $2); print $2; exit }' theirs)
    grep -qE "^>.* $hottest  " lines

    wait_until make_newer hot_line.c hot_line
    run -0 "$HOTWALK" annotate perf.data churn
    [[ $output == *'changed after the program was built'* && $output != *'divide(value'* ]]
    "$HOTWALK" report perf.data -o kept.pb.gz
    mkdir old && mv hot_line old
    gcc -O1 -g -no-pie -o hot_line hot_line.c
    refuses 2 'not the build that was recorded' "$HOTWALK" annotate kept.pb.gz churn --instructions
    "$HOTWALK" annotate kept.pb.gz churn --instructions --source-dir old | grep -E ' div[lq] '
}

@test "a program that only seems newer than its edited source does not vouch for it" {
    need_root
    printf '%s\n' '#include <time.h>' 'void crc32(void)' '{' \
        '    while (clock() < 100000) for (volatile int i = 0; i < 9999; i++);' '}' \
        'int main(void) { crc32(); }' >sum.c
    gcc -g -o sum sum.c
    sed -i '1s/$/\nint a;\nint b;\nint c;/' sum.c
    wait_until make_newer sum sum.c
    "$HOTWALK" record -F 999 -o sum.pb.gz -- ./sum
    run -0 "$HOTWALK" annotate sum.pb.gz crc32
    [[ $output == *'its lines differ'* && $output != *'int c'* ]]
}

@test "a program for arm64 is disassembled" {
    echo '__attribute__((noinline)) long half(long n) { return n / 2; } long _start(long n) { return half(n) + 1; }' >arm.c
    clang --target=aarch64-linux-gnu -O1 -g -nostdlib -static -fuse-ld=lld -Wl,--build-id=0x12345678,--image-base=0 -o arm arm.c
    start=$((16#$(llvm-nm arm | awk '$3 == "_start" { print $1 }')))
    jq -n --arg path "$PWD/arm" --argjson at "$start" --arg name "$(printf 0x%x "$start")" '{
        meta: {preprocessedProfileVersion: 49}, libs: [{name: "arm", path: $path, codeId: "12345678"}],
        threads: [{stringArray: [$name], resourceTable: {lib: [0]}, funcTable: {name: [0], resource: [0]},
            frameTable: {func: [0], address: [$at]}, stackTable: {frame: [0], prefix: [null]},
            samples: {stack: [0], time: [0]}}]}' >arm.json
    run -0 "$HOTWALK" annotate arm.json _start --instructions
    [[ $output == *'>100.0%'*' stp '*' bl '*'<half>'*' ret' ]]
}
