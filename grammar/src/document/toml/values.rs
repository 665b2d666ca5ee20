//! The keys and values of one TOML statement, decoded.

use std::borrow::Cow;

use toml_parser::decoder::{Encoding, ScalarKind, StringBuilder};
use toml_parser::parser::{Event, EventKind};
use toml_parser::{ParseError, Raw};

use super::draft::Draft;
use crate::document::{Input, Refusal};
use crate::{Key, List, MAX_DEPTH, MAX_PROBLEMS, Node, Problem, Quoting, Span, Text, Value};

pub struct Values<'a, 'r> {
    input: Input<'a>,
    events: &'r [Event],
    /// The statement's earliest mistake.
    error: &'r mut Option<ParseError>,
    duplicates: Vec<Problem>,
    /// The end of the latest event.
    end: usize,
}

impl<'a, 'r> Values<'a, 'r> {
    pub fn new(input: Input<'a>, events: &'r [Event], error: &'r mut Option<ParseError>) -> Self {
        let mut values = Self { input, events, error, duplicates: Vec::new(), end: 0 };
        values.take(|kind| matches!(kind, EventKind::StdTableOpen | EventKind::ArrayTableOpen));
        values
    }

    pub fn finish(self) -> Vec<Problem> {
        if self.error.is_none() { self.duplicates } else { Vec::new() }
    }

    /// Whether an `=` comes next, with no mistake before it.
    pub fn is_sound_so_far(&self) -> bool {
        let equals = self.events.first().filter(|event| event.kind() == EventKind::KeyValSep);
        equals.is_some_and(|equals| self.error.as_ref().is_none_or(|error| place(error) >= equals.span().end()))
    }

    pub fn path(&mut self) -> Vec<Key<'a>> {
        let mut path = Vec::with_capacity(1);
        while let Some(event) = self.take(|kind| kind == EventKind::SimpleKey) {
            let mut text = Cow::Borrowed("");
            self.raw(event).decode_key(&mut text, &mut |error| self.note(error));
            path.push(Key { text, span: self.input.span(self.inside(event)) });
        }
        path
    }

    /// The next value, which `depth` lists and tables hold.
    pub fn value(&mut self, depth: usize) -> Result<Node<'a>, Refusal> {
        self.take(|kind| kind == EventKind::KeyValSep);
        let begins = |kind| matches!(kind, EventKind::Scalar | EventKind::ArrayOpen | EventKind::InlineTableOpen);
        let Some(event) = self.take(begins) else {
            return Ok(Node::new(Value::Hole, self.input.span(self.end..self.end)));
        };
        let span = self.input.span(event.span().start()..event.span().end());
        if depth + usize::from(event.kind() != EventKind::Scalar) > MAX_DEPTH {
            return Err(Problem::too_deep(span).into());
        }
        let value = match event.kind() {
            EventKind::ArrayOpen => self.list(depth + 1)?,
            EventKind::InlineTableOpen => self.table(span, depth + 1)?,
            _ => self.scalar(event),
        };
        Ok(Node::new(value, self.input.span(event.span().start()..self.end)))
    }

    fn list(&mut self, depth: usize) -> Result<Value<'a>, Refusal> {
        let mut nodes = Vec::new();
        while self.next_is(|kind| matches!(kind, EventKind::Scalar | EventKind::ArrayOpen | EventKind::InlineTableOpen))
        {
            nodes.push(self.value(depth)?);
        }
        self.take(|kind| kind == EventKind::ArrayClose);
        Ok(Value::List(List::new(nodes)))
    }

    fn table(&mut self, bracket: Span, depth: usize) -> Result<Value<'a>, Refusal> {
        let mut table = Draft::new(bracket);
        while self.next_is(|kind| kind == EventKind::SimpleKey) {
            let path = self.path();
            let node = self.value(depth + path.len() - 1)?;
            if let Err(problem) = table.assign(path, node)
                && self.duplicates.len() < MAX_PROBLEMS
            {
                self.duplicates.push(*problem);
            }
        }
        self.take(|kind| kind == EventKind::InlineTableClose);
        Ok(table.finish().value)
    }

    fn scalar(&mut self, event: Event) -> Value<'a> {
        let mut decoded = LineFeeds(Cow::Borrowed(""));
        let kind = self.raw(event).decode_scalar(&mut decoded, &mut |error| self.note(error));
        let LineFeeds(decoded) = decoded;
        let value = match kind {
            ScalarKind::Boolean(flag) => Ok(Value::Bool(flag)),
            ScalarKind::Integer(radix) => {
                i64::from_str_radix(&decoded, radix.value()).map(Value::Integer).or(Err("invalid or too large number"))
            }
            ScalarKind::Float => decoded.parse().map(Value::Float).or(Err("invalid number")),
            ScalarKind::DateTime if decoded.parse::<toml_datetime::Datetime>().is_err() => Err("invalid date"),
            ScalarKind::String | ScalarKind::DateTime => {
                let escaped = matches!(event.encoding(), Some(Encoding::BasicString | Encoding::MlBasicString));
                let (inside, quoting) = (self.inside(event), if escaped { Quoting::Escaped } else { Quoting::Raw });
                let start = self.input.span(inside.clone()).start;
                Ok(Value::Text(Text::new(decoded, self.input.text.get(inside).unwrap_or_default(), start, quoting)))
            }
        };
        value.unwrap_or_else(|description| {
            self.note(ParseError::new(description).with_unexpected(event.span()));
            Value::Hole
        })
    }

    fn next_is(&self, wanted: impl Fn(EventKind) -> bool) -> bool {
        self.events.first().is_some_and(|event| wanted(event.kind()))
    }

    fn take(&mut self, wanted: impl Fn(EventKind) -> bool) -> Option<Event> {
        let (&event, rest) = self.events.split_first().filter(|(event, _)| wanted(event.kind()))?;
        (self.events, self.end) = (rest, event.span().end());
        Some(event)
    }

    fn raw(&self, event: Event) -> Raw<'a> {
        let written = self.input.text.get(event.span().start()..event.span().end()).unwrap_or_default();
        Raw::new_unchecked(written, event.encoding(), event.span())
    }

    /// A key or a string without its quotes.
    fn inside(&self, event: Event) -> std::ops::Range<usize> {
        let quotes = match event.encoding() {
            None => 0,
            Some(Encoding::BasicString | Encoding::LiteralString) => 1,
            Some(Encoding::MlBasicString | Encoding::MlLiteralString) => 3,
        };
        let start = event.span().start() + quotes;
        start..self.input.text.floor_char_boundary(event.span().end().saturating_sub(quotes)).max(start)
    }

    fn note(&mut self, error: ParseError) {
        if self.error.as_ref().is_none_or(|known| place(&error) < place(known)) {
            *self.error = Some(error);
        }
    }
}

pub fn place(error: &ParseError) -> usize {
    error.unexpected().or(error.context()).map_or(0, |span| span.start())
}

/// Drops the carriage returns of a file's line ends. One written as `\r` arrives as a character, and stays.
struct LineFeeds<'a>(Cow<'a, str>);

impl<'a> StringBuilder<'a> for LineFeeds<'a> {
    fn clear(&mut self) {
        StringBuilder::clear(&mut self.0);
    }

    fn push_str(&mut self, text: &'a str) -> bool {
        text.split('\r').all(|piece| StringBuilder::push_str(&mut self.0, piece))
    }

    fn push_char(&mut self, character: char) -> bool {
        self.0.push_char(character)
    }
}
