//! Determines "the most recent step", which text tests, continued sessions, approvals and a plan's result read.
//!
//! [`becomes_latest`] is the rule that code generation follows, and [`Flow::latest`] is its static approximation.
//! Both derive from the [`LatestEffect`] of each kind of step.

use super::graph::{Flow, Node};
use crate::analysis::reads::Moment;
use crate::ir::{Body, LatestEffect, Plan, StepId, StepKind};

/// The number of steps that a search looks back at. It keeps a long sequence of skippable steps linear.
const MAX_LOOKBACK: usize = 32;

/// Returns whether a step's own value becomes the most recent value when the step succeeds.
pub fn becomes_latest(plan: &Plan, id: StepId) -> bool {
    match plan[id].kind.properties().latest {
        LatestEffect::Replaces => true,
        // In a graph, a top-level block is one node, and the next node sees the value of that node.
        LatestEffect::FromBody => plan.graph.is_some() && plan[id].parent.is_none(),
        LatestEffect::Keeps => false,
    }
}

/// Returns whether a step is the most recent step whenever control has passed it.
pub fn always_becomes_latest(plan: &Plan, id: StepId) -> bool {
    plan[id].guard.is_none() && becomes_latest(plan, id)
}

/// The steps that can be the most recent step at some moment. A block stands for the steps inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latest {
    pub steps: Vec<StepId>,
    /// Whether it is possible that no step has run yet.
    pub may_be_none: bool,
    /// Whether the search gave up, so that `steps` may be incomplete.
    pub is_incomplete: bool,
    visited: usize,
}

impl Latest {
    /// Returns the step if it is the only candidate.
    pub fn only_step(&self) -> Option<StepId> {
        match self.steps[..] {
            [only] if !self.is_incomplete => Some(only),
            _ => None,
        }
    }
}

impl Flow<'_> {
    pub fn latest(&self, moment: Moment) -> Latest {
        let mut latest = Latest::default();
        match moment {
            Moment::Edge(edge) => latest.steps.extend(self.edge_start(edge).and_then(|node| self.step(node))),
            Moment::Output | Moment::Ensures => self.search_before_node(self.end(), &mut latest),
            Moment::Start(id) | Moment::Item(id) | Moment::Setup(id) => self.search_before_step(id, &mut latest),
            Moment::Finish(block) => {
                if !self.search_sequence(self.plan[block].kind.steps(), None, &mut latest) {
                    self.search_before_step(block, &mut latest);
                }
            }
        }
        latest
    }

    fn search_before_step(&self, id: StepId, latest: &mut Latest) {
        // Any step may be the last before `finally`, so it starts without a most recent step.
        if self.plan.finally == Some(id) {
            latest.may_be_none = true;
            return;
        }
        let Some(block) = self.plan[id].parent else { return self.search_before_node(self.node(id), latest) };
        let kind = &self.plan[block].kind;
        let (earlier, later) = kind.steps().split_at(kind.steps().partition_point(|&step| step < id));
        if kind.body() != Body::Concurrent && self.search_sequence(earlier, Some(id), latest) {
            return;
        }
        if kind.body() == Body::Loop {
            self.search_sequence(later, None, latest);
        }
        self.search_before_step(block, latest);
    }

    fn search_before_node(&self, node: Node, latest: &mut Latest) {
        let mut pending = vec![node];
        let mut seen = Vec::new();
        while let Some(node) = pending.pop() {
            latest.may_be_none |= Some(node) == self.entry();
            latest.is_incomplete |= !self.is_complete();
            for from in self.links_to(node).map(|link| link.from) {
                if latest.visited > MAX_LOOKBACK {
                    latest.is_incomplete = true;
                    return;
                }
                if !seen.contains(&from) {
                    seen.push(from);
                    if !self.search_sequence(&self.plan.body[from..=from], None, latest) {
                        pending.push(from);
                    }
                }
            }
        }
    }

    /// Adds the candidates in a sequence that runs before `next`, from its end. Returns whether the search is over,
    /// because one of them is certain to have run or because the limit is reached.
    fn search_sequence(&self, steps: &[StepId], next: Option<StepId>, latest: &mut Latest) -> bool {
        steps.iter().rev().any(|&id| {
            latest.visited += 1;
            let is_exhausted = latest.visited > MAX_LOOKBACK;
            latest.is_incomplete |= is_exhausted;
            let step = &self.plan[id];
            let branches = self.branches(id);
            let next_branches = next.map_or(branches, |next| self.branches(next));
            if step.kind.properties().latest == LatestEffect::Keeps || !branches.overlap(next_branches) {
                return is_exhausted;
            }
            latest.steps.push(id);
            is_exhausted || (step.guard.is_none() && branches.cover(next_branches) && !has_empty_branch(&step.kind))
        })
    }
}

fn has_empty_branch(kind: &StepKind) -> bool {
    let StepKind::Conditional(block) = kind else { return false };
    block.on_match.is_empty() || block.on_no_match.is_empty()
}
