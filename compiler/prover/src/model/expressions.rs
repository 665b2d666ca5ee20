//! Evaluates an expression to a term, and to the condition under which the machine raises no error for it.

use planc_vm::{Expr, ExprId, Slot};

use super::fibers::FiberId;
use super::graph::Graph;
use crate::Map;
use crate::logic::{Formula, Kinds, Limited, Logic, Operator, Term, Test};

#[derive(Clone, Copy)]
pub(super) struct Evaluated {
    /// This is arbitrary where `succeeds` is false.
    pub value: Term,
    pub succeeds: Formula,
}

/// How much is said about errors. An error ends a fiber, so ignoring one only adds runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Errors {
    Ignored,
    /// `succeeds` holds at least where there is no error.
    Known,
    /// `succeeds` holds exactly where there is no error, which is necessary if the error is caught.
    All,
}

/// What an expression's result depends on besides the slots.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Mode {
    pub errors: Errors,
    pub is_in_filter: bool,
}

pub(super) struct Evaluator<'e, 'a> {
    pub logic: &'e mut Logic<'a>,
    pub graph: &'e Graph<'a>,
    pub fiber: FiberId,
    pub mode: Mode,
    known: Map<(ExprId, Mode), Evaluated>,
}

impl<'e, 'a> Evaluator<'e, 'a> {
    pub fn new(logic: &'e mut Logic<'a>, graph: &'e Graph<'a>, fiber: FiberId, errors: Errors) -> Self {
        Self { logic, graph, fiber, mode: Mode { errors, is_in_filter: false }, known: Map::default() }
    }

    pub fn slot(&mut self, slot: Slot) -> Term {
        let fibers = &self.graph.fibers;
        if fibers.is_written(slot) { self.logic.var(fibers.var(self.fiber, slot)) } else { Term::MISSING }
    }

    pub fn evaluate_in(&mut self, mode: Mode, id: ExprId) -> Limited<Evaluated> {
        let outer = std::mem::replace(&mut self.mode, mode);
        let result = self.evaluate(id);
        self.mode = outer;
        result
    }

    pub fn evaluate(&mut self, id: ExprId) -> Limited<Evaluated> {
        self.logic.charge(1)?;
        if let Some(&known) = self.known.get(&(id, self.mode)) {
            return Ok(known);
        }
        let mut succeeds = Formula::TRUE;
        let value = self.compute(id, &mut succeeds)?;
        Ok(*self.known.entry((id, self.mode)).or_insert(Evaluated { value, succeeds }))
    }

    /// Evaluates an operand that is needed under a condition, and adds its errors to `succeeds`.
    pub fn operand_if(&mut self, is_needed: Formula, id: ExprId, succeeds: &mut Formula) -> Limited<Term> {
        let operand = self.evaluate(id)?;
        self.require(succeeds, |logic| logic.implies(is_needed, operand.succeeds))?;
        Ok(operand.value)
    }

    pub fn operand(&mut self, id: ExprId, succeeds: &mut Formula) -> Limited<Term> {
        self.operand_if(Formula::TRUE, id, succeeds)
    }

    fn operands(&mut self, ids: impl IntoIterator<Item = ExprId>, succeeds: &mut Formula) -> Limited<Vec<Term>> {
        ids.into_iter().map(|id| self.operand(id, succeeds)).collect()
    }

    /// Adds a condition without which there is an error.
    pub fn require(
        &mut self,
        succeeds: &mut Formula,
        condition: impl FnOnce(&mut Logic<'a>) -> Limited<Formula>,
    ) -> Limited<()> {
        if self.mode.errors != Errors::Ignored {
            let condition = condition(self.logic)?;
            *succeeds = self.logic.and(*succeeds, condition)?;
        }
        Ok(())
    }

    /// Returns a value of which nothing is known but that it depends only on what an expression reads.
    pub fn uninterpreted(&mut self, operator: Operator, id: ExprId) -> Limited<Term> {
        let vars = self.graph.fibers.reads(self.graph.program, self.fiber, id);
        let mut operands = vec![if self.mode.is_in_filter { Term::ELEMENT } else { Term::NULL }];
        operands.extend(vars.into_iter().map(|var| self.logic.var(var)));
        self.logic.opaque(operator, operands)
    }

    /// Records that an expression may fail for a reason that is not modelled.
    pub fn may_fail(&mut self, id: ExprId, succeeds: &mut Formula) -> Limited<()> {
        if self.mode.errors == Errors::All {
            let fails = self.uninterpreted(Operator::Fails(id), id)?;
            let fails = self.logic.truthy(fails)?;
            *succeeds = self.logic.and_not(*succeeds, fails)?;
        }
        Ok(())
    }

    fn compute(&mut self, id: ExprId, succeeds: &mut Formula) -> Limited<Term> {
        match &self.graph.program.exprs[id.index()] {
            Expr::Constant(value) => self.logic.constant(value),
            Expr::Load(slot) => {
                let value = self.slot(*slot);
                self.logic.or_null(value)
            }
            Expr::Select(select) => self.select(id, select, succeeds),
            Expr::Concat(parts) => {
                let parts = self.operands(parts.iter().copied(), succeeds)?;
                self.logic.opaque(Operator::Concat, parts)
            }
            Expr::List(items) => {
                let items = self.operands(items.iter().copied(), succeeds)?;
                self.logic.list(items)
            }
            Expr::Record(fields) => {
                let values = self.operands(fields.iter().map(|(_, value)| *value), succeeds)?;
                self.logic.record(fields.iter().map(|(name, _)| name.clone()).zip(values))
            }
            &Expr::If(test, then, otherwise) => self.conditional(test, [then, otherwise], succeeds),
            &Expr::Matches(text, pattern) => {
                let text = self.operand(text, succeeds)?;
                let matches = self.logic.test(text, Test::Matches(pattern))?;
                self.logic.boolean(matches)
            }
            &Expr::Captures(text, pattern) => {
                let text = self.operand(text, succeeds)?;
                self.logic.opaque(Operator::Captures(pattern), vec![text])
            }
            Expr::Apply(function, operands) => {
                let operands = self.operands(operands.iter().copied(), succeeds)?;
                self.apply(id, *function, &operands, succeeds)
            }
            &Expr::Coalesce(value, default) => self.coalesce(value, default, succeeds),
            Expr::Repeat { .. } => {
                self.may_fail(id, succeeds)?;
                self.uninterpreted(Operator::Repeat(id), id)
            }
            &Expr::Try(operand) => {
                let operand = self.evaluate_in(Mode { errors: Errors::All, ..self.mode }, operand)?;
                self.logic.choice(operand.succeeds, operand.value, Term::NULL)
            }
        }
    }

    fn conditional(&mut self, test: ExprId, [then, otherwise]: [ExprId; 2], succeeds: &mut Formula) -> Limited<Term> {
        let test = self.operand(test, succeeds)?;
        let holds = self.logic.truthy(test)?;
        let (then, otherwise) = (self.evaluate(then)?, self.evaluate(otherwise)?);
        self.require(succeeds, |logic| logic.choose(holds, then.succeeds, otherwise.succeeds))?;
        self.logic.choice(holds, then.value, otherwise.value)
    }

    fn coalesce(&mut self, value: ExprId, default: ExprId, succeeds: &mut Formula) -> Limited<Term> {
        let value = self.operand(value, succeeds)?;
        let is_null = self.logic.is(value, Kinds::NULLISH)?;
        let default = self.operand_if(is_null, default, succeeds)?;
        let default = self.inherit_failure(default, value)?;
        self.logic.choice(is_null, default, value)
    }

    /// Marks a list if `source` is a failed step or has lost one.
    pub fn inherit_failure(&mut self, list: Term, source: Term) -> Limited<Term> {
        let is_list = self.logic.is(list, Kinds::LIST)?;
        if is_list == Formula::FALSE {
            return Ok(list);
        }
        let (has_failure, marked) = (self.logic.is(source, Kinds::MARKED)?, self.logic.partial(list)?);
        let is_marked = self.logic.and(is_list, has_failure)?;
        self.logic.choice(is_marked, marked, list)
    }
}
