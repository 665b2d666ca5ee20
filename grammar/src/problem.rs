//! What is wrong with a text, as data.

use crate::{Span, Spanned};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// A mistake in one value. The rest of the tree is as its author meant it.
    Syntax,
    /// A mistake after which the tree is a guess: parts may be missing or in the wrong place.
    Garbled,
    TooLarge,
    DuplicateKey,
    UnknownAlias,
    YamlTag,
    Template,
    Expression,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    pub span: Span,
    pub message: String,
    /// The other place involved.
    pub related: Option<Spanned<String>>,
    pub help: Option<String>,
    /// Text to put in the place of a span, if there is one clear repair.
    pub fix: Option<Spanned<String>>,
}

impl Problem {
    pub(crate) fn new(kind: ProblemKind, span: Span, message: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), related: None, help: None, fix: None }
    }

    pub(crate) fn related(self, span: Span, label: impl Into<String>) -> Self {
        Self { related: Some(Spanned::new(label.into(), span)), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn fix(self, span: Span, text: impl Into<String>) -> Self {
        Self { fix: Some(Spanned::new(text.into(), span)), ..self }
    }
}
