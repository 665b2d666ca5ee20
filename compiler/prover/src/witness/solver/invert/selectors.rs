//! Turns a goal for the value of a selector into goals for the places that it reads.

use planc_vm::{Access, ExprId, Root, Select, Tolerance, Value};

use super::places::{Base, Place, Scope, ways_to_miss};
use super::{Inverter, MAX_ELEMENTS, at_least};
use crate::witness::solver::alternatives::Alternatives;
use crate::witness::values::{ConstraintRef, PathPart, Predicate};

/// What a selector reads.
pub struct Selected<'a> {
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

impl<'a> Inverter<'a> {
    pub(super) fn selector(&self, id: ExprId, select: &Select, goal: ConstraintRef, scope: &Scope<'a>) -> Alternatives {
        let Some(selected) = self.selected(select, scope) else { return Alternatives::impossible() };
        let may_be_absent =
            select.tolerance == Tolerance::Anything && goal.is_satisfied_by(&Value::Null, &self.terms.program.patterns);
        let ways = if may_be_absent { ways_to_miss(&selected.place.path) } else { Vec::new() };
        let missing = ways.iter().map(|way| self.at_base(&selected.place, way));
        self.selection(id, &selected, goal, scope).or(Alternatives::any(missing))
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

    fn selection(&self, id: ExprId, selected: &Selected<'a>, goal: ConstraintRef, scope: &Scope<'a>) -> Alternatives {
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
