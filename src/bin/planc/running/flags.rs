//! The flags that `run` and `resume` have in common.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use planc_runtime::journal::Budget;
use planc_runtime::{AgentChoice, RunOptions};

use crate::parsers;
use crate::project::ProjectFlags;
use crate::watch::OutputFlags;

const AGENTS: &str = "Agents";
const LIMITS: &str = "Limits";

#[derive(Clone, Default, clap::Args)]
pub struct RunFlags {
    /// Answer one visit of a question: STEP=ACTION, or STEP.FIELD=VALUE
    #[arg(long, value_name = "STEP=ACTION")]
    pub answer: Vec<String>,
    /// Describe what would be done, without doing it
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub view: OutputFlags,
    /// Run in the background, and print the run's id
    #[arg(long, conflicts_with_all = ["dry_run", "format"])]
    pub detach: bool,
    /// Marks the process that `--detach` started.
    #[arg(long, hide = true)]
    pub detached: bool,
    #[command(flatten)]
    pub project: ProjectFlags,

    /// The back end for agents that name none
    #[arg(long, value_name = "NAME", group = "agents", help_heading = AGENTS)]
    pub backend: Option<String>,
    /// Use this program as the agent: it reads the prompt on stdin and writes the reply on stdout
    #[arg(long, value_name = "CMD", group = "agents", help_heading = AGENTS)]
    pub agent_command: Option<String>,
    /// Take the replies from a file, in the format of a plan test's replies
    #[arg(long, value_name = "FILE", group = "agents", help_heading = AGENTS, value_parser = parsers::absolute_path)]
    pub replies: Option<PathBuf>,
    /// Generate the replies: no agent or command runs, and no file is changed
    #[arg(long, group = "agents", help_heading = AGENTS)]
    pub simulate: bool,
    /// The model for every call, or for one agent's calls
    #[arg(long, value_name = "[AGENT=]MODEL", help_heading = AGENTS, value_parser = parsers::model)]
    pub model: Vec<(Option<String>, String)>,
    /// Neither use nor store the cached replies of steps with `cache`
    #[arg(long, help_heading = AGENTS)]
    pub no_cache: bool,

    /// Start no more calls once this many dollars are spent; `none` removes the plan's limit
    #[arg(long, value_name = "DOLLARS", help_heading = LIMITS, value_parser = parsers::budget)]
    pub max_cost: Option<Budget>,
    /// The maximum number of agents that the run may start [default: 1000]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_agents: Option<u64>,
    /// The maximum number of calls and commands that run at the same time [default: 8]
    #[arg(long, value_name = "N", help_heading = LIMITS, value_parser = value_parser!(u32).range(1..))]
    pub concurrency: Option<u32>,
    /// Stop the run after this time, such as 90s or 2h; 0 removes the plan's limit
    #[arg(long, value_name = "TIME", help_heading = LIMITS, value_parser = parsers::waiting_time)]
    pub timeout: Option<Duration>,
    /// How long to keep retrying during a rate limit, such as 90s or 2h [default: 10m]
    #[arg(long, value_name = "TIME", help_heading = LIMITS, value_parser = parsers::waiting_time)]
    pub patience: Option<Duration>,

    #[command(flatten)]
    pub dispatch: crate::cluster::DispatchFlags,
}

impl RunFlags {
    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions {
            agents: self.agents(),
            concurrency: self.concurrency,
            max_agents: self.max_agents,
            max_cost: self.max_cost,
            patience: self.patience,
            timeout: self.timeout,
            no_cache: self.no_cache,
            trust: self.project.trust_mode(),
            answers: self.answer.clone(),
            ..RunOptions::default()
        };
        for (agent, model) in self.model.iter().cloned() {
            match agent {
                Some(agent) => drop(options.models.insert(agent, model)),
                None => options.model = Some(model),
            }
        }
        options
    }

    fn agents(&self) -> Option<AgentChoice> {
        match self {
            Self { backend: Some(name), .. } => Some(AgentChoice::Backend(name.clone())),
            Self { agent_command: Some(line), .. } => Some(AgentChoice::Command(line.clone())),
            Self { replies: Some(path), .. } => Some(AgentChoice::Replies(path.clone())),
            Self { simulate: true, .. } => Some(AgentChoice::Simulated),
            _ => self.dispatch.options().map(|cluster| AgentChoice::Temporal(Box::new(cluster))),
        }
    }
}
