//! `show --step`: what was said to a step and what came back, in full.

use std::time::Duration;

use planc_compiler::phrase::one_line;
use planc_runtime::address::is_meant;
use planc_runtime::{Entry, History, Replay};
use planc_vm::{Outcome, Value, Verdict};

use super::overview::{by, verdict};
use crate::exit::Trouble;
use crate::watch::wording::{Lasted, Used, quote, request_noun, request_text};

pub fn exchanges(replay: &Replay, history: &History, step: &str) -> Result<String, Trouble> {
    let meant = history.entries.iter().filter(|entry| is_meant(step, &entry.request, &replay.program));
    let texts: Vec<_> = meant.map(|entry| exchange(entry, replay.end.is_none())).collect();
    if texts.is_empty() {
        let names = history.entries.iter().map(|entry| &*replay.program.steps[entry.request.step.index()].name);
        let hint = match planc_compiler::nearest(step, names) {
            Some(near) => format!("did you mean `{}`?", near.word),
            None => format!("`planc show {}` lists those that ran", replay.header().id),
        };
        return Err(Trouble::usage(format!("no step `{step}` has run; {hint}")));
    }
    Ok(texts.join("\n"))
}

fn exchange(entry: &Entry, unended: bool) -> String {
    let (request, finish) = (&entry.request, entry.finish.as_ref());
    let took =
        finish.map(|finish| format!(" · {}{}", Lasted(Duration::from_millis(finish.millis)), Used(finish.usage)));
    let by = Some(by(entry)).filter(|by| !by.is_empty()).map(|by| format!(" · {by}")).unwrap_or_default();
    let verdict = if finish.is_none() && unended { "unfinished".into() } else { verdict(entry, false) };
    let mut text = one_line(&format!("── {} · {verdict}{}{by} ──", request.address, took.unwrap_or_default())) + "\n";
    let mut part = |title: &str, body: &str| {
        text += &format!("{title}:\n");
        quote(&mut text, body);
    };
    let details = finish.and_then(|finish| finish.call.as_ref());
    match details.and_then(|details| details.sent.as_ref()) {
        Some(sent) => part("prompt, with skills, excerpts and pipes", sent),
        None => part(request_noun(request), &request_text(request)),
    }
    match finish.map(|finish| &finish.outcome) {
        Some(Outcome::Reply(reply)) => {
            part("reply", &reply.text);
            if let Some(Verdict::Misses(ways)) = &reply.verdict {
                part("misses its schema", &ways.join("\n"));
            }
        }
        Some(Outcome::Exit(exit)) => part("output", exit.output()),
        Some(Outcome::Answer(answer)) if !answer.fields.is_empty() => {
            part("fields", &Value::Record(answer.fields.clone().into()).json());
        }
        Some(Outcome::Done(value)) if !value.is_null() => part("outcome", &value.to_string()),
        Some(Outcome::Failed(why)) => part("failure", why),
        Some(Outcome::Cut(why)) => part("cut off", &why.to_string()),
        _ => {}
    }
    if let Some(details) = details.filter(|details| !details.denied.is_empty()) {
        part("denied", &details.denied.join("\n"));
    }
    text
}
