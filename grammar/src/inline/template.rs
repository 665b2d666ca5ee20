//! Finds the placeholders and tags in a text.

use std::ops::Range;

use super::blocks::OpenBlocks;
use super::markup::{Braced, next_opener};
use super::scan::{Inline, after_string, identifier};
use super::{help, messages, parser};
use crate::{
    Expr, ExprKind, MAX_PROBLEMS, MAX_TERMS, Markup, Part, Placeholder, Problem, ProblemKind, Shape, Spanned, Tag,
    Template, TermCount, Text,
};

/// How a template marks its placeholders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Braces {
    /// `{{x}}` is a placeholder. Braces around anything but a selector are text.
    Double,
    /// `{{x}}` is a placeholder that holds any expression, and `{% x %}` is a tag.
    Extended,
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
        if braces == Braces::Extended {
            return next_opener(text, from);
        }
        let mut candidates = text[from..].match_indices('{').map(|(index, _)| from + index);
        candidates.find(|&at| text[at..].starts_with(opener))
    };
    let Some(first) = next(0) else {
        let whole = (!text.is_empty()).then(|| Part::Text(text.name()));
        return Template { parts: whole.into_iter().collect(), span: text.span() };
    };
    let mut inline = Inline::new(text);
    inline.is_basic = braces != Braces::Extended;
    let mut scanner = Scanner {
        inline: &inline,
        braces,
        blocks: OpenBlocks::default(),
        lacks_endraw: false,
        problems,
        parts: Vec::with_capacity(3),
        consumed: 0,
        terms: 0,
    };
    let mut start = Some(first);
    while let Some(at) = start.filter(|_| scanner.problems.len() < MAX_PROBLEMS) {
        if scanner.terms > MAX_TERMS {
            let message = format!("this text has more than {},000 terms in its placeholders", MAX_TERMS / 1000);
            scanner.problems.push(Problem::new(ProblemKind::TooLarge, scanner.inline.span(at..at + 1), message));
            return Template { parts: Vec::new(), span: text.span() };
        }
        start = next(scanner.scan(at));
    }
    scanner.text_up_to(text.len());
    scanner.blocks.abandon(0, &mut scanner.parts);
    scanner.parts.shrink_to_fit();
    Template { parts: scanner.parts, span: text.span() }
}

struct Scanner<'t, 'p> {
    inline: &'t Inline<'t>,
    braces: Braces,
    problems: &'p mut Vec<Problem>,
    parts: Vec<Part>,
    /// The number of bytes that `parts` covers so far.
    consumed: usize,
    terms: usize,
    blocks: OpenBlocks,
    /// Whether the rest of the text is known to have no `{% endraw %}`.
    lacks_endraw: bool,
}

impl Scanner<'_, '_> {
    /// Scans the braces that open at `at`, and returns the offset at which to continue.
    fn scan(&mut self, at: usize) -> usize {
        let end = match self.braces {
            Braces::Extended if self.inline.text[at..].starts_with("{%") => self.scan_tag(at),
            Braces::Extended => self.scan_selector(at).or_else(|| self.scan_expression(at)),
            Braces::Double | Braces::Strict | Braces::Single => self.scan_selector(at),
        };
        end.unwrap_or(at + 1)
    }

    /// Adds the part that stands for a range, and returns the end of that range.
    fn push(&mut self, part: Part, range: Range<usize>) -> usize {
        self.text_up_to(range.start);
        self.terms += part.term_count().max(1);
        self.parts.push(part);
        self.consumed = range.end;
        range.end
    }

    fn follows_dollar(&self, at: usize) -> bool {
        ["$", "${"].iter().any(|dollar| self.inline.text[..at].ends_with(dollar))
    }

    fn scan_expression(&mut self, at: usize) -> Option<usize> {
        let braced = Braced::scan(self.inline, at, "}}").filter(|_| !self.follows_dollar(at))?;
        let whole = braced.whole.clone();
        Some(self.push(Part::Placeholder(braced.placeholder()?.into()), whole))
    }

    fn scan_tag(&mut self, at: usize) -> Option<usize> {
        let mut braced = Braced::scan(self.inline, at, "%}")?;
        let (kind, role) = braced.tag()?;
        let line = self.with_line(braced.whole.clone());
        if let Some(close) = braced.is_keyword("raw").then(|| self.find_endraw(line.end)).flatten() {
            let (span, last_line) = (self.inline.span(at..close.end), self.with_line(close));
            let text = Spanned::new(self.inline.text[line.end..last_line.start].into(), span);
            return Some(self.push(Part::Text(text), line.start..last_line.end));
        }
        self.text_up_to(line.start);
        let opener = self.blocks.add(&mut braced, &kind, role, &mut self.parts);
        let tag = Tag { kind, opener, extent: self.inline.text[line.clone()].into(), markup: braced.finish() };
        Some(self.push(Part::Tag(tag.into()), line))
    }

    fn find_endraw(&mut self, from: usize) -> Option<Range<usize>> {
        if self.lacks_endraw {
            return None;
        }
        let mut tags = self.inline.text[from..].match_indices("{%");
        let close =
            tags.find_map(|(at, _)| Braced::scan(self.inline, from + at, "%}").filter(|tag| tag.is_keyword("endraw")));
        self.lacks_endraw = close.is_none();
        close.map(|close| close.whole)
    }

    /// Widens the range of a tag to its whole line, if nothing else is on that line.
    fn with_line(&self, tag: Range<usize>) -> Range<usize> {
        let text = self.inline.text;
        let before = text[..tag.start].trim_end_matches([' ', '\t']);
        let after = text[tag.end..].trim_start_matches([' ', '\t']);
        let next_line = after.strip_prefix('\n').or(after.strip_prefix("\r\n")).or(after.is_empty().then_some(after));
        match next_line {
            Some(rest) if before.is_empty() || before.ends_with('\n') => before.len()..text.len() - rest.len(),
            _ => tag,
        }
    }

    /// Scans braces around a selector or a quoted string. Returns `None` if they hold something else.
    fn scan_selector(&mut self, at: usize) -> Option<usize> {
        let (text, (opener, closer)) = (self.inline.text, self.braces.pair());
        let strict = self.braces == Braces::Strict;
        let start = at + opener.len();
        let end = match self.extent(start).filter(|&end| text[end..].starts_with(closer)) {
            Some(end) => end,
            None if !strict => return None,
            None => match text[start..].find(closer) {
                Some(length) => start + length,
                None => {
                    let problem =
                        Problem::new(ProblemKind::Template, self.inline.span(at..start), "this `{{` is never closed");
                    self.problems.push(problem.help(help::LITERAL_BRACES));
                    return Some(text.len());
                }
            },
        };
        let whole = at..end + closer.len();
        match self.part(self.inline.trimmed(start..end), whole.clone()) {
            Some(part) => Some(self.push(part, whole)),
            None => strict.then_some(whole.end),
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
        let selector = parser::lone_selector(self.inline, content, ProblemKind::Template, &mut problems);
        let after_dollar = self.follows_dollar(whole.start);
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
        let name = Some(selector.root.clone());
        let markup = Markup { name, shape: Shape::Selector, after_dollar, typed, span, problems: Vec::new() };
        let expr = Expr { span: selector.span(), kind: ExprKind::Select(selector) };
        Some(Part::Placeholder(Placeholder { expr, optional, spreads: false, markup }.into()))
    }

    fn text_up_to(&mut self, end: usize) {
        if self.consumed < end {
            self.parts.push(Part::Text(self.inline.name(self.consumed..end)));
            self.consumed = end;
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
