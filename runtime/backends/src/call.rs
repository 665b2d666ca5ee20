//! Defines a call and its response. They are plain data that is sent to Temporal workers, so their field and variant
//! names are a wire format.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::process::CancelToken;
use planc_vm::{Address, Agent, CallSettings, Money, Session, Text, Usage};
use serde::{Deserialize, Serialize};

/// One turn of an agent, ready to send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub run: Text,
    pub address: Address,
    /// The step's name, task id or phase title.
    pub step: Text,
    pub label: Text,
    /// The agent, with its tools, and the schema, timeout, skills and capabilities. `workdir` is not read.
    pub settings: Arc<CallSettings>,
    /// The model that was selected from the flags, the step and the agent, as it was spelled there.
    pub model: Option<Text>,
    /// The text of this turn, for an agent that remembers its session.
    pub message: Text,
    /// The step's full prompt, if `message` does not contain it. It is sent first when the session cannot be continued.
    pub opening: Option<Text>,
    /// Whether `message` is only a follow-up to `opening`, such as a reminder or a request to correct the reply.
    pub follows_up: bool,
    /// Whether the reply must end with a line of finished to-dos, which rules out constraining it to its schema.
    pub has_todo: bool,
    pub session: Option<Session>,
    /// The absolute working directory.
    pub directory: PathBuf,
    /// Environment variables to remove for the agent, such as those that would point git away from a worktree.
    pub unset: Vec<Text>,
    /// Further folders that an agent with `read` may read, such as those of its skills. They mean nothing to a worker.
    #[serde(skip)]
    pub read_only_folders: Vec<PathBuf>,
    /// `RUN_DIR`, which the agent may read and write as far as its tools allow. It means nothing to a worker.
    #[serde(skip)]
    pub run_dir: Option<PathBuf>,
    pub budget: Option<Money>,
    /// Whether the project's own hooks and settings for the agent's program may take effect.
    pub trusted: bool,
    /// Whether the run has already applied the pipes that Octomind would apply itself.
    #[serde(default)]
    pub piped: bool,
    /// Whether the call keeps and continues an [`InterruptedSession`](crate::InterruptedSession). A worker does not.
    #[serde(skip)]
    pub keeps_work: bool,
    /// Whether another model is ready to continue the call, so that the program should not wait out a rate limit.
    #[serde(skip)]
    pub has_fallback: bool,
    /// Whether to report [`Activity::Answering`], which other calls are waiting for.
    #[serde(skip)]
    pub announces_answer: bool,
}

impl Call {
    /// Creates an untrusted first turn with no session or budget.
    pub fn new(settings: Arc<CallSettings>, message: Text, directory: PathBuf) -> Self {
        Self {
            run: Text::default(),
            address: Address::default(),
            step: Text::default(),
            label: Text::default(),
            settings,
            model: None,
            message,
            opening: None,
            follows_up: false,
            has_todo: false,
            session: None,
            directory,
            unset: Vec::new(),
            read_only_folders: Vec::new(),
            run_dir: None,
            budget: None,
            trusted: false,
            piped: false,
            keeps_work: false,
            has_fallback: false,
            announces_answer: false,
        }
    }

    pub fn agent(&self) -> &Agent {
        &self.settings.agent
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.settings.timeout_secs.map(Duration::from_secs)
    }
}

/// The resources that a call gets from the process that makes it.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    /// The run's directory. It is absolute, it exists, and it is kept until the run is pruned.
    pub folder: &'a Path,
    pub cancel: &'a CancelToken,
    /// Receives the agent's activity as it happens. The text comes from the agent, so escape it before printing.
    pub on_activity: &'a (dyn Fn(Activity) + Sync),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    /// The agent used a tool. The text is the tool's name and what it acts on.
    Tool(String),
    /// A notice for the user, for example that a session had to start over.
    Note(String),
    /// A response of the model has begun. Only a call that asks for this reports it.
    Answering,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub result: Result<AgentReply, Failure>,
    /// The usage of this call alone, even if it failed.
    pub usage: Usage,
    /// The tool uses that were denied. They must be shown, so that a blocked step does not appear successful.
    pub denied: Vec<Denial>,
}

/// Creates the response to a call that failed before it reached its agent.
impl From<Failure> for Response {
    fn from(failure: Failure) -> Self {
        Self { result: Err(failure), usage: Usage::default(), denied: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentReply {
    /// The reply, which is trimmed and never empty.
    pub text: Text,
    /// The next call's [`Session::token`]. Present only if this call had a session.
    pub session: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// A temporary problem, such as a rate limit, an overload or a network error. The call should be retried later.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    /// The step itself failed, so the plan's failure handling applies.
    #[error("{0}")]
    Step(String),
    /// No call can succeed until the user fixes something, such as a missing program, a missing login or an unknown
    /// model.
    #[error("{0}")]
    Setup(String),
    /// The agent stopped because it had spent [`Call::budget`].
    #[error("the rest of the budget ran out during the call")]
    Budget,
    #[error("cancelled")]
    Cancelled,
}

impl Failure {
    pub(crate) fn map_message(self, map: impl FnOnce(&str) -> String) -> Self {
        match self {
            Self::Transient { message, retry_after } => Self::Transient { message: map(&message), retry_after },
            Self::Step(message) => Self::Step(map(&message)),
            Self::Setup(message) => Self::Setup(map(&message)),
            Self::Budget | Self::Cancelled => self,
        }
    }
}

/// A tool use that the back end refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{tool} was denied; {remedy}")]
pub struct Denial {
    /// The tool's name and what it would have acted on.
    pub tool: String,
    /// The setting that would allow it.
    pub remedy: String,
}
