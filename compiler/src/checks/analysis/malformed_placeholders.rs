//! Finds braces around a valid name that do not form a placeholder, because there are too many or too few of them.

use planc_grammar::is_identifier;

use crate::analysis::flow::Availability;
use crate::analysis::reads::{Content, Moment};
use crate::analysis::scope::Resolution;
use crate::checks::context::CheckContext;
use crate::ir::{Braces, Part, Shape, Span, StepId, Template};

/// How many bytes are searched for the other end of a pair of braces.
const MAX_DISTANCE: usize = 200;

pub struct MalformedPlaceholder<'a> {
    pub span: Span,
    /// The selector between the braces. For [`Malformation::ExtraBraces`], it is the whole inner placeholder.
    pub inner: &'a str,
    pub malformation: Malformation,
    /// What the author probably meant to read.
    pub intended: Resolution,
}

#[derive(Clone, Copy)]
pub enum Malformation {
    /// `{{name}}`, where a placeholder has one pair of braces.
    ExtraBraces,
    /// `{name}`, where a placeholder has two pairs of braces.
    SingleBraces,
    /// `{{name}`.
    Unclosed,
    /// `{{first draft}}`, where this step has a name that no selector can spell.
    InvalidName(StepId),
}

pub fn malformed_placeholders<'a>(cx: &CheckContext<'a>) -> Vec<MalformedPlaceholder<'a>> {
    let mut found = Vec::new();
    for site in cx.sites {
        let Content::Template(template) = site.content else { continue };
        let scanner = Scanner { cx, template, moment: site.moment };
        match cx.plan.rules.braces {
            Braces::Single => found.extend(template.parts.windows(3).filter_map(|parts| scanner.extra_braces(parts))),
            Braces::Double | Braces::Extended | Braces::Strict => {
                for part in &template.parts {
                    // The source is searched instead of the decoded text, because it gives exact spans.
                    let span = match part {
                        Part::Text(text) => text.span,
                        Part::Placeholder(braces) if braces.markup.shape == Shape::Other => braces.markup.span,
                        Part::Placeholder(_) | Part::Tag(_) => continue,
                    };
                    let source = cx.sources.text(span).filter(|source| !is_raw(source)).unwrap_or_default();
                    let braces = memchr::memchr_iter(b'{', source.as_bytes());
                    found.extend(braces.filter_map(|open| scanner.at_brace(source, span.start, open)));
                }
            }
        }
    }
    found
}

struct Scanner<'a, 'c> {
    cx: &'c CheckContext<'a>,
    template: &'a Template,
    moment: Moment,
}

impl<'a> Scanner<'a, '_> {
    fn resolve(&self, name: &str) -> Option<Resolution> {
        self.cx.scopes.resolve(name, self.moment.point())
    }

    fn extra_braces(&self, parts: &'a [Part]) -> Option<MalformedPlaceholder<'a>> {
        let [Part::Text(before), Part::Placeholder(placeholder), Part::Text(after)] = parts else { return None };
        let placeholder = &placeholder.markup;
        if before.value.strip_suffix('{')?.ends_with('$') || !after.value.starts_with('}') {
            return None;
        }
        Some(MalformedPlaceholder {
            span: Span::new(placeholder.span.start.saturating_sub(1), placeholder.span.end + 1),
            inner: &placeholder.typed,
            malformation: Malformation::ExtraBraces,
            intended: self.resolve(&placeholder.name.as_ref()?.value)?,
        })
    }

    /// Examines the `{` at the offset `open` of a text that starts at `base`.
    fn at_brace(&self, source: &'a str, base: u32, open: usize) -> Option<MalformedPlaceholder<'a>> {
        let (before, rest) = (&source[..open], &source[open + 1..]);
        let selector = &rest[..rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(rest.len())];
        let root = selector.split('.').next().unwrap_or_default();
        let after = &rest[selector.len()..];
        let found = |start: usize, inner: &'a str, braces: usize, malformation, intended| {
            let span = Span::new(base + start as u32, base + (start + inner.len() + braces) as u32);
            (!is_quoted(&source[..start])).then_some(MalformedPlaceholder { span, inner, malformation, intended })
        };
        if !before.ends_with('{') {
            let is_candidate = after.starts_with('}') && !before.ends_with('$');
            let intended = is_candidate.then(|| self.resolve(root)).flatten()?;
            let is_likely = self.is_likely_read(root, intended);
            return is_likely.then(|| found(open, selector, 2, Malformation::SingleBraces, intended)).flatten();
        }
        if after.starts_with('}')
            && !after.starts_with("}}")
            && let Some(intended) = self.resolve(root)
        {
            return found(open - 1, selector, 3, Malformation::Unclosed, intended);
        }
        let (inner, _) = rest[..rest.floor_char_boundary(MAX_DISTANCE)].split_once("}}")?;
        let id = self.cx.scopes.step(inner.trim()).filter(|_| !is_identifier(inner.trim()))?;
        found(open - 1, inner, 4, Malformation::InvalidName(id), Resolution::Step(id))
    }

    /// Returns whether a name has a value here, and the template does not already read it correctly.
    fn is_likely_read(&self, name: &str, resolution: Resolution) -> bool {
        let has_value = match resolution {
            Resolution::Step(id) => self.cx.flow.availability(id, self.moment) == Availability::Ready,
            Resolution::Args => self.cx.expects_args(),
            _ => true,
        };
        let is_read = || self.template.markup().take(64).flat_map(|found| &found.name).any(|read| &*read.value == name);
        has_value && (name == "args" || name == "item" || !is_read())
    }
}

/// Returns whether the source of a text is a `raw` block with its two tags.
fn is_raw(source: &str) -> bool {
    let last_tag =
        source.strip_suffix("%}").filter(|_| source.starts_with("{%")).and_then(|rest| rest.rsplit_once("{%"));
    last_tag.is_some_and(|(_, content)| content.contains("endraw"))
}

/// Returns whether a text ends inside `{{"…"}}`, which is how an author writes literal braces.
fn is_quoted(before: &str) -> bool {
    let tail = &before[before.floor_char_boundary(before.len().saturating_sub(MAX_DISTANCE))..];
    tail.rfind("{{")
        .is_some_and(|start| !tail[start..].contains("}}") && tail[start + 2..].trim_start().starts_with(['"', '\\']))
}
