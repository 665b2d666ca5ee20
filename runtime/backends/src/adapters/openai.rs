//! The adapter for servers that implement OpenAI's chat completions API. It produces text only and has no tools.

use std::error::Error;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use planc_vm::{Agent, MAX_TEXT, Money};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Url};
use serde_json::{Value, json};

use super::json::LenientJson;
use super::resolver::with_system_names;
use super::stream::cut_off;
use crate::adapter::{Adapter, ReportFuture, ToolsMismatch, Turn, TurnReport};
use crate::atomic_file::Draft;
use crate::classify::classify;
use crate::error::{MissingRequirement, ModelError};
use crate::model::Model;
use crate::price::ReportedUsage;
use crate::{Activity, BackendSettings, Capabilities, CostReporting, Failure, SessionSupport, model, schema, session};

const OPENAI: &str = "https://api.openai.com/v1";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Openai {
    client: OnceLock<Result<Client, Failure>>,
}

impl Adapter for Openai {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            tools: "has none",
            cost: CostReporting::Tokens,
            sessions: SessionSupport::Anywhere,
            branches: true,
            effort: true,
            max_turns: false,
            schema: true,
            applies_skills_and_pipes: false,
            enforces_budget: false,
            caches_prefix: false,
        }
    }

    fn missing_requirement(&self, settings: &BackendSettings) -> Option<MissingRequirement> {
        endpoint(settings).and_then(|_| key(settings)).err()
    }

    fn model(&self, name: &str, settings: &BackendSettings) -> Result<String, ModelError> {
        if base(settings) == OPENAI {
            return model::bare(name, "openai");
        }
        let host = Url::parse(&base(settings)).ok().and_then(|url| url.host_str().map(String::from));
        match host.as_deref() {
            Some("api.anthropic.com") => return model::bare(name, "anthropic"),
            Some("generativelanguage.googleapis.com") => return model::bare(name, "google"),
            _ => {}
        }
        // Other servers have their own model names, often with a slash, so only a prefix that names the server is
        // removed. OpenRouter's own models, such as `openrouter/auto`, keep it.
        let routed = name.strip_prefix("openrouter:").or_else(|| name.strip_prefix("openrouter/"));
        let name = match routed {
            Some(own) if !own.contains('/') && Model::parse(own).provider.is_none() => {
                return Ok(format!("openrouter/{own}"));
            }
            routed => routed.unwrap_or(name),
        };
        let is_router = routed.is_some() || host.as_deref() == Some("openrouter.ai");
        let local = ["openai:", "ollama:", "ollama/", "lmstudio/", "local:"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix));
        Ok(match (Model::parse(name), local) {
            (_, Some(local)) if !is_router => local.into(),
            // Gateways write `provider/name`. A colon after a model's name starts a tag, as in `mistral:7b`.
            (Model { provider: Some(provider), name: bare }, _)
                if is_router || (bare != name && Model::parse(bare).provider.is_some()) =>
            {
                format!("{provider}/{bare}")
            }
            _ => name.into(),
        })
    }

    fn tools_mismatch(&self, agent: &Agent) -> Option<ToolsMismatch> {
        let why = format!(
            "it produces only text, and cannot edit files, run commands or access the web\n\
             help: use another back end, or set `tools = []` under `[agents.{}]` if text is all that is needed",
            Value::from(&*agent.name)
        );
        (agent.known_to_write() || (agent.defined && agent.tools.web)).then_some(ToolsMismatch::Unsupported(why))
    }

    fn shows_activity(&self) -> bool {
        false
    }

    fn answer<'a>(&'a self, turn: &'a Turn<'a>) -> ReportFuture<'a> {
        let limit = turn.call.timeout().unwrap_or(Duration::MAX);
        let timed_out = move |_| Err(Failure::Step(format!("the server timed out after {limit:?}")));
        Box::pin(async move {
            tokio::select! {
                biased;
                () = turn.context.cancel.cancelled() => Err(Failure::Cancelled),
                report = tokio::time::timeout(limit, self.run_turn(turn)) => report.unwrap_or_else(timed_out),
            }
            .unwrap_or_else(TurnReport::from)
        })
    }
}

impl Openai {
    async fn run_turn(&self, turn: &Turn<'_>) -> Result<TurnReport, Failure> {
        let folder = turn.context.folder;
        let Some(mut messages) = turn.session.map_or(Some(Vec::new()), |name| load_history(folder, name)) else {
            return Ok(TurnReport { lost_session: true, ..TurnReport::default() });
        };
        messages.push(json!({"role": "user", "content": turn.message}));
        let mut report = report(&self.post(turn.settings, body(turn, &messages)).await?);
        if turn.call.session.is_some() && report.failure.is_none() {
            let record = json!({"after": turn.session, "user": turn.message, "assistant": report.text});
            match store_turn(folder, &record) {
                Ok(name) => report.session = Some(name),
                Err(error) => {
                    (turn.context.on_activity)(Activity::Note(format!("cannot save the agent session: {error}")))
                }
            }
        }
        Ok(report)
    }

    async fn post(&self, settings: &BackendSettings, body: String) -> Result<Value, Failure> {
        let url = endpoint(settings)?;
        let client = self.client.get_or_init(|| client(&url).map_err(|error| Failure::Setup(error_chain(&error))));
        let request = client.clone()?.post(url).header(CONTENT_TYPE, "application/json");
        let request = key(settings)?.iter().fold(request, |request, key| request.bearer_auth(key.trim()));
        let mut response = request.body(body).send().await.map_err(transport_failure)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(transport_failure)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_TEXT {
                return Err(Failure::Step(format!("the server sent more than the limit of {} MiB", MAX_TEXT >> 20)));
            }
        }
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(answer) if response.status().is_success() && answer["choices"].is_array() => Ok(answer),
            answer => Err(refusal(&response, &answer.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()))),
        }
    }
}

fn base(settings: &BackendSettings) -> String {
    let url = settings.url.clone().or_else(|| settings.variable("OPENAI_BASE_URL"));
    url.as_deref().unwrap_or(OPENAI).trim().trim_end_matches('/').into()
}

fn endpoint(settings: &BackendSettings) -> Result<Url, MissingRequirement> {
    let url = Url::parse(&base(settings)).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or(MissingRequirement::InvalidUrl)?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    url.set_path(&format!("{}/chat/completions", if path.is_empty() { "/v1" } else { path }));
    Ok(url)
}

/// Returns the API key. `OPENAI_API_KEY` is never sent to another server that `url` names, unless `key_env` selects it.
fn key(settings: &BackendSettings) -> Result<Option<String>, MissingRequirement> {
    let is_openai = base(settings) == OPENAI;
    let default = (is_openai || settings.url.is_none()).then_some("OPENAI_API_KEY");
    let Some(name) = settings.key_env.as_deref().or(default) else { return Ok(None) };
    match settings.variable(name) {
        None if is_openai || settings.key_env.is_some() => Err(MissingRequirement::UnsetVariable(name.into())),
        key => Ok(key),
    }
}

fn client(url: &Url) -> reqwest::Result<Client> {
    // An error only means that a provider is already installed.
    #[allow(deprecated, reason = "the provider with post-quantum key exchange is a large C library to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        // A local server must work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    with_system_names(builder).user_agent(concat!("planc/", env!("CARGO_PKG_VERSION"))).build()
}

fn body(turn: &Turn<'_>, messages: &[Value]) -> String {
    let agent = turn.call.agent();
    let system = agent.system.as_ref().map(|system| json!({"role": "system", "content": system}));
    let format = turn.schema.map(|schema| {
        let strict = schema::strict(schema);
        let schema = json!({"name": "reply", "strict": strict.is_some(), "schema": strict.as_ref().unwrap_or(schema)});
        json!({"type": "json_schema", "json_schema": schema})
    });
    let fields = [
        ("model", turn.model.map(Value::from)),
        ("messages", Some(system.iter().chain(messages).cloned().collect())),
        ("reasoning_effort", agent.effort.as_deref().map(model::openai_effort).map(Value::from)),
        ("response_format", format),
    ];
    let body = fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    turn.call.settings.property_order.at("/response_format/json_schema/schema").json(&body)
}

fn report(answer: &Value) -> TurnReport {
    let (choice, usage) = (&answer["choices"][0], &answer["usage"]);
    // OpenRouter reports an error that follows the start of a reply inside the choice, with status 200.
    let error = Some(&choice["error"]).filter(|error| !error.is_null());
    let failure = match (choice["finish_reason"].text(), choice["message"]["refusal"].text()) {
        (reason, _) if reason == "error" || error.is_some() => {
            let said = error.and_then(|error| error["message"].as_str().or(error.as_str())).unwrap_or("no reason");
            Some(classify(choice["error"]["code"].as_u64(), &format!("the provider broke off the reply: {said}")))
        }
        ("length" | "max_tokens" | "model_length", _) => Some(cut_off()),
        ("content_filter", _) => Some(Failure::Step("the server's content filter withheld the reply".into())),
        ("insufficient_system_resource", _) => Some(classify(Some(503), "the overloaded server broke off the reply")),
        (_, "") => None,
        (_, refusal) => Some(Failure::Step(format!("the model refused: {refusal}"))),
    };
    let input = usage["prompt_tokens"].count();
    let spent = ReportedUsage {
        input,
        cached: usage["prompt_tokens_details"]["cached_tokens"].count(),
        // Some servers include reasoning tokens only in the total.
        output: usage["total_tokens"].count().saturating_sub(input).max(usage["completion_tokens"].count()),
        // OpenRouter reports the cost.
        cost: usage["cost"].as_f64().and_then(Money::from_dollars),
    };
    let text = match &choice["message"]["content"] {
        Value::Array(parts) => {
            parts.iter().filter(|part| part["type"] == "text").map(|part| part["text"].text()).collect()
        }
        content => content.text().into(),
    };
    TurnReport { text, failure, spent, model: answer["model"].as_str().map(String::from), ..TurnReport::default() }
}

fn refusal(response: &reqwest::Response, answer: &Value) -> Failure {
    let (status, error) = (response.status(), &answer["error"]);
    let said = error["message"]
        .as_str()
        .or(error.as_str())
        .or(answer.as_str())
        .map_or_else(|| answer.to_string(), String::from);
    let code = error["code"].as_str().map(|code| format!(" ({code})")).unwrap_or_default();
    let message = format!("the server answered {status}: {}{code}", said.trim());
    // Some gateways return an error with status 200 and put the real status in the body.
    let status = if status.is_success() { error["code"].as_u64() } else { Some(status.as_u16().into()) };
    let asked = || Duration::try_from_secs_f64(response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?).ok();
    match classify(status, &message) {
        Failure::Transient { message, retry_after } => {
            Failure::Transient { message, retry_after: asked().or(retry_after) }
        }
        // OpenRouter answers so while other requests have reserved the account's credit.
        Failure::Setup(message) if status == Some(402) && asked().is_some() => {
            Failure::Transient { message, retry_after: asked() }
        }
        // The server at this address does not implement the API.
        Failure::Step(message) if status.is_none_or(|status| status < 400 || status == 405) => Failure::Setup(message),
        Failure::Step(message) if message.contains("model parameter") => Failure::Setup(message),
        failure => failure,
    }
}

fn transport_failure(error: reqwest::Error) -> Failure {
    let server = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let is_builder = error.is_builder();
    let message = format!("cannot reach the server {server}: {}", error_chain(&error.without_url()));
    if is_builder || message.contains("certificate") {
        return Failure::Setup(message);
    }
    Failure::Transient { message, retry_after: None }
}

fn error_chain(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Stores a turn as a file that names the previous turn. The files are immutable, so a session can branch at any turn.
fn store_turn(folder: &Path, turn: &Value) -> std::io::Result<String> {
    let text = turn.to_string();
    let name = session::name_from(&[&text]);
    std::fs::create_dir_all(folder.join("turns"))?;
    let path = folder.join("turns").join(&name);
    Draft::beside(&path, text.as_bytes(), None)?.replace(&path)?;
    Ok(name)
}

fn load_history(folder: &Path, last: &str) -> Option<Vec<Value>> {
    let (mut messages, mut next) = (Vec::new(), Some(last.to_owned()));
    while let Some(name) = next {
        // Each name is the hash of its file, which also rules out a cycle.
        let text = std::fs::read_to_string(folder.join("turns").join(&name)).ok();
        let turn: Value = serde_json::from_str(&text.filter(|text| session::name_from(&[text]) == name)?).ok()?;
        messages.extend(["assistant", "user"].map(|role| json!({"role": role, "content": turn[role]})));
        next = turn["after"].as_str().map(String::from);
    }
    messages.reverse();
    Some(messages)
}
