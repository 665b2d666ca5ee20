//! The lexical rules that templates and expressions share: identifiers, strings and dotted names.

use std::ops::Range;

use crate::{Access, MAX_DEPTH, Name, Selector, SourceMap, Span, Spanned, Text};

/// A decoded string and the map to its source offsets.
pub struct Inline<'t> {
    pub text: &'t str,
    /// Whether selectors are limited to the forms that every template has: no index from the end, no field in
    /// brackets, and no arithmetic in a filter.
    pub is_basic: bool,
    source: &'t Text<'t>,
    source_map: SourceMap,
}

/// Returns whether a word is a valid name in a selector: a letter or `_`, then letters, digits, `_` and `-`.
pub fn is_identifier(word: &str) -> bool {
    !word.is_empty() && identifier(word) == word.len()
}

/// Returns the length of the identifier at the start of a text.
pub fn identifier(text: &str) -> usize {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return 0;
    }
    // Combining accents are allowed, so that `é` is a letter in every Unicode normalization form.
    text.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '\u{300}'..='\u{36f}')).unwrap_or(text.len())
}

impl<'t> Inline<'t> {
    pub fn new(text: &'t Text<'_>) -> Self {
        Self { text, is_basic: false, source: text, source_map: text.source_map() }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        self.source_map.span(range)
    }

    /// Returns the source text of a span. A fix that is built from it needs no escapes of its own.
    pub fn written(&self, span: Span) -> Option<&'t str> {
        self.source.written(span)
    }

    pub fn name(&self, range: Range<usize>) -> Name {
        Name::new(self.text[range.clone()].into(), self.span(range))
    }

    pub fn trimmed(&self, range: Range<usize>) -> Range<usize> {
        let rest = self.text[range.clone()].trim_start();
        let start = range.end - rest.len();
        start..start + rest.trim_end().len()
    }

    /// Returns the trimmed ranges between separators.
    pub fn pieces(&self, range: Range<usize>, separator: char) -> impl Iterator<Item = Range<usize>> + Clone {
        self.text[range.clone()].split(separator).scan(range.start, |start, piece| {
            let end = *start + piece.len();
            Some(self.trimmed(std::mem::replace(start, end + 1)..end))
        })
    }

    /// Parses `name` or `name.field`. Nearly every selector has this form, which does not need the full parser.
    pub fn dotted(&self, range: Range<usize>) -> Option<Selector> {
        let mut names = self.pieces(range, '.');
        if !names.clone().enumerate().all(|(index, name)| index <= MAX_DEPTH && is_identifier(&self.text[name])) {
            return None;
        }
        let root = self.name(names.next()?);
        let field = |name: Name| Spanned::new(Access::Field(name.value), name.span);
        Some(Selector { root, path: names.map(|name| field(self.name(name))).collect() })
    }
}

/// Returns the end of the string whose opening quote is at `start`.
pub fn after_string(text: &str, start: usize) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), start + 1);
    loop {
        match *bytes.get(at)? {
            byte if byte == bytes[start] => return Some(at + 1),
            b'\\' if bytes[start] == b'"' => at += 2,
            _ => at += 1,
        }
    }
}
