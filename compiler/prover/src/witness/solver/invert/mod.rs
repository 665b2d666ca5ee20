//! Propagates a goal backwards, through terms and selectors, to constraints on variables.
//!
//! Most methods here answer the same question for one construct: which constraints make `predicate` hold for the part
//! of this construct's value at `path`? The answers are guesses that start from the present values, and the solver
//! tests each of them. `selectors` answers the question for selectors, and `functions` for operators and functions.

mod places;
mod selectors;

use std::cell::Cell;

use planc_vm::{Expr, ExprId, Operand, Root, Select, Value};

use self::places::Base;
pub(super) use self::places::{Place, Scope, ways_to_miss};
use super::alternatives::Alternatives;
use super::terms::{Node, TermId, Terms, bound_term};
use crate::Set;
use crate::witness::values::{Constraint, ConstraintRef, Orderings, PathPart, Predicate, prefixed};

const MAX_DEPTH: usize = 64;
/// The number of expressions that one query may visit.
const FUEL: usize = 20_000;
/// The largest number of elements of a list that are constrained one by one.
const MAX_ELEMENTS: usize = 64;

pub(super) struct Inverter<'a> {
    pub terms: &'a Terms<'a>,
    fuel: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Inverter<'a> {
    pub fn new(terms: &'a Terms<'a>) -> Self {
        Self { terms, fuel: Cell::new(FUEL), depth: Cell::new(0) }
    }

    pub fn place(&self, place: &Place<'a>, predicate: &Predicate) -> Alternatives {
        match &place.base {
            Base::Term(term) => self.term(*term, &place.path, predicate),
            Base::Expr(expr, scope) => self.expr(*expr, &place.path, predicate, scope),
        }
    }

    /// Answers at once if the present value satisfies the goal or the query has used up its work.
    fn unless_settled(
        &self,
        value: Option<&Value>,
        goal: ConstraintRef,
        invert: impl FnOnce() -> Alternatives,
    ) -> Alternatives {
        if value.is_some_and(|value| goal.is_satisfied_by(value, &self.terms.program.patterns)) {
            return Alternatives::unconstrained();
        }
        if self.fuel.get() == 0 || self.depth.get() > MAX_DEPTH {
            return Alternatives::impossible();
        }
        self.fuel.set(self.fuel.get() - 1);
        self.depth.set(self.depth.get() + 1);
        let alternatives = invert();
        self.depth.set(self.depth.get() - 1);
        alternatives
    }

    pub fn term(&self, id: TermId, path: &[PathPart], predicate: &Predicate) -> Alternatives {
        let goal = ConstraintRef { path, predicate };
        self.unless_settled(self.terms.value(id), goal, || match self.terms.node(id) {
            Node::Constant => Alternatives::impossible(),
            Node::Variable(variable) => Alternatives::single(*variable, goal),
            Node::List { members, source } => {
                let by_source = |length: &Predicate| match source {
                    Some(source) => self.count(*source, length),
                    None => Alternatives::impossible(),
                };
                match path {
                    [PathPart::Length] => by_source(predicate),
                    [PathPart::Index(index), ..] if *index as usize >= members.len() => {
                        by_source(&at_least(u64::from(*index) + 1))
                    }
                    _ => list(members.len(), goal, |index, goal| self.term(members[index], goal.path, goal.predicate)),
                }
            }
            Node::Record(fields) => match goal.for_non_list().path {
                [PathPart::Field(name), rest @ ..] if fields.contains_key(name) => {
                    self.term(fields[name], rest, predicate)
                }
                _ => Alternatives::impossible(),
            },
            Node::Item { list, index } => {
                self.term(*list, &prefixed([PathPart::Index(*index as u32)], path), predicate)
            }
            Node::Expr(expr, bindings) => self.operation(*expr, goal, &Scope::new(bindings)),
        })
    }

    /// Constrains the number of items that a fork makes from a list or a whole number.
    pub fn count(&self, items: TermId, count: &Predicate) -> Alternatives {
        let by_length = self.term(items, &[PathPart::Length], count);
        match self.terms.value(items).map(Value::data) {
            Some(Value::List(_)) => by_length,
            Some(Value::Number(_)) => self.term(items, &[], count),
            // A text has a length too, but an element makes the value a list.
            _ => by_length.and(self.term(items, &[PathPart::Index(0)], &Predicate::Present)).or(self.term(
                items,
                &[],
                count,
            )),
        }
    }

    pub fn expr(&self, id: ExprId, path: &[PathPart], predicate: &Predicate, scope: &Scope<'a>) -> Alternatives {
        let goal = ConstraintRef { path, predicate };
        self.unless_settled(self.value(id, scope).as_ref(), goal, || self.operation(id, goal, scope))
    }

    pub fn truth(&self, id: ExprId, truth: bool, scope: &Scope<'a>) -> Alternatives {
        self.expr(id, &[], &Predicate::Truthy(truth), scope)
    }

    /// Returns the present value of an expression, unless it fails or depends on an element.
    pub fn value(&self, id: ExprId, scope: &Scope) -> Option<Value> {
        let is_known = scope.elements.is_empty() || !self.reads_element(id, scope, &mut Set::default());
        is_known.then(|| self.terms.evaluate(id, scope.bindings)).flatten()
    }

    fn reads_element(&self, id: ExprId, scope: &Scope, visited: &mut Set<ExprId>) -> bool {
        let expr = &self.terms.program.exprs[id.index()];
        if let Expr::Select(Select { root: Root::Field(_, outer), .. }) = expr {
            return outer.is_none_or(|slot| bound_term(scope.bindings, slot).is_none());
        }
        expr.operands().into_iter().any(|operand| match operand {
            Operand::Expr(operand) => visited.insert(operand) && self.reads_element(operand, scope, visited),
            Operand::Read(slot) => scope.element(Some(slot)).is_some(),
            _ => false,
        })
    }

    fn operation(&self, id: ExprId, goal: ConstraintRef, scope: &Scope<'a>) -> Alternatives {
        let ConstraintRef { path, predicate } = goal;
        let forward = |id| self.expr(id, path, predicate, scope);
        let accepts_null = || goal.is_satisfied_by(&Value::Null, &self.terms.program.patterns);
        match &self.terms.program.exprs[id.index()] {
            Expr::Constant(_) => Alternatives::impossible(),
            Expr::Load(slot) => {
                Alternatives::any(scope.slot(*slot).map(|place| self.place(&place.join(path), predicate)))
            }
            Expr::Select(select) => self.selector(id, select, goal, scope),
            Expr::List(members) => {
                list(members.len(), goal, |index, goal| self.expr(members[index], goal.path, goal.predicate, scope))
            }
            Expr::Record(fields) => match goal.for_non_list().path {
                [PathPart::Field(name), rest @ ..] => {
                    let field = fields.iter().rfind(|(key, _)| key == name);
                    Alternatives::any(field.map(|(_, value)| self.expr(*value, rest, predicate, scope)))
                }
                _ => Alternatives::impossible(),
            },
            &Expr::If(test, then, otherwise) => {
                let present = self.value(test, scope).is_none_or(|value| value.is_true());
                let [taken, other] = if present { [then, otherwise] } else { [otherwise, then] }.map(forward);
                let switched = self.truth(test, !present, scope).and(other.clone());
                // If the constraints of the test and of the other side conflict, a search can still take them in turn.
                let mut halfway = if switched.0.is_empty() { Alternatives::impossible() } else { other };
                halfway.0.retain(|constraints| !constraints.is_empty());
                self.truth(test, present, scope).and(taken).or(switched).or(halfway)
            }
            &Expr::Coalesce(value, default) => {
                let is_null = self.expr(value, &[], &Predicate::Equal(Value::Null, true), scope);
                forward(value).or(is_null.and(forward(default)))
            }
            &Expr::Try(operand) if accepts_null() => {
                forward(operand).or(Alternatives::any(self.errors(operand, scope)))
            }
            &Expr::Try(operand) => self.repairs(operand, scope).and(forward(operand)).or(forward(operand)),
            Expr::Concat(parts) => self.concatenation(parts, goal, scope),
            &Expr::Repeat { list, element, body, .. } => {
                let inner = scope.with_element(Some(element), scope.place(list, &[PathPart::Every]));
                let length = |truth| self.expr(list, &[PathPart::Length], &Predicate::Truthy(truth), scope);
                length(true).and(self.expr(body, path, predicate, &inner)).or(length(false))
            }
            &Expr::Matches(text, pattern) => Alternatives::any(
                required_truth(goal).map(|truth| self.expr(text, &[], &Predicate::Matches(pattern, truth), scope)),
            ),
            &Expr::Captures(text, pattern) => {
                let count = if path == [PathPart::Length] { self.counts(predicate, 0).next() } else { Some(1) };
                Alternatives::any(count.map(|count| match count {
                    0 => self.expr(text, &[], &Predicate::Matches(pattern, false), scope),
                    _ => self.expr(text, &[], &Predicate::MinCaptures(pattern, count), scope),
                }))
            }
            Expr::Apply(function, operands) => self.function(*function, operands, goal, scope),
        }
    }

    /// Applies a constraint whose path starts where that of the place does.
    pub fn at_base(&self, place: &Place<'a>, constraint: &Constraint) -> Alternatives {
        self.place(&Place { base: place.base.clone(), path: constraint.path.clone() }, &constraint.predicate)
    }

    /// Returns the counts that satisfy a predicate, from the nearest to the present one.
    pub fn counts(&self, predicate: &Predicate, present: usize) -> impl Iterator<Item = usize> {
        const MAX_CHANGE: usize = 1000;
        let nearby = (0..MAX_CHANGE).flat_map(move |change| [Some(present + change), present.checked_sub(change + 1)]);
        nearby.flatten().filter(|count| predicate.holds(&(*count as u64).into(), &self.terms.program.patterns))
    }

    fn concatenation(&self, parts: &[ExprId], goal: ConstraintRef, scope: &Scope<'a>) -> Alternatives {
        let text = |parts: &[ExprId]| -> String {
            parts.iter().filter_map(|part| self.value(*part, scope)).map(|value| value.to_string()).collect()
        };
        let in_part = |index: usize| match goal.predicate {
            Predicate::Equal(Value::Text(whole), true) if goal.path.is_empty() => {
                let rest = whole.strip_prefix(&text(&parts[..index]));
                let own = rest.and_then(|rest| rest.strip_suffix(&text(&parts[index + 1..])));
                let readings = own.into_iter().flat_map(|own| [Some(own.into()), serde_json::from_str(own).ok()]);
                Alternatives::any(
                    readings.flatten().map(|own| self.expr(parts[index], &[], &Predicate::Equal(own, true), scope)),
                )
            }
            _ => self.expr(parts[index], goal.path, goal.predicate, scope),
        };
        let in_parts: Vec<_> = (0..parts.len().min(MAX_ELEMENTS)).map(in_part).collect();
        Alternatives::any(in_parts.iter().cloned()).or(Alternatives::all_possible(in_parts))
    }
}

/// Inverts a list of a fixed length. `member` inverts the member at an index.
fn list(length: usize, goal: ConstraintRef, member: impl Fn(usize, ConstraintRef) -> Alternatives) -> Alternatives {
    let every = |goal| Alternatives::all_possible((0..length).map(|index| member(index, goal)));
    match (goal.path, goal.predicate) {
        ([PathPart::Index(index), ..], _) if (*index as usize) < length => member(*index as usize, goal.descend()),
        ([PathPart::Every, ..], _) => every(goal.descend()),
        ([PathPart::Field(_), ..], _) => every(goal),
        ([], Predicate::Contains(value, wanted)) => {
            let equal = Predicate::Equal(value.clone(), *wanted);
            let members = (0..length).map(|index| member(index, ConstraintRef::whole(&equal)));
            if *wanted { Alternatives::any(members) } else { Alternatives::all_possible(members) }
        }
        ([], Predicate::Equal(Value::List(values), wanted)) if values.len() == length => {
            let equal =
                |index: usize| member(index, ConstraintRef::whole(&Predicate::Equal(values[index].clone(), *wanted)));
            if *wanted {
                Alternatives::all_possible((0..length).map(equal))
            } else {
                Alternatives::any((0..length).map(equal))
            }
        }
        _ => Alternatives::impossible(),
    }
}

pub(super) fn at_least(count: u64) -> Predicate {
    Predicate::Compare(count.into(), Orderings::AT_LEAST)
}

/// Returns the result that a goal requires of a Boolean expression, if it requires one.
pub(super) fn required_truth(goal: ConstraintRef) -> Option<bool> {
    match (goal.for_non_list().path, goal.predicate) {
        ([], Predicate::Truthy(truth)) => Some(*truth),
        ([], Predicate::Equal(Value::Bool(value), equal)) => Some(value == equal),
        _ => None,
    }
}
