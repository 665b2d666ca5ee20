//! Records in a fiber's own log the failures that it continues after, and the loops that use up their passes.
//!
//! A failed request is recorded as soon as its fiber continues, so no handler can hide it. The entry is withdrawn if
//! another attempt follows, or if the step turns it into a failure of the fiber. `child_logs` moves the entries from
//! fiber to fiber.

use super::Machine;
use super::failure_log::{EntryKind, Failure};
use crate::ids::FiberId;
use crate::{Note, Request, Text, Value};

impl Machine {
    /// Records the outcome of a request after which the fiber continues. It replaces that of an earlier attempt.
    pub(super) fn log_outcome(&mut self, id: FiberId, request: &Request, message: Option<Text>) {
        let operation = request.action.operation();
        let failure = message.map(|message| Failure { operation, ..self.failure(id, message) });
        let fiber = &mut self.fibers[id];
        fiber.log.pop_if(|entry| entry.failure_at(&fiber.step_address).is_some_and(|last| last.operation == operation));
        if let Some(failure) = failure {
            fiber.log.push(request.step, fiber.step_address.clone(), EntryKind::Failure(failure));
        }
    }

    pub(super) fn log_note(&mut self, id: FiberId, note: &Note, value: &Value) {
        match note {
            Note::LoopExhausted => self.log_exhaustion(id),
            Note::FailureIgnored => self.log_ignored_failure(id, value.to_string().into()),
            // A vote that has failed because it was skipped is not the cause of a later failure.
            Note::Skipped => self.fibers[id].log.has_cause = false,
            _ => {}
        }
    }

    fn log_exhaustion(&mut self, id: FiberId) {
        let step = self.current_step(id);
        let fiber = &mut self.fibers[id];
        fiber.log.push(step, fiber.address.clone(), EntryKind::Exhausted { last_step: fiber.step_address.clone() });
    }

    /// Records the failure that an `optional` step has absorbed. That step may be a block around the one that failed.
    fn log_ignored_failure(&mut self, id: FiberId, message: Text) {
        let (optional_step, failure) = (self.current_step(id), self.failure(id, message));
        let fiber = &mut self.fibers[id];
        // A block that failed because of its steps is not listed beside them.
        if std::mem::take(&mut fiber.log.has_cause) {
            return;
        }
        let failed_request = fiber.log.pop_if(|entry| entry.failure_at(&fiber.step_address).is_some());
        let step = failed_request.map_or(optional_step, |entry| entry.step);
        fiber.log.push_step_failure(step, fiber.step_address.clone(), failure, &self.program);
    }

    /// Withdraws the failure of the fiber's current step, which is about to fail the fiber.
    pub(super) fn withdraw_failure(&mut self, id: FiberId) {
        let step = self.current_step(id);
        let fiber = &mut self.fibers[id];
        fiber.log.pop_if(|entry| entry.step == step && entry.failure_at(&fiber.step_address).is_some());
    }

    /// Withdraws the exhaustion that failed a fiber, because a resume gives the loop its passes again.
    pub(super) fn withdraw_exhaustion(&mut self, id: FiberId) {
        let step = self.current_step(id);
        self.fibers[id].log.pop_if(|entry| entry.step == step && matches!(entry.kind, EntryKind::Exhausted { .. }));
    }

    /// Returns a failure of the fiber's current step.
    pub(super) fn failure(&self, id: FiberId, message: Text) -> Failure {
        let item = self.items_of(id).next().cloned().unwrap_or_default();
        Failure { message, item, operation: None, ended_child: false }
    }
}
