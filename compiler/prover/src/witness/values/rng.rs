//! The SplitMix64 random number generator.
//!
//! It is written out here because a seed must give the same numbers in every version of planc.

use std::cell::Cell;

#[derive(Debug)]
pub struct Rng(Cell<u64>);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    /// Returns a number in `0..count`, or 0 if that range is empty.
    pub fn below(&self, count: usize) -> usize {
        let mut bits = self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.0.set(bits);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % count.max(1) as u64) as usize
    }
}

#[test]
fn a_seed_always_gives_the_same_numbers() {
    let rng = Rng::new(0);
    let expected = [0xe220_a839_7b1d_cdaf_u64, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f];
    assert_eq!(expected.map(|_| rng.below(1 << 30)), expected.map(|bits| (bits % (1 << 30)) as usize));
}
