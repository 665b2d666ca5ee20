//! What the caller can choose about a run, and how those choices combine with the ones in its journal.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::TrustMode;
use crate::journal::{Agents, Budget, Cluster, Settings, Tls};

/// The options of a run. They correspond to the flags of `planc run`.
///
/// An option that is not set keeps the value of the run being resumed or forked, or else comes from the configuration.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// What answers the calls.
    pub agents: Option<AgentChoice>,
    /// The model of every call.
    pub model: Option<String>,
    /// Models for particular agents, by the agent's name.
    pub models: BTreeMap<String, String>,
    /// The maximum number of calls and commands that run at the same time.
    pub concurrency: Option<u32>,
    /// The maximum number of agents that the run may start.
    pub max_agents: Option<u64>,
    /// The budget, which replaces the plan's.
    pub max_cost: Option<Budget>,
    /// How long to keep retrying during a rate limit or an outage.
    pub patience: Option<Duration>,
    /// The time after which the run stops, which replaces the plan's. Zero means no limit.
    pub timeout: Option<Duration>,
    /// Whether calls with `cache` neither use nor store cached replies.
    pub no_cache: bool,
    /// Whether the project's own pipes, back ends and hooks take effect.
    pub trust: TrustMode,
    /// Answers to the plan's questions, each as `STEP=ACTION` or `STEP.FIELD=VALUE`.
    pub answers: Vec<String>,
    /// The new directory of a run whose project has moved. Only a resume or a fork uses it.
    pub moved_to: Option<PathBuf>,
    /// A branch to create from `HEAD`, on which a new run works in a checkout of its own.
    pub branch: Option<String>,
    /// Whether to continue or undo a run although its tree is on another branch than it was last on, to resume it
    /// without a change that it made, and to resume or fork it although its `finally` may have undone what it set up.
    pub force: bool,
}

/// What answers the calls of a run.
#[derive(Clone, Debug)]
pub enum AgentChoice {
    /// The back end with this name answers for the agents that do not name one.
    Backend(String),
    /// This shell command receives each prompt on stdin and prints the reply on stdout.
    Command(String),
    /// The replies come from the script in this file. The session needs mocks.
    Replies(PathBuf),
    /// The replies are generated, and nothing real runs. The session needs mocks.
    Simulated,
    /// Workers on other machines answer through Temporal. The session needs a worker connector.
    Temporal(Box<ClusterOptions>),
}

/// How to reach Temporal. A field that is `None` keeps its earlier value or its default.
#[derive(Clone, Debug, Default)]
pub struct ClusterOptions {
    /// The address of the Temporal server.
    pub address: String,
    /// The Temporal namespace.
    pub namespace: Option<String>,
    /// The queue that runs and workers share.
    pub task_queue: Option<String>,
    /// The TLS settings, if the connection uses TLS.
    pub tls: Option<Tls>,
    /// How long a worker may be silent before it is probed.
    pub lease: Option<Duration>,
}

impl ClusterOptions {
    /// Returns `earlier` with these options applied.
    pub fn apply(self, earlier: Cluster) -> Cluster {
        Cluster {
            address: self.address,
            namespace: self.namespace.unwrap_or(earlier.namespace),
            task_queue: self.task_queue.unwrap_or(earlier.task_queue),
            tls: self.tls.or(earlier.tls),
            lease_secs: self.lease.map_or(earlier.lease_secs, |lease| lease.as_secs()),
        }
    }
}

impl RunOptions {
    /// Returns `earlier` with these options applied.
    pub(super) fn apply(&self, earlier: Settings) -> Settings {
        let mut models = earlier.models;
        models.extend(self.models.iter().map(|(agent, model)| (agent.as_str().into(), model.as_str().into())));
        let patience_millis = self.patience.map(|patience| patience.as_millis().try_into().unwrap_or(u64::MAX));
        Settings {
            agents: match &self.agents {
                Some(choice) => choice.apply(earlier.agents),
                None => earlier.agents,
            },
            model: self.model.as_deref().map(Into::into).or(earlier.model),
            models,
            concurrency: self.concurrency.or(earlier.concurrency),
            max_agents: self.max_agents.or(earlier.max_agents),
            max_cost: self.max_cost.or(earlier.max_cost),
            patience_millis: patience_millis.or(earlier.patience_millis),
            timeout_secs: self.timeout.map(whole_seconds).or(earlier.timeout_secs),
            no_project: match self.trust {
                TrustMode::AsRecorded => earlier.no_project,
                TrustMode::Trusted => false,
                TrustMode::Ignored => true,
            },
            no_cache: self.no_cache || earlier.no_cache,
            directory: self.moved_to.clone().or(earlier.directory),
            branch: earlier.branch,
        }
    }
}

/// Rounds a time up to whole seconds.
fn whole_seconds(time: Duration) -> u64 {
    time.as_secs().saturating_add(u64::from(time.subsec_nanos() > 0))
}

impl AgentChoice {
    fn apply(&self, earlier: Agents) -> Agents {
        match self {
            Self::Backend(name) => Agents::Backend(name.as_str().into()),
            Self::Command(_) => Agents::Command,
            // A later resume may start in another directory.
            Self::Replies(path) => Agents::Replies(std::path::absolute(path).unwrap_or_else(|_| path.clone())),
            Self::Simulated => Agents::Simulated,
            Self::Temporal(options) => {
                let earlier = if let Agents::Temporal(cluster) = earlier { *cluster } else { Cluster::default() };
                Agents::Temporal(Box::new(options.clone().apply(earlier)))
            }
        }
    }
}
