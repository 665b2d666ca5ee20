//! Reports a step that no run can reach.

use super::context::CheckContext;
use crate::analysis::flow::Node;
use crate::diagnostics::report::Sink;
use crate::display::phrase::listed;
use crate::ir::{Body, StepId};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let plan = cx.plan;
    if cx.analysis.is_routed() {
        check_routes(cx, sink);
    } else {
        check_after_stop(cx, &plan.body, sink);
    }
    for (block, step) in plan.all() {
        match step.kind.body() {
            // A `stop` in `finally` is an error of its own.
            Body::Sequence | Body::Loop | Body::PerItem if plan.is_in_finally(block) => {}
            Body::Sequence | Body::Loop | Body::PerItem => check_after_stop(cx, step.kind.steps(), sink),
            Body::Branches => {
                for &id in step.kind.steps().iter().filter(|&&id| !cx.flow.branches(id).any()) {
                    let name = &plan[id].name;
                    sink.add(
                        Finding::warning(
                            Code::UnreachableStep,
                            name.span,
                            format!("`{}` is in neither branch of `{}`", name.value, step.name.value),
                        )
                        .label("this never runs")
                        .help("list it in `on_match` or `on_no_match`, or remove it"),
                    );
                }
            }
            Body::Empty | Body::Concurrent | Body::Unknown => {}
        }
    }
}

/// Reports the first step of each unreachable part of the graph, and lists the steps after it in a note.
fn check_routes(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let flow = cx.flow;
    let mut unreachable: Vec<Node> =
        (0..flow.end()).filter(|&node| flow.is_complete() && !flow.is_reachable(node)).collect();
    // No edge can lead to a step whose name is missing or is a duplicate, so the name is the mistake.
    unreachable.retain(|&node| cx.scopes.step(flow.name(node)) == flow.step(node));
    unreachable.sort_by_key(|&node| flow.component(node));
    let mut is_reported = vec![false; flow.end() + 1];
    for first in unreachable {
        if std::mem::replace(&mut is_reported[first], true) {
            continue;
        }
        let mut group = vec![first];
        let mut next = 0;
        while let Some(&node) = group.get(next) {
            let onward =
                flow.links_from(node).map(|link| link.to).filter(|&to| to != flow.end() && !flow.is_reachable(to));
            group.extend(onward.filter(|&to| !std::mem::replace(&mut is_reported[to], true)));
            next += 1;
        }
        let followers = &group[1..];
        let name = &cx.plan[cx.plan.body[first]].name;
        let how = if cx.plan.graph.is_some() { "add an edge" } else { "add an action whose `next` leads" };
        let finding = Finding::error(Code::UnreachableStep, name.span, format!("no route leads to `{}`", name.value))
            .label("this never runs");
        let finding = finding.help(format!("{how} to it, or remove it"));
        sink.add(match followers {
            [] => finding,
            _ => finding.note(format!(
                "as a result, no route leads to {} either",
                listed(followers.iter().map(|&node| flow.name(node)), "or")
            )),
        });
    }
}

fn check_after_stop(cx: &CheckContext<'_>, steps: &[StepId], sink: &mut Sink<'_>) {
    if let Some(&[stop, next]) = steps.windows(2).find(|pair| !cx.flow.exits(pair[0]).continues) {
        let name = &cx.plan[next].name;
        sink.add(
            Finding::warning(Code::UnreachableStep, name.span, format!("the run always ends before `{}`", name.value))
                .label("this never runs")
                .related(cx.plan[stop].name.span, "the run ends here")
                .help("give the `stop` an `if`, or remove what follows it"),
        );
    }
}
