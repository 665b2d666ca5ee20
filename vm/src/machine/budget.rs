//! Divides what is left of `max_cost` among the calls in flight.
//!
//! Each call reserves a share until it ends, and the shares never add up to more than what is left. A call starts
//! beside others only if its share is twice the highest cost so far. Otherwise it waits until it can run alone with all
//! that is left, so calls of equal cost pass the budget by less than one call. Every decision follows from the events.

use crate::{Address, Halt, Limits, Metering, Money, Outcome, Usage};

/// What the budget allows the next call to do.
pub(super) enum Admission {
    /// The call starts, with this share if the run has a budget.
    Start(Option<Share>),
    /// The call waits until one in flight has ended.
    Wait,
    Halt(Halt),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub amount: Money,
    /// Whether the share was all that was left of the budget.
    pub is_everything: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Budget {
    /// If this is false, nothing is reserved, and every call is offered all that is left.
    pub reserves: bool,
    /// The sum of the shares of the calls in flight.
    reserved: u64,
    /// The highest cost of a call so far, or `None` until a call has shown what calls cost.
    highest: Option<u64>,
    /// The first call since the last resume whose cost is unknown.
    unpriced: Option<Address>,
}

impl Budget {
    pub fn new(reserves: bool) -> Self {
        Self { reserves, ..Self::default() }
    }

    /// Decides on the next call. `contenders` is the number of calls, including this one, that are about to start.
    pub fn admit(&self, limits: Limits, spent: Money, contenders: u32) -> Admission {
        let Some(limit) = limits.max_cost else { return Admission::Start(None) };
        if spent >= limit {
            return Admission::Halt(Halt::Budget { spent, limit });
        }
        let left = limit.0 - spent.0;
        let start = |amount| Admission::Start(Some(Share { amount: Money(amount), is_everything: amount == left }));
        if !self.reserves {
            return start(left);
        }
        if let Some(call) = &self.unpriced {
            return Admission::Halt(Halt::UnknownCost { call: call.clone() });
        }
        let least_share = match self.highest {
            Some(highest) => highest.saturating_mul(2).max(1),
            None if limits.metering == Metering::Capped => 1,
            None => u64::MAX,
        };
        let free = left.saturating_sub(self.reserved);
        match u64::from(contenders.max(1)).min(free / least_share) {
            0 if self.reserved > 0 => Admission::Wait,
            0 => start(left),
            shares => start(free / shares),
        }
    }

    pub fn reserve(&mut self, share: Share) {
        self.reserved += if self.reserves { share.amount.0 } else { 0 };
    }

    /// Releases the share of a call that has ended, and learns from what it cost.
    pub fn settle(&mut self, limits: Limits, call: &Address, share: Option<Share>, outcome: &Outcome, usage: Usage) {
        let amount = share.map_or(0, |share| share.amount.0);
        self.reserved = self.reserved.saturating_sub(amount);
        let cost = usage.cost.unwrap_or_default().0;
        let is_free = limits.max_cost.is_some() && limits.metering == Metering::Optional;
        let observed = match outcome {
            _ if usage.cached > 0 => None,
            Outcome::Reply(_) if usage.cost.is_some() || is_free => Some(cost),
            Outcome::Cut(Halt::Budget { .. }) => Some(cost.max(amount)),
            // A call that failed for free says nothing about the cost of one that works.
            _ => (cost > 0).then_some(cost),
        };
        self.highest = self.highest.max(observed);
        let was_paid_for = usage.reused.is_none() && !matches!(outcome, Outcome::Cut(_));
        if was_paid_for && usage.cost.is_none() && limits.metering != Metering::Optional {
            self.unpriced.get_or_insert_with(|| call.clone());
        }
    }

    /// Forgets the calls in flight, which start again, and any unknown cost, which may be known from now on.
    pub fn resume(&mut self) {
        self.reserved = 0;
        self.unpriced = None;
    }
}
