//! Finds credentials that escape sequences have split or that JSON's `\u` escapes have respelled.

use std::borrow::Cow;
use std::sync::LazyLock;

use planc_vm::printable;
use regex::{Captures, Regex};

/// This matches a `\u` escape or a surrogate pair, and captures a colour code that begins with one. It also matches an
/// escaped backslash, so that a `u` after that is not taken for an escape.
static UNICODE_ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\\\\|(\\u001[bB]\[[0-9;]*[mK])|(?:\\u[dD][89abAB][0-9a-fA-F]{2})?\\u[0-9a-fA-F]{4}").ok()
});

/// Applies `replace` to a text, and again to each line with its escapes resolved. A line keeps its escapes unless they
/// hid something that `replace` changes.
pub fn replace_through_escapes<'a>(text: &'a str, replace: impl Fn(&str) -> Option<String>) -> Cow<'a, str> {
    let text = replace(text).map_or(Cow::Borrowed(text), Cow::Owned);
    let replace_hidden = |text: &str| replace(&without_escapes(text)?);
    if replace_hidden(&text).is_none() {
        return text;
    }
    let lines = text.split_inclusive('\n').flat_map(|line| {
        let (content, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
        [replace_hidden(content).map_or(Cow::Borrowed(content), Cow::Owned), Cow::Borrowed(ending)]
    });
    Cow::Owned(lines.collect())
}

/// Removes terminal escape sequences, and respells `\u` escapes in the shortest way that JSON allows. Returns `None` if
/// the text has neither.
fn without_escapes(text: &str) -> Option<String> {
    match printable(text) {
        text if text.contains("\\u") => Some(UNICODE_ESCAPES.as_ref()?.replace_all(&text, shortest_spelling).into()),
        Cow::Owned(text) => Some(text),
        Cow::Borrowed(_) => None,
    }
}

fn shortest_spelling(escapes: &Captures<'_>) -> String {
    if escapes.get(1).is_some() {
        return String::new();
    }
    let decoded = serde_json::from_str::<String>(&format!("\"{}\"", &escapes[0]));
    decoded.map_or_else(|_| escapes[0].into(), |decoded| json_escaped(&decoded))
}

/// Returns a text as it stands between the quotes of a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
