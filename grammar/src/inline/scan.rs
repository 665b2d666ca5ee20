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

    /// Parses names and indexes, as in `name.field[0]`. Nearly every selector has this form, which does not need the full
    /// parser.
    pub fn dotted(&self, range: Range<usize>) -> Option<Selector> {
        let mut root = None;
        let mut path = Vec::new();
        for piece in self.pieces(range, '.') {
            let length = identifier(&self.text[piece.clone()]);
            let mut at = piece.start + length;
            if length == 0 || !(at == piece.end || self.text[at..].starts_with('[')) {
                return None;
            }
            let name = self.name(piece.start..at);
            match root {
                None => root = Some(name),
                Some(_) => path.push(Spanned::new(Access::Field(name.value), name.span)),
            }
            while at < piece.end {
                let &[b'[', digit @ b'0'..=b'9', b']', ..] = &self.text.as_bytes()[at..piece.end] else { return None };
                path.push(Spanned::new(Access::Index((digit - b'0').into()), self.span(at..at + 3)));
                at += 3;
            }
            if path.len() > MAX_DEPTH {
                return None;
            }
        }
        Some(Selector { root: root?, path })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inline::parser;
    use crate::{Format, ProblemKind};

    #[test]
    fn the_short_cut_for_selectors_agrees_with_the_parser() {
        let pieces = ["a", "é-1", ".", " ", "[0]", "[7]", "[12]", "[", "]", "true"];
        let mut taken = 0;
        for number in 0..10_000 {
            let source: String = format!("{number}").bytes().map(|digit| pieces[usize::from(digit - b'0')]).collect();
            let json = format!("{{\"key\": \"{source}\"}}");
            let document = crate::parse(&json, Format::Json, 0);
            let inline = Inline::new(document.root.get("key").and_then(|node| node.text()).expect("a text"));
            let Some(selector) = inline.dotted(0..source.len()) else { continue };
            let mut problems = Vec::new();
            let parsed = parser::expression(&inline, 0..source.len(), ProblemKind::Expression, &mut problems);
            assert_eq!((parser::operand(selector), problems.len()), (parsed, 0), "{source}");
            taken += 1;
        }
        assert!(taken > 100);
    }
}
