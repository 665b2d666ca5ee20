//! What each transition requires and what it assigns.

use planc_vm::{Expr, ExprId, Function, Instruction, Operand, Pc, Slot, Spread, TurnSite};

use super::edges::Edge;
use super::expressions::{Errors, Evaluator, Mode};
use super::fibers::{FiberId, LaneVar};
use super::graph::{EdgeId, Graph};
use super::transition::Transition;
use crate::Condition;
use crate::logic::{Formula, Kinds, Limited, Logic, Term, Test, Var};
use crate::theory::Described;

/// The highest bound that is followed below [`Precision::Exact`].
pub(super) const SMALL_BOUND: u64 = 12;

/// How closely transitions follow the machine. Each level allows all the runs of the next, and is cheaper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Precision {
    /// Of the condition of a branch, only the tests count that share a variable with the question.
    Sliced,
    /// Every condition counts, but evaluation errors and high bounds do not.
    Conditions,
    Exact,
}

/// A guarded command. Its terms speak of the state before it, and of the variables for what it gets from outside.
pub(crate) struct Effect {
    pub guard: Formula,
    pub assignments: Vec<(Var, Term)>,
    /// What is known of [`Var::OUTCOME`].
    pub described: Vec<Described>,
    /// The list that [`Var::ITEM`] is an element of, and the condition under which that matters.
    pub items: Option<(Term, Formula)>,
    /// A value and a list. If the value is a list, both have the same elements.
    pub same_elements: Option<[Term; 2]>,
    /// An unknown list, and a list that has each of its elements.
    pub subset: Option<[Term; 2]>,
}

/// Builds the effect of one edge.
pub(super) struct Builder<'e, 'a> {
    pub eval: Evaluator<'e, 'a>,
    pub edge: Edge,
    pub precision: Precision,
    pub effect: Effect,
}

impl<'a> Graph<'a> {
    pub fn effect(&self, logic: &mut Logic<'a>, id: EdgeId, precision: Precision) -> Limited<Effect> {
        let mut builder = self.builder(logic, id, precision);
        builder.build()?;
        builder.log_failures()?;
        Ok(builder.effect)
    }

    /// Returns an effect for a `Set` or a `Branch` that does not depend on its expression.
    pub fn unknown_effect(&self, logic: &mut Logic<'a>, id: EdgeId) -> Limited<Effect> {
        let mut builder = self.builder(logic, id, Precision::Sliced);
        builder.forget_writes(&self.program.code[self[id].pc.index()])?;
        Ok(builder.effect)
    }

    fn builder<'e>(&'e self, logic: &'e mut Logic<'a>, id: EdgeId, precision: Precision) -> Builder<'e, 'a> {
        let (edge, errors) = (self[id], if precision == Precision::Exact { Errors::Known } else { Errors::Ignored });
        let (assignments, described) = (Vec::new(), Vec::new());
        let effect =
            Effect { guard: Formula::TRUE, assignments, described, items: None, same_elements: None, subset: None };
        Builder { eval: Evaluator::new(logic, self, edge.fiber, errors), edge, precision, effect }
    }

    /// Returns whether an edge can be seen to leave a formula over these variables as it is, without building its
    /// effect. This keeps the analysis within the cone of influence of its question.
    pub fn is_irrelevant(&self, id: EdgeId, vars: &[Var], precision: Precision) -> bool {
        let Edge { pc, fiber, transition, .. } = self[id];
        let is_used = |var| vars.binary_search(&var).is_ok();
        let instruction = &self.program.code[pc.index()];
        let mut writes = false;
        instruction.for_each_operand(|operand| {
            writes |= matches!(operand, Operand::Write(slot) if is_used(self.fibers.var(fiber, slot)));
        });
        match (transition, instruction) {
            (Transition::Start | Transition::Fork(_) | Transition::Finally(_) | Transition::Resume, _) => false,
            (_, Instruction::Return { .. }) => false,
            _ if vars.iter().any(|&var| self.fibers.is_log(var)) => false,
            (_, Instruction::Enter { .. } | Instruction::Jump { .. }) => true,
            _ if precision == Precision::Exact || writes => false,
            (_, Instruction::Branch { condition, .. }) => {
                precision == Precision::Sliced
                    && !self.fibers.reads(self.program, fiber, *condition).into_iter().any(is_used)
            }
            (_, Instruction::Count { limit, .. }) => precision == Precision::Sliced || *limit > SMALL_BOUND,
            _ => true,
        }
    }

    /// Returns what an edge records about the history of a run.
    pub fn history(&self, edge: Edge) -> impl Iterator<Item = (Var, Term)> {
        let flags = self.flags.changes(edge.pc).iter();
        let flags = flags.map(|&(flag, is_raised)| (flag.var(), if is_raised { Term::TRUE } else { Term::MISSING }));
        flags.chain([(self.fibers.executed(edge.pc), Term::TRUE)]).filter(move |_| edge.from == edge.pc.into())
    }

    /// Returns the states of the fiber at an instruction in which a condition holds.
    pub fn condition(&self, logic: &mut Logic<'a>, pc: Pc, condition: Condition) -> Limited<Formula> {
        let Some(fiber) = self.fibers.owner(pc) else { return Ok(Formula::FALSE) };
        let mut eval = Evaluator::new(logic, self, fiber, Errors::Known);
        match condition {
            Condition::Truth { expr, holds } => {
                let result = eval.evaluate(expr)?;
                let is_true = logic.truthy(result.value)?;
                let is_wanted = logic.signed(is_true, holds)?;
                logic.and(result.succeeds, is_wanted)
            }
            Condition::Error(expr) => {
                let result = eval.evaluate_in(Mode { errors: Errors::All, is_in_filter: false }, expr)?;
                logic.not(result.succeeds)
            }
            Condition::Unset(slot) => {
                let value = eval.slot(slot);
                logic.is(value, Kinds::MISSING)
            }
            Condition::Flag { flag, is_raised } => {
                let value = logic.var(flag.var());
                let is_true = logic.truthy(value)?;
                logic.signed(is_true, is_raised)
            }
            Condition::Avoiding(other) => {
                let executed = logic.var(self.fibers.executed(other));
                let executed = logic.truthy(executed)?;
                logic.not(executed)
            }
        }
    }
}

impl Builder<'_, '_> {
    pub fn assume(&mut self, condition: Formula) -> Limited<()> {
        self.effect.guard = self.eval.logic.and(self.effect.guard, condition)?;
        Ok(())
    }

    pub fn assume_signed(&mut self, condition: Formula, holds: bool) -> Limited<()> {
        let condition = self.eval.logic.signed(condition, holds)?;
        self.assume(condition)
    }

    /// Of two assignments to one variable, the later one counts.
    pub fn assign(&mut self, var: Var, value: Term) {
        self.effect.assignments.push((var, value));
    }

    pub fn store(&mut self, slot: Slot, value: Term) {
        self.assign(self.eval.graph.fibers.var(self.edge.fiber, slot), value);
    }

    /// Evaluates an expression, and lets the transition happen only if that succeeds.
    pub fn value(&mut self, expr: ExprId) -> Limited<Term> {
        let result = self.eval.evaluate(expr)?;
        self.assume(result.succeeds)?;
        Ok(result.value)
    }

    /// Starts a child with its parent's value in each slot that it writes.
    pub fn inherit_slots(&mut self, child: FiberId) {
        for (&slot, &var) in &self.eval.graph.fibers[child].own {
            let inherited = self.eval.slot(slot);
            self.assign(var, inherited);
        }
    }

    /// Sets each of these slots to true if it is true in a child.
    pub fn raise_flags(&mut self, child: FiberId, flags: Vec<Slot>) -> Limited<()> {
        for flag in flags {
            let (theirs, ours) = (self.eval.logic.var(self.eval.graph.fibers.var(child, flag)), self.eval.slot(flag));
            let is_raised = self.eval.logic.truthy(theirs)?;
            let value = self.eval.logic.choice(is_raised, Term::TRUE, ours)?;
            self.store(flag, value);
        }
        Ok(())
    }

    /// Returns whether a bound is followed. Otherwise it may be reached at any time, or never.
    pub fn follows(&self, bound: u64) -> bool {
        self.precision == Precision::Exact || bound <= SMALL_BOUND
    }

    fn build(&mut self) -> Limited<()> {
        let (graph, Edge { pc, fiber, transition, .. }) = (self.eval.graph, self.edge);
        let instruction = &graph.program.code[pc.index()];
        match (transition, instruction) {
            (Transition::Start, _) => return self.start(),
            (Transition::Fork(step), Instruction::Fork(fork)) => return self.fork(fork, step),
            (Transition::Finally(step), _) => return self.finally(step),
            (Transition::Resume, _) => {
                for fiber in graph.fibers.ancestry(fiber).filter(|&fiber| graph.fibers[fiber].origin.is_some()) {
                    self.assign(graph.fibers.lane_var(fiber, LaneVar::Retries), Term::NULL);
                    if graph.fibers[fiber].finally.is_some() {
                        self.raise_any_flags(fiber)?;
                    }
                }
                return Ok(());
            }
            _ => {}
        }
        if self.precision == Precision::Exact {
            self.evaluate_operands(instruction)?;
        }
        match (transition, instruction) {
            (Transition::Request(ending), _) => self.request(instruction, ending)?,
            (_, &Instruction::Set { slot, value }) => {
                let value = match &graph.program.exprs[value.index()] {
                    Expr::Apply(Function::Union, operands) if operands.len() > 1 => {
                        self.union(operands[0], operands[1])?
                    }
                    _ => self.value(value)?,
                };
                self.store(slot, value);
            }
            (_, &Instruction::Declare { slot }) => {
                let value = self.eval.slot(slot);
                let value = self.eval.logic.or_null(value)?;
                self.store(slot, value);
            }
            (Transition::Decide { jumps }, &Instruction::Branch { condition, when, .. }) => {
                let value = self.value(condition)?;
                let holds = self.eval.logic.truthy(value)?;
                self.assume_signed(holds, when == jumps)?;
            }
            (Transition::Decide { jumps }, &Instruction::Count { counter, limit, .. }) => {
                let count = self.eval.slot(counter);
                if self.follows(limit) {
                    let is_used_up = self.eval.logic.at_least(count, limit)?;
                    self.assume_signed(is_used_up, jumps)?;
                }
                if !jumps {
                    let next = self.eval.logic.plus(count, 1)?;
                    self.store(counter, next);
                }
            }
            (_, &Instruction::Return { value }) if graph.fibers[fiber].origin.is_some() => {
                let value = self.value(value)?;
                self.assign(graph.fibers.lane_var(fiber, LaneVar::Returned), value);
            }
            (_, &Instruction::Errors { errors }) => self.read_errors(errors)?,
            _ => self.forget_writes(instruction)?,
        }
        Ok(())
    }

    /// Returns a new unknown list for a union. As a term, it would nest the unions of all earlier rounds.
    fn union(&mut self, found: ExprId, replies: ExprId) -> Limited<Term> {
        let (found, replies, union) = (self.value(found)?, self.value(replies)?, self.unknown("union")?);
        let logic = &mut *self.eval.logic;
        let (is_list, is_present) =
            (logic.is(Term::ELEMENT, Kinds::LIST)?, logic.is_not(Term::ELEMENT, Kinds::NULLISH)?);
        let is_single = logic.and_not(is_present, is_list)?;
        let (singles, elements) = (logic.map(replies, is_single, Term::ELEMENT)?, logic.flatten(replies)?);
        let offered = logic.append(singles, elements)?;
        self.effect.subset = Some([union, logic.append(found, offered)?]);
        logic.append(union, Term::EMPTY_LIST)
    }

    /// Requires the operands that the machine always evaluates to have values.
    fn evaluate_operands(&mut self, instruction: &Instruction) -> Limited<()> {
        let optional = match instruction {
            Instruction::Call(site) => Some(site.turn),
            _ => None,
        };
        for operand in instruction.operands() {
            if let Operand::Expr(expr) = operand
                && optional != Some(TurnSite::Forward(expr))
                && !matches!(self.eval.graph.program.exprs[expr.index()], Expr::Constant(_) | Expr::Load(_))
            {
                self.value(expr)?;
            }
        }
        Ok(())
    }

    /// Requires that an instruction of any fiber cannot evaluate one of its operands.
    pub fn assume_error(&mut self, pc: Pc) -> Limited<()> {
        let graph = self.eval.graph;
        let mut eval =
            Evaluator::new(self.eval.logic, graph, graph.fibers.owner(pc).unwrap_or(self.edge.fiber), Errors::All);
        let (instruction, mut succeeds) = (&graph.program.code[pc.index()], Formula::TRUE);
        if let Instruction::Fork(fork) = instruction {
            for lane in &fork.lanes {
                let Spread::Items { list, .. } = lane.spread else { continue };
                let (items, zero) = (eval.operand(list, &mut succeeds)?, eval.logic.scalar(0));
                let (is_list, is_whole) = (eval.logic.is(items, Kinds::LIST)?, eval.logic.test(items, Test::Whole)?);
                let is_negative = eval.logic.less(items, zero)?;
                let is_count = eval.logic.and_not(is_whole, is_negative)?;
                let is_iterable = eval.logic.or(is_list, is_count)?;
                succeeds = eval.logic.all([succeeds, is_iterable, fork.items.order.is_none().into()])?;
            }
            return self.assume_signed(succeeds, false);
        }
        for operand in instruction.operands() {
            if let Operand::Expr(expr) = operand {
                eval.operand(expr, &mut succeeds)?;
            }
        }
        self.assume_signed(succeeds, false)
    }

    /// Gives each slot that an instruction may write a value of which nothing is known.
    pub fn forget_writes(&mut self, instruction: &Instruction) -> Limited<()> {
        for operand in instruction.operands() {
            if let Operand::Write(slot) = operand {
                let value = self.unknown(&slot.0.to_string())?;
                self.store(slot, value);
            }
        }
        Ok(())
    }

    /// Returns a value of which nothing is known. The name tells it from others of the same transition.
    pub fn unknown(&mut self, name: &str) -> Limited<Term> {
        let all = self.eval.logic.var(Var::UNKNOWN);
        self.eval.logic.field(all, name)
    }
}
