//! The adapter for hotl. hotl either denies everything that needs approval or uses the permissions that its user
//! configured; it has nothing in between.

use std::io;
use std::time::Duration;

use planc_vm::{Agent, Money};
use serde_json::Value;

use super::cli::{Cli, Launch};
use super::json::{LenientJson, anthropic_usage};
use super::stream::{StreamState, out_of_turns};
use crate::adapter::{ToolsMismatch, Turn};
use crate::classify::classify;
use crate::error::ModelError;
use crate::price::ReportedUsage;
use crate::tools::ToolNames;
use crate::{Capabilities, CostReporting, Failure, SessionSupport, model, session};

const TOOLS: ToolNames = ToolNames {
    read: &["read", "glob", "grep"],
    web: &["web_fetch", "web_search"],
    edit: &["edit", "write"],
    shell: &["bash"],
};

#[derive(Default)]
pub struct Hotl;

impl Cli for Hotl {
    const PROGRAM: &str = "hotl";
    const NO_SUCH_SESSION: &[&str] = &["no session matches"];
    const CAPABILITIES: Capabilities = Capabilities {
        tools: "read-only or all",
        cost: CostReporting::ForKnownModels,
        sessions: SessionSupport::Anywhere,
        branches: true,
        effort: true,
        max_turns: true,
        schema: false,
        applies_skills_and_pipes: false,
        enforces_budget: false,
        caches_prefix: false,
    };

    fn model(name: &str) -> Result<String, ModelError> {
        model::prefixed(name, '/')
    }

    fn tools_mismatch(agent: &Agent) -> Option<ToolsMismatch> {
        let why = "it cannot allow `edit` or `web` without `shell`";
        (needs_approval(agent) && !agent.tools.shell).then_some(ToolsMismatch::Unenforced(why))
    }

    fn run_dir_mismatch(agent: &Agent) -> Option<&'static str> {
        (!needs_approval(agent)).then_some("it denies a read-only agent every file outside the working directory")
    }

    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()> {
        let (call, agent) = (turn.call, turn.call.agent());
        // A resumed session keeps the name of its predecessor, which makes the name ambiguous. Each call therefore
        // forks the session under a new name.
        let name = session::new_name(call);
        launch.args(["-p", "-", "--json", "-n", &name]);
        launch.session = Some(name);
        launch.option("--fork-from", turn.session);
        launch.env("HOTL_PERMISSIONS", (!needs_approval(agent)).then_some("dontask"));
        if let Some(runs) =
            turn.run_dir().filter(|_| agent.tools.changes_files()).and_then(|dir| dir.ancestors().nth(2))
        {
            let runs = runs.display();
            turn.note_once(format!("hotl can write to `RUN_DIR` only if its `[sandbox].writable` lists {runs}"));
        }
        launch.env("HOTL_MODEL", turn.model);
        launch.env("HOTL_EFFORT", agent.effort.as_ref());
        launch.env("HOTL_MAX_TURNS", agent.max_turns);
        // The budget is not passed on, because hotl reserves the worst-case price of each request, about a dollar, and
        // would refuse calls that fit.
        launch.message = turn.message_with_system();
        Ok(())
    }

    fn event(&mut self, event: &Value, state: &mut StreamState<'_>) {
        let (id, name) = (&event["id"], event["name"].text());
        match event["type"].text() {
            "tool_start" => state.tool_used(id, "", &event["summary"]),
            "tool_denied" => {
                state.tool_used(id, name, &Value::Null);
                state.tool_denied(id, |_| TOOLS.kind_of(name));
            }
            "retrying" => {
                let wait = event["delay_ms"].as_u64().map(Duration::from_millis);
                state.retrying(event["status"].as_u64(), event["reason"].text(), wait);
            }
            "turn_done" => turn_done(&event["outcome"], &event["usage"], state),
            _ => {}
        }
    }
}

fn needs_approval(agent: &Agent) -> bool {
    agent.tools.web || !agent.tools.read_only()
}

fn turn_done(outcome: &Value, usage: &Value, state: &mut StreamState<'_>) {
    state.report.spent = state.report.spent.plus(ReportedUsage {
        cost: usage["cost_usd"].as_f64().and_then(Money::from_dollars),
        ..anthropic_usage(usage)
    });
    match outcome["kind"].text() {
        "done" => {
            state.report.text = outcome["text"].text().into();
            state.completed = true;
        }
        "turn_limit" => state.fail(out_of_turns()),
        "error" => state.fail(classify(None, outcome["message"].text())),
        kind => state.fail(Failure::Step(outcome["message"].as_str().unwrap_or(kind).into())),
    }
}
