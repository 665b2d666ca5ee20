//! Fibers, which are the threads of a run, and the arena that holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use super::failure_log::FailureLog;
use super::finally_state::Finally;
use super::fork_state::ForkState;
use crate::ids::FiberId;
use crate::{Address, Operation, Part, Pc, Slot, Text, Value};

/// The link from a child fiber to the fiber that forked it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parent {
    pub fiber: FiberId,
    /// The index of the child's lane.
    pub lane: usize,
    /// The child's position among all children of the fork.
    pub position: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Fiber {
    /// How many fibers the run had created before this one. Unlike an id, a number is never used again.
    pub number: usize,
    pub parent: Option<Parent>,
    /// The children that are alive, or have failed and are kept.
    pub children: BTreeSet<FiberId>,
    /// The instruction that the fiber runs next or is suspended at.
    pub pc: Pc,
    /// The slots that this fiber has written. Its ancestors are suspended, so their slots are read in place.
    pub slots: BTreeMap<Slot, Value>,
    /// The address of the item, copy or block that the fiber runs.
    pub address: Address,
    /// The address of the current visit of its current step.
    pub step_address: Address,
    /// This is present while the fiber waits for children, and after it has failed because of them.
    pub fork: Option<Box<ForkState>>,
    pub log: FailureLog,
    /// This is present if the fiber runs a plan that has a `finally`.
    pub finally: Option<Box<Finally>>,
    /// Whether the fiber runs the `finally` of its parent.
    pub is_finally: bool,
    /// The labels of the items that the fiber runs in, from the outermost.
    pub label: Option<Text>,
    /// Whether the fiber is a try that another will replace.
    pub is_discarded: bool,
    /// The number of visits of each step so far.
    visits: BTreeMap<Text, u64>,
    /// The number of attempts in the current visit: first at the step's own request, then at each operation.
    attempts: [u64; 1 + Operation::ALL.len()],
}

impl Fiber {
    pub fn new(parent: Parent, pc: Pc, address: Address, label: Option<Text>) -> Self {
        Self { parent: Some(parent), pc, step_address: address.clone(), address, label, ..Self::default() }
    }

    /// Begins a visit of the step with this name.
    pub fn enter(&mut self, name: &Text) {
        let visits = self.visits.entry(name.clone()).or_default();
        *visits += 1;
        let visit = (*visits > 1).then_some(Part::Visit(*visits));
        self.step_address = self.address.join([Part::Name(name.as_ref().into())].into_iter().chain(visit));
        self.attempts = Default::default();
        self.log.has_cause = false;
    }

    /// Counts an attempt and returns its number, which is greater than `used`.
    pub fn next_attempt(&mut self, operation: Option<Operation>, used: u64) -> u64 {
        let attempts = &mut self.attempts[operation.map_or(0, |operation| 1 + operation as usize)];
        *attempts = used.max(*attempts) + 1;
        *attempts
    }
}

/// The fibers that are alive, and the failed ones that a resume may retry.
#[derive(Clone, Debug, Default)]
pub(super) struct Fibers {
    arena: Vec<Fiber>,
    free: Vec<FiberId>,
    created: usize,
}

impl Fibers {
    pub fn add(&mut self, mut fiber: Fiber) -> FiberId {
        fiber.number = self.created;
        self.created += 1;
        let parent = fiber.parent;
        let id = self.free.pop().unwrap_or(FiberId(self.arena.len() as u32));
        match self.arena.get_mut(id.0 as usize) {
            Some(place) => *place = fiber,
            None => self.arena.push(fiber),
        }
        if let Some(parent) = parent {
            self[parent.fiber].children.insert(id);
        }
        id
    }

    /// Removes a fiber together with its failed descendants.
    pub fn remove(&mut self, id: FiberId) {
        let fiber = std::mem::take(&mut self[id]);
        self.free.push(id);
        if let Some(parent) = fiber.parent {
            self[parent.fiber].children.remove(&id);
        }
        for child in fiber.children {
            self.remove(child);
        }
    }

    /// Returns every fiber that runs a plan with a `finally`.
    pub fn plans(&self) -> impl Iterator<Item = (FiberId, &Finally)> {
        (0..).zip(&self.arena).filter_map(|(id, fiber)| Some((FiberId(id), fiber.finally.as_deref()?)))
    }

    /// Returns the ids of the fibers in [`Self::ancestry`].
    pub fn lineage(&self, id: FiberId) -> impl Iterator<Item = FiberId> {
        std::iter::successors(Some(id), |&id| self[id].parent.map(|parent| parent.fiber))
    }

    /// Returns a fiber followed by its ancestors, from the nearest to the root.
    pub fn ancestry(&self, id: FiberId) -> impl Iterator<Item = &Fiber> {
        std::iter::successors(Some(&self[id]), |fiber| fiber.parent.map(|parent| &self[parent.fiber]))
    }

    /// Looks a slot up in a fiber and then in its ancestors.
    pub fn read(&self, id: FiberId, slot: Slot) -> Option<&Value> {
        self.ancestry(id).find_map(|fiber| fiber.slots.get(&slot))
    }
}

impl Index<FiberId> for Fibers {
    type Output = Fiber;

    fn index(&self, id: FiberId) -> &Fiber {
        &self.arena[id.0 as usize]
    }
}

impl IndexMut<FiberId> for Fibers {
    fn index_mut(&mut self, id: FiberId) -> &mut Fiber {
        &mut self.arena[id.0 as usize]
    }
}
