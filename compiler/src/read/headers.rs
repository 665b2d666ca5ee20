//! Mistyped TOML headers. One `[[stpes]]` moves tables to other parents, so nothing else in the file can be trusted.

use planc_grammar::{Format, Node, Span, Value};

use crate::keys::{Keys, Type};
use crate::{Code, Finding, Report, Source, nearest};

pub fn mistyped(source: &Source, base: u32, root: &Node<'_>, keys: &'static Keys) -> Vec<Finding> {
    if Format::of(&source.path, &source.text) != Format::Toml {
        return Vec::new();
    }
    let mut start = base;
    let lines = source.text.split_inclusive('\n').map(|line| {
        start += line.len() as u32;
        (line, start - line.len() as u32)
    });
    let findings = lines.filter_map(|(line, start)| in_header(line, start, keys));
    findings.take(Report::SHOWN).filter(|finding| !in_text(root, finding.span.start)).collect()
}

fn in_header(line: &str, start: u32, mut keys: &'static Keys) -> Option<Finding> {
    let path = line.trim_start().strip_prefix('[')?.trim_start_matches('[');
    let mut offset = start + (line.len() - path.len()) as u32;
    let mut words = path.split_once(']')?.0.split('.').peekable();
    while let Some(written) = words.next() {
        let word = written.trim();
        let Some(key) = keys.all().find(|key| key.is_called(word)) else {
            let lists = keys.all().filter(|key| tables_in(&key.kind).is_some());
            let near = nearest(word, lists.map(|key| key.name))?;
            let at = offset + (written.len() - written.trim_start().len()) as u32;
            let message = format!("{} has no key `{word}`", keys.noun);
            let finding = Finding::error(Code::UnknownKey, Span::new(at, at + word.len() as u32), message);
            return Some(finding.suggest(Some(near)));
        };
        words.peek()?;
        keys = tables_in(&key.kind)?;
        offset += written.len() as u32 + 1;
    }
    None
}

fn tables_in(kind: &Type) -> Option<&'static Keys> {
    if let Type::List(Type::Table(keys)) = kind { Some(keys) } else { None }
}

/// Whether an offset is inside a string, where a line only looks like a header.
fn in_text(node: &Node<'_>, offset: u32) -> bool {
    match &node.value {
        Value::Text(_) => node.span.touches(offset),
        Value::List(items) => items.iter().any(|item| in_text(item, offset)),
        Value::Table(entries) => entries.iter().any(|entry| in_text(&entry.node, offset)),
        _ => false,
    }
}
