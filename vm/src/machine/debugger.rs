//! Lets a tool watch a run instruction by instruction, and change its slots.

use super::Machine;
use super::dependencies::Dependencies;
use crate::fuel::Fuel;
use crate::ids::FiberId;
use crate::{Address, Pc, Slot, Value};

/// Watches a run. A run whose slots a debugger has changed is no longer determined by its events.
pub trait Debugger {
    /// Is called before each instruction.
    fn before(&mut self, frame: Frame<'_>);
}

/// This debugger does nothing.
impl Debugger for () {
    fn before(&mut self, _: Frame<'_>) {}
}

/// A fiber that is about to execute an instruction.
pub struct Frame<'a> {
    pub(super) machine: &'a mut Machine,
    pub(super) id: FiberId,
}

impl Frame<'_> {
    /// Returns the number of the fiber. The fibers of a run are numbered from 0, in the order of their creation.
    pub fn fiber(&self) -> usize {
        self.machine.fibers[self.id].number
    }

    /// Returns the number of the fiber that forked this one, and this one's position among the children of that fork.
    pub fn parent(&self) -> Option<(usize, usize)> {
        let parent = self.machine.fibers[self.id].parent?;
        Some((self.machine.fibers[parent.fiber].number, parent.position))
    }

    pub fn pc(&self) -> Pc {
        self.machine.fibers[self.id].pc
    }

    /// Returns `None` if neither the fiber nor an ancestor has written the slot.
    pub fn slot(&self, slot: Slot) -> Option<&Value> {
        self.machine.fibers.read(self.id, slot)
    }

    pub fn set_slot(&mut self, slot: Slot, value: Value) {
        self.machine.store(self.id, slot, value);
    }

    /// Makes the instruction fail as it does when the plan has computed for too long.
    pub fn exhaust_fuel(&mut self) {
        self.machine.fuel = Fuel::at_most(0);
    }
}

impl Machine {
    /// Takes the values of `id` and `after` for each item of a fork, and returns the items that each one waits for. It
    /// returns `None` if the fork would refuse to start.
    pub fn item_order(declared: &[(Value, Value)]) -> Option<Vec<Vec<usize>>> {
        let dependencies = Dependencies::new(declared).ok()?;
        Some((0..declared.len()).map(|index| dependencies.after(index).to_vec()).collect())
    }

    /// Returns the [number](Frame::fiber) of the fiber that waits for the open request at this address.
    pub fn waiting_fiber(&self, address: &Address) -> Option<usize> {
        self.scheduler.fiber(address).map(|id| self.fibers[id].number)
    }
}
