//! Tests the `openai` back end against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use planc_backends::{BackendSettings, Call, Failure};
use planc_vm::{Money, Usage};
use serde_json::{Value, json};

use crate::fixture::{Fixture, settings};

/// Starts a server that sends these responses, each a status line with optional headers and a body. The receiver yields
/// the head and body of each request.
fn serve(answers: Vec<(&'static str, String)>) -> (Fixture, Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = Some(format!("http://localhost:{}", listener.local_addr().unwrap().port()));
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for (status, body) in answers {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let request = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
            let _ = sender.send((head.join("\n"), request));
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    let env = [("OPENAI_API_KEY".into(), "sk-not-for-this-server".into())].into();
    (Fixture::new(BackendSettings { url, env, ..BackendSettings::default() }), requests)
}

fn completion(text: &str, reason: &str) -> (&'static str, String) {
    let choice = json!({"message": {"content": text}, "finish_reason": reason});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 2});
    ("200 OK", json!({"model": "priced", "choices": [choice], "usage": usage}).to_string())
}

fn contents(request: &Value) -> Vec<&str> {
    request["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_session_is_sent_again_from_any_of_its_turns() {
    let (fixture, requests) = serve(["a", "b", "c", "d"].map(|text| completion(text, "stop")).into());
    let first = fixture.ask(&fixture.turn("1", None)).await;
    assert_eq!(first.usage, Usage { cost: Some(Money(120)), input_tokens: 100, output_tokens: 2, ..Usage::default() });
    fixture.ask(&fixture.turn("2", Some(&first))).await;
    fixture.ask(&fixture.turn("3", Some(&first))).await;
    std::fs::remove_dir_all(fixture.folder.path().join("turns")).unwrap();
    fixture.ask(&fixture.turn("4", Some(&first))).await;
    let requests: Vec<_> = requests.iter().collect();
    let sent: Vec<_> = requests.iter().map(|(_, body)| contents(body).join(" ")).collect();
    assert_eq!(sent, ["1", "1 a 2", "1 a 3", "The opening\n\n4"]);
    assert!(requests[0].0.starts_with("POST /v1/chat/completions ") && !requests[0].0.contains("sk-"));
}

#[tokio::test]
async fn a_schema_is_left_out_if_it_is_refused_or_the_reply_holds_more() {
    let refusal = ("400 Bad Request", json!({"error": {"message": "response_format is not supported"}}).to_string());
    let (fixture, requests) = serve(vec![refusal, completion("{}", "stop"), completion("{}", "stop")]);
    let mut call = fixture.call("1");
    settings(&mut call).schema = Some(planc_vm::Value::record([("type", "object".into())]));
    assert_eq!(fixture.text(&call).await, "{}");
    fixture.text(&Call { has_todo: true, ..call }).await;
    let formats: Vec<_> = requests.iter().map(|(_, body)| body["response_format"].is_object()).collect();
    assert_eq!(formats, [true, false, false]);
}

#[tokio::test]
async fn failures_are_classified() {
    let answers = vec![
        ("429 Too Many Requests\r\nretry-after: 7", "slow down".into()),
        ("200 OK", "<html>".into()),
        ("307 Moved\r\nlocation: /elsewhere", String::new()),
        completion("{\"cut", "length"),
    ];
    let (fixture, _requests) = serve(answers);
    let ask = async || fixture.ask(&fixture.call("1")).await;
    let message = "the server answered 429 Too Many Requests: slow down".into();
    assert_eq!(ask().await.result, Err(Failure::Transient { message, retry_after: Some(Duration::from_secs(7)) }));
    assert!(matches!(ask().await.result, Err(Failure::Setup(_))));
    assert!(matches!(ask().await.result, Err(Failure::Setup(_))));
    let cut = ask().await;
    assert!(matches!(cut.result, Err(Failure::Step(_))) && cut.usage.output_tokens == 2);
    assert!(matches!(ask().await.result, Err(Failure::Transient { .. })));
}

#[tokio::test]
async fn a_reply_that_the_provider_broke_off_has_failed() {
    let broken = |content: &str, code: u16| {
        let choice = json!({"message": {"content": content}, "finish_reason": "error", "error": {"code": code, "message": "No"}});
        ("200 OK", json!({"choices": [choice]}).to_string())
    };
    let reserved = ("402 Payment Required\r\nretry-after: 3", "Credit is reserved".into());
    let (fixture, _requests) = serve(vec![broken("Half of the ans", 400), broken("", 429), reserved]);
    let ask = async || fixture.ask(&fixture.call("1")).await.result;
    assert_eq!(ask().await, Err(Failure::Step("the provider broke off the reply: No".into())));
    assert!(matches!(ask().await, Err(Failure::Transient { retry_after: None, .. })));
    assert!(matches!(ask().await, Err(Failure::Transient { retry_after: Some(_), .. })));
}

#[tokio::test]
async fn a_reply_may_come_in_parts_and_count_reasoning_only_in_its_total() {
    let parts = json!([{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "An "}, {"type": "text", "text": "answer"}]);
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 5015});
    let answer = json!({"choices": [{"message": {"content": parts}, "finish_reason": "stop"}], "usage": usage});
    let (fixture, _requests) = serve(vec![("200 OK", answer.to_string())]);
    let response = fixture.ask(&fixture.call("1")).await;
    assert_eq!((&*response.result.unwrap().text, response.usage.output_tokens), ("An answer", 5005));
}

#[tokio::test]
async fn a_model_is_named_as_a_gateway_names_it() {
    let names = [
        ("openrouter/auto", "openrouter/auto"),
        ("openrouter:openrouter/auto", "openrouter/auto"),
        ("openrouter:openai/gpt-5", "openai/gpt-5"),
        ("anthropic:claude-sonnet-4-6", "anthropic/claude-sonnet-4-6"),
        ("claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("ollama:mistral:7b", "mistral:7b"),
        ("mistral:7b", "mistral:7b"),
    ];
    let (fixture, requests) = serve(names.map(|_| completion("a", "stop")).into());
    for (written, sent) in names {
        fixture.text(&Call { model: Some(written.into()), ..fixture.call("1") }).await;
        assert_eq!(requests.recv().unwrap().1["model"], sent);
    }
}
