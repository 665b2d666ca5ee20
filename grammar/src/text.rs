//! A decoded string that knows where each of its characters was written.

use std::borrow::Cow;
use std::ops::{Deref, Range};

use crate::{Key, Name, Places, Span};

/// How a string was written, which decides what may be put inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// Between `"` or `"""`: a backslash begins an escape.
    Escaped,
    /// YAML's single quotes, where `''` is one quote.
    Doubled,
    /// TOML's `'` and `'''`, a YAML block, or a whole file.
    Raw,
    /// YAML without quotes.
    Bare,
    /// Not written anywhere.
    Supplied,
}

/// A string of a document. Line ends are LF however the file was saved.
#[derive(Clone, Debug)]
pub struct Text<'a> {
    value: Cow<'a, str>,
    /// What stands between the quotes.
    written: &'a str,
    span: Span,
    quoting: Quoting,
}

impl<'a> Text<'a> {
    pub(crate) fn new(value: Cow<'a, str>, written: &'a str, start: u32, quoting: Quoting) -> Self {
        Self { value, written, span: Span::new(start, start + written.len() as u32), quoting }
    }

    /// A whole file, such as a prompt, without its byte order mark.
    pub fn file(source: &'a str, base: u32) -> Self {
        let written = source.strip_prefix('\u{feff}').unwrap_or(source);
        let start = base + (source.len() - written.len()) as u32;
        let value = if written.contains('\r') { written.replace("\r\n", "\n").into() } else { written.into() };
        Self::new(value, written, start, Quoting::Raw)
    }

    /// Text that no file holds. Every place in it is `span`.
    pub fn supplied(value: impl Into<Cow<'a, str>>, span: Span) -> Self {
        Self { value: value.into(), written: "", span, quoting: Quoting::Supplied }
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }

    /// Without its quotes.
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn name(&self) -> Name {
        Name::new(self.as_str().into(), self.span)
    }

    pub(crate) fn into_key(self) -> Key<'a> {
        Key { text: self.value, span: self.span }
    }

    /// Where a range of its bytes was written. For several ranges, ask [`Text::places`] once.
    pub fn span_of(&self, range: Range<usize>) -> Span {
        self.places().span(range)
    }

    pub fn places(&self) -> Places {
        Places::new(&self.value, self.written, self.span, self.quoting)
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}
