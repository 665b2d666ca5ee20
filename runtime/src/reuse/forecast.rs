//! Predicts what a fork will reuse and what it will run again, before anything is spent.

use std::collections::VecDeque;
use std::sync::Arc;

use planc_vm::{Action, Address, Effect, Event, Limits, Machine, Outcome, Request, StepError, Text, Usage, Verified};
use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::RerunReason;
use super::matcher::{Reuse, Reused};
use crate::journal::Finish;
use crate::{CheckedInput, Observer, RunEvent, Time};

/// The number of outcomes that a forecast may generate for new steps before it gives up.
const MAX_GUESSES: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReuseDecision {
    Reused,
    /// The request follows one that runs again, so it is reused only if it turns out the same.
    ReusedIfSame,
    Runs(RerunReason),
    /// The new plan does not reach the request.
    Unreached,
}

/// The decision about each of the parent's outcomes, and about the first requests that have none.
#[derive(Debug, Default)]
pub struct Forecast {
    pub decisions: Vec<(Address, ReuseDecision)>,
    /// The parent's writers whose outcomes are dropped, although their changes are still in the files.
    pub dropped_writers: Vec<Address>,
    /// The label of the item of each request that the new plan reaches.
    pub labels: FxHashMap<Address, Text>,
}

impl Forecast {
    pub(super) fn addresses(&self, is_wanted: fn(&ReuseDecision) -> bool) -> impl Iterator<Item = &Address> {
        self.decisions.iter().filter(move |(_, decision)| is_wanted(decision)).map(|(address, _)| address)
    }
}

struct DryRun {
    reuse: Reuse,
    machine: Machine,
    limits: Limits,
    forecast: Forecast,
    /// The requests that a real run would execute.
    real: VecDeque<Arc<Request>>,
    /// Whether everything so far is certain to happen.
    certain: bool,
}

impl Reuse {
    /// Returns the successful writers that a forecast may reuse.
    pub(crate) fn reused_writers<'f>(&self, forecast: &'f Forecast) -> impl Iterator<Item = &'f Address> {
        let reused = forecast.addresses(|it| matches!(it, ReuseDecision::Reused | ReuseDecision::ReusedIfSame));
        reused.filter(|address| self.old.get(address).is_some_and(|it| it.role.can_write() && !it.failed))
    }

    /// Runs a program without executing anything.
    ///
    /// A request that would run again is assumed to have its earlier outcome. `guess` supplies all other outcomes.
    pub(crate) fn forecast(
        &self,
        program: &Verified,
        input: &CheckedInput,
        limits: Limits,
        guess: impl FnMut(&Request) -> Outcome,
    ) -> Result<Forecast, StepError> {
        // A limit only delays requests. It does not change which of them are reused.
        let limits = Limits { max_agents: u64::MAX, max_cost: None, ..limits };
        let mut dry_run = DryRun {
            reuse: self.clone(),
            machine: Machine::new(program.clone()).without_finally(),
            limits,
            forecast: Forecast::default(),
            real: VecDeque::new(),
            certain: true,
        };
        dry_run.step(input.start_event(limits))?;
        dry_run.play(guess)?;
        let DryRun { mut forecast, reuse, .. } = dry_run;
        let reached: FxHashSet<_> = forecast.decisions.iter().map(|(address, _)| address.clone()).collect();
        let unreached =
            self.old.finished().filter(|(index, old)| !reuse.taken[*index] && !reached.contains(&old.address));
        forecast.decisions.extend(unreached.map(|(_, old)| (old.address.clone(), ReuseDecision::Unreached)));
        forecast.dropped_writers = reuse.dropped_writers().cloned().collect();
        Ok(forecast)
    }
}

impl DryRun {
    fn play(&mut self, mut guess: impl FnMut(&Request) -> Outcome) -> Result<(), StepError> {
        let mut guesses = 0;
        while guesses < MAX_GUESSES {
            if let Some(Reused { request, finish, .. }) = self.reuse.take(Time::default()) {
                let decision = if self.certain { ReuseDecision::Reused } else { ReuseDecision::ReusedIfSame };
                self.forecast.decisions.push((request.address.clone(), decision));
                self.finish(&request, finish)?;
            } else if let Some(request) = self.real.pop_front() {
                // Opening a worktree has only one outcome.
                self.certain &= request.action == Action::Open;
                if !self.repeat_earlier_outcome(&request)? {
                    guesses += 1;
                    self.assume(&request, guess(&request))?;
                }
            } else if let Some((request, reason)) = self.reuse.release_held() {
                self.runs(request, reason);
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Gives a request the outcome that its address had in the parent. Returns false if there is no usable one.
    fn repeat_earlier_outcome(&mut self, request: &Arc<Request>) -> Result<bool, StepError> {
        let earlier = self.reuse.old.get(&request.address).filter(|entry| !entry.failed);
        let Some(earlier) = earlier.and_then(|entry| entry.finish.as_ref()) else { return Ok(false) };
        match self.assume(request, earlier.outcome.clone()) {
            Ok(()) => Ok(true),
            // The edit may have changed the kind of the step, such as from a call to a command.
            Err(StepError::WrongOutcome(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn runs(&mut self, request: Arc<Request>, reason: RerunReason) {
        // A request that comes after a guess is uncertain, so it is listed only if it discards an earlier outcome.
        if self.certain || reason != RerunReason::New {
            self.forecast.decisions.push((request.address.clone(), ReuseDecision::Runs(reason)));
        }
        self.real.push_back(request);
    }

    fn assume(&mut self, request: &Arc<Request>, outcome: Outcome) -> Result<(), StepError> {
        self.finish(request, Finish::new(Time::default(), request, outcome, Usage::default()))
    }

    fn finish(&mut self, request: &Arc<Request>, finish: Finish) -> Result<(), StepError> {
        let effects = self.machine.step_without_journal(finish.clone().into())?;
        self.reuse.on_event(finish.at, RunEvent::Finished(request, &finish));
        self.apply(effects)
    }

    fn step(&mut self, event: Event) -> Result<(), StepError> {
        let effects = self.machine.step_without_journal(event)?;
        self.apply(effects)
    }

    fn apply(&mut self, effects: Vec<Effect>) -> Result<(), StepError> {
        for effect in effects {
            match effect {
                Effect::Request(request) => {
                    self.forecast.labels.extend(request.label.clone().map(|label| (request.address.clone(), label)));
                    self.reuse.on_event(Time::default(), RunEvent::Started(&request));
                    if let Err(reason) = self.reuse.offer(&request, &self.machine) {
                        self.runs(request, reason);
                    }
                }
                Effect::End(_) if self.machine.repeats_failure() => self.step(Event::Resume { limits: self.limits })?,
                Effect::Notice(notice) => self.reuse.on_event(Time::default(), RunEvent::Notice(&notice)),
                Effect::End(_) => {}
            }
        }
        Ok(())
    }
}
