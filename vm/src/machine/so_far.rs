//! Collects the work that has finished inside unfinished blocks, so that a `finally` can read it.

use std::collections::BTreeMap;

use super::Machine;
use super::fork_state::ForkState;
use crate::ids::FiberId;
use crate::{Fork, Instruction, Slot, Spread, Value};

/// The most elements that stand for children which have not started. It bounds the memory that a huge count can take.
const MAX_PADDING: u64 = 1 << 20;

impl Machine {
    /// Returns the value so far of each unfinished fork below a fiber that has a slot for it, together with the slots
    /// of that fork's children.
    pub(super) fn slots_so_far(&self, id: FiberId) -> BTreeMap<Slot, Value> {
        let mut slots = BTreeMap::new();
        let mut fibers = vec![id];
        while let Some(id) = fibers.pop() {
            let fiber = &self.fibers[id];
            if let (Some(state), Instruction::Fork(fork)) = (&fiber.fork, &self.program.code[fiber.pc.index()])
                && let Some(slot) = fork.so_far
            {
                slots.insert(slot, value_so_far(fork, state));
                // The steps of an item or a copy cannot be read from outside it.
                if fork.lanes.iter().any(|lane| lane.spread == Spread::One) {
                    for &child in &fiber.children {
                        slots.extend(self.fibers[child].slots.clone());
                        fibers.push(child);
                    }
                }
            }
        }
        slots
    }

    /// Returns the [flags](crate::Lane::flags) that the descendants of a fiber have yet to pass up.
    pub(super) fn flags_below(&self, id: FiberId) -> Vec<Slot> {
        let mut flags = Vec::new();
        let mut fibers: Vec<_> = self.fibers[id].children.iter().copied().collect();
        while let Some(id) = fibers.pop() {
            flags.extend(self.raised_flags(id, id));
            fibers.extend(&self.fibers[id].children);
        }
        flags
    }
}

/// Returns the value that a fork would have if every child without a result had failed.
fn value_so_far(fork: &Fork, state: &ForkState) -> Value {
    let or_failed = |value: &Value| if value.is_null() { Value::failed() } else { value.clone() };
    let results = state.clone().into_value(&fork.lanes);
    let lanes = fork.lanes.iter().zip(&state.lanes).zip(results.as_list().unwrap_or_default());
    let values = lanes.map(|((lane, state), result)| match lane.spread {
        Spread::One | Spread::Transparent => or_failed(result),
        Spread::Copies { .. } | Spread::Items { .. } => {
            let started = result.as_list().unwrap_or_default();
            let padding = state.count.saturating_sub(started.len() as u64).min(MAX_PADDING);
            started.iter().map(or_failed).chain((0..padding).map(|_| Value::failed())).collect()
        }
    });
    values.collect()
}
