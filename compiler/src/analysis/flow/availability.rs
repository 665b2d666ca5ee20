//! Determines whether a step's name has a value at a given moment.
//!
//! However a step ends, it sets its own name and every name that it exports, possibly to null. Dominance therefore
//! decides between top-level steps, and the order of the steps decides inside one.

use super::graph::{Flow, Node};
use crate::analysis::reads::Moment;
use crate::ir::{Body, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    /// The name is set on every route, possibly to null, or the reader is unreachable.
    Ready,
    /// The name is null in the first iteration of this loop. Later it has the previous iteration's value.
    FirstIteration(StepId),
    /// The name is always null, because this conditional never runs both steps.
    OtherBranch(StepId),
    /// The name is unset on the first visit of this node, and set if the run comes back to it.
    FirstVisit(Node),
    /// The name is unset on at least one route to `reader`.
    Avoidable { producer: Node, reader: Node },
    /// The name is always unset.
    Unfinished(Unfinished),
}

/// Why a step has not finished when its reader starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    /// The step is the reader, or a block around the reader.
    Running,
    /// The two steps run concurrently in this block.
    Beside(StepId),
    /// The step runs after the reader.
    Later,
    /// The step is in `finally`, and the reader is not.
    Finally,
}

impl Flow<'_> {
    /// Returns whether `producer` has a value at `moment`, in time proportional to the nesting depth.
    pub fn availability(&self, producer: StepId, moment: Moment) -> Availability {
        let Some(reader) = self.node_at(moment) else { return Availability::Ready };
        let node = self.node(producer);
        match moment.step() {
            Some(step) if node == reader => self.within_node(producer, step, moment),
            _ if node == self.end() => Availability::Unfinished(Unfinished::Finally),
            // Once the plan has ended, every step that has not run is null.
            step if reader == self.end() && (step.is_some() || moment == Moment::Ensures) => Availability::Ready,
            _ if !self.is_reachable(reader) || self.dominates(node, reader) => Availability::Ready,
            _ => Availability::Avoidable { producer: node, reader },
        }
    }

    /// Returns the node that is running at a moment. For an edge, that is the node that has just run.
    pub fn node_at(&self, moment: Moment) -> Option<Node> {
        match moment {
            Moment::Edge(edge) => self.edge_start(edge),
            _ => Some(moment.step().map_or(self.end(), |id| self.node(id))),
        }
    }

    fn within_node(&self, producer: StepId, reader: StepId, moment: Moment) -> Availability {
        let plan = self.plan;
        if plan[producer].kind.body() == Body::Unknown {
            return Availability::Ready;
        }
        let early = match self.lowest_common_ancestor(producer, reader) {
            None if !plan.contains(reader, producer) => Unfinished::Running,
            None if moment == Moment::Finish(reader) => return Availability::Ready,
            None => Unfinished::Later,
            Some((block, producing, reading)) => match plan[block].kind.body() {
                Body::Unknown | Body::Empty => return Availability::Ready,
                Body::Concurrent => Unfinished::Beside(block),
                Body::Sequence | Body::Branches | Body::Loop | Body::PerItem => {
                    match self.in_sequence(block, producing, reading) {
                        Some(availability) => return availability,
                        None => Unfinished::Later,
                    }
                }
            },
        };
        for block in plan.ancestors(producer) {
            let kind = &plan[block].kind;
            match kind.body() {
                Body::Loop if plan.contains(block, reader) => return Availability::FirstIteration(block),
                Body::Unknown if plan.contains(block, reader) || block == reader => return Availability::Ready,
                _ if !kind.exports_names() => return Availability::Unfinished(early),
                _ => {}
            }
        }
        let node = self.node(reader);
        if self.is_in_cycle(node) { Availability::FirstVisit(node) } else { Availability::Unfinished(early) }
    }

    /// Compares two steps of a block that runs its steps in order. Returns `None` if the producer runs later.
    fn in_sequence(&self, block: StepId, producer: StepId, reader: StepId) -> Option<Availability> {
        let (producing, reading) = (self.branches(producer), self.branches(reader));
        if !producing.any() || !reading.any() {
            // A step that is in neither branch has a finding of its own.
            Some(Availability::Ready)
        } else if !producing.overlap(reading) {
            Some(Availability::OtherBranch(block))
        } else {
            (producer < reader).then_some(Availability::Ready)
        }
    }

    /// Returns the innermost block around both steps, followed by its two children that are or contain them.
    /// Returns `None` if one step is or contains the other.
    fn lowest_common_ancestor(&self, one: StepId, two: StepId) -> Option<(StepId, StepId, StepId)> {
        let (mut one, mut two) = (one, two);
        // A block precedes its steps, so the later of the two parents is never the common one.
        while self.plan[one].parent != self.plan[two].parent {
            let deeper = if self.plan[one].parent > self.plan[two].parent { &mut one } else { &mut two };
            *deeper = self.plan[*deeper].parent?;
        }
        (one != two).then_some((self.plan[one].parent?, one, two))
    }
}
