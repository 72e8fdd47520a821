// Hashes, sorts and formats on two threads, for as many rounds as its argument says.
use std::collections::HashMap;

#[inline(never)]
fn count_words(rounds: u64) -> usize {
    let mut counts: HashMap<String, u64> = HashMap::new();
    for i in 0..rounds {
        *counts.entry(format!("word{}", i * i % 5003)).or_default() += 1;
    }
    let mut words: Vec<_> = counts.into_iter().collect();
    words.sort();
    words.len()
}

#[inline(never)]
fn work(rounds: u64) {
    for _ in 0..rounds {
        assert!(count_words(20000) > 0);
    }
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let thread = std::thread::spawn(move || work(rounds / 2));
    work(rounds / 2);
    thread.join().unwrap();
}
