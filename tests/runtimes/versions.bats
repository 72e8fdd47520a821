#!/usr/bin/env bats
# Each version's stacks and lines equal its own backtraces.

load ../cli/common
load ../cli/python
load ../cli/walked

RUNTIMES=$REPO/build/runtimes

# check_php VERSION [OPTION...]: the options load opcache.
check_php() {
    check_php_scenes "$RUNTIMES/php-$1/bin/php"
    check_php_jit "$RUNTIMES/php-$1/bin/php" "${@:2}"
}

@test "PHP 8.0" { check_php 8.0 -d zend_extension=opcache; }
@test "PHP 8.1" { check_php 8.1 -d zend_extension=opcache; }
@test "PHP 8.5" { check_php 8.5; }
@test "Perl 5.32" { check_perl_scenes "$RUNTIMES/perl-5.32/bin/perl"; }
@test "Perl 5.44" { check_perl_scenes "$RUNTIMES/perl-5.44/bin/perl"; }

@test "the layouts are those of the interpreters' headers" {
    local folder
    for folder in "$RUNTIMES"/php-*/include/php "$RUNTIMES"/perl-*/lib/perl5/*/core_perl/CORE; do
        local name=${folder#"$RUNTIMES"/}
        name=${name%%-*}
        row=$("$REPO/src/runtime/print-layouts" "$name" "$folder" | tail -n +2)
        [[ -n $row && $(<"$REPO/src/runtime/$name/layouts.inc") == *"$row"* ]] || fail "$folder: $row"
    done
}
