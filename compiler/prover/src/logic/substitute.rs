//! Simultaneous substitution of terms, which gives the weakest precondition of an assignment.

use super::{Atom, Exhausted, Formula, Limited, Logic, Node, Term, Test, Var};
use crate::Map;

/// The most atoms of one formula that a substitution may change. This bounds the depth of its recursion.
const MAX_CHANGED: usize = 400;

/// Replaces some terms by others, and remembers its results.
///
/// The element may occur in a replacement only if it occurs in the term that is replaced. Otherwise a count could
/// capture it.
#[derive(Default)]
pub(crate) struct Substitution {
    /// A term or a formula without any of these variables stays as it is.
    vars: Vec<Var>,
    terms: Map<Term, Term>,
    formulas: Map<Formula, Formula>,
    /// Whether a replacement only equals the term that it replaces, so that tests of marks stay as they are.
    keeps_marks: bool,
}

impl Substitution {
    /// Each term that is replaced must have a variable, and the element must occur in all of them or in none.
    pub fn new(logic: &Logic<'_>, replacements: impl IntoIterator<Item = (Term, Term)>) -> Self {
        let terms: Map<_, _> = replacements.into_iter().collect();
        let mut vars: Vec<_> = terms.keys().filter_map(|&term| logic.term_vars(term).first().copied()).collect();
        vars.sort_unstable();
        Self { vars, terms, ..Self::default() }
    }

    pub fn of_element(item: Term) -> Self {
        Self { vars: vec![Var::ELEMENT], terms: Map::from_iter([(Term::ELEMENT, item)]), ..Self::default() }
    }

    /// Replaces a term by a value that it equals, but whose marks it may not have.
    pub fn of_equal(logic: &Logic<'_>, term: Term, value: Term) -> Self {
        Self { keeps_marks: true, ..Self::new(logic, [(term, value)]) }
    }

    fn affects(&self, vars: &[Var]) -> bool {
        vars.iter().any(|var| self.vars.binary_search(var).is_ok())
    }

    /// Returns whether the substitution stops where a count or a map has an element of its own.
    fn is_about_the_element(&self) -> bool {
        self.vars.first() == Some(&Var::ELEMENT)
    }

    pub fn term(&mut self, logic: &mut Logic<'_>, term: Term) -> Limited<Term> {
        if !self.affects(logic.term_vars(term)) {
            return Ok(term);
        }
        if let Some(&known) = self.terms.get(&term) {
            return Ok(known);
        }
        let result = self.rebuild(logic, term)?;
        self.terms.insert(term, result);
        Ok(result)
    }

    fn rebuild(&mut self, logic: &mut Logic<'_>, term: Term) -> Limited<Term> {
        let node = logic.node(term);
        if let Node::Choice(test, then, otherwise) = *node {
            let test = self.formula(logic, test)?;
            let then = if test == Formula::FALSE { then } else { self.term(logic, then)? };
            let otherwise = if test == Formula::TRUE { otherwise } else { self.term(logic, otherwise)? };
            return logic.choice(test, then, otherwise);
        }
        let parts = node.children().into_iter().map(|child| self.term(logic, child)).collect::<Limited<Vec<_>>>()?;
        match *node {
            Node::Missing | Node::Constant(_) | Node::Var(_) | Node::Choice(..) => Ok(term),
            Node::Field(_, ref name) => logic.field(parts[0], name),
            Node::Index(_, index) => logic.index(parts[0], index),
            Node::OrNull(_) => logic.or_null(parts[0]),
            Node::List(_) => logic.list(parts),
            Node::Record(ref fields) => logic.record(fields.iter().map(|(name, _)| name.clone()).zip(parts)),
            Node::Append(..) => logic.append(parts[0], parts[1]),
            Node::Map { keep, value, .. } if self.is_about_the_element() => logic.map(parts[0], keep, value),
            Node::Map { keep, value, .. } => {
                let (keep, value) = (self.formula(logic, keep)?, self.term(logic, value)?);
                logic.map(parts[0], keep, value)
            }
            Node::Flatten(_) => logic.flatten(parts[0]),
            Node::Partial(_) => logic.partial(parts[0]),
            Node::Counted { .. } => logic.counted(parts[0], parts[1]),
            Node::Command { .. } => logic.command(parts[0], parts[1]),
            Node::Annotated { name, .. } => logic.annotated(parts[0], name, parts[1]),
            Node::Len(_) => logic.len(parts[0]),
            Node::Plus(_, more) => logic.plus(parts[0], more),
            Node::Opaque(operator, _) => logic.opaque(operator, parts),
        }
    }

    pub fn atom(&mut self, logic: &mut Logic<'_>, atom: Atom) -> Limited<Formula> {
        let (subject, test) = logic.definition(atom);
        let test = match test {
            Test::Equal(other) => Test::Equal(self.term(logic, other)?),
            Test::Less(other) => Test::Less(self.term(logic, other)?),
            Test::Contains(part) => Test::Contains(self.term(logic, part)?),
            Test::Count(predicate, least) if !self.is_about_the_element() => {
                Test::Count(self.formula(logic, predicate)?, least)
            }
            Test::Marked(_) if self.keeps_marks => return Ok(logic.literal(atom)),
            Test::Is(_) | Test::Truthy | Test::Matches(_) | Test::Whole => test,
            Test::AtLeast(_) | Test::Size(_) | Test::Count(..) | Test::Marked(_) => test,
        };
        let subject = self.term(logic, subject)?;
        logic.test(subject, test)
    }

    pub fn formula(&mut self, logic: &mut Logic<'_>, formula: Formula) -> Limited<Formula> {
        if !self.affects(&logic.vars(formula)) {
            return Ok(formula);
        }
        if let Some(&known) = self.formulas.get(&formula) {
            return Ok(known);
        }
        let (mut decided, mut images) = (Vec::new(), Vec::new());
        for &atom in logic.support(formula).iter() {
            if self.affects(logic.atom_vars(atom)) {
                match self.atom(logic, atom)? {
                    image @ (Formula::TRUE | Formula::FALSE) => decided.push((atom, image == Formula::TRUE)),
                    image => images.push((atom, image)),
                }
            }
        }
        if images.len() > MAX_CHANGED {
            return Err(Exhausted);
        }
        let restricted = logic.formulas.restrict(formula, &decided)?;
        let result = compose(logic, restricted, &images, &mut Map::default())?;
        self.formulas.insert(formula, result);
        Ok(result)
    }
}

/// Replaces atoms by formulas, by Shannon expansion.
fn compose(
    logic: &mut Logic<'_>,
    formula: Formula,
    images: &[(Atom, Formula)],
    known: &mut Map<Formula, Formula>,
) -> Limited<Formula> {
    let support = logic.support(formula);
    let Some(first) = images.iter().position(|(atom, _)| support.binary_search(atom).is_ok()) else {
        return Ok(formula);
    };
    let ((atom, image), later) = (images[first], &images[first + 1..]);
    if formula == logic.literal(atom) {
        return Ok(image);
    }
    if let Some(&result) = known.get(&formula) {
        return Ok(result);
    }
    let (high, low) = (logic.restrict(formula, atom, true)?, logic.restrict(formula, atom, false)?);
    let (high, low) = (compose(logic, high, later, known)?, compose(logic, low, later, known)?);
    let result = logic.choose(image, high, low)?;
    known.insert(formula, result);
    Ok(result)
}
