//! Digests what answers a call: the back end, its program, the model, the MCP servers, and the files from which the
//! program takes instructions and settings by itself.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Backend, BackendKind, Call, Registry, SetupError};

/// A file that is larger than this, such as a compiled program, is told apart by its size and its time.
const MAX_READ_BYTES: u64 = 1 << 20;

/// The variables with which a program's user moves its folder of settings.
const FOLDER_VARIABLES: [&str; 3] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCODE_CONFIG_DIR"];

impl Registry {
    /// Returns a digest that changes if the same call would go to another back end, model or configuration.
    pub fn fingerprint(&self, call: &Call) -> Result<blake3::Hash, SetupError> {
        let backend = self.backend_for(call.agent())?;
        let servers = Vec::from_iter(call.agent().mcp_servers().into_iter().map(|name| self.mcp_server(name)));
        let model = backend.model(call.model.as_deref())?;
        let files = [programs(backend), own_files(backend, &call.directory)].map(|paths| {
            Vec::from_iter(paths.iter().filter_map(|path| Some((path.file_name()?.to_owned(), file_digest(path)?))))
        });
        let parts = (&backend.name, &backend.settings, model, servers, model_variables(), files);
        Ok(blake3::hash(format!("{parts:?}").as_bytes()))
    }
}

/// Returns the variables that choose a program's default model or its server, such as `ANTHROPIC_MODEL`.
fn model_variables() -> BTreeMap<String, String> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(name, _)| name.ends_with("MODEL") || name.ends_with("_BASE_URL")).collect()
}

/// Returns the back end's program, and its first argument, which may be a script.
fn programs(backend: &Backend) -> Vec<PathBuf> {
    let settings = &backend.settings;
    let mut words = shlex::Shlex::new(settings.command.as_deref().unwrap_or(backend.kind.name()));
    let program = words.next().and_then(|name| settings.find_program(&name));
    let script = words.next().zip(settings.directory.as_ref()).map(|(name, directory)| directory.join(name));
    program.into_iter().chain(script).collect()
}

/// Returns the paths at which the program looks for instructions and settings.
fn own_files(backend: &Backend, directory: &Path) -> Vec<PathBuf> {
    let (folder, names): (_, &[_]) = match backend.kind {
        BackendKind::Claude => (".claude", &["CLAUDE.md", "CLAUDE.local.md", "settings.json", "settings.local.json"]),
        BackendKind::Codex => (".codex", &["AGENTS.md", "AGENTS.override.md", "config.toml"]),
        BackendKind::Gemini => (".gemini", &["GEMINI.md", "settings.json"]),
        BackendKind::Opencode => (".config/opencode", &["AGENTS.md", "CLAUDE.md", "opencode.json", "opencode.jsonc"]),
        BackendKind::Octomind | BackendKind::Hotl | BackendKind::Acp => ("", &["AGENTS.md"]),
        BackendKind::Openai | BackendKind::Command => return Vec::new(),
    };
    let settings = &backend.settings;
    let above = directory.ancestors().flat_map(|above| [above.to_owned(), above.join(folder)]);
    let moved = FOLDER_VARIABLES.into_iter().filter_map(|name| settings.variable(name)).map(PathBuf::from);
    let folders = above.chain(settings.home().map(|home| home.join(folder))).chain(moved);
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
}

/// Returns `None` if the path is not a file.
fn file_digest(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let content = (metadata.len() <= MAX_READ_BYTES).then(|| fs::read(path).ok()).flatten();
    Some(match content {
        Some(content) => blake3::hash(&content).to_string(),
        None => format!("{} {:?}", metadata.len(), metadata.modified().ok()),
    })
}
