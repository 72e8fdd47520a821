package Shop::Cart;
use strict;
use overload '+' => sub { main::witness(); 0 };

sub total {
    main::witness();
}

sub DESTROY {
    main::witness();
}

sub TIESCALAR { bless [], 'Shop::Cart::Tied' }

package Shop::Cart::Tied;

sub FETCH {
    main::witness();
}

main::witness();
1;
