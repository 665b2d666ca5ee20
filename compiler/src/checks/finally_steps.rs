//! Reports a step that `finally` cannot run, because it would wait for a person or change how the run ended.

use super::context::CheckContext;
use crate::Map;
use crate::analysis::Analysis;
use crate::diagnostics::report::Sink;
use crate::ir::{PlanId, Step, StepKind};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let Some(finally) = cx.plan.finally else { return };
    let mut known = Map::default();
    for step in &cx.plan.steps[finally.index()..] {
        let Some(found) = forbidden_step(cx.plans.analysis(), step, &mut known) else { continue };
        let (action, help) = match found.kind {
            StepKind::Stop(_) => ("stop the run", "to skip the steps after it, give them an `if`"),
            _ => ("ask a person", "move the question to `steps`"),
        };
        let message = format!("`finally` cannot {action}, because it runs when the plan has already ended");
        sink.add(match step.kind.as_use() {
            Some(used) => Finding::error(Code::InvalidValue, used.target.span, message)
                .label(format!("this plan can {action}"))
                .related(found.name.span, "it does so here"),
            None => {
                Finding::error(Code::InvalidValue, step.name.span, message).label("this is in `finally`").help(help)
            }
        });
    }
}

/// Returns the step itself if `finally` cannot run it, or the first such step in the plans that it uses.
fn forbidden_step<'a>(
    analysis: &Analysis<'a>,
    step: &'a Step,
    known: &mut Map<PlanId, Option<&'a Step>>,
) -> Option<&'a Step> {
    if step.kind.properties().asks_person || matches!(step.kind, StepKind::Stop(_)) {
        return Some(step);
    }
    let used = step.kind.as_use()?.plan?;
    if let Some(&found) = known.get(&used) {
        return found;
    }
    let found = analysis[used].plan.steps.iter().find_map(|inner| forbidden_step(analysis, inner, known));
    *known.entry(used).or_insert(found)
}
