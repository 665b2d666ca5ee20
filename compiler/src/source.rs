//! The source texts of a compilation. They share one range of offsets, so a span identifies its file.

use std::sync::{Arc, OnceLock};

use planc_grammar::{MAX_BYTES, Span};
use serde::{Deserialize, Serialize};

use crate::diagnostics::secrets::find_secrets;
use crate::{Code, Finding, Lines, Position};

/// A plan, a prompt file or a configuration file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The path as messages show it. Its extension determines the format.
    pub path: Arc<str>,
    pub text: Arc<str>,
}

/// The error for a file that is too large or is not UTF-8.
#[derive(Clone, Debug)]
pub struct InvalidSource {
    /// The part of the file that can be shown, which the finding points into.
    pub sources: Sources,
    pub finding: Finding,
}

impl Source {
    /// The prefix of the path of a built-in plan.
    pub const BUILT_IN: &str = "<built-in>/";

    pub fn new(path: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.path.starts_with(Self::BUILT_IN)
    }

    /// Decodes a file's content. A caller needs to read only one byte past [`MAX_BYTES`] for an oversized file to be
    /// rejected.
    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self, Box<InvalidSource>> {
        let reject = |text: &str, finding: Finding| {
            Err(Box::new(InvalidSource { sources: Sources::from(Self::new(path, text)), finding }))
        };
        let encoding_error =
            |span: Span, message: &str| Finding::error(Code::Syntax, span, message).help("save it as UTF-8");
        if bytes.len() > MAX_BYTES {
            let message = format!("this file is larger than the limit of {} MiB", MAX_BYTES >> 20);
            return reject("", Finding::error(Code::TooLarge, Span::default(), message));
        }
        if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..0x80, 0, _, 0, ..] | [0, 1..0x80, 0, ..]) {
            return reject("", encoding_error(Span::default(), "this file is encoded as UTF-16"));
        }
        match std::str::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(path, text)),
            Err(error) => {
                let start = error.valid_up_to() as u32;
                let span = Span::new(start, start + char::REPLACEMENT_CHARACTER.len_utf8() as u32);
                reject(&String::from_utf8_lossy(bytes), encoding_error(span, "this file is not valid UTF-8"))
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<File>,
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    /// The offset of its first byte.
    pub base: u32,
    pub source: Source,
    lines: OnceLock<Lines>,
    secrets: OnceLock<Vec<std::ops::Range<usize>>>,
}

/// A span as a path with lines and columns. It is displayed as `path:line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub path: &'a str,
    pub start: Position,
    pub end: Position,
}

impl std::fmt::Display for Location<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}:{}", self.path, self.start.line, self.start.column)
    }
}

impl From<Source> for Sources {
    fn from(source: Source) -> Self {
        let mut sources = Self::default();
        sources.add(source);
        sources
    }
}

impl Sources {
    /// Adds a source and returns the offset of its first byte, which is 0 for the first source.
    pub fn add(&mut self, source: Source) -> u32 {
        // The gap keeps the end of one file apart from the start of the next.
        let base = self.files.last().map_or(0, |last| last.base + last.source.text.len() as u32 + 1);
        self.files.push(File { base, source, lines: OnceLock::new(), secrets: OnceLock::new() });
        base
    }

    /// Returns every source with its base offset.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Source)> {
        self.files.iter().map(|file| (file.base, &file.source))
    }

    /// Returns the source that contains an offset, with its base offset.
    pub fn at(&self, offset: u32) -> Option<(u32, &Source)> {
        self.file(offset).map(|file| (file.base, &file.source))
    }

    /// Returns the source text of a span.
    pub fn text(&self, span: Span) -> Option<&str> {
        let (base, source) = self.at(span.start)?;
        source.text.get((span.start - base) as usize..span.end.checked_sub(base)? as usize)
    }

    /// Returns the line index of the source that contains an offset. It is built on first use.
    pub fn lines(&self, offset: u32) -> Option<&Lines> {
        self.file(offset).map(File::lines)
    }

    /// Converts a span to lines and columns.
    pub fn locate(&self, span: Span) -> Option<Location<'_>> {
        let file = self.file(span.start)?;
        let position = |offset: u32| file.lines().position(&file.source.text, (offset - file.base) as usize);
        Some(Location { path: &file.source.path, start: position(span.start), end: position(span.end.max(span.start)) })
    }

    pub(crate) fn file(&self, offset: u32) -> Option<&File> {
        self.files.get(self.files.partition_point(|file| file.base <= offset).checked_sub(1)?)
    }
}

impl File {
    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.source.text))
    }

    /// Returns the byte ranges that must never be shown, in order.
    pub fn secrets(&self) -> &[std::ops::Range<usize>] {
        self.secrets.get_or_init(|| find_secrets(&self.source.text).into_iter().map(|(range, _)| range).collect())
    }
}
