//! The analysis of a single plan.

use std::collections::BTreeSet;

use super::flow::Flow;
use super::outcomes::{Examined, examined_steps};
use super::reads::{Form, Moment, Read, Site, latest_readers, reads, sites};
use super::scope::{Resolution, Scopes};
use super::targets::{References, Target, resolve_targets};
use crate::ir::{Command, Function, LatestReader, Loop, OnExhausted, Plan, PlanId, StepId, TextTest};

/// A plan with its names resolved and its control flow graph built.
pub struct PlanAnalysis<'a> {
    pub id: PlanId,
    pub plan: &'a Plan,
    pub scopes: Scopes<'a>,
    /// Every setting that can read names.
    pub sites: Vec<Site<'a>>,
    /// Every read of a name, in the order of `sites`, with what the name resolves to.
    pub reads: Vec<Read<'a>>,
    /// Every place that names a step for something other than its value.
    pub targets: Vec<Target<'a>>,
    /// The steps that `targets` resolve to, indexed by the step or edge that names them.
    pub references: References<'a>,
    pub flow: Flow<'a>,
    /// The steps that a statement asks about with `fresh`.
    pub watched: BTreeSet<StepId>,
    /// For each step, whether it is a command or a question whose outcome the plan looks at.
    examined: Vec<Examined>,
}

impl<'a> PlanAnalysis<'a> {
    pub(super) fn new(id: PlanId, plan: &'a Plan) -> Self {
        let mut scopes = Scopes::new(plan);
        let sites = sites(plan, &mut scopes);
        let reads = reads(&sites, &scopes);
        let (targets, references) = resolve_targets(plan, &scopes);
        let flow = Flow::new(plan, &references);
        let watched = reads.iter().filter(|read| read.asks_freshness()).filter_map(Read::producer).collect();
        let examined = examined_steps(plan, &scopes, &sites, &reads, &references, &flow);
        Self { id, plan, scopes, sites, reads, targets, references, flow, watched, examined }
    }

    /// Returns the reads in the settings of a step, or with `None` those in the settings of the plan.
    pub fn reads_of(&self, step: Option<StepId>) -> impl Iterator<Item = &Read<'a>> {
        let is_earlier = |read: &Read<'_>| read.moment.step().is_some_and(|own| step.is_none_or(|step| own < step));
        self.reads[self.reads.partition_point(is_earlier)..].iter().take_while(move |read| read.moment.step() == step)
    }

    /// Returns the reads in the `if` of a step that has one.
    pub fn guard_reads(&self, id: StepId) -> &[Read<'a>] {
        let guard = self.sites.partition_point(|site| site.moment.step().is_some_and(|step| step < id));
        let start = self.reads.partition_point(|read| read.site < guard);
        &self.reads[start..self.reads.partition_point(|read| read.site <= guard)]
    }

    /// Returns whether the plan looks at whether this command passed, or at the action that answered this question.
    pub fn examines(&self, id: StepId) -> bool {
        self.examined[id.index()] == Examined::InTime
    }

    /// Returns whether the plan reads the outcome of this command, but can first act as if it had passed.
    pub fn examines_too_late(&self, id: StepId) -> bool {
        self.examined[id.index()] == Examined::TooLate
    }

    /// Returns whether a step fails if its command does not pass.
    pub fn must_pass(&self, id: StepId, command: &Command) -> bool {
        command.required.unwrap_or(self.plan.rules.unexamined_command_must_pass && !self.examines(id))
    }

    /// Returns what follows when a loop has used up its iterations.
    pub fn on_exhausted(&self, block: &Loop) -> OnExhausted {
        let default = if self.plan.rules.exhausted_loop_fails { OnExhausted::Fail } else { OnExhausted::Continue };
        block.on_exhausted.unwrap_or(default)
    }

    /// Returns whether edges or answers can run the top-level steps in another order than they are written in.
    pub fn is_routed(&self) -> bool {
        self.plan.graph.is_some() || !self.references.jumps.is_empty()
    }

    /// Returns the variable of the step that each `errors()` names.
    pub fn steps_with_read_errors(&self) -> impl Iterator<Item = StepId> {
        let reads = self.reads.iter().filter(|read| matches!(read.form, Form::StepName(Function::Errors)));
        reads.filter_map(|read| Some(self.scopes.variable(read.resolution?.step()?)))
    }

    /// Returns the step that a text test reads, if that is the same step on every route.
    pub fn tested_step(&self, test: &TextTest, moment: Moment) -> Option<StepId> {
        match &test.output {
            Some(name) => match self.scopes.resolve(&name.value, moment.point())? {
                Resolution::Step(id) => Some(id),
                _ => None,
            },
            None => self.flow.latest(moment).only_step(),
        }
    }

    /// Returns every moment at which the plan reads the most recent step, with the reason.
    pub fn latest_readers(&self) -> impl Iterator<Item = (Moment, LatestReader)> {
        latest_readers(self.plan, &self.sites)
    }
}
