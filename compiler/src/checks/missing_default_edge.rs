//! Reports a step of a graph after which no edge may apply.

use std::collections::BTreeSet;

use super::analysis::routes::edges_from;
use super::analysis::ruled_out::lacks_default_edge;
use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::ir::StepKind;
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let Some(graph) = &cx.plan.graph else { return };
    let flow = cx.flow;
    // An edge whose `from` is invalid may be the one that is missing.
    if graph.incomplete || graph.edges.is_empty() || (0..graph.edges.len()).any(|edge| flow.edge_start(edge).is_none())
    {
        return;
    }
    // An edge whose `to` is invalid is not in the flow graph, but it is still a default edge.
    let defaults = graph.edges.iter().enumerate().filter(|(_, edge)| edge.when.is_none());
    let has_default: BTreeSet<_> = defaults.filter_map(|(edge, _)| flow.edge_start(edge)).collect();
    for (node, &id) in cx.plan.body.iter().enumerate() {
        if has_default.contains(&node)
            || !flow.exits(id).continues
            || !flow.is_reachable(node)
            || matches!(cx.plan[id].kind, StepKind::Hole(_))
            || !lacks_default_edge(cx, node)
        {
            continue;
        }
        let name = &cx.plan[id].name;
        let finding = |message: String| Finding::error(Code::MissingDefaultEdge, name.span, message);
        sink.add(match edges_from(cx, node).last() {
            Some(last) => finding(format!("the run has nowhere to go if no edge from `{}` applies", name.value))
                .label("every edge from here has a `when`")
                .related(last.when.as_ref().map_or(last.span, |when| when.span()), "this is the last condition")
                .help(format!("add a last edge from `{}` without `when`", name.value)),
            None => finding(format!("no edge leaves `{}`", name.value))
                .label("the run has nowhere to go from here")
                .help(format!("add an edge with `from = \"{}\"`; `to = \"$end\"` ends the run", name.value)),
        });
    }
}
