//! The bytecode: instructions, the expressions that they evaluate, and side tables.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    CallSettings, CauseKind, CommandLine, CommandSettings, Expr, Note, Pattern, PlanLimits, QuestionSettings, Text,
    Value,
};

macro_rules! id {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

id! {
    /// An index into [`Program::code`].
    Pc;
    /// An index into [`Program::slots`].
    Slot;
    /// An index into [`Program::exprs`].
    ExprId;
    /// An index into [`Program::patterns`].
    PatternId;
    /// An index into [`Program::steps`].
    StepId;
}

impl Slot {
    pub const INPUT: Self = Self(0);
    pub const ARGS: Self = Self(1);
    /// The worktree that requests act in, or null.
    pub const TREE: Self = Self(2);
}

/// A range of bytes in the plan's sources, laid end to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub start: u32,
    pub end: u32,
}

/// A compiled plan. [`Program::verify`] makes it fit to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub name: Text,
    pub limits: PlanLimits,
    /// Whether the plan reads its input.
    pub reads_input: bool,
    pub args: Vec<Argument>,
    /// Whether the run has failed if every call in it has, although each failure was absorbed.
    pub needs_a_reply: bool,
    pub code: Vec<Instruction>,
    /// Where each instruction comes from.
    pub origins: Vec<Origin>,
    pub exprs: Vec<Expr>,
    pub patterns: Vec<Pattern>,
    /// The name of each slot.
    pub slots: Vec<Text>,
    /// The first stands for the plan itself.
    pub steps: Vec<Step>,
}

/// One of a plan's declared `args`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: Text,
    pub schema: Value,
    /// Without one the argument is required.
    pub default: Option<Value>,
    pub description: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub step: StepId,
    pub place: Place,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// A step's name or a task's id; for an agent of a phase, the phase's title.
    pub name: Text,
    /// The block that holds it.
    pub parent: Option<StepId>,
    pub place: Place,
}

/// Each fiber reads the slots of those that forked it, and writes only its own.
///
/// An instruction that makes a request waits for the outcome. If that is a failure, its message goes to the
/// instruction's `into` and control to its `failed`; without a `failed`, the fiber fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Instruction {
    /// Begin a visit of a step: addresses now end in this segment.
    Enter { segment: Text },
    /// Store a value.
    Set { slot: Slot, value: ExprId },
    /// Make a slot null unless it has a value.
    Declare { slot: Slot },
    /// Go on elsewhere.
    Jump { to: Pc },
    /// Go on elsewhere if the condition's truth is `when`.
    Branch { condition: ExprId, when: bool, to: Pc },
    /// Add one to a counter, or go to `spent` if it stands at `limit`.
    Count { counter: Slot, limit: u64, spent: Pc },
    /// Tell whoever watches.
    Note { note: Note, value: Option<ExprId> },
    /// Request a turn of an agent.
    Call(Box<CallSite>),
    /// Request a command.
    Command(Box<CommandSite>),
    /// Request a person's answer.
    Ask(Box<AskSite>),
    /// Request facts of the host.
    Facts { names: Arc<[Text]>, role: Text, into: Slot },
    /// Request work on a worktree. `whole` addresses it to the fiber rather than to the current step.
    Worktree { work: TreeWork, whole: bool, into: Slot, failed: Option<Pc> },
    /// Request a new file.
    Save { folder: Text, stem: Text, text: ExprId, into: Slot },
    /// Run fibers side by side and wait for them all.
    Fork(Box<Fork>),
    /// End the fiber with a value. The first fiber's is the result of the run.
    Return { value: ExprId },
    /// End the fiber without a result: as blocked if the cause is a stop, else as failed. If that ends the run, a
    /// resume goes on at `again`.
    Fail { kind: CauseKind, message: ExprId, again: Pc },
    /// End the run.
    Stop { status: StopStatus, message: ExprId },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallSite {
    pub settings: Arc<CallSettings>,
    pub label: ExprId,
    pub model: Option<ExprId>,
    pub prompt: ExprId,
    pub turn: TurnSite,
    /// The open to-do rows, as `[number, row]` pairs.
    pub todo: Option<Slot>,
    /// Holds the session to continue, or null for a new one; afterwards, the session with this turn.
    pub session: Option<Slot>,
    pub into: Slot,
    /// Gets the reply as text, where `into` gets its JSON.
    pub said: Option<Slot>,
    /// Where to go, with the violations in `into`, if the reply misses its schema.
    pub missed: Option<Pc>,
    pub failed: Option<Pc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnSite {
    Prompt,
    /// This value if there is a session to continue, else the prompt.
    Forward(ExprId),
    /// The violations in the call's `into`.
    Repair,
    Remind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandSite {
    pub settings: Arc<CommandSettings>,
    pub line: CommandLine<ExprId>,
    pub stdin: Option<ExprId>,
    pub env: Vec<(Text, ExprId)>,
    pub into: Slot,
    pub failed: Option<Pc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskSite {
    pub settings: Arc<QuestionSettings>,
    pub prompt: ExprId,
    /// A list of `[label]` or `[label, detail]`.
    pub choices: ExprId,
    pub into: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TreeWork {
    /// Gives the new worktree.
    Open,
    Diff,
    /// Merges this worktree into the current tree.
    Merge(ExprId),
    Keep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub lanes: Vec<Lane>,
    /// How many of its fibers may live at once, besides the run's own width.
    pub width: Option<u32>,
    /// How many fibers must succeed. `None` is all.
    pub need: Option<u64>,
    /// Gets one value for each lane, with null for each fiber that failed.
    pub into: Slot,
    pub failed: Option<Pc>,
}

/// The fibers of a fork that run the same code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub entry: Pc,
    pub spread: Spread,
    /// The agents that each fiber is sure to start.
    pub starts: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Spread {
    /// One fiber inside the current step. The lane's value is that fiber's.
    One,
    /// One fiber whose steps keep the addresses that they would have without the fork.
    Aside,
    /// So many fibers, addressed `segment#1` and on, less the first `skip`. The lane's value is a list.
    Copies { segment: Text, skip: u64, count: u64, number: Slot },
    /// A fiber for each element of a list, or for 1 to N, addressed `[0]` and on. The lane's value is a list.
    Items { list: ExprId, item: Slot, number: Slot },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopStatus {
    Done,
    Failed,
    Blocked,
}

impl Instruction {
    /// For an instruction that waits: where its value goes, and where control goes if it fails.
    pub fn awaits(&self) -> Option<(Slot, Option<Pc>)> {
        match self {
            Self::Call(site) => Some((site.into, site.failed)),
            Self::Command(site) => Some((site.into, site.failed)),
            Self::Ask(site) => Some((site.into, None)),
            Self::Facts { into, .. } | Self::Save { into, .. } => Some((*into, None)),
            Self::Worktree { into, failed, .. } => Some((*into, *failed)),
            Self::Fork(fork) => Some((fork.into, fork.failed)),
            _ => None,
        }
    }
}
