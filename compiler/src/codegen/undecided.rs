//! Keeps a test from holding only because the failed steps are missing from a list.
//!
//! `len`, `sum`, `any` and `contains` see what is left of such a list, so their result is only a lower bound. A test of
//! it is *undecided* if the missing elements could have changed it. Every test is therefore compiled in two forms, one
//! that is false in that case and one that is true, and a negation swaps the two. A condition that chooses a route
//! fails if they differ.

use planc_vm::{Access, CauseKind, Expr, ExprId, Function as F, Root, Select, Slot, Text, Tolerance, Value};

use super::generator::{Generator, Parts, Undecided};
use super::slots::StepSlot;
use crate::Map;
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

    /// Fails if a result of [`Self::decide`] is undecided, because neither of its two routes is known to be safe.
    pub(super) fn fail_if_undecided(&mut self, test: ExprId, what: impl FnOnce(&Self) -> String) {
        let Some(is_undecided) = self.is_undecided(test) else { return };
        let message = format!(
            "{} cannot be decided, because a step that it depends on has failed; test `errors()` first, or give the \
             test a default with `??`",
            what(self)
        );
        self.when(is_undecided, |this| this.fail_permanently(CauseKind::Bound, message));
    }

    /// Returns an expression that is like `test`, except that it is null whenever it is undecided.
    pub(super) fn null_if_undecided(&mut self, test: ExprId) -> ExprId {
        let decided = self.decide(test);
        let Some(is_undecided) = self.is_undecided(decided) else { return test };
        let null = self.asm.null();
        self.asm.expr(Expr::If(is_undecided, null, test))
    }

    fn is_undecided(&mut self, test: ExprId) -> Option<ExprId> {
        let possibly = *self.undecided.other_forms.get(&test)?;
        let not_surely = self.not(test);
        Some(self.and(not_surely, possibly))
    }

    /// Stores whether the new value of a `value` step, or each of its fields, is only a lower bound.
    pub(super) fn store_undecided(&mut self, id: StepId, value: ExprId) {
        if let Some((parts, flags)) = self.doubts(value) {
            self.store_flags(id, parts, flags);
        }
    }

    /// Does the same for the arguments of a used plan, and returns what that plan needs to know about them.
    pub(super) fn undecided_arguments(&mut self, slot: Slot, args: ExprId) -> Undecided {
        let Some((parts, flags)) = self.doubts(args) else { return Undecided::default() };
        let stored = self.asm.slot("%undecided".into());
        self.set(stored, flags);
        Undecided { values: Map::from_iter([(slot, self.flags_in(stored, parts))]), ..Undecided::default() }
    }

    /// Returns what a used plan's fiber ends with. If a part of its `result` is only a lower bound, that is a list of
    /// the result and its flags, with the mark of a failure. Such a result is not a list itself.
    pub(super) fn with_doubts(&mut self, result: ExprId, doubts: Option<(Parts, ExprId)>) -> ExprId {
        let Some((parts, flags)) = doubts else { return result };
        self.undecided.result = parts;
        let (pair, failed) = (self.asm.expr(Expr::List([result, flags].into())), self.asm.apply(F::Failed, []));
        let (has_doubt, marked) = (self.asm.apply(F::Any, [flags]), self.asm.apply(F::InheritFailure, [pair, failed]));
        self.asm.expr(Expr::If(has_doubt, marked, result))
    }

    /// Takes apart what [`Self::with_doubts`] has returned to a `use` step, and returns the result.
    pub(super) fn receive_doubts(&mut self, id: StepId, parts: Parts, returned: ExprId) -> ExprId {
        if parts.is_empty() {
            return returned;
        }
        let (is_marked, is_null) = (self.has_failure(returned), self.asm.is_null(returned));
        let is_present = self.not(is_null);
        let is_pair = self.and(is_marked, is_present);
        let no_doubts = self.asm.constant(Value::from_iter(parts.iter().map(|_| false.into())));
        let [result, flags] = [(0, returned), (1, no_doubts)].map(|(index, otherwise)| {
            let element = self.asm.get(returned, Value::from(index));
            self.asm.expr(Expr::If(is_pair, element, otherwise))
        });
        self.store_flags(id, parts, flags);
        result
    }

    /// Returns the parts of a value that can be only a lower bound, and the list that says whether each of them is.
    pub(super) fn doubts(&mut self, value: ExprId) -> Option<(Parts, ExprId)> {
        if !self.plan.rules.selectors_track_failures {
            return None;
        }
        let tests: Vec<_> = match self.asm.program.exprs[value.index()].clone() {
            Expr::Record(fields) => {
                let doubt = |(name, field): &(Text, ExprId)| Some((Some(name.clone()), self.may_be_greater(*field)?));
                fields.iter().filter_map(doubt).collect()
            }
            Expr::Load(slot) => self.undecided.values.get(&slot)?.clone().into_iter().collect(),
            Expr::Select(Select { root: Root::Slot(slot), path, .. }) if path.is_empty() => {
                self.undecided.values.get(&slot)?.clone().into_iter().collect()
            }
            _ => vec![(None, self.may_be_greater(value)?)],
        };
        let (parts, tests): (Parts, Vec<_>) = tests.into_iter().unzip();
        (!parts.is_empty()).then(|| (parts, self.asm.expr(Expr::List(tests.into()))))
    }

    fn store_flags(&mut self, id: StepId, parts: Parts, flags: ExprId) {
        let (own, stored) = (self.value(id), self.step_slot(id, StepSlot::Undecided));
        self.set(stored, flags);
        let flags = self.flags_in(stored, parts);
        self.undecided.values.insert(own, flags);
    }

    fn flags_in(&mut self, slot: Slot, parts: Parts) -> Map<Option<Text>, ExprId> {
        let flags = self.asm.load(slot);
        (0..).zip(parts).map(|(index, part)| (part, self.asm.get(flags, Value::from(index)))).collect()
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
                return self.undecided.values.get(&slot)?.get(&field).copied();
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
