//! Cuts TOML's tokens into statements: a header, a key with its value, or a line with neither.

use toml_parser::lexer::{Lexer, Token, TokenKind};

use crate::document::builder::too_many_nodes;
use crate::document::{Input, Refusal};
use crate::{MAX_DEPTH, MAX_NODES, Problem};

pub struct Statements<'a> {
    input: Input<'a>,
    lexer: Lexer<'a>,
    tokens: Vec<Token>,
    brackets: Vec<TokenKind>,
    nodes: usize,
}

impl<'a> Statements<'a> {
    pub fn new(input: Input<'a>) -> Self {
        let lexer = toml_parser::Source::new(input.text).lex();
        Self { input, lexer, tokens: Vec::new(), brackets: Vec::new(), nodes: 0 }
    }

    pub fn next(&mut self) -> Result<Option<&[Token]>, Refusal> {
        self.tokens.clear();
        self.brackets.clear();
        let mut assigned = false;
        while let Some(token) = self.lexer.next() {
            let span = || self.input.span(token.span().start()..token.span().end());
            self.tokens.push(token);
            match token.kind() {
                TokenKind::Newline if !assigned || self.ends_value(token.span().end()) => break,
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => self.brackets.push(token.kind()),
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => drop(self.brackets.pop()),
                TokenKind::Equals => (assigned, self.nodes) = (true, self.nodes + 2),
                TokenKind::Comma if self.brackets.last() == Some(&TokenKind::LeftSquareBracket) => self.nodes += 1,
                TokenKind::Dot if !assigned => self.nodes += 2,
                _ => {}
            }
            if self.brackets.len() > MAX_DEPTH {
                return Err(Problem::too_deep(span()).into());
            }
            if self.nodes > MAX_NODES || self.tokens.len() > 3 * MAX_NODES {
                return Err(too_many_nodes(span()));
            }
        }
        self.nodes +=
            usize::from(!assigned && self.tokens.iter().any(|token| token.kind() == TokenKind::LeftSquareBracket));
        Ok((!self.tokens.is_empty()).then_some(&self.tokens))
    }

    /// Whether no bracket is open, or the next line cannot be inside the one that is.
    fn ends_value(&self, next_line: usize) -> bool {
        let Some(&bracket) = self.brackets.last() else { return true };
        let line = self.input.text[next_line..].trim_start_matches([' ', '\t']);
        let inner = line.trim_start_matches('[');
        let rest = inner.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
        let word = &inner[..inner.len() - rest.len()];
        let named = word.starts_with(char::is_alphabetic) && !matches!(word, "true" | "false" | "inf" | "nan");
        if inner.len() < line.len() {
            named && rest.starts_with(']')
        } else {
            named && bracket == TokenKind::LeftSquareBracket && rest.trim_start_matches(' ').starts_with('=')
        }
    }
}
