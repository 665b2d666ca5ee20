//! What the machine gives back for an event.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Address, Halt, Pc, Place, Request, StepId, Text, Totals, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Do this now: width, locks and budgets have been seen to.
    Request(Arc<Request>),
    /// For whoever watches. It needs no answer.
    Notice(Notice),
    /// The run has ended, and no request is open. Only [`Event::Resume`](crate::Event::Resume) may follow.
    End(End),
}

/// Something that happened between requests.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub note: Note,
    /// The address of the step that ran last in its fiber; for a fan-out, of the block.
    pub address: Address,
    pub step: StepId,
    /// The instruction behind it. Coverage is the set of `Note` instructions that were reached.
    pub pc: Pc,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note {
    /// A step that is no block has its value.
    Finished,
    /// A block has its value.
    Closed,
    /// A step's `if` held or did not.
    Guard { held: bool },
    /// A conditional chose its branch.
    Branch { matched: bool },
    /// A loop begins the pass, or `until_quiet` the round, that the value counts.
    Pass { of: u64 },
    /// A loop's condition, a `break` or a quiet round ended it.
    Left,
    /// A loop ran out of passes.
    Exhausted,
    /// An edge or a jump was taken.
    Route { to: Text },
    /// A person chose this action, or none in time.
    Chose { action: Option<Text> },
    /// An item's `merge` held or did not.
    Merging { held: bool },
    /// The plan went on after the failure that the value describes.
    Absorbed,
    /// The value is a sentence that the user should see.
    Warning,
    /// A fan-out has begun, or one more of its fibers has ended.
    FanOut { done: u64, of: u64 },
    /// A member of this block, which ran as several copies, has their join as its value.
    Joined { member: Text },
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub status: Status,
    /// The result if done, the message of a `stop` step, else null.
    pub output: Value,
    /// Why it failed or is blocked.
    pub cause: Option<Cause>,
    pub totals: Totals,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    Failed,
    Blocked,
    /// The addresses of the questions that wait for a person.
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
    /// A whole sentence. It may quote an agent.
    pub message: Text,
    pub address: Address,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CauseKind {
    /// A call, a required command, a merge or a question failed.
    Step,
    /// The plan ran into one of its own bounds, such as `max_transitions`, or has too few items for a block.
    Bound,
    /// The plan could not compute something, such as a field that a reply lacks.
    Error,
    /// The plan read a name that the route had not produced.
    Unavailable,
    /// A `stop` step or a person ended it.
    Stop,
}
