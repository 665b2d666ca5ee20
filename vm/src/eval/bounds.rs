//! The marks of values that failed steps could have changed.

use std::sync::Arc;

use crate::fuel::Fuel;
use crate::{Annotated, EvalError, Fields, Value};

/// Adds an annotation. A list or a null also gets the mark of a failure, which is the only one that a null can have.
pub(super) fn mark(value: &Value, annotation: &str) -> Value {
    if value.is_null() {
        return Value::failed();
    }
    let mut marked = match value {
        Value::Annotated(earlier) => Annotated::clone(earlier),
        plain => Annotated { data: plain.clone(), text: None, fields: Fields::new(), has_failure: false },
    };
    marked.fields.insert(annotation.into(), true.into());
    marked.has_failure = value.as_list().is_some();
    Value::Annotated(Arc::new(marked))
}

pub(super) fn is_incomplete(value: &Value, fuel: &Fuel) -> Result<bool, EvalError> {
    fuel.charge_value(value)?;
    Ok(!value.is_null() && holds_a_mark(value))
}

fn holds_a_mark(value: &Value) -> bool {
    value.is_marked()
        || match value.data() {
            Value::List(items) => items.iter().any(holds_a_mark),
            // A command counts as its text, whether or not that is valid JSON.
            Value::Record(fields) => value.as_text().is_none() && fields.values().any(holds_a_mark),
            _ => false,
        }
}
