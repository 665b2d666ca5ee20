//! Derives simple facts about a regular expression from its syntax tree.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

#[derive(Clone, Debug, Default)]
pub struct PatternFacts {
    /// Whether every text matches.
    pub matches_everything: bool,
    /// The text that the pattern matches, if the pattern is a plain literal.
    pub literal: Option<String>,
    /// Whether the pattern refers to the start or the end of a line or of the text.
    pub has_anchor: bool,
    /// Whether the pattern needs some text, and matches none that ends with a line break.
    pub rejects_final_line_break: bool,
    /// For each top-level alternative, the literals that every match contains.
    pub alternatives: Vec<Vec<String>>,
}

impl PatternFacts {
    pub fn of(pattern: &str) -> Self {
        let Ok(hir) = regex_syntax::parse(pattern) else { return Self::default() };
        let at_start = |look| matches!(look, Look::Start | Look::StartLF | Look::StartCRLF);
        let at_end = |look| matches!(look, Look::End | Look::EndLF | Look::EndCRLF);
        let alternatives = match hir.kind() {
            HirKind::Alternation(choices) => choices.iter().map(required_literals).collect(),
            _ => vec![required_literals(&hir)],
        };
        let literal = hir.properties().is_literal().then(|| required_literals(&hir).concat());
        let matches_everything = matches_empty(&hir, at_start) || matches_empty(&hir, at_end);
        let has_anchor = hir.properties().look_set().contains_anchor();
        let rejects_final_line_break =
            hir.properties().look_set_suffix().contains(Look::End) && needs_text(&hir) && !can_end_line(&hir);
        Self { matches_everything, literal, has_anchor, rejects_final_line_break, alternatives }
    }
}

fn needs_text(hir: &Hir) -> bool {
    hir.properties().minimum_len() != Some(0)
}

/// Returns whether a match can end with a line break.
fn can_end_line(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => false,
        HirKind::Literal(text) => text.0.ends_with(b"\n"),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&'\n'))
        }
        HirKind::Class(Class::Bytes(class)) => class.iter().any(|range| (range.start()..=range.end()).contains(&b'\n')),
        HirKind::Repetition(repeated) => can_end_line(&repeated.sub),
        HirKind::Capture(group) => can_end_line(&group.sub),
        HirKind::Concat(parts) => parts[parts.iter().rposition(needs_text).unwrap_or(0)..].iter().any(can_end_line),
        HirKind::Alternation(choices) => choices.iter().any(can_end_line),
    }
}

/// Returns whether a pattern matches the empty text at a position where only the given assertions hold.
fn matches_empty(hir: &Hir, holds: fn(Look) -> bool) -> bool {
    match hir.kind() {
        HirKind::Empty => true,
        HirKind::Literal(_) | HirKind::Class(_) => false,
        HirKind::Look(look) => holds(*look),
        HirKind::Repetition(repeated) => repeated.min == 0 || matches_empty(&repeated.sub, holds),
        HirKind::Capture(group) => matches_empty(&group.sub, holds),
        HirKind::Concat(parts) => parts.iter().all(|part| matches_empty(part, holds)),
        HirKind::Alternation(choices) => choices.iter().any(|choice| matches_empty(choice, holds)),
    }
}

fn required_literals(hir: &Hir) -> Vec<String> {
    match hir.kind() {
        HirKind::Literal(text) => vec![String::from_utf8_lossy(&text.0).into_owned()],
        HirKind::Repetition(repeated) if repeated.min > 0 => required_literals(&repeated.sub),
        HirKind::Capture(group) => required_literals(&group.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(required_literals).collect(),
        _ => Vec::new(),
    }
}
