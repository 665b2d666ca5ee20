//! Splits a shell script into pipelines and words. It knows quotes, comments, substitutions and here-documents, but
//! not the compound commands, so `if` and `done` are words like any other.

use std::mem::{replace, take};

#[derive(Default)]
pub struct Script<'a> {
    /// The pipelines, in the order in which they end.
    pub pipelines: Vec<Pipeline>,
    pub documents: Vec<HereDocument<'a>>,
}

pub struct Pipeline {
    /// The words of each command, without their quotes. A subshell is a command without words.
    pub commands: Vec<Vec<String>>,
    /// Whether the pipeline is inside a substitution or a subshell.
    pub is_nested: bool,
    /// Whether `&&` follows it.
    pub guards_next: bool,
}

pub struct HereDocument<'a> {
    pub text: &'a str,
    /// Whether the shell runs the substitutions in the text, as it does unless the delimiter is quoted.
    is_expanded: bool,
}

impl<'a> Script<'a> {
    pub fn parse(text: &'a str) -> Self {
        Scanner { rest: text, ..Scanner::default() }.run()
    }

    pub fn commands(&self) -> impl Iterator<Item = &[String]> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.commands).map(Vec::as_slice)
    }
}

impl<'a> HereDocument<'a> {
    /// Returns the commands that the shell runs to expand the text.
    pub fn substitutions(&self) -> Script<'a> {
        let rest = if self.is_expanded { self.text } else { "" };
        let current = Level { quote: Some(Quote::Document), ..Level::default() };
        let mut script = Scanner { rest, current, ..Scanner::default() }.run();
        script.pipelines.retain(|pipeline| pipeline.is_nested);
        script
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quote {
    Single,
    /// `$'…'`, in which a backslash escapes a quote.
    Dollar,
    Double,
    /// The text of a here-document, in which quotes are ordinary characters.
    Document,
}

/// The pipeline that is being read at one level of nesting.
#[derive(Default)]
struct Level {
    commands: Vec<Vec<String>>,
    words: Vec<String>,
    word: String,
    has_subshell: bool,
    quote: Option<Quote>,
    /// The character that ends the substitution or the subshell around the pipeline.
    closer: Option<char>,
    /// Whether the level is inside `((…))`, where `<<` is a shift.
    is_arithmetic: bool,
}

impl Level {
    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.words.push(take(&mut self.word));
        }
    }

    /// Returns whether there was a command to end.
    fn end_command(&mut self) -> bool {
        self.end_word();
        let has_command = take(&mut self.has_subshell) || !self.words.is_empty();
        self.commands.extend(has_command.then(|| take(&mut self.words)));
        has_command
    }
}

/// The word after `<<`.
struct Delimiter {
    word: String,
    is_quoted: bool,
    /// Whether tabs may precede the word on its line, as they may after `<<-`.
    allows_tabs: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    rest: &'a str,
    script: Script<'a>,
    current: Level,
    outer: Vec<Level>,
    /// The here-documents that begin on the next line.
    delimiters: Vec<Delimiter>,
}

impl<'a> Scanner<'a> {
    fn run(mut self) -> Script<'a> {
        while let Some(character) = self.next() {
            self.scan(character);
        }
        while !self.outer.is_empty() {
            self.close();
        }
        self.end_pipeline();
        self.script
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// Skips a character if it comes next, and returns whether it did.
    fn skip(&mut self, character: char) -> bool {
        self.rest.strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }

    fn scan(&mut self, character: char) {
        match (character, self.current.quote) {
            ('\'', Some(Quote::Single | Quote::Dollar)) | ('"', Some(Quote::Double)) => self.current.quote = None,
            (_, Some(Quote::Single)) => self.current.word.push(character),
            ('\\', _) => {
                let escaped = self.next().filter(|&escaped| escaped != '\n');
                self.current.word.extend(escaped);
            }
            (_, Some(Quote::Dollar)) => self.current.word.push(character),
            (_, None) if self.current.closer == Some(character) => self.close(),
            ('$', _) if self.skip('(') => {
                self.current.word.push('$');
                self.open(')');
            }
            ('`', _) => self.open('`'),
            (_, Some(_)) => self.current.word.push(character),
            (_, None) => self.scan_unquoted(character),
        }
    }

    fn scan_unquoted(&mut self, character: char) {
        match character {
            '(' => {
                self.current.has_subshell = true;
                self.open(')');
            }
            '$' if self.skip('\'') => self.current.quote = Some(Quote::Dollar),
            '\'' => self.current.quote = Some(Quote::Single),
            '"' => self.current.quote = Some(Quote::Double),
            '#' if self.current.word.is_empty() && !self.current.is_arithmetic => {
                self.rest = self
                    .rest
                    .trim_start_matches(|next| next != '\n' && (next, self.current.closer) != ('`', Some('`')));
            }
            '<' if !self.current.is_arithmetic && self.skip('<') => self.here_document(),
            // These are parts of the redirections `2>&1`, `>|` and `&>`.
            '&' | '|' if self.current.word.ends_with(['>', '<']) => self.current.word.push(character),
            '&' if self.rest.starts_with('>') => self.current.word.push(character),
            '|' if !self.skip('|') => {
                self.skip('&');
                self.current.end_command();
            }
            '\n' => {
                // A pipeline continues on the next line after a `|`.
                if self.current.end_command() {
                    self.end_pipeline();
                }
                self.read_documents();
            }
            '&' if self.skip('&') => {
                self.end_pipeline();
                if let Some(ended) = self.script.pipelines.last_mut() {
                    ended.guards_next = true;
                }
            }
            ';' | '|' | '&' | ')' => self.end_pipeline(),
            _ if character.is_whitespace() => self.current.end_word(),
            _ => self.current.word.push(character),
        }
    }

    fn open(&mut self, closer: char) {
        let is_arithmetic = self.current.is_arithmetic || self.rest.starts_with('(');
        let inner = Level { closer: Some(closer), is_arithmetic, ..Level::default() };
        self.outer.push(replace(&mut self.current, inner));
    }

    fn close(&mut self) {
        self.end_pipeline();
        self.current = self.outer.pop().unwrap_or_default();
    }

    fn end_pipeline(&mut self) {
        self.current.end_command();
        let (commands, is_nested) = (take(&mut self.current.commands), !self.outer.is_empty());
        self.script.pipelines.extend((!commands.is_empty()).then_some(Pipeline {
            commands,
            is_nested,
            guards_next: false,
        }));
    }

    /// Reads what follows `<<`.
    fn here_document(&mut self) {
        self.current.end_word();
        self.current.words.push("<<".into());
        // After `<<<`, the input is the next word.
        if self.skip('<') {
            return;
        }
        let allows_tabs = self.skip('-');
        let text = self.rest.trim_start_matches([' ', '\t']);
        let mut in_quotes = false;
        self.rest = text.trim_start_matches(|next: char| {
            in_quotes ^= matches!(next, '\'' | '"');
            next != '\n' && (in_quotes || !(next.is_whitespace() || ";|&<>()".contains(next)))
        });
        let written = &text[..text.len() - self.rest.len()];
        let word = written.replace(['\'', '"', '\\'], "");
        self.delimiters.push(Delimiter { is_quoted: word != written, word, allows_tabs });
    }

    fn read_documents(&mut self) {
        for Delimiter { word, is_quoted, allows_tabs } in take(&mut self.delimiters) {
            let (start, mut length) = (self.rest, 0);
            for line in start.split_inclusive('\n') {
                self.rest = &self.rest[line.len()..];
                if line.trim_start_matches(|next| allows_tabs && next == '\t').trim_end_matches(['\r', '\n']) == word {
                    break;
                }
                length += line.len();
            }
            self.script.documents.push(HereDocument { text: &start[..length], is_expanded: !is_quoted });
        }
    }
}
