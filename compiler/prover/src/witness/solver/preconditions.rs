//! Finds what an expression assumes about the values that it reads, such as that a field exists or is a list.

use planc_vm::{Expr, ExprId, Function, Operand, Root, Select, Span, Tolerance, Value};

use super::alternatives::Alternatives;
use super::invert::{Inverter, Place, Scope, at_least, ways_to_miss};
use crate::witness::values::{Constraint, Orderings, PathPart, Predicate, path_in_elements};

/// Something that an expression expects of a value.
pub(super) struct Precondition<'a> {
    /// The selector or the function that expects it.
    pub expr: ExprId,
    pub place: Place<'a>,
    pub predicate: Predicate,
    /// Whether evaluation can fail without it. Otherwise the plan only has less to work with.
    pub is_required: bool,
}

impl<'a> Inverter<'a> {
    /// Returns the preconditions of the parts of an expression that are evaluated with the present values.
    pub(super) fn preconditions(&self, id: ExprId, scope: &Scope<'a>) -> Vec<Precondition<'a>> {
        let mut found = Vec::new();
        self.collect(id, scope, &mut found);
        found
    }

    /// Returns the ways to keep an expression from failing.
    pub(super) fn repairs(&self, id: ExprId, scope: &Scope<'a>) -> Alternatives {
        let required = self.preconditions(id, scope).into_iter().filter(|one| one.is_required);
        Alternatives::all_possible(required.map(|one| self.place(&one.place, &one.predicate)))
    }

    /// Returns the ways to make an expression fail.
    pub(super) fn errors(&self, id: ExprId, scope: &Scope<'a>) -> impl Iterator<Item = Alternatives> {
        self.preconditions(id, scope).into_iter().flat_map(|one| self.violations(&one))
    }

    /// Returns the ways to violate a required precondition, through a missing field, a list that is too short, or a
    /// value of another type.
    pub(super) fn violations(&self, precondition: &Precondition<'a>) -> Vec<Alternatives> {
        let Precondition { place, predicate, is_required: true, .. } = precondition else { return Vec::new() };
        let at = |depth: usize, predicate| Constraint { path: place.path[..depth].to_vec(), predicate };
        let scalars = |depth| {
            [Value::Null, "text".into(), 1.into(), true.into()].map(|value| at(depth, Predicate::Equal(value, true)))
        };
        let end = place.path.len();
        let mut ways = ways_to_miss(&place.path);
        match predicate {
            Predicate::Compare(_, Orderings::ANY) => ways.extend(scalars(end)),
            Predicate::Compare(bound, allowed) => {
                ways.push(at(end, Predicate::Compare(bound.clone(), allowed.complement())))
            }
            Predicate::Equal(value, wanted) => ways.push(at(end, Predicate::Equal(value.clone(), !wanted))),
            _ => {}
        }
        ways.extend((0..end).flat_map(scalars));
        ways.iter().map(|way| self.at_base(place, way)).collect()
    }

    /// Returns the span that the machine reports if this expression fails, unless that is the instruction's.
    pub(super) fn error_span(&self, id: ExprId) -> Option<Span> {
        match &self.terms.program.exprs[id.index()] {
            Expr::Select(select) => Some(select.span),
            _ => self.terms.program.expr_spans.get(&id).copied(),
        }
    }

    fn collect(&self, id: ExprId, scope: &Scope<'a>, found: &mut Vec<Precondition<'a>>) {
        let expr = &self.terms.program.exprs[id.index()];
        let operands: Vec<ExprId> = match *expr {
            Expr::Select(ref select) => return self.collect_select(id, select, scope, found),
            Expr::Try(_) => return,
            Expr::If(test, then, otherwise) => match self.value(test, scope) {
                Some(value) => vec![test, if value.is_true() { then } else { otherwise }],
                None => vec![test, then, otherwise],
            },
            Expr::Repeat { list, element, body, .. } => {
                let place = scope.place(list, &[PathPart::Index(0)]);
                found.push(Precondition { expr: id, place, predicate: Predicate::Present, is_required: true });
                self.collect(body, &scope.with_element(Some(element), scope.place(list, &[PathPart::Every])), found);
                vec![list]
            }
            _ => expr
                .operands()
                .into_iter()
                .filter_map(|one| if let Operand::Expr(id) = one { Some(id) } else { None })
                .collect(),
        };
        operands.iter().for_each(|operand| self.collect(*operand, scope, found));
        if let Expr::Apply(function, operands) = expr {
            let expected = self.expectations(*function, operands, scope).into_iter();
            let is_required = !matches!(function, Function::Rows | Function::Tally | Function::Union);
            found.extend(expected.map(|(place, predicate)| Precondition { expr: id, place, predicate, is_required }));
        }
    }

    fn collect_select(&self, id: ExprId, select: &Select, scope: &Scope<'a>, found: &mut Vec<Precondition<'a>>) {
        if let Root::Computed(base) = select.root {
            self.collect(base, scope, found);
        }
        let Some(selected) = self.selected(select, scope).filter(|selected| !selected.place.path.is_empty()) else {
            return;
        };
        for (test, scope) in selected.filters(scope) {
            self.collect(test, &scope, found);
        }
        let lengths = selected.least_lengths.iter();
        let lengths = lengths.map(|(list, length)| (list.join(&[PathPart::Length]), at_least((*length).into())));
        let is_required = select.tolerance != Tolerance::Anything;
        let expected = lengths.chain([(selected.place.clone(), Predicate::Present)]);
        found.extend(expected.map(|(place, predicate)| Precondition { expr: id, place, predicate, is_required }));
    }

    /// Returns what a function expects of its operands.
    fn expectations(&self, function: Function, operands: &[ExprId], scope: &Scope<'a>) -> Vec<(Place<'a>, Predicate)> {
        use Function as F;
        let present = |id, path: &[PathPart]| (scope.place(id, path), Predicate::Present);
        let like = |id, path: &[PathPart], example: Value| {
            (scope.place(id, path), Predicate::Compare(example, Orderings::ANY))
        };
        let is_list = |id| self.value(id, scope).is_some_and(|value| value.as_list().is_some());
        let list = |id| present(id, &[if is_list(id) { PathPart::Length } else { PathPart::Index(0) }]);
        let keys = |id| self.value(id, scope).unwrap_or_default();
        match (function, operands) {
            (F::Len, &[value]) | (F::Contains, &[value, _]) => vec![present(value, &[PathPart::Length])],
            (F::All | F::Any | F::Unique | F::JoinWith | F::Arguments, &[items, ..]) => vec![list(items)],
            (F::Add, &[left, right]) if is_list(left) || is_list(right) => vec![list(left), list(right)],
            (F::Less | F::LessOrEqual | F::Add, &[left, right]) => {
                let constant = |id: &ExprId| matches!(self.terms.program.exprs[id.index()], Expr::Constant(_));
                let given = operands.iter().find(|id| constant(id)).and_then(|id| self.value(*id, scope));
                let example = given.unwrap_or(0.into());
                vec![like(left, &[], example.clone()), like(right, &[], example)]
            }
            (F::Divide | F::Remainder, &[left, right]) => {
                let divisor = (scope.place(right, &[]), Predicate::Equal(0.into(), false));
                vec![like(left, &[], 0.into()), like(right, &[], 0.into()), divisor]
            }
            (F::Subtract | F::Multiply | F::Round, _) => operands.iter().map(|id| like(*id, &[], 0.into())).collect(),
            (F::Sum, &[items]) => vec![list(items), like(items, &[PathPart::Every], 0.into())],
            (F::Chunk, &[items, size]) => vec![list(items), (scope.place(size, &[]), at_least(1))],
            (F::Tail, &[_, lines]) => vec![(scope.place(lines, &[]), at_least(0))],
            (F::Rows, &[source]) => vec![(scope.place(source, &[]), Predicate::HasTodoBlock)],
            (F::Tally, &[votes, accept, _]) => {
                vec![(scope.place(votes, &path_in_elements(&keys(accept))), Predicate::Truthy(true))]
            }
            (F::Union, &[_, replies, key, _]) => keys(key)
                .as_list()
                .unwrap_or_default()
                .iter()
                .map(|keys| present(replies, &path_in_elements(keys)))
                .collect(),
            _ => Vec::new(),
        }
    }
}
