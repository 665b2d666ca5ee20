//! The grammar of expressions.
//!
//! ```text
//! expression = all ('||' all)*
//! all        = comparison ('&&' comparison)*
//! comparison = default (operator default)?
//! default    = sum ('??' sum)*
//! sum        = product (('+' | '-') product)*
//! product    = unary (('*' | '/' | '%') unary)*
//! unary      = '!'* (literal | (call | '(' expression ')' | name) access*)
//! call       = function '(' expression (',' expression)* ')'
//! access     = '.' name | '[' (integer | string | '*' | '?' expression) ']'
//! ```

use std::ops::{Range, RangeInclusive};

use chumsky::error::Cheap;
use chumsky::input::Stream;
use chumsky::prelude::{Boxed, IterParser, Parser, any, choice, end, extra, recursive, select, via_parser};
use serde_json::Value;

use super::scan::Inline;
use super::token::{Token, TokenKind};
use super::{help, lexer, messages};
use crate::problem::excerpt;
use crate::{
    Access, ArgumentForm, Expr, ExprKind, Function, MAX_DEPTH, Name, Operator, Precedence, Problem, ProblemKind,
    Selector, Span, Spanned,
};

/// The tokens are owned, so that the parser can be built once and reused for every text.
type Tokens = Stream<std::vec::IntoIter<Token>>;
type Errors = extra::Err<Cheap>;
type Rule<T> = Boxed<'static, 'static, Tokens, T, Errors>;

thread_local! {
    static GRAMMAR: Rule<Expr> = grammar();
}

pub fn expression(inline: &Inline<'_>, range: Range<usize>, kind: ProblemKind, problems: &mut Vec<Problem>) -> Expr {
    let whole = inline.span(range.clone());
    let hole = Expr { kind: ExprKind::Hole, span: whole };
    let mut spelling_problems = Vec::new();
    let tokens = match lexer::tokens(inline, range, kind, &mut spelling_problems) {
        Ok(tokens) => tokens,
        Err(problem) => {
            problems.push(*problem);
            return hole;
        }
    };
    let (expr, errors) = GRAMMAR.with(|grammar| grammar.parse(Stream::from_iter(tokens.clone())).into_output_errors());
    problems.extend(errors.iter().map(|error| messages::explain(&tokens, error.span().start, whole, kind)));
    // If the expression does not parse, `and` or `=` may be part of a sentence and not an operator.
    if errors.is_empty() {
        problems.append(&mut spelling_problems);
    }
    let Some(expr) = expr else { return hole };
    match validate(&expr, 0, kind) {
        Ok(()) => expr,
        Err(problem) => {
            problems.push(*problem);
            hole
        }
    }
}

/// Parses a lone selector. If it returns `None`, it has reported a problem.
pub fn lone_selector(
    inline: &Inline<'_>,
    range: Range<usize>,
    kind: ProblemKind,
    problems: &mut Vec<Problem>,
) -> Option<Selector> {
    if let Some(selector) = inline.dotted(range.clone()) {
        return Some(selector);
    }
    let before = problems.len();
    match expression(inline, range.clone(), kind, problems).kind {
        ExprKind::Select(selector) => return Some(selector),
        _ if problems.len() > before => {}
        _ => {
            let range = inline.trimmed(range);
            let message = format!("`{}` is not a selector", excerpt(&inline.text[range.clone()]));
            problems.push(Problem::new(kind, inline.span(range), message).help(help::SELECTORS));
        }
    }
    None
}

/// Converts a selector to an expression. `true`, `false` and `null` become literals.
pub fn operand(selector: Selector) -> Expr {
    let span = selector.span();
    let kind = match &*selector.root.value {
        "true" | "false" if selector.path.is_empty() => ExprKind::Literal((&*selector.root.value == "true").into()),
        "null" if selector.path.is_empty() => ExprKind::Literal(Value::Null),
        _ => ExprKind::Select(selector),
    };
    Expr { kind, span }
}

/// Builds the parser. Rules are boxed often, which keeps the stack frames small for deeply nested input.
fn grammar() -> Rule<Expr> {
    recursive(|expression| {
        let expression: Rule<Expr> = expression.boxed();
        let group = punctuation('(').then(expression.clone()).then(punctuation(')')).boxed();
        let function = select! { Token { kind: TokenKind::Function(function), span } => (function, span) };
        let arguments = expression.clone().separated_by(punctuation(',')).at_least(1).collect::<Vec<_>>();
        let call = function.then_ignore(punctuation('(')).then(arguments).then(punctuation(')')).boxed();
        let path = path(expression);
        let computed = choice((
            call.map(|(((function, start), arguments), end)| Expr {
                kind: ExprKind::Apply(function, arguments.into()),
                span: start.to(end),
            }),
            group.map(|((start, inner), end)| Expr { span: start.to(end), ..inner }),
        ));
        let atom = choice((
            select! {
                Token { kind: TokenKind::Literal(value), span } => {
                    Expr { kind: ExprKind::Literal(Value::clone(&value)), span }
                }
            },
            computed.then(path.clone()).map(|(base, path)| with_path(base, path)).boxed(),
            name().then(path).map(|(root, path)| operand(Selector { root, path })).boxed(),
        ))
        .boxed();
        let unary: Rule<Expr> = (punctuation('!').repeated())
            .foldr(atom, |start, inner: Expr| Expr { span: start.to(inner.span), kind: ExprKind::Not(Box::new(inner)) })
            .boxed();
        let side = chain(Precedence::Default..=Precedence::Product, unary);
        let compared = operator(Precedence::Comparison..=Precedence::Comparison).then(side.clone());
        let comparison = side.then(compared.or_not()).map(|(left, right)| match right {
            Some((operator, right)) => binary(operator, left, right),
            None => left,
        });
        let finished = any().filter(is_boundary).ignored().or(end()).rewind();
        let comparison = comparison.then_ignore(finished).recover_with(via_parser(recovery())).boxed();
        chain(Precedence::Or..=Precedence::And, comparison)
    })
    .boxed()
}

fn name() -> impl Parser<'static, Tokens, Name, Errors> + Clone {
    select! { Token { kind: TokenKind::Word(word), span } => Name::new(word, span) }
}

fn path(expression: Rule<Expr>) -> Rule<Vec<Spanned<Access>>> {
    let key = select! { Token { kind: TokenKind::Literal(value), .. } if as_key(&value).is_some() => as_key(&value) };
    let inside = choice((
        key.map(|key| key.unwrap_or(Access::Every)),
        punctuation('*').to(Access::Every),
        punctuation('?').ignore_then(expression).map(|filter| Access::Filter(Box::new(filter))).boxed(),
    ))
    .boxed();
    let access = choice((
        punctuation('.').ignore_then(name()).map(|name| Spanned::new(Access::Field(name.value), name.span)),
        punctuation('[')
            .then(inside)
            .then(punctuation(']'))
            .map(|((start, access), end)| Spanned::new(access, start.to(end))),
    ));
    access.boxed().repeated().collect().boxed()
}

/// Returns the access that a literal in square brackets stands for.
fn as_key(value: &Value) -> Option<Access> {
    if let Some(field) = value.as_str() {
        return Some(Access::Field(field.into()));
    }
    let index = value.as_f64().filter(|index| index.fract() == 0.0 && index.abs() <= u32::MAX.into())?;
    Some(if index < 0.0 { Access::FromEnd(-index as u32) } else { Access::Index(index as u32) })
}

fn with_path(base: Expr, path: Vec<Spanned<Access>>) -> Expr {
    if path.is_empty() {
        return base;
    }
    let function = if let ExprKind::Apply(function, _) = base.kind { function.signature().name } else { "" };
    let selector = Selector { root: Name::new(format!("{function}(…)").into(), base.span), path };
    Expr { span: selector.span(), kind: ExprKind::Path(Box::new(base), selector) }
}

fn operator(levels: RangeInclusive<Precedence>) -> impl Parser<'static, Tokens, Operator, Errors> + Clone {
    let (loosest, tightest) = levels.into_inner();
    select! {
        Token { kind: TokenKind::Operator(operator), .. } if (loosest..=tightest).contains(&operator.precedence()) => {
            operator
        }
    }
}

fn punctuation(wanted: char) -> impl Parser<'static, Tokens, Span, Errors> + Clone {
    any().filter(move |token: &Token| token.kind == TokenKind::Punctuation(wanted)).map(|token| token.span)
}

fn is_boundary(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Operator(Operator::And | Operator::Or) | TokenKind::Punctuation(')' | ']' | ','))
}

/// Recovers from an error: everything up to the next `&&`, `||`, `,` or closing bracket becomes a hole.
fn recovery() -> Rule<Expr> {
    let is_bracket = |token: &Token| matches!(token.kind, TokenKind::Punctuation('(' | '[' | ')' | ']'));
    let balanced = recursive(|balanced| {
        let group = punctuation('(')
            .or(punctuation('['))
            .then_ignore(balanced.repeated())
            .then(punctuation(')').or(punctuation(']')));
        group
            .map(|(start, end)| start.to(end))
            .or(any().filter(move |token| !is_bracket(token)).map(|token: Token| token.span))
    });
    let piece = any().filter(|token| !is_boundary(token)).rewind().ignore_then(balanced);
    (piece.repeated().collect())
        .map(|spans: Vec<Span>| Expr {
            kind: ExprKind::Hole,
            span: spans.into_iter().reduce(Span::to).unwrap_or_default(),
        })
        .boxed()
}

/// Parses operands with operators of several levels between them. One rule for each level would need more stack.
fn chain(levels: RangeInclusive<Precedence>, operand: Rule<Expr>) -> Rule<Expr> {
    let rest = operator(levels).then(operand.clone()).repeated().collect();
    operand.then(rest).map(|(first, rest)| by_precedence(first, rest)).boxed()
}

fn by_precedence(first: Expr, rest: Vec<(Operator, Expr)>) -> Expr {
    let Some(loosest) = rest.iter().map(|(operator, _)| *operator).min_by_key(|operator| operator.precedence()) else {
        return first;
    };
    let mut rest = rest.into_iter().peekable();
    let binds_tighter = |(operator, _): &(Operator, Expr)| operator.precedence() > loosest.precedence();
    let first = by_precedence(first, std::iter::from_fn(|| rest.next_if(binds_tighter)).collect());
    let operands = std::iter::from_fn(|| {
        let (operator, next) = rest.next()?;
        Some((operator, by_precedence(next, std::iter::from_fn(|| rest.next_if(binds_tighter)).collect())))
    });
    if loosest.precedence() < Precedence::Sum {
        return balanced(loosest, [first].into_iter().chain(operands.map(|(_, operand)| operand)).collect());
    }
    // A longer chain is rejected as too deep. Building all of it could overflow the stack when the tree is dropped.
    operands.take(MAX_DEPTH + 1).fold(first, |left, (operator, right)| binary(operator, left, right))
}

/// Builds a balanced tree from a chain of `&&`, `||` or `??`. Each is associative, so a long chain need not be deep.
fn balanced(operator: Operator, mut operands: Vec<Expr>) -> Expr {
    if operands.len() > 1 {
        let right = operands.split_off(operands.len().div_ceil(2));
        return binary(operator, balanced(operator, operands), balanced(operator, right));
    }
    operands.pop().unwrap_or(Expr { kind: ExprKind::Hole, span: Span::default() })
}

fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
    // A hole for a missing operand has no span of its own.
    let span = [left.span, right.span].into_iter().filter(|span| *span != Span::default()).reduce(Span::to);
    Expr { span: span.unwrap_or_default(), kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)) }
}

fn check_call(function: Function, arguments: &[Expr], span: Span, kind: ProblemKind) -> Result<(), Box<Problem>> {
    let parameters = function.signature().parameters;
    if arguments.iter().any(|argument| argument.kind == ExprKind::Hole) {
        // The syntax error has been reported, and it may hide the number of arguments.
        return Ok(());
    }
    if arguments.len() != parameters.len() {
        let noun = if parameters.len() == 1 { "argument" } else { "arguments" };
        let message = format!("`{function}` takes {} {noun}, but this call has {}", parameters.len(), arguments.len());
        return Err(Problem::new(kind, span, message).help(format!("write `{}`", function.usage())).into());
    }
    for (parameter, argument) in parameters.iter().zip(arguments) {
        let (wanted, help) = match (parameter.form, &argument.kind) {
            (ArgumentForm::Expression, _) | (ArgumentForm::Selector, ExprKind::Select(_)) => continue,
            (ArgumentForm::StepName, ExprKind::Select(selector)) if selector.path.is_empty() => continue,
            (ArgumentForm::Selector, _) => {
                ("a selector", "a selector is a name with an optional path, such as `review.findings`")
            }
            (ArgumentForm::StepName, _) => ("the name of a step", "write the name alone, without quotes or a path"),
        };
        return Err(Problem::new(kind, argument.span, format!("`{function}` takes {wanted}")).help(help).into());
    }
    Ok(())
}

/// Checks what the grammar does not express: the depth of the tree, and each call against its signature.
fn validate(expr: &Expr, depth: usize, kind: ProblemKind) -> Result<(), Box<Problem>> {
    let inner = |expr: &Expr| validate(expr, depth + 1, kind);
    match &expr.kind {
        _ if depth > MAX_DEPTH => return Err(Problem::too_deep(expr.span).into()),
        ExprKind::Select(selector) | ExprKind::Path(_, selector) => {
            if selector.path.len() > MAX_DEPTH {
                return Err(Problem::too_deep(expr.span).into());
            }
            selector.path.iter().try_for_each(|access| match &access.value {
                Access::Filter(filter) => inner(filter),
                _ => Ok(()),
            })?;
        }
        ExprKind::Apply(function, arguments) => check_call(*function, arguments, expr.span, kind)?,
        ExprKind::Not(_) | ExprKind::Binary(..) | ExprKind::Literal(_) | ExprKind::Hole => {}
    }
    expr.operands().try_for_each(inner)
}
