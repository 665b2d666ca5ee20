//! Warns about a prompt or a calculation in a loop that reads its own step or a later step of that loop.

use super::analysis::maybe_unset::{MaybeUnsetRead, Need};
use super::context::CheckContext;
use crate::analysis::flow::Availability;
use crate::analysis::reads::{Content, Form, Read};
use crate::analysis::types::Kinds;
use crate::diagnostics::report::Sink;
use crate::ir::{Body, Expr, ExprKind, Session, StepKind};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, reads: &[MaybeUnsetRead<'_>], sink: &mut Sink<'_>) {
    let plan = cx.plan;
    if !plan.rules.warns_on_first_iteration {
        return;
    }
    for unset in reads {
        let (Availability::FirstIteration(block), Need::Value(read), Some(reader)) =
            (unset.availability, unset.need, unset.moment.step())
        else {
            continue;
        };
        // Null is simply false in a condition, and a conditional step may be skipped in the first iteration.
        let mut inside = [reader].into_iter().chain(plan.ancestors(reader)).take_while(|&id| id != block);
        let site = &cx.sites[read.site];
        let is_calculated = matches!(site.content, Content::Expr(expr, _) if is_number_operand(cx, expr, &read));
        if !(site.placeholder.is_some() || is_calculated)
            || matches!(read.form, Form::Filter { .. })
            || site.branch.is_some()
            || inside.any(|id| plan[id].guard.is_some() || plan[id].kind.body() == Body::Branches)
        {
            continue;
        }
        let (name, reader_name) = (cx.name(unset.producer), cx.name(reader));
        let finding = Finding::warning(
            Code::EmptyOnFirstPass,
            unset.name.span,
            format!("`{name}` is empty in the first iteration of `{}`", cx.name(block)),
        )
        .label("read here");
        let finding = if unset.producer == reader {
            finding
        } else {
            finding.related(plan[unset.producer].name.span, "this has not run yet")
        };
        sink.add(match &plan[reader].kind {
            StepKind::Call(call)
                if matches!(call.session, Session::Continue) && call.prompt.span.touches(unset.name.span.start) =>
            {
                finding
                    .note(format!(
                        "`{reader_name}` continues its session, so only the first iteration sends this prompt"
                    ))
                    .note("later iterations send the most recent output instead, so the placeholder is always empty")
                    .help("remove the placeholder")
            }
            _ => finding.help(format!("if that is intended, {}", unset.optional_read_advice(cx).unwrap_or_default())),
        });
    }
}

/// Returns whether a read is an operand of arithmetic. The result is then null, and a counter would stay null forever.
fn is_number_operand(cx: &CheckContext<'_>, expr: &Expr, read: &Read<'_>) -> bool {
    let Some(operand) = expr.operands().find(|operand| operand.span.touches(read.name.span.start)) else {
        return false;
    };
    match (&expr.kind, &operand.kind) {
        (ExprKind::Binary(..), ExprKind::Select(_)) => {
            cx.types.expr(cx.id, expr, read.point(), None).kinds() == Kinds::NUMBER
        }
        _ => is_number_operand(cx, operand, read),
    }
}
