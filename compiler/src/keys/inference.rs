//! Infers what the author of a table intended: its shape, and the keys and words behind misspelled ones.

use planc_grammar::{Entry, Value, Vocabulary, is_typo, nearest_keyword};

use super::declaration::{Key, Keys, Shape, Type};
use crate::NearestMatch;

impl Keys {
    /// Returns the shape that best matches a table, even an incomplete one.
    pub fn shape_of(&'static self, table: &planc_grammar::Table<'_>) -> Option<&'static Shape> {
        shape(self, table, true)
    }
}

/// Returns the shape that matches exactly, or else the one that explains the most entries. `find_typos` also gives
/// credit for misspelled keys, which is slow.
pub fn shape(keys: &'static Keys, entries: &[Entry<'_>], find_typos: bool) -> Option<&'static Shape> {
    let exact = keys.shapes.iter().find(|shape| fits(keys, shape, entries));
    exact.or_else(|| keys.shapes.iter().rev().max_by_key(|shape| score(keys, shape, entries, find_typos)))
}

fn fits(keys: &'static Keys, shape: &'static Shape, entries: &[Entry<'_>]) -> bool {
    let known = |entry: &Entry<'_>| {
        let key = keys.of(Some(shape)).find(|key| key.has_name(&entry.key.text));
        key.is_some_and(|key| !key.is_discriminant || selects_shape(keys, key, &entry.node.value))
    };
    entries.iter().all(known) && count_missing(shape, entries) == 0
}

/// Counts the required keys of a shape that are missing.
fn count_missing(shape: &Shape, entries: &[Entry<'_>]) -> usize {
    let present = |key: &Key| entries.iter().any(|entry| key.has_name(&entry.key.text));
    let replaced = |key: &Key| shape.keys.iter().any(|other| other.instead_of == Some(key.name) && present(other));
    shape.keys.iter().filter(|key| key.required && !present(key) && !replaced(key)).count()
}

/// No table has more valid keys than this, so the rest of a huge table is not scored.
const MAX_SCORED: usize = 64;

fn score(keys: &'static Keys, shape: &'static Shape, entries: &[Entry<'_>], find_typos: bool) -> isize {
    let entries = &entries[..entries.len().min(MAX_SCORED)];
    let entry_score = |entry: &Entry<'_>| {
        let word = &*entry.key.text;
        let (key, points) = match keys.of(Some(shape)).find(|key| key.has_name(word)) {
            Some(key) => (key, 4),
            // In `type = "loop"`, the value names the shape.
            None if names_flag(shape, entry) => return Some(2),
            None if !find_typos || keys.all().any(|key| key.has_name(word)) => return None,
            None => (nearest_key(word, keys.of(Some(shape)))?.0, 3),
        };
        Some(match (key.is_discriminant, selects_shape(keys, key, &entry.node.value), key.kind) {
            (false, ..) => points,
            (true, true, _) => 3 * points,
            (true, false, Type::Word(_)) => -1000,
            // This makes up for the flag that the shape lacks if the key is misspelled.
            (true, false, _) => isize::from(!key.has_name(word)),
        })
    };
    entries.iter().filter_map(entry_score).sum::<isize>() - count_missing(shape, entries) as isize
}

fn names_flag(shape: &Shape, entry: &Entry<'_>) -> bool {
    let is_named = |key: &Key| entry.node.text().is_some_and(|text| text.as_str() == key.name);
    shape.keys.iter().any(|key| key.is_discriminant && matches!(key.kind, Type::Flag) && is_named(key))
}

/// Returns the keys that a block lacks and that its last step has but does not accept. In TOML, they were written below
/// the step's header.
pub fn misplaced_block_keys<'a>(shape: &'static Shape, entries: &'a [Entry<'a>]) -> Vec<(&'static Key, &'a Entry<'a>)> {
    let last_step = entries.iter().find_map(|entry| {
        let last = entry.node.list()?.last()?.table()?;
        match shape.keys.iter().find(|key| key.has_name(&entry.key.text))?.kind {
            Type::List(&Type::Table(keys)) => Some((keys, last)),
            _ => None,
        }
    });
    let Some((keys, last)) = last_step else { return Vec::new() };
    let is_absent = |key: &&Key| !key.is_discriminant && entries.iter().all(|entry| !key.has_name(&entry.key.text));
    let is_own = |key: &Key| keys.of(self::shape(keys, last, false)).any(|own| own.has_name(key.name));
    let given = |key: &'static Key| Some((key, last.iter().find(|entry| entry.key.text == key.name)?));
    shape.keys.iter().filter(is_absent).filter_map(given).filter(|(key, _)| !is_own(key)).collect()
}

/// Returns whether a discriminant key with this value selects that key's shape.
pub fn selects_shape(keys: &'static Keys, key: &Key, value: &Value<'_>) -> bool {
    match (key.kind, value) {
        (Type::Word(own), Value::Text(text)) if own.contains(&text.as_str()) => true,
        (Type::Word(own), Value::Text(text)) => {
            nearest_word(text, words(keys, key)).is_some_and(|near| near.is_unique && own.contains(&near.word))
        }
        (Type::Word(_), _) | (_, Value::Null) | (Type::Flag, Value::Bool(false)) => false,
        _ => true,
    }
}

/// Returns the words that a key accepts in any shape.
pub fn words(keys: &Keys, key: &Key) -> impl Iterator<Item = &'static str> + Clone + use<> {
    let name = key.name;
    let own = |key: &Key| if let Type::Word(words) = key.kind { words } else { &[] };
    keys.all().filter(move |other| other.name == name).flat_map(own).copied()
}

pub fn nearest_key(
    typed: &str,
    mut keys: impl Iterator<Item = &'static Key> + Clone,
) -> Option<(&'static Key, NearestMatch<'static>)> {
    let near = nearest_word(typed, keys.clone().flat_map(Key::words))?;
    Some((keys.find(|key| key.has_name(near.word))?, near))
}

/// Works like [`nearest_keyword`], but also allows one edit in a very short word, since there are few candidates.
pub fn nearest_word(typed: &str, words: impl Iterator<Item = &'static str> + Clone) -> Option<NearestMatch<'static>> {
    nearest_keyword(typed, words.clone()).or_else(|| {
        let mut candidates = words.filter(|word| typed.len() <= 3 && strsim::osa_distance(typed, word) == 1);
        let word = candidates.next()?;
        let is_unique = candidates.all(|other| other == word);
        Some(NearestMatch { word, is_unique, is_typo: is_unique && is_typo(typed, word, Vocabulary::Keywords) })
    })
}
