// Spends its time in a generic Rust function, with parts of the standard library inlined into it.
use std::collections::HashMap;

mod tally {
    pub struct Counter<T>(pub super::HashMap<T, u64>);

    impl<T: std::hash::Hash + Eq + From<u32>> Counter<T> {
        #[inline(never)]
        pub fn count_all(&mut self) {
            for i in 0..100_000u32 {
                *self.0.entry(T::from(i % 1000)).or_insert(0) += 1;
            }
        }
    }
}

fn main() {
    let mut counter = tally::Counter::<u64>(HashMap::new());
    for _ in 0..150 {
        counter.count_all();
    }
    println!("{}", counter.0.len());
}
