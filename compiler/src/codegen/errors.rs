//! `errors(step)`. The machine keeps the failures, and the code only tells it where a visit begins.

use planc_vm::{self as vm, ExprId, Instruction, Slot};

use super::generator::Generator;
use super::slots::StepSlot;
use crate::analysis::reads::Moment;
use crate::ir::{Expr, ExprKind, StepId};

impl Generator<'_> {
    /// Returns the expression for the errors of the step that `argument` names.
    pub(super) fn errors(&mut self, argument: &Expr, moment: Moment) -> ExprId {
        let ExprKind::Select(selector) = &argument.kind else { return self.asm.empty_list() };
        let step = self.unit.resolutions.get(&selector.root, moment).and_then(|resolution| resolution.step());
        let Some(step) = step else { return self.asm.empty_list() };
        let errors = self.errors_slot(step);
        self.pending.errors.insert(errors);
        self.asm.load(errors)
    }

    /// Marks the start of a visit, if the plan reads the errors of the step.
    pub(super) fn watch_errors(&mut self, id: StepId) {
        if !self.unit.steps_with_read_errors.contains(&self.unit.analysis.scopes.variable(id)) {
            return;
        }
        let watch = Instruction::Watch { errors: self.errors_slot(id) };
        let exports_copies =
            |&block: &StepId| self.plan[block].kind.as_each().is_some() && self.plan[block].kind.exports_names();
        // Copies that are read under one name count as one visit, which begins with the first of them.
        let Some(block) = self.plan[id].copies.map(|_| id).or(self.plan[id].parent.filter(exports_copies)) else {
            return self.emit(watch);
        };
        let operands = [self.load_step_slot(block, StepSlot::CopyNumber), self.asm.constant(1)];
        let is_first = self.asm.apply(vm::Function::Equal, operands);
        self.when(is_first, |this| this.emit(watch));
    }

    fn errors_slot(&mut self, id: StepId) -> Slot {
        self.step_slot(self.unit.analysis.scopes.variable(id), StepSlot::Errors)
    }
}
