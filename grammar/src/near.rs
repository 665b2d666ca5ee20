//! "Did you mean": the known word that a mistyped one is closest to.

/// A known word that is close to what was typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Near<'a> {
    pub word: &'a str,
    /// Whether no other word is as close.
    pub alone: bool,
}

/// The closest of `known`, if it is close enough to be what was meant. Case, `_` and `-` count for little.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<Near<'a>> {
    let plain = |word: &str| word.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect();
    let wanted: String = plain(typed);
    let mut best: Option<((usize, usize), Near<'a>)> = None;
    for word in known.into_iter().filter(|word| word.len().abs_diff(typed.len()) <= 4 && word.len() <= 128) {
        let other: String = plain(word);
        let allowed = (wanted.chars().count().max(other.chars().count()) / 3).min(3);
        let edits = strsim::osa_distance(&wanted, &other);
        if edits > allowed {
            continue;
        }
        let distance = (edits, strsim::osa_distance(typed, word));
        match &mut best {
            Some((least, near)) if distance == *least => near.alone &= near.word == word,
            Some((least, _)) if distance > *least => {}
            _ => best = Some((distance, Near { word, alone: true })),
        }
    }
    best.map(|(_, near)| near)
}
