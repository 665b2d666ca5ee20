//! The records of a journal. The names of their fields and variants are part of the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use planc_compiler::Bundle;
use planc_vm::{Address, Event, Halt, Limits, Money, Outcome, Request, Status, Text, Totals, Usage, Value};
use serde::{Deserialize, Serialize};

use super::{Cluster, SentPrompt};
use crate::{RunId, Time};

/// The version of the format that this build writes. It reads this one and every earlier one.
pub const FORMAT: u32 = 2;

/// One line of a journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The header, which is always and only the first line.
    Run(Box<Header>),
    /// A request is about to be executed.
    Start { at: Time, address: Address },
    /// A request has its outcome.
    Finish(Finish),
    /// The run was told to start no more requests.
    Halt { at: Time, why: Halt },
    /// The run was killed, so its `finally` did not run or did not finish.
    Kill { at: Time },
    /// The run was resumed after an end or a crash.
    Resume { at: Time, limits: Limits, settings: Box<Settings> },
    /// The run's tree is at another commit or on another branch.
    Head { at: Time, head: Head },
    /// The run ended, permanently or until a resume.
    End(Box<EndRecord>),
}

impl Record {
    pub fn at(&self) -> Time {
        match self {
            Self::Run(header) => header.at,
            Self::Start { at, .. } | Self::Halt { at, .. } | Self::Resume { at, .. } | Self::Head { at, .. } => *at,
            Self::Kill { at } => *at,
            Self::Finish(finish) => finish.at,
            Self::End(ending) => ending.at,
        }
    }
}

/// Everything that a run starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The version of planc that wrote the journal.
    pub planc: Text,
    pub id: RunId,
    pub at: Time,
    /// The plan's name.
    pub plan: Text,
    /// The directory in which the run was started. Agents and commands work there, unless the run has its own branch.
    pub directory: Text,
    /// What was checked out at the start. It is absent outside a git repository, and in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<Head>,
    pub input: Text,
    pub args: Value,
    pub limits: Limits,
    pub optimize: bool,
    /// The paths of the `use` steps for which a scripted reply stands for the whole plan.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub stubs: BTreeSet<Address>,
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    pub bundle: Bundle,
}

impl Header {
    /// Returns the run's directory under its latest `settings`, which name another if the project has moved.
    pub fn directory_with<'a>(&'a self, settings: &'a Settings) -> &'a Path {
        settings.directory.as_deref().unwrap_or(Path::new(&*self.directory))
    }

    /// Returns the first event of the run.
    pub fn start(&self) -> Event {
        Event::Start { input: self.input.clone(), args: self.args.clone(), limits: self.limits }
    }
}

/// What a git working tree has checked out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The commit, which a new branch without commits does not have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Text>,
    /// The branch, which a detached `HEAD` does not have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<Text>,
}

/// The branch that `--branch` created for a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub name: Text,
    /// Distinguishes its checkout from those of other branches with the same name.
    pub id: Text,
}

/// The run whose outcomes this one reuses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    pub id: RunId,
    pub journal: PathBuf,
    /// The step from which nothing is reused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Text>,
    /// Whether the failures that the parent absorbed are repeated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_failed: bool,
}

/// The options that the user chose. A resume keeps those that it does not set again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub agents: Agents,
    /// The model of every call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Text>,
    /// Models for particular agents, by the agent's name.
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
    /// The run's timeout, where 0 stands for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_secs: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_project: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_cache: bool,
    /// The directory that the run works in, if it has moved since it started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Branch>,
}

/// What answers the calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agents {
    /// The configured back end, or else the first one that is installed.
    #[default]
    Configured,
    Backend(Text),
    /// A shell command. It may contain a secret, so it is stored next to the journal and not in it.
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
    /// Returns the given limits with these settings applied.
    pub fn limits(&self, otherwise: Limits) -> Limits {
        Limits {
            concurrency: self.concurrency.unwrap_or(otherwise.concurrency),
            max_agents: self.max_agents.unwrap_or(otherwise.max_agents),
            max_cost: match self.max_cost {
                Some(Budget::Unlimited) => None,
                Some(Budget::Of(money)) => Some(money),
                None => otherwise.max_cost,
            },
            timeout_secs: self.timeout_secs.or(otherwise.timeout_secs).filter(|&secs| secs > 0),
            ..otherwise
        }
    }

    /// Returns how long to keep retrying during a rate limit or an outage.
    pub fn patience(&self) -> Duration {
        self.patience_millis.map_or(Duration::from_secs(600), Duration::from_millis)
    }

    /// Returns whether a script or a simulation takes the place of the agents.
    pub fn is_mocked(&self) -> bool {
        matches!(self.agents, Agents::Replies(_) | Agents::Simulated)
    }

    pub fn is_scripted(&self) -> bool {
        matches!(self.agents, Agents::Replies(_))
    }

    pub fn is_simulated(&self) -> bool {
        self.agents == Agents::Simulated
    }
}

/// The outcome of a request, with its cost and duration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    pub at: Time,
    pub address: Address,
    /// The digest of the request, which a replay must reproduce.
    pub digest: Text,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    /// The duration. For a reused outcome, it is the duration in the run that executed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub millis: u64,
    /// The run that executed the request, if this run reused its outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<RunId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<CallDetails>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Box<Inputs>>,
    /// For an answer, or for work in a worktree, the digest of the items that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<Text>,
    /// The digest of the location of each `PLAN_DIR` that the request or its outcome names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folders: Option<Text>,
    /// Whether a mock supplied the outcome, or a person answered in a run with a mock.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scripted: bool,
}

/// What a request depended on besides its own text. A fork compares it, and a replay does not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// The digest of the skills, pipes, tools and settings.
    pub digest: Text,
    /// The digest of each file that the prompt's `<context>` blocks name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Text>,
}

impl Finish {
    pub fn new(at: Time, request: &Request, outcome: Outcome, usage: Usage) -> Self {
        let (address, digest) = (request.address.clone(), request.digest());
        Self {
            at,
            address,
            digest,
            outcome,
            usage,
            millis: 0,
            reused: None,
            call: None,
            inputs: None,
            item: None,
            folders: None,
            scripted: false,
        }
    }

    /// Returns the prompt that was sent, if it differs from the one that the plan renders.
    pub fn sent(&self) -> Option<&SentPrompt> {
        self.call.as_ref()?.sent.as_ref()
    }

    pub(crate) fn sent_mut(&mut self) -> Option<&mut SentPrompt> {
        self.call.as_mut()?.sent.as_mut()
    }

    /// Returns false if a resume would repeat the request.
    pub fn is_final(&self) -> bool {
        !matches!(self.outcome, Outcome::Cut(_) | Outcome::Deferred)
    }
}

impl From<Finish> for Event {
    fn from(finish: Finish) -> Self {
        let usage = if finish.reused.is_some() { finish.usage.as_reused() } else { finish.usage };
        Self::Outcome { address: finish.address, outcome: finish.outcome, usage }
    }
}

/// Details of a real call besides its outcome. The machine never sees them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallDetails {
    pub backend: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Text>,
    /// The number of times that the agent used a tool.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: u64,
    /// A sentence for each use of a tool that the back end denied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<Text>,
    /// The prompt that was sent, if skills, pipes or file excerpts changed it in a way that a replay cannot reproduce.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<SentPrompt>,
    /// The run that paid for the reply, if it came from the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_from: Option<RunId>,
}

/// The record that ends a run. It has enough to list the run without reading any other line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndRecord {
    pub at: Time,
    pub status: State,
    pub plan: Text,
    pub began: Time,
    /// The run's latest directory. Format 1 does not have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<Text>,
    pub totals: Totals,
    #[serde(default, skip_serializing_if = "is_default")]
    pub simulated: bool,
    /// Whether a file of replies stood in for the agents. Format 1 does not have it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scripted: bool,
}

/// The state of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Done,
    Failed,
    Blocked,
    Waiting,
    Stopped,
    /// Ctrl-C stopped the run, or its process died.
    Interrupted,
    Running,
    /// Its journal cannot be read.
    Damaged,
}

impl State {
    /// Returns whether no resume can change the state.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Done | Self::Blocked)
    }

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
