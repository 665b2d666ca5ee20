//! The adapter for Codex. Codex has no tool list: it reads files by running commands, which the operating system's
//! sandbox confines.

mod config;
mod rollouts;
mod sandbox;

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planc_vm::Agent;
use serde_json::Value;

use self::config::{Config, Rules, set};
use super::cli::{Cli, Launch};
use super::json::LenientJson;
use super::mcp;
use super::stream::StreamState;
use crate::adapter::{DeniedToolUse, MixedRules, ToolsMismatch, Turn};
use crate::classify::classify;
use crate::error::ModelError;
use crate::mcp::GrantedServer;
use crate::tools::ToolKind;
use crate::{BackendSettings, Capabilities, CostReporting, SessionSupport, model, schema};

#[derive(Default)]
pub struct Codex {
    started: Option<SystemTime>,
    has_subagents: bool,
}

impl Cli for Codex {
    const PROGRAM: &str = "codex";
    const NO_SUCH_SESSION: &[&str] = &["no rollout found"];
    const CAPABILITIES: Capabilities = Capabilities {
        tools: "sandbox",
        cost: CostReporting::Tokens,
        sessions: SessionSupport::Anywhere,
        branches: true,
        effort: true,
        max_turns: false,
        schema: true,
        applies_skills_and_pipes: false,
        enforces_budget: false,
        caches_prefix: false,
    };

    fn model(name: &str) -> Result<String, ModelError> {
        model::bare(name, "openai")
    }

    fn tools_mismatch(agent: &Agent) -> Option<ToolsMismatch> {
        let why = "it reads by running commands, so an agent with `read` and `edit` has `shell` too";
        (agent.tools.read && agent.tools.edit && !agent.tools.shell).then_some(ToolsMismatch::Unenforced(why))
    }

    fn inseparable_rules(directory: &Path) -> Option<PathBuf> {
        config::inseparable_rules(directory)
    }

    fn mixed_rules(settings: &BackendSettings, directory: &Path, trusted: bool) -> Option<MixedRules> {
        let Rules { allowing, forbidding } = Rules::read(settings, directory, trusted);
        Some(MixedRules { allowing: allowing?, forbidding: forbidding? })
    }

    fn mcp_mismatch(_: &GrantedServer<'_>) -> Option<&'static str> {
        None
    }

    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()> {
        let agent = turn.call.agent();
        launch.args(["exec", "--json", "--skip-git-repo-check"]);
        // A continued session would otherwise work in its first directory.
        launch.option("-C", Some(turn.call.directory.display()));
        let config = Config::read(turn);
        sandbox::set_permissions(turn, &config, launch);
        let of_project = config.set_trust(turn, launch);
        for mcp::CodexServer { settings, credentials } in turn.servers.iter().map(mcp::for_codex) {
            for (key, value) in settings {
                set(launch, &key, Some(value));
            }
            for (name, value) in credentials {
                launch.env(name, Some(value));
            }
        }
        launch.option("-m", turn.model);
        set(launch, "model_reasoning_effort", agent.effort.as_deref().map(model::openai_effort));
        let instructions = [config.instructions.as_deref(), agent.system.as_deref(), of_project.as_deref()];
        let instructions = instructions.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        set(launch, "developer_instructions", (!instructions.is_empty()).then_some(instructions));
        // Otherwise Codex would wait forever when there is no network.
        set(launch, "features.unbounded_connection_retries", Some(false));
        let schema = turn.schema.and_then(schema::strict).map(|schema| turn.call.settings.property_order.json(&schema));
        let schema = schema.map(|schema| launch.file(".json", &schema));
        launch.option("--output-schema", schema.transpose()?);
        // Codex rejects `-s` after the subcommand.
        launch.configured_args();
        launch.option(if turn.branches() { "fork" } else { "resume" }, turn.session);
        launch.args(["-"]);
        launch.message = turn.message_with_changed_system();
        self.started = Some(SystemTime::now());
        Ok(())
    }

    fn event(&mut self, event: &Value, state: &mut StreamState<'_>) {
        match event["type"].text() {
            "thread.started" => state.record_session(&event["thread_id"]),
            "item.started" | "item.completed" => {
                self.has_subagents |= event["item"]["type"] == "collab_tool_call";
                item(&event["item"], state);
            }
            "turn.completed" => {
                state.report.spent = rollouts::usage(&event["usage"]);
                state.report.is_total = true;
                state.completed = true;
            }
            // `error` events are only notices. Codex retries briefly and then tries another transport, so it is left to
            // do so.
            "turn.failed" => state.fail(classify(None, event["error"]["message"].text())),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, state: &mut StreamState<'_>) {
        if line.contains("error=patch rejected") {
            state.report.denied.push(DeniedToolUse { tool: "apply_patch".into(), needs: Some(ToolKind::Edit) });
        } else if let Some((_, rejection)) = line.split_once("Rejected(\\\"`") {
            let command = rejection.split_once("` rejected").map_or(rejection, |(command, _)| command);
            state
                .report
                .denied
                .push(DeniedToolUse { tool: format!("command {command}"), needs: Some(ToolKind::Shell) });
        }
    }

    fn ended(&mut self, state: &mut StreamState<'_>) {
        let (Some(home), Some(session), Some(started)) =
            (config::home(state.turn.settings), &state.report.session, self.started)
        else {
            return;
        };
        if self.has_subagents || !state.completed {
            let logged = rollouts::read(&home, session, started);
            state.report.spent_besides = logged.subagents;
            if let Some(total) = logged.total.filter(|_| !state.completed) {
                (state.report.spent, state.report.is_total) = (total, true);
            }
        }
    }
}

fn item(item: &Value, state: &mut StreamState<'_>) {
    let id = &item["id"];
    match item["type"].text() {
        "agent_message" => state.report.text = item["text"].text().into(),
        "command_execution" => {
            state.tool_used(id, "command", item);
            let refusals = ["Read-only file system", "Operation not permitted"];
            let is_refused = refusals.iter().any(|words| item["aggregated_output"].text().contains(words));
            if item["status"] == "declined" || (item["status"] == "failed" && is_refused) {
                state.tool_denied(id, |_| Some(ToolKind::Shell));
            }
        }
        "file_change" => state.tool_used(id, "apply_patch", &item["changes"][0]),
        "collab_tool_call" => state.tool_used(id, item["tool"].text(), item),
        "web_search" => state.tool_used(id, "web_search", item),
        "mcp_tool_call" => state.tool_used(id, item["tool"].text(), &item["arguments"]),
        _ => {}
    }
}
