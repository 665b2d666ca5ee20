//! The marks of a program that is generated only to be analyzed. They name its instructions in the plan's terms.

use std::collections::BTreeMap;

use planc_vm::{ExprId, Pc, Slot};

use crate::ir::{PlanId, Span, StepId};

/// Which routes the runs of a marked program take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routes {
    AsWritten,
    /// Each condition can go either way, so a value is limited only by the step that produces it.
    Any,
}

/// Identifies a condition that decides what a plan does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Choice {
    /// The step's `if`.
    Guard(StepId),
    /// The condition of a conditional or a `break`, the exit condition of a loop, or the `merge` of a block.
    Own(StepId),
    Edge(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    /// The step's `if` has held, and its work begins.
    Start(StepId),
    /// The step has its value.
    Finish(StepId),
    /// The step has finished, and its `pass` is true or its voters have accepted.
    Passed(StepId),
    /// The step merges a worktree.
    Merge(StepId),
    /// The condition is about to be evaluated.
    Test(Choice),
    Outcome(Choice, bool),
    /// No edge from the step applies.
    NoEdge(StepId),
    /// The last step has finished.
    Result,
}

/// An instruction that has a mark. A plan that is used twice has two places for each mark.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub pc: Pc,
    /// The slot of the plan's arguments, which tells its uses apart.
    pub instance: Slot,
    /// At a [`Mark::Test`], the condition and the operands of its `&&`, `||` and `!`.
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub span: Span,
    pub expr: ExprId,
    /// Whether failed items can leave it undecided, so that its outcome depends on where in the condition it stands.
    pub can_be_undecided: bool,
}

pub(crate) struct Marks {
    pub routes: Routes,
    pub places: BTreeMap<(PlanId, Mark), Vec<Place>>,
    /// For each instance of a plan, the slots of the values of its steps.
    pub values: BTreeMap<Slot, Vec<Option<Slot>>>,
}
