//! Splits an expression into tokens. Spellings from other languages, such as `and`, are reported and then accepted.

use std::ops::Range;

use serde_json::Value;

use super::foreign_syntax::ForeignSyntax;
use super::help::functions_help;
use super::scan::{Inline, after_string, identifier};
use super::token::{Token, TokenKind};
use crate::problem::excerpt;
use crate::{Function, MAX_DEPTH, Operator, Precedence, Problem, ProblemKind, Span};

/// This is far more than a person writes, and few enough to parse quickly.
const MAX_TOKENS: usize = 20_000;

/// Returns the operator with the longest spelling that `matches` accepts, and that spelling.
fn find_operator(matches: impl Fn(&str) -> bool) -> Option<(Operator, &'static str)> {
    let mut longest: Option<(Operator, &str)> = None;
    for &operator in Operator::ALL {
        let signature = operator.signature();
        for &spelling in std::iter::once(&signature.name).chain(signature.foreign_names) {
            if matches(spelling) && longest.is_none_or(|(_, best)| spelling.len() > best.len()) {
                longest = Some((operator, spelling));
            }
        }
    }
    longest
}

/// Returns the tokens, in which every bracket is matched, or the error that makes parsing pointless.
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

type LexResult = Result<(), Box<Problem>>;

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

    fn push(&mut self, kind: TokenKind, length: usize) -> LexResult {
        if self.tokens.len() == MAX_TOKENS {
            let message = format!("this expression has more than {},000 tokens", MAX_TOKENS / 1000);
            return Err(Problem::new(ProblemKind::TooLarge, self.span(length), message).into());
        }
        if self.inline.is_basic && !self.is_basic(&kind) {
            let message = format!("a placeholder in this dialect cannot use `{}`", excerpt(&self.rest()[..length]));
            return Err(self.problem(length, message).into());
        }
        self.tokens.push(Token { kind, span: self.span(length) });
        self.at += length;
        Ok(())
    }

    fn is_basic(&self, kind: &TokenKind) -> bool {
        let after_bracket = self.tokens.last().is_some_and(|last| last.kind == TokenKind::Punctuation('['));
        match kind {
            TokenKind::Literal(value) => !after_bracket || value.as_f64().is_some_and(|index| index >= 0.0),
            TokenKind::Operator(operator) => operator.precedence() <= Precedence::Comparison,
            TokenKind::Function(function) => {
                matches!(function, Function::Len | Function::All | Function::Any | Function::Has)
            }
            TokenKind::Word(_) | TokenKind::Punctuation(_) => true,
        }
    }

    fn report_spelling(&mut self, length: usize, right: &str) {
        let message = format!("expressions spell `{}` as `{}`", self.rest()[..length].trim(), right.trim());
        self.problems.push(self.problem(length, message).fix(self.span(length), right));
    }

    fn token(&mut self) -> LexResult {
        let (rest, previous) = (self.rest(), self.tokens.last().map(|token| &token.kind));
        let (after_operand, after_dot) =
            (previous.is_some_and(TokenKind::ends_operand), previous == Some(&TokenKind::Punctuation('.')));
        let word = &rest[..identifier(rest)];
        let foreign_syntax = ForeignSyntax { inline: self.inline, text: self.text, at: self.at, kind: self.kind };
        if let Some(problem) = foreign_syntax.find(&self.tokens, word) {
            return Err(problem.into());
        }
        let spells = |text: &str| {
            if word.is_empty() { rest.starts_with(text) } else { word.eq_ignore_ascii_case(text) }
        };
        let may_be_operator = if word.is_empty() && !rest.starts_with(['-', '*']) {
            !rest.starts_with(['.', '(', ')', '[', ']'])
        } else {
            after_operand
        };
        if may_be_operator && let Some((operator, text)) = find_operator(spells) {
            let name = operator.signature().name;
            if rest[..text.len()] != *name {
                // A word that replaces a symbol must be separated from its operands.
                let padding = if word.is_empty() && identifier(name) > 0 { " " } else { "" };
                self.report_spelling(text.len(), &format!("{padding}{name}{padding}"));
            }
            return self.push(TokenKind::Operator(operator), text.len());
        }
        let first = rest.chars().next().unwrap_or_default();
        match first {
            _ if after_dot && !word.is_empty() => self.push(TokenKind::Word(word.into()), word.len()),
            _ if !word.is_empty() => self.word(word),
            '"' | '\'' => self.string(),
            '0'..='9' => self.number(),
            '-' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => self.number(),
            '{' | '$' if identifier(rest.trim_start_matches(['$', '{', ' '])) > 0 && rest.contains('{') => {
                Err(self.braces().into())
            }
            '{' | '[' if !after_operand && !after_dot => self.json(),
            '(' | '[' | ')' | ']' => self.bracket(first),
            '*' => self.push(TokenKind::Punctuation(first), 1),
            '!' if self.tokens.iter().rev().take_while(|token| token.kind == TokenKind::Punctuation('!')).count()
                >= MAX_DEPTH =>
            {
                Err(Problem::too_deep(self.span(1)).into())
            }
            ',' if !self.brackets.is_empty() => self.push(TokenKind::Punctuation(first), 1),
            '!' | '.' | '?' => self.push(TokenKind::Punctuation(first), 1),
            '-' => Err(self.problem(1, "expected a number after this `-`").help("to negate `x`, write `0 - x`").into()),
            _ => Err(self.problem(first.len_utf8(), format!("unexpected `{first}` in an expression")).into()),
        }
    }

    fn word(&mut self, word: &str) -> LexResult {
        let after = self.rest()[word.len()..].trim_start();
        let next_word = &after[..identifier(after)];
        let is_operator = || Operator::ALL.iter().any(|operator| operator.signature().name == next_word);
        let operand_follows = || after.starts_with('(') || !next_word.is_empty() && !is_operator();
        if word.eq_ignore_ascii_case("not")
            && operand_follows()
            && !self.tokens.last().is_some_and(|last| last.kind.ends_operand())
        {
            let length = self.rest().len() - after.len();
            self.report_spelling(length, "!");
            return self.push(TokenKind::Punctuation('!'), length);
        }
        if !after.starts_with('(') || self.tokens.last().is_some_and(|last| last.kind.ends_operand()) {
            return self.push(TokenKind::Word(word.into()), word.len());
        }
        if let Some(function) = Function::ALL.iter().find(|function| function.signature().name == word) {
            return self.push(TokenKind::Function(*function), word.len());
        }
        let problem = self.problem(word.len(), format!("unknown function `{}`", excerpt(word)));
        let signatures = || Function::ALL.iter().map(|function| function.signature());
        let near =
            crate::nearest_keyword(word, signatures().map(|signature| signature.name)).filter(|near| near.is_unique);
        let is_typo = near.is_some_and(|near| near.is_typo);
        let foreign = signatures().find(|signature| signature.foreign_names.contains(&word));
        Err(Box::new(match near.map(|near| near.word).or(foreign.map(|signature| signature.name)) {
            Some(meant) => {
                problem.help(format!("did you mean `{meant}`?")).fix(self.span(word.len()), meant).safe_if(is_typo)
            }
            None => problem.help(functions_help()),
        }))
    }

    fn string(&mut self) -> LexResult {
        let rest = self.rest();
        let length =
            after_string(rest, 0).ok_or_else(|| self.problem(rest.len(), "this string has no closing quote"))?;
        let value = if rest.starts_with('\'') {
            Value::from(&rest[1..length - 1])
        } else {
            serde_json::from_str(&rest[..length]).map_err(|_| {
                self.problem(length, "a double-quoted string may contain only JSON escapes, and no line break")
                    .help("put it in single quotes, which have no escapes")
            })?
        };
        self.push(TokenKind::Literal(value.into()), length)
    }

    fn number(&mut self) -> LexResult {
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
        self.push(TokenKind::Literal(value.into()), written.len())
    }

    fn json(&mut self) -> LexResult {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => self.push(TokenKind::Literal(value.into()), values.byte_offset()),
            _ => Err(self
                .problem(1, "the list or table that begins here is not valid JSON")
                .help("it can contain only numbers, `true`, `false`, `null` and double-quoted strings")
                .into()),
        }
    }

    /// Explains a placeholder that is written where a plain selector belongs.
    fn braces(&self) -> Problem {
        let rest = self.rest();
        let inside = rest.trim_start_matches(['$', '{']);
        let Some((selector, _)) = inside.split_once('}') else {
            return self.problem(1, "an expression reads a name without braces");
        };
        let length = rest.len() - inside[selector.len()..].trim_start_matches('}').len();
        let problem = self.problem(length, "an expression reads a name without braces");
        let problem = problem.help(format!("write `{}`", excerpt(selector.trim())));
        // Quotes and backslashes would need escaping, which depends on the file's format.
        let plain = !selector.contains(['"', '\'', '\\', '\n']);
        if plain { problem.fix(self.span(length), selector.trim()) } else { problem }
    }

    fn bracket(&mut self, bracket: char) -> LexResult {
        match (bracket, self.brackets.last()) {
            ('(' | '[', _) if self.brackets.len() == MAX_DEPTH => return Err(Problem::too_deep(self.span(1)).into()),
            ('(' | '[', _) => self.brackets.push((bracket, self.span(1))),
            (')', Some(('(', _))) | (']', Some(('[', _))) => drop(self.brackets.pop()),
            (_, Some(&(open, span))) => {
                return Err(Problem::new(self.kind, span, format!("this `{open}` is never closed")).into());
            }
            (_, None) => return Err(self.problem(1, format!("this `{bracket}` has no opening bracket")).into()),
        }
        self.push(TokenKind::Punctuation(bracket), 1)
    }
}
