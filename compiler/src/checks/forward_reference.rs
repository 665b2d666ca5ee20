//! Reports a read of a step that has not run yet on any route.

use super::analysis::maybe_unset::{MaybeUnsetRead, Need};
use super::context::CheckContext;
use crate::analysis::flow::{Availability, Unfinished};
use crate::analysis::reads::{Content, Form};
use crate::diagnostics::report::Sink;
use crate::ir::{StepId, StepKind};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, reads: &[MaybeUnsetRead<'_>], sink: &mut Sink<'_>) {
    for unset in reads {
        match unset.availability {
            Availability::Unfinished(early) => sink.add(too_early(cx, unset, early)),
            Availability::OtherBranch(block) => sink.add(other_branch(cx, unset, block)),
            _ => {}
        }
    }
    check_steps_without_value(cx, sink);
    check_tests_before_first_step(cx, sink);
}

fn too_early(cx: &CheckContext<'_>, unset: &MaybeUnsetRead<'_>, early: Unfinished) -> Finding {
    let (name, producer) = (cx.name(unset.producer), cx.plan[unset.producer].name.span);
    let finding =
        |message: String| Finding::error(Code::ForwardReference, unset.name.span, message).label(unset.label());
    let reader = cx.describe_reader(unset.moment);
    match early {
        Unfinished::Running
            if unset.moment.step() == Some(unset.producer)
                || !cx.plan[unset.moment.step().unwrap_or(unset.producer)].named =>
        {
            let help = match unset.need {
                Need::Session => {
                    "to keep its own session from one visit to the next, write `session = \"continue\"`".into()
                }
                _ => format!("a {} has no value until it has finished; read an earlier one", cx.step_noun()),
            };
            finding(format!("`{name}` needs its own result")).help(help)
        }
        Unfinished::Running => finding(format!("{reader} needs `{name}`, the block that it is in"))
            .related(producer, "this has no value until all its steps have finished")
            .help("read one of the steps before it instead"),
        Unfinished::Beside(block) => finding(format!("{reader} needs `{name}`, which runs at the same time"))
            .related(producer, format!("this is also in `{}`", cx.name(block)))
            .help(format!("move {reader} after `{}`", cx.name(block))),
        Unfinished::Finally => finding(format!("{reader} needs `{name}`, which is in `finally`"))
            .related(producer, "this runs when the plan has ended")
            .help(format!("move `{name}` to `steps`")),
        Unfinished::Later
            if cx.plan.graph.is_some() && cx.flow.node_at(unset.moment) != Some(cx.flow.node(unset.producer)) =>
        {
            finding(format!("{reader} needs `{name}`, which does not run before it on any route"))
                .related(producer, "defined here")
                .help(format!("add an edge that leads from `{name}` to here"))
        }
        Unfinished::Later => finding(format!("{reader} needs `{name}`, which runs later"))
            .related(producer, "this runs later")
            .help(if unset.moment.step().is_some_and(|id| cx.plan.contains(id, unset.producer)) {
                format!("read a {} that comes before {reader}", cx.step_noun())
            } else {
                format!("move `{name}` before {reader}")
            }),
    }
}

fn other_branch(cx: &CheckContext<'_>, unset: &MaybeUnsetRead<'_>, block: StepId) -> Finding {
    let (name, reader) = (cx.name(unset.producer), cx.describe_reader(unset.moment));
    let message = format!("{reader} needs `{name}`, which is in the other branch of `{}`", cx.name(block));
    Finding::error(Code::ForwardReference, unset.name.span, message)
        .label(unset.label())
        .related(cx.plan[unset.producer].name.span, format!("this never runs when {reader} does"))
        .help(format!("list `{name}` in both branches, or move it before `{}`", cx.name(block)))
}

fn check_steps_without_value(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for read in cx.reads.iter().filter(|read| !matches!(read.form, Form::Filter { .. })) {
        let Some(step) = read.producer().map(|id| &cx.plan[id]).filter(|step| !step.kind.has_value()) else {
            continue;
        };
        sink.add(
            Finding::error(Code::ForwardReference, read.name.span, format!("`{}` never has a value", read.name.value))
                .label("read here")
                .related(
                    step.name.span,
                    if matches!(step.kind, StepKind::Wait(_)) {
                        "this step only waits"
                    } else {
                        "this step only decides where the run goes"
                    },
                ),
        );
    }
}

fn check_tests_before_first_step(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for site in cx.sites {
        let Content::Test(test, _) = site.content else { continue };
        let latest = test.output.is_none().then(|| cx.flow.latest(site.moment));
        if latest.is_some_and(|latest| latest.may_be_none && latest.steps.is_empty() && !latest.is_incomplete) {
            sink.add(
                Finding::error(
                    Code::ForwardReference,
                    test.span,
                    "this condition has nothing to test, because no step has run yet",
                )
                .label("without `output`, this tests the most recent step")
                .help("put a step before it, or test the input with `output = \"input\"`"),
            );
        }
    }
}
