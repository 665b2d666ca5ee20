//! The questions that the prover takes, and its answers.

use planc_vm::{ExprId, Pc, Slot};

use crate::AbstractRun;
use crate::flag::Flag;

/// Asks whether some fiber of some run can be about to execute an instruction while all the conditions hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goal {
    pub pc: Pc,
    pub conditions: Vec<Condition>,
    /// Whether a run may end as failed and be resumed on its way. A run that needs no resume is always preferred.
    pub allows_resumes: bool,
}

impl Goal {
    pub fn at(pc: Pc) -> Self {
        Self { pc, conditions: Vec::new(), allows_resumes: true }
    }

    pub fn without_resumes(self) -> Self {
        Self { allows_resumes: false, ..self }
    }

    pub fn with(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }
}

/// Something that is true of the fiber that has reached a goal's instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The expression has a value, and the truth of that value is `holds`.
    Truth {
        expr: ExprId,
        holds: bool,
    },
    /// Evaluating the expression is an error. Exceeding a limit on fuel, size or numbers does not count.
    Error(ExprId),
    /// The slot has never been written, so a selector finds it unavailable.
    Unset(Slot),
    /// The run has not executed this instruction before. The children of a fork count as running one after another.
    Avoiding(Pc),
    Flag {
        flag: Flag,
        is_raised: bool,
    },
}

impl Flag {
    pub fn is(self, is_raised: bool) -> Condition {
        Condition::Flag { flag: self, is_raised }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It is proved that no run reaches the goal, whatever the outcomes are.
    Unreachable,
    /// The abstraction has this run. It may be spurious, so only the machine can confirm it.
    Reachable(AbstractRun),
    Undecided(Undecided),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecided {
    #[error("the analysis reached its limit on work")]
    WorkLimit,
    #[error("it depends on a computation that the analysis does not follow exactly")]
    Imprecise,
}
