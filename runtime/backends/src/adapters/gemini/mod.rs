//! The adapter for Gemini CLI. None of its approval modes is read-only in headless mode, so a policy file restricts its
//! tools.
//!
//! Headless, it refuses to edit build files such as `package.json`, and alters a prompt that has an `@`. A call that
//! either would affect is made over ACP, where planc can approve the edit.

mod settings;
mod telemetry;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::settings::{Settings, TOOLS};
use super::cli::{Cli, Launch};
use super::json::LenientJson;
use super::stream::StreamState;
use super::{acp, dotenv, hooks, project};
use crate::adapter::Turn;
use crate::classify::classify;
use crate::error::ModelError;
use crate::mcp::GrantedServer;
use crate::price::ReportedUsage;
use crate::{Capabilities, CostReporting, Failure, SessionSupport, escape, model};

/// After an HTTP error, Gemini CLI exits with the status modulo 256.
const STATUSES: [u64; 9] = [400, 401, 403, 404, 429, 500, 502, 503, 504];

/// Exit codes for a missing login, a broken configuration and an untrusted folder.
const SETUP_CODES: [i32; 3] = [41, 52, 55];

/// A shorter prompt fits the context window of every Gemini model.
const LONG_PROMPT_BYTES: usize = 100_000;

#[derive(Default)]
pub struct Gemini {
    uses_acp: bool,
    telemetry_file: Option<String>,
    /// Whether the model is in the middle of a turn.
    in_turn: bool,
    has_answered: bool,
}

impl Cli for Gemini {
    const PROGRAM: &str = "gemini";
    const NO_SUCH_SESSION: &[&str] = &["error resuming session"];
    const CAPABILITIES: Capabilities = Capabilities {
        tools: "allow-list",
        cost: CostReporting::Tokens,
        sessions: SessionSupport::InPlace,
        branches: false,
        effort: false,
        max_turns: true,
        schema: false,
        applies_skills_and_pipes: false,
        enforces_budget: false,
        caches_prefix: false,
    };

    fn model(name: &str) -> Result<String, ModelError> {
        model::bare(name, "google")
    }

    /// Finds project settings that can run commands. In headless mode, Gemini CLI runs only in a directory that it is
    /// told to trust.
    fn unavoidable_hooks(directory: &Path) -> Option<PathBuf> {
        let can_run =
            |text: String| ["hooks", "mcp", "command", "\\u"].iter().any(|word| text.to_lowercase().contains(word));
        hooks::files(directory, &[".gemini/settings.json"])
            .find(|file| std::fs::read_to_string(file).map_or(true, can_run))
            .or_else(|| dotenv::needing_trust(directory))
    }

    fn mcp_mismatch(_: &GrantedServer<'_>) -> Option<&'static str> {
        None
    }

    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()> {
        let (settings, directory) = (Settings::read(turn), &turn.call.directory);
        let mut message = turn.message_with_system();
        if let Some(instructions) = settings.instructions(directory).filter(|_| turn.session.is_none()) {
            message = format!("{instructions}\n\n{message}").into();
        }
        // A sandbox is another process, which may see neither planc's requests nor its files.
        let is_sandboxed = settings.is_on(turn, "GEMINI_SANDBOX", "/tools/sandbox");
        let escaped = escape::all_mentions(message.clone());
        self.uses_acp = (turn.tools().edit || escaped != message || !turn.servers.is_empty())
            && !is_sandboxed
            && !settings.supervises_tools();
        if !turn.servers.is_empty() && !self.uses_acp {
            return Err(io::Error::other(
                "Gemini CLI takes an agent's MCP servers only over ACP, which would bypass the sandbox, the tool hooks \
                 or some of the rules in your Gemini settings",
            ));
        }
        launch.uses_acp = self.uses_acp;
        if self.uses_acp {
            launch.args(["--acp"]);
        } else {
            launch.args(["-o", "stream-json"]);
            launch.option("--resume", turn.session);
        }
        launch.message = escape::slash_command(if self.uses_acp { message } else { escaped });
        if !is_sandboxed && !settings.is_on(turn, "GEMINI_TELEMETRY_ENABLED", "/telemetry/enabled") {
            self.telemetry_file = Some(telemetry::enable(launch)?);
        }
        settings.set_policies(turn, launch)?;
        let root = Some(project::root(directory)).filter(|root| root != directory);
        for folder in root.into_iter().chain(turn.read_only_folders()).chain(turn.run_dir()) {
            launch.option("--include-directories", Some(folder.display()));
        }
        launch.args(["--skip-trust"]);
        // `--skip-trust` takes effect too late for the project's settings to be loaded.
        launch.env("GEMINI_CLI_TRUST_WORKSPACE", turn.call.trusted.then_some(true));
        // Gemini CLI leaves a variable alone if it is set. Only the commands of an agent could need the project's.
        if !turn.call.trusted && !turn.tools().shell {
            for name in dotenv::variables(directory).filter(|name| turn.variable(name).is_none()) {
                launch.env(&name, Some(""));
            }
        }
        launch.option("-m", turn.model);
        Ok(())
    }

    fn event(&mut self, event: &Value, state: &mut StreamState<'_>) {
        if self.uses_acp {
            return acp_update(event, state);
        }
        let is_assistant = event["type"] == "message" && event["role"] == "assistant";
        if (is_assistant || event["type"] == "tool_use") && !std::mem::replace(&mut self.in_turn, true) {
            self.has_answered = true;
            state.turn_begins();
        }
        match event["type"].text() {
            "init" => {
                state.record_session(&event["session_id"]);
                state.report.model = event["model"].as_str().map(String::from);
            }
            "message" if is_assistant => state.report.text.push_str(event["content"].text()),
            "tool_use" => state.tool_used(&event["tool_id"], event["tool_name"].text(), &event["parameters"]),
            "tool_result" => {
                self.in_turn = false;
                state.report.text.clear();
                let refusals = ["tool_not_registered", "policy_violation", "path_not_in_workspace"];
                if refusals.contains(&event["error"]["type"].text()) || is_refusal(event["error"]["message"].text()) {
                    state.tool_denied(&event["tool_id"], |tool| TOOLS.kind_of(tool));
                }
            }
            "error" if event["message"].text().starts_with("Loop detected") => {
                state.fail(Failure::Step("it stopped the model, which was repeating itself in a loop".into()));
            }
            "result" => result(event, state),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, state: &mut StreamState<'_>) {
        if line.starts_with("Attempt ") && line.contains("Retrying") {
            state.retrying(None, line, None);
        }
    }

    fn exited(&mut self, code: i32, stderr: &str, state: &mut StreamState<'_>) {
        let reported = state.report.failure.as_ref().map(ToString::to_string);
        let message = reported.unwrap_or_else(|| stderr.trim().lines().last().unwrap_or_default().into());
        if let Some(status) = STATUSES.into_iter().find(|status| i32::try_from(status % 256) == Ok(code)) {
            state.report.failure = Some(classify(Some(status), &message));
        } else if SETUP_CODES.contains(&code) || (code != 0 && stderr.contains("ModelNotFoundError")) {
            state.report.failure = Some(Failure::Setup(message));
        } else if code == 0 && !state.completed && !self.has_answered && state.turn.message.len() > LONG_PROMPT_BYTES {
            // It exits while it is still echoing the prompt, so its last event is lost.
            state.fail(too_long());
        }
    }

    fn ended(&mut self, state: &mut StreamState<'_>) {
        if let Some(file) = &self.telemetry_file {
            telemetry::read(file, self.uses_acp, state);
        }
    }
}

fn too_long() -> Failure {
    Failure::Step("the prompt is too long for the model's context window".into())
}

fn is_refusal(message: &str) -> bool {
    message.starts_with("Path not in workspace") || message.contains("denied by policy")
}

fn acp_update(update: &Value, state: &mut StreamState<'_>) {
    let message = update["content"][0]["content"]["text"].text();
    match update["sessionUpdate"].text() {
        // It follows each of the model's responses.
        "usage_update" => state.turn_begins(),
        // A retry is reported only as a thought.
        "agent_thought_chunk" if update["content"]["text"].text().starts_with("[Retry ") => {
            state.retrying(None, update["content"]["text"].text(), None);
        }
        // A tool use that is refused was never announced, and its input is not reported.
        "tool_call_update" if update["status"] == "failed" && is_refusal(message) => {
            let id = &update["toolCallId"];
            let tool = TOOLS.all().find(|tool| id.text().starts_with(tool)).unwrap_or(update["kind"].text());
            state.report.text.clear();
            state.tool_used(id, tool, &message.split('"').nth(1).filter(|_| message.starts_with("Path")).into());
            state.tool_denied(id, |_| TOOLS.kind_of(tool).or_else(|| acp::kind_of(tool)));
        }
        _ => {}
    }
}

fn result(event: &Value, state: &mut StreamState<'_>) {
    let stats = &event["stats"];
    let input = stats["input_tokens"].count();
    // Thinking tokens are included only in the total.
    let output = stats["total_tokens"].count().saturating_sub(input).max(stats["output_tokens"].count());
    state.report.spent = ReportedUsage { input, cached: stats["cached"].count(), output, cost: None };
    state.completed = event["status"] == "success";
    if !state.completed {
        state.fail(classify(None, event["error"]["message"].as_str().unwrap_or("the model gave no reply")));
    } else if input == 0 && state.report.text.is_empty() {
        // Gemini CLI reports success without having sent the request.
        state.fail(too_long());
    }
}
