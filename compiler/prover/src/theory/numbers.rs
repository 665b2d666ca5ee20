//! The cases of a number: each constant that it is compared with, and each open interval between two of those.

use planc_vm::Value;

use super::{Subject, Theory};
use crate::Set;
use crate::logic::{Formula, Kinds, Limited, Node, Term, Test};

/// The most whole numbers in an interval that get a case each, if the number takes part in a computation.
const MAX_ENUMERATED: f64 = 24.0;

/// The lengths that get a case each if a length is compared with another value.
const SHORT_LENGTHS: [f64; 3] = [1.0, 2.0, 3.0];

impl Theory<'_> {
    pub(super) fn number_cases(&mut self, subject: &Subject) -> Limited<Formula> {
        let is_length = matches!(*self.logic.node(subject.term), Node::Len(_) | Node::Plus(..));
        let constant = |atom| self.logic.as_number(self.compared_with(subject, atom)?);
        let mut points: Vec<_> = subject.atoms.iter().filter_map(|&atom| constant(atom)).chain([0.0]).collect();
        let is_simple = subject.atoms.iter().all(|&atom| {
            let (tested, test) = self.logic.definition(atom);
            constant(atom).is_some()
                || (tested == subject.term && matches!(test, Test::Is(_) | Test::Truthy | Test::Whole))
        });
        let is_computed = subject.atoms.iter().any(|&atom| {
            let (tested, test) = self.logic.definition(atom);
            self.compared_with(subject, atom).is_none()
                && (tested != subject.term || matches!(test, Test::Contains(_) | Test::Matches(_)))
        });
        let others = subject.atoms.iter().filter_map(|&atom| self.compared_with(subject, atom));
        let others: Set<_> = others.filter(|&other| self.logic.as_number(other).is_none()).collect();
        let others: Vec<_> = others.into_iter().collect();
        points.extend(SHORT_LENGTHS.into_iter().filter(|_| is_length));
        points.sort_by(f64::total_cmp);
        points.dedup();
        let bounds: Vec<_> =
            [f64::NEG_INFINITY].into_iter().chain(points.iter().copied()).chain([f64::INFINITY]).collect();
        let mut cases = Vec::new();
        for pair in bounds.windows(2) {
            let (first, last) = (pair[0].floor() + 1.0, pair[1].ceil() - 1.0);
            if !is_simple && last - first < MAX_ENUMERATED {
                points.extend((first as i64..=last as i64).map(|whole| whole as f64));
            } else if first <= last {
                cases.push(self.interval(subject, [first, last], true, &others)?);
            }
            if !is_length && !subject.is_whole {
                cases.push(self.interval(subject, [pair[0], pair[1]], false, &others)?);
            }
        }
        let (intervals, order) = (self.logic.any(cases)?, self.total_order(subject.term, Kinds::NUMBER, &others)?);
        let mut cases = vec![self.logic.and(intervals, order)?];
        for point in points {
            let number = self.logic.number(point);
            let mut case = self.exactly(subject, number)?;
            if is_length {
                let is_that_long = self.logic.equal(subject.term, number)?;
                case = self.logic.and(case, is_that_long)?;
            } else if is_computed {
                // JSON has other ways to write the number, and they have other texts.
                for spelling in [point, if point == 0.0 { -0.0 } else { point }] {
                    let spelling = self.logic.scalar(serde_json::Number::from_f64(spelling).map(Value::Number));
                    cases.push(self.exactly(subject, spelling)?);
                }
            }
            cases.push(case);
        }
        self.logic.any(cases)
    }

    /// Returns the case of the whole numbers from `low` to `high`, or of the other numbers strictly between them.
    fn interval(
        &mut self,
        subject: &Subject,
        [low, high]: [f64; 2],
        is_whole: bool,
        others: &[Term],
    ) -> Limited<Formula> {
        let (value, mut facts) = (subject.term, vec![self.of_kind(subject, Kinds::NUMBER)?]);
        if let Some(&(whole, _)) = self.tests(subject).iter().find(|(_, test)| *test == Test::Whole) {
            facts.push(self.logic.signed(whole, is_whole)?);
        }
        for &atom in &subject.atoms {
            let Some(other) = self.compared_with(subject, atom) else { continue };
            if let (Some(bound), (left, Test::Less(_))) = (self.logic.as_number(other), self.logic.definition(atom)) {
                let holds = if left == value { high <= bound } else { bound <= low };
                facts.push(self.logic.signed(self.logic.literal(atom), holds)?);
            }
        }
        for (bound, is_lower) in [(low, true), (high, false)].into_iter().filter(|(bound, _)| bound.is_finite()) {
            let bound = self.logic.number(bound);
            let ordered = |near, far| if is_lower { (near, far) } else { (far, near) };
            let mut less = |(left, right)| self.logic.less(left, right);
            let mut rules = Vec::new();
            for &other in others {
                // For a lower bound: an `other` below it is below the value, and one above the value is above it.
                rules.push((less(ordered(other, bound))?, less(ordered(other, value))?));
                rules.push((less(ordered(value, other))?, less(ordered(bound, other))?));
            }
            for (premise, conclusion) in rules {
                facts.push(self.logic.implies(premise, conclusion)?);
            }
            if matches!(*self.logic.node(value), Node::Len(_) | Node::Plus(..)) {
                let (left, right) = ordered(value, bound);
                let is_outside = self.logic.less(left, right)?;
                facts.push(self.logic.not(is_outside)?);
            } else if !is_whole {
                for &other in others {
                    let (left, right) = ordered(other, value);
                    let (is_bound, is_beyond) = (self.logic.equal(other, bound)?, self.logic.less(left, right)?);
                    facts.push(self.logic.implies(is_bound, is_beyond)?);
                }
            }
        }
        for &atom in &subject.atoms {
            let (Some(other), (_, Test::Equal(_))) = (self.compared_with(subject, atom), self.logic.definition(atom))
            else {
                continue;
            };
            let (is_equal, is_same) = (self.logic.literal(atom), self.logic.test(other, Test::Whole)?);
            let is_same = self.logic.signed(is_same, is_whole)?;
            facts.push(self.logic.implies(is_equal, is_same)?);
        }

        self.logic.all(facts)
    }
}
