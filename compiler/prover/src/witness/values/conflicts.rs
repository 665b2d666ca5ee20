//! Recognizes constraints that a schema rules out, so that no attempt is spent on generating a value for them.

use planc_vm::Value;

use super::constraint::{Constraint, PathPart, Predicate};

/// Returns `true` only if no value that is valid for the schema satisfies the constraint. It follows required fields
/// and their types, which the other keywords of a schema can only restrict further.
pub fn rules_out(schema: &Value, constraint: &Constraint) -> bool {
    let Some(part) = constraint.path.iter().try_fold(schema, required_field) else { return false };
    match (&constraint.predicate, only_type(part)) {
        (Predicate::Absent, Some(name)) => name != "null",
        (Predicate::Equal(Value::Null, true), Some(name)) => name != "null",
        (Predicate::Equal(Value::Bool(_), true), Some(name)) => name != "boolean",
        (Predicate::Equal(Value::Number(_), true), Some(name)) => name != "number" && name != "integer",
        (Predicate::Equal(Value::Text(_), true), Some(name)) => name != "string",
        _ => false,
    }
}

fn required_field<'a>(schema: &'a Value, part: &PathPart) -> Option<&'a Value> {
    let PathPart::Field(name) = part else { return None };
    let is_required = schema.field("required")?.as_list()?.iter().any(|one| one.as_text() == Some(name));
    schema.field("properties")?.field(name).filter(|_| is_required && only_type(schema) == Some("object"))
}

/// The older drafts of JSON Schema ignore the keywords beside a `$ref`.
fn only_type(schema: &Value) -> Option<&str> {
    schema.field("type")?.as_text().filter(|_| schema.field("$ref").is_none()).map(|name| &**name)
}
