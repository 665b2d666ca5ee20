//! `show --step`: prints the full prompts and replies of a step.

use std::time::Duration;

use planc_compiler::display::phrase::one_line;
use planc_runtime::address::refers_to;
use planc_runtime::{Entry, History, Replay};
use planc_vm::{Outcome, Reply, Request, Validation, Value};

use super::overview::{agent_summary, outcome_summary};
use crate::exit::CliError;
use crate::output;
use crate::watch::format::{UsageSuffix, quote, request_noun, request_text};
use planc_tools::display::{HumanDuration, Name};
use planc_tools::reports::Parts;

pub fn print_exchanges(replay: &Replay, history: &History, step: &str) -> Result<(), CliError> {
    let is_of_step = |index: &usize| refers_to(step, &history.entries[*index].request, &replay.program);
    let indexes: Vec<_> = (0..history.entries.len()).filter(is_of_step).collect();
    if indexes.is_empty() {
        let names = history.entries.iter().map(|entry| &*replay.program.steps[entry.request.step.index()].name);
        let hint = match planc_compiler::nearest(step, names) {
            Some(near) => format!("did you mean `{}`?", near.word),
            None => format!("`planc show {}` lists those that ran", replay.header().id),
        };
        return Err(CliError::usage(format!("no step `{step}` has run; {hint}")));
    }
    for (&index, request) in indexes.iter().zip(replay.requests_at(indexes.iter().copied())?) {
        let separator = if index == indexes[0] { "" } else { "\n" };
        output::human(&(separator.to_owned() + &exchange(replay, &history.entries[index], &*request?)))?;
    }
    Ok(())
}

fn exchange(replay: &Replay, entry: &Entry, request: &Request) -> String {
    let finish = entry.finish.as_ref();
    let took = finish.map(|finish| {
        format!(" · {}{}", HumanDuration(Duration::from_millis(finish.millis)), UsageSuffix(finish.usage))
    });
    let by = Some(agent_summary(entry)).filter(|by| !by.is_empty()).map(|by| format!(" · {by}")).unwrap_or_default();
    let outcome =
        if finish.is_none() && replay.end.is_none() { "unfinished".into() } else { outcome_summary(entry, false) };
    let name = Name::of(&replay.program, request).addressed();
    let mut text = one_line(&format!("── {name} · {outcome}{}{by} ──", took.unwrap_or_default())) + "\n";
    for (title, body) in parts(entry, request) {
        text += &format!("{title}:\n");
        quote(&mut text, &body);
    }
    text
}

/// Returns an entry's whole `request` and its outcome as titled sections. They are not escaped for a terminal.
pub fn parts(entry: &Entry, request: &Request) -> Parts {
    let finish = entry.finish.as_ref();
    let details = finish.and_then(|finish| finish.call.as_ref());
    let mut parts = vec![match details.and_then(|details| details.sent.as_ref()) {
        Some(sent) => ("prompt, with skills, excerpts and pipes", sent.text(request).into()),
        None => (request_noun(request), request_text(request)),
    }];
    let outcome = finish.map(|finish| &finish.outcome);
    parts.extend(outcome.and_then(outcome_part));
    if let Some(Outcome::Reply(Reply { validation: Some(Validation::Invalid(violations)), .. })) = outcome {
        parts.push(("misses its schema", violations.join("\n")));
    }
    parts.extend(
        details.filter(|details| !details.denied.is_empty()).map(|details| ("denied", details.denied.join("\n"))),
    );
    parts
}

fn outcome_part(outcome: &Outcome) -> Option<(&'static str, String)> {
    Some(match outcome {
        Outcome::Reply(reply) => ("reply", reply.text.to_string()),
        Outcome::Exit(exit) => ("output", exit.output().to_string()),
        Outcome::Answer(answer) if !answer.fields.is_empty() => {
            ("fields", Value::Record(answer.fields.clone().into()).json())
        }
        Outcome::Done(value) if !value.is_null() => ("outcome", value.to_string()),
        Outcome::Failed(why) => ("failure", why.to_string()),
        Outcome::Cut(why) => ("cut off", why.to_string()),
        _ => return None,
    })
}
