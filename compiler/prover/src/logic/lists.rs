//! The constructors of lists, and the counting of their elements.
//!
//! `all`, `any`, `len`, filters, votes and `min_success` are all counts. A count of a list that was built from others
//! is a formula over counts of those, so a loop that appends to a list needs only finitely many atoms.

use planc_vm::Function;

use super::{Formula, Kinds, Limited, Logic, Node, Operator, Substitution, Term, Test};

/// The longest list that is mapped element by element.
const MAX_UNROLLED: usize = 16;

impl Logic<'_> {
    pub fn list(&mut self, items: Vec<Term>) -> Limited<Term> {
        self.charge(items.len() as u64)?;
        self.build(Node::List(items.into()))
    }

    pub fn append(&mut self, first: Term, second: Term) -> Limited<Term> {
        let is_empty = |term| term == Term::EMPTY_LIST || !self.kinds(term).intersects(Kinds::LIST);
        match (&*self.node(first), &*self.node(second)) {
            _ if is_empty(first) && is_empty(second) => Ok(Term::EMPTY_LIST),
            (Node::List(first), Node::List(second)) => self.list([&**first, second].concat()),
            (_, Node::List(_) | Node::Map { .. }) if is_empty(first) => Ok(second),
            (Node::List(_) | Node::Map { .. }, _) if is_empty(second) => Ok(first),
            _ => self.build(Node::Append(first, second)),
        }
    }

    pub fn push(&mut self, list: Term, item: Term) -> Limited<Term> {
        let last = self.list(vec![item])?;
        self.append(list, last)
    }

    /// The operand must be a list.
    pub fn partial(&mut self, list: Term) -> Limited<Term> {
        self.build(Node::Partial(list))
    }

    /// The length must be that of the list in every state that a run can reach.
    pub fn counted(&mut self, list: Term, length: Term) -> Limited<Term> {
        if matches!(*self.node(list), Node::List(_)) { Ok(list) } else { self.build(Node::Counted { list, length }) }
    }

    /// Tests whether a value is a list that has an element at this index.
    pub fn has_index(&mut self, list: Term, index: i64) -> Limited<Formula> {
        self.has_items(list, index.unsigned_abs() + u64::from(index >= 0))
    }

    pub fn index(&mut self, list: Term, index: i64) -> Limited<Term> {
        match *self.node(list) {
            _ if !self.kinds(list).intersects(Kinds::LIST) => Ok(Term::MISSING),
            Node::List(ref items) => {
                let position = usize::try_from(if index < 0 { items.len() as i64 + index } else { index });
                Ok(position.ok().and_then(|position| items.get(position).copied()).unwrap_or(Term::MISSING))
            }
            Node::Choice(test, then, otherwise) => {
                self.in_both((test, then, otherwise), |this, side| this.index(side, index))
            }
            Node::OrNull(inner) | Node::Partial(inner) | Node::Annotated { value: inner, .. } => {
                self.index(inner, index)
            }
            Node::Counted { list: inner, .. } => {
                let (exists, item) = (self.has_index(list, index)?, self.index(inner, index)?);
                self.choice(exists, item, Term::MISSING)
            }
            Node::Map { list: inner, keep: Formula::TRUE, value } => {
                let (exists, item) = (self.has_index(inner, index)?, self.index(inner, index)?);
                let item = Substitution::of_element(item).term(self, value)?;
                self.choice(exists, item, Term::MISSING)
            }
            Node::Append(first, second) if index.unsigned_abs() <= MAX_UNROLLED as u64 => {
                // Each element of the part at which counting begins takes the index one step toward the other part's.
                let (near, far, step) = if index < 0 { (second, first, 1) } else { (first, second, -1) };
                let mut item = self.index(far, index)?;
                for length in 1..=index.abs() - i64::from(index < 0) {
                    let (is_long, other) =
                        (self.has_items(near, length as u64)?, self.index(far, index + step * length)?);
                    item = self.choice(is_long, other, item)?;
                }
                let (is_near, near_item) = (self.has_index(near, index)?, self.index(near, index)?);
                self.choice(is_near, near_item, item)
            }
            _ => self.build(Node::Index(list, index)),
        }
    }

    pub fn map(&mut self, list: Term, keep: Formula, value: Term) -> Limited<Term> {
        match *self.node(list) {
            _ if keep == Formula::FALSE || !self.kinds(list).intersects(Kinds::LIST) => Ok(Term::EMPTY_LIST),
            Node::List(ref items) if items.len() <= MAX_UNROLLED => {
                items.iter().try_fold(Term::EMPTY_LIST, |mapped, &item| {
                    let mut element = Substitution::of_element(item);
                    let (is_kept, value) = (element.formula(self, keep)?, element.term(self, value)?);
                    let kept = self.list(vec![value])?;
                    let last = self.choice(is_kept, kept, Term::EMPTY_LIST)?;
                    self.append(mapped, last)
                })
            }
            Node::Choice(test, then, otherwise) => {
                self.in_both((test, then, otherwise), |this, side| this.map(side, keep, value))
            }
            Node::OrNull(inner) | Node::Partial(inner) | Node::Annotated { value: inner, .. } => {
                self.map(inner, keep, value)
            }
            Node::Append(first, second) => {
                let (first, second) = (self.map(first, keep, value)?, self.map(second, keep, value)?);
                self.append(first, second)
            }
            Node::Counted { list, length } if keep == Formula::TRUE => {
                let mapped = self.map(list, keep, value)?;
                self.counted(mapped, length)
            }
            Node::Map { list, keep: first_keep, value: first_value } => {
                let mut element = Substitution::of_element(first_value);
                let (keep, value) = (element.formula(self, keep)?, element.term(self, value)?);
                let keep = self.and(first_keep, keep)?;
                self.map(list, keep, value)
            }
            _ => self.build(Node::Map { list, keep, value }),
        }
    }

    pub fn flatten(&mut self, lists: Term) -> Limited<Term> {
        match *self.node(lists) {
            Node::List(ref lists) if lists.len() <= MAX_UNROLLED => {
                lists.iter().try_fold(Term::EMPTY_LIST, |all, &list| self.append(all, list))
            }
            Node::Choice(test, then, otherwise) => self.in_both((test, then, otherwise), Self::flatten),
            Node::Append(first, second) => {
                let (first, second) = (self.flatten(first)?, self.flatten(second)?);
                self.append(first, second)
            }
            _ => self.build(Node::Flatten(lists)),
        }
    }

    /// Tests whether a value is a list with at least this many elements. Every value has at least 0.
    pub fn has_items(&mut self, list: Term, least: u64) -> Limited<Formula> {
        self.count(list, Formula::TRUE, least)
    }

    pub fn count(&mut self, list: Term, predicate: Formula, least: u64) -> Limited<Formula> {
        self.test(list, Test::Count(predicate, least))
    }

    /// Tests whether the predicate holds for all elements of a list. Any other value has none.
    pub fn every(&mut self, list: Term, predicate: Formula) -> Limited<Formula> {
        let fails = self.not(predicate)?;
        let has_exception = self.count(list, fails, 1)?;
        self.not(has_exception)
    }

    pub(super) fn simplify_count(&mut self, list: Term, predicate: Formula, least: u64) -> Limited<Formula> {
        match *self.node(list) {
            _ if least == 0 => Ok(Formula::TRUE),
            _ if predicate == Formula::FALSE || !self.kinds(list).intersects(Kinds::LIST) => Ok(Formula::FALSE),
            Node::List(ref items) => self.count_each(items, predicate, least),
            Node::Partial(inner) => self.count(inner, predicate, least),
            Node::Append(first, second) => {
                let mut is_enough = Formula::FALSE;
                for in_second in 0..=least {
                    let enough_in_second = self.count(second, predicate, in_second)?;
                    if enough_in_second == Formula::FALSE {
                        break;
                    }
                    let enough_in_first = self.count(first, predicate, least - in_second)?;
                    let both = self.and(enough_in_first, enough_in_second)?;
                    is_enough = self.or(is_enough, both)?;
                }
                Ok(is_enough)
            }
            Node::Map { list, keep, value } => {
                let holds = Substitution::of_element(value).formula(self, predicate)?;
                let predicate = self.and(keep, holds)?;
                self.count(list, predicate, least)
            }
            Node::Counted { list, length } => {
                let (is_long, has_enough) = (self.at_least(length, least)?, self.count(list, predicate, least)?);
                if predicate == Formula::TRUE {
                    return Ok(is_long);
                }
                // The length may be known where the count is not, and it is the count if no element is an exception.
                let has_no_exception = self.every(list, predicate)?;
                let has_enough = self.or(has_enough, has_no_exception)?;
                self.and(is_long, has_enough)
            }
            Node::Opaque(Operator::Function(Function::Unique), ref all) if predicate == Formula::TRUE => {
                let is_possible = self.has_items(all[0], least)?;
                let is_distinct =
                    if least == 1 { is_possible } else { self.atom(list, Test::Count(predicate, least))? };
                self.and(is_possible, is_distinct)
            }
            Node::Opaque(Operator::Function(Function::Ranked), ref operands) if operands.len() > 1 => {
                let has_tree = self.is_not(Term::ELEMENT, Kinds::NULLISH)?;
                let (has_trees, atom) =
                    (self.count(operands[1], has_tree, least)?, self.atom(list, Test::Count(predicate, least))?);
                self.and(has_trees, atom)
            }
            Node::Flatten(lists) if least == 1 => {
                let has_one = self.count(Term::ELEMENT, predicate, 1)?;
                self.count(lists, has_one, 1)
            }
            _ => self.atom(list, Test::Count(predicate, least)),
        }
    }

    fn count_each(&mut self, items: &[Term], predicate: Formula, least: u64) -> Limited<Formula> {
        if least > items.len() as u64 || predicate == Formula::TRUE {
            return Ok((least <= items.len() as u64).into());
        }
        // Entry `n` says that the predicate holds for at least `n` of the items so far.
        let mut reached = vec![Formula::FALSE; least as usize + 1];
        reached[0] = Formula::TRUE;
        for &item in items {
            self.charge(least)?;
            let holds = Substitution::of_element(item).formula(self, predicate)?;
            for count in (1..reached.len()).rev() {
                reached[count] = self.choose(holds, reached[count - 1], reached[count])?;
            }
        }
        Ok(reached[least as usize])
    }
}
