//! Chooses the source text that a diagnostic shows.
//!
//! ariadne prints whole lines as they are, and breaks lines at more characters than editors do. It is therefore given
//! a copy of each file that holds only the lines to show: shortened, with secrets masked and control characters
//! replaced. All other lines of the copy are empty, so the line numbers stay true.

use std::collections::BTreeMap;
use std::ops::Range;

use ariadne::{Cache, Source};
use planc_grammar::Span;

use super::mask::masked;
use crate::Sources;

/// A line with more characters than this is cut down to the text around its highlights.
const MAX_WIDTH: usize = 110;
/// The least number of characters kept on each side of the highlights in a line that is cut.
const MIN_CONTEXT: usize = 30;

/// A file, identified by the offset of its first byte.
pub type FileId = u32;

/// A file, and the index of a line in it.
pub type LineId = (FileId, usize);

/// A part of a diagnostic with a header of its own, identified by its file and by one line in it.
pub type SectionId = LineId;

/// The part of a span that is underlined: its first line that is not blank.
#[derive(Clone, Copy)]
pub struct Highlight {
    pub line: LineId,
    pub span: Span,
    line_span: Span,
}

impl Highlight {
    pub fn new(sources: &Sources, span: Span) -> Option<Self> {
        let file = sources.file(span.start)?;
        let text = &*file.source.text;
        let indent = sources.text(span).and_then(|text| text.find(|c: char| !c.is_whitespace())).unwrap_or_default();
        let first = (span.start - file.base) as usize + indent;
        let index = file.lines().index(first);
        let line = file.lines().range(text, index);
        let clamp = |offset: usize| text.floor_char_boundary(offset.clamp(line.start, line.end));
        let start = clamp(first);
        let end = clamp((span.end.saturating_sub(file.base) as usize).clamp(start, start + MAX_WIDTH));
        let to_span = |range: Range<usize>| Span::new(file.base + range.start as u32, file.base + range.end as u32);
        Some(Self { line: (file.base, index), span: to_span(start..end), line_span: to_span(line) })
    }
}

/// The part of one line that is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Excerpt {
    line: Span,
    window: Span,
    /// Whether the line is padded so that ariadne can state a true column. See [`Self::text`].
    pub has_true_columns: bool,
}

impl Excerpt {
    /// Returns the whole line if it is short, and otherwise the text around the highlight.
    pub fn around(sources: &Sources, highlight: Highlight) -> Self {
        let line = highlight.line_span;
        let text = sources.text(line).unwrap_or_default();
        if text.chars().nth(MAX_WIDTH).is_none() {
            return Self { line, window: line, has_true_columns: true };
        }
        let start = (highlight.span.start - line.start) as usize;
        let end = (highlight.span.end - line.start) as usize;
        let context = MIN_CONTEXT.max(MAX_WIDTH.saturating_sub(end - start) / 2);
        let from = text[..start].char_indices().nth_back(context).map_or(0, |(at, _)| at);
        let to = text[end..].char_indices().nth(context).map_or(text.len(), |(at, _)| end + at);
        Self { line, window: Span::new(line.start + from as u32, line.start + to as u32), has_true_columns: false }
    }

    pub fn contains(&self, span: Span) -> bool {
        self.window.start <= span.start && span.end <= self.window.end
    }

    /// Returns whether the start of the line is left out, so that columns in the excerpt differ from the file's.
    pub fn is_shifted(&self) -> bool {
        self.skipped() > 0
    }

    /// Returns the line as ariadne gets it. ariadne does not print trailing spaces, and takes the column in its header
    /// from an offset in the line. So the text is padded until every column of the window's original place exists.
    fn text(&self, sources: &Sources) -> String {
        let ellipsis = |is_cut: bool| is_cut.then_some('…');
        let mut text = String::from_iter(ellipsis(self.is_shifted()));
        text.extend(masked(sources, self.window).chars().map(visible));
        text.extend(ellipsis(self.window.end < self.line.end));
        text + &" ".repeat(1 + if self.has_true_columns { self.skipped() } else { 0 })
    }

    /// Returns the number of bytes that are left out at the start of the line.
    pub fn skipped(&self) -> usize {
        (self.window.start - self.line.start) as usize
    }
}

/// The copies of the files that ariadne reads.
pub struct Excerpts<'a> {
    sources: &'a Sources,
    lines: BTreeMap<LineId, Excerpt>,
    files: BTreeMap<FileId, Source>,
}

impl<'a> Excerpts<'a> {
    pub fn new(sources: &'a Sources, lines: BTreeMap<LineId, Excerpt>) -> Self {
        let mut texts: BTreeMap<FileId, (String, usize)> = BTreeMap::new();
        for (&(file, index), excerpt) in &lines {
            let (text, last_index) = texts.entry(file).or_default();
            *text += &"\n".repeat(index - *last_index);
            *text += &excerpt.text(sources);
            *last_index = index;
        }
        let files = texts.into_iter().map(|(file, (text, _))| (file, Source::from(text))).collect();
        Self { sources, lines, files }
    }

    /// Returns the characters of the copy that a highlight underlines. There is always at least one.
    pub fn range(&self, highlight: Highlight) -> Range<usize> {
        let excerpt = self.lines[&highlight.line];
        let shown = masked(self.sources, excerpt.window);
        let window_start = self.line_start(highlight.line) + usize::from(excerpt.is_shifted());
        let position = |offset: u32| {
            let before = shown.get(..(offset - excerpt.window.start) as usize).unwrap_or_default();
            window_start + before.chars().count()
        };
        let start = position(highlight.span.start);
        start..position(highlight.span.end).max(start + 1)
    }

    /// Returns the place in the copy that has the same line and column as the highlight has in its file. If there
    /// is none, the place is outside the copy, and ariadne prints question marks.
    pub fn location(&self, highlight: Highlight) -> Range<usize> {
        let column = self.sources.locate(highlight.span).map_or(1, |location| location.start.column);
        let is_padded = self.lines[&highlight.line].has_true_columns;
        let offset = if is_padded { self.line_start(highlight.line) + column - 1 } else { usize::MAX };
        offset..offset
    }

    fn line_start(&self, (file, index): LineId) -> usize {
        self.files[&file].line(index).map_or(0, |line| line.offset())
    }
}

impl Cache<SectionId> for &Excerpts<'_> {
    type Storage = String;

    fn fetch(&mut self, (file, _): &SectionId) -> Result<&Source, impl std::fmt::Debug> {
        self.files.get(file).ok_or("no line of this file is shown")
    }

    fn display<'a>(&self, (file, _): &'a SectionId) -> Option<impl std::fmt::Display + 'a> {
        self.sources.at(*file).map(|(_, source)| one_line(&source.path))
    }
}

/// Replaces line breaks and other control characters with visible ones.
pub fn one_line(text: &str) -> String {
    text.chars().map(visible).collect()
}

/// Maps each character to exactly one that is safe to print, so that columns are preserved. A tab becomes a space,
/// because ariadne would expand it by the number of characters before it and not by their width.
fn visible(character: char) -> char {
    if matches!(character, '\t' | '\u{2028}' | '\u{2029}') { ' ' } else { planc_vm::visible_char(character) }
}
