//! Forks, and the transfer of values from a child fiber to its parent.

use planc_vm::{Ballot, Expr, ExprId, Fork, Function, Instruction, ItemOptions, Lane, Slot, Spread, Value};

use super::assembler::Label;
use super::generator::Generator;
use super::slots::StepSlot;
use crate::analysis::starts::certain_starts;
use crate::ir::{Body, Each, ForkOptions, StepId, StepKind};

/// A lane of a fork before its code is generated.
#[derive(Clone)]
pub(super) struct LaneSpec {
    pub spread: Spread,
    /// The number of agents that each fiber of the lane is certain to start.
    pub starts: u64,
}

/// By default, all fibers of a fork run at once, and all must succeed.
#[derive(Clone, Default)]
pub(super) struct ForkLimits {
    /// The block whose members or items the fibers are.
    pub block: Option<StepId>,
    pub concurrency: Option<u32>,
    pub min_success: Option<u64>,
    pub success_flag: Option<Slot>,
    pub ballot: Option<Ballot>,
    pub so_far: Option<Slot>,
    pub items: ItemOptions,
}

impl Generator<'_> {
    pub(super) fn fork_limits(&mut self, id: StepId, fan: &ForkOptions) -> ForkLimits {
        let (concurrency, min_success) = (fan.max_parallel, fan.min_success.map(|count| count.value));
        ForkLimits {
            block: Some(id),
            concurrency,
            min_success,
            success_flag: self.success_flag(id),
            so_far: self.so_far_slot(id),
            ..ForkLimits::default()
        }
    }

    /// Returns the slot in which each fiber of a block says whether it has succeeded, if anything depends on that.
    fn success_flag(&mut self, block: StepId) -> Option<Slot> {
        let has_minimum = self.plan[block].kind.fan().is_some_and(|fan| fan.min_success.is_some());
        let has_order = self.plan[block].kind.as_each().is_some_and(|each| each.items.after.is_some());
        let matters = has_order || (has_minimum && self.plan.rules.counts_only_real_successes);
        matters.then(|| self.step_slot(block, StepSlot::Succeeded))
    }

    /// Records for the enclosing block that one of its steps has succeeded, or has failed as `optional`. A fiber counts
    /// as a success if one of its steps succeeded, unless its value is that of a step that failed or of a command that
    /// did not pass. The steps of a sequence count as if they were in its place.
    pub(super) fn record_success(&mut self, id: StepId, succeeded: bool) {
        let plan = self.plan;
        if succeeded && matches!(plan[id].kind, StepKind::Sequence(_)) {
            return;
        }
        let (mut gives_value, mut follows_value) = (plan[id].kind.has_value(), false);
        let mut member = id;
        let block = loop {
            let Some(block) = plan[member].parent else { return };
            let kind = &plan[block].kind;
            if kind.body() != Body::Concurrent {
                let last = plan.last_with_value(kind.steps());
                follows_value = last.is_some_and(|last| last < member || (last == member && follows_value));
                gives_value &= last == Some(member);
            }
            if kind.body() != Body::Sequence {
                break block;
            }
            member = block;
        };
        let Some(flag) = self.success_flag(block) else { return };
        if gives_value {
            let value = self.load_value(id);
            let has_passed = self.asm.apply(Function::Passed, [value]);
            self.set(flag, has_passed);
        } else if succeeded && !follows_value {
            let value = self.asm.constant(true);
            self.set(flag, value);
        }
    }

    /// Generates a fork and returns the expression for the list of its lanes' values.
    ///
    /// `body` receives the index of each lane and must generate its code, including the return.
    pub(super) fn fork(
        &mut self,
        lanes: Vec<LaneSpec>,
        limits: ForkLimits,
        mut body: impl FnMut(&mut Self, usize),
    ) -> ExprId {
        let entries: Vec<_> = lanes.iter().map(|_| self.asm.label()).collect();
        let end = self.asm.label();
        let spreads: Vec<_> = lanes.iter().map(|lane| &lane.spread).collect();
        let edits = self.before_fork(limits.block, &spreads, limits.concurrency);
        let failed = self.catch.map(|catch| if edits.is_some() { self.asm.label() } else { catch });
        let lanes = lanes.into_iter().zip(&entries).enumerate().map(|(index, (LaneSpec { spread, starts }, entry))| {
            let flags = edits.as_ref().map(|edits| self.lane_flags(edits, index)).unwrap_or_default();
            Lane { entry: entry.operand(), spread, starts, flags }
        });
        self.emit(Instruction::Fork(Box::new(Fork {
            lanes: lanes.collect(),
            width: limits.concurrency,
            min_successes: limits.min_success,
            success_flag: limits.success_flag,
            ballot: limits.ballot,
            failure_outranks_done: self.plan.rules.failure_outranks_done,
            items: limits.items,
            so_far: limits.so_far,
            into: self.reply,
            on_failure: failed.map(Label::operand),
        })));
        self.jump(end);
        // A child fiber cannot jump into its parent's code.
        let outer = (self.catch.take(), self.loop_end.take(), self.asm.origin);
        for (lane, entry) in entries.into_iter().enumerate() {
            self.asm.bind(entry);
            self.in_lane(edits.as_ref(), lane, |this| body(this, lane));
        }
        (self.catch, self.loop_end, self.asm.origin) = outer;
        if let (Some(edits), Some(failed), Some(catch)) = (&edits, failed, self.catch) {
            self.asm.bind(failed);
            self.apply_edits(edits);
            self.jump(catch);
        }
        self.asm.bind(end);
        if let Some(edits) = &edits {
            self.apply_edits(edits);
            self.import_freshness(edits);
        }
        self.asm.load(self.reply)
    }

    /// Generates a fork with a single lane and returns the expression for that lane's value.
    pub(super) fn fork_one(&mut self, lane: LaneSpec, limits: ForkLimits, mut body: impl FnMut(&mut Self)) -> ExprId {
        let lanes = self.fork(vec![lane], limits, |this, _| body(this));
        self.asm.get(lanes, 0)
    }

    pub(super) fn certain_starts(&self, steps: &[StepId]) -> u64 {
        certain_starts(self.plan, steps, &|id, call| self.unit.optimizations.initial_voters(id, call))
    }

    /// Returns a step and the steps inside it whose names can be read after it.
    pub(super) fn exported_steps(&self, id: StepId) -> Vec<StepId> {
        let mut steps = vec![id];
        let mut next = 0;
        while let Some(kind) = steps.get(next).map(|&id| &self.plan[id].kind) {
            if kind.exports_names() {
                steps.extend(kind.steps());
            }
            next += 1;
        }
        steps
    }

    /// Returns the slots that a fiber which runs these steps passes to its parent.
    pub(super) fn exported_slots(&mut self, steps: &[StepId]) -> Vec<Slot> {
        let exported: Vec<_> = steps.iter().flat_map(|&id| self.exported_steps(id)).collect();
        let mut slots = Vec::new();
        for id in exported {
            slots.push(self.value(id));
            if self.plan[id].kind.as_each().is_some_and(Each::waits_for_pick) {
                slots.push(self.step_slot(id, StepSlot::Worktrees));
            }
        }
        slots
    }

    /// Ends a child fiber with the values of these slots.
    pub(super) fn return_slots(&mut self, slots: &[Slot]) {
        if let [only] = slots {
            return self.return_slot(*only);
        }
        let values = slots.iter().map(|&slot| self.asm.load(slot)).collect();
        let value = self.asm.expr(Expr::List(values));
        self.emit(Instruction::Return { value });
    }

    /// Stores in the parent what the child returned with [`Self::return_slots`].
    pub(super) fn receive_slots(&mut self, slots: &[Slot], returned: ExprId) {
        for (index, &slot) in (0..).zip(slots) {
            let value = if slots.len() == 1 { returned } else { self.asm.get(returned, Value::from(index)) };
            self.set(slot, value);
        }
    }
}
