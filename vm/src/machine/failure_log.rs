//! The list in which a fiber keeps its absorbed failures and exhausted loops.

use std::collections::BTreeMap;

use crate::{Absorbed, AbsorbedFailure, Address, ExhaustedLoop, Operation, Part, Program, Slot, StepId, Text, Value};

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
    Failure(Failure),
    /// The entry's address is that of the fiber that ran the loop, and `last_step` is that of the loop's last step.
    Exhausted {
        last_step: Address,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub message: Text,
    /// The item of the innermost block around the step, or null.
    pub item: Value,
    /// This is present if an operation failed rather than the step's own request.
    pub operation: Option<Operation>,
    /// Whether it ended its fiber.
    pub ended_child: bool,
}

impl Entry {
    /// Returns the failure if the entry is one at this address.
    pub fn failure_at(&self, address: &Address) -> Option<&Failure> {
        match &self.kind {
            EntryKind::Failure(failure) if self.address == *address => Some(failure),
            EntryKind::Failure(_) | EntryKind::Exhausted { .. } => None,
        }
    }
}

/// Entries in the plan's order.
#[derive(Clone, Debug, Default)]
struct Entries {
    list: Vec<Entry>,
    /// For each step whose errors the plan reads, the step and the index in `list` at which its latest visit begins.
    visits: BTreeMap<Slot, (StepId, usize)>,
}

impl Entries {
    fn append(&mut self, later: Self) {
        let offset = self.list.len();
        self.visits.extend(later.visits.into_iter().map(|(slot, (step, start))| (slot, (step, offset + start))));
        self.list.extend(later.list);
    }
}

/// Each fiber has its own log. A join appends those of the children by position, which keeps the plan's order.
#[derive(Clone, Debug, Default)]
pub(super) struct FailureLog {
    own: Entries,
    /// The entries of the ended children of the current fork, by position.
    children: BTreeMap<usize, Entries>,
    /// The entries of the latest visit of the plan's `finally`. They come last, even if the plan is then resumed.
    finally: Vec<Entry>,
    /// The step whose own steps the optimizer has run in another order than the plan's.
    pub reordered: Option<StepId>,
    /// Whether the current step's fork has failed because of children whose failures are in the log.
    pub has_cause: bool,
}

impl FailureLog {
    pub fn push(&mut self, step: StepId, address: Address, kind: EntryKind) {
        self.own.list.push(Entry { step, address, kind, label: None });
    }

    /// Records that a step has failed at the fiber's current address. If a loop has just used up its passes, that
    /// address is still the one of its last step, and the failure is the loop's own.
    pub fn push_step_failure(&mut self, step: StepId, address: Address, failure: Failure, program: &Program) {
        let (step, address) = match self.own.list.last() {
            Some(Entry { step, address: fiber, kind: EntryKind::Exhausted { last_step }, .. })
                if *last_step == address =>
            {
                (*step, loop_address(fiber, &program.steps[step.index()].name))
            }
            _ => (step, address),
        };
        self.push(step, address, EntryKind::Failure(failure));
    }

    /// Removes and returns the last entry if it satisfies the predicate.
    pub fn pop_if(&mut self, predicate: impl FnOnce(&Entry) -> bool) -> Option<Entry> {
        self.own.list.pop_if(|entry| predicate(entry))
    }

    /// Records that a visit begins of the step whose errors are read into `errors`.
    pub fn begin_visit(&mut self, errors: Slot, step: StepId) {
        self.own.visits.insert(errors, (step, self.own.list.len()));
    }

    /// Returns the failures in the latest visit of a step as a plan reads them, or `None` if the log has no visit.
    pub fn errors(&self, errors: Slot, program: &Program) -> Option<Value> {
        let &(visited, start) = self.own.visits.get(&errors)?;
        let is_inside = |entry: &&Entry| program.ancestry(entry.step).any(|step| step == visited);
        let failures = self.own.list.iter().skip(start).take_while(is_inside).filter_map(|entry| {
            let Failure { message, item, .. } = entry.failure_at(&entry.address)?;
            let step = program.steps[entry.step.index()].name.clone();
            Some(Value::record([("step", step.into()), ("item", item.clone()), ("message", message.clone().into())]))
        });
        Some(failures.collect())
    }

    pub fn add_child(&mut self, position: usize, child: Self, label: Option<&Text>, program: &Program) {
        let mut entries = child.into_entries(program);
        for entry in entries.list.iter_mut().filter(|entry| entry.label.is_none()) {
            entry.label = label.cloned();
        }
        if !entries.list.is_empty() || !entries.visits.is_empty() {
            self.children.insert(position, entries);
        }
    }

    pub fn remove_child(&mut self, position: usize) {
        self.children.remove(&position);
    }

    pub fn join_children(&mut self) {
        for entries in std::mem::take(&mut self.children).into_values() {
            self.own.append(entries);
        }
    }

    pub fn set_finally(&mut self, finally: Self, program: &Program) {
        self.finally = finally.into_entries(program).list;
    }

    pub fn clear_finally(&mut self) {
        self.finally.clear();
    }

    fn into_entries(mut self, program: &Program) -> Entries {
        self.join_children();
        if let Some(owner) = self.reordered {
            self.own.list.sort_by_cached_key(|entry| source_position(program, owner, entry.step));
        }
        self.own.list.append(&mut self.finally);
        self.own
    }

    pub fn into_absorbed(self, program: &Program) -> Absorbed {
        let mut absorbed = Absorbed::default();
        for Entry { step, address, kind, label } in self.into_entries(program).list {
            let step = program.steps[step.index()].name.clone();
            match kind {
                EntryKind::Failure(Failure { message, ended_child, .. }) => {
                    absorbed.failures.push(AbsorbedFailure { step, address, label, message, ended_child })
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
    let mut steps = program.ancestry(step).map(|step| &program.steps[step.index()]);
    steps.find(|step| step.parent == Some(owner)).map(|step| step.span.start)
}
