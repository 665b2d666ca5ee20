//! The small languages inside strings: templates, selectors, field paths and expressions.

mod lexer;
mod mistake;
mod parser;
mod template;

use std::ops::Range;

pub use self::template::{Braces, template};
use crate::problem::excerpt;
use crate::{Access, Expr, ExprKind, MAX_DEPTH, Name, Places, Problem, ProblemKind, Selector, Span, Spanned, Text};

/// A decoded string with the places of its bytes.
struct Inline<'t> {
    text: &'t str,
    places: Places,
}

/// What does not parse is reported and becomes a hole.
pub fn expression(text: &Text<'_>, problems: &mut Vec<Problem>) -> Expr {
    let inline = Inline::new(text);
    let mut expr = match inline.dotted(0..text.len()) {
        Some(selector) => parser::operand(selector),
        None => parser::expression(&inline, 0..text.len(), ProblemKind::Expression, problems),
    };
    if expr.kind == ExprKind::Hole {
        expr.span = text.span();
    }
    expr
}

/// A selector and nothing else. `None` has been reported.
pub fn selector(text: &Text<'_>, problems: &mut Vec<Problem>) -> Option<Selector> {
    Inline::new(text).selector(0..text.len(), ProblemKind::Expression, problems)
}

/// `a.b.c`, or nothing at all for the whole value. `None` has been reported.
pub fn field_path(text: &Text<'_>, problems: &mut Vec<Problem>) -> Option<Vec<Name>> {
    if text.trim().is_empty() { Some(Vec::new()) } else { Inline::new(text).fields(0..text.len(), problems) }
}

/// One or more field paths with commas between them. `None` has been reported.
pub fn field_paths(text: &Text<'_>, problems: &mut Vec<Problem>) -> Option<Vec<Vec<Name>>> {
    let inline = Inline::new(text);
    let mut paths = inline.pieces(0..text.len(), ',').filter(|piece| !piece.is_empty()).peekable();
    match paths.peek() {
        Some(_) => paths.map(|piece| inline.fields(piece, problems)).collect(),
        None => inline.fields(0..text.len(), problems).map(|path| vec![path]),
    }
}

/// Whether a selector can name it: a letter or `_`, then letters, digits, `_` and `-`.
pub fn is_identifier(word: &str) -> bool {
    !word.is_empty() && identifier(word) == word.len()
}

/// The length of the identifier that a text begins with.
fn identifier(text: &str) -> usize {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return 0;
    }
    // Combining accents count, so that `é` is a letter however it was saved.
    text.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '\u{300}'..='\u{36f}')).unwrap_or(text.len())
}

impl<'t> Inline<'t> {
    fn new(text: &'t Text<'_>) -> Self {
        Self { text, places: text.places() }
    }

    fn span(&self, range: Range<usize>) -> Span {
        self.places.span(range)
    }

    fn name(&self, range: Range<usize>) -> Name {
        Name::new(self.text[range.clone()].into(), self.span(range))
    }

    fn trimmed(&self, range: Range<usize>) -> Range<usize> {
        let rest = self.text[range.clone()].trim_start();
        let start = range.end - rest.len();
        start..start + rest.trim_end().len()
    }

    /// The parts between separators, trimmed.
    fn pieces(&self, range: Range<usize>, separator: char) -> impl Iterator<Item = Range<usize>> + Clone {
        self.text[range.clone()].split(separator).scan(range.start, |start, piece| {
            let end = *start + piece.len();
            Some(self.trimmed(std::mem::replace(start, end + 1)..end))
        })
    }

    /// Nearly every selector is `name` or `name.field`, which needs no parser.
    fn dotted(&self, range: Range<usize>) -> Option<Selector> {
        let mut names = self.pieces(range, '.');
        if !names.clone().enumerate().all(|(index, name)| index <= MAX_DEPTH && is_identifier(&self.text[name])) {
            return None;
        }
        let root = self.name(names.next()?);
        let field = |name: Name| Spanned::new(Access::Field(name.value), name.span);
        Some(Selector { root, path: names.map(|name| field(self.name(name))).collect() })
    }

    fn selector(&self, range: Range<usize>, kind: ProblemKind, problems: &mut Vec<Problem>) -> Option<Selector> {
        if let Some(selector) = self.dotted(range.clone()) {
            return Some(selector);
        }
        let before = problems.len();
        match parser::expression(self, range.clone(), kind, problems).kind {
            ExprKind::Select(selector) => return Some(selector),
            _ if problems.len() > before => {}
            _ => {
                let range = self.trimmed(range);
                let message = format!("`{}` is not a selector", excerpt(&self.text[range.clone()]));
                problems.push(Problem::new(kind, self.span(range), message).help(mistake::SELECTORS));
            }
        }
        None
    }

    /// A field may be called anything that does not look like another kind of selector.
    fn fields(&self, range: Range<usize>, problems: &mut Vec<Problem>) -> Option<Vec<Name>> {
        let names = self.pieces(range.clone(), '.');
        if names.clone().count() > MAX_DEPTH {
            problems.push(Problem::too_deep(self.span(range)));
            return None;
        }
        let is_name = |name: &str| {
            !name.is_empty() && !name.contains(['[', ']', '{', '}', '(', '!', '=', '<', '>', '&', '|', ','])
        };
        if names.clone().all(|name| is_name(&self.text[name])) {
            return Some(names.map(|name| self.name(name)).collect());
        }
        let message = match excerpt(self.text[range.clone()].trim()).as_str() {
            "" => "a field's name is missing here".to_owned(),
            shown => format!("`{shown}` is not the name of a field"),
        };
        let help = "write a field's name, such as `pass`, or names with dots between them, such as `verdict.pass`";
        problems.push(Problem::new(ProblemKind::Expression, self.span(range), message).help(help));
        None
    }
}
