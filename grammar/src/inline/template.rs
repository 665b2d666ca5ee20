//! Finds the placeholders in a text.

use std::ops::Range;

use super::{Inline, identifier, mistake};
use crate::{MAX_PROBLEMS, MAX_WORDS, Part, Placeholder, Problem, ProblemKind, Spanned, Template, Text, Words};

/// How a template marks its placeholders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Braces {
    /// `{{x}}`. Braces around anything but a selector are text.
    Double,
    /// `{{x}}`. Every `{{` must open a placeholder.
    Strict,
    /// `{x}`. Braces around anything but a selector are text.
    Single,
}

impl Braces {
    fn pair(self) -> (&'static str, &'static str) {
        if self == Self::Single { ("{", "}") } else { ("{{", "}}") }
    }
}

/// A placeholder that does not parse is reported, if it must be one, and stays as text.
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
    let mut scanner =
        Scanner { inline: Inline::new(text), braces, problems, parts: Vec::with_capacity(3), taken: 0, words: 0 };
    let mut start = Some(first);
    while let Some(at) = start.filter(|_| scanner.problems.len() < MAX_PROBLEMS) {
        if scanner.words > MAX_WORDS {
            let message = format!("this text has more than {},000 words in its placeholders", MAX_WORDS / 1000);
            scanner.problems.push(Problem::new(ProblemKind::TooLarge, scanner.inline.span(at..at + 1), message));
            return Template { parts: Vec::new(), span: text.span() };
        }
        start = next(scanner.opening(at));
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
    /// How much of the text is in `parts`.
    taken: usize,
    words: usize,
}

impl Scanner<'_, '_> {
    /// Reads what the braces at `at` open, and gives the offset from which to look for more.
    fn opening(&mut self, at: usize) -> usize {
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
                    self.problems.push(problem.help(mistake::LITERAL_BRACES));
                    return text.len();
                }
            },
        };
        let whole = at..end + closer.len();
        match self.part(self.inline.trimmed(start..end), whole.clone()) {
            Some(part) => {
                self.text_up_to(at);
                self.words += if let Part::Placeholder(found) = &part { found.selector.words() } else { 1 };
                self.parts.push(part);
                self.taken = whole.end;
                whole.end
            }
            None if strict => whole.end,
            None => at + 1,
        }
    }

    /// The end of what could be a placeholder's content. It gives up early, so that scanning stays linear.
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
        let selector = self.inline.selector(content, ProblemKind::Template, &mut problems);
        let after_dollar = ["$", "${"].iter().any(|dollar| text[..whole.start].ends_with(dollar));
        // Nothing but a selector has a filter, so a mistake in one is worth telling in every dialect.
        if written.contains("[?") && !after_dollar {
            self.problems.append(&mut problems);
        } else if let Some(first) = problems.into_iter().next() {
            if self.braces == Braces::Strict {
                self.problems.push(mistake::in_placeholder(first, &text[whole], span, identifier(written) > 0));
            }
            return None;
        }
        let (selector, typed) = (selector?, text[whole].into());
        Some(Part::Placeholder(Placeholder { selector, optional, after_dollar, typed, span }))
    }

    fn text_up_to(&mut self, end: usize) {
        if self.taken < end {
            self.parts.push(Part::Text(self.inline.name(self.taken..end)));
        }
    }
}

/// The end of the string whose quote is at `start`.
pub(super) fn after_string(text: &str, start: usize) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), start + 1);
    loop {
        match *bytes.get(at)? {
            byte if byte == bytes[start] => return Some(at + 1),
            b'\\' if bytes[start] == b'"' => at += 2,
            _ => at += 1,
        }
    }
}

/// The end of the square brackets that open at `start`.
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
