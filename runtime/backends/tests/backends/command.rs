//! Tests the back end behind `--agent-command`.

use planc_backends::{Activity, BackendKind, Call, Failure};
use planc_vm::{Money, Usage, Value};

use crate::fixture::{Fixture, agent, settings};

fn command(line: &str) -> Fixture {
    Fixture::scripted(BackendKind::Command, line)
}

#[tokio::test]
async fn the_prompt_is_passed_verbatim_and_the_reply_is_trimmed() {
    let fixture = command("cat");
    assert_eq!(fixture.text(&fixture.call(" /clear @Cargo.toml $(id)\n")).await, "/clear @Cargo.toml $(id)");
}

#[tokio::test]
async fn the_environment_describes_the_call() {
    let fixture = command("env | grep ^PLANC_ | grep -Ev '_(MARK|USAGE|CACHE|UPDATE|SCREENSHOTS)=' | sort");
    let mut call = fixture.call("");
    let always = "PLANC_AGENT=explore\nPLANC_CALL=step@2\nPLANC_LABEL=label\nPLANC_READ_ONLY=1\nPLANC_STEP=step";
    assert_eq!(fixture.text(&call).await, always);
    (call.model, call.label) = (Some("a:b".into()), "x\0y".into());
    (agent(&mut call).system, agent(&mut call).tools.edit) = (Some("Be brief".into()), true);
    settings(&mut call).schema = Some(Value::record([("type", "object".into())]));
    insta::assert_snapshot!(fixture.text(&call).await, @r#"
    PLANC_AGENT=explore
    PLANC_CALL=step@2
    PLANC_LABEL=xy
    PLANC_MODEL=a:b
    PLANC_READ_ONLY=0
    PLANC_SCHEMA={"type":"object"}
    PLANC_STEP=step
    PLANC_SYSTEM=Be brief
    "#);
}

#[tokio::test]
async fn a_session_keeps_its_name_until_it_branches() {
    let fixture = command("printenv PLANC_SESSION");
    let first = fixture.ask(&fixture.turn("", None)).await;
    let mut next = fixture.turn("", Some(&first));
    let name = first.result.unwrap().text;
    assert_eq!(fixture.text(&next).await, *name);
    next.session.as_mut().unwrap().branches = true;
    assert_ne!(fixture.text(&next).await, *name);
}

#[tokio::test]
async fn only_a_follow_up_repeats_the_prompt() {
    let fixture = command("cat");
    let next = fixture.turn("More", Some(&fixture.ask(&fixture.turn("First", None)).await));
    assert_eq!(fixture.text(&next).await, "More");
    assert_eq!(fixture.text(&Call { follows_up: true, ..next }).await, "The opening\n\nMore");
}

#[tokio::test]
async fn usage_counts_also_on_failure_and_is_priced_if_it_has_no_cost() {
    let fixture = command(r#"cat > "$PLANC_USAGE"; exit 1"#);
    let usage =
        async |json| fixture.ask(&Call { model: Some("openai/priced".into()), ..fixture.call(json) }).await.usage;
    assert_eq!(usage(r#"{"cost": 0.01}"#).await, Usage { cost: Some(Money(10_000)), ..Usage::default() });
    let priced = Usage { cost: Some(Money(120)), input_tokens: 100, output_tokens: 2, ..Usage::default() };
    assert_eq!(usage(r#"{"input_tokens": 100, "output_tokens": 2}"#).await, priced);
    assert_eq!(usage(r#"{"cost": -1}"#).await, Usage::default());
    assert!(matches!(&fixture.activities()[..], [Activity::Note(note)] if note.contains("negative")));
    assert_eq!(std::fs::read_dir(fixture.folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn failures_are_classified() {
    let failure = async |line| {
        let fixture = command(line);
        fixture.ask(&fixture.call("")).await.result.unwrap_err()
    };
    assert_eq!(failure("echo ' '").await, Failure::Step("the reply was empty".into()));
    let leak = failure("echo reply; echo bad $SOME_API_KEY >&2; exit 3").await;
    assert_eq!(leak, Failure::Step("the agent command exited with code 3: bad [SOME_API_KEY]\nreply".into()));
    assert!(matches!(failure("exit 75").await, Failure::Transient { .. }));
    assert!(matches!(failure("no-such-agent").await, Failure::Setup(_)));
    assert!(matches!(failure("yes").await, Failure::Step(message) if message.contains("64 MiB")));
}

#[tokio::test]
async fn an_api_key_in_a_reply_is_redacted() {
    let fixture = command("echo $SOME_API_KEY");
    assert_eq!(fixture.text(&fixture.call("")).await, "[SOME_API_KEY]");
}

#[tokio::test]
async fn a_timeout_fails_the_step_but_cancellation_does_not() {
    let fixture = command("sleep 600");
    let mut call = fixture.call("");
    settings(&mut call).timeout_secs = Some(1);
    assert_eq!(fixture.ask(&call).await.result, Err(Failure::Step("the agent command timed out after 1s".into())));
    let call = fixture.call("");
    let (response, ()) = tokio::join!(fixture.ask(&call), async { fixture.cancel.cancel() });
    assert_eq!(response.result, Err(Failure::Cancelled));
}
