//! A decoded string that keeps track of its source offsets.

use std::borrow::Cow;
use std::ops::{Deref, Range};

use crate::{Name, Quoting, SourceMap, Span};

/// A string in a document. Its line endings are LF, whatever the file uses.
#[derive(Clone, Debug)]
pub struct Text<'a> {
    value: Cow<'a, str>,
    /// The source text between the quotes.
    written: &'a str,
    span: Span,
    quoting: Quoting,
}

impl<'a> Text<'a> {
    pub(crate) fn new(value: Cow<'a, str>, written: &'a str, start: u32, quoting: Quoting) -> Self {
        Self { value, written, span: Span::new(start, start + written.len() as u32), quoting }
    }

    /// Wraps a whole file, such as a prompt, without its byte order mark.
    pub fn file(source: &'a str, base: u32) -> Self {
        let written = source.strip_prefix('\u{feff}').unwrap_or(source);
        let start = base + (source.len() - written.len()) as u32;
        let value = if written.contains('\r') { written.replace("\r\n", "\n").into() } else { written.into() };
        Self::new(value, written, start, Quoting::Raw)
    }

    /// Wraps text that does not come from a file. Every range in it maps to `span`.
    pub fn supplied(value: impl Into<Cow<'a, str>>, span: Span) -> Self {
        Self { value: value.into(), written: "", span, quoting: Quoting::Supplied }
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }

    /// Returns the span without the quotes.
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn name(&self) -> Name {
        Name::new(self.as_str().into(), self.span)
    }

    pub(crate) fn into_value(self) -> Cow<'a, str> {
        self.value
    }

    /// Returns the source span of a byte range. To map several ranges, call [`Text::source_map`] once.
    pub fn span_of(&self, range: Range<usize>) -> Span {
        self.source_map().span(range)
    }

    /// Returns the source text of a span inside this string, with its escapes as they are written.
    pub(crate) fn written(&self, span: Span) -> Option<&'a str> {
        let offset = |at: u32| at.checked_sub(self.span.start).map(|offset| offset as usize);
        self.written.get(offset(span.start)?..offset(span.end)?)
    }

    pub fn source_map(&self) -> SourceMap {
        SourceMap::new(&self.value, self.written, self.span, self.quoting)
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}
