//! Lowers the keys of an `each` that name its items, order them and try them again.

use crate::ir::{ItemOptions, Name};
use crate::keys::Table;
use crate::lower::lowerer::{Lowerer, key_span};
use crate::lower::question::not_a_name;
use crate::{Code, Finding};

/// The words that already mean something inside every `each`.
const RESERVED: [&str; 9] = ["input", "args", "item_index", "prev", "iteration", "diff", "true", "false", "null"];

pub fn options(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> ItemOptions {
    if table.has("after") && table.str("merge") == Some("pick") {
        let message = "`after` cannot be used with `merge = \"pick\"`";
        lowerer.report(
            Finding::error(Code::ConflictingKeys, key_span(table, "after"), message)
                .label("an item waits until the items before it are merged")
                .related(key_span(table, "merge"), "this merges only one item, after the block"),
        );
    }
    ItemOptions {
        alias: table.name("as").and_then(|name| alias(lowerer, name)),
        label: lowerer.template_of(table, "label"),
        id: table.get("id").map(|id| lowerer.expression(id)),
        after: table.get("after").map(|after| lowerer.expression(after)),
        retries: table.count("retries").unwrap_or(0),
        fail_fast: table.flag("fail_fast").unwrap_or(false),
    }
}

/// `as = "item"` only states the default, so an inner block still hides that name.
fn alias(lowerer: &mut Lowerer<'_, '_>, name: Name) -> Option<Name> {
    if !planc_grammar::is_identifier(&name.value) {
        lowerer.report(not_a_name("an item", &name));
    } else if RESERVED.contains(&&*name.value) {
        let message = format!("`{}` is a reserved name, so it cannot name an item", name.value);
        lowerer.report(Finding::error(Code::ReservedName, name.span, message).help("choose another name"));
    }
    (&*name.value != "item").then_some(name)
}
