//! A gate is a condition with one outcome that keeps a later step from running. The other outcome opens it.

use planc_prover::{AbstractRun, Condition, Flag, Move};
use planc_vm::Pc;

use super::decisions::Decision;
use super::runs::Runs;
use super::values::ValueContext;
use crate::codegen::marks::Mark;
use crate::ir::{PlanId, StepId};

/// A condition that may be a gate, with the step whose result it tests.
#[derive(Clone, Copy)]
pub struct Gate<'d, 'a> {
    pub decision: &'d Decision<'a>,
    pub opens_if: bool,
    pub judge: (PlanId, StepId),
}

impl Gate<'_, '_> {
    /// Returns whether both the condition and its judge are in [tested](ValueContext::is_tested) plans.
    pub fn is_tested(&self, cx: &ValueContext<'_>) -> bool {
        cx.is_tested(self.decision.plan) && cx.is_tested(self.judge.0)
    }

    pub fn opening(&self, runs: &Runs) -> Vec<Pc> {
        runs.pcs(self.decision.plan, Mark::Outcome(self.decision.choice, self.opens_if))
    }

    /// Returns the instructions at which the judge has a mark.
    pub fn judge_at(&self, runs: &Runs, mark: fn(StepId) -> Mark) -> Vec<Pc> {
        runs.pcs(self.judge.0, mark(self.judge.1))
    }

    /// Returns the flag that says that the gate has opened since its judge last started.
    pub fn has_opened(&self, runs: &Runs) -> Flag {
        runs.flag(&self.opening(runs), &self.judge_at(runs, Mark::Start))
    }

    /// Returns whether it is proved that a run which the gate has turned away comes to `target` only after one of
    /// the `alternatives` has opened, and that the judge can run before `target`.
    pub fn protects(&self, runs: &Runs, target: Pc, alternatives: &[Self]) -> bool {
        let closing = runs.pcs(self.decision.plan, Mark::Outcome(self.decision.choice, !self.opens_if));
        let opening: Vec<_> = alternatives.iter().flat_map(|gate| gate.opening(runs)).collect();
        let is_closed = runs.flag(&closing, &opening);
        runs.excludes(target, &[is_closed.is(true)])
            && !closing.iter().all(|&pc| runs.excludes(pc, &[]))
            && !self.judge_at(runs, Mark::Start).iter().all(|&pc| runs.excludes(pc, &[Condition::Avoiding(target)]))
    }

    /// Orders instructions as a run from the gate is likely to meet them.
    pub fn sort_by_distance<T>(&self, runs: &Runs, targets: &mut [(Pc, T)]) {
        let own = self.opening(runs).first().copied();
        targets.sort_by_key(|&(pc, _)| (Some(pc) < own, pc));
    }

    /// Returns the moves of a run after the judge's own requests on its last visit.
    pub fn moves_after_judge<'r>(&self, runs: &Runs, run: &'r AbstractRun) -> &'r [Move] {
        let is_own = |step: &Move| matches!(*step, Move::Request { pc, .. } if runs.steps_around(pc).first() == Some(&self.judge));
        &run.moves[run.moves.iter().rposition(is_own).map_or(0, |index| index + 1)..]
    }
}
