//! Lowers the steps that contain other steps.

use super::condition::condition;
use super::items;
use crate::display::phrase::counted;
use crate::ir::*;
use crate::keys::{Item, Table};
use crate::lower::call::on_exhausted;
use crate::lower::lowerer::{Lowerer, hole, key_span};
use crate::{Code, Finding};

fn fan(table: &Table<'_>, join: Join) -> ForkOptions {
    ForkOptions { join, max_parallel: table.count("max_parallel"), min_success: table.spanned_count("min_success") }
}

pub fn parallel(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, members: Vec<StepId>) -> StepKind {
    for member in &members {
        if let StepKind::Call(call) = &mut lowerer.steps[member.index()].kind
            && matches!(call.session, Session::Continue)
        {
            call.session = Session::Fresh;
        }
    }
    let fan = fan(table, if table.str("join") == Some("list") { Join::List } else { Join::Text });
    if table.has("match") || table.has("source") {
        return matches(lowerer, table, members, fan);
    }
    if members.is_empty() {
        return StepKind::Hole(members);
    }
    let copies = |member: &StepId| lowerer.steps[member.index()].copies.map_or(1, |count| count.value);
    let total: u64 = members.iter().map(copies).sum();
    let counted = table.tables("run").all(|member| !member.get("count").is_some_and(Item::is_hole));
    if members.len() == 1 {
        let finding =
            Finding::error(Code::InvalidValue, key_span(table, "run"), "a parallel block needs at least two steps");
        lowerer.report(finding.help("to run copies of one step, write `each = 3` instead of `parallel = true`"));
    } else if let Some(minimum) = fan.min_success.filter(|minimum| minimum.value > total && counted) {
        let message = format!("`min_success` is {}, but the block runs only {total} steps", minimum.value);
        lowerer.report(Finding::error(Code::InvalidValue, minimum.span, message));
    }
    StepKind::Parallel(Box::new(Parallel { members, fan }))
}

fn matches(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, body: Vec<StepId>, fan: ForkOptions) -> StepKind {
    let pattern = table
        .get("match")
        .and_then(|pattern| lowerer.context.patterns.pattern_with_group(pattern, lowerer.context.report));
    let (Some(pattern), Some(source), Some(first)) = (pattern, table.name("source"), body.first()) else {
        return StepKind::Hole(body);
    };
    if let Some(second) = body.get(1) {
        let message = "a parallel block with `match` must have exactly one step, which runs for each item";
        let finding = Finding::error(Code::InvalidValue, lowerer.steps[second.index()].name.span, message);
        lowerer.report(finding.label("a second step").help("to run several steps for each item, use `each`"));
        return StepKind::Hole(body);
    }
    if let Some(count) = lowerer.steps[first.index()].copies.take() {
        let message = "`count` has no effect under `match`, which runs one copy for each item";
        lowerer.report(Finding::warning(Code::NoEffect, count.span, message));
    }
    StepKind::Each(Box::new(Each {
        over: ItemSource::Matches { source, pattern },
        body,
        fan,
        null_ends_item: false,
        worktree: None,
        items: ItemOptions::default(),
    }))
}

pub fn repeat(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, body: Vec<StepId>) -> StepKind {
    let mut until = table.get("exit_when").map(|test| condition(lowerer, test));
    if body.is_empty() {
        return StepKind::Hole(body);
    }
    if until.is_none() && !contains_break(&lowerer.steps, &body) {
        let finding = Finding::error(
            Code::MissingKey,
            key_span(table, "loop"),
            "a loop needs `exit_when`, or a step with `break`",
        );
        lowerer.report(finding.help("to run all N iterations, write `exit_when = \"iteration == N\"`"));
        until = Some(Condition::Expr(hole(table.span)));
    }
    if let Some(max) = table.spanned_count("max_iterations").filter(|max| max.value == 0) {
        let finding = Finding::warning(Code::NoEffect, max.span, "this loop never runs its steps");
        lowerer.report(
            finding.help("0 does not mean unlimited; write the most iterations that you are willing to pay for"),
        );
    }
    let max = table.count("max_iterations").unwrap_or(10);
    StepKind::Loop(Box::new(Loop { body, max, until, on_exhausted: on_exhausted(table) }))
}

pub fn conditional(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, body: Vec<StepId>) -> StepKind {
    let test = table.get("condition").map(|test| condition(lowerer, test));
    let branches = ["on_match", "on_no_match"].map(|key| table.get(key));
    let is_invalid = |branch: &&Item<'_>| branch.list().is_none_or(|names| names.iter().any(Item::is_hole));
    let (on_match, on_no_match) = (table.names("on_match"), table.names("on_no_match"));
    if body.is_empty() || branches.iter().flatten().any(is_invalid) {
        return StepKind::Hole(body);
    }
    if on_match.is_empty() && on_no_match.is_empty() {
        let message = "a conditional needs `on_match` or `on_no_match`, with the names of the steps to run";
        lowerer.report(Finding::error(Code::MissingKey, key_span(table, "conditional"), message));
        return StepKind::Hole(body);
    }
    let condition = test.unwrap_or(Condition::Expr(hole(table.span)));
    StepKind::Conditional(Box::new(Conditional { condition, on_match, on_no_match, body }))
}

pub fn each(lowerer: &mut Lowerer<'_, '_>, table: &Table<'_>, over: &Item<'_>, body: Vec<StepId>) -> StepKind {
    let over = ItemSource::List(lowerer.expression(over));
    if let (Some(minimum), Some(total)) = (table.spanned_count("min_success"), over.known_length())
        && minimum.value > total
    {
        let message = format!("`min_success` is {}, but the block has only {}", minimum.value, counted(total, "item"));
        lowerer.report(Finding::error(Code::InvalidValue, minimum.span, message));
    }
    let setting = table.field("merge").or(table.field("setup"));
    if let (Some("none"), Some(setting)) = (table.str("isolation"), setting) {
        let message = format!("`{}` needs a worktree, but `isolation` is `none`", setting.key.name);
        lowerer.report(
            Finding::error(Code::ConflictingKeys, setting.key_span, message)
                .related(key_span(table, "isolation"), "set here"),
        );
    }
    let isolated = setting.is_some() || table.get("isolation").is_some_and(|isolation| isolation.str() != Some("none"));
    let worktree = isolated.then(|| Worktree {
        setup: table
            .get("setup")
            .map(|line| Command { required: Some(true), ..Command::new(lowerer.command_line(line)) }),
        merge: match table.get("merge") {
            Some(merge) if merge.str() == Some("pick") => Merge::Pick,
            Some(merge) if merge.flag() != Some(true) => Merge::If(lowerer.expression(merge)),
            _ => Merge::Always,
        },
    });
    let items = items::options(lowerer, table);
    if body.is_empty() {
        return StepKind::Hole(body);
    }
    StepKind::Each(Box::new(Each { over, body, fan: fan(table, Join::List), null_ends_item: false, worktree, items }))
}

/// Reports each `break` and `count` that has no meaning in its enclosing block.
pub fn check_placement(lowerer: &mut Lowerer<'_, '_>) {
    for index in 0..lowerer.steps.len() {
        let step = &lowerer.steps[index];
        let ancestors = || {
            std::iter::successors(step.parent, |block| lowerer.steps[block.index()].parent)
                .map(|block| &lowerer.steps[block.index()])
        };
        if let StepKind::Break(test) = &step.kind {
            let ends_search = |block: &&Step| !matches!(block.kind.body(), Body::Sequence | Body::Branches);
            let finding = match ancestors().find(ends_search) {
                Some(block) if !block.kind.forks() => continue,
                Some(block) if ancestors().any(|block| block.kind.body() == Body::Loop) => Finding::error(
                    Code::MisplacedBreak,
                    test.span(),
                    "a `break` cannot leave a loop from inside a block that runs in parallel",
                )
                .related(block.name.span, "the steps of this block run in parallel")
                .help("put the `break` after this block"),
                _ => Finding::error(Code::MisplacedBreak, test.span(), "this `break` is not inside a loop")
                    .help("to end the run, write `stop` with an `if`"),
            };
            lowerer.report(finding);
            lowerer.steps[index].kind = StepKind::Hole(Vec::new());
        } else if let Some(count) = step.copies
            && !ancestors().next().is_some_and(|block| matches!(block.kind, StepKind::Parallel(_) | StepKind::Hole(_)))
        {
            let finding =
                Finding::error(Code::InvalidValue, count.span, "`count` is only allowed on a step in a parallel block");
            lowerer.report(
                finding.help(format!("to run copies of one step, put it in a block with `each = {}`", count.value)),
            );
            lowerer.steps[index].copies = None;
        }
    }
}
