//! Runs the `finally` of each plan when that plan ends, or when the run halts.
//!
//! A `finally` runs in a child of its plan's fiber, and the plan's own ending is held back meanwhile. The plan's fiber
//! is left as it was, so a resume can continue it.
//!
//! - A used plan that ends runs its `finally` at once, beside the rest of the run.
//! - When the whole run ends or halts, the machine *closes*: it waits until no request is open, and then runs every
//!   `finally` that is still due, innermost first.

use std::collections::BTreeSet;

use super::ending::{Ending, SKIPPED_CALL};
use super::fiber::{Fiber, Parent};
use super::finally_state::{Finally, Phase};
use super::{Machine, State};
use crate::ids::FiberId;
use crate::{Action, Address, CauseKind, Instruction, Limits, Part, Pc, Request, Slot, Status, Text, Value};

/// The name that the steps of a `finally` are addressed under.
const FINALLY: &str = "finally";

impl Machine {
    /// Sets the value of `run.id`. It must be the same whenever the same events are played.
    pub fn with_run_id(self, run_id: Text) -> Self {
        Self { run_id, ..self }
    }

    /// Makes the machine leave out every `finally`. This is for comparing the rest of a plan with an earlier run.
    pub fn without_finally(self) -> Self {
        Self { ignores_finally: true, ..self }
    }

    /// Returns whether an [`Event::Kill`](crate::Event::Kill) would make a difference.
    pub fn may_run_finally(&self) -> bool {
        self.has_finally && !self.scheduler.is_killed() && self.requests().next().is_some()
    }

    /// Returns whether the run has ended or halted, but a `finally` has yet to finish. A resume then only finishes it.
    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Returns whether the machine is closing for a halt, as opposed to an ending of the plan.
    pub fn is_closing_after_halt(&self) -> bool {
        let Some(root) = self.is_closing.then(|| &self.fibers[FiberId::ROOT]) else { return false };
        let holds_ending = root.finally.as_ref().is_some_and(|it| matches!(it.phase, Phase::Running(Some(_))));
        !holds_ending && !matches!(self.state, State::Ended(_))
    }

    /// Returns a command of a `finally` that may have undone something which a resume would rely on.
    pub fn cleanup_command(&self) -> Option<&Address> {
        if self.is_closing {
            return None;
        }
        self.continued_plans().filter_map(|id| self.fibers[id].finally.as_ref()?.writer.as_ref()).min()
    }

    /// Returns the plans whose `finally` has run, and which a resume would continue.
    fn continued_plans(&self) -> impl Iterator<Item = FiberId> {
        let has_failed = matches!(&self.state, State::Ended(ending) if ending.status == Status::Failed);
        self.fibers.plans().filter_map(move |(id, finally)| match finally.phase {
            Phase::Suspended => Some(id),
            Phase::Ended if has_failed => Some(id),
            Phase::Due | Phase::Running(_) | Phase::Ended => None,
        })
    }

    /// Makes each `finally` due again whose plan a resume continues.
    pub(super) fn resume_plans(&mut self) {
        for id in self.continued_plans().collect::<Vec<_>>() {
            self.set_phase(id, Phase::Due);
        }
        for id in std::mem::take(&mut self.parked) {
            self.retry_fiber(id);
        }
    }

    /// Continues each `finally` that was interrupted, and nothing else. A run that had halted stays halted.
    pub(super) fn resume_closing(&mut self, limits: Limits) {
        let halt = self.halted().filter(|_| self.is_closing_after_halt()).cloned();
        self.scheduler.resume(limits);
        if let Some(halt) = halt {
            self.scheduler.halt(halt);
        }
        if matches!(self.state, State::Paused) {
            self.state = State::Running;
        }
    }

    pub(super) fn register_finally(&mut self, id: FiberId, entry: Pc, run: Slot) {
        // A plan inside a `finally` has a fiber of its own, so the limit on the depth of forks bounds the nesting.
        if self.ignores_finally || self.fibers[id].is_finally || self.fibers[id].finally.is_some() {
            return;
        }
        let tree = self.load(id, Slot::TREE);
        let finally = Finally { entry, run, tree, visits: 0, phase: Phase::Due, writer: None, has_skipped: false };
        self.fibers[id].finally = Some(Box::new(finally));
        self.has_finally = true;
    }

    /// Handles the end of a fiber that runs a `finally`, or of a used plan whose `finally` is due. Returns the ending
    /// of any other fiber, which the caller must pass on. The root's `finally` begins when the machine closes.
    pub(super) fn intercept_ending(&mut self, id: FiberId, ending: Ending) -> Option<Ending> {
        let fiber = &self.fibers[id];
        let Some(parent) = fiber.parent else { return Some(ending) };
        if fiber.is_finally {
            self.on_finally_ended(id, parent.fiber, ending);
            return None;
        }
        // A fork of a run tries a reused failure again, and without fuel no step could run. If such a failure ends
        // the run, the `finally` runs when the machine closes.
        if !self.is_due(id) || ending.is_reused_failure || self.fuel.is_empty() {
            return Some(ending);
        }
        self.begin_finally(id, self.run_record(Some(&ending)), Some(ending));
        None
    }

    /// Begins the innermost `finally` lists that are due, if the run has ended or halted. No request may be open.
    /// Returns whether it began any.
    pub(super) fn close(&mut self) -> bool {
        let ending = match &self.state {
            State::Ended(_) if !self.is_closing && self.repeats_failure() => return false,
            State::Ended(ending) => Some(ending.clone()),
            _ if self.is_closing || (self.halted().is_some() && !self.scheduler.is_killed()) => None,
            _ => return false,
        };
        let is_unfinished = |finally: &Finally| matches!(finally.phase, Phase::Due | Phase::Running(_));
        let unfinished = self.fibers.plans().filter(|&(id, finally)| is_unfinished(finally) && !self.in_finally(id));
        let unfinished: Vec<_> = unfinished.map(|(id, _)| id).collect();
        let outer: BTreeSet<_> = unfinished.iter().flat_map(|&id| self.fibers.lineage(id).skip(1)).collect();
        self.is_closing = !unfinished.is_empty();
        let innermost = unfinished.into_iter().filter(|id| !outer.contains(id) && self.is_due(*id));
        let mut innermost: Vec<_> = innermost.collect();
        innermost.sort_by_key(|&id| self.fibers[id].address.clone());
        let run = self.run_record(ending.as_ref());
        for &id in &innermost {
            let own_ending = ending.clone().filter(|_| id == FiberId::ROOT);
            if own_ending.is_some() {
                self.state = State::Running;
            }
            self.begin_finally(id, run.clone(), own_ending);
        }
        !innermost.is_empty()
    }

    /// Returns the value of `run` for a plan with this ending, or for one that the run's halt has stopped.
    fn run_record(&self, ending: Option<&Ending>) -> Value {
        let (status, error) = match ending {
            Some(ending) if ending.status == Status::Done => (ending.status.word(), Value::Null),
            Some(ending) => (ending.status.word(), ending.message()),
            None => ("stopped", self.halted().map(ToString::to_string).into()),
        };
        let cost = serde_json::Value::from(self.totals().usage.cost.unwrap_or_default().dollars());
        let id = self.run_id.clone().into();
        Value::record([("status", status.into()), ("error", error), ("cost", (&cost).into()), ("id", id)])
    }

    fn begin_finally(&mut self, plan: FiberId, run: Value, ending: Option<Ending>) {
        let mut slots = self.slots_so_far(plan);
        slots.extend(self.flags_below(plan).into_iter().map(|flag| (flag, true.into())));
        let Fiber { finally: Some(finally), address, label, log, .. } = &mut self.fibers[plan] else { return };
        finally.visits += 1;
        finally.phase = Phase::Running(ending);
        finally.writer = None;
        finally.has_skipped = false;
        log.clear_finally();
        let visit = (finally.visits > 1).then_some(Part::Visit(finally.visits));
        let address = address.join([Part::Name(FINALLY.into())].into_iter().chain(visit));
        let mut fiber =
            Fiber::new(Parent { fiber: plan, lane: 0, position: usize::MAX }, finally.entry, address, label.clone());
        fiber.is_finally = true;
        fiber.slots = slots;
        fiber.slots.extend([(finally.run, run), (Slot::TREE, finally.tree.clone())]);
        self.ready.push_back(self.fibers.add(fiber));
    }

    /// Releases the ending of a plan whose `finally`, which ran in the fiber `id`, has had its `own` ending.
    fn on_finally_ended(&mut self, id: FiberId, plan: FiberId, own: Ending) {
        let Some(finally) = &mut self.fibers[plan].finally else { return };
        let Phase::Running(ending) = std::mem::replace(&mut finally.phase, Phase::Ended) else { return };
        let has_skipped = finally.has_skipped;
        let is_done = ending.as_ref().is_some_and(|ending| ending.status == Status::Done);
        let failure = (own.status != Status::Done).then_some(own);
        // A failure that does not become the plan's ending is listed with the absorbed ones.
        self.log_finally(id, plan, failure.as_ref().filter(|_| !is_done));
        for flag in self.raised_flags(plan, id) {
            self.store(plan, flag, true.into());
        }
        self.fibers.remove(id);
        match (ending, failure) {
            (None, _) => self.set_phase(plan, Phase::Suspended),
            (Some(ending), Some(failure)) if is_done => self.abort_fiber(plan, failure_after(&ending, failure)),
            (Some(_), None) if is_done && has_skipped && !self.in_finally(plan) => self.end_again(plan),
            (Some(Ending { output, cause: None, .. }), _) => self.pass_value_on(plan, output),
            (Some(ending), _) => self.abort_fiber(plan, ending),
        }
    }

    /// A plan is not done while its `finally` has calls to make, so it ends again once the run is no longer halted.
    fn end_again(&mut self, plan: FiberId) {
        if self.halted().is_some() {
            self.set_phase(plan, Phase::Suspended);
            self.parked.push(plan);
        } else {
            self.set_phase(plan, Phase::Due);
            self.retry_fiber(plan);
        }
    }

    /// In a halted run, sets the waiting requests aside so that a `finally` can run, and fails the calls that the
    /// `finally` has requested. Returns whether that changed anything.
    pub(super) fn make_way_for_finally(&mut self) -> bool {
        let Some(skipped) = self.scheduler.set_aside() else { return false };
        let program = self.program.clone();
        for id in skipped {
            match &program.code[self.fibers[id].pc.index()] {
                Instruction::Call(site) if site.on_failure.is_some() => {
                    self.wake(id, site.into, SKIPPED_CALL.into(), site.on_failure)
                }
                _ => self.fail_fiber(id, CauseKind::Step, SKIPPED_CALL.into()),
            }
        }
        true
    }

    /// Moves the newest fork of a `finally` to the top of the stack, and returns false if there is none.
    pub(super) fn prefer_finally_fork(&mut self) -> bool {
        let Some(index) = self.spawning.iter().rposition(|&id| self.in_finally(id)) else { return false };
        self.spawning[index..].rotate_left(1);
        true
    }

    /// Returns whether the run has halted, and if so records that the fiber skips a call.
    pub(super) fn skips_call(&mut self, id: FiberId) -> bool {
        let is_halted = self.halted().is_some();
        if is_halted {
            self.update_enclosing(id, |finally| finally.has_skipped = true);
        }
        is_halted
    }

    /// Records that a request has run, if it is a command of a `finally` that may have changed something.
    pub(super) fn note_cleanup(&mut self, id: FiberId, request: &Request) {
        if request.in_finally && matches!(&request.action, Action::Command(command) if !command.settings.read_only) {
            self.update_enclosing(id, |finally| {
                finally.writer.get_or_insert_with(|| request.address.clone());
            });
        }
    }

    /// Returns whether a fiber runs a `finally` or a part of one.
    pub(super) fn in_finally(&self, id: FiberId) -> bool {
        self.has_finally && self.fibers.ancestry(id).any(|fiber| fiber.is_finally)
    }

    /// Updates each `finally` that a fiber is a part of.
    fn update_enclosing(&mut self, id: FiberId, update: impl Fn(&mut Finally)) {
        let running = self.fibers.ancestry(id).filter(|fiber| fiber.is_finally);
        for plan in running.filter_map(|fiber| fiber.parent).collect::<Vec<_>>() {
            if let Some(finally) = &mut self.fibers[plan.fiber].finally {
                update(finally);
            }
        }
    }

    fn is_due(&self, plan: FiberId) -> bool {
        self.fibers[plan].finally.as_ref().is_some_and(|finally| matches!(finally.phase, Phase::Due))
    }

    fn set_phase(&mut self, plan: FiberId, phase: Phase) {
        if let Some(finally) = &mut self.fibers[plan].finally {
            finally.phase = phase;
        }
    }
}

/// Returns the ending of a plan that was done until its `finally` failed. If a `stop` step made it done, no plan around
/// it may continue.
fn failure_after(done: &Ending, mut failure: Ending) -> Ending {
    if let Some(cause) = failure.cause.as_mut().filter(|_| done.is_stop()) {
        cause.kind = CauseKind::Stop;
    }
    Ending { is_reused_failure: false, ..failure }
}
