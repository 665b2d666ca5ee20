//! The machine, which turns events into effects.
//!
//! This file holds the state of a run and handles events. The methods of [`Machine`] continue in these files:
//!
//! 1. `execute` dispatches instructions. It runs the fibers of `fiber`, which end as `ending` describes.
//! 2. `request` builds requests, and `outcome` delivers their results. In between, a request belongs to the
//!    `scheduler`, which asks `budget` what a call may spend.
//! 3. `fork` starts and joins child fibers, and keeps its counts in `fork_state`. `items` labels and retries the
//!    children that run over a list, and `dependencies` orders them.
//! 4. `absorb` records in a `failure_log` the failures that the run continues after, and `child_logs` merges the logs.
//! 5. `finally` runs the last steps of a plan that has ended or stopped. `so_far` collects what they can read.
//!
//! The other files each serve one feature, and can be skipped on a first reading.

mod absorb;
mod budget;
mod cache_patterns;
mod child_logs;
mod context_blocks;
mod debugger;
mod dependencies;
mod ending;
mod execute;
mod failure_log;
mod fiber;
mod finally;
mod finally_state;
mod fork;
mod fork_state;
mod item_label;
mod item_log;
mod items;
mod lookahead;
mod outcome;
mod request;
mod scheduler;
mod session;
mod so_far;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

pub use self::debugger::{Debugger, Frame};
use self::ending::Ending;
use self::fiber::{Fiber, Fibers};
pub use self::item_log::{ItemState, ItemTry};
use self::lookahead::Lookahead;
use self::scheduler::Scheduler;
use crate::fuel::Fuel;
use crate::ids::FiberId;
use crate::pattern::PatternCache;
use crate::reply::rows_outcome;
use crate::{
    Action, Address, CauseKind, Effect, End, Event, Halt, Limits, Outcome, Request, Slot, Status, Text, Totals, Usage,
    Value, Verified,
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
    /// The plans that are done, but whose `finally` has skipped a call because the run has halted.
    parked: Vec<FiberId>,
    scheduler: Scheduler,
    run_id: Text,
    ignores_finally: bool,
    /// Whether a plan with a `finally` has begun.
    has_finally: bool,
    is_closing: bool,
    /// Whether the latest final outcome since the last resume came from an earlier run.
    follows_reused_outcome: bool,
    /// Whether the fibers are paused until a request for to-do rows has its outcome.
    awaits_rows: bool,
    /// Whether any call has had a usable reply.
    has_reply: bool,
    /// The number of attempts at each address before the first usable reply. A run that starts over continues from
    /// these numbers, so that it uses no address twice.
    early_attempts: BTreeMap<Address, u64>,
    discarded_tries: BTreeSet<Address>,
    item_log: Option<BTreeMap<Address, ItemTry>>,
    fuel: Fuel,
    lookahead: Lookahead,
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
            parked: Vec::new(),
            scheduler,
            run_id: "<RUN_ID>".into(),
            ignores_finally: false,
            has_finally: false,
            is_closing: false,
            follows_reused_outcome: false,
            awaits_rows: false,
            has_reply: false,
            early_attempts: BTreeMap::new(),
            discarded_tries: BTreeSet::new(),
            item_log: None,
            fuel: Fuel::full(),
            lookahead: Lookahead::default(),
            patterns: PatternCache::default(),
            effects: Vec::new(),
        }
    }

    /// Handles one event, and runs until nothing more can happen without another.
    pub fn step(&mut self, event: Event) -> Result<Vec<Effect>, StepError> {
        self.handle(event, &mut ())
    }

    fn handle(&mut self, event: Event, debugger: &mut impl Debugger) -> Result<Vec<Effect>, StepError> {
        (self.fuel, self.lookahead) = (Fuel::full(), Lookahead::NotYet);
        match (event, &self.state) {
            (Event::Start { input, args, limits }, State::New) => self.start(input.into(), args, limits),
            (Event::Start { .. }, _) => return Err(StepError::AlreadyStarted),
            (_, State::New) => return Err(StepError::NotStarted),
            (Event::Outcome { address, outcome, usage }, _) => self.receive(address, outcome, usage)?,
            (Event::Halt(_) | Event::Kill, _) if self.requests().next().is_none() => return Ok(Vec::new()),
            (Event::Halt(halt), _) => self.scheduler.halt(halt),
            (Event::Kill, _) => self.scheduler.kill(),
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

    /// Returns whether a fork of a run has failed only because it reused a failure. It has then run no `finally`, and
    /// its driver must resume it.
    pub fn repeats_failure(&self) -> bool {
        matches!(&self.state, State::Ended(ending) if ending.is_reused_failure)
            && self.halted().is_none()
            && self.cleanup_command().is_none()
    }

    pub fn totals(&self) -> Totals {
        self.scheduler.totals
    }

    fn start(&mut self, input: Value, args: Value, limits: Limits) {
        self.spawn_root(self.program.escape_given(input), self.program.escape_given(args));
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
        let is_rows = matches!(request.action, Action::Rows { .. });
        self.awaits_rows &= !is_rows;
        // No resume follows that could repeat this request, so the `finally` fails, and those around it still run.
        let must_finish = request.outlasts_halt() && !self.scheduler.is_killed();
        let outcome = match outcome {
            Outcome::Cut(why) if must_finish => Outcome::Failed(why.to_string().into()),
            outcome => outcome,
        };
        if let Some((fiber, request)) = self.scheduler.complete(&address, &outcome, usage) {
            if !is_rows {
                self.follows_reused_outcome = usage.reused.is_some();
            }
            if matches!(outcome, Outcome::Exit(_)) {
                self.note_cleanup(fiber, &request);
            }
            self.deliver(fiber, &request, outcome);
        }
        Ok(())
    }

    fn resume(&mut self, limits: Limits) {
        self.awaits_rows = false;
        self.follows_reused_outcome = false;
        if self.is_closing {
            return self.resume_closing(limits);
        }
        self.resume_plans();
        match &self.state {
            State::Ended(ending) if ending.status != Status::Failed => return,
            State::Ended(_) if self.every_call_failed() => {
                self.spawn_root(self.load(FiberId::ROOT, Slot::INPUT), self.load(FiberId::ROOT, Slot::ARGS));
            }
            State::Ended(_) => self.retry_fiber(FiberId::ROOT),
            State::New | State::Running | State::Paused => {}
        }
        self.ready.extend(self.over_limit.drain(..));
        self.scheduler.resume(limits);
        self.state = State::Running;
    }

    /// Runs every ready fiber, and starts new ones only while the scheduler has capacity. A fork over a long list
    /// therefore keeps only a few fibers alive at a time.
    fn run_until_idle(&mut self, debugger: &mut impl Debugger) {
        let program = self.program.clone();
        let mut has_refueled = false;
        loop {
            if self.awaits_rows || (self.must_look_ahead() && self.finish_if_out_of_fuel()) {
                return;
            }
            if let Some(fiber) = self.ready.pop_front() {
                self.run_fiber(&program, fiber, debugger);
                continue;
            }
            if self.may_spawn() && self.spawn_next(&program) {
                continue;
            }
            self.scheduler.dispatch(&mut self.effects);
            if self.has_finally && self.make_way_for_finally() {
                continue;
            }
            if self.requests().next().is_some() {
                return;
            }
            if !(self.has_finally && self.close()) {
                return self.emit_end();
            }
            // The plan may have ended for lack of fuel.
            if !std::mem::replace(&mut has_refueled, true) {
                self.stop_looking_ahead_if_out_of_fuel();
                self.fuel = Fuel::full();
            }
        }
    }

    /// Returns whether the fork on top of the stack may start a child. In a halted run, only a `finally` may.
    fn may_spawn(&mut self) -> bool {
        self.scheduler.has_capacity() && (self.halted().is_none() || (self.has_finally && self.prefer_finally_fork()))
    }

    fn emit_end(&mut self) {
        let Ending { status, output, cause, .. } = match &self.state {
            State::Ended(ending) => ending.clone(),
            _ => {
                self.state = State::Paused;
                Ending { status: self.scheduler.paused_status(), ..Ending::returned(Value::Null) }
            }
        };
        let (totals, absorbed) = (self.scheduler.totals, self.absorbed());
        let cleanup_command = self.cleanup_command().cloned();
        self.effects.push(Effect::End(End { status, output, cause, totals, absorbed, cleanup_command }));
    }

    fn on_root_returned(&mut self, output: Value) {
        if self.every_call_failed() {
            let message = format!("every call failed, {} in all", self.scheduler.totals.failed);
            return self.fail_fiber(FiberId::ROOT, CauseKind::Step, message);
        }
        self.state = State::Ended(Ending::returned(output));
    }

    /// Returns whether the plan needs at least one reply and has had only failures.
    fn every_call_failed(&self) -> bool {
        self.program.requires_reply && !self.has_reply && self.scheduler.totals.all_failed()
    }
}
