// Forgets 8,000,000 bytes, among many more that it drops.
include!("black_box.rs");

#[inline(never)]
fn forget_one() {
    std::mem::forget(black_box(Vec::<u8>::with_capacity(200)));
}

fn main() {
    for _ in 0..40000 {
        black_box(vec![0u8; 5000]);
        forget_one();
    }
}
