//! The dispatch loop, and the instructions that need no outcome.

use super::ending::Ending;
use super::{Debugger, Frame, Machine, State};
use crate::eval::Evaluator;
use crate::ids::FiberId;
use crate::{
    Cause, CauseKind, Effect, EvalError, ExprId, Instruction, Note, Notice, Pc, Program, Slot, Status, StepId,
    StopStatus, Text, Value,
};

/// The fuel for one instruction, not counting its expressions.
pub(super) const INSTRUCTION_COST: usize = 4;

/// The additional fuel for a notice, which stays in memory until the event has been handled.
const NOTICE_COST: usize = 50;

/// What a fiber does after an instruction.
enum Flow {
    Next,
    Jump(Pc),
    /// The fiber is suspended or has ended.
    Yield,
}

impl Machine {
    /// Runs a fiber until it is suspended or ends.
    pub(super) fn run_fiber(&mut self, program: &Program, id: FiberId, debugger: &mut impl Debugger) {
        loop {
            if self.must_look_ahead() {
                return self.ready.push_front(id);
            }
            debugger.before(Frame { machine: self, id });
            let pc = self.fibers[id].pc;
            match self.execute(id, &program.code[pc.index()]) {
                Ok(Flow::Next) => self.fibers[id].pc = Pc(pc.0 + 1),
                Ok(Flow::Jump(to)) => self.fibers[id].pc = to,
                Ok(Flow::Yield) => return,
                Err(error) => return self.on_eval_error(id, &error),
            }
        }
    }

    fn execute(&mut self, id: FiberId, instruction: &Instruction) -> Result<Flow, EvalError> {
        self.fuel.charge(INSTRUCTION_COST)?;
        match instruction {
            Instruction::Enter { name } => self.fibers[id].enter(name),
            Instruction::Set { slot, value } => self.store(id, *slot, self.value(id, *value)?),
            Instruction::Declare { slot } => self.store(id, *slot, self.load(id, *slot)),
            Instruction::Jump { to } => return Ok(Flow::Jump(*to)),
            Instruction::Branch { condition, when, to } => {
                if self.value(id, *condition)?.is_true() == *when {
                    return Ok(Flow::Jump(*to));
                }
            }
            Instruction::Count { counter, limit, on_limit } => match self.load(id, *counter).as_u64().unwrap_or(0) {
                count if count >= *limit => return Ok(Flow::Jump(*on_limit)),
                count => self.store(id, *counter, (count + 1).into()),
            },
            Instruction::Note { note, value } => {
                self.fuel.charge(NOTICE_COST)?;
                let value = value.map(|value| self.value(id, value)).transpose()?.unwrap_or_default();
                self.log_note(id, note, &value);
                self.notify(id, note.clone(), value);
            }
            Instruction::Watch { errors } => {
                let step = self.current_step(id);
                self.fibers[id].log.begin_visit(*errors, step);
            }
            Instruction::Errors { errors } => self.read_errors(id, *errors)?,
            Instruction::Finally { entry, run } => self.register_finally(id, *entry, *run),
            Instruction::Skip { to } => {
                if self.skips_call(id) {
                    return Ok(Flow::Jump(*to));
                }
            }
            Instruction::Call(site) => return yields(self.request_call(id, site)),
            Instruction::Command(site) => return yields(self.request_command(id, site)),
            Instruction::Ask(site) => return yields(self.request_answer(id, site)),
            Instruction::Facts { names, role, .. } => return yields(self.request_facts(id, names, role)),
            Instruction::Worktree { op, for_item, .. } => return yields(self.request_worktree(id, *op, *for_item)),
            Instruction::Save { folder, stem, text, .. } => return yields(self.request_save(id, folder, stem, *text)),
            Instruction::Write { path, literal_parts, text, .. } => {
                return yields(self.request_write(id, *path, literal_parts, *text));
            }
            Instruction::Wait { millis, .. } => return yields(self.request_wait(id, *millis)),
            Instruction::Rows { from, into } => {
                let from = self.value(id, *from)?;
                match from.as_text() {
                    Some(text) => return yields(self.request_rows(id, text.clone())),
                    None => self.store(id, *into, from),
                }
            }
            Instruction::Fork(fork) => return yields(self.fork(id, fork)),
            Instruction::Return { value } => return yields(self.return_value(id, *value)),
            Instruction::Fail { kind, message, resume_at } => {
                return yields(self.fail(id, *kind, *message, *resume_at));
            }
            Instruction::Stop { status, message } => return yields(self.stop(id, *status, *message)),
        }
        Ok(Flow::Next)
    }

    pub(super) fn with_evaluator<T>(&self, id: FiberId, evaluate: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        let slots = |slot| self.fibers.read(id, slot);
        let Self { program, fuel, patterns, .. } = self;
        evaluate(&Evaluator { program, slots: &slots, fuel, patterns, element: None })
    }

    pub(super) fn value(&self, id: FiberId, expr: ExprId) -> Result<Value, EvalError> {
        self.with_evaluator(id, |evaluator| evaluator.value(expr))
    }

    pub(super) fn text(&self, id: FiberId, expr: ExprId) -> Result<Text, EvalError> {
        self.with_evaluator(id, |evaluator| evaluator.text(expr))
    }

    pub(super) fn load(&self, id: FiberId, slot: Slot) -> Value {
        self.fibers.read(id, slot).cloned().unwrap_or_default()
    }

    pub(super) fn store(&mut self, id: FiberId, slot: Slot, value: Value) {
        self.fibers[id].slots.insert(slot, value);
    }

    pub(super) fn current_step(&self, id: FiberId) -> StepId {
        self.program.origins[self.fibers[id].pc.index()].step
    }

    pub(super) fn notify(&mut self, id: FiberId, note: Note, value: Value) {
        if self.skips_notice() {
            return;
        }
        let (fiber, step) = (&self.fibers[id], self.current_step(id));
        let (address, label) = (fiber.step_address.clone(), fiber.label.clone());
        self.effects.push(Effect::Notice(Notice { note, address, label, step, pc: fiber.pc, value }));
    }

    fn return_value(&mut self, id: FiberId, expr: ExprId) -> Result<(), EvalError> {
        let value = self.value(id, expr)?;
        if self.fibers[id].parent.is_some() {
            // The join puts the value in a list, so it is charged like an element of any other list.
            self.fuel.charge_value(&value)?;
        }
        if let Some(ending) = self.intercept_ending(id, Ending::returned(value)) {
            self.pass_value_on(id, ending.output);
        }
        Ok(())
    }

    pub(super) fn pass_value_on(&mut self, id: FiberId, value: Value) {
        match self.fibers[id].parent {
            Some(parent) => self.on_child_returned(id, parent, value),
            None => self.on_root_returned(value),
        }
    }

    fn fail(&mut self, id: FiberId, kind: CauseKind, message: ExprId, resume_at: Pc) -> Result<(), EvalError> {
        let cause = self.cause(id, kind, self.text(id, message)?);
        self.withdraw_failure(id);
        self.fibers[id].pc = resume_at;
        let status = if kind == CauseKind::Stop { Status::Blocked } else { Status::Failed };
        self.abort_fiber(id, Ending { status, ..self.failure_ending(cause) });
        Ok(())
    }

    fn stop(&mut self, id: FiberId, status: StopStatus, message: ExprId) -> Result<(), EvalError> {
        let message = self.text(id, message)?;
        let status = match status {
            StopStatus::Done => Status::Done,
            StopStatus::Failed => Status::Failed,
            StopStatus::Blocked => Status::Blocked,
        };
        let cause = self.cause(id, CauseKind::Stop, message.clone());
        self.abort_fiber(id, Ending { status, output: message.into(), ..Ending::failed(cause) });
        Ok(())
    }

    /// Returns a cause that points at the fiber's current step and instruction.
    pub(super) fn cause(&self, id: FiberId, kind: CauseKind, message: Text) -> Cause {
        let fiber = &self.fibers[id];
        let span = self.program.origins[fiber.pc.index()].span;
        let address = fiber.step_address.checked_step().unwrap_or_else(|| fiber.step_address.clone());
        Cause { kind, message, address, label: fiber.label.clone(), span }
    }

    fn on_eval_error(&mut self, id: FiberId, error: &EvalError) {
        self.abort_fiber(id, Ending::failed(self.error_cause(id, error)));
    }

    pub(super) fn error_cause(&self, id: FiberId, error: &EvalError) -> Cause {
        let cause = self.cause(id, CauseKind::Error, error.to_string().into());
        match *error {
            EvalError::Unavailable { span, .. } => Cause { kind: CauseKind::Unavailable, span, ..cause },
            EvalError::Path { span, .. } | EvalError::At { span, .. } => Cause { span, ..cause },
            _ => cause,
        }
    }

    /// Fails a fiber at its current instruction, which a resume executes again.
    pub(super) fn fail_fiber(&mut self, id: FiberId, kind: CauseKind, message: String) {
        self.abort_fiber(id, self.failure_ending(self.cause(id, kind, message.into())));
    }

    fn failure_ending(&self, cause: Cause) -> Ending {
        Ending {
            is_reused_failure: self.follows_reused_outcome && cause.kind == CauseKind::Step,
            ..Ending::failed(cause)
        }
    }

    /// Ends a fiber without a value. The fiber is kept until the plan handles the failure, since a resume may retry it.
    pub(super) fn abort_fiber(&mut self, mut id: FiberId, mut ending: Ending) {
        // A failure can pass through every enclosing fork, so this is a loop rather than recursion.
        while let Some(parent) = self.fibers[id].parent {
            let Some(own) = self.intercept_ending(id, ending) else { return };
            let Some(failure) = self.on_child_failed(id, parent, own) else { return };
            (id, ending) = (parent.fiber, failure);
        }
        self.state = State::Ended(ending);
    }
}

fn yields(result: Result<(), EvalError>) -> Result<Flow, EvalError> {
    result.map(|()| Flow::Yield)
}
