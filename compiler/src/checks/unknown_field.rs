//! A field that a value cannot have, or that is a near miss of one it has.

use super::evidence::near_field;
use super::{Paths, Subject};
use crate::ir::{FieldPath, Kind, Name, Span, StepId, Use};
use crate::phrase::listed;
use crate::types::{Kinds, Lookup, Trouble, Type};
use crate::{Code, Finding, Report, nearest};

pub(super) fn check(subject: &Subject<'_>, paths: &Paths, report: &mut Report) {
    for snag in &paths.snags {
        let (Trouble::Field(of, found), Some((field, place))) = (&snag.trouble, snag.field(subject)) else { continue };
        let Some(finding) = refusal(of, found, field, place, || format!("`{}`", snag.owner(subject)), report) else {
            continue;
        };
        let producer = subject.reads[snag.read].producer().filter(|_| matches!(found, Lookup::NoFields));
        report.add(match producer.and_then(|id| plain_call(subject, id)) {
            Some(id) => finding
                .related(subject.plan[id].name.span, "replies in plain text")
                .help(format!("give `{}` a `schema` that has `{field}`", subject.name(id))),
            None => finding,
        });
    }
    for (id, step) in subject.plan.all() {
        match &step.kind {
            Kind::Use(used) => arguments(subject, used, report),
            _ => field_paths(
                subject,
                id,
                |owner, of, found, name, report| {
                    refusal(of, found, &name.value, name.span, || owner.into(), report)
                        .into_iter()
                        .for_each(|finding| report.add(finding));
                },
                report,
            ),
        }
    }
}

/// The call behind a step's value, if it has no schema.
fn plain_call(subject: &Subject<'_>, id: StepId) -> Option<StepId> {
    match &subject.plan[id].kind {
        Kind::Call(call) => call.schema.is_none().then_some(id),
        kind => plain_call(subject, subject.plan.last_with_value(kind.steps())?),
    }
}

/// The finding for a field that is no mere risk.
pub(super) fn refusal(
    of: &Type,
    found: &Lookup,
    field: &str,
    place: Span,
    owner: impl FnOnce() -> String,
    report: &Report,
) -> Option<Finding> {
    if matches!(found, Lookup::Sure(_) | Lookup::Optional(_)) || (report.flooded() && found.value().is_some()) {
        return None;
    }
    if let Lookup::NoFields = found {
        let message = format!("{} is {}, which has no field `{field}`", owner(), of.kinds().present());
        return Some(Finding::error(Code::UnknownField, place, message).label("no such field"));
    }
    near_field(of, field, |near| {
        let finding = || {
            Finding::error(Code::UnknownField, place, format!("{} has no field `{field}`", owner()))
                .label("no such field")
        };
        match (near, found) {
            (Some(_), _) => Some(finding().suggest(near)),
            (None, Lookup::Forbidden) if of.field_names().is_empty() => Some(finding().help("it has no fields at all")),
            (None, Lookup::Forbidden) => {
                Some(finding().help(format!("it has {}", listed(of.field_names().keys(), "and"))))
            }
            _ => None,
        }
    })
}

/// Follows a step's `accept` or `key` to the first field that its type is not sure of.
pub(super) fn field_paths(
    subject: &Subject<'_>,
    id: StepId,
    mut doubt: impl FnMut(&str, &Type, &Lookup, &Name, &mut Report),
    report: &mut Report,
) {
    let (owner, start, paths): (_, _, &[FieldPath]) = match &subject.plan[id].kind {
        Kind::Call(call) => match (&call.votes, &call.schema) {
            (Some(votes), Some(schema)) => {
                ("a vote", Type::of_schema(&schema.json), std::slice::from_ref(&votes.accept))
            }
            _ => return,
        },
        Kind::UntilQuiet(block) => {
            ("what a round finds", subject.types.step(subject.id, id).elements().unwrap_or_default(), &block.key)
        }
        _ => return,
    };
    for path in paths {
        let (mut owner, mut at) = (owner.to_owned(), start.clone());
        for name in path {
            let found = at.field(&name.value);
            if at.kinds() != Kinds::ANY {
                doubt(&owner, &at, &found, name, report);
            }
            (owner, at) = (format!("`{}`", name.value), found.value().cloned().unwrap_or_default());
        }
    }
}

fn arguments(subject: &Subject<'_>, used: &Use, report: &mut Report) {
    let Some(declared) = used.plan.and_then(|plan| subject.plans[plan.index()].args.as_ref()) else { return };
    let names = || declared.iter().map(|argument| &*argument.name.value);
    for (name, _) in used.args.iter().filter(|(name, _)| names().all(|known| known != &*name.value)) {
        let finding = Finding::error(
            Code::UnknownField,
            name.span,
            format!("`{}` takes no argument `{}`", used.target.value, name.value),
        );
        let help =
            if declared.is_empty() { "it takes none".into() } else { format!("it takes {}", listed(names(), "and")) };
        report.add(finding.label("no such argument").help(help).suggest(nearest(&name.value, names())));
    }
}
