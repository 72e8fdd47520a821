# Calls witness in many ways. That notes its callers in $EXPECTED, as Perl tells them, and then spins.
use strict;
use utf8;
use Config;
use List::Util 'first';
use Time::HiRes qw(clock_gettime CLOCK_THREAD_CPUTIME_ID);

# A long round counts as a short one: a virtual CPU that was paused took no samples.
sub spin {
    my ($seconds, $last, $sum) = (shift, clock_gettime(CLOCK_THREAD_CPUTIME_ID), 0);
    while ($seconds > 0) {
        $sum = ($sum * 31 + $_) % 1000003 for 1 .. 2000;
        my $now = clock_gettime(CLOCK_THREAD_CPUTIME_ID);
        $seconds -= $now - $last < 0.002 ? $now - $last : 0.002;
        $last = $now;
    }
}

our $outside_main;

sub witness {
    my @callers;
    for (my $depth = 0; my (undef, $path, $line) = caller $depth; $depth++) {
        my ($name, $is_require) = (caller $depth + 1)[3, 7];
        next if !defined $name && $outside_main;
        $path =~ s/^\(eval \d+\)$/<eval>/;
        unshift @callers, ($is_require ? '(require)' : $name // '(main)') . " $path:$line";
    }
    open my $out, '>>:utf8', $ENV{EXPECTED} or die;
    print $out join(';', @callers), "\n";
    close $out;
    spin(0.03);
    return 0;
}

sub rank { witness() }
sub café { witness() }
sub ж { café() }

sub descend {
    my $depth = shift;
    return $depth ? descend($depth - 1) : witness();
}

# The eval starts a second loop within the one that List::Util has started.
sub catches {
    eval { 1 };
    witness();
}

sub in_thread { $outside_main = 1; witness() }

END { $outside_main = 1; witness() }

require Shop::Cart;
my $cart = bless [], 'Shop::Cart';
$cart->total;
my $sum = $cart + 1;
undef $cart;
tie my $tied, 'Shop::Cart';
my $value = $tied;
my @sorted = sort rank 2, 1;
@sorted = sort { rank() } 2, 1;
first { catches() } 1;
eval { ж() };
eval 'witness()';
my sub lexical { witness() }
lexical();
descend(300);
local $SIG{USR1} = sub { witness() };
kill USR1 => $$;
if ($Config{useithreads}) {
    require threads;
    threads->create(\&in_thread)->join;
}
