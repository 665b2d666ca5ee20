//! Starts and joins the children of a fork. Children are created one at a time, as the scheduler has capacity.

use super::Machine;
use super::dependencies::Verdict;
use super::ending::Ending;
use super::fiber::{Fiber, Parent};
use super::fork_state::{ForkState, LaneState, NextChild};
use super::item_log::ItemState;
use crate::ids::FiberId;
use crate::{CauseKind, EvalError, Fork, Instruction, Lane, Note, Part, Program, Slot, Spread, Value};

/// How deep forks may nest. The compiler's limits stay well below this.
const MAX_DEPTH: usize = 1024;

/// The fuel for a failed child, whose fiber stays in memory so that a resume can continue it.
const FAILURE_COST: usize = 1000;

impl Machine {
    pub(super) fn fork(&mut self, id: FiberId, fork: &Fork) -> Result<(), EvalError> {
        if self.fibers.ancestry(id).count() > MAX_DEPTH {
            return Err(EvalError::ForksTooDeep(MAX_DEPTH));
        }
        let mut lanes = fork.lanes.iter().map(|lane| self.evaluate_lane(id, lane)).collect::<Result<Vec<_>, _>>()?;
        for (lane, state) in fork.lanes.iter().zip(&lanes) {
            self.check_lane_can_finish(lane.entry, state.count)?;
        }
        let mut reserve = 0;
        if let (Some(ballot), [voters]) = (&fork.ballot, &mut lanes[..]) {
            reserve = voters.count.saturating_sub(ballot.initial_voters);
            voters.count -= reserve;
        }
        let starts = fork.lanes.iter().zip(&lanes).map(|(lane, state)| state.count.saturating_mul(lane.starts));
        let starts = starts.fold(0, u64::saturating_add);
        let mut state = ForkState::new(lanes, fork.width, reserve);
        if let (Some(order), [items]) = (&fork.items.order, &state.lanes[..]) {
            match self.order_items(id, fork, order, items)? {
                Ok(dependencies) => state = state.with_dependencies(dependencies),
                Err(error) => {
                    self.refuse_fork(id, fork, format!("cannot start: {error}"));
                    return Ok(());
                }
            }
        }
        let total = state.total();
        if let Some(need) = fork.min_successes.filter(|&need| need > total && total > 0) {
            self.refuse_fork(id, fork, format!("needs {need} successes, but has only {total} to run"));
        } else if self.scheduler.check_agent_limit(starts) || self.in_finally(id) {
            self.fibers[id].fork = Some(Box::new(state));
            self.on_fork_changed(id);
        } else {
            self.over_limit.push(id);
        }
        Ok(())
    }

    /// Fails a fork before it has any child. The message is the block's address followed by `problem`.
    fn refuse_fork(&mut self, id: FiberId, fork: &Fork, problem: String) {
        let message = format!("`{}` {problem}", self.fibers[id].step_address);
        match fork.on_failure {
            Some(_) => self.wake(id, fork.into, message.into(), fork.on_failure),
            None => self.fail_fiber(id, CauseKind::Bound, message),
        }
    }

    fn evaluate_lane(&self, id: FiberId, lane: &Lane) -> Result<LaneState, EvalError> {
        match &lane.spread {
            Spread::One | Spread::Transparent => Ok(LaneState { count: 1, items: Value::Null }),
            Spread::Copies { count, .. } => Ok(LaneState { count: *count, items: Value::Null }),
            Spread::Items { list, .. } => {
                let items = self.value(id, *list)?;
                let count = items.as_list().map(|items| items.len() as u64).or(items.as_u64());
                let count = count.or_else(|| whole_float(&items).filter(|_| self.program.counts_with_floats));
                Ok(LaneState { count: count.ok_or(EvalError::NotIterable(items.kind()))?, items })
            }
        }
    }

    /// Starts a child of the fork on top of the stack, or pops that fork if it cannot start one. Returns false if the
    /// stack is empty.
    pub(super) fn spawn_next(&mut self, program: &Program) -> bool {
        let Some(&id) = self.spawning.last() else { return false };
        let parent = &mut self.fibers[id];
        let (Some(state), Instruction::Fork(fork)) = (&mut parent.fork, &program.code[parent.pc.index()]) else {
            self.spawning.pop();
            return true;
        };
        let next = state.next_child();
        if !matches!(next, Some(NextChild::Retry(_))) && !state.can_spawn() {
            state.is_stacked = false;
            self.spawning.pop();
        }
        match next {
            Some(NextChild::Retry(child)) => self.retry_fiber(child),
            Some(NextChild::New { lane, index, position }) => {
                self.start_child(Parent { fiber: id, lane, position }, fork, index);
            }
            None => {}
        }
        true
    }

    pub(super) fn new_child(&self, parent: Parent, fork: &Fork, items: &Value, index: u64) -> Fiber {
        let lane = &fork.lanes[parent.lane];
        let Fiber { address, step_address, label, .. } = &self.fibers[parent.fiber];
        let child_at = |address| Fiber::new(parent, lane.entry, address, label.clone());
        match &lane.spread {
            Spread::One => child_at(step_address.clone()),
            Spread::Transparent => child_at(address.clone()),
            Spread::Copies { member, skip, number, .. } => {
                let copy = skip.saturating_add(index + 1);
                let member = member.as_deref().map(|name| Part::Name(name.into()));
                let mut child = child_at(step_address.join(member.into_iter().chain([Part::Copy(copy)])));
                child.slots.insert(*number, copy.into());
                child
            }
            Spread::Items { item, number, .. } => {
                let element = items.as_list().map_or((index + 1).into(), |items| items[index as usize].clone());
                let mut child = child_at(step_address.join([Part::Item(index)]));
                child.slots.extend([(*item, element), (*number, (index + 1).into())]);
                child.slots.extend(fork.items.index.map(|slot| (slot, index.into())));
                child
            }
        }
    }

    pub(super) fn on_child_returned(&mut self, child: FiberId, parent: Parent, value: Value) {
        let program = self.program.clone();
        let Instruction::Fork(fork) = &program.code[self.fibers[parent.fiber].pc.index()] else { return };
        self.pass_flags_up(child, parent);
        let is_unmerged = fork.items.unmerged_flag.is_some_and(|flag| self.load(child, flag).is_true());
        if self.fibers[child].is_discarded
            || (is_unmerged && self.discard_try(child, parent, fork, "its `merge` was false".into()))
        {
            self.start_next_try(child, parent);
        } else {
            let success = fork.success_flag.map_or(true.into(), |flag| self.load(child, flag));
            let verdict = match success {
                _ if is_unmerged => Verdict::NotMerged,
                Value::Null => Verdict::Skipped,
                _ if success.is_true() => Verdict::Succeeded,
                _ => Verdict::NotPassed,
            };
            self.log_item(child, verdict.into());
            self.pass_log_up(child);
            self.fibers.remove(child);
            if let Some(state) = &mut self.fibers[parent.fiber].fork {
                state.record_result(parent.position, value, verdict, success.is_true());
            }
        }
        self.on_fork_changed(parent.fiber);
    }

    /// Records the failure of a child. Returns the parent's ending if the parent fails as a result.
    pub(super) fn on_child_failed(&mut self, child: FiberId, parent: Parent, ending: Ending) -> Option<Ending> {
        let out_of_fuel = self.fuel.charge(if self.program.charges_memory { FAILURE_COST } else { 1 }).is_err();
        self.pass_flags_up(child, parent);
        if self.discard_failed_try(child, parent, &ending) {
            return self.update_fork(parent.fiber);
        }
        self.log_item(child, (&ending).into());
        if let Some(state) = &mut self.fibers[parent.fiber].fork {
            if out_of_fuel {
                state.cancel();
            }
            state.record_failure(parent.position, child, ending);
        }
        self.update_fork(parent.fiber)
    }

    fn pass_flags_up(&mut self, child: FiberId, parent: Parent) {
        for flag in self.raised_flags(child, child) {
            self.store(parent.fiber, flag, true.into());
        }
    }

    /// Returns the flags of a child's lane that `writer` has set to true. That is the child itself or its `finally`.
    pub(super) fn raised_flags(&self, child: FiberId, writer: FiberId) -> Vec<Slot> {
        let Some(parent) = self.fibers[child].parent else { return Vec::new() };
        let Instruction::Fork(fork) = &self.program.code[self.fibers[parent.fiber].pc.index()] else {
            return Vec::new();
        };
        let flags = fork.lanes.get(parent.lane).into_iter().flat_map(|lane| &lane.flags);
        flags.filter(|flag| self.fibers[writer].slots.get(flag).is_some_and(Value::is_true)).copied().collect()
    }

    /// Runs a failed fiber again from where it failed. If it failed because of its children, they are retried instead.
    pub(super) fn retry_fiber(&mut self, id: FiberId) {
        self.log_item(id, ItemState::Open);
        let Some(state) = &mut self.fibers[id].fork else {
            self.withdraw_exhaustion(id);
            return self.ready.push_back(id);
        };
        let (unneeded, withdrawn) = state.retry_failures();
        for child in unneeded {
            self.fibers.remove(child);
        }
        for position in withdrawn {
            self.fibers[id].log.remove_child(position);
        }
        self.on_fork_changed(id);
    }

    fn on_fork_changed(&mut self, id: FiberId) {
        if let Some(failure) = self.update_fork(id) {
            self.abort_fiber(id, failure);
        }
    }

    /// Keeps the stack of forks up to date, reports progress, and joins the fork if it is complete. Returns the
    /// failure that the fiber must be aborted with, if there is one.
    fn update_fork(&mut self, id: FiberId) -> Option<Ending> {
        let program = self.program.clone();
        let Instruction::Fork(fork) = &program.code[self.fibers[id].pc.index()] else { return None };
        let state = self.fibers[id].fork.as_mut()?;
        if let Some(ballot) = &fork.ballot {
            state.start_reserve_if_undecided(ballot);
        }
        if state.can_spawn() && !state.is_stacked {
            state.is_stacked = true;
            self.spawning.push(id);
        }
        let is_complete = state.is_complete();
        if is_complete && state.is_stacked {
            state.is_stacked = false;
            self.spawning.retain(|&other| other != id);
        }
        let (done, of) = (state.ended(), state.total());
        if of > 1 && fork.lanes[0].spread != Spread::Transparent {
            self.notify(id, Note::FanOut { done, of }, Value::Null);
        }
        if is_complete { self.join(id, fork) } else { None }
    }

    fn join(&mut self, id: FiberId, fork: &Fork) -> Option<Ending> {
        let state = self.fibers[id].fork.take()?;
        match state.failure(fork, |message| Ending::failed(self.cause(id, CauseKind::Bound, message.into()))) {
            Some(failure) if fork.on_failure.is_none() || !failure.is_recoverable() => {
                // The failed children are kept, so that a resume can retry them.
                self.fibers[id].fork = Some(state);
                return Some(failure);
            }
            Some(failure) => {
                self.log_join(id, fork, &state, true);
                for (child, _) in state.failures() {
                    self.fibers.remove(child);
                }
                self.wake(id, fork.into, failure.message(), fork.on_failure);
            }
            None => {
                self.log_join(id, fork, &state, false);
                for (child, tolerated) in state.failures() {
                    self.notify(child, Note::FailureIgnored, tolerated.message());
                    self.fibers.remove(child);
                }
                self.wake(id, fork.into, state.into_value(&fork.lanes), None);
            }
        }
        None
    }
}

fn whole_float(value: &Value) -> Option<u64> {
    let Value::Number(number) = value.data() else { return None };
    number.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as u64)
}
