//! Compiles JSON Schemas, for the compiler and for the machine.

use jsonschema::{ValidationError, Validator};

/// Compiles a schema without fetching anything that it refers to.
// The library's compiler is generic, so each crate that called it directly would get its own copy of about a megabyte.
#[inline(never)]
pub fn compile_schema(schema: &serde_json::Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options().offline().build(schema)
}
