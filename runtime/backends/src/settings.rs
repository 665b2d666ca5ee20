//! Defines the `[backends.NAME]` table of the configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::process::find_program;

/// Selects the adapter for a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendKind {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Octomind,
    Hotl,
    Acp,
    Openai,
    Command,
}

impl BackendKind {
    /// The agent CLIs, in the order in which `PATH` is searched for them. Each program has the name of its kind.
    pub const PROGRAMS: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Octomind, Self::Hotl];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::PROGRAMS.into_iter().chain([Self::Acp, Self::Openai, Self::Command])
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Octomind => "octomind",
            Self::Hotl => "hotl",
            Self::Acp => "acp",
            Self::Openai => "openai",
            Self::Command => "command",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    /// Defaults to the table's name if that is a kind, otherwise to `openai` if `url` is set, otherwise to `command`.
    pub kind: Option<BackendKind>,
    /// The program and its leading arguments. For the kind `command`, this is a shell command line.
    pub command: Option<String>,
    /// Additional arguments. They can widen permissions, so only the user's configuration may set them.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// For `openai`: the server's address, up to and including `/v1`.
    pub url: Option<String>,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    /// The model for calls that do not specify one.
    pub model: Option<String>,
    /// Maps the model names in plans to the names that this back end receives.
    pub models: BTreeMap<String, String>,
    /// Whether to run agents whose `tools` the back end cannot enforce. Only the user's configuration may set it.
    pub accept_unenforced: bool,
    /// The directory against which a relative program in `command` is resolved. It defaults to the registry's.
    #[serde(skip)]
    pub directory: Option<PathBuf>,
}

impl BackendSettings {
    /// Returns the absolute path of a program that `command` names, if it exists and is executable.
    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let is_path = Path::new(name).components().count() > 1;
        let program = match &self.directory {
            Some(directory) if is_path => directory.join(name),
            _ => name.into(),
        };
        std::path::absolute(find_program(program)?).ok()
    }

    /// Looks a variable up in `env` and then in planc's own environment. An empty value counts as unset.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.env.get(name).cloned().or_else(|| std::env::var(name).ok()).filter(|value| !value.trim().is_empty())
    }

    /// Expands a leading `~`, `$NAME` or `${NAME}` in a path. Returns `None` if the variable is not set.
    pub(crate) fn expand(&self, path: &str) -> Option<PathBuf> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let start = match first.strip_prefix('$') {
            Some(name) => self.variable(name.trim_matches(['{', '}']))?.into(),
            None if first == "~" => self.home()?,
            None => return Some(path.into()),
        };
        Some(if rest.is_empty() { start } else { start.join(rest) })
    }

    /// Returns the home directory as the program would see it.
    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir)
    }

    pub(crate) fn kind_for(&self, name: &str) -> BackendKind {
        let guess = if self.url.is_some() { BackendKind::Openai } else { BackendKind::Command };
        self.kind.or(BackendKind::named(name)).unwrap_or(guess)
    }
}
