//! Calls a method and two instances of a generic function, and panics through one of them.
use std::panic::catch_unwind;

struct Cart(u32);

impl Cart {
    #[inline(never)]
    fn total(&self, number: u32) -> u32 {
        assert!(number % 10 != 9);
        price(number) + price(number as u8) + self.0
    }
}

#[inline(never)]
fn price<T: Into<u32>>(item: T) -> u32 {
    let number = item.into();
    unsafe { std::ptr::read_volatile(&number) }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let cart = Cart(std::env::args().count() as u32);
    let sums: Vec<_> = (0..50).filter_map(|number| catch_unwind(|| cart.total(number)).ok()).collect();
    assert_eq!(sums.len(), 45);
}
