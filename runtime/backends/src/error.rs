//! The reasons why a back end cannot make a call.

use std::path::PathBuf;

use crate::call::Failure;
use crate::process::StartError;

/// A problem that the user has to fix before a call can be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error(
        "there is no back end `{name}`; the available back ends are {known}\n\
         help: to define it, add `[backends.{name}]` to the configuration"
    )]
    Unknown { name: String, known: String },
    #[error(
        "no agent was found: none of claude, codex, gemini, opencode, octomind and hotl is on PATH\n\
         help: install one (`npm install -g @anthropic-ai/claude-code`), or name a program with `--agent-command CMD`"
    )]
    NoneFound,
    #[error("the back end `{backend}` cannot be used: {source}")]
    Unavailable { backend: String, source: MissingRequirement },
    #[error("`{backend}` cannot use the model `{model}`: {source}")]
    Model { backend: String, model: String, source: ModelError },
    #[error(
        "`{backend}` shows no activity before its reply, so `idle_timeout` cannot be enforced\n\
         help: use `timeout`, or another back end"
    )]
    NoActivity { backend: String },
    #[error(
        "`{backend}` cannot let agent `{agent}` read `RUN_DIR`: {reason}\n\
         help: put the content of the file into the prompt, or use another back end"
    )]
    NoRunDir { backend: String, agent: String, reason: &'static str },
    #[error("`{backend}` cannot run agent `{agent}`: {reason}")]
    UnsupportedTools { backend: String, agent: String, reason: String },
    #[error(
        "`{backend}` cannot restrict agent `{agent}` to its tools: {reason}\n\
         help: use another back end, or set `accept_unenforced = true` under `[backends.{backend}]` in your user \
         configuration"
    )]
    UnenforcedTools { backend: String, agent: String, reason: &'static str },
    #[error(
        "`{backend}` would run the commands in {}, and this project is not trusted\n\
         help: review them, then run `planc trust` or pass `--trust`",
        .path.display()
    )]
    UntrustedHooks { backend: String, path: PathBuf },
    #[error(
        "`{backend}` can enforce the rules in {} only together with settings that need trust\n\
         help: review the project's settings, then run `planc trust` or pass `--trust`",
        .path.display()
    )]
    UntrustedRules { backend: String, path: PathBuf },
    #[error(
        "`{backend}` would load {}, whose variables can redirect its requests or make it run programs, and this \
         project is not trusted\n\
         help: review the file, then run `planc trust` or pass `--trust`",
        .path.display()
    )]
    UntrustedVariables { backend: String, path: PathBuf },
    #[error(
        "the rules in {} would let read-only agent `{agent}` run commands outside the sandbox, and `{backend}` cannot \
         ignore them without ignoring what {} forbids\n\
         help: use another back end, or set `accept_unenforced = true` under `[backends.{backend}]` in your user \
         configuration",
        .allowing.display(),
        .forbidding.display()
    )]
    MixedRules { backend: String, agent: String, allowing: PathBuf, forbidding: PathBuf },
    #[error(
        "agent `{agent}` names the MCP server `{server}`, which is not defined\n\
         help: add `[mcp_servers.{server}]` to the configuration"
    )]
    UnknownServer { agent: String, server: String },
    #[error(
        "the MCP server `{server}` was read-only when agent `{agent}` was compiled, but is not defined as such here\n\
         help: run the plan from its source, or set `read_only = true` under `[mcp_servers.{server}]`"
    )]
    ServerWrites { agent: String, server: String },
    #[error("{tool:?} cannot name a tool of the MCP server `{server}`: use only letters, digits, `_` and `-`")]
    InvalidMcpTool { server: String, tool: String },
    #[error("the MCP server `{server}` cannot be used: {source}")]
    ServerUnavailable { server: String, source: MissingRequirement },
    #[error(
        "`max_cost` cannot be enforced: `{backend}` reports tokens but no cost\n\
         help: {} in the configuration, in dollars per million tokens, or pass `--max-cost none`",
        price_advice(.model.as_deref())
    )]
    NoPrice { backend: String, model: Option<String> },
}

fn price_advice(model: Option<&str>) -> String {
    match model {
        Some(model) => format!("set `input` and `output` under `[prices.\"{model}\"]`"),
        None => "choose a model with `--model` and set `input` and `output` under `[prices.MODEL]`".into(),
    }
}

/// Something that a back end needs for every call and does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MissingRequirement {
    #[error("it has no `command`")]
    NoCommand,
    #[error("its `command` has an unclosed quote")]
    UnclosedQuote,
    #[error("the program `{0}` was not found")]
    ProgramNotFound(String),
    #[error("the program `{0}` was not found, or cannot be run")]
    ProgramNotRunnable(String),
    #[error("its `url` is not an HTTP URL such as `http://localhost:8080/v1`")]
    InvalidUrl,
    #[error("the variable {0} is not set")]
    UnsetVariable(String),
}

/// The reason why a model name cannot be translated for a back end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("its provider is {actual}, not {expected}")]
    WrongProvider { actual: String, expected: String },
    #[error("only Claude Code knows that short name")]
    ShortName,
    #[error("the name must include the provider, as in `PROVIDER{separator}{name}`")]
    NoProvider { separator: char, name: String },
    #[error("it looks like a flag")]
    LooksLikeFlag,
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Self {
        Self::Setup(error.to_string())
    }
}

impl From<MissingRequirement> for Failure {
    fn from(missing: MissingRequirement) -> Self {
        Self::Setup(missing.to_string())
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        Self::Setup(error.to_string())
    }
}
