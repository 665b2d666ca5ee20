//! Gives each use of a plan an identity of its own, so that what one use is given does not reach another's output.

use std::ops::Index;

use crate::Map;
use crate::analysis::{Analysis, PlanAnalysis};
use crate::ir::{Body, StepId};

/// An index into [`Instances`]. The plan that is being compiled is 0.
pub type InstanceId = usize;

pub struct Instance<'a> {
    pub analysis: &'a PlanAnalysis<'a>,
    /// The `use` step that runs this plan.
    pub caller: Option<(InstanceId, StepId)>,
    /// The instance that each `use` step runs.
    pub callees: Map<StepId, InstanceId>,
}

impl Instance<'_> {
    /// Returns whether a loop or a cycle of this plan can run a step again.
    pub fn is_repeated(&self, id: StepId) -> bool {
        let PlanAnalysis { plan, flow, .. } = self.analysis;
        flow.is_in_cycle(flow.node(id)) || plan.enclosing_loop(id).is_some()
    }

    /// Returns whether each of two steps can run after the other.
    pub fn share_cycle(&self, one: StepId, two: StepId) -> bool {
        let PlanAnalysis { plan, flow, .. } = self.analysis;
        let outermost_loop = plan.ancestors(one).filter(|&block| plan[block].kind.body() == Body::Loop).last();
        let (first, second) = (flow.node(one), flow.node(two));
        (flow.is_in_cycle(first) && flow.component(first) == flow.component(second))
            || outermost_loop.is_some_and(|block| plan.contains(block, two))
    }
}

/// The limits on a plan's size count a used plan once for each use, so they bound this list too.
pub struct Instances<'a>(Vec<Instance<'a>>);

impl<'a> Instances<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Self {
        let instance = |analysis, caller| Instance { analysis, caller, callees: Map::default() };
        let mut all = Vec::from_iter(analysis.root().map(|root| instance(root, None)));
        let mut next = 0;
        while let Some(plan) = all.get(next).map(|caller| caller.analysis.plan) {
            for (id, used) in plan.all().filter_map(|(id, step)| Some((id, step.kind.as_use()?.plan?))) {
                let callee = all.len();
                all[next].callees.insert(id, callee);
                all.push(instance(&analysis[used], Some((next, id))));
            }
            next += 1;
        }
        Self(all)
    }

    pub fn iter(&self) -> impl Iterator<Item = (InstanceId, &Instance<'a>)> {
        self.0.iter().enumerate()
    }

    /// Iterates over the `use` steps that lead to an instance, innermost first.
    pub fn callers(&self, id: InstanceId) -> impl Iterator<Item = (InstanceId, StepId)> {
        std::iter::successors(self[id].caller, |&(caller, _)| self[caller].caller)
    }

    /// Returns the number of steps and reads, to which the limits on work are proportional.
    pub fn size(&self) -> usize {
        self.0.iter().map(|instance| instance.analysis.plan.steps.len() + instance.analysis.reads.len()).sum()
    }
}

impl<'a> Index<InstanceId> for Instances<'a> {
    type Output = Instance<'a>;

    fn index(&self, id: InstanceId) -> &Self::Output {
        &self.0[id]
    }
}
