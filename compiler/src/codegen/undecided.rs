//! Keeps a test from holding only because the values of failed steps are missing.
//!
//! A test is *undecided* if those values could have changed it. Every test is therefore compiled in two forms, one that
//! is false in that case and one that is true, and a negation swaps the two. A condition that chooses a route fails if
//! they differ. [`super::doubts`] says how the operands of a test could have differed.

use planc_vm::{CauseKind, Expr, ExprId, Function as F};

use super::doubts::Doubts;
use super::generator::Generator;
use super::value_kind::ValueKind;
use crate::Map;
use crate::analysis::gaps::Gap;

/// What is known about the expressions that failed steps can affect.
#[derive(Default)]
pub(super) struct Undecided {
    /// The form of each test that is true if it is undecided, by the form that is false then.
    other_forms: Map<ExprId, ExprId>,
    pub gaps: Map<ExprId, Gap>,
    pub doubts: Map<ExprId, Doubts>,
    /// The reads for which the null of a failed step means that a list could have had the element.
    pub optional_elements: Vec<ExprId>,
}

/// The two forms of a test.
#[derive(Clone, Copy)]
struct Forms {
    surely: ExprId,
    possibly: ExprId,
}

impl Generator<'_> {
    /// Returns an expression that has the truth of `test`, except that it is false whenever it is undecided.
    pub(super) fn decide(&mut self, test: ExprId) -> ExprId {
        let Some(Forms { surely, possibly }) = self.forms(test) else { return test };
        self.undecided.other_forms.insert(surely, possibly);
        surely
    }

    /// Works like [`Self::decide`] if an expression is a test, and leaves any other as it is.
    pub(super) fn decide_if_test(&mut self, value: ExprId) -> ExprId {
        if self.value_kind(value) == ValueKind::Truth { self.decide(value) } else { value }
    }

    /// Takes a result of [`Self::decide`], and returns the form of that test which is true whenever it is undecided.
    pub(super) fn unless_surely_false(&self, test: ExprId) -> ExprId {
        self.undecided.other_forms.get(&test).copied().unwrap_or(test)
    }

    /// Takes a result of [`Self::decide`], and returns the test of whether it is undecided, if that is possible.
    pub(super) fn is_undecided(&mut self, test: ExprId) -> Option<ExprId> {
        let possibly = *self.undecided.other_forms.get(&test)?;
        let not_surely = self.not(test);
        Some(self.and(not_surely, possibly))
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

    /// Returns an expression that is like `value`, except that it is null whenever it is an undecided truth value.
    pub(super) fn null_if_undecided(&mut self, value: ExprId) -> ExprId {
        let kind = self.value_kind(value);
        let doubts =
            if matches!(kind, ValueKind::Truth | ValueKind::Unknown) { self.doubts(value) } else { Doubts::NONE };
        let Some(mut is_undecided) = self.any_doubt(doubts) else { return value };
        let mut remaining = Doubts::NONE;
        if kind == ValueKind::Unknown {
            let [is_false, is_true] = [false, true].map(|truth| {
                let truth = self.asm.constant(truth);
                self.asm.apply(F::Equal, [value, truth])
            });
            let is_truth = self.or(is_false, is_true);
            is_undecided = self.and(is_undecided, is_truth);
            let is_other = self.not(is_truth);
            remaining = self.only_if(is_other, doubts);
        }
        let null = self.asm.null();
        let result = self.asm.expr(Expr::If(is_undecided, null, value));
        self.undecided.doubts.insert(result, remaining);
        result
    }

    /// Returns the doubts about the value of a test.
    pub(super) fn doubts_of_test(&mut self, test: ExprId) -> Doubts {
        let Some(Forms { surely, possibly }) = self.forms(test) else { return Doubts::NONE };
        let [greater, less] = [(possibly, test), (test, surely)].map(|(holds, fails)| {
            (holds != fails).then(|| {
                let fails = self.not(fails);
                self.and(fails, holds)
            })
        });
        Doubts { greater, less }
    }

    /// Returns the forms of a test, unless it is never undecided.
    fn forms(&mut self, test: ExprId) -> Option<Forms> {
        if let Some(&possibly) = self.undecided.other_forms.get(&test) {
            return Some(Forms { surely: test, possibly });
        }
        if self.gap(test) == Gap::None {
            return None;
        }
        let mut doubts = match self.form(test).clone() {
            _ if self.value_kind(test) != ValueKind::Truth => {
                let doubts = self.doubts(test);
                Doubts { greater: self.any_doubt(doubts), less: self.may_become_false(test, doubts) }
            }
            Expr::Apply(F::Not, operands) => {
                let Forms { surely, possibly } = self.forms(operands[0])?;
                return Some(Forms { surely: self.not(possibly), possibly: self.not(surely) });
            }
            // `&&` and `||` are compiled to this, and both are monotonic in their operands.
            Expr::If(condition, then, otherwise) => {
                let operands = [condition, then, otherwise].map(|operand| (operand, self.forms(operand)));
                operands.iter().find_map(|(_, forms)| *forms)?;
                let [condition, then, otherwise] =
                    operands.map(|(plain, forms)| forms.unwrap_or(Forms { surely: plain, possibly: plain }));
                return Some(Forms {
                    surely: self.asm.expr(Expr::If(condition.surely, then.surely, otherwise.surely)),
                    possibly: self.asm.expr(Expr::If(condition.possibly, then.possibly, otherwise.possibly)),
                });
            }
            Expr::Apply(F::Less | F::LessOrEqual, operands) => {
                let [left, right] = [operands[0], operands[1]].map(|side| self.doubts_as_number(side));
                self.combined(left.reversed(), right)
            }
            Expr::Apply(F::Equal, operands) => self.equality([operands[0], operands[1]]),
            Expr::Apply(F::Contains, operands) => self.search(operands[0], operands[1]),
            Expr::Apply(function @ (F::All | F::Any), operands) => self.quantifier(function, operands[0]),
            Expr::Matches(text, pattern) => {
                let stays = self.finds_only_words(text, self.asm.pattern_source(pattern));
                let doubts = self.doubts_as_text(text);
                if stays { doubts } else { self.in_both_directions(doubts) }
            }
            _ => self.doubts_of_operands(test),
        };
        if let Some(value) = self.tested_for_emptiness(test).filter(|&value| self.gap(value) != Gap::None) {
            // An empty list counts as true, so only a text qualifies.
            let text = self.asm.apply(F::Trim, [value]);
            let (text, is_filled) = (self.asm.expr(Expr::Try(text)), self.is_surely_filled(value));
            let is_filled = self.and(text, is_filled);
            let may_be_empty = self.not(is_filled);
            doubts = self.only_if(may_be_empty, doubts);
        }
        let Doubts { greater: may_be_true, less: may_be_false } = doubts;
        may_be_false.or(may_be_true)?;
        let stays_true = may_be_false.map(|doubt| self.not(doubt));
        let surely = stays_true.map_or(test, |stays_true| self.and(test, stays_true));
        Some(Forms { surely, possibly: may_be_true.map_or(test, |doubt| self.or(test, doubt)) })
    }

    fn equality(&mut self, sides: [ExprId; 2]) -> Doubts {
        let (null, empty) = (self.asm.null(), self.asm.empty_list());
        if let Some(position) = sides.iter().position(|&side| side == null) {
            // A step that has a value would have had one in any case.
            let value = sides[1 - position];
            let is_missing = self.undecided.optional_elements.contains(&value).then(|| self.has_failure(value));
            let on_path = self.may_select_another(value);
            return Doubts { greater: self.may_select_nothing(value), less: self.either(on_path, is_missing) };
        }
        let [left, right] = sides.map(|side| self.doubts_of_content(side));
        let Doubts { greater, less } = self.combined(left, right.reversed());
        let mut may_meet = greater.zip(less).map(|(greater, less)| self.and(greater, less));
        for (may_grow, sides) in [(greater, sides), (less, [sides[1], sides[0]])] {
            let may_reach = may_grow.map(|may_grow| {
                let is_smaller = self.is_smaller(sides);
                self.and(may_grow, is_smaller)
            });
            may_meet = self.either(may_meet, may_reach);
        }
        let mut doubts = Doubts { greater: may_meet, less: self.either(greater, less) };
        for [side, other] in [sides, [sides[1], sides[0]]] {
            if self.value_kind(other).is_scalar() || self.gap(side) < Gap::Partial {
                continue;
            }
            let is_short = (self.value_kind(other) == ValueKind::List).then(|| self.lacks_element(side)).flatten();
            let more = if other == empty {
                // Further elements cannot make a list empty.
                Doubts { greater: None, less: is_short }
            } else {
                let is_incomplete = self.is_incomplete(side);
                Doubts::both(self.either(is_short, is_incomplete))
            };
            doubts = self.combined(doubts, more);
        }
        doubts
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

    fn search(&mut self, whole: ExprId, part: ExprId) -> Doubts {
        let stays = self.constant_text(part).is_some_and(|words| !self.can_be_interrupted(whole, words));
        let doubts = self.doubts_of_content(whole);
        let mut doubts = if stays { doubts } else { self.in_both_directions(doubts) };
        let mut may_differ = self.may_differ(part);
        if self.value_kind(whole) != ValueKind::Text && self.gap(whole) >= Gap::Partial {
            let mut is_short = self.lacks_element(whole);
            if !self.selects_many(whole) {
                let is_null = self.asm.is_null(whole);
                let is_present = self.not(is_null);
                is_short = is_short.map(|is_short| self.and(is_present, is_short));
            }
            doubts.greater = self.either(doubts.greater, is_short);
            if self.gap(whole) == Gap::Bound || !self.value_kind(part).is_scalar() {
                let in_element = self.has_incomplete_element(whole);
                may_differ = self.either(may_differ, in_element);
            }
        }
        self.combined(doubts, Doubts::both(may_differ))
    }

    /// Returns whether a pattern only searches for words that stay in a joined text when it gains a part.
    fn finds_only_words(&self, text: ExprId, pattern: &str) -> bool {
        let words = pattern.strip_prefix("(?i)").unwrap_or(pattern);
        !words.contains(['\\', '.', '+', '*', '?', '[', '{', '(', '^', '$'])
            && !words.split('|').any(|words| self.can_be_interrupted(text, words))
    }

    /// Returns whether a part that is added to a joined text can come to lie within these words.
    fn can_be_interrupted(&self, text: ExprId, words: &str) -> bool {
        match *self.form(text) {
            Expr::Apply(F::JoinWith, ref operands) => {
                let separator = self.constant_text(operands[1]).filter(|separator| !separator.is_empty());
                separator.is_some_and(|separator| words.to_lowercase().contains(&separator.to_lowercase()))
            }
            Expr::Apply(F::Text | F::Trim | F::Lower, ref operands) => self.can_be_interrupted(operands[0], words),
            // The left operand of `??` is compiled to this.
            Expr::If(_, _, value) => self.can_be_interrupted(value, words),
            Expr::Coalesce(first, default) => [first, default].iter().any(|&side| self.can_be_interrupted(side, words)),
            _ => self.unit.gaps.can_be_interrupted(words),
        }
    }

    fn quantifier(&mut self, function: F, list: ExprId) -> Doubts {
        let (own, is_short) = (self.doubts(list), self.lacks_element(list));
        let (mut greater, mut less) = (own.greater, own.less);
        if self.gap(list) == Gap::Bound {
            let (is_incomplete, may_shrink) =
                (self.has_incomplete_element(list), self.asm.apply(F::HasUpperBound, [list]));
            (greater, less) = (self.either(greater, is_incomplete), self.either(less, Some(may_shrink)));
        }
        let greater = match is_short {
            // A list that lacks an element makes `all` false rather than undecided.
            Some(is_short) if function == F::All => greater.map(|doubt| {
                let is_whole = self.not(is_short);
                self.and(doubt, is_whole)
            }),
            _ => self.either(is_short, greater),
        };
        Doubts { greater, less }
    }
}
