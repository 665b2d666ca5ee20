//! Reports two steps that have the same name, or an `as` whose name is taken.

use super::context::CheckContext;
use crate::analysis::scope::Point;
use crate::diagnostics::report::Sink;
use crate::ir::{StepId, StepKind};
use crate::{Code, Finding, Map};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let (plan, noun) = (cx.plan, cx.step_noun());
    let is_member = |id: StepId| plan[id].parent.is_some_and(|block| matches!(plan[block].kind, StepKind::Parallel(_)));
    let mut members: Map<&str, StepId> = Map::default();
    for (id, step) in plan.all().filter(|(_, step)| step.named) {
        // Even where names may be reused, the members of parallels need distinct names.
        let first = match plan.rules.allows_name_reuse {
            false => cx.scopes.step(&step.name.value).unwrap_or(id),
            true if is_member(id) => *members.entry(&step.name.value).or_insert(id),
            true => id,
        };
        if first == id {
            continue;
        }
        let finding = Finding::error(
            Code::DuplicateName,
            step.name.span,
            format!("two {noun}s are called `{}`", step.name.value),
        );
        sink.add(if plan[first].name.span == step.name.span {
            finding
                .label("an alias repeats this name")
                .help("use a `<<` merge key, and give the copy a name of its own")
        } else {
            finding
                .label("defined again here")
                .related(plan[first].name.span, "first defined here")
                .help("give one of them another name")
        });
    }
    sink.extend(plan.all().filter_map(|(id, _)| taken_alias(cx, id)));
}

fn taken_alias(cx: &CheckContext<'_>, block: StepId) -> Option<Finding> {
    let alias_of = |block: StepId| cx.plan[block].kind.as_each()?.items.alias.as_ref();
    let alias = alias_of(block)?;
    let step = cx.scopes.step(&alias.value).filter(|&id| cx.scopes.hidden_by(id, Point::Within(block)).is_none());
    let (first, owner) = match step {
        Some(id) => (&cx.plan[id].name, "a step"),
        None => (alias_of(cx.scopes.aliased_block(&alias.value, Point::Before(block))?)?, "the item of an outer block"),
    };
    let finding = Finding::error(Code::DuplicateName, alias.span, format!("`{}` already names {owner}", alias.value));
    Some(
        finding
            .label("defined again here")
            .related(first.span, "also defined here")
            .help("give one of them another name"),
    )
}
