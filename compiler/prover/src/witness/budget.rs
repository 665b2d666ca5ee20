//! The limit on the work of a search.

use std::cell::Cell;

/// Counts work rather than time, so that a search gives the same result on every machine. One unit is about the work
/// of steering one instruction.
#[derive(Debug, Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn left(&self) -> usize {
        self.0.get()
    }

    pub fn is_spent(&self) -> bool {
        self.left() == 0
    }

    pub fn set(&self, units: usize) {
        self.0.set(units);
    }

    pub fn charge(&self, units: usize) {
        self.set(self.left().saturating_sub(units));
    }

    /// Does some work with at most this many of the units that are left.
    pub fn limited<T>(&self, units: usize, work: impl FnOnce() -> T) -> T {
        let reserve = self.left().saturating_sub(units);
        self.charge(reserve);
        let result = work();
        self.set(self.left() + reserve);
        result
    }
}
