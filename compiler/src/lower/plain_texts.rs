//! Collects the texts that have braces although their keys take no template, so that a check can warn about them.

use planc_grammar::{Braces, Node, Value};

use crate::ir::PlainText;
use crate::keys::{Item, Table, Type};

/// The keys whose text only documents the plan, or whose braces another check reports.
const SKIPPED: [&str; 7] = ["description", "when_to_use", "picture", "cost", "command", "setup", "workdir"];

pub fn plain_texts(plan: &Table<'_>, braces: Braces) -> Vec<PlainText> {
    let mut collector = Collector { opener: braces.pair().0, found: Vec::new() };
    collector.table(plan);
    // A YAML alias repeats the text of its anchor.
    collector.found.sort_by_key(|found| found.text.span);
    collector.found.dedup_by_key(|found| found.text.span);
    collector.found
}

struct Collector {
    opener: &'static str,
    found: Vec<PlainText>,
}

impl Collector {
    fn table(&mut self, table: &Table<'_>) {
        for field in table.fields.iter().filter(|field| !SKIPPED.contains(&field.key.name)) {
            self.item(field.key.name, &field.item, &field.key.kind);
        }
    }

    fn item(&mut self, key: &'static str, item: &Item<'_>, kind: &'static Type) {
        let Some(node) = item.node() else { return };
        match kind.accepting(&node.value).unwrap_or(kind) {
            Type::Table(_) => item.table().into_iter().for_each(|table| self.table(table)),
            Type::List(kind) => item.list().into_iter().flatten().for_each(|item| self.item(key, item, kind)),
            Type::Map(kind) => item.map().into_iter().flatten().for_each(|(_, item)| self.item(key, item, kind)),
            Type::Text | Type::Name | Type::Regex | Type::Schema => self.node(key, node),
            // Under the other keys that take any value, a text is a template or becomes part of an expression.
            Type::Any if key == "default" => self.node(key, node),
            _ => {}
        }
    }

    fn node(&mut self, key: &'static str, node: &Node<'_>) {
        match &node.value {
            Value::Text(text) if text.contains(self.opener) => self.found.push(PlainText { key, text: text.name() }),
            Value::List(items) => items.iter().for_each(|item| self.node(key, item)),
            Value::Table(entries) => entries.iter().for_each(|entry| self.node(key, &entry.node)),
            _ => {}
        }
    }
}
