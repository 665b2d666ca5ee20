//! Reports a cycle of steps that a run can enter but never leave.

use super::analysis::routes::can_stop;
use super::analysis::ruled_out::lacks_default_edge;
use super::context::CheckContext;
use crate::analysis::flow::Node;
use crate::diagnostics::report::Sink;
use crate::display::phrase::listed;
use crate::{Code, Finding, Map};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let flow = cx.flow;
    if !flow.is_complete() {
        return;
    }
    // This maps each cyclic component to its nodes, or to `None` once an exit is found. Steps that merely lead into a
    // closed cycle are not reported.
    let mut cycles: Map<usize, Option<Vec<Node>>> = Map::default();
    for node in (0..flow.end()).filter(|&node| flow.is_reachable(node) && flow.is_in_cycle(node)) {
        let cycle = cycles.entry(flow.component(node)).or_insert_with(|| Some(Vec::new()));
        if flow.leaves_cycle(node) || can_stop(cx, node) || lacks_default_edge(cx, node) {
            *cycle = None;
        }
        if let Some(nodes) = cycle {
            nodes.push(node);
        }
    }
    for mut nodes in cycles.into_values().flatten() {
        nodes.sort_by_key(|&node| flow.distance(node));
        let name = &cx.plan[cx.plan.body[nodes[0]]].name;
        let note = match nodes.len() {
            1 => "it only leads back to itself".into(),
            _ => format!("{} only lead to each other", listed(nodes.iter().map(|&node| flow.name(node)), "and")),
        };
        sink.add(
            Finding::error(Code::NoWayOut, name.span, format!("a run that reaches `{}` can never finish", name.value))
                .label("no route from here leads to the end")
                .note(note)
                .help(if cx.plan.graph.is_some() {
                    "add an edge with a `when` that leads out, or to `$end`"
                } else {
                    "add an action without `next`, which continues with the next phase"
                }),
        );
    }
}
