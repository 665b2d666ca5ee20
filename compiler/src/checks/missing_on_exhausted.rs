//! Warns about a read after a loop that expects the loop's exit condition to be false, although the loop fails then.

use super::context::CheckContext;
use crate::Map;
use crate::analysis::reads::{Content, Moment, Purpose};
use crate::diagnostics::report::Sink;
use crate::ir::{Access, Span, Spanned, StepId, StepKind, TextTest};
use crate::{Code, Finding};

/// The number of reads of one step in a loop's exit conditions that are compared. The limit keeps the check linear.
const MAX_EXIT_READS: usize = 16;

/// A read of a step's value, by its name or as the most recent step.
#[derive(Clone, Copy)]
struct StepRead<'a> {
    step: StepId,
    path: &'a [Spanned<Access>],
    span: Span,
    moment: Moment,
    /// The loop whose exit the read decides.
    exits: Option<StepId>,
}

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let plan = cx.plan;
    // The steps after an optional loop run although it has failed.
    let lacks_key = |id: StepId| {
        !plan[id].optional && matches!(&plan[id].kind, StepKind::Loop(block) if block.on_exhausted.is_none())
    };
    if !plan.rules.exhausted_loop_fails || !plan.all().any(|(id, _)| lacks_key(id)) {
        return;
    }
    let reads = step_reads(cx);
    let mut exit_reads: Map<(StepId, StepId), Vec<StepRead<'_>>> = Map::default();
    for read in &reads {
        if let Some(block) = read.exits.filter(|&block| lacks_key(block)) {
            exit_reads.entry((block, read.step)).or_default().push(*read);
        }
    }
    for later in &reads {
        for block in plan.ancestors(later.step).filter(|&block| is_after(cx, later.moment, block)) {
            let mut tested = exit_reads.get(&(block, later.step)).into_iter().flatten().take(MAX_EXIT_READS);
            if let Some(exit) = tested.find(|exit| overlap(exit.path, later.path))
                && !cx.has_unrecognized_key(plan[block].span)
            {
                sink.add(finding(cx, block, exit, later));
            }
        }
    }
}

fn finding(cx: &CheckContext<'_>, block: StepId, exit: &StepRead<'_>, later: &StepRead<'_>) -> Finding {
    let (name, reader) = (cx.name(block), cx.describe_reader(later.moment));
    let message = format!("`{name}` fails if it uses up its iterations, so {reader} never sees that outcome");
    Finding::warning(Code::MissingOnExhausted, cx.plan[block].name.span, message)
        .related(exit.span, "the loop ends on this")
        .related(later.span, "this reads the same value after the loop")
        .help("set `on_exhausted` to `continue` to let the later steps decide, or to `fail` to keep this behavior")
}

fn step_reads<'a>(cx: &CheckContext<'a>) -> Vec<StepRead<'a>> {
    let mut found = Vec::new();
    let mut add = |site: usize, step, path, span| {
        let (step, moment) = (value_source(cx, step), cx.sites[site].moment);
        let exits = match cx.sites[site].content {
            Content::Expr(_, Purpose::Exit(block)) | Content::Test(_, Purpose::Exit(block)) => Some(block),
            _ => None,
        };
        found.push(StepRead { step, path, span, moment, exits });
    };
    let is_asserted = |site: usize| matches!(cx.sites[site].content, Content::Expr(_, Purpose::Assertion));
    for read in cx.reads.iter().filter(|read| !is_asserted(read.site)) {
        if let Some(step) = read.producer() {
            add(read.site, step, read.path, read.span());
        }
    }
    for (index, site) in cx.sites.iter().enumerate() {
        if let Content::Test(test @ TextTest { output: None, .. }, _) = site.content
            && let Some(step) = cx.analysis.tested_step(test, site.moment)
        {
            add(index, step, &[], test.span);
        }
    }
    found
}

/// Returns the step that gives this one its value, which for a loop or a sequence is its last step.
fn value_source(cx: &CheckContext<'_>, id: StepId) -> StepId {
    let kind @ (StepKind::Loop(_) | StepKind::Sequence(_)) = &cx.plan[id].kind else { return id };
    cx.plan.last_with_value(kind.steps()).map_or(id, |last| value_source(cx, last))
}

fn is_after(cx: &CheckContext<'_>, moment: Moment, block: StepId) -> bool {
    let plan = cx.plan;
    match moment {
        // `finally` also runs after a loop has failed.
        _ if moment.step().is_some_and(|id| plan.is_in_finally(id)) && !plan.is_in_finally(block) => false,
        Moment::Start(id) | Moment::Item(id) | Moment::Setup(id) => {
            id != block && !plan.contains(block, id) && (id > block || cx.analysis.is_routed())
        }
        Moment::Finish(id) => id != block && !plan.contains(block, id) && (id > block || plan.contains(id, block)),
        Moment::Edge(_) => true,
        Moment::Output | Moment::Ensures => false,
    }
}

/// Returns whether two paths can lead to the same part of a value.
fn overlap(one: &[Spanned<Access>], two: &[Spanned<Access>]) -> bool {
    one.iter().zip(two).all(|(one, two)| match (&one.value, &two.value) {
        (Access::Field(one), Access::Field(two)) => one == two,
        (Access::Index(one), Access::Index(two)) | (Access::FromEnd(one), Access::FromEnd(two)) => one == two,
        _ => true,
    })
}
