//! Builds the tests of how a value could have differed if no step had failed.
//!
//! The result of an operation on an incomplete value could have been anything. The exceptions are the operations that
//! are known to be monotonic, such as `len` and `join`, whose result is a bound. A value that is stored gets its doubts
//! as marks, by which the expressions that read it recognize it.

use planc_vm::{Access, Expr, ExprId, Function as F, Root, Select, Tolerance};

use super::generator::Generator;
use super::value_kind::ValueKind;
use crate::analysis::gaps::Gap;

/// The tests of whether the failed steps could have changed a value. A test that never holds is left out. If both hold,
/// the value could have been any other. Neither says whether a list lacks elements, which the machine tracks.
#[derive(Clone, Copy)]
pub(super) struct Doubts {
    /// They could have made a number greater or a false value true, or added parts to a text.
    pub greater: Option<ExprId>,
    /// They could have made a number less or a true value false. If only this holds for a text, it could have been any
    /// other text except the empty one.
    pub less: Option<ExprId>,
}

impl Doubts {
    pub const NONE: Self = Self::both(None);

    pub const fn both(doubt: Option<ExprId>) -> Self {
        Self { greater: doubt, less: doubt }
    }

    pub fn reversed(self) -> Self {
        Self { greater: self.less, less: self.greater }
    }
}

impl Generator<'_> {
    /// Returns an expression that is like `value`, except that it is marked with its doubts.
    pub(super) fn mark_doubts(&mut self, value: ExprId) -> ExprId {
        let doubts = if matches!(self.form(value), Expr::Select(_)) {
            // What is selected has its own marks already.
            Doubts::both(self.may_select_another(value))
        } else {
            let doubts = self.doubts(value);
            let may_reach_zero = self.may_reach_zero(value, doubts);
            Doubts { less: self.either(doubts.less, may_reach_zero), ..doubts }
        };
        self.marked(value, doubts)
    }

    pub(super) fn marked(&mut self, value: ExprId, Doubts { greater, less }: Doubts) -> ExprId {
        [(greater, F::LowerBound), (less, F::UpperBound)].into_iter().fold(value, |value, (doubt, mark)| {
            let Some(doubt) = doubt else { return value };
            let marked = self.asm.apply(mark, [value]);
            self.asm.expr(Expr::If(doubt, marked, value))
        })
    }

    /// Returns the expression for the text of a block, which `function` makes of the values of its parts.
    pub(super) fn joined_text(&mut self, function: F, [labels, parts]: [ExprId; 2], gap: Gap) -> ExprId {
        let text = self.asm.apply(function, [labels, parts]);
        if gap < Gap::Bound || !self.plan.rules.selectors_track_failures {
            return text;
        }
        let parts = self.with_gap(parts, gap);
        let doubts = self.doubts_of_join(parts);
        self.marked(text, doubts)
    }

    /// Compiles a selector. Its list counts as having lost a failed step if a filter was undecided for an element.
    pub(super) fn selection(&mut self, select: Select, gap: Gap) -> ExprId {
        let mut doubt = None;
        for (index, access) in select.path.iter().enumerate() {
            let Access::Filter(test) = access else { continue };
            let Some(is_undecided) = self.is_undecided(*test) else { continue };
            let dropped = self.prefix(&select, index, Some(Access::Filter(is_undecided)));
            let count = self.asm.apply(F::Len, [dropped]);
            doubt = self.either(doubt, Some(count));
        }
        let selected = self.asm.expr(Expr::Select(select));
        self.undecided.gaps.insert(selected, if doubt.is_some() { gap.max(Gap::Partial) } else { gap });
        doubt.map_or(selected, |doubt| self.with_failure_if(doubt, selected))
    }

    /// Returns an expression that is like `list`, and that counts as having lost a failed step if `test` is true.
    pub(super) fn with_failure_if(&mut self, test: ExprId, list: ExprId) -> ExprId {
        let (failed, null) = (self.asm.apply(F::Failed, []), self.asm.null());
        let source = self.asm.expr(Expr::If(test, failed, null));
        self.asm.apply(F::InheritFailure, [list, source])
    }

    /// Returns an expression that is like `value`, and that is known to have this gap.
    pub(super) fn with_gap(&mut self, value: ExprId, gap: Gap) -> ExprId {
        if gap == Gap::None {
            return value;
        }
        // A load is shared with other expressions, so the gap is recorded for a copy.
        let copy = self.asm.expr(self.form(value).clone());
        self.undecided.gaps.insert(copy, gap);
        if gap == Gap::Bound {
            let doubts = self.marks_of(copy);
            self.undecided.doubts.insert(copy, doubts);
        }
        copy
    }

    pub(super) fn gap(&mut self, value: ExprId) -> Gap {
        if !self.plan.rules.selectors_track_failures {
            return Gap::None;
        }
        if let Some(&known) = self.undecided.gaps.get(&value) {
            return known;
        }
        let gap = self.operands(value).into_iter().map(|operand| self.gap(operand)).max().unwrap_or_default().as_part();
        self.undecided.gaps.insert(value, gap);
        gap
    }

    pub(super) fn doubts(&mut self, value: ExprId) -> Doubts {
        if self.gap(value) == Gap::None {
            return Doubts::NONE;
        }
        if let Some(&known) = self.undecided.doubts.get(&value) {
            return known;
        }
        let mut doubts = self.find_doubts(value);
        let is_block = matches!(self.form(value), Expr::If(..) | Expr::Repeat { .. });
        if let Some(doubt) = doubts.greater.filter(|_| self.is_built_from_parts(value) && !is_block) {
            let is_filled = self.is_surely_filled(value);
            let may_be_empty = self.not(is_filled);
            doubts.greater = Some(self.and(doubt, may_be_empty));
        }
        self.undecided.doubts.insert(value, doubts);
        doubts
    }

    fn find_doubts(&mut self, value: ExprId) -> Doubts {
        match self.form(value).clone() {
            _ if self.value_kind(value) == ValueKind::Truth => self.doubts_of_test(value),
            Expr::Load(_) => Doubts::NONE,
            Expr::Select(_) => {
                let (marks, on_path) = (self.marks_of(value), self.may_select_another(value));
                self.combined(marks, Doubts::both(on_path))
            }
            Expr::Apply(function, operands) => {
                self.doubts_of_result(function, &operands).unwrap_or_else(|| self.doubts_of_operands(value))
            }
            Expr::Coalesce(first, default) => {
                let [in_first, in_default] = [first, default].map(|side| self.doubts(side));
                let is_used = self.asm.is_null(first);
                let in_default = self.only_if(is_used, in_default);
                self.combined(in_first, in_default)
            }
            // A template must not evaluate the branch that it does not take, or the body of a loop without an element.
            Expr::If(test, then, otherwise) => {
                let (is_undecided, no) = (self.is_undecided(test), self.asm.constant(false));
                let [then, otherwise] = [then, otherwise].map(|branch| self.may_differ(branch));
                let in_branch = then.or(otherwise).map(|_| Expr::If(test, then.unwrap_or(no), otherwise.unwrap_or(no)));
                let in_branch = in_branch.map(|doubt| self.asm.expr(doubt));
                Doubts::both(self.either(is_undecided, in_branch))
            }
            Expr::Repeat { list, element, position, body } => {
                let in_body = self.may_differ(body).map(|doubt| {
                    let body = self.text_if(doubt);
                    self.asm.expr(Expr::Repeat { list, element, position, body })
                });
                let doubts = [self.has_failure_if_possible(list), self.may_differ(list), in_body];
                Doubts::both(self.any(doubts.into_iter().flatten().collect()))
            }
            _ => self.doubts_of_operands(value),
        }
    }

    /// Returns the doubts about the result of a function, if more is known of it than that it depends on its operands.
    fn doubts_of_result(&mut self, function: F, operands: &[ExprId]) -> Option<Doubts> {
        Some(match (function, operands) {
            (F::Round | F::Trim | F::Lower, &[value]) | (F::InheritFailure, &[value, _]) => self.doubts(value),
            (F::Text, &[value]) => self.doubts_as_text(value),
            (F::RejectList, _) => Doubts::NONE,
            (F::Len, &[value]) => {
                let (own, is_short) = (self.doubts(value), self.has_failure_if_possible(value));
                let may_differ = self.any_doubt(own);
                Doubts { greater: self.either(is_short, may_differ), ..own }
            }
            (F::JoinWith, &[list, separator]) => {
                let doubts = self.doubts_of_join(list);
                if self.constant_text(separator).is_some_and(|text| !text.is_empty()) {
                    return Some(doubts);
                }
                let (doubts, in_separator) = (self.in_both_directions(doubts), self.may_differ(separator));
                self.combined(doubts, Doubts::both(in_separator))
            }
            (F::Sum, &[list]) => {
                // A missing element may be negative, as a vote against is.
                let (mut doubts, is_short) = (self.doubts(list), self.lacks_element(list));
                if self.gap(list) == Gap::Bound {
                    let less = Some(self.asm.apply(F::HasUpperBound, [list]));
                    let greater = self.has_incomplete_element(list);
                    doubts = self.combined(doubts, Doubts { greater, less });
                }
                self.combined(doubts, Doubts::both(is_short))
            }
            (F::Add, &[left, right])
                if self.value_kind(left) != ValueKind::Text && self.value_kind(right) != ValueKind::Text =>
            {
                let [left, right] = [left, right].map(|side| self.doubts_as_number(side));
                self.combined(left, right)
            }
            (F::Subtract, &[left, right]) => {
                let is_same_list = self.counted_list(left).is_some_and(|list| self.counted_list(right) == Some(list));
                let [left, right] = [left, right].map(|side| self.doubts(side));
                let doubts = self.combined(left, right.reversed());
                let Some((one, other)) = left.greater.zip(right.greater).filter(|_| is_same_list) else {
                    return Some(doubts);
                };
                // The difference of two counts of one list is how a plan asks about only the elements that are left.
                // This repeats the doubts of both sides, but it cannot nest, because a difference is not a count.
                let are_bounds = self.and(one, other);
                let (is_single, may_shrink) = (self.not(are_bounds), self.either(left.less, right.less));
                let counts = may_shrink.map_or(is_single, |may_shrink| self.or(is_single, may_shrink));
                self.only_if(counts, doubts)
            }
            (F::Multiply, &[left, right]) if self.is_negative(right).is_none() => self.scaled(right, left)?,
            (F::Multiply | F::Divide, &[left, right]) => self.scaled(left, right)?,
            (F::Chunk, &[list, size]) => {
                // The machine marks the chunks of a list that lacks an element, and the list of those chunks.
                let (own, in_size) = (self.doubts(list), self.may_differ(size));
                self.combined(own, Doubts::both(in_size))
            }
            (F::Unique, &[list]) => {
                let (own, empty) = (self.doubts(list), self.asm.empty_list());
                let elements = self.asm.apply(F::Append, [list, empty]);
                let may_differ = self.is_incomplete(elements);
                self.combined(own, Doubts::both(may_differ))
            }
            _ => return None,
        })
    }

    /// Returns the doubts about a result that any change to an operand could have changed in any way.
    pub(super) fn doubts_of_operands(&mut self, value: ExprId) -> Doubts {
        let doubts = self.operands(value).into_iter().filter_map(|operand| self.may_differ(operand)).collect();
        Doubts::both(self.any(doubts))
    }

    /// Returns the doubts about a number that is multiplied or divided by `factor`, if the sign of that is known.
    fn scaled(&mut self, value: ExprId, factor: ExprId) -> Option<Doubts> {
        let (is_negative, doubts, in_factor) = (self.is_negative(factor)?, self.doubts(value), self.may_differ(factor));
        Some(self.combined(if is_negative { doubts.reversed() } else { doubts }, Doubts::both(in_factor)))
    }

    fn doubts_of_join(&mut self, list: ExprId) -> Doubts {
        let (own, is_short, in_element) =
            (self.doubts(list), self.lacks_element(list), self.has_incomplete_element(list));
        let doubts = self.combined(own, Doubts::both(in_element));
        Doubts { greater: self.either(is_short, doubts.greater), ..doubts }
    }

    /// Returns the doubts about the order or the sum of values. A text that gains parts has no bounds in either.
    pub(super) fn doubts_as_number(&mut self, value: ExprId) -> Doubts {
        let doubts = self.doubts(value);
        let is_sum = matches!(self.form(value), Expr::Apply(F::Add, _));
        let Some(doubt) = self.any_doubt(doubts).filter(|_| !is_sum) else { return doubts };
        let in_other = self.unless_kind(value, ValueKind::Number, doubt);
        self.combined(doubts, Doubts::both(in_other))
    }

    /// Returns the doubts about a value that is compared or searched, where it does not help that a text is not empty.
    pub(super) fn doubts_of_content(&mut self, value: ExprId) -> Doubts {
        let doubts = self.doubts(value);
        let Some(less) = doubts.less.filter(|_| self.can_be_text(value)) else { return doubts };
        let in_text = self.unless_kind(value, ValueKind::Number, less);
        Doubts { greater: self.either(doubts.greater, in_text), ..doubts }
    }

    /// Returns the doubts about the text of a value. That of a number or a list could have been any other.
    pub(super) fn doubts_as_text(&mut self, value: ExprId) -> Doubts {
        let Some(doubt) = self.may_differ(value) else { return Doubts::NONE };
        let (own, less) = (self.doubts(value), self.unless_kind(value, ValueKind::Text, doubt));
        Doubts { greater: Some(doubt), less: self.either(own.less, less) }
    }

    /// Returns the test that `doubt` holds and a value is not of this kind, which is that of numbers or of texts.
    fn unless_kind(&mut self, value: ExprId, kind: ValueKind, doubt: ExprId) -> Option<ExprId> {
        if self.value_kind(value) != ValueKind::Unknown {
            return (self.value_kind(value) != kind).then_some(doubt);
        }
        let converted = self.asm.apply(if kind == ValueKind::Number { F::Round } else { F::Trim }, [value]);
        let converted = self.asm.expr(Expr::Try(converted));
        let is_other = self.asm.is_null(converted);
        Some(self.and(doubt, is_other))
    }

    /// Returns the test of whether a value that counts as true could have counted as false.
    pub(super) fn may_become_false(&mut self, value: ExprId, doubts: Doubts) -> Option<ExprId> {
        let mut less = doubts.less;
        if let Some(doubt) = less.filter(|_| self.can_be_text(value) && doubts.greater != doubts.less) {
            let in_any_way = doubts.greater.map(|greater| self.and(doubt, greater));
            let in_other = self.unless_kind(value, ValueKind::Text, doubt);
            less = self.either(in_any_way, in_other);
        }
        let may_reach_zero = self.may_reach_zero(value, doubts);
        self.either(less, may_reach_zero)
    }

    /// Returns the test of whether a value is not empty, and would not have been empty if no step had failed.
    pub(super) fn is_surely_filled(&mut self, value: ExprId) -> ExprId {
        if let Some(is_blank) = self.constant_text(value).map(|text| text.trim().is_empty()) {
            // White space does not count, because `trim` keeps the doubts of its operand.
            return self.asm.constant(!is_blank);
        }
        let (is_filled, doubt) = match *self.form(value) {
            Expr::Apply(F::Text, ref operands) => return self.is_surely_filled(operands[0]),
            _ if !self.is_built_from_parts(value) => {
                let doubts = self.doubts(value);
                (value, self.may_become_false(value, doubts))
            }
            Expr::If(test, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|branch| self.is_surely_filled(branch));
                (self.asm.expr(Expr::If(test, then, otherwise)), self.is_undecided(test))
            }
            Expr::Repeat { list, element, position, body } => {
                let (is_filled, in_list) = (self.is_surely_filled(body), self.doubts(list));
                let body = self.text_if(is_filled);
                (self.asm.expr(Expr::Repeat { list, element, position, body }), in_list.less)
            }
            _ => {
                let (yes, no) = (self.asm.constant(true), self.asm.constant(false));
                let parts: Vec<_> = self.operands(value).into_iter().map(|part| self.is_surely_filled(part)).collect();
                return if parts.contains(&yes) { yes } else { self.any(parts).unwrap_or(no) };
            }
        };
        let Some(doubt) = doubt else { return is_filled };
        let is_certain = self.not(doubt);
        self.and(is_filled, is_certain)
    }

    /// Returns a text that is empty unless `test` holds. A loop with it as its body tests whether any element passes.
    fn text_if(&mut self, test: ExprId) -> ExprId {
        let [some, none] = ["?", ""].map(|text| self.asm.constant(text));
        self.asm.expr(Expr::If(test, some, none))
    }

    fn may_reach_zero(&mut self, value: ExprId, doubts: Doubts) -> Option<ExprId> {
        // A negative number can grow to zero. One that is stored has both marks for that reason.
        let is_stored = matches!(self.form(value), Expr::Select(_));
        let can_be_negative = matches!(self.value_kind(value), ValueKind::Number | ValueKind::Unknown)
            && self.is_negative(value).is_none();
        doubts.greater.filter(|_| can_be_negative && !is_stored).map(|may_grow| {
            let zero = self.asm.constant(0);
            let is_negative = self.asm.apply(F::Less, [value, zero]);
            let is_negative = self.asm.expr(Expr::Try(is_negative));
            self.and(may_grow, is_negative)
        })
    }

    /// Returns the test of whether the failed steps could have changed anything about a value.
    pub(super) fn may_differ(&mut self, value: ExprId) -> Option<ExprId> {
        let doubts = self.doubts(value);
        let (own, in_parts) = (self.any_doubt(doubts), self.is_incomplete(value));
        self.either(own, in_parts)
    }

    /// Returns the test of whether a selector could have reached another value, because it takes an index of a list
    /// that lacks elements or passes through a value that is in doubt.
    pub(super) fn may_select_another(&mut self, value: ExprId) -> Option<ExprId> {
        let (gap, Expr::Select(select)) = (self.gap(value), self.form(value).clone()) else {
            return None;
        };
        let mut doubts = Vec::new();
        if let Root::Computed(base) = select.root {
            let in_base = self.doubts(base);
            doubts.extend(self.any_doubt(in_base));
        }
        let mut is_many = false;
        for (index, access) in select.path.iter().enumerate() {
            let has_index = gap >= Gap::Partial && matches!(access, Access::Index(_) | Access::FromEnd(_));
            if has_index || gap == Gap::Bound {
                let reached = self.prefix(&select, index, None);
                if gap == Gap::Bound {
                    doubts.push(self.asm.apply(if is_many { F::HasUpperBound } else { F::IsUpperBound }, [reached]));
                }
                if has_index && is_many {
                    doubts.push(self.asm.apply(F::IsIncomplete, [reached]));
                } else if has_index {
                    let has_failure = self.has_failure(reached);
                    doubts.push(self.and(reached, has_failure));
                }
            }
            if gap == Gap::Bound && matches!(access, Access::Filter(_)) {
                let elements = self.prefix(&select, index, Some(Access::Every));
                doubts.push(self.asm.apply(F::HasUpperBound, [elements]));
            }
            is_many |= matches!(access, Access::Every | Access::Filter(_));
        }
        self.any(doubts)
    }

    /// Returns the test of whether a selector that has reached a value could have reached none.
    pub(super) fn may_select_nothing(&mut self, value: ExprId) -> Option<ExprId> {
        if let (false, Expr::Select(select)) = (self.selects_many(value), self.form(value).clone())
            && let Some(Access::Index(_) | Access::FromEnd(_)) = select.path.last()
        {
            // Further elements cannot take an index out of range.
            let (list, gap) = (self.prefix(&select, select.path.len() - 1, None), self.gap(value));
            self.undecided.gaps.insert(list, gap);
            return self.doubts(list).less;
        }
        self.may_select_another(value)
    }

    /// Returns the selector for the first accesses of a path followed by `last`. It is null if they do not apply.
    fn prefix(&mut self, select: &Select, length: usize, last: Option<Access>) -> ExprId {
        let (root, path) = (select.root.clone(), select.path[..length].iter().cloned().chain(last).collect());
        let tolerance = Tolerance::Anything;
        self.asm.expr(Expr::Select(Select { root, path, tolerance, absent_is_empty: false, span: select.span }))
    }

    fn marks_of(&mut self, value: ExprId) -> Doubts {
        let can_be_marked = self.gap(value) == Gap::Bound;
        let [greater, less] =
            [F::IsLowerBound, F::IsUpperBound].map(|test| can_be_marked.then(|| self.asm.apply(test, [value])));
        Doubts { greater, less }
    }

    pub(super) fn is_incomplete(&mut self, value: ExprId) -> Option<ExprId> {
        (self.gap(value) >= Gap::Partial && !self.value_kind(value).is_scalar())
            .then(|| self.asm.apply(F::IsIncomplete, [value]))
    }

    /// Returns the test of whether one of the elements that are left in a list is incomplete itself.
    pub(super) fn has_incomplete_element(&mut self, list: ExprId) -> Option<ExprId> {
        (self.gap(list) >= Gap::Partial).then(|| {
            // Appending drops the marks of the list itself.
            let operands = [self.elements(list), self.asm.empty_list()];
            let elements = self.asm.apply(F::Append, operands);
            self.asm.apply(F::IsIncomplete, [elements])
        })
    }

    /// Returns the test of whether an element of a list has failed, or was left out for that.
    pub(super) fn lacks_element(&mut self, list: ExprId) -> Option<ExprId> {
        (self.gap(list) != Gap::None).then(|| {
            let elements = self.elements(list);
            self.has_failure(elements)
        })
    }

    pub(super) fn elements(&mut self, list: ExprId) -> ExprId {
        self.asm.expr(Expr::Select(Select {
            root: Root::Computed(list),
            path: [Access::Every].into(),
            tolerance: Tolerance::Anything,
            absent_is_empty: false,
            span: self.asm.origin.span,
        }))
    }

    fn has_failure_if_possible(&mut self, value: ExprId) -> Option<ExprId> {
        (self.gap(value) != Gap::None).then(|| self.has_failure(value))
    }

    /// Returns the test of whether a value is that of a failed step, or a list from which one was left out.
    pub(super) fn has_failure(&mut self, value: ExprId) -> ExprId {
        // `All` is true for an empty list unless it has inherited a failure.
        let empty = self.asm.empty_list();
        let marked = self.asm.apply(F::InheritFailure, [empty, value]);
        let is_intact = self.asm.apply(F::All, [marked]);
        self.not(is_intact)
    }

    pub(super) fn any_doubt(&mut self, doubts: Doubts) -> Option<ExprId> {
        // Nested operations would double the work at each level if a test that the other includes were repeated.
        let (yes, no) = (self.asm.constant(true), self.asm.constant(false));
        match doubts.greater.map(|greater| self.form(greater)) {
            Some(&Expr::If(_, then, otherwise)) if then == yes && Some(otherwise) == doubts.less => doubts.greater,
            Some(&Expr::If(first, _, otherwise)) if otherwise == no && Some(first) == doubts.less => doubts.less,
            _ => self.either(doubts.greater, doubts.less),
        }
    }

    pub(super) fn in_both_directions(&mut self, doubts: Doubts) -> Doubts {
        Doubts::both(self.any_doubt(doubts))
    }

    pub(super) fn only_if(&mut self, condition: ExprId, doubts: Doubts) -> Doubts {
        let [greater, less] = [doubts.greater, doubts.less].map(|doubt| Some(self.and(doubt?, condition)));
        Doubts { greater, less }
    }

    pub(super) fn combined(&mut self, one: Doubts, other: Doubts) -> Doubts {
        let greater = self.either(one.greater, other.greater);
        let is_same = one.greater == one.less && other.greater == other.less;
        Doubts { greater, less: if is_same { greater } else { self.either(one.less, other.less) } }
    }

    pub(super) fn either(&mut self, left: Option<ExprId>, right: Option<ExprId>) -> Option<ExprId> {
        left.into_iter().chain(right.filter(|_| left != right)).reduce(|left, right| self.or(left, right))
    }

    pub(super) fn not(&mut self, test: ExprId) -> ExprId {
        self.asm.apply(F::Not, [test])
    }
}
