//! Finds the project files that configure an agent CLI and can make it run commands.

use std::path::{Path, PathBuf};

/// The files and directories from which agent CLIs load hooks, servers, plugins and permissions.
pub const HOOKS: [&str; 14] = [
    ".agents/guardrails.toml",
    ".agents/plugins",
    ".agents/tools",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".mcp.json",
    ".codex",
    ".gemini",
    "opencode.json",
    "opencode.jsonc",
    ".opencode",
    ".hotl",
    ".octomind",
];

/// Returns those of `names` that are present in `directory` or its ancestors. The home directory is skipped, because its
/// files are the user's own.
pub fn files<'a>(directory: &'a Path, names: &'a [&str]) -> impl Iterator<Item = PathBuf> + 'a {
    let home = std::env::home_dir();
    let folders = directory.ancestors().filter(move |folder| Some(*folder) != home.as_deref());
    folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).filter(|path| is_present(path))
}

/// Returns whether there is anything to load at a path. Codex's sandbox can leave an empty `.codex` behind.
pub fn is_present(path: &Path) -> bool {
    path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
