// Keeps the compiler from removing an allocation. std::hint has this only since Rust 1.66.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}
