//! Reports untrusted text that reaches the prompt of an agent with `shell` or `edit` before a person has approved it.

use std::collections::BTreeSet;

use super::analysis::untrusted::{Leak, Origin, Source, leaks};
use crate::analysis::Analysis;
use crate::diagnostics::report::Sink;
use crate::{Code, Finding, Sources};

/// The number of names that a long path keeps at each end.
const KEPT_NAMES: usize = 6;

pub(super) fn check<'a>(analysis: &'a Analysis<'a>, sources: &Sources, sink: &mut Sink<'_>) {
    // A plan that is used twice has its own flows twice.
    let mut reported = BTreeSet::new();
    leaks(analysis, sources, &mut |leak| {
        if reported.insert((leak.entry.map(|entry| entry.start), &raw const *leak.call)) {
            sink.add(finding(leak));
        }
    });
}

fn finding(Leak { source, call, mut path, read, entry, question, open_schema }: Leak<'_>) -> Finding {
    let (first, last) = (path.first().cloned().unwrap_or_default(), path.last().cloned().unwrap_or_default());
    let power = if call.agent.agent.tools.shell { "run commands" } else { "edit files" };
    let message = format!("untrusted text from `{first}` reaches `{last}`, whose agent can {power}");
    let label = "instructions in that text reach the agent here";
    let mut finding = match entry {
        // The author can only change or allow what is in their own file.
        Some(entry) => Finding::warning(Code::UntrustedFlow, entry, message).label("the text enters this plan"),
        None => Finding::warning(Code::UntrustedFlow, read, message).label(label),
    };
    if path.len() > 2 * KEPT_NAMES + 1 {
        path.splice(KEPT_NAMES..path.len() - KEPT_NAMES, ["…".into()]);
        path.dedup();
    }
    finding = finding.related(source.span, describe(source)).note(format!("path: {}", path.join(" → ")));
    if let Some(question) = question {
        finding = finding.note(format!("`{question}` shows the text, but a run can get here without its approval"));
    }
    finding.help(match open_schema {
        Some(step) => format!("read single fields of `{step}`, or add `additionalProperties = false` to its schema"),
        None => "show the text in an `ask` step first, pass on only booleans, numbers or enum values of a schema, or \
                 use a read-only agent"
            .into(),
    })
}

fn describe(source: Source<'_>) -> String {
    match source.origin {
        Origin::Web(agent) => format!("the agent `{agent}` reads the web"),
        Origin::Fetcher(program) => format!("this runs `{program}`"),
        Origin::Listed => "this is listed as untrusted".into(),
    }
}
