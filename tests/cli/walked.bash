# Shared by the tests of PHP, Perl and Ruby, here and in tests/runtimes. It builds on python.bash.
# shellcheck shell=bash

PHP_JIT=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0 -d opcache.jit_buffer_size=32M)

# assert_stacks_equal_traces KIND: the callers of witness, with their paths and lines, are those that
# it noted itself.
assert_stacks_equal_traces() {
    show exact.folded --frames "$1" --lines --frame-format '{function} {path}:{line}'
    grep -v '\[truncated\]' exact.folded |
        sed -En 's/^[^;]*;(.*);(main::)?witness [^;]*;(main::)?spin .*/\1/p' | LC_ALL=C sort -u >seen
    LC_ALL=C sort -u expected | diff - seen | cut -c 1-2000 >difference
    [[ -s expected && ! -s difference ]] || fail "$(<difference)"
    rm expected
}

# check_php_scenes PHP [OPTION...]
check_php_scenes() {
    record -- "$1" -n "${@:2}" "$WORKLOADS/php/scenes.php"
    assert_stacks_equal_traces php
    assert_share all.folded '^[^;]*;([^[]|\[[^t])' 0.95 ';spin '
    assert_share all.folded ';php_execute_script(_ex)?;.*\{main\} \(scenes.php\);Shop.Cart::total \(Cart.php\);witness' \
        0.5 'Cart::total'
    assert_share all.folded ';usort;([^(]*;)?zend_(insert_)?sort;([^(]*;)?rank \(' 0.5 ';rank '
    assert_that "$(total all.folded 'execute_ex;.*;spin ') == 0"
}

# check_php_jit PHP [OPTION...]
check_php_jit() {
    local kind
    for kind in tracing function; do
        check_php_scenes "$@" "${PHP_JIT[@]}" -d opcache.jit="$kind"
        show native.folded --frames native
        assert_share native.folded '^[^;]*;_start;.*;\[PHP JIT\]' 0.3
    done
}

# check_perl_scenes PERL
check_perl_scenes() {
    record -- "$1" -I "$WORKLOADS/perl/lib" "$WORKLOADS/perl/scenes.pl"
    assert_stacks_equal_traces perl
    assert_share all.folded '^[^;]*;([^[]|\[[^t])' 0.97 '::spin '
    assert_share all.folded ';perl_run;\(main\) \(scenes.pl\);Shop::Cart::total \(Shop/Cart.pm\);main::witness' \
        0.9 'Cart::total.*spin'
    assert_share all.folded ';Shop::Cart::Tied::FETCH \(Shop/Cart.pm\);main::witness' 1 'FETCH.*::spin '
    assert_share all.folded '\(main\) \(scenes.pl\);Perl_pp_sort;([^(]*;)?main::rank \(' 0.9 'rank.*spin'
    assert_that "$(total all.folded 'Perl_runops_standard;.*::spin ') == 0"
}

# park COMMAND...: starts a program that creates the file "parked" and then sleeps. Sets $parked.
park() {
    background "$@"
    parked=$!
    wait_until test -e parked
    wait_until grep -q nanosleep "/proc/$parked/wchan"
}

# assert_one_notice PATTERN COMMAND...: the command runs twice, and has native frames only.
assert_one_notice() {
    # shellcheck disable=SC2016 # the inner shell expands it
    record -- sh -c '"$@"; "$@"' sh "${@:2}" 2>messages
    [[ $(grep -c 'native frames only' messages) -eq 1 && $(<messages) =~ $1 ]] || fail "$(<messages)"
    show runtime.folded --frames runtime
    assert_that "$(total runtime.folded ';[^[]') == 0"
}
