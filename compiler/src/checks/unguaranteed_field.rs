//! Warns about a field that a reply may lack even though it matches its schema.

use std::collections::BTreeSet;

use super::analysis::uncertain_fields::{FieldStatus, Origin, UncertainField};
use super::context::CheckContext;
use crate::analysis::reads::{Content, Form, Read};
use crate::analysis::types::Kinds;
use crate::diagnostics::report::Sink;
use crate::display::phrase::listed;
use crate::{Code, Finding, Map};

pub(super) fn check(cx: &CheckContext<'_>, fields: &[UncertainField<'_>], sink: &mut Sink<'_>) {
    if fields.is_empty() {
        return;
    }
    let test_counts = count_tests(cx);
    let mut seen = BTreeSet::new();
    for field in fields {
        let Origin::Selector(error) = field.origin else {
            sink.extend((field.status == FieldStatus::Unlisted).then(|| unlisted(cx, field)));
            continue;
        };
        let read = &cx.reads[error.read];
        // A filter or another condition on the same value may tell the author that the field is there.
        let tests = test_counts.get(&*read.name.value).copied().unwrap_or_default();
        let may_be_checked = error.follows_filter || tests > usize::from(is_in_condition(cx, read));
        let finding = match field.status {
            _ if read.is_optional => continue,
            FieldStatus::Unlisted => unlisted(cx, field),
            // The proof of a statement shows whether a missing field can break it.
            FieldStatus::Optional if cx.sites[read.site].is_statement() => continue,
            FieldStatus::Optional
                if error.access.is_some() && !cx.plan.rules.fields_map_over_lists && !may_be_checked =>
            {
                optional(cx, field, read)
            }
            _ => continue,
        };
        if seen.insert(finding.message.clone()) {
            sink.add(finding);
        }
    }
}

fn unlisted(cx: &CheckContext<'_>, field: &UncertainField<'_>) -> Finding {
    let name = field.name.value;
    let message = format!("the schema of {} does not mention `{name}`", field.describe_base(cx));
    Finding::warning(Code::UnguaranteedField, field.name.span, message)
        .label("the agent is not asked for this field")
        .note(format!("the schema lists {}", listed(&field.known_fields, "and")))
        .help(format!("add `{name}` to its `properties` and `required`"))
}

fn optional(cx: &CheckContext<'_>, field: &UncertainField<'_>, read: &Read<'_>) -> Finding {
    let name = field.name.value;
    let alternative = match read.form {
        Form::Placeholder(_) => "end the placeholder with `?`",
        _ => "test it with `has` first",
    };
    let help = match field.base_kinds.present() {
        Kinds::RECORD => format!("add `{name}` to the schema's `required`, or {alternative}"),
        kinds => format!("the value can be {kinds}; give every reply a schema that requires `{name}`"),
    };
    let message = format!("{} may lack the field `{name}`", field.describe_base(cx));
    Finding::warning(Code::UnguaranteedField, field.name.span, message)
        .label("the run fails here if it is missing")
        .help(help)
}

fn is_in_condition(cx: &CheckContext<'_>, read: &Read<'_>) -> bool {
    matches!(cx.sites[read.site].content, Content::Expr(_, purpose) if purpose.is_condition())
}

/// Counts how often conditions read each name.
fn count_tests<'a>(cx: &CheckContext<'a>) -> Map<&'a str, usize> {
    let mut counts = Map::default();
    for read in cx.reads.iter().filter(|read| is_in_condition(cx, read)) {
        *counts.entry(&*read.name.value).or_default() += 1;
    }
    counts
}
