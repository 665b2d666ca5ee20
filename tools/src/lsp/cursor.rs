//! Finds the key or the value at an offset, together with the dialect's declaration of it.

use planc_compiler::keys::{Key, Keys, Type};
use planc_grammar::{Entry, Node, Table, Value};

/// A table of the document, with the keys that are declared for it.
#[derive(Clone, Copy)]
pub struct DeclaredTable<'t> {
    pub keys: &'static Keys,
    pub table: &'t Table<'t>,
}

#[derive(Clone, Copy)]
pub enum CursorTarget<'t> {
    /// The cursor is on a key, which may or may not be declared.
    Key(DeclaredTable<'t>, &'t Entry<'t>),
    /// The cursor is on a scalar value, at any depth under a declared key.
    Value { owner: DeclaredTable<'t>, key: &'static Key, kind: &'static Type, node: &'t Node<'t> },
}

impl DeclaredTable<'_> {
    /// Looks up a key, and prefers the declaration in the table's own shape.
    pub fn key(self, word: &str) -> Option<&'static Key> {
        self.keys.of(self.keys.shape_of(self.table)).chain(self.keys.all()).find(|key| key.has_name(word))
    }
}

pub fn at<'t>(root: &'t Node<'t>, keys: &'static Keys, offset: u32) -> Option<CursorTarget<'t>> {
    in_table(DeclaredTable { keys, table: root.table()? }, offset)
}

fn in_table(owner: DeclaredTable<'_>, offset: u32) -> Option<CursorTarget<'_>> {
    // Arrays of tables can be interleaved in TOML, so the spans of several entries may contain the offset.
    owner.table.iter().find_map(|entry| {
        if entry.key.span.touches(offset) {
            return Some(CursorTarget::Key(owner, entry));
        }
        let key = owner.key(&entry.key.text).filter(|_| entry.node.span.touches(offset))?;
        in_value(owner, key, &key.kind, &entry.node, offset)
    })
}

fn in_value<'t>(
    owner: DeclaredTable<'t>,
    key: &'static Key,
    kind: &'static Type,
    node: &'t Node<'t>,
    offset: u32,
) -> Option<CursorTarget<'t>> {
    let inner =
        |kind, node: &'t Node<'t>| node.span.touches(offset).then(|| in_value(owner, key, kind, node, offset))?;
    match (&node.value, kind.accepting(&node.value)) {
        (Value::Table(table), Some(Type::Table(keys))) => in_table(DeclaredTable { keys, table }, offset),
        (Value::Table(table), Some(&Type::Map(kind) | kind @ Type::Any)) => {
            table.iter().find_map(|entry| inner(kind, &entry.node))
        }
        (Value::List(list), Some(&Type::List(kind) | kind @ Type::Any)) => {
            list.iter().find_map(|node| inner(kind, node))
        }
        (Value::Table(_) | Value::List(_), _) => None,
        _ => Some(CursorTarget::Value { owner, key, kind, node }),
    }
}

/// Returns the alternatives of a union type, or else the type itself.
pub fn alternatives(kind: &'static Type) -> &'static [Type] {
    if let Type::Either(kinds) = kind { kinds } else { std::slice::from_ref(kind) }
}

/// What a value refers to. The key's declaration says only that the value is a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameRole {
    /// The value declares the name of a step or an item.
    Declaration,
    Step,
    /// The value names a top-level step that a route leads to or from.
    Target,
    /// The value names a step inside the block that has this key.
    Member,
    Agent,
    Schema,
    Plan,
    File,
}

pub fn name_role(key: &Key) -> Option<NameRole> {
    Some(match (key.name, key.kind) {
        ("name" | "title" | "id" | "as", _) => NameRole::Declaration,
        ("source" | "output" | "of" | "each", Type::Name) => NameRole::Step,
        ("entry" | "from" | "to" | "next" | "on_timeout", _) => NameRole::Target,
        ("on_match" | "on_no_match", _) => NameRole::Member,
        ("role" | "agent", _) => NameRole::Agent,
        (_, Type::Schema) => NameRole::Schema,
        ("use" | "workflow", _) => NameRole::Plan,
        ("prompt_file", _) => NameRole::File,
        _ => return None,
    })
}
