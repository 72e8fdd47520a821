// Indexes documents. With the argument `leak`, it forgets a summary of each.
use std::collections::BTreeMap;

include!("black_box.rs");

#[inline(never)]
fn remember(text: &str, leaks: bool) {
    let summary = black_box(text[..700].to_owned());
    if leaks {
        std::mem::forget(summary);
    }
}

fn main() {
    let leaks = std::env::args().any(|argument| argument == "leak");
    let repeats: u64 = std::env::args().nth(2).map_or(1, |text| text.parse().unwrap());
    for document in 0..3000 * repeats {
        let mut text = String::new();
        for i in 0..300 {
            text += &format!("Word{:x} ", (document + i) * 2654435761 % 997);
        }
        let mut places: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (place, word) in text.split(' ').enumerate() {
            places.entry(word.to_lowercase()).or_default().push(place);
        }
        black_box(places);
        remember(&text, leaks);
    }
}
