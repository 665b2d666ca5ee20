//! The items of a fork over a list: their values, their order, their labels and their tries.

use super::dependencies::{Dependencies, OrderError, Verdict};
use super::ending::Ending;
use super::fiber::{Fiber, Parent};
use super::fork_state::{ForkState, LaneState};
use super::item_log::ItemState;
use super::{Machine, item_label};
use crate::ids::FiberId;
use crate::{Address, CauseKind, EvalError, Fork, Instruction, ItemLabel, ItemOrder, Note, Part, Spread, Text, Value};

/// The fuel for what a fork stores about one item, and about one entry of its `after`.
const ITEM_COST: usize = 100;
const EDGE_COST: usize = 8;

impl Machine {
    /// Returns the item of each block around the open request at this address, from the innermost.
    pub fn items(&self, address: &Address) -> impl Iterator<Item = &Value> {
        self.scheduler.fiber(address).into_iter().flat_map(|id| self.items_of(id))
    }

    /// Returns the item of each block around a fiber, from the innermost.
    pub(super) fn items_of(&self, id: FiberId) -> impl Iterator<Item = &Value> {
        self.fibers.ancestry(id).filter(|fiber| !fiber.is_finally).filter_map(|fiber| {
            let parent = &self.fibers[fiber.parent?.fiber];
            let Instruction::Fork(fork) = &self.program.code[parent.pc.index()] else { return None };
            fork.lanes.iter().find_map(|lane| match &lane.spread {
                Spread::Items { item, .. } => fiber.slots.get(item),
                _ => None,
            })
        })
    }

    /// Returns the address of each try of an item whose place a later try has taken.
    pub fn discarded_tries(&self) -> impl Iterator<Item = &Address> {
        self.discarded_tries.iter()
    }

    /// Evaluates `id` and `after` for every item of a lane, each in a child that exists only for that purpose.
    pub(super) fn order_items(
        &mut self,
        id: FiberId,
        fork: &Fork,
        order: &ItemOrder,
        state: &LaneState,
    ) -> Result<Result<Dependencies, OrderError>, EvalError> {
        self.fuel.charge(usize::try_from(state.count).unwrap_or(usize::MAX).saturating_mul(ITEM_COST))?;
        let mut declared = Vec::new();
        for index in 0..state.count {
            let child = self.new_child(Parent { fiber: id, lane: 0, position: 0 }, fork, &state.items, index);
            let child = self.fibers.add(child);
            let (own, after) = (self.value(child, order.id), self.value(child, order.after));
            self.fibers.remove(child);
            let (own, after) = (own?, after?);
            for id in after.as_list().unwrap_or(std::slice::from_ref(&after)).iter().chain([&own]) {
                self.fuel.charge(EDGE_COST)?;
                id.as_text().map_or(Ok(()), |text| self.fuel.charge_text(text))?;
            }
            declared.push((own, after));
        }
        Ok(Dependencies::new(&declared))
    }

    /// Creates a child and makes it ready, or fails it at once if it is an item that must not start.
    pub(super) fn start_child(&mut self, parent: Parent, fork: &Fork, index: u64) {
        let lane = parent.lane;
        let Some(state) = &self.fibers[parent.fiber].fork else { return };
        let mut child = self.new_child(parent, fork, &state.lanes[lane].items, index);
        let is_list = state.lanes[lane].items.as_list().is_some();
        let refusal = state.refusal(parent.position, fork);
        let after = state.after(parent.position);
        let indices: Value = after.iter().map(|&other| Value::from(other as u64)).collect();
        if let Some(order) = &fork.items.order {
            child.slots.insert(order.deps, after.iter().map(|&other| state.result(other)).collect());
        }
        let earlier_tries = state.earlier_tries(parent.position);
        if earlier_tries > 0 {
            let discarded = try_address(&child.address, earlier_tries);
            self.scheduler.forget_failed_merges(&discarded);
            self.discarded_tries.insert(discarded);
            child.address = try_address(&child.address, earlier_tries + 1);
            child.step_address = child.address.clone();
        }
        // Until the child starts, whatever goes wrong belongs to the block.
        child.pc = self.fibers[parent.fiber].pc;
        let child = self.fibers.add(child);
        let paid = self.fuel.charge(if refusal.is_some() { ITEM_COST } else { 0 });
        let (verdict, cause) = match (paid.and_then(|()| self.label_item(child, fork, lane, is_list)), refusal) {
            (Ok(()), None) => {
                if indices.as_list().is_some_and(|indices| !indices.is_empty()) {
                    self.notify(child, Note::DependenciesMet, indices);
                }
                self.log_item(child, ItemState::Open);
                self.fibers[child].pc = fork.lanes[lane].entry;
                return self.ready.push_back(child);
            }
            (Ok(()), Some((verdict, reason))) => {
                let message = format!("`{}` did not start, because {reason}", self.fibers[child].address);
                (verdict, self.cause(child, CauseKind::Step, message.into()))
            }
            (Err(error), _) => (Verdict::Blocked, self.error_cause(child, &error)),
        };
        if let Some(state) = &mut self.fibers[parent.fiber].fork {
            state.record_unstarted(parent.position, verdict);
        }
        self.abort_fiber(child, Ending::failed(cause));
    }

    /// Adds an item's own label to the one that its fiber has inherited from the items around it.
    fn label_item(&mut self, child: FiberId, fork: &Fork, lane: usize, is_list: bool) -> Result<(), EvalError> {
        let own = match (fork.items.label, &fork.lanes[lane].spread) {
            (ItemLabel::Template(template), _) => {
                let text = self.text(child, template)?;
                self.fuel.charge_text(&text)?;
                Some(item_label::from_template(&text))
            }
            // The numbers that a count stands for say no more than the address.
            (ItemLabel::Value, Spread::Items { item, .. }) if is_list => {
                item_label::from_value(&self.load(child, *item))
            }
            (ItemLabel::Value | ItemLabel::None, _) => None,
        };
        let Fiber { label, .. } = &mut self.fibers[child];
        if let Some(own) = own.filter(|own: &Text| !own.is_empty()) {
            *label = Some(label.as_ref().map_or(own.clone(), |outer| format!("{outer}, {own}").into()));
        }
        Ok(())
    }

    /// Sends a failed child to the code that ends a discarded try, if its item gets another. Returns whether it does.
    pub(super) fn discard_failed_try(&mut self, child: FiberId, parent: Parent, ending: &Ending) -> bool {
        let program = self.program.clone();
        let Instruction::Fork(fork) = &program.code[self.fibers[parent.fiber].pc.index()] else { return false };
        let Some(retries) = fork.items.retries.filter(|_| ending.is_recoverable()) else { return false };
        if self.fibers[child].is_discarded {
            self.start_next_try(child, parent);
            return true;
        }
        if !self.discard_try(child, parent, fork, ending.message()) {
            return false;
        }
        for (inner, _) in self.fibers[child].fork.take().iter().flat_map(|state| state.failures()) {
            self.fibers.remove(inner);
        }
        self.fibers[child].pc = retries.discard;
        self.ready.push_back(child);
        true
    }

    /// Marks a child as discarded and reports why, if its item gets another try. Returns whether it does.
    pub(super) fn discard_try(&mut self, child: FiberId, parent: Parent, fork: &Fork, reason: Value) -> bool {
        let take_retry = |state: &mut ForkState| state.take_retry(parent.position, fork);
        if !self.fibers[parent.fiber].fork.as_deref_mut().is_some_and(take_retry) {
            return false;
        }
        let fiber = &mut self.fibers[child];
        (fiber.is_discarded, fiber.step_address) = (true, fiber.address.clone());
        // What went wrong in this try is not lost work, since the next one takes its place.
        fiber.log = Default::default();
        self.log_item(child, ItemState::Discarded(reason.to_string().into()));
        self.notify(child, Note::TryDiscarded, reason);
        true
    }

    /// Replaces a discarded child. The next try is a new fiber, so it has none of the values of this one.
    pub(super) fn start_next_try(&mut self, child: FiberId, parent: Parent) {
        self.fibers.remove(child);
        if let Some(state) = &mut self.fibers[parent.fiber].fork {
            state.queue_next_try(parent.position);
        }
    }
}

/// Returns the address of an item's try, counted from 1.
fn try_address(item: &Address, number: u64) -> Address {
    item.join((number > 1).then_some(Part::Visit(number)))
}
