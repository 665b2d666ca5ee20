//! Decides whether the step that a target names can play the target's role.

use crate::analysis::scope::Point;
use crate::analysis::targets::{Target, TargetRole};
use crate::checks::context::CheckContext;
use crate::ir::{Expr, ExprKind, ItemSource, Merge, Name, StepId, StepKind};
use crate::{Code, Finding};

#[derive(Clone, Copy)]
pub enum TargetError {
    /// A block around the step hides its name from this point.
    Hidden(Point),
    Unsuitable(Unsuitability),
}

/// Why a step cannot play a role.
#[derive(Clone, Copy)]
pub enum Unsuitability {
    /// A route cannot lead into this top-level block.
    Nested(StepId),
    /// The step is not a child of this conditional.
    NotInConditional(StepId),
    SeveralSessions,
    /// The step's session ends with this block.
    SessionEnded(StepId),
    /// The step comes before `finally`, and the reader is in it.
    BeforeFinally,
    NoSession,
    NoWorktrees,
    NoCopies,
}

/// Returns what is wrong with a target whose name resolves to the step `id`.
pub fn target_error(cx: &CheckContext<'_>, target: &Target<'_>, id: StepId) -> Option<TargetError> {
    if let TargetRole::Session(step) | TargetRole::Pick(step) | TargetRole::Across(step) = target.role
        && cx.scopes.hidden_by(id, Point::Before(step)).is_some()
    {
        return Some(TargetError::Hidden(Point::Before(step)));
    }
    let reason = unsuitability(cx, target.role, id)?;
    // If several steps have this name, it is enough that one of them is suitable.
    let point = if let TargetRole::Pick(step) | TargetRole::Across(step) = target.role {
        Point::Before(step)
    } else {
        Point::Top
    };
    let namesakes = cx.scopes.reaching_definitions(id, point).unwrap_or_else(|| {
        cx.plan.all().filter(|(_, step)| step.name.value == target.name.value).map(|(id, _)| id).collect()
    });
    let are_all_unsuitable = namesakes.into_iter().all(|other| unsuitability(cx, target.role, other).is_some());
    are_all_unsuitable.then_some(TargetError::Unsuitable(reason))
}

pub fn unsuitability(cx: &CheckContext<'_>, role: TargetRole, id: StepId) -> Option<Unsuitability> {
    let (plan, step) = (cx.plan, &cx.plan[id]);
    match (role, &step.kind) {
        (TargetRole::Entry | TargetRole::From | TargetRole::To | TargetRole::Jump, _) => {
            plan.ancestors(id).last().map(Unsuitability::Nested)
        }
        (TargetRole::Branch(block), _) => {
            (step.parent != Some(block)).then_some(Unsuitability::NotInConditional(block))
        }
        (_, StepKind::Hole(_)) => None,
        (TargetRole::Session(reader), _) if plan.is_in_finally(reader) && !plan.is_in_finally(id) => {
            Some(Unsuitability::BeforeFinally)
        }
        (TargetRole::Session(_), StepKind::Call(call)) if call.votes.is_some() || step.copies.is_some() => {
            Some(Unsuitability::SeveralSessions)
        }
        (TargetRole::Session(reader), StepKind::Call(_)) => plan
            .ancestors(id)
            .find(|&block| plan[block].kind.forks() && !plan.ancestors(reader).any(|around| around == block))
            .map(Unsuitability::SessionEnded),
        (TargetRole::Session(_), _) => Some(Unsuitability::NoSession),
        (TargetRole::Pick(_), StepKind::Each(each))
            if each.worktree.as_ref().is_some_and(|worktree| may_wait_for_pick(cx, id, &worktree.merge)) =>
        {
            None
        }
        (TargetRole::Pick(_), _) => Some(Unsuitability::NoWorktrees),
        (TargetRole::Across(_), StepKind::Each(each)) if matches!(each.over, ItemSource::Copies { .. }) => None,
        (TargetRole::Across(_), _) => Some(Unsuitability::NoCopies),
    }
}

/// A `merge` that is a single unknown word may be a misspelt `pick`.
fn may_wait_for_pick(cx: &CheckContext<'_>, block: StepId, merge: &Merge) -> bool {
    match merge {
        Merge::If(Expr { kind: ExprKind::Select(word), .. }) => {
            cx.scopes.resolve(&word.root.value, Point::Within(block)).is_none()
        }
        merge => matches!(merge, Merge::Pick),
    }
}

/// Describes a use of a step's name outside the block that hides it.
pub fn hidden_step_finding(cx: &CheckContext<'_>, code: Code, name: &Name, id: StepId, point: Point) -> Finding {
    let block = cx.scopes.hidden_by(id, point).unwrap_or(id);
    let unit = if matches!(cx.plan[block].kind, StepKind::UntilQuiet(_)) { "round" } else { "item" };
    Finding::error(code, name.span, format!("`{}` is not visible outside `{}`", name.value, cx.name(block)))
        .label("named here")
        .related(cx.plan[id].name.span, format!("this runs separately for each {unit}"))
}
