//! Says why an expression stopped making sense at a token.

use super::lexer::{Kind, Token, spelling};
use crate::problem::excerpt;
use crate::{Problem, ProblemKind, Span};

pub const SELECTORS: &str = "a selector is a name, then any of `.field`, `[0]`, `[*]` and `[?condition]`";
pub const LITERAL_BRACES: &str = "every `{{` opens a placeholder; to send the braces themselves, write `{{\"{{\"}}`";
const OPERATORS: &str = "the operators are `==`, `!=`, `<`, `<=`, `>`, `>=`, `contains`, `matches`, `&&` and `||`; \
    text goes in quotes";

pub fn explain(tokens: &[Token], index: usize, whole: Span, kind: ProblemKind) -> Problem {
    let (before, found) = (index.checked_sub(1).and_then(|index| tokens.get(index)), tokens.get(index));
    let at = |token: &Token, message: String| Problem::new(kind, token.span, message);
    let Some(before) = before else {
        return match found {
            Some(found) => at(found, format!("an expression cannot begin with {}", describe(found))),
            None => Problem::new(kind, whole, "this expression is empty"),
        };
    };
    let in_index = index >= 2 && tokens[index - 2].kind == Kind::Mark('[') && before.kind != Kind::Mark('?');
    match (&before.kind, found.map(|token| (token, &token.kind))) {
        (Kind::Mark('.'), Some((found, Kind::Literal(value)))) if value.is_u64() => {
            at(found, "a number cannot follow a `.`".into())
                .help(format!("an element of a list is written `[{value}]`"))
                .fix(before.span.to(found.span), format!("[{value}]"))
        }
        (Kind::Mark('.'), _) => at(before, "the name of a field must follow this `.`".into()),
        (mark, found) if in_index || *mark == Kind::Mark('[') => {
            let message = "square brackets hold a whole number from 0, `*`, or `?` and a condition";
            at(found.map_or(before, |(found, _)| found), message.into())
        }
        (Kind::Operator(_) | Kind::Mark('!' | '(' | '?'), _) => {
            at(before, format!("a value or a name must follow this {}", describe(before)))
        }
        (_, Some((found, Kind::Operator(_)))) => {
            at(found, "comparisons cannot be chained".into()).help("join two comparisons with `&&`")
        }
        (_, Some((found, Kind::Mark('?')))) => {
            at(found, "a `?` has no meaning here".into()).help("`has(name.field)` tells whether something is there")
        }
        (_, Some((found, Kind::Mark('(')))) => at(found, "only `len`, `all`, `any` and `has` can be called".into())
            .help("write `len(list)`; `contains` and `matches` stand between two values"),
        (_, Some((found, _))) => at(found, format!("expected an operator before {}", describe(found))).help(OPERATORS),
        (_, None) => at(before, "the expression ends too early".into()),
    }
}

/// The finding for braces that must hold a selector. `plausible` if they seem meant to.
pub fn in_placeholder(problem: Problem, written: &str, span: Span, plausible: bool) -> Problem {
    if problem.kind == ProblemKind::TooLarge || plausible && (problem.fix.is_some() || written.contains('[')) {
        return problem;
    }
    let message = format!("`{}` does not hold a selector", excerpt(written));
    Problem::new(ProblemKind::Template, span, message).help(if plausible { SELECTORS } else { LITERAL_BRACES })
}

fn describe(token: &Token) -> String {
    match &token.kind {
        Kind::Word(word) => format!("`{}`", excerpt(word)),
        Kind::Literal(_) => "this value".into(),
        Kind::Function(_) => "this function".into(),
        Kind::Operator(operator) => format!("`{}`", spelling(*operator)),
        Kind::Mark(mark) => format!("`{mark}`"),
    }
}
