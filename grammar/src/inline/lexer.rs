//! The tokens of an expression. Habits from other languages are reported here, and read as what they mean.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::template::after_string;
use super::{Inline, identifier};
use crate::problem::excerpt;
use crate::{Function, MAX_DEPTH, Operator, Problem, ProblemKind, Span};

/// Far more than a person writes, and few enough to be parsed at once.
const MAX_TOKENS: usize = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Word(Arc<str>),
    Literal(Arc<Value>),
    Function(Function),
    Operator(Operator),
    /// One of `! . * ? ( ) [ ]`
    Mark(char),
}

impl Kind {
    pub fn ends_operand(&self) -> bool {
        matches!(self, Self::Word(_) | Self::Literal(_) | Self::Mark(')' | ']'))
    }
}

/// Each spelling, and the right one if that is another.
const OPERATORS: [(&str, Operator, Option<&str>); 19] = [
    ("===", Operator::Equal, Some("==")),
    ("!==", Operator::NotEqual, Some("!=")),
    ("==", Operator::Equal, None),
    ("!=", Operator::NotEqual, None),
    ("=~", Operator::Matches, Some(" matches ")),
    ("<>", Operator::NotEqual, Some("!=")),
    ("<=", Operator::LessOrEqual, None),
    (">=", Operator::GreaterOrEqual, None),
    ("&&", Operator::And, None),
    ("||", Operator::Or, None),
    ("<", Operator::Less, None),
    (">", Operator::Greater, None),
    ("=", Operator::Equal, Some("==")),
    ("&", Operator::And, Some("&&")),
    ("|", Operator::Or, Some("||")),
    ("contains", Operator::Contains, None),
    ("matches", Operator::Matches, None),
    ("and", Operator::And, Some("&&")),
    ("or", Operator::Or, Some("||")),
];

const FUNCTIONS: [(&str, Function); 4] =
    [("len", Function::Len), ("all", Function::All), ("any", Function::Any), ("has", Function::Has)];

pub fn spelling(operator: Operator) -> &'static str {
    OPERATORS.iter().find(|(_, known, right)| *known == operator && right.is_none()).map_or("", |(text, ..)| text)
}

/// The tokens, with every bracket matched; or the mistake that leaves nothing to parse.
pub fn tokens(
    inline: &Inline<'_>,
    range: Range<usize>,
    kind: ProblemKind,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Token>, Box<Problem>> {
    let text = &inline.text[..range.end];
    let mut lexer = Lexer { inline, text, at: range.start, kind, problems, tokens: Vec::new(), brackets: Vec::new() };
    while lexer.skip_spaces() {
        lexer.token()?;
    }
    match lexer.brackets.pop() {
        Some((bracket, span)) => Err(Problem::new(kind, span, format!("this `{bracket}` is never closed")).into()),
        None => Ok(lexer.tokens),
    }
}

struct Lexer<'l> {
    inline: &'l Inline<'l>,
    text: &'l str,
    at: usize,
    kind: ProblemKind,
    problems: &'l mut Vec<Problem>,
    tokens: Vec<Token>,
    brackets: Vec<(char, Span)>,
}

type Lexed = Result<(), Box<Problem>>;

impl<'l> Lexer<'l> {
    fn rest(&self) -> &'l str {
        &self.text[self.at..]
    }

    fn skip_spaces(&mut self) -> bool {
        self.at = self.text.len() - self.rest().trim_start().len();
        self.at < self.text.len()
    }

    fn span(&self, length: usize) -> Span {
        self.inline.span(self.at..self.at + length)
    }

    fn problem(&self, length: usize, message: impl Into<String>) -> Problem {
        Problem::new(self.kind, self.span(length), message)
    }

    fn push(&mut self, kind: Kind, length: usize) -> Lexed {
        if self.tokens.len() == MAX_TOKENS {
            let message = format!("this expression has more than {},000 words and signs", MAX_TOKENS / 1000);
            return Err(Problem::new(ProblemKind::TooLarge, self.span(length), message).into());
        }
        self.tokens.push(Token { kind, span: self.span(length) });
        self.at += length;
        Ok(())
    }

    fn respell(&mut self, length: usize, right: &str) {
        let message = format!("`{}` is written `{}` in an expression", self.rest()[..length].trim(), right.trim());
        self.problems.push(self.problem(length, message).fix(self.span(length), right));
    }

    fn token(&mut self) -> Lexed {
        let (rest, previous) = (self.rest(), self.tokens.last().map(|token| &token.kind));
        let (after_operand, after_dot) = (previous.is_some_and(Kind::ends_operand), previous == Some(&Kind::Mark('.')));
        let word = &rest[..identifier(rest)];
        let spells = |text: &str| {
            if word.is_empty() { rest.starts_with(text) } else { after_operand && word.eq_ignore_ascii_case(text) }
        };
        if let Some(&(text, operator, right)) = OPERATORS.iter().find(|(text, ..)| spells(text)) {
            if let Some(right) = right.or((!rest.starts_with(text)).then_some(text)) {
                self.respell(text.len(), right);
            }
            return self.push(Kind::Operator(operator), text.len());
        }
        let first = rest.chars().next().unwrap_or_default();
        match first {
            _ if after_dot && !word.is_empty() => self.push(Kind::Word(word.into()), word.len()),
            _ if !word.is_empty() => self.word(word),
            '"' | '\'' => self.string(),
            '0'..='9' => self.number(),
            '-' if !after_operand && rest[1..].starts_with(|c: char| c.is_ascii_digit()) => self.number(),
            '{' | '$' if identifier(rest.trim_start_matches(['$', '{', ' '])) > 0 && rest.contains('{') => {
                Err(self.braces().into())
            }
            '{' | '[' if !after_operand && !after_dot => self.json(),
            '(' | '[' | ')' | ']' => self.bracket(first),
            '*' if !after_operand => self.push(Kind::Mark(first), 1),
            '!' if self.tokens.iter().rev().take_while(|token| token.kind == Kind::Mark('!')).count() >= MAX_DEPTH => {
                Err(Problem::too_deep(self.span(1)).into())
            }
            '!' | '.' | '?' => self.push(Kind::Mark(first), 1),
            '+' | '-' | '*' | '/' | '%' => Err(self.problem(1, "expressions have no arithmetic").into()),
            _ => Err(self.problem(first.len_utf8(), format!("`{first}` has no meaning in an expression")).into()),
        }
    }

    fn word(&mut self, word: &str) -> Lexed {
        let after = self.rest()[word.len()..].trim_start();
        let operand_follows =
            after.starts_with('(') || !matches!(&after[..identifier(after)], "" | "contains" | "matches");
        if word.eq_ignore_ascii_case("not")
            && operand_follows
            && !self.tokens.last().is_some_and(|last| last.kind.ends_operand())
        {
            let length = self.rest().len() - after.len();
            self.respell(length, "!");
            return self.push(Kind::Mark('!'), length);
        }
        if !after.starts_with('(') || self.tokens.last().is_some_and(|last| last.kind.ends_operand()) {
            return self.push(Kind::Word(word.into()), word.len());
        }
        if let Some((_, function)) = FUNCTIONS.iter().find(|(name, _)| *name == word) {
            return self.push(Kind::Function(*function), word.len());
        }
        let problem = self.problem(word.len(), format!("there is no function `{}`", excerpt(word)));
        let near =
            crate::nearest(word, FUNCTIONS.map(|(name, _)| name)).filter(|near| near.alone).map(|near| near.word);
        Err(Box::new(match near.or(matches!(word, "length" | "count" | "size").then_some("len")) {
            Some(meant) => problem.help(format!("did you mean `{meant}`?")).fix(self.span(word.len()), meant),
            None => problem.help(
                "the functions are `len`, `all`, `any` and `has`; `contains` and `matches` stand between two values",
            ),
        }))
    }

    fn string(&mut self) -> Lexed {
        let rest = self.rest();
        let length = after_string(rest, 0).ok_or_else(|| self.problem(rest.len(), "this text has no closing quote"))?;
        let value = if rest.starts_with('\'') {
            Value::from(&rest[1..length - 1])
        } else {
            serde_json::from_str(&rest[..length]).map_err(|_| {
                self.problem(length, "text in double quotes may hold only the escapes of JSON, and no line break")
                    .help("put it in single quotes, which have no escapes")
            })?
        };
        self.push(Kind::Literal(value.into()), length)
    }

    fn number(&mut self) -> Lexed {
        let rest = self.rest();
        let is_part = |(index, byte): (usize, u8)| match byte {
            b'.' => rest[index + 1..].starts_with(|c: char| c.is_ascii_digit()),
            b'+' | b'-' => index == 0 || rest[..index].ends_with(['e', 'E']),
            _ => byte.is_ascii_alphanumeric(),
        };
        let written = &rest[..rest.bytes().enumerate().take_while(|&part| is_part(part)).count()];
        let value =
            written.parse::<u32>().map(Value::from).or_else(|_| serde_json::from_str(written)).map_err(|_| {
                self.problem(written.len(), format!("`{}` is neither a number nor a name", excerpt(written)))
            })?;
        self.push(Kind::Literal(value.into()), written.len())
    }

    fn json(&mut self) -> Lexed {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => self.push(Kind::Literal(value.into()), values.byte_offset()),
            _ => Err(self
                .problem(1, "the list or table that begins here is not valid JSON")
                .help("it can hold only numbers, `true`, `false`, `null` and text in double quotes")
                .into()),
        }
    }

    /// A placeholder, where its selector alone belongs.
    fn braces(&self) -> Problem {
        let rest = self.rest();
        let inside = rest.trim_start_matches(['$', '{']);
        let Some((selector, _)) = inside.split_once('}') else {
            return self.problem(1, "an expression needs no braces");
        };
        let length = rest.len() - inside[selector.len()..].trim_start_matches('}').len();
        let problem = self.problem(length, "an expression needs no braces");
        let problem = problem.help(format!("write `{}`", excerpt(selector.trim())));
        // Quotes and backslashes would have to be escaped as the file's format wants.
        let plain = !selector.contains(['"', '\'', '\\', '\n']);
        if plain { problem.fix(self.span(length), selector.trim()) } else { problem }
    }

    fn bracket(&mut self, bracket: char) -> Lexed {
        match (bracket, self.brackets.last()) {
            ('(' | '[', _) if self.brackets.len() == MAX_DEPTH => return Err(Problem::too_deep(self.span(1)).into()),
            ('(' | '[', _) => self.brackets.push((bracket, self.span(1))),
            (')', Some(('(', _))) | (']', Some(('[', _))) => drop(self.brackets.pop()),
            (_, Some(&(open, span))) => {
                return Err(Problem::new(self.kind, span, format!("this `{open}` is never closed")).into());
            }
            (_, None) => return Err(self.problem(1, format!("this `{bracket}` closes nothing")).into()),
        }
        self.push(Kind::Mark(bracket), 1)
    }
}
