//! Propagates a goal backwards, through terms and selectors, to constraints on variables.
//!
//! Most methods here answer the same question for one construct: which constraints make `predicate` hold for the part
//! of this construct's value at `path`? The answers are guesses that start from the present values, and the solver
//! tests each of them. `functions.rs` answers the question for operators and functions.

use std::cell::Cell;

use planc_vm::{Access, Expr, ExprId, Operand, Root, Select, Slot, Tolerance, Value};

use super::alternatives::Alternatives;
use super::terms::{Node, TermId, Terms, bound_term};
use crate::witness::values::{Constraint, ConstraintRef, Orderings, PathPart, Predicate, prefixed};

const MAX_DEPTH: usize = 64;
/// The number of expressions that one query may visit.
const FUEL: usize = 20_000;
/// The largest number of elements of a list that are constrained one by one.
const MAX_ELEMENTS: usize = 64;

/// A part of the value of a term or an expression.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub base: Base<'a>,
    pub path: Vec<PathPart>,
}

#[derive(Clone)]
pub(super) enum Base<'a> {
    Term(TermId),
    Expr(ExprId, Scope<'a>),
}

impl Place<'_> {
    pub fn join(&self, rest: &[PathPart]) -> Self {
        Self { base: self.base.clone(), path: [&self.path[..], rest].concat() }
    }
}

/// What the names in an expression refer to.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub bindings: &'a [(Slot, TermId)],
    /// The elements that the enclosing filters test and the enclosing loops of a template repeat for. Those of loops
    /// have a slot.
    elements: Vec<(Option<Slot>, Place<'a>)>,
}

impl<'a> Scope<'a> {
    pub fn new(bindings: &'a [(Slot, TermId)]) -> Self {
        Self { bindings, elements: Vec::new() }
    }

    pub fn with_element(&self, slot: Option<Slot>, element: Place<'a>) -> Self {
        Self { bindings: self.bindings, elements: self.elements.iter().cloned().chain([(slot, element)]).collect() }
    }

    pub fn place(&self, expr: ExprId, path: &[PathPart]) -> Place<'a> {
        Place { base: Base::Expr(expr, self.clone()), path: path.to_vec() }
    }

    fn element(&self, slot: Option<Slot>) -> Option<&Place<'a>> {
        self.elements.iter().rfind(|(own, _)| *own == slot).map(|(_, place)| place)
    }

    fn slot(&self, slot: Slot) -> Option<Place<'a>> {
        let bound = || Some(Place { base: Base::Term(bound_term(self.bindings, slot)?), path: Vec::new() });
        self.element(Some(slot)).cloned().or_else(bound)
    }
}

/// What a selector reads.
pub(super) struct Selected<'a> {
    pub place: Place<'a>,
    /// Each filter's test, with the length of the prefix of the path that leads to the tested element.
    filters: Vec<(ExprId, usize)>,
    /// The position in the path of the last part that made the selection a list.
    spread_at: Option<usize>,
    /// The lists that must have some length because an element is counted from their end.
    pub least_lengths: Vec<(Place<'a>, u32)>,
}

impl<'a> Selected<'a> {
    /// Returns each filter's test with the scope in which it is evaluated.
    pub fn filters(&self, scope: &Scope<'a>) -> Vec<(ExprId, Scope<'a>)> {
        let element = |length: usize| Place { base: self.place.base.clone(), path: self.place.path[..length].to_vec() };
        self.filters.iter().map(|&(test, length)| (test, scope.with_element(None, element(length)))).collect()
    }

    /// Narrows the selection to one element of the list that it spreads over last.
    fn only(&self, index: usize) -> Self {
        let mut place = self.place.clone();
        if let Some(position) = self.spread_at {
            place.path[position] = PathPart::Index(index as u32);
        }
        Self { place, filters: self.filters.clone(), spread_at: None, least_lengths: Vec::new() }
    }
}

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
        let is_known = scope.elements.is_empty() || !self.reads_element(id, scope);
        is_known.then(|| self.terms.evaluate(id, scope.bindings)).flatten()
    }

    fn reads_element(&self, id: ExprId, scope: &Scope) -> bool {
        let expr = &self.terms.program.exprs[id.index()];
        if let Expr::Select(Select { root: Root::Field(_, outer), .. }) = expr {
            return outer.is_none_or(|slot| bound_term(scope.bindings, slot).is_none());
        }
        expr.operands().into_iter().any(|operand| match operand {
            Operand::Expr(operand) => self.reads_element(operand, scope),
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
            Expr::Select(select) => {
                let Some(selected) = self.selected(select, scope) else { return Alternatives::impossible() };
                let absence = select.tolerance == Tolerance::Anything && accepts_null();
                let ways = if absence { ways_to_miss(&selected.place.path) } else { Vec::new() };
                let missing = ways.iter().map(|way| self.at_base(&selected.place, way));
                self.select(id, &selected, goal, scope).or(Alternatives::any(missing))
            }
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

    /// Returns `None` if the root of the selector has no value.
    pub fn selected(&self, select: &Select, scope: &Scope<'a>) -> Option<Selected<'a>> {
        let place = match &select.root {
            Root::Slot(slot) => scope.slot(*slot)?,
            Root::Computed(base) => scope.place(*base, &[]),
            Root::Field(name, outer) => {
                let in_element = || Some(scope.element(None)?.join(&[PathPart::Field(name.clone())]));
                outer.and_then(|slot| scope.slot(slot)).or_else(in_element)?
            }
        };
        let mut selected = Selected { place, filters: Vec::new(), spread_at: None, least_lengths: Vec::new() };
        for access in &select.path {
            let part = match access {
                Access::Field(name) | Access::Spread(name) => PathPart::Field(name.clone()),
                Access::Index(index) => PathPart::Index(*index),
                Access::FromEnd(position) => {
                    selected.least_lengths.push((selected.place.clone(), *position));
                    let index = |length: usize| PathPart::Index((length as u32).saturating_sub(*position));
                    self.length(&selected.place).map_or(PathPart::Every, index)
                }
                Access::Every | Access::Filter(_) => {
                    selected.spread_at = Some(selected.place.path.len());
                    PathPart::Every
                }
            };
            selected.place.path.push(part);
            if let Access::Filter(test) = access {
                selected.filters.push((*test, selected.place.path.len()));
            }
        }
        Some(selected)
    }

    /// Returns the present length of the list at a place, or of the first such list if there are several.
    fn length(&self, place: &Place) -> Option<usize> {
        let base = match &place.base {
            Base::Term(term) => self.terms.value(*term)?.clone(),
            Base::Expr(expr, scope) => self.value(*expr, scope)?,
        };
        let list = place.path.iter().try_fold(&base, |value, part| match part {
            PathPart::Field(name) => value.field(name),
            PathPart::Index(index) => value.as_list()?.get(*index as usize),
            PathPart::Every | PathPart::Length => value.as_list()?.first(),
        });
        Some(list?.as_list()?.len())
    }

    fn select(&self, id: ExprId, selected: &Selected<'a>, goal: ConstraintRef, scope: &Scope<'a>) -> Alternatives {
        let Some(spread_at) = selected.spread_at else {
            return self.place(&selected.place.join(goal.path), goal.predicate);
        };
        let source = Place { base: selected.place.base.clone(), path: selected.place.path[..spread_at].to_vec() };
        let length = self.length(&source).unwrap_or(0);
        let kept = |selected: &Selected<'a>, truth| {
            let tests = selected.filters(scope).into_iter().map(|(test, scope)| self.truth(test, truth, &scope));
            if truth { tests.fold(Alternatives::unconstrained(), Alternatives::and) } else { Alternatives::any(tests) }
        };
        let inside = |selected: &Selected<'a>, goal: ConstraintRef| {
            self.place(&selected.place.join(goal.path), goal.predicate).and(kept(selected, true))
        };
        match (goal.path, goal.predicate) {
            ([PathPart::Length], _) if selected.filters.is_empty() => {
                self.place(&source.join(goal.path), goal.predicate)
            }
            ([PathPart::Length], _) => {
                let present = self.value(id, scope).and_then(|list| Some(list.as_list()?.len())).unwrap_or(0);
                let Some(count) = self.counts(goal.predicate, present).next() else {
                    return Alternatives::impossible();
                };
                let keeping = |is_kept: &dyn Fn(usize) -> bool, indexes: std::ops::Range<usize>| {
                    let elements = indexes.take(MAX_ELEMENTS).map(|index| kept(&selected.only(index), is_kept(index)));
                    Alternatives::all_possible(elements)
                };
                let total = length.max(count);
                let resized = self.place(&source.join(goal.path), &Predicate::Equal((count as u64).into(), true));
                Alternatives::any([
                    if count == 0 { kept(selected, false) } else { Alternatives::impossible() },
                    keeping(&|index| index < count, 0..total),
                    keeping(&|_| true, length..length + count.saturating_sub(present)),
                    keeping(&|index| index >= total - count, 0..total),
                    if count == 0 { resized } else { resized.and(kept(selected, true)) },
                ])
            }
            ([], Predicate::Truthy(_)) => Alternatives::impossible(),
            ([], Predicate::Equal(other, true)) => {
                let Some(wanted) = other.as_list() else { return Alternatives::impossible() };
                let resized = self
                    .place(&source.join(&[PathPart::Length]), &Predicate::Equal((wanted.len() as u64).into(), true));
                let element = |(index, value): (usize, &Value)| {
                    inside(&selected.only(index), ConstraintRef::whole(&Predicate::Equal(value.clone(), true)))
                };
                wanted.iter().enumerate().map(element).fold(resized, Alternatives::and)
            }
            ([], Predicate::Equal(..)) => self.place(&source.join(&[PathPart::Length]), &at_least(length as u64 + 1)),
            ([], Predicate::Contains(value, true)) => {
                let equal = Predicate::Equal(value.clone(), true);
                Alternatives::any((0..=length).map(|index| inside(&selected.only(index), ConstraintRef::whole(&equal))))
            }
            ([], Predicate::Contains(value, false)) => {
                let different = self.place(&selected.place, &Predicate::Equal(value.clone(), false));
                different
                    .or(kept(selected, false))
                    .or(self.place(&source.join(&[PathPart::Length]), &Predicate::Truthy(false)))
            }
            ([PathPart::Index(index), ..], _) => {
                inside(&selected.only(*index as usize), goal.descend()).or(inside(selected, goal.descend()))
            }
            ([PathPart::Every, ..], _) => inside(selected, goal.descend()),
            _ => inside(selected, goal),
        }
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

/// Returns constraints under which a path leads nowhere, because a field is missing or a list is too short.
pub(super) fn ways_to_miss(path: &[PathPart]) -> Vec<Constraint> {
    let way = |depth: usize| match &path[depth] {
        PathPart::Field(_) => Some(Constraint { path: path[..=depth].to_vec(), predicate: Predicate::Absent }),
        PathPart::Index(index) => Some(Constraint {
            path: [&path[..depth], &[PathPart::Length]].concat(),
            predicate: Predicate::Compare(u64::from(*index).into(), Orderings::AT_MOST),
        }),
        PathPart::Every | PathPart::Length => None,
    };

    (0..path.len()).rev().filter_map(way).collect()
}
