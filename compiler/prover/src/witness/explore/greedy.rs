//! The strategy that takes as many uncovered instructions as it can in one run, so that few runs cover a plan.

use std::collections::{BTreeMap, BTreeSet};

use planc_vm::{Instruction, Pc};

use super::detour::Detour;
use crate::witness::flow::{Components, Flow, after};
use crate::witness::solver::Requirement;
use crate::witness::steering::Step;

/// A side of a branch is given up when the solver has failed to reach it this often.
const MAX_REFUSALS: u8 = 4;
/// Detours start only at the first visits of a branch in a run.
const DETOUR_VISITS: usize = 2;
/// A fork gets this many items, so that one run can take both sides of a branch in it.
const ITEMS: u64 = 2;

pub struct Greedy<'a> {
    flow: &'a Flow<'a>,
    components: Components,
    /// The length of the longest route from each component.
    lengths: Vec<usize>,
    potentials: Vec<usize>,
    /// The sides of branches that any run has taken.
    taken: BTreeSet<(Pc, Pc)>,
    refusals: BTreeMap<(Pc, Pc), u8>,
    /// The number of visits of each branch in the present run.
    visits: BTreeMap<Pc, usize>,
    /// If this is present, it collects the sides that the present run leaves aside.
    pub detours: Option<Vec<Detour>>,
}

impl<'a> Greedy<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        let components = flow.components();
        Self {
            flow,
            lengths: flow.potentials(&components, |_| true),
            potentials: Vec::new(),
            components,
            taken: BTreeSet::new(),
            refusals: BTreeMap::new(),
            visits: BTreeMap::new(),
            detours: None,
        }
    }

    pub fn begin_run(&mut self, wanted: impl Fn(Pc) -> bool) {
        self.potentials = self.flow.potentials(&self.components, wanted);
        self.visits.clear();
    }

    fn component(&self, pc: Pc) -> usize {
        self.components.of[pc.index()]
    }

    /// Returns whether the step is a branch whose sides both stay in its loop.
    pub fn stays_in_loop(&self, step: &Step) -> bool {
        step.sides().is_some_and(|sides| sides.iter().all(|side| self.component(*side) == self.component(step.pc)))
    }

    fn potential(&self, pc: Pc) -> usize {
        self.potentials[self.component(pc)]
    }

    /// Returns whether it has made the decision at this instruction. It has not if nothing wanted lies ahead.
    pub fn visit(&mut self, step: &mut Step) -> bool {
        if self.potential(step.pc) == 0 {
            return false;
        }
        if let Instruction::Fork(fork) = step.instruction {
            let has_wanted = fork.lanes.iter().any(|lane| self.potential(lane.entry) > self.potential(after(step.pc)));
            return has_wanted && step.ask(Requirement::MinItems(fork.min_successes.unwrap_or(0).max(ITEMS)));
        }
        let Some([present, other]) = step.sides() else { return false };
        let visits = self.visits.entry(step.pc).or_default();
        *visits += 1;
        let visits = *visits;
        let stays_in_loop = self.stays_in_loop(step);
        let prefers_new = visits > 1 || stays_in_loop;
        let rank = |side| self.rank(step.pc, side, visits, prefers_new);
        let switches = rank(other) > rank(present)
            && self.attempt(step.pc, other, || step.ask(step.side(other)).then_some(())).is_some();
        let (chosen, aside) = if switches { (other, present) } else { (present, other) };
        self.taken.insert((step.pc, chosen));
        // A detour is for a side that soon ends the run, and one that stays in the loop may go on for long.
        if self.detours.is_some() && !stays_in_loop && visits <= DETOUR_VISITS && self.potential(aside) > 0 {
            let changes = self.attempt(step.pc, aside, || step.changes_for(step.side(aside)));
            self.detours
                .get_or_insert_default()
                .extend(changes.map(|changes| Detour { changes, requests: step.requests }));
        }
        true
    }

    /// A branch that is visited again, or can be, takes a side that no run has taken. Otherwise the side with more
    /// wanted instructions ahead wins. Between equal sides, a first visit takes the longer way, and a later one leaves
    /// its loop.
    fn rank(&self, branch: Pc, side: Pc, visits: usize, prefers_new: bool) -> (bool, usize, usize) {
        let is_new = prefers_new && !self.taken.contains(&(branch, side)) && self.potential(side) > 0;
        let leaves = self.component(side) != self.component(branch);
        (is_new, self.potential(side), if visits == 1 { self.lengths[self.component(side)] } else { leaves.into() })
    }

    fn attempt<T>(&mut self, branch: Pc, side: Pc, solve: impl FnOnce() -> Option<T>) -> Option<T> {
        let refusals = self.refusals.entry((branch, side)).or_default();
        let solution = (*refusals < MAX_REFUSALS).then(solve).flatten();
        *refusals = refusals.saturating_add(solution.is_none().into());
        solution
    }
}
