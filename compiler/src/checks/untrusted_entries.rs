//! Reports an entry of `untrusted` that names nothing. The text that it was meant for would go unchecked.

use super::context::CheckContext;
use crate::analysis::scope::{Point, Resolution, built_in_names};
use crate::analysis::types::{AccessError, Lookup, PathCursor, Type};
use crate::diagnostics::report::Sink;
use crate::diagnostics::work_budget::WorkBudget;
use crate::ir::{Access, Name, Selector};
use crate::{Code, Finding, nearest};

const HELP: &str = "list `input`, `args`, an argument as `args.NAME`, a step, or a field of a step";

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let budget = WorkBudget::default();
    for entry in &cx.plan.untrusted {
        sink.extend(match (cx.scopes.step(&entry.root.value), &*entry.root.value) {
            (Some(id), _) if !cx.plan[id].kind.has_value() => {
                let message = format!("`{}` has no value, so it cannot be untrusted", entry.root.value);
                Some(Finding::error(Code::InvalidValue, entry.root.span, message).help(HELP))
            }
            (Some(id), _) => wrong_path(cx, entry, cx.types.step(cx.id, id)),
            (None, "input") => wrong_path(cx, entry, Type::Text),
            (None, "args") => wrong_path(cx, entry, cx.types.of_resolution(cx.id, Resolution::Args, Point::Top)),
            (None, _) if cx.plan.has_hole() => None,
            (None, _) => Some(unknown_root(cx, &entry.root, &budget)),
        });
    }
}

fn unknown_root(cx: &CheckContext<'_>, name: &Name, budget: &WorkBudget) -> Finding {
    if built_in_names().any(|known| *known == *name.value) {
        let message = format!("`{}` cannot be listed as untrusted", name.value);
        return Finding::error(Code::InvalidValue, name.span, message).help(HELP);
    }
    let message = format!("`untrusted` lists `{}`, but there is no such step", name.value);
    let finding = Finding::error(Code::UnknownName, name.span, message).help(HELP);
    if !budget.spend(WorkBudget::MESSAGE + cx.plan.steps.len()) {
        return finding;
    }
    if cx.plan.args.iter().flatten().any(|argument| argument.name.value == name.value) {
        let qualified = format!("args.{}", name.value);
        return finding.help(format!("write `{qualified}` for the argument")).fix(name.span, qualified);
    }
    let steps = cx.plan.steps.iter().filter(|step| step.named).map(|step| &*step.name.value);
    finding.suggest(nearest(&name.value, steps.chain(["input", "args"])))
}

fn wrong_path(cx: &CheckContext<'_>, entry: &Selector, root: Type) -> Option<Finding> {
    let mut cursor = PathCursor::new(root, &cx.plan.rules);
    entry.path.iter().find_map(|access| match (cursor.advance(&access.value)?, &access.value) {
        (AccessError::Field(_, Lookup::Optional(_) | Lookup::Open(_)), _) => None,
        (AccessError::Field(owner, _) | AccessError::FieldOfList(owner), Access::Field(name)) => {
            let (message, known) = (format!("`{}` has no field `{name}` here", entry.root.value), owner.field_names());
            let finding = Finding::error(Code::UnknownField, access.span, message);
            Some(finding.suggest(nearest(name, known.keys().map(|known| &**known))))
        }
        _ => {
            let message = format!("`{}` has no such element", entry.root.value);
            Some(Finding::error(Code::TypeMismatch, access.span, message))
        }
    })
}
