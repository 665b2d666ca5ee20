//! Finds the texts that questions show, and says whether a person has approved one at a point of the run.

use super::control::{Control, Position};
use super::graph::{Graph, NodeId, Slice};
use super::instances::{InstanceId, Instances};
use super::place::{Key, Place, includes};
use crate::Map;
use crate::ir::{StepId, StepKind};

/// The number of values that are followed back from one placeholder of a question.
const MAX_FOLLOWED: usize = 64;
/// The number of times that one place counts as shown, so that a query takes constant time.
const MAX_SHOWINGS: usize = 256;

/// A question that shows a text.
#[derive(Clone, Copy)]
struct Showing {
    instance: InstanceId,
    question: StepId,
    shown: NodeId,
}

/// Which versions of a value that a loop computes again must have been approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Versions {
    Latest,
    All,
}

pub struct Approvals<'a> {
    instances: &'a Instances<'a>,
    pub control: Control<'a>,
    showings: Map<(InstanceId, Place), Vec<Showing>>,
}

impl<'a> Approvals<'a> {
    pub fn new(instances: &'a Instances<'a>, graph: &mut Graph<'a>) -> Self {
        let mut approvals = Self { instances, control: Control::new(instances), showings: Map::default() };
        for (instance, used) in instances.iter() {
            for (question, _) in used.analysis.plan.all().filter(|(_, step)| step.kind.as_ask().is_some()) {
                let prompt = graph.given_to(instance, question);
                approvals.add(graph, Showing { instance, question, shown: prompt });
            }
        }
        approvals
    }

    /// Records everything that a question's prompt is certain to contain in full.
    fn add(&mut self, graph: &Graph<'a>, prompt: Showing) {
        let mut shown = Map::from_iter([(prompt.shown, ())]);
        let (mut next, mut work_left) = (0, MAX_FOLLOWED * graph.nodes[prompt.shown].edges.len());
        while let Some((&node, ())) = shown.get_index(next) {
            next += 1;
            let &Slice { instance, place, .. } = graph.part(node);
            // The name of a file does not show its text.
            let plan = self.instances[instance].analysis.plan;
            if !matches!(place, Place::Step(id) if matches!(plan[id].kind, StepKind::Write(_))) {
                let showings = self.showings.entry((instance, place)).or_default();
                showings.extend((showings.len() < MAX_SHOWINGS).then_some(Showing { shown: node, ..prompt }));
            }
            for edge in graph.nodes[node].edges.iter().take(work_left) {
                work_left -= 1;
                shown.extend(edge.read.is_whole.then_some((edge.to, ())));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.showings.is_empty()
    }

    fn showings_of<'s>(&'s self, graph: &'s Graph<'a>, node: NodeId) -> impl Iterator<Item = &'s Showing> {
        let Slice { instance, place, path } = graph.part(node);
        let is_file = path.len() > 1 && path[0].is_field("file") && path.last() == Some(&Key::Contents);
        let showings = self.showings.get(&(*instance, *place)).into_iter().flatten();
        showings.filter(move |showing| !is_file && includes(&graph.part(showing.shown).path, path))
    }

    /// Returns a question that shows a text, whether or not it must be approved.
    pub fn question_showing(&self, graph: &Graph<'a>, node: NodeId) -> Option<(InstanceId, StepId)> {
        self.showings_of(graph, node).next().map(|showing| (showing.instance, showing.question))
    }

    pub fn is_approved(&self, graph: &Graph<'a>, node: NodeId, versions: Versions, at: Position) -> bool {
        self.showings_of(graph, node).any(|showing| {
            (versions == Versions::Latest || self.shows_every_version(graph.part(node), showing))
                && self.control.is_approved(showing.instance, showing.question, at)
        })
    }

    fn shows_every_version(&self, text: &Slice, showing: &Showing) -> bool {
        let (Place::Step(id), instance) = (text.place, &self.instances[text.instance]) else { return true };
        let block = |id: StepId| instance.analysis.plan[id].parent;
        !instance.is_repeated(id)
            || (text.instance == showing.instance && block(id).is_some() && block(id) == block(showing.question))
    }
}
