//! Adds a case to the text of a test file, and keeps everything else as it was written.

use planc_grammar::{Format, Node};
use planc_tools::testing::{DraftExpectation, Trace};
use serde_json::Value;

/// The keys of a case that have a line for each of their entries. They come last, in this order.
const SECTIONS: [&str; 2] = ["replies", "expect"];

/// Returns a test file for a plan, without cases.
pub fn empty_file(format: Format, plan: &str) -> String {
    let plan = Value::from(plan);
    match format {
        Format::Toml => format!("plan = {plan}\n"),
        Format::Yaml => format!("plan: {}\ncases:\n", inline(&plan)),
        Format::Json => format!("{{\n  \"plan\": {plan},\n  \"cases\": []\n}}\n"),
    }
}

/// Returns the text with one more case, or `None` if it has no place for one.
pub fn with_case(text: &str, format: Format, run: &Trace, name: &str) -> Option<String> {
    if format == Format::Toml {
        return Some(format!("{}\n\n{}", text.trim_end(), run.draft_case(name, DraftExpectation::SameResult)));
    }
    let case = run.case_json(name, DraftExpectation::SameResult);
    let root = planc_grammar::parse(text, format, 0).root;
    match root.get("cases") {
        Some(list) if list.list().is_some() && text.get(list.span.start as usize..)?.starts_with('[') => {
            in_brackets(text, list, &case)
        }
        _ if format == Format::Json => None,
        Some(list) => after_block(text, &root, list, &case),
        None => Some(format!("{}\ncases:\n{}", text.trim_end(), yaml_item(&case, "  "))),
    }
}

/// Adds the case to a JSON list, or to a YAML list in the same style. What follows the last element stays after it.
fn in_brackets(text: &str, list: &Node<'_>, case: &Value) -> Option<String> {
    let last = list.list()?.last();
    let (before, after) = text.split_at_checked(last.map_or(list.span.start + 1, |last| last.span.end) as usize)?;
    let entry = |key: &str, value: &Value| format!("{}: {}", inline(&key.into()), inline(value));
    let entries = entries(case).map(|(key, value)| match value.as_object().filter(|_| SECTIONS.contains(&key)) {
        Some(section) => {
            let lines: Vec<_> = section.iter().map(|(key, value)| format!("\n        {}", entry(key, value))).collect();
            format!("\n      \"{key}\": {{{}\n      }}", lines.join(","))
        }
        None => format!("\n      {}", entry(key, value)),
    });
    let (comma, indent) = if last.is_some() { (",", "") } else { ("", "\n  ") };
    Some(format!("{before}{comma}\n    {{{}\n    }}{indent}{after}", entries.collect::<Vec<_>>().join(",")))
}

/// Adds the case to a YAML list of dashes, before the next top-level key and the comments above that key.
fn after_block(text: &str, root: &Node<'_>, list: &Node<'_>, case: &Value) -> Option<String> {
    let entries = root.table()?;
    let key = entries.entry("cases")?.key.span;
    let next_key = entries.iter().map(|entry| entry.key.span.start).find(|&start| start > key.start);
    let mut end = next_key.map_or(text.len(), |start| start as usize);
    while let Some(comment) = text[..end].trim_end().rsplit_once('\n').filter(|(_, line)| line.starts_with('#')) {
        end = comment.0.len() + 1;
    }
    let (before, after) = text.split_at_checked(end)?;
    let first_dash = before.get(key.end as usize..)?.lines().find(|line| line.trim_start().starts_with('-'));
    let indent = first_dash.filter(|_| list.list().is_some()).and_then(|line| line.split('-').next()).unwrap_or("  ");
    let line_break = if before.ends_with('\n') { "" } else { "\n" };
    Some(format!("{before}{line_break}{}{after}", yaml_item(case, indent)))
}

fn yaml_item(case: &Value, indent: &str) -> String {
    let mut text = String::new();
    for (key, value) in entries(case) {
        text += &format!("{indent}{} {key}:", if text.is_empty() { '-' } else { ' ' });
        match value.as_object().filter(|section| SECTIONS.contains(&key) && !section.is_empty()) {
            Some(section) => {
                text.extend(
                    section.iter().map(|(key, value)| format!("\n{indent}    {}: {}", yaml_key(key), inline(value))),
                );
            }
            None => text += &format!(" {}", inline(value)),
        }
        text.push('\n');
    }
    text
}

/// Returns the entries of a case: its name, its settings, and then its sections.
fn entries(case: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let mut entries: Vec<_> = case.as_object().into_iter().flatten().map(|(key, value)| (&**key, value)).collect();
    entries.sort_by_key(|&(key, _)| (key != "name", SECTIONS.iter().position(|section| *section == key)));
    entries.into_iter()
}

fn yaml_key(key: &str) -> String {
    let is_plain = planc_grammar::is_identifier(key) && !["true", "false", "null"].contains(&&*key.to_lowercase());
    if is_plain { key.into() } else { inline(&key.into()) }
}

/// Formats a value as JSON that is also YAML, which forbids or folds some characters that JSON leaves as they are.
fn inline(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    value.to_string().chars().map(escape).collect()
}
