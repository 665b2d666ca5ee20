//! An abstract run: the decisions on the way to a goal, without the values that cause them.

use planc_vm::Pc;

/// A run with the fewest requests that reaches a goal, unless the limit on work allowed only a longer one to be found.
///
/// The children of a fork are listed one after another, each from its `ChildStarts` to its `ChildEnds`. The list stops
/// just before the goal's instruction, so the children around the goal have no end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AbstractRun {
    pub moves: Vec<Move>,
}

/// One thing that happens in the fiber that started last and has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The fiber executes an instruction that decides nothing. This includes a `Fork`, before its children.
    Execute(Pc),
    /// The fiber executes a `Branch`, a `Count` or another instruction that may jump.
    Decide {
        pc: Pc,
        jumps: bool,
    },
    Request {
        pc: Pc,
        ending: RequestEnding,
    },
    /// A child of a fork starts. `index` counts from 0 within the lane.
    ChildStarts {
        fork: Pc,
        lane: usize,
        index: u64,
    },
    ChildEnds(ChildEnding),
    /// The fork has no more children than those listed. If it fails, so does its fiber, unless the fork has a handler.
    Join {
        fork: Pc,
        fails: bool,
    },
    /// A `finally` starts as a child of its plan's fiber, which is at this instruction. Unless the run has halted there,
    /// the plan has ended: by its last move, by this instruction, or by a child of this fork that is not listed.
    FinallyStarts {
        at: Pc,
        is_halted: bool,
    },
    /// The `Fail` at this position has ended the run, which is resumed.
    Resume(Pc),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestEnding {
    /// The outcome is a valid reply, an exit with any code, an answer, the timeout of a question, or `Done`.
    Completed,
    /// The reply does not match its schema.
    Invalid,
    /// The outcome is `Failed`.
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChildEnding {
    Returned,
    /// The child fails. If it has no moves, it fails without running, because of a child that it waits for.
    Failed,
    /// The child's try is discarded, and the next child to start has the same index.
    Retried,
    /// The goal is in a later child, and it does not matter what this one does, so it has no moves.
    Free,
}
