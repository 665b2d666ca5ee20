//! Blocks whose members run concurrently: `parallel` and `until_quiet`.

use planc_vm::{Expr, ExprId, Function, Note, Slot, Spread, Value};

use super::expr::field_path;
use super::fork::{ForkLimits, LaneSpec};
use super::generator::Generator;
use super::slots::{Register, StepSlot};
use crate::analysis::scope::Resolution;
use crate::display::phrase::counted;
use crate::ir::{Join, Parallel, StepId, UntilQuiet};

impl Generator<'_> {
    /// Runs the members of a block concurrently. Each returns the slots at its own index of `slots`.
    fn fork_members(&mut self, members: &[StepId], slots: &[Vec<Slot>], limits: ForkLimits) -> ExprId {
        let lanes = members.iter().map(|&id| self.member_lane(id)).collect();
        self.fork(lanes, limits, |this, lane| {
            let id = members[lane];
            this.in_step(id, |this| {
                if this.plan[id].copies.is_some() {
                    this.visit_at_fiber_address(id)
                } else {
                    this.visit(id)
                }
                this.export_freshness();
                this.return_slots(&slots[lane]);
            });
        })
    }

    fn member_lane(&mut self, id: StepId) -> LaneSpec {
        let starts = self.certain_starts(&[id]);
        let Some(copies) = self.plan[id].copies else { return LaneSpec { spread: Spread::One, starts } };
        let member = Some(self.plan[id].name.value.clone());
        let number = self.step_slot(id, StepSlot::CopyNumber);
        let spread = Spread::Copies { member, skip: 0, count: copies.value, number };
        LaneSpec { spread, starts: starts / copies.value.max(1) }
    }

    pub(super) fn parallel(&mut self, id: StepId, block: &Parallel, into: Slot) {
        let (members, fan) = (&block.members, &block.fan);
        let slots: Vec<_> = members.iter().map(|&id| self.exported_slots(&[id])).collect();
        let limits = self.fork_limits(id, fan);
        let lanes = self.fork_members(members, &slots, limits);
        for (index, &id) in (0..).zip(members) {
            let lane = self.asm.get(lanes, Value::from(index));
            self.receive_member(id, block, lane);
            if self.plan[id].copies.is_some() {
                self.note_joined(id);
            }
        }
        let value = self.parallel_value(id, block);
        self.set(into, value);
    }

    /// Stores the values that the lane of a member has returned.
    pub(super) fn receive_member(&mut self, id: StepId, block: &Parallel, lane: ExprId) {
        let lane = if self.plan[id].copies.is_some() { self.join_copies(id, id, block.fan.join, lane) } else { lane };
        let slots = self.exported_slots(&[id]);
        self.receive_slots(&slots, lane);
    }

    /// Returns the expression for the value of a block whose members have theirs.
    pub(super) fn parallel_value(&mut self, id: StepId, Parallel { members, fan, .. }: &Parallel) -> ExprId {
        let values: Vec<_> = members.iter().map(|&id| self.load_value(id)).collect();
        match (fan.join, &values[..]) {
            (Join::Text, [only]) => *only,
            (Join::Text, _) => {
                let labels = Value::from_iter(members.iter().map(|&id| self.plan[id].name.value.clone().into()));
                let operands = [self.asm.constant(labels), self.asm.expr(Expr::List(values.into()))];
                self.joined_text(Function::Join, operands, self.gap_of(Resolution::Step(id)))
            }
            (Join::List, _) => self.asm.expr(Expr::List(values.into())),
        }
    }

    /// Returns the expression for the value of `owner`, which is made of the copies of the step `id`.
    pub(super) fn join_copies(&mut self, owner: StepId, id: StepId, join: Join, copies: ExprId) -> ExprId {
        let step = &self.plan[id];
        if join.gives_list(&step.kind) {
            return copies;
        }
        let name = self.asm.constant(step.name.value.clone());
        self.joined_text(Function::JoinCopies, [name, copies], self.gap_of(Resolution::Step(owner)))
    }

    pub(super) fn note_joined(&mut self, id: StepId) {
        let value = self.value(id);
        self.note(Note::Joined { member: self.plan[id].name.value.clone() }, Some(value));
    }

    /// Returns false if a step has its whole value whenever the run continues after it.
    fn can_absorb(&self, id: StepId) -> bool {
        self.plan[id].optional || self.plan[id].kind.as_call().is_none()
    }

    /// Returns the test that a member of a round failed, or has lost an item that did.
    fn has_failed_member(&mut self, replies: ExprId, members: usize) -> ExprId {
        let failures = (0..).take(members).map(|index| {
            let reply = self.asm.get(replies, Value::from(index));
            self.has_failure(reply)
        });
        let failures = Expr::List(failures.collect());
        let failures = self.asm.expr(failures);
        self.asm.apply(Function::Any, [failures])
    }

    /// Returns the test that a member of a round failed and that no other gave a value.
    fn round_has_failed(&mut self, replies: ExprId, members: usize) -> ExprId {
        let mut nulls = Vec::new();
        for index in (0..).take(members) {
            let reply = self.asm.get(replies, Value::from(index));
            nulls.push(self.asm.is_null(reply));
        }
        nulls.push(self.has_failed_member(replies, members));
        let conditions = self.asm.expr(Expr::List(nulls.into()));
        self.asm.apply(Function::All, [conditions])
    }

    pub(super) fn until_quiet(&mut self, id: StepId, block: &UntilQuiet, into: Slot) {
        let (round, quiet, before) = (
            self.step_slot(id, StepSlot::Round),
            self.step_slot(id, StepSlot::QuietRounds),
            self.asm.register(Register::PreviousCount),
        );
        let [exhausted, converged, end] = [(); 3].map(|()| self.asm.label());
        let empty = self.asm.empty_list();
        self.set(into, empty);
        let start = self.label_here();
        self.clear(round);
        self.clear(quiet);
        let top = self.label_here();
        self.count(round, block.max_rounds, exhausted);
        self.note(Note::Pass { of: block.max_rounds }, Some(round));
        let slots: Vec<_> = block.members.iter().map(|&member| vec![self.value(member)]).collect();
        let replies =
            self.fork_members(&block.members, &slots, ForkLimits { block: Some(id), ..ForkLimits::default() });
        let (found, key) = (self.asm.len(into), self.asm.constant(Value::from_iter(block.key.iter().map(field_path))));
        self.set(before, found);
        let operands = [self.asm.load(into), replies, key, self.asm.constant(self.plan.rules.keeps_keyless_elements)];
        let mut union = self.asm.apply(Function::Union, operands);
        if self.plan.rules.selectors_track_failures && block.members.iter().any(|&id| self.can_absorb(id)) {
            // Each round searches everything again, so only a failure in the latest one can hide an element.
            let has_failed = self.has_failed_member(replies, block.members.len());
            union = self.with_failure_if(has_failed, union);
        }
        self.set(into, union);
        let before = self.asm.load(before);
        let nothing_new = self.asm.apply(Function::Equal, [before, found]);
        self.if_else(nothing_new, |this, nothing_new| match nothing_new {
            true if this.plan.rules.counts_only_real_successes => {
                let has_failed = this.round_has_failed(replies, block.members.len());
                this.unless(has_failed, |this| this.count(quiet, block.rounds.saturating_sub(1), converged));
            }
            true => this.count(quiet, block.rounds.saturating_sub(1), converged),
            false => this.clear(quiet),
        });
        // Each round is a visit, so that its members have addresses of their own.
        self.enter(&self.plan[id].name.value);
        self.jump(top);
        self.asm.bind(converged);
        self.note(Note::LoopExited, None);
        self.jump(end);
        self.asm.bind(exhausted);
        self.exhausted(id, block.on_exhausted, counted(block.max_rounds, "round"), start);
        self.asm.bind(end);
    }
}
