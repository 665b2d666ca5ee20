//! Command steps, and the `setup` command of an item.

use std::sync::Arc;
use std::time::Duration;

use planc_vm::{
    self as vm, Access, CauseKind, CommandField, CommandSettings, CommandSite, Expr, ExprId, Function, Instruction,
    Root, Select, Slot, Spread, Tolerance,
};

use super::assembler::Label;
use super::fork::{ForkLimits, LaneSpec};
use super::generator::Generator;
use super::slots::{Register, StepSlot};
use crate::analysis::reads::Moment;
use crate::ir::{Command, CommandLine, StepId};

impl Generator<'_> {
    pub(super) fn command_step(&mut self, id: StepId, command: &Command, into: Slot) {
        if let Some(&block) = self.references.worktree_blocks.get(&id) {
            return self.command_across(id, command, block, into);
        }
        let value = self.command(id, &self.plan[id].name.value, command, Moment::Start(id));
        self.set(into, value);
    }

    /// Runs a command, and returns the expression for its value.
    pub(super) fn command(&mut self, id: StepId, name: &str, command: &Command, moment: Moment) -> ExprId {
        self.last_role = "".into();
        let site = self.command_site(id, command, moment);
        let (retry, value) = (self.resume_point(id), self.asm.load(self.reply));
        match command.retries {
            0 => self.emit(Instruction::Command(Box::new(site))),
            _ => self.command_attempts(id, name, command, site, retry),
        }
        let (pass, output) =
            (self.asm.get(value, CommandField::Pass.name()), self.asm.get(value, CommandField::Output.name()));
        if self.unit.analysis.must_pass(id, command) {
            let problem = match command.required {
                _ if self.unit.commands_that_must_print_json.contains(&id) => {
                    "must pass and print JSON, because the plan reads its `json` without `??` or `has()`"
                }
                Some(_) => "must pass and did not",
                None if self.unit.analysis.examines_too_late(id) => {
                    "did not pass, and needs `required = false` because the plan may look at its outcome too late"
                }
                None => "did not pass, and the plan would continue without looking at its outcome",
            };
            self.unless(pass, |this| {
                // A command that a signal or a timeout ended has no exit code, and its output says what happened.
                let code = this.asm.get(value, CommandField::ExitCode.name());
                let with_code = [this.asm.constant(" (exit code "), code, this.asm.constant("): ")];
                let with_code = this.asm.expr(Expr::Concat(with_code.into()));
                let (has_no_code, colon) = (this.asm.is_null(code), this.asm.constant(": "));
                let parts = [
                    this.asm.constant(format!("step `{name}` {problem}")),
                    this.asm.expr(Expr::If(has_no_code, colon, with_code)),
                    value,
                ];
                let message = this.asm.expr(Expr::Concat(parts.into()));
                this.fail(CauseKind::Step, message, retry);
            });
        }
        if command.brief {
            self.asm.record([(CommandField::Pass.name(), pass), (CommandField::Output.name(), output)])
        } else {
            value
        }
    }

    /// Runs a command until it passes or has no retries left. The value of its last attempt is in `reply`.
    fn command_attempts(&mut self, id: StepId, name: &str, command: &Command, site: CommandSite, retry: Label) {
        let (retries, reply) = (self.asm.register(Register::Retries), self.asm.load(self.reply));
        let [failed, exhausted, end] = [(); 3].map(|()| self.asm.label());
        self.clear(retries);
        let attempt = self.label_here();
        let try_again = |this: &mut Self, otherwise| {
            this.count(retries, command.retries.into(), otherwise);
            this.back_off(command.backoff_secs, retries);
            this.check_assertion_before_retry(id);
            this.jump(attempt);
        };
        self.emit(Instruction::Command(Box::new(CommandSite { on_failure: Some(failed.operand()), ..site })));
        let pass = self.asm.get(reply, CommandField::Pass.name());
        self.emit(Instruction::Branch { condition: pass, when: true, to: end.operand() });
        try_again(self, end);
        self.asm.bind(failed);
        try_again(self, exhausted);
        self.asm.bind(exhausted);
        self.fail_after_attempts(name, command.retries, retry);
        self.asm.bind(end);
    }

    fn command_site(&mut self, id: StepId, command: &Command, moment: Moment) -> CommandSite {
        let any_json = || self.unit.commands_that_must_print_json.contains(&id).then(|| true.into());
        let settings = CommandSettings {
            expect: command.expect.clone(),
            schema: command.schema.as_ref().map(|schema| schema.json.clone()).or_else(any_json),
            timeout_secs: command.timeout_secs,
            idle_timeout: command.idle_timeout_secs.map(Duration::from_secs),
            plan_file: self.unit.folders.file.clone(),
            workdir: command.workdir.clone(),
            read_only: command.writes == Some(false),
            once: command.once,
            must_start: self.plan.rules.unstarted_command_fails,
        };
        let line = match &command.line {
            CommandLine::Shell { line, .. } => vm::CommandLine::Shell(line.clone()),
            CommandLine::Tests => vm::CommandLine::Tests,
            CommandLine::Argv { program, arguments } => {
                let mut words = vec![self.asm.constant(program.value.clone())];
                words.extend(self.arguments(arguments, moment));
                vm::CommandLine::Argv(words)
            }
        };
        CommandSite {
            settings: Arc::new(settings),
            line,
            stdin: command.stdin.as_ref().map(|stdin| self.template(stdin, moment)),
            env: command.env.iter().map(|(name, value)| (name.value.clone(), self.template(value, moment))).collect(),
            into: self.reply,
            on_failure: self.catch.map(Label::operand),
        }
    }

    /// Runs a command in the worktree of each copy that succeeded.
    fn command_across(&mut self, id: StepId, command: &Command, block: StepId, into: Slot) {
        let (copies, item, number) =
            (self.value(block), self.step_slot(id, StepSlot::Item), self.step_slot(id, StepSlot::CopyNumber));
        let list = self.asm.load(copies);
        let lane = LaneSpec { spread: Spread::Items { list, item, number }, starts: 0 };
        let results = self.fork_one(lane, ForkLimits::default(), |this| {
            let copy = this.asm.load(item);
            let has_failed = this.asm.is_null(copy);
            this.when(has_failed, |this| this.return_slot(item));
            let operands = [this.load_step_slot(block, StepSlot::Worktrees), this.asm.load(number)];
            let tree = this.asm.apply(Function::Nth, operands);
            this.when(tree, |this| this.set(Slot::TREE, tree));
            let value = this.command(id, &this.plan[id].name.value, command, Moment::Start(id));
            this.emit(Instruction::Return { value });
        });
        self.set(into, results);
        let results = self.asm.load(into);
        let overlaid = self.asm.apply(Function::Overlay, [list, results]);
        self.set(copies, overlaid);
        let (root, path, span) =
            (Root::Slot(into), [Access::Spread(CommandField::Pass.name().into())].into(), self.asm.origin.span);
        let passes = self.asm.expr(Expr::Select(Select {
            root,
            path,
            tolerance: Tolerance::Anything,
            absent_is_empty: false,
            span,
        }));
        let (name, output) =
            (self.asm.constant(self.plan[block].name.value.clone()), self.asm.constant(CommandField::Output.name()));
        let outputs = self.asm.apply(Function::Column, [results, output]);
        let fields = [
            (CommandField::Pass.name(), self.asm.apply(Function::Holds, [passes])),
            (CommandField::Output.name(), self.asm.apply(Function::JoinCopies, [name, outputs])),
        ];
        let value = self.asm.record(fields);
        self.set(into, value);
    }
}
