//! The logic in which sets of states are written: Boolean formulas over tests of symbolic values.
//!
//! `term` declares values and tests, and `formula` holds the BDDs. This file interns them. The constructors in
//! `values`, `lists`, `operators`, `predicates`, `comparisons` and `arithmetic` simplify as they build, and each
//! simplification is an equivalence. `substitute` rebuilds a formula with them, and `thresholds` normalizes it.

mod arithmetic;
mod bounds;
mod comparisons;
mod formula;
mod kinds;
mod lists;
mod operators;
mod ordering;
mod patterns;
mod predicates;
mod substitute;
mod term;
mod thresholds;
mod values;

use std::rc::Rc;

use planc_vm::{Function, Pattern, Text, Value};

pub(crate) use self::bounds::Mark;
use self::formula::Formulas;
pub(crate) use self::formula::{Atom, Exhausted, Formula, Limited};
pub(crate) use self::kinds::Kinds;
use self::ordering::Ordering;
pub(crate) use self::substitute::Substitution;
pub(crate) use self::term::{Node, Operator, Term, Test, Var};
use crate::{Map, Set};

/// The work that it costs to build a term or an atom.
const TERM_COST: u64 = 4;

/// What is known of a term or a formula from its syntax.
#[derive(Clone, Default)]
struct Summary {
    /// The free variables, in order.
    vars: Rc<[Var]>,
    depth: u64,
}

impl Summary {
    fn around(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut vars, mut depth) = (Vec::new(), 0);
        for part in parts {
            vars.extend_from_slice(&part.vars);
            depth = depth.max(part.depth);
        }
        vars.sort_unstable();
        vars.dedup();
        Self { vars: vars.into(), depth }
    }

    fn binding_the_element(self) -> Self {
        Self { vars: self.vars.iter().copied().filter(|&var| var != Var::ELEMENT).collect(), ..self }
    }
}

struct Definition {
    subject: Term,
    test: Test,
    literal: Formula,
    summary: Summary,
}

pub(crate) struct Logic<'a> {
    patterns: &'a [Pattern],
    formulas: Formulas,
    /// The constants, by their kind and their text.
    constants: Map<(Kinds, Text), Value>,
    nodes: Set<Rc<Node>>,
    term_summaries: Vec<(Summary, Kinds)>,
    literals: Map<(Term, Test), Formula>,
    atoms: Map<Atom, Definition>,
    ordering: Ordering,
    formula_summaries: Map<Formula, Summary>,
    tests: Map<(Term, Test), Formula>,
    normal_forms: Map<Formula, Formula>,
}

impl<'a> Logic<'a> {
    pub fn new(patterns: &'a [Pattern]) -> Self {
        let mut logic = Self {
            patterns,
            formulas: Formulas::new(),
            constants: Map::default(),
            nodes: Set::default(),
            term_summaries: Vec::new(),
            literals: Map::default(),
            atoms: Map::default(),
            ordering: Ordering::default(),
            formula_summaries: Map::default(),
            tests: Map::default(),
            normal_forms: Map::default(),
        };
        // This is the order of the constants of `Term`.
        logic.insert(Node::Missing);
        for value in
            [Value::Null, Function::Failed.apply(&[]).unwrap_or_default(), false.into(), true.into(), "".into()]
        {
            logic.scalar(value);
        }
        logic.insert(Node::List(Box::default()));
        logic.var(Var::ELEMENT);
        logic
    }

    /// Lowers the budget to `work` for an operation that can be done without, and returns what is held back.
    pub fn hold_back(&mut self, work: u64) -> u64 {
        let reserve = self.formulas.budget.saturating_sub(work);
        self.formulas.budget -= reserve;
        reserve
    }

    /// Ends [`Self::hold_back`]. Returns `None` if the operation has used up its part of the budget, but not all of it.
    pub fn release<T>(&mut self, reserve: u64, result: Limited<T>) -> Limited<Option<T>> {
        self.formulas.budget += reserve;
        if reserve > 0 { Ok(result.ok()) } else { result.map(Some) }
    }

    pub fn set_budget(&mut self, work: u64) {
        self.formulas.budget = work;
    }

    pub fn budget(&self) -> u64 {
        self.formulas.budget
    }

    pub fn charge(&mut self, work: u64) -> Limited<()> {
        self.formulas.charge(work)
    }

    /// Returns the size of the tables, in the units of work.
    pub fn size(&self) -> u64 {
        self.formulas.stored + 16 * (self.nodes.len() + self.tests.len()) as u64 + 200 * u64::from(self.ordering.used())
    }

    pub fn pattern(&self, id: planc_vm::PatternId) -> &'a Pattern {
        &self.patterns[id.index()]
    }

    pub fn node(&self, term: Term) -> Rc<Node> {
        self.nodes[term.0 as usize].clone()
    }

    /// Returns the kinds that a term can have.
    pub fn kinds(&self, term: Term) -> Kinds {
        self.term_summaries[term.0 as usize].1
    }

    fn summary(&self, term: Term) -> Summary {
        self.term_summaries[term.0 as usize].0.clone()
    }

    pub fn depth(&self, term: Term) -> u64 {
        self.term_summaries[term.0 as usize].0.depth
    }

    pub fn term_vars(&self, term: Term) -> &[Var] {
        &self.term_summaries[term.0 as usize].0.vars
    }

    pub fn atom_vars(&self, atom: Atom) -> &[Var] {
        &self.atoms[&atom].summary.vars
    }

    pub fn atom_depth(&self, atom: Atom) -> u64 {
        self.atoms[&atom].summary.depth
    }

    pub fn vars(&mut self, formula: Formula) -> Rc<[Var]> {
        self.formula_summary(formula).vars
    }

    fn formula_summary(&mut self, formula: Formula) -> Summary {
        let Self { formula_summaries, formulas, atoms, .. } = self;
        let of_atom = |atom: &Atom| atoms[atom].summary.clone();
        let summarize = || Summary::around(formulas.support(formula).iter().map(of_atom));
        formula_summaries.entry(formula).or_insert_with(summarize).clone()
    }

    /// Interns a node as it is.
    fn insert(&mut self, node: Node) -> Term {
        if let Some(index) = self.nodes.get_index_of(&node) {
            return Term(index as u32);
        }
        let mut parts: Vec<_> = node.children().into_iter().map(|child| self.summary(child)).collect();
        match node {
            Node::Var(var) => parts.push(Summary { vars: [var].into(), depth: 0 }),
            Node::Choice(test, ..) => parts.push(self.formula_summary(test)),
            Node::Map { keep, value, .. } => {
                parts.extend([self.formula_summary(keep), self.summary(value)].map(Summary::binding_the_element));
            }
            _ => {}
        }
        let mut summary = Summary::around(parts);
        // A sum counts as a chain of increments, so that the limit on depth also ends a loop that keeps adding.
        summary.depth += if let Node::Plus(_, increments) = node { increments } else { 1 };
        self.term_summaries.push((summary, self.kinds_of_node(&node)));
        self.nodes.insert(Rc::new(node));
        Term(self.nodes.len() as u32 - 1)
    }

    fn build(&mut self, node: Node) -> Limited<Term> {
        let known = self.nodes.len();
        let term = self.insert(node);
        let new_work = if self.nodes.len() > known { TERM_COST + self.term_vars(term).len() as u64 } else { 0 };
        self.charge(1 + new_work)?;
        Ok(term)
    }

    /// Returns the formula of an atom, without simplifying it.
    fn atom(&mut self, subject: Term, test: Test) -> Limited<Formula> {
        if let Some(literal) = self.literals.get(&(subject, test)) {
            return Ok(*literal);
        }
        let mut parts = vec![self.summary(subject)];
        parts.extend(test.operand().map(|operand| self.summary(operand)));
        if let Test::Count(predicate, _) = test {
            let inner = self.formula_summary(predicate).binding_the_element();
            parts.push(Summary { depth: inner.depth + 1, ..inner });
        }
        self.charge(TERM_COST)?;
        let summary = Summary::around(parts);
        // Both directions of a comparison belong to the same block.
        let sides = [subject].into_iter().chain(test.operand());
        let owner = sides.filter(|&side| !self.term_vars(side).is_empty()).min().unwrap_or(subject);
        let atom = self.ordering.place(owner, summary.vars.first().is_some_and(|var| var.0 < Var::RESERVED))?;
        let literal = self.formulas.cube(&[(atom, true)])?;
        self.literals.insert((subject, test), literal);
        self.atoms.insert(atom, Definition { subject, test, literal, summary });
        Ok(literal)
    }

    pub fn definition(&self, atom: Atom) -> (Term, Test) {
        (self.atoms[&atom].subject, self.atoms[&atom].test)
    }

    pub fn literal(&self, atom: Atom) -> Formula {
        self.atoms[&atom].literal
    }

    pub fn support(&self, formula: Formula) -> Rc<[Atom]> {
        self.formulas.support(formula)
    }

    /// Returns the atoms of a formula that mention a variable, in order.
    pub fn atoms_about(&self, formula: Formula, var: Var) -> Vec<Atom> {
        self.support(formula).iter().copied().filter(|&atom| self.atom_vars(atom).contains(&var)).collect()
    }

    pub fn choose(&mut self, test: Formula, then: Formula, otherwise: Formula) -> Limited<Formula> {
        self.formulas.choose(test, then, otherwise)
    }

    pub fn not(&mut self, formula: Formula) -> Limited<Formula> {
        self.choose(formula, Formula::FALSE, Formula::TRUE)
    }

    pub fn and(&mut self, left: Formula, right: Formula) -> Limited<Formula> {
        self.choose(left.min(right), left.max(right), Formula::FALSE)
    }

    pub fn or(&mut self, left: Formula, right: Formula) -> Limited<Formula> {
        self.choose(left.min(right), Formula::TRUE, left.max(right))
    }

    pub fn and_not(&mut self, left: Formula, right: Formula) -> Limited<Formula> {
        self.choose(right, Formula::FALSE, left)
    }

    pub fn implies(&mut self, premise: Formula, conclusion: Formula) -> Limited<Formula> {
        self.choose(premise, conclusion, Formula::TRUE)
    }

    pub fn iff(&mut self, left: Formula, right: Formula) -> Limited<Formula> {
        let opposite = self.not(right)?;
        self.choose(left, right, opposite)
    }

    /// Returns the formula if `holds` is true, and otherwise its negation.
    pub fn signed(&mut self, formula: Formula, holds: bool) -> Limited<Formula> {
        if holds { Ok(formula) } else { self.not(formula) }
    }

    pub fn all(&mut self, formulas: impl IntoIterator<Item = Formula>) -> Limited<Formula> {
        formulas.into_iter().try_fold(Formula::TRUE, |all, formula| self.and(all, formula))
    }

    pub fn any(&mut self, formulas: impl IntoIterator<Item = Formula>) -> Limited<Formula> {
        formulas.into_iter().try_fold(Formula::FALSE, |any, formula| self.or(any, formula))
    }

    /// The atoms must be in order.
    pub fn cube(&mut self, literals: &[(Atom, bool)]) -> Limited<Formula> {
        self.formulas.cube(literals)
    }

    pub fn restrict(&mut self, formula: Formula, atom: Atom, value: bool) -> Limited<Formula> {
        self.formulas.restrict(formula, &[(atom, value)])
    }

    /// Quantifies these atoms existentially, which can only make a formula weaker. They must be in order.
    pub fn exists(&mut self, formula: Formula, atoms: &[Atom]) -> Limited<Formula> {
        self.formulas.exists(formula, atoms)
    }
}
