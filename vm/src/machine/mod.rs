//! The machine, which turns events into effects.
//!
//! This file holds the state of a run and handles events. The methods of [`Machine`] continue in these files:
//!
//! 1. `execute` dispatches instructions. It runs the fibers of `fiber`, which end as `ending` describes.
//! 2. `request` builds requests, and `outcome` delivers their results. In between, a request belongs to the
//!    `scheduler`, which asks `budget` what a call may spend.
//! 3. `fork` starts and joins child fibers, and keeps its counts in `fork_state`. `items` labels and retries the
//!    children that run over a list, and `dependencies` orders them.
//! 4. `absorb` records in a `failure_log` the failures that the run continues after.
//!
//! The other files each serve one feature, and can be skipped on a first reading.

mod absorb;
mod budget;
mod context_blocks;
mod debugger;
mod dependencies;
mod ending;
mod execute;
mod failure_log;
mod fiber;
mod fork;
mod fork_state;
mod items;
mod outcome;
mod request;
mod scheduler;
mod session;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

pub use self::debugger::{Debugger, Frame};
use self::ending::Ending;
use self::fiber::{Fiber, Fibers};
use self::scheduler::Scheduler;
use crate::fuel::Fuel;
use crate::ids::FiberId;
use crate::pattern::PatternCache;
use crate::reply::rows_outcome;
use crate::{
    Action, Address, CauseKind, Effect, End, Event, Halt, Limits, Outcome, Request, Slot, Status, Totals, Usage, Value,
    Verified,
};

/// One run of a program. The same events always give the same effects.
#[derive(Clone, Debug)]
pub struct Machine {
    program: Verified,
    state: State,
    fibers: Fibers,
    /// The fibers that can run, in the order in which they will.
    ready: VecDeque<FiberId>,
    /// A stack of the fibers whose fork has a child to start. The newest fork is served first, so that work that has
    /// begun is finished before more is begun.
    spawning: Vec<FiberId>,
    /// The fibers that wait at a fork because its children would exceed `max_agents`.
    over_limit: Vec<FiberId>,
    scheduler: Scheduler,
    /// Whether the fibers are paused until a request for to-do rows has its outcome.
    awaits_rows: bool,
    /// Whether any call has had a usable reply.
    has_reply: bool,
    /// The number of attempts at each address before the first usable reply. A run that starts over continues from
    /// these numbers, so that it uses no address twice.
    early_attempts: BTreeMap<Address, u64>,
    discarded_tries: BTreeSet<Address>,
    fuel: Fuel,
    patterns: PatternCache,
    /// The effects of the current event so far.
    effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
enum State {
    New,
    Running,
    /// The run has halted or waits for an answer.
    Paused,
    /// The root fiber has ended.
    Ended(Ending),
}

/// The machine rejected an event because it does not fit the run so far. The run is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StepError {
    #[error("the run has already started")]
    AlreadyStarted,
    #[error("the run has not started")]
    NotStarted,
    #[error("`{0}` has not been requested")]
    NotRequested(Address),
    #[error("the outcome is of the wrong kind for the request `{0}`")]
    WrongOutcome(Address),
}

impl Machine {
    pub fn new(program: Verified) -> Self {
        let scheduler = Scheduler::new(program.reserves_cost);
        Self {
            program,
            state: State::New,
            fibers: Fibers::default(),
            ready: VecDeque::new(),
            spawning: Vec::new(),
            over_limit: Vec::new(),
            scheduler,
            awaits_rows: false,
            has_reply: false,
            early_attempts: BTreeMap::new(),
            discarded_tries: BTreeSet::new(),
            fuel: Fuel::full(),
            patterns: PatternCache::default(),
            effects: Vec::new(),
        }
    }

    /// Handles one event, and runs until nothing more can happen without another.
    pub fn step(&mut self, event: Event) -> Result<Vec<Effect>, StepError> {
        self.handle(event, &mut ())
    }

    fn handle(&mut self, event: Event, debugger: &mut impl Debugger) -> Result<Vec<Effect>, StepError> {
        self.fuel = Fuel::full();
        match (event, &self.state) {
            (Event::Start { input, args, limits }, State::New) => self.start(input.into(), args, limits),
            (Event::Start { .. }, _) => return Err(StepError::AlreadyStarted),
            (_, State::New) => return Err(StepError::NotStarted),
            (Event::Outcome { address, outcome, usage }, _) => self.receive(address, outcome, usage)?,
            (Event::Halt(halt), State::Running) => self.scheduler.halt(halt),
            (Event::Halt(_), _) => return Ok(Vec::new()),
            (Event::Resume { limits }, _) => self.resume(limits),
        }
        self.run_until_idle(debugger);
        Ok(std::mem::take(&mut self.effects))
    }

    /// Does the same as [`Machine::step`], but answers each [`Action::Rows`] itself and leaves it out of the effects.
    /// This is for drivers that keep no journal.
    pub fn step_without_journal(&mut self, event: Event) -> Result<Vec<Effect>, StepError> {
        self.step_with_debugger(event, &mut ())
    }

    /// Does the same as [`Machine::step_without_journal`], and shows each instruction to a debugger first.
    pub fn step_with_debugger(&mut self, event: Event, debugger: &mut impl Debugger) -> Result<Vec<Effect>, StepError> {
        let mut effects = Vec::new();
        let mut next = Some(event);
        while let Some(event) = next.take() {
            for effect in self.handle(event, debugger)? {
                if let Effect::Request(request) = &effect
                    && let Some(outcome) = rows_outcome(request)
                {
                    next = Some(Event::Outcome { address: request.address.clone(), outcome, usage: Usage::default() });
                } else {
                    effects.push(effect);
                }
            }
        }
        Ok(effects)
    }

    pub fn program(&self) -> &Verified {
        &self.program
    }

    /// Returns the request at this address if it is waiting for its outcome.
    pub fn request(&self, address: &Address) -> Option<&Arc<Request>> {
        self.scheduler.request(address)
    }

    /// Returns all requests that are waiting for their outcome, ordered by address.
    pub fn requests(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.scheduler.requests()
    }

    /// Returns the reason if the run has stopped starting requests.
    pub fn halted(&self) -> Option<&Halt> {
        self.scheduler.halted()
    }

    pub fn totals(&self) -> Totals {
        self.scheduler.totals
    }

    fn start(&mut self, input: Value, args: Value, limits: Limits) {
        self.spawn_root(input, args);
        self.scheduler.resume(limits);
        self.state = State::Running;
    }

    fn spawn_root(&mut self, input: Value, args: Value) {
        let mut root = Fiber::default();
        root.slots.extend([(Slot::INPUT, input), (Slot::ARGS, args)]);
        self.fibers = Fibers::default();
        self.ready.push_back(self.fibers.add(root));
    }

    fn receive(&mut self, address: Address, outcome: Outcome, usage: Usage) -> Result<(), StepError> {
        let Some(request) = self.scheduler.request(&address) else { return Err(StepError::NotRequested(address)) };
        if !outcome.answers(&request.action) {
            return Err(StepError::WrongOutcome(address));
        }
        self.awaits_rows &= !matches!(request.action, Action::Rows { .. });
        if let Some((fiber, request)) = self.scheduler.complete(&address, &outcome, usage) {
            self.deliver(fiber, &request, outcome);
        }
        Ok(())
    }

    fn resume(&mut self, limits: Limits) {
        match &self.state {
            State::Ended(ending) if ending.status != Status::Failed => return,
            State::Ended(_) if self.every_call_failed() => {
                self.spawn_root(self.load(FiberId::ROOT, Slot::INPUT), self.load(FiberId::ROOT, Slot::ARGS));
            }
            State::Ended(_) => self.retry_fiber(FiberId::ROOT),
            State::New | State::Running | State::Paused => {}
        }
        self.awaits_rows = false;
        self.ready.extend(self.over_limit.drain(..));
        self.scheduler.resume(limits);
        self.state = State::Running;
    }

    /// Runs every ready fiber, and starts new ones only while the scheduler has capacity. A fork over a long list
    /// therefore keeps only a few fibers alive at a time.
    fn run_until_idle(&mut self, debugger: &mut impl Debugger) {
        let program = self.program.clone();
        loop {
            while !self.awaits_rows
                && let Some(fiber) = self.ready.pop_front()
            {
                self.run_fiber(&program, fiber, debugger);
            }
            if self.awaits_rows {
                return;
            }
            if !(self.scheduler.has_capacity() && self.spawn_next(&program)) {
                break;
            }
        }
        self.scheduler.dispatch(&mut self.effects);
        if self.scheduler.requests().next().is_none() {
            self.emit_end();
        }
    }

    fn emit_end(&mut self) {
        let Ending { status, output, cause } = match &self.state {
            State::Ended(ending) => ending.clone(),
            _ => {
                self.state = State::Paused;
                Ending { status: self.scheduler.paused_status(), output: Value::Null, cause: None }
            }
        };
        let (totals, absorbed) = (self.scheduler.totals, self.absorbed());
        self.effects.push(Effect::End(End { status, output, cause, totals, absorbed }));
    }

    fn on_root_returned(&mut self, output: Value) {
        if self.every_call_failed() {
            let message = format!("every call failed, {} in all", self.scheduler.totals.failed);
            return self.fail_fiber(FiberId::ROOT, CauseKind::Step, message);
        }
        self.state = State::Ended(Ending { status: Status::Done, output, cause: None });
    }

    /// Returns whether the plan needs at least one reply and has had only failures.
    fn every_call_failed(&self) -> bool {
        self.program.requires_reply && !self.has_reply && self.scheduler.totals.all_failed()
    }
}
