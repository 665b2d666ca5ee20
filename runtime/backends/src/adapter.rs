//! Defines the interface between the registry and the adapters.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Mutex;

use planc_vm::{Agent, Tools};
use serde_json::Value;

use crate::error::{MissingRequirement, ModelError};
use crate::mcp::GrantedServer;
use crate::price::ReportedUsage;
use crate::tools::ToolKind;
use crate::{Activity, BackendSettings, Call, CallContext, Capabilities, Failure};

pub const NO_MCP: &str = "planc has no way to give it an MCP server";

pub type ReportFuture<'a> = Pin<Box<dyn Future<Output = TurnReport> + Send + 'a>>;

/// Implements one back end protocol. An adapter keeps no session state, which arrives in the [`Turn`] instead.
pub trait Adapter: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// Checks for what every call needs, such as a program or an API key.
    fn missing_requirement(&self, settings: &BackendSettings) -> Option<MissingRequirement>;

    /// Translates a model name into this back end's spelling.
    fn model(&self, name: &str, settings: &BackendSettings) -> Result<String, ModelError>;

    /// Returns the reason why the back end cannot give this agent exactly its tools, if there is one.
    fn tools_mismatch(&self, _agent: &Agent) -> Option<ToolsMismatch> {
        None
    }

    /// Returns the reason why the back end cannot give this agent this MCP server, if there is one.
    fn mcp_mismatch(&self, _agent: &Agent, _server: &GrantedServer<'_>) -> Option<&'static str> {
        Some(NO_MCP)
    }

    /// Returns whether planc can see that the agent is at work before it replies.
    fn shows_activity(&self) -> bool {
        true
    }

    /// Returns the reason why this agent cannot read `RUN_DIR` although it has `read`, if there is one.
    fn run_dir_mismatch(&self, _agent: &Agent) -> Option<&'static str> {
        None
    }

    /// Finds a project file whose hooks the program would run and cannot be told to skip.
    fn unavoidable_hooks(&self, _directory: &Path) -> Option<PathBuf> {
        None
    }

    /// Finds a project file with restrictions that the program loads only together with hooks.
    fn inseparable_rules(&self, _directory: &Path) -> Option<PathBuf> {
        None
    }

    /// Finds rules that would let a read-only agent write, and that the program loads together with prohibitions.
    fn mixed_rules(&self, _settings: &BackendSettings, _directory: &Path, _trusted: bool) -> Option<MixedRules> {
        None
    }

    fn answer<'a>(&'a self, turn: &'a Turn<'a>) -> ReportFuture<'a>;
}

pub struct MixedRules {
    pub allowing: PathBuf,
    pub forbidding: PathBuf,
}

pub enum ToolsMismatch {
    /// The agent would lack tools that it needs.
    Unsupported(String),
    /// The agent would have more tools than it is allowed. `accept_unenforced` permits this.
    Unenforced(&'static str),
}

/// A call that has been prepared for one back end.
pub struct Turn<'a> {
    pub call: &'a Call,
    pub context: CallContext<'a>,
    pub settings: &'a BackendSettings,
    pub message: &'a str,
    /// The model, in the back end's spelling.
    pub model: Option<&'a str>,
    /// The session to continue.
    pub session: Option<&'a str>,
    /// Whether the session has had a system prompt other than this agent's.
    pub changes_system: bool,
    /// The directory in which the run started. The call may be in a worktree instead.
    pub run_directory: &'a Path,
    pub notes: &'a Mutex<HashSet<String>>,
    /// The schema for the whole reply, if the program can constrain a model to one.
    pub schema: Option<&'a Value>,
    pub servers: &'a [GrantedServer<'a>],
    /// Receives the session's id when the agent may be using a tool, because from then on there is work to keep.
    pub on_work: &'a (dyn Fn(&str) + Sync),
}

impl Turn<'_> {
    pub fn tools(&self) -> Tools {
        self.call.agent().tools
    }

    /// Returns the message for a program that takes no system prompt. The first message of a session starts with the
    /// system prompt.
    pub fn message_with_system(&self) -> Cow<'_, str> {
        match self.call.agent().system.as_ref().filter(|_| self.session.is_none()) {
            Some(system) => format!("{}\n\n{}", system.trim_end(), self.message).into(),
            None => self.message_with_changed_system(),
        }
    }

    /// Returns the message for a program whose sessions keep their first system prompt.
    pub fn message_with_changed_system(&self) -> Cow<'_, str> {
        if !self.changes_system {
            return self.message.into();
        }
        let role = match &self.call.agent().system {
            Some(system) => {
                format!("Your role has changed. These instructions replace those of the earlier one:\n\n{system}")
            }
            None => "The instructions for your earlier role in this conversation have ended.".into(),
        };
        format!("{}\n\n{}", role.trim_end(), self.message).into()
    }

    /// Shows a note, unless the run has already shown it for this back end.
    pub fn note_once(&self, note: String) {
        if self.notes.lock().is_ok_and(|mut notes| notes.insert(note.clone())) {
            (self.context.on_activity)(Activity::Note(note));
        }
    }

    /// Returns the folders outside the working directory that the agent may read.
    pub fn read_only_folders(&self) -> impl Iterator<Item = &Path> {
        let folders = self.call.read_only_folders.iter().map(PathBuf::as_path);
        folders.filter(|folder| self.tools().read && !folder.starts_with(&self.call.directory))
    }

    /// Returns `RUN_DIR` if the call needs it and the agent has tools for files.
    pub fn run_dir(&self) -> Option<&Path> {
        self.call.run_dir.as_deref().filter(|_| self.tools().read || self.tools().changes_files())
    }

    /// Returns the home directory as the program would see it.
    pub fn home(&self) -> Option<PathBuf> {
        self.settings.home()
    }

    /// Returns an environment variable as the program would see it.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.settings.variable(name)
    }

    /// Returns whether the call must continue a copy of the session and leave the original unchanged.
    pub fn branches(&self) -> bool {
        self.session.is_some() && self.call.session.as_ref().is_some_and(|session| session.branches)
    }
}

/// What an adapter observed during one turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TurnReport {
    pub text: String,
    pub failure: Option<Failure>,
    pub session: Option<String>,
    /// Whether the session to continue did not exist.
    pub lost_session: bool,
    pub spent: ReportedUsage,
    /// Whether `spent` is the session's running total.
    pub is_total: bool,
    /// The usage of this call that `spent` leaves out. It is never a running total.
    pub spent_besides: ReportedUsage,
    /// The model that answered, if the program reports it.
    pub model: Option<String>,
    pub denied: Vec<DeniedToolUse>,
}

impl From<Failure> for TurnReport {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeniedToolUse {
    /// The tool's name and what it would have acted on.
    pub tool: String,
    /// The entry of `tools` that would permit it.
    pub needs: Option<ToolKind>,
}
