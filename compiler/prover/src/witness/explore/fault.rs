//! The errors that an exploration finds in a plan.

use planc_vm::{Action, Cause, CauseKind, CommandField, End, Outcome, Validation};

use crate::mock::Trace;
use crate::witness::solver::Domain;
use crate::witness::values::Constraint;

/// The number of faults that are kept for each trigger.
pub const MAX_FAULTS: usize = 20;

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
    /// Returns the trigger of a fault that a constraint provokes, or `None` if the constraint is not on an outcome.
    pub(super) fn of_constraint(domain: &Domain, constraint: &Constraint) -> Option<Self> {
        let Domain::Outcome(request) = domain else { return None };
        match (&request.action, constraint.borrowed().for_non_list().command_field()) {
            (Action::Command(command), Some(CommandField::Json)) if command.settings.schema.is_some() => {
                Some(Self::Reply)
            }
            (Action::Command(_), _) => Some(Self::Output),
            (Action::Call(_) | Action::Ask(_), _) => Some(Self::Reply),
            _ => None,
        }
    }

    /// Infers the trigger from the outcomes of a run. `reads_output` says whether the expression that failed reads a
    /// command without a schema.
    pub(super) fn of_run(run: &Trace, reads_output: bool) -> Self {
        let is_failure = |outcome: &Outcome| match outcome {
            Outcome::Reply(reply) => matches!(reply.validation, Some(Validation::Invalid(_))),
            other => matches!(other, Outcome::Failed(_)),
        };
        match run.exchanges().any(|(_, response)| is_failure(&response.outcome)) {
            true => Self::Failure,
            false if reads_output => Self::Output,
            false => Self::Reply,
        }
    }
}

pub(super) fn is_unchecked_output(domain: &Domain) -> bool {
    matches!(domain, Domain::Outcome(request) if matches!(&request.action, Action::Command(command) if command.settings.schema.is_none()))
}

/// Returns the cause of a run's end if that cause is an error in the plan.
pub(super) fn plan_error(end: &End) -> Option<&Cause> {
    end.cause.as_ref().filter(|cause| matches!(cause.kind, CauseKind::Error | CauseKind::Unavailable))
}

pub(super) fn count_faults(faults: &[Fault], trigger: Trigger) -> usize {
    faults.iter().filter(|known| known.trigger == trigger).count()
}

/// Adds the run's error to `faults`, unless a fault that is at least as serious is known at the same place.
pub(super) fn record_fault(faults: &mut Vec<Fault>, run: &Trace, trigger: Trigger) {
    let Some(cause) = plan_error(&run.end) else { return };
    let is_new = faults.iter().all(|known| known.cause.span != cause.span || trigger < known.trigger);
    if is_new && count_faults(faults, trigger) < MAX_FAULTS {
        faults.retain(|known| known.cause.span != cause.span);
        faults.push(Fault { cause: cause.clone(), run: run.clone(), trigger });
    }
}
