//! Warns about a read-only step whose value nothing reads, so that it costs money and has no effect.

use super::analysis::malformed_placeholders::MalformedPlaceholder;
use super::analysis::unresolved_names::{MissingCause, UnresolvedNames};
use super::analysis::unresolved_reads::{Cause, UnresolvedRead};
use super::context::CheckContext;
use crate::analysis::scope::Resolution;
use crate::analysis::targets::TargetRole;
use crate::diagnostics::report::Sink;
use crate::ir::{Body, Call, CommandLine, StepId, StepKind};
use crate::{Code, Finding, Map};

pub(super) fn check(
    cx: &CheckContext<'_>,
    names: &UnresolvedNames<'_>,
    unresolved: &[UnresolvedRead<'_>],
    malformed: &[MalformedPlaceholder<'_>],
    sink: &mut Sink<'_>,
) {
    let plan = cx.plan;
    let is_pure = pure_steps(cx);
    if !is_pure.contains(&true) {
        return;
    }
    let mut meant = steps_with_faulty_reads(cx, unresolved, malformed);
    meant.extend(names.missing_targets.iter().filter_map(|target| match target.cause {
        MissingCause::Typo(similar) => cx.scopes.step(similar.word),
        _ => None,
    }));
    let Some(used) = used_steps(cx, &meant) else { return };
    let mut wasted = is_pure;
    for (id, step) in plan.all().rev() {
        // `finally` has no value, so each of its steps is reported by itself.
        let inner = if plan.finally == Some(id) { &[] } else { step.kind.steps() };
        wasted[id.index()] = !used[id.index()]
            && (wasted[id.index()] || (!inner.is_empty() && inner.iter().all(|id| wasted[id.index()])));
    }
    for (id, step) in
        plan.all().filter(|(id, step)| wasted[id.index()] && step.parent.is_none_or(|block| !wasted[block.index()]))
    {
        if cx.flow.branches(id).any() && (plan.is_in_finally(id) || cx.flow.is_reachable(cx.flow.node(id))) {
            let read = if step.named {
                format!("read it in a later {}", cx.step_noun())
            } else {
                "read it as `prev` in the next stage".into()
            };
            sink.add(
                Finding::warning(Code::UnusedOutput, step.name.span, format!("nothing reads `{}`", step.name.value))
                    .label("this is read-only, so it costs money and has no effect")
                    .help(format!("{read}, or remove it")),
            );
        }
    }
}

/// Returns the steps that a faulty read was probably meant for. The read is the mistake there, and not the step.
fn steps_with_faulty_reads(
    cx: &CheckContext<'_>,
    unresolved: &[UnresolvedRead<'_>],
    malformed: &[MalformedPlaceholder<'_>],
) -> Vec<StepId> {
    let misnamed = unresolved.iter().filter_map(|UnresolvedRead { read, cause }| match *cause {
        Cause::Hidden(id) => Some(Resolution::Step(id)),
        Cause::Typo(similar) => cx.scopes.resolve(similar.word, read.point()),
        Cause::Misplaced(_) | Cause::Undefined | Cause::Literal => None,
        Cause::Subtraction(at) => cx.scopes.resolve(&read.name.value[..at], read.point()),
    });
    let mut steps = Vec::new();
    for resolution in misnamed.chain(malformed.iter().map(|found| found.intended)) {
        if let Resolution::Step(id) | Resolution::Previous(id) = resolution {
            steps.push(id);
        }
    }
    for step in &cx.plan.steps {
        if let StepKind::Command(command) = &step.kind
            && let CommandLine::Shell { braces, .. } = &command.line
        {
            steps.extend(braces.markup().filter_map(|found| cx.scopes.step(&found.name.as_ref()?.value)));
        }
    }
    // The value of an unknown key is not lowered, so any further mention of a step's name may be a read.
    if !cx.plan.unknown_keys.is_empty() {
        let mut mentions: Map<StepId, usize> = Map::default();
        let words = cx.text().split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        for id in words.filter_map(|word| cx.scopes.step(word)) {
            *mentions.entry(id).or_default() += 1;
        }
        steps.extend(mentions.into_iter().filter(|&(_, count)| count > 1).map(|(id, _)| id));
    }
    steps
}

/// Returns, for each step, whether it is a call whose only effect is its value.
fn pure_steps(cx: &CheckContext<'_>) -> Vec<bool> {
    let is_pure = |call: &Call| call.agent.agent.tools.read_only() && call.save.is_none();
    cx.plan.steps.iter().map(|step| step.kind.as_call().is_some_and(is_pure)).collect()
}

/// Returns, for each step, whether its value is used. Returns `None` if something reads the most recent step and it
/// is not known which steps that can be.
fn used_steps(cx: &CheckContext<'_>, also_used: &[StepId]) -> Option<Vec<bool>> {
    let plan = cx.plan;
    let mut used = vec![false; plan.steps.len()];
    let mut mark = |id: StepId| used[id.index()] = true;
    also_used.iter().copied().for_each(&mut mark);
    for read in cx.reads.iter() {
        if let Some(Resolution::Step(id) | Resolution::Previous(id) | Resolution::Deps(id)) = read.resolution {
            mark(id);
        }
    }
    let targets = cx
        .targets
        .iter()
        .filter(|target| matches!(target.role, TargetRole::Session(_) | TargetRole::Pick(_) | TargetRole::Across(_)));
    targets.filter_map(|target| target.step).for_each(&mut mark);
    for (moment, _) in cx.analysis.latest_readers() {
        Some(cx.flow.latest(moment)).filter(|latest| !latest.is_incomplete)?.steps.into_iter().for_each(&mut mark);
    }
    for (id, step) in plan.all() {
        used[id.index()] |= used[cx.scopes.variable(id).index()];
        let parts = match step.kind.body() {
            _ if !used[id.index()] => &[],
            Body::Sequence | Body::Loop | Body::PerItem => value_candidates(cx, step.kind.steps()),
            Body::Empty | Body::Branches | Body::Concurrent | Body::Unknown => step.kind.steps(),
        };
        parts.iter().for_each(|part| used[part.index()] = true);
    }
    Some(used)
}

/// Returns the steps that may give a sequence its value: the last that always has a value, and those after it.
fn value_candidates<'a>(cx: &CheckContext<'_>, steps: &'a [StepId]) -> &'a [StepId] {
    let plan = cx.plan;
    let is_cut_short = steps.iter().any(|&id| cx.flow.exits(id).breaks);
    let last = steps.iter().rposition(|&id| plan[id].kind.has_value() && plan[id].guard.is_none());
    &steps[last.filter(|_| !is_cut_short).unwrap_or(0)..]
}
