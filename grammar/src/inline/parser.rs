//! The grammar of expressions.
//!
//! ```text
//! expression = all ('||' all)*
//! all        = comparison ('&&' comparison)*
//! comparison = unary (operator unary)?
//! unary      = '!'* (literal | function '(' expression ')' | '(' expression ')' | selector)
//! selector   = name ('.' name | '[' number ']' | '[' '*' ']' | '[' '?' expression ']')*
//! ```

use std::ops::Range;

use chumsky::error::Cheap;
use chumsky::input::Stream;
use chumsky::prelude::{Boxed, IterParser, Parser, any, choice, end, extra, recursive, select, via_parser};
use serde_json::Value;

use super::lexer::{self, Kind, Token};
use super::{Inline, mistake};
use crate::{
    Access, Expr, ExprKind, Function, MAX_DEPTH, Name, Operator, Problem, ProblemKind, Selector, Span, Spanned,
};

/// The tokens are owned, so that one parser can outlive every text.
type Tokens = Stream<std::vec::IntoIter<Token>>;
type Errors = extra::Err<Cheap>;
type Rule<T> = Boxed<'static, 'static, Tokens, T, Errors>;

thread_local! {
    static GRAMMAR: Rule<Expr> = grammar();
}

pub fn expression(inline: &Inline<'_>, range: Range<usize>, kind: ProblemKind, problems: &mut Vec<Problem>) -> Expr {
    let whole = inline.span(range.clone());
    let hole = Expr { kind: ExprKind::Hole, span: whole };
    let mut respelt = Vec::new();
    let tokens = match lexer::tokens(inline, range, kind, &mut respelt) {
        Ok(tokens) => tokens,
        Err(problem) => {
            problems.push(*problem);
            return hole;
        }
    };
    let (expr, errors) = GRAMMAR.with(|grammar| grammar.parse(Stream::from_iter(tokens.clone())).into_output_errors());
    problems.extend(errors.iter().map(|error| mistake::explain(&tokens, error.span().start, whole, kind)));
    // Where the whole does not parse, `and` or `=` may be words of a sentence rather than operators.
    if errors.is_empty() {
        problems.append(&mut respelt);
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

/// A selector as an expression, unless it is one of JSON's three words.
pub fn operand(selector: Selector) -> Expr {
    let span = selector.span();
    let kind = match &*selector.root.value {
        "true" | "false" if selector.path.is_empty() => ExprKind::Literal((&*selector.root.value == "true").into()),
        "null" if selector.path.is_empty() => ExprKind::Literal(Value::Null),
        _ => ExprKind::Select(selector),
    };
    Expr { kind, span }
}

/// Rules are boxed often, which keeps the stack frames of deep nesting small.
fn grammar() -> Rule<Expr> {
    recursive(|expression| {
        let expression: Rule<Expr> = expression.boxed();
        let group = mark('(').then(expression.clone()).then(mark(')')).boxed();
        let function = select! { Token { kind: Kind::Function(function), span } => (function, span) };
        let atom = choice((
            select! { Token { kind: Kind::Literal(value), span } => Expr { kind: ExprKind::Literal(Value::clone(&value)), span } },
            function.then(group.clone()).map(|((function, start), ((_, argument), end))| Expr {
                kind: ExprKind::Apply(function, Box::new(argument)),
                span: start.to(end),
            }),
            group.map(|((start, inner), end)| Expr { span: start.to(end), ..inner }),
            selector(expression).map(operand).boxed(),
        ))
        .boxed();
        let unary: Rule<Expr> = (mark('!').repeated())
            .foldr(atom, |start, inner: Expr| Expr { span: start.to(inner.span), kind: ExprKind::Not(Box::new(inner)) })
            .boxed();
        let compares = select! { Token { kind: Kind::Operator(operator), .. } if !is_logical(operator) => operator };
        let comparison = unary.clone().then(compares.then(unary).or_not()).map(|(left, right)| match right {
            Some((operator, right)) => binary(operator, left, right),
            None => left,
        });
        let finished = any().filter(is_boundary).ignored().or(end()).rewind();
        let comparison = comparison.then_ignore(finished).recover_with(via_parser(skipped())).boxed();
        chain(Operator::Or, chain(Operator::And, comparison))
    })
    .boxed()
}

fn selector(expression: Rule<Expr>) -> Rule<Selector> {
    let name = select! { Token { kind: Kind::Word(word), span } => Name::new(word, span) };
    let index = select! { Token { kind: Kind::Literal(value), .. } if as_index(&value).is_some() => as_index(&value) };
    let inside = choice((
        index.map(|index| Access::Index(index.unwrap_or_default())),
        mark('*').to(Access::Every),
        mark('?').ignore_then(expression).map(|filter| Access::Filter(Box::new(filter))).boxed(),
    ))
    .boxed();
    let access = choice((
        mark('.').ignore_then(name).map(|name| Spanned::new(Access::Field(name.value), name.span)),
        mark('[').then(inside).then(mark(']')).map(|((start, access), end)| Spanned::new(access, start.to(end))),
    ));
    name.then(access.boxed().repeated().collect()).map(|(root, path)| Selector { root, path }).boxed()
}

fn as_index(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn mark(wanted: char) -> impl Parser<'static, Tokens, Span, Errors> + Clone {
    any().filter(move |token: &Token| token.kind == Kind::Mark(wanted)).map(|token| token.span)
}

fn is_logical(operator: Operator) -> bool {
    matches!(operator, Operator::And | Operator::Or)
}

fn is_boundary(token: &Token) -> bool {
    matches!(token.kind, Kind::Operator(Operator::And | Operator::Or) | Kind::Mark(')' | ']'))
}

/// A hole in place of everything up to the next `&&`, `||` or closing bracket.
fn skipped() -> Rule<Expr> {
    let is_bracket = |token: &Token| matches!(token.kind, Kind::Mark('(' | '[' | ')' | ']'));
    let balanced = recursive(|balanced| {
        let group = mark('(').or(mark('[')).then_ignore(balanced.repeated()).then(mark(')').or(mark(']')));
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

fn chain(operator: Operator, operand: Rule<Expr>) -> Rule<Expr> {
    let separator = any().filter(move |token: &Token| token.kind == Kind::Operator(operator));
    operand.separated_by(separator).at_least(1).collect().map(move |operands| balanced(operator, operands)).boxed()
}

/// `&&` and `||` are associative, so a long chain need not make a deep tree.
fn balanced(operator: Operator, mut operands: Vec<Expr>) -> Expr {
    if operands.len() > 1 {
        let right = operands.split_off(operands.len().div_ceil(2));
        return binary(operator, balanced(operator, operands), balanced(operator, right));
    }
    operands.pop().unwrap_or(Expr { kind: ExprKind::Hole, span: Span::default() })
}

fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
    // A hole where nothing was written has no place of its own.
    let span = [left.span, right.span].into_iter().filter(|span| *span != Span::default()).reduce(Span::to);
    Expr { span: span.unwrap_or_default(), kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)) }
}

/// What the grammar does not say: the depth of the tree, and that `has` takes a selector.
fn validate(expr: &Expr, depth: usize, kind: ProblemKind) -> Result<(), Box<Problem>> {
    let inner = |expr: &Expr| validate(expr, depth + 1, kind);
    match &expr.kind {
        _ if depth > MAX_DEPTH => Err(Problem::too_deep(expr.span).into()),
        ExprKind::Select(selector) if selector.path.len() > MAX_DEPTH => Err(Problem::too_deep(expr.span).into()),
        ExprKind::Select(selector) => selector.path.iter().try_for_each(|access| match &access.value {
            Access::Filter(filter) => inner(filter),
            _ => Ok(()),
        }),
        ExprKind::Apply(Function::Has, argument) if !matches!(argument.kind, ExprKind::Select(_) | ExprKind::Hole) => {
            Err(Problem::new(kind, argument.span, "`has` takes a selector")
                .help("write it as in `has(review.findings)`")
                .into())
        }
        ExprKind::Not(operand) | ExprKind::Apply(_, operand) => inner(operand),
        ExprKind::Binary(_, left, right) => inner(left).and_then(|()| inner(right)),
        ExprKind::Literal(_) | ExprKind::Hole => Ok(()),
    }
}
