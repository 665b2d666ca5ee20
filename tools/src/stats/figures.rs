//! Adds up runs and the executions of their steps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use planc_runtime::journal::State;
use planc_runtime::{Replay, RunId, plan_file};
use planc_vm::{Address, Text};

use super::tally::{Execution, ExecutionResult, Executions};
use super::{Grouping, Payment, Samples, version};

/// The figures of one plan.
#[derive(Debug)]
pub struct PlanStats {
    pub name: Text,
    /// The alternatives in the order of their first runs. Without a [`Grouping`] there is one.
    pub groups: Vec<Group>,
    group_indices: BTreeMap<Option<Text>, usize>,
    /// The position of each step in the order in which the steps first ran.
    step_order: BTreeMap<Address, usize>,
}

/// The runs of one version or one model, or else all runs of a plan.
#[derive(Debug, Default)]
pub struct Group {
    /// The version or the model. Runs that called no model have none.
    pub name: Option<Text>,
    pub latest_run: Option<RunId>,
    /// The file of the plan in the newest run.
    pub file: PathBuf,
    pub done: u64,
    pub failed: u64,
    pub blocked: u64,
    /// The runs that are running, waiting, stopped or interrupted.
    pub unfinished: u64,
    /// The execution time of each run that is done and took nothing from another run or from the cache.
    pub millis: Samples,
    /// The cost of each run that is done and took nothing from the cache. It includes what a fork reused.
    pub costs: Samples,
    pub paid: Payment,
    steps: BTreeMap<usize, StepStats>,
}

/// The executions of one step.
#[derive(Debug, Default)]
pub struct StepStats {
    pub step: Address,
    is_plumbing: bool,
    pub has_calls: bool,
    /// The executions that have finished, without those that were reused or cached.
    pub ran: u64,
    pub failed: u64,
    pub asked_again: u64,
    pub reused: u64,
    pub cached: u64,
    pub unfinished: u64,
    pub millis: Samples,
    pub costs: Samples,
    pub paid: Payment,
}

impl PlanStats {
    pub(super) fn new(name: Text) -> Self {
        Self { name, groups: Vec::new(), group_indices: BTreeMap::new(), step_order: BTreeMap::new() }
    }

    /// Adds a run. When runs are grouped by model, a run counts for each model that it called. With one group for each
    /// set of models, a run that failed early would be in another group than those that called further models.
    pub(super) fn add(&mut self, replay: &Replay, state: State, executions: &Executions, by: Option<Grouping>) {
        let mut names: BTreeSet<_> = match by {
            None => BTreeSet::new(),
            Some(Grouping::Version) => [Some(version(&replay.header().bundle))].into(),
            Some(Grouping::Model) => {
                let calls = executions.list.iter().filter(|execution| execution.model.is_some());
                let has_executed_call = calls.clone().any(|call| call.is_executed);
                calls.filter(|call| call.is_executed || !has_executed_call).map(|call| call.model.clone()).collect()
            }
        };
        if names.is_empty() {
            names.insert(None);
        }
        let by_model = by == Some(Grouping::Model);
        for name in &names {
            let is_replaced = by_model && name.as_ref().is_some_and(|name| executions.replaced_models.contains(name));
            self.group(name).add_run(replay, if is_replaced { State::Failed } else { state });
        }
        for execution in &executions.list {
            let next = self.step_order.len();
            let position = *self.step_order.entry(execution.step.clone()).or_insert(next);
            if by_model && execution.model.is_some() {
                let group = self.group(&execution.model);
                // A model may appear only in what a fork reused, and then has no run of its own.
                if group.runs() == 0 {
                    group.file = plan_file(replay.header());
                }
                group.add_execution(position, execution);
            } else {
                for name in &names {
                    self.group(name).add_execution(position, execution);
                }
            }
        }
    }

    fn group(&mut self, name: &Option<Text>) -> &mut Group {
        let index = *self.group_indices.entry(name.clone()).or_insert_with(|| {
            self.groups.push(Group { name: name.clone(), ..Group::default() });
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }

    /// Returns the figures of each step for each alternative, with those of one step next to each other.
    pub fn steps(&self) -> Vec<(&Group, &StepStats)> {
        let mut rows = Vec::new();
        for group in &self.groups {
            rows.extend(group.shown_steps().map(|(position, step)| (position, (group, step))));
        }
        rows.sort_by_key(|(position, _)| *position);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

impl Group {
    pub fn runs(&self) -> u64 {
        self.ended() + self.unfinished
    }

    pub fn ended(&self) -> u64 {
        self.done + self.failed + self.blocked
    }

    /// Returns the share of the ended runs that are done.
    pub fn done_share(&self) -> Option<f64> {
        (self.ended() > 0).then(|| self.done as f64 / self.ended() as f64)
    }

    fn add_run(&mut self, replay: &Replay, state: State) {
        self.latest_run = Some(replay.header().id.clone());
        self.file = plan_file(replay.header());
        match state {
            State::Done => self.done += 1,
            State::Failed => self.failed += 1,
            State::Blocked => self.blocked += 1,
            State::Running | State::Waiting | State::Stopped | State::Interrupted | State::Damaged => {
                self.unfinished += 1
            }
        }
        // A run that ended early, or that the cache answered, would make its alternative look quick and cheap.
        let totals = replay.machine.totals();
        if state == State::Done && totals.usage.cached == 0 {
            self.costs.add((totals.unpriced == 0).then(|| totals.usage.cost.unwrap_or_default().0));
            if totals.usage.reused.is_none() {
                self.millis.add(replay.elapsed().as_millis().try_into().ok());
            }
        }
    }

    fn add_execution(&mut self, position: usize, execution: &Execution) {
        self.paid += execution.paid;
        let new = || StepStats { step: execution.step.clone(), is_plumbing: true, ..StepStats::default() };
        self.steps.entry(position).or_insert_with(new).add(execution);
    }

    /// Returns the steps with their positions. The work that planc does for a plan is left out unless it failed.
    pub(super) fn shown_steps(&self) -> impl Iterator<Item = (usize, &StepStats)> {
        let steps = self.steps.iter().map(|(position, step)| (*position, step));
        steps.filter(|(_, step)| !step.is_plumbing || step.failed > 0)
    }
}

impl StepStats {
    fn add(&mut self, execution: &Execution) {
        self.is_plumbing &= execution.is_plumbing;
        self.has_calls |= execution.has_calls;
        self.asked_again += execution.further_attempts;
        self.paid += execution.paid;
        match execution {
            Execution { result: ExecutionResult::Unfinished, .. } => self.unfinished += 1,
            Execution { is_executed: false, is_cached: true, .. } => self.cached += 1,
            Execution { is_executed: false, .. } => self.reused += 1,
            Execution { result, millis, cost, is_unpriced, has_calls, .. } => {
                self.ran += 1;
                self.failed += u64::from(*result == ExecutionResult::Failed);
                self.millis.add(Some(*millis));
                if *has_calls {
                    self.costs.add((!is_unpriced).then_some(cost.0));
                }
            }
        }
    }
}
