//! The instruction set.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    CallSettings, CauseKind, CommandLine, CommandSettings, ExprId, Note, Pc, QuestionSettings, Slot, Text, Value,
};

/// One instruction of a fiber. A fiber can read the slots of its ancestors, but it writes only its own.
///
/// An instruction that makes a request suspends the fiber until the outcome arrives, and stores the result in `into`.
/// If the request fails, `into` gets the error message and the fiber jumps to `on_failure`. Without such a handler, the
/// fiber itself fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Instruction {
    /// Begins a visit of a step. The addresses of the fiber's next requests end in this name.
    Enter { name: Text },
    /// Stores a value in a slot.
    Set { slot: Slot, value: ExprId },
    /// Sets a slot to null unless it has a value.
    Declare { slot: Slot },
    /// Jumps unconditionally.
    Jump { to: Pc },
    /// Jumps if the truth of the condition equals `when`.
    Branch { condition: ExprId, when: bool, to: Pc },
    /// Increments a counter, or jumps to `on_limit` if the counter has reached `limit`.
    Count { counter: Slot, limit: u64, on_limit: Pc },
    /// Emits a [`Notice`](crate::Notice).
    Note { note: Note, value: Option<ExprId> },
    /// Marks the start of a visit of the current step for [`Self::Errors`]. The slot only identifies the step.
    Watch { errors: Slot },
    /// Stores the failures that were absorbed in the latest visit of a watched step, each as `{step, item, message}`.
    Errors { errors: Slot },
    /// Gives the fiber a `finally`. Whenever the fiber ends or the run halts, a child starts at `entry`, with
    /// `{status, error, cost, id}` in `run`. The child's failure replaces the fiber's ending only if that is done.
    Finally { entry: Pc, run: Slot },
    /// Jumps if the run has halted, so that a `finally` skips a call. A call that the halt interrupts fails.
    Skip { to: Pc },
    /// Requests one turn of an agent.
    Call(Box<CallSite>),
    /// Requests that a command be run.
    Command(Box<CommandSite>),
    /// Requests an answer from a person.
    Ask(Box<AskSite>),
    /// Requests facts about the host.
    Facts { names: Arc<[Text]>, role: Text, into: Slot },
    /// Requests an operation on a worktree. If `for_item` is set, the request is addressed to the fiber's item or copy
    /// rather than to its current step.
    Worktree { op: WorktreeOp, for_item: bool, into: Slot, on_failure: Option<Pc> },
    /// Requests that a text be written to a new file.
    Save { folder: Text, stem: Text, text: ExprId, into: Slot },
    /// Requests that a file be created or replaced. [`FileWrite`](crate::FileWrite) describes the operands.
    Write { path: ExprId, literal_parts: Arc<[Text]>, text: ExprId, into: Slot, on_failure: Option<Pc> },
    /// Requests a pause of this many milliseconds.
    Wait { millis: ExprId, into: Slot },
    /// Requests the to-do rows of a text. Any other value is stored as it is.
    Rows { from: ExprId, into: Slot },
    /// Runs child fibers concurrently and waits for all of them.
    Fork(Box<Fork>),
    /// Ends the fiber with a value. The value of the root fiber is the result of the run.
    Return { value: ExprId },
    /// Aborts the fiber, as blocked if `kind` is [`CauseKind::Stop`] and otherwise as failed. If that ends the run,
    /// a resume continues at `resume_at`.
    Fail { kind: CauseKind, message: ExprId, resume_at: Pc },
    /// Ends the run.
    Stop { status: StopStatus, message: ExprId },
}

/// The operands of [`Instruction::Call`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallSite {
    pub settings: Arc<CallSettings>,
    pub label: ExprId,
    pub model: Option<ExprId>,
    pub prompt: ExprId,
    pub turn: TurnSite,
    /// The templates of the globs in the step's `cache`.
    pub cache: Option<Vec<ExprId>>,
    /// This slot holds the open to-do rows as `[number, row]` pairs.
    pub todo: Option<Slot>,
    /// This slot holds the agent session to continue, or null to start one. A reply updates it.
    pub session: Option<Slot>,
    pub into: Slot,
    /// This slot gets the to-do rows that the reply claims, or its text if they are not known.
    pub reply_text: Option<Slot>,
    /// The fiber jumps here, with the violations in `into`, if the reply does not match its schema.
    pub on_invalid: Option<Pc>,
    pub on_failure: Option<Pc>,
}

/// Selects the [`Turn`](crate::Turn) that a call sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnSite {
    Prompt,
    /// Sends this value if there is a session to continue, and otherwise the prompt.
    Forward(ExprId),
    /// Sends the violations that are in the call's `into`.
    Repair,
    Remind,
}

/// The operands of [`Instruction::Command`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandSite {
    pub settings: Arc<CommandSettings>,
    pub line: CommandLine<ExprId>,
    pub stdin: Option<ExprId>,
    pub env: Vec<(Text, ExprId)>,
    pub into: Slot,
    pub on_failure: Option<Pc>,
}

/// The operands of [`Instruction::Ask`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskSite {
    pub settings: Arc<QuestionSettings>,
    pub prompt: ExprId,
    /// This evaluates to a list whose elements are `[label]` or `[label, detail]`.
    pub choices: ExprId,
    pub into: Slot,
}

/// An operation on a worktree. [`Action`](crate::Action) describes each of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorktreeOp {
    /// The result is the address of the new worktree.
    Open,
    Diff,
    /// The operand is the worktree to merge into the current tree.
    Merge(ExprId),
    Keep,
}

/// The operands of [`Instruction::Fork`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub lanes: Vec<Lane>,
    /// The most children that may be alive at once. The run's concurrency limit applies as well.
    pub width: Option<u32>,
    /// The number of children that must succeed. `None` means all of them.
    pub min_successes: Option<u64>,
    /// A child counts toward `min_successes` only if it has set this slot to true when it returns.
    pub success_flag: Option<Slot>,
    /// This is present if the children are voters, and the fork must fail unless they reach a decision.
    pub ballot: Option<Ballot>,
    /// Whether a child that stops the run as done is overruled if the children before it have made the fork fail.
    pub failure_outranks_done: bool,
    pub items: ItemOptions,
    /// If the fork is unfinished when a `finally` begins, this slot of that `finally` gets the fork's value so far. The
    /// `finally` also gets a copy of the slots of each unfinished child in a [`Spread::One`] lane.
    pub so_far: Option<Slot>,
    /// This slot gets a list with one value for each lane. A child that failed contributes null.
    pub into: Slot,
    pub on_failure: Option<Pc>,
}

/// What a fork with a single lane does besides running each child once. By default, it does nothing more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ItemOptions {
    /// This slot of a child gets the index of its item, counted from 0.
    pub index: Option<Slot>,
    pub label: ItemLabel,
    pub order: Option<ItemOrder>,
    pub retries: Option<ItemRetries>,
    /// A child sets this slot to true if it returns without merging its worktree. It is then tried again if it has
    /// retries left, and otherwise the children that wait for it fail.
    pub unmerged_flag: Option<Slot>,
    /// Whether the children that have not started fail once the fork can no longer succeed.
    pub fail_fast: bool,
}

/// What names an item for people.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ItemLabel {
    #[default]
    None,
    /// The label comes from the item: a text, a number, or the field that names a record.
    Value,
    /// This is evaluated in the child, before its first instruction.
    Template(ExprId),
}

/// The dependencies between children. `id` and `after` are evaluated for every child before any starts, and the fork
/// fails at once if they give no order. A child fails without starting if one that it waits for has failed, has not
/// merged, or has set the fork's `success_flag` to false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemOrder {
    /// This evaluates to a text or a number.
    pub id: ExprId,
    /// This evaluates to a list of ids, to one id, or to null.
    pub after: ExprId,
    /// This slot of the child gets the list of the values of those that it has waited for.
    pub deps: Slot,
}

/// How a child is tried again after a failure that a plan could handle. Each try is a new fiber, and its address ends
/// in the number of the try as a [visit](crate::Part::Visit).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemRetries {
    /// The number of tries after the first.
    pub limit: u32,
    /// A try that has failed continues here, with its slots, to close its worktree. What it returns is dropped.
    pub discard: Pc,
}

/// How the children of a fork with a single lane vote. The vote is decided when the voters that have failed or have not
/// started cannot change whether a majority is in favor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ballot {
    /// The path of the field that is true in a vote in favor, as a list of names.
    pub accept: Value,
    /// The number of voters that start at first. The others start only if these leave the vote undecided.
    pub initial_voters: u64,
}

/// The children of a fork that run the same code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub entry: Pc,
    pub spread: Spread,
    /// The number of agents that each child is certain to start.
    pub starts: u64,
    /// Each of these slots becomes true in the parent if a child has set it to true when it returns or fails.
    pub flags: Vec<Slot>,
}

/// Says how many children a lane has and how they are addressed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Spread {
    /// One child runs inside the current step. The lane's value is that child's value.
    One,
    /// As `One`, but the child's steps keep the addresses that they would have without the fork.
    Transparent,
    /// `count` children run, and are numbered from `skip + 1`. They are copies of the named `member`, or of
    /// the current step if there is none. The lane's value is a list.
    Copies { member: Option<Text>, skip: u64, count: u64, number: Slot },
    /// One child runs for each element of a list, or for each number from 1 to N. The lane's value is a list.
    Items { list: ExprId, item: Slot, number: Slot },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopStatus {
    Done,
    Failed,
    Blocked,
}

impl Instruction {
    /// For an instruction that suspends its fiber, returns the slot for the result and the handler for a failure.
    pub fn awaits(&self) -> Option<(Slot, Option<Pc>)> {
        match self {
            Self::Call(site) => Some((site.into, site.on_failure)),
            Self::Command(site) => Some((site.into, site.on_failure)),
            Self::Ask(site) => Some((site.into, None)),
            Self::Facts { into, .. } | Self::Save { into, .. } | Self::Rows { into, .. } | Self::Wait { into, .. } => {
                Some((*into, None))
            }
            Self::Worktree { into, on_failure, .. } | Self::Write { into, on_failure, .. } => {
                Some((*into, *on_failure))
            }
            Self::Fork(fork) => Some((fork.into, fork.on_failure)),
            Self::Enter { .. } | Self::Set { .. } | Self::Declare { .. } | Self::Note { .. } => None,
            Self::Jump { .. } | Self::Branch { .. } | Self::Count { .. } => None,
            Self::Watch { .. } | Self::Errors { .. } | Self::Finally { .. } | Self::Skip { .. } => None,
            Self::Return { .. } | Self::Fail { .. } | Self::Stop { .. } => None,
        }
    }

    /// Returns whether control can pass to the next instruction.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Jump { .. } | Self::Return { .. } | Self::Fail { .. } | Self::Stop { .. })
    }
}
