//! A document that has been validated against its declaration. An invalid value is a hole, which reads as absent.

use planc_grammar::{Name, Node, Span, Spanned, Text, Value};

use super::declaration::{Key, Keys, Shape};
use super::time;

pub struct Table<'a> {
    pub keys: &'static Keys,
    pub shape: Option<&'static Shape>,
    /// Whether the shape is certain. It is a guess if, for example, the table has the discriminants of two shapes.
    pub is_shape_known: bool,

    pub fields: Vec<Field<'a>>,
    pub span: Span,
}

/// A key that is present in a table, under its name or an alias.
pub struct Field<'a> {
    pub key: &'static Key,
    pub key_span: Span,
    /// Whether the key is written as one of its aliases.
    pub is_alias: bool,
    pub item: Item<'a>,
}

/// A value of its declared type, or a hole.
pub struct Item<'a> {
    pub(super) node: &'a Node<'a>,
    pub(super) checked: Checked<'a>,
}

pub(super) enum Checked<'a> {
    Hole,
    /// The node is valid as it is.
    Plain,
    Word(&'static str),
    List(Vec<Item<'a>>),
    Map(Vec<(Name, Item<'a>)>),
    Table(Box<Table<'a>>),
}

impl<'a> Item<'a> {
    /// Returns the span, including quotes or brackets.
    pub fn span(&self) -> Span {
        self.node.span
    }

    pub fn is_hole(&self) -> bool {
        matches!(self.checked, Checked::Hole)
    }

    /// Returns the value as it was written, unless it is invalid.
    pub fn node(&self) -> Option<&'a Node<'a>> {
        (!self.is_hole()).then_some(self.node)
    }

    pub fn text(&self) -> Option<&'a Text<'a>> {
        self.node()?.text()
    }

    /// Returns the text or, for a misspelled word, the intended word.
    pub fn str(&self) -> Option<&'a str> {
        match self.checked {
            Checked::Word(word) => Some(word),
            _ => self.text().map(Text::as_str),
        }
    }

    pub fn name(&self) -> Option<Name> {
        Some(Name::new(self.str()?.into(), self.text()?.span()))
    }

    pub fn flag(&self) -> Option<bool> {
        if let Value::Bool(flag) = self.node()?.value { Some(flag) } else { None }
    }

    pub fn count(&self) -> Option<u64> {
        match self.node()?.value {
            Value::Integer(number) => number.try_into().ok(),
            Value::Float(number) => Some(number as u64),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self.node()?.value {
            Value::Integer(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn seconds(&self) -> Option<u64> {
        time::seconds(&self.node()?.value)
    }

    pub fn list(&self) -> Option<&[Item<'a>]> {
        if let Checked::List(items) = &self.checked { Some(items) } else { None }
    }

    pub fn map(&self) -> Option<&[(Name, Item<'a>)]> {
        if let Checked::Map(entries) = &self.checked { Some(entries) } else { None }
    }

    pub fn table(&self) -> Option<&Table<'a>> {
        if let Checked::Table(table) = &self.checked { Some(table) } else { None }
    }
}

impl<'a> Table<'a> {
    /// Returns the name of the table's shape, unless the shape is a guess.
    pub fn shape_name(&self) -> Option<&'static str> {
        self.shape.filter(|_| self.is_shape_known).map(|shape| shape.name)
    }

    /// Returns the table's name for a message.
    pub fn noun(&self) -> &'static str {
        self.shape.map_or(self.keys.noun, |shape| shape.noun)
    }

    pub fn field(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.key.name == key)
    }

    /// Returns whether the key is present, even with an invalid value.
    pub fn has(&self, key: &str) -> bool {
        self.field(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<&Item<'a>> {
        self.field(key).map(|field| &field.item)
    }

    pub fn text(&self, key: &str) -> Option<&'a Text<'a>> {
        self.get(key)?.text()
    }

    pub fn str(&self, key: &str) -> Option<&'a str> {
        self.get(key)?.str()
    }

    /// Returns the text in the shared form that the IR and the machine use.
    pub fn shared(&self, key: &str) -> Option<planc_vm::Text> {
        self.str(key).map(Into::into)
    }

    pub fn name(&self, key: &str) -> Option<Name> {
        self.get(key)?.name()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.flag()
    }

    /// Returns an integer as any type that can hold its declared range.
    pub fn count<N: TryFrom<u64>>(&self, key: &str) -> Option<N> {
        self.get(key)?.count()?.try_into().ok()
    }

    pub fn spanned_count(&self, key: &str) -> Option<Spanned<u64>> {
        let item = self.get(key)?;
        Some(Spanned::new(item.count()?, item.span()))
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.get(key)?.number()
    }

    /// Returns a time, unless it is zero, which stands for no limit or no wait.
    pub fn seconds(&self, key: &str) -> Option<u64> {
        self.get(key)?.seconds().filter(|&seconds| seconds > 0)
    }

    pub fn table(&self, key: &str) -> Option<&Table<'a>> {
        self.get(key)?.table()
    }

    /// Returns the items of a list. Like the methods below, it returns nothing if the key is absent.
    pub fn list(&self, key: &str) -> &[Item<'a>] {
        self.get(key).and_then(Item::list).unwrap_or_default()
    }

    pub fn map(&self, key: &str) -> &[(Name, Item<'a>)] {
        self.get(key).and_then(Item::map).unwrap_or_default()
    }

    pub fn tables(&self, key: &str) -> impl Iterator<Item = &Table<'a>> {
        self.list(key).iter().filter_map(Item::table)
    }

    pub fn names(&self, key: &str) -> Vec<Name> {
        self.list(key).iter().filter_map(Item::name).collect()
    }

    pub fn texts(&self, key: &str) -> Vec<planc_vm::Text> {
        self.list(key).iter().filter_map(Item::str).map(Into::into).collect()
    }
}
