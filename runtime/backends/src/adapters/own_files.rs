//! Finds the files from which an agent program takes instructions and settings by itself.
//!
//! The list may hold a file that the program does not load, which at worst makes a cached call run again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::json::LenientJson;
use super::project;
use crate::{BackendKind, BackendSettings};

/// Where one program looks for its files.
struct Locations {
    kind: BackendKind,
    /// The files that it reads in any folder of a project.
    files: &'static [&'static str],
    /// Its folder in a project and in the home directory.
    folder: &'static str,
    /// Its other folders, as templates for [`BackendSettings::expand`].
    other_folders: &'static [&'static str],
    /// The files and folders that it reads in its own folders, besides `files`. `{project}` stands for the path of the
    /// project's root, with a dash in place of each character that is not a letter or a digit.
    entries: &'static [&'static str],
    /// The variables that name further files.
    variables: &'static [&'static str],
    /// The JSON pointers of the settings that name further instructions.
    pointers: &'static [&'static str],
    /// Whether its instructions can import a file as `@path`.
    has_imports: bool,
}

const PROGRAMS: [Locations; 6] = [
    Locations {
        kind: BackendKind::Claude,
        files: &["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"],
        folder: ".claude",
        other_folders: &["$CLAUDE_CONFIG_DIR", "/etc/claude-code", "/Library/Application Support/ClaudeCode"],
        entries: &[
            "settings.json",
            "settings.local.json",
            "managed-settings.json",
            "rules",
            "output-styles",
            "projects/{project}/memory/MEMORY.md",
        ],
        variables: &[],
        pointers: &[],
        has_imports: true,
    },
    Locations {
        kind: BackendKind::Codex,
        files: &["AGENTS.md", "AGENTS.override.md"],
        folder: ".codex",
        other_folders: &["$CODEX_HOME", "/etc/codex"],
        entries: &["config.toml", "rules"],
        variables: &[],
        pointers: &["/model_instructions_file", "/project_doc_fallback_filenames"],
        has_imports: false,
    },
    Locations {
        kind: BackendKind::Gemini,
        files: &["GEMINI.md", ".env", ".geminiignore"],
        folder: ".gemini",
        other_folders: &["$GEMINI_CLI_HOME/.gemini", "/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
        entries: &["settings.json", "system.md", "policies"],
        variables: &["GEMINI_SYSTEM_MD", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"],
        pointers: &["/context/fileName"],
        has_imports: true,
    },
    Locations {
        kind: BackendKind::Opencode,
        files: &["AGENTS.md", "CLAUDE.md", "CONTEXT.md", "opencode.json", "opencode.jsonc"],
        folder: ".opencode",
        other_folders: &[
            "$OPENCODE_CONFIG_DIR",
            "$XDG_CONFIG_HOME/opencode",
            "~/.config/opencode",
            "~/.claude",
            "/etc/opencode",
            "/Library/Application Support/opencode",
        ],
        entries: &["config.json", "agent", "agents", "mode", "modes"],
        variables: &["OPENCODE_CONFIG"],
        pointers: &["/instructions"],
        has_imports: false,
    },
    Locations {
        kind: BackendKind::Octomind,
        files: &["AGENTS.md"],
        folder: ".octomind",
        other_folders: &["$XDG_DATA_HOME/octomind", "~/.local/share/octomind"],
        entries: &["config"],
        variables: &[],
        pointers: &[],
        has_imports: false,
    },
    Locations {
        kind: BackendKind::Hotl,
        files: &["AGENTS.md", "CLAUDE.md"],
        folder: ".hotl",
        other_folders: &["$XDG_CONFIG_HOME/hotl", "~/.config/hotl"],
        entries: &["config.toml", "system-prompt.md"],
        variables: &[],
        pointers: &[],
        has_imports: false,
    },
];

/// Returns the files that a back end's program may load if it works in `directories` and reads files in `subfolders`.
pub fn own_files(
    kind: BackendKind,
    settings: &BackendSettings,
    directories: &[&Path],
    subfolders: &BTreeSet<PathBuf>,
) -> BTreeSet<PathBuf> {
    // A command or an ACP agent may be any of the programs.
    let is_unknown = matches!(kind, BackendKind::Command | BackendKind::Acp);
    let programs = PROGRAMS.iter().filter(|program| is_unknown || program.kind == kind);
    let above = directories.iter().flat_map(|directory| directory.ancestors());
    let folders = BTreeSet::from_iter(above.chain(subfolders.iter().map(PathBuf::as_path)));
    let mut files = BTreeSet::new();
    for program in programs {
        let mut found = program.fixed_files(settings, directories, &folders);
        let named =
            Vec::from_iter(found.iter().flat_map(|file| program.named_in(file, settings, directories, &folders)));
        found.extend(named);
        if program.has_imports {
            add_imports(&mut found, settings);
        }
        files.extend(found);
    }
    files
}

impl Locations {
    /// Returns the files that exist under the names that the program always looks for.
    fn fixed_files(
        &self,
        settings: &BackendSettings,
        directories: &[&Path],
        folders: &BTreeSet<&Path>,
    ) -> BTreeSet<PathBuf> {
        let mut own_folders = BTreeSet::from_iter(folders.iter().map(|folder| folder.join(self.folder)));
        own_folders.extend(settings.home().map(|home| home.join(self.folder)));
        own_folders.extend(self.other_folders.iter().filter_map(|template| settings.expand(template)));

        let mut files =
            BTreeSet::from_iter(self.variables.iter().filter_map(|name| settings.variable(name)).map(PathBuf::from));
        files.extend(folders.iter().flat_map(|folder| self.files.iter().map(|name| folder.join(name))));
        files.retain(|file| file.is_file());
        let roots = directories.iter().map(|directory| project::root(directory).to_string_lossy());
        let projects =
            Vec::from_iter(roots.map(|root| root.replace(|character: char| !character.is_ascii_alphanumeric(), "-")));
        let names = self.files.iter().chain(self.entries);
        let names = BTreeSet::from_iter(
            names.flat_map(|name| projects.iter().map(|project| name.replace("{project}", project))),
        );
        for folder in own_folders.iter().filter(|folder| folder.is_dir()) {
            files.extend(names.iter().flat_map(|name| project::files_below(&folder.join(name))));
        }
        files
    }

    /// Returns the instructions that a file of settings names. A glob is matched only within the project.
    fn named_in(
        &self,
        file: &Path,
        settings: &BackendSettings,
        directories: &[&Path],
        folders: &BTreeSet<&Path>,
    ) -> Vec<PathBuf> {
        let content: Option<Value> = match file.extension().and_then(|extension| extension.to_str()) {
            _ if self.pointers.is_empty() => None,
            Some("json" | "jsonc") => project::read_json(file),
            Some("toml") => project::read_toml(file).and_then(|table| serde_json::to_value(table).ok()),
            _ => None,
        };
        let values = self.pointers.iter().filter_map(|pointer| content.as_ref()?.pointer(pointer));
        let mut files = Vec::new();
        for name in values.flat_map(|value| value.items().iter().chain([value])).filter_map(Value::as_str) {
            let path = settings.expand(name).unwrap_or_else(|| name.into());
            files.extend(folders.iter().copied().chain(file.parent()).map(|folder| folder.join(&path)));
            let in_project = directories.iter().flat_map(|directory| project::folders(directory));
            files
                .extend(BTreeSet::from_iter(in_project).into_iter().flat_map(|folder| project::matching(folder, name)));
        }
        files.retain(|file| file.is_file());
        files
    }
}

/// Adds the files that the Markdown files among `files` import, directly or through others.
fn add_imports(files: &mut BTreeSet<PathBuf>, settings: &BackendSettings) {
    let mut pending = Vec::from_iter(files.iter().filter(|file| project::name_of(file).ends_with(".md")).cloned());
    while let Some(file) = pending.pop() {
        let text = project::read(&file).unwrap_or_default();
        // An import in a linked file may be relative to the link or to its target.
        let real = file.canonicalize().unwrap_or_else(|_| file.clone());
        for path in project::imports(&text).filter_map(|name| settings.expand(name)) {
            let candidates = [&file, &real].map(|importer| importer.parent()?.join(&path).canonicalize().ok());
            for imported in candidates.into_iter().flatten() {
                if imported.is_file() && files.insert(imported.clone()) {
                    pending.push(imported);
                }
            }
        }
    }
}
