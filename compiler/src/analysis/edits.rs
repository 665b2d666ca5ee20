//! Decides which steps edit the working tree that they start in, which is what `fresh` is about.

use super::compilation::Analysis;
use super::plan::PlanAnalysis;
use super::reads::Moment;
use super::scope::Resolution;
use crate::ir::{CommandLine, Merge, Part, PlanId, StepId, StepKind, Template};

/// Returns whether a step's own call, command or write edits its tree. A merge is not part of that, so this is false
/// for an agent that works in a worktree of its own.
pub(crate) fn edits_directly(analysis: &PlanAnalysis<'_>, id: StepId) -> bool {
    match &analysis.plan[id].kind {
        StepKind::Call(call) => call.agent.agent.tools.changes_files() && !call.agent.agent.isolated,
        StepKind::Command(command) => command.writes.unwrap_or(!matches!(command.line, CommandLine::Tests)),
        StepKind::Write(write) => !is_in_run_dir(analysis, id, &write.path),
        StepKind::Ask(_)
        | StepKind::Pick(_)
        | StepKind::Use(_)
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

/// A path that starts in `RUN_DIR` stays there, because a run refuses one that contains `..`.
fn is_in_run_dir(analysis: &PlanAnalysis<'_>, id: StepId, path: &Template) -> bool {
    let [Part::Placeholder(first), Part::Text(rest), ..] = &path.parts[..] else { return false };
    let resolution =
        first.selector().and_then(|found| analysis.scopes.resolve_name(&found.root, Moment::Start(id).point()));
    resolution == Some(Resolution::RunDir) && rest.value.starts_with('/')
}

/// How a step can come to edit the tree that it starts in.
pub(crate) enum EditSource<'a> {
    /// It does so itself, or by a merge.
    Itself,
    /// It does if one of these steps inside it does.
    Steps(&'a [StepId]),
    /// It does if a step of this plan does.
    Plan(PlanId),
}

pub(crate) fn edit_source<'a>(analysis: &PlanAnalysis<'a>, id: StepId) -> EditSource<'a> {
    let kind = &analysis.plan[id].kind;
    let worktree = kind.as_each().and_then(|each| each.worktree.as_ref());
    let merges = matches!(kind, StepKind::Pick(_))
        || kind.as_call().is_some_and(|call| call.agent.agent.isolated)
        || worktree.is_some_and(|worktree| !matches!(worktree.merge, Merge::Pick));
    match kind.as_use().and_then(|used| used.plan) {
        Some(plan) => EditSource::Plan(plan),
        None if merges || edits_directly(analysis, id) => EditSource::Itself,
        None if worktree.is_some() => EditSource::Steps(&[]),
        None => EditSource::Steps(kind.steps()),
    }
}

/// Returns, for each plan, whether a run of it can edit the tree that it starts in.
pub(crate) fn editing_plans(plans: &Analysis<'_>) -> Vec<bool> {
    fn plan_edits(plans: &Analysis<'_>, id: PlanId, known: &mut [Option<bool>]) -> bool {
        if let Some(edits) = known[id.index()] {
            return edits;
        }
        let analysis = &plans[id];
        let mut pending: Vec<_> = analysis.plan.body.iter().copied().chain(analysis.plan.finally).collect();
        let mut edits = false;
        while let Some(step) = pending.pop().filter(|_| !edits) {
            match edit_source(analysis, step) {
                EditSource::Itself => edits = true,
                EditSource::Steps(inner) => pending.extend(inner),
                EditSource::Plan(used) => edits = plan_edits(plans, used, known),
            }
        }
        *known[id.index()].insert(edits)
    }
    let mut known = vec![None; plans.iter().len()];
    plans.iter().map(|plan| plan_edits(plans, plan.id, &mut known)).collect()
}
