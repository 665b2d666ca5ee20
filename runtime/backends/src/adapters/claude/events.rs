//! Interprets Claude Code's events. One call can have several results, because the end of a background task starts
//! another turn.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use planc_vm::Money;
use serde_json::Value;
use tokio::time::Instant;

use super::tools::TOOLS;
use crate::adapters::json::{LenientJson, anthropic_usage};
use crate::adapters::stream::{StreamState, cut_off, out_of_turns};
use crate::classify::classify;
use crate::price::ReportedUsage;
use crate::{Activity, Failure};

/// How long a command that the model started in the background may delay a finished reply. A server never ends, and
/// Claude Code would wait ten minutes for it.
const BACKGROUND_GRACE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Events {
    /// The usage of the results so far.
    settled: ReportedUsage,
    /// The messages whose usage has been counted. Each block of a message repeats it.
    messages: HashSet<String>,
    /// The model's latest text, with the earlier parts that it continues.
    text: String,
    /// Whether the next text continues one that reached the limit of tokens.
    continues: bool,
    /// The whole of each continued text, by its last part, which is all that a result holds.
    continued: HashMap<String, String>,
    replies: Vec<String>,
    structured: Option<String>,
    /// The ids of the commands that the model chose to run in the background, both as tool uses and as tasks.
    detached: HashSet<String>,
    /// The ids of the background tasks that are running.
    tasks: Vec<String>,
}

impl Events {
    pub fn receive(&mut self, event: &Value, state: &mut StreamState<'_>) {
        state.record_session(&event["session_id"]);
        let is_main = event["parent_tool_use_id"].is_null();
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => {
                state.report.model = event["model"].as_str().map(String::from);
                (state.completed, state.deadline) = (false, None);
                if let Some(server) = event["mcp_servers"].items().iter().find(|server| server["status"] == "failed") {
                    state.abort(Failure::Setup(format!("the MCP server `{}` did not start", server["name"].text())));
                }
            }
            ("system", "api_retry") => {
                let (status, wait) = (event["error_status"].as_u64(), event["retry_delay_ms"].as_u64());
                let cause = status.map_or("no answer".into(), |status| format!("HTTP {status}"));
                let message = format!("{cause} ({})", event["error"].text());
                state.retrying(status, &message, wait.map(Duration::from_millis));
            }
            ("system", "task_started") if self.detached.contains(event["tool_use_id"].text()) => {
                self.detached.insert(event["task_id"].text().into());
            }
            ("system", "background_tasks_changed") => {
                self.tasks = event["tasks"].items().iter().map(|task| task["task_id"].text().into()).collect();
            }
            ("stream_event", _) if state.turn.call.announces_answer && event["event"]["type"] == "message_start" => {
                (state.turn.context.on_activity)(Activity::Answering);
            }
            ("rate_limit_event", _) => subscription_limit(&event["rate_limit_info"], state),
            ("assistant", _) => self.assistant(&event["message"], is_main, state),
            ("user", _) => {
                for block in event["message"]["content"].items() {
                    if block["is_error"] == true && block["content"].text().contains("No such tool") {
                        state.tool_denied(&block["tool_use_id"], |tool| TOOLS.kind_of(tool));
                    }
                    self.continues |= is_main && block["text"].text().starts_with("Output token limit hit");
                }
            }
            ("result", _) => self.result(event, state),
            _ => {}
        }
    }

    fn assistant(&mut self, message: &Value, is_main: bool, state: &mut StreamState<'_>) {
        for block in message["content"].items() {
            if block["type"] == "tool_use" {
                state.tool_used(&block["id"], block["name"].text(), &block["input"]);
                if block["name"] == "Bash" && block["input"]["run_in_background"] == true {
                    self.detached.insert(block["id"].text().into());
                }
                if is_main {
                    self.text.clear();
                }
            } else if let Some(part) = block["text"].as_str().filter(|_| is_main) {
                if std::mem::take(&mut self.continues) {
                    self.text.push_str(part);
                    self.continued.insert(part.trim().into(), self.text.clone());
                } else {
                    self.text = part.into();
                }
            }
        }
        // These counts are used if the call is interrupted before the next result arrives. The cost of the earlier
        // results does not cover them.
        let usage = anthropic_usage(&message["usage"]);
        if !usage.is_empty() && self.messages.insert(message["id"].text().into()) {
            state.report.spent = ReportedUsage { cost: None, ..state.report.spent.plus(usage) };
        }
    }

    /// Returns whether a sub-agent or a command is running whose end the model still expects to be told of.
    pub fn has_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    fn result(&mut self, event: &Value, state: &mut StreamState<'_>) {
        for denial in event["permission_denials"].items() {
            // A sub-agent's tool use may not have appeared in the stream.
            state.tool_used(&denial["tool_use_id"], denial["tool_name"].text(), &denial["tool_input"]);
            state.tool_denied(&denial["tool_use_id"], |tool| TOOLS.kind_of(tool));
        }
        self.settle(event, state);
        let is_json = || state.turn.schema.is_some() && serde_json::from_str::<Value>(&self.text).is_ok();
        match (event["subtype"].text(), event["is_error"] == true) {
            ("success", false) if event["stop_reason"] == "max_tokens" => state.fail(cut_off()),
            ("success", false) => self.reply(event, state),
            // The model gave the value as text, and had no turn left in which to repeat it as a tool's input.
            ("error_max_turns", _) if is_json() => {
                state.report.text.clone_from(&self.text);
                (state.completed, state.ignores_exit_code) = (true, true);
            }
            ("error_max_turns", _) => state.fail(out_of_turns()),
            ("error_max_budget_usd", _) => state.fail(Failure::Budget),
            (subtype, _) => {
                let errors: Vec<_> = event["errors"].items().iter().map(LenientJson::text).collect();
                let message = [event["result"].text(), &errors.join("; "), subtype].map(String::from);
                let message = message.into_iter().find(|message| !message.is_empty()).unwrap_or_default();
                state.fail(classify(event["api_error_status"].as_u64(), &message));
            }
        }
    }

    /// Keeps the text of every result, because the report may come before or after a remark on a background task.
    fn reply(&mut self, event: &Value, state: &mut StreamState<'_>) {
        let text = event["result"].text().trim();
        self.replies.extend((!text.is_empty()).then(|| self.continued.remove(text).unwrap_or_else(|| text.into())));
        if !event["structured_output"].is_null() {
            self.structured = Some(event["structured_output"].to_string());
        }
        state.report.text = self.structured.clone().unwrap_or_else(|| self.replies.join("\n\n"));
        state.completed = true;
        let is_held = !self.tasks.is_empty() && self.tasks.iter().all(|task| self.detached.contains(task));
        state.deadline = is_held.then(|| Instant::now() + BACKGROUND_GRACE);
    }

    fn settle(&mut self, event: &Value, state: &mut StreamState<'_>) {
        let sum = |key: &str| {
            Some(event[key].as_object()?.values().map(spent).fold(ReportedUsage::default(), ReportedUsage::plus))
        };
        let (own, totals) = (sum("model_usage_since_last_result"), sum("modelUsage"));
        state.report.is_total = own.is_none() && totals.is_some();
        // The oldest versions neither split usage by model nor accumulate it over a session.
        self.settled = own.map(|own| self.settled.plus(own)).or(totals).unwrap_or_else(|| ReportedUsage {
            cost: event["total_cost_usd"].as_f64().and_then(Money::from_dollars),
            ..self.settled.plus(anthropic_usage(&event["usage"]))
        });
        state.report.spent = self.settled;
    }
}

/// Records when a subscription's usage limit resets. This is not a failure, because the call continues if extra usage
/// is enabled.
fn subscription_limit(limit: &Value, state: &mut StreamState<'_>) {
    if limit["status"] == "rejected" {
        let lifts = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(limit["resetsAt"].count()));
        state.retry_after = lifts.and_then(|lifts| lifts.duration_since(SystemTime::now()).ok());
    }
}

fn spent(model: &Value) -> ReportedUsage {
    ReportedUsage {
        input: model.sum(&["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        cached: model["cacheReadInputTokens"].count(),
        output: model["outputTokens"].count(),
        cost: model["costUSD"].as_f64().and_then(Money::from_dollars),
    }
}
