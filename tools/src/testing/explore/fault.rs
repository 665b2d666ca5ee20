//! The errors that an exploration finds in a plan.

use planc_prover::mock::Trace;
use planc_vm::{Cause, CauseKind, CommandField, End, Instruction, Outcome, Program, Validation};

use crate::testing::generate::{Constraint, ValueSource};

/// The number of faults that are kept for each trigger.
const MAX_FAULTS: usize = 20;

/// A run that ended because the plan could not evaluate something, such as a field that a reply does not have.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub run: Trace,
    pub trigger: Trigger,
}

/// What has to happen for a fault to occur, from the most to the least serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    /// Replies that are valid for their schemas are enough, so the plan certainly has a bug.
    Reply,
    /// A command without a schema prints less than the plan reads. The real command may never do that.
    Output,
    /// A step fails.
    Failure,
}

impl Trigger {
    /// Returns the trigger of a fault that this counterexample provokes.
    pub(super) fn of_counterexample(counterexample: &Constraint, program: &Program) -> Self {
        let ValueSource::Request(pc) = counterexample.source else { return Self::Reply };
        match (&program.code[pc.index()], counterexample.borrowed().command_field()) {
            (Instruction::Command(site), Some(CommandField::Json)) if site.settings.schema.is_some() => Self::Reply,
            (Instruction::Command(_), Some(_)) => Self::Output,
            _ => Self::Reply,
        }
    }

    /// Infers the trigger from the outcomes of a run.
    fn of_run(run: &Trace) -> Self {
        let is_failure = |outcome: &Outcome| match outcome {
            Outcome::Reply(reply) => matches!(reply.validation, Some(Validation::Invalid(_))),
            other => matches!(other, Outcome::Failed(_)),
        };
        if run.exchanges().any(|(_, response)| is_failure(&response.outcome)) { Self::Failure } else { Self::Reply }
    }
}

/// Returns the cause of a run's end if that cause is an error in the plan.
pub(super) fn plan_error(end: &End) -> Option<&Cause> {
    end.cause.as_ref().filter(|cause| matches!(cause.kind, CauseKind::Error | CauseKind::Unavailable))
}

/// Adds the run's error to `faults`, unless a fault that is at least as serious is known at the same place.
pub(super) fn record_fault(faults: &mut Vec<Fault>, run: &Trace, trigger: Option<Trigger>) {
    let Some(cause) = plan_error(&run.end) else { return };
    let trigger = trigger.unwrap_or_else(|| Trigger::of_run(run));
    let is_new = faults.iter().all(|known| known.cause.span != cause.span || trigger < known.trigger);
    if is_new && faults.iter().filter(|known| known.trigger == trigger).count() < MAX_FAULTS {
        faults.retain(|known| known.cause.span != cause.span);
        faults.push(Fault { cause: cause.clone(), run: run.clone(), trigger });
    }
}
