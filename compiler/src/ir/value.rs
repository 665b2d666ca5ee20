//! Conditions, schemas and constructed values, which several kinds of step share.

use planc_grammar::{Expr, Name, Span, Spanned, Template};
use planc_vm::{PropertyOrder, Text, Value};

#[derive(Clone, Debug)]
pub enum Condition {
    Expr(Expr),
    Text(Box<TextTest>),
}

/// A condition that holds if a step's text contains `contains` or matches `matches`.
#[derive(Clone, Debug)]
pub struct TextTest {
    /// The step to test. By default, an edge tests its `from`, and any other condition tests the most recent step.
    pub output: Option<Name>,
    pub contains: Option<Spanned<Text>>,
    pub matches: Option<Pattern>,
    pub span: Span,
}

impl Condition {
    pub fn as_expr(&self) -> Option<&Expr> {
        if let Self::Expr(expr) = self { Some(expr) } else { None }
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::Text(test) => test.span,
        }
    }
}

/// A regular expression that is known to be valid.
pub type Pattern = Spanned<Text>;

/// A JSON Schema that is known to be valid, and that has been looked up if it was given by name.
#[derive(Clone, Debug)]
pub struct Schema {
    /// A schema that was rejected is replaced by `true`, which accepts every value.
    pub json: Value,
    pub property_order: PropertyOrder,
    pub name: Option<Text>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Name,
    pub schema: Schema,
    pub default: Option<Value>,
    pub description: Option<Text>,
}

/// A value that a plan constructs, in a `value` step, in the `args` of a `use` or in its `output`.
#[derive(Clone, Debug)]
pub enum Data {
    Expr(Expr),
    /// A template gives text, unless it is a single placeholder. Then it gives that placeholder's value unchanged.
    Template(Template),
    List(Vec<Data>),
    Record(Vec<(Name, Data)>),
}
