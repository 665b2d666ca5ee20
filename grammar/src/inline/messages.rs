//! Explains why the expression parser stopped at a token.

use super::help::{LITERAL_BRACES, SELECTORS, functions_help, operators_help};
use super::token::{Token, TokenKind};
use crate::problem::excerpt;
use crate::{Problem, ProblemKind, Span};

pub fn explain(tokens: &[Token], index: usize, whole: Span, kind: ProblemKind) -> Problem {
    let (before, found) = (index.checked_sub(1).and_then(|index| tokens.get(index)), tokens.get(index));
    let at = |token: &Token, message: String| Problem::new(kind, token.span, message);
    let Some(before) = before else {
        return match found {
            Some(found) => at(found, format!("an expression cannot begin with {}", describe(found))),
            None => Problem::new(kind, whole, "this expression is empty"),
        };
    };
    let in_index = index >= 2
        && tokens[index - 2].kind == TokenKind::Punctuation('[')
        && before.kind != TokenKind::Punctuation('?');
    match (&before.kind, found.map(|token| (token, &token.kind))) {
        (TokenKind::Punctuation('.'), Some((found, TokenKind::Literal(value)))) if value.is_u64() => {
            at(found, "a number cannot follow a `.`".into())
                .help(format!("to read an element of a list, write `[{value}]`"))
                .fix(before.span.to(found.span), format!("[{value}]"))
        }
        (TokenKind::Punctuation('.'), _) => at(before, "expected a field name after this `.`".into()),
        (punctuation, found) if in_index || *punctuation == TokenKind::Punctuation('[') => {
            let message = "square brackets must contain an index, a field name in quotes, `*`, or `?` and a condition";
            at(found.map_or(before, |(found, _)| found), message.into())
        }
        (TokenKind::Operator(_) | TokenKind::Punctuation('!' | '(' | '?' | ','), _) => {
            at(before, format!("expected a value or a name after this {}", describe(before)))
        }
        (_, Some((found, TokenKind::Operator(_)))) => {
            at(found, "comparisons cannot be chained".into()).help("join two comparisons with `&&`")
        }
        (_, Some((found, TokenKind::Punctuation('?')))) => at(found, "a `?` is not allowed here".into())
            .help("to test whether a field exists, write `has(name.field)`"),
        (_, Some((found, TokenKind::Punctuation('(')))) => {
            at(found, "only a function can be called".into()).help(functions_help())
        }
        (_, Some((found, TokenKind::Punctuation(',')))) => {
            at(found, "a `,` can only separate the arguments of a function".into())
        }
        (_, Some((found, _))) => {
            at(found, format!("expected an operator before {}", describe(found))).help(operators_help())
        }
        (_, None) => at(before, "the expression ends too early".into()),
    }
}

/// Returns the problem for braces that must contain a selector. `plausible` says whether the content resembles one.
pub fn in_placeholder(problem: Problem, written: &str, span: Span, plausible: bool) -> Problem {
    if problem.kind == ProblemKind::TooLarge || plausible && (problem.fix.is_some() || written.contains('[')) {
        return problem;
    }
    let message = format!("`{}` does not contain a selector", excerpt(written));
    Problem::new(ProblemKind::Template, span, message).help(if plausible { SELECTORS } else { LITERAL_BRACES })
}

fn describe(token: &Token) -> String {
    match &token.kind {
        TokenKind::Word(word) => format!("`{}`", excerpt(word)),
        TokenKind::Literal(_) => "this value".into(),
        TokenKind::Function(_) => "this function".into(),
        TokenKind::Operator(operator) => format!("`{operator}`"),
        TokenKind::Punctuation(punctuation) => format!("`{punctuation}`"),
    }
}
