//! Reports a `save` on a step that runs more than once, or in parallel with others.

use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::ir::{Body, StepKind};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let plan = cx.plan;
    for (id, call) in cx.plan.calls() {
        let Some(save) = &call.save else { continue };
        let Some(block) =
            plan.ancestors(id).find(|&block| plan[block].kind.body() == Body::Loop || plan[block].kind.forks())
        else {
            continue;
        };
        let kind = match plan[block].kind.body() {
            Body::PerItem => cx.wording.each_noun,
            Body::Concurrent if !matches!(plan[block].kind, StepKind::UntilQuiet(_)) => "a parallel",
            Body::Concurrent | Body::Loop => "a loop",
            Body::Empty | Body::Sequence | Body::Branches | Body::Unknown => "a block",
        };
        sink.add(
            Finding::error(Code::MisplacedSave, save.key, format!("`save` cannot be used inside {kind}"))
                .label("this writes a single file, once per run")
                .related(plan[block].name.span, format!("this is {kind}"))
                .help(format!("move the `save` to a {} after the block", cx.step_noun())),
        );
    }
}
