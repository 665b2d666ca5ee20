//! Ends a vote as soon as its majority is decided, if the plan reads only `accepted` from it.

use std::collections::BTreeSet;

use planc_vm::majority;

use crate::analysis::PlanAnalysis;
use crate::analysis::flow::always_becomes_latest;
use crate::analysis::reads::{Form, Read};
use crate::analysis::scope::Resolution;
use crate::ir::{Access, ItemSource, Join, LatestReader, Plan, StepId, StepKind};

/// Returns the calls whose voting can end early.
pub(super) fn early_votes(analysis: &PlanAnalysis<'_>, reasons: &mut Vec<String>) -> BTreeSet<StepId> {
    let plan = analysis.plan;
    let mut early = BTreeSet::new();
    // The most recent step could be any vote. `exposed_steps` covers the plan's result.
    let reads_latest = analysis.latest_readers().any(|(_, reader)| match reader {
        LatestReader::TextTest | LatestReader::ContinuedSession | LatestReader::Approval => true,
        LatestReader::Question | LatestReader::Result => false,
    });
    if reads_latest {
        return early;
    }
    let exposed = exposed_steps(analysis);
    for (id, call) in plan.calls().filter(|(_, call)| call.voters() > 2) {
        let may_skip_voters = call.agent.agent.tools.read_only() || plan.rules.skips_writing_voters;
        let is_hidden = may_skip_voters
            && call.save.is_none()
            && plan[id].copies.is_none()
            && containers(plan, id).is_some_and(|steps| steps.iter().all(|step| !exposed[step.index()]));
        if is_hidden {
            let (name, voters) = (&plan.display_name(id).value, call.voters());
            let first = majority(voters);
            reasons
                .push(format!("`{name}` stops at {first} of {voters} votes if they settle it: no single vote is read"));
            early.insert(id);
        }
    }
    early
}

/// Returns, for each step, whether the plan may read more than `accepted` from the tallies in its value.
fn exposed_steps(analysis: &PlanAnalysis<'_>) -> Vec<bool> {
    let plan = analysis.plan;
    let mut exposed = vec![false; plan.steps.len()];
    for read in &analysis.reads {
        let filtered = match read.form {
            Form::Filter { read: outer, .. } if &*read.name.value != "accepted" => source(&analysis.reads[outer]),
            _ => None,
        };
        for step in filtered.into_iter().chain(source(read).filter(|_| !reads_only_accepted(read))) {
            exposed[step.index()] = true;
        }
    }
    if plan.output.is_none() {
        exposed[first_possible_result(plan).map_or(0, StepId::index)..].fill(true);
    }
    exposed
}

/// Returns a step such that no earlier step can be the plan's result, or `None` if any step can be.
fn first_possible_result(plan: &Plan) -> Option<StepId> {
    let may_be_routed = plan.graph.is_some() || plan.steps.iter().any(|step| step.kind.as_ask().is_some());
    let is_certain = |&id: &StepId| always_becomes_latest(plan, id) && !plan[id].kind.properties().asks_person;
    if may_be_routed { None } else { plan.body.iter().copied().rfind(is_certain) }
}

/// Returns the step from whose value a read takes its own. `deps` holds values of its block's items.
fn source(read: &Read<'_>) -> Option<StepId> {
    if let Some(Resolution::Deps(block)) = read.resolution { Some(block) } else { read.producer() }
}

fn reads_only_accepted(read: &Read<'_>) -> bool {
    let first_field =
        read.path.iter().find_map(|access| if let Access::Field(name) = &access.value { Some(&**name) } else { None });
    first_field == Some("accepted")
}

/// Returns a call and the blocks whose values may contain its value.
///
/// Returns `None` if one of those blocks inspects the value or renders it as text.
fn containers(plan: &Plan, call: StepId) -> Option<Vec<StepId>> {
    let mut containers = vec![call];
    let mut inner = call;
    for block in plan.ancestors(call) {
        let kind = &plan[block].kind;
        let is_last = plan.last_with_value(kind.steps()) == Some(inner);
        match kind {
            StepKind::Sequence(_) | StepKind::Loop(_) | StepKind::Each(_) if !is_last => break,
            StepKind::Sequence(_) | StepKind::Loop(_) | StepKind::Conditional(_) => {}
            StepKind::Each(each) if matches!(each.over, ItemSource::List(_)) && each.worktree.is_none() => {}
            StepKind::Parallel(parallel) if parallel.fan.join == Join::List => {}
            StepKind::Each(_) | StepKind::Parallel(_) | StepKind::UntilQuiet(_) | StepKind::Hole(_) => return None,
            // These kinds contain no steps.
            StepKind::Call(_)
            | StepKind::Command(_)
            | StepKind::Ask(_)
            | StepKind::Pick(_)
            | StepKind::Use(_)
            | StepKind::Value(_)
            | StepKind::Break(_)
            | StepKind::Wait(_)
            | StepKind::Write(_)
            | StepKind::Stop(_) => return None,
        }
        containers.push(block);
        inner = block;
    }
    Some(containers)
}
