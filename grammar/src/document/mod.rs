//! TOML, YAML 1.2 and JSON with comments, read into one tree.

mod builder;
mod entries;
mod json;
mod pasted;
mod toml;
mod yaml;

use crate::{MAX_BYTES, MAX_NODES, Node, Problem, ProblemKind, Span, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Toml,
    Yaml,
    Json,
}

impl Format {
    /// The format that a path's extension names, in any letter case.
    pub fn from_extension(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            "json" | "jsonc" => Some(Self::Json),
            _ => None,
        }
    }

    /// By the extension, or failing that by the first line that is neither blank nor a `#` comment: JSON if it
    /// begins with `{` or `/`, TOML if it begins with `[` or has a `=` before any `:`, else YAML.
    pub fn of(path: &str, text: &str) -> Self {
        Self::from_extension(path).unwrap_or_else(|| {
            let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
            if first.starts_with(['{', '/']) {
                Self::Json
            } else if first.starts_with('[') || first.matches(['=', ':']).next() == Some("=") {
                Self::Toml
            } else {
                Self::Yaml
            }
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Toml => "TOML",
            Self::Yaml => "YAML",
            Self::Json => "JSON",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Document<'a> {
    /// An empty table for a text with nothing in it; a hole if nothing could be made of it.
    pub root: Node<'a>,
    /// In the order of the text.
    pub problems: Vec<Problem>,
    /// Each with its marker.
    pub comments: Vec<Span>,
}

/// Reads a document. Every span is moved up by `base`.
pub fn parse(text: &str, format: Format, base: u32) -> Document<'_> {
    parse_respelt(text, format, base, &[])
}

/// A word of a TOML header, and the keys that it is to be read as.
#[derive(Clone, Debug)]
pub struct Respelling {
    pub word: Span,
    pub keys: Vec<&'static str>,
}

/// As [`parse`], with some words of headers read as others. They are in the order of the text.
pub fn parse_respelt<'a>(text: &'a str, format: Format, base: u32, respelt: &[Respelling]) -> Document<'a> {
    if text.len() > MAX_BYTES {
        let message = format!("this file is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Document::refused(Problem::new(ProblemKind::TooLarge, Span::new(base, base), message));
    }
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let input = Input { text: body, base: base + (text.len() - body.len()) as u32 };
    let read = match format {
        Format::Toml => toml::read(input, respelt),
        Format::Yaml => yaml::read(input),
        Format::Json => json::read(input),
    };
    let mut document = read.unwrap_or_else(|refusal| Document::refused(*refusal));
    document.problems.sort_by_key(|problem| problem.span);
    pasted::explain(input, &mut document.problems);
    document.comments.sort();
    document
}

impl Document<'_> {
    fn refused(problem: Problem) -> Self {
        Self { root: Node::new(Value::Hole, problem.span), problems: vec![problem], comments: Vec::new() }
    }
}

/// Why a text past a limit is not read at all.
type Refusal = Box<Problem>;

/// A text, and the offset of its first byte.
#[derive(Clone, Copy)]
struct Input<'a> {
    text: &'a str,
    base: u32,
}

impl Input<'_> {
    /// Whether it may hold so many values that they should be counted before a tree is built, only to be refused.
    fn is_crowded(self) -> bool {
        let marks =
            || self.text.bytes().filter(|byte| matches!(byte, b',' | b':' | b'=' | b'.' | b'-' | b'?' | b'[' | b'{'));
        self.text.len() > MAX_NODES && marks().count() > MAX_NODES / 4
    }

    fn span(self, range: std::ops::Range<usize>) -> Span {
        Span::new(self.base + range.start as u32, self.base + range.end as u32)
    }

    /// The character at an offset; nothing at the end of a line.
    fn character(self, at: usize) -> Span {
        let at = self.text.floor_char_boundary(at);
        let next = self.text[at..].chars().next().filter(|c| !matches!(c, '\r' | '\n'));
        self.span(at..at + next.map_or(0, char::len_utf8))
    }

    /// The nearest line above an offset's that is not blank; at the top, an empty one.
    fn line_above(self, at: usize) -> std::ops::Range<usize> {
        let before = self.text[..self.line(at).start].trim_end();
        self.line(before.len()).start..before.len()
    }

    /// The line that holds an offset, without its end.
    fn line(self, at: usize) -> std::ops::Range<usize> {
        let at = self.text.floor_char_boundary(at);
        let start = self.text[..at].rfind(['\r', '\n']).map_or(0, |end| end + 1);
        start..self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }
}
