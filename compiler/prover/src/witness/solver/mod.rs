//! Changes the outcomes of a run in progress so that a term meets a requirement and the route so far stays the same.
//!
//! This is propagation-based local search. The unmet requirement is [inverted](invert) into constraints on variables,
//! those variables are generated again, and the machine's own evaluator tests the result. If the change breaks an
//! earlier requirement, that one is inverted in turn, to a limited depth.

mod alternatives;
mod functions;
mod invert;
mod preconditions;
mod requirement;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use planc_vm::{Action, ExprId, Request, Span, Text, Value};

use self::alternatives::Conjunction;
use self::invert::{Inverter, Scope};
pub use self::requirement::{Requirement, item_count, item_order};
use self::terms::VariableId;
pub use self::terms::{Node, TermId, Terms};
use super::scenario::{Assignment, Scenario, Source};
use super::values::{Constraint, Generator, Predicate, rules_out, stored_value};
use crate::mock::MockReply;

/// Each round of the search has a depth, and a number of proposals that it may try.
const ROUNDS: [(usize, usize); 3] = [(1, 16), (2, 32), (6, 96)];

/// Constraints that variables have from the start, with a priority above all others.
pub type Hints = BTreeMap<Source, Vec<Constraint>>;

/// Says whether a variable may get a constraint.
pub type Permit<'a> = &'a dyn Fn(&Domain, &Constraint) -> bool;

/// The values that a variable can have.
#[derive(Clone, Debug)]
pub enum Domain {
    /// Any text. This one is the default.
    Text(Text),
    /// An argument, which has no schema if the plan does not declare it. It can then be absent.
    Argument { name: Text, schema: Option<Value>, default: Option<Value> },
    /// The outcomes with which a request succeeds.
    Outcome(Arc<Request>),
}

impl Domain {
    /// Returns the schema of an agent's reply.
    fn reply_schema(&self) -> Option<&Value> {
        let Self::Outcome(request) = self else { return None };
        let Action::Call(call) = &request.action else { return None };
        call.settings.schema.as_ref()
    }
}

struct Variable {
    source: Source,
    domain: Domain,
    term: TermId,
    /// The constraints that the value was generated for, with the highest priority first.
    constraints: Vec<Constraint>,
    reply: MockReply,
}

/// What it takes to undo a proposal.
struct Change {
    variables: Vec<(VariableId, Vec<Constraint>, MockReply)>,
    values: Vec<(TermId, Option<Value>)>,
}

/// The proposals that a search has applied on its way to the present values.
#[derive(Default)]
struct Path {
    constraints: Conjunction,
    changes: Vec<Change>,
    tries_left: usize,
}

/// Outcomes that may make an expression fail.
pub struct Violation {
    pub expr: ExprId,
    /// The span of the error, unless it is that of the instruction.
    pub span: Option<Span>,
    pub changes: Scenario,
    /// The first variable that is changed, and its constraint.
    pub cause: (Domain, Constraint),
}

pub struct Solver<'a> {
    pub terms: Terms<'a>,
    generator: &'a Generator,
    hints: &'a Hints,
    seed: u64,
    variables: Vec<Variable>,
    requirements: BTreeMap<TermId, Vec<Requirement>>,
}

impl<'a> Solver<'a> {
    /// A `seed` other than 0 makes the replies random, as far as no constraint decides them.
    pub fn new(generator: &'a Generator, hints: &'a Hints, seed: u64) -> Self {
        let terms = Terms::new(&generator.program, &generator.budget);
        Self { terms, generator, hints, seed, variables: Vec::new(), requirements: BTreeMap::new() }
    }

    pub fn add_variable(&mut self, source: Source, domain: Domain) -> (TermId, Assignment) {
        let id = VariableId(self.variables.len());
        let assignment = self.generate(id, &source, &domain, &[]);
        let term = self.terms.variable(id, assignment.value.clone());
        self.variables.push(Variable {
            source,
            domain,
            term,
            constraints: Vec::new(),
            reply: assignment.reply.clone(),
        });
        (term, assignment)
    }

    /// Returns the present values of all variables.
    pub fn scenario(&self) -> Scenario {
        self.assignments((0..self.variables.len()).map(VariableId))
    }

    /// Returns the domains of some of the variables that a term depends on.
    pub fn domains(&self, term: TermId) -> impl Iterator<Item = &Domain> {
        const MAX_TERMS: usize = 1000;
        self.terms.variables([term], MAX_TERMS).into_iter().map(|id| &self.variables[id.0].domain)
    }

    /// Keeps later changes from violating a requirement, if it holds now.
    pub fn require(&mut self, term: TermId, requirement: Requirement) {
        if !self.terms.is_constant(term) && requirement.holds(self.terms.value(term)) {
            let requirements = self.requirements.entry(term).or_default();
            requirements.extend((!requirements.contains(&requirement)).then_some(requirement));
        }
    }

    /// Tries to make a term meet a requirement, and returns whether it does. Nothing changes if it does not.
    pub fn satisfy(&mut self, term: TermId, requirement: Requirement, permit: Permit) -> bool {
        self.solve(term, requirement, permit).is_some()
    }

    /// Returns the changes that would make a term meet a requirement, without making them.
    pub fn changes_for(&mut self, term: TermId, requirement: Requirement) -> Option<Scenario> {
        let changes = self.solve(term, requirement, &|_, _| true)?;
        Some(self.take_back(changes))
    }

    /// Returns the ways to meet a requirement that ignore the route so far. They can serve as hints for another run.
    pub fn hints_for(&self, term: TermId, requirement: Requirement, permit: Permit) -> Vec<Vec<(Source, Constraint)>> {
        let by_source = |(id, constraint): (VariableId, _)| (self.variables[id.0].source.clone(), constraint);
        let proposals = self.permitted(Inverter::new(&self.terms).proposals(term, requirement).0, permit);
        proposals.into_iter().map(|proposal| proposal.into_iter().map(by_source).collect()).collect()
    }

    /// Tries to supply what a term can do without but has a use for, such as an optional field that it reads.
    pub fn supply(&mut self, term: TermId, permit: Permit) {
        let Node::Expr(expr, bindings) = self.terms.node(term) else { return };
        let (inverter, scope) = (Inverter::new(&self.terms), Scope::new(bindings));
        let preconditions = inverter.preconditions(*expr, &scope).into_iter();
        let unmet = preconditions.filter_map(|one| inverter.place(&one.place, &one.predicate).0.into_iter().next());
        for proposal in self.permitted(unmet.collect(), permit) {
            let Some(change) = self.apply(&proposal, &[]) else { continue };
            if self.violated(&change).next().is_some() {
                self.undo(change);
            }
        }
    }

    /// Returns changes that keep the route so far and make a term fail, at most one for each part of it that `is_open`.
    pub fn violations(
        &mut self,
        term: TermId,
        mut is_open: impl FnMut(ExprId) -> bool,
        permit: Permit,
    ) -> Vec<Violation> {
        let Node::Expr(expr, bindings) = self.terms.node(term) else { return Vec::new() };
        let scope = Scope::new(bindings);
        let mut proposals = BTreeMap::<_, Vec<Conjunction>>::new();
        for one in Inverter::new(&self.terms).preconditions(*expr, &scope) {
            let inverter = Inverter::new(&self.terms);
            if proposals.contains_key(&(one.expr, inverter.error_span(one.expr))) || is_open(one.expr) {
                let ways = inverter.violations(&one).into_iter().flat_map(|ways| ways.0.into_iter().take(2));
                proposals.entry((one.expr, inverter.error_span(one.expr))).or_default().extend(ways);
            }
        }
        let mut found = Vec::new();
        for ((expr, span), proposals) in proposals {
            found.extend(self.permitted(proposals, permit).into_iter().find_map(|proposal| {
                let change = self.apply(&proposal, &[])?;
                // Other numbers of items give other terms, so only a run can tell what becomes of this one.
                let violated: Vec<_> = self.violated(&change).filter(|(other, _)| *other < term).collect();
                let has_other_items = violated.iter().all(|(_, one)| matches!(one, Requirement::Items(_)));
                let is_promising = if violated.is_empty() { self.terms.value(term).is_none() } else { has_other_items };
                let (changes, (id, constraint)) = (self.take_back(vec![change]), proposal.into_iter().next()?);
                is_promising.then(|| Violation {
                    expr,
                    span,
                    changes,
                    cause: (self.variables[id.0].domain.clone(), constraint),
                })
            }));
        }
        found
    }

    fn solve(&mut self, term: TermId, requirement: Requirement, permit: Permit) -> Option<Vec<Change>> {
        if requirement.holds(self.terms.value(term)) {
            return Some(Vec::new());
        }
        for (depth, tries) in ROUNDS {
            let mut path = Path { tries_left: tries, ..Path::default() };
            match self.search(&[(term, requirement)], depth, &mut path, permit) {
                Found::Solution => return Some(path.changes),
                Found::Nothing => return None,
                Found::Limit => {}
            }
        }
        None
    }

    /// Searches depth first for values with which all the goals and all the requirements hold.
    fn search(&mut self, goals: &[(TermId, Requirement)], depth: usize, path: &mut Path, permit: Permit) -> Found {
        let is_unmet = |(term, requirement): &&(TermId, Requirement)| !requirement.holds(self.terms.value(*term));
        let Some(&(term, requirement)) = goals.iter().find(is_unmet) else { return Found::Solution };
        if depth == 0 {
            return Found::Limit;
        }
        let mut found = Found::Nothing;
        for proposal in self.permitted(Inverter::new(&self.terms).proposals(term, requirement).0, permit) {
            if path.tries_left == 0 || self.generator.budget.is_spent() {
                return Found::Limit;
            }
            path.tries_left -= 1;
            let Some(change) = self.apply(&proposal, &path.constraints) else { continue };
            let goals: Vec<_> = goals.iter().copied().chain(self.violated(&change)).collect();
            let known = path.constraints.len();
            path.constraints.extend(proposal);
            path.changes.push(change);
            match self.search(&goals, depth - 1, path, permit) {
                Found::Solution => return Found::Solution,
                Found::Limit => found = Found::Limit,
                Found::Nothing => {}
            }
            path.constraints.truncate(known);
            if let Some(change) = path.changes.pop() {
                self.undo(change);
            }
        }
        found
    }

    fn permitted(&self, mut proposals: Vec<Conjunction>, permit: Permit) -> Vec<Conjunction> {
        let is_permitted = |(id, constraint): &(VariableId, _)| permit(&self.variables[id.0].domain, constraint);
        proposals.retain(|proposal| !proposal.is_empty() && proposal.iter().all(is_permitted));
        proposals
    }

    /// Generates the variables of a proposal again. Returns `None`, and changes nothing, unless the new values differ
    /// and satisfy both the proposal and the `earlier` constraints of the same search.
    fn apply(&mut self, proposal: &Conjunction, earlier: &[(VariableId, Constraint)]) -> Option<Change> {
        let mut needed = BTreeMap::<VariableId, Vec<Constraint>>::new();
        for (id, constraint) in proposal {
            if self.variables[id.0].domain.reply_schema().is_some_and(|schema| rules_out(schema, constraint)) {
                return None;
            }
            needed.entry(*id).or_default().push(constraint.clone());
        }
        for (id, constraint) in earlier {
            needed.entry(*id).and_modify(|constraints| constraints.push(constraint.clone()));
        }
        let mut generated = Vec::new();
        for (id, mut constraints) in needed {
            let (variable, count) = (&self.variables[id.0], constraints.len());
            let older = variable.constraints.iter().filter(|older| !constraints.contains(older));
            constraints.extend(older.cloned().collect::<Vec<_>>());
            let assignment = self.generate(id, &variable.source, &variable.domain, &constraints);
            let holds = |one: &Constraint| match (&assignment.value, &variable.domain) {
                (Some(value), _) => one.borrowed().is_satisfied_by(value, &self.generator.program.patterns),
                (None, Domain::Argument { schema: None, .. }) => one.borrowed().is_satisfied_by_absence(),
                (None, _) => false,
            };
            if !constraints[..count].iter().all(holds) {
                return None;
            }
            constraints.retain(holds);
            generated.push((id, constraints, assignment));
        }
        let is_same = |(id, _, new): &(VariableId, _, Assignment)| {
            new.value.as_ref() == self.terms.value(self.variables[id.0].term)
        };
        if generated.iter().all(is_same) {
            return None;
        }
        let (mut variables, mut values) = (Vec::new(), BTreeMap::new());
        for (id, constraints, Assignment { reply, value }) in generated {
            let variable = &mut self.variables[id.0];
            values.insert(variable.term, value);
            variables.push((
                id,
                std::mem::replace(&mut variable.constraints, constraints),
                std::mem::replace(&mut variable.reply, reply),
            ));
        }
        Some(Change { variables, values: self.terms.assign(values) })
    }

    fn generate(&self, id: VariableId, source: &Source, domain: &Domain, constraints: &[Constraint]) -> Assignment {
        let (generator, hints) = (self.generator, self.hints.get(source).map_or(&[][..], Vec::as_slice));
        let constraints = &[hints, constraints].concat();
        let is_absent =
            constraints.first().is_some_and(|one| one.path.is_empty() && one.predicate == Predicate::Absent);
        let value = match domain {
            Domain::Text(default) => Some(generator.text(default, constraints)),
            Domain::Argument { schema: None, .. } if is_absent => None,
            Domain::Argument { default: Some(default), .. } if constraints.is_empty() => Some(default.clone()),
            Domain::Argument { name, schema, .. } => {
                generator.argument(name, schema.as_ref().unwrap_or(&Value::Bool(true)), constraints)
            }
            Domain::Outcome(request) => {
                // Each variable gets its own seed. The factor is odd, so only a seed of 0 gives 0.
                let reply = generator.reply(request, constraints, self.seed.wrapping_mul((id.0 as u64) << 8 | 1));
                return Assignment { value: stored_value(request, generator.respond(request, &reply).outcome), reply };
            }
        };
        Assignment { value, reply: MockReply::default() }
    }

    fn violated(&self, change: &Change) -> impl Iterator<Item = (TermId, Requirement)> {
        let requirements =
            |&(term, _): &(TermId, _)| self.requirements.get(&term).into_iter().flatten().map(move |one| (term, *one));
        change.values.iter().flat_map(requirements).filter(|(term, one)| !one.holds(self.terms.value(*term)))
    }

    fn undo(&mut self, change: Change) {
        self.terms.restore(change.values);
        for (id, constraints, reply) in change.variables {
            (self.variables[id.0].constraints, self.variables[id.0].reply) = (constraints, reply);
        }
    }

    /// Undoes changes, and returns the values that they had given their variables.
    fn take_back(&mut self, changes: Vec<Change>) -> Scenario {
        let changed: BTreeSet<_> = changes.iter().flat_map(|change| &change.variables).map(|(id, ..)| *id).collect();
        let scenario = self.assignments(changed.into_iter());
        changes.into_iter().rev().for_each(|change| self.undo(change));
        scenario
    }

    fn assignments(&self, variables: impl Iterator<Item = VariableId>) -> Scenario {
        let assignment = |Variable { source, term, reply, .. }: &Variable| {
            (source.clone(), Assignment { reply: reply.clone(), value: self.terms.value(*term).cloned() })
        };
        Scenario(variables.map(|id| assignment(&self.variables[id.0])).collect())
    }
}

/// How a search has ended.
enum Found {
    Solution,
    /// Every proposal has failed.
    Nothing,
    /// A deeper or a longer search could find more.
    Limit,
}
