//! What the lines of a journal hold. The names here are the format.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use planc_compiler::Bundle;
use planc_vm::{Address, Event, Halt, Limits, Money, Outcome, Request, Status, Text, Totals, Usage, Value};
use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::{RunId, Time};

/// One line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The first line, and no other.
    Run(Box<Header>),
    /// A request is about to be acted on.
    Start { at: Time, address: Address },
    /// What came of a request.
    Finish(Finish),
    /// Nothing more was to be started.
    Halt { at: Time, why: Halt },
    /// The run went on after an end or a crash.
    Resume { at: Time, limits: Limits, settings: Box<Settings> },
    /// The run ended, for good or until a resume.
    End(Box<Ending>),
}

impl Record {
    pub fn at(&self) -> Time {
        match self {
            Self::Run(header) => header.at,
            Self::Start { at, .. } | Self::Halt { at, .. } | Self::Resume { at, .. } => *at,
            Self::Finish(finish) => finish.at,
            Self::End(ending) => ending.at,
        }
    }
}

/// All that a run starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The version that wrote it.
    pub planc: Text,
    pub id: RunId,
    pub at: Time,
    /// The plan's name.
    pub plan: Text,
    /// Where agents and commands work.
    pub directory: Text,
    pub input: Text,
    pub args: Value,
    pub limits: Limits,
    pub optimize: bool,
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    pub bundle: Bundle,
}

impl Header {
    /// The first event of the run.
    pub fn start(&self) -> Event {
        Event::Start { input: self.input.clone(), args: self.args.clone(), limits: self.limits }
    }
}

/// The run whose outcomes this one reuses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    pub id: RunId,
    pub journal: PathBuf,
    /// The step from which nothing is reused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Text>,
}

/// What the user asked for by flag. A resume keeps whatever it does not set anew.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub agents: Agents,
    /// The model of every call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Text>,
    /// Models by the name of the agent.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub models: BTreeMap<Text, Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_agents: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<Budget>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patience_millis: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_project: bool,
    /// Where the run works, if no longer where it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<PathBuf>,
}

/// Who answers the calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agents {
    /// The configured back end, else the first that is installed.
    #[default]
    Configured,
    Backend(Text),
    /// A shell line. It may hold a key, so it is kept beside the journal and not in it.
    Command,
    /// A file of scripted replies.
    Replies(PathBuf),
    Simulated,
    /// Workers on other machines.
    Temporal(Box<Cluster>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    Unlimited,
    Of(Money),
}

impl Settings {
    /// The limits of the configuration and the plan, as the flags change them.
    pub fn limits(&self, otherwise: Limits) -> Limits {
        Limits {
            concurrency: self.concurrency.unwrap_or(otherwise.concurrency),
            max_agents: self.max_agents.unwrap_or(otherwise.max_agents),
            max_cost: match self.max_cost {
                Some(Budget::Unlimited) => None,
                Some(Budget::Of(money)) => Some(money),
                None => otherwise.max_cost,
            },
        }
    }

    /// How long a rate limit or an outage is waited out.
    pub fn patience(&self) -> Duration {
        self.patience_millis.map_or(Duration::from_secs(600), Duration::from_millis)
    }

    pub fn is_simulated(&self) -> bool {
        self.agents == Agents::Simulated
    }
}

/// The outcome of a request, with what it took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    pub at: Time,
    pub address: Address,
    /// The request's, which a replay must arrive at again.
    pub digest: Text,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    /// How long it took; for a reused outcome, in the run that paid for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub millis: u64,
    /// The run that paid for it, if this one did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<RunId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<CallDetails>>,
}

impl Finish {
    pub fn new(at: Time, request: &Request, outcome: Outcome, usage: Usage) -> Self {
        let (address, digest) = (request.address.clone(), request.digest());
        Self { at, address, digest, outcome, usage, millis: 0, reused: None, call: None }
    }

    /// False if a resume would ask again.
    pub fn is_final(&self) -> bool {
        !matches!(self.outcome, Outcome::Cut(_) | Outcome::Deferred)
    }
}

impl From<Finish> for Event {
    fn from(finish: Finish) -> Self {
        Self::Outcome { address: finish.address, outcome: finish.outcome, usage: finish.usage }
    }
}

/// What is known of a real call besides its outcome. The machine never sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallDetails {
    pub backend: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Text>,
    /// How often the agent used a tool.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: u64,
    /// A sentence for each use of a tool that the back end denied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<Text>,
    /// What was sent, where skills, pipes or file excerpts made it more than a replay can work out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<Text>,
}

/// Enough to list a run from its last line alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub at: Time,
    pub status: State,
    pub plan: Text,
    pub began: Time,
    pub totals: Totals,
    #[serde(default, skip_serializing_if = "is_default")]
    pub simulated: bool,
}

/// How a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Done,
    Failed,
    Blocked,
    Waiting,
    Stopped,
    /// By Ctrl-C, or because its process died.
    Interrupted,
    Running,
    /// Its journal cannot be read.
    Damaged,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Waiting => "waiting",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
            Self::Running => "running",
            Self::Damaged => "damaged",
        }
    }
}

impl From<&Status> for State {
    fn from(status: &Status) -> Self {
        match status {
            Status::Done => Self::Done,
            Status::Failed => Self::Failed,
            Status::Blocked => Self::Blocked,
            Status::Waiting(_) => Self::Waiting,
            Status::Stopped(Halt::Interrupted) => Self::Interrupted,
            Status::Stopped(_) => Self::Stopped,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
