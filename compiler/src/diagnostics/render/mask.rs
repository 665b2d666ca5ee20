//! Masks secrets in findings, and shortens texts that are too long to show.

use std::borrow::Cow;
use std::ops::Range;

use planc_grammar::Span;

use crate::{Finding, Sources};

/// The most bytes of a text that are shown. A message may quote a name, which may be as long as its file.
const MAX_LENGTH: usize = 1000;
/// A message that quotes this many characters of a secret is assumed to quote the secret.
const RECOGNIZABLE_LENGTH: usize = 8;

/// Returns the text of a span with a `*` for each byte of a secret, so that offsets into it stay valid.
pub fn masked(sources: &Sources, span: Span) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(sources.text(span).unwrap_or_default());
    let Some(file) = sources.file(span.start) else { return text };
    let start = (span.start - file.base) as usize;
    for secret in overlapping(file.secrets(), start..start + text.len()) {
        let range = secret.start.saturating_sub(start)..(secret.end - start).min(text.len());
        if let Some(hidden) = text.get(range.clone()) {
            let stars: String = hidden.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect();
            text.to_mut().replace_range(range, &stars);
        }
    }
    text
}

fn overlapping(secrets: &[Range<usize>], range: Range<usize>) -> impl Iterator<Item = &Range<usize>> {
    let first = secrets.partition_point(|secret| secret.end <= range.start);
    secrets[first..].iter().take_while(move |secret| secret.start < range.end)
}

/// Returns a copy of a finding that is safe to show. A fix or a case that would repeat a secret is removed.
pub fn finding(finding: &Finding, sources: &Sources) -> Finding {
    let spans = std::iter::once(finding.span).chain(finding.related.iter().map(|(span, _)| *span));
    let mut secrets: Vec<_> =
        spans.chain(finding.fix.iter().map(|fix| fix.span)).flat_map(|span| secrets_near(sources, span)).collect();
    // A run can contain text from anywhere in the plan.
    let files = sources.iter().filter(|_| finding.case.is_some());
    secrets.extend(
        files.flat_map(|(base, source)| secrets_near(sources, Span::new(base, base + source.text.len() as u32))),
    );
    let is_clean = |text: &str| secrets.iter().all(|secret| redact(text, secret) == text);
    let clean = |text: &String| secrets.iter().fold(shortened(text), |text, secret| redact(&text, secret));
    Finding {
        message: clean(&finding.message),
        label: finding.label.as_ref().map(clean),
        related: finding.related.iter().map(|(span, label)| (*span, clean(label))).collect(),
        notes: finding.notes.iter().map(clean).collect(),
        help: finding.help.as_ref().map(clean),
        fix: finding.fix.clone().filter(|fix| is_clean(&fix.text)),
        case: finding.case.clone().filter(|case| is_clean(&case.to_string())),
        ..*finding
    }
}

/// Returns the secrets that a message about this span could quote.
fn secrets_near(sources: &Sources, span: Span) -> impl Iterator<Item = &str> {
    sources.file(span.start).into_iter().flat_map(move |file| {
        let (start, end) = ((span.start - file.base) as usize, span.end.saturating_sub(file.base) as usize);
        let secrets = overlapping(file.secrets(), start.saturating_sub(MAX_LENGTH)..end + MAX_LENGTH);
        secrets.take(200).flat_map(|secret| file.source.text[secret.clone()].split_whitespace().take(100))
    })
}

fn redact(text: &str, secret: &str) -> String {
    let Some(beginning) = secret.get(..RECOGNIZABLE_LENGTH) else { return text.into() };
    let (mut out, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(beginning) {
        let length = rest[at..].bytes().zip(secret.bytes()).take_while(|(a, b)| a == b).count();
        out.extend([&rest[..at], "********"]);
        rest = &rest[rest.ceil_char_boundary(at + length)..];
    }
    out + rest
}

fn shortened(text: &str) -> String {
    if text.len() <= MAX_LENGTH {
        return text.into();
    }
    // The end is kept only from a word's start, because the tail of a secret could not be recognized.
    let tail =
        text[text.ceil_char_boundary(text.len() - MAX_LENGTH / 5)..].split_once(' ').map_or("", |(_, tail)| tail);
    format!("{}… {tail}", &text[..text.floor_char_boundary(MAX_LENGTH / 2)])
}
