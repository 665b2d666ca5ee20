//! Reads `planc.toml` and the user's `config.toml`.

use std::collections::BTreeMap;

use std::path::{Component, Path, PathBuf};

use planc_backends::{BackendKind, BackendSettings, McpServer, Price};
use planc_compiler::ir::Name;
use planc_compiler::keys::agent::AgentSettings;
use planc_compiler::keys::{self, Table};
use planc_compiler::{Code, Finding, Report};
use planc_vm::Text;

use crate::config::directories::Directories;
use crate::config::error::ConfigError;
use crate::config::keys::CONFIGURATION;
use crate::config::libraries;
use crate::config::pipes::{self, Pipe};
use crate::config::reader::ConfigReader;

/// The keys of a back end that can widen what agents may do.
const USER_ONLY_BACKEND_KEYS: [&str; 2] = ["args", "accept_unenforced"];

/// The settings from one configuration file.
#[derive(Default)]
pub struct Config {
    pub backend: Option<Text>,
    pub model: Option<Text>,
    pub test_command: Option<Text>,
    pub concurrency: Option<u32>,
    pub max_agents: Option<u64>,
    pub save_dir: Option<PathBuf>,
    pub agents: BTreeMap<Text, AgentSettings>,
    pub backends: BTreeMap<String, BackendSettings>,
    pub prices: BTreeMap<String, Price>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The folder of each library.
    pub libraries: BTreeMap<Text, PathBuf>,
    pub pipes: Vec<Pipe>,
    pub mcp_allow: Vec<Text>,
}

/// Reads the user's and the project's configuration, and returns them in that order.
pub fn read(
    user: Option<&Path>,
    project: Option<&Path>,
    root_dir: &Path,
    directories: &Directories,
    display_path: impl Fn(&Path) -> String,
) -> Result<(Config, Config), Box<ConfigError>> {
    let mut reader = ConfigReader::default();
    let mut file = |path: Option<&Path>, in_project: bool| {
        let Some(path) = path else { return Ok(Config::default()) };
        reader.file(path, &display_path(path), |root, report| {
            let Some(table) = keys::read(root, &CONFIGURATION, report) else { return Config::default() };
            if in_project {
                report_user_only_settings(&table, report);
            }
            let libraries = libraries::read(&table, path.parent().unwrap_or(root_dir), directories, report);
            Config { libraries, ..settings(&table, root_dir, report) }
        })
    };
    let both = (file(user, false)?, file(project, true)?);
    reader.finish().map(|()| both)
}

fn settings(table: &Table<'_>, root: &Path, report: &mut Report) -> Config {
    let tables = |key| table.map(key).iter().filter_map(|(name, item)| Some((name.value.clone(), item.table()?)));
    let mut agents: BTreeMap<_, _> = tables("agents").map(|(name, agent)| (name, AgentSettings::read(agent))).collect();
    for (role, model) in table.map("taps") {
        let agent = agents.entry(role.value.clone()).or_default();
        agent.model = agent.model.take().or(model.str().map(Into::into));
    }
    Config {
        backend: table.shared("backend"),
        model: table.shared("model"),
        test_command: table.shared("test_command"),
        concurrency: table.count("concurrency"),
        max_agents: table.count("max_agents"),
        save_dir: table.str("save_dir").map(Into::into),
        agents,
        backends: tables("backends").map(|(name, table)| (name.to_string(), backend(table, report))).collect(),
        prices: tables("prices").filter_map(|(model, table)| Some((model.to_string(), price(table)?))).collect(),
        mcp_servers: table
            .map("mcp_servers")
            .iter()
            .filter_map(|(name, item)| Some((name.value.to_string(), mcp_server(name, item.table()?, root, report))))
            .collect(),
        libraries: BTreeMap::new(),
        pipes: table.tables("pipe").filter_map(|pipe| pipes::read_pipe(pipe, root, report)).collect(),
        mcp_allow: table.table("mcp").map(|mcp| mcp.texts("allow")).unwrap_or_default(),
    }
}

fn key_env(table: &Table<'_>, report: &mut Report) -> Option<String> {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if let Some(name) = table.name("key_env").filter(|name| !is_variable(&name.value)) {
        let message = "`key_env` must be the name of an environment variable, not the API key itself";
        report
            .add(Finding::error(Code::InvalidValue, name.span, message).help("write a name such as `OPENAI_API_KEY`"));
    }
    table.str("key_env").map(str::to_owned)
}

fn text_map(table: &Table<'_>, key: &'static str) -> BTreeMap<String, String> {
    table.map(key).iter().filter_map(|(name, item)| Some((name.value.to_string(), item.str()?.to_owned()))).collect()
}

fn mcp_server(name: &Name, table: &Table<'_>, root: &Path, report: &mut Report) -> McpServer {
    let mut reject = |message| report.add(Finding::error(Code::InvalidValue, name.span, message));
    // Agent programs join the names of a server and a tool with underscores.
    if name.value.is_empty() || !name.value.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        reject("the name of an MCP server can have only letters, digits and `-`");
    } else if table.has("command") == table.has("url") {
        reject("an MCP server needs either `command` or `url`");
    } else if table.has("url") && (table.has("args") || table.has("env")) {
        reject("an MCP server with a `url` takes neither `args` nor `env`");
    }
    McpServer {
        command: table.str("command").unwrap_or_default().into(),
        args: table.texts("args").iter().map(Text::to_string).collect(),
        env: text_map(table, "env"),
        url: table.str("url").map(str::to_owned),
        key_env: key_env(table, report),
        read_only: table.flag("read_only").unwrap_or(false),
        directory: root.into(),
    }
}

fn backend(table: &Table<'_>, report: &mut Report) -> BackendSettings {
    let text = |key| table.str(key).map(str::to_owned);
    BackendSettings {
        kind: table.str("kind").and_then(BackendKind::named),
        command: text("command"),
        args: table.texts("args").iter().map(Text::to_string).collect(),
        env: text_map(table, "env"),
        url: text("url"),
        key_env: key_env(table, report),
        model: text("model"),
        models: text_map(table, "models"),
        accept_unenforced: table.flag("accept_unenforced").unwrap_or(false),
        directory: None,
    }
}

fn price(table: &Table<'_>) -> Option<Price> {
    Some(Price {
        input: table.number("input")?,
        output: table.number("output")?,
        cached_input: table.number("cached_input"),
    })
}

/// Reports the settings that a project may never set, even if it is trusted.
fn report_user_only_settings(table: &Table<'_>, report: &mut Report) {
    let help = "move it to `planc/config.toml` in your user configuration directory";
    let backends = table.map("backends").iter().filter_map(|(_, backend)| backend.table());
    for field in backends
        .flat_map(|backend| USER_ONLY_BACKEND_KEYS.map(|key| backend.field(key)))
        .chain([table.field("mcp")])
        .flatten()
    {
        let message = format!("`{}` can widen what agents may do, so a project cannot set it", field.key.name);
        report.add(Finding::error(Code::InvalidValue, field.key_span, message).help(help));
    }
    let stays_inside =
        |path: &str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if let Some(folder) = table.name("save_dir").filter(|folder| !stays_inside(&folder.value)) {
        report.add(
            Finding::error(Code::InvalidValue, folder.span, "a project's `save_dir` must be inside the project")
                .help(help),
        );
    }
}

/// Merges a project's settings for a back end into the user's, key by key.
pub fn merge_backend(user: BackendSettings, project: BackendSettings) -> BackendSettings {
    // The user's API key must not be sent to a server that the project chose.
    let key_env = project.key_env.or(user.key_env.filter(|_| project.url.is_none() || project.url == user.url));
    BackendSettings {
        kind: project.kind.or(user.kind),
        command: project.command.or(user.command),
        env: user.env.into_iter().chain(project.env).collect(),
        url: project.url.or(user.url),
        key_env,
        model: project.model.or(user.model),
        models: user.models.into_iter().chain(project.models).collect(),
        ..user
    }
}
