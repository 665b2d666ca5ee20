//! What the compiler made of a plan, as text for people.

mod bytecode;
mod ir;

pub use self::bytecode::bytecode;
pub use self::ir::ir;

/// Text as a JSON string, cut short where it would crowd out the structure around it.
fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let cut = text.char_indices().nth(SHOWN).map(|(end, _)| format!("{}…", &text[..end]));
    planc_vm::Value::from(cut.as_deref().unwrap_or(text)).json()
}

/// A value as JSON, cut short likewise.
fn shown(value: &planc_vm::Value) -> String {
    match value.as_text() {
        Some(text) => quoted(text),
        None => {
            let json = value.json();
            json.char_indices().nth(80).map(|(end, _)| format!("{}…", &json[..end])).unwrap_or(json)
        }
    }
}

fn listed<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

/// ` name=value`, or nothing.
fn setting(name: &str, value: Option<impl std::fmt::Display>) -> String {
    value.map(|value| format!(" {name}={value}")).unwrap_or_default()
}

/// ` name`, or nothing.
fn flag(name: &str, set: bool) -> String {
    if set { format!(" {name}") } else { String::new() }
}
