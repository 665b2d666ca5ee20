//! The context of the checks that ask the prover which values a condition can have on each route.

use std::collections::BTreeMap;

use planc_vm::Agent;

use super::decisions::{Decision, decisions};
use super::runs::{Effort, Runs};
use crate::analysis::Analysis;
use crate::analysis::types::Types;
use crate::codegen::marks::Routes;
use crate::ir::{PlanId, Span, Step, StepId};
use crate::{Sources, built_in_agent};

/// The most steps that a compilation may have for these checks. A used plan counts again for each plan around it.
const MAX_STEPS: usize = 2_000;

/// A view of all plans of a compilation whose code can be generated.
pub struct ValueContext<'a> {
    pub analysis: &'a Analysis<'a>,
    pub decisions: Vec<Decision<'a>>,
    sources: &'a Sources,
    /// Whether each plan [is tested](Self::is_tested).
    tested: Vec<bool>,
}

impl<'a> ValueContext<'a> {
    /// Returns `None` if the plans are too large, or if all are tested. `reported` has the spans of the findings so far.
    /// A condition that contains one is left out, since its mistake is known.
    pub fn new(
        analysis: &'a Analysis<'a>,
        types: &Types<'_>,
        sources: &'a Sources,
        mut reported: Vec<Span>,
    ) -> Option<Self> {
        let mut sizes = BTreeMap::new();
        let size = analysis.iter().map(|plan| inlined_size(analysis, plan.id, &mut sizes));
        if size.fold(0, usize::saturating_add) > MAX_STEPS {
            return None;
        }
        let tested = Vec::from_iter(analysis.iter().map(|plan| is_as_shipped(analysis, sources, plan.id)));
        if tested[PlanId::ROOT.index()] {
            return None;
        }
        reported.sort_unstable();
        let mut decisions = decisions(analysis, types);
        decisions.retain(|decision| {
            let next = reported.get(reported.partition_point(|span| span.start < decision.span.start));
            next.is_none_or(|span| span.start >= decision.span.end)
        });
        Some(Self { analysis, decisions, sources, tested })
    }

    /// Returns whether the tests of planc show that a plan, taken by itself, gets none of these warnings.
    pub fn is_tested(&self, plan: PlanId) -> bool {
        self.tested[plan.index()]
    }

    /// Returns whether the root uses just one plan, which is tested and runs once, with nothing beside it.
    pub fn runs_one_tested_plan(&self) -> bool {
        let root = &self.analysis[PlanId::ROOT];
        let mut uses = root.plan.steps.iter().filter_map(|step| Some((step.parent, step.kind.as_use()?.plan?)));
        matches!((uses.next(), uses.next()), (Some((None, used)), None) if self.is_tested(used) && !root.is_routed())
    }

    /// Generates the code of a plan for the prover. A check does this only once it has a question.
    pub fn runs(&self, root: PlanId, routes: Routes) -> Option<Runs> {
        Runs::new(self.analysis, self.sources, root, routes, Effort::WARNINGS)
    }

    pub fn step(&self, (plan, id): (PlanId, StepId)) -> &'a Step {
        &self.analysis[plan].plan[id]
    }

    pub fn name(&self, (plan, id): (PlanId, StepId)) -> &'a str {
        &self.analysis[plan].plan.display_name(id).value
    }

    pub fn text(&self, span: Span) -> Option<&'a str> {
        self.sources.text(span)
    }

    /// Iterates over the steps of all plans.
    pub fn steps(&self) -> impl Iterator<Item = (PlanId, StepId)> {
        self.analysis.iter().flat_map(|plan| plan.plan.all().map(|(id, _)| (plan.id, id)))
    }
}

/// Returns whether a plan and all that it uses are built in, and their agents can edit just what the built-in ones can.
fn is_as_shipped(analysis: &Analysis<'_>, sources: &Sources, id: PlanId) -> bool {
    let plan = analysis[id].plan;
    let effect = |agent: &Agent| (agent.known_to_write(), agent.tools.read_only(), agent.isolated);
    let is_usual = |agent: &Agent| built_in_agent(&agent.name).is_none_or(|usual| effect(&usual) == effect(agent));
    let mut used = plan.steps.iter().filter_map(|step| step.kind.as_use()?.plan);
    sources.at(plan.span.start).is_some_and(|(_, source)| source.is_built_in())
        && plan.calls().all(|(_, call)| is_usual(&call.agent.agent))
        && used.all(|used| is_as_shipped(analysis, sources, used))
}

fn inlined_size(analysis: &Analysis<'_>, id: PlanId, known: &mut BTreeMap<PlanId, usize>) -> usize {
    if let Some(&size) = known.get(&id) {
        return size;
    }
    let steps = &analysis[id].plan.steps;
    if steps.len() > MAX_STEPS {
        return steps.len();
    }
    let used = steps.iter().filter_map(|step| step.kind.as_use()?.plan);
    let size = used.map(|used| inlined_size(analysis, used, known)).fold(steps.len(), usize::saturating_add);
    *known.entry(id).or_insert(size)
}
