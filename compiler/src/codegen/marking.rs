//! Puts [marks](super::marks) into a program. None of this emits anything into a program that is meant to run.

use planc_vm::{Access, Expr, ExprId, Function, Instruction, Root, Select, Slot, Tolerance};

use super::generator::Generator;
use super::marks::{Choice, Mark, Operand, Place, Routes};
use crate::analysis::reads::Moment;
use crate::ir::{self, ExprKind, Operator, StepId, StepKind};

impl Generator<'_> {
    /// Emits an instruction that does nothing, and that a run reaches only from here.
    pub(super) fn mark(&mut self, mark: Mark) {
        if self.asm.marks.is_some() {
            self.mark_next(mark, Vec::new());
            let next = self.asm.label();
            self.jump(next);
            self.asm.bind(next);
        }
    }

    fn mark_next(&mut self, mark: Mark, operands: Vec<Operand>) {
        self.flush_pending_reads();
        let place = Place { pc: self.asm.next_pc(), instance: self.parameters.args, operands };
        if let Some(marks) = &mut self.asm.marks {
            marks.places.entry((self.unit.analysis.id, mark)).or_default().push(place);
        }
    }

    /// Marks a condition and its outcomes, and returns the expression to branch on. `test` is the compiled condition.
    pub(super) fn mark_choice(
        &mut self,
        choice: Choice,
        written: Option<&ir::Expr>,
        moment: Moment,
        mut test: ExprId,
    ) -> ExprId {
        let Some(routes) = self.asm.marks.as_ref().map(|marks| marks.routes) else { return test };
        let (mut pending, mut operands) = (Vec::from_iter(written), Vec::new());
        while let Some(expr) = pending.pop() {
            // Where fields map over lists, a selector's truth is not that of its value.
            if !(self.plan.rules.fields_map_over_lists && matches!(expr.kind, ExprKind::Select(_))) {
                let compiled = self.test(expr, moment);
                let can_be_undecided = self.unless_surely_false(compiled) != compiled;
                operands.push(Operand { span: expr.span, expr: compiled, can_be_undecided });
            }
            if matches!(expr.kind, ExprKind::Not(_) | ExprKind::Binary(Operator::And | Operator::Or, ..)) {
                pending.extend(expr.operands());
            }
        }
        self.mark_next(Mark::Test(choice), operands);
        if routes == Routes::Any {
            // The prover assumes nothing about a list of errors.
            let errors = self.asm.slot("%any".into());
            self.emit(Instruction::Errors { errors });
            let operands = [self.asm.constant(0), self.asm.len(errors)];
            test = self.asm.apply(Function::Less, operands);
        }
        let outcome = self.asm.slot("%outcome".into());
        self.if_else(test, |this, holds| {
            this.mark_next(Mark::Outcome(choice, holds), Vec::new());
            let value = this.asm.constant(holds);
            this.set(outcome, value);
        });
        self.asm.load(outcome)
    }

    pub(super) fn mark_finish(&mut self, id: StepId, value: Slot) {
        if self.asm.marks.is_none() {
            return;
        }
        self.mark(Mark::Finish(id));
        let field = match &self.plan[id].kind {
            StepKind::Call(call) if call.votes.is_some() => "accepted",
            StepKind::Call(call) if call.schema.is_some() => "pass",
            StepKind::Command(_) => "pass",
            _ => return,
        };
        let passed = self.asm.expr(Expr::Select(Select {
            root: Root::Slot(value),
            path: [Access::Field(field.into())].into(),
            tolerance: Tolerance::Anything,
            absent_is_empty: false,
            span: self.asm.origin.span,
        }));
        self.when(passed, |this| this.mark(Mark::Passed(id)));
    }

    /// Marks the merge that is emitted next, as one of the step that is being generated.
    pub(super) fn mark_merge(&mut self) {
        let current = self.asm.origin.step;
        if let Ok(index) = self.asm.steps.binary_search_by_key(&current, |entry| entry.0) {
            self.mark(Mark::Merge(self.asm.steps[index].2));
        }
    }

    /// Records the slots of the steps, once the whole plan has been generated.
    pub(super) fn record_value_slots(&mut self) {
        if let Some(marks) = &mut self.asm.marks {
            marks.values.insert(self.parameters.args, self.values.clone());
        }
    }
}
