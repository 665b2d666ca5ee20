//! The tokens of expressions.

use std::sync::Arc;

use serde_json::Value;

use crate::{Function, Operator, Span};

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TokenKind {
    Word(Arc<str>),
    Literal(Arc<Value>),
    Function(Function),
    Operator(Operator),
    /// One of `! . * ? , ( ) [ ]`.
    Punctuation(char),
}

impl TokenKind {
    pub fn ends_operand(&self) -> bool {
        matches!(self, Self::Word(_) | Self::Literal(_) | Self::Punctuation(')' | ']'))
    }
}
