//! The adapter for any agent that speaks version 1 of the Agent Client Protocol (ACP), which is newline-delimited
//! JSON-RPC.
//!
//! Each call starts its own process. A turn needs only five kinds of message, so they are built by hand.

use std::path::{Path, PathBuf};

use crate::process::{Finished, Job, Next, Stream};
use planc_vm::{Agent, Money};
use serde_json::{Value, json};

use super::json::LenientJson;
use super::mcp;
use super::program::{self, Program};
use super::stream::{StreamState, cut_off};
use super::{dotenv, hooks};
use crate::adapter::{Adapter, ReportFuture, ToolsMismatch, Turn, TurnReport};
use crate::classify::classify;
use crate::error::{MissingRequirement, ModelError};
use crate::mcp::{GrantedServer, Transport};
use crate::model::Model;
use crate::price::ReportedUsage;
use crate::tools::ToolKind;
use crate::{BackendSettings, Capabilities, CostReporting, Failure, SessionSupport, escape};

const NAME: &str = "the ACP agent";
const AUTHENTICATION_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

pub struct Acp;

impl Adapter for Acp {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            tools: "where it asks",
            cost: CostReporting::Tokens,
            sessions: SessionSupport::InPlace,
            branches: false,
            effort: true,
            max_turns: false,
            schema: false,
            applies_skills_and_pipes: false,
            enforces_budget: false,
            caches_prefix: false,
        }
    }

    fn missing_requirement(&self, settings: &BackendSettings) -> Option<MissingRequirement> {
        Program::find(settings, "").err()
    }

    /// Passes the name through, because only the running agent knows its models.
    fn model(&self, name: &str, _: &BackendSettings) -> Result<String, ModelError> {
        Ok(name.into())
    }

    fn tools_mismatch(&self, agent: &Agent) -> Option<ToolsMismatch> {
        let why = "planc denies permission requests, but an ACP agent is not required to make them";
        (!agent.tools.shell).then_some(ToolsMismatch::Unenforced(why))
    }

    fn mcp_mismatch(&self, agent: &Agent, server: &GrantedServer<'_>) -> Option<&'static str> {
        let why =
            "a permission request does not say which MCP tool it is for, so the agent needs `shell` and whole servers";
        (!agent.tools.shell || server.tools.is_some()).then_some(why)
    }

    /// Checks the hook files of all agent CLIs, because any of them may be the ACP agent.
    fn unavoidable_hooks(&self, directory: &Path) -> Option<PathBuf> {
        hooks::files(directory, &hooks::HOOKS).next().or_else(|| dotenv::needing_trust(directory))
    }

    fn answer<'a>(&'a self, turn: &'a Turn<'a>) -> ReportFuture<'a> {
        Box::pin(async { run(turn).await.unwrap_or_else(TurnReport::from) })
    }
}

async fn run<'a>(turn: &'a Turn<'a>) -> Result<TurnReport, Failure> {
    let job = program::configure_job(Program::find(turn.settings, "")?.job(&turn.settings.args), turn);
    let prompt = escape::slash_command(escape::file_mentions(turn.message_with_system(), &turn.call.directory));
    let mut state = StreamState::new(turn);
    let finished = converse(job, &prompt, turn.model, &mut state, |_, _| {}).await?;
    let StreamState { mut report, completed, .. } = state;
    if !completed && !report.lost_session {
        let setup_failure_if_silent =
            || program::setup_failure_if_silent(classify(None, &program::describe_exit(NAME, &finished)), &finished);
        let reported = report.failure.map(|failure| failure.map_message(|message| format!("{NAME}: {message}")));
        report.failure = program::forced_failure(NAME, finished.termination)
            .or(reported)
            .or_else(|| Some(setup_failure_if_silent()));
    }
    Ok(report)
}

/// What an adapter for one particular agent may want to interpret itself.
pub enum Notice<'a> {
    Update(&'a Value),
    Stderr(&'a str),
}

/// Starts the agent and takes one turn with it. `model` is selected through the protocol.
pub async fn converse(
    job: Job<'_>,
    prompt: &str,
    model: Option<&str>,
    state: &mut StreamState<'_>,
    mut observe: impl FnMut(Notice<'_>, &mut StreamState<'_>) + Send,
) -> Result<Finished, Failure> {
    let hello = request("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
    let cancel = state.turn.context.cancel;
    let mut client = Client { state, prompt, model, pending_requests: Vec::new(), prompted: false, context_tokens: 0 };
    let listener = |stream, line: &str| {
        let next = match (stream, serde_json::from_str::<Value>(line)) {
            (Stream::Stdout, Ok(message)) => {
                if client.prompted && message["method"] == "session/update" {
                    observe(Notice::Update(&message["params"]["update"]), client.state);
                }
                client.receive(&message)
            }
            (Stream::Stdout, Err(_)) => Next::Continue,
            (Stream::Stderr, _) => {
                observe(Notice::Stderr(line), client.state);
                Next::Continue
            }
        };
        if client.state.aborted { Next::End } else { next }
    };
    Ok(job.stdin(&hello).interactive().listen(cancel, listener).await?)
}

/// Encodes a request. Only one request is outstanding at a time, so its method also serves as its id.
fn request(method: &str, params: Value) -> Vec<u8> {
    line(json!({"id": method, "method": method, "params": params}))
}

fn line(mut message: Value) -> Vec<u8> {
    message["jsonrpc"] = "2.0".into();
    format!("{message}\n").into()
}

struct Client<'a, 'b> {
    state: &'a mut StreamState<'b>,
    prompt: &'a str,
    model: Option<&'a str>,
    /// The size of the model's context at the latest update.
    context_tokens: u64,
    /// The requests that select the model and the effort, in reverse order.
    pending_requests: Vec<Vec<u8>>,
    /// Whether the prompt has been sent. Updates that arrive earlier replay the history of a loaded session.
    prompted: bool,
}

impl Client<'_, '_> {
    fn receive(&mut self, message: &Value) -> Next {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            None if message["error"].is_object() => self.on_error(id.text(), &message["error"]),
            None => self.on_result(id.text(), &message["result"]),
            Some("session/update") if self.prompted => self.update(&params["update"]),
            Some("session/request_permission") => {
                Next::Write(line(json!({"id": id, "result": {"outcome": self.decide_permission(params)}})))
            }
            Some(_) if id.is_null() => Next::Continue,
            Some(_) => {
                Next::Write(line(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "not offered"}})))
            }
        }
    }

    fn on_result(&mut self, method: &str, result: &Value) -> Next {
        match method {
            "initialize" => self.open_session(result),
            "session/new" | "session/load" => {
                self.state.record_session(&result["sessionId"]);
                match self.queue_options(result) {
                    Ok(()) => self.send_next(),
                    Err(failure) => self.end(failure),
                }
            }
            "session/set_config_option" | "session/set_model" => self.send_next(),
            "session/prompt" => self.finish(result),
            _ => Next::Continue,
        }
    }

    fn on_error(&mut self, method: &str, error: &Value) -> Next {
        let detail = Some(&error["data"]).filter(|data| !data.is_null()).map(|data| format!(" {data}"));
        let message = format!("{}{}", error["message"].text(), detail.unwrap_or_default());
        self.state.report.lost_session = method == "session/load";
        self.end(match classify(error["code"].as_u64().filter(|code| (400..600).contains(code)), &message) {
            Failure::Step(message) if !self.prompted || error["code"] == AUTHENTICATION_REQUIRED => {
                Failure::Setup(message)
            }
            failure => failure,
        })
    }

    fn end(&mut self, failure: Failure) -> Next {
        self.state.fail(failure);
        Next::End
    }

    fn open_session(&mut self, agent: &Value) -> Next {
        let turn = self.state.turn;
        let mut params = json!({"cwd": turn.call.directory.to_string_lossy(), "mcpServers": mcp::for_acp(turn)});
        if let Some(folder) = turn.run_dir()
            && agent["agentCapabilities"]["sessionCapabilities"]["additionalDirectories"].is_object()
        {
            params["additionalDirectories"] = json!([folder.to_string_lossy()]);
        }
        let needs_http = turn.servers.iter().any(|server| matches!(server.transport, Transport::Http { .. }));
        match turn.session {
            _ if needs_http && agent["agentCapabilities"]["mcpCapabilities"]["http"] != true => {
                self.end(Failure::Setup("it cannot connect to an MCP server by URL".into()))
            }
            _ if agent["protocolVersion"] != 1 => self
                .end(Failure::Setup(format!("it speaks version {} of the protocol, not 1", agent["protocolVersion"]))),
            None => Next::Write(request("session/new", params)),
            Some(session) if agent["agentCapabilities"]["loadSession"] == true => {
                params["sessionId"] = session.into();
                self.state.record_session(&params["sessionId"]);
                Next::Write(request("session/load", params))
            }
            Some(_) => {
                self.state.report.lost_session = true;
                Next::End
            }
        }
    }

    /// Queues the requests that select the model and the effort from the options that the session offers.
    fn queue_options(&mut self, offer: &Value) -> Result<(), Failure> {
        let (turn, session) = (self.state.turn, &self.state.report.session);
        let set = |category: &str, wanted: &str| {
            let option = offer["configOptions"].items().iter().find(|option| option["category"] == category)?;
            let groups = option["options"].items().iter();
            let values = groups.flat_map(|group| std::iter::once(group).chain(group["options"].items()));
            let value = pick(values.map(|choice| choice["value"].text()), wanted)?;
            Some(request(
                "session/set_config_option",
                json!({"sessionId": session, "configId": option["id"], "value": value}),
            ))
        };
        self.pending_requests.extend(turn.call.agent().effort.as_ref().and_then(|effort| set("thought_level", effort)));
        let Some(wanted) = self.model else { return Ok(()) };
        let listed = offer["models"]["availableModels"].items().iter().map(|model| model["modelId"].text());
        let set_model = |id| request("session/set_model", json!({"sessionId": session, "modelId": id}));
        let choice = set("model", wanted).or_else(|| pick(listed, wanted).map(set_model));
        self.pending_requests
            .push(choice.ok_or_else(|| Failure::Setup(format!("it does not offer the model `{wanted}`")))?);
        Ok(())
    }

    fn send_next(&mut self) -> Next {
        Next::Write(self.pending_requests.pop().unwrap_or_else(|| {
            self.prompted = true;
            let prompt = json!([{"type": "text", "text": self.prompt}]);
            request("session/prompt", json!({"sessionId": self.state.report.session, "prompt": prompt}))
        }))
    }

    fn update(&mut self, update: &Value) -> Next {
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => {
                // Gemini CLI marks the start of a response that replaces one that broke off.
                if update["_meta"]["reset"] == true {
                    self.state.report.text.clear();
                }
                self.state.report.text.push_str(update["content"]["text"].text());
            }
            // It is the replay of a loaded session, which an agent may still be sending.
            "user_message_chunk" => self.state.report.text.clear(),
            "usage_update" => {
                self.context_tokens = update["used"].count();
                // The cost is the session's total. An agent that does not know the price reports zero.
                let cost =
                    update["cost"]["amount"].as_f64().filter(|cost| *cost > 0.0 && update["cost"]["currency"] == "USD");
                if let Some(cost) = cost.and_then(Money::from_dollars) {
                    (self.state.report.spent.cost, self.state.report.is_total) = (Some(cost), true);
                }
            }
            "tool_call" => {
                self.state.report.text.clear();
                self.state.tool_used(&update["toolCallId"], update["kind"].text(), &update["title"]);
            }
            _ => {}
        }
        Next::Continue
    }

    fn decide_permission(&mut self, asked: &Value) -> Value {
        let (tool, tools) = (&asked["toolCall"], self.state.turn.tools());
        if tool["kind"].is_string() {
            self.state.tool_used(&tool["toolCallId"], tool["kind"].text(), &tool["title"]);
        }
        let needs = self.state.tool_name(&tool["toolCallId"]).map_or(Some(ToolKind::Shell), kind_of);
        let server = tool["_meta"]["gemini-cli"]["mcp"]["server_name"].as_str();
        let servers = self.state.turn.servers;
        let is_other_server =
            server.is_some_and(|name| !servers.is_empty() && servers.iter().all(|own| own.name != name));
        let allowed = needs.is_some_and(|kind| kind.is_granted_by(tools)) && !is_other_server;
        if !allowed {
            self.state.tool_denied(&tool["toolCallId"], kind_of);
        }
        let kind = if allowed { "allow_once" } else { "reject_once" };
        let option = asked["options"].items().iter().find(|option| option["kind"] == kind);
        option.map_or(
            json!({"outcome": "cancelled"}),
            |option| json!({"outcome": "selected", "optionId": option["optionId"]}),
        )
    }

    fn finish(&mut self, result: &Value) -> Next {
        // Agents disagree on whether `inputTokens` includes cached tokens, but the total always does.
        let usage = &result["usage"];
        let output = usage.sum(&["outputTokens", "thoughtTokens"]);
        let input = usage["totalTokens"].count().saturating_sub(output).max(usage["inputTokens"].count());
        if self.state.has_used_tools() && input <= self.context_tokens && self.state.report.spent.cost.is_none() {
            let note = "the ACP agent reports the tokens of only its last request, so the cost is too low";
            self.state.turn.note_once(note.into());
        }
        self.state.report.spent_besides =
            ReportedUsage { input, cached: usage["cachedReadTokens"].count(), output, cost: None };
        match result["stopReason"].text() {
            "end_turn" => (self.state.completed, self.state.ignores_exit_code) = (true, true),
            "max_tokens" if self.state.report.text.is_empty() => {
                self.state.fail(Failure::Step("the conversation is too long for the model's limit of tokens".into()));
            }
            "max_tokens" => self.state.fail(cut_off()),
            "max_turn_requests" => {
                self.state
                    .fail(Failure::Step("it reached its own limit of turns, or found the model in a loop".into()));
            }
            reason => self.state.fail(Failure::Step(format!("it stopped for the reason `{reason}`"))),
        }
        Next::End
    }
}

/// Maps an ACP tool kind to the entry of `tools` that permits it. Switching modes is never permitted, because another
/// mode could approve everything.
pub fn kind_of(kind: &str) -> Option<ToolKind> {
    match kind {
        "read" | "search" | "think" => Some(ToolKind::Read),
        "fetch" => Some(ToolKind::Web),
        "edit" | "delete" | "move" => Some(ToolKind::Edit),
        "switch_mode" => None,
        _ => Some(ToolKind::Shell),
    }
}

/// Returns the offered name that equals `wanted`, or else one that is another spelling of the same model.
fn pick<'a>(mut offered: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<&'a str> {
    let exact = offered.clone().find(|name| *name == wanted);
    exact.or_else(|| offered.find(|name| Model::parse(name) == Model::parse(wanted)))
}
