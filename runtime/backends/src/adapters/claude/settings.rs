//! Decides which of a project's files Claude Code may load, and passes on the restrictions of those that it does not.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::adapter::Turn;
use crate::adapters::json::LenientJson;
use crate::adapters::{hooks, project};

const SETTINGS_FILES: [&str; 2] = ["settings.json", "settings.local.json"];

/// The entries of `.claude` that Claude Code does not execute. It runs `hooks` only if a settings file says so.
const PASSIVE_ENTRIES: [&str; 10] = [
    ".cc-writes",
    ".DS_Store",
    ".gitignore",
    "agent-memory",
    "agent-memory-local",
    "hooks",
    "output-styles",
    "plans",
    "rules",
    "worktrees",
];

/// The settings that neither run anything nor change what an agent may do.
const PASSIVE_SETTINGS: [&str; 6] =
    ["$schema", "attribution", "includeCoAuthoredBy", "language", "model", "outputStyle"];

/// The keys with which the front matter of a skill, a command or a sub-agent runs programs or skips permission checks.
const ACTIVE_KEYS: [&str; 3] = ["hooks", "mcpServers", "permissionMode"];

/// Returns the entries of a `.claude` folder that can run something or widen permissions. An unknown entry is one.
pub fn needing_trust(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    project::entries(folder).into_iter().filter(|path| match project::name_of(path) {
        name if SETTINGS_FILES.contains(&name) => !project::read_json(path).is_some_and(only_restricts),
        "agents" | "commands" | "skills" => project::files_below(path).iter().any(|file| is_active(file)),
        name => !PASSIVE_ENTRIES.contains(&name) && !name.ends_with(".md"),
    })
}

fn only_restricts(settings: Value) -> bool {
    let Value::Object(settings) = settings else { return false };
    settings.iter().all(|(key, value)| match key.as_str() {
        "permissions" => value.as_object().is_some_and(|rules| {
            rules.iter().all(|(kind, list)| kind == "deny" || kind == "ask" || *list == json!([]))
        }),
        "sandbox" => *value == json!({"enabled": true}),
        key => PASSIVE_SETTINGS.contains(&key),
    })
}

fn is_active(file: &Path) -> bool {
    let has_active_key = |text: String| {
        let front_matter = text.trim_start().strip_prefix("---").and_then(|rest| rest.split("\n---").next());
        // A YAML escape could spell any key.
        front_matter.is_some_and(|keys| ACTIVE_KEYS.iter().chain(&["\\x", "\\u", "\\U"]).any(|key| keys.contains(key)))
    };
    let name = project::name_of(file).to_lowercase();
    name == "plugin.json" || (name.ends_with(".md") && project::read(file).is_none_or(has_active_key))
}

/// Returns the files because of which Claude Code must not load the project.
pub fn untrusted_files(turn: &Turn<'_>) -> Vec<PathBuf> {
    if turn.call.trusted {
        return Vec::new();
    }
    let directory = &turn.call.directory;
    // In a linked worktree, the local settings may come from the main checkout.
    let shared = project::git_directories(project::root(directory)).into_iter().nth(1);
    let main_checkout = shared.and_then(|shared| Some(shared.parent()?.join(".claude")));
    hooks::files(directory, &[".claude"]).chain(main_checkout).flat_map(|folder| needing_trust(&folder)).collect()
}

/// Returns the instructions that Claude Code would have loaded from the project.
pub fn instructions(directory: &Path) -> Option<String> {
    let files = project::folders(directory).into_iter().flat_map(|folder| {
        let mut files = vec![folder.join("CLAUDE.md"), folder.join(".claude/CLAUDE.md")];
        if !files.iter().any(|file| file.exists()) {
            files.push(folder.join("AGENTS.md"));
        }
        let rules = project::files_below(&folder.join(".claude/rules"));
        files.extend(rules.into_iter().filter(|file| project::name_of(file).ends_with(".md")));
        files.push(folder.join("CLAUDE.local.md"));
        files
    });
    let text = project::instructions(files, project::root(directory), true)?;
    Some(text + "\n\nA subfolder may have a CLAUDE.md of its own. Read it before you work on the files there.")
}

/// Returns the settings to add to the user's. They always hold the project's restrictions, because Claude Code looks
/// for them only in its working directory.
pub fn additional(turn: &Turn<'_>, ignores_project: bool) -> Value {
    let (directory, tools) = (&turn.call.directory, turn.tools());
    let root = project::root(directory);
    let directories = [
        (root != directory).then(|| root.to_owned()),
        tools.shell.then(std::env::temp_dir),
        turn.run_dir().map(Path::to_owned),
    ];
    let directories: Vec<_> = directories.iter().flatten().map(|directory| directory.to_string_lossy()).collect();
    let mut settings = json!({"permissions": {"additionalDirectories": directories}});
    let readable = turn.read_only_folders().map(|folder| format!("Read({}/**)", absolute_pattern(folder)));
    settings["permissions"]["allow"] = readable.collect();
    for (folder, base) in project::restricting_folders(turn) {
        if folder == directory && !ignores_project {
            continue;
        }
        for file in SETTINGS_FILES {
            let Some(own) = project::read_json::<Value>(&folder.join(".claude").join(file)) else { continue };
            add_restrictions(&mut settings, &own, &base);
        }
    }
    settings
}

fn add_restrictions(settings: &mut Value, own: &Value, base: &Path) {
    let extend = |list: &mut Value, more: Vec<String>| {
        *list = list.items().iter().cloned().chain(more.into_iter().map(Value::from)).collect();
    };
    let texts = |list: &Value| list.items().iter().filter_map(Value::as_str).map(String::from).collect::<Vec<_>>();
    for kind in ["deny", "ask"] {
        let rules = texts(&own["permissions"][kind]).iter().flat_map(|rule| anchored(rule, base)).collect();
        extend(&mut settings["permissions"][kind], rules);
    }
    let sandbox = &own["sandbox"];
    for (key, strict) in [("enabled", true), ("failIfUnavailable", true), ("allowUnsandboxedCommands", false)] {
        if sandbox[key] == strict {
            settings["sandbox"][key] = strict.into();
        }
    }
    for (group, key) in [("filesystem", "denyRead"), ("filesystem", "denyWrite"), ("network", "deniedDomains")] {
        let absolute = |entry: String| match group {
            "filesystem" if !entry.starts_with('~') => base.join(entry).to_string_lossy().into(),
            _ => entry,
        };
        if sandbox[group][key].is_array() {
            extend(
                &mut settings["sandbox"][group][key],
                texts(&sandbox[group][key]).into_iter().map(absolute).collect(),
            );
        }
    }
}

/// Rewrites a rule on a relative path so that it names the same files from any directory and any settings file.
fn anchored(rule: &str, base: &Path) -> Vec<String> {
    let parts = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
    let is_relative = |&(tool, path): &(&str, &str)| {
        ["Read", "Edit", "Write"].contains(&tool) && !path.starts_with("//") && !path.starts_with('~')
    };
    let Some((tool, path)) = parts.filter(is_relative) else { return vec![rule.into()] };
    let base = absolute_pattern(base);
    match path.strip_prefix('/') {
        Some(path) => vec![format!("{tool}({base}/{path})")],
        None => vec![rule.into(), format!("{tool}({base}/**/{})", path.trim_start_matches("./"))],
    }
}

fn absolute_pattern(folder: &Path) -> String {
    let escape = |character| "[]*?".contains(character).then_some('\\').into_iter().chain([character]);
    "//".chars().chain(folder.to_string_lossy().trim_matches('/').chars().flat_map(escape)).collect()
}
