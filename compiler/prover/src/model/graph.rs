//! The control-flow graph of a program, indexed for walks in both directions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planc_vm::reply::SchemaValidator;
use planc_vm::{Instruction, Program, Value};

use super::edges::{Edge, Point, edges, point_count, start_point};
use super::fibers::Fibers;
use crate::Set;
use crate::flag::Flags;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EdgeId(u32);

pub(crate) struct Graph<'a> {
    pub program: &'a Program,
    pub fibers: Fibers,
    pub flags: Flags,
    /// The edges, sorted by their source.
    edges: Vec<Edge>,
    /// The edges again, sorted by their target.
    incoming: Vec<EdgeId>,
    /// Where the edges of each point begin in the two lists.
    offsets: Vec<[u32; 2]>,
}

impl<'a> Graph<'a> {
    /// Returns `None` for a program that the model cannot describe.
    pub fn new(program: &'a Program) -> Option<Self> {
        let fibers = Fibers::new(program).filter(|_| !can_save_null(program))?;
        let mut edges = edges(program, &fibers);
        edges.sort_by_key(|edge| edge.from);
        let mut incoming: Vec<_> = (0..edges.len() as u32).map(EdgeId).collect();
        incoming.sort_by_key(|id| edges[id.0 as usize].to);
        let mut offsets = vec![[0; 2]; point_count(program, &fibers) + 1];
        for edge in &edges {
            offsets[edge.from.0 as usize + 1][0] += 1;
            offsets[edge.to.0 as usize + 1][1] += 1;
        }
        for point in 1..offsets.len() {
            offsets[point] = [0, 1].map(|list| offsets[point][list] + offsets[point - 1][list]);
        }
        Some(Self { program, fibers, flags: Flags::default(), edges, incoming, offsets })
    }

    pub fn start(&self) -> Point {
        start_point(self.program)
    }

    fn points(&self) -> usize {
        point_count(self.program, &self.fibers)
    }

    pub fn outgoing(&self, point: Point) -> &[Edge] {
        let [start, end] = [0, 1].map(|next| self.offsets[point.0 as usize + next][0] as usize);
        &self.edges[start..end]
    }

    pub fn incoming(&self, point: Point) -> &[EdgeId] {
        let [start, end] = [0, 1].map(|next| self.offsets[point.0 as usize + next][1] as usize);
        &self.incoming[start..end]
    }

    /// Returns the position of each point in a postorder from the start. Points that cannot be reached have none.
    pub fn postorder(&self) -> Vec<Option<u32>> {
        let mut positions = vec![None; self.points()];
        let (mut stack, mut count) = (vec![(self.start(), 0)], 0);
        while let Some((point, next)) = stack.pop() {
            let Some(edge) = self.outgoing(point).get(next) else {
                positions[point.0 as usize] = Some(count);
                count += 1;
                continue;
            };
            stack.push((point, next + 1));
            if positions[edge.to.0 as usize].is_none() {
                positions[edge.to.0 as usize] = Some(0);
                stack.push((edge.to, 0));
            }
        }
        positions
    }

    /// Returns the least cost from the start to each point if no transition had a condition, by Dijkstra's algorithm.
    pub fn distances(&self) -> Vec<u64> {
        let mut distances = vec![u64::MAX; self.points()];
        let mut queue = BinaryHeap::from([Reverse((0, self.start()))]);
        while let Some(Reverse((distance, point))) = queue.pop() {
            if distance < distances[point.0 as usize] {
                distances[point.0 as usize] = distance;
                queue.extend(self.outgoing(point).iter().map(|edge| Reverse((distance + edge.cost, edge.to))));
            }
        }
        distances
    }
}

/// Returns whether a step saves a reply that may be null. In the machine, such a value equals null, but `??`, selectors
/// and functions do not treat it as null. No kind of value in the model behaves like that.
fn can_save_null(program: &Program) -> bool {
    let code = || program.code.iter().zip(program.origins.iter().map(|origin| origin.step));
    let saving: Set<_> =
        code().filter(|(it, _)| matches!(it, Instruction::Save { .. })).map(|(_, step)| step).collect();
    let validator = SchemaValidator::default();
    code().any(|(instruction, step)| match instruction {
        Instruction::Call(site) if saving.contains(&step) => {
            site.settings.schema.as_ref().is_some_and(|schema| validator.is_valid(schema, &Value::Null))
        }
        _ => false,
    })
}

impl std::ops::Index<EdgeId> for Graph<'_> {
    type Output = Edge;

    fn index(&self, id: EdgeId) -> &Edge {
        &self.edges[id.0 as usize]
    }
}
