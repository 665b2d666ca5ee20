//! Adds up what runs paid for their own calls.

use std::ops::AddAssign;

use planc_vm::Money;

#[derive(Clone, Copy, Debug, Default)]
pub struct Payment {
    /// The sum of the costs that are known.
    pub known: Money,
    /// The number of calls whose cost is unknown.
    pub unpriced_calls: u64,
}

impl Payment {
    pub(super) fn of_call(cost: Option<Money>) -> Self {
        Self { known: cost.unwrap_or_default(), unpriced_calls: cost.is_none().into() }
    }

    /// Returns the known sum, or `None` if all that was paid is unknown.
    pub fn amount(self) -> Option<Money> {
        (self.known > Money(0) || self.unpriced_calls == 0).then_some(self.known)
    }
}

impl AddAssign for Payment {
    fn add_assign(&mut self, other: Self) {
        self.known = self.known + other.known;
        self.unpriced_calls += other.unpriced_calls;
    }
}
