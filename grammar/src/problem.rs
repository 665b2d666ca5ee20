//! What is wrong with a text, as data.

use crate::{MAX_DEPTH, Span, Spanned};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// A mistake in one value. The rest of the tree is as its author meant it.
    Syntax,
    /// A mistake after which the tree is a guess: parts may be missing or in the wrong place.
    Garbled,
    /// Valid, but likely to mean something else than its author thinks.
    Doubtful,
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

    pub(crate) fn too_deep(span: Span) -> Self {
        Self::new(ProblemKind::TooLarge, span, format!("this is nested more than {MAX_DEPTH} levels deep"))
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

/// The start of a user's text, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    match line.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
