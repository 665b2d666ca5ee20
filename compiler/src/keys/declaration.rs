//! The types with which tables, their keys and the values of those keys are declared.

use planc_grammar::Value;

/// Any file may have this top-level key, which tells an editor where to find its JSON Schema.
pub const SCHEMA_KEY: &str = "$schema";

/// The keys of one kind of table.
pub struct Keys {
    /// The table's name in messages, with its article: "a step".
    pub noun: &'static str,
    /// The keys that every shape accepts.
    pub common: &'static [Key],
    /// The alternative shapes. If there are any, a table has exactly one of them.
    pub shapes: &'static [Shape],
}

/// One of the forms that a table can take. Its [discriminant](Key::discriminant) keys distinguish it from the others.
pub struct Shape {
    /// The identifier that lowering matches on.
    pub name: &'static str,
    /// The shape's name in messages, with its article: "a loop".
    pub noun: &'static str,
    pub keys: &'static [Key],
}

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub kind: Type,
    /// A sentence or two of Markdown.
    pub doc: &'static str,
    /// Other names that are accepted for this key.
    pub aliases: &'static [&'static str],
    /// Its names in other formats. They are errors, and the suggested fix is this key.
    pub foreign_names: &'static [&'static str],
    /// Whether the key must be present and not empty.
    pub required: bool,
    /// The names of the shapes in which a required key may be omitted.
    pub optional_in: &'static [&'static str],
    /// Whether the key selects the table's shape. A flag selects it if true, and a word if it is one of this shape's
    /// words.
    pub is_discriminant: bool,
    /// A key that this one replaces. The two cannot be used together.
    pub instead_of: Option<&'static str>,
    /// Keys that must be present whenever this one is.
    pub needs: &'static [&'static str],
    /// Whether the key was unknown in the first edition, whose plans could allow that finding to have it ignored.
    pub is_added: bool,
}

/// The type of a key's value.
#[derive(Clone, Copy)]
pub enum Type {
    Text,
    /// Text that is not blank.
    Name,
    /// One of these words.
    Word(&'static [&'static str]),
    /// Text that the caller parses further, as with the next three types.
    Template,
    Expression,
    Selector,
    Regex,
    Flag,
    /// An integer in this inclusive range.
    Count(u64, u64),
    /// A finite number that is not negative.
    Number,
    /// A number of seconds, or a text with units such as `90s` or `10m`.
    Time {
        may_be_zero: bool,
    },
    /// A JSON Schema, or the name of one.
    Schema,
    Any,
    List(&'static Type),
    /// A table with arbitrary keys.
    Map(&'static Type),
    Table(&'static Keys),
    /// The first of these types that accepts the value's kind.
    Either(&'static [Type]),
}

impl Keys {
    /// Declares a table with a single shape.
    pub const fn new(noun: &'static str, common: &'static [Key]) -> Self {
        Self { noun, common, shapes: &[] }
    }

    /// Returns the keys that one shape accepts.
    pub fn of(&self, shape: Option<&'static Shape>) -> impl Iterator<Item = &'static Key> + Clone + use<> {
        self.common.iter().chain(shape.map_or(&[][..], |shape| shape.keys))
    }

    /// Returns the keys of all shapes. A key that several shapes accept is repeated.
    pub fn all(&self) -> impl Iterator<Item = &'static Key> + Clone + use<> {
        self.common.iter().chain(self.shapes.iter().flat_map(|shape| shape.keys))
    }
}

impl Key {
    pub const fn new(name: &'static str, kind: Type, doc: &'static str) -> Self {
        Self {
            name,
            kind,
            doc,
            aliases: &[],
            foreign_names: &[],
            required: false,
            optional_in: &[],
            is_discriminant: false,
            instead_of: None,
            needs: &[],
            is_added: false,
        }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn optional_in(self, shapes: &'static [&'static str]) -> Self {
        Self { optional_in: shapes, ..self }
    }

    /// Makes this key select its shape. That also makes it required, unless it is used [`instead_of`](Self::instead_of)
    /// another.
    pub const fn discriminant(self) -> Self {
        Self { is_discriminant: true, required: self.instead_of.is_none(), ..self }
    }

    pub const fn instead_of(self, other: &'static str) -> Self {
        Self { instead_of: Some(other), required: false, ..self }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn foreign_names(self, foreign_names: &'static [&'static str]) -> Self {
        Self { foreign_names, ..self }
    }

    pub const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    pub const fn added(self) -> Self {
        Self { is_added: true, ..self }
    }

    pub fn is_required_in(&self, shape: Option<&Shape>) -> bool {
        self.required && !shape.is_some_and(|shape| self.optional_in.contains(&shape.name))
    }

    /// Returns the key's name and its aliases.
    pub fn words(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub(super) fn excludes(&self, other: &Self) -> bool {
        other.instead_of == Some(self.name) || self.instead_of == Some(other.name)
    }

    pub fn has_name(&self, word: &str) -> bool {
        self.name == word || self.aliases.contains(&word)
    }
}

impl Type {
    /// An integer from 0 that fits in 32 bits.
    pub const COUNT: Self = Self::Count(0, u32::MAX as u64);
    /// An integer from 1 that fits in 32 bits.
    pub const POSITIVE: Self = Self::Count(1, u32::MAX as u64);
    pub const TIME: Self = Self::Time { may_be_zero: true };
    pub const POSITIVE_TIME: Self = Self::Time { may_be_zero: false };

    /// Returns the type that accepts this kind of value: this type, one of its alternatives, or `None`.
    pub fn accepting(&'static self, value: &Value<'_>) -> Option<&'static Self> {
        let takes = match (self, value) {
            (Self::Either(types), _) => return types.iter().find_map(|kind| kind.accepting(value)),
            (Self::Any, _) | (Self::Flag, Value::Bool(_)) | (Self::List(_), Value::List(_)) => true,
            (Self::Count(..) | Self::Number, Value::Integer(_)) | (Self::Number, Value::Float(_)) => true,
            (Self::Count(..), Value::Float(number)) => number.fract() == 0.0,
            (Self::Time { .. }, Value::Integer(_) | Value::Float(_) | Value::Text(_)) => true,
            (Self::Schema, Value::Text(_) | Value::Table(_) | Value::Bool(_)) => true,
            (Self::Map(_) | Self::Table(_), Value::Table(_)) => true,
            (_, Value::Text(_)) => self.is_text(),
            _ => false,
        };
        takes.then_some(self)
    }

    pub fn is_text(&self) -> bool {
        use Type::*;
        matches!(self, Text | Name | Word(_) | Template | Expression | Selector | Regex)
    }

    /// Describes the type for a message, such as "a list" or "`fresh` or `continue`".
    pub fn describe(&self) -> String {
        match self {
            Self::Word(words) => one_of(words.iter().copied()),
            Self::Either(types) => in_a_row(types.iter().map(Self::describe).collect(), "or"),
            Self::Text | Self::Name | Self::Template => "text".into(),
            Self::Expression => "an expression".into(),
            Self::Selector => "a selector".into(),
            Self::Regex => "a regular expression".into(),
            Self::Flag => "`true` or `false`".into(),
            Self::Count(..) => "a whole number".into(),
            Self::Number => "a number".into(),
            Self::Time { .. } => "a time".into(),
            Self::Schema => "a JSON Schema or its name".into(),
            Self::Any => "any value".into(),
            Self::List(_) => "a list".into(),
            Self::Map(_) | Self::Table(_) => "a table".into(),
        }
    }
}

/// Formats words as "`a`, `b` or `c`", without duplicates.
pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let words: indexmap::IndexSet<_, rustc_hash::FxBuildHasher> = words.into_iter().collect();
    in_a_row(words.iter().map(|word| format!("`{word}`")).collect(), "or")
}

pub(super) fn in_a_row(mut phrases: Vec<String>, conjunction: &str) -> String {
    let last = phrases.pop().unwrap_or_default();
    if phrases.is_empty() { last } else { format!("{} {conjunction} {last}", phrases.join(", ")) }
}

pub(super) fn without_article(noun: &str) -> &str {
    ["a ", "an ", "the "].into_iter().find_map(|article| noun.strip_prefix(article)).unwrap_or(noun)
}

/// Returns these tables and all tables that can be nested in them, each once, in declaration order.
pub(super) fn tables_within(roots: &[&'static Keys]) -> Vec<&'static Keys> {
    fn visit(kind: &Type, found: &mut Vec<&'static Keys>) {
        match kind {
            Type::Table(keys) if !found.iter().any(|known| std::ptr::eq(*known, *keys)) => {
                found.push(keys);
                keys.all().for_each(|key| visit(&key.kind, found));
            }
            Type::List(item) | Type::Map(item) => visit(item, found),
            Type::Either(kinds) => kinds.iter().for_each(|kind| visit(kind, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    roots.iter().for_each(|root| visit(&Type::Table(root), &mut found));
    found
}
