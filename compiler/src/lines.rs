//! Converts between byte offsets and lines and columns.

use std::ops::Range;
use std::sync::OnceLock;

const BLOCK: usize = 128;

/// A line and a column, both counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The start offset of each line of a text. A line ends at LF, CRLF or CR, and a byte order mark is not part of any
/// line.
#[derive(Clone, Debug)]
pub struct Lines {
    starts: Vec<u32>,
    /// The length of the text before each multiple of [`BLOCK`] bytes, so that a column in a long line is quick to find.
    lengths: OnceLock<Vec<Length>>,
}

/// The length of some text in the units that columns are counted in.
#[derive(Clone, Copy, Debug, Default)]
struct Length {
    characters: u32,
    utf16: u32,
}

impl Length {
    /// Adds the characters that start in these bytes of UTF-8.
    fn plus(self, bytes: &[u8]) -> Self {
        let characters = bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u32;
        let surrogate_pairs = bytes.iter().filter(|&&byte| byte >= 0xf0).count() as u32;
        Self { characters: self.characters + characters, utf16: self.utf16 + characters + surrogate_pairs }
    }
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let first = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        let later = (0..bytes.len()).filter(ends_line).map(|end| end + 1);
        Self {
            starts: std::iter::once(first).chain(later).map(|start| start as u32).collect(),
            lengths: OnceLock::new(),
        }
    }

    /// Returns the 0-based index of the line that contains an offset.
    pub fn index(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= offset).saturating_sub(1)
    }

    /// Returns the byte range of a line without its line ending. Past the last line, it is the empty range at the end
    /// of the text.
    pub fn range(&self, text: &str, index: usize) -> Range<usize> {
        let start = |index: usize| self.starts.get(index).map_or(text.len(), |&start| start as usize);
        start(index)
            ..start(index) + text[start(index)..start(index.saturating_add(1))].trim_end_matches(['\r', '\n']).len()
    }

    /// Returns the byte range of the line that contains an offset.
    pub fn ancestors(&self, text: &str, offset: usize) -> Range<usize> {
        self.range(text, self.index(offset))
    }

    /// Returns the length of the text between the start of the line and an offset.
    fn column(&self, text: &str, offset: usize) -> Length {
        let (line, bytes) = (self.ancestors(text, offset), text.as_bytes());
        let offset = text.floor_char_boundary(offset.clamp(line.start, line.end));
        if offset - line.start <= BLOCK {
            return Length::default().plus(&bytes[line.start..offset]);
        }
        let lengths = self.lengths.get_or_init(|| {
            let after_blocks = bytes.chunks(BLOCK).scan(Length::default(), |length, block| {
                *length = length.plus(block);
                Some(*length)
            });
            std::iter::once(Length::default()).chain(after_blocks).collect()
        });
        let [start, end] = [line.start, offset].map(|at| lengths[at / BLOCK].plus(&bytes[at - at % BLOCK..at]));
        Length { characters: end.characters - start.characters, utf16: end.utf16 - start.utf16 }
    }

    /// Returns the number of UTF-16 code units between the start of the line and an offset.
    pub fn utf16_column(&self, text: &str, offset: usize) -> u32 {
        self.column(text, offset).utf16
    }

    pub fn position(&self, text: &str, offset: usize) -> Position {
        Position { line: self.index(offset) + 1, column: self.column(text, offset).characters as usize + 1 }
    }
}

#[test]
fn columns_in_long_lines_are_exact_and_come_from_the_index() {
    let line = "aé漢🙂 ".repeat(100);
    let text = format!("\u{feff}{line}\r\n{line}");
    let lines = Lines::new(&text);
    for start in [3, line.len() + 5] {
        for length in 0..=line.len() {
            let before = &line[..line.floor_char_boundary(length)];
            assert_eq!(lines.position(&text, start + length).column, before.chars().count() + 1);
            assert_eq!(lines.utf16_column(&text, start + length) as usize, before.encode_utf16().count());
        }
    }
    // Only the blocks at the two ends are read again, so a change between them goes unnoticed.
    let changed = format!("{}{}{}", &text[..223], "x".repeat(550), &text[773..]);
    assert_eq!(lines.utf16_column(&changed, 3 + line.len()), 600);
}

#[test]
fn positions_do_not_depend_on_line_endings_or_a_byte_order_mark() {
    for text in ["a\n\né漢🙂x\n", "\u{feff}a\r\n\r\né漢🙂x\r\n", "a\r\ré漢🙂x"] {
        let position = |wanted: char| Lines::new(text).position(text, text.find(wanted).unwrap());
        assert_eq!((position('a'), position('x')), (Position { line: 1, column: 1 }, Position { line: 3, column: 4 }));
    }
}
