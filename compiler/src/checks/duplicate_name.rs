//! Two steps with one name.

use super::Subject;
use crate::ir::{Kind, StepId};
use crate::{Code, Finding, Map, Report};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) {
    let (plan, word) = (subject.plan, subject.word());
    let is_member = |id: StepId| plan[id].parent.is_some_and(|block| matches!(plan[block].kind, Kind::Parallel(_)));
    let mut members: Map<&str, StepId> = Map::default();
    for (id, step) in plan.all().filter(|(_, step)| step.named) {
        // Where names may be reused, those of the members of parallels still may not.
        let first = match plan.rules.reuse_names {
            false => subject.scopes.step(&step.name.value).unwrap_or(id),
            true if is_member(id) => *members.entry(&step.name.value).or_insert(id),
            true => id,
        };
        if first == id {
            continue;
        }
        let finding = Finding::error(
            Code::DuplicateName,
            step.name.span,
            format!("two {word}s are called `{}`", step.name.value),
        );
        report.add(if plan[first].name.span == step.name.span {
            finding
                .label("an alias repeats this name")
                .help("give the repeat a name of its own, beside a `<<` merge key")
        } else {
            finding
                .label("the second")
                .related(plan[first].name.span, "the first")
                .help("give one of them another name")
        });
    }
}
