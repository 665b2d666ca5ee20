//! The kinds of step.

use planc_vm::{Field, QuestionKind, StopStatus, Text};

use super::{AgentUse, Condition, Data, Expr, Name, Pattern, PlanId, Schema, Span, Spanned, StepId, Template};

#[derive(Clone, Debug)]
pub struct Step {
    /// Its part of an address. A step that has no name in the file gets one from its label, kind or position.
    pub name: Name,
    /// Whether other steps can read it by `name`. An agent of a phase, for one, cannot be read.
    pub named: bool,
    /// Whether it should have a name and has none that can be read, which has been reported.
    pub lacks_name: bool,
    pub parent: Option<StepId>,
    /// Its `if`.
    pub guard: Option<Box<Condition>>,
    /// Whether its failure gives null.
    pub optional: bool,
    /// Its `count`, as a member of a parallel. Never on a block.
    pub copies: Option<Spanned<u64>>,
    pub kind: Kind,
    /// From its header or first key to the end of its last value.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Call(Box<Call>),
    Command(Box<Command>),
    Ask(Box<Ask>),
    Pick(Box<Pick>),
    Use(Box<Use>),
    Value(Box<Data>),
    /// Leaves the innermost loop, which no fork separates from it.
    Break(Box<Condition>),
    Stop(Box<Stop>),
    Parallel(Box<Parallel>),
    Each(Box<Each>),
    Loop(Box<Loop>),
    Conditional(Box<Conditional>),
    UntilQuiet(Box<UntilQuiet>),
    /// Stands for a step that could not be read, and has been reported. It keeps the steps that were in it.
    Hole(Vec<StepId>),
}

impl Kind {
    /// The steps directly inside.
    pub fn steps(&self) -> &[StepId] {
        match self {
            Self::Parallel(block) => &block.members,
            Self::Each(block) => &block.body,
            Self::Loop(block) => &block.body,
            Self::Conditional(block) => &block.body,
            Self::UntilQuiet(block) => &block.members,
            Self::Hole(steps) => steps,
            _ => &[],
        }
    }

    pub fn has_value(&self) -> bool {
        !matches!(self, Self::Break(_) | Self::Stop(_))
    }

    /// Whether the names inside can be read after it.
    pub fn exports_names(&self) -> bool {
        match self {
            Self::Each(block) => matches!(block.over, Over::Matches { .. }),
            Self::UntilQuiet(_) => false,
            _ => true,
        }
    }

    /// Whether the steps inside run in fibers of their own.
    pub fn forks(&self) -> bool {
        matches!(self, Self::Parallel(_) | Self::Each(_) | Self::UntilQuiet(_))
    }
}

/// How often a reply that misses its schema is asked for again.
pub const REASKS: u64 = 2;
/// How often an agent is reminded of open to-do rows.
pub const REMINDERS: u64 = 3;

#[derive(Clone, Debug)]
pub struct Call {
    /// With the step's `effort`, `max_turns` and `isolation` applied.
    pub agent: AgentUse,
    pub prompt: Template,
    /// Without one the label is the step's name.
    pub label: Option<Template>,
    pub model: Option<Template>,
    pub schema: Option<Schema>,
    pub votes: Option<Box<Votes>>,
    pub session: Session,
    pub retries: u32,
    pub timeout_secs: Option<u64>,
    pub workdir: Option<Text>,
    pub skills: Vec<Name>,
    pub capabilities: Vec<Text>,
    pub todo: Option<Box<Keyed<Todo>>>,
    /// The stem of the file's name.
    pub save: Option<Keyed<Text>>,
}

/// A setting, and the place of its key.
#[derive(Clone, Debug)]
pub struct Keyed<T> {
    pub key: Span,
    pub value: T,
}

#[derive(Clone, Debug)]
pub enum Session {
    Fresh,
    /// After one success, later visits send the most recent step's output instead of the prompt.
    Continue,
    /// Sends the prompt into that step's agent session.
    Of(Name),
}

/// Two or more identical calls, whose value is `{accepted, votes}`.
#[derive(Clone, Debug)]
pub struct Votes {
    pub count: Spanned<u64>,
    pub accept: FieldPath,
}

/// Names of nested fields. Empty is the whole value.
pub type FieldPath = Vec<Name>;

#[derive(Clone, Debug)]
pub enum Todo {
    /// A list of rows, or a text with a fenced `todo` block.
    From(Expr),
    Rows(Vec<Template>),
}

#[derive(Clone, Debug)]
pub struct Command {
    pub line: CommandLine,
    pub stdin: Option<Template>,
    pub env: Vec<(Name, Template)>,
    pub expect: Option<Text>,
    pub schema: Option<Schema>,
    pub timeout_secs: Option<u64>,
    pub workdir: Option<Text>,
    /// Whether not passing is a failure of the step.
    pub required: bool,
    pub once: bool,
    /// Whether its value is `{pass, output}` alone.
    pub brief: bool,
    /// A block of copies: it runs in the worktree of each, and `pass` and `output` join that copy's value,
    /// which is first put under `reply` unless it is a record. Its own `pass` is that of all.
    pub across: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum CommandLine {
    /// Never templated. `braces` is the same text read as a template, only so that a check can object.
    Shell {
        line: Text,
        braces: Template,
    },
    Argv {
        program: Name,
        arguments: Vec<Template>,
    },
    Tests,
}

/// A question. An approval shows the most recent step, gives `{pass}`, and does not become the most recent step.
#[derive(Clone, Debug)]
pub struct Ask {
    pub kind: QuestionKind,
    pub prompt: Template,
    pub actions: Vec<Action>,
    pub fields: Vec<Field>,
    pub timeout_secs: Option<u64>,
    pub on_timeout: Then,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub label: Name,
    pub then: Then,
}

/// How often answers may jump in one run.
pub const MAX_JUMPS: u64 = 32;

#[derive(Clone, Debug)]
pub enum Then {
    Next,
    /// To a top-level step, from one.
    Jump(Name),
    Block,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Pick {
    /// A block whose worktrees wait for a pick.
    pub from: Name,
    /// Gives `{order, reasons}`.
    pub ranking: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub target: Name,
    /// `None` is a hole: the plan was not found, or uses this one.
    pub plan: Option<PlanId>,
    /// Without one the used plan gets this plan's input.
    pub input: Option<Template>,
    pub args: Vec<(Name, Data)>,
}

#[derive(Clone, Debug)]
pub struct Stop {
    pub message: Template,
    pub status: StopStatus,
}

/// Different steps side by side.
#[derive(Clone, Debug)]
pub struct Parallel {
    pub members: Vec<StepId>,
    pub fan: Fan,
}

/// How fibers side by side are run and put together.
#[derive(Clone, Debug)]
pub struct Fan {
    pub join: Join,
    pub max_parallel: Option<u32>,
    /// Counted over all copies. Without one, all must succeed.
    pub min_success: Option<Spanned<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// Text, each part under its label; but copies with a schema give a list.
    Text,
    /// A list in listed order, with null for a failure.
    List,
}

/// The same steps for each of several items.
#[derive(Clone, Debug)]
pub struct Each {
    pub over: Over,
    pub body: Vec<StepId>,
    pub fan: Fan,
    /// Whether a step whose value is null ends its item, as null.
    pub null_ends_item: bool,
    pub worktree: Option<Worktree>,
}

#[derive(Clone, Debug)]
pub enum Over {
    /// A list, or a number N for 1 to N. The element is `item`.
    List(Expr),
    /// The first group of each match. Inside, the block's name is the item; after, its one step has its value too.
    Matches { source: Name, pattern: Pattern },
    /// Copies of one unnamed call, which take the `models` in turn if there are any.
    Copies { count: Spanned<u64>, models: Vec<Text> },
}

/// One worktree for all the steps of an item.
#[derive(Clone, Debug)]
pub struct Worktree {
    /// Runs there first, and is required to pass.
    pub setup: Option<Command>,
    pub merge: Merge,
}

#[derive(Clone, Debug)]
pub enum Merge {
    Always,
    /// Read at the end of the item, with its names.
    If(Expr),
    Pick,
}

/// Its value is that of its last step.
#[derive(Clone, Debug)]
pub struct Loop {
    pub body: Vec<StepId>,
    pub max: u64,
    /// Tested after each pass.
    pub until: Option<Condition>,
}

/// Its value is that of its last chosen step. Steps that were not chosen are null.
#[derive(Clone, Debug)]
pub struct Conditional {
    pub condition: Condition,
    pub on_match: Vec<Name>,
    pub on_no_match: Vec<Name>,
    /// Chosen steps run in this order.
    pub body: Vec<StepId>,
}

/// Rounds of members side by side. Inside, the block's name is the union so far.
#[derive(Clone, Debug)]
pub struct UntilQuiet {
    pub members: Vec<StepId>,
    pub rounds: u64,
    pub max_rounds: u64,
    pub key: Vec<FieldPath>,
}
