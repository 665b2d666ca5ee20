//! A field that a value cannot have, or that is a near miss of one it has.

use super::evidence::{near_field, occurrences, with_places};
use super::{Paths, Subject};
use crate::ir::{FieldPath, Kind, Name, Span, StepId, Use};
use crate::phrase::listed;
use crate::types::{Kinds, Lookup, Trouble, Type};
use crate::{Code, Finding, Map, Report, nearest};

pub(super) fn check(subject: &Subject<'_>, paths: &Paths, report: &mut Report) {
    let mut findings = Vec::new();
    for snag in &paths.snags {
        let (Trouble::Field(of, found), Some((field, place))) = (&snag.trouble, snag.field(subject)) else { continue };
        let is_costly = !subject.affords(8, report);
        let owner = || format!("`{}`", snag.owner(subject));
        let Some(finding) = refusal(of, found, field, place, owner, is_costly) else { continue };
        let producer = subject.reads[snag.read].producer().filter(|_| matches!(found, Lookup::NoFields));
        findings.push(match producer.and_then(|id| plain_call(subject, id)) {
            Some(id) => finding
                .related(subject.plan[id].name.span, "replies in plain text")
                .help(format!("give `{}` a `schema` that has `{field}`", subject.name(id))),
            None => finding,
        });
    }
    for (id, step) in subject.plan.all() {
        if let Kind::Use(used) = &step.kind {
            arguments(subject, used, report);
        }
        field_paths(subject, id, |owner, of, found, name| {
            findings.extend(refusal(of, found, &name.value, name.span, || owner.into(), false))
        });
    }
    let mut by_repair: Map<Option<(&str, String)>, Vec<Finding>> = Map::default();
    for finding in findings {
        let repair = finding.fix.as_ref().and_then(|fix| Some((subject.sources.text(fix.span)?, fix.text.clone())));
        by_repair.entry(repair).or_default().push(finding);
    }
    for (index, (repair, findings)) in by_repair.into_iter().enumerate() {
        let blamed = repair
            .filter(|_| index < Report::SHOWN)
            .and_then(|(read, declared)| blame_declaration(subject, read, &declared, &findings));
        blamed.map_or(findings, |finding| vec![finding]).into_iter().for_each(|finding| report.add(finding));
    }
}

/// A field's declaration is the mistyped side if its spelling is nowhere else, while the one that is read recurs.
fn blame_declaration(subject: &Subject<'_>, read: &str, declared: &str, findings: &[Finding]) -> Option<Finding> {
    let plan = subject.plan;
    let text = subject.sources.text(plan.span)?;
    let mut places = occurrences(text, declared).map(|at| plan.span.start + at as u32);
    let start = places.next().filter(|_| places.next().is_none() && occurrences(text, read).nth(1).is_some())?;
    let schemas = subject.calls().filter_map(|(_, call)| Some(call.schema.as_ref()?.span));
    schemas.chain(plan.args.iter().flatten().map(|argument| argument.name.span)).find(|span| span.touches(start))?;
    let place = Span::new(start, start + declared.len() as u32);
    let finding =
        Finding::error(Code::UnknownField, place, format!("this declares `{declared}`, but the plan reads `{read}`"));
    let finding = finding.label("nothing uses this name").help(format!("rename it to `{read}`")).fix(place, read);
    Some(with_places(finding, &findings.iter().map(|finding| finding.span).collect::<Vec<_>>(), "read here"))
}

/// The call behind a step's value, if it has no schema.
fn plain_call(subject: &Subject<'_>, id: StepId) -> Option<StepId> {
    match &subject.plan[id].kind {
        Kind::Call(call) => call.schema.is_none().then_some(id),
        kind => plain_call(subject, subject.plan.last_with_value(kind.steps())?),
    }
}

/// The finding for a field that is no mere risk.
fn refusal(
    of: &Type,
    found: &Lookup,
    field: &str,
    place: Span,
    owner: impl FnOnce() -> String,
    is_costly: bool,
) -> Option<Finding> {
    if matches!(found, Lookup::Sure(_) | Lookup::Optional(_)) || (is_costly && found.value().is_some()) {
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
pub(super) fn field_paths(subject: &Subject<'_>, id: StepId, mut doubt: impl FnMut(&str, &Type, &Lookup, &Name)) {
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
                doubt(&owner, &at, &found, name);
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
