//! Dispatches the actions of the `workflow` tool.

use std::time::Duration;

use planc_compiler::{Host, Source};
use planc_runtime::config::{Project, is_named_plan};
use planc_runtime::{CheckedInput, CompiledPlan, Session};
use rmcp::model::JsonObject;
use serde_json::Value;

use super::background::BackgroundRuns;
use super::client::Client;
use super::error::{ToolError, ToolResult};
use super::tool::{Action, Arguments, DEFAULT_WAIT};
use super::{check, runs, save};
use crate::display::plan_list;

const GUIDE: &str = include_str!("guide.md");

/// Returns the guide with the functions of the expression language filled in.
fn guide() -> String {
    let functions = planc_grammar::Function::ALL.iter().map(|function| format!("`{}`", function.usage()));
    GUIDE.replace("FUNCTIONS", &planc_grammar::join_phrases(functions, "and"))
}

/// Handles one tool call. Each call has its own thread, so this function may block.
pub fn handle(session: &Session, arguments: JsonObject, client: &Client, background: &BackgroundRuns) -> ToolResult {
    let arguments: Arguments = serde_json::from_value(arguments.into())?;
    let run = |action| arguments.run.as_deref().ok_or(ToolError::MissingArgument { action, key: "run" });
    match arguments.action.unwrap_or(Action::Run) {
        Action::List => Ok(plan_list::text(&session.project()?)),
        Action::Guide => Ok(guide()),
        Action::Check => {
            let project = session.project()?;
            check::simulate(&compile(&project, &arguments)?, &project, &arguments)
        }
        Action::Save => {
            let text = inline_plan(&arguments).ok_or(ToolError::MissingArgument { action: "save", key: "plan" })?;
            save::save(&session.project()?, &text, &arguments)
        }
        Action::Run => {
            let project = session.project()?;
            let plan = compile(&project, &arguments)?;
            let args = check::args(plan.program(), &arguments)?;
            let input = CheckedInput::new(&plan, arguments.input.as_deref().unwrap_or_default(), args)?;
            runs::launch(session.prepare_start(project, &plan, input)?, client, arguments.wait_or(DEFAULT_WAIT))
        }
        Action::Resume => runs::resume(session, run("resume")?, client, arguments.wait_or(DEFAULT_WAIT)),
        Action::Stop => runs::stop(session, run("stop")?, client, background),
        Action::Status => match &arguments.run {
            Some(id) => runs::status(session, id, client, background, arguments.wait_or(Duration::ZERO)),
            None => runs::list_latest(session),
        },
    }
}

fn inline_plan(arguments: &Arguments) -> Option<String> {
    arguments.plan.as_ref().map(|plan| match plan {
        Value::String(text) => text.clone(),
        json => format!("{json:#}\n"),
    })
}

fn compile(project: &Project, arguments: &Arguments) -> Result<CompiledPlan, ToolError> {
    match (arguments.name.as_deref(), inline_plan(arguments)) {
        (None, Some(text)) => check::compile_inline(project, Source::new("<plan>", text)),
        (Some(name), None) if is_named_plan(name) => {
            let source = project.plan("", name).map_err(|error| ToolError::UnknownPlan(error.to_string()))?;
            check::compile_named(project, source)
        }
        (Some(_), None) => Err(ToolError::NameIsPath),
        _ => Err(ToolError::NameOrPlan),
    }
}
