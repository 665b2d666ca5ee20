//! The functions that make lists from lists. A result keeps the mark of a list that has lost a failed step, so that
//! `all()` stays false for it.

use std::collections::BTreeSet;

use super::arithmetic::normalized;
use super::operand::as_list;
use super::text::to_text;
use crate::fuel::Fuel;
use crate::{EvalError, Value, clipped};

/// The fuel for hashing one element and remembering it.
const HASH_FUEL: usize = 32;

/// Marks a list if `source` is a failed step or has lost one. Any other value is unchanged.
pub(super) fn inherit_failure(value: Value, source: &Value) -> Value {
    if source.has_failure() && value.as_list().is_some() { value.data().clone().with_failure() } else { value }
}

pub(super) fn concatenate(first: &Value, second: &Value, fuel: &Fuel) -> Result<Value, EvalError> {
    fuel.charge_value(first)?;
    fuel.charge_value(second)?;
    let joined = as_list(first)?.iter().chain(as_list(second)?).cloned().collect();
    Ok(inherit_failure(inherit_failure(joined, first), second))
}

pub(super) fn chunk(list: &Value, size: usize, fuel: &Fuel) -> Result<Value, EvalError> {
    let chunks = as_list(list)?.chunks(size).map(|chunk| inherit_failure(Value::List(chunk.into()), list)).collect();
    fuel.charge_value(&chunks)?;
    Ok(inherit_failure(chunks, list))
}

pub(super) fn unique(list: &Value, fuel: &Fuel) -> Result<Value, EvalError> {
    fuel.charge_value(list)?;
    let (mut seen, mut kept, mut lost) = (BTreeSet::new(), Vec::new(), list);
    for item in as_list(list)? {
        let text = to_text(&normalized(item), fuel)?;
        fuel.charge(HASH_FUEL + text.len() / 16)?;
        if seen.insert((item.as_text().is_some(), *blake3::hash(text.as_bytes()).as_bytes())) {
            kept.push(item.clone());
        } else if item.has_failure() {
            lost = item;
        }
    }
    Ok(inherit_failure(Value::List(kept.into()), lost))
}

pub(super) fn arguments(list: &Value, allows_options: bool, fuel: &Fuel) -> Result<Value, EvalError> {
    let argument = |item: &Value| match item.as_text() {
        Some(text) if text.starts_with('-') && !allows_options => {
            Err(EvalError::OptionInList(clipped(text, 40).into()))
        }
        _ => to_text(item, fuel).map(Value::from),
    };
    fuel.charge_value(list)?;
    as_list(list)?.iter().filter(|item| !item.is_null()).map(argument).collect()
}
