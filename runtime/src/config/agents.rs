//! Resolves agents by layering their definitions. From lowest to highest precedence, the layers are the built-in agent,
//! the user's agent file, the project's agent file, the user's configuration and the project's configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use planc_compiler::{BUILT_IN_AGENTS, built_in_agent};
use planc_vm::{Agent, Text, Tools};

use crate::config::agent_file::{self, AgentFile};
use crate::config::error::FileError;
use crate::config::project::AgentIndex;
use crate::config::{Project, files};

const PROJECT_DIRS: [&str; 3] = [".planc/agents", ".claude/agents", ".oceancode/agents"];
const USER_DIRS: [&str; 5] = ["planc/agents", ".claude/agents", ".oceancode/agents", "oceancode/agents", "hotl/agents"];

/// The files that define one agent.
pub struct AgentFiles {
    pub project: Option<PathBuf>,
    user: Option<PathBuf>,
}

impl Project {
    /// Returns an agent as the origin of the plan at `from` defines it, or `None` if no definition there applies.
    pub(super) fn origin_agent(&self, from: &str, name: &str) -> Result<Option<Agent>, FileError> {
        let Some(origin) = self.origin(from)? else { return Ok(None) };
        let files = origin.agent_files(name);
        let is_defined = files.project.is_some() || origin.project_config.agents.contains_key(name);
        if is_defined && origin.applies_own_layers(name, &files) { origin.layered_agent(name, self) } else { Ok(None) }
    }

    /// `running` is the project that runs the agent, whose MCP servers it gets.
    pub(super) fn layered_agent(&self, name: &str, running: &Self) -> Result<Option<Agent>, FileError> {
        let files = self.agent_files(name);
        let applies_project_layers = self.applies_own_layers(name, &files);
        let mut agent = built_in_agent(name);
        for path in files.user.iter().chain(files.project.iter().filter(|_| applies_project_layers)) {
            let definition = self.agent_file(path, running).definition?;
            let below = agent.unwrap_or_else(|| Agent::new(name, Tools::ALL));
            agent = Some(definition.apply_to(below, &|server| running.server_is_read_only(server)));
        }
        for settings in self
            .user_config
            .agents
            .get(name)
            .into_iter()
            .chain(self.project_config.agents.get(name).filter(|_| applies_project_layers))
        {
            agent = Some(settings.clone().apply_to(agent.unwrap_or_else(|| Agent::undefined(name))));
        }
        Ok(agent)
    }

    fn applies_own_layers(&self, name: &str, files: &AgentFiles) -> bool {
        !self.overrides_known_agent(name, files) || self.is_trusted()
    }

    /// Returns whether the project overrides an agent that is built in or defined by the user. Such an override needs
    /// trust.
    pub(super) fn overrides_known_agent(&self, name: &str, files: &AgentFiles) -> bool {
        let is_known = built_in_agent(name).is_some()
            || files.user.is_some()
            || self.user_config.agents.get(name).is_some_and(|agent| agent.tools.is_some());
        is_known && (files.project.is_some() || self.project_config.agents.contains_key(name))
    }

    /// Finds the files that define an agent. A file's `name` may differ from its stem, so the directories are scanned.
    pub(super) fn agent_files(&self, name: &str) -> AgentFiles {
        let by_name = |folders: Vec<PathBuf>| {
            let mut paths = folders.into_iter().map(|folder| folder.join(format!("{name}.md")));
            files::is_plain_file_name(name).then(|| paths.find(|path| files::is_markdown(path)))?
        };
        let files = AgentFiles {
            project: by_name(self.project_agent_dirs()),
            user: by_name(self.directories.user_folders(&USER_DIRS)),
        };
        let index = self.index();
        AgentFiles {
            project: files.project.or_else(|| index.project.get(name).cloned()),
            user: files.user.or_else(|| index.user.get(name).cloned()),
        }
    }

    pub(super) fn all_agent_names(&self) -> Vec<Text> {
        let built_in = BUILT_IN_AGENTS.iter().map(|(name, _)| Text::from(*name));
        let defined = [&self.index().project, &self.index().user].into_iter().flat_map(BTreeMap::keys);
        built_in
            .chain(defined.chain(self.project_config.agents.keys()).chain(self.user_config.agents.keys()).cloned())
            .collect()
    }

    /// Excludes the user's directories, because `.claude/agents` belongs to the user when planc runs in the home
    /// directory.
    fn project_agent_dirs(&self) -> Vec<PathBuf> {
        let user = self.directories.user_folders(&USER_DIRS);
        self.definition_folders(&PROJECT_DIRS, &["agents"])
            .into_iter()
            .filter(|folder| !user.contains(folder))
            .collect()
    }

    fn index(&self) -> &AgentIndex {
        let scan = |folders: Vec<PathBuf>| {
            let mut index = BTreeMap::new();
            for path in folders.iter().flat_map(|folder| files::walk(folder)).filter(|path| files::is_markdown(path)) {
                let stem = path.file_stem().map(|stem| Text::from(stem.to_string_lossy()));
                for name in self.agent_file(&path, self).name.into_iter().chain(stem) {
                    index.entry(name).or_insert_with(|| path.clone());
                }
            }
            index
        };
        self.agent_files.get_or_init(|| AgentIndex {
            project: scan(self.project_agent_dirs()),
            user: scan(self.directories.user_folders(&USER_DIRS)),
        })
    }

    fn agent_file(&self, path: &Path, running: &Self) -> AgentFile {
        let mut ours =
            self.project_paths(&PROJECT_DIRS[..1]).into_iter().chain(self.directories.user_folders(&USER_DIRS[..1]));
        let is_foreign = !ours.any(|folder| path.starts_with(folder));
        agent_file::read(path, &running.display_path(path), is_foreign, &|server| running.server_is_read_only(server))
    }

    fn server_is_read_only(&self, name: &str) -> Option<bool> {
        self.mcp_server(name).map(|server| server.read_only)
    }
}
