//! The adapter for Octomind. An Octomind role defines its own tools, model and system prompt, and no command-line
//! option restricts them.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use planc_vm::{Agent, Money, Text};
use serde_json::Value;

use super::cli::{Cli, Launch};
use super::hooks;
use super::json::LenientJson;
use super::stream::StreamState;
use crate::adapter::{ToolsMismatch, Turn};
use crate::classify::classify;
use crate::error::ModelError;
use crate::price::ReportedUsage;
use crate::{Capabilities, CostReporting, SessionSupport, escape, model, session};

/// The files that Octomind loads from its working directory and runs without asking.
const PROJECT_CODE: [&str; 3] = [".agents/guardrails.toml", ".agents/tools", ".agents/plugins"];

#[derive(Default)]
pub struct Octomind;

impl Cli for Octomind {
    const PROGRAM: &str = "octomind";
    const NO_SUCH_SESSION: &[&str] = &["not found. cannot resume"];
    const CAPABILITIES: Capabilities = Capabilities {
        tools: "not enforced",
        cost: CostReporting::Reported,
        sessions: SessionSupport::Anywhere,
        branches: false,
        effort: false,
        max_turns: false,
        schema: false,
        applies_skills_and_pipes: true,
        enforces_budget: false,
        caches_prefix: false,
    };

    fn model(name: &str) -> Result<String, ModelError> {
        model::prefixed(name, ':')
    }

    fn tools_mismatch(agent: &Agent) -> Option<ToolsMismatch> {
        (!agent.tools.shell).then_some(ToolsMismatch::Unenforced("only a role's own definition limits its tools"))
    }

    fn unavoidable_hooks(directory: &Path) -> Option<PathBuf> {
        PROJECT_CODE.iter().map(|name| directory.join(name)).find(|path| hooks::is_present(path))
    }

    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()> {
        let (call, agent) = (turn.call, turn.call.agent());
        launch.args(["run", "--format", "jsonl"]);
        // The sandbox would keep package managers from writing to their caches.
        if agent.defined && !agent.tools.shell {
            launch.args(["--sandbox"]);
            if agent.tools.edit && turn.run_dir().is_some() {
                turn.note_once("Octomind's sandbox keeps an agent without `shell` from writing to `RUN_DIR`".into());
            }
        }
        launch.option("--name", turn.session.is_none().then(|| session::new_name(call)));
        launch.option("--resume", turn.session);
        launch.option("--model", turn.model);
        launch.configured_args();
        // Octomind does not know planc's own agents, so they get its default role.
        launch.option("--", (!agent.defined || agent.name.contains(':')).then_some(&agent.name));
        let list = |names: &[Text]| (!names.is_empty()).then(|| names.join(","));
        launch.env("OCTOMIND_SKILLS", list(&call.settings.skills));
        launch.env("OCTOMIND_CAPABILITIES", list(&call.settings.capabilities));
        launch.message = escape::slash_command(escape::file_mentions(turn.message_with_system(), &call.directory));
        Ok(())
    }

    fn event(&mut self, event: &Value, state: &mut StreamState<'_>) {
        state.record_session(&event["session_id"]);
        match event["type"].text() {
            // As in Octomind's own workflows, the reply is the concatenation of all assistant messages.
            "assistant" => state.report.text.extend([event["content"].text(), "\n"]),
            "tool_use" => state.tool_used(&event["tool_id"], event["tool"].text(), &event["params"]),
            // Retries of the supervisor's own requests are ignored, because those may fail harmlessly.
            "retry" if event["purpose"] == "main" => {
                let wait = event["delay_ms"].as_u64().map(Duration::from_millis);
                state.retrying(None, event["reason"].text(), wait);
            }
            "cost" => {
                state.report.is_total = true;
                state.report.spent = ReportedUsage {
                    input: event.sum(&["input_tokens", "cache_read_tokens", "cache_write_tokens"]),
                    cached: event["cache_read_tokens"].count(),
                    output: event.sum(&["output_tokens", "reasoning_tokens"]),
                    cost: event["session_cost"].as_f64().filter(|cost| *cost > 0.0).and_then(Money::from_dollars),
                };
            }
            "error" => state.fail(classify(None, event["message"].text())),
            _ => {}
        }
    }

    /// Uses the exit code, because Octomind has no final event.
    fn exited(&mut self, code: i32, _: &str, state: &mut StreamState<'_>) {
        state.completed = code == 0;
    }
}
