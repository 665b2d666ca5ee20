//! Equality and order, as the machine defines them.

use planc_vm::{Function, Value};

use super::{Formula, Kinds, Limited, Logic, Node, Term, Test};

/// The longest list that is compared element by element.
const MAX_COMPARED: usize = 8;

impl Logic<'_> {
    /// Tests whether two values are both numbers or both texts.
    pub fn comparable(&mut self, left: Term, right: Term) -> Limited<Formula> {
        [Kinds::NUMBER, Kinds::TEXTUAL].into_iter().try_fold(Formula::FALSE, |any, kinds| {
            let (left, right) = (self.is(left, kinds)?, self.is(right, kinds)?);
            let both = self.and(left, right)?;
            self.or(any, both)
        })
    }

    pub fn less_or_equal(&mut self, left: Term, right: Term) -> Limited<Formula> {
        let (comparable, greater) = (self.comparable(left, right)?, self.less(right, left)?);
        self.and_not(comparable, greater)
    }

    pub(super) fn is_counter(&self, term: Term) -> bool {
        matches!(*self.node(term), Node::Len(_) | Node::Plus(..))
    }

    fn compare_constants(&self, function: Function, left: Term, right: Term) -> Option<Formula> {
        let operands = [self.as_value(left)?, self.as_value(right)?];
        Some(function.apply(&operands).as_ref().is_ok_and(Value::is_true).into())
    }

    pub(super) fn simplify_equal(&mut self, left: Term, right: Term) -> Limited<Formula> {
        if let Some(known) = self.compare_constants(Function::Equal, left, right) {
            return Ok(known);
        }
        // The operand is the side of which more is known, so that both orders give one atom.
        let rank = |term| match *self.node(term) {
            Node::Missing | Node::Constant(_) => (3, term),
            Node::Partial(_) => (2, term),
            Node::List(_) | Node::Record(_) => (1, term),
            _ => (0, term),
        };
        let (subject, other) = if rank(left) < rank(right) { (left, right) } else { (right, left) };
        let kinds = self.kinds(other);
        match (&*self.node(subject), &*self.node(other)) {
            _ if subject == other => Ok(Formula::TRUE),
            _ if kinds.is_within(Kinds::NULLISH) => self.is(subject, Kinds::NULLISH),
            _ if !self.kinds(subject).intersects(kinds.equal_kinds()) => Ok(Formula::FALSE),
            (_, Node::Constant(_)) if kinds == Kinds::BOOLEAN => {
                let (is_boolean, is_true) = (self.is(subject, kinds)?, self.truthy(subject)?);
                let is_same = self.signed(is_true, other == Term::TRUE)?;
                self.and(is_boolean, is_same)
            }
            (&Node::Command { text, .. }, _) if kinds == Kinds::TEXT => self.equal(text, other),
            (_, &Node::Partial(list)) => self.equal(subject, list),
            (_, Node::List(items)) if items.len() <= MAX_COMPARED => self.equals_list(subject, items),
            (Node::Record(ours), Node::Record(theirs)) => {
                let mut all = Formula::from(ours.iter().map(|field| &field.0).eq(theirs.iter().map(|field| &field.0)));
                for (our, their) in ours.iter().zip(theirs) {
                    let same = self.equal(our.1, their.1)?;
                    all = self.and(all, same)?;
                }
                Ok(all)
            }
            _ if other == Term::EMPTY_TEXT => {
                let (has_text, is_long) = (self.is(subject, Kinds::TEXTUAL)?, self.test(subject, Test::Size(1))?);
                self.and_not(has_text, is_long)
            }
            (_, Node::Constant(_)) => match self.as_number(other) {
                Some(_) if self.is_counter(subject) || self.is_solvable(subject) => {
                    let (is_less, is_greater) = (self.less(subject, other)?, self.less(other, subject)?);
                    let differs = self.or(is_less, is_greater)?;
                    self.not(differs)
                }
                Some(number) => {
                    let number = self.number(number);
                    self.atom(subject, Test::Equal(number))
                }
                None => self.test_converted(subject, Test::Equal(other)),
            },
            _ => self.atom(subject, Test::Equal(other)),
        }
    }

    fn equals_list(&mut self, subject: Term, items: &[Term]) -> Limited<Formula> {
        let length = items.len() as u64;
        let is_longer = self.has_items(subject, length + 1)?;
        let mut parts = vec![self.is(subject, Kinds::LIST)?, self.has_items(subject, length)?, self.not(is_longer)?];
        for (index, &item) in (0..).zip(items) {
            let element = self.index(subject, index)?;
            parts.push(self.equal(element, item)?);
        }
        self.all(parts)
    }

    pub(super) fn simplify_less(&mut self, left: Term, right: Term) -> Limited<Formula> {
        if let Some(known) = self.compare_constants(Function::Less, left, right) {
            return Ok(known);
        }
        let can_both_be = |kinds| self.kinds(left).intersects(kinds) && self.kinds(right).intersects(kinds);
        if left == right || !(can_both_be(Kinds::NUMBER) || can_both_be(Kinds::TEXTUAL)) {
            return Ok(Formula::FALSE);
        }
        // A cast to an unsigned number makes a negative one 0, which every counter has reached.
        match (self.as_number(left), self.as_number(right)) {
            (Some(bound), _) if self.is_counter(right) => self.at_least(right, (bound.floor() + 1.0) as u64),
            (_, Some(bound)) if self.is_counter(left) => {
                let has_reached = self.at_least(left, bound.ceil() as u64)?;
                self.not(has_reached)
            }
            (low, high) => {
                let solved = match (low, high) {
                    (Some(bound), _) => self.solve(right, |number| bound < number)?,
                    (_, Some(bound)) => self.solve(left, |number| number < bound)?,
                    _ => None,
                };
                if let Some(solved) = solved {
                    return Ok(solved);
                }
                let left = low.map_or(left, |number| self.number(number));
                let right = high.map_or(right, |number| self.number(number));
                self.atom(left, Test::Less(right))
            }
        }
    }
}
