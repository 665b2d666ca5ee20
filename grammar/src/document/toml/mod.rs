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
use super::{Document, Input, Refusal, Respelling};
use crate::{Key, MAX_DEPTH, MAX_PROBLEMS, Node, Problem, ProblemKind, Value};

pub fn read<'a>(input: Input<'a>, respelt: &[Respelling]) -> Result<Document<'a>, Refusal> {
    if input.is_crowded() {
        Statements::count(input)?;
    }
    let mut reader = Reader {
        input,
        respelt,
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
        runaway: None,
    };
    let mut statements = Statements::new(input);
    while let Some(tokens) = statements.next()?
        && reader.document.problems.len() < MAX_PROBLEMS
    {
        reader.statement(tokens)?;
    }
    if let Some(last) = reader.document.problems.get_mut(MAX_PROBLEMS - 1) {
        // The rest of the text was not read.
        last.kind = ProblemKind::Garbled;
    }
    Ok(Document { root: reader.root.finish(), ..reader.document })
}

struct Reader<'a, 'r> {
    input: Input<'a>,
    respelt: &'r [Respelling],
    root: Draft<'a>,
    /// The way to the table that the latest header opened. `None` after a header that was refused.
    section: Option<Vec<usize>>,
    depth: usize,
    events: Vec<Event>,
    document: Document<'a>,
    lost: Lost,
    /// What to report if a mistake follows a long string that seems to have swallowed the start of the next.
    runaway: Option<Problem>,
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

impl<'a> Reader<'a, '_> {
    fn statement(&mut self, tokens: &[Token]) -> Result<(), Refusal> {
        let mut error = self.parse(tokens);
        self.runaway = self.runaway.take().or_else(|| mistake::runaway(self.input, tokens));
        let contained = match self.events.first().copied() {
            Some(first) if first.kind() == EventKind::SimpleKey => self.assignment(&mut error)?,
            Some(first) => self.header(first, &mut error).map(|()| false)?,
            None => false,
        };
        if let Some(error) = error {
            self.mistake(&error, tokens, contained);
        }
        Ok(())
    }

    /// Gives whether the key is sound, so that a mistake can only be in the value.
    fn assignment(&mut self, error: &mut Option<ParseError>) -> Result<bool, Refusal> {
        let mut values = Values::new(self.input, &self.events, error);
        let path = values.path();
        let keyed = values.is_sound_so_far();
        let mut node = values.value(self.depth + path.len().saturating_sub(1))?;
        self.document.problems.extend(values.finish());
        match error {
            Some(_) => node.value = Value::Hole,
            None if self.lost == Lost::Perhaps => self.lost = Lost::No,
            None => {}
        }
        let table = self.section.as_ref().filter(|_| keyed).and_then(|way| self.root.follow(way));
        if let Some(Err(clash)) = table.map(|table| table.assign(path, node)) {
            self.clash(*clash, error.is_none());
        }
        Ok(keyed)
    }

    fn header(&mut self, bracket: Event, error: &mut Option<ParseError>) -> Result<(), Refusal> {
        let mut path = Values::new(self.input, &self.events, error).path();
        let span = self.input.span(bracket.span().start()..self.events.last().unwrap_or(&bracket).span().end());
        self.respell(&mut path);
        path.retain(|key| error.is_none() || !key.text.is_empty());
        if error.is_none() && self.lost != Lost::ForGood {
            (self.lost, self.runaway) = (Lost::No, None);
        }
        if path.len() >= MAX_DEPTH {
            return Err(Problem::too_deep(span).into());
        }
        self.section = None;
        let lacks_bracket = error.is_some() && self.input.text[self.input.line(bracket.span().start())].contains("]]");
        match self.root.open(path, bracket.kind() == EventKind::ArrayTableOpen || lacks_bracket, span) {
            Ok((_, depth)) if depth > MAX_DEPTH => return Err(Problem::too_deep(span).into()),
            Ok((way, depth)) => (self.section, self.depth) = (Some(way), depth),
            Err(clash) => self.clash(*clash, error.is_none()),
        }
        Ok(())
    }

    fn respell(&self, path: &mut Vec<Key<'a>>) {
        for index in (0..path.len()).rev() {
            let span = path[index].span;
            if let Ok(found) = self.respelt.binary_search_by_key(&span, |respelling| respelling.word) {
                path.splice(index..=index, self.respelt[found].keys.iter().map(|&key| Key { text: key.into(), span }));
            }
        }
    }

    fn clash(&mut self, problem: Problem, sound: bool) {
        if sound && self.lost == Lost::No {
            self.document.problems.push(problem);
        }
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

    fn mistake(&mut self, error: &ParseError, tokens: &[Token], contained: bool) {
        match self.lost {
            Lost::No if self.runaway.is_some() => {
                self.document.problems.extend(self.runaway.take());
                self.lost = Lost::ForGood;
            }
            Lost::No => {
                let (mut problem, lost) = mistake::explain(self.input, error, tokens);
                if contained && matches!(lost, Lost::No | Lost::Perhaps) {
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
