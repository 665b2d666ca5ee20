//! Finds the placeholders in a text.

use std::ops::Range;

use super::scan::{Inline, after_string, identifier};
use super::{help, messages, parser};
use crate::{MAX_PROBLEMS, MAX_TERMS, Part, Placeholder, Problem, ProblemKind, Spanned, Template, TermCount, Text};

/// How a template marks its placeholders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Braces {
    /// `{{x}}` is a placeholder. Braces around anything but a selector are text.
    Double,
    /// `{{x}}` is a placeholder, and every `{{` must open one.
    Strict,
    /// `{x}` is a placeholder. Braces around anything but a selector are text.
    Single,
}

impl Braces {
    /// Returns the texts that open and close a placeholder.
    pub fn pair(self) -> (&'static str, &'static str) {
        if self == Self::Single { ("{", "}") } else { ("{{", "}}") }
    }
}

/// Parses a template. An invalid placeholder stays as text, and is reported if the braces require a placeholder.
pub fn template(text: &Text<'_>, braces: Braces, problems: &mut Vec<Problem>) -> Template {
    let opener = braces.pair().0;
    let next = |from: usize| {
        let mut candidates = text[from..].match_indices('{').map(|(index, _)| from + index);
        candidates.find(|&at| text[at..].starts_with(opener))
    };
    let Some(first) = next(0) else {
        let whole = (!text.is_empty()).then(|| Part::Text(text.name()));
        return Template { parts: whole.into_iter().collect(), span: text.span() };
    };
    let mut inline = Inline::new(text);
    inline.is_basic = true;
    let mut scanner = Scanner { inline, braces, problems, parts: Vec::with_capacity(3), consumed: 0, terms: 0 };
    let mut start = Some(first);
    while let Some(at) = start.filter(|_| scanner.problems.len() < MAX_PROBLEMS) {
        if scanner.terms > MAX_TERMS {
            let message = format!("this text has more than {},000 terms in its placeholders", MAX_TERMS / 1000);
            scanner.problems.push(Problem::new(ProblemKind::TooLarge, scanner.inline.span(at..at + 1), message));
            return Template { parts: Vec::new(), span: text.span() };
        }
        start = next(scanner.scan_braces(at));
    }
    scanner.text_up_to(text.len());
    scanner.parts.shrink_to_fit();
    Template { parts: scanner.parts, span: text.span() }
}

struct Scanner<'t, 'p> {
    inline: Inline<'t>,
    braces: Braces,
    problems: &'p mut Vec<Problem>,
    parts: Vec<Part>,
    /// The number of bytes that `parts` covers so far.
    consumed: usize,
    terms: usize,
}

impl Scanner<'_, '_> {
    /// Scans the braces that open at `at`, and returns the offset at which to continue.
    fn scan_braces(&mut self, at: usize) -> usize {
        let (text, (opener, closer)) = (self.inline.text, self.braces.pair());
        let strict = self.braces == Braces::Strict;
        let start = at + opener.len();
        let end = match self.extent(start).filter(|&end| text[end..].starts_with(closer)) {
            Some(end) => end,
            None if !strict => return at + 1,
            None => match text[start..].find(closer) {
                Some(length) => start + length,
                None => {
                    let problem =
                        Problem::new(ProblemKind::Template, self.inline.span(at..start), "this `{{` is never closed");
                    self.problems.push(problem.help(help::LITERAL_BRACES));
                    return text.len();
                }
            },
        };
        let whole = at..end + closer.len();
        match self.part(self.inline.trimmed(start..end), whole.clone()) {
            Some(part) => {
                self.text_up_to(at);
                self.terms += if let Part::Placeholder(found) = &part { found.selector.term_count() } else { 1 };
                self.parts.push(part);
                self.consumed = whole.end;
                whole.end
            }
            None if strict => whole.end,
            None => at + 1,
        }
    }

    /// Returns the end of what could be a placeholder's content. It gives up early, which keeps scanning linear.
    fn extent(&self, start: usize) -> Option<usize> {
        let text = self.inline.text;
        let skip_spaces = |from: usize| text.len() - text[from..].trim_start_matches([' ', '\t']).len();
        let mut at = skip_spaces(start);
        if text[at..].starts_with('"') && self.braces != Braces::Single {
            return Some(skip_spaces(after_string(text, at)?));
        }
        loop {
            at += Some(identifier(&text[at..])).filter(|&length| length > 0)?;
            while text[at..].starts_with('[') {
                at = after_brackets(text, at)?;
            }
            match text.as_bytes().get(at) {
                Some(b'.') => at += 1,
                Some(b'?') => return Some(skip_spaces(at + 1)),
                _ => return Some(skip_spaces(at)),
            }
        }
    }

    fn part(&mut self, mut content: Range<usize>, whole: Range<usize>) -> Option<Part> {
        let (text, span) = (self.inline.text, self.inline.span(whole.clone()));
        let written = &text[content.clone()];
        if written.starts_with('"')
            && let Ok(literal) = serde_json::from_str::<String>(written)
        {
            return Some(Part::Text(Spanned::new(literal.into(), span)));
        }
        let optional = written.ends_with('?');
        content.end -= usize::from(optional);
        let mut problems = Vec::new();
        let selector = parser::lone_selector(&self.inline, content, ProblemKind::Template, &mut problems);
        let after_dollar = ["$", "${"].iter().any(|dollar| text[..whole.start].ends_with(dollar));
        // Only a selector can contain a filter, so an error in one is reported in every dialect.
        if written.contains("[?") && !after_dollar {
            self.problems.append(&mut problems);
        } else if let Some(first) = problems.into_iter().next() {
            if self.braces == Braces::Strict {
                self.problems.push(messages::in_placeholder(first, &text[whole], span, identifier(written) > 0));
            }
            return None;
        }
        let (selector, typed) = (selector?, text[whole].into());
        Some(Part::Placeholder(Placeholder { selector, optional, after_dollar, typed, span }))
    }

    fn text_up_to(&mut self, end: usize) {
        if self.consumed < end {
            self.parts.push(Part::Text(self.inline.name(self.consumed..end)));
        }
    }
}

/// Returns the end of the square brackets that open at `start`.
fn after_brackets(text: &str, start: usize) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), start, 0_usize);
    loop {
        match *bytes.get(at)? {
            b'"' | b'\'' => at = after_string(text, at)? - 1,
            b'[' => depth += 1,
            b']' if depth == 1 => return Some(at + 1),
            b']' => depth -= 1,
            b'\\' => return None,
            b'{' if !text[at + 1..].trim_start().starts_with(['"', '}']) => return None,
            _ => {}
        }
        if depth > crate::MAX_DEPTH {
            return None;
        }
        at += 1;
    }
}
