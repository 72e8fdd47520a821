#!/usr/bin/env bats
# Each version's stacks and lines equal its own backtraces.

load ../cli/common
load ../cli/python
load ../cli/ruby
load ../cli/walked

RUNTIMES=$REPO/build/runtimes

# check_php VERSION [OPTION...]: the options load opcache.
check_php() {
    check_php_scenes "$RUNTIMES/php-$1/bin/php"
    check_php_jit "$RUNTIMES/php-$1/bin/php" "${@:2}"
}

# check_ruby VERSION [OPTION...]: the options turn on YJIT. The library is also tried stripped.
check_ruby() {
    local prefix=$RUNTIMES/ruby-$1
    check_ruby_scenes "$prefix/bin/ruby"
    check_ruby_parked "$prefix/bin/ruby"
    strip -o "libruby.so.$1" "$prefix/lib/libruby.so"
    local stripped=(env LD_PRELOAD="$PWD/libruby.so.$1" "$prefix/bin/ruby")
    printf '#!/bin/sh\nexec %s "$@"\n' "${stripped[*]}" >ruby
    chmod +x ruby
    check_ruby_churn ./ruby "${@:2}"
    if (($# > 1)); then check_ruby_yjit ./ruby; else check_ruby_scenes ./ruby; fi
}

@test "PHP 8.0" { check_php 8.0 -d zend_extension=opcache; }
@test "PHP 8.1" { check_php 8.1 -d zend_extension=opcache; }
@test "PHP 8.5" { check_php 8.5; }
@test "Perl 5.32" { check_perl_scenes "$RUNTIMES/perl-5.32/bin/perl"; }
@test "Perl 5.44" { check_perl_scenes "$RUNTIMES/perl-5.44/bin/perl"; }
@test "Ruby 3.1" { check_ruby 3.1 --yjit; }
@test "Ruby 3.2, which conda-forge builds without YJIT" { check_ruby 3.2; }
@test "Ruby 3.3" { check_ruby 3.3 --yjit; }
@test "Ruby 3.4" { check_ruby 3.4 --yjit; }
@test "Ruby 4.0" { check_ruby 4.0 --yjit; }
@test "Ruby 3.4 with YJIT's frame pointers" { check_ruby_yjit "$RUNTIMES/ruby-3.4/bin/ruby" --yjit-perf=fp; }
@test "Ruby 4.0 with ZJIT" { check_ruby_scenes "$RUNTIMES/ruby-4.0/bin/ruby" --zjit --zjit-call-threshold=2; }

@test "the layouts are those of the interpreters' headers" {
    local folder
    for folder in "$RUNTIMES"/php-*/include/php "$RUNTIMES"/perl-*/lib/perl5/*/core_perl/CORE; do
        local name=${folder#"$RUNTIMES"/}
        name=${name%%-*}
        row=$("$REPO/src/runtime/print-layouts" "$name" "$folder" | tail -n +2)
        [[ -n $row && $(<"$REPO/src/runtime/$name/layouts.inc") == *"$row"* ]] || fail "$folder: $row"
    done
}
