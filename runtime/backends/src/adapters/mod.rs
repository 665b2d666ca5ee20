//! Contains one adapter for each kind of back end. These programs change quickly, so unknown events and fields are
//! ignored.

mod acp;
mod claude;
mod cli;
mod codex;
mod command;
mod dotenv;
mod gemini;
mod hooks;
mod hotl;
mod json;
mod mcp;
mod octomind;
mod openai;
mod opencode;
mod own_files;
mod program;
mod project;
mod resolver;
mod stream;

use hooks::HOOKS;
pub(crate) use own_files::own_files;
pub use program::Program;
pub(crate) use project::root as project_root;

use std::path::{Path, PathBuf};

use crate::adapter::Adapter;
use crate::{BackendKind, BackendSettings};

/// Returns the files and directories in a project's folder that agent CLIs load only if the project is trusted.
pub fn hook_files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = HOOKS.iter().map(|name| folder.join(name)).filter(|path| hooks::is_present(path)).collect();
    let others: Vec<_> = claude::needing_trust(&folder.join(".claude")).filter(|path| !paths.contains(path)).collect();
    paths.extend(others);
    paths.extend(Some(folder.join(".env")).filter(|file| dotenv::needs_trust(file)));
    paths
}

pub fn for_kind(kind: BackendKind, settings: &BackendSettings) -> Box<dyn Adapter> {
    match kind {
        BackendKind::Claude => Box::new(claude::Claude::default()),
        BackendKind::Codex => Box::new(codex::Codex::default()),
        BackendKind::Gemini => Box::new(gemini::Gemini::default()),
        BackendKind::Opencode => Box::new(opencode::Opencode::default()),
        BackendKind::Octomind => Box::new(octomind::Octomind),
        BackendKind::Hotl => Box::new(hotl::Hotl),
        BackendKind::Acp => Box::new(acp::Acp),
        BackendKind::Openai => Box::new(openai::Openai::default()),
        BackendKind::Command => Box::new(command::Command::new(settings)),
    }
}
