//! The resolved configuration of a live run.

use std::path::PathBuf;
use std::sync::Arc;

use planc_backends::Registry;
use planc_vm::{Agent, Limits, StepId, Text};

use super::workers::Workers;
use crate::branch::BranchCheckout;
use crate::config::{Pipe, Skills};
use crate::git::Pool;
use crate::journal::{Head, Settings};

/// What the configuration and the flags give a run.
pub struct LiveConfig {
    /// The directory in which agents and commands work.
    pub directory: PathBuf,
    /// The checkout that contains `directory`, once a run with its own branch has begun.
    pub checkout: Option<Arc<BranchCheckout>>,
    /// What `directory` has checked out.
    pub head: Option<Head>,
    pub settings: Settings,
    pub limits: Limits,
    pub registry: Registry,
    /// The remote workers that answer calls in place of the local back ends.
    pub workers: Option<Box<dyn Workers>>,
    /// The model for agents that name none.
    pub model: Option<Text>,
    pub test_command: Option<Text>,
    pub save_dir: Option<PathBuf>,
    pub pool: Option<Pool>,
    pub skills: Skills,
    pub pipes: Vec<Pipe>,
    /// Whether the project's own hooks for an agent's program may take effect.
    pub trusted: bool,
}

impl LiveConfig {
    pub(super) fn skill_folders(&self, step: StepId, names: &[Text]) -> Vec<PathBuf> {
        names.iter().filter_map(|name| self.skills.get(step, name)).map(|skill| skill.folder.clone()).collect()
    }

    /// Returns the agent's fallback model, unless `--model M` has chosen the model of every call.
    pub(super) fn fallback_for<'a>(&self, agent: &'a Agent) -> Option<&'a Text> {
        agent.fallback_model.as_ref().filter(|_| self.settings.model.is_none())
    }

    /// Returns the first that is set of `--model M`, the step's model, `--model AGENT=M`, the agent's and the default.
    pub(super) fn model_for<'a>(&'a self, agent: &'a Agent, of_step: Option<&'a Text>) -> Option<&'a Text> {
        let flags = &self.settings;
        flags
            .model
            .as_ref()
            .or(of_step)
            .or(flags.models.get(&agent.name))
            .or(agent.model.as_ref())
            .or(self.model.as_ref())
    }
}
