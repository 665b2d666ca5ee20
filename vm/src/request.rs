//! Requests, which are the work that the machine asks its driver to do.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Address, Agent, FileWrite, Money, Operation, Pc, PropertyOrder, StepId, Text, Value};

/// One unit of work. It is answered by one [`Event::Outcome`](crate::Event::Outcome) with the same address.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub address: Address,
    /// The labels of the items that the request lies in, from the outermost. They may quote an agent, and are only for
    /// people to read: no address or digest depends on them.
    pub label: Option<Text>,
    pub step: StepId,
    /// The instruction that made the request, as an index into [`Program::origins`](crate::Program::origins).
    pub pc: Pc,
    /// The worktree to act in, named by the address that opened it. `None` is the user's own tree.
    pub tree: Option<Address>,
    /// Whether the request comes from a `finally`.
    pub in_finally: bool,
    /// How many times the request was started before without a final outcome. If it was, it may be partly done.
    pub restarts: u32,
    pub action: Action,
}

/// What a request asks for. Any action can also fail or be interrupted.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Calls an agent. The outcome is `Reply`.
    Call(Call),
    /// Runs a command. The outcome is `Exit`, or `Deferred` while a person must agree to repeat the command.
    Command(Command),
    /// Asks a person. The outcome is `Answer` or `Deferred`.
    Ask(Question),
    /// Reads facts about the host, such as `DATE`. The outcome is `Done` with a record of texts.
    Facts { names: Arc<[Text]>, role: Text },
    /// Opens a worktree that starts as a copy of the request's tree and is named by the request's address. The
    /// outcome is `Done`.
    Open,
    /// Reads the changes in the request's tree since it was opened. The outcome is `Done` with a patch.
    Diff,
    /// Applies all of a worktree's changes to the request's tree, and closes the worktree. The outcome is `Done`, or
    /// `Failed` with the path at which the diff is kept, in which case the merge may be requested again.
    Merge { from: Address },
    /// Closes the request's tree without merging it. The outcome is `Done` with the path of its diff, or with null
    /// if it has no changes.
    Keep,
    /// Writes a new file in `folder`, unless the settings name another. The outcome is `Done` with the file's path.
    Save { folder: Text, stem: Text, text: Text },
    /// Creates or replaces a file. The outcome is `Done` with the file's path.
    Write(FileWrite),
    /// Lets time pass. The outcome is `Done`.
    Wait(Duration),
    /// Finds the to-do rows in a text. [`rows_outcome`](crate::reply::rows_outcome) gives the outcome, which is `Done`
    /// with a list. Answer it at once, because the machine starts nothing else until then.
    Rows { text: Text },
}

/// One turn of an agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub settings: Arc<CallSettings>,
    pub label: Text,
    /// The step's own `model`.
    pub model: Option<Text>,
    /// The step's rendered prompt. `turn` says whether it is what this turn sends.
    pub prompt: Text,
    /// The offsets in `prompt`, in ascending order, of the `<context>` blocks that must stay text.
    pub verbatim_blocks: Vec<usize>,
    pub turn: Turn,
    /// The to-do rows that are still open, each with its number.
    pub todo: Vec<(u64, Text)>,
    /// This is present if a later call may continue this one, or this one continues an earlier one.
    pub session: Option<Session>,
    /// The most that this call may spend, which is its share of what is left of `max_cost`.
    pub budget: Option<Money>,
    /// The globs of the files that the reply depends on, if it may be cached. A backslash escapes the next character.
    pub cache: Option<Vec<Text>>,
}

/// The settings that all calls of one step share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallSettings {
    /// The agent, with the step's `effort` and `max_turns` applied.
    pub agent: Arc<Agent>,
    pub schema: Option<Value>,
    /// The order in which the agent is shown the properties of `schema`.
    #[serde(default)]
    pub property_order: PropertyOrder,
    pub timeout_secs: Option<u64>,
    /// How long the agent may show no activity.
    #[serde(default)]
    pub idle_timeout: Option<Duration>,
    pub workdir: Option<Text>,
    pub skills: Vec<Text>,
    pub capabilities: Vec<Text>,
    /// Whether `<context>` blocks in the prompt stand for lines of files.
    pub expands_context: bool,
    /// Whether that also holds for the blocks that come from the run's input or arguments.
    #[serde(default)]
    pub expands_context_in_input: bool,
    /// Whether the agent may start agents of its own.
    pub subagents: bool,
    /// Whether the call waits until no other writer runs in its tree.
    #[serde(default)]
    pub takes_turns: bool,
}

impl CallSettings {
    /// Returns the settings of a call that has only an agent: no schema, limit, skill or permission.
    pub fn new(agent: Arc<Agent>) -> Self {
        Self {
            agent,
            schema: None,
            property_order: PropertyOrder::default(),
            timeout_secs: None,
            idle_timeout: None,
            workdir: None,
            skills: Vec::new(),
            capabilities: Vec::new(),
            expands_context: false,
            expands_context_in_input: false,
            subagents: false,
            takes_turns: false,
        }
    }
}

/// What a call says to the agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    /// The step's prompt.
    Prompt,
    /// The most recent step's output, in place of a prompt that the session already holds.
    Forward(Text),
    /// The schema violations in the last reply.
    Repair(Vec<Text>),
    /// A reminder of the open to-do rows.
    Remind,
}

/// An agent session that spans calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// The address of its first call.
    pub id: Address,
    /// A digest of the earlier turns, or `None` on the first call.
    pub history: Option<Text>,
    /// The back end's own name for it, from the last reply.
    pub token: Option<Text>,
    /// Whether this call takes a copy of the session, since other calls may continue from the same point.
    pub branches: bool,
}

/// A program to run.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub settings: Arc<CommandSettings>,
    pub line: CommandLine<Text>,
    pub stdin: Option<Text>,
    pub env: Vec<(Text, Text)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommandLine<Word> {
    /// A line for the shell, exactly as it is written in the plan.
    Shell(Text),
    Argv(Vec<Word>),
    /// The configured `test_command`.
    Tests,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandSettings {
    /// Text that the last 4 KiB of output must contain for the command to pass.
    pub expect: Option<Text>,
    pub schema: Option<Value>,
    pub timeout_secs: Option<u64>,
    /// How long the command may print nothing.
    pub idle_timeout: Option<Duration>,
    pub workdir: Option<Text>,
    /// The file of the plan that has the command, if the command gets `PLANC_PLAN_DIR` and `PLANC_RUN_DIR`.
    pub plan_file: Option<Text>,
    /// Whether the plan declares that it changes nothing.
    pub read_only: bool,
    /// Whether a person must agree before it is repeated.
    pub once: bool,
    /// Whether the step fails if the command cannot be started. Otherwise the error is the command's output.
    pub must_start: bool,
}

/// A question for a person.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub settings: Arc<QuestionSettings>,
    /// The plan's text. For an approval it is the result to approve, and for a pick it is empty.
    pub prompt: Text,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuestionSettings {
    pub kind: QuestionKind,
    pub fields: Vec<Field>,
    /// The actions that block the run, so that nothing reads the fields.
    pub refusals: Vec<Text>,
    pub timeout_secs: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum QuestionKind {
    #[default]
    Ask,
    Approve,
    Pick,
}

/// One of the actions that answer a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: Text,
    /// For a pick, the ranking's reason or else the item's value.
    pub detail: Option<Text>,
}

/// A value that a person fills in along with the action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Text,
    /// The allowed values. A field without any takes free text.
    pub options: Vec<Text>,
}

impl Action {
    /// Returns the operation that ends the address of this action. A step's own call, command or question has none.
    pub fn operation(&self) -> Option<Operation> {
        match self {
            Self::Call(_) | Self::Command(_) | Self::Ask(_) => None,
            Self::Facts { .. } => Some(Operation::Facts),
            Self::Open => Some(Operation::Open),
            Self::Diff => Some(Operation::Diff),
            Self::Merge { .. } => Some(Operation::Merge),
            Self::Keep => Some(Operation::Keep),
            Self::Save { .. } => Some(Operation::Save),
            Self::Rows { .. } => Some(Operation::Rows),
            Self::Write(_) => Some(Operation::Write),
            Self::Wait(_) => Some(Operation::Wait),
        }
    }
}

impl Request {
    /// Returns the name of the worktree that the request acts in, which is the printed form of [`Self::tree`].
    pub fn worktree_name(&self) -> Option<&str> {
        self.tree.as_ref().map(Address::as_str)
    }

    /// Returns the request without the texts that the plan has rendered for it, such as its prompt, its arguments or the
    /// content of its file. It is for keeping many requests in little memory, and has another digest.
    pub fn without_texts(&self) -> Self {
        let mut request = self.clone();
        match &mut request.action {
            Action::Call(call) => {
                (call.prompt, call.verbatim_blocks, call.todo) = (Text::default(), Vec::new(), Vec::new());
                if let Turn::Forward(text) = &mut call.turn {
                    *text = Text::default();
                }
            }
            Action::Command(command) => {
                (command.stdin, command.env) = (None, Vec::new());
                if let CommandLine::Argv(words) = &mut command.line {
                    words.truncate(1);
                }
            }
            Action::Ask(question) => {
                question.prompt = Text::default();
                for choice in &mut question.choices {
                    choice.detail = None;
                }
            }
            Action::Save { text, .. } | Action::Write(FileWrite { text, .. }) | Action::Rows { text } => {
                *text = Text::default();
            }
            Action::Facts { .. }
            | Action::Open
            | Action::Diff
            | Action::Merge { .. }
            | Action::Keep
            | Action::Wait(_) => {}
        }
        request
    }

    /// Returns whether only a kill keeps the request from being executed to its end.
    pub fn outlasts_halt(&self) -> bool {
        self.in_finally && !matches!(self.action, Action::Call(_))
    }

    /// Returns whether the request can change files, in the user's tree or in a worktree.
    pub fn can_write(&self) -> bool {
        match &self.action {
            Action::Call(call) => !call.settings.agent.tools.read_only(),
            Action::Command(_) | Action::Merge { .. } | Action::Save { .. } | Action::Write(_) => true,
            Action::Ask(_)
            | Action::Rows { .. }
            | Action::Wait(_)
            | Action::Facts { .. }
            | Action::Open
            | Action::Diff
            | Action::Keep => false,
        }
    }
}
