//! Moves the failure logs of child fibers to their parents, and reads a log together with those below it.
//!
//! A child that returns passes its log up at once. A child that fails keeps it, because a resume may retry the child,
//! until its parent continues after the fork. Only then does the child's own failure count as absorbed.

use std::collections::BTreeMap;

use super::ending::{Ending, SKIPPED_CALL};
use super::failure_log::{Failure, FailureLog};
use super::fork_state::ForkState;
use super::{Machine, State};
use crate::ids::FiberId;
use crate::{Absorbed, EvalError, Fork, Slot, Spread, Value};

/// Whether a log includes the failed children of forks that have not been joined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undecided {
    Included,
    Omitted,
}

impl Machine {
    /// Returns what the run has absorbed so far.
    pub fn absorbed(&self) -> Absorbed {
        let undecided = match &self.state {
            State::New => return Absorbed::default(),
            // A `stop` ends the run before the plan can decide on the failures beside it.
            State::Ended(ending) if ending.is_stop() => Undecided::Included,
            State::Ended(_) | State::Running | State::Paused => Undecided::Omitted,
        };
        self.log_so_far(FiberId::ROOT, undecided).into_absorbed(&self.program)
    }

    /// Stores the failures in the latest visit of the step that `errors` stands for.
    pub(super) fn read_errors(&mut self, id: FiberId, errors: Slot) -> Result<(), EvalError> {
        let mut from_finally = false;
        let found = self.fibers.lineage(id).find_map(|id| {
            // A `finally` also sees into the blocks that its plan has left unfinished.
            if std::mem::replace(&mut from_finally, self.fibers[id].is_finally) {
                self.log_so_far(id, Undecided::Included).errors(errors, &self.program)
            } else {
                self.fibers[id].log.errors(errors, &self.program)
            }
        });
        let list = found.unwrap_or_else(|| Value::from_iter([]));
        self.fuel.charge_value(&list)?;
        self.store(id, errors, list);
        Ok(())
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
        let may_skip_votes = fork.ballot.is_some() && self.halted().is_some() && self.in_finally(id);
        let is_skipped = |ending: &Ending| {
            may_skip_votes && ending.cause.as_ref().is_some_and(|cause| cause.message.ends_with(SKIPPED_CALL))
        };
        for (child, ending) in state.failures().filter(|(_, ending)| !is_skipped(ending)) {
            self.fibers[child].log = self.log_with_failure(child, ending);
            self.pass_log_up(child);
        }
        let is_reordered = fork.lanes.iter().any(|lane| lane.spread == Spread::Transparent);
        let step = self.current_step(id);
        let log = &mut self.fibers[id].log;
        log.join_children();
        log.has_cause = has_failed && state.failures().next().is_some();
        if is_reordered {
            log.reordered.get_or_insert(step);
        }
    }

    /// Gives a plan the log of its `finally`, which ran in the fiber `id`, together with a failure that ended it.
    pub(super) fn log_finally(&mut self, id: FiberId, plan: FiberId, failure: Option<&Ending>) {
        let log = match failure {
            Some(failure) => self.log_with_failure(id, failure),
            None => self.log_so_far(id, Undecided::Omitted),
        };
        self.fibers[plan].log.set_finally(log, &self.program);
    }

    /// Returns the log of a fiber together with those of the children that it has not joined.
    fn log_so_far(&self, id: FiberId, undecided: Undecided) -> FailureLog {
        let fiber = &self.fibers[id];
        let mut log = fiber.log.clone();
        let failed: BTreeMap<_, _> = fiber.fork.iter().flat_map(|fork| fork.failures()).collect();
        for &child in &fiber.children {
            let Some(parent) = self.fibers[child].parent else { continue };
            let child_log = match failed.get(&child) {
                Some(ending) if undecided == Undecided::Included && !ending.is_stop() => {
                    self.log_with_failure(child, ending)
                }
                _ => self.log_so_far(child, undecided),
            };
            log.add_child(parent.position, child_log, self.fibers[child].label.as_ref(), &self.program);
        }
        log.join_children();
        log
    }

    /// Returns the log of a failed fiber with its failure, or with those of its children if it failed because of them.
    fn log_with_failure(&self, id: FiberId, ending: &Ending) -> FailureLog {
        let mut log = self.log_so_far(id, Undecided::Included);
        let has_failed_children = self.fibers[id].fork.as_ref().is_some_and(|fork| fork.failures().next().is_some());
        if let Some(cause) = ending.cause.as_ref().filter(|_| !has_failed_children) {
            let failure = Failure { ended_child: true, ..self.failure(id, cause.message.clone()) };
            log.push_step_failure(self.current_step(id), cause.address.clone(), failure, &self.program);
        }
        log
    }
}
