//! Chooses the position of each atom in the order of the BDDs' variables.
//!
//! The size of a BDD depends on related atoms being close together. The lemmas of a value add atoms long after its
//! first test, so each value reserves a block of positions for them.

use std::ops::Range;

use super::formula::MAX_ATOMS;
use super::{Atom, Exhausted, Limited, Term};
use crate::Map;

/// The size of a block, for a value that gets lemmas and for any other.
const BLOCK_SIZES: [u16; 2] = [32, 4];

/// From this position on no more blocks are reserved, so that a very long plan does not run out of positions.
const CROWDED: u16 = 12_000;

#[derive(Default)]
pub(super) struct Ordering {
    /// The free positions in the latest block of each value.
    blocks: Map<Term, Range<u16>>,
    next: u16,
}

impl Ordering {
    pub fn place(&mut self, subject: Term, gets_lemmas: bool) -> Limited<Atom> {
        let size = if self.next > CROWDED { 1 } else { BLOCK_SIZES[usize::from(!gets_lemmas)] };
        let block = self.blocks.entry(subject).or_default();
        if block.start == block.end {
            *block = self.next..self.next.checked_add(size).filter(|&end| end <= MAX_ATOMS).ok_or(Exhausted)?;
            self.next = block.end;
        }
        block.next().map(Atom).ok_or(Exhausted)
    }

    pub fn used(&self) -> u16 {
        self.next
    }
}
