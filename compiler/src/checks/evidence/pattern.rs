//! What a regular expression asks of a text, read from its syntax.

use regex_syntax::hir::{Hir, HirKind, Look};

/// A pattern, as far as checks care.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    /// Whether every text matches.
    pub always: bool,
    /// The text that it is, if it is nothing more.
    pub literal: Option<String>,
    /// For each of its outermost alternatives, the texts that every match holds.
    pub alternatives: Vec<Vec<String>>,
}

impl Outline {
    pub fn of(pattern: &str) -> Self {
        let Ok(hir) = regex_syntax::parse(pattern) else { return Self::default() };
        let at_start = |look| matches!(look, Look::Start | Look::StartLF | Look::StartCRLF);
        let at_end = |look| matches!(look, Look::End | Look::EndLF | Look::EndCRLF);
        let alternatives = match hir.kind() {
            HirKind::Alternation(choices) => choices.iter().map(required).collect(),
            _ => vec![required(&hir)],
        };
        let literal = hir.properties().is_literal().then(|| required(&hir).concat());
        Self { always: matches_nothing(&hir, at_start) || matches_nothing(&hir, at_end), literal, alternatives }
    }
}

/// Whether it matches no characters at a place where only these assertions are known to hold.
fn matches_nothing(hir: &Hir, holds: fn(Look) -> bool) -> bool {
    match hir.kind() {
        HirKind::Empty => true,
        HirKind::Literal(_) | HirKind::Class(_) => false,
        HirKind::Look(look) => holds(*look),
        HirKind::Repetition(repeated) => repeated.min == 0 || matches_nothing(&repeated.sub, holds),
        HirKind::Capture(group) => matches_nothing(&group.sub, holds),
        HirKind::Concat(parts) => parts.iter().all(|part| matches_nothing(part, holds)),
        HirKind::Alternation(choices) => choices.iter().any(|choice| matches_nothing(choice, holds)),
    }
}

fn required(hir: &Hir) -> Vec<String> {
    match hir.kind() {
        HirKind::Literal(text) => vec![String::from_utf8_lossy(&text.0).into_owned()],
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub),
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(required).collect(),
        _ => Vec::new(),
    }
}
