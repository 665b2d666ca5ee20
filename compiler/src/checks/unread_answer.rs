//! Reports a question whose actions all lead to the same steps, because nothing reads which one was chosen.

use super::analysis::unresolved_reads::{Cause, UnresolvedRead};
use super::context::CheckContext;
use crate::analysis::reads::Form;
use crate::diagnostics::report::Sink;
use crate::ir::{AnswerEffect, Ask, Step, StepKind};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, unresolved: &[UnresolvedRead<'_>], sink: &mut Sink<'_>) {
    let plan = cx.plan;
    // A misspelled name, or a part of the plan that could not be lowered, may be the read that seems missing.
    let is_incomplete = !plan.unknown_keys.is_empty()
        || plan.has_hole()
        || cx
            .reads
            .iter()
            .any(|read| read.resolution.is_none() && matches!(read.form, Form::Expression | Form::Tested))
        || unresolved.iter().any(|read| !matches!(read.cause, Cause::Literal));
    if !plan.rules.answer_must_be_read || is_incomplete {
        return;
    }
    for (id, step) in plan.all().filter(|&(id, _)| !cx.analysis.examines(id)) {
        let Some(ask) = question_of(cx, step) else { continue };
        let mut continuing = ask.actions.iter().filter(|action| matches!(action.then, AnswerEffect::Next));
        let (Some(first), Some(second)) = (continuing.next(), continuing.next()) else { continue };
        let (name, first) = (cx.name(id), &first.label.value);
        let message = format!("nothing reads the answer to `{name}`");
        let label = format!("the run continues after this just as it does after `{first}`");
        let finding = match step.kind.as_use() {
            Some(used) => Finding::error(Code::UnreadAnswer, used.target.span, message)
                .label("this plan ends with a question")
                .related(second.label.span, label),
            None => Finding::error(Code::UnreadAnswer, second.label.span, message).label(label),
        };
        sink.add(finding.help(format!("give the action `stop = true`, or read `{name}.action` in a later step")));
    }
}

/// Returns the question whose answer is a step's value. A used plan that ends with one leaves it to its user to read.
fn question_of<'a>(cx: &CheckContext<'a>, mut step: &'a Step) -> Option<&'a Ask> {
    while let Some(used) = step.kind.as_use() {
        let plan = cx.plans.analysis()[used.plan?].plan;
        step = &plan[*plan.body.last().filter(|_| plan.output.is_none() && plan.graph.is_none())?];
        while let StepKind::Sequence(steps) = &step.kind {
            step = &plan[*steps.last()?];
        }
    }
    step.kind.as_ask()
}
