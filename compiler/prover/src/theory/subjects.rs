//! Finds the values that a formula speaks of, and the order in which they get their lemmas.
//!
//! A *path* is a variable followed by fields and indexes. The lemma of a computed value adds atoms about its operands,
//! and that of a path adds atoms about its parts, so computed values come first and then paths from the shortest.

use std::rc::Rc;

use super::{Scope, Subject, Theory};
use crate::Set;
use crate::logic::{Atom, Formula, Kinds, Limited, Node, Term, Test, Var};

impl Theory<'_> {
    /// Returns the value that this one is a field or an element of.
    pub(super) fn parent(&self, term: Term) -> Option<Term> {
        match *self.logic.node(term) {
            Node::Field(whole, _) | Node::Index(whole, _) => Some(whole),
            _ => None,
        }
    }

    pub(super) fn is_path(&self, term: Term, var: Var) -> bool {
        let root = std::iter::successors(Some(term), |&term| self.parent(term)).last();
        root.is_some_and(|root| *self.logic.node(root) == Node::Var(var))
    }

    /// Returns the paths from a variable in an atom with all their prefixes, and the sides of the atom that have one.
    pub(super) fn subjects_of(&mut self, atom: Atom, var: Var) -> Limited<Rc<[Term]>> {
        self.logic.charge(1)?;
        if let Some(known) = self.subjects.get(&(atom, var)) {
            return Ok(known.clone());
        }
        let (subject, test) = self.logic.definition(atom);
        let sides = [subject].into_iter().chain(test.operand());
        let mut found: Set<_> = sides.filter(|&side| self.logic.term_vars(side).contains(&var)).collect();
        found.extend(self.terms_in(&[atom], var != Var::ELEMENT)?.into_iter().filter(|&term| self.is_path(term, var)));
        Ok(self.subjects.entry((atom, var)).or_insert_with(|| found.into_iter().collect()).clone())
    }

    /// Returns every term in these atoms. Those in the scope of a count's or a map's element count only if requested.
    pub(super) fn terms_in(&mut self, atoms: &[Atom], enters_scopes: bool) -> Limited<Set<Term>> {
        let mut atoms: Set<_> = atoms.iter().copied().collect();
        let mut terms = Set::default();
        let (mut next_atom, mut next_term) = (0, 0);
        while next_atom < atoms.len() || next_term < terms.len() {
            self.logic.charge(1)?;
            let inner = if let Some(&term) = terms.get_index(next_term) {
                next_term += 1;
                let node = self.logic.node(term);
                terms.extend(node.children());
                match *node {
                    Node::Choice(test, ..) => test,
                    Node::Map { keep, value, .. } if enters_scopes => {
                        terms.insert(value);
                        keep
                    }
                    _ => continue,
                }
            } else {
                let (subject, test) = self.logic.definition(atoms[next_atom]);
                next_atom += 1;
                terms.extend([subject].into_iter().chain(test.operand()));
                match test {
                    Test::Count(predicate, _) if enters_scopes => predicate,
                    _ => continue,
                }
            };
            atoms.extend(self.logic.support(inner).iter().copied());
        }
        Ok(terms)
    }

    /// Returns the outcomes and the unknown values that a formula speaks of, as the fields of their variables.
    pub fn sources_of(&mut self, formula: Formula) -> Limited<Vec<Term>> {
        let roots = [Var::OUTCOME, Var::UNKNOWN].map(|var| Some(self.logic.var(var)));
        let terms = self.terms_in(&self.logic.support(formula), true)?;
        Ok(terms.into_iter().filter(|&term| roots.contains(&self.parent(term))).collect())
    }

    pub(super) fn next_subject(
        &mut self,
        formula: Formula,
        scope: Scope,
        pending: &[(Atom, Rc<[Term]>)],
        done: &Set<Term>,
    ) -> Limited<Option<Subject>> {
        let open =
            || pending.iter().flat_map(|(_, subjects)| subjects.iter().copied()).filter(|term| !done.contains(term));
        let rank = |&term: &Term| {
            let (is_path, depth) = (self.is_path(term, scope.var), self.logic.depth(term));
            (is_path, if is_path { depth } else { u64::MAX - depth }, term)
        };
        let Some(term) = open().min_by_key(rank) else { return Ok(None) };
        let is_part = |part: &Term| self.parent(*part) == Some(term);
        let parts: Set<_> = open().filter(is_part).collect();
        // An atom that speaks only of a part is left to the lemma of that part.
        let is_relevant = |(atom, subjects): &&(Atom, Rc<[Term]>)| {
            let (subject, test) = self.logic.definition(*atom);
            subject == term
                || test.operand() == Some(term)
                || (subjects.contains(&term) && !subjects.iter().any(is_part))
        };
        let atoms: Vec<_> = pending.iter().filter(is_relevant).map(|(atom, _)| *atom).collect();
        let mut kinds = self.logic.kinds(term) & if self.is_path(term, scope.var) { scope.kinds } else { Kinds::ALL };
        let (mut excluded, mut is_whole) = (Vec::new(), false);
        for &atom in &atoms {
            let definition = self.logic.definition(atom);
            let mut is_never = |value| Ok(self.logic.restrict(formula, atom, value)? == Formula::FALSE);
            match definition {
                (subject, _) if subject != term => {}
                (_, Test::Count(predicate, 1)) if is_never(true)? => excluded.push(predicate),
                (_, Test::Is(tested)) if is_never(true)? => kinds = kinds & !tested,
                (_, Test::Is(tested)) if is_never(false)? => kinds = kinds & tested,
                (_, Test::Whole) if is_never(false)? => (kinds, is_whole) = (kinds & Kinds::NUMBER, true),
                _ => {}
            }
        }
        Ok(Some(Subject { scope, term, kinds, is_whole, atoms, parts: parts.into_iter().collect(), excluded }))
    }
}
