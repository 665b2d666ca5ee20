//! The small languages inside strings: templates, selectors, field paths and expressions.

use crate::{Expr, ExprKind, Name, Problem, Selector, Template, Text};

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

pub fn template(text: &Text<'_>, _braces: Braces, _problems: &mut Vec<Problem>) -> Template {
    Template { parts: Vec::new(), span: text.span() }
}

/// What does not parse is reported and becomes a hole.
pub fn expression(text: &Text<'_>, _problems: &mut Vec<Problem>) -> Expr {
    Expr { kind: ExprKind::Hole, span: text.span() }
}

/// A selector and nothing else. `None` has been reported.
pub fn selector(_text: &Text<'_>, _problems: &mut Vec<Problem>) -> Option<Selector> {
    None
}

/// `a.b.c`, or nothing at all for the whole value. `None` has been reported.
pub fn field_path(_text: &Text<'_>, _problems: &mut Vec<Problem>) -> Option<Vec<Name>> {
    None
}

/// One or more field paths with commas between them. `None` has been reported.
pub fn field_paths(_text: &Text<'_>, _problems: &mut Vec<Problem>) -> Option<Vec<Vec<Name>>> {
    None
}

/// Whether a selector can name it: a letter or `_`, then letters, digits, `_` and `-`.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}
