#!/usr/bin/env bats
# Ruby frames, from Debian's stripped Ruby. tests/runtimes has the other versions.
# shellcheck disable=SC2016 # inner shells expand their own variables

load common
load python
load ruby
load walked

RUBY=/usr/bin/ruby
SHORT=(--disable-gems -e 'def work; count = 0; count += 1 while count < 2_000_000; end; fork; work; Process.waitall')

library_of_ruby() {
    ldd "$RUBY" | awk '/libruby/ { print $3 }'
}

# bats test_tags=both_builds
@test "stacks and lines equal those of caller_locations" {
    check_ruby_scenes "$RUBY"
}

@test "so they do in the code of YJIT, whose stacks are whole" {
    check_ruby_yjit "$RUBY" --yjit-exec-mem-size=8
}

@test "each waiting thread of a running process has its own frames, also 5,000 calls deep" {
    check_ruby_parked "$RUBY"
}

@test "no method has another's name after compaction, or after its class was freed" {
    check_ruby_churn "$RUBY"
}

@test "short processes and their forks have frames" {
    record -- "$RUBY" --disable-gems -e '5.times { system(*ARGV) }' -- "$RUBY" "${SHORT[@]}"
    assert_that "$(total all.folded ';<main> \(-e\);Object#work \(-e\)') >= 30"
    assert_share all.folded '^[^;]*;_start;' 0.9 'ruby_run_node'
}

@test "so has a Ruby in other namespaces, where alone its library can be seen" {
    mkdir private
    background unshare --mount --pid --kill-child sh -c 'mount -t tmpfs none private && cp "$0" private &&
        LD_LIBRARY_PATH=private exec "$@"' "$(library_of_ruby)" "$RUBY" --disable-gems \
        -e 'def rest = File.write("parked", "") && sleep(60); rest'
    local pid=$!
    wait_until test -e parked
    wait_until grep -q poll "/proc/$(pgrep -P "$pid")/wchan"
    record --mode wall -p "$pid" -d 0.2
    assert_share all.folded ';<main> \(-e\);Object#rest \(-e\);Kernel#sleep;' 1 '^ruby;.*poll'
}

@test "memory and network samples have Ruby frames" {
    cat >moves.rb <<'END'
require "socket"
def grow = "x" * (20 << 20)
def talk(pair) = pair[0].write("y" * 5000)
grow
talk(UNIXSocket.pair)
END
    record --mode memory -- "$RUBY" --disable-gems moves.rb
    assert_that "$(total all.folded ';Object#grow \(moves.rb\);String#\*') > 10 * 2 ^ 20"
    record --mode network -- "$RUBY" --disable-gems moves.rb
    assert_that "$(total all.folded ';Object#talk \(moves.rb\);IO#write') == 5000"
}

@test "a name that is damaged gives no frame, and is counted" {
    cat >damaged.rb <<'END'
require "fiddle"
def work; count = 0; count += 1 while count < 5_000_000; end
def broken = work
GC.disable
Fiddle::Pointer.new(Fiddle.dlwrap(RubyVM::InstructionSequence.of(method(:broken)).label))[0] = 1
broken
exit!(0)
END
    record --stats stats.json -- "$RUBY" --disable-gems damaged.rb
    show ruby.folded --frames ruby
    assert_share ruby.folded '^[^;]*;\[truncated\];Object#work \(damaged.rb\)$' 1 '#work'
    jq -e ".truncated_by_reason.ruby_frames >= $(total ruby.folded '#work')" stats.json
}

@test "RDoc's stacks are whole" {
    record -- "$RUBY" /usr/bin/rdoc --quiet --output html "$("$RUBY" -e 'print RbConfig::CONFIG["rubylibdir"]')/set.rb"
    assert_share all.folded '^[^;]*;_start;.*;<main> \(rdoc[^;]*\);.*;RDoc::RDoc#document \(rdoc.rb\);' 0.98 'RDoc::(Parser|Generator)::[A-Za-z]*#'
}

@test "an unknown version, and a known one with other structures, get one notice" {
    local library work=(env LD_LIBRARY_PATH=. "$RUBY" "${SHORT[@]}")
    library=$(basename "$(library_of_ruby)")
    cp "$(library_of_ruby)" "$library"
    "$DEBIAN" -E "$SCRIPTS/alter.py" "$library" ruby_version 0 B 6
    assert_one_notice 'Ruby 9\..*this version is not supported; .* 3\.1 to 4\.0' "${work[@]}"
    cp "$(library_of_ruby)" "$library"
    "$DEBIAN" -E "$SCRIPTS/alter.py" "$library" ruby_version 2 B 3
    assert_one_notice 'Ruby 3\.4\..*other structures' "${work[@]}"
}
