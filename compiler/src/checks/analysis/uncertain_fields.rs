//! Finds the fields that a plan reads but a value may not have: in selectors, and in `accept` and `key` settings.

use planc_vm::Text;

use super::path_errors::{PathError, PathErrors};
use super::subtraction::subtraction;
use crate::analysis::types::{AccessError, Kinds, Lookup, Type};
use crate::checks::context::CheckContext;
use crate::diagnostics::work_budget::WorkBudget;
use crate::ir::{FieldPath, Name, Spanned, StepId, StepKind};
use crate::{NearestMatch, nearest};

pub struct UncertainField<'a> {
    pub name: Spanned<&'a str>,
    pub origin: Origin<'a>,
    /// The kinds of value that the field is read from.
    pub base_kinds: Kinds,
    pub status: FieldStatus,
    /// The fields that the value does have. It is empty where they do not matter, or were too costly to list.
    pub known_fields: Vec<Text>,
    /// The offset of the `-`, if the name is a subtraction without spaces.
    pub subtraction: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Selector(&'a PathError),
    /// The first field of an `accept` or a `key`, with a description of the value that it is read from.
    Setting(&'static str),
    /// A later field of an `accept` or a `key`, with the name of the field before it.
    Nested(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldStatus {
    /// The value is of a kind that has no fields.
    NoFields,
    /// The value cannot have this field, or has one with a similar name.
    Unknown,
    /// The schema lists other fields, and none is similar.
    Unlisted,
    /// The schema lists this field, but does not require it.
    Optional,
}

impl UncertainField<'_> {
    /// Describes the value that the field is read from.
    pub fn describe_base(&self, cx: &CheckContext<'_>) -> String {
        match self.origin {
            Origin::Selector(error) => format!("`{}`", error.base(cx)),
            Origin::Setting(description) => description.into(),
            Origin::Nested(field) => format!("`{field}`"),
        }
    }

    pub fn similar_field(&self) -> Option<NearestMatch<'_>> {
        similar_field(self.name.value, &self.known_fields)
    }
}

fn similar_field<'a>(name: &str, known: &'a [Text]) -> Option<NearestMatch<'a>> {
    nearest(name, known.iter().map(|known| &**known)).filter(|similar| similar.word != name)
}

pub fn uncertain_fields<'p, 'a: 'p>(cx: &CheckContext<'a>, paths: &'p PathErrors) -> Vec<UncertainField<'p>> {
    let budget = WorkBudget::default();
    let mut found = Vec::new();
    for error in &paths.errors {
        if let (AccessError::Field(base, lookup), Some(name)) = (&error.error, error.field(cx)) {
            let Some(field) = classify(name, Origin::Selector(error), base, lookup, &budget) else { continue };
            let (word, point) = (Name::new(name.value.into(), name.span), cx.reads[error.read].point());
            let is_unknown = matches!(field.status, FieldStatus::Unknown | FieldStatus::Unlisted);
            found.push(match subtraction(cx, &word, point, |left| base.field(left).value().cloned()) {
                Some(at) if is_unknown => {
                    UncertainField { status: FieldStatus::Unknown, subtraction: Some(at), ..field }
                }
                _ => field,
            });
        }
    }
    for (description, root, paths) in cx.plan.all().filter_map(|(id, _)| field_settings(cx, id)) {
        for path in paths {
            let mut origin = Origin::Setting(description);
            let mut base = root.clone();
            for name in path {
                let lookup = base.field(&name.value);
                if base.kinds() != Kinds::ANY {
                    found.extend(classify(Spanned::new(&name.value, name.span), origin, &base, &lookup, &budget));
                }
                origin = Origin::Nested(&name.value);
                base = lookup.value().cloned().unwrap_or_default();
            }
        }
    }
    found
}

fn classify<'a>(
    name: Spanned<&'a str>,
    origin: Origin<'a>,
    base: &Type,
    lookup: &Lookup,
    budget: &WorkBudget,
) -> Option<UncertainField<'a>> {
    let field = |status, known_fields| UncertainField {
        name,
        origin,
        base_kinds: base.kinds(),
        status,
        known_fields,
        subtraction: None,
    };
    match lookup {
        Lookup::Required(_) => return None,
        Lookup::Optional(_) => return Some(field(FieldStatus::Optional, Vec::new())),
        Lookup::NoFields => return Some(field(FieldStatus::NoFields, Vec::new())),
        Lookup::Null | Lookup::Forbidden | Lookup::Unlisted | Lookup::Open(_) => {}
    }
    let known: Option<Vec<_>> = budget.spend(10).then(|| base.field_names().into_keys().collect());
    let known = known.filter(|known| budget.spend(known.len())).unwrap_or_default();
    if matches!(lookup, Lookup::Forbidden) || similar_field(name.value, &known).is_some() {
        return Some(field(FieldStatus::Unknown, known));
    }
    // An empty `properties` says nothing about the value, so it does not make a field unlisted.
    let lists_others = matches!(lookup, Lookup::Unlisted) && known.iter().all(|known| **known != *name.value);
    (lists_others && !known.is_empty()).then(|| field(FieldStatus::Unlisted, known))
}

/// Returns a step's `accept` or `key` paths, with a description and the type of the value that they start from.
fn field_settings<'a>(cx: &CheckContext<'a>, id: StepId) -> Option<(&'static str, Type, &'a [FieldPath])> {
    match &cx.plan[id].kind {
        StepKind::Call(call) => {
            let (votes, schema) = (call.votes.as_ref()?, call.schema.as_ref()?);
            Some(("a vote", Type::of_schema(&schema.json), std::slice::from_ref(&votes.accept)))
        }
        StepKind::UntilQuiet(block) => {
            Some(("an element that a round finds", cx.types.step(cx.id, id).elements().unwrap_or_default(), &block.key))
        }
        _ => None,
    }
}
