//! The expectations of a test case, and the messages for those that a run does not meet.

use planc_prover::mock::Trace;
use planc_prover::mock::keys::{is_key_of, operation_key, step_name, worktree_owner};
use planc_prover::mock::transcript::request_text;
use planc_vm::{Address, Money, Operation, Program, Request, Text, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    Status(Text),
    Route(Vec<Text>),
    Output(Value),
    Error(Text),
    Calls(u64),
    MaxCost(Money),
    Merged(Merged),
    /// If `present` is true, some prompt of the step contains the text. Otherwise, no prompt of the step does.
    Prompt {
        step: Text,
        text: Text,
        present: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Merged {
    Count(u64),
    Keys(Vec<Text>),
}

impl Expectation {
    /// Returns a message if the run does not meet this expectation.
    pub fn mismatch(&self, run: &Trace) -> Option<String> {
        let (end, reason) = (&run.end, run.reason());
        let unless = |same: bool, message: String| (!same).then_some(message);
        match self {
            Self::Status(status) => {
                let reason = reason.map_or_else(String::new, |reason| format!(": {reason}"));
                unless(
                    **status == *end.status.word(),
                    format!("expected the run to be {status}, but it is {}{reason}", end.status.word()),
                )
            }
            Self::Route(route) => route_mismatch(route, run),
            Self::Output(output) => {
                let same = output == end.output.data()
                    || output.as_text().is_some_and(|text| end.output.to_string() == **text);
                unless(same, comparison("the output differs", &output.json(), &as_json(&end.output)))
            }
            Self::Error(part) => {
                let reason = reason.unwrap_or_default();
                unless(
                    reason.contains(&**part),
                    comparison("the run's error does not contain the expected text", part, &reason),
                )
            }
            Self::Calls(calls) => {
                unless(*calls == end.totals.calls, comparison("the number of calls differs", calls, &end.totals.calls))
            }
            Self::MaxCost(limit) => {
                let cost = end.totals.usage.cost.unwrap_or_default();
                unless(cost <= *limit, format!("the run cost {cost}, which is more than {limit}"))
            }
            Self::Merged(expected) => merged_mismatch(expected, run),
            Self::Prompt { step, text, present } => prompt_mismatch(step, text, *present, run),
        }
    }
}

fn comparison(what: &str, expected: &dyn std::fmt::Display, actual: &dyn std::fmt::Display) -> String {
    format!("{what}\nexpected: {expected}\n  actual: {actual}")
}

fn as_json(value: &Value) -> String {
    value.as_text().map_or_else(|| value.json(), |text| Value::from(text.clone()).json())
}

fn json_list<'a>(names: impl IntoIterator<Item = &'a Text>) -> String {
    let quoted: Vec<String> = names.into_iter().map(|name| Value::from(name.clone()).json()).collect();
    format!("[{}]", quoted.join(", "))
}

fn route_mismatch(expected: &[Text], run: &Trace) -> Option<String> {
    let taken: Vec<&Request> = run.route().collect();
    let common = expected.iter().zip(&taken).take_while(|(key, request)| is_key_of(key, &run.program, request)).count();
    let names = taken.iter().map(|request| step_name(&run.program, request));
    (common < expected.len().max(taken.len())).then(|| {
        comparison(&format!("the route differs from entry {}", common + 1), &json_list(expected), &json_list(names))
    })
}

fn merged_mismatch(expected: &Merged, run: &Trace) -> Option<String> {
    let merged = run.merged();
    let (same, expected) = match expected {
        Merged::Count(count) => (*count == merged.len() as u64, count.to_string()),
        Merged::Keys(keys) => (match_one_to_one(keys, &merged, &run.program), json_list(keys)),
    };
    let owners: Vec<Text> = merged.iter().map(|opened| worktree_owner(opened).into()).collect();
    (!same).then(|| comparison("the merged diffs differ", &expected, &json_list(&owners)))
}

/// Returns whether the keys and the merged worktrees correspond one to one, in any order.
///
/// Longer keys are matched first, so that a general key does not take the worktree that a specific key needs.
fn match_one_to_one(keys: &[Text], merged: &[&Request], program: &Program) -> bool {
    let (mut unmatched, mut keys) = (merged.to_vec(), keys.to_vec());
    keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
    let mut pair = |key: &Text| {
        let key = operation_key(key, Operation::Open);
        unmatched.iter().position(|opened| is_key_of(&key, program, opened)).map(|index| unmatched.remove(index))
    };
    keys.len() == merged.len() && keys.iter().all(|key| pair(key).is_some())
}

fn prompt_mismatch(step: &str, text: &str, present: bool, run: &Trace) -> Option<String> {
    let requests = run.route().filter(|request| is_key_of(step, &run.program, request));
    let prompts: Vec<(&Address, String)> =
        requests.map(|request| (&request.address, request_text(&request.action))).collect();
    match (prompts.iter().find(|(_, prompt)| prompt.contains(text)), prompts.last(), present) {
        (_, None, _) => Some(format!("`{step}` did not run, so it has no prompt")),
        (None, Some((address, prompt)), true) => Some(format!(
            "no prompt of `{step}` contains {}; the prompt of `{address}` is:\n{prompt}",
            Value::from(text).json()
        )),
        (Some((address, prompt)), _, false) => {
            Some(format!("the prompt of `{address}` contains {}:\n{prompt}", Value::from(text).json()))
        }
        _ => None,
    }
}
