//! Turns a goal for the result of an operator or a function into goals for its operands.
//!
//! A function without a rule here is inverted by trial: likely operands are put through the machine's own function.

use planc_vm::{Expr, ExprId, Function, Operand, Value};

use super::alternatives::Alternatives;
use super::invert::{Inverter, Scope, required_truth};
use crate::witness::values::{
    ConstraintRef, Orderings, PathPart, Predicate, as_f64, boundary_values, number, path_in_elements, prefixed,
};

/// The number of elements of a list that are tried as the one that decides `all` or `any`.
const MAX_DECIDING: usize = 6;
/// The number of successful trials that are proposed for one operand.
const MAX_TRIALS: usize = 3;
/// The number of terms that are searched for the replies that a union takes.
const MAX_UNION_TERMS: usize = 64;

impl<'a> Inverter<'a> {
    pub(super) fn function(
        &self,
        function: Function,
        operands: &[ExprId],
        goal: ConstraintRef,
        scope: &Scope<'a>,
    ) -> Alternatives {
        required_truth(goal)
            .and_then(|truth| self.boolean_function(function, operands, truth, scope))
            .or_else(|| self.data_function(function, operands, goal, scope))
            .unwrap_or_else(|| self.by_trial(function, operands, goal, scope))
    }

    /// Inverts a function that gives true or false. It returns `None` for any other function.
    fn boolean_function(
        &self,
        function: Function,
        operands: &[ExprId],
        truth: bool,
        scope: &Scope<'a>,
    ) -> Option<Alternatives> {
        use Function as F;
        let orderings = |when_true: Orderings| if truth { when_true } else { when_true.complement() };
        Some(match (function, operands) {
            (F::Not, &[value]) => self.truth(value, !truth, scope),
            (F::Equal, &[left, right]) => self.equal(left, right, truth, scope),
            (F::Less | F::LessOrEqual, &[left, right]) => {
                let allowed = orderings(if function == F::Less { Orderings::LESS } else { Orderings::AT_MOST });
                // A comparison with null is false.
                let nulls =
                    [left, right].into_iter().filter(|_| !truth).map(|id| self.is(id, Value::Null, true, scope));
                self.compare(left, right, allowed, scope).or(Alternatives::any(nulls))
            }
            (F::Contains, &[whole, part]) => self.contains(whole, part, truth, scope),
            (F::Matches, &[text, pattern]) => {
                let pattern = self.is(pattern, "needle".into(), true, scope);
                pattern.and(self.expr(text, &[], &Predicate::Contains("needle".into(), truth), scope))
            }
            (F::Holds, &[value]) if self.value(value, scope).is_none_or(|value| value.as_list().is_none()) => {
                self.truth(value, truth, scope).or(self.quantifier(F::All, value, truth, scope))
            }
            (F::All | F::Any | F::Holds, &[list]) => self.quantifier(function, list, truth, scope),
            _ => return None,
        })
    }

    fn quantifier(&self, function: Function, list: ExprId, truth: bool, scope: &Scope<'a>) -> Alternatives {
        let inside = |part, truth| self.expr(list, &[part], &Predicate::Truthy(truth), scope);
        let (every, empty) = (inside(PathPart::Every, truth), inside(PathPart::Length, false));
        if (function == Function::Any) != truth {
            return every.or(empty);
        }
        let length = self.value(list, scope).and_then(|list| Some(list.as_list()?.len())).unwrap_or(0);
        let deciding =
            (0..length.min(MAX_DECIDING)).chain([length]).map(|index| inside(PathPart::Index(index as u32), truth));
        Alternatives::any(deciding).or(every).or(empty)
    }

    pub(super) fn is(&self, id: ExprId, value: Value, truth: bool, scope: &Scope<'a>) -> Alternatives {
        self.expr(id, &[], &Predicate::Equal(value, truth), scope)
    }

    /// Returns the present value of an operand as a constraint can hold it, which is without annotations.
    fn plain(&self, id: ExprId, scope: &Scope) -> Option<Value> {
        let value = self.value(id, scope)?;
        Some(value.as_text().map_or_else(|| value.data().clone(), |text| text.clone().into()))
    }

    /// A constraint can only refer to a constant. So this method and the next two keep one operand at its present
    /// value and constrain the other against it, or else pin one operand to an arbitrary value.
    fn equal(&self, left: ExprId, right: ExprId, truth: bool, scope: &Scope<'a>) -> Alternatives {
        let against = |id, other| self.plain(other, scope).map(|value| self.is(id, value, truth, scope));
        let pivots = [Value::from("simulated"), 1.into(), true.into(), 0.into(), false.into(), Value::Null];
        let pinned = pivots
            .into_iter()
            .map(|pivot| self.is(left, pivot.clone(), true, scope).and(self.is(right, pivot, truth, scope)));
        let direct = Alternatives::any(against(left, right).into_iter().chain(against(right, left)));
        if self.both_vary(left, right) { direct.or(Alternatives::any(pinned)) } else { direct }
    }

    fn compare(&self, left: ExprId, right: ExprId, allowed: Orderings, scope: &Scope<'a>) -> Alternatives {
        let compares = |id, other: Value, allowed| self.expr(id, &[], &Predicate::Compare(other, allowed), scope);
        let against = |id, other, allowed| {
            Some(compares(id, self.plain(other, scope).filter(|other| !other.is_null())?, allowed))
        };
        let direct = against(left, right, allowed).into_iter().chain(against(right, left, allowed.swapped()));
        let pinned = [2, 1, 0, 5, 10].into_iter().filter(|_| self.both_vary(left, right)).map(|pivot: u64| {
            compares(left, pivot.into(), allowed).and(compares(right, pivot.into(), Orderings::EQUAL))
        });
        Alternatives::any(direct.chain(pinned))
    }

    fn contains(&self, whole: ExprId, part: ExprId, truth: bool, scope: &Scope<'a>) -> Alternatives {
        let whole_contains = |value: Value| self.expr(whole, &[], &Predicate::Contains(value, truth), scope);
        let by_part = self.plain(whole, scope).map(|whole| {
            let names: Option<Vec<Value>> = whole.as_record().map(|all| all.keys().cloned().map(Value::from).collect());
            let members = names.as_deref().or(whole.as_list()).unwrap_or(std::slice::from_ref(&whole));
            let excluded = || members.iter().map(|member| self.is(part, member.clone(), false, scope));
            match truth {
                true => Alternatives::any(members.iter().map(|member| self.is(part, member.clone(), true, scope))),
                false => excluded().fold(Alternatives::unconstrained(), Alternatives::and),
            }
        });
        let pinned = self.is(part, "needle".into(), true, scope).and(whole_contains("needle".into()));
        Alternatives::any(self.plain(part, scope).map(whole_contains).into_iter().chain(by_part)).or(pinned)
    }

    fn both_vary(&self, left: ExprId, right: ExprId) -> bool {
        [left, right].iter().all(|id| !matches!(self.terms.program.exprs[id.index()], Expr::Constant(_)))
    }

    /// Inverts a function whose result is made of parts of its operands. It returns `None` if it cannot tell which.
    fn data_function(
        &self,
        function: Function,
        operands: &[ExprId],
        goal: ConstraintRef,
        scope: &Scope<'a>,
    ) -> Option<Alternatives> {
        use Function as F;
        let ConstraintRef { path, predicate } = goal;
        let forward = |id, path: &[PathPart]| self.expr(id, path, predicate, scope);
        let reads_field =
            |names: &[&str]| path.iter().any(|part| matches!(part, PathPart::Field(name) if names.contains(&&**name)));
        let key = |id| PathPart::from_key(&self.value(id, scope)?);
        let length = |id| Some(self.value(id, scope)?.as_list().unwrap_or_default().len() as u32);
        Some(match (function, operands, path) {
            (F::Len, &[value], _) => forward(value, &[PathPart::Length]),
            (F::Get, &[value, name], _) => forward(value, &prefixed([key(name)?], path)),
            (F::Column | F::Overlay | F::Arguments, &[rows, _], [PathPart::Length]) => forward(rows, path),
            (F::Column, &[rows, name], [row @ (PathPart::Every | PathPart::Index(_)), rest @ ..]) => {
                forward(rows, &prefixed([row.clone(), key(name)?], rest))
            }
            (F::Column, &[rows, name], _) => forward(rows, &prefixed([PathPart::Every, key(name)?], path)),
            (F::Append | F::Add, &[first, second], [PathPart::Index(index), rest @ ..]) => {
                match index.checked_sub(length(first)?) {
                    Some(later) => forward(second, &prefixed([PathPart::Index(later)], rest)).or(forward(first, path)),
                    None => forward(first, path),
                }
            }
            (F::Append | F::Add, &[first, second], [PathPart::Every | PathPart::Field(_), ..]) => {
                Alternatives::all_possible([forward(first, path), forward(second, path)])
            }
            (F::Text | F::LowerBound | F::UpperBound, &[value], _) | (F::InheritFailure, &[value, _], _) => {
                forward(value, path)
            }
            (F::Number, &[text], []) => {
                let numbers = self.counts(predicate, 1).filter(|&number| number > 0).take(MAX_TRIALS);
                let written = numbers.map(|number| self.is(text, number.to_string().into(), true, scope));
                self.by_trial(function, operands, goal, scope).or(Alternatives::any(written))
            }
            (F::WithFile, &[value, _], _) if !reads_field(&["file"]) => forward(value, path),
            (F::Join | F::JoinCopies, &[_, parts], []) => {
                forward(parts, &[PathPart::Index(0)]).or(forward(parts, &[PathPart::Every]))
            }
            (F::Tally, &[votes, ..], [PathPart::Field(name), rest @ ..]) if &**name == "votes" => forward(votes, rest),
            (F::Tally, &[votes, accept, _], _) => {
                let (truth, mut path) =
                    (required_truth(goal.descend())?, path_in_elements(&self.value(accept, scope)?));
                let every = self.expr(votes, &path, &Predicate::Truthy(truth), scope);
                let singly = (0..length(votes)?).map(|index| {
                    path[0] = PathPart::Index(index);
                    self.expr(votes, &path, &Predicate::Truthy(truth), scope)
                });
                every.or(Alternatives::any(singly))
            }
            (F::Union, &[_, replies, ..], [PathPart::Length]) => self.union_length(replies, scope),
            (F::Union, &[found, replies, ..], [_, rest @ ..]) => {
                let in_replies = forward(replies, &prefixed([PathPart::Every, PathPart::Every], rest));
                Alternatives::all_possible([forward(found, path), in_replies])
            }
            (F::Rows, &[source], _) => {
                self.expr(source, &[], &Predicate::HasTodoBlock, scope).or(forward(source, path))
            }
            (F::Overlay, &[_, extras], _) if reads_field(&["pass", "output"]) => forward(extras, path),
            (F::Overlay, &[items, _], _) => forward(items, path),
            (
                F::Chunk,
                &[list, _],
                [PathPart::Every | PathPart::Index(_), PathPart::Every | PathPart::Index(_), rest @ ..],
            ) => forward(list, &prefixed([PathPart::Every], rest)),
            _ => return None,
        })
    }

    /// A union grows if its latest replies differ from all earlier ones, and stays as it is if they are empty.
    fn union_length(&self, replies: ExprId, scope: &Scope<'a>) -> Alternatives {
        let read = self.terms.program.exprs[replies.index()].operands();
        let bound = scope.bindings.iter().filter(|(slot, _)| read.contains(&Operand::Read(*slot)));
        let variables = self.terms.variables(bound.map(|(_, term)| *term), MAX_UNION_TERMS);
        let distinct = variables
            .into_iter()
            .map(|one| Alternatives::single(one, ConstraintRef::whole(&Predicate::Variant(one.0 + 1))));
        let distinct = Alternatives::all_possible(distinct);
        let lengths = |length: Predicate| self.expr(replies, &[PathPart::Every, PathPart::Length], &length, scope);
        let longer = (2..6)
            .map(|length: u64| distinct.clone().and(lengths(Predicate::Equal((length * (length - 1)).into(), true))));
        Alternatives::any(
            [distinct.clone().and(lengths(Predicate::Truthy(true))), lengths(Predicate::Truthy(false))]
                .into_iter()
                .chain(longer),
        )
    }

    /// Proposes values for one operand, or for two numbers together, with which the function satisfies the goal. Since
    /// many functions pass on what their operands are like, it then proposes the goal itself for each operand.
    fn by_trial(
        &self,
        function: Function,
        operands: &[ExprId],
        goal: ConstraintRef,
        scope: &Scope<'a>,
    ) -> Alternatives {
        let present: Vec<Value> = operands.iter().map(|id| self.plain(*id, scope).unwrap_or_default()).collect();
        let works = |changes: &[(usize, &Value)]| {
            let mut values = present.clone();
            changes.iter().for_each(|&(index, value)| values[index] = value.clone());
            function.apply(&values).is_ok_and(|result| goal.is_satisfied_by(&result, &self.terms.program.patterns))
        };
        let numbers = likely_numbers(goal, &present);
        let mut proposals = Vec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let others = likely_texts_and_lists(goal, &present, &numbers, &present[index]);
            let is_number = as_f64(&present[index]).is_some() || present[index].is_null();
            for values in if is_number { [&numbers, &others] } else { [&others, &numbers] } {
                let working = values.iter().filter(|value| works(&[(index, value)])).take(MAX_TRIALS);
                proposals.extend(working.map(|value| self.is(operand, value.clone(), true, scope)));
            }
        }
        if let &[left, right] = operands {
            let mut pairs: Vec<_> = numbers.iter().flat_map(|one| numbers.iter().map(move |two| (one, two))).collect();
            // Each number is most likely to be within its bounds if neither is large.
            let size = |value: &Value| {
                as_f64(value).map_or(0, |number| (number.abs() * 2.0) as u64 + u64::from(number.fract() != 0.0) * 1000)
            };
            pairs.sort_by_key(|(one, two)| size(one).max(size(two)));
            let working =
                pairs.into_iter().filter(|(one, two)| self.both_vary(left, right) && works(&[(0, one), (1, two)]));
            let both = |(one, two): (&Value, &Value)| {
                self.is(left, one.clone(), true, scope).and(self.is(right, two.clone(), true, scope))
            };
            proposals.extend(working.take(MAX_TRIALS).map(both));
        }
        let passed_on = operands.iter().flat_map(|&operand| {
            [goal.path.to_vec(), prefixed([PathPart::Every], goal.path)]
                .map(|path| self.expr(operand, &path, goal.predicate, scope))
        });
        Alternatives::any(proposals.into_iter().chain(passed_on))
    }
}

/// Returns the numbers that arithmetic with one of the operands turns into those near the goal, and some small ones.
fn likely_numbers(goal: ConstraintRef, operands: &[Value]) -> Vec<Value> {
    let targets: Vec<f64> = boundary_values(&[goal]).take(3).chain([0.0, 1.0]).collect();
    let mut numbers = Vec::new();
    for &target in &targets {
        for other in operands.iter().filter_map(as_f64) {
            numbers.extend([
                target - other,
                target + other,
                other - target,
                target * other,
                target / other,
                other / target,
            ]);
        }
        numbers.extend([target, target / 2.0, target.sqrt()]);
    }
    let whole = numbers.iter().flat_map(|one| [one.ceil(), one.floor()]).chain((0..=10).map(f64::from));
    let mut distinct = Vec::new();
    for value in whole.chain(numbers.iter().copied()).filter_map(number) {
        distinct.extend((!distinct.contains(&value)).then_some(value));
    }
    distinct
}

/// Returns texts and lists that are made of the goal's value, of the operands and of the likely numbers.
fn likely_texts_and_lists(goal: ConstraintRef, operands: &[Value], numbers: &[Value], own: &Value) -> Vec<Value> {
    const MAX_REPEATS: u64 = 200;
    let wanted = match goal.predicate {
        Predicate::Equal(value, _) | Predicate::Contains(value, _) | Predicate::Compare(value, _) => value.clone(),
        _ => "1".into(),
    };
    let texts: Vec<&str> = operands.iter().filter_map(Value::as_text).map(|text| &**text).collect();
    let mut counts: Vec<usize> = numbers
        .iter()
        .filter_map(Value::as_u64)
        .filter(|count| *count <= MAX_REPEATS)
        .map(|count| count as usize)
        .collect();
    counts.sort_unstable();
    let mut values = vec![wanted.clone(), "".into(), "None".into(), Value::from_iter([wanted.clone()])];
    if own.as_list().is_none() {
        let word = wanted.to_string();
        values.push(format!("{own}\n{word}").into());
        for text in texts.iter().filter(|text| text.len() < MAX_REPEATS as usize) {
            values.extend([word.strip_prefix(text), word.strip_suffix(text)].into_iter().flatten().map(Value::from));
            values.extend(counts.iter().map(|count| vec![&*word; *count].join(text).into()));
            values.extend(
                wanted.as_list().map(|parts| parts.iter().map(Value::to_string).collect::<Vec<_>>().join(text).into()),
            );
        }
        values.extend(counts.iter().map(|count| "a".repeat(*count).into()));
        return values;
    }
    let sample = own.as_list().and_then(<[_]>::first).cloned().unwrap_or_else(|| "a".into());
    values.extend(
        texts.iter().filter_map(|text| Some(wanted.as_text()?.split(text).map(Value::from).collect::<Value>())),
    );
    values.extend(numbers.iter().map(|number| Value::from_iter([number.clone()])));
    let distinct = |index: usize| {
        if sample.as_text().is_some() { format!("item {index}").into() } else { Value::from(index as u64) }
    };
    values.extend(counts.iter().flat_map(|&count| {
        [vec![sample.clone(); count].into_iter().collect(), (0..count).map(distinct).collect::<Value>()]
    }));
    values
}
