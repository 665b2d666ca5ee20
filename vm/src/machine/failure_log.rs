//! The list in which a fiber keeps its absorbed failures and exhausted loops.

use std::collections::BTreeMap;

use crate::{Absorbed, AbsorbedFailure, Address, ExhaustedLoop, Operation, Part, Program, StepId, Text};

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub step: StepId,
    pub address: Address,
    pub kind: EntryKind,
    /// The label of the item. It is filled in when the entry leaves the log of its own fiber.
    pub label: Option<Text>,
}

#[derive(Clone, Debug)]
pub(super) enum EntryKind {
    /// `operation` is present if it failed rather than the step's own request.
    Failure { message: Text, operation: Option<Operation> },
    /// The entry's address is that of the fiber that ran the loop, and `last_step` is that of the loop's last step.
    Exhausted { last_step: Address },
}

/// Each fiber has its own log. A join appends those of the children by position, which keeps the plan's order.
#[derive(Clone, Debug, Default)]
pub(super) struct FailureLog {
    entries: Vec<Entry>,
    /// The entries of the ended children of the current fork, by position.
    children: BTreeMap<usize, Vec<Entry>>,
    /// The step whose own steps the optimizer has run in another order than the plan's.
    pub reordered: Option<StepId>,
    /// Whether the current step's fork has failed because of children whose failures are in the log.
    pub has_cause: bool,
}

impl FailureLog {
    pub fn push(&mut self, step: StepId, address: Address, kind: EntryKind) {
        self.entries.push(Entry { step, address, kind, label: None });
    }

    /// Records that a step has failed at the fiber's current address. If a loop has just used up its passes, that
    /// address is still the one of its last step, and the failure is the loop's own.
    pub fn push_step_failure(&mut self, step: StepId, address: Address, message: Text, program: &Program) {
        let (step, address) = match self.entries.last() {
            Some(Entry { step, address: fiber, kind: EntryKind::Exhausted { last_step }, .. })
                if *last_step == address =>
            {
                (*step, loop_address(fiber, &program.steps[step.index()].name))
            }
            _ => (step, address),
        };
        self.push(step, address, EntryKind::Failure { message, operation: None });
    }

    /// Removes and returns the last entry if it satisfies the predicate.
    pub fn pop_if(&mut self, predicate: impl FnOnce(&Entry) -> bool) -> Option<Entry> {
        self.entries.pop_if(|entry| predicate(entry))
    }

    /// Removes and returns the last entry if it is a failure at this address.
    pub fn pop_failure(&mut self, address: &Address) -> Option<Entry> {
        self.pop_if(|entry| matches!(entry.kind, EntryKind::Failure { .. }) && entry.address == *address)
    }

    pub fn add_child(&mut self, position: usize, child: Self, label: Option<&Text>, program: &Program) {
        let mut entries = child.into_entries(program);
        for entry in entries.iter_mut().filter(|entry| entry.label.is_none()) {
            entry.label = label.cloned();
        }
        if !entries.is_empty() {
            self.children.insert(position, entries);
        }
    }

    pub fn remove_child(&mut self, position: usize) {
        self.children.remove(&position);
    }

    pub fn join_children(&mut self) {
        self.entries.extend(std::mem::take(&mut self.children).into_values().flatten());
    }

    fn into_entries(mut self, program: &Program) -> Vec<Entry> {
        self.join_children();
        if let Some(owner) = self.reordered {
            self.entries.sort_by_cached_key(|entry| source_position(program, owner, entry.step));
        }
        self.entries
    }

    pub fn into_absorbed(self, program: &Program) -> Absorbed {
        let mut absorbed = Absorbed::default();
        for Entry { step, address, kind, label } in self.into_entries(program) {
            let step = program.steps[step.index()].name.clone();
            match kind {
                EntryKind::Failure { message, .. } => {
                    absorbed.failures.push(AbsorbedFailure { step, address, label, message })
                }
                EntryKind::Exhausted { .. } => {
                    let address = loop_address(&address, &step);
                    absorbed.exhausted.push(ExhaustedLoop { step, address });
                }
            }
        }
        absorbed
    }
}

fn loop_address(fiber: &Address, name: &str) -> Address {
    fiber.join([Part::Name(name.into())])
}

/// Returns where the source has the step directly inside `owner` that contains `step`.
fn source_position(program: &Program, owner: StepId, step: StepId) -> Option<u32> {
    let mut ancestry = std::iter::successors(Some(&program.steps[step.index()]), |step| {
        step.parent.map(|parent| &program.steps[parent.index()])
    });
    ancestry.find(|step| step.parent == Some(owner)).map(|step| step.span.start)
}
