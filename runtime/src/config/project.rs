//! Opens a project and combines its configuration with the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use planc_backends::{BackendSettings, McpServer, Price};
use planc_vm::{Limits, Text};

use crate::config::directories::Directories;
use crate::config::error::ConfigError;
use crate::config::plans::PlanIndex;
use crate::config::settings::{self, Config};

/// Controls which of the project's own settings take effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TrustMode {
    /// Settings that need trust take effect if `planc trust` has accepted their current content.
    #[default]
    AsRecorded,
    /// All settings take effect, as with `--trust`.
    Trusted,
    /// The project's configuration, libraries, agents and skills are not read, as with `--no-project`.
    Ignored,
}

/// The project that contains the working directory, with its own and the user's configuration.
pub struct Project {
    pub(super) directories: Directories,
    pub(super) root: PathBuf,
    pub(super) trust_mode: TrustMode,
    pub(super) user_config: Config,
    pub(super) project_config: Config,
    pub(super) agent_files: OnceLock<AgentIndex>,
    pub(super) plan_files: PlanIndex,
    pub(super) trusted: OnceLock<bool>,
    /// Maps the canonical path of each loaded plan to the path that messages show for it.
    pub(super) shown: Mutex<BTreeMap<PathBuf, Text>>,
    /// The libraries and other projects that have been opened, by their root and by whether they are libraries.
    pub(super) origins: Mutex<BTreeMap<(PathBuf, bool), Arc<Project>>>,
    /// This is present if the project was opened as a library.
    pub(super) library: Option<Library>,
}

pub(super) struct Library {
    pub name: Text,
    pub owner: LibraryOwner,
}

/// Whose configuration names a library, and therefore whose trust it needs.
#[derive(Clone)]
pub(super) enum LibraryOwner {
    User,
    /// The project that runs the plan.
    Project,
    /// Another project, or a library.
    Origin(Arc<Project>),
}

/// Maps both the file stem and the front matter `name` of every agent file to its path.
pub struct AgentIndex {
    pub project: BTreeMap<Text, PathBuf>,
    pub user: BTreeMap<Text, PathBuf>,
}

impl Project {
    /// Finds the project around `directories.directory` and reads its configuration and the user's.
    pub fn open(directories: Directories, trust_mode: TrustMode) -> Result<Self, Box<ConfigError>> {
        Self::unconfigured(directories, trust_mode).configured()
    }

    pub(super) fn configured(self) -> Result<Self, Box<ConfigError>> {
        let user_file = self.directories.user_file("planc/config.toml");
        let project_file = (self.trust_mode != TrustMode::Ignored).then(|| self.root.join("planc.toml"));
        let shown = |path: &Path| self.display_path(path);
        let (user_config, project_config) =
            settings::read(user_file.as_deref(), project_file.as_deref(), &self.root, &self.directories, shown)?;
        Ok(Self { user_config, project_config, ..self })
    }

    /// Returns the project without its configuration files, so that an editor keeps working while one of them is
    /// invalid.
    pub fn unconfigured(directories: Directories, trust_mode: TrustMode) -> Self {
        let root = directories.find_root(&directories.directory).unwrap_or(&directories.directory).to_owned();

        Self {
            directories,
            root,
            trust_mode,
            user_config: Config::default(),
            project_config: Config::default(),
            agent_files: OnceLock::new(),
            plan_files: PlanIndex::default(),
            trusted: OnceLock::new(),
            shown: Mutex::default(),
            origins: Mutex::default(),
            library: None,
        }
    }

    /// Returns the nearest directory that contains `planc.toml`, `.planc`, `.oceancode` or `.git`, or else the working
    /// directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn directories(&self) -> &Directories {
        &self.directories
    }

    /// Returns the back end for agents that do not specify one.
    pub fn backend(&self) -> Option<Text> {
        self.setting(|config| &config.backend)
    }

    /// Returns the model for agents that do not specify one.
    pub fn model(&self) -> Option<Text> {
        self.setting(|config| &config.model)
    }

    pub fn test_command(&self) -> Option<Text> {
        self.setting(|config| &config.test_command)
    }

    /// Returns `save_dir` as written in the configuration, so it may be relative.
    pub fn save_dir(&self) -> Option<PathBuf> {
        self.setting(|config| &config.save_dir)
    }

    /// Returns the plans that `planc mcp` runs without asking. Only the user's configuration can list them.
    pub fn mcp_allow(&self) -> &[Text] {
        &self.user_config.mcp_allow
    }

    /// Returns the configured limits. A plan can lower them, and a flag can replace them.
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            concurrency: self.setting(|config| &config.concurrency).unwrap_or(default.concurrency),
            max_agents: self.setting(|config| &config.max_agents).unwrap_or(default.max_agents),
            ..default
        }
    }

    /// Returns the user's back ends, merged with the project's if the project is trusted.
    pub fn backends(&self) -> BTreeMap<String, BackendSettings> {
        let mut backends = self.user_config.backends.clone();
        for (name, overrides) in self.project_config.backends.iter().filter(|_| self.is_trusted()) {
            let user = backends.remove(name).unwrap_or_default();
            backends.insert(name.clone(), settings::merge_backend(user, overrides.clone()));
        }
        backends
    }

    /// Returns the user's MCP servers. Those of a trusted project are added, and replace any with the same name.
    pub fn mcp_servers(&self) -> BTreeMap<String, McpServer> {
        let mut servers = self.user_config.mcp_servers.clone();
        servers.extend(self.project_config.mcp_servers.clone().into_iter().filter(|_| self.is_trusted()));
        servers
    }

    /// Finds a server's definition without regard to trust, which a run checks before it uses a project's server.
    pub(super) fn mcp_server(&self, name: &str) -> Option<&McpServer> {
        self.project_config.mcp_servers.get(name).or(self.user_config.mcp_servers.get(name))
    }

    pub fn prices(&self) -> BTreeMap<String, Price> {
        self.user_config
            .prices
            .iter()
            .chain(&self.project_config.prices)
            .map(|(model, price)| (model.clone(), *price))
            .collect()
    }

    fn setting<T: Clone>(&self, pick: impl Fn(&Config) -> &Option<T>) -> Option<T> {
        pick(&self.project_config).as_ref().or(pick(&self.user_config).as_ref()).cloned()
    }

    /// Resolves paths against the project root. The result is empty if the project is ignored.
    pub(super) fn project_paths(&self, folders: &[&str]) -> Vec<PathBuf> {
        folders.iter().filter(|_| self.trust_mode != TrustMode::Ignored).map(|folder| self.root.join(folder)).collect()
    }

    /// Like [`Self::project_paths`], followed by the folders that only a library has.
    pub(super) fn definition_folders(&self, folders: &[&str], in_library: &[&str]) -> Vec<PathBuf> {
        self.project_paths(&[folders, if self.library.is_some() { in_library } else { &[] }].concat())
    }

    /// Formats a path for messages. A path inside the project is shown relative to the working directory.
    pub fn display_path(&self, path: &Path) -> String {
        let around = self.directories.directory.ancestors().take_while(|folder| folder.starts_with(&self.root));
        let short = around.enumerate().find_map(|(up, folder)| {
            Some(std::iter::repeat_n("..", up).collect::<PathBuf>().join(path.strip_prefix(folder).ok()?))
        });
        short.as_deref().unwrap_or(path).display().to_string()
    }
}
