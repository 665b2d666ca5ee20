//! JSON with comments and trailing commas.

use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseStringErrorKind, Scanner, ScannerOptions};

use super::builder::{Builder, Next};
use super::{Document, Input, Refusal};
use crate::problem::excerpt;
use crate::{Key, Node, Problem, ProblemKind, Quoting, Span, Text, Value};

const STRICT: ScannerOptions = ScannerOptions {
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn read(input: Input<'_>) -> Result<Document<'_>, Refusal> {
    if input.is_crowded() {
        build(input, Builder::counting())?;
    }
    build(input, Builder::default())
}

fn build<'a>(input: Input<'a>, tree: Builder<'a>) -> Result<Document<'a>, Refusal> {
    let (scanner, start) = (Scanner::new(input.text, &STRICT), input.span(0..0));
    let mut reader = Reader { input, scanner, tree, previous: start, span: start };
    match reader.document() {
        Err(problem) if problem.kind == ProblemKind::TooLarge => return Err(problem),
        Err(problem) => reader.tree.report(*problem),
        Ok(()) => {}
    }
    Ok(reader.tree.finish(start))
}

struct Reader<'a> {
    input: Input<'a>,
    scanner: Scanner<'a>,
    tree: Builder<'a>,
    /// Of the latest token, and of the one before it.
    span: Span,
    previous: Span,
}

/// An error ends the reading.
type Read<T> = Result<T, Box<Problem>>;

impl<'a> Reader<'a> {
    fn document(&mut self) -> Read<()> {
        let Some(first) = self.next()? else { return Ok(()) };
        self.value(first)?;
        match self.next()? {
            Some(_) => Err(garbled(self.span, "this comes after the end of the JSON value")
                .related(self.previous, "the value ends here")
                .into()),
            None => Ok(()),
        }
    }

    fn next(&mut self) -> Read<Option<Token<'a>>> {
        loop {
            let token = self.scanner.scan().map_err(|error| self.unreadable(&error))?;
            let span = self.input.span(self.scanner.token_start()..self.scanner.token_end());
            if matches!(token, Some(Token::CommentLine(_) | Token::CommentBlock(_))) {
                self.tree.comments.push(span);
            } else {
                self.previous = std::mem::replace(&mut self.span, span);
                return Ok(token);
            }
        }
    }

    fn within(&mut self, bracket: Span) -> Read<Token<'a>> {
        self.next()?.ok_or_else(|| garbled(bracket, "this bracket is never closed").into())
    }

    fn value(&mut self, token: Token<'a>) -> Read<()> {
        let value = match token {
            Token::OpenBrace => return self.tree.open_table(self.span).and_then(|()| self.members('}')),
            Token::OpenBracket => return self.tree.open_list(self.span).and_then(|()| self.members(']')),
            Token::String(value) => {
                let written = &self.input.text[self.scanner.token_start() + 1..self.scanner.token_end() - 1];
                Value::Text(Text::new(value, written, self.span.start + 1, Quoting::Escaped))
            }
            Token::Boolean(flag) => Value::Bool(flag),
            Token::Null => Value::Null,
            Token::Number(digits) => {
                digits.parse().map(Value::Integer).or_else(|_| digits.parse().map(Value::Float)).unwrap_or(Value::Hole)
            }
            other => return Err(self.expected("a value", &other).into()),
        };
        self.tree.scalar(Node::new(value, self.span))
    }

    fn members(&mut self, closer: char) -> Read<()> {
        let bracket = self.span;
        let closes =
            |token: &Token<'_>| matches!((token, closer), (Token::CloseBrace, '}') | (Token::CloseBracket, ']'));
        let mut token = self.within(bracket)?;
        while !closes(&token) {
            if closer == '}' {
                self.key(token, bracket)?;
                token = self.within(bracket)?;
            }
            self.value(token)?;
            token = self.within(bracket)?;
            match token {
                Token::Comma => token = self.within(bracket)?,
                _ if closes(&token) => {}
                Token::String(_) if self.begins_line() && closer == '}' => self.missing_comma(),
                Token::OpenBrace if closer == ']' => self.missing_comma(),
                other => {
                    let problem = self.expected(&format!("`,` or `{closer}`"), &other);
                    return Err(problem.related(bracket, "inside this bracket").into());
                }
            }
        }
        self.tree.close(Some(self.span));
        Ok(())
    }

    fn key(&mut self, token: Token<'a>, bracket: Span) -> Read<()> {
        let key = match token {
            Token::String(text) => Key { text, span: Span::new(self.span.start + 1, self.span.end - 1) },
            Token::Word(word) => {
                let problem = Problem::new(ProblemKind::Syntax, self.span, "a key in JSON needs double quotes");
                let quoted = format!("\"{word}\"");
                self.tree.report(problem.help(format!("write `{}`", excerpt(&quoted))).fix(self.span, quoted));
                Key { text: word.into(), span: self.span }
            }
            other => return Err(self.expected("a key in double quotes", &other).into()),
        };
        self.tree.key(Next::Value(key));
        match self.within(bracket)? {
            Token::Colon => Ok(()),
            other => Err(self.expected("`:` after the key", &other).into()),
        }
    }

    fn begins_line(&self) -> bool {
        let between = (self.previous.end - self.input.base) as usize..self.scanner.token_start();
        self.input.text[between].contains('\n')
    }

    fn missing_comma(&mut self) {
        let place = Span::new(self.previous.end, self.previous.end);
        let problem = Problem::new(ProblemKind::Syntax, self.previous, "a comma is missing after this");
        self.tree.report(problem.help("add `,`").fix(place, ","));
    }

    fn expected(&self, wanted: &str, found: &Token<'_>) -> Problem {
        match found {
            Token::String(_) => garbled(self.span, format!("expected {wanted}, but found text")),
            Token::Word(_) => {
                garbled(self.span, format!("expected {wanted}, but found a word")).help("text goes in double quotes")
            }
            _ => garbled(self.span, format!("expected {wanted}, but found `{}`", excerpt(found.as_str()))),
        }
    }

    fn unreadable(&self, error: &ParseError) -> Problem {
        use ParseStringErrorKind::{UnexpectedControlCharacter, UnterminatedStringLiteral};
        let (place, start) = (self.input.character(error.range().start), self.scanner.token_start());
        let unclosed = || garbled(self.input.span(start..self.input.line(start).end), "this text has no closing quote");
        match error.kind() {
            ParseErrorKind::String(UnterminatedStringLiteral) => unclosed(),
            ParseErrorKind::String(UnexpectedControlCharacter) if place.start == place.end => {
                unclosed().help("text in JSON stays on one line: write a line break as `\\n`")
            }
            ParseErrorKind::String(UnexpectedControlCharacter) => {
                garbled(place, "text in JSON cannot hold a tab or a control character").help("write a tab as `\\t`")
            }
            ParseErrorKind::String(_) => {
                garbled(place, "this is no escape in JSON").help("write a backslash as `\\\\`")
            }
            ParseErrorKind::SingleQuotedStringsNotAllowed => garbled(place, "text in JSON goes in double quotes"),
            _ if self.input.text.get(start..).is_some_and(|rest| rest.starts_with('#')) => {
                garbled(place, "a comment in JSON begins with `//`")
            }
            other => garbled(place, format!("this is not valid JSON: {}", other.to_string().to_lowercase())),
        }
    }
}

fn garbled(span: Span, message: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::Garbled, span, message)
}
