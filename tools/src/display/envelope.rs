//! Implements `--format envelope`, which presents the result as data for another agent.

use planc_compiler::display::phrase::{counted, one_line};
use planc_runtime::{RunOutcome, RunResult};
use planc_vm::{Status, Value};

use super::absorbed::absorbed_phrases;
use super::units::{HumanDuration, TokenCount};

const MAX_BYTES: usize = 64 << 10;
/// The number of absorbed failures, and of exhausted loops, that are named.
const MAX_LISTED: usize = 200;

/// Returns a summary line, the result as JSON in a block that the result cannot close, and then planc's notes.
pub fn envelope(outcome: &RunOutcome) -> String {
    let RunOutcome { id, end, .. } = outcome;
    let (totals, name) = (end.totals, one_line(&outcome.plan.program().name).replace('<', "‹"));
    let mut text = format!("workflow {name}: {}", counted(totals.starts, "agent"));
    text.extend((totals.failed > 0).then(|| format!(", {} failed", totals.failed)));
    text += &format!(", {} tokens, {}", TokenCount(totals.usage.tokens()), HumanDuration(outcome.elapsed));
    text.extend((end.status != Status::Done).then(|| format!(", {}", end.status.word())));
    text.extend(outcome.simulated.then_some(", simulated"));
    // A reason may quote an agent, so it goes inside the block too.
    let reason = RunResult::new(id, end, false).reason.filter(|_| end.output.is_null());
    let json = reason.map_or_else(|| end.output.json(), |reason| Value::record([("reason", reason.into())]).json());
    let json = json.replace('<', "\\u003c");
    let body = &json[..json.floor_char_boundary(MAX_BYTES)];
    text += &format!("\n<workflow-result trust=\"untrusted\" run=\"{id}\">\n{body}\n</workflow-result>\n");
    if body.len() < json.len() {
        text += &format!("The result is cut at 64 KiB; all of it is in {}\n", outcome.run.result_file().display());
    }
    for phrase in absorbed_phrases(&end.absorbed, MAX_LISTED, false) {
        text += &format!("The run has {}\n", phrase.replace('<', "‹"));
    }
    text.extend((!end.absorbed.failures.is_empty()).then(|| format!("`planc show {id}` says why each one failed\n")));
    text.extend(
        outcome.diffs.iter().map(|diff| format!("A diff that was not applied is kept at {}\n", diff.display())),
    );
    text
}
