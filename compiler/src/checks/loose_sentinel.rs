//! A test for a word of verdict that also passes a reply which denies it.

use super::evidence::Sentinel;
use super::{Sentinels, Subject};
use crate::{Code, Finding, Report};

pub(super) fn check(subject: &Subject<'_>, sentinels: &Sentinels<'_>, report: &mut Report) {
    for Sentinel { step, contains, matches, in_expression, .. } in &sentinels.0 {
        for word in [contains, matches].into_iter().flatten().filter(|word| is_verdict(word.value)) {
            let (text, name) = (word.value, subject.name(*step));
            let anchored = format!("'(?m)^{text}\\s*$'");
            let test =
                if *in_expression { format!("{name} matches {anchored}") } else { format!("matches = {anchored}") };
            report.add(
                Finding::warning(
                    Code::LooseSentinel,
                    word.span,
                    format!("this also holds if `{name}` replies \"not {text}\""),
                )
                .label("found anywhere in the reply")
                .help(format!("ask for it on a line of its own, and write `{test}`")),
            );
        }
    }
}

/// Capitals, as in `PASS` or `ALL GOOD`. Lower case is a topic, punctuation makes a marker that prose does not
/// stumble on, and nobody denies a denial.
fn is_verdict(text: &str) -> bool {
    let is_denial = text.split(' ').next().is_some_and(|word| matches!(word, "NO" | "NOT"));
    text.len() > 1
        && text.starts_with(char::is_uppercase)
        && text.chars().all(|c| c.is_uppercase() || c == ' ')
        && !is_denial
}
