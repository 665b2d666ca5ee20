//! Builds the configuration that defines planc's agent in opencode.
//!
//! The last permission rule that matches wins, and an agent's rules come after the user's. The user's and the project's
//! rules are therefore repeated at the end of the agent's.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use toml::Table;

use super::layer::{Layer, Rule};
use crate::adapter::Turn;
use crate::adapters::{hooks, mcp, project};
use crate::tools::ToolNames;

pub const TOOLS: ToolNames = ToolNames {
    read: &["read", "glob", "grep", "list", "skill"],
    web: &["webfetch", "websearch"],
    edit: &["edit", "write", "apply_patch"],
    shell: &["bash"],
};

pub const AGENT: &str = "planc";
pub const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// The files that define the agent which answers when the user runs opencode.
const AGENT_FILES: [&str; 4] = ["agent/build.md", "agents/build.md", "mode/build.md", "modes/build.md"];
const MANAGED_FOLDERS: [&str; 3] =
    ["/etc/opencode", "/Library/Application Support/opencode", r"C:\ProgramData\opencode"];

/// The rules with which opencode's own agents are kept from reading secrets.
const DEFAULT_READ_RULES: [(&str, &str); 3] = [("*.env", "deny"), ("*.env.*", "deny"), ("*.env.example", "allow")];

/// A JSON object whose values are left exactly as they were written.
type RawObject = BTreeMap<String, Box<RawValue>>;

/// Returns the project's files that opencode must not load.
pub fn untrusted_files(turn: &Turn<'_>) -> Vec<PathBuf> {
    let files = hooks::files(&turn.call.directory, &["opencode.json", "opencode.jsonc", ".opencode"]);
    files.filter(|_| !turn.call.trusted).collect()
}

/// Returns whether planc passes on everything that a project's file says.
pub fn is_passed_on(file: &Path) -> bool {
    let is_known = |key: &String| ["$schema", "instructions", "permission"].contains(&key.as_str());
    let only_restricts = |layer: Layer| Layer::rules(&[layer]).iter().all(|rule| rule.action != "allow");
    project::read_json::<RawObject>(file).is_some_and(|keys| keys.keys().all(is_known))
        && project::read_json(file).is_some_and(only_restricts)
}

/// Returns the layers in the order in which opencode applies them.
fn layers(turn: &Turn<'_>) -> io::Result<Vec<Layer>> {
    let path = |variable: &str| turn.variable(variable).map(PathBuf::from);
    let home = turn.home().unwrap_or_default();
    let global = path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opencode");
    let in_folder = |folder: PathBuf| FILES.iter().chain(&AGENT_FILES).map(move |name| folder.join(name));

    let own = [global.join("config.json")].into_iter().chain(in_folder(global)).chain(path("OPENCODE_CONFIG"));
    let mut layers = Layer::read_all(own)?;
    for (folder, _) in project::restricting_folders(turn) {
        let files = FILES.iter().map(|name| folder.join(name)).chain(in_folder(folder.join(".opencode")));
        let of_project = Layer::read_all(files)?.into_iter();
        layers.extend(of_project.map(|layer| Layer { only_restricts: !turn.call.trusted, ..layer }));
    }
    let folders = [home.join(".opencode")].into_iter().chain(path("OPENCODE_CONFIG_DIR"));
    layers.extend(Layer::read_all(folders.flat_map(in_folder))?);
    layers.extend(turn.variable(VARIABLE).and_then(|text| project::parse_json(&text)));
    let managed = MANAGED_FOLDERS.iter().map(PathBuf::from).filter(|folder| folder.is_absolute());
    layers.extend(Layer::read_all(managed.flat_map(in_folder))?);
    let permission = turn.variable("OPENCODE_PERMISSION").and_then(|text| project::parse_json(&text));
    layers.push(Layer { permission, ..Layer::default() });
    Ok(layers)
}

fn permission(turn: &Turn<'_>, rules: &[Rule]) -> Table {
    let mut granted = TOOLS.allowed(turn.tools());
    let has_shell = turn.tools().shell;
    let all_in = |folder: &Path| folder.join("*").display().to_string();
    let outside: Vec<_> = turn.read_only_folders().chain(turn.run_dir()).map(all_in).collect();
    // The rules for `edit` are matched against paths from the root of the repository.
    let run_dir = turn.run_dir().and_then(|folder| pathdiff::diff_paths(folder, project::root(&turn.call.directory)));
    let run_dir = run_dir.as_deref().map(all_in);
    granted.extend((has_shell || !outside.is_empty()).then_some("external_directory"));
    let of_servers = turn
        .servers
        .iter()
        .flat_map(|server| server.tool_patterns().into_iter().map(|tool| format!("{}_{tool}", server.name)));
    let of_servers = Vec::from_iter(of_servers);
    granted.extend(of_servers.iter().map(String::as_str));
    let mut permission = Table::from_iter([("*".into(), "deny".into())]);
    // `edit` governs the other tools that write.
    for tool in granted.into_iter().filter(|tool| !["write", "apply_patch"].contains(tool)) {
        let mut defaults = vec![("*", "allow")];
        match tool {
            "read" => defaults.extend(DEFAULT_READ_RULES),
            "edit" if !has_shell && !outside.is_empty() => {
                defaults.push(("../*", "deny"));
                defaults.extend(run_dir.as_deref().map(|files| (files, "allow")));
            }
            "external_directory" if !has_shell => {
                defaults = [("*", "deny")].into_iter().chain(outside.iter().map(|files| (&**files, "allow"))).collect();
            }
            _ => {}
        }
        let configured = rules.iter().filter(|rule| names(&rule.tool, tool)).filter_map(|rule| {
            // The agent's `tools` answer a question about a whole tool. Nobody is there to answer a narrower one.
            match rule.action.as_str() {
                "ask" if rule.pattern == "*" => None,
                "allow" => Some((rule.pattern.as_str(), "allow")),
                _ => Some((rule.pattern.as_str(), "deny")),
            }
        });
        let mut patterns: Vec<(&str, &str)> = Vec::new();
        for (pattern, action) in defaults.into_iter().chain(configured) {
            // opencode merges its files key by key, so a later `*` does not cancel an earlier, narrower prohibition.
            match patterns.iter().position(|(earlier, _)| *earlier == pattern) {
                Some(index) if action == "allow" => patterns[index].1 = action,
                _ => {
                    patterns.retain(|(earlier, _)| *earlier != pattern);
                    patterns.push((pattern, action));
                }
            }
        }
        let rules = if TOOLS.web.contains(&tool) {
            // opencode accepts no patterns for these tools.
            if patterns.iter().any(|(_, action)| *action == "deny") { "deny" } else { "allow" }.into()
        } else {
            toml::Value::Table(patterns.into_iter().map(|(pattern, action)| (pattern.into(), action.into())).collect())
        };
        permission.insert(tool.into(), rules);
    }
    // A rule may forbid some of the tools of a server that is granted as a whole.
    let is_narrower = |rule: &&Rule| {
        of_servers.iter().any(|granted| granted.ends_with('*') && *granted != rule.tool && names(granted, &rule.tool))
    };
    for rule in rules.iter().filter(is_narrower).filter(|rule| rule.action != "allow") {
        permission.insert(rule.tool.clone(), "deny".into());
    }
    permission
}

/// Returns whether the key of a rule, which may have a wildcard, names this tool.
fn names(key: &str, tool: &str) -> bool {
    match key.split_once('*') {
        Some((start, rest)) => tool.starts_with(start) && tool.ends_with(rest.rsplit('*').next().unwrap_or(rest)),
        None => key == tool,
    }
}

/// Returns the instructions that opencode would have loaded from the project.
pub fn instructions(directory: &Path) -> Option<String> {
    let (root, folders) = (project::root(directory), project::folders(directory));
    let named = |name: &str| folders.iter().map(|folder| folder.join(name)).filter(|file| file.is_file()).collect();
    let kinds = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"].into_iter().map(named);
    let mut files: Vec<PathBuf> = kinds.into_iter().find(|files: &Vec<_>| !files.is_empty()).unwrap_or_default();
    for folder in &folders {
        let configurations = FILES.iter().flat_map(|name| [folder.join(name), folder.join(".opencode").join(name)]);
        let layers = configurations.filter_map(|file| project::read_json::<Layer>(&file));
        files.extend(
            layers.flat_map(|layer| layer.instructions).flat_map(|pattern| project::matching(folder, &pattern)),
        );
    }
    project::instructions(files, root, false)
}

/// Returns the user's value of [`VARIABLE`] with planc's agent and a file of instructions added.
pub fn content(turn: &Turn<'_>, instructions: Option<String>) -> io::Result<String> {
    let mut content: RawObject =
        turn.variable(VARIABLE).and_then(|text| project::parse_json(&text)).unwrap_or_default();
    let mut agents: RawObject =
        content.get("agent").map_or(Ok(RawObject::new()), |own| serde_json::from_str(own.get()))?;
    let permission = permission(turn, &Layer::rules(&layers(turn)?));
    let agent = Table::from_iter([("mode".into(), "primary".into()), ("permission".into(), permission.into())]);
    agents.insert(AGENT.into(), to_raw_value(&agent)?);
    content.insert("agent".into(), to_raw_value(&agents)?);
    if !turn.servers.is_empty() {
        let mut servers: serde_json::Map<_, _> =
            content.get("mcp").map_or(Ok(Default::default()), |own| serde_json::from_str(own.get()))?;
        servers.extend(mcp::for_opencode(turn));
        content.insert("mcp".into(), to_raw_value(&servers)?);
    }
    // An agent's `prompt` would replace opencode's own, and have `{file:…}` and `{env:…}` expanded in it.
    if let Some(file) = instructions {
        let mut files: Vec<Value> =
            content.get("instructions").map_or(Ok(Vec::new()), |own| serde_json::from_str(own.get()))?;
        files.push(json!(file));
        content.insert("instructions".into(), to_raw_value(&files)?);
    }
    Ok(serde_json::to_string(&content)?)
}
