//! Turns a constraint on the result of an operator or a function into constraints on its operands.

use planc_vm::{Expr, ExprId, Function, PatternId, Value};

use super::alternatives::Alternatives;
use super::constraint::{ConstraintRef, Orderings, PathPart, Predicate, path_in_elements, prefixed};
use super::tracer::{Context, Tracer};

/// The largest number of captures that is tried when a condition counts them.
const MAX_CAPTURES: u64 = 1000;

impl Tracer<'_> {
    pub(super) fn conditional(
        &self,
        test: ExprId,
        [then, otherwise]: [ExprId; 2],
        path: &[PathPart],
        predicate: &Predicate,
        cx: Context,
    ) -> Alternatives {
        // The compiler substitutes an empty list for a skipped step. No reply of that step can influence this branch.
        if matches!(&self.program.exprs[then.index()], Expr::Constant(Value::List(_))) {
            return self.expr(otherwise, path, predicate, cx);
        }
        let branch = |truth, value| {
            self.expr(test, &[], &Predicate::Truthy(truth), cx).and(self.expr(value, path, predicate, cx))
        };
        branch(true, then).or(branch(false, otherwise))
    }

    pub(super) fn matches(
        &self,
        text: ExprId,
        pattern: PatternId,
        path: &[PathPart],
        predicate: &Predicate,
        cx: Context,
    ) -> Alternatives {
        match required_truth(path, predicate) {
            Some(truth) => self.expr(text, &[], &Predicate::Matches(pattern, truth), cx),
            None => Alternatives::unconstrained(),
        }
    }

    pub(super) fn captures(
        &self,
        text: ExprId,
        pattern: PatternId,
        path: &[PathPart],
        predicate: &Predicate,
        cx: Context,
    ) -> Alternatives {
        let is_counted = path == [PathPart::Length] && *predicate != Predicate::Present;
        let is_accepted = |count: &u64| predicate.holds(&(*count).into(), &self.program.patterns);
        let fewest = if is_counted { (0..MAX_CAPTURES).find(is_accepted) } else { None };
        match fewest.unwrap_or(1) {
            0 => self.expr(text, &[], &Predicate::Matches(pattern, false), cx),
            count => self.expr(text, &[], &Predicate::MinCaptures(pattern, count as usize), cx),
        }
    }

    pub(super) fn apply(
        &self,
        function: Function,
        operands: &[ExprId],
        path: &[PathPart],
        predicate: &Predicate,
        cx: Context,
    ) -> Alternatives {
        required_truth(path, predicate)
            .and_then(|truth| self.boolean_function(function, operands, truth, cx))
            .or_else(|| self.data_function(function, operands, path, predicate, cx))
            .unwrap_or_else(Alternatives::unconstrained)
    }

    /// Traces a function that returns true or false. It returns `None` for any other function.
    fn boolean_function(
        &self,
        function: Function,
        operands: &[ExprId],
        truth: bool,
        cx: Context,
    ) -> Option<Alternatives> {
        use Function as F;
        let orderings = |when_true: Orderings| if truth { when_true } else { when_true.complement() };
        Some(match (function, operands) {
            (F::Not, &[value]) => self.expr(value, &[], &Predicate::Truthy(!truth), cx),
            (F::Equal, &[left, right]) => self.equal(left, right, truth, cx),
            (F::Less, &[left, right]) => self.compare(left, right, orderings(Orderings::LESS), cx),
            (F::LessOrEqual, &[left, right]) => self.compare(left, right, orderings(Orderings::AT_MOST), cx),
            (F::Contains, &[whole, part]) => self.contains(whole, part, truth, cx),
            // This tests that a list has lost no failed step, which no value of a reply can change.
            (F::All, &[list]) if matches!(self.program.exprs[list.index()], Expr::Apply(F::InheritFailure, _)) => {
                if truth {
                    Alternatives::unconstrained()
                } else {
                    Alternatives::impossible()
                }
            }
            (F::All | F::Any | F::Holds, &[list]) => {
                let first = self.expr(list, &[PathPart::Index(0)], &Predicate::Truthy(truth), cx);
                self.expr(list, &[PathPart::Every], &Predicate::Truthy(truth), cx).or(first)
            }
            _ => return None,
        })
    }

    /// A constraint can only refer to a constant. When neither operand is constant, this method and the next two pin
    /// one operand to an arbitrary constant and constrain the other against it.
    fn equal(&self, left: ExprId, right: ExprId, truth: bool, cx: Context) -> Alternatives {
        let equals = |id, value: Value, truth| self.expr(id, &[], &Predicate::Equal(value, truth), cx);
        let against = |id, other| self.constant(other, cx).map(|value| equals(id, value, truth));
        against(left, right).into_iter().chain(against(right, left)).reduce(Alternatives::or).unwrap_or_else(|| {
            let pivots = [Value::from("simulated"), 1.into(), true.into()];
            let pinned = pivots.map(|pivot| equals(left, pivot.clone(), true).and(equals(right, pivot, truth)));
            pinned.into_iter().fold(Alternatives::unconstrained(), Alternatives::or)
        })
    }

    fn compare(&self, left: ExprId, right: ExprId, allowed: Orderings, cx: Context) -> Alternatives {
        let compares = |id, other: Value, allowed| self.expr(id, &[], &Predicate::Compare(other, allowed), cx);
        let against = |id, other, allowed| self.constant(other, cx).map(|other| compares(id, other, allowed));
        let with_constant = against(left, right, allowed).into_iter().chain(against(right, left, allowed.swapped()));
        with_constant.reduce(Alternatives::or).unwrap_or_else(|| {
            let pinned =
                |pivot: u64| compares(left, pivot.into(), allowed).and(compares(right, pivot.into(), Orderings::EQUAL));
            pinned(2).or(pinned(1)).or(pinned(0))
        })
    }

    fn contains(&self, whole: ExprId, part: ExprId, truth: bool, cx: Context) -> Alternatives {
        let whole_contains = |value: Value| self.expr(whole, &[], &Predicate::Contains(value, truth), cx);
        let part_equals = |value: &Value, truth| self.expr(part, &[], &Predicate::Equal(value.clone(), truth), cx);
        match (self.constant(whole, cx), self.constant(part, cx)) {
            (_, Some(part)) => whole_contains(part),
            (Some(whole), _) => {
                let elements = whole.as_list().unwrap_or(std::slice::from_ref(&whole));
                let combine = if truth { Alternatives::or } else { Alternatives::and };
                let combined = elements.iter().map(|element| part_equals(element, truth)).reduce(combine);
                combined.unwrap_or_else(Alternatives::unconstrained)
            }
            _ => whole_contains("needle".into()).and(part_equals(&"needle".into(), true)),
        }
    }

    /// Traces a function whose result is made of parts of its operands. It returns `None` if it cannot tell which.
    fn data_function(
        &self,
        function: Function,
        operands: &[ExprId],
        path: &[PathPart],
        predicate: &Predicate,
        cx: Context,
    ) -> Option<Alternatives> {
        use Function as F;
        let forward = |id, path: &[PathPart]| self.expr(id, path, predicate, cx);
        let reads_field =
            |names: &[&str]| path.iter().any(|part| matches!(part, PathPart::Field(name) if names.contains(&&**name)));
        let key = |id| PathPart::from_key(&self.constant(id, cx)?);
        let in_element = if let [PathPart::Every | PathPart::Index(_), rest @ ..] = path { rest } else { path };
        Some(match (function, operands) {
            (F::Failed, [])
                if !ConstraintRef { path, predicate }.is_satisfied_by(&Value::Null, &self.program.patterns) =>
            {
                Alternatives::impossible()
            }
            (F::Len, &[value]) => forward(value, &[PathPart::Length]),
            (F::Get, &[value, name]) => forward(value, &prefixed([key(name)?], path)),
            (F::Column | F::Overlay, &[rows, _]) if path == [PathPart::Length] => forward(rows, path),
            (F::Column, &[rows, name]) => forward(rows, &prefixed([PathPart::Every, key(name)?], in_element)),
            (F::Append, &[first, second]) => Alternatives::all_possible([forward(first, path), forward(second, path)]),
            (F::Text, &[value]) | (F::InheritFailure, &[value, _]) => forward(value, path),
            (F::WithFile, &[value, _]) if !reads_field(&["file"]) => forward(value, path),
            // The only text that is converted is the answer to a pick, which is a number or `None`.
            (F::Number, &[text]) => {
                self.expr(text, &[], &Predicate::Equal("None".into(), !required_truth(path, predicate)?), cx)
            }
            (F::Join | F::JoinCopies, &[_, parts]) if path.is_empty() => forward(parts, &[PathPart::Every]),
            (F::Tally, &[votes, accept, _]) => match path.split_first()? {
                (PathPart::Field(name), rest) if &**name == "votes" => forward(votes, rest),
                _ => forward(votes, &path_in_elements(&self.constant(accept, cx)?)),
            },
            (F::Union, &[_, replies, ..]) => forward(replies, &prefixed([PathPart::Every], path)),
            (F::Rows, &[source]) => self.expr(source, &[], &Predicate::HasTodoBlock, cx),
            (F::StillOpen, &[_, reply]) if *predicate == Predicate::Truthy(true) => {
                self.expr(reply, &[], &Predicate::CompletesNoTodo, cx)
            }
            (F::Overlay, &[_, extras]) if reads_field(&["pass", "output"]) => forward(extras, path),
            (F::Overlay, &[items, _]) => forward(items, path),
            _ => return None,
        })
    }
}

/// Returns the result that a constraint requires of a Boolean expression, if it requires one.
fn required_truth(path: &[PathPart], predicate: &Predicate) -> Option<bool> {
    match predicate {
        _ if path.iter().any(|part| *part != PathPart::Every) => None,
        Predicate::Truthy(truth) => Some(*truth),
        Predicate::Equal(Value::Bool(value), equal) => Some(value == equal),
        _ => None,
    }
}
