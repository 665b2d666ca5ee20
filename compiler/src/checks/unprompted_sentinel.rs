//! A condition that waits for a word which the agent is never asked to say.

use super::evidence::Sentinel;
use super::evidence::pattern::Outline;
use super::{Sentinels, Subject};
use crate::ir::{Part, Session};
use crate::{Code, Finding, Map, Report};

pub(super) fn check(subject: &Subject<'_>, sentinels: &Sentinels<'_>, report: &mut Report) {
    let mut outlines: Map<&str, Outline> = Map::default();
    // A skill or another step's session may hold the instruction.
    let plain = sentinels
        .0
        .iter()
        .filter(|sentinel| sentinel.call.skills.is_empty() && !matches!(sentinel.call.session, Session::Of(_)));
    for sentinel in plain {
        let pattern = sentinel
            .matches
            .map(|pattern| &*outlines.entry(pattern.value).or_insert_with(|| Outline::of(pattern.value)));
        let by_text = sentinel.contains.map(|text| (unsaid(sentinel, text.value), text.span));
        let by_pattern = sentinel.matches.zip(pattern).into_iter().flat_map(|(written, outline)| {
            outline
                .alternatives
                .iter()
                .map(move |texts| (texts.iter().find_map(|text| unsaid(sentinel, text)), written.span))
        });
        // One way to pass that the prompt does ask for is enough.
        let ways: Option<Vec<_>> =
            by_text.into_iter().chain(by_pattern).map(|(word, place)| Some((word?, place))).collect();
        let Some(&(word, place)) = ways.as_ref().and_then(|ways| ways.first()) else { continue };
        let name = subject.name(sentinel.step);
        report.add(
            Finding::warning(Code::UnpromptedSentinel, place, format!("`{name}` is never asked to say `{word}`"))
                .label("the condition waits for it")
                .related(subject.plan[sentinel.step].name.span, "its prompt does not have it")
                .help(format!("say in the prompt when to reply `{word}`, or test for a word that it does ask for")),
        );
    }
}

/// The text, if it has a word in capitals that neither the prompt nor the agent's system text has. Other words may
/// come without being asked for, as a topic does.
fn unsaid<'t>(sentinel: &Sentinel<'_>, text: &'t str) -> Option<&'t str> {
    let agent = &sentinel.call.agent.agent;
    // A special role that is defined elsewhere may have a report format of its own, with lines like `STATUS: READY`.
    let is_specialist = !agent.defined && agent.name.split_once(':').is_some_and(|(_, trade)| trade != "general");
    let written = sentinel
        .call
        .prompt
        .parts
        .iter()
        .filter_map(|part| if let Part::Text(text) = part { Some(&*text.value) } else { None });
    let instructions = written.chain(agent.system.as_deref());
    let mut words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 1 && word.chars().all(char::is_uppercase));
    let is_unsaid = words.any(|word| !instructions.clone().any(|text| text.contains(word)));
    (is_unsaid && !(is_specialist && text.contains(':'))).then_some(text.trim())
}
