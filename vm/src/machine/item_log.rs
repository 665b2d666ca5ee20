//! Records how each try of an item ended. Only reports need this, so a machine keeps the log only on request.

use super::Machine;
use super::dependencies::Verdict;
use super::ending::Ending;
use crate::ids::FiberId;
use crate::{Address, Instruction, Spread, Text};

/// One try of an item of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemTry {
    /// The [label](crate::Request::label) of the item.
    pub label: Option<Text>,
    pub state: ItemState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ItemState {
    /// The try has started and has not ended.
    Open,
    Succeeded,
    /// An `if` skipped every step.
    Skipped,
    /// The item's value is that of a command that did not pass, or of an `optional` step that failed.
    NotPassed,
    /// The item's `merge` was false.
    NotMerged,
    /// The try failed for this reason.
    Failed(Text),
    /// The item could not start for this reason, such as the failure of one that it waits for.
    NotStarted(Text),
    /// A `stop` step or a person ended the run from inside the item.
    Stopped,
    /// The try was given up for another, for this reason.
    Discarded(Text),
}

impl From<Verdict> for ItemState {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Succeeded => Self::Succeeded,
            Verdict::Skipped => Self::Skipped,
            Verdict::NotMerged => Self::NotMerged,
            Verdict::NotPassed | Verdict::Failed | Verdict::Blocked | Verdict::Abandoned => Self::NotPassed,
        }
    }
}

impl From<&Ending> for ItemState {
    fn from(ending: &Ending) -> Self {
        let failure = ending.cause.as_ref().filter(|_| !ending.is_stop());
        failure.map_or(Self::Stopped, |cause| Self::Failed(cause.message.clone()))
    }
}

impl Machine {
    /// Starts the log that [`Self::item_tries`] reads. Call this before the first event.
    pub fn log_items(&mut self) {
        self.item_log.get_or_insert_default();
    }

    /// Returns each try that has started with its address, such as `files[2]` or `files[2]@2`.
    pub fn item_tries(&self) -> impl Iterator<Item = (&Address, &ItemTry)> {
        self.item_log.iter().flatten()
    }

    /// Records the state of a fiber, if it runs an item.
    pub(super) fn log_item(&mut self, id: FiberId, state: ItemState) {
        let Some(log) = &mut self.item_log else { return };
        let fiber = &self.fibers[id];
        let Some(parent) = fiber.parent.filter(|_| !fiber.is_finally) else { return };
        if let Instruction::Fork(fork) = &self.program.code[self.fibers[parent.fiber].pc.index()]
            && fork.lanes.get(parent.lane).is_some_and(|lane| matches!(lane.spread, Spread::Items { .. }))
        {
            let state = match state {
                ItemState::Failed(reason) if !log.contains_key(&fiber.address) => ItemState::NotStarted(reason),
                state => state,
            };
            log.insert(fiber.address.clone(), ItemTry { label: fiber.label.clone(), state });
        }
    }
}
