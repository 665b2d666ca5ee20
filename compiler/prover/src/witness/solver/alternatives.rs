//! Boolean combinations of constraints, in disjunctive normal form.

use super::terms::VariableId;
use crate::witness::values::{Constraint, ConstraintRef};

/// Conjunction multiplies the number of alternatives, so those beyond this number are dropped.
const MAX_ALTERNATIVES: usize = 16;

/// Constraints that must hold together.
pub type Conjunction = Vec<(VariableId, Constraint)>;

/// The different ways to make something true, with the most promising first.
#[derive(Clone, Debug)]
pub struct Alternatives(pub Vec<Conjunction>);

impl Alternatives {
    /// Returns the formula `false`. It also stands for a goal that cannot be followed to a variable.
    pub fn impossible() -> Self {
        Self(Vec::new())
    }

    /// Returns the formula `true`.
    pub fn unconstrained() -> Self {
        Self(vec![Vec::new()])
    }

    pub fn single(variable: VariableId, constraint: ConstraintRef) -> Self {
        Self(vec![vec![(variable, constraint.to_constraint())]])
    }

    pub fn or(mut self, other: Self) -> Self {
        for alternative in other.0 {
            if self.0.len() < MAX_ALTERNATIVES && !self.0.contains(&alternative) {
                self.0.push(alternative);
            }
        }
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        if let [only] = &other.0[..] {
            for alternative in &mut self.0 {
                alternative.extend_from_slice(only);
            }
            return self;
        }
        // Going by diagonals keeps the first few alternatives of both sides.
        let mut pairs: Vec<_> =
            (0..self.0.len()).flat_map(|left| (0..other.0.len()).map(move |right| (left, right))).collect();
        pairs.sort_by_key(|(left, right)| left + right);
        let joined = |(left, right): (usize, usize)| [&self.0[left][..], &other.0[right]].concat();
        Self(pairs.into_iter().take(MAX_ALTERNATIVES).map(joined).collect())
    }

    pub fn any(formulas: impl IntoIterator<Item = Self>) -> Self {
        let mut formulas = formulas.into_iter();
        let mut any = Self::impossible();
        while let Some(formula) = (any.0.len() < MAX_ALTERNATIVES).then(|| formulas.next()).flatten() {
            any = any.or(formula);
        }
        any
    }

    /// Returns the conjunction of the formulas that are not impossible.
    ///
    /// This suits the members of a list, because it constrains every one that can comply. So that a long list takes
    /// linear time, a formula contributes only its first alternative once the conjunction is long.
    pub fn all_possible(formulas: impl IntoIterator<Item = Self>) -> Self {
        let and = |all: Self, mut next: Self| {
            next.0.truncate(if all.0[0].len() < MAX_ALTERNATIVES { MAX_ALTERNATIVES } else { 1 });
            all.and(next)
        };
        formulas.into_iter().filter(|formula| !formula.0.is_empty()).reduce(and).unwrap_or_else(Self::impossible)
    }
}
