//! The scenarios in which a call is cut off after its agent has begun to work.

use std::time::Duration;

use serde_json::{Value, json};

use crate::agents::Agent;
use crate::harness::{Harness, event};
use crate::mock::{AFTER_TOOL, Behavior};
use crate::sandbox::CommandOutput;
use crate::scenarios::{BUILDER, assert_tokens};

const WORK: &str = "echo once >>work.txt; echo MARK_$((40 + 2))";
const CONTINUES: &str = "was interrupted";

/// Returns a model that runs a command, then meets `obstacle`, and finishes if it is told to continue. If its call is
/// repeated, it runs the command again.
fn model(agent: Agent, obstacle: Behavior) -> Behavior {
    Behavior::by_phrase(vec![(CONTINUES, Behavior::Reply(AFTER_TOOL.into())), ("MARK_42", obstacle)], agent.runs(WORK))
}

fn journal(harness: &Harness) -> Vec<Value> {
    let run = harness.sandbox.runs().remove(0);
    harness.sandbox.read(run.join("journal.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_continued(harness: &Harness, ran: &CommandOutput) {
    assert_eq!(event(ran, "result")["output"], AFTER_TOOL);
    assert_eq!(harness.sandbox.read("work.txt"), "once\n");
    assert!(["Build it", "MARK_42", CONTINUES].iter().all(|part| harness.last_request().contains(part)));
    assert_tokens(ran, 2);
}

pub fn fallback(agent: Agent) {
    let harness = Harness::new(agent, |_| model(agent, Behavior::Fail(429)));
    let fallback = match agent {
        Agent::Claude => "claude-haiku-4-5",
        Agent::Gemini => "gemini-2.5-flash",
        Agent::Opencode => "mock/spare",
        _ => "spare",
    };
    let model = agent.model().map(|model| format!("model = '{model}'")).unwrap_or_default();
    let plan = format!("name = 'live'\n[agents.builder]\n{model}\nfallback_model = '{fallback}'\n{BUILDER}");
    harness.sandbox.write("plan.toml", plan);
    let ran = CommandOutput::from(&mut harness.planc(&["run", "plan.toml", "--patience", "0s"])).exits(0);
    assert_continued(&harness, &ran);
    // Gemini's requests name the model only in their URL.
    assert!(
        agent == Agent::Gemini || harness.mock.requests().last().unwrap()["model"] == fallback.replace("mock/", "")
    );
    assert_eq!(
        journal(&harness).iter().rfind(|line| line["finish"].is_object()).unwrap()["finish"]["call"]["model"],
        fallback
    );
}

fn stop_when(harness: &Harness, is_far_enough: impl Fn() -> bool) {
    std::thread::scope(|scope| {
        let run = scope.spawn(|| CommandOutput::from(&mut harness.planc(&["run", "plan.toml"])));
        while !is_far_enough() && !run.is_finished() {
            std::thread::sleep(Duration::from_millis(50));
        }
        harness.sandbox.planc(&["stop", "last"]);
        assert_eq!(event(&run.join().unwrap(), "result")["status"], "stopped");
    });
}

/// The work is in a worktree, which a repeated call would get back without its changes.
pub fn stop_and_resume(agent: Agent) {
    let harness = Harness::new(agent, |_| model(agent, Behavior::Hang));
    let model = agent.model().map(|model| format!("model = '{model}'")).unwrap_or_default();
    harness.sandbox.write("plan.toml", format!("name = 'live'\n{BUILDER}isolation = 'worktree'\n{model}"));
    harness.commit_all();
    stop_when(&harness, || harness.mock.requests().len() >= 2);
    let ran = CommandOutput::from(&mut harness.planc(&["resume", "last"])).exits(0);
    assert_continued(&harness, &ran);
}

fn default_model(agent: Agent) -> String {
    let harness = Harness::replying(agent, AFTER_TOOL);
    harness.run(BUILDER, &[]).exits(0);
    harness.mock.requests()[0]["model"].as_str().unwrap().into()
}

/// Every attempt runs a command and then meets a rate limit, so only the budget ends the call.
pub fn budget_across_attempts(agent: Agent) {
    let steps = std::iter::repeat_n([agent.runs(WORK), Behavior::Fail(429)], 10).flatten();
    let harness = Harness::new(agent, |_| Behavior::script(steps));
    let model = default_model(agent);
    harness.sandbox.write("planc.toml", format!("[prices.'{model}']\ninput = 1000.0\noutput = 0.0"));
    let ran = harness.run(BUILDER, &["--model", &model, "--max-cost", "1.5"]).exits(5);
    assert_eq!(harness.sandbox.read("work.txt"), "once\nonce\n");
    assert_eq!(event(&ran, "result")["cost"], 2.0);
}

/// A request costs $0.00267. The budget of the continued call must not be charged for the session's earlier requests.
pub fn budget_then_resume(agent: Agent) {
    let harness = Harness::new(agent, |_| Behavior::script([WORK, "true", "true"].map(|command| agent.runs(command))));
    harness.run(BUILDER, &["--max-cost", "0.004"]).exits(5);
    let ran = CommandOutput::from(&mut harness.planc(&["resume", "last", "--max-cost", "0.012"])).exits(0);
    assert!(harness.last_request().contains("MARK_42") && harness.last_request().contains(CONTINUES));
    assert_tokens(&ran, 4);
}

/// The run stops during the first command. On Claude Code a sub-agent runs it, and the model has already spoken.
pub fn stop_during_command(agent: Agent) {
    let harness = Harness::new(agent, |_| {
        let command = agent.runs("sleep 2; echo once >>work.txt; [ -e resumed ] || sleep 60");
        let command = Behavior::script([command.clone(), command]);
        let work = if agent == Agent::Claude {
            let delegation = Behavior::UseTool("Agent".into(), json!({"description": "Help", "prompt": "Work"}));
            Behavior::by_phrase(vec![("Build it", Behavior::script([delegation]))], command)
        } else {
            command
        };
        Behavior::by_phrase(vec![(CONTINUES, Behavior::Reply("Continued".into()))], work)
    });
    let model = agent.model().map(|model| format!("model = '{model}'")).unwrap_or_default();
    harness.sandbox.write("plan.toml", format!("name = 'live'\n{BUILDER}{model}"));
    stop_when(&harness, || harness.sandbox.project().join("work.txt").exists());
    harness.sandbox.write("resumed", "");
    let ran = CommandOutput::from(&mut harness.planc(&["resume", "last"])).exits(0);
    assert!(event(&ran, "result")["output"].as_str().unwrap().starts_with("Continued"), "{ran:?}");
    assert_eq!(harness.sandbox.read("work.txt"), "once\n");
}
