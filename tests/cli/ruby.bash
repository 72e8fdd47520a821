# Shared by the tests of Ruby, here and in tests/runtimes. It builds on python.bash.
# shellcheck shell=bash

RUBY_SCRIPTS=$WORKLOADS/ruby
YJIT=(--yjit --yjit-call-threshold=1)

# Brings our stacks and Ruby's to one form. Ruby gives a C method its caller's place, and from 3.4 some
# of its own methods too. It has classes from 3.4, so $1 says whether to keep them.
as_backtraces() {
    awk -F ';' -v has_classes="$1" '{
        text = ""; place = ":0"
        for (i = 1; i <= NF; i++) {
            label = $i
            if (match($i, / [^ ]*:[0-9]+$/)) {
                label = substr($i, 1, RSTART - 1)
                own = substr($i, RSTART + 1)
                if (own !~ /^<internal:|:0$/) place = own
            }
            if (!has_classes) sub(/[A-Z][A-Za-z:]*[#.]/, "", label)
            text = text label " " place ";"
        }
        print text
    }' | LC_ALL=C sort -u
}

# check_ruby_scenes RUBY [OPTION...]
check_ruby_scenes() {
    record -- "$1" --disable-gems "${@:2}" "$RUBY_SCRIPTS/scenes.rb"
    local has_classes name
    has_classes=$(grep -c 'Cart#total' expected) || true
    show exact.folded --frames ruby --lines --frame-format '{function} {file}:{line}'
    grep -v '\[truncated\]' exact.folded | sed -En 's/^[^;]*;(.*);Object#witness [^;]*;Object#spin .*/\1/p' |
        as_backtraces "$has_classes" >seen
    as_backtraces "$has_classes" <expected | diff - seen | cut -c 1-1000 >difference
    [[ $(wc -l <expected) -eq 29 && ! -s difference ]] || fail "$(wc -l <expected): $(<difference)"
    rm expected

    show ruby.folded --frames ruby
    for name in 'Shop::Cart.load (cart.rb);Shop::Cart#total (cart.rb)' 'Shop::Cart#initialize' \
        'block (2 levels) in Shop::Cart.each_kind (cart.rb)' 'Shop::Cart#<< (cart.rb)' 'Shop::Taxed#tax (cart.rb)' \
        'Shop::Line#price (cart.rb)' 'nameless (scenes.rb)' 'single (scenes.rb)' 'Probe#größe (scenes.rb)' \
        'block in Probe#matches (scenes.rb)' 'block in Probe#escapes (scenes.rb)' 'Probe#long (long.rb)' \
        'String#gsub;block in <main> (scenes.rb)'; do
        grep -qF ";$name" ruby.folded || fail "no $name"
    done
    assert_share all.folded '^[^;]*;([^[]|\[[^t])' 0.97 '#spin '
    # Two C methods that run in one eval loop, each before its own native frames.
    assert_share all.folded ';Array#inspect;([^(]*;)?rb_inspect;([^(]*;)?Array#inspect;([^(]*;)?rb_inspect;Probe#inspect ' \
        0.9 'Probe#inspect.*#spin '
    # Half of about 60 samples, less five standard deviations.
    assert_share all.folded ';ruby_run_node;([^(]*;)?<main> \(scenes.rb\);Shop::Cart.load ' 0.18 'Cart.load .*#spin '
    assert_that "$(total all.folded 'vm_exec.*#spin ') == 0"
}

# check_ruby_yjit RUBY [OPTION...]
check_ruby_yjit() {
    check_ruby_scenes "$@" "${YJIT[@]}"
    show native.folded --frames native
    assert_share native.folded '^[^;]*;_start;.*;\[Ruby JIT\]' 0.3
}

# check_ruby_churn RUBY [OPTION...]
check_ruby_churn() {
    record -F 3999 -- "$1" --disable-gems "${@:2}" "$RUBY_SCRIPTS/churn.rb" 400
    show ruby.folded --frames ruby
    # The numbers in a stack are all one.
    sed 's/ [0-9]*$//' ruby.folded | awk '{
        for (rest = $0; match(rest, /(C|inner|outer|\(c)[0-9]+/); rest = substr(rest, RSTART + RLENGTH)) {
            number = substr(rest, RSTART, RLENGTH); gsub(/[^0-9]/, "", number)
            if (rest == $0) first = number
            if (number != first) { print; next }
        } }' >wrong
    grep -v '\[truncated\]' ruby.folded | grep -F inner | grep -Fv 'block in C' >>wrong || true
    [[ ! -s wrong ]] || fail "$(head wrong)"
    assert_that "$(total ruby.folded '#inner') >= 50 && $(total ruby.folded '#inner.*GC.compact') >= 10"
}

# check_ruby_parked RUBY
check_ruby_parked() {
    background "$1" --disable-gems "$RUBY_SCRIPTS/parks.rb"
    local pid=$!
    wait_until test -e parked
    wait_until grep -Eq 'poll|futex' "/proc/$pid/wchan"
    record --mode wall -p "$pid" -d 0.2
    show ruby.folded --frames ruby --lines
    local stack
    while read -r stack; do
        tr ';' '\n' <<<"${stack% *}" | tail -n +2 | uniq -c | xargs
    done <ruby.folded | grep . | LC_ALL=C sort >seen
    diff - seen <<'END'
1 <main> (parks.rb:14) 5000 Object#descend (parks.rb:3) 1 Object#descend (parks.rb:5) 1 Kernel#sleep
1 block (2 levels) in <main> (parks.rb:11) 1 Object#in_fiber (parks.rb:9) 1 Kernel#sleep
1 block in <main> (parks.rb:11) 1 Object#in_thread (parks.rb:8) 1 Kernel#sleep
END
}
