//! Warns about worktrees that wait for a pick, when no pick names their block.

use std::collections::BTreeSet;

use super::context::CheckContext;
use crate::analysis::targets::TargetRole;
use crate::diagnostics::report::Sink;
use crate::ir::{Each, Step, StepKind};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let plan = cx.plan;
    let waiting: Vec<_> = plan.all().filter(|(_, step)| waits_for_pick(step)).collect();
    if waiting.is_empty() {
        return;
    }
    let picks = cx.targets.iter().filter(|target| matches!(target.role, TargetRole::Pick(_)));
    let picked: BTreeSet<_> = picks.map(|target| &target.name.value).collect();
    let names: BTreeSet<_> = waiting.iter().map(|(_, step)| &step.name.value).collect();
    // A step that could not be lowered, or a pick that names something else, may be the missing pick.
    if !picked.is_subset(&names) || plan.has_hole() {
        return;
    }
    let writers = plan.all().filter(|(_, step)| may_write(step));
    let blocks_with_writers: BTreeSet<_> =
        writers.flat_map(|(id, _)| plan.ancestors(id)).map(|block| block.index()).collect();
    for (id, step) in waiting {
        if picked.contains(&step.name.value) || !blocks_with_writers.contains(&id.index()) {
            continue;
        }
        let name = cx.name(id);
        let help = (cx.wording.add_pick)(name);
        let message = format!("nothing picks from `{name}`, so none of its changes will be applied");
        let finding = Finding::warning(Code::NeverPicked, step.name.span, message);
        sink.add(finding.label("its worktrees wait for a pick").help(help));
    }
}

fn waits_for_pick(step: &Step) -> bool {
    step.kind.as_each().is_some_and(Each::waits_for_pick)
}

fn may_write(step: &Step) -> bool {
    match &step.kind {
        StepKind::Call(call) => !call.agent.agent.tools.read_only(),
        StepKind::Command(_) | StepKind::Use(_) | StepKind::Write(_) => true,
        StepKind::Ask(_)
        | StepKind::Pick(_)
        | StepKind::Value(_)
        | StepKind::Break(_)
        | StepKind::Stop(_)
        | StepKind::Wait(_)
        | StepKind::Sequence(_)
        | StepKind::Parallel(_)
        | StepKind::Each(_)
        | StepKind::Loop(_)
        | StepKind::Conditional(_)
        | StepKind::UntilQuiet(_)
        | StepKind::Hole(_) => false,
    }
}
