//! Steps and their settings.

use std::sync::Arc;

use planc_grammar::{Expr, ExprKind, Name, Span, Spanned, Template};
use planc_vm::{Field, QuestionKind, StopStatus, Text};

use super::id::{PlanId, StepId};
use super::value::{Condition, Data, Pattern, Schema};

#[derive(Clone, Debug)]
pub struct Step {
    /// The step's segment of an address. A step without a name in the file gets one from its label, kind or position.
    pub name: Name,
    /// Whether other steps can read this one by `name`. An agent of a phase, for example, cannot be read.
    pub named: bool,
    /// Whether a required name is missing or unreadable. That has been reported.
    pub lacks_name: bool,
    pub parent: Option<StepId>,
    /// The step's `if`.
    pub guard: Option<Box<Condition>>,
    /// The step's `assert`, which must hold whenever the step is about to run, after its `if`.
    pub assertion: Option<Box<Expr>>,
    /// Whether a failure gives null instead of failing the enclosing block.
    pub optional: bool,
    /// The `count` of a member of a parallel. A block never has one.
    pub copies: Option<Spanned<u64>>,
    pub kind: StepKind,
    /// The text from the step's header or first key to the end of its last value.
    pub span: Span,
}

impl Step {
    /// Returns how many copies of the step run, which is 1 for a step without `count`.
    pub fn copy_count(&self) -> u64 {
        self.copies.map_or(1, |copies| copies.value)
    }
}

/// What a step does. [`StepKind::properties`] classifies the kinds for the passes that treat several of them alike.
#[derive(Clone, Debug)]
pub enum StepKind {
    Call(Box<Call>),
    Command(Box<Command>),
    Ask(Box<Ask>),
    Pick(Box<Pick>),
    Use(Box<Use>),
    Value(Box<Data>),
    /// The step leaves the innermost loop if the condition holds. No fork lies between the two.
    Break(Box<Condition>),
    Stop(Box<Stop>),
    /// The step pauses its fiber for this many seconds. It has no value.
    Wait(u64),
    Write(Box<Write>),
    /// The steps run in order. The value is that of the last one.
    Sequence(Vec<StepId>),
    Parallel(Box<Parallel>),
    Each(Box<Each>),
    Loop(Box<Loop>),
    Conditional(Box<Conditional>),
    UntilQuiet(Box<UntilQuiet>),
    /// The step could not be read, which has been reported. The steps that were inside it are kept.
    Hole(Vec<StepId>),
}

impl StepKind {
    /// Returns the steps that are directly inside this one.
    pub fn steps(&self) -> &[StepId] {
        match self {
            Self::Parallel(block) => &block.members,
            Self::Each(block) => &block.body,
            Self::Loop(block) => &block.body,
            Self::Conditional(block) => &block.body,
            Self::UntilQuiet(block) => &block.members,
            Self::Sequence(steps) | Self::Hole(steps) => steps,
            Self::Call(_)
            | Self::Command(_)
            | Self::Ask(_)
            | Self::Pick(_)
            | Self::Use(_)
            | Self::Value(_)
            | Self::Break(_)
            | Self::Wait(_)
            | Self::Write(_)
            | Self::Stop(_) => &[],
        }
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    pub fn as_ask(&self) -> Option<&Ask> {
        if let Self::Ask(ask) = self { Some(ask) } else { None }
    }

    pub fn as_use(&self) -> Option<&Use> {
        if let Self::Use(used) = self { Some(used) } else { None }
    }

    pub fn as_each(&self) -> Option<&Each> {
        if let Self::Each(each) = self { Some(each) } else { None }
    }

    /// Returns the command that the step runs itself, which for a block is its `setup`.
    pub fn command(&self) -> Option<&Command> {
        match self {
            Self::Command(command) => Some(command),
            Self::Each(each) => each.setup(),
            Self::Call(_)
            | Self::Ask(_)
            | Self::Pick(_)
            | Self::Use(_)
            | Self::Value(_)
            | Self::Break(_)
            | Self::Stop(_)
            | Self::Wait(_)
            | Self::Write(_)
            | Self::Sequence(_)
            | Self::Parallel(_)
            | Self::Loop(_)
            | Self::Conditional(_)
            | Self::UntilQuiet(_)
            | Self::Hole(_) => None,
        }
    }

    /// Returns the fork options of a block that has them.
    pub fn fan(&self) -> Option<&ForkOptions> {
        match self {
            Self::Parallel(block) => Some(&block.fan),
            Self::Each(block) => Some(&block.fan),
            Self::Call(_)
            | Self::Command(_)
            | Self::Ask(_)
            | Self::Pick(_)
            | Self::Use(_)
            | Self::Value(_)
            | Self::Break(_)
            | Self::Stop(_)
            | Self::Wait(_)
            | Self::Write(_)
            | Self::Sequence(_)
            | Self::Loop(_)
            | Self::Conditional(_)
            | Self::UntilQuiet(_)
            | Self::Hole(_) => None,
        }
    }
}

/// How often an agent is asked to repair a reply that does not match its schema.
pub const MAX_REPAIRS: u64 = 2;
/// How often an agent is reminded of open to-do rows.
pub const MAX_REMINDERS: u64 = 3;

#[derive(Clone, Debug)]
pub struct Call {
    /// The agent, with the step's `effort`, `max_turns` and `isolation` applied.
    pub agent: AgentUse,
    pub prompt: Template,
    /// The label of the call. It defaults to the step's name.
    pub label: Option<Template>,
    pub model: Option<Template>,
    pub schema: Option<Schema>,
    pub votes: Option<Box<Votes>>,
    pub session: Session,
    pub retries: u32,
    /// The wait before the first retry.
    pub backoff_secs: Option<u64>,
    pub timeout_secs: Option<u64>,
    /// How long an attempt may show no activity.
    pub idle_timeout_secs: Option<u64>,
    pub workdir: Option<Text>,
    pub skills: Vec<Name>,
    pub capabilities: Vec<Text>,
    pub todo: Option<Box<Keyed<Todo>>>,
    /// The stem of the name of the file to which the reply is saved.
    pub save: Option<Keyed<Text>>,
    /// The globs of the files that the reply depends on, if it may be reused across runs.
    pub cache: Option<Box<Keyed<Vec<Template>>>>,
}

impl Call {
    /// Returns how many agents one visit starts, which is 1 for a call without votes.
    pub fn voters(&self) -> u64 {
        self.votes.as_ref().map_or(1, |votes| votes.count.value)
    }
}

/// The agent of a call, with all of its definitions merged.
#[derive(Clone, Debug)]
pub struct AgentUse {
    pub agent: Arc<planc_vm::Agent>,
    /// The span of the agent's name in the step, or of the step's name if the step names no agent.
    pub span: Span,
}

/// A setting together with the span of its key.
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
    /// The call sends its prompt into the agent session of the named step.
    Of(Name),
}

/// Two or more identical calls. The value of the step is `{accepted, votes}`.
#[derive(Clone, Debug)]
pub struct Votes {
    pub count: Spanned<u64>,
    pub accept: FieldPath,
}

/// The names of nested fields. An empty path selects the whole value.
pub type FieldPath = Vec<Name>;

#[derive(Clone, Debug)]
pub enum Todo {
    /// The expression gives a list of rows, or a text with a fenced `todo` block.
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
    pub retries: u32,
    /// The wait before the first retry.
    pub backoff_secs: Option<u64>,
    pub timeout_secs: Option<u64>,
    /// How long an attempt may print nothing.
    pub idle_timeout_secs: Option<u64>,
    /// Whether the command changes anything, if the plan says so.
    pub writes: Option<bool>,
    pub workdir: Option<Text>,
    /// Whether the step fails if the command does not pass, if the plan says so. The analysis decides otherwise.
    pub required: Option<bool>,
    pub once: bool,
    /// Whether the value has only the fields `pass` and `output`.
    pub brief: bool,
    /// A block of copies, in each of whose worktrees the command runs. `pass` and `output` are added to that copy's
    /// value, which first moves under `reply` unless it is a record. The step itself passes if every copy does.
    pub across: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum CommandLine {
    /// A shell line is never expanded. `braces` is the same text parsed as a template, so that a check can warn.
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
    pub on_timeout: AnswerEffect,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub label: Name,
    pub then: AnswerEffect,
}

/// How often answers may jump in one run.
pub const MAX_JUMPS: u64 = 32;

#[derive(Clone, Debug)]
pub enum AnswerEffect {
    Next,
    /// The run continues at the named step. Both it and the question are top-level steps.
    Jump(Name),
    Block,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Pick {
    /// The block whose worktrees wait for this pick.
    pub from: Name,
    /// An expression that gives `{order, reasons}`.
    pub ranking: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub target: Name,
    /// This is `None` if the plan was not found or if it uses this one. Both have been reported.
    pub plan: Option<PlanId>,
    /// The input of the used plan. It defaults to this plan's input.
    pub input: Option<Template>,
    pub args: Vec<(Name, Data)>,
}

#[derive(Clone, Debug)]
pub struct Stop {
    pub message: Template,
    pub status: StopStatus,
}

/// A step that writes a file. Its value is `{file}`.
#[derive(Clone, Debug)]
pub struct Write {
    pub path: Template,
    pub text: Template,
}

/// A block that runs different steps concurrently.
#[derive(Clone, Debug)]
pub struct Parallel {
    pub members: Vec<StepId>,
    pub fan: ForkOptions,
}

/// How a block runs its fibers and combines their values.
#[derive(Clone, Debug)]
pub struct ForkOptions {
    pub join: Join,
    pub max_parallel: Option<u32>,
    /// How many fibers must succeed, counting every copy. By default, all of them must.
    pub min_success: Option<Spanned<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// The values are joined as text, each under its label. Copies that have a schema still give a list.
    Text,
    /// The values form a list in source order, with null for a failure.
    List,
}

impl Join {
    /// Returns whether the copies or items of `step` are collected in a list instead of being joined as text.
    pub fn gives_list(self, step: &StepKind) -> bool {
        self == Self::List || step.as_call().is_some_and(|call| call.schema.is_some())
    }
}

/// A block that runs the same steps for each of several items.
#[derive(Clone, Debug)]
pub struct Each {
    pub over: ItemSource,
    pub body: Vec<StepId>,
    pub fan: ForkOptions,
    /// Whether a step whose value is null ends its item, as null.
    pub null_ends_item: bool,
    pub worktree: Option<Worktree>,
    pub items: ItemOptions,
}

/// How the items of a block are named, ordered and tried again. Only a block over a list has any of these.
#[derive(Clone, Debug, Default)]
pub struct ItemOptions {
    /// The block's `as`, which is a second name for `item` that no inner block hides.
    pub alias: Option<Name>,
    /// The name of an item in progress output, reports and patch files.
    pub label: Option<Template>,
    pub id: Option<Expr>,
    /// The ids of the items that an item waits for. A block that has this also has `id`, and waits for no pick.
    pub after: Option<Expr>,
    /// How often an item starts again after it failed or was not merged.
    pub retries: u32,
    /// Whether no further item starts once the block cannot succeed.
    pub fail_fast: bool,
}

impl Each {
    /// Returns whether the items' worktrees are kept until a `pick` chooses one.
    pub fn waits_for_pick(&self) -> bool {
        matches!(self.worktree, Some(Worktree { merge: Merge::Pick, .. }))
    }

    /// Returns the command that prepares each item's worktree.
    pub fn setup(&self) -> Option<&Command> {
        self.worktree.as_ref()?.setup.as_ref()
    }
}

#[derive(Clone, Debug)]
pub enum ItemSource {
    /// The items are the elements of a list, or 1 to N for a number N. The current one is called `item`.
    List(Expr),
    /// The items are the first group of each match. Inside the block, the block's name is the current item. After
    /// it, its only step has the same value as the block.
    Matches { source: Name, pattern: Pattern },
    /// The items are copies of one unnamed call. They take the `models` in turn if there are any.
    Copies { count: Spanned<u64>, models: Vec<Text> },
}

impl ItemSource {
    /// Returns the number of items if the plan states it literally.
    pub fn known_length(&self) -> Option<u64> {
        match self {
            Self::Copies { count, .. } => Some(count.value),
            Self::List(Expr { kind: ExprKind::Literal(json), .. }) => {
                json.as_u64().or(json.as_array().map(|items| items.len() as u64))
            }
            Self::List(_) | Self::Matches { .. } => None,
        }
    }
}

/// A worktree that all the steps of an item share.
#[derive(Clone, Debug)]
pub struct Worktree {
    /// A command that runs in the worktree first and must pass.
    pub setup: Option<Command>,
    pub merge: Merge,
}

#[derive(Clone, Debug)]
pub enum Merge {
    Always,
    /// The condition is evaluated at the end of the item, with the item's names in scope.
    If(Expr),
    Pick,
}

/// A block that repeats its steps. Its value is that of its last step.
#[derive(Clone, Debug)]
pub struct Loop {
    pub body: Vec<StepId>,
    pub max: u64,
    /// The exit condition, which is tested after each iteration.
    pub until: Option<Condition>,
    /// This is `None` if the plan leaves it to its rules.
    pub on_exhausted: Option<OnExhausted>,
}

/// What follows when a block has used up its iterations or rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnExhausted {
    Fail,
    Continue,
}

/// A block that runs one of two branches. Its value is that of the last step that ran. The other steps are null.
#[derive(Clone, Debug)]
pub struct Conditional {
    pub condition: Condition,
    pub on_match: Vec<Name>,
    pub on_no_match: Vec<Name>,
    /// The steps of both branches, in the order in which they run.
    pub body: Vec<StepId>,
}

/// A block that runs its members concurrently, in rounds, until they find nothing new. Inside the block, its name is
/// the union of what has been found so far.
#[derive(Clone, Debug)]
pub struct UntilQuiet {
    pub members: Vec<StepId>,
    pub rounds: u64,
    pub max_rounds: u64,
    pub key: Vec<FieldPath>,
    pub on_exhausted: OnExhausted,
}
