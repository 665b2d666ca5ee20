//! The ways in which a tool call can fail. Each message is written for the model that made the call.

use std::io;

use planc_compiler::diagnostics::render;
use planc_compiler::printable;
use planc_runtime::{CompileError, InputError, ReplayError, RunId, SessionError, StoreError};

/// The text that a tool call returns to the model.
pub type ToolResult = Result<String, ToolError>;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error(transparent)]
    Arguments(#[from] serde_json::Error),
    #[error("`{action}` needs `{key}`")]
    MissingArgument { action: &'static str, key: &'static str },
    #[error("give either `name` or `plan`")]
    NameOrPlan,
    #[error("`name` must be a name from `list`, not a path; give any other plan as `plan`")]
    NameIsPath,
    #[error("{}; `list` shows the plans", printable(.0))]
    UnknownPlan(String),
    #[error("here a plan can `use` another only by its name from `list`, not by a path")]
    UseByPath,
    #[error("{}", with_cases(.0))]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("{}", describe(.0))]
    Session(#[from] SessionError),
    #[error("the simulation did not end, which is a bug in planc: {0}")]
    Simulation(#[from] crate::testing::MockRunError<std::convert::Infallible>),
    #[error(
        "Nothing was run. The plan can run commands or edit files, which needs the user's approval, and this client \
         cannot ask for it. Tell the user: they can start it themselves with `planc run`, or allow it with \
         `mcp.allow = [\"{allow}\"]` in their own planc/config.toml. Do not do either for them."
    )]
    CannotAsk { allow: String },
    #[error("Nothing was run: the user did not approve the plan.")]
    Declined,
    #[error("`{0}` does not identify exactly one run in this directory")]
    UnknownRun(String),
    #[error("this server does not have run {0} in the background; the user can stop any run with `planc stop`")]
    NotInBackground(RunId),
    /// A real or simulated run failed or stopped early. The text is the report on it.
    #[error("{0}")]
    RunIncomplete(String),
    #[error(transparent)]
    Save(#[from] SaveError),
    #[error("cancelled")]
    Cancelled,
}

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("the plan needs a `name`")]
    Unnamed,
    #[error("a plan is saved under its own `name`, which is `{0}`")]
    NameMismatch(String),
    #[error("`{0}` cannot name a file: use lowercase letters, digits, `-` and `_`")]
    InvalidName(String),
    #[error("the name `{name}` is taken by {owner}")]
    NameTaken { name: String, owner: String },
    #[error("{0} exists; choose another name, or `replace` it if the user asked for that")]
    Exists(String),
    #[error("the user has no home directory")]
    NoHomeDir,
    #[error(transparent)]
    ProjectDirectory(planc_runtime::config::FileError),
    #[error("the plan seems to hold a key; a command must take its secrets from the environment")]
    Secret,
    #[error("cannot write {path}: {source}")]
    Write { path: String, source: io::Error },
}

/// Adds the counterexample of each statement that fails to the findings, as a line of JSON.
fn with_cases(error: &CompileError) -> String {
    let CompileError::Findings(findings) = error else { return error.to_string() };
    let cases = render::shown(&findings.list, &findings.sources).filter_map(|finding| finding.case);
    cases.fold(error.to_string(), |text, case| format!("{text}\ncase: {}", printable(&case.to_string())))
}

fn describe(error: &SessionError) -> String {
    error.findings().map_or_else(|| printable(&error.to_string()).into_owned(), ToString::to_string)
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self::Session(error.into())
    }
}

impl From<ReplayError> for ToolError {
    fn from(error: ReplayError) -> Self {
        Self::Session(error.into())
    }
}
