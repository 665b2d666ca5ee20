//! The map from the bytes of a decoded string to those of its file.
//!
//! In all three formats, decoding changes only white space and escapes. So every other character of the value
//! pairs, in order, with one character or one escape of what was written.

use std::ops::Range;

use crate::{Quoting, Span};

pub struct Places {
    whole: Span,
    /// `None` where the value is what was written.
    runs: Option<Vec<Run>>,
}

/// Bytes of the value and the bytes that gave them: equal text, or one character and its escape.
struct Run {
    value: Range<u32>,
    written: Range<u32>,
}

impl Places {
    pub(crate) fn new(value: &str, written: &str, whole: Span, quoting: Quoting) -> Self {
        Self { whole, runs: (value != written).then(|| pair(value, written, quoting)) }
    }

    /// Where a range of the value's bytes was written.
    pub fn span(&self, range: Range<usize>) -> Span {
        let (start, end) = (range.start as u32, range.end as u32);
        let (start, end) = match self.runs.as_deref() {
            None => (start, end),
            Some([]) => return self.whole,
            Some(runs) => {
                let last = |count: usize| &runs[count.saturating_sub(1)];
                let first = last(runs.partition_point(|run| run.value.start <= start)).place(start);
                (first, last(runs.partition_point(|run| run.value.start < end)).place(end).max(first))
            }
        };
        let within = |offset: u32| (self.whole.start + offset).min(self.whole.end);
        Span::new(within(start), within(end))
    }
}

impl Run {
    fn place(&self, offset: u32) -> u32 {
        if offset >= self.value.end {
            self.written.end
        } else {
            self.written.start + offset.saturating_sub(self.value.start)
        }
    }
}

fn pair(value: &str, written: &str, quoting: Quoting) -> Vec<Run> {
    let marker = match quoting {
        Quoting::Escaped => Some(b'\\'),
        Quoting::Doubled => Some(b'\''),
        _ => None,
    };
    let (mut runs, mut at, mut from) = (Vec::new(), 0, 0);
    while let (Some(rest), Some(source)) = (value.get(at..), written.get(from..))
        && let (Some(wanted), Some(found)) = (rest.chars().next(), source.chars().next())
    {
        let same = rest.bytes().zip(source.bytes()).take_while(|(a, b)| a == b && Some(*b) != marker).count();
        let (given, taken) = if same > 0 {
            (same, same)
        } else {
            let (length, blank) = match found {
                '\\' if quoting == Quoting::Escaped => escape(source),
                '\'' if quoting == Quoting::Doubled => (2, false),
                _ => (found.len_utf8(), is_blank(found)),
            };
            let gives_nothing = source.starts_with("\\\n") || source.starts_with("\\\r");
            match (is_blank(wanted), blank) {
                (true, false) => (1, 0),
                (false, true) => (0, length),
                (true, true) if gives_nothing || matches!(found, ' ' | '\t' | '\r') => (0, length),
                _ => (wanted.len_utf8(), length),
            }
        };
        if given > 0 && taken > 0 {
            runs.push(Run { value: at as u32..(at + given) as u32, written: from as u32..(from + taken) as u32 });
        }
        (at, from) = (at + given, from + taken);
    }
    runs
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

/// The length of the escape that `source` begins with, and whether it stands for white space or for nothing.
fn escape(source: &str) -> (usize, bool) {
    let digits = match source.as_bytes().get(1) {
        Some(b'x') => 2,
        Some(b'u') => 4,
        Some(b'U') => 8,
        other => return (2, matches!(other, Some(b'n' | b'r' | b't' | b' ' | b'\t' | b'\r' | b'\n'))),
    };
    match source.get(2..2 + digits).and_then(|hex| u32::from_str_radix(hex, 16).ok()) {
        // The first half of a surrogate pair.
        Some(0xD800..0xDC00) => (2 + digits + 6, false),
        code => (2 + digits, code.and_then(char::from_u32).is_some_and(is_blank)),
    }
}
