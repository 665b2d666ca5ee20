//! Keeps a test from holding only because the failed steps are missing from a list.
//!
//! `len`, `sum`, `any` and `contains` see what is left of such a list, so their result is only a lower bound. A test of
//! it is *undecided* if the missing elements could have changed it. Every test is therefore compiled in two forms, one
//! that is false in that case and one that is true, and a negation swaps the two.

use planc_vm::{Access, Expr, ExprId, Function as F, Root, Select, Tolerance, Value};

use super::generator::Generator;
use super::slots::StepSlot;
use crate::ir::StepId;

/// The two forms of a test.
#[derive(Clone, Copy)]
struct Forms {
    surely: ExprId,
    possibly: ExprId,
}

impl Generator<'_> {
    /// Returns an expression that is like `test`, except that it is false whenever it is undecided.
    pub(super) fn decide(&mut self, test: ExprId) -> ExprId {
        let forms = self.plan.rules.selectors_track_failures.then(|| self.forms(test)).flatten();
        let Some(Forms { surely, possibly }) = forms else { return test };
        self.undecided.other_forms.insert(surely, possibly);
        surely
    }

    /// Takes a result of [`Self::decide`], and returns the form of that test which is true whenever it is undecided.
    pub(super) fn unless_surely_false(&self, test: ExprId) -> ExprId {
        self.undecided.other_forms.get(&test).copied().unwrap_or(test)
    }

    /// Stores whether the new value of a `value` step, or each of its fields, is only a lower bound.
    pub(super) fn store_undecided(&mut self, id: StepId, value: ExprId) {
        if !self.plan.rules.selectors_track_failures {
            return;
        }
        let parts: Vec<_> = match &self.asm.program.exprs[value.index()] {
            Expr::Record(fields) => fields.iter().map(|(name, field)| (Some(name.clone()), *field)).collect(),
            _ => vec![(None, value)],
        };
        let (fields, tests): (Vec<_>, Vec<_>) =
            parts.into_iter().filter_map(|(field, part)| Some((field, self.may_be_greater(part)?))).unzip();
        if tests.is_empty() {
            return;
        }
        let (own, flags) = (self.value(id), self.step_slot(id, StepSlot::Undecided));
        let tests = self.asm.expr(Expr::List(tests.into()));
        self.set(flags, tests);
        for (index, field) in (0..).zip(fields) {
            let flags = self.asm.load(flags);
            self.undecided.values.insert((own, field), self.asm.get(flags, Value::from(index)));
        }
    }

    /// Returns the forms of a test, unless it is never undecided.
    fn forms(&mut self, test: ExprId) -> Option<Forms> {
        let expr = &self.asm.program.exprs[test.index()];
        if matches!(expr, Expr::Select(_)) && self.undecided.values.is_empty() {
            return None;
        }
        match expr.clone() {
            Expr::Apply(F::Not, operands) => {
                let Forms { surely, possibly } = self.forms(operands[0])?;
                Some(Forms { surely: self.not(possibly), possibly: self.not(surely) })
            }
            // `&&` and `||` are compiled to this, and both are monotonic in their operands.
            Expr::If(condition, then, otherwise)
                if then == self.asm.constant(true) || otherwise == self.asm.constant(false) =>
            {
                let operands = [condition, then, otherwise].map(|operand| (operand, self.forms(operand)));
                operands.iter().find_map(|(_, forms)| *forms)?;
                let [condition, then, otherwise] =
                    operands.map(|(plain, forms)| forms.unwrap_or(Forms { surely: plain, possibly: plain }));
                Some(Forms {
                    surely: self.asm.expr(Expr::If(condition.surely, then.surely, otherwise.surely)),
                    possibly: self.asm.expr(Expr::If(condition.possibly, then.possibly, otherwise.possibly)),
                })
            }
            Expr::Apply(F::Less | F::LessOrEqual, operands) => {
                let [left, right] = [operands[0], operands[1]].map(|side| self.may_be_greater(side));
                self.forms_of(test, left, right)
            }
            Expr::Apply(F::Equal, operands) => {
                let (mut may_differ, mut may_meet) = (None, None);
                for (side, other) in [(operands[0], operands[1]), (operands[1], operands[0])] {
                    let Some(may_grow) = self.may_be_greater(side) else { continue };
                    // Truth values cannot be compared, but one that may be greater is false.
                    let is_less = self.asm.apply(F::Less, [side, other]);
                    let (is_less, yes) = (self.asm.expr(Expr::Try(is_less)), self.asm.constant(true));
                    let is_less = self.asm.expr(Expr::Coalesce(is_less, yes));
                    let may_reach = self.and(may_grow, is_less);
                    may_differ = self.either(may_differ, Some(may_grow));
                    may_meet = self.either(may_meet, Some(may_reach));
                }
                self.forms_of(test, may_differ, may_meet)
            }
            _ => {
                let may_grow = self.may_be_greater(test);
                self.forms_of(test, None, may_grow)
            }
        }
    }

    fn forms_of(&mut self, test: ExprId, may_be_false: Option<ExprId>, may_be_true: Option<ExprId>) -> Option<Forms> {
        may_be_false.or(may_be_true)?;
        let stays_true = may_be_false.map(|doubt| self.not(doubt));
        let surely = stays_true.map_or(test, |stays_true| self.and(test, stays_true));
        Some(Forms { surely, possibly: may_be_true.map_or(test, |doubt| self.or(test, doubt)) })
    }

    /// Returns the test of whether the failed steps could have made a number greater, or a false value true.
    fn may_be_greater(&mut self, value: ExprId) -> Option<ExprId> {
        let doubt = match self.asm.program.exprs[value.index()].clone() {
            Expr::Apply(F::Len, operands) => return Some(self.has_failure(operands[0])),
            Expr::Apply(F::Sum, operands) => return Some(self.has_failed_element(operands[0])),
            Expr::Apply(F::Add | F::Multiply, operands) => {
                let [left, right] = [operands[0], operands[1]].map(|side| self.may_be_greater(side));
                return self.either(left, right);
            }
            Expr::Apply(F::Subtract, operands) => {
                // The difference of two such numbers is how a plan asks about only the elements that are left.
                let [left, right] = [operands[0], operands[1]].map(|side| self.may_be_greater(side));
                return left.filter(|_| right.is_none());
            }
            Expr::Apply(F::Divide | F::Round, operands) => return self.may_be_greater(operands[0]),
            Expr::Coalesce(first, _) => return self.may_be_greater(first),
            Expr::Select(Select { root: Root::Slot(slot), path, .. }) => {
                let field = match &*path {
                    [] => None,
                    [Access::Field(name)] => Some(name.clone()),
                    _ => return None,
                };
                return self.undecided.values.get(&(slot, field)).copied();
            }
            Expr::Apply(F::Any, operands) => self.has_failed_element(operands[0]),
            Expr::Apply(F::Contains, operands) if self.selects_many(operands[0]) => {
                self.has_failed_element(operands[0])
            }
            _ => *self.undecided.other_forms.get(&value)?,
        };
        let is_false = self.not(value);
        Some(self.and(is_false, doubt))
    }

    fn selects_many(&self, value: ExprId) -> bool {
        let Expr::Select(select) = &self.asm.program.exprs[value.index()] else { return false };
        select.path.iter().any(|access| matches!(access, Access::Every | Access::Filter(_)))
    }

    /// Returns the test of whether a value is that of a failed step, or a list from which one was left out.
    pub(super) fn has_failure(&mut self, value: ExprId) -> ExprId {
        // `All` is true for an empty list unless it has inherited a failure.
        let empty = self.asm.constant(Value::from_iter([]));
        let marked = self.asm.apply(F::InheritFailure, [empty, value]);
        let is_intact = self.asm.apply(F::All, [marked]);
        self.not(is_intact)
    }

    fn has_failed_element(&mut self, list: ExprId) -> ExprId {
        let elements = self.asm.expr(Expr::Select(Select {
            root: Root::Computed(list),
            path: [Access::Every].into(),
            tolerance: Tolerance::Anything,
            absent_is_empty: false,
            span: self.asm.origin.span,
        }));
        self.has_failure(elements)
    }

    fn not(&mut self, test: ExprId) -> ExprId {
        self.asm.apply(F::Not, [test])
    }

    fn either(&mut self, left: Option<ExprId>, right: Option<ExprId>) -> Option<ExprId> {
        left.into_iter().chain(right).reduce(|left, right| self.or(left, right))
    }
}
