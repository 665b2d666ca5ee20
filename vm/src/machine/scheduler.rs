//! The scheduler, which decides when a request may start.
//!
//! It enforces four limits: the concurrency, one writer at a time in each tree, `max_cost` and `max_agents`. The first
//! three can delay a request, and the last two halt the run. Requests start in the order in which they join the queue.
//! A halted run starts only the requests of a `finally`, except for its calls.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::budget::{Admission, Budget, Share};
use crate::ids::FiberId;
use crate::{Action, Address, Effect, Halt, Limits, Metering, Money, Outcome, Request, Status, Totals, Turn, Usage};

/// A request together with the fiber that waits for it.
#[derive(Clone, Debug)]
struct Ticket {
    fiber: FiberId,
    request: Arc<Request>,
    /// The share of the budget that a call got when it last started.
    share: Option<Share>,
}

impl Ticket {
    fn is_call(&self) -> bool {
        matches!(self.request.action, Action::Call(_))
    }

    fn is_command(&self) -> bool {
        matches!(self.request.action, Action::Command(_))
    }

    fn restarted(mut self) -> Self {
        Arc::make_mut(&mut self.request).restarts += 1;
        self
    }

    /// A question and a wait do not count, because they do no work, and reading rows takes no time.
    fn counts_toward_concurrency(&self) -> bool {
        !matches!(self.request.action, Action::Ask(_) | Action::Wait(_) | Action::Rows { .. })
    }

    fn needs_lock(&self) -> bool {
        match &self.request.action {
            Action::Call(call) => call.settings.takes_turns,
            action => matches!(action, Action::Open | Action::Merge { .. } | Action::Write(_)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scheduler {
    pub totals: Totals,
    limits: Limits,
    budget: Budget,
    halt: Option<Halt>,
    /// Whether not even the requests of a `finally` start.
    is_killed: bool,
    /// These requests have started and have no outcome yet.
    open: BTreeMap<Address, Ticket>,
    /// These requests wait for capacity, and already hold any lock that they need.
    queue: VecDeque<Ticket>,
    /// These waits are about to start. They are kept out of `queue`, where a request for a slot would delay them.
    waits: Vec<Ticket>,
    /// Each locked tree has an entry with the requests that wait for it. `None` is the user's own tree.
    locks: BTreeMap<Option<Address>, VecDeque<Ticket>>,
    /// These requests were interrupted or deferred, and start again after a resume.
    suspended: Vec<Ticket>,
    /// A halt has kept these requests from starting. They hold no lock, and start after a resume.
    postponed: Vec<Ticket>,
    /// The fibers of a `finally` whose calls a halt has cut off or kept from starting.
    dropped_calls: Vec<FiberId>,
    /// The worktrees whose latest merge failed.
    unmerged: BTreeSet<Address>,
    /// The number of open requests that count toward the concurrency limit.
    running: u32,
    /// The same number, plus such requests that wait for capacity or for a lock.
    outstanding: u32,
    /// The number of open calls.
    running_calls: u32,
    /// The number of calls that wait for a lock.
    locked_out_calls: u32,
    /// The number of commands that are open or queued.
    commands: u32,
}

impl Scheduler {
    pub fn new(reserves_cost: bool) -> Self {
        Self { budget: Budget::new(reserves_cost), ..Self::default() }
    }

    pub fn request(&self, address: &Address) -> Option<&Arc<Request>> {
        self.open.get(address).map(|ticket| &ticket.request)
    }

    /// Returns the fiber that waits for the open request at this address.
    pub fn fiber(&self, address: &Address) -> Option<FiberId> {
        self.open.get(address).map(|ticket| ticket.fiber)
    }

    pub fn requests(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.open.values().map(|ticket| &ticket.request)
    }

    pub fn halted(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    /// Stops starting requests. The first reason is kept, unless a person interrupts the run later.
    pub fn halt(&mut self, halt: Halt) {
        if self.halt.is_none() || halt == Halt::Interrupted {
            self.halt = Some(halt);
        }
    }

    pub fn kill(&mut self) {
        self.is_killed = true;
    }

    pub fn is_killed(&self) -> bool {
        self.is_killed
    }

    fn may_start(&self, ticket: &Ticket) -> bool {
        !self.is_killed && (self.halt.is_none() || ticket.request.outlasts_halt())
    }

    /// Returns whether the request of one more fiber would be within the concurrency limit.
    pub fn has_capacity(&self) -> bool {
        !self.is_killed && self.outstanding < self.limits.concurrency
    }

    /// Returns whether this many more agents may start, and halts the run if they may not.
    pub fn check_agent_limit(&mut self, starts: u64) -> bool {
        let (needed, limit) = (self.totals.starts.saturating_add(starts), self.limits.max_agents);
        let allowed = starts == 0 || needed <= limit;
        if !allowed {
            self.halt(Halt::Agents { needed, limit });
        }
        allowed
    }

    pub fn submit(&mut self, fiber: FiberId, request: Request) {
        self.enqueue(Ticket { fiber, request: Arc::new(request), share: None });
    }

    /// Starts a request that takes no time, whatever the limits are.
    pub fn start_at_once(&mut self, fiber: FiberId, request: Request, effects: &mut Vec<Effect>) {
        self.start(Ticket { fiber, request: Arc::new(request), share: None }, effects);
    }

    fn start(&mut self, ticket: Ticket, effects: &mut Vec<Effect>) {
        effects.push(Effect::Request(ticket.request.clone()));
        self.open.insert(ticket.request.address.clone(), ticket);
    }

    fn enqueue(&mut self, ticket: Ticket) {
        if matches!(ticket.request.action, Action::Wait(_)) {
            return self.waits.push(ticket);
        }
        self.outstanding += u32::from(ticket.counts_toward_concurrency());
        self.commands += u32::from(ticket.is_command());
        if ticket.needs_lock() {
            match self.locks.entry(ticket.request.tree.clone()) {
                Entry::Occupied(mut lock) => {
                    self.locked_out_calls += u32::from(ticket.is_call());
                    return lock.get_mut().push_back(ticket);
                }
                Entry::Vacant(lock) => lock.insert(VecDeque::new()),
            };
        }
        self.queue.push_back(ticket);
    }

    /// Starts queued requests until a limit is reached.
    pub fn dispatch(&mut self, effects: &mut Vec<Effect>) {
        for ticket in std::mem::take(&mut self.waits) {
            if self.may_start(&ticket) { self.start(ticket, effects) } else { self.postponed.push(ticket) }
        }
        while let Some(mut ticket) = self.queue.pop_front() {
            let full = ticket.counts_toward_concurrency() && self.running >= self.limits.concurrency;
            if !self.may_start(&ticket) || full || (ticket.is_call() && !self.admit_call(&mut ticket)) {
                return self.queue.push_front(ticket);
            }
            self.running += u32::from(ticket.counts_toward_concurrency());
            self.running_calls += u32::from(ticket.is_call());
            self.start(ticket, effects);
        }
    }

    /// Takes the requests that cannot start in a halted run out of the queue. Returns the fibers of a `finally` whose
    /// calls are dropped, or `None` if the queue is unchanged.
    pub fn set_aside(&mut self) -> Option<Vec<FiberId>> {
        let is_clear = || self.dropped_calls.is_empty() && self.queue.iter().all(|ticket| self.may_start(ticket));
        if self.halt.is_none() || self.is_killed || is_clear() {
            return None;
        }
        let mut kept = VecDeque::new();
        // Releasing a lock adds the next request that waits for it to the queue.
        while let Some(ticket) = self.queue.pop_front() {
            if self.may_start(&ticket) {
                kept.push_back(ticket);
                continue;
            }
            self.release(&ticket);
            if ticket.request.in_finally { self.dropped_calls.push(ticket.fiber) } else { self.postponed.push(ticket) }
        }
        self.queue = kept;
        Some(std::mem::take(&mut self.dropped_calls))
    }

    /// Counts a call against the limits and gives it its share of the budget. Returns false if the call must wait, or
    /// if it would pass a limit, which halts the run.
    fn admit_call(&mut self, ticket: &mut Ticket) -> bool {
        ticket.share = match self.budget.admit(self.limits, self.spent(), self.contenders()) {
            Admission::Start(share) => share,
            Admission::Wait => return false,
            Admission::Halt(halt) => {
                self.halt(halt);
                return false;
            }
        };
        let request = Arc::make_mut(&mut ticket.request);
        let Action::Call(call) = &mut request.action else { return true };
        call.budget = ticket.share.map(|share| share.amount);
        let starts = u64::from(request.restarts == 0 && matches!(call.turn, Turn::Prompt | Turn::Forward(_)));
        if !self.check_agent_limit(starts) {
            return false;
        }
        self.totals.starts += starts;
        if let Some(share) = ticket.share {
            self.budget.reserve(share);
        }
        true
    }

    fn spent(&self) -> Money {
        self.totals.usage.cost.unwrap_or_default()
    }

    /// Estimates how many calls are about to start, from the fibers that wait for something other than a call in
    /// flight or a turn to write.
    fn contenders(&self) -> u32 {
        // A share that is too small cuts a capped call off, which is worse than a later call having to wait.
        let unlikely = if self.limits.metering == Metering::Capped { self.commands } else { 0 };
        let waiting = self.outstanding.saturating_sub(self.running_calls + self.locked_out_calls + unlikely);
        waiting.min(self.limits.concurrency.saturating_sub(self.running_calls))
    }

    /// Records an outcome. If the outcome is final, returns the request and the fiber that waits for it.
    pub fn complete(&mut self, address: &Address, outcome: &Outcome, usage: Usage) -> Option<(FiberId, Arc<Request>)> {
        let ticket = self.open.remove(address)?;
        self.running -= u32::from(ticket.counts_toward_concurrency());
        self.release(&ticket);
        if ticket.is_call() {
            self.running_calls -= 1;
            self.budget.settle(self.limits, address, ticket.share, outcome, usage);
        }
        self.totals.usage += usage;
        match (outcome, ticket.share.zip(self.limits.max_cost)) {
            (Outcome::Cut(Halt::Budget { .. }), Some((share, _))) if !share.is_everything => {
                self.enqueue(ticket.restarted());
                return None;
            }
            (Outcome::Cut(Halt::Budget { .. }), Some((_, limit))) if self.budget.reserves => {
                self.halt(Halt::Budget { spent: self.spent(), limit });
            }
            (Outcome::Cut(halt), _) => self.halt(halt.clone()),
            (Outcome::Deferred, _) => {}
            _ => {
                self.count_outcome(&ticket.request, outcome, usage);
                return Some((ticket.fiber, ticket.request));
            }
        }
        if ticket.request.in_finally && ticket.is_call() && !self.is_killed {
            self.dropped_calls.push(ticket.fiber);
        } else {
            self.suspended.push(ticket);
        }
        None
    }

    /// Undoes what [`Self::enqueue`] has counted and locked for a request.
    fn release(&mut self, ticket: &Ticket) {
        self.outstanding -= u32::from(ticket.counts_toward_concurrency());
        self.commands -= u32::from(ticket.is_command());
        if ticket.needs_lock() {
            self.unlock(&ticket.request.tree);
        }
    }

    fn count_outcome(&mut self, request: &Request, outcome: &Outcome, usage: Usage) {
        let failed = matches!(outcome, Outcome::Failed(_));
        match &request.action {
            Action::Call(_) if usage.cached > 0 => {}
            Action::Call(_) => {
                self.totals.calls += 1;
                self.totals.failed += u64::from(failed);
                self.totals.unpriced += u64::from(usage.cost.is_none());
            }
            Action::Merge { from } => {
                self.unmerged.remove(from);
                self.unmerged.extend(failed.then(|| from.clone()));
                self.totals.unmerged = self.unmerged.len() as u64;
            }
            _ => {}
        }
    }

    /// Stops counting the failed merges of a try that another has replaced.
    pub fn forget_failed_merges(&mut self, discarded: &Address) {
        let inside = self.unmerged.range(discarded..).take_while(|tree| tree.as_str().starts_with(discarded.as_str()));
        for tree in inside.filter(|tree| tree.starts_with(discarded)).cloned().collect::<Vec<_>>() {
            self.unmerged.remove(&tree);
        }
        self.totals.unmerged = self.unmerged.len() as u64;
    }

    fn unlock(&mut self, tree: &Option<Address>) {
        match self.locks.get_mut(tree).and_then(VecDeque::pop_front) {
            Some(next) => {
                self.locked_out_calls -= u32::from(next.is_call());
                self.queue.push_back(next);
            }
            None => drop(self.locks.remove(tree)),
        }
    }

    /// Returns the status of a run that has no open request but has not ended.
    pub fn paused_status(&self) -> Status {
        self.halt.clone().map(Status::Stopped).unwrap_or_else(|| {
            Status::Waiting(self.suspended.iter().map(|ticket| ticket.request.address.clone()).collect())
        })
    }

    /// Sets the limits, clears a halt, and queues every started request again that has had no final outcome.
    pub fn resume(&mut self, limits: Limits) {
        self.limits = Limits { concurrency: limits.concurrency.max(1), ..limits };
        self.halt = None;
        self.is_killed = false;
        self.running = 0;
        self.running_calls = 0;
        self.budget.resume();
        let waiting = std::mem::take(&mut self.queue);
        for ticket in std::mem::take(&mut self.open).into_values().map(Ticket::restarted) {
            match ticket.request.action {
                Action::Wait(_) => self.waits.push(ticket),
                // A request that was open still holds its lock.
                _ => self.queue.push_back(ticket),
            }
        }
        for ticket in std::mem::take(&mut self.suspended) {
            self.enqueue(ticket.restarted());
        }
        self.queue.extend(waiting);
        for ticket in std::mem::take(&mut self.postponed) {
            self.enqueue(ticket);
        }
    }
}
