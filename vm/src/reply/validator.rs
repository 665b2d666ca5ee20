//! Validates a text or a value against a JSON Schema.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Text, Validation, Value, clipped};
use jsonschema::{ValidationError, Validator};
use serde_json::Value as Json;

use super::answer::{NoAnswer, find_answer};
use super::candidates::Author;
use super::schema::{normalize_integers, with_implied_types};

/// The most violations that are reported to an agent.
const MAX_VIOLATIONS: usize = 5;
const MAX_VIOLATION_CHARS: usize = 240;
/// Listing every violation takes memory for each, so only the first is reported for a longer value.
const MAX_LISTED_BYTES: usize = 256 << 10;

/// A compiled schema, or the reason why the schema is invalid.
type CompiledSchema = Arc<Result<Validator, Text>>;

/// Validates against any schema. It compiles each schema when it is first needed, and caches the result.
#[derive(Debug, Default)]
pub struct SchemaValidator(Mutex<Validators>);

#[derive(Debug, Default)]
struct Validators {
    /// Each entry keeps its schema alive, so that no other can take its address.
    by_address: BTreeMap<usize, (Value, CompiledSchema)>,
    by_text: BTreeMap<String, CompiledSchema>,
}

impl SchemaValidator {
    /// Extracts and validates the JSON in an agent's reply. A reply that leaves doubt about its answer is invalid.
    pub fn validate(&self, schema: &Value, text: &str) -> Validation {
        self.extract(schema, text, Author::Agent)
    }

    /// Works like [`Self::validate`] for a command's stdout, in which lines of a log may follow the JSON.
    pub fn validate_output(&self, schema: &Value, text: &str) -> Validation {
        self.extract(schema, text, Author::Program)
    }

    fn extract(&self, schema: &Value, text: &str, author: Author) -> Validation {
        let compiled = self.validator(schema);
        let validator = match compiled.as_ref() {
            Ok(validator) => validator,
            Err(fault) => return Validation::Invalid(vec![fault.clone()]),
        };
        let shown = LazyCell::new(|| [schema.into(), with_implied_types(schema)]);
        let is_echo = |json: &Json| {
            (json.get("type").is_some() || json.get("properties").is_some())
                && shown.iter().any(|schema| echoes(json, schema))
        };
        let violation = match find_answer(text, author, |json| validator.is_valid(json), is_echo) {
            Ok(mut json) => {
                normalize_integers(&mut json, schema);
                return Validation::Valid(Value::from(&json));
            }
            Err(NoAnswer::Mismatch(json, bytes)) => return Validation::Invalid(violations(validator, &json, bytes)),
            Err(NoAnswer::Malformed(error)) => &format!("the JSON does not parse: {error}"),
            Err(NoAnswer::SeveralValues) => "it has several different JSON values that could be the answer",
            Err(NoAnswer::OnlyMentioned) => "its JSON is part of a sentence, so it may be only an example",
            Err(NoAnswer::Retracted) => "the text after its JSON seems to take that answer back",
            Err(NoAnswer::NoJson) => "there is no JSON in it",
        };
        Validation::Invalid(vec![violation.into()])
    }

    pub fn is_valid(&self, schema: &Value, value: &Value) -> bool {
        self.validator(schema).as_ref().as_ref().is_ok_and(|validator| validator.is_valid(&value.into()))
    }

    /// Returns the first few violations of the schema, or none if the value is valid.
    pub fn violations(&self, schema: &Value, value: &Value) -> Vec<Text> {
        match self.validator(schema).as_ref() {
            Ok(validator) => violations(validator, &value.into(), value.json().len()),
            Err(fault) => vec![fault.clone()],
        }
    }

    fn validator(&self, schema: &Value) -> CompiledSchema {
        let mut validators = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Validators { by_address, by_text } = &mut *validators;
        let mut by_content = || by_text.entry(schema.json()).or_insert_with(|| build(schema)).clone();
        let Value::Record(fields) = schema else { return by_content() };
        by_address.entry(Arc::as_ptr(fields).addr()).or_insert_with(|| (schema.clone(), by_content())).1.clone()
    }
}

fn build(schema: &Value) -> CompiledSchema {
    let compiled = crate::compile_schema(&with_implied_types(schema));
    Arc::new(
        compiled
            .map_err(|error| clipped(&format!("the schema itself is not valid: {error}"), MAX_VIOLATION_CHARS).into()),
    )
}

/// Agents sometimes quote the schema or its properties, and a permissive schema would accept that as the answer.
fn echoes(json: &Json, schema: &Json) -> bool {
    let properties = json.get("properties").filter(|all| all.as_object().is_some_and(|all| !all.is_empty()));
    json == schema || (properties.is_some() && properties == schema.get("properties"))
}

fn violations(validator: &Validator, json: &Json, bytes: usize) -> Vec<Text> {
    if bytes > MAX_LISTED_BYTES {
        return validator.validate(json).err().iter().map(describe).collect();
    }
    let mut errors = validator.iter_errors(json);
    let mut messages: Vec<Text> = errors.by_ref().take(MAX_VIOLATIONS).map(|error| describe(&error)).collect();
    messages.extend(Some(errors.count()).filter(|more| *more > 0).map(|more| format!("and {more} more").into()));
    messages
}

fn describe(error: &ValidationError) -> Text {
    let shown = match error.instance().as_ref() {
        Json::Object(_) => "the object".into(),
        Json::Array(_) => "the array".into(),
        Json::String(text) if text.len() > 60 => "the string".into(),
        short => short.to_string(),
    };
    let (path, fault) = (error.instance_path().as_str(), error.masked_with(shown));
    let whole = if path.is_empty() { fault.to_string() } else { format!("at {path}: {fault}") };
    clipped(&whole, MAX_VIOLATION_CHARS).into()
}
