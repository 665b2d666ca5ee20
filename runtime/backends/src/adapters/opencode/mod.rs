//! The adapter for opencode. Its default agent may do anything, so each call defines a restricted agent.

mod config;
mod layer;

use std::io;
use std::path::{Path, PathBuf};

use planc_vm::Money;
use serde_json::{Value, json};

use self::config::{AGENT, TOOLS};
use super::cli::{Cli, Launch};
use super::json::LenientJson;
use super::stream::{StreamState, cut_off};
use super::{hooks, project};
use crate::adapter::Turn;
use crate::classify::classify;
use crate::error::ModelError;
use crate::mcp::GrantedServer;
use crate::price::ReportedUsage;
use crate::{Capabilities, CostReporting, Failure, SessionSupport, model};

#[derive(Default)]
pub struct Opencode {
    /// The error after which opencode summarizes the session and continues, and the steps that have ended since.
    overflow: Option<(Failure, u32)>,
    /// Whether the latest step reached the model's limit of tokens.
    was_cut_off: bool,
}

impl Cli for Opencode {
    const PROGRAM: &str = "opencode";
    const NO_SUCH_SESSION: &[&str] = &["session not found"];
    const CAPABILITIES: Capabilities = Capabilities {
        tools: "allow-list",
        cost: CostReporting::ForKnownModels,
        sessions: SessionSupport::InPlace,
        branches: true,
        effort: true,
        max_turns: true,
        schema: false,
        applies_skills_and_pipes: false,
        enforces_budget: false,
        caches_prefix: false,
    };

    fn model(name: &str) -> Result<String, ModelError> {
        model::prefixed(name, '/')
    }

    /// A server's tools are permitted by the prefix `SERVER_`, which must not match one of opencode's own permissions.
    fn mcp_mismatch(server: &GrantedServer<'_>) -> Option<&'static str> {
        let why =
            "the name of its MCP server starts the name of one of opencode's own permissions, so rename the server";
        ["apply", "doom", "external", "plan"].contains(&server.name).then_some(why)
    }

    /// Finds a project's plugins, which opencode loads even when it is told not to load the project.
    fn unavoidable_hooks(directory: &Path) -> Option<PathBuf> {
        let files = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
        let names_plugins = |file: &PathBuf| match project::read_json::<serde_json::Map<_, _>>(file) {
            Some(keys) => keys.iter().any(|(key, value)| key.starts_with("plugin") && *value != json!([])),
            None => project::read(file).is_some_and(|text| text.contains("plugin") || text.contains("\\u")),
        };
        let mut folders = hooks::files(directory, &[".opencode/plugin", ".opencode/plugins"]);
        let folder = folders.find(|folder| !project::entries(folder).is_empty());
        folder.or_else(|| hooks::files(directory, &files).find(names_plugins))
    }

    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()> {
        let (call, agent) = (turn.call, turn.call.agent());
        // A title avoids the model request that would generate one. Retries and unknown models appear only in the log.
        launch.args(["run", "--format", "json", "--agent", AGENT, "--title", &format!("planc: {}", call.step)]);
        launch.args(["--dir", &call.directory.to_string_lossy(), "--print-logs", "--log-level", "ERROR"]);
        launch.option("--session", turn.session);
        launch.args(turn.branches().then_some("--fork"));
        launch.option("-m", turn.model);
        launch.option("--variant", agent.effort.as_ref());
        let untrusted = config::untrusted_files(turn);
        for path in untrusted.iter().filter(|path| !config::is_passed_on(path)) {
            project::report_left_out(turn, Self::PROGRAM, path);
        }
        let ignores_project = !untrusted.is_empty();
        launch.env("OPENCODE_DISABLE_PROJECT_CONFIG", ignores_project.then_some(1));
        let of_project = ignores_project.then(|| config::instructions(&call.directory)).flatten();
        let system =
            [agent.system.as_deref(), of_project.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        let system = (!system.is_empty()).then(|| launch.file(".md", &system)).transpose()?;
        launch.env(config::VARIABLE, Some(config::content(turn, system)?));
        Ok(())
    }

    fn event(&mut self, event: &Value, state: &mut StreamState<'_>) {
        state.record_session(&event["sessionID"]);
        let part = &event["part"];
        match event["type"].text() {
            "step_start" => {
                state.report.text.clear();
                state.turn_begins();
                // opencode reports a tool use only when it has ended.
                state.work_begins();
            }
            "text" => state.report.text.extend([part["text"].text(), "\n"]),
            "tool_use" => {
                state.tool_used(&part["callID"], part["tool"].text(), &part["state"]["input"]);
                let refusals = ["unavailable tool", "prevents you from using", "rejected permission"];
                if refusals.iter().any(|words| part["state"]["error"].text().contains(words)) {
                    state.tool_denied(&part["callID"], |tool| TOOLS.kind_of(tool));
                }
            }
            "step_finish" => {
                step_finish(part, state);
                self.was_cut_off = part["reason"] == "length";
                if let Some((_, steps)) = &mut self.overflow {
                    *steps += 1;
                }
            }
            "error" => {
                let (name, data) = (event["error"]["name"].text(), &event["error"]["data"]);
                let failure = classify(data["statusCode"].as_u64(), &format!("{name}: {}", data["message"].text()));
                if name == "ContextOverflowError" {
                    self.overflow = Some((failure, 0));
                } else {
                    state.fail(failure);
                }
            }
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, state: &mut StreamState<'_>) {
        let quoted = |key: &str| Some(line.split_once(&format!("{key}=\""))?.1.split('"').next()?.to_owned());
        if let Some(error) = quoted(" error").filter(|error| error.contains("ModelNotFound")) {
            state.report.failure = Some(Failure::Setup(error));
        } else if let Some(error) = quoted(" error.error").filter(|_| line.contains("small=false")) {
            state.retrying(None, &error, None);
        }
    }

    fn ended(&mut self, state: &mut StreamState<'_>) {
        match self.overflow.take() {
            // The first step after the error writes the summary.
            Some((_, 2..)) if state.completed => state.ignores_exit_code = true,
            Some((failure, _)) => state.fail(failure),
            None if self.was_cut_off => state.fail(cut_off()),
            None => {}
        }
    }
}

fn step_finish(part: &Value, state: &mut StreamState<'_>) {
    let tokens = &part["tokens"];
    let step = ReportedUsage {
        input: tokens["input"].count().saturating_add(tokens["cache"].sum(&["read", "write"])),
        cached: tokens["cache"]["read"].count(),
        output: tokens.sum(&["output", "reasoning"]),
        // opencode reports zero for a model whose price it does not know.
        cost: part["cost"].as_f64().filter(|cost| *cost > 0.0).and_then(Money::from_dollars),
    };
    state.report.spent = state.report.spent.plus(step);
    state.completed = part["reason"] == "stop";
    let is_spent = state.turn.call.budget.is_some_and(|budget| state.report.spent.cost > Some(budget));
    if is_spent && !state.completed {
        state.abort(Failure::Budget);
    }
}
