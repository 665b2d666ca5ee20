//! Backward reachability: starting from a goal, collects at each point the states from which it can be reached.
//!
//! The goal is unreachable if no state is added any more and none is the start. Working backward, a formula only ever
//! has the atoms that the goal depends on, and a statement that the steps just before it establish is proved without
//! looking at the rest of the plan.

use std::collections::BTreeMap;

use crate::logic::{Formula, Limited, Logic};
use crate::model::{EdgeId, Graph, Point, Precision, Transition};
use crate::preimage::Semantics;
use crate::{Goal, Map};

/// How often the states at one point may grow below [`Precision::Exact`] before they may have no new atoms.
const WIDENING_DELAY: u32 = 40;

/// How many sets of unreachable states are remembered for each point.
const MAX_REMEMBERED: usize = 4;

/// Some states at one point, from each of which the goal may be reachable.
pub(crate) struct Region {
    pub point: Point,
    pub states: Formula,
    /// The edges that lead on, each with the index of the earlier region that it leads into. The goal has none.
    pub exits: Vec<(EdgeId, usize)>,
}

/// The states that earlier proofs have shown to be unreachable, by point and by whether resumes were allowed.
#[derive(Default)]
pub(crate) struct Invariants(Map<(Point, bool), Vec<Formula>>);

impl Invariants {
    fn excludes(&self, logic: &mut Logic<'_>, region: &Region, goal: &Goal) -> Limited<bool> {
        for &unreachable in self.0.get(&(region.point, goal.allows_resumes)).into_iter().flatten() {
            if logic.and_not(region.states, unreachable)? == Formula::FALSE {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn add(&mut self, point: Point, unreachable: Formula, goal: &Goal) {
        let known = self.0.entry((point, goal.allows_resumes)).or_default();
        known.insert(0, unreachable);
        known.truncate(MAX_REMEMBERED);
    }
}

pub(crate) struct Search<'s, 'a> {
    pub graph: &'s Graph<'a>,
    pub postorder: &'s [Option<u32>],
    pub goal: &'s Goal,
    pub precision: Precision,
    /// If this has the [distances](Graph::distances), the search is A*, and the first run that it finds is the cheapest.
    /// Otherwise it waits at each point for all that follow it, which keeps the formulas smaller.
    pub distances: Option<&'s [u64]>,
}

impl<'a> Search<'_, 'a> {
    /// Returns `None` if the goal is unreachable, and otherwise the regions, of which the last is at the start.
    pub fn run(&self, semantics: &mut Semantics<'a>, invariants: &mut Invariants) -> Limited<Option<Vec<Region>>> {
        let (graph, goal) = (self.graph, self.goal);
        let (point, mut states) = (Point::from(goal.pc), Formula::TRUE);
        let Some(&Some(position)) = self.postorder.get(point.0 as usize) else { return Ok(None) };
        for &condition in &goal.conditions {
            let holds = graph.condition(&mut semantics.theory.logic, goal.pc, condition)?;
            states = semantics.theory.logic.and(states, holds)?;
        }
        let distance = |point: Point| self.distances.map_or(0, |distances| distances[point.0 as usize]);
        let mut queue = BTreeMap::from([((distance(point), position), Region { point, states, exits: Vec::new() })]);
        let (mut regions, mut seen) = (Vec::new(), Map::default());
        while let Some(((estimate, _), mut region)) = queue.pop_first() {
            let logic = &mut semantics.theory.logic;
            if !self.is_new(logic, &mut region, &mut seen)? || invariants.excludes(logic, &region, goal)? {
                continue;
            }
            let (point, states, index) = (region.point, region.states, regions.len());
            regions.push(region);
            if point == graph.start() {
                return Ok(Some(regions));
            }
            for &id in graph.incoming(point) {
                let edge = graph[id];
                let Some(position) = self.postorder[edge.from.0 as usize] else { continue };
                if edge.transition == Transition::Resume && !goal.allows_resumes {
                    continue;
                }
                semantics.theory.logic.charge(4)?;
                let before = match semantics.is_always_taken(graph, id, goal) {
                    Some(false) => continue,
                    Some(true) if goal.conditions.is_empty() => states,
                    // The condition just before the goal is part of the question, so it is never sliced away.
                    _ if index == 0 => {
                        semantics.preimage(graph, id, states, self.precision.max(Precision::Conditions))?
                    }
                    _ => semantics.preimage(graph, id, states, self.precision)?,
                };
                if before != Formula::FALSE {
                    let estimate =
                        self.distances.map_or(0, |_| estimate - distance(point) + edge.cost + distance(edge.from));
                    let empty = Region { point: edge.from, states: Formula::FALSE, exits: Vec::new() };
                    let pending = queue.entry((estimate, position)).or_insert(empty);
                    pending.states = semantics.theory.logic.or(pending.states, before)?;
                    pending.exits.push((id, index));
                }
            }
        }
        for (point, (unreachable, _)) in seen {
            invariants.add(point, unreachable, goal);
        }
        Ok(None)
    }

    /// Adds a region to the states that have been seen at its point, and returns whether there are more of them.
    fn is_new(
        &self,
        logic: &mut Logic<'_>,
        region: &mut Region,
        seen: &mut Map<Point, (Formula, u32)>,
    ) -> Limited<bool> {
        region.states = logic.normalize(region.states)?;
        let (old, additions) = seen.entry(region.point).or_insert((Formula::FALSE, 0));
        if *additions > WIDENING_DELAY && self.precision < Precision::Exact {
            let known = logic.support(*old);
            let support = logic.support(region.states);
            let new: Vec<_> = support.iter().copied().filter(|atom| known.binary_search(atom).is_err()).collect();
            region.states = logic.exists(region.states, &new)?;
        }
        let added = if *old == Formula::FALSE { region.states } else { logic.and_not(region.states, *old)? };
        if logic.normalize(added)? == Formula::FALSE {
            return Ok(false);
        }
        let all = logic.or(*old, region.states)?;
        (*old, *additions) = (logic.normalize(all)?, *additions + 1);
        Ok(true)
    }
}
