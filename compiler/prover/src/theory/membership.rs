//! Eliminates an item that is known to be an element of a list.

use super::Theory;
use crate::Map;
use crate::logic::{Atom, Formula, Limited, Node, Substitution, Term, Test, Var};

impl Theory<'_> {
    /// Returns a formula without [`Var::ITEM`] that holds wherever some element of the list satisfies this one as the
    /// item, or some value does if `is_used` is false.
    pub fn eliminate_item(&mut self, formula: Formula, list: Term, is_used: Formula) -> Limited<Formula> {
        let item = self.logic.var(Var::ITEM);
        let (mut captured, mut atoms) = (Vec::new(), Vec::new());
        for atom in self.logic.atoms_about(formula, Var::ITEM) {
            // Inside another count, the item cannot be renamed to the element.
            if self.mentions_in_inner_scope(atom)? { &mut captured } else { &mut atoms }.push(atom);
        }
        let formula = self.logic.exists(formula, &captured)?;
        // Each cofactor is mapped to the condition on the item that leads to it.
        let mut cofactors = Map::from_iter([(formula, Formula::TRUE)]);
        for &atom in &atoms {
            for (cofactor, condition) in std::mem::take(&mut cofactors) {
                for holds in [false, true] {
                    let literal = self.logic.signed(self.logic.literal(atom), holds)?;
                    let (cofactor, condition) =
                        (self.logic.restrict(cofactor, atom, holds)?, self.logic.and(condition, literal)?);
                    let entry = cofactors.entry(cofactor).or_insert(Formula::FALSE);
                    *entry = self.logic.or(*entry, condition)?;
                }
            }
        }
        let (mut rename, mut result) = (Substitution::new(&self.logic, [(item, Term::ELEMENT)]), Formula::FALSE);
        for (cofactor, condition) in cofactors.into_iter().filter(|(cofactor, _)| *cofactor != Formula::FALSE) {
            let predicate = rename.formula(&mut self.logic, condition)?;
            let exists = if predicate == Formula::TRUE { predicate } else { self.logic.count(list, predicate, 1)? };
            let exists = self.logic.implies(is_used, exists)?;
            let case = self.logic.and(cofactor, exists)?;
            result = self.logic.or(result, case)?;
        }
        Ok(result)
    }

    fn mentions_in_inner_scope(&mut self, atom: Atom) -> Limited<bool> {
        let mut scopes = Vec::new();
        let mut atoms = vec![atom];
        for term in self.terms_in(&[atom], false)? {
            match *self.logic.node(term) {
                Node::Map { value, .. } if self.logic.term_vars(value).contains(&Var::ITEM) => return Ok(true),
                Node::Map { keep, .. } => scopes.push(keep),
                Node::Choice(test, ..) => atoms.extend_from_slice(&self.logic.support(test)),
                _ => {}
            }
        }
        for atom in atoms {
            if let (_, Test::Count(predicate, _)) = self.logic.definition(atom) {
                scopes.push(predicate);
            }
        }
        Ok(scopes.into_iter().any(|scope| self.logic.vars(scope).contains(&Var::ITEM)))
    }
}
