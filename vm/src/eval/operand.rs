//! Converts the operands of functions to the kinds that they need.

use crate::{EvalError, Value};

/// Null, which a skipped step produces, counts as an empty list.
pub(super) fn as_list(value: &Value) -> Result<&[Value], EvalError> {
    match value {
        _ if value.is_null() => Ok(&[]),
        _ => value.as_list().ok_or_else(|| EvalError::NotAList(value.kind())),
    }
}

/// Null counts as empty text.
pub(super) fn as_text(value: &Value) -> Result<&str, EvalError> {
    match value.as_text() {
        Some(text) => Ok(text),
        None if value.is_null() => Ok(""),
        None => Err(EvalError::NotText(value.kind())),
    }
}

/// Accepts a whole number from `least` up, with or without a fraction of zero.
pub(super) fn as_count(value: &Value, function: &'static str, least: u64) -> Result<usize, EvalError> {
    let Value::Number(number) = value.data() else { return Err(EvalError::NotANumber(value.kind())) };
    let count = number.as_f64().filter(|count| count.fract() == 0.0 && *count >= least as f64);
    count.map(|count| count as usize).ok_or_else(|| EvalError::NotACount {
        function,
        least,
        found: value.json().into(),
    })
}
