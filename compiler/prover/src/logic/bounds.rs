//! The marks of values that failed steps could have changed. All other tests see through them.

use planc_vm::{Function, Value};

use super::{Formula, Kinds, Limited, Logic, Node, Operator, Term, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    LowerBound,
    UpperBound,
    /// The value or any part of it is a bound, a failed step, or a list that has lost one.
    Anywhere,
}

impl Mark {
    fn of_annotation(name: &str) -> Option<Self> {
        match name {
            Value::LOWER_BOUND => Some(Self::LowerBound),
            Value::UPPER_BOUND => Some(Self::UpperBound),
            _ => None,
        }
    }
}

impl Logic<'_> {
    pub fn has_mark(&mut self, term: Term, mark: Mark) -> Limited<Formula> {
        self.test(term, Test::Marked(mark))
    }

    /// Returns whether a term can be a bound, so that it must not be replaced by an equal one.
    pub(super) fn can_be_bound(&mut self, term: Term) -> Limited<bool> {
        if matches!(*self.node(term), Node::Constant(_) | Node::Choice(_, Term::TRUE, Term::FALSE)) {
            return Ok(false);
        }
        Ok(self.has_mark(term, Mark::LowerBound)? != Formula::FALSE
            || self.has_mark(term, Mark::UpperBound)? != Formula::FALSE)
    }

    /// Removes the marks around a truth value, a number or a text.
    pub(super) fn without_bounds(&self, term: Term) -> Term {
        let is_scalar = self.kinds(term).is_within(Kinds::BOOLEAN | Kinds::NUMBER | Kinds::TEXT);
        match *self.node(term) {
            Node::Annotated { value, name, .. } if is_scalar && Mark::of_annotation(name).is_some() => {
                self.without_bounds(value)
            }
            _ => term,
        }
    }

    pub(super) fn simplify_marked(&mut self, subject: Term, mark: Mark) -> Limited<Formula> {
        let (kinds, is_deep) = (self.kinds(subject), mark == Mark::Anywhere);
        match *self.node(subject) {
            Node::Annotated { value, name, .. } => match Mark::of_annotation(name) {
                Some(own) if is_deep || own == mark => Ok(Formula::TRUE),
                _ => self.has_mark(value, mark),
            },
            _ if self.is_part_of_outcome(subject) => Ok(Formula::FALSE),
            _ if kinds == Kinds::ALL => self.atom(subject, Test::Marked(mark)),
            _ if !is_deep => Ok(Formula::FALSE),
            Node::Record(ref fields) => fields.iter().try_fold(Formula::FALSE, |any, &(_, field)| {
                let in_field = self.has_mark(field, mark)?;
                self.or(any, in_field)
            }),
            Node::Opaque(Operator::Captures(_) | Operator::Function(Function::Split), _) => Ok(Formula::FALSE),
            _ => {
                let in_element = self.has_mark(Term::ELEMENT, mark)?;
                let (own, inside) = (self.is(subject, Kinds::MARKED)?, self.count(subject, in_element, 1)?);
                self.or(own, inside)
            }
        }
    }
}
