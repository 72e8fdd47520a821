#!/usr/bin/env bats
# Perl frames, from Debian's Perl. tests/runtimes has the other versions.
# shellcheck disable=SC2016,SC2154 # Perl has its own variables; park sets $parked

load common
load python
load walked

PERL=/usr/bin/perl

# bats test_tags=both_builds
@test "stacks and lines equal those of caller" {
    check_perl_scenes "$PERL"
}

@test "a running process that waits 10,000 calls deep has every frame" {
    printf '%s\n' 'sub descend { my $depth = shift;' \
        '    return 1 + descend($depth - 1) if $depth;' \
        '    open my $file, ">", "parked"; sleep 60 }' \
        'descend(10000);' >parks.pl
    park "$PERL" parks.pl
    record --mode wall -p "$parked" -d 0.2
    show perl.folded --frames perl --lines
    [[ $(sed 's/ [0-9]*$//' perl.folded | tr ';' '\n' | uniq -c | xargs) == \
        '1 perl 1 (main) (parks.pl:4) 10000 main::descend (parks.pl:2) 1 main::descend (parks.pl:3)' ]] ||
        fail "$(cut -c 1-300 perl.folded)"
}

@test "the first sub that a short process and its fork run has its frame" {
    local script='sub work { my $sum; $sum += $_ for 1 .. 3e5 } fork; work(); wait'
    record -- "$PERL" -e 'system @ARGV for 1 .. 10' "$PERL" -e "$script"
    assert_share all.folded ';\(main\) \(-e\);main::work \(-e\);' 0.7 'Perl_pp_(iter|add)'
}

@test "no sub has the name of one that was compiled and freed before it" {
    cat >churn.pl <<'END'
for my $number (1 .. 3000) {
    eval qq{package P$number; sub inner { my \$sum; \$sum += \$_ for 1 .. 2000 } sub outer { inner() }};
    "P$number"->outer;
    delete $::{"P${number}::"};
}
END
    record -- "$PERL" churn.pl
    show perl.folded --frames perl
    grep -v '\[truncated\]' perl.folded | grep -F ::inner |
        grep -Ev ';(P[0-9]+)::outer \(<eval>\);\1::inner \(<eval>\) ' >wrong || true
    [[ ! -s wrong ]] || fail "$(head wrong)"
    assert_that "$(total perl.folded '::inner') >= 20"
}

@test "the loading of modules is whole, and has no main program" {
    record -F 3999 -- "$PERL" -e 'use Pod::Man; use Math::BigFloat; use Test::More;'
    assert_share all.folded '^[^;]*;_start;.*;perl_parse;' 0.9 '\(require\)'
    assert_that "$(total all.folded ';\(require\) \(Math/BigFloat.pm\);.*Math::BigFloat::BEGIN \(Math/BigFloat.pm\)') > 0"
    assert_that "$(total all.folded '^[^;]*;_start;.*\(main\).*\(require\)') == 0"
}

@test "the making and the joining of a thread have their callers" {
    cat >threaded.pl <<'END'
use threads;
sub CLONE { my $sum; $sum += $_ for 1 .. 3e4 }
sub start { threads->create(sub { 1 }) }
sub finish { shift->join }
finish(start()) for 1 .. 40;
END
    record -F 3999 -- "$PERL" threaded.pl
    local main='^[^;]*;_start;.*;\(main\) \(threaded.pl\);'
    assert_share all.folded "${main}main::start .*;perl_clone;" 0.8 ';perl_clone;'
    assert_share all.folded "${main}main::start .*;perl_clone;.*main::CLONE " 0.8 'main::CLONE '
    assert_share all.folded "${main}main::finish .*;perl_destruct;" 0.8 ';perl_run;.*;perl_destruct;'
}

@test "an unknown version gets one notice" {
    cp "$PERL" perl
    "$DEBIAN" -E "$SCRIPTS/alter.py" perl PL_version 0 B 50
    assert_one_notice 'Perl 5\.8.*this version is not supported; .* 5\.32 to 5\.44' ./perl -e '1 for 1 .. 3e6'
}

@test "runtimes whose frames are not read are known by an export, and get one notice" {
    local pair
    for pair in .NET:coreclr_initialize LuaJIT:luaJIT_setmode Erlang:enif_make_atom PyPy:pypy_main_startup; do
        echo "int ${pair#*:}; int main(void) { for (volatile int i = 0; i < 30000000; i++); }" |
            gcc -rdynamic -o program -x c -
        assert_one_notice "${pair%:*} in [^ ]*/program has native frames only" ./program
    done
}
