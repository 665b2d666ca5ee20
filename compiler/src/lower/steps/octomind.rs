//! Recognizes a plain Octomind plan, which is one that uses none of the keys that planc adds.

use crate::keys::{Field, Item, Table};

/// Returns whether Octomind reads this key of a plan, a call, a block or an edge. Conditions are not included.
fn is_octomind_key(name: &str) -> bool {
    matches!(
        name,
        "name"
            | "description"
            | "steps"
            | "entry"
            | "edges"
            | "max_transitions"
            | "max_cost"
            | "role"
            | "prompt"
            | "session"
            | "timeout"
            | "retries"
            | "model"
            | "workdir"
            | "skills"
            | "capabilities"
            | "count"
            | "run"
            | "parallel"
            | "min_success"
            | "max_parallel"
            | "source"
            | "match"
            | "loop"
            | "max_iterations"
            | "conditional"
            | "on_match"
            | "on_no_match"
            | "from"
            | "to"
    )
}

/// The keys whose value is a condition. Octomind reads only a text test there.
const CONDITIONS: [&str; 3] = ["exit_when", "condition", "when"];

pub fn is_plain(plan: &Table<'_>) -> bool {
    !plan.has("timeout") && is_plain_table(plan)
}

fn is_plain_table(table: &Table<'_>) -> bool {
    table.shape_name() != Some("sequence") && table.text("timeout").is_none() && table.fields.iter().all(is_plain_field)
}

fn is_plain_field(Field { key, is_alias, item, .. }: &Field<'_>) -> bool {
    if CONDITIONS.contains(&key.name) {
        return item.table().is_some() || item.is_hole();
    }
    let mut tables = item.list().unwrap_or_default().iter().filter_map(Item::table).chain(item.table());
    !is_alias && is_octomind_key(key.name) && tables.all(is_plain_table)
}
