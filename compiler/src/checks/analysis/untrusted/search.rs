//! Finds a shortest path from a source to each agent that can change things, which no approval interrupts.
//!
//! One breadth-first search from all sources leaves out the reads of approved text. A text may also be approved after
//! another has been derived from it, so a second search goes back from each agent that the first has reached.

use super::approvals::{Approvals, Versions};
use super::control::Position;
use super::graph::{Edge, Graph, NodeId, Slice};
use super::instances::{InstanceId, Instances};
use super::place::{Key, Place};
use super::sources::{Source, has_source};
use crate::analysis::Analysis;
use crate::analysis::reads::Moment;
use crate::analysis::types::Types;
use crate::ir::{Call, Span, StepId};
use crate::{Map, Sources};

/// The number of edges, for each step and read, that the searches back from the agents may look at together.
const WORK_PER_READ: usize = 256;
/// The number of nodes before an agent that a path lists. It always lists the source.
const MAX_LISTED: usize = 96;

/// Untrusted text that reaches an agent with `shell` or `edit`.
pub struct Leak<'a> {
    pub source: Source<'a>,
    pub call: &'a Call,
    /// The names of the values and steps that the text passes through, from the source to the call.
    pub path: Vec<String>,
    /// Where the text is read into the prompt, or else the name of the call.
    pub read: Span,
    /// The `use` step that hands the text to the plan with the call, if it comes from outside that plan.
    pub entry: Option<Span>,
    /// A question that shows the text, but that does not protect the call.
    pub question: Option<String>,
    /// A step on the path whose schema limits its fields to harmless values, but allows further fields.
    pub open_schema: Option<String>,
}

pub fn leaks<'a>(analysis: &'a Analysis<'a>, sources: &Sources, report: &mut dyn FnMut(Leak<'_>)) {
    // The routes of a plan with a broken edge are unknown, and so are its approvals.
    if !analysis.iter().any(|plan| has_source(plan.plan)) || !analysis.iter().all(|plan| plan.flow.is_complete()) {
        return;
    }
    let (instances, types) = (Instances::new(analysis), analysis.types());
    let mut graph = Graph::new(&instances, &types, sources);
    let mut sinks = Vec::new();
    for (instance, used) in instances.iter() {
        for (id, call) in used.analysis.plan.calls().filter(|(_, call)| call.agent.agent.tools.changes_files()) {
            sinks.push(Sink { instance, id, call, prompt: graph.given_to(instance, id) });
        }
    }
    let approvals = Approvals::new(&instances, &mut graph);
    let work_left = WORK_PER_READ * instances.size();
    let mut search = Search { instances: &instances, types: &types, graph, approvals, reached: Vec::new(), work_left };
    search.spread();
    for sink in sinks {
        if let Some(leak) = search.path_to(&sink).and_then(|path| search.describe(&sink, &path)) {
            report(leak);
        }
    }
}

struct Sink<'a> {
    instance: InstanceId,
    id: StepId,
    call: &'a Call,
    prompt: NodeId,
}

#[derive(Clone, Copy)]
struct Reached {
    source: NodeId,
    /// The edge that leads toward the source. The source has none.
    by: Option<Edge>,
}

/// A path from a prompt back to a source. `edges` may end before it gets there.
struct Path {
    edges: Vec<Edge>,
    source: NodeId,
}

struct Search<'a> {
    instances: &'a Instances<'a>,
    types: &'a Types<'a>,
    graph: Graph<'a>,
    approvals: Approvals<'a>,
    reached: Vec<Option<Reached>>,
    work_left: usize,
}

impl<'a> Search<'a> {
    /// Returns whether a read can happen before its text has been approved.
    fn is_open(&self, edge: &Edge) -> bool {
        let at = self.approvals.control.position(edge.read.instance, edge.read.moment);
        !self.approvals.is_approved(&self.graph, edge.to, Versions::Latest, at)
    }

    fn spread(&mut self) {
        let nodes = &self.graph.nodes;
        let mut readers = vec![Vec::new(); nodes.len()];
        for (reader, node) in nodes.values().enumerate() {
            node.edges.iter().for_each(|edge| readers[edge.to].push((reader, edge)));
        }
        let own = |node: NodeId| nodes[node].source.map(|_| Reached { source: node, by: None });
        let mut reached: Vec<_> = (0..nodes.len()).map(own).collect();
        let mut queue: std::collections::VecDeque<_> =
            reached.iter().flatten().map(|at| (at.source, at.source)).collect();
        while let Some((node, source)) = queue.pop_front() {
            for &(reader, edge) in &readers[node] {
                if reached[reader].is_none() && self.is_open(edge) {
                    reached[reader] = Some(Reached { source, by: Some(*edge) });
                    queue.push_back((reader, source));
                }
            }
        }
        self.reached = reached;
    }

    fn path_to(&mut self, sink: &Sink<'_>) -> Option<Path> {
        let Reached { source, by } = self.reached[sink.prompt]?;
        let at = self.approvals.control.position(sink.instance, Moment::Start(sink.id));
        if !self.approvals.control.is_reachable(at) {
            return None;
        }
        let edges = std::iter::successors(by, |edge| self.reached[edge.to]?.by).take(MAX_LISTED).collect();
        let shortest = Path { edges, source };
        if self.approvals.is_empty() { Some(shortest) } else { self.unapproved_path(sink.prompt, at, shortest) }
    }

    /// Searches for a path on which no text has been approved at `at`. Beyond the limit on work, `shortest` stands.
    fn unapproved_path(&mut self, prompt: NodeId, at: Position, shortest: Path) -> Option<Path> {
        let mut seen: Map<_, Option<(usize, Edge)>> = Map::from_iter([((prompt, Versions::Latest), None)]);
        let mut next = 0;
        while let Some((&(node, versions), _)) = seen.get_index(next) {
            if self.graph.nodes[node].source.is_some() {
                let back = std::iter::successors(seen[next], |&(from, _)| seen[from]);
                let mut edges: Vec<_> = back.map(|(_, edge)| edge).collect();
                edges.reverse();
                edges.truncate(MAX_LISTED);
                return Some(Path { edges, source: node });
            }
            let edges = &self.graph.nodes[node].edges;
            let Some(left) = self.work_left.checked_sub(edges.len()) else { return Some(shortest) };
            self.work_left = left;
            for edge in edges.iter().filter(|edge| self.reached[edge.to].is_some()) {
                let versions = if edge.read.is_whole { versions } else { Versions::All };
                if self.is_open(edge) && !self.approvals.is_approved(&self.graph, edge.to, versions, at) {
                    seen.entry((edge.to, versions)).or_insert(Some((next, *edge)));
                }
            }
            next += 1;
        }
        None
    }

    fn describe(&self, sink: &Sink<'a>, path: &Path) -> Option<Leak<'a>> {
        let nodes = || path.edges.iter().map(|edge| edge.to);
        let mut names: Vec<_> = [sink.prompt].into_iter().chain(nodes()).filter_map(|node| self.name(node)).collect();
        if nodes().next_back() != Some(path.source) {
            names.push("…".into());
            names.extend(self.name(path.source));
        }
        names.dedup();
        names.reverse();
        let own_name = self.instances[sink.instance].analysis.plan.display_name(sink.id).span;
        let origin = self.graph.part(path.source).instance;
        let contains_origin = |id| id == origin || self.instances.callers(origin).any(|(caller, _)| caller == id);
        let entry = self.instances.callers(sink.instance).find(|&(caller, _)| contains_origin(caller));
        let question = nodes().find_map(|node| self.approvals.question_showing(&self.graph, node));
        Some(Leak {
            source: self.graph.nodes[path.source].source?,
            call: sink.call,
            path: names,
            read: path.edges.first().and_then(|edge| edge.read.span).unwrap_or(own_name),
            entry: entry
                .filter(|_| !contains_origin(sink.instance))
                .map(|(caller, id)| self.instances[caller].analysis.plan[id].name.span),
            question: question.map(|(instance, id)| self.step_name(instance, id)),
            open_schema: nodes().find(|&node| self.is_only_open(node)).and_then(|node| self.name(node)),
        })
    }

    /// Returns whether a node is a whole reply that can only hold text in fields that its schema does not list.
    fn is_only_open(&self, node: NodeId) -> bool {
        let &Slice { instance, place: Place::Step(id), ref path } = self.graph.part(node) else { return false };
        let analysis = self.instances[instance].analysis;
        let has_schema = analysis.plan[id].kind.as_call().is_some_and(|call| call.schema.is_some());
        let fields = if has_schema && path.is_empty() { self.types.step(analysis.id, id).fields() } else { Vec::new() };
        !fields.is_empty() && fields.iter().all(|field| !field.value.allows_free_text())
    }

    fn name(&self, node: NodeId) -> Option<String> {
        let &Slice { instance, place, ref path } = self.graph.part(node);
        let is_named = instance == 0 || self.graph.nodes[node].source.is_some();
        match (place, path.first()) {
            (Place::Step(id) | Place::Given(id) | Place::Seen(id) | Place::Item(id) | Place::Edits(id), _) => {
                Some(self.step_name(instance, id))
            }
            (Place::Input, _) if is_named => Some(self.qualified(instance, "input")),
            (Place::Args, Some(Key::Field(name))) if is_named => {
                Some(self.qualified(instance, &format!("args.{name}")))
            }
            (Place::Args, _) if is_named => Some(self.qualified(instance, "args")),
            _ => None,
        }
    }

    fn step_name(&self, instance: InstanceId, id: StepId) -> String {
        self.qualified(instance, &self.instances[instance].analysis.plan.display_name(id).value)
    }

    /// Puts the names of the `use` steps that lead to an instance before one of its names.
    fn qualified(&self, instance: InstanceId, name: &str) -> String {
        let callers = self.instances.callers(instance);
        callers.fold(name.into(), |name, (caller, id)| {
            format!("{}/{name}", self.instances[caller].analysis.plan[id].name.value)
        })
    }
}
