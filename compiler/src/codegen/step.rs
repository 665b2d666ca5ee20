//! The code that every step has around its own work: its address, its `if`, its `optional` and its value.

use planc_vm::{self as vm, Function, Instruction, Note, Origin, Slot, Spread, StopStatus, Text};

use super::assembler::vm_span;
use super::fork::{ForkLimits, LaneSpec};
use super::generator::{Generator, Parameters};
use super::marks::{Choice, Mark};
use crate::analysis::flow::becomes_latest;
use crate::analysis::reads::Moment;
use crate::analysis::turns::is_repeated;
use crate::display::phrase::unnamed_step;
use crate::ir::{Span, StepId, StepKind, Stop, Use};

impl Generator<'_> {
    pub(super) fn step(&mut self, id: StepId) {
        self.in_step(id, |this| this.visit(id));
    }

    /// Generates code that belongs to a step.
    pub(super) fn in_step(&mut self, id: StepId, generate: impl FnOnce(&mut Self)) {
        let (name, span) = (self.plan.display_name(id).value.clone(), self.plan[id].name.span);
        self.with_origin(name, span, |this| {
            this.asm.program.steps[this.asm.origin.step.index()].title = unnamed_step(&this.plan[id]).map(Text::from);
            this.asm.steps.push((this.asm.origin.step, this.unit.analysis.id, id));
            this.in_tree_of(id, generate);
        });
    }

    /// Generates code that listings and reports attribute to a step with this name and span.
    pub(super) fn with_origin(&mut self, name: Text, span: Span, generate: impl FnOnce(&mut Self)) {
        let span = vm_span(span);
        let (outer, steps) = (self.asm.origin, &mut self.asm.program.steps);
        steps.push(vm::Step {
            name,
            parent: Some(outer.step),
            span,
            is_built_in: self.plan.is_built_in,
            ..vm::Step::default()
        });
        self.asm.origin = Origin { step: vm::StepId(steps.len() as u32 - 1), span };
        generate(self);
        self.asm.origin = outer;
    }

    pub(super) fn enter(&mut self, name: &Text) {
        self.emit(Instruction::Enter { name: name.clone() });
    }

    /// Generates one visit of a step, under a new address.
    pub(super) fn visit(&mut self, id: StepId) {
        self.enter(&self.plan[id].name.value);
        self.visit_at_fiber_address(id);
    }

    /// Generates one visit of a copy of a step. The address of its fiber already identifies it.
    pub(super) fn visit_at_fiber_address(&mut self, id: StepId) {
        self.watch_errors(id);
        let step = &self.plan[id];
        let Some(guard) = &step.guard else { return self.attempt(id) };
        let condition = self.condition(guard, Moment::Start(id), self.latest);
        let guards_the_run = matches!(&step.kind, StepKind::Stop(stop) if stop.status != vm::StopStatus::Done);
        let condition = if guards_the_run {
            self.unless_surely_false(condition)
        } else {
            self.fail_if_undecided(condition, |_| format!("the `if` of `{}`", step.name.value));
            condition
        };
        let condition = self.mark_choice(Choice::Guard(id), guard.as_expr(), Moment::Start(id), condition);
        self.if_else(condition, |this, held| {
            this.set_span(guard.span());
            this.note(Note::Guard { held }, None);
            this.set_span(step.name.span);
            if held { this.attempt(id) } else { this.declare(id) }
        });
    }

    /// Generates a step's `assert`, its work, and the handler that turns a failure into null if the step is optional.
    fn attempt(&mut self, id: StepId) {
        self.check_assertion(id);
        if !self.plan[id].optional {
            return self.work(id);
        }
        let (catch, end) = (self.asm.label(), self.asm.label());
        let outer = self.catch.replace(catch);
        self.work(id);
        self.catch = outer;
        self.jump(end);
        self.asm.bind(catch);
        self.note(Note::FailureIgnored, Some(self.reply));
        let kind = &self.plan[id].kind;
        if kind.exports_names() {
            for &inner in kind.steps() {
                self.declare(inner);
            }
        }
        self.mark_failed(id);
        self.record_success(id, false);
        self.clear(self.latest);
        self.asm.bind(end);
    }

    /// Gives a step the null of a failure. A fork that fails passes on no values, so the steps inside it get it too.
    pub(super) fn mark_failed(&mut self, id: StepId) {
        if self.plan.rules.selectors_track_failures && self.plan[id].kind.forks() {
            self.set_failed(&self.exported_steps(id));
        } else {
            self.set_failed(&[id]);
        }
    }

    pub(super) fn set_failed(&mut self, steps: &[StepId]) {
        for &id in steps {
            let (value, failed) = (self.value(id), self.asm.apply(Function::Failed, []));
            self.set(value, failed);
            self.on_step_failed(id);
        }
    }

    fn work(&mut self, id: StepId) {
        let (step, into) = (&self.plan[id], self.value(id));
        self.mark(Mark::Start(id));
        self.on_work_started(id);
        match &step.kind {
            StepKind::Call(call) if self.in_finally => return self.skippable_call(id, call, into),
            StepKind::Call(call) => self.call(id, call, into),
            StepKind::Command(command) => self.command_step(id, command, into),
            StepKind::Ask(ask) => return self.ask(id, ask, into),
            StepKind::Pick(pick) => self.pick(id, pick, into),
            StepKind::Use(used) => self.use_plan(id, used, into),
            StepKind::Value(data) => {
                let value = self.data(data, Moment::Start(id));
                self.set(into, value);
            }
            StepKind::Break(condition) => return self.break_if(condition, Moment::Start(id)),
            StepKind::Stop(stop) => return self.stop(id, stop),
            StepKind::Parallel(block) => self.parallel(id, block, into),
            StepKind::Each(block) => self.each(id, block, into),
            StepKind::Loop(block) => self.loop_block(id, block, into),
            StepKind::Conditional(block) => self.conditional(id, block, into),
            StepKind::UntilQuiet(block) => self.until_quiet(id, block, into),
            StepKind::Sequence(steps) => self.sequence_block(steps, into),
            StepKind::Wait(secs) => self.wait(*secs, into),
            StepKind::Write(write) => self.write(id, write, into),
            StepKind::Hole(_) => self.clear(into),
        }
        self.finish(id, into);
    }

    /// Reports that a step has its value, and updates the most recent step.
    pub(super) fn finish(&mut self, id: StepId, value: Slot) {
        let step = &self.plan[id];
        self.set_span(step.name.span);
        let is_block = !step.kind.steps().is_empty() || step.kind.as_use().is_some();
        self.note(if is_block { Note::BlockFinished } else { Note::StepFinished }, Some(value));
        self.record_success(id, true);
        self.on_step_finished(id);
        self.mark_finish(id, value);
        if becomes_latest(self.plan, id) {
            self.copy(self.latest, value);
        }
    }

    /// Sets every name that a step exports to null, unless it already has a value.
    pub(super) fn declare(&mut self, id: StepId) {
        for id in self.exported_steps(id) {
            let slot = self.value(id);
            self.emit(Instruction::Declare { slot });
        }
    }

    fn stop(&mut self, id: StepId, stop: &Stop) {
        let message = self.template(&stop.message, Moment::Start(id));
        let message = if stop.status == StopStatus::Done { self.check_ensures_at_stop(message) } else { message };
        self.emit(Instruction::Stop { status: stop.status, message });
    }

    /// The used plan runs in a fiber of its own, which keeps its names and addresses apart.
    fn use_plan(&mut self, id: StepId, used: &Use, into: Slot) {
        let Some(plan) = used.plan else { return self.clear(into) };
        let (unit, step) = (&self.units[plan.index()], &mut self.asm.program.steps[self.asm.origin.step.index()]);
        step.used_plan = Some(unit.analysis.plan.name.value.clone());
        step.result_schema = unit.result_schema.clone();
        let input = used.input.as_ref().map(|input| self.stored_text(input, Moment::Start(id)));
        let declared = self.units[plan.index()].analysis.plan.args.iter().flatten();
        let mut args: Vec<_> = declared
            .filter_map(|arg| Some((arg.name.value.clone(), self.asm.constant(arg.default.clone()?))))
            .collect();
        args.extend(used.args.iter().map(|(name, data)| (name.value.clone(), self.data(data, Moment::Start(id)))));
        let args = self.asm.expr(vm::Expr::Record(args.into()));
        let parameters = Parameters {
            input: if input.is_some() { self.asm.slot("input".into()) } else { self.parameters.input },
            args: self.asm.slot("args".into()),
        };
        if let Some(input) = input {
            self.set(parameters.input, input);
        }
        self.set(parameters.args, args);
        let result = self.fork_one(LaneSpec { spread: Spread::One, starts: 0 }, ForkLimits::default(), |this| {
            this.clear(this.latest);
            let freshness = this.freshness_of_used_plan();
            let mut inner = Generator::new(this.asm, this.units, plan, parameters);
            (inner.ensures, inner.freshness) = (this.ensures.clone(), freshness);
            inner.is_repeated = is_repeated(this.plan, id, this.is_repeated);
            inner.in_finally = this.in_finally;
            inner.whole_plan();
            this.reads_input |= inner.reads_input && input.is_none();
        });
        self.set(into, result);
    }
}
