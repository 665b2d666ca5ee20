//! Validates values against their declared types.

use std::collections::BTreeSet;

use planc_grammar::{Entry, Node, Span, Text, Value, nearest_keyword};

use super::declaration::{Key, Keys, Type, one_of};
use super::validated::{Checked, Item, Table};
use super::{inference, time};
use crate::ir::UnknownKey;
use crate::{Code, Finding, Report};

pub struct Validator<'a, 'r> {
    pub root: &'a Node<'a>,
    pub root_keys: &'static Keys,
    /// Top-level keys that were written in a nested table. They are treated as top-level keys.
    pub misplaced_root_keys: Vec<(&'static Key, &'a Entry<'a>)>,
    /// The spans of a block's keys that were written in its last step. They are treated as the block's.
    pub adopted_keys: BTreeSet<Span>,
    /// The number of unknown keys that were not a typo of a known key.
    pub unmatched_keys: usize,
    pub unknown_keys: Vec<UnknownKey>,
    /// Whether to ignore the keys that [were added](Key::is_added) after the first edition.
    pub ignores_added_keys: bool,
    pub report: &'r mut Report,
}

/// The position of a value, for a message.
#[derive(Clone, Copy)]
pub enum Position<'a> {
    Under(&'a str),
    In(&'a str),
}

impl<'a> Position<'a> {
    fn key(self) -> &'a str {
        let (Self::Under(key) | Self::In(key)) = self;
        key
    }
}

impl std::fmt::Display for Position<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Under(key) => write!(out, "`{key}`"),
            Self::In(key) => write!(out, "an item of `{key}`"),
        }
    }
}

impl<'a, 'r> Validator<'a, 'r> {
    pub fn new(root: &'a Node<'a>, root_keys: &'static Keys, report: &'r mut Report) -> Self {
        Self {
            root,
            root_keys,
            misplaced_root_keys: Vec::new(),
            adopted_keys: BTreeSet::new(),
            unmatched_keys: 0,
            unknown_keys: Vec::new(),
            ignores_added_keys: false,
            report,
        }
    }

    pub fn root(&mut self) -> Option<Table<'a>> {
        match &self.root.value {
            Value::Table(entries) => return Some(self.table(entries, self.root.span, self.root_keys)),
            Value::Hole => {}
            other => {
                let message =
                    format!("{} must be a table of keys, but this is {}", self.root_keys.noun, other.describe());
                self.report.add(Finding::error(Code::WrongType, self.root.span, message));
            }
        }
        None
    }

    /// Validates the value of one key. `keys` is the declaration of its table.
    pub fn value(&mut self, entry: &'a Entry<'a>, key: &'static Key, keys: &'static Keys) -> Item<'a> {
        let (node, position) = (&entry.node, Position::Under(&entry.key.text));
        let checked = match (&node.value, key.kind) {
            (Value::Text(text), Type::Word(own)) if key.is_discriminant && !own.contains(&text.as_str()) => {
                self.word(text, inference::words(keys, key), position)
            }
            (_, Type::Any) => return self.item(node, &key.kind, position),
            (Value::Text(text), _) if key.required && text.trim().is_empty() => self.empty(node, position),
            (Value::List(items), _) if key.required && items.is_empty() && matches!(key.kind, Type::List(_)) => {
                self.empty(node, position)
            }
            _ => return self.item(node, &key.kind, position),
        };
        Item { node, checked }
    }

    fn item(&mut self, node: &'a Node<'a>, kind: &'static Type, position: Position<'_>) -> Item<'a> {
        let checked = match (kind.accepting(&node.value).unwrap_or(kind), &node.value) {
            (_, Value::Hole) => Checked::Hole,
            // In YAML, a key with nothing after it, such as `review:`, is an empty table.
            (Type::Table(keys), Value::Null) if matches!(position, Position::Under(_)) => {
                Checked::Table(Box::new(self.table(&[], node.span, keys)))
            }
            (Type::Table(keys), Value::Table(entries)) => {
                Checked::Table(Box::new(self.table(entries, node.span, keys)))
            }
            (Type::List(kind), Value::List(items)) => {
                Checked::List(items.iter().map(|item| self.item(item, kind, Position::In(position.key()))).collect())
            }
            (Type::Map(kind), Value::Table(entries)) => {
                let mut read = |entry: &'a Entry<'a>| self.item(&entry.node, kind, Position::Under(&entry.key.text));
                Checked::Map(entries.iter().map(|entry| (entry.key.name(), read(entry))).collect())
            }
            (Type::Word(words), Value::Text(text)) => self.word(text, words.iter().copied(), position),
            (Type::Name, Value::Text(text)) if text.trim().is_empty() => self.empty(node, position),
            (kind, value) if kind.accepting(value).is_none() => self.wrong_type(node, kind, position),
            (kind @ Type::Time { may_be_zero }, _) => self.time(node, kind, *may_be_zero, position),
            (kind, Value::Integer(number)) => self.in_range(node, *number as f64, kind, position),
            (kind, Value::Float(number)) => self.in_range(node, *number, kind, position),
            _ => Checked::Plain,
        };
        Item { node, checked }
    }

    fn word(
        &mut self,
        text: &Text<'_>,
        words: impl Iterator<Item = &'static str> + Clone,
        position: Position<'_>,
    ) -> Checked<'a> {
        if let Some(word) = words.clone().find(|word| *word == text.as_str()) {
            return Checked::Word(word);
        }
        let near = inference::nearest_word(text, words.clone());
        let finding = Finding::error(Code::InvalidValue, text.span(), format!("{position} must be {}", one_of(words)));
        self.report.add(finding.suggest(near));
        near.filter(|near| near.is_unique).map_or(Checked::Hole, |near| Checked::Word(near.word))
    }

    fn in_range(&mut self, node: &Node<'_>, number: f64, kind: &Type, position: Position<'_>) -> Checked<'a> {
        let wanted = match *kind {
            Type::Count(least, _) if number < least as f64 => format!("at least {least}"),
            Type::Count(_, most) if number > most as f64 => format!("at most {most}"),
            Type::Number if !number.is_finite() => "a finite number".into(),
            Type::Number if number < 0.0 => "at least 0".into(),
            _ => return Checked::Plain,
        };
        self.hole(Finding::error(Code::InvalidValue, node.span, format!("{position} must be {wanted}")))
    }

    fn time(&mut self, node: &Node<'_>, kind: &'static Type, may_be_zero: bool, position: Position<'_>) -> Checked<'a> {
        let wanted = match time::seconds(&node.value) {
            None if node.text().is_some() => return self.wrong_type(node, kind, position),
            Some(0) if !may_be_zero => "more than 0".into(),
            Some(..=time::MAX_SECS) => return Checked::Plain,
            _ => format!("between 0 and {} seconds", time::MAX_SECS),
        };
        self.hole(Finding::error(Code::InvalidValue, node.span, format!("{position} must be {wanted}")))
    }

    fn empty(&mut self, node: &Node<'_>, position: Position<'_>) -> Checked<'a> {
        self.hole(Finding::error(Code::InvalidValue, node.span, format!("{position} must not be empty")))
    }

    fn wrong_type(&mut self, node: &Node<'_>, kind: &'static Type, position: Position<'_>) -> Checked<'a> {
        let message = format!("{position} must be {}, but this is {}", kind.describe(), node.value.describe());
        let finding = Finding::error(Code::WrongType, node.span, message);
        let unquoted = |text: &str| match kind {
            Type::Flag => text.parse::<bool>().ok().map(|flag| flag.to_string()),
            Type::Count(..) => text.parse::<u32>().ok().map(|count| count.to_string()),
            Type::Number | Type::Time { .. } => {
                text.parse::<serde_json::Number>().ok().map(|number| number.to_string())
            }
            _ => None,
        };
        let finding = match (&node.value, kind) {
            (Value::Text(text), _) if let Some(bare) = unquoted(text) => {
                finding.help("remove the quotes").fix(node.span, bare)
            }
            (Value::Text(text), Type::Flag) if let Some(near) = nearest_keyword(text, ["true", "false"]) => {
                finding.suggest(Some(near))
            }
            (_, Type::Time { .. }) => {
                finding.help("write a number of seconds, or a text such as `\"90s\"` or `\"10m\"`")
            }
            (Value::Bool(_) | Value::Integer(_) | Value::Float(_), _) if kind.is_text() => {
                finding.help("put it in quotes")
            }
            (Value::Table(_), Type::List(Type::Table(_))) => {
                finding.help("in TOML, use double brackets in its header; in YAML, begin each item with `- `")
            }
            (value, Type::List(item)) if item.accepting(value).is_some() => finding.help("put it in square brackets"),
            _ => finding,
        };
        self.hole(finding)
    }

    fn hole(&mut self, finding: Finding) -> Checked<'a> {
        self.report.add(finding);
        Checked::Hole
    }
}
