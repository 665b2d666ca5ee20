//! Records the failures that a run continues after, and the loops that use up their passes.
//!
//! A failed request is recorded as soon as its fiber continues, so no handler can hide it. The entry is withdrawn if
//! another attempt follows, or if the step turns it into a failure of the fiber.

use std::collections::BTreeMap;

use super::ending::Ending;
use super::failure_log::{EntryKind, FailureLog};
use super::fiber::Parent;
use super::fork_state::ForkState;
use super::{Machine, State};
use crate::ids::FiberId;
use crate::{Absorbed, Fork, Note, Program, Request, Spread, StepId, Text, Value};

impl Machine {
    /// Returns what the run has absorbed so far.
    pub fn absorbed(&self) -> Absorbed {
        if matches!(self.state, State::New) {
            return Absorbed::default();
        }
        let mut children: BTreeMap<FiberId, Vec<_>> = BTreeMap::new();
        for (id, Parent { fiber, position, .. }) in self.fibers.children() {
            children.entry(fiber).or_default().push((position, id));
        }
        self.log_so_far(FiberId::ROOT, &children).into_absorbed(&self.program)
    }

    /// Returns the log of a fiber together with those of the children that it has not joined.
    fn log_so_far(&self, id: FiberId, children: &BTreeMap<FiberId, Vec<(usize, FiberId)>>) -> FailureLog {
        // A `stop` ends the run before the plan can decide on the failures beside it.
        let is_stopped = matches!(&self.state, State::Ended(ending) if ending.is_stop());
        let fork = self.fibers[id].fork.iter().filter(|_| is_stopped);
        let failed: BTreeMap<_, _> = fork.flat_map(|fork| fork.failures()).collect();
        let mut log = self.fibers[id].log.clone();
        for &(position, child) in children.get(&id).into_iter().flatten() {
            let mut inner = self.log_so_far(child, children);
            if let Some(ending) =
                failed.get(&child).filter(|ending| !ending.is_stop() && !children.contains_key(&child))
            {
                log_ending(&mut inner, self.current_step(child), ending, &self.program);
            }
            log.add_child(position, inner, self.fibers[child].label.as_ref(), &self.program);
        }
        log
    }

    /// Records the outcome of a request after which the fiber continues. It replaces that of an earlier attempt.
    pub(super) fn log_outcome(&mut self, id: FiberId, request: &Request, failure: Option<Text>) {
        let (fiber, operation) = (&mut self.fibers[id], request.action.operation());
        fiber.log.pop_if(|entry| {
            matches!(entry.kind, EntryKind::Failure { operation: earlier, .. } if earlier == operation)
                && entry.address == fiber.step_address
        });
        if let Some(message) = failure {
            fiber.log.push(request.step, fiber.step_address.clone(), EntryKind::Failure { message, operation });
        }
    }

    pub(super) fn log_note(&mut self, id: FiberId, note: &Note, value: &Value) {
        let step = self.current_step(id);
        let fiber = &mut self.fibers[id];
        match note {
            Note::LoopExhausted => {
                let kind = EntryKind::Exhausted { last_step: fiber.step_address.clone() };
                fiber.log.push(step, fiber.address.clone(), kind);
            }
            Note::FailureIgnored if !std::mem::take(&mut fiber.log.has_cause) => {
                // The note may belong to a block around the step that failed.
                let step = fiber.log.pop_failure(&fiber.step_address).map_or(step, |entry| entry.step);
                fiber.log.push_step_failure(step, fiber.step_address.clone(), value.to_string().into(), &self.program);
            }
            _ => {}
        }
    }

    /// Withdraws the failure of the fiber's current step, which is about to fail the fiber.
    pub(super) fn withdraw_failure(&mut self, id: FiberId) {
        let step = self.current_step(id);
        let fiber = &mut self.fibers[id];
        fiber.log.pop_if(|entry| {
            matches!(entry.kind, EntryKind::Failure { .. }) && entry.step == step && entry.address == fiber.step_address
        });
    }

    /// Withdraws the exhaustion that failed a fiber, because a resume gives the loop its passes again.
    pub(super) fn withdraw_exhaustion(&mut self, id: FiberId) {
        let step = self.current_step(id);
        self.fibers[id].log.pop_if(|entry| matches!(entry.kind, EntryKind::Exhausted { .. }) && entry.step == step);
    }

    /// Moves the log of a child that has ended to its parent.
    pub(super) fn pass_log_up(&mut self, child: FiberId) {
        let (log, label) = (std::mem::take(&mut self.fibers[child].log), self.fibers[child].label.clone());
        if let Some(parent) = self.fibers[child].parent {
            self.fibers[parent.fiber].log.add_child(parent.position, log, label.as_ref(), &self.program);
        }
    }

    /// Completes the log of a fiber that continues after its fork, with the failures of its children.
    pub(super) fn log_join(&mut self, id: FiberId, fork: &Fork, state: &ForkState, has_failed: bool) {
        let failed_children = self.absorb_children(state);
        let reordered = fork.lanes.iter().any(|lane| lane.spread == Spread::Transparent).then(|| self.current_step(id));
        let log = &mut self.fibers[id].log;
        log.join_children();
        log.has_cause = has_failed && failed_children > 0;
        log.reordered = log.reordered.or(reordered);
    }

    /// Records the innermost failures below a fork, and returns the number of its children that failed.
    fn absorb_children(&mut self, state: &ForkState) -> usize {
        let mut failed = 0;
        for (child, ending) in state.failures() {
            let fork = self.fibers[child].fork.take();
            if fork.as_ref().map_or(0, |fork| self.absorb_children(fork)) == 0 {
                let step = self.current_step(child);
                log_ending(&mut self.fibers[child].log, step, ending, &self.program);
            }
            self.fibers[child].fork = fork;
            self.pass_log_up(child);
            failed += 1;
        }
        failed
    }
}

fn log_ending(log: &mut FailureLog, step: StepId, ending: &Ending, program: &Program) {
    if let Some(cause) = &ending.cause {
        log.push_step_failure(step, cause.address.clone(), cause.message.clone(), program);
    }
}
