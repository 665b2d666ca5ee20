//! A mock model server on loopback that implements the APIs of Anthropic, OpenAI and Google with scripted responses.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::prompt_cache::{LATENCY, PromptCache};

/// The usage that the mock reports for every request. The cached tokens are part of the input.
pub const INPUT_TOKENS: u64 = 1000;
pub const CACHED_TOKENS: u64 = 400;
pub const OUTPUT_TOKENS: u64 = 50;

/// The model's reply after it receives a tool's result.
pub const AFTER_TOOL: &str = "That is all.";

const CALL_ID: &str = "call_mock_";

/// How the model responds to each request.
#[derive(Clone)]
pub enum Behavior {
    Reply(String),
    /// Calls this tool with this input, whether or not it was offered, then says [`AFTER_TOOL`].
    UseTool(String, Value),
    /// Answers with this HTTP status, and quotes the key as some providers do.
    Fail(u16),
    /// Answers with this HTTP status and message.
    FailWith(u16, &'static str),
    /// Reaches the limit of tokens after this text.
    CutOff(String),
    Hang,
    /// Replies slowly in Anthropic's protocol, with the usage that this cache gives the request.
    Priced(Arc<PromptCache>, String),
    /// Decides from the body of each request.
    Choose(Arc<dyn Fn(&Value) -> Behavior + Send + Sync>),
}

impl Behavior {
    /// Returns a model that takes these steps, one for each request, and then says [`AFTER_TOOL`].
    pub fn script(steps: impl IntoIterator<Item = Self>) -> Self {
        let steps = Mutex::new(Vec::from_iter(steps).into_iter());
        Self::Choose(Arc::new(move |_| steps.lock().unwrap().next().unwrap_or(Self::Reply(AFTER_TOOL.into()))))
    }

    /// Returns a model that behaves as the first of these whose phrase is in the request, or else as `otherwise`.
    pub fn by_phrase(cases: Vec<(&'static str, Self)>, otherwise: Self) -> Self {
        Self::Choose(Arc::new(move |request| {
            let request = request.to_string();
            cases.iter().find(|(phrase, _)| request.contains(phrase)).map_or(&otherwise, |(_, case)| case).clone()
        }))
    }
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Mock {
    pub fn start(behavior: Behavior) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (behavior, requests) = (behavior.clone(), requests.clone());
                std::thread::spawn(move || serve(stream, &behavior, &requests));
            }
        });
        mock
    }

    /// Returns the body of each completion request, in order.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

struct Request {
    path: String,
    key: String,
    body: Value,
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |wanted: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("content-length").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let key = ["x-api-key", "x-goog-api-key", "authorization"].into_iter().find_map(header).unwrap_or_default().into();
    Some(Request {
        path: head.first()?.split(' ').nth(1)?.into(),
        key,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn serve(mut stream: TcpStream, behavior: &Behavior, requests: &Mutex<Vec<Value>>) -> Option<()> {
    let Request { path, key, body } = read(&stream)?;
    if body.is_null() {
        return respond(&mut stream, 404, "application/json", "{}");
    }
    let protocol: fn(&Response, &Value, usize) -> Vec<Value> = match path.split('?').next()? {
        "/v1/messages" => anthropic,
        "/v1/responses" => responses,
        "/v1/chat/completions" => chat,
        path if path.ends_with(":streamGenerateContent") => gemini,
        _ => return respond(&mut stream, 404, "application/json", "{}"),
    };
    let number = {
        let mut requests = requests.lock().unwrap();
        requests.push(body.clone());
        requests.len()
    };
    let mut behavior = match behavior {
        Behavior::UseTool(..) if body.to_string().contains(CALL_ID) => Behavior::Reply(AFTER_TOOL.into()),
        behavior => behavior.clone(),
    };
    let mut fail = |status, message: &str| respond(&mut stream, status, "application/json", &error(status, message));
    let next = loop {
        match behavior {
            Behavior::Choose(choose) => behavior = choose(&body),
            Behavior::Fail(status) => return fail(status, &usual_message(status, &key)),
            Behavior::FailWith(status, message) => return fail(status, message),
            Behavior::Hang => return stream.read(&mut [0]).ok().map(drop),
            Behavior::Priced(cache, text) => return respond_priced(&mut stream, &cache, text, &body, number),
            Behavior::UseTool(name, input) => break Response::Tool { id: format!("{CALL_ID}{number}"), name, input },
            Behavior::Reply(text) => break Response::Text { text, is_cut: false },
            Behavior::CutOff(text) => break Response::Text { text, is_cut: true },
        }
    };
    let events = protocol(&next, &body, number);
    if body["stream"] != true && !path.contains("alt=sse") {
        return respond(&mut stream, 200, "application/json", &events[0].to_string());
    }
    let end = if path.contains("/chat/") { "data: [DONE]\n\n" } else { "" };
    respond(&mut stream, 200, "text/event-stream", &(events.iter().map(frame).collect::<String>() + end))
}

fn frame(event: &Value) -> String {
    match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }
}

fn respond_priced(
    stream: &mut TcpStream,
    cache: &PromptCache,
    text: String,
    body: &Value,
    number: usize,
) -> Option<()> {
    let (usage, mut events) =
        (cache.begin_response(body), anthropic(&Response::Text { text, is_cut: false }, body, number));
    for event in &mut events {
        let place = if event["type"] == "message_start" { "/message/usage" } else { "/usage" };
        if let Some(fixed) = event.pointer_mut(place) {
            fixed.clone_from(&usage);
        }
    }
    let head = "HTTP/1.1 200 Mock\r\ncontent-type: text/event-stream\r\nconnection: close";
    write!(stream, "{head}\r\n\r\n{}", frame(&events[0])).ok()?;
    std::thread::sleep(LATENCY);
    stream.write_all(events[1..].iter().map(frame).collect::<String>().as_bytes()).ok()
}

fn respond(stream: &mut TcpStream, status: u16, kind: &str, body: &str) -> Option<()> {
    let head = format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
    write!(stream, "HTTP/1.1 {status} Mock\r\n{head}\r\n\r\n{body}").ok()
}

fn usual_message(status: u16, key: &str) -> String {
    match status {
        401 => format!("Incorrect API key provided: {key}"),
        404 => "The model does not exist".into(),
        429 => "Rate limit reached".into(),
        _ => "The mock is out of order".into(),
    }
}

fn error(status: u16, message: &str) -> String {
    let (kind, code) = match status {
        400 => ("invalid_request_error", "INVALID_ARGUMENT"),
        401 => ("authentication_error", "UNAUTHENTICATED"),
        404 => ("not_found_error", "NOT_FOUND"),
        429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
        _ => ("api_error", "INTERNAL"),
    };
    json!({"type": "error", "error": {"type": kind, "status": code, "code": status, "message": message}}).to_string()
}

enum Response {
    Text { text: String, is_cut: bool },
    Tool { id: String, name: String, input: Value },
}

impl Response {
    fn is_cut(&self) -> bool {
        matches!(self, Self::Text { is_cut: true, .. })
    }
}

fn anthropic(next: &Response, request: &Value, number: usize) -> Vec<Value> {
    let (block, delta, reason) = match next {
        Response::Text { text, .. } => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            if next.is_cut() { "max_tokens" } else { "end_turn" },
        ),
        Response::Tool { id, name, input } => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": OUTPUT_TOKENS
    });
    let id = format!("msg_{number}");
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(next: &Response, _: &Value, _: usize) -> Vec<Value> {
    let item = match next {
        Response::Text { text, .. } => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Response::Tool { id, name, input } if input.is_object() => json!({
            "type": "function_call", "call_id": id, "namespace": "collaboration", "name": name, "arguments": input.to_string()
        }),
        Response::Tool { id, name, input } => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS
    });
    let end = if next.is_cut() {
        let details = json!({"reason": "max_output_tokens"});
        json!({"type": "response.incomplete", "response": {"id": "resp_1", "incomplete_details": details, "usage": usage}})
    } else {
        json!({"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": [item], "usage": usage}})
    };
    vec![
        json!({"type": "response.created", "response": {"id": "resp_1"}}),
        json!({"type": "response.output_item.done", "item": item}),
        end,
    ]
}

fn chat(next: &Response, request: &Value, _: usize) -> Vec<Value> {
    let (message, reason) = match next {
        Response::Text { text, .. } => {
            (json!({"role": "assistant", "content": text}), if next.is_cut() { "length" } else { "stop" })
        }
        Response::Tool { id, name, input } => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({
        "prompt_tokens": INPUT_TOKENS, "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS
    });
    let field = if request["stream"] == true { "delta" } else { "message" };
    let choice = json!({"index": 0, field: message, "finish_reason": reason});
    vec![json!({"id": "chat_1", "model": request["model"], "choices": [choice], "usage": usage})]
}

fn gemini(next: &Response, _: &Value, _: usize) -> Vec<Value> {
    let part = match next {
        Response::Text { text, .. } => json!({"text": text}),
        Response::Tool { id, name, input } => json!({"functionCall": {"id": id, "name": name, "args": input}}),
    };
    let usage = json!({
        "promptTokenCount": INPUT_TOKENS, "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS
    });
    let reason = if next.is_cut() { "MAX_TOKENS" } else { "STOP" };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": reason}], "usageMetadata": usage}),
    ]
}
