#!/usr/bin/env bats
# The SVG and the page as files. tests/browser runs them in a browser.
# bats file_tags=both_builds

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# frames FILE: each frame's title, as an XML parser reads it.
frames() {
    /usr/bin/python3 -c '
import sys, xml.etree.ElementTree as tree
for title in tree.parse(sys.argv[1]).iterfind("{*}g/{*}g/{*}title"):
    sys.stdout.buffer.write(title.text.encode() + b"\n")' "$1"
}

# rect FILE NAME ATTRIBUTE: of the first frame with that name.
rect() {
    xmllint --xpath "string(//*[starts-with(text(), '$2 (')]/../*[local-name() = 'rect']/@$3)" "$1"
}

# The page's own description of its profile.
about() {
    sed -n 's|^<script id="profile-about"[^>]*>\(.*\)</script>$|\1|p' "$1"
}

hostile_profile() {
    printf '%s 1\n' '</script><b>;]]>;<module>' '<!--;a|b;&amp;"' '@PROFILE@;é𠀀' \
        $'bell\a;cut\xe2\x82;odd\xef\xbf\xbf' >hostile.folded
}

@test "the SVG gives each frame a title, and a width that is its share" {
    printf 'main;small 1\nmain;large;leaf 2\nmain;large 1\n' >in.folded
    "$HOTWALK" report in.folded -o out.svg
    diff <(frames out.svg | sort) - <<'END'
all (4 samples, 100.00%)
large (3 samples, 75.00%)
leaf (2 samples, 50.00%)
main (4 samples, 100.00%)
small (1 sample, 25.00%)
END
    assert_that "$(rect out.svg large width) == 3 * $(rect out.svg small width)"
    assert_that "$(rect out.svg small x) == $(rect out.svg large x) + $(rect out.svg large width)"
    assert_that "$(rect out.svg leaf y) > $(rect out.svg large y)"
}

@test "the SVG tells kinds of frame apart, and has a key to those that occur" {
    echo 'main;run (job.py);read;vfs_read_[k] 1' >in.folded
    "$HOTWALK" report in.folded -o out.svg
    [[ $(for name in read 'run (job.py)' 'vfs_read_[k]'; do rect out.svg "$name" fill; done | sort -u | wc -l) -eq 3 ]]
    [[ $(grep -o '>\(Native\|Kernel\|Python\|Inlined\|JIT\)<' out.svg | tr -d '\n') == '>Native<>Kernel<>Python<' ]]
}

@test "hostile names are text in a valid SVG" {
    hostile_profile
    "$HOTWALK" report hostile.folded -o out.svg
    xmllint --noout out.svg
    for name in '</script><b>' ']]>' '<module>' '<!--' 'a|b' '&amp' 'é𠀀' 'bell?' 'odd?'; do
        frames out.svg | grep -qxF "$name (1 sample, 25.00%)" || fail "no frame $name"
    done
    [[ $(xmllint --xpath 'count(//*[local-name() = "script" or local-name() = "b"])' out.svg) == 1 ]]
}

@test "hostile names add no markup to the page" {
    hostile_profile
    echo 'plain 1' >plain.folded
    "$HOTWALK" report hostile.folded -o hostile.html
    "$HOTWALK" report plain.folded -o plain.html
    [[ $(tr -cd '<' <hostile.html | wc -c) -eq $(tr -cd '<' <plain.html | wc -c) ]]
    about hostile.html | jq -e '.names | contains(["</script><b>", "]]>", "@PROFILE@", "é𠀀"])'
    iconv -f UTF-8 -t UTF-8 hostile.html >/dev/null
}

@test "a label is cut between characters" {
    printf '%s 1\nrest 9\n' "$(printf '𠀀%.0s' {1..200})" >in.folded
    "$HOTWALK" report in.folded -o out.svg
    xmllint --noout out.svg
    grep -qF '>𠀀𠀀𠀀𠀀𠀀𠀀𠀀…</text>' out.svg
}

@test "the SVG holds stacks 5,000 deep, and counts beyond 32 bits" {
    printf '%sleaf 90000000000\n' "$(printf 'f;%.0s' {1..5000})" >in.folded
    "$HOTWALK" report in.folded -o out.svg
    [[ $(frames out.svg | wc -l) -eq 5002 ]]
    [[ $(frames out.svg | tail -n 1) == 'leaf (90,000,000,000 samples, 100.00%)' ]]
}

@test "frames too narrow to see are left out of the SVG, but not out of its sums" {
    printf 'main;wide 999999\nmain;narrow 1\n' >in.folded
    "$HOTWALK" report in.folded -o out.svg
    [[ $(frames out.svg | cut -d , -f 1-2 | tr '\n' ' ') == 'all (1,000 main (1,000 wide (999,999 samples ' ]]
}

@test "shaping applies to the SVG, also when it leaves nothing" {
    printf 'main;f;f;vfs_read_[k] 2\nmain;other 5\n' >in.folded
    "$HOTWALK" report in.folded --frames user --collapse-recursion --exclude other -o out.svg
    [[ $(frames out.svg | cut -d ' ' -f 1-2 | tr '\n' ' ') == 'all (2 main (2 f (2 ' ]]
    "$HOTWALK" report in.folded --filter absent -o out.svg
    xmllint --noout out.svg
    grep -q 'has no samples' out.svg
}

@test "the same profile always gives the same files" {
    seq 300 | awk '{ print "main;f" $1 % 17 ";g" $1 % 23, 1 + $1 % 3 }' >in.folded
    for format in html svg; do
        cmp <("$HOTWALK" report in.folded -f "$format") <("$HOTWALK" report in.folded -f "$format")
    done
}
