//! The one trait through which the compiler gets everything that it needs from outside.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use planc_vm::{Agent, Text, Tools};
use serde::{Deserialize, Serialize};

use crate::{Edition, Source};

/// The reason why a [`Host`] cannot provide something. The compiler shows it in a finding at the name that was asked
/// for.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("there is no plan called `{0}`")]
    PlanNotFound(Text),
    #[error("there is no file `{0}`")]
    FileNotFound(Text),
    /// An error of the host's own, such as a file that is unreadable, invalid or not allowed.
    #[error(transparent)]
    Other(Box<dyn Error + Send + Sync>),
}

impl HostError {
    pub fn other(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }
}

/// Provides the plans, files, agents and skills that a plan refers to. The default methods provide only the built-in
/// agents.
pub trait Host {
    /// Returns the plan that the source at `from` names in a `use`, by path or by name. A plan must always get the same
    /// path, because cycles are detected by path.
    fn plan(&self, _from: &str, target: &str) -> Result<Source, HostError> {
        Err(HostError::PlanNotFound(target.into()))
    }

    /// Returns the plan names to suggest for a misspelled `use`.
    fn plan_names(&self) -> Vec<Text> {
        Vec::new()
    }

    /// Returns the `prompt_file` that the source at `from` names.
    fn file(&self, _from: &str, path: &str) -> Result<Source, HostError> {
        Err(HostError::FileNotFound(path.into()))
    }

    /// Returns an agent as it is defined outside the plan, or `None` if it is not. An invalid definition is an error.
    fn agent(&self, name: &str) -> Result<Option<Agent>, HostError> {
        Ok(built_in_agent(name))
    }

    /// Returns an agent as the library or the project of the plan at `from` defines it. For that plan it takes
    /// precedence over [`Self::agent`].
    fn own_agent(&self, _from: &str, _name: &str) -> Result<Option<Agent>, HostError> {
        Ok(None)
    }

    /// Returns more agent names to suggest in the plan at `from`.
    fn own_agent_names(&self, _from: &str) -> Vec<Text> {
        Vec::new()
    }

    /// Returns the agent names to suggest for an unknown agent.
    fn agent_names(&self) -> Vec<Text> {
        BUILT_IN_AGENTS.iter().map(|(name, _)| (*name).into()).collect()
    }

    /// Returns whether an MCP server is defined as read-only. One that is not defined counts as able to write.
    fn is_read_only_server(&self, _name: &str) -> bool {
        false
    }

    fn has_skill(&self, _name: &str) -> bool {
        true
    }

    /// Returns whether the library or the project of the plan at `from` has a skill.
    fn has_own_skill(&self, _from: &str, _name: &str) -> bool {
        false
    }

    /// Returns whether the back end with this name finds skills by itself, so that [`Self::has_skill`] does not apply.
    fn loads_own_skills(&self, _backend: &str) -> bool {
        false
    }
}

/// A host with no files and only the built-in agents.
pub struct EmptyHost;

impl Host for EmptyHost {}

/// The agents that are part of the language.
pub const BUILT_IN_AGENTS: [(&str, Tools); 7] = [
    ("general", Tools::WRITER),
    ("general-purpose", Tools::WRITER),
    ("builder", Tools::WRITER),
    ("explore", Tools::READER),
    ("plan", Tools::READER),
    ("review", Tools::READER),
    ("judge", Tools::READER),
];

pub fn built_in_agent(name: &str) -> Option<Agent> {
    BUILT_IN_AGENTS.iter().find(|(known, _)| *known == name).map(|(_, tools)| Agent::new(name, *tools))
}

/// A plan with everything that its host provided for it. Journals and compiled files contain one, so that any
/// later version can compile the plan again without the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    #[serde(default = "Edition::of_format_1")]
    pub edition: Edition,
    pub plan: Source,
    /// The used plans, by the path of the source that uses them and then by the target of the `use`.
    pub plans: BTreeMap<Text, BTreeMap<Text, Source>>,
    pub files: BTreeMap<Text, BTreeMap<Text, Source>>,
    pub agents: BTreeMap<Text, Agent>,
    /// The agents from the library or the project of a plan, by the path of that plan and then by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_agents: BTreeMap<Text, BTreeMap<Text, Agent>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub read_only_servers: BTreeSet<Text>,
}

impl Host for Bundle {
    fn plan(&self, from: &str, target: &str) -> Result<Source, HostError> {
        self.plans
            .get(from)
            .and_then(|plans| plans.get(target))
            .cloned()
            .map_or_else(|| EmptyHost.plan(from, target), Ok)
    }

    fn file(&self, from: &str, path: &str) -> Result<Source, HostError> {
        self.files.get(from).and_then(|files| files.get(path)).cloned().map_or_else(|| EmptyHost.file(from, path), Ok)
    }

    fn agent(&self, name: &str) -> Result<Option<Agent>, HostError> {
        Ok(self.agents.get(name).cloned())
    }

    fn own_agent(&self, from: &str, name: &str) -> Result<Option<Agent>, HostError> {
        Ok(self.own_agents.get(from).and_then(|agents| agents.get(name)).cloned())
    }

    fn is_read_only_server(&self, name: &str) -> bool {
        self.read_only_servers.contains(name)
    }
}

/// Forwards requests to a host and records the answers in a bundle.
pub(crate) struct Recorder<'a> {
    host: &'a dyn Host,
    bundle: RefCell<Bundle>,
}

impl<'a> Recorder<'a> {
    pub fn new(plan: Source, edition: Edition, host: &'a dyn Host) -> Self {
        let bundle = Bundle {
            edition,
            plan,
            plans: BTreeMap::new(),
            files: BTreeMap::new(),
            agents: BTreeMap::new(),
            own_agents: BTreeMap::new(),
            read_only_servers: BTreeSet::new(),
        };
        Self { host, bundle: RefCell::new(bundle) }
    }

    pub fn finish(self) -> Bundle {
        self.bundle.into_inner()
    }
}

impl Host for Recorder<'_> {
    fn plan(&self, from: &str, target: &str) -> Result<Source, HostError> {
        let source = self.host.plan(from, target)?;
        self.bundle.borrow_mut().plans.entry(from.into()).or_default().insert(target.into(), source.clone());
        Ok(source)
    }

    fn plan_names(&self) -> Vec<Text> {
        self.host.plan_names()
    }

    fn file(&self, from: &str, path: &str) -> Result<Source, HostError> {
        let source = self.host.file(from, path)?;
        self.bundle.borrow_mut().files.entry(from.into()).or_default().insert(path.into(), source.clone());
        Ok(source)
    }

    fn agent(&self, name: &str) -> Result<Option<Agent>, HostError> {
        let agent = self.host.agent(name)?;
        self.bundle.borrow_mut().agents.extend(agent.clone().map(|agent| (name.into(), agent)));
        Ok(agent)
    }

    fn own_agent(&self, from: &str, name: &str) -> Result<Option<Agent>, HostError> {
        let agent = self.host.own_agent(from, name)?;
        if let Some(agent) = &agent {
            self.bundle.borrow_mut().own_agents.entry(from.into()).or_default().insert(name.into(), agent.clone());
        }
        Ok(agent)
    }

    fn own_agent_names(&self, from: &str) -> Vec<Text> {
        self.host.own_agent_names(from)
    }

    fn agent_names(&self) -> Vec<Text> {
        self.host.agent_names()
    }

    fn is_read_only_server(&self, name: &str) -> bool {
        let is_read_only = self.host.is_read_only_server(name);
        self.bundle.borrow_mut().read_only_servers.extend(is_read_only.then(|| name.into()));
        is_read_only
    }

    fn has_skill(&self, name: &str) -> bool {
        self.host.has_skill(name)
    }

    fn has_own_skill(&self, from: &str, name: &str) -> bool {
        self.host.has_own_skill(from, name)
    }

    fn loads_own_skills(&self, backend: &str) -> bool {
        self.host.loads_own_skills(backend)
    }
}
