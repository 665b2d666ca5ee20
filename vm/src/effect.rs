//! Effects, which are the output of the machine.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Absorbed, Address, Halt, Pc, Request, Span, StepId, Text, Totals, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// The driver should perform this request now. The machine has already applied all limits and locks.
    Request(Arc<Request>),
    /// This informs observers and needs no response.
    Notice(Notice),
    /// The run has ended, and no request is open. Only [`Event::Resume`](crate::Event::Resume) may follow.
    End(End),
}

/// Something that happened between requests.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub note: Note,
    /// The address of the step that ran last in the fiber. For a fan-out, this is the block.
    pub address: Address,
    /// The [label](Request::label) of the fiber's item.
    pub label: Option<Text>,
    pub step: StepId,
    /// The instruction that emitted it. Coverage is the set of `Note` instructions that were reached.
    pub pc: Pc,
    pub value: Value,
}

impl Notice {
    /// Returns the notice with null in place of the value of a step or a block, which can be large.
    pub fn without_result(&self) -> Self {
        let has_result = matches!(self.note, Note::StepFinished | Note::BlockFinished | Note::Joined { .. });
        Self { value: if has_result { Value::Null } else { self.value.clone() }, ..self.clone() }
    }
}

/// The kind of a [`Notice`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note {
    /// A step other than a block has produced its value.
    StepFinished,
    /// A block has produced its value.
    BlockFinished,
    /// A step's `if` was evaluated.
    Guard { held: bool },
    /// A conditional chose its branch.
    Branch { matched: bool },
    /// A pass of a loop or a round of `until_quiet` begins. The value is its number.
    Pass { of: u64 },
    /// A loop ended because of its condition, a `break` or a quiet round.
    LoopExited,
    /// A loop ran out of passes.
    LoopExhausted,
    /// An edge or a jump was taken.
    Route { to: Text },
    /// A person chose this action, or the question timed out.
    Answered { action: Option<Text> },
    /// An item's `merge` condition was evaluated.
    Merging { held: bool },
    /// The plan continued after the failure that the value describes.
    FailureIgnored,
    /// A `finally` begins. The value is `run.status`.
    Finally,
    /// A call of a `finally` was skipped, because the run has halted.
    Skipped,
    /// The value is a sentence that the user should see.
    Warning,
    /// A fan-out has begun, or one more of its fibers has ended.
    FanOut { done: u64, of: u64 },
    /// The copies of a member of this block have ended. The value is their joined results.
    Joined { member: Text },
    /// An item that has waited for others starts. The value is the list of their indices.
    DependenciesMet,
    /// A try of an item is given up for another. The value says why.
    TryDiscarded,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub status: Status,
    /// The result of a run that is done, or the message of a `stop` step, or otherwise null.
    pub output: Value,
    /// Why the run failed or is blocked.
    pub cause: Option<Cause>,
    pub totals: Totals,
    pub absorbed: Absorbed,
    /// A command of a `finally` that may have undone something which a resume would rely on.
    pub cleanup_command: Option<Address>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    Failed,
    Blocked,
    /// The questions at these addresses wait for a person.
    Waiting(Vec<Address>),
    Stopped(Halt),
}

impl Status {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Waiting(_) => "waiting",
            Self::Stopped(_) => "stopped",
        }
    }
}

/// What ended a run early, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub kind: CauseKind,
    /// The message is a whole sentence, and may quote an agent.
    pub message: Text,
    pub address: Address,
    /// The [label](Request::label) of the item in which it happened.
    pub label: Option<Text>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CauseKind {
    /// A call, a required command, a merge or a question failed.
    Step,
    /// The plan reached one of its own bounds, such as `max_transitions`, or has too few items for a block.
    Bound,
    /// The plan could not compute something, such as a field that a reply lacks.
    Error,
    /// The plan read a name that the route had not produced.
    Unavailable,
    /// A `stop` step or a person ended the run.
    Stop,
    /// An `assert` or an `ensures` does not hold.
    Statement,
}
