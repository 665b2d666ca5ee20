//! Looks for valid replies that keep a run on its route and make one of its expressions fail.

use std::collections::BTreeMap;

use planc_vm::{ExprId, Span};

use super::fault::{MAX_FAULTS, Trigger, is_unchecked_output};
use crate::witness::scenario::Scenario;
use crate::witness::steering::Step;

/// An expression is challenged at this many of its evaluations, since the route to each allows other replies.
const MAX_CHALLENGES: u8 = 4;

/// Changes to a run's scenario that are expected to cause an error at this place.
pub struct Suspicion {
    pub changes: Scenario,
    pub span: Span,
    pub trigger: Trigger,
}

#[derive(Default)]
pub struct Challenger {
    challenges: BTreeMap<ExprId, u8>,
    /// The suspicions about the present run.
    pub suspicions: Vec<Suspicion>,
    /// Whether the present run has come to an error in an expression that reads a command without a schema.
    pub fails_on_output: bool,
}

impl Challenger {
    /// `place` is the span of the step's instruction.
    pub fn visit(&mut self, step: &mut Step, place: Span) {
        for term in step.operations() {
            if step.solver().terms.value(term).is_none() {
                self.fails_on_output = step.solver().domains(term).any(is_unchecked_output);
                continue;
            }
            let is_open = |expr| {
                let count = self.challenges.entry(expr).or_default();
                *count = count.saturating_add(1);
                *count <= MAX_CHALLENGES
            };
            // A trigger that has as many suspicions as can be reported needs no more.
            let is_full =
                |trigger| self.suspicions.iter().filter(|one| one.trigger == trigger).count() >= 2 * MAX_FAULTS;
            let permit = |domain: &_, constraint: &_| {
                Trigger::of_constraint(domain, constraint).is_some_and(|trigger| !is_full(trigger))
            };
            for violation in step.solver().violations(term, is_open, &permit) {
                let trigger = Trigger::of_constraint(&violation.cause.0, &violation.cause.1).unwrap_or(Trigger::Reply);
                let (changes, span) = (violation.changes, violation.span.unwrap_or(place));
                self.challenges.insert(violation.expr, MAX_CHALLENGES);
                self.suspicions.push(Suspicion { changes, span, trigger });
            }
        }
    }
}
