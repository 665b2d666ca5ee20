//! The functions of expressions. Each one charges fuel in proportion to the data that it reads or builds.

use std::cmp::Ordering;
use std::sync::Arc;

use super::arithmetic::{self, Operation, calculate};
use super::operand::{as_count, as_list, as_text};
use super::text::{self, to_text};
use super::{bounds, gather, lists, votes};
use crate::fuel::Fuel;
use crate::pattern::PatternCache;
use crate::{Annotated, CommandField, EvalError, Fields, Function, Value};

impl Function {
    /// Applies the function outside a run, with the same result and the same limits as inside one.
    pub fn apply(self, operands: &[Value]) -> Result<Value, EvalError> {
        apply(self, operands, &Fuel::full(), &PatternCache::default(), false)
    }
}

pub(super) fn apply(
    function: Function,
    operands: &[Value],
    fuel: &Fuel,
    patterns: &PatternCache,
    has_folders: bool,
) -> Result<Value, EvalError> {
    use Function as F;
    // These convert an operand and pay for one pass over it: its text, its elements, or all that it contains.
    let text = |value| to_text(value, fuel).and_then(|text| fuel.charge_text(&text).map(|()| text));
    let list = |value| as_list(value).and_then(|items| fuel.charge(items.len()).map(|()| items));
    let deep_list = |value| fuel.charge_value(value).and_then(|()| as_list(value));
    let only_text = |value| as_text(value).and_then(|text| fuel.charge_text(text).map(|()| text));
    Ok(match (function, operands) {
        (F::Not, [value]) => (!value.is_true()).into(),
        (F::Equal, [left, right]) => equal(left, right, fuel)?.into(),
        (F::Less, [left, right]) => compare(left, right, fuel)?.is_some_and(Ordering::is_lt).into(),
        (F::LessOrEqual, [left, right]) => compare(left, right, fuel)?.is_some_and(Ordering::is_le).into(),
        (F::Contains, [whole, part]) => contains(whole, part, fuel)?.into(),
        (F::Matches, [value, pattern]) => {
            patterns.get(to_text(pattern, fuel)?, fuel)?.is_match(&to_text(value, fuel)?, fuel)?.into()
        }
        (F::Len, [value]) => (len(value, fuel)? as u64).into(),
        (F::All | F::Any, [value]) if value.is_null() => false.into(),
        (F::All, [items]) => (list(items)?.iter().all(Value::is_true) && !items.has_failure()).into(),
        (F::Any, [items]) => list(items)?.iter().any(Value::is_true).into(),
        (F::Holds, [value]) => match value.as_list() {
            Some(members) => (!members.is_empty() && list(value)?.iter().all(Value::is_true)).into(),
            None => value.is_true().into(),
        },
        (F::Failed, []) => Value::failed(),
        (F::Passed, [value]) => has_passed(value).into(),
        (F::InheritFailure, [null, source]) if null.is_null() && source.has_failure() => Value::failed(),
        (F::InheritFailure, [items, source]) => lists::inherit_failure(items.clone(), source),
        (F::Get, [value, key]) => value.get(key),
        (F::Column, [rows, key]) => list(rows)?.iter().map(|row| row.get(key)).collect(),
        (F::Nth, [items, position]) => nth(as_list(items)?, position),
        (F::Append, [first, second]) => list(first)?.iter().chain(list(second)?).cloned().collect(),
        (F::Text, [value]) => to_text(value, fuel)?.into(),
        (F::Number, [value]) => text(value)?.parse::<u64>().ok().into(),
        (F::Join, [labels, parts]) => {
            gather::join(deep_list(labels)?.iter().map(Value::to_string), list(parts)?, fuel)?
        }
        (F::JoinCopies, [name, parts]) => {
            gather::join((1..).map(|copy| format!("{name} #{copy}")), list(parts)?, fuel)?
        }
        (F::Tally, [votes, accept, voters]) => votes::tally(list(votes)?, list(accept)?, voters),
        (F::Settled, [votes, accept, voters]) => votes::is_settled(list(votes)?, list(accept)?, voters).into(),
        (F::Union, [found, replies, key, keeps_keyless]) => {
            gather::union(deep_list(found)?, deep_list(replies)?, list(key)?, keeps_keyless.is_true())
        }
        (F::Rows, [from]) => fuel.charge_value(from).map(|()| gather::rows(from))?,
        (F::StillOpen, [rows, claims]) => {
            fuel.charge_value(claims)?;
            gather::still_open(list(rows)?, claims)
        }
        (F::WithFile, [value, file]) => {
            annotated(value, Fields::from([("file".into(), file.as_text().cloned().into())]))
        }
        (F::Overlay, [items, extras]) => deep_list(items)?.iter().zip(deep_list(extras)?).map(overlay).collect(),
        (F::Ranked, [items, trees, ranking]) => {
            fuel.charge_value(ranking)?;
            gather::ranked(list(items)?, list(trees)?, ranking)
        }
        (F::Add, [left, right]) => add(left, right, fuel, has_folders)?,
        (F::Subtract, [left, right]) => calculate(Operation::Subtract, left, right)?,
        (F::Multiply, [left, right]) => calculate(Operation::Multiply, left, right)?,
        (F::Divide, [left, right]) => calculate(Operation::Divide, left, right)?,
        (F::Remainder, [left, right]) => calculate(Operation::Remainder, left, right)?,
        (F::Sum | F::Round | F::Trim | F::Lower | F::Unique, [null])
        | (F::JoinWith | F::Split | F::Tail | F::Chunk, [null, _])
            if null.is_null() =>
        {
            null.clone()
        }
        (F::Sum, [items]) => arithmetic::sum(list(items)?)?,
        (F::Round, [value]) => arithmetic::round(value)?,
        (F::JoinWith, [items, separator]) => text::join(list(items)?, as_text(separator)?, fuel, has_folders)?,
        (F::Split, [value, separator]) => text::split(only_text(value)?, only_text(separator)?, fuel)?,
        (F::Trim, [value]) => only_text(value)?.trim().into(),
        (F::Lower, [value]) => text::lower(only_text(value)?, fuel)?,
        (F::Tail, [value, lines]) => text::tail(only_text(value)?, as_count(lines, "tail", 0)?, fuel)?,
        (F::Chunk, [items, size]) => lists::chunk(items, as_count(size, "chunk", 1)?, fuel)?,
        (F::Unique, [items]) => lists::unique(items, fuel)?,
        (F::Arguments, [items, allows_options]) => lists::arguments(items, allows_options.is_true(), fuel)?,
        (F::RejectList, [test]) if test.as_list().is_some() => return Err(EvalError::ListAsTest),
        (F::RejectList, [_]) => "".into(),
        (F::LowerBound, [value]) => bounds::mark(value, Value::LOWER_BOUND),
        (F::UpperBound, [value]) => bounds::mark(value, Value::UPPER_BOUND),
        (F::IsLowerBound, [value]) => value.is_bound(Value::LOWER_BOUND).into(),
        (F::IsUpperBound, [value]) => value.is_bound(Value::UPPER_BOUND).into(),
        (F::HasUpperBound, [items]) => list(items)?.iter().any(|item| item.is_bound(Value::UPPER_BOUND)).into(),
        (F::IsIncomplete, [value]) => bounds::is_incomplete(value, fuel)?.into(),
        // Every function is named, so that rustc points here when one is added.
        (
            F::Not
            | F::Equal
            | F::Less
            | F::LessOrEqual
            | F::Contains
            | F::Matches
            | F::Len
            | F::All
            | F::Any
            | F::Holds
            | F::Failed
            | F::Passed
            | F::InheritFailure
            | F::Get
            | F::Column
            | F::Nth
            | F::Append
            | F::Text
            | F::Number
            | F::Join
            | F::JoinCopies
            | F::Tally
            | F::Settled
            | F::Union
            | F::Rows
            | F::StillOpen
            | F::WithFile
            | F::Overlay
            | F::Ranked
            | F::Add
            | F::Subtract
            | F::Multiply
            | F::Divide
            | F::Remainder
            | F::Sum
            | F::Round
            | F::JoinWith
            | F::Split
            | F::Trim
            | F::Lower
            | F::Tail
            | F::Chunk
            | F::Unique
            | F::Arguments
            | F::RejectList
            | F::LowerBound
            | F::IsLowerBound
            | F::UpperBound
            | F::IsUpperBound
            | F::HasUpperBound
            | F::IsIncomplete,
            _,
        ) => return Err(EvalError::Arity { function, count: operands.len() }),
    })
}

fn add(left: &Value, right: &Value, fuel: &Fuel, has_folders: bool) -> Result<Value, EvalError> {
    let both = |is_kind: fn(&Value) -> bool| [left, right].into_iter().all(|side| side.is_null() || is_kind(side));
    if both(|side| matches!(side.data(), Value::Number(_))) {
        calculate(Operation::Add, left, right)
    } else if both(|side| side.as_text().is_some()) {
        text::join(&[left.clone(), right.clone()], "", fuel, has_folders)
    } else if both(|side| side.as_list().is_some()) {
        lists::concatenate(left, right, fuel)
    } else {
        Err(EvalError::NotAddable(left.kind(), right.kind()))
    }
}

fn equal(left: &Value, right: &Value, fuel: &Fuel) -> Result<bool, EvalError> {
    fuel.charge(1)?;
    let reads_as = |value: &Value, text: &str| match value.as_text() {
        Some(other) if other.len() == text.len() => fuel.charge_text(text).map(|()| **other == *text),
        _ => Ok(false),
    };
    match (left.data(), right.data()) {
        (Value::Text(text), _) => reads_as(right, text),
        (_, Value::Text(text)) => reads_as(left, text),
        (Value::Number(one), Value::Number(two)) if one.is_f64() || two.is_f64() => Ok(one.as_f64() == two.as_f64()),
        (Value::List(one), Value::List(two)) => Ok(one.len() == two.len() && all_equal(one.iter().zip(&**two), fuel)?),
        (Value::Record(one), Value::Record(two)) => {
            fuel.charge(one.len().min(two.len()))?;
            Ok(one.keys().eq(two.keys()) && all_equal(one.values().zip(two.values()), fuel)?)
        }
        (one, two) => Ok(one == two),
    }
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>, fuel: &Fuel) -> Result<bool, EvalError> {
    for (left, right) in pairs {
        if !equal(left, right, fuel)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Null is neither less nor greater than any value.
fn compare(left: &Value, right: &Value, fuel: &Fuel) -> Result<Option<Ordering>, EvalError> {
    match (left.data(), right.data(), left.as_text().zip(right.as_text())) {
        (Value::Null, ..) | (_, Value::Null, _) => Ok(None),
        (Value::Number(one), Value::Number(two), _) => Ok(one.as_f64().partial_cmp(&two.as_f64())),
        (.., Some((one, two))) => {
            fuel.charge_text(if one.len() < two.len() { one } else { two })?;
            Ok(Some(one.cmp(two)))
        }
        _ => Err(EvalError::Incomparable(left.kind(), right.kind())),
    }
}

fn contains(whole: &Value, part: &Value, fuel: &Fuel) -> Result<bool, EvalError> {
    match (whole.as_text(), whole.data()) {
        (Some(whole), _) => {
            fuel.charge_text(whole)?;
            Ok(!part.is_null() && whole.contains(&*to_text(part, fuel)?))
        }
        (_, Value::Null) => Ok(false),
        (_, Value::List(items)) => {
            for item in items.iter() {
                if equal(item, part, fuel)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        (_, Value::Record(fields)) => Ok(fields.contains_key(&*to_text(part, fuel)?)),
        _ => Err(EvalError::NotAContainer(whole.kind())),
    }
}

fn len(value: &Value, fuel: &Fuel) -> Result<usize, EvalError> {
    match (value.as_text(), value.as_record()) {
        (Some(text), _) => fuel.charge_text(text).map(|()| text.chars().count()),
        (_, Some(fields)) => Ok(fields.len()),
        _ => as_list(value).map(<[_]>::len).map_err(|_| EvalError::NoLength(value.kind())),
    }
}

/// Only the result of a command is both a record and a text.
fn has_passed(value: &Value) -> bool {
    let is_command = value.as_record().is_some() && value.as_text().is_some();
    let pass = value.field(CommandField::Pass.name()).filter(|_| is_command);
    !value.is_failed() && pass.is_none_or(Value::is_true)
}

fn nth(items: &[Value], position: &Value) -> Value {
    let index = position.as_u64().and_then(|position| position.checked_sub(1)?.checked_rem(items.len() as u64));
    index.map_or(Value::Null, |index| items[index as usize].clone())
}

fn annotated(value: &Value, fields: Fields) -> Value {
    Value::Annotated(Arc::new(Annotated { data: value.data().clone(), text: None, fields, has_failure: false }))
}

fn overlay((item, extra): (&Value, &Value)) -> Value {
    let Some(extra) = extra.as_record().filter(|_| !item.is_null()) else { return item.clone() };
    let mut fields = item.as_record().cloned().unwrap_or_else(|| Fields::from([("reply".into(), item.clone())]));
    fields.extend(extra.clone());
    Value::Record(Arc::new(fields))
}
