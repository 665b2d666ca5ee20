//! The syntax trees of templates, selectors and expressions. Every span is exact in the file.

use std::sync::Arc;

use crate::{Function, Name, Operator, Problem, Span, Spanned};

/// Text with placeholders and tags. The parts between a tag and its end tag follow it in the same list, because only
/// name resolution can tell whether the tags are the plan's or text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Literal text. It includes any braces that cannot be the plan's, whatever its names are.
    Text(Spanned<Arc<str>>),
    Placeholder(Box<Placeholder>),
    Tag(Box<Tag>),
}

/// What a placeholder and a tag share: how they are written, and what decides whether they are the plan's.
#[derive(Clone, Debug, PartialEq)]
pub struct Markup {
    /// The first name that it reads.
    pub name: Option<Name>,
    pub shape: Shape,
    /// Whether it directly follows a `$`, as in `${{ github.sha }}`.
    pub after_dollar: bool,
    /// The original text with its braces. It is sent unchanged if it is not the plan's.
    pub typed: Arc<str>,
    /// The span, including the braces.
    pub span: Span,
    /// What is wrong with it if it is the plan's. These problems have not been reported.
    pub problems: Vec<Problem>,
}

/// What the content of a placeholder or a tag looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Selector,
    /// A valid expression, or a likely attempt at one.
    Expression,
    /// A valid expression that calls a function and reads no name.
    ConstantCall,
    /// Any other valid expression that reads no name.
    Constant,
    /// Prose, code of another language, or a tag without an expression.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    pub expr: Expr,
    /// Whether it ends in a question mark, as in `{{x?}}`.
    pub optional: bool,
    /// Whether it begins with three dots, as in `{{...files}}`.
    pub spreads: bool,
    pub markup: Markup,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub kind: TagKind,
    /// For a tag that continues or ends a block, the index of the part that opens the block.
    pub opener: Option<usize>,
    /// The text that the tag replaces. For a tag that is alone on its line, this is the whole line.
    pub extent: Arc<str>,
    pub markup: Markup,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TagKind {
    If(Expr),
    Elif(Expr),
    Else,
    For {
        variable: Name,
        list: Expr,
    },
    /// `endif` or `endfor`.
    End,
    /// A `raw` without its `endraw`. A complete pair becomes text.
    UnclosedRaw,
    /// A tag of another template language that reads a name, such as `set`.
    Unsupported,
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
        self.parts.iter().filter_map(|part| if let Part::Placeholder(found) = part { Some(&**found) } else { None })
    }

    /// Returns the markup of every placeholder and tag.
    pub fn markup(&self) -> impl Iterator<Item = &Markup> {
        self.parts.iter().filter_map(Part::markup)
    }
}

impl Part {
    pub fn markup(&self) -> Option<&Markup> {
        match self {
            Self::Text(_) => None,
            Self::Placeholder(placeholder) => Some(&placeholder.markup),
            Self::Tag(tag) => Some(&tag.markup),
        }
    }

    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Text(_) => None,
            Self::Placeholder(placeholder) => Some(&placeholder.expr),
            Self::Tag(tag) => match &tag.kind {
                TagKind::If(expr) | TagKind::Elif(expr) | TagKind::For { list: expr, .. } => Some(expr),
                TagKind::Else | TagKind::End | TagKind::UnclosedRaw | TagKind::Unsupported => None,
            },
        }
    }

    /// Returns what the part gives if it is not the plan's.
    pub fn as_text(&self) -> &Arc<str> {
        match self {
            Self::Text(text) => &text.value,
            Self::Placeholder(placeholder) => &placeholder.markup.typed,
            Self::Tag(tag) => &tag.extent,
        }
    }
}

impl Placeholder {
    /// Returns the selector, if that is all that the placeholder holds.
    pub fn selector(&self) -> Option<&Selector> {
        if let ExprKind::Select(selector) = &self.expr.kind { Some(selector) } else { None }
    }
}

impl Tag {
    /// Returns whether the tag needs an earlier one that opens its block.
    pub fn continues_block(&self) -> bool {
        matches!(self.kind, TagKind::Elif(_) | TagKind::Else | TagKind::End)
    }
}

impl Markup {
    /// Returns whether there is white space inside the braces. Octomind and oceancode treat such braces as text.
    pub fn has_spaces(&self) -> bool {
        self.typed.contains([' ', '\t'])
    }
}
