//! Keeps a test from holding only because the failed steps are missing from a list.
//!
//! `len`, `any`, `join` and `contains` see what is left of such a list, so their result is only a lower bound, and
//! subtracting it gives an upper bound. The result of `sum` is in doubt in both directions. A test of a bound is
//! *undecided* if the missing elements could have changed it. Every test is therefore compiled in two forms, one that
//! is false in that case and one that is true, and a negation swaps the two. A condition that chooses a route fails if
//! they differ. A bound that is stored gets a mark, by which the tests that read it recognize it.

use planc_vm::{Access, CauseKind, Expr, ExprId, Function as F, Root, Select, Tolerance, Value};

use super::generator::Generator;

/// The two forms of a test.
#[derive(Clone, Copy)]
struct Forms {
    surely: ExprId,
    possibly: ExprId,
}

/// The tests of whether the failed steps could have changed a value. A test that never holds is left out.
#[derive(Clone, Copy, Default)]
pub(super) struct Doubts {
    /// They could have made a number greater, a text longer, or a false value true.
    pub greater: Option<ExprId>,
    less: Option<ExprId>,
}

impl Doubts {
    fn reversed(self) -> Self {
        Self { greater: self.less, less: self.greater }
    }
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

    /// Returns an expression that is like `value`, except that it is marked whenever it is only a bound.
    pub(super) fn mark_if_bound(&mut self, value: ExprId) -> ExprId {
        let keeps_its_mark = matches!(self.asm.program.exprs[value.index()], Expr::Select(_));
        if keeps_its_mark || !self.plan.rules.selectors_track_failures {
            return value;
        }
        let Doubts { greater, less } = self.doubts(value);
        [(greater, F::LowerBound), (less, F::UpperBound)].into_iter().fold(value, |value, (doubt, mark)| {
            let Some(doubt) = doubt else { return value };
            let marked = self.asm.apply(mark, [value]);
            self.asm.expr(Expr::If(doubt, marked, value))
        })
    }

    /// Compiles a selector. Its list counts as having lost a failed step if a filter was undecided for an element.
    pub(super) fn selection(&mut self, select: Select) -> ExprId {
        let mut doubt = None;
        for (index, access) in select.path.iter().enumerate() {
            let Access::Filter(test) = access else { continue };
            let Some(is_undecided) = self.is_undecided(*test) else { continue };
            let path = select.path[..index].iter().cloned().chain([Access::Filter(is_undecided)]).collect();
            let dropped = Select { path, tolerance: Tolerance::Anything, absent_is_empty: false, ..select.clone() };
            let dropped = self.asm.expr(Expr::Select(dropped));
            let count = self.asm.apply(F::Len, [dropped]);
            doubt = self.either(doubt, Some(count));
        }
        let selected = self.asm.expr(Expr::Select(select));
        doubt.map_or(selected, |doubt| self.with_failure_if(doubt, selected))
    }

    /// Returns an expression that is like `list`, and that counts as having lost a failed step if `test` is true.
    pub(super) fn with_failure_if(&mut self, test: ExprId, list: ExprId) -> ExprId {
        let (failed, null) = (self.asm.apply(F::Failed, []), self.asm.null());
        let source = self.asm.expr(Expr::If(test, failed, null));
        self.asm.apply(F::InheritFailure, [list, source])
    }

    /// Returns the forms of a test, unless it is never undecided.
    fn forms(&mut self, test: ExprId) -> Option<Forms> {
        let expr = &self.asm.program.exprs[test.index()];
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
                let [left, right] = [operands[0], operands[1]].map(|side| self.doubts(side));
                let Doubts { greater, less } = self.combined(left, right.reversed());
                self.forms_of(test, greater, less)
            }
            Expr::Apply(F::Equal, operands) if self.undecided.list_comparisons.contains_key(&test) => {
                let doubt = self.lacks_element(self.undecided.list_comparisons[&test]);
                // Further elements cannot make a list empty.
                let is_with_empty = operands.contains(&self.asm.constant(Value::from_iter([])));
                self.forms_of(test, Some(doubt), (!is_with_empty).then_some(doubt))
            }
            Expr::Apply(F::Equal, operands) => {
                let [left, right] = [operands[0], operands[1]].map(|side| self.doubts(side));
                let Doubts { greater, less } = self.combined(left, right.reversed());
                let mut may_meet = None;
                for (may_grow, sides) in [(greater, [operands[0], operands[1]]), (less, [operands[1], operands[0]])] {
                    let Some(may_grow) = may_grow else { continue };
                    let is_smaller = self.is_smaller(sides);
                    let may_reach = self.and(may_grow, is_smaller);
                    may_meet = self.either(may_meet, Some(may_reach));
                }
                let may_differ = self.either(greater, less);
                self.forms_of(test, may_differ, may_meet)
            }
            _ => {
                let may_grow = self.doubts(test).greater;
                self.forms_of(test, None, may_grow)
            }
        }
    }

    /// Returns the test of whether a value would have to grow to equal another.
    fn is_smaller(&mut self, sides: [ExprId; 2]) -> ExprId {
        // A text can gain a part anywhere, so its length counts and not its place in the alphabet.
        let lengths = sides.map(|side| self.asm.apply(F::Len, [side]));
        let [by_length, by_number] = [(F::LessOrEqual, lengths), (F::Less, sides)].map(|(function, operands)| {
            let comparison = self.asm.apply(function, operands);
            self.asm.expr(Expr::Try(comparison))
        });
        // Truth values cannot be compared, but one that may be greater is false.
        let yes = self.asm.constant(true);
        let without_length = self.asm.expr(Expr::Coalesce(by_number, yes));
        self.asm.expr(Expr::Coalesce(by_length, without_length))
    }

    fn forms_of(&mut self, test: ExprId, may_be_false: Option<ExprId>, may_be_true: Option<ExprId>) -> Option<Forms> {
        may_be_false.or(may_be_true)?;
        let stays_true = may_be_false.map(|doubt| self.not(doubt));
        let surely = stays_true.map_or(test, |stays_true| self.and(test, stays_true));
        Some(Forms { surely, possibly: may_be_true.map_or(test, |doubt| self.or(test, doubt)) })
    }

    pub(super) fn doubts(&mut self, value: ExprId) -> Doubts {
        match self.asm.program.exprs[value.index()].clone() {
            Expr::Apply(F::Len, operands) => {
                let (has_failure, is_partial) = (self.has_failure(operands[0]), self.is_partial_text(operands[0]));
                Doubts { greater: self.either(Some(has_failure), is_partial), less: None }
            }
            Expr::Apply(F::JoinWith, operands) => {
                Doubts { greater: Some(self.has_doubtful_element(operands[0])), less: None }
            }
            Expr::Apply(F::Sum, operands) => {
                // A missing element may be negative, as a vote against is.
                let (is_short, has_mark) =
                    (self.lacks_element(operands[0]), self.has_mark(F::HasUpperBound, operands[0]));
                Doubts {
                    greater: Some(self.has_doubtful_element(operands[0])),
                    less: self.either(Some(is_short), has_mark),
                }
            }
            Expr::Apply(F::Remainder, operands) => {
                let [left, right] = [operands[0], operands[1]].map(|side| self.doubts(side));
                let either_side = self.combined(left, right);
                self.combined(either_side, either_side.reversed())
            }
            Expr::Apply(F::Add, operands) => {
                let [left, right] = [operands[0], operands[1]].map(|side| self.doubts(side));
                self.combined(left, right)
            }
            Expr::Apply(function @ (F::Multiply | F::Divide), operands) => {
                let [left, right] = [(operands[0], operands[1]), (operands[1], operands[0])].map(|(side, other)| {
                    let doubts = self.doubts(side);
                    self.reversed_if_negative(doubts, other)
                });
                self.combined(left, if function == F::Divide { right.reversed() } else { right })
            }
            Expr::Apply(F::Subtract, operands) => {
                // The difference of two lower bounds is how a plan asks about only the elements that are left.
                let [left, right] = [operands[0], operands[1]].map(|side| self.doubts(side));
                let [only_left, only_right] = [(left, right), (right, left)].map(|(own, other)| {
                    let is_exact = other.greater.map(|doubt| self.not(doubt));
                    let greater = own.greater.map(|doubt| is_exact.map_or(doubt, |is_exact| self.and(doubt, is_exact)));
                    Doubts { greater, ..own }
                });
                self.combined(only_left, only_right.reversed())
            }
            Expr::Apply(F::Round | F::Trim | F::Lower | F::Tail, operands) => self.doubts(operands[0]),
            Expr::Coalesce(first, default) => {
                let [in_first, Doubts { greater, less }] = [first, default].map(|side| self.doubts(side));
                let [greater, less] = [greater, less].map(|doubt| {
                    let (doubt, is_used) = (doubt?, self.asm.is_null(first));
                    Some(self.and(is_used, doubt))
                });
                self.combined(in_first, Doubts { greater, less })
            }
            Expr::Select(_) => {
                Doubts { greater: self.has_mark(F::HasLowerBound, value), less: self.has_mark(F::HasUpperBound, value) }
            }
            _ => Doubts { greater: self.may_become_true(value), less: None },
        }
    }

    /// Returns the doubts about the product of `factor` and a number with these doubts.
    fn reversed_if_negative(&mut self, doubts: Doubts, factor: ExprId) -> Doubts {
        let is_count = matches!(self.asm.program.exprs[factor.index()], Expr::Apply(F::Len, _));
        if is_count || doubts.greater.or(doubts.less).is_none() {
            return doubts;
        }
        let (zero, no) = (self.asm.constant(0), self.asm.constant(false));
        let is_negative = self.asm.apply(F::Less, [factor, zero]);
        let (greater, less) = (doubts.greater.unwrap_or(no), doubts.less.unwrap_or(no));
        Doubts {
            greater: Some(self.asm.expr(Expr::If(is_negative, less, greater))),
            less: Some(self.asm.expr(Expr::If(is_negative, greater, less))),
        }
    }

    fn combined(&mut self, one: Doubts, other: Doubts) -> Doubts {
        Doubts { greater: self.either(one.greater, other.greater), less: self.either(one.less, other.less) }
    }

    /// Returns the test of whether the failed steps could have made a test true that is false.
    fn may_become_true(&mut self, value: ExprId) -> Option<ExprId> {
        let doubt = match self.asm.program.exprs[value.index()].clone() {
            Expr::Apply(F::Any, operands) => self.has_doubtful_element(operands[0]),
            Expr::Matches(text, _) => self.is_partial_text(text)?,
            Expr::Apply(F::Contains, operands) if self.undecided.searches.contains(&value) => {
                let is_null = self.asm.is_null(operands[0]);
                let (is_present, doubt) = (self.not(is_null), self.has_doubtful_element(operands[0]));
                let in_list = if self.selects_many(operands[0]) { doubt } else { self.and(is_present, doubt) };
                self.is_partial_text(operands[0]).map_or(in_list, |in_text| self.or(in_list, in_text))
            }
            Expr::Apply(F::Matches, operands) => self.is_partial_text(operands[0])?,
            _ => *self.undecided.other_forms.get(&value)?,
        };
        let is_false = self.not(value);
        Some(self.and(is_false, doubt))
    }

    /// Returns the test of whether a value is a text that was joined from a list which lacks a failed step.
    fn is_partial_text(&mut self, value: ExprId) -> Option<ExprId> {
        match self.asm.program.exprs[value.index()] {
            // In a list of its own, only the value's mark counts, and not those of its elements.
            Expr::Select(_) => self.undecided.marked.contains(&value).then(|| {
                let alone = self.asm.expr(Expr::List([value].into()));
                self.asm.apply(F::HasLowerBound, [alone])
            }),
            Expr::Apply(F::Split, ref operands) => self.is_partial_text(operands[0]),
            _ => self.doubts(value).greater,
        }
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

    /// Returns the test of whether a value or one of its elements is marked as a bound, if that is possible.
    fn has_mark(&mut self, test: F, value: ExprId) -> Option<ExprId> {
        self.undecided.marked.contains(&value).then(|| self.asm.apply(test, [value]))
    }

    /// Returns the test of whether an element of a list has failed, was left out for that, or is a lower bound.
    fn has_doubtful_element(&mut self, list: ExprId) -> ExprId {
        let has_failure = self.lacks_element(list);
        self.has_mark(F::HasLowerBound, list).map_or(has_failure, |has_mark| self.or(has_failure, has_mark))
    }

    /// Returns the test of whether an element of a list has failed, or was left out for that.
    fn lacks_element(&mut self, list: ExprId) -> ExprId {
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
