//! The one tree that TOML, YAML and JSON are read into. It borrows from the source.

use std::borrow::Cow;
use std::ops::Deref;
use std::rc::Rc;

use crate::{Name, Span, Text};

#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub value: Value<'a>,
    /// With its quotes or brackets. A table's runs from its header or first key to the end of its last value.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// May be infinite or not a number.
    Float(f64),
    /// Also a TOML date or time, as written.
    Text(Text<'a>),
    List(List<'a>),
    Table(Table<'a>),
    /// Stands for text that did not parse, and has been reported.
    Hole,
}

/// Clones share their elements, so a YAML alias costs nothing.
#[derive(Clone, Debug, Default)]
pub struct List<'a>(Rc<Vec<Node<'a>>>);

/// Entries in the order of the file, each key once. Those that a YAML `<<` brings in come last.
#[derive(Clone, Debug, Default)]
pub struct Table<'a>(pub(crate) Rc<Vec<Entry<'a>>>);

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Key<'a>,
    pub node: Node<'a>,
}

#[derive(Clone, Debug)]
pub struct Key<'a> {
    pub text: Cow<'a, str>,
    /// Without its quotes.
    pub span: Span,
}

impl Key<'_> {
    pub fn name(&self) -> Name {
        Name::new(self.text.as_ref().into(), self.span)
    }
}

impl<'a> List<'a> {
    pub(crate) fn new(mut nodes: Vec<Node<'a>>) -> Self {
        nodes.shrink_to_fit();
        Self(Rc::new(nodes))
    }
}

impl<'a> Deref for List<'a> {
    type Target = [Node<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Deref for Table<'a> {
    type Target = [Entry<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Table<'a> {
    /// Looks through the entries one by one.
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.iter().find(|entry| entry.key.text == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|entry| &entry.node)
    }
}

impl<'a> Node<'a> {
    pub fn new(value: Value<'a>, span: Span) -> Self {
        Self { value, span }
    }

    pub fn text(&self) -> Option<&Text<'a>> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn list(&self) -> Option<&List<'a>> {
        if let Value::List(list) = &self.value { Some(list) } else { None }
    }

    pub fn table(&self) -> Option<&Table<'a>> {
        if let Value::Table(table) = &self.value { Some(table) } else { None }
    }

    /// The value under a key, if this is a table.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.table()?.get(key)
    }

    pub fn is_hole(&self) -> bool {
        matches!(self.value, Value::Hole)
    }

    /// `None` if it holds a hole, or a number that JSON cannot say.
    pub fn to_json(&self) -> Option<serde_json::Value> {
        Some(match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Integer(number) => (*number).into(),
            Value::Float(number) => serde_json::Number::from_f64(*number)?.into(),
            Value::Text(text) => text.as_str().into(),
            Value::List(list) => list.iter().map(Node::to_json).collect::<Option<_>>()?,
            Value::Table(table) => table
                .iter()
                .map(|entry| Some((entry.key.text.as_ref(), entry.node.to_json()?)))
                .collect::<Option<_>>()?,
            Value::Hole => return None,
        })
    }
}

impl Value<'_> {
    /// What it is, for a message: "text", "a list".
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool(true) => "`true`",
            Self::Bool(false) => "`false`",
            Self::Integer(_) => "a whole number",
            Self::Float(_) => "a decimal number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Table(_) => "a table",
            Self::Hole => "something unreadable",
        }
    }
}
