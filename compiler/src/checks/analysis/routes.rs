//! Questions about a single node of the control-flow graph.

use crate::analysis::flow::{LinkKind, Node};
use crate::checks::context::CheckContext;
use crate::ir::Edge;

/// Returns the graph's edges that leave a node, in the order in which they are tried.
pub fn edges_from<'a>(cx: &CheckContext<'a>, node: Node) -> impl Iterator<Item = &'a Edge> {
    cx.flow
        .links_from(node)
        .filter_map(|link| if let LinkKind::Edge(edge) = link.by { cx.plan.edges().get(edge) } else { None })
}

/// Returns whether a node can end the run, by itself or through a plan that it uses.
pub fn can_stop(cx: &CheckContext<'_>, node: Node) -> bool {
    cx.plans.analysis().can_stop(cx.id, node)
}
