//! Builds the graph that says which texts each text is made of.
//!
//! It is built on demand, backwards from the prompts, so a field that no prompt depends on costs nothing. A path is
//! passed on through the records and lists that the plan builds, which keeps their fields apart.

use super::index::Index;
use super::instances::{InstanceId, Instances};
use super::place::{Key, Place, follow, in_command, keys, overlap};
use super::sources::{Origin, Source, built_in};
use crate::analysis::PlanAnalysis;
use crate::analysis::reads::Moment;
use crate::analysis::scope::{Point, Resolution};
use crate::analysis::types::{Type, Types};
use crate::ir::{ItemSource, Selector, Span, StepId, StepKind};
use crate::{Map, Sources};

/// The longest path. A longer one is cut, and then stands for more of the value.
pub const MAX_PATH: usize = 16;
/// The number of edges, for each step and read, after which every path is cut to nothing. It keeps the graph linear.
pub const EDGES_PER_READ: usize = 64;

pub type NodeId = usize;

/// The part of a value that a node stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub instance: InstanceId,
    pub place: Place,
    pub path: Vec<Key>,
}

#[derive(Default)]
pub struct Node<'a> {
    pub edges: Vec<Edge>,
    /// Why this text is untrusted whatever it is made of.
    pub source: Option<Source<'a>>,
}

/// Says that a text contains text from another node.
#[derive(Clone, Copy)]
pub struct Edge {
    pub to: NodeId,
    pub read: Read,
}

/// Where and how a text is read.
#[derive(Clone, Copy)]
pub struct Read {
    pub instance: InstanceId,
    pub moment: Moment,
    /// The selector, if the plan spells the read out.
    pub span: Option<Span>,
    /// Whether the reader is certain to get all of the text, and its latest version.
    pub is_whole: bool,
}

impl Read {
    pub(super) fn whole_if(self, is_whole: bool) -> Self {
        Self { is_whole: self.is_whole && is_whole, ..self }
    }

    pub(super) fn partial(self) -> Self {
        self.whole_if(false)
    }

    pub(super) fn at(self, moment: Moment) -> Self {
        Self { moment, ..self }
    }
}

pub struct Graph<'a> {
    pub nodes: Map<Slice, Node<'a>>,
    pub(super) instances: &'a Instances<'a>,
    pub(super) types: &'a Types<'a>,
    pub(super) sources: &'a Sources,
    pub(super) indexes: Vec<Index<'a>>,
    /// The node whose edges are being added. All earlier nodes have theirs.
    pub(super) current: NodeId,
    pub(super) edges_left: usize,
}

impl<'a> Graph<'a> {
    pub fn new(instances: &'a Instances<'a>, types: &'a Types<'a>, sources: &'a Sources) -> Self {
        let indexes = instances.iter().map(|(_, instance)| Index::new(instance.analysis)).collect();
        let edges_left = EDGES_PER_READ * instances.size();
        Self { nodes: Map::default(), instances, types, sources, indexes, current: 0, edges_left }
    }

    /// Adds what a step is given, with everything that this is made of.
    pub fn given_to(&mut self, instance: InstanceId, id: StepId) -> NodeId {
        let node = self.node(Slice { instance, place: Place::Given(id), path: Vec::new() });
        while let Some((part, _)) = self.nodes.get_index(self.current) {
            self.expand(&part.clone());
            self.current += 1;
        }
        node
    }

    pub fn part(&self, node: NodeId) -> &Slice {
        self.nodes.get_index(node).expect("a node is never removed").0
    }

    pub(super) fn analysis(&self, read: Read) -> &'a PlanAnalysis<'a> {
        self.instances[read.instance].analysis
    }

    fn node(&mut self, part: Slice) -> NodeId {
        let entry = self.nodes.entry(part);
        let node = entry.index();
        entry.or_default();
        node
    }

    pub(super) fn edge(&mut self, read: Read, place: Place, path: &[Key]) {
        self.edge_into(read.instance, read, place, path);
    }

    pub(super) fn edge_into(&mut self, instance: InstanceId, read: Read, place: Place, path: &[Key]) {
        let plan = self.instances[instance].analysis.plan;
        let path = match place {
            Place::Step(id) if let StepKind::Command(command) = &plan[id].kind => in_command(command, path),
            _ => path,
        };
        self.edges_left = self.edges_left.saturating_sub(1);
        let kept = if self.edges_left == 0 { 0 } else { path.len().min(MAX_PATH) };
        let to = self.node(Slice { instance, place, path: path[..kept].to_vec() });
        self.nodes[self.current].edges.push(Edge { to, read: read.whole_if(kept == path.len()) });
    }

    pub(super) fn edges(&mut self, read: Read, place: fn(StepId) -> Place, steps: &[StepId], path: &[Key]) {
        steps.iter().for_each(|&id| self.edge(read, place(id), path));
    }

    /// Makes the current node a source if an entry of `untrusted` names a part of it that can hold text.
    fn mark_if_listed(&mut self, read: Read, place: Place, path: &[Key], value: impl Fn() -> Type) {
        let names_text = |entry: &&&Selector| {
            let listed = keys(&entry.path, self.sources);
            let longer = if listed.len() > path.len() { &listed } else { path };
            overlap(&listed, path) && follow(value(), longer).is_some_and(|part| part.allows_free_text())
        };
        let entries = self.indexes[read.instance].listed.get(&place);
        if let Some(entry) = entries.into_iter().flatten().find(names_text) {
            self.nodes[self.current].source = Some(Source { origin: Origin::Listed, span: entry.span() });
        }
    }

    fn expand(&mut self, &Slice { instance, place, ref path }: &Slice) {
        let read = Read { instance, moment: Moment::Output, span: None, is_whole: true };
        let PlanAnalysis { id: plan_id, plan, scopes, flow, .. } = self.analysis(read);
        let types = self.types;
        match place {
            Place::Input => {
                self.mark_if_listed(read, place, path, || Type::Text);
                self.passed_by_caller(read, place, path);
            }
            Place::Args => {
                self.mark_if_listed(read, place, path, || types.of_resolution(*plan_id, Resolution::Args, Point::Top));
                self.passed_by_caller(read, place, path);
            }
            Place::Step(id) => {
                self.mark_if_listed(read, place, path, || types.step(*plan_id, id));
                self.value(read.at(Moment::Start(id)), id, path);
            }
            Place::Item(block) => {
                let read = read.at(Moment::Start(block)).partial();
                match plan[block].kind.as_each().map(|each| &each.over) {
                    Some(ItemSource::List(list)) => self.expr(read, list, &[&[Key::Every], &path[..]].concat()),
                    Some(ItemSource::Matches { source, .. }) => {
                        self.selector(read, &Selector { root: source.clone(), path: Vec::new() }, &[]);
                    }
                    Some(ItemSource::Copies { .. }) | None => {}
                }
            }
            Place::Element(id) => {
                let moment = match scopes.templates[id].point {
                    Point::Before(step) => Moment::Start(step),
                    Point::Within(block) => Moment::Setup(block),
                    Point::Item(block) => Moment::Item(block),
                    Point::Top | Point::Result => Moment::Output,
                };
                self.expr(read.at(moment), scopes.templates[id].list, &[&[Key::Every], &path[..]].concat());
            }
            Place::Latest(id) => self.latest_after(read.at(Moment::Start(id)), id, path),
            Place::Result => match &plan.output {
                Some(output) => self.data(read, &output.value, path),
                None => self.latest(read, &flow.latest(Moment::Output).steps, path),
            },
            Place::Given(id) => self.given(read.at(Moment::Start(id)), id),
            Place::Seen(id) => {
                self.nodes[self.current].source = built_in(&plan[id]);
                let read = read.at(Moment::Start(id)).partial();
                if plan[id].kind.as_call().is_some() {
                    self.mark_session_if_listed(read, id);
                }
                self.edge(read, Place::Given(id), &[]);
            }
            Place::Session(owner) => {
                let guests = self.indexes[instance].guests.get(&owner).cloned().unwrap_or_default();
                let read = read.at(Moment::Start(owner)).partial();
                self.edges(read, Place::Seen, &[&[owner], &guests[..]].concat(), &[]);
            }
            Place::Messages(None) | Place::FailedItems(None) => {
                let of_step =
                    |id| if place == Place::Messages(None) { Place::Messages(id) } else { Place::FailedItems(id) };
                for &id in plan.body.iter().chain(&plan.finally) {
                    self.edge(read.at(Moment::Start(id)).partial(), of_step(Some(id)), &[]);
                }
            }
            Place::Messages(Some(id)) => self.messages(read.at(Moment::Start(id)).partial(), id),
            Place::FailedItems(Some(id)) => {
                let read = read.at(Moment::Start(id)).partial();
                if plan[id].kind.as_each().is_some() {
                    self.edge(read, Place::Item(id), path);
                }
                self.inner_failures(read, id, Place::FailedItems, path);
            }
            Place::Edits(id) => {
                let read = read.at(Moment::Start(id)).partial();
                match &plan[id].kind {
                    StepKind::Call(call) if call.agent.agent.tools.changes_files() => {
                        self.edge(read, Place::Seen(id), &[]);
                    }
                    StepKind::Write(write) => self.template(read, &write.text, &[]),
                    kind => self.edges(read, Place::Edits, kind.steps(), &[]),
                }
            }
        }
    }

    /// A listed reply stays in its agent session. Reads of the reply itself respect the entry's path.
    fn mark_session_if_listed(&mut self, read: Read, id: StepId) {
        let entries = self.indexes[read.instance].listed.get(&Place::Step(id));
        if entries.is_some_and(|entries| entries.iter().any(|entry| entry.path.is_empty())) {
            self.mark_if_listed(read, Place::Step(id), &[], || Type::Text);
        }
    }
}
