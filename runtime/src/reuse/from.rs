//! What `--from STEP` runs again: the step, and all that came after it but the other items of its block.

use planc_vm::Program;
use rustc_hash::FxHashMap;

use crate::History;
use crate::address::{is_meant, lanes};

/// One answer for each entry.
pub fn redone(old: &History, program: &Program, step: &str) -> Vec<bool> {
    let mut redone: Vec<_> = old.entries.iter().map(|entry| is_meant(step, &entry.request, program)).collect();
    let mut named: Vec<_> =
        old.entries.iter().zip(&redone).filter_map(|(entry, &named)| named.then_some(entry)).collect();
    named.sort_by_key(|entry| entry.followed_from);
    let (mut named, mut finished) = (named.into_iter().peekable(), Tally::default());
    for (index, entry) in old.entries.iter().enumerate() {
        while let Some(before) = named.next_if(|named| named.followed_from <= index) {
            finished.add(&before.request.address);
        }
        redone[index] |= finished.has_one_in_line_with(&entry.request.address);
    }
    redone
}

/// Counts addresses by the blocks and lanes that they lie in, so that no address need be compared with all others.
#[derive(Default)]
struct Tally<'a> {
    all: usize,
    blocks: FxHashMap<&'a str, usize>,
    lanes: FxHashMap<&'a str, usize>,
}

impl<'a> Tally<'a> {
    fn add(&mut self, address: &'a str) {
        self.all += 1;
        for (block, lane) in lanes(address) {
            *self.blocks.entry(block).or_default() += 1;
            *self.lanes.entry(lane).or_default() += 1;
        }
    }

    /// Whether any is not side by side with this one.
    fn has_one_in_line_with(&self, address: &str) -> bool {
        let count = |counts: &FxHashMap<&str, usize>, key| counts.get(key).copied().unwrap_or_default();
        self.all > lanes(address).map(|(block, lane)| count(&self.blocks, block) - count(&self.lanes, lane)).sum()
    }
}
