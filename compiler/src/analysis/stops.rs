//! Finds the top-level steps that can end the run, either by themselves or through a plan that they use.

use super::plan::PlanAnalysis;
use crate::ir::{Body, Use};

/// Returns, for each plan and each of its nodes, whether the node can end the run.
///
/// A step or a plan that could not be read counts as able to, so that it causes no second finding.
pub(super) fn stopping_nodes(plans: &[PlanAnalysis<'_>]) -> Vec<Vec<bool>> {
    let mut pending = Vec::new();
    // For each plan, this lists the nodes that use it.
    let mut users = vec![Vec::new(); plans.len()];
    for PlanAnalysis { id: plan_id, plan, flow, .. } in plans {
        for (id, step) in plan.all().filter(|&(id, _)| !plan.is_in_finally(id)) {
            let node = (*plan_id, flow.node(id));
            let stops_by_itself = step.parent.is_none() && flow.exits(id).stops;
            match step.kind.as_use() {
                Some(Use { plan: Some(used), .. }) => users[used.index()].push(node),
                Some(Use { plan: None, .. }) => pending.push(node),
                None if stops_by_itself || step.kind.body() == Body::Unknown => pending.push(node),
                None => {}
            }
        }
    }
    let mut stops: Vec<_> = plans.iter().map(|analysis| vec![false; analysis.plan.body.len()]).collect();
    while let Some((plan, node)) = pending.pop() {
        stops[plan.index()][node] = true;
        pending.append(&mut users[plan.index()]);
    }
    stops
}
