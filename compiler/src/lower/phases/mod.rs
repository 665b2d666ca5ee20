//! Lowers the `phases` dialect, which is hotl's format.

mod keys;

pub use keys::PLAN;

use super::lowerer::{Lowerer, Outline, limits, output_of, verbatim};
use super::question::not_a_name;
use crate::ir::*;
use crate::keys::{Item, Table};
use crate::{Code, Finding, Map};

const RESERVED: &[(&str, &str)] =
    &[("args", "the run's arguments"), ("item", "the item of an `each`"), ("prev", "the previous stage")];

const UNLIMITED_PARALLELISM: ForkOptions = ForkOptions { join: Join::List, max_parallel: None, min_success: None };

pub fn lower(lowerer: &mut Lowerer<'_, '_>, plan: &Table<'_>) -> Outline {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if let Some(name) = plan.name("name").filter(|name| name.value.starts_with('-') || !name.value.chars().all(allowed))
    {
        let message =
            "the name of a `phases` plan must consist of lowercase letters, digits and `-`, and not begin with `-`";
        lowerer.report(Finding::error(Code::InvalidValue, name.span, message));
    }
    let body = lowerer.add_all(plan.list("phases"), phase);
    let output = plan.get("output").map(|output| output_of(lowerer.selector(output)));
    Outline { output, ..Outline::new(Rules::of(Dialect::Phases), body, limits(plan)) }
}

fn phase(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> StepId {
    let head = match table.name("title") {
        Some(title) => {
            let lacks_name = !planc_grammar::is_identifier(&title.value);
            if lacks_name {
                lowerer.report(not_a_name("a phase", &title));
            }
            Step { lacks_name, ..lowerer.own_name(title, RESERVED, table.span) }
        }
        None => lowerer.lacking_name("phase", table.span),
    };
    lowerer.add(head, |lowerer| {
        let calls = calls(lowerer, if table.has("stages") { table.list("stages") } else { table.list("agents") });
        match (table.shape_name(), table.get("each")) {
            (Some("human_input"), _) => {
                table.table("human_input").and_then(|table| question(lowerer, table)).unwrap_or(StepKind::Hole(calls))
            }
            _ if calls.is_empty() => StepKind::Hole(calls),
            (Some("parallel"), _) => {
                StepKind::Parallel(Box::new(Parallel { members: calls, fan: UNLIMITED_PARALLELISM }))
            }
            (Some("until_quiet"), _) => lowerer.until_quiet(table, calls),
            (Some("each"), Some(over)) => {
                let over = ItemSource::List(lowerer.selector(over));
                StepKind::Each(Box::new(Each {
                    over,
                    body: calls,
                    fan: UNLIMITED_PARALLELISM,
                    items: ItemOptions::default(),
                    null_ends_item: true,
                    worktree: None,
                }))
            }
            _ => StepKind::Hole(calls),
        }
    })
}

fn calls(lowerer: &mut Lowerer<'_, '_>, items: &[Item<'_>]) -> Vec<StepId> {
    let mut names = names(items).into_iter();
    lowerer.add_all(items, |lowerer, table| {
        let name = names.next().unwrap_or_default();
        let default = Name::new("general-purpose".into(), name.span);
        lowerer.add(Step { optional: true, ..Step::unnamed(name, table.span) }, |lowerer| {
            let agent = lowerer.agent(table.name("agent").unwrap_or(default), table);
            StepKind::Call(Box::new(lowerer.call(table, agent)))
        })
    })
}

/// Returns a name for each call that is unique in its phase. The name is the label up to its first placeholder,
/// followed by the call's position if another call has the same label.
fn names(items: &[Item<'_>]) -> Vec<Name> {
    let stem = |table: &Table<'_>| {
        let label = table.name("label").unwrap_or(Name::new("".into(), table.span));
        let literal =
            label.value.split_once("{{").map(|(before, _)| before.trim_end_matches(|c: char| !c.is_alphanumeric()));
        match literal.unwrap_or(&label.value) {
            "" => Name::new("agent".into(), label.span),
            stem => Name::new(stem.into(), label.span),
        }
    };
    let mut names: Vec<Name> = items.iter().filter_map(Item::table).map(stem).collect();
    let mut taken: Map<_, u32> = Map::default();
    names.iter().for_each(|name| *taken.entry(name.value.clone()).or_default() += 1);
    for (index, name) in names.iter_mut().enumerate() {
        if taken[&name.value] > 1 {
            while taken.contains_key(&name.value) {
                name.value = format!("{}-{}", name.value, index + 1).into();
            }
            taken.insert(name.value.clone(), 1);
        }
    }
    names
}

fn question(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>) -> Option<StepKind> {
    let action = |item: &Item<'_>| {
        let action = item.table()?;
        Some(Action {
            label: action.name("label")?,
            then: action.name("next").map_or(AnswerEffect::Next, AnswerEffect::Jump),
        })
    };
    let actions = table.get("actions")?.list()?.iter().map(action).collect::<Option<_>>()?;
    if let Some(timeout) = table.field("timeout_secs").filter(|_| !table.has("on_timeout")) {
        let finding =
            Finding::warning(Code::UnhandledTimeout, timeout.key_span, "if nobody answers in time, the run fails");
        lowerer.report(finding.help("add `on_timeout` with the phase at which to continue"));
    }
    let on_timeout = table.name("on_timeout").map_or(AnswerEffect::Fail, AnswerEffect::Jump);
    Some(StepKind::Ask(Box::new(lowerer.question(table, verbatim(table.name("prompt")?), actions, on_timeout))))
}
