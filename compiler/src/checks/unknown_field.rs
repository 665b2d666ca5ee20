//! Reports a field that a value cannot have, or that is a misspelling of one that it has.

use planc_grammar::is_identifier;

use super::analysis::declarations::find_declaration;
use super::analysis::subtraction::with_spaces;
use super::analysis::uncertain_fields::{FieldStatus, Origin, UncertainField};
use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::diagnostics::work_budget::WorkBudget;
use crate::display::phrase::listed;
use crate::ir::{StepId, StepKind};
use crate::{Code, Finding, Fix, Map};

pub(super) fn check(cx: &CheckContext<'_>, fields: &[UncertainField<'_>], sink: &mut Sink<'_>) {
    let mut by_plain_call: Map<StepId, Vec<&UncertainField<'_>>> = Map::default();
    let mut by_similar_field: Map<&str, Vec<&UncertainField<'_>>> = Map::default();
    for field in fields {
        match field.status {
            FieldStatus::NoFields => match source_step(cx, field).and_then(|id| call_without_schema(cx, id)) {
                Some(id) => by_plain_call.entry(id).or_default().push(field),
                None => sink.add(finding(cx, field)),
            },
            FieldStatus::Unknown => match field.similar_field().filter(|similar| similar.is_unique) {
                Some(similar) => by_similar_field.entry(similar.word).or_default().push(field),
                None => sink.add(finding(cx, field)),
            },
            FieldStatus::Unlisted | FieldStatus::Optional => {}
        }
    }
    for (id, fields) in by_plain_call {
        if !cx.has_unrecognized_key(cx.plan[id].span) {
            sink.add(missing_schema(cx, id, &fields));
        }
    }
    let budget = WorkBudget::default();
    for (declared, fields) in by_similar_field {
        let declaration = find_declaration(cx, declared, &budget);
        for field in fields {
            sink.add(finding(cx, field).also_at(declaration.as_slice(), "this field has a similar name"));
        }
    }
}

fn finding(cx: &CheckContext<'_>, field: &UncertainField<'_>) -> Finding {
    let (base, name) = (field.describe_base(cx), field.name.value);
    let message = match field.status {
        FieldStatus::NoFields => format!("{base} is {}, which has no field `{name}`", field.base_kinds.present()),
        _ => format!("{base} has no field `{name}`"),
    };
    let finding = Finding::error(Code::UnknownField, field.name.span, message).label("no such field");
    let is_in_brackets = cx.sources.text(field.name.span).is_some_and(|written| written.starts_with('['));
    if let Some(at) = field.subtraction.filter(|_| !is_in_brackets) {
        return with_spaces(finding, field.name, at);
    }
    if field.known_fields.is_empty() {
        return finding;
    }
    let finding = finding.help(format!("its fields are {}", listed(&field.known_fields, "and")));
    let mut finding = finding.suggest(field.similar_field());
    finding.fix = finding.fix.take().and_then(|fix| match field.origin {
        Origin::Selector(_) if is_in_brackets => {
            let written = cx.sources.text(field.name.span)?;
            let is_plain = written.matches(name).count() == 1 && !fix.text.contains(['"', '\'', '\\']);
            is_plain.then(|| Fix { text: written.replace(name, &fix.text), ..fix })
        }
        Origin::Selector(_) if !is_identifier(&fix.text) => None,
        _ => Some(fix),
    });
    finding
}

/// However many fields are read from a plain-text reply, the one mistake is the missing schema.
fn missing_schema(cx: &CheckContext<'_>, call: StepId, fields: &[&UncertainField<'_>]) -> Finding {
    let (step, name, field) = (&cx.plan[call], cx.name(call), fields[0].name.value);
    let (label, help) = if field == "file" && step.parent.is_none() {
        ("this step saves no file", format!("give `{name}` a `save`, or a `schema` that has `file`"))
    } else {
        ("this step replies in plain text", format!("give `{name}` a `schema` that has `{field}`"))
    };
    let others: Vec<_> = fields[1..].iter().map(|field| field.name.span).collect();
    finding(cx, fields[0]).related(step.name.span, label).help(help).also_at(&others, "a field is read here too")
}

/// Returns the step whose value the field's selector starts from.
fn source_step(cx: &CheckContext<'_>, field: &UncertainField<'_>) -> Option<StepId> {
    let Origin::Selector(error) = field.origin else { return None };
    cx.reads[error.read].producer()
}

/// Returns the call that gives a step its value, if that call has no schema.
fn call_without_schema(cx: &CheckContext<'_>, id: StepId) -> Option<StepId> {
    match &cx.plan[id].kind {
        StepKind::Call(call) => call.schema.is_none().then_some(id),
        kind => call_without_schema(cx, cx.plan.last_with_value(kind.steps())?),
    }
}
