//! A plan's `finally`. The machine starts its code in a child of the plan's fiber.

use planc_vm::{CauseKind, Function, Instruction, Note, Slot, Value};

use super::assembler::Label;
use super::generator::Generator;
use super::slots::{Register, StepSlot};
use crate::ir::{Call, Each, Parallel, StepId, StepKind};

impl Generator<'_> {
    /// Generates a plan's `body`, which must end the fiber, together with its `finally`.
    pub(super) fn with_finally(&mut self, body: impl FnOnce(&mut Self)) {
        let Some(finally) = self.plan.finally else { return body(self) };
        let (entry, run) = (self.asm.label(), self.asm.register(Register::Run));
        self.emit(Instruction::Finally { entry: entry.operand(), run });
        let sharing = self.save_sharing();
        body(self);
        self.asm.bind(entry);
        self.with_origin("finally".into(), self.plan[finally].name.span, |this| {
            let run = this.asm.load(run);
            let value = Some(this.asm.get(run, "status"));
            this.emit(Instruction::Note { note: Note::Finally, value });
            this.apply_unjoined_edits();
            if let Some((is_shared, saved)) = sharing {
                this.copy(is_shared, saved);
            }
            this.recover_values();
            this.clear(this.latest);
            this.in_finally = true;
            for &step in this.plan[finally].kind.steps() {
                this.step(step);
            }
            let value = this.asm.null();
            this.emit(Instruction::Return { value });
        });
    }

    /// Returns the slot in which `finally` finds what a block's fork has produced, if the fork is unfinished.
    pub(super) fn so_far_slot(&mut self, block: StepId) -> Option<Slot> {
        let is_read = self.plan.finally.is_some() && !self.plan.is_in_finally(block);
        is_read.then(|| self.step_slot(block, StepSlot::SoFar))
    }

    /// Gives a value to every step that `finally` can read. It is null for a step that has not run, and the results so
    /// far for an unfinished block.
    fn recover_values(&mut self) {
        let plan = self.plan;
        for &top in &plan.body {
            self.declare(top);
            // The value of a block includes those of the blocks inside it.
            for id in self.exported_steps(top).into_iter().rev() {
                match &plan[id].kind {
                    StepKind::Each(block) => self.if_unfinished(id, |this| this.each_so_far(id, block)),
                    StepKind::Parallel(block) => self.if_unfinished(id, |this| this.parallel_so_far(id, block)),
                    _ => {}
                }
            }
        }
    }

    fn if_unfinished(&mut self, block: StepId, generate: impl FnOnce(&mut Self)) {
        let lanes = self.load_step_slot(block, StepSlot::SoFar);
        let is_absent = self.asm.is_null(lanes);
        self.unless(is_absent, generate);
    }

    fn each_so_far(&mut self, id: StepId, block: &Each) {
        let lanes = self.load_step_slot(id, StepSlot::SoFar);
        let mut items = self.asm.get(lanes, 0);
        if block.waits_for_pick() {
            let value = self.asm.constant(0);
            items = self.asm.apply(Function::Column, [items, value]);
        }
        let (into, last) = (self.value(id), self.plan.last_with_value(&block.body));
        let joined = last.map_or(items, |last| self.join_copies(id, last, block.fan.join, items));
        self.set(into, joined);
        if let Some(last) = last.filter(|_| self.plan[id].kind.exports_names()) {
            let step = self.value(last);
            self.copy(step, into);
        }
    }

    /// The machine has already supplied the slots of the members that are unfinished.
    fn parallel_so_far(&mut self, id: StepId, block: &Parallel) {
        let lanes = self.load_step_slot(id, StepSlot::SoFar);
        for (index, &member) in (0..).zip(&block.members) {
            let lane = self.asm.get(lanes, Value::from(index));
            let is_unfinished = self.asm.is_null(lane);
            self.if_else(is_unfinished, |this, is_unfinished| {
                if is_unfinished {
                    let value = this.load_value(member);
                    let has_no_value = this.asm.is_null(value);
                    this.when(has_no_value, |this| this.set_failed(&[member]));
                } else {
                    this.receive_member(member, block, lane);
                }
            });
        }
        let (into, value) = (self.value(id), self.parallel_value(id, block));
        self.set(into, value);
    }

    /// Generates a call of a `finally`. It is null if the run has stopped before the call has had its reply.
    pub(super) fn skippable_call(&mut self, id: StepId, call: &Call, into: Slot) {
        let [failed, skipped, end] = [(); 3].map(|()| self.asm.label());
        let start = self.label_here();
        self.skip_after_stop(skipped);
        let outer = self.catch.replace(failed);
        self.call(id, call, into);
        self.catch = outer;
        self.finish(id, into);
        self.jump(end);
        self.asm.bind(failed);
        self.skip_after_stop(skipped);
        let message = self.asm.load(self.reply);
        self.fail(CauseKind::Step, message, start);
        self.asm.bind(skipped);
        self.note(Note::Skipped, None);
        self.clear(into);
        self.asm.bind(end);
    }

    /// In a `finally`, jumps if the run has stopped.
    pub(super) fn skip_after_stop(&mut self, to: Label) {
        if self.in_finally {
            self.emit(Instruction::Skip { to: to.operand() });
        }
    }
}
