//! The syntax trees of templates, selectors and expressions. Every span is exact in the file.

use std::sync::Arc;

use crate::{Function, Name, Operator, Span, Spanned};

/// Text with placeholders.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Literal text. It includes any braces that do not contain a selector.
    Text(Spanned<Arc<str>>),
    Placeholder(Placeholder),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    pub selector: Selector,
    /// Whether it ends in a question mark, as in `{{x?}}`.
    pub optional: bool,
    /// Whether it directly follows a `$`, as in `${{ github.sha }}`.
    pub after_dollar: bool,
    /// The original text with its braces. It is sent unchanged if the selector names nothing.
    pub typed: Arc<str>,
    /// The span, including the braces.
    pub span: Span,
}

/// A name and a path into its value, such as `name.field[0][*][?filter]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub root: Name,
    pub path: Vec<Spanned<Access>>,
}

/// One step of a selector's path. The span of `.field` is without the dot, and any other includes its brackets.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Field(Arc<str>),
    Index(u32),
    /// `[-n]` selects an element counted from the end, where the last is 1.
    FromEnd(u32),
    /// `[*]` selects every element.
    Every,
    /// `[?expr]` selects the elements for which the expression is true.
    Filter(Box<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A JSON value, or a raw 'single-quoted' string.
    Literal(serde_json::Value),
    Select(Selector),
    /// A path into a computed value, as in `split(path, '/')[0]`. The selector's root is not a name: it has the span
    /// of that value, and describes it for messages.
    Path(Box<Expr>, Selector),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// A call. It has exactly one argument for each parameter of the function.
    Apply(Function, Box<[Expr]>),
    /// Text that did not parse. The problem has been reported.
    Hole,
}

impl Expr {
    /// Returns the direct operands, without the conditions of filters.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let (first, rest): (Option<&Expr>, &[Expr]) = match &self.kind {
            ExprKind::Not(operand) | ExprKind::Path(operand, _) => (Some(operand), &[]),
            ExprKind::Binary(_, left, right) => (Some(left), std::slice::from_ref(right)),
            ExprKind::Apply(_, arguments) => (None, arguments),
            ExprKind::Literal(_) | ExprKind::Select(_) | ExprKind::Hole => (None, &[]),
        };
        first.into_iter().chain(rest)
    }
}

impl Selector {
    pub fn span(&self) -> Span {
        self.path.last().map_or(self.root.span, |last| self.root.span.to(last.span))
    }
}

impl Template {
    pub fn empty(span: Span) -> Self {
        Self { parts: Vec::new(), span }
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| match part {
            Part::Placeholder(placeholder) => Some(placeholder),
            Part::Text(_) => None,
        })
    }
}
