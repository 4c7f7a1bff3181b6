// build_index() allocates and runs through format!, Vec and HashMap.
use std::collections::HashMap;

#[inline(never)]
fn build_index(count: u64) -> HashMap<String, Vec<u64>> {
    let mut index: HashMap<String, Vec<u64>> = HashMap::new();

    for i in 0..count {
        index
            .entry(format!("key {}", i % 1000))
            .or_default()
            .push(i);
    }
    index
}

fn main() {
    assert_eq!(build_index(1_000_000).len(), 1000);
}
