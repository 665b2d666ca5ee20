//! Validates regular expressions. Each distinct pattern is checked once, and compiled only if it might exceed the size
//! limit.

use std::ops::Range;

use planc_vm::Text;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::display::phrase;
use crate::ir::{Access, Expr, ExprKind, Operator, Pattern, Selector, Span};
use crate::keys::Item;
use crate::{Code, Finding, Map, Report};

/// Parsing alone takes kilobytes for each Unicode class, so the length is limited first.
const MAX_LENGTH: usize = 10_000;
/// A pattern up to this [`weight`] is far below the size limit of the regex crate.
const SAFE_WEIGHT: usize = 50_000;

/// A pattern above this [`weight`] is far above that limit.
const MAX_WEIGHT: usize = 4_000_000;

/// Each `\p{…}` can take milliseconds to parse.
const MAX_CLASSES: usize = 100;

/// The number of capture groups of each pattern seen so far, or its error.
#[derive(Default)]
pub struct PatternCache(Map<Text, Result<usize, PatternError>>);

#[derive(Clone)]
struct PatternError {
    message: String,
    at: Option<Range<usize>>,
}

impl PatternCache {
    /// Validates a pattern. If it returns `None`, an error has been reported.
    pub fn pattern(&mut self, item: &Item<'_>, report: &mut Report) -> Option<Pattern> {
        self.groups(item, report).map(|(pattern, _)| pattern)
    }

    /// Validates a pattern whose first capture group yields the items of a block.
    pub fn pattern_with_group(&mut self, item: &Item<'_>, report: &mut Report) -> Option<Pattern> {
        let (pattern, groups) = self.groups(item, report)?;
        if groups == 0 {
            let message = "this pattern has no capture group, so it would find no items";
            let help = "put parentheses around the part that is the item, as in `<task>(.*?)</task>`";
            report.add(Finding::error(Code::InvalidRegex, pattern.span, message).help(help));
        }
        (groups > 0).then_some(pattern)
    }

    fn groups(&mut self, item: &Item<'_>, report: &mut Report) -> Option<(Pattern, usize)> {
        let text = item.text()?;
        let groups = self.check_pattern(text, report, |at| at.map_or(text.span(), |at| text.span_of(at)))?;
        Some((text.name(), groups))
    }

    fn check_pattern(
        &mut self,
        pattern: &str,
        report: &mut Report,
        span_of: impl Fn(Option<Range<usize>>) -> Span,
    ) -> Option<usize> {
        let result = match self.0.get(pattern) {
            Some(result) => result.clone(),
            None => self.0.entry(pattern.into()).or_insert(check(pattern)).clone(),
        };
        result.map_err(|error| report.add(Finding::error(Code::InvalidRegex, span_of(error.at), error.message))).ok()
    }

    /// Validates each literal pattern on the right of a `matches`.
    pub fn check_expression(&mut self, expr: &Expr, report: &mut Report) {
        match &expr.kind {
            ExprKind::Binary(operator, left, right) => {
                if let (Operator::Matches, ExprKind::Literal(serde_json::Value::String(pattern))) =
                    (operator, &right.kind)
                {
                    // If the literal has no escapes, offsets in the pattern map directly to the source.
                    let start = right.span.start + 1;
                    let is_plain = right.span.end == start + pattern.len() as u32 + 1;
                    let inside = |at: Range<usize>| Span::new(start + at.start as u32, start + at.end as u32);
                    self.check_pattern(pattern, report, |at| at.filter(|_| is_plain).map_or(right.span, inside));
                }
                self.check_expression(left, report);
                self.check_expression(right, report);
            }
            ExprKind::Not(inner) => self.check_expression(inner, report),
            ExprKind::Apply(_, arguments) => {
                arguments.iter().for_each(|argument| self.check_expression(argument, report))
            }
            ExprKind::Select(selector) => self.check_selector(selector, report),
            ExprKind::Path(base, selector) => {
                self.check_expression(base, report);
                self.check_selector(selector, report);
            }
            ExprKind::Literal(_) | ExprKind::Hole => {}
        }
    }

    pub fn check_selector(&mut self, selector: &Selector, report: &mut Report) {
        for access in &selector.path {
            if let Access::Filter(filter) = &access.value {
                self.check_expression(filter, report);
            }
        }
    }
}

fn check(pattern: &str) -> Result<usize, PatternError> {
    let whole = |message: String| PatternError { message, at: None };
    if pattern.len() > MAX_LENGTH {
        return Err(whole(format!(
            "this regular expression is longer than {}",
            phrase::counted(MAX_LENGTH as u64, "byte")
        )));
    }
    if pattern.matches("\\p").chain(pattern.matches("\\P")).count() > MAX_CLASSES {
        return Err(whole(format!("this regular expression has more than {MAX_CLASSES} Unicode classes")));
    }
    let hir = regex_syntax::parse(pattern).map_err(|error| {
        let (reason, span) = match &error {
            regex_syntax::Error::Parse(error) => (error.kind().to_string(), Some(error.span())),
            regex_syntax::Error::Translate(error) => (error.kind().to_string(), Some(error.span())),
            other => (other.to_string(), None),
        };
        let at = span.map(|span| span.start.offset..span.end.offset).filter(|at| !at.is_empty());
        PatternError { message: format!("invalid regular expression: {reason}"), at }
    })?;
    let weight = weight(&hir);
    if weight > MAX_WEIGHT || (weight > SAFE_WEIGHT && regex::Regex::new(pattern).is_err()) {
        return Err(whole("this regular expression is too large to compile; lower its repetition counts".into()));
    }
    Ok(hir.properties().explicit_captures_len())
}

/// Estimates the number of states that a pattern compiles to.
fn weight(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => 8 * class.ranges().len(),
        HirKind::Repetition(repeat) => {
            (weight(&repeat.sub).saturating_add(1)).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        other => other.subs().iter().map(weight).fold(2, usize::saturating_add),
    }
}
