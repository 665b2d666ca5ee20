//! The checks of `assert` and `ensures`.
//!
//! Each part of a statement becomes a branch around a failure. The prover shows that no run reaches that failure, and
//! the same instructions end a run if the author has allowed a statement that is not proved.

use planc_vm::{CauseKind, Expr, ExprId, Function, Instruction, Spread, Text};

use super::assembler::Label;
use super::checks::{Check, Claim, NOT_EVALUATED, StatementId, UNDECIDED};
use super::fork::{ForkLimits, LaneSpec};
use super::generator::{Generator, Statement};
use super::slots::Register;
use crate::analysis::reads::Moment;
use crate::analysis::scope::Resolution;
use crate::display::phrase::{Written, shortened};
use crate::ir::{self, ExprKind, Operator, StepId, StepKind};

/// The most characters of a part that a message quotes.
const MAX_QUOTED: usize = 120;

fn conjuncts<'e>(expr: &'e ir::Expr, found: &mut Vec<&'e ir::Expr>) {
    match &expr.kind {
        ExprKind::Binary(Operator::And, left, right) => {
            conjuncts(left, found);
            conjuncts(right, found);
        }
        _ => found.push(expr),
    }
}

impl Generator<'_> {
    pub(super) fn check_assertion(&mut self, id: StepId) {
        self.check_before(id, "run");
    }

    /// Returns whether a call or a command has an `assert` that can cease to hold between two of its attempts. Values
    /// do not change there, but the tree and the host facts can. All votes together are one run of their step.
    pub(super) fn checks_each_attempt(&self, id: StepId) -> bool {
        let (step, analysis) = (&self.plan[id], self.unit.analysis);
        let has_attempts = match &step.kind {
            StepKind::Call(call) => call.votes.is_none(),
            kind => matches!(kind, StepKind::Command(_)),
        };
        has_attempts
            && step.assertion.is_some()
            && analysis.reads_of(Some(id)).any(|read| {
                analysis.sites[read.site].is_statement()
                    && (read.asks_freshness() || matches!(read.resolution, Some(Resolution::Fact(_))))
            })
    }

    pub(super) fn check_assertion_before_retry(&mut self, id: StepId) {
        if self.checks_each_attempt(id) {
            self.check_before(id, "run again");
        }
    }

    /// Returns the place at which a resume tries a failed step again. Only a resume executes the check that is there.
    pub(super) fn resume_point(&mut self, id: StepId) -> Label {
        let here = self.label_here();
        if self.catch.is_some() || !self.checks_each_attempt(id) {
            return here;
        }
        let start = self.asm.label();
        self.jump(start);
        let resumed = self.label_here();
        self.check_assertion_before_retry(id);
        self.asm.bind(start);
        resumed
    }

    fn check_before(&mut self, id: StepId, action: &str) {
        let Some(assertion) = &self.plan[id].assertion else { return };
        let consequence = format!("`{}` must not {action}", self.plan.display_name(id).value);
        let statement = self.statement(assertion, Moment::Start(id), consequence);
        self.check(&statement, "%assert".into());
    }

    /// Compiles the plan's `ensures`, for [`Self::check_ensures`].
    pub(super) fn prepare_ensures(&mut self) {
        let Some(ensures) = &self.plan.ensures else { return };
        let consequence = format!("`{}` must not end as done", self.plan.name.value);
        let mut statement = self.statement(ensures, Moment::Ensures, consequence);
        let reads = self.unit.analysis.reads.iter().filter(|read| read.moment == Moment::Ensures);
        statement.steps = reads.filter_map(|read| read.producer()).map(|id| self.value(id)).collect();
        self.ensures.push(statement);
    }

    /// Checks the plan's own `ensures` before it returns `output`.
    pub(super) fn check_ensures_at_return(&mut self, output: ExprId) -> ExprId {
        self.check_ensures(output, self.ensures.len() - usize::from(self.plan.ensures.is_some()))
    }

    /// A `stop` also ends the plans that use this one, so it checks all of their `ensures`.
    pub(super) fn check_ensures_at_stop(&mut self, message: ExprId) -> ExprId {
        self.check_ensures(message, 0)
    }

    /// Checks each `ensures` from the innermost to the one at `outermost`, and returns the expression for `output`.
    fn check_ensures(&mut self, output: ExprId, outermost: usize) -> ExprId {
        if outermost == self.ensures.len() {
            return output;
        }
        let result = self.asm.register(Register::Output);
        self.set(result, output);
        for depth in (outermost..self.ensures.len()).rev() {
            let statement = self.ensures[depth].clone();
            for &slot in &statement.steps {
                self.emit(Instruction::Declare { slot });
            }
            self.check(&statement, format!("%ensures{depth}").into());
        }
        self.asm.load(result)
    }

    fn statement(&mut self, expr: &ir::Expr, moment: Moment, consequence: String) -> Statement {
        self.flush_pending_reads();
        let mut operands = Vec::new();
        conjuncts(expr, &mut operands);
        let parts = operands.into_iter().map(|part| self.claim(part, moment)).collect();
        let id = StatementId { plan: self.unit.analysis.id, step: moment.step() };
        Statement { id, consequence, parts, reads: std::mem::take(&mut self.pending), steps: Vec::new() }
    }

    fn claim(&mut self, part: &ir::Expr, moment: Moment) -> Claim {
        let quoted = |expr: &ir::Expr| format!("`{}`", shortened(&Written(expr).to_string(), MAX_QUOTED));
        let (subject, truth) = match &part.kind {
            ExprKind::Not(inner) => (quoted(inner), true),
            _ => (quoted(part), false),
        };
        let when_false = format!("{subject} is {truth}");
        let when_error = format!("{} {NOT_EVALUATED}", quoted(part));
        let is_fresh = matches!(part.kind, ExprKind::Apply(ir::Function::Fresh, _));
        let value = self.test(part, moment);
        let when_undecided = self.is_undecided(value).map(|test| (test, format!("{subject} {UNDECIDED}").into()));
        Claim {
            span: part.span,
            when_false: when_false.into(),
            when_error: when_error.into(),
            when_undecided,
            is_fresh,
            value,
        }
    }

    /// A statement that reads from the host does so in a fiber of its own, under a name that no step can have. The
    /// requests of the step thus keep their addresses.
    fn check(&mut self, statement: &Statement, name: Text) {
        if statement.reads.is_empty() {
            return self.check_parts(statement);
        }
        self.fork_one(LaneSpec { spread: Spread::One, starts: 0 }, ForkLimits::default(), |this| {
            this.enter(&name);
            this.check_parts(statement);
            let value = this.asm.null();
            this.emit(Instruction::Return { value });
        });
    }

    fn check_parts(&mut self, statement: &Statement) {
        let (origin, retry) = (self.asm.origin, self.label_here());
        self.pending = statement.reads.clone();
        self.flush_pending_reads();
        for part in &statement.parts {
            self.set_span(part.span);
            let negation = self.asm.apply(Function::Not, [part.value]);
            let [holds, is_false] = [part.value, negation].map(|value| self.asm.expr(Expr::Try(value)));
            let undecided =
                part.when_undecided.as_ref().map(|(test, clause)| (self.asm.expr(Expr::Try(*test)), clause));
            let because = |clause| format!("{}, because {clause}", statement.consequence);
            let mut message = self.asm.constant(because(&part.when_error));
            for (applies, clause) in [(is_false, &part.when_false)].into_iter().chain(undecided) {
                let reason = self.asm.constant(because(clause));
                message = self.asm.expr(Expr::If(applies, reason, message));
            }
            let test = self.asm.next_pc();
            self.unless(holds, |this| {
                let failure = this.asm.next_pc();
                this.asm.checks.push(Check { statement: statement.id, part: part.clone(), test, failure });
                this.emit(Instruction::Fail { kind: CauseKind::Statement, message, resume_at: retry.operand() });
            });
        }
        self.asm.origin = origin;
    }
}
