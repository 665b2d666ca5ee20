//! The trees of templates, selectors and expressions. Every span is exact in the file.

use std::sync::Arc;

use crate::{Name, Span, Spanned};

/// Text with placeholders.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Sent as it stands. Braces that hold no selector are part of it.
    Text(Spanned<Arc<str>>),
    Placeholder(Placeholder),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    pub selector: Selector,
    /// `{{x?}}`
    pub optional: bool,
    /// Whether a `$` stands right before it, as in `${{ github.sha }}`.
    pub after_dollar: bool,
    /// The text with its braces, for when it names nothing and stays as typed.
    pub typed: Arc<str>,
    /// With the braces.
    pub span: Span,
}

/// `name.field[0][*][?filter]`
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub root: Name,
    pub path: Vec<Spanned<Access>>,
}

/// One move of a selector. The span of a field is its name, without the dot.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Field(Arc<str>),
    Index(u32),
    /// `[*]`
    Every,
    /// `[?expr]`
    Filter(Box<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// JSON, or a raw 'single-quoted' string.
    Literal(serde_json::Value),
    Select(Selector),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Apply(Function, Box<Expr>),
    /// Stands for text that did not parse, and has been reported.
    Hole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Contains,
    Matches,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Len,
    All,
    Any,
    /// Its argument is a selector.
    Has,
}

impl Selector {
    pub fn span(&self) -> Span {
        self.path.last().map_or(self.root.span, |last| self.root.span.to(last.span))
    }
}

impl Template {
    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| match part {
            Part::Placeholder(placeholder) => Some(placeholder),
            Part::Text(_) => None,
        })
    }
}
