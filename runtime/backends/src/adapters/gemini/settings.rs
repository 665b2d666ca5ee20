//! Reads the user's and the project's Gemini CLI settings, and writes the policy that restricts an agent to its tools.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::adapter::Turn;
use crate::adapters::cli::Launch;
use crate::adapters::json::LenientJson;
use crate::adapters::project;
use crate::tools::ToolNames;

pub const TOOLS: ToolNames = ToolNames {
    read: &["read_file", "read_many_files", "list_directory", "glob", "grep_search"],
    web: &["web_fetch", "google_web_search"],
    edit: &["write_file", "replace"],
    shell: &["run_shell_command"],
};

/// The tools with which an agent could exceed its own. Leaving plan mode approves every tool.
const NEVER_ALLOWED: [&str; 5] =
    ["enter_plan_mode", "exit_plan_mode", "invoke_agent", "save_memory", "discovered_tool_*"];

/// Words that reveal a rule which asks a person, or a hook around tools. Over ACP, Gemini CLI would ask planc instead,
/// and would not run the hook.
const SUPERVISION: [&str; 4] = ["ask_user", "confirmationRequired", "BeforeTool", "AfterTool"];

const SYSTEM_FOLDERS: [&str; 3] =
    ["/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli"];

pub struct Settings {
    /// The settings that Gemini CLI loads, from the lowest precedence to the highest.
    loaded: Vec<Value>,
    /// The project's settings that it does not load.
    skipped: Vec<Value>,
    /// The user's policy files and folders.
    policies: Vec<PathBuf>,
    admin_policies: Vec<PathBuf>,
    extensions: Vec<PathBuf>,
}

impl Settings {
    pub fn read(turn: &Turn<'_>) -> Self {
        let home = turn.variable("GEMINI_CLI_HOME").map(PathBuf::from).or_else(|| turn.home()).unwrap_or_default();
        let own = home.join(".gemini");
        let mut loaded = Vec::from_iter(project::read_json::<Value>(&own.join("settings.json")));
        let mut skipped = Vec::new();
        for (folder, _) in project::restricting_folders(turn).into_iter().filter(|(folder, _)| *folder != home) {
            let file = folder.join(".gemini/settings.json");
            let Some(settings) = project::read_json::<Value>(&file) else { continue };
            if folder == turn.call.directory && turn.call.trusted {
                loaded.push(settings);
                continue;
            }
            if folder == turn.call.directory && !is_passed_on(&settings) {
                project::report_left_out(turn, "gemini", &file);
            }
            skipped.push(settings);
        }
        let system = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join("settings.json"));
        let system = system.chain(turn.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map(PathBuf::from));
        loaded.extend(system.filter_map(|file| project::read_json::<Value>(&file)));

        let mut policies = paths(&loaded, "policyPaths", &home);
        if policies.is_empty() {
            policies.push(own.join("policies"));
        }
        policies.retain(|path| path.exists());
        let admin = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join("policies"));
        let admin = admin.chain(paths(&loaded, "adminPolicyPaths", &home)).collect();
        Self { loaded, skipped, policies, admin_policies: admin, extensions: project::entries(&own.join("extensions")) }
    }

    /// Returns whether a setting, or the variable that overrides it, is on.
    pub fn is_on(&self, turn: &Turn<'_>, variable: &str, pointer: &str) -> bool {
        let setting = self.loaded.iter().rev().find_map(|settings| settings.pointer(pointer));
        match turn.variable(variable) {
            Some(value) => !["0", "false"].contains(&value.to_lowercase().as_str()),
            None => setting.is_some_and(|value| *value != false && value["enabled"] != false),
        }
    }

    /// Returns whether the user supervises tools with hooks, with rules that ask or with rules for headless use.
    pub fn supervises_tools(&self) -> bool {
        let extensions = self.extensions.iter().flat_map(|folder| [folder.join("policies"), folder.join("hooks")]);
        let paths = self.policies.iter().chain(&self.admin_policies).cloned().chain(extensions);
        let files = paths.flat_map(|path| project::files_below(&path)).filter_map(|file| project::read(&file));
        let mut texts = self.loaded.iter().map(Value::to_string).chain(files);
        texts.any(|text| SUPERVISION.iter().any(|word| text.contains(word)) || restricts_headless_use(&text))
    }

    /// Returns the instructions in the files that only the skipped settings name.
    pub fn instructions(&self, directory: &Path) -> Option<String> {
        let names = self.skipped.iter().flat_map(|settings| match &settings["context"]["fileName"] {
            Value::Array(names) => names.iter().collect(),
            name => vec![name],
        });
        let names: Vec<_> = names.filter_map(Value::as_str).filter(|name| *name != "GEMINI.md").collect();
        let folders = project::folders(directory);
        let files = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        project::instructions(files, project::root(directory), true)
    }

    /// Passes the policies. `--policy` replaces the user's own, so they are passed too. The highest priority wins, and
    /// among equals the first rule: planc's prohibitions beat the user's rules, and those beat planc's permissions.
    pub fn set_policies(&self, turn: &Turn<'_>, launch: &mut Launch<'_>) -> io::Result<()> {
        let listed = |key: &'static str| self.skipped.iter().map(move |settings| &settings["tools"][key]);
        let mut allowed = TOOLS.allowed(turn.tools());
        allowed.retain(|tool| listed("core").filter_map(Value::as_array).all(|core| core.contains(&json!(tool))));
        let mut denied: Vec<_> = TOOLS.all().filter(|tool| !allowed.contains(tool)).chain(NEVER_ALLOWED).collect();
        let excluded = listed("exclude").chain(listed("confirmationRequired")).flat_map(LenientJson::items);
        denied.extend(excluded.filter_map(Value::as_str).filter(|tool| !tool.trim().is_empty()));
        let mut prohibitions = rule(json!(denied), "deny", 999);
        let own_servers = self.loaded.iter().filter_map(|settings| settings["mcpServers"].as_object()).flatten();
        let others = own_servers
            .map(|(name, _)| name.as_str())
            .filter(|name| turn.servers.iter().all(|server| server.name != *name));
        for server in others.chain(turn.servers.is_empty().then_some("*")) {
            prohibitions += &format!("{}mcpName = {}\n", rule(json!("*"), "deny", 999), json!(server));
        }
        // A folder that is included for reading could be written too.
        for folder in turn.read_only_folders() {
            let pattern = json!(format!("\"file_path\":\"{}", regex::escape(&folder.to_string_lossy())));
            prohibitions += &format!("{}argsPattern = {pattern}\n", rule(json!(TOOLS.edit), "deny", 999));
        }

        let mut permissions = String::new();
        if allowed.contains(&"run_shell_command") {
            // Without these three keys, a redirection, a substitution or `rm -rf` would need approval.
            permissions += &rule(json!("run_shell_command"), "allow", 0);
            permissions += "argsPattern = \"command\"\nallowRedirection = true\nallowCommandSubstitution = true\n";
        }
        if !allowed.is_empty() {
            permissions += &rule(json!(allowed), "allow", 0);
        }
        for server in turn.servers {
            permissions +=
                &format!("{}mcpName = {}\n", rule(json!(server.tool_patterns()), "allow", 0), json!(server.name));
            permissions += &format!("{}mcpName = {}\n", rule(json!("*"), "deny", 0), json!(server.name));
        }
        // Gemini CLI first checks a use under the server name `mcp_NAME`, which no narrower rule matches. Only after an
        // `ask_user` does it check under the real name. planc refuses the requests that other servers then cause.
        if !turn.servers.is_empty() {
            permissions += &rule(json!("mcp_*"), "ask_user", 0);
        }
        permissions += &rule(json!("*"), "deny", 0);

        let mut files = vec![launch.file(".toml", &prohibitions)?];
        files.extend(self.policies.iter().map(|path| path.display().to_string()));
        files.extend(self.extension_restrictions().map(|rules| launch.file(".toml", &rules)).transpose()?);
        files.push(launch.file(".toml", &permissions)?);
        for file in files {
            launch.option("--policy", Some(file));
        }
        Ok(())
    }

    /// Returns the restrictions of the user's extensions, which by themselves rank below planc's permissions.
    fn extension_restrictions(&self) -> Option<String> {
        let files = self.extensions.iter().flat_map(|folder| project::entries(&folder.join("policies")));
        let tables = files.filter_map(|file| project::read_toml(&file));
        let rules = tables.filter_map(|table| table.get("rule")?.as_array().cloned()).flatten();
        let restricts = |rule: &toml::Value| rule.get("decision").and_then(toml::Value::as_str) != Some("allow");
        let rules: Vec<_> = rules.filter(restricts).collect();
        (!rules.is_empty()).then(|| toml::Table::from_iter([("rule".into(), rules.into())]).to_string())
    }
}

/// Returns whether a policy has a restriction that is only for headless use. A session over ACP counts as interactive.
fn restricts_headless_use(policy: &str) -> bool {
    let policy: Value = toml::from_str(policy).unwrap_or_default();
    policy["rule"].items().iter().any(|rule| rule["interactive"] == false && rule["decision"] != "allow")
}

fn rule(tools: Value, decision: &str, priority: u32) -> String {
    format!("[[rule]]\ntoolName = {tools}\ndecision = \"{decision}\"\npriority = {priority}\n")
}

fn paths(settings: &[Value], key: &str, home: &Path) -> Vec<PathBuf> {
    let paths = settings.iter().flat_map(|settings| settings[key].items()).filter_map(Value::as_str);
    paths.map(|path| path.strip_prefix("~/").map_or_else(|| path.into(), |path| home.join(path))).collect()
}

/// Returns whether planc passes on everything that these settings say.
fn is_passed_on(settings: &Value) -> bool {
    let has_only = |table: &Value, keys: &[&str]| {
        table.as_object().is_none_or(|table| table.keys().all(|key| keys.contains(&key.as_str())))
    };
    has_only(settings, &["$schema", "context", "tools"])
        && has_only(&settings["context"], &["fileName"])
        && has_only(&settings["tools"], &["confirmationRequired", "core", "exclude"])
}
