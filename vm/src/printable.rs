//! Makes text from users and agents safe to show in a terminal.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// This matches control sequences, control strings with their terminator, short escapes and single control characters.
static UNPRINTABLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let sequences = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]";
    Regex::new(&format!(r"{sequences}|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")).ok()
});

fn is_unprintable(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the text without escape sequences, direction overrides, or any control character but newline and tab.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    UNPRINTABLE.as_ref().map_or_else(|| text.replace(is_unprintable, "").into(), |regex| regex.replace_all(text, ""))
}

/// Replaces what [`printable`] would remove with visible characters. This hides nothing, so it suits a text that a
/// person reviews.
pub fn with_visible_controls(text: &str) -> String {
    text.chars().map(|c| if is_unprintable(c) { visible_char(c) } else { c }).collect()
}

/// Returns a symbol for a control character or a direction override, and any other character as it is.
pub fn visible_char(c: char) -> char {
    match c {
        // Unicode's Control Pictures block has a symbol for each of these.
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ if is_unprintable(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

#[test]
fn escapes_go_and_text_stays() {
    let hostile = "\x1b[31mré\x1b[0m\x1b]52;c;AAAA\x07d\r\n\tgo\u{9b}\u{202e}\x1bc!";
    assert_eq!(printable(hostile), "réd\n\tgo!");
}
