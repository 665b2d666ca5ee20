//! The control flow graph over the top-level steps of a plan.

use super::digraph::{Digraph, Dominators, Search};
use super::nesting::{self, Branches, Exits};
use crate::analysis::targets::{Destination, References};
use crate::ir::{END, Name, Plan, StepId};

/// The index of a top-level step in [`Plan::body`]. The index after the last step stands for the end of the run.
pub type Node = usize;

/// A possible transfer of control from one node to another.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    pub from: Node,
    pub to: Node,
    pub by: LinkKind<'a>,
}

/// The part of the plan that a link comes from.
#[derive(Clone, Copy, Debug)]
pub enum LinkKind<'a> {
    /// The steps follow each other in a plan without a graph.
    Order,
    /// The link is the edge with this index.
    Edge(usize),
    /// The link is an action of a question, or its timeout if `action` is `None`.
    Jump { action: Option<&'a Name>, target: &'a Name },
}

pub struct Flow<'a> {
    pub(super) plan: &'a Plan,
    entry: Option<Node>,
    complete: bool,
    links: Vec<Link<'a>>,
    /// The node that each edge leaves, if it names one.
    edge_starts: Vec<Option<Node>>,
    forward: Digraph,
    backward: Digraph,
    from_entry: Search,
    dominators: Dominators,
    components: Vec<usize>,
    cyclic: Vec<bool>,
    /// This field and the following ones are indexed by step.
    nodes: Vec<Node>,
    branches: Vec<Branches>,
    exits: Vec<Exits>,
}

impl<'a> Flow<'a> {
    pub(in crate::analysis) fn new(plan: &'a Plan, references: &References<'a>) -> Self {
        let branches = nesting::branches(plan, references);
        let exits = nesting::exits(plan, &branches);
        let nodes = nodes(plan);
        let end = plan.body.len();
        let node = |id: StepId| nodes[id.index()];
        let edge_starts = references.edges.iter().map(|edge| edge.from.map(node)).collect();
        let entry = if plan.graph.is_some() { references.entry.map(node) } else { Some(0) };

        let written = written_links(plan, references, &nodes);
        let complete =
            entry.is_some() && written.iter().all(Option::is_some) && plan.graph.iter().all(|graph| !graph.incomplete);
        let can_be_taken =
            |link: &Link<'_>| matches!(link.by, LinkKind::Jump { .. }) || exits[plan.body[link.from].index()].continues;
        let links: Vec<_> = written.into_iter().flatten().filter(can_be_taken).collect();

        let forward = Digraph::new(end + 1, links.iter().map(|link| (link.from, link.to)));
        let backward = Digraph::new(end + 1, links.iter().map(|link| (link.to, link.from)));
        let from_entry = forward.search(entry, |_| true);
        let dominators = Dominators::new(&forward, &backward, entry.unwrap_or(end));
        let components = forward.components(&backward);
        let is_cyclic = |node: Node| forward.from(node).iter().any(|&(next, _)| components[next] == components[node]);
        let cyclic = (0..=end).map(is_cyclic).collect();
        Self {
            plan,
            entry,
            complete,
            links,
            edge_starts,
            forward,
            backward,
            from_entry,
            dominators,
            components,
            cyclic,
            nodes,
            branches,
            exits,
        }
    }

    /// Returns the first node, or `None` if the plan's `entry` names no top-level step.
    pub fn entry(&self) -> Option<Node> {
        self.entry
    }

    pub fn end(&self) -> Node {
        self.plan.body.len()
    }

    /// Returns whether every edge and jump resolved. Only then is a route that is missing here missing in the plan.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// Returns the node that is or contains a step. The steps of `finally` belong to the end of the run.
    pub fn node(&self, id: StepId) -> Node {
        self.nodes[id.index()]
    }

    /// Returns the step of a node, or `None` for the end of the run.
    pub fn step(&self, node: Node) -> Option<StepId> {
        self.plan.body.get(node).copied()
    }

    pub fn name(&self, node: Node) -> &'a str {
        self.step(node).map_or(END, |id| &self.plan[id].name.value)
    }

    pub fn edge_start(&self, edge: usize) -> Option<Node> {
        self.edge_starts[edge]
    }

    pub fn links(&self) -> &[Link<'a>] {
        &self.links
    }

    /// Returns the links that leave a node, in the order in which they are tried.
    pub fn links_from(&self, node: Node) -> impl Iterator<Item = &Link<'a>> + Clone {
        self.forward.from(node).iter().map(|&(_, link)| &self.links[link])
    }

    pub fn links_to(&self, node: Node) -> impl Iterator<Item = &Link<'a>> + Clone {
        self.backward.from(node).iter().map(|&(_, link)| &self.links[link])
    }

    /// Returns how many steps run before a node on the shortest route, or `None` if it is unreachable.
    pub fn distance(&self, node: Node) -> Option<usize> {
        self.from_entry.distance(node)
    }

    pub fn is_reachable(&self, node: Node) -> bool {
        self.distance(node).is_some()
    }

    /// Returns the number of a node's strongly connected component. No link leads to a lower number.
    pub fn component(&self, node: Node) -> usize {
        self.components[node]
    }

    /// Returns whether a run can come back to this node.
    pub fn is_in_cycle(&self, node: Node) -> bool {
        self.cyclic[node]
    }

    /// Returns whether a node is in a cycle and has a link that leads out of it.
    pub fn leaves_cycle(&self, node: Node) -> bool {
        self.is_in_cycle(node) && self.links_from(node).any(|link| self.component(link.to) != self.component(node))
    }

    /// Returns whether every route from the entry to `second` passes through `first`.
    pub(super) fn dominates(&self, first: Node, second: Node) -> bool {
        self.dominators.dominates(first, second)
    }

    /// Returns the branches of the enclosing conditional that run a step.
    pub fn branches(&self, id: StepId) -> Branches {
        self.branches[id.index()]
    }

    pub fn exits(&self, id: StepId) -> Exits {
        self.exits[id.index()]
    }

    /// Finds the shortest route from the entry to a node that does not pass through `avoiding`, in linear time.
    pub fn shortest_route(&self, to: Node, avoiding: Option<Node>) -> Option<Vec<&Link<'a>>> {
        let arcs = self.forward.search(self.entry, |node| Some(node) != avoiding).path_to(to)?;
        Some(arcs.into_iter().map(|link| &self.links[link]).collect())
    }

    /// Computes which nodes are `to` or lead there without passing through `avoiding`, in linear time.
    pub fn leading_to(&self, to: Node, avoiding: Option<Node>) -> Vec<bool> {
        let search = self.backward.search([to], |node| Some(node) != avoiding);
        (0..=self.end()).map(|node| search.distance(node).is_some()).collect()
    }
}

/// Returns every link that the plan spells out. A link is `None` if one of its ends did not resolve.
fn written_links<'a>(plan: &Plan, references: &References<'a>, nodes: &[Node]) -> Vec<Option<Link<'a>>> {
    let end = plan.body.len();
    let node = |id: StepId| nodes[id.index()];
    let edges = references.edges.iter().enumerate().map(|(index, edge)| {
        let to = match edge.to? {
            Destination::Step(id) => node(id),
            Destination::End => end,
        };
        Some(Link { from: node(edge.from?), to, by: LinkKind::Edge(index) })
    });
    let in_order =
        (0..end).filter(|_| plan.graph.is_none()).map(|from| Some(Link { from, to: from + 1, by: LinkKind::Order }));
    let jumps = references.jumps.iter().map(|(&(question, _), jump)| {
        Some(Link {
            from: node(question),
            to: node(jump.to?),
            by: LinkKind::Jump { action: jump.action, target: jump.target },
        })
    });
    edges.chain(in_order).chain(jumps).collect()
}

/// Returns the node of each step.
fn nodes(plan: &Plan) -> Vec<Node> {
    let mut nodes = vec![plan.body.len(); plan.steps.len()];
    plan.body.iter().enumerate().for_each(|(node, id)| nodes[id.index()] = node);
    for (id, step) in plan.all() {
        nodes[id.index()] = nodes[step.parent.unwrap_or(id).index()];
    }
    nodes
}
