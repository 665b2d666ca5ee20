//! The laws of a total order, for a number or a text that is compared with other values.

use super::Theory;
use crate::logic::{Formula, Kinds, Limited, Term};

/// The most other values that are also related to each other.
const MAX_RELATED: usize = 4;

impl Theory<'_> {
    /// `value` is a number or a text, as `kind` says.
    pub(super) fn total_order(&mut self, value: Term, kind: Kinds, others: &[Term]) -> Limited<Formula> {
        let (logic, mut laws) = (&mut self.logic, Vec::new());
        let mut relations = Vec::new();
        for &other in others {
            let (below, same, above) =
                (logic.less(value, other)?, logic.equal(value, other)?, logic.less(other, value)?);
            let is_comparable = logic.is(other, kind.equal_kinds() & !Kinds::RECORD)?;
            let (not_below, not_same) = (logic.or(same, above)?, logic.or(below, above)?);
            let is_ordered = logic.or(below, not_below)?;
            laws.push(logic.iff(is_comparable, is_ordered)?);
            for (one, rest) in [(below, not_below), (same, not_same)] {
                let both = logic.and(one, rest)?;
                laws.push(logic.not(both)?);
            }
            relations.push((other, below, same, above));
        }
        for &(low, _, same_as_low, above_low) in relations.iter().take(MAX_RELATED) {
            for &(high, below_high, same_as_high, _) in relations.iter().take(MAX_RELATED).filter(|it| it.0 != low) {
                let (from_low, to_high) = (logic.or(above_low, same_as_low)?, logic.or(below_high, same_as_high)?);
                let (is_between, is_both) = (logic.and(from_low, to_high)?, logic.and(same_as_low, same_as_high)?);
                let (is_less, is_strict) = (logic.less(low, high)?, logic.not(is_both)?);
                let is_consistent = logic.iff(is_less, is_strict)?;
                laws.push(logic.implies(is_between, is_consistent)?);
            }
        }
        logic.all(laws)
    }
}
