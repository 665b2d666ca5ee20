//! TOML, one statement at a time: a mistake spoils only its own, and tokens take next to no memory.

mod draft;
mod mistake;
mod statements;
mod values;

use toml_parser::ParseError;
use toml_parser::lexer::Token;
use toml_parser::parser::{Event, EventKind, ValidateWhitespace, parse_document};

use self::draft::Draft;
use self::statements::Statements;
use self::values::Values;
use super::{Document, Input, Refusal};
use crate::{MAX_PROBLEMS, Node, Problem, ProblemKind, Value};

pub fn read(input: Input<'_>) -> Result<Document<'_>, Refusal> {
    let mut reader = Reader {
        input,
        root: Draft::new(input.span(0..0)),
        section: Some(Vec::new()),
        depth: 1,
        events: Vec::new(),
        document: Document {
            root: Node::new(Value::Hole, input.span(0..0)),
            problems: Vec::new(),
            comments: Vec::new(),
        },
        lost: Lost::No,
    };
    let mut statements = Statements::new(input);
    while let Some(tokens) = statements.next()?
        && reader.document.problems.len() < MAX_PROBLEMS
    {
        reader.statement(tokens)?;
    }
    Ok(Document { root: reader.root.finish(), ..reader.document })
}

struct Reader<'a> {
    input: Input<'a>,
    root: Draft<'a>,
    /// The way to the table that the latest header opened. `None` after a header that was refused.
    section: Option<Vec<usize>>,
    depth: usize,
    events: Vec<Event>,
    document: Document<'a>,
    lost: Lost,
}

/// How far the effects of a mistake may reach. Nothing more is reported within that.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lost {
    No,
    /// A quote was left open, so the next lines may be its text.
    Perhaps,
    UntilHeader,
    /// What is text and what is TOML have changed places.
    ForGood,
}

impl<'a> Reader<'a> {
    fn statement(&mut self, tokens: &[Token]) -> Result<(), Refusal> {
        let mut error = self.parse(tokens);
        let Some(first) = self.events.first().copied() else {
            if let Some(error) = error {
                self.mistake(&error, tokens, false);
            }
            return Ok(());
        };
        let mut values = Values::new(self.input, &self.events, &mut error);
        let mut path = values.path();
        let keyed = values.is_sound_so_far() && first.kind() == EventKind::SimpleKey;
        let outcome = if first.kind() == EventKind::SimpleKey {
            let node = values.value(self.depth + path.len().saturating_sub(1))?;
            self.document.problems.extend(values.finish());
            let node = if error.is_some() { Node::new(Value::Hole, node.span) } else { node };
            match self.section.as_ref().filter(|_| keyed).and_then(|way| self.root.follow(way)) {
                Some(table) => table.assign(path, node),
                None => Ok(()),
            }
        } else {
            let span = self.input.span(first.span().start()..self.events.last().unwrap_or(&first).span().end());
            let listed = first.kind() == EventKind::ArrayTableOpen;
            path.retain(|key| error.is_none() || !key.text.is_empty());
            self.header(path, listed, span, error.is_none())?
        };
        match (error, outcome) {
            (Some(error), _) => self.mistake(&error, tokens, keyed),
            (None, Err(problem)) if matches!(self.lost, Lost::No | Lost::Perhaps) => {
                self.document.problems.push(*problem)
            }
            _ => {}
        }
        Ok(())
    }

    /// Leaves the statement's keys, values and brackets in `events`, and gives its first mistake.
    fn parse(&mut self, tokens: &[Token]) -> Option<ParseError> {
        self.events.clear();
        let mut keep = |event: Event| match event.kind() {
            EventKind::Comment => {
                self.document.comments.push(self.input.span(event.span().start()..event.span().end()))
            }
            EventKind::Whitespace | EventKind::Newline | EventKind::KeySep | EventKind::ValueSep | EventKind::Error => {
            }
            _ => self.events.push(event),
        };
        let mut error = None;
        let source = toml_parser::Source::new(self.input.text);
        parse_document(tokens, &mut ValidateWhitespace::new(&mut keep, source), &mut error);
        error
    }

    fn header(
        &mut self,
        path: Vec<crate::Key<'a>>,
        listed: bool,
        span: crate::Span,
        sound: bool,
    ) -> Result<Result<(), Box<Problem>>, Refusal> {
        if sound && self.lost != Lost::ForGood {
            self.lost = Lost::No;
        }
        self.section = None;
        if path.len() >= crate::MAX_DEPTH {
            return Err(Problem::too_deep(span).into());
        }
        let (way, depth) = match self.root.open(path, listed, span) {
            Ok(opened) => opened,
            Err(problem) => return Ok(Err(problem)),
        };
        if depth > crate::MAX_DEPTH {
            return Err(Problem::too_deep(span).into());
        }
        (self.section, self.depth) = (Some(way), depth);
        Ok(Ok(()))
    }

    fn mistake(&mut self, error: &ParseError, tokens: &[Token], keyed: bool) {
        match self.lost {
            Lost::No => {
                let (mut problem, lost) = mistake::explain(self.input, error, tokens);
                if keyed && matches!(lost, Lost::No | Lost::Perhaps) {
                    problem.kind = ProblemKind::Syntax;
                }
                self.document.problems.push(problem);
                self.lost = lost;
            }
            Lost::Perhaps => {
                if let Some(cause) =
                    self.document.problems.iter_mut().rfind(|problem| problem.kind == ProblemKind::Syntax)
                {
                    cause.kind = ProblemKind::Garbled;
                }
                self.lost = Lost::UntilHeader;
            }
            Lost::UntilHeader | Lost::ForGood => {}
        }
    }
}
