//! Warns about a comparison of a command's raw output with a text or a pattern that lacks the final line break.

use planc_vm::CommandField;

use super::analysis::pattern_facts::PatternFacts;
use super::context::CheckContext;
use crate::analysis::reads::Content;
use crate::analysis::scope::Point;
use crate::analysis::types::Kinds;
use crate::diagnostics::report::Sink;
use crate::display::phrase::Written;
use crate::ir::{Access, Expr, ExprKind, Operator, Span};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for site in cx.sites {
        if let Content::Expr(expr, _) = site.content {
            check_expr(cx, expr, site.moment.point(), sink);
        }
    }
}

fn check_expr(cx: &CheckContext<'_>, expr: &Expr, point: Point, sink: &mut Sink<'_>) {
    match &expr.kind {
        ExprKind::Not(inner) => check_expr(cx, inner, point, sink),
        ExprKind::Apply(_, arguments) => arguments.iter().for_each(|argument| check_expr(cx, argument, point, sink)),
        ExprKind::Binary(operator, left, right) => {
            for (one, other) in [(left, right), (right, left)] {
                check_expr(cx, one, point, sink);
                sink.extend(comparison(cx, *operator, one, other, point));
            }
        }
        _ => {}
    }
}

fn comparison(
    cx: &CheckContext<'_>,
    operator: Operator,
    output: &Expr,
    literal: &Expr,
    point: Point,
) -> Option<Finding> {
    let (ExprKind::Select(selector), ExprKind::Literal(json)) = (&output.kind, &literal.kind) else { return None };
    let (last, before) = selector.path.split_last()?;
    let Access::Field(name) = &last.value else { return None };
    let field = [CommandField::Stdout, CommandField::Output].into_iter().find(|field| field.name() == &**name)?;
    let verb = match (operator, json.as_str()?) {
        (Operator::Equal | Operator::NotEqual, text) if !text.is_empty() && !text.ends_with('\n') => "is almost never",
        (Operator::Matches, pattern)
            if output.span < literal.span && PatternFacts::of(pattern).rejects_final_line_break =>
        {
            "almost never matches"
        }
        _ => return None,
    };
    let mut command = selector.clone();
    command.path = before.into();
    // Only the result of a command is both a text and a record with an exit code.
    let found = cx.types.of(cx.id, &command, point);
    found.field(CommandField::ExitCode.name()).value().filter(|_| found.kinds().overlap(Kinds::TEXT))?;

    let span = Span::new(before.last().map_or(selector.root.span, |access| access.span).end, last.span.end);
    let (raw, text) = (Written(output).to_string(), Written(literal));
    let trimmed = raw.strip_suffix(&**name)?.trim_end_matches('.');
    let finding = Finding::warning(Code::UntrimmedOutput, output.span, format!("`{raw}` {verb} {text}"))
        .label("this keeps the line break at the end of the output")
        .help(format!("compare `{trimmed}`, which is the output without that line break"));
    // The text of a command that passed leaves out stderr, which `output` includes.
    Some(finding.edit(span, "", field == CommandField::Stdout))
}
