//! Parses the small languages inside strings: templates, selectors, field paths and expressions.

mod blocks;
mod foreign_syntax;
mod help;
mod lexer;
mod markup;
mod messages;
mod parser;
mod scan;
mod tag;
mod template;
mod token;

use std::ops::Range;

use self::scan::Inline;
pub use self::scan::is_identifier;
pub use self::template::{Braces, template};
use crate::problem::excerpt;
use crate::{Expr, ExprKind, MAX_DEPTH, Name, Problem, ProblemKind, Selector, Text};

/// Parses an expression. A part that does not parse is reported and becomes a hole.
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

/// Parses a lone selector. If it returns `None`, it has reported a problem.
pub fn selector(text: &Text<'_>, problems: &mut Vec<Problem>) -> Option<Selector> {
    parser::lone_selector(&Inline::new(text), 0..text.len(), ProblemKind::Expression, problems)
}

/// Parses `a.b.c`. Empty text is the empty path, which means the whole value. If it returns `None`, it has reported a
/// problem.
pub fn field_path(text: &Text<'_>, problems: &mut Vec<Problem>) -> Option<Vec<Name>> {
    if text.trim().is_empty() { Some(Vec::new()) } else { Inline::new(text).fields(0..text.len(), problems) }
}

/// Parses one or more comma-separated field paths. If it returns `None`, it has reported a problem.
pub fn field_paths(text: &Text<'_>, problems: &mut Vec<Problem>) -> Option<Vec<Vec<Name>>> {
    let inline = Inline::new(text);
    let mut paths = inline.pieces(0..text.len(), ',').filter(|piece| !piece.is_empty()).peekable();
    match paths.peek() {
        Some(_) => paths.map(|piece| inline.fields(piece, problems)).collect(),
        None => inline.fields(0..text.len(), problems).map(|path| vec![path]),
    }
}

impl Inline<'_> {
    /// Parses a field path. A field name may be any text that does not look like another kind of selector.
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
            "" => "a field name is missing here".to_owned(),
            shown => format!("`{shown}` is not a valid field name"),
        };
        let help = "write a field name, such as `pass`, or names separated by dots, such as `verdict.pass`";
        problems.push(Problem::new(ProblemKind::Expression, self.span(range), message).help(help));
        None
    }
}
