//! Turns the events of one run into the executions of its steps.

use std::collections::{BTreeMap, BTreeSet};

use planc_runtime::journal::{Finish, State};
use planc_runtime::{Observer, RunEvent, Time, is_failure};
use planc_vm::{Action, Address, Money, Operation, Outcome, Part, Request, Status, Text, Verified};

use super::Payment;
use crate::display::is_plumbing;

/// One visit of a step, for one item or copy, with all of its attempts.
#[derive(Debug, Default)]
pub struct Execution {
    /// The names in its address, followed by the operation if it is one.
    pub step: Address,
    pub is_plumbing: bool,
    /// The model of its last call.
    pub model: Option<Text>,
    pub result: ExecutionResult,
    /// Whether this run executed any attempt, rather than taking it from another run or from the cache.
    pub is_executed: bool,
    pub is_cached: bool,
    /// The attempts after the first that this run executed to their end.
    pub further_attempts: u64,
    /// The time of all attempts, in whichever run they were executed.
    pub millis: u64,
    pub has_calls: bool,
    /// The known cost of all attempts, whichever run paid for them.
    pub cost: Money,
    pub is_unpriced: bool,
    /// What this run paid itself.
    pub paid: Payment,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExecutionResult {
    #[default]
    Unfinished,
    Passed,
    Failed,
    /// The last reply did not match its schema, so the agent may still be asked to correct it.
    Invalid,
}

/// What a run did.
pub struct Executions {
    /// The executions in the order in which they started.
    pub list: Vec<Execution>,
    /// The models with which the run failed, before a resume tried the failed step with another.
    pub replaced_models: BTreeSet<Text>,
}

pub struct Tally {
    program: Verified,
    list: Vec<Execution>,
    /// The latest execution for the address of each first attempt.
    latest: BTreeMap<Address, usize>,
    /// The executions below this index began before the run last failed.
    before_failure: usize,
    /// Each execution that failed the run, with the one by which a resume repeated it.
    repeats: Vec<(usize, usize)>,
}

impl Tally {
    pub fn new(program: Verified) -> Self {
        Self { program, list: Vec::new(), latest: BTreeMap::new(), before_failure: 0, repeats: Vec::new() }
    }

    pub fn finish(mut self, state: State) -> Executions {
        let has_ended = matches!(state, State::Done | State::Failed | State::Blocked);
        for (index, execution) in self.list.iter_mut().enumerate() {
            if execution.result == ExecutionResult::Invalid {
                let is_final = has_ended || index < self.before_failure;
                execution.result = if is_final { ExecutionResult::Failed } else { ExecutionResult::Unfinished };
            }
        }
        let replaced = |&(failed, repeat): &(usize, usize)| {
            let (old, new) = self.list[failed].model.as_ref().zip(self.list[repeat].model.as_ref())?;
            (old != new).then(|| old.clone())
        };
        Executions { replaced_models: self.repeats.iter().filter_map(replaced).collect(), list: self.list }
    }

    fn start(&mut self, request: &Request) {
        let address = request.address.first_attempt();
        if matches!(request.action, Action::Wait(_)) {
            // A step that waits after a failed attempt is about to make another.
            let step = self.latest.get(&address.without_operation()).filter(|&&index| index >= self.before_failure);
            if let Some(&index) = step {
                self.list[index].result = ExecutionResult::Unfinished;
            }
        }
        if let Some(&index) = self.latest.get(&address) {
            let has_failed = matches!(self.list[index].result, ExecutionResult::Failed | ExecutionResult::Invalid);
            // A failure that ended the run stays a failure, whatever a resume makes of the step.
            if !(has_failed && index < self.before_failure) {
                self.list[index].result = ExecutionResult::Unfinished;
                return;
            }
            self.repeats.push((index, self.list.len()));
        }
        let (step, is_plumbing) = (step_of(&address, request.action.operation()), is_plumbing(&self.program, request));
        self.latest.insert(address, self.list.len());
        self.list.push(Execution { step, is_plumbing, ..Execution::default() });
    }
}

fn step_of(address: &Address, operation: Option<Operation>) -> Address {
    address.checked_step().as_ref().unwrap_or(address).path().join(operation.map(Part::Operation))
}

impl Execution {
    fn add(&mut self, request: &Request, finish: &Finish) {
        let is_cached = finish.usage.cached > 0;
        let is_executed = finish.reused.is_none() && !is_cached;
        let is_further_attempt = request.address != request.address.first_attempt();
        self.is_cached |= is_cached;
        self.is_executed |= is_executed;
        self.further_attempts += u64::from(is_executed && is_further_attempt && finish.is_final());
        self.millis = self.millis.saturating_add(finish.millis);
        self.result = match &finish.outcome {
            _ if !finish.is_final() => ExecutionResult::Unfinished,
            outcome if !is_failure(request, outcome) => ExecutionResult::Passed,
            Outcome::Reply(_) => ExecutionResult::Invalid,
            _ => ExecutionResult::Failed,
        };
        if !matches!(request.action, Action::Call(_)) {
            return;
        }
        self.has_calls = true;
        if let Some(call) = &finish.call {
            self.model = Some(call.model.clone().unwrap_or_else(|| format!("default of {}", call.backend).into()));
        }
        self.cost = self.cost + finish.usage.cost.unwrap_or_default();
        self.is_unpriced |= finish.usage.cost.is_none();
        if is_executed {
            self.paid += Payment::of_call(finish.usage.cost);
        }
    }
}

impl Observer for Tally {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        match event {
            RunEvent::Started(request) => self.start(request),
            RunEvent::Finished(request, finish) => {
                if let Some(&index) = self.latest.get(&request.address.first_attempt()) {
                    self.list[index].add(request, finish);
                }
            }
            RunEvent::Ended(end) if end.status == Status::Failed => self.before_failure = self.list.len(),
            _ => {}
        }
    }
}
