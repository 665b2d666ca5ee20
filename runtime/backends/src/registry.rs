//! Holds the back ends of a run, and selects the one that answers each agent.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use planc_vm::Agent;

use crate::mcp::{self, GrantedServer};
use crate::model::Model;
use crate::process::find_program;
use crate::redact::Redactor;
use crate::{Backend, BackendKind, BackendSettings, McpServer, Price, SetupError};

/// The back end settings from the command line and the configuration.
#[derive(Clone, Debug, Default)]
pub struct RegistryConfig {
    /// The value of `--agent-command`. It answers every call, even for agents that specify a back end.
    pub agent_command: Option<String>,
    /// The back end for agents that do not specify one, from `--backend` or else the configuration.
    pub backend: Option<String>,
    pub backends: BTreeMap<String, BackendSettings>,
    pub prices: BTreeMap<String, Price>,
}

/// The back ends of a run. Creating a registry starts no process and reads no file.
pub struct Registry {
    pub(crate) directory: PathBuf,
    backends: Vec<Backend>,
    /// Whether `--agent-command` was given, in which case the last back end answers every call.
    overridden: bool,
    named: Option<String>,
    found: OnceLock<Option<BackendKind>>,
    prices: BTreeMap<String, Price>,
    mcp_servers: BTreeMap<String, McpServer>,
    redactor: OnceLock<Arc<Redactor>>,
}

impl Registry {
    /// Creates a registry for runs in the working directory of this process.
    pub fn new(config: RegistryConfig) -> Self {
        Self::in_directory(config, std::env::current_dir().unwrap_or_else(|_| ".".into()))
    }

    /// Creates a registry for runs in `directory`, where it looks for hooks and resolves relative program paths.
    pub fn in_directory(config: RegistryConfig, directory: PathBuf) -> Self {
        let create = |name: &str, mut settings: BackendSettings| {
            settings.directory.get_or_insert_with(|| directory.clone());
            Backend::new(name, settings)
        };
        let RegistryConfig { agent_command, backend, backends: mut configured, prices } = config;
        let built_in = BackendKind::all().filter(|kind| *kind != BackendKind::Command).map(BackendKind::name);
        let mut backends: Vec<_> =
            built_in.map(|name| create(name, configured.remove(name).unwrap_or_default())).collect();
        backends.extend(configured.into_iter().map(|(name, settings)| create(&name, settings)));
        let overridden = agent_command.is_some();
        if overridden {
            backends.push(create("command", BackendSettings { command: agent_command, ..BackendSettings::default() }));
        }
        Self {
            directory,
            backends,
            overridden,
            named: backend,
            found: OnceLock::new(),
            prices,
            mcp_servers: BTreeMap::new(),
            redactor: OnceLock::new(),
        }
    }

    /// Returns the built-in back ends, followed by the configured ones.
    pub fn backends(&self) -> &[Backend] {
        &self.backends
    }

    /// Returns the back end for agents that do not specify one.
    pub fn default_backend(&self) -> Result<&Backend, SetupError> {
        let on_path = || BackendKind::PROGRAMS.into_iter().find(|kind| find_program(kind.name()).is_some());
        match &self.named {
            _ if self.overridden => self.backend("command"),
            Some(name) => self.backend(name),
            None => self.backend(self.found.get_or_init(on_path).ok_or(SetupError::NoneFound)?.name()),
        }
    }

    /// Returns whether the default back end is simply the first one found on `PATH`, which the user should be told.
    pub fn default_is_detected(&self) -> bool {
        !self.overridden && self.named.is_none()
    }

    pub fn backend_for(&self, agent: &Agent) -> Result<&Backend, SetupError> {
        agent.backend.as_ref().map_or_else(|| self.default_backend(), |name| self.backend(name))
    }

    fn backend(&self, name: &str) -> Result<&Backend, SetupError> {
        self.backends.iter().rfind(|backend| self.overridden || backend.name == name).ok_or_else(|| {
            let known: Vec<_> = self.backends.iter().map(|backend| backend.name.as_str()).collect();
            SetupError::Unknown { name: name.into(), known: known.join(", ") }
        })
    }

    /// Defines the MCP servers that agents can name.
    pub fn with_mcp_servers(self, mcp_servers: BTreeMap<String, McpServer>) -> Self {
        Self { mcp_servers, ..self }
    }

    pub(crate) fn mcp_server(&self, name: &str) -> Option<&McpServer> {
        self.mcp_servers.get(name)
    }

    /// Returns the agent's MCP servers, after checking that they exist and that the back end can pass them on.
    pub(crate) fn servers_for<'a>(
        &'a self,
        agent: &'a Agent,
        backend: &Backend,
    ) -> Result<Vec<GrantedServer<'a>>, SetupError> {
        let servers = mcp::grant(agent, &self.mcp_servers, &backend.settings)?;
        match servers.iter().find_map(|server| backend.adapter.mcp_mismatch(agent, server)) {
            Some(reason) => Err(SetupError::UnsupportedTools {
                backend: backend.name.clone(),
                agent: agent.name.to_string(),
                reason: reason.into(),
            }),
            None => Ok(servers),
        }
    }

    /// Makes the registry share the redactor of a run, so that each replacement is reported only once.
    pub fn with_redactor(self, redactor: Arc<Redactor>) -> Self {
        Self { redactor: redactor.into(), ..self }
    }

    /// Returns the redactor that every response has passed through.
    pub fn redactor(&self) -> &Redactor {
        let settings = self.backends.iter().map(|backend| &backend.settings);
        self.redactor.get_or_init(|| Redactor::of_environment(settings, self.mcp_servers.values()).into())
    }

    /// Returns the price for exactly this name, or else for another spelling of the same model.
    pub(crate) fn price(&self, model: &str) -> Option<&Price> {
        let same = |listed: &str| Model::parse(listed).name == Model::parse(model).name;
        self.prices.get(model).or_else(|| self.prices.iter().find(|(listed, _)| same(listed)).map(|(_, price)| price))
    }
}
