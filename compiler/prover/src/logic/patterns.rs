//! Recognizes the patterns that only search for some texts, or only compare with some.

use regex_syntax::hir::{Hir, HirKind, Look};

pub(super) enum Literals {
    /// The pattern matches a text that contains one of these.
    Anywhere(Vec<String>),
    /// The pattern matches exactly these texts.
    Whole(Vec<String>),
}

pub(super) fn literals(source: &str) -> Option<Literals> {
    let pattern = regex_syntax::parse(source).ok()?;
    if let HirKind::Concat(parts) = pattern.kind()
        && let [start, middle, end] = &parts[..]
        && [start.kind(), end.kind()] == [&HirKind::Look(Look::Start), &HirKind::Look(Look::End)]
    {
        return alternatives(middle).map(Literals::Whole);
    }
    alternatives(&pattern).map(Literals::Anywhere)
}

fn alternatives(pattern: &Hir) -> Option<Vec<String>> {
    match pattern.kind() {
        HirKind::Literal(bytes) => Some(vec![String::from_utf8(bytes.0.to_vec()).ok()?]),
        HirKind::Capture(group) => alternatives(&group.sub),
        HirKind::Alternation(parts) => Some(parts.iter().map(alternatives).collect::<Option<Vec<_>>>()?.concat()),
        _ => None,
    }
}
