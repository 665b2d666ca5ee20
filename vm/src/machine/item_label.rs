//! Derives the label that is shown for an item, from its value or from the `label` of its block.

use crate::{Fields, Text, Value, clipped};

/// The maximum length of a label.
const MAX_CHARS: usize = 80;
/// The length of the excerpt that labels a longer text. It is shorter than a label that the plan has chosen.
const EXCERPT_CHARS: usize = 40;
/// How much of a text and of a record is read. This bounds the work for an item, which therefore costs no fuel.
const MAX_BYTES_READ: usize = 1024;
const MAX_FIELDS_READ: usize = 16;

/// The fields that usually name a record, in order of preference.
const NAMING_FIELDS: [&str; 9] = ["label", "name", "title", "file", "path", "filename", "id", "key", "url"];

/// Returns the label for the rendered `label` of a block.
pub(super) fn from_template(text: &str) -> Text {
    clipped(first_line(text), MAX_CHARS).into()
}

/// Returns the label of an item whose block has no `label`.
pub(super) fn from_value(item: &Value) -> Option<Text> {
    item.as_record().map_or_else(|| from_scalar(item), from_record)
}

fn from_record(fields: &Fields) -> Option<Text> {
    let only_text = || {
        let mut texts = fields.values().filter(|value| value.as_text().is_some());
        from_scalar(texts.next().filter(|_| texts.next().is_none())?)
    };
    let named = NAMING_FIELDS.iter().find_map(|&name| from_scalar(fields.get(name)?));
    named.or_else(|| (fields.len() <= MAX_FIELDS_READ).then(only_text)?)
}

fn from_scalar(value: &Value) -> Option<Text> {
    match value.data() {
        Value::Number(_) => Some(value.json().into()),
        Value::Text(text) => from_text(text),
        _ => None,
    }
}

fn from_text(text: &str) -> Option<Text> {
    let line = first_line(&text[..text.floor_char_boundary(MAX_BYTES_READ)]);
    if line.chars().nth(MAX_CHARS).is_none() {
        return (!line.is_empty()).then(|| line.into());
    }
    if line.contains(' ') || text.len() > MAX_BYTES_READ {
        return Some(clipped(line, EXCERPT_CHARS).into());
    }
    // Long paths and URLs differ at their ends.
    let (start, _) = line.char_indices().nth_back(MAX_CHARS - 1)?;
    Some(format!("…{}", &line[start..]).into())
}

fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default().trim_end()
}
