// Hashes, sorts and formats on two threads, for as many seconds as its argument says.
use std::collections::HashMap;
use std::time::Instant;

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

fn work(seconds: f64) {
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        assert!(count_words(20000) > 0);
    }
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let thread = std::thread::spawn(move || work(seconds / 2.0));
    work(seconds / 2.0);
    thread.join().unwrap();
}
