//! Arithmetic. Whole numbers are exact, and a result that JSON cannot hold is an error.

use serde_json::Number;

use crate::{EvalError, Value};

/// Every whole number up to this size is exact as a float.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

pub(super) fn calculate(operation: Operation, left: &Value, right: &Value) -> Result<Value, EvalError> {
    if let Some(null) = [left, right].into_iter().filter(|side| side.is_null()).max_by_key(|null| null.is_failed()) {
        return Ok(null.clone());
    }
    let (left, right) = (as_number(left)?, as_number(right)?);
    let (x, y) = (as_float(left), as_float(right));
    if y == 0.0 && matches!(operation, Operation::Divide | Operation::Remainder) {
        return Err(EvalError::DivisionByZero);
    }
    let whole = left.as_i128().zip(right.as_i128());
    if let Some((x, y)) = whole.filter(|(x, y)| operation != Operation::Divide || x % y == 0) {
        // Both operands fit into 65 bits, so only a product can overflow here.
        let exact = match operation {
            Operation::Add => x + y,
            Operation::Subtract => x - y,
            Operation::Multiply => x.saturating_mul(y),
            Operation::Divide => x / y,
            Operation::Remainder => (x % y + y) % y,
        };
        return Number::from_i128(exact).map(Value::Number).ok_or(EvalError::Overflow);
    }
    from_float(match operation {
        Operation::Add => x + y,
        Operation::Subtract => x - y,
        Operation::Multiply => x * y,
        Operation::Divide => x / y,
        Operation::Remainder if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        Operation::Remainder => x % y,
    })
}

pub(super) fn sum(items: &[Value]) -> Result<Value, EvalError> {
    let mut numbers = items.iter().filter(|item| !item.is_null());
    numbers.try_fold(Value::from(0), |total, item| calculate(Operation::Add, &total, item))
}

pub(super) fn round(value: &Value) -> Result<Value, EvalError> {
    let number = as_number(value)?;
    if number.is_f64() { from_float(as_float(number).round()) } else { Ok(value.data().clone()) }
}

/// Returns the one form that all equal numbers share, such as `1` for `1.0`, also inside a list or a record.
pub(super) fn normalized(value: &Value) -> Value {
    match value.data() {
        _ if value.as_text().is_some() => value.clone(),
        Value::Number(number) if number.is_f64() => from_float(as_float(number)).unwrap_or_default(),
        Value::List(items) => items.iter().map(normalized).collect(),
        Value::Record(fields) => Value::record(fields.iter().map(|(name, field)| (name.clone(), normalized(field)))),
        _ => value.clone(),
    }
}

fn as_number(value: &Value) -> Result<&Number, EvalError> {
    if let Value::Number(number) = value.data() { Ok(number) } else { Err(EvalError::NotANumber(value.kind())) }
}

fn as_float(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}

/// A whole result is stored as an integer, so that a prompt shows `3` and not `3.0`.
fn from_float(result: f64) -> Result<Value, EvalError> {
    let is_whole = result.fract() == 0.0 && result.abs() <= MAX_EXACT;
    let number = if is_whole { Some((result as i64).into()) } else { Number::from_f64(result) };
    number.map(Value::Number).ok_or(EvalError::Overflow)
}
