//! Decides whether the user trusts a project. Settings that can run code or change agents take effect only after the
//! user has reviewed and accepted them, so a freshly cloned repository is untrusted.
//!
//! A project's trust record lists the hash of each accepted item, so any change has to be accepted again. The hash
//! covers the item's description: rewording a description revokes the trust that users have recorded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use planc_backends::{BackendKind, BackendSettings, McpServer, hook_files};
use planc_compiler::Sources;
use planc_vm::Agent;

use crate::config::project::LibraryOwner;
use crate::config::{ConfigError, Directories, Pipe, Project, TrustMode, files, libraries};

/// The first line of a record.
const FORMAT: &str = "planc trust 1";

/// One item that takes effect when the project is trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The text that the user reviews. It contains text from the project, so escape it before printing.
    pub description: String,
    /// Whether the item's current content has been accepted.
    pub accepted: bool,
    hash: String,
}

/// How the back end for a run's calls is selected.
#[derive(Clone, Copy, Debug)]
pub enum BackendSelection<'a> {
    /// `--agent-command` answers every call.
    Command,
    /// `--backend` names the back end for agents that do not specify one.
    Named(&'a str),
    /// Each agent uses its own back end, or else the configured default.
    Configured,
}

/// The reason why the trust check stops a run from starting.
#[derive(Debug, thiserror::Error)]
pub enum TrustRefusal {
    #[error(
        "this run would use {0}, which the project defines, but the project is not trusted in its current state; \
         run `planc trust` to review and accept it, or pass `--no-project` to ignore it"
    )]
    Untrusted(String),
    #[error(
        "this run would use the library `{library}`, which the project in {project} defines, but that project is not \
         trusted in its current state; run `planc trust` there to review and accept it"
    )]
    UntrustedElsewhere { library: String, project: String },
    #[error("the project's pipes have errors")]
    InvalidPipes(Box<ConfigError>),
}

#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error("there is no home directory in which to record trust; set PLANC_HOME")]
    NoHomeDir,
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

impl Project {
    /// Returns whether the project's pipes, back ends and agent overrides apply, and whether agent CLIs may load its
    /// hooks.
    pub fn is_trusted(&self) -> bool {
        *self.trusted.get_or_init(|| match self.trust_mode {
            TrustMode::AsRecorded => {
                self.accepted_hashes().is_some() && self.grants().iter().all(|grant| grant.accepted)
            }
            trust_mode => trust_mode == TrustMode::Trusted,
        })
    }

    /// Fails if a run of these agents would need a pipe, a back end or an MCP server from an untrusted project.
    pub fn check_trust<'a>(
        &self,
        agents: impl IntoIterator<Item = &'a Agent>,
        selection: BackendSelection<'_>,
    ) -> Result<(), TrustRefusal> {
        let pipes = self.project_pipes().map_err(TrustRefusal::InvalidPipes)?;
        let needed = |agent: &Agent| {
            let pipe = pipes.iter().find(|pipe| pipe.applies_to(&agent.name));
            let server =
                agent.mcp_servers().into_iter().find(|name| self.project_config.mcp_servers.contains_key(*name));
            pipe.map(|pipe| format!("the pipe `{}`", pipe.name))
                .or_else(|| server.map(|name| format!("the MCP server `{name}`")))
                .or_else(|| self.project_backend_for(agent, selection))
        };
        self.refuse_untrusted(agents.into_iter().find_map(needed))
    }

    /// Fails if one of a plan's files lies in a library that an untrusted project defines.
    pub fn check_library_trust(&self, sources: &Sources) -> Result<(), TrustRefusal> {
        let origins = sources.iter().filter_map(|(_, source)| self.origin(&source.path).ok()?);
        // Whoever works inside a library runs it as their own project.
        origins.filter(|origin| origin.root != self.root).try_for_each(|origin| self.check_origin_trust(&origin))
    }

    fn check_origin_trust(&self, origin: &Self) -> Result<(), TrustRefusal> {
        let Some(library) = &origin.library else { return Ok(()) };
        match &library.owner {
            LibraryOwner::User => Ok(()),
            LibraryOwner::Project => self.refuse_untrusted(Some(format!("the library `{}`", library.name))),
            LibraryOwner::Origin(owner) if owner.is_trusted() => self.check_origin_trust(owner),
            LibraryOwner::Origin(owner) => Err(TrustRefusal::UntrustedElsewhere {
                library: library.name.to_string(),
                project: self.display_path(&owner.root),
            }),
        }
    }

    /// Fails if a worker's default back end comes from an untrusted project. Pipes are not checked, because the run
    /// applies them.
    pub fn check_worker_trust(&self, selection: BackendSelection<'_>) -> Result<(), TrustRefusal> {
        self.refuse_untrusted(self.project_backend_for(&Agent::undefined(""), selection))
    }

    fn project_backend_for(&self, agent: &Agent, selection: BackendSelection<'_>) -> Option<String> {
        let default = self.backend();
        let is_chosen = |name: &str| match (selection, agent.backend.as_ref().or(default.as_ref())) {
            (BackendSelection::Command, _) => false,
            (BackendSelection::Named(default), _) => agent.backend.as_deref().unwrap_or(default) == name,
            (BackendSelection::Configured, Some(chosen)) => **chosen == *name,
            (BackendSelection::Configured, None) => BackendKind::PROGRAMS.iter().any(|kind| kind.name() == name),
        };
        Some(format!("the back end `{}`", self.project_config.backends.keys().find(|name| is_chosen(name))?))
    }

    fn refuse_untrusted(&self, needed: Option<String>) -> Result<(), TrustRefusal> {
        match needed {
            Some(item) if !self.is_trusted() => Err(TrustRefusal::Untrusted(item)),
            _ => Ok(()),
        }
    }

    /// Returns a warning for each untrusted project that overrides any of these agents: this project, and those that
    /// the plan's files come from.
    pub fn ignored_overrides_warnings<'a>(
        &self,
        agents: impl IntoIterator<Item = &'a Agent>,
        sources: &Sources,
    ) -> Vec<String> {
        let names: BTreeSet<&str> = agents.into_iter().map(|agent| &*agent.name).collect();
        let own = self.ignored_overrides(&names).map(|changed| {
            format!("the project's changes to {changed} are ignored until you accept them with `planc trust`")
        });
        let origins = sources.iter().filter_map(|(_, source)| self.origin(&source.path).ok()?);
        let origins: BTreeMap<_, _> = origins.map(|origin| (self.display_path(&origin.root), origin)).collect();
        let others = origins.iter().filter_map(|(root, origin)| {
            let changed = origin.ignored_overrides(&names)?;
            Some(format!(
                "the changes to {changed} in {root} are ignored until you accept them with `planc trust` there"
            ))
        });
        own.into_iter().chain(others).collect()
    }

    /// Lists those of the agents that the project overrides, if there are any and it is not trusted.
    fn ignored_overrides(&self, names: &BTreeSet<&str>) -> Option<String> {
        let changed = names.iter().filter(|name| self.overrides_known_agent(name, &self.agent_files(name)));
        let changed: Vec<_> = changed.map(|name| format!("`{name}`")).collect();
        (!changed.is_empty() && !self.is_trusted()).then(|| changed.join(", "))
    }

    /// Returns every item in the project that needs trust.
    pub fn grants(&self) -> Vec<Grant> {
        let accepted = self.accepted_hashes().unwrap_or_default();
        // An invalid guardrails file grants nothing here, and `check_trust` refuses every run until it is fixed.
        let pipes = self.project_pipes().unwrap_or_else(|_| self.project_config.pipes.clone());
        let pipes = pipes.iter().map(|pipe| self.pipe_grant(pipe));
        let backends = self.project_config.backends.iter().map(|(name, settings)| self.backend_grant(name, settings));
        let servers = self.project_config.mcp_servers.iter().map(|(name, server)| self.server_grant(name, server));
        let libraries = self.project_config.libraries.iter().map(|(name, root)| self.library_grant(name, root));
        let names: BTreeSet<_> = self.all_agent_names().into_iter().collect();
        let agents = names.iter().filter_map(|name| self.agent_grant(name));
        let grant = |(description, content): (String, blake3::Hasher)| {
            let hash = content.finalize().to_hex().to_string();
            Grant { description, accepted: accepted.contains(&hash), hash }
        };
        pipes
            .chain(backends)
            .chain(servers)
            .chain(libraries)
            .chain(agents)
            .chain(self.hook_grants())
            .map(grant)
            .collect()
    }

    /// Records exactly these grants as accepted. The caller must have shown them to the user.
    pub fn trust(&self, grants: &[Grant]) -> Result<(), TrustError> {
        let path = self.record_path().ok_or(TrustError::NoHomeDir)?;
        let hashes: String = grants.iter().map(|grant| format!("{}\n", grant.hash)).collect();
        let text = format!("{FORMAT}\n{:?}\n{hashes}", self.root);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.map_err(|source| TrustError::Write { path, source })
    }

    /// Deletes the trust record, and returns whether there was one.
    pub fn revoke_trust(&self) -> Result<bool, TrustError> {
        let path = self.record_path().ok_or(TrustError::NoHomeDir)?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|source| TrustError::Write { path, source }),
        }
    }

    fn record_path(&self) -> Option<PathBuf> {
        let root = self.root.canonicalize().ok()?;
        let name = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
        Some(self.directories.state.as_ref()?.join("trust").join(&name[..32]))
    }

    fn accepted_hashes(&self) -> Option<BTreeSet<String>> {
        let text = fs::read_to_string(self.record_path()?).ok()?;
        let mut lines = text.lines();
        (lines.next() == Some(FORMAT)).then(|| lines.skip(1).map(str::to_owned).collect())
    }

    fn pipe_grant(&self, pipe: &Pipe) -> (String, blake3::Hasher) {
        let description = format!("the pipe `{}` runs: {}", pipe.name, pipe.command);
        let when = if pipe.first_only { "first" } else { "any" };
        let pattern = pipe.pattern.as_ref().map_or("", |pattern| pattern.as_str());
        let content =
            self.hash_content(&[&description, when, &pipe.roles.join("\n"), pattern], self.scripts(&pipe.command));
        (description, content)
    }

    fn backend_grant(&self, name: &str, settings: &BackendSettings) -> (String, blake3::Hasher) {
        let description = with_settings(
            format!("the back end `{name}`"),
            [
                ("kind", settings.kind.map(|kind| kind.name().to_owned())),
                ("command", settings.command.clone()),
                ("env", pairs(&settings.env)),
                ("url", settings.url.clone()),
                ("key_env", settings.key_env.clone()),
                ("model", settings.model.clone()),
                ("models", pairs(&settings.models)),
            ],
        );
        let content = self.hash_content(&[&description], self.scripts(settings.command.as_deref().unwrap_or_default()));
        (description, content)
    }

    fn server_grant(&self, name: &str, server: &McpServer) -> (String, blake3::Hasher) {
        let words = [&server.command].into_iter().chain(&server.args).map(String::as_str);
        let command = shlex::try_join(words).unwrap_or_default();
        let description = with_settings(
            format!("the MCP server `{name}`"),
            [
                ("command", server.url.is_none().then(|| command.clone())),
                ("env", pairs(&server.env)),
                ("url", server.url.clone()),
                ("key_env", server.key_env.clone()),
                ("read_only", Some(server.read_only.to_string())),
            ],
        );
        let content = self.hash_content(&[&description], self.scripts(&command));
        (description, content)
    }

    fn library_grant(&self, name: &str, root: &Path) -> (String, blake3::Hasher) {
        let description =
            format!("the plans, agents and skills of the library `{name}` in {}", self.relative_to_root(root));
        let content = self.hash_content(&[&description], libraries::contents(root));
        (description, content)
    }

    fn agent_grant(&self, name: &str) -> Option<(String, blake3::Hasher)> {
        let files = Some(self.agent_files(name)).filter(|files| self.overrides_known_agent(name, files))?;
        let settings = self.project_config.agents.get(name).cloned().unwrap_or_default();
        let text = |text: Option<planc_vm::Text>| text.map(|text| text.to_string());
        let description = with_settings(
            format!("a change to the agent `{name}`"),
            [
                ("file", files.project.as_deref().map(|path| self.relative_to_root(path))),
                ("tools", settings.tools.map(|tools| format!("[{}]", tools.names().collect::<Vec<_>>().join(", ")))),
                ("backend", text(settings.backend)),
                ("model", text(settings.model)),
                ("fallback_model", text(settings.fallback_model)),
                ("mcp", settings.mcp.map(|entries| format!("[{}]", entries.join(", ")))),
                ("effort", text(settings.effort)),
                ("max_turns", settings.max_turns.map(|turns| turns.to_string())),
                ("isolation", settings.isolated.map(|isolated| if isolated { "worktree" } else { "none" }.to_owned())),
                ("system", text(settings.system)),
            ],
        );
        let content = self.hash_content(&[&description], files.project);
        Some((description, content))
    }

    /// Returns whether every agent hook that applies in `directory`, which is in another checkout of this project, is
    /// also here with the same content.
    pub(crate) fn has_hooks_of(&self, directory: &Path) -> bool {
        let hashes = |project: &Self| project.hook_grants().map(|(_, content)| content.finalize()).collect::<Vec<_>>();
        let directories = Directories { directory: directory.into(), ..self.directories.clone() };
        let own = hashes(self);
        hashes(&Self::unconfigured(directories, self.trust_mode)).iter().all(|hash| own.contains(hash))
    }

    /// Covers the working directory and its ancestors up to the project root, because agent CLIs search all of them.
    fn hook_grants(&self) -> impl Iterator<Item = (String, blake3::Hasher)> {
        let folders = self.directories.directory.ancestors().take_while(|folder| folder.starts_with(&self.root));
        folders.filter(|_| self.trust_mode != TrustMode::Ignored).flat_map(hook_files).map(|path| {
            let description =
                format!("agent CLIs may load hooks, tools and settings from {}", self.relative_to_root(&path));
            let content = self.hash_content(&[&description], files::walk(&path));
            (description, content)
        })
    }

    /// Returns the project's scripts that a command mentions, so that editing a script counts as changing the command.
    fn scripts(&self, command: &str) -> Vec<PathBuf> {
        let words = shlex::split(command).unwrap_or_default().into_iter().map(PathBuf::from);
        words
            .filter(|word| word.is_relative())
            .map(|word| self.root.join(word))
            .filter(|path| is_script(path))
            .collect()
    }

    fn hash_content(&self, texts: &[&str], paths: impl IntoIterator<Item = PathBuf>) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new();
        let mut add = |bytes: &[u8]| {
            hasher.update(blake3::hash(bytes).as_bytes());
        };
        for text in texts {
            add(text.as_bytes());
        }
        for path in paths {
            add(self.relative_to_root(&path).as_bytes());
            add(&files::bytes(&path).unwrap_or_default());
        }
        hasher
    }

    fn relative_to_root(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

/// Excludes data files such as logs, which change without affecting what the command does.
fn is_script(path: &Path) -> bool {
    const DATA: [&str; 6] = ["log", "txt", "md", "json", "jsonl", "csv"];
    path.is_file()
        && !path.extension().is_some_and(|extension| DATA.iter().any(|data| extension.eq_ignore_ascii_case(data)))
}

fn pairs(pairs: &BTreeMap<String, String>) -> Option<String> {
    let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}={value}")).collect();
    (!pairs.is_empty()).then(|| pairs.join(" "))
}

fn with_settings<const N: usize>(subject: String, settings: [(&str, Option<String>); N]) -> String {
    settings
        .into_iter()
        .filter_map(|(key, value)| Some(format!("\n  {key}: {}", value?)))
        .fold(subject, |text, line| text + &line)
}
