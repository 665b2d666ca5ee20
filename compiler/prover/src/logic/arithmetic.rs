//! Solves a comparison such as `2 * x + 1 < 7` for `x`, so that it relates to the other tests of `x`.
//!
//! Arithmetic with a constant is monotonic even with rounding. The point at which the comparison changes is found by
//! bisection over all floats, so the result is exact where moving the constant to the other side would not be.

use planc_vm::Function as F;

use super::{Formula, Kinds, Limited, Logic, Node, Operator, Term};

/// The magnitude up to which a solution is looked for.
const RANGE: f64 = (1_u64 << 50) as f64;

/// Maps floats to integers in the same order.
fn rank(number: f64) -> i64 {
    if number < 0.0 { -(number.abs().to_bits() as i64) } else { number.to_bits() as i64 }
}

fn unrank(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}

impl Logic<'_> {
    /// If a term is a monotonic function of one number, returns that number and the function.
    fn as_monotonic(&self, term: Term) -> Option<(Term, impl Fn(f64) -> f64 + use<>)> {
        let Node::Opaque(Operator::Function(function), ref operands) = *self.node(term) else { return None };
        let (unknown, constant, is_first) = match (function, &operands[..]) {
            (F::Round, &[only]) => (only, 0.0, true),
            (F::Add | F::Subtract | F::Multiply | F::Divide, &[left, right]) => match self.as_number(right) {
                Some(constant) if constant != 0.0 || function != F::Divide => (left, constant, true),
                _ => (right, self.as_number(left).filter(|_| function != F::Divide)?, false),
            },
            _ => return None,
        };
        Some((unknown, move |number: f64| match function {
            F::Add => number + constant,
            F::Subtract if is_first => number - constant,
            F::Subtract => constant - number,
            F::Multiply => number * constant,
            F::Divide => number / constant,
            _ => number.round(),
        }))
    }

    pub(super) fn is_solvable(&self, term: Term) -> bool {
        self.as_monotonic(term).is_some()
    }

    /// Returns `comparison(term)` as a test of the term's operand, if it has that form.
    pub(super) fn solve(&mut self, term: Term, comparison: impl Fn(f64) -> bool) -> Limited<Option<Formula>> {
        let Some((unknown, function)) = self.as_monotonic(term) else { return Ok(None) };
        self.charge(64)?;
        let holds = |rank| comparison(function(unrank(rank)));
        let (mut low, mut high) = (rank(-RANGE), rank(RANGE));
        let at_first = holds(low);
        if at_first == holds(high) {
            return Ok(None);
        }
        while low + 1 < high {
            let middle = low.midpoint(high);
            *(if holds(middle) == at_first { &mut low } else { &mut high }) = middle;
        }
        // Either neighbor describes the boundary, and the rounder one is likely to be the constant of another test.
        let has_changed = if low.trailing_zeros() > high.trailing_zeros() {
            let bound = self.number(unrank(low));
            self.less(bound, unknown)?
        } else {
            let bound = self.number(unrank(high));
            let is_before = self.less(unknown, bound)?;
            self.not(is_before)?
        };
        let (is_number, solved) = (self.is(unknown, Kinds::NUMBER)?, self.signed(has_changed, !at_first)?);
        self.choose(is_number, solved, comparison(0.0).into()).map(Some)
    }
}
