//! The kinds of edge in the control-flow graph.

use planc_vm::Pc;

use crate::{ChildEnding, RequestEnding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transition {
    /// The run gets its input and its arguments.
    Start,
    Execute,
    Decide {
        jumps: bool,
    },
    Request(RequestEnding),
    Resume,
    Fork(ForkStep),
    Finally(FinallyStep),
}

/// A transition of a plan's fiber that concerns its `finally`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FinallyStep {
    Begin(PlanEnding),
    End {
        plan_returned: bool,
        fails: bool,
    },
    /// The plan has failed, and goes on failing although its `finally` has not run to its end.
    Bypass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PlanEnding {
    Returned,
    /// The plan has a failure that a plan around it can handle.
    Failed,
    /// The instruction cannot evaluate an operand.
    Error,
    /// The instruction, or a child of its fork, ends the run.
    Aborted,
    Halted,
}

/// A transition of a fork. A number is the index of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ForkStep {
    Open,
    /// The fork fails before it has a child.
    Refuse,
    /// The lane has one more child, which gets its item.
    Next(usize),
    /// A try of the child begins.
    Launch(usize),
    /// The child ends without running.
    Omit(usize, ChildEnding),
    /// A try that has failed continues with the code that closes its worktree.
    Discard(usize),
    Collect(usize, ChildEnding),
    /// The child is not followed beyond this instruction of its own, at which it waits or ends the run.
    Abandon {
        lane: usize,
        child_at: Pc,
        needs_error: bool,
    },
    /// A child is unfinished, and the plan is about to begin its `finally`.
    Interrupt,
    /// A lane of copies or items has no more children.
    Close(usize),
    Join {
        fails: bool,
    },
}
