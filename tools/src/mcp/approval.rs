//! Asks for the user's approval before a plan runs commands or agents that can write.

use planc_compiler::Compilation;
use planc_compiler::display::phrase::{counted, one_line, shortened};
use planc_compiler::display::summary;
use planc_runtime::PendingRun;
use planc_runtime::config::{Project, built_in_plan};

use serde_json::{Value, json};

use crate::mcp::client::{Client, Form};
use crate::mcp::error::ToolError;

/// The number of characters of the input, and of the arguments, that the user is shown.
const MAX_SHOWN: usize = 4000;

/// Hashes everything that decides what a plan may do: its text, the plans it uses, its agents and its test command.
pub fn fingerprint(compilation: &Compilation, project: &Project) -> String {
    let bundle = &compilation.bundle;
    // The paths are left out, because they depend on where the server was started.
    let texts: Vec<_> = compilation.sources.iter().map(|(_, source)| &source.text).collect();
    let tests = project.test_command().filter(|_| runs_tests(compilation));
    let mut agents = json!(bundle.agents);
    remove_unused_settings(&mut agents);
    let mut hashed = vec![json!(texts), agents, json!(tests)];
    let own_agents = compilation.sources.iter().filter_map(|(_, source)| bundle.own_agents.get(&source.path));
    hashed.extend(own_agents.map(|agents| json!(agents)));
    blake3::hash(json!(hashed).to_string().as_bytes()).to_hex()[..32].into()
}

/// Users store hashes in their configuration, so these optional settings affect a hash only if an agent has them.
fn remove_unused_settings(agents: &mut Value) {
    let is_unset = |value: &Value| [json!(null), json!([]), json!(false)].contains(value);
    let is_kept =
        |key: &String, value: &mut Value| !(["skills", "fallback_model", "mcp"].contains(&&**key) && is_unset(value));
    for agent in agents.as_object_mut().into_iter().flat_map(|agents| agents.values_mut()) {
        if let Some(tools) = agent["tools"].as_object_mut() {
            tools.retain(is_kept);
        }
        if let Some(settings) = agent.as_object_mut() {
            settings.retain(is_kept);
        }
    }
}

/// Returns whether any step runs the tests, including one that runs only if a test command is configured.
fn runs_tests(compilation: &Compilation) -> bool {
    use planc_compiler::ir::{CommandLine, StepKind};
    let mut steps = compilation.plans.iter().flat_map(|plan| &plan.steps);
    steps.any(|step| matches!(&step.kind, StepKind::Command(command) if matches!(command.line, CommandLine::Tests)))
}

impl Client {
    /// Asks the user, unless the plan only reads or the user's configuration allows it.
    pub async fn approve(&self, run: &PendingRun<'_>) -> Result<(), ToolError> {
        if !run.plan().needs().can_write() {
            return Ok(());
        }
        let compilation = run.plan().compilation();
        let (hash, built_in) = (fingerprint(compilation, run.project()), built_in_name(compilation));
        let allows = |entry: &str| entry == "*" || entry == hash || Some(entry) == built_in;
        if run.project().mcp_allow().iter().any(|entry| allows(entry)) {
            return Ok(());
        }
        let answer = self
            .ask(form(run, &hash))
            .ok_or_else(|| ToolError::CannotAsk { allow: built_in.unwrap_or(&hash).into() })?;
        match answer.await {
            Ok(filled) if filled.get("approve") == Some(&json!(true)) => Ok(()),
            _ => Err(ToolError::Declined),
        }
    }
}

/// Returns the name of a built-in plan. A cloned repository or the model could claim any other name.
fn built_in_name(compilation: &Compilation) -> Option<&str> {
    let name = &compilation.plans.first()?.name.value;
    (built_in_plan(name)? == compilation.bundle.plan).then_some(name)
}

fn form(run: &PendingRun<'_>, hash: &str) -> Form {
    let (compilation, given) = (run.plan().compilation(), run.input());
    let verb = run.resumed().map_or("run".into(), |replay| format!("resume run {} of", replay.header().id));
    let mut message = format!(
        "An agent wants to {verb} this plan in {}. It can run commands or edit files.\n\n{}",
        one_line(&run.project().directories().directory.to_string_lossy()),
        summary::full(&compilation.plans, run.limits()) + &compilation.proof_summary(),
    );
    let tests = run.project().test_command().filter(|_| runs_tests(compilation));
    let args = given.args.as_record().filter(|args| !args.is_empty()).map(|_| given.args.json());
    let input = Some(&*given.text).filter(|input| !input.is_empty());
    for (title, text) in [("Test command", tests.as_deref()), ("Arguments", args.as_deref()), ("Input", input)] {
        message.extend(text.map(|text| format!("{title}: {}\n", excerpt(text))));
    }
    message += &format!("Hash: {hash}");
    let approve = json!({"type": "boolean", "title": "Let this plan run"});
    Form { message, fields: [("approve".to_owned(), approve)].into_iter().collect() }
}

fn excerpt(text: &str) -> String {
    let text = one_line(text);
    match text.chars().count().saturating_sub(MAX_SHOWN) {
        0 => text,
        more => format!("{} ({} not shown)", shortened(&text, MAX_SHOWN), counted(more as u64, "more character")),
    }
}
