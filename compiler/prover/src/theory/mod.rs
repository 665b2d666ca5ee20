//! Quantifier elimination: what remains of a formula if a variable may have any value that its schemas allow.
//!
//! A BDD knows nothing of what its atoms mean. Before the atoms about a value are quantified, the formula is therefore
//! conjoined with lemmas that say which combinations of them some value has. A missing lemma costs precision but never
//! soundness. `schemas` turns schemas into formulas, and `subjects` finds the values that a formula speaks of. `cases`
//! makes the lemma for one of those, with the help of `numbers`, `texts`, `order` and `counts`.

mod cases;
mod counts;
mod membership;
mod numbers;
mod order;
mod schemas;
mod subjects;
mod texts;

use std::rc::Rc;

pub(crate) use self::schemas::Described;
use crate::logic::{Atom, Formula, Kinds, Limited, Logic, Term, Var};
use crate::{Map, Set};

/// The most work for one lemma. A lemma that takes more is left out.
const MAX_LEMMA_WORK: u64 = 500_000;

/// The variable that is being eliminated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scope {
    var: Var,
    /// The kinds that the variable and its parts can have.
    kinds: Kinds,
}

/// A value, with the atoms that depend on it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    scope: Scope,
    term: Term,
    /// The kinds that the formula allows the value to have.
    kinds: Kinds,
    /// Whether it allows only whole numbers.
    is_whole: bool,
    atoms: Vec<Atom>,
    /// The fields and elements of the value that the formula speaks of.
    parts: Vec<Term>,
    /// The predicates that the formula allows no element of the value to satisfy.
    excluded: Vec<Formula>,
}

pub(crate) struct Theory<'a> {
    pub logic: Logic<'a>,
    subjects: Map<(Atom, Var), Rc<[Term]>>,
    lemmas: Map<Subject, Formula>,
}

impl<'a> Theory<'a> {
    pub fn new(logic: Logic<'a>) -> Self {
        Self { logic, subjects: Map::default(), lemmas: Map::default() }
    }

    /// Returns a formula without [`Var::OUTCOME`] that holds wherever some outcome satisfies this one.
    pub fn eliminate_outcome(&mut self, formula: Formula, described: &[Described]) -> Limited<Formula> {
        if !self.logic.vars(formula).contains(&Var::OUTCOME) {
            return Ok(formula);
        }
        let allowed = self.describe(formula, described)?;
        let formula = self.logic.and(formula, allowed)?;
        self.eliminate(formula, Scope { var: Var::OUTCOME, kinds: Kinds::JSON | Kinds::MISSING })
    }

    /// Does the same for [`Var::UNKNOWN`], which can be any value at all.
    pub fn eliminate_unknown(&mut self, formula: Formula) -> Limited<Formula> {
        self.eliminate(formula, Scope { var: Var::UNKNOWN, kinds: Kinds::ALL })
    }

    fn eliminate(&mut self, mut formula: Formula, scope: Scope) -> Limited<Formula> {
        let mut done = Set::default();
        while self.logic.vars(formula).contains(&scope.var) {
            let (mut finished, mut pending) = (Vec::new(), Vec::new());
            for atom in self.logic.atoms_about(formula, scope.var) {
                let subjects = self.subjects_of(atom, scope.var)?;
                if subjects.iter().all(|subject| done.contains(subject)) {
                    finished.push(atom);
                } else {
                    pending.push((atom, subjects));
                }
            }
            formula = self.logic.exists(formula, &finished)?;
            let Some(subject) = self.next_subject(formula, scope, &pending, &done)? else { break };
            done.insert(subject.term);
            let lemma = match self.lemmas.get(&subject) {
                Some(&known) => known,
                None => {
                    let reserve = self.logic.hold_back(MAX_LEMMA_WORK);
                    let lemma = self.lemma(&subject);
                    let lemma = self.logic.release(reserve, lemma)?.unwrap_or(Formula::TRUE);
                    *self.lemmas.entry(subject).or_insert(lemma)
                }
            };
            formula = self.logic.and(formula, lemma)?;
        }
        Ok(formula)
    }
}
