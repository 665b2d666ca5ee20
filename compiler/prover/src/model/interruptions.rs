//! What a `finally` gets from a fork that its plan has left unfinished.
//!
//! The values of the fork's own children are followed. Those of the forks inside them are unknown.

use planc_vm::{Fork, Instruction, Pc, Slot};

use super::effects::Builder;
use super::fibers::{LaneVar, exposes_slots, is_single};
use crate::Map;
use crate::logic::{Formula, Kinds, Limited, Term};

impl Builder<'_, '_> {
    /// Passes up the flags of a child that is not followed beyond an instruction, or that has not started.
    pub(super) fn raise_flags_so_far(&mut self, fork: &Fork, lane: usize, child_at: Option<Pc>) -> Limited<()> {
        let (graph, child) = (self.eval.graph, self.child(lane));
        if graph.fibers[self.edge.fiber].finally.is_none() {
            return Ok(());
        }
        let finally = graph.fibers[child].finally.and_then(|(finally, _)| graph.fibers[finally].origin);
        let inner_fork = child_at.filter(|pc| matches!(graph.program.code[pc.index()], Instruction::Fork(_)));
        for &flag in &fork.lanes[lane].flags {
            let mut is_raised = if child_at.is_some() { self.child_flag(lane, flag)? } else { Formula::FALSE };
            if finally.map(|(pc, _)| pc).into_iter().chain(inner_fork).any(|pc| graph.fibers.is_set_inside(pc, flag)) {
                let is_raised_inside = self.either(&format!("flag {}", flag.0))?;
                is_raised = self.eval.logic.or(is_raised, is_raised_inside)?;
            }
            let old = self.eval.slot(flag);
            let value = self.eval.logic.choice(is_raised, Term::TRUE, old)?;
            self.store(flag, value);
        }
        Ok(())
    }

    /// Stores the values so far in the plan's own variables. The plan does not continue from here, but its `finally`
    /// inherits them.
    pub(super) fn expose_values(&mut self, fork: &Fork) -> Limited<()> {
        let fibers = &self.eval.graph.fibers;
        let Some(so_far) = fork.so_far.filter(|_| fibers[self.edge.fiber].finally.is_some()) else { return Ok(()) };
        let mut writers: Map<Slot, Vec<usize>> = Map::default();
        for lane in (0..fork.lanes.len()).filter(|_| exposes_slots(fork)) {
            for &slot in fibers[self.child(lane)].own.keys().filter(|&&slot| fibers.owns(self.edge.fiber, slot)) {
                writers.entry(slot).or_default().push(lane);
            }
        }
        for (slot, lanes) in writers {
            let value = self.value_of_any_child(fork, slot, &lanes)?;
            self.store(slot, value);
        }
        for &slot in fibers.nested_slots(self.edge.pc) {
            let value = self.unknown(&slot.0.to_string())?;
            self.store(slot, value);
        }
        let mut lanes = Vec::new();
        for (index, lane) in fork.lanes.iter().enumerate() {
            let results = self.read(index, LaneVar::Results);
            let (logic, value) = (&mut *self.eval.logic, if is_single(&lane.spread) { results } else { Term::ELEMENT });
            let is_null = logic.is(value, Kinds::NULLISH)?;
            let value = logic.choice(is_null, Term::FAILED, value)?;
            lanes.push(if is_single(&lane.spread) { value } else { logic.map(results, Formula::TRUE, value)? });
        }
        let lanes = self.eval.logic.list(lanes)?;
        self.store(so_far, lanes);
        Ok(())
    }

    /// If several children write a slot, the value of any of them may be the one that is copied.
    fn value_of_any_child(&mut self, fork: &Fork, slot: Slot, lanes: &[usize]) -> Limited<Term> {
        if lanes.iter().any(|&lane| !is_single(&fork.lanes[lane].spread)) {
            return self.unknown(&slot.0.to_string());
        }
        let mut value = self.eval.slot(slot);
        for &lane in lanes {
            let is_chosen =
                if lanes.len() > 1 { self.either(&format!("{} of {lane}", slot.0))? } else { Formula::TRUE };
            let (is_unfinished, own) =
                (self.holds(lane, LaneVar::IsUnfinished)?, self.eval.graph.fibers.var(self.child(lane), slot));
            let (is_copied, own) = (self.eval.logic.and(is_unfinished, is_chosen)?, self.eval.logic.var(own));
            value = self.eval.logic.choice(is_copied, own, value)?;
        }
        Ok(value)
    }
}
