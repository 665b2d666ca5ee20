//! The parts of values that a goal can be about, and the scopes in which expressions name them.

use planc_vm::{ExprId, Slot};

use crate::witness::solver::terms::{TermId, bound_term};
use crate::witness::values::{Constraint, Orderings, PathPart, Predicate};

/// A part of the value of a term or an expression.
#[derive(Clone)]
pub struct Place<'a> {
    pub base: Base<'a>,
    pub path: Vec<PathPart>,
}

#[derive(Clone)]
pub enum Base<'a> {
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
pub struct Scope<'a> {
    pub bindings: &'a [(Slot, TermId)],
    /// The elements that the enclosing filters test and the enclosing loops of a template repeat for. Those of loops
    /// have a slot.
    pub(super) elements: Vec<(Option<Slot>, Place<'a>)>,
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

    pub(super) fn element(&self, slot: Option<Slot>) -> Option<&Place<'a>> {
        self.elements.iter().rfind(|(own, _)| *own == slot).map(|(_, place)| place)
    }

    pub(super) fn slot(&self, slot: Slot) -> Option<Place<'a>> {
        let bound = || Some(Place { base: Base::Term(bound_term(self.bindings, slot)?), path: Vec::new() });
        self.element(Some(slot)).cloned().or_else(bound)
    }
}

/// Returns constraints under which a path leads nowhere, because a field is missing or a list is too short.
pub fn ways_to_miss(path: &[PathPart]) -> Vec<Constraint> {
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
