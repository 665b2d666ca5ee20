//! Blocks whose steps run one after another in the same fiber: sequences, loops and conditionals.

use planc_vm::{CauseKind, Note, Slot};

use super::assembler::Label;
use super::generator::Generator;
use super::marks::Choice;
use super::slots::StepSlot;
use crate::analysis::flow::Branches;
use crate::analysis::reads::Moment;
use crate::display::phrase::counted;
use crate::ir::{Condition, Conditional, Loop, OnExhausted, StepId, contains_break};

impl Generator<'_> {
    pub(super) fn loop_block(&mut self, id: StepId, block: &Loop, into: Slot) {
        let (counter, exhausted, end) = (self.step_slot(id, StepSlot::Iteration), self.asm.label(), self.asm.label());
        self.declare(id);
        let start = self.label_here();
        self.clear(counter);
        let top = self.label_here();
        self.count(counter, block.max, exhausted);
        self.note(Note::Pass { of: block.max }, Some(counter));
        let outer = self.loop_end.replace(end);
        self.sequence(&block.body, Self::step);
        if let Some(until) = &block.until {
            self.break_if(until, Moment::Finish(id));
        }
        self.loop_end = outer;
        self.set_span(self.plan[id].name.span);
        self.jump(top);
        self.asm.bind(exhausted);
        if self.plan.can_exit_early(block) {
            self.exhausted(id, self.unit.analysis.on_exhausted(block), counted(block.max, "iteration"), start);
        }
        self.asm.bind(end);
        self.set_to_last_value(&block.body, into);
    }

    pub(super) fn sequence_block(&mut self, steps: &[StepId], into: Slot) {
        let Some(loop_end) = self.loop_end.filter(|_| contains_break(&self.plan.steps, steps)) else {
            self.sequence(steps, Self::step);
            return self.set_to_last_value(steps, into);
        };
        // A `break` leaves the sequence with its value, as it does the loop.
        let (left, end) = (self.asm.label(), self.asm.label());
        self.loop_end = Some(left);
        self.sequence(steps, Self::step);
        self.loop_end = Some(loop_end);
        self.set_to_last_value(steps, into);
        self.jump(end);
        self.asm.bind(left);
        self.set_to_last_value(steps, into);
        self.jump(loop_end);
        self.asm.bind(end);
    }

    /// Generates steps that run one after another. If an `optional` block around them absorbs the failure of one, that
    /// step and those after it become null, so that none keeps its value from an earlier visit.
    fn sequence(&mut self, steps: &[StepId], mut generate: impl FnMut(&mut Self, StepId)) {
        let Some(outer) = self.catch.filter(|_| self.plan.rules.selectors_track_failures) else {
            return steps.iter().for_each(|&step| generate(self, step));
        };
        let handlers: Vec<_> = steps.iter().map(|&step| (step, self.asm.label(), self.asm.label())).collect();
        for &(step, failed, _) in &handlers {
            self.catch = Some(failed);
            generate(self, step);
        }
        self.catch = Some(outer);
        let end = self.asm.label();
        self.jump(end);
        for &(step, failed, later_steps) in &handlers {
            self.asm.bind(failed);
            self.mark_failed(step);
            self.jump(later_steps);
        }
        for (index, &(_, _, later_steps)) in handlers.iter().enumerate() {
            self.asm.bind(later_steps);
            if let Some(&next) = steps.get(index + 1) {
                self.set_failed(&self.exported_steps(next));
            }
        }
        self.jump(outer);
        self.asm.bind(end);
    }

    /// Generates what follows a block that has used up its `limit`. If it fails, a resume continues at `restart`.
    pub(super) fn exhausted(&mut self, id: StepId, then: OnExhausted, limit: String, restart: Label) {
        self.note(Note::LoopExhausted, None);
        if then == OnExhausted::Fail {
            let name = &self.plan[id].name.value;
            let message = self.asm.constant(format!("`{name}` used up its {limit} before its condition held"));
            // Unlike other bounds, this one is lifted by a resume, so it counts as the failure of a step.
            self.fail(CauseKind::Step, message, restart);
        }
    }

    pub(super) fn break_if(&mut self, condition: &Condition, moment: Moment) {
        let Some(end) = self.loop_end else { return };
        self.set_span(condition.span());
        let mut test = self.condition(condition, moment, self.latest);
        self.fail_if_undecided(test, |_| "whether to leave the loop".into());
        if let Some(id) = moment.step() {
            test = self.mark_choice(Choice::Own(id), condition.as_expr(), moment, test);
        }
        self.when(test, |this| {
            this.note(Note::LoopExited, None);
            this.jump(end);
        });
    }

    fn set_to_last_value(&mut self, steps: &[StepId], into: Slot) {
        let value = match self.plan.last_with_value(steps) {
            Some(last) => self.load_value(last),
            None => self.asm.constant(""),
        };
        self.set(into, value);
    }

    /// A step may be in both branches, so each is generated once, behind a test of the branch taken.
    pub(super) fn conditional(&mut self, id: StepId, block: &Conditional, into: Slot) {
        let Some(branches) = self.references.branches.get(&id) else { return self.clear(into) };
        let branch = |matched| if matched { &branches.on_match } else { &branches.on_no_match };
        let flow = &self.unit.analysis.flow;
        let matched = self.step_slot(id, StepSlot::Matched);
        self.set_span(block.condition.span());
        let condition = self.condition(&block.condition, Moment::Start(id), self.latest);
        self.fail_if_undecided(condition, |this| format!("the condition of `{}`", this.plan[id].name.value));
        let condition = self.mark_choice(Choice::Own(id), block.condition.as_expr(), Moment::Start(id), condition);
        self.set(matched, condition);
        let matched = self.asm.load(matched);
        self.if_else(matched, |this, matched| {
            this.note(Note::Branch { matched }, None);
            for &skipped in block.body.iter().filter(|step| branch(matched).binary_search(step).is_err()) {
                for inner in this.exported_steps(skipped) {
                    let slot = this.value(inner);
                    this.clear(slot);
                }
            }
        });
        self.set_span(self.plan[id].name.span);
        self.sequence(&block.body, |this, step| {
            let Branches { on_match, on_no_match } = flow.branches(step);
            match (on_match, on_no_match) {
                (true, true) => this.step(step),
                (true, false) => this.when(matched, |this| this.step(step)),
                (false, true) => this.unless(matched, |this| this.step(step)),
                (false, false) => {}
            }
        });
        self.if_else(matched, |this, matched| this.set_to_last_value(branch(matched), into));
    }
}
