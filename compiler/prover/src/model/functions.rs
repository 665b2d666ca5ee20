//! The machine's functions as terms. One whose result is not interpreted still has its nulls and errors modelled.

use planc_vm::{CommandField, ExprId, Function as F, Value, majority};

use super::expressions::Evaluator;
use crate::logic::{Formula, Kinds, Limited, Logic, Mark, Operator, Term, Test, Var};

/// Returns what [`F::Get`] gives for a constant key.
fn get(logic: &mut Logic<'_>, whole: Term, key: &Value) -> Limited<Term> {
    let part = match (key.as_text(), key.as_u64().and_then(|index| i64::try_from(index).ok())) {
        (Some(name), _) => logic.field(whole, name)?,
        (_, Some(index)) => logic.index(whole, index)?,
        _ => Term::MISSING,
    };
    let (has_failed, part) = (logic.is(whole, Kinds::FAILED)?, logic.or_null(part)?);
    logic.choice(has_failed, Term::FAILED, part)
}

/// Tests whether the element is a vote in favor. `accept` is the path of the field that says so.
pub(super) fn is_in_favor(logic: &mut Logic<'_>, accept: &Value) -> Limited<Formula> {
    let field =
        accept.as_list().unwrap_or_default().iter().try_fold(Term::ELEMENT, |vote, key| get(logic, vote, key))?;
    logic.truthy(field)
}

impl Evaluator<'_, '_> {
    pub(super) fn apply(
        &mut self,
        id: ExprId,
        function: F,
        operands: &[Term],
        succeeds: &mut Formula,
    ) -> Limited<Term> {
        let constant = |index: usize| self.logic.as_value(*operands.get(index)?);
        let (second, third) = (constant(1), constant(2));
        match (function, operands, second) {
            (F::Not | F::Holds | F::All | F::Any, [_], _)
            | (F::IsLowerBound | F::IsUpperBound | F::HasUpperBound | F::IsIncomplete, [_], _)
            | (F::Equal | F::Less | F::LessOrEqual | F::Contains, [_, _], _) => {
                let holds = self.predicate(function, operands, succeeds)?;
                self.logic.boolean(holds)
            }
            (F::Len, &[value], _) => {
                self.require_kinds(value, !(Kinds::BOOLEAN | Kinds::NUMBER), succeeds)?;
                self.logic.len(value)
            }
            (F::Failed, [], _) => Ok(Term::FAILED),
            (F::Passed, &[value], _) => {
                let (is_command, pass) =
                    (self.logic.is(value, Kinds::COMMAND)?, self.logic.field(value, CommandField::Pass.name())?);
                let (passes, is_intact) = (self.logic.truthy(pass)?, self.logic.is_not(value, Kinds::FAILED)?);
                let has_passed = self.logic.choose(is_command, passes, is_intact)?;
                self.logic.boolean(has_passed)
            }
            (F::InheritFailure, &[items, source], _) => {
                let (is_null, has_failure) =
                    (self.logic.is(items, Kinds::NULLISH)?, self.logic.is(source, Kinds::MARKED)?);
                let (has_failed, items) = (self.logic.and(is_null, has_failure)?, self.inherit_failure(items, source)?);
                self.logic.choice(has_failed, Term::FAILED, items)
            }
            (F::LowerBound | F::UpperBound, &[value], _) => {
                let annotation = if function == F::LowerBound { Value::LOWER_BOUND } else { Value::UPPER_BOUND };
                self.mark_as_bound(value, annotation)
            }
            (F::Get, &[whole, _], Some(key)) => get(self.logic, whole, &key),
            (F::Column, &[rows, _], Some(key)) => {
                self.require_kinds(rows, Kinds::LIST, succeeds)?;
                let value = get(self.logic, Term::ELEMENT, &key)?;
                self.logic.map(rows, Formula::TRUE, value)
            }
            (F::Append, &[first, second], _) => {
                self.require_kinds(first, Kinds::LIST, succeeds)?;
                self.require_kinds(second, Kinds::LIST, succeeds)?;
                self.logic.append(first, second)
            }
            (F::Tally, &[votes, _, _], Some(accept)) if third.is_some() => {
                self.require_kinds(votes, Kinds::LIST, succeeds)?;
                let (in_favor, voters) = (is_in_favor(self.logic, &accept)?, third.and_then(|voters| voters.as_u64()));
                let accepted = self.logic.count(votes, in_favor, majority(voters.unwrap_or(0)))?;
                let (accepted, votes) =
                    (self.logic.boolean(accepted)?, self.logic.map(votes, Formula::TRUE, Term::ELEMENT)?);
                self.logic.record([("accepted", accepted), ("votes", votes)])
            }
            (F::WithFile, &[value, file], _) => self.with_file(value, file),
            (F::Add, &[left, right], _) => self.add(left, right, succeeds),
            (F::Subtract | F::Multiply | F::Divide | F::Remainder, &[left, right], _) => {
                self.calculate(function, [left, right], succeeds)
            }
            (F::Sum | F::Round | F::Trim | F::Lower | F::Unique, [_], _)
            | (F::JoinWith | F::Split | F::Tail | F::Chunk, [_, _], _) => self.transform(function, operands, succeeds),
            (F::Text | F::Number | F::Rows, [_], _) => {
                self.logic.opaque(Operator::Function(function), operands.to_vec())
            }
            // Every function is named, so that rustc points here when one is added. A new one is sound in this arm.
            (F::Matches | F::Nth | F::Join | F::JoinCopies | F::Settled | F::Union | F::StillOpen, ..)
            | (F::Overlay | F::Ranked | F::Arguments | F::RejectList | F::Get | F::Column | F::Tally, ..) => {
                self.may_fail(id, succeeds)?;
                self.logic.opaque(Operator::Function(function), operands.to_vec())
            }
            // These have the wrong number of operands.
            (F::Not | F::Holds | F::All | F::Any | F::Equal | F::Less | F::LessOrEqual | F::Contains | F::Len, ..)
            | (
                F::Failed | F::Passed | F::InheritFailure | F::Append | F::WithFile | F::Text | F::Number | F::Rows,
                ..,
            )
            | (F::Add | F::Subtract | F::Multiply | F::Divide | F::Remainder | F::Sum | F::Round, ..)
            | (
                F::LowerBound | F::IsLowerBound | F::UpperBound | F::IsUpperBound | F::HasUpperBound | F::IsIncomplete,
                ..,
            )
            | (F::Trim | F::Lower | F::Unique | F::JoinWith | F::Split | F::Tail | F::Chunk, ..) => {
                *succeeds = Formula::FALSE;
                Ok(Term::NULL)
            }
        }
    }

    /// Requires a value to be null or to have one of these kinds.
    fn require_kinds(&mut self, value: Term, kinds: Kinds, succeeds: &mut Formula) -> Limited<()> {
        self.require(succeeds, |logic| logic.is(value, kinds | Kinds::NULLISH))
    }

    fn predicate(&mut self, function: F, operands: &[Term], succeeds: &mut Formula) -> Limited<Formula> {
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        match function {
            F::Not => {
                let holds = self.logic.truthy(first)?;
                self.logic.not(holds)
            }
            F::Equal => self.logic.equal(first, last),
            F::Less | F::LessOrEqual => {
                self.require(succeeds, |logic| {
                    let ways = [
                        logic.is(first, Kinds::NULLISH)?,
                        logic.is(last, Kinds::NULLISH)?,
                        logic.comparable(first, last)?,
                    ];
                    logic.any(ways)
                })?;
                if function == F::Less { self.logic.less(first, last) } else { self.logic.less_or_equal(first, last) }
            }
            F::Contains => self.contains(first, last, succeeds),
            F::IsLowerBound => self.logic.has_mark(first, Mark::LowerBound),
            F::IsUpperBound => self.logic.has_mark(first, Mark::UpperBound),
            F::HasUpperBound => {
                self.require_kinds(first, Kinds::LIST, succeeds)?;
                let is_bound = self.logic.has_mark(Term::ELEMENT, Mark::UpperBound)?;
                self.logic.count(first, is_bound, 1)
            }
            F::IsIncomplete => {
                let (has_mark, is_null) =
                    (self.logic.has_mark(first, Mark::Anywhere)?, self.logic.is(first, Kinds::NULLISH)?);
                self.logic.and_not(has_mark, is_null)
            }
            _ => self.quantify(function, first, succeeds),
        }
    }

    fn quantify(&mut self, function: F, list: Term, succeeds: &mut Formula) -> Limited<Formula> {
        let is_true = self.logic.truthy(Term::ELEMENT)?;
        if function == F::Holds {
            let (has_items, all) = (self.logic.has_items(list, 1)?, self.logic.every(list, is_true)?);
            let (as_list, otherwise) = (self.logic.and(has_items, all)?, self.logic.truthy(list)?);
            let is_list = self.logic.is(list, Kinds::LIST)?;
            return self.logic.choose(is_list, as_list, otherwise);
        }
        self.require_kinds(list, Kinds::LIST, succeeds)?;
        if function == F::Any {
            return self.logic.count(list, is_true, 1);
        }
        let (is_whole, all) = (self.logic.is(list, Kinds::WHOLE_LIST)?, self.logic.every(list, is_true)?);
        self.logic.and(is_whole, all)
    }

    fn contains(&mut self, whole: Term, part: Term, succeeds: &mut Formula) -> Limited<Formula> {
        self.require_kinds(whole, !(Kinds::BOOLEAN | Kinds::NUMBER), succeeds)?;
        let logic = &mut *self.logic;
        let opaque = |logic: &mut Logic<'_>| {
            let result = logic.opaque(Operator::Function(F::Contains), vec![whole, part])?;
            logic.truthy(result)
        };
        let (is_present, has_words) = (logic.is_not(part, Kinds::NULLISH)?, logic.test(whole, Test::Contains(part))?);
        let in_text = logic.and(is_present, has_words)?;
        // A count has an element of its own, so it cannot speak of that of a filter around it.
        let in_list = if !logic.term_vars(part).contains(&Var::ELEMENT) {
            let is_part = logic.equal(Term::ELEMENT, part)?;
            logic.count(whole, is_part, 1)?
        } else if let Some(members) = logic.as_value(whole).as_ref().and_then(Value::as_list) {
            members.iter().try_fold(Formula::FALSE, |any, member| {
                let member = logic.constant(member)?;
                let is_part = logic.equal(member, part)?;
                logic.or(any, is_part)
            })?
        } else {
            let (has_items, is_found) = (logic.has_items(whole, 1)?, opaque(logic)?);
            logic.and(has_items, is_found)?
        };
        let in_record = match logic.as_text(part).filter(|name| &**name != "file") {
            Some(name) => {
                let field = logic.field(whole, &name)?;
                logic.is_not(field, Kinds::MISSING)?
            }
            None => opaque(logic)?,
        };
        let (has_text, is_record) = (logic.is(whole, Kinds::TEXTUAL)?, logic.is(whole, Kinds::RECORD)?);
        let in_container = logic.choose(is_record, in_record, in_list)?;
        logic.choose(has_text, in_text, in_container)
    }

    fn mark_as_bound(&mut self, value: Term, annotation: &'static str) -> Limited<Term> {
        // A list that is already partial keeps the marks that it has.
        let (is_whole, partial) = (self.logic.is(value, Kinds::WHOLE_LIST)?, self.logic.partial(value)?);
        let marked = self.logic.choice(is_whole, partial, value)?;
        let (is_null, marked) =
            (self.logic.is(value, Kinds::NULLISH)?, self.logic.annotated(marked, annotation, Term::TRUE)?);
        self.logic.choice(is_null, Term::FAILED, marked)
    }

    /// The machine also drops the marks and the text of a value here, which a reply never has.
    fn with_file(&mut self, value: Term, file: Term) -> Limited<Term> {
        let is_plain = self.logic.is(value, Kinds::JSON)?;
        let (saved, other) = (
            self.logic.annotated(value, "file", file)?,
            self.logic.opaque(Operator::Function(F::WithFile), vec![value, file])?,
        );
        self.logic.choice(is_plain, saved, other)
    }

    fn both_are(&mut self, operands: [Term; 2], kinds: Kinds) -> Limited<Formula> {
        let (left, right) = (self.logic.is(operands[0], kinds)?, self.logic.is(operands[1], kinds)?);
        self.logic.and(left, right)
    }

    fn add(&mut self, left: Term, right: Term, succeeds: &mut Formula) -> Limited<Term> {
        let mut are = |kinds| self.both_are([left, right], kinds | Kinds::NULLISH);
        let (are_numbers, are_texts, are_lists) = (are(Kinds::NUMBER)?, are(Kinds::TEXTUAL)?, are(Kinds::LIST)?);
        self.require(succeeds, |logic| logic.any([are_numbers, are_texts, are_lists]))?;
        let sum = self.calculate(F::Add, [left, right], &mut Formula::from(true))?;
        let texts = [left, right].into_iter().map(|side| self.logic.opaque(Operator::Function(F::Text), vec![side]));
        let texts = texts.collect::<Limited<_>>()?;
        let (text, list) = (self.logic.opaque(Operator::Concat, texts)?, self.logic.append(left, right)?);
        let list = [left, right].into_iter().try_fold(list, |list, source| self.inherit_failure(list, source))?;
        let joined = self.logic.choice(are_texts, text, list)?;
        self.logic.choice(are_numbers, sum, joined)
    }

    fn calculate(&mut self, function: F, operands: [Term; 2], succeeds: &mut Formula) -> Limited<Term> {
        let (are_present, none_failed) =
            (self.both_are(operands, !Kinds::NULLISH)?, self.both_are(operands, !Kinds::FAILED)?);
        let are_numbers = self.both_are(operands, Kinds::NUMBER)?;
        self.require(succeeds, |logic| {
            let can_divide =
                if matches!(function, F::Divide | F::Remainder) { logic.truthy(operands[1])? } else { Formula::TRUE };
            let is_defined = logic.and(are_numbers, can_divide)?;
            logic.implies(are_present, is_defined)
        })?;
        let result = self.logic.opaque(Operator::Function(function), operands.to_vec())?;
        let null = self.logic.choice(none_failed, Term::NULL, Term::FAILED)?;
        self.logic.choice(are_present, result, null)
    }

    /// Applies one of the functions that give null if their first operand is null.
    fn transform(&mut self, function: F, operands: &[Term], succeeds: &mut Formula) -> Limited<Term> {
        let (value, option) = (operands[0], operands[operands.len() - 1]);
        let is_null = self.logic.is(value, Kinds::NULLISH)?;
        self.require(succeeds, |logic| {
            let kinds = match function {
                F::Round => Kinds::NUMBER,
                F::Trim | F::Lower | F::Split | F::Tail => Kinds::TEXTUAL,
                _ => Kinds::LIST,
            };
            let more = match function {
                F::Sum => {
                    let is_number = logic.is(Term::ELEMENT, Kinds::NUMBER | Kinds::NULLISH)?;
                    [logic.every(value, is_number)?, Formula::TRUE]
                }
                F::JoinWith => [logic.is(option, Kinds::TEXTUAL | Kinds::NULLISH)?, Formula::TRUE],
                F::Split => [logic.is(option, Kinds::TEXTUAL)?, logic.test(option, Test::Size(1))?],
                F::Tail | F::Chunk => {
                    let least = logic.scalar(u64::from(function == F::Chunk));
                    [logic.test(option, Test::Whole)?, logic.less_or_equal(least, option)?]
                }
                _ => [Formula::TRUE; 2],
            };
            let has_kind = logic.is(value, kinds)?;
            let is_defined = logic.all([has_kind, more[0], more[1]])?;
            logic.or(is_null, is_defined)
        })?;
        let (null, result) =
            (self.as_null(value)?, self.logic.opaque(Operator::Function(function), operands.to_vec())?);
        self.logic.choice(is_null, null, result)
    }
}
