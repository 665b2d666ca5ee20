//! The adapter for Claude Code.

mod events;
mod settings;
mod tools;

pub use settings::needing_trust;

use std::io;

use planc_vm::Money;
use serde_json::Value;

use super::cli::{Cli, Launch};
use super::stream::StreamState;
use super::{mcp, project};
use crate::adapter::Turn;
use crate::error::ModelError;
use crate::mcp::GrantedServer;
use crate::{Capabilities, CostReporting, SessionSupport, escape, model, schema};

const ON_BACKGROUND_COMMANDS: &str = "Commands that you run in the background are stopped shortly after your final \
    reply, so wait for any whose result you need.";

/// Without this, the model would obey the prompt's request for JSON text, and then be asked again.
const ON_STRUCTURED_OUTPUT: &str = "Give that JSON value as the input of the StructuredOutput tool, not as text.";

#[derive(Default)]
pub struct Claude {
    events: events::Events,
}

impl Cli for Claude {
    const PROGRAM: &str = "claude";
    const NO_SUCH_SESSION: &[&str] = &["no conversation found"];
    const CAPABILITIES: Capabilities = Capabilities {
        tools: "allow-list",
        cost: CostReporting::Reported,
        sessions: SessionSupport::Anywhere,
        branches: true,
        effort: true,
        max_turns: true,
        schema: true,
        applies_skills_and_pipes: false,
        enforces_budget: true,
        caches_prefix: true,
    };

    fn model(name: &str) -> Result<String, ModelError> {
        model::bare(name, "anthropic")
    }

    fn mcp_mismatch(_: &GrantedServer<'_>) -> Option<&'static str> {
        None
    }

    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()> {
        let (call, agent) = (turn.call, turn.call.agent());
        launch.args(["-p", "--output-format", "stream-json", "--verbose"]);
        // Without this, the first sign of a response is its first complete block, which can take long.
        launch.args(call.announces_answer.then_some("--include-partial-messages"));
        tools::set_permissions(turn, launch);
        let servers = (!turn.servers.is_empty()).then(|| launch.file(".json", &mcp::for_claude(turn).to_string()));
        launch.option("--mcp-config", servers.transpose()?);
        // Claude Code reports the cost only if it ends by itself, so it must give up early for the fallback model.
        launch.env("CLAUDE_CODE_MAX_RETRIES", call.has_fallback.then_some(1));
        launch.option("--resume", turn.session);
        launch.args(turn.branches().then_some("--fork-session"));
        launch.option("--model", turn.model);
        launch.option("--effort", agent.effort.as_ref());
        launch.option("--max-turns", agent.max_turns);
        launch.option("--max-budget-usd", call.budget.map(|budget| budget.max(Money(1)).dollars()));
        let schema = turn.schema.and_then(schema::as_tool_input);
        launch.option("--json-schema", schema.as_ref().map(|schema| turn.call.settings.property_order.json(schema)));

        let untrusted = settings::untrusted_files(turn);
        for path in &untrusted {
            project::report_left_out(turn, Self::PROGRAM, path);
        }
        let ignores_project = !untrusted.is_empty();
        launch.option("--setting-sources", ignores_project.then_some("user"));
        let settings = launch.file(".json", &settings::additional(turn, ignores_project).to_string())?;
        launch.option("--settings", Some(settings));

        let instructions = ignores_project.then(|| settings::instructions(&call.directory)).flatten();
        let system =
            [agent.system.as_deref(), instructions.as_deref(), agent.tools.shell.then_some(ON_BACKGROUND_COMMANDS)];
        let system = system.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        let system = (!system.is_empty()).then(|| launch.file(".md", &system)).transpose()?;
        launch.option("--append-system-prompt-file", system);
        launch.option("--system-prompt-snapshot", turn.changes_system.then_some("off"));
        // Some versions refuse to start inside another Claude Code session, which is the case when Claude Code started
        // planc.
        launch.env("CLAUDECODE", Some(""));
        // This variable disables file mentions exactly, but older versions ignore it, so the message is escaped as
        // well.
        launch.env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", Some(1));
        launch.message = escape::slash_command(escape::file_mentions(turn.message.into(), &call.directory));
        if schema.is_some() {
            launch.message = format!("{}\n\n{ON_STRUCTURED_OUTPUT}", launch.message).into();
        }
        Ok(())
    }

    fn event(&mut self, event: &Value, state: &mut StreamState<'_>) {
        self.events.receive(event, state);
    }

    fn ended(&mut self, state: &mut StreamState<'_>) {
        // What the model said while it waited for a background task is not its reply.
        if self.events.has_tasks() && state.turn.context.cancel.is_cancelled() {
            state.completed = false;
        }
    }
}
