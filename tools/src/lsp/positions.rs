//! Converts between spans and the protocol's positions, which count lines from 0 and columns in UTF-16 code units.

use std::path::Path;

use gen_lsp_types::{Location, Position, Range, TextEdit, Uri};
use percent_encoding::percent_decode_str;
use planc_compiler::Sources;
use planc_grammar::Span;

#[derive(Clone, Copy)]
pub struct Positions<'a> {
    pub sources: &'a Sources,
    /// The URI of the document, which is the first source, exactly as the editor sent it.
    pub uri: &'a Uri,
}

impl Positions<'_> {
    /// Converts a position in the document. A position past the end of its line means the end of that line.
    pub fn offset(self, Position { line, character }: Position) -> u32 {
        let (Some((_, source)), Some(lines)) = (self.sources.at(0), self.sources.lines(0)) else { return 0 };
        let line = lines.range(&source.text, line as usize);
        let mut units = 0;
        let past = source.text[line.clone()].char_indices().find(|(_, found)| {
            units += found.len_utf16();
            units > character as usize
        });
        past.map_or(line.end, |(at, _)| line.start + at) as u32
    }

    fn position(self, offset: u32) -> Position {
        let (Some((base, source)), Some(lines)) = (self.sources.at(offset), self.sources.lines(offset)) else {
            return Position::default();
        };
        let (text, offset) = (&*source.text, (offset - base) as usize);
        Position { line: lines.index(offset) as u32, character: lines.utf16_column(text, offset) }
    }

    pub fn range(self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    pub fn is_in_document(self, span: Span) -> bool {
        self.sources.at(span.start).is_some_and(|(base, _)| base == 0)
    }

    /// Returns `None` for a source that is not a file, such as a built-in plan.
    pub fn location(self, span: Span) -> Option<Location> {
        // The paths of the other sources are relative to the plan's directory.
        let path = Path::new(&*self.sources.at(0)?.1.path).with_file_name(&*self.sources.at(span.start)?.1.path);
        let uri = match self.is_in_document(span) {
            true => self.uri.clone(),
            false => planc_compiler::diagnostics::render::uri(&path.canonicalize().ok()?.to_string_lossy()).into(),
        };
        Some(Location { uri, range: self.range(span) })
    }

    pub fn edit(self, span: Span, text: &str) -> TextEdit {
        TextEdit { range: self.range(span), new_text: text.into() }
    }
}

/// Returns the path of a `file:` URI. Any other URI is returned unchanged, so that its extension still gives the
/// format.
pub fn path_of(uri: &Uri) -> String {
    let Some(path) = uri.as_ref().strip_prefix("file://") else { return uri.to_string() };
    let path = percent_decode_str(path.strip_prefix("localhost").unwrap_or(path)).decode_utf8_lossy();
    match path.strip_prefix('/') {
        Some(with_drive) if cfg!(windows) => with_drive.into(),
        Some(_) => path.into(),
        None => format!("//{path}"),
    }
}
