//! The values that steps produce. They are JSON with sorted keys, and are shared rather than copied.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::Number;

/// Shared, immutable text.
pub type Text = Arc<str>;

/// The most bytes in one reply, one command's output or one rendered prompt.
pub const MAX_TEXT: usize = 64 << 20;

/// Returns the first `limit` characters of a text, followed by `…` if it has more.
pub fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    text.char_indices().nth(limit).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// The fields of a record, in key order.
pub type Fields = BTreeMap<Text, Value>;

/// A JSON value. Cloning it copies at most a pointer.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    List(Arc<[Value]>),
    Record(Arc<Fields>),
    Annotated(Arc<Annotated>),
}

/// A value with more than its JSON. For example, a prompt shows a command's result as its output, and a saved reply
/// has a `file`.
#[derive(Clone, Debug, PartialEq)]
pub struct Annotated {
    /// The value as JSON. This is never itself annotated.
    pub data: Value,
    /// The text that a prompt shows, if that is not the JSON.
    pub text: Option<Text>,
    /// The fields that a selector can read although they are not in the JSON.
    pub fields: Fields,
    /// Whether this is the null of a step that failed, or a list from which a selector left out such a null.
    pub has_failure: bool,
}

/// The marks that failures leave do not count, so the value of a failed step equals null.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self.unmarked(), other.unmarked()) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(one), Self::Bool(two)) => one == two,
            (Self::Number(one), Self::Number(two)) => one == two,
            (Self::Text(one), Self::Text(two)) => one == two,
            (Self::List(one), Self::List(two)) => one == two,
            (Self::Record(one), Self::Record(two)) => one == two,
            (Self::Annotated(one), Self::Annotated(two)) => one == two,
            _ => false,
        }
    }
}

impl Value {
    /// The annotation of a number that failed steps could have made greater, of a text that they could have made
    /// longer, or of a `false` that they could have made true.
    pub const LOWER_BOUND: &str = "%lower_bound";
    /// The annotation of a number that failed steps could have made less. With both annotations, they could have made
    /// a value of any kind into any other.
    pub const UPPER_BOUND: &str = "%upper_bound";

    /// Returns the value of a step that failed. It is null to everything except selectors and `all()`.
    pub(crate) fn failed() -> Self {
        Self::Null.with_failure()
    }

    pub(crate) fn with_failure(self) -> Self {
        Self::Annotated(Arc::new(Annotated { data: self, text: None, fields: Fields::new(), has_failure: true }))
    }

    /// See [`Annotated::has_failure`].
    pub(crate) fn has_failure(&self) -> bool {
        matches!(self, Self::Annotated(annotated) if annotated.has_failure)
    }

    /// Returns whether this is the value of a step that failed.
    pub(crate) fn is_failed(&self) -> bool {
        self.has_failure() && self.is_null()
    }

    /// Returns whether this has the annotation [`Self::LOWER_BOUND`] or [`Self::UPPER_BOUND`], whichever is given.
    pub(crate) fn is_bound(&self, annotation: &str) -> bool {
        matches!(self, Self::Annotated(annotated) if annotated.fields.contains_key(annotation))
    }

    /// Returns whether a failure has left any of its marks on this value.
    pub(crate) fn is_marked(&self) -> bool {
        self.has_failure() || self.is_bound(Self::LOWER_BOUND) || self.is_bound(Self::UPPER_BOUND)
    }

    fn unmarked(&self) -> &Value {
        if self.is_marked() { self.data() } else { self }
    }

    pub fn record<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Record(Arc::new(fields.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    /// Returns the value without its annotations.
    pub fn data(&self) -> &Value {
        match self {
            Self::Annotated(annotated) => &annotated.data,
            plain => plain,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.unmarked(), Self::Null)
    }

    /// Returns the truth of a value. Only `false`, `null`, `0` and `""` are false.
    pub fn is_true(&self) -> bool {
        match self.data() {
            Self::Null => false,
            Self::Bool(holds) => *holds,
            Self::Number(number) => number.as_f64() != Some(0.0),
            Self::Text(text) => !text.is_empty(),
            _ => true,
        }
    }

    /// Returns the text of a value that a prompt shows as text rather than as JSON.
    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::Text(text) => Some(text),
            Self::Annotated(annotated) => annotated.text.as_ref().or_else(|| annotated.data.as_text()),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self.data() {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_record(&self) -> Option<&Fields> {
        match self.data() {
            Self::Record(fields) => Some(fields),
            _ => None,
        }
    }

    pub fn as_u64(&self) -> Option<u64> {
        match self.data() {
            Self::Number(number) => number.as_u64(),
            _ => None,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        match self {
            Self::Record(fields) => fields.get(name),
            Self::Annotated(annotated) => annotated.fields.get(name).or_else(|| annotated.data.field(name)),
            _ => None,
        }
    }

    /// Returns the field that a text names or the element that a number indexes, or null if there is none. Any part
    /// of a failed value has failed too.
    pub(crate) fn get(&self, key: &Value) -> Value {
        let found = match key.as_text() {
            Some(name) => self.field(name),
            None => key.as_u64().and_then(|index| self.as_list()?.get(index as usize)),
        };
        found.or(self.is_failed().then_some(self)).cloned().unwrap_or_default()
    }

    /// Looks up a JSON Pointer, such as `/$defs/item`.
    pub fn pointer(&self, pointer: &str) -> Option<&Value> {
        let mut tokens = pointer.split('/');
        tokens.next().filter(|before| before.is_empty())?;
        tokens.try_fold(self, |node, token| match node.as_list() {
            Some(items) => items.get(token.parse::<usize>().ok()?),
            None => node.field(&token.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// Returns the type of the value, worded for a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "true or false",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Record(_) => "a record",
            Self::Annotated(annotated) => annotated.data.kind(),
        }
    }

    /// Returns compact JSON with sorted keys.
    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Prints a value as a prompt shows it: text as it is, and anything else as compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_text() {
            Some(text) => out.write_str(text),
            None => out.write_str(&self.json()),
        }
    }
}

impl From<bool> for Value {
    fn from(holds: bool) -> Self {
        Self::Bool(holds)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Number(number.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        Self::deserialize(json).unwrap_or_default()
    }
}

impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        serde_json::to_value(value).unwrap_or_default()
    }
}

/// Binary formats are not self-describing, so they store a value as its JSON text.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if !out.is_human_readable() {
            return out.serialize_str(&self.json());
        }
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(holds) => out.serialize_bool(*holds),
            Self::Number(number) => number.serialize(out),
            Self::Text(text) => out.serialize_str(text),
            Self::List(items) => items.serialize(out),
            Self::Record(fields) => fields.serialize(out),
            Self::Annotated(annotated) => annotated.data.serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            input.deserialize_any(JsonVisitor)
        } else {
            serde_json::from_str(&String::deserialize(input)?).map_err(de::Error::custom)
        }
    }
}

struct JsonVisitor;

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, holds: bool) -> Result<Value, E> {
        Ok(holds.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Number::from_f64(number).map_or(Value::Null, Value::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<Value>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let fields: Result<Fields, _> = std::iter::from_fn(|| entries.next_entry().transpose()).collect();
        Ok(Value::Record(Arc::new(fields?)))
    }
}
