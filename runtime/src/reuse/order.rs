//! Checks that what comes before a request in the fork is what came before its outcome in the parent.
//!
//! Every request depends on the writers before it. A question depends on all outcomes before it, because the person
//! who answers has seen them. So does a wait, because it separates them from what follows. The items of a block do not
//! depend on each other, except as their `after` says.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::rc::Rc;

use planc_vm::{Address, Part};
use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::RerunReason;
use super::recording::{Recorded, Recording, Role};
use super::writers::Writers;

/// The differences between the two runs among one kind of request.
#[derive(Clone, Debug, Default)]
struct Differences {
    /// The parent's entries that the fork has not reused, keyed by the first entry that started after them.
    missing: Writers<(usize, usize)>,
    /// The fork's own outcomes, in the order in which they arrived.
    added: Writers<(usize, Address)>,
    /// For each item that waits for one with a difference, directly or indirectly, the one that it waits for.
    inherited: FxHashMap<Address, Address>,
}

impl Differences {
    fn inherit(&mut self, item: &Address, dependencies: &[Address]) {
        let differs = |other: &&Address| {
            self.inherited.contains_key(other)
                || self.missing.first_within(other).is_some()
                || self.added.first_within(other).is_some()
        };
        if let Some(other) = dependencies.iter().find(differs).cloned() {
            self.inherited.insert(item.clone(), other);
        }
    }

    fn missing_before(&self, index: usize, address: &Address) -> Option<usize> {
        let &(next_started, missing) = self.missing.first_affecting(address)?;
        (next_started <= index).then_some(missing)
    }

    fn added_before(&self, address: &Address) -> Option<Address> {
        self.added.first_affecting(address).map(|(_, added)| added.clone())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Order {
    old: Rc<Recording>,
    writers: Differences,
    /// This is `None` if the parent has no answer or wait to reuse.
    outcomes: Option<Differences>,
    added: usize,
    /// The parent's writers that the fork has reused, latest first.
    reused_writers: Writers<Reverse<usize>>,
    /// The latest of them that wrote to the user's tree.
    latest_shared_writer: Option<usize>,
    /// The items and copies in which a failure is tried again. Their siblings do not depend on them.
    retried: FxHashSet<Address>,
    /// For each item that waits for reused writers, directly or indirectly, the first entry of the parent that started
    /// after all of them, and the item through which it waits for the last.
    awaited: FxHashMap<Address, (usize, Address)>,
    /// The first entry of each of the parent's items. It is built when the first item that has waited starts.
    item_starts: OnceCell<FxHashMap<Address, usize>>,
}

impl Order {
    pub fn new(old: Rc<Recording>, retry_failed: bool) -> Self {
        let retried = old.entries.iter().filter(|entry| retry_failed && entry.absorbed);
        let mut order = Self {
            old: old.clone(),
            writers: Differences::default(),
            outcomes: old.finished().any(|(_, entry)| entry.role.depends_on_all_outcomes()).then(Differences::default),
            added: 0,
            reused_writers: Writers::default(),
            latest_shared_writer: None,
            awaited: FxHashMap::default(),
            item_starts: OnceCell::new(),
            retried: retried.flat_map(|entry| entry.address.instances()).map(|(_, instance)| instance).collect(),
        };
        for (index, entry) in old.finished() {
            let key = (entry.next_started, index);
            order.update(&entry.address, entry.role, |differences, scope| differences.missing.insert(&key, scope));
        }
        order
    }

    /// Records that an entry has the same place and the same effect in the fork.
    pub fn on_kept(&mut self, index: usize) {
        let Recorded { address, role, next_started, .. } = &self.old.clone().entries[index];
        self.update(address, *role, |differences, scope| differences.missing.remove(&(*next_started, index), scope));
        if role.can_write() {
            self.reused_writers.insert(&Reverse(index), address);
        }
        if *role == Role::SharedWriter {
            self.latest_shared_writer = self.latest_shared_writer.max(Some(index));
        }
    }

    /// Records an outcome that the parent did not have at this address.
    pub fn on_added(&mut self, address: &Address, role: Role) {
        self.added += 1;
        let key = (self.added, address.clone());
        self.update(address, role, |differences, scope| differences.added.insert(&key, scope));
    }

    /// Records that a try of an item starts after the items of its block that have these indices, which have all ended.
    pub fn on_dependencies_met(&mut self, item_try: &Address, indices: impl Iterator<Item = u64>) {
        let Some((block, item)) = item_try.instances().last() else { return };
        let dependencies: Vec<_> = indices.map(|index| block.join([Part::Item(index)])).collect();
        for differences in std::iter::once(&mut self.writers).chain(&mut self.outcomes) {
            differences.inherit(&item, &dependencies);
        }
        let written = |other: &Address| {
            let own = self.reused_writers.first_within(other).map(|Reverse(last)| self.old.entries[*last].next_started);
            own.max(self.awaited.get(other).map(|(next_started, _)| *next_started))
        };
        if let Some(last) = dependencies.iter().filter_map(|other| Some((written(other)?, other.clone()))).max() {
            self.awaited.insert(item, last);
        }
    }

    /// Returns an item that `address` waits for, if that has changed or the entry's item did not start after it.
    fn changed_dependency(&self, index: usize, address: &Address) -> Option<&Address> {
        let entry = &self.old.entries[index];
        let kinds = || std::iter::once(&self.writers).chain(self.outcomes_for(entry));
        if self.awaited.is_empty() && kinds().all(|differences| differences.inherited.is_empty()) {
            return None;
        }
        let item_starts = self.item_starts.get_or_init(|| {
            let entries = self.old.entries.iter().enumerate().rev();
            entries.flat_map(|(index, entry)| entry.address.instances().map(move |(_, item)| (item, index))).collect()
        });
        let mut earlier_items = entry.address.instances();
        address.instances().find_map(|(_, item)| {
            let started = earlier_items.next().and_then(|(_, item)| item_starts.get(&item).copied()).unwrap_or(index);
            let overtaken = self.awaited.get(&item).filter(|(next_started, _)| started < *next_started);
            kinds().find_map(|differences| differences.inherited.get(&item)).or(overtaken.map(|(_, other)| other))
        })
    }

    /// Applies a change to each kind that a request belongs to, with the address to which its effects are confined.
    fn update(&mut self, address: &Address, role: Role, change: impl Fn(&mut Differences, &Address)) {
        if let Some(outcomes) = self.outcomes.as_mut().filter(|_| role != Role::Wait) {
            change(outcomes, address);
        }
        if role.can_write() {
            let is_retried = || address.instances().any(|(_, instance)| self.retried.contains(&instance));
            let scope = if role == Role::SharedWriter && !is_retried() { &Address::default() } else { address };
            change(&mut self.writers, scope);
        }
    }

    /// Fails if something that the entry depends on precedes `address` in the fork, but did not precede the entry.
    pub fn check_added(&self, index: usize, address: &Address) -> Result<(), RerunReason> {
        let entry = &self.old.entries[index];
        if let Some(writer) = self.writers.added_before(address).or_else(|| self.overtaking_writer(entry, address)) {
            return Err(RerunReason::AfterWriter(writer));
        }
        if let Some(dependency) = self.changed_dependency(index, address) {
            return Err(RerunReason::AfterDependency(dependency.clone()));
        }
        let added = self.outcomes_for(entry).and_then(|outcomes| outcomes.added_before(address));
        added.map_or(Ok(()), |added| Err(after_change(entry, added)))
    }

    /// Returns a reused writer that precedes `address` in the fork, but started after the entry in the parent.
    fn overtaking_writer(&self, entry: &Recorded, address: &Address) -> Option<Address> {
        let related = self.reused_writers.first_affecting(address).map(|Reverse(writer)| *writer);
        let in_other_item = self.latest_shared_writer.filter(|_| entry.address != *address);
        let writer = related.max(in_other_item).filter(|&writer| writer >= entry.next_started)?;
        Some(self.old.entries[writer].address.clone())
    }

    /// Fails if something that the entry depends on has not been reused yet.
    pub fn check_missing(&self, index: usize) -> Result<(), RerunReason> {
        let entry = &self.old.entries[index];
        let address_of = |missing: usize| self.old.entries[missing].address.clone();
        if let Some(writer) = self.writers.missing_before(index, &entry.address) {
            return Err(RerunReason::WithoutWriter(address_of(writer)));
        }
        let missing = self.outcomes_for(entry).and_then(|outcomes| outcomes.missing_before(index, &entry.address));
        missing.map_or(Ok(()), |missing| Err(after_change(entry, address_of(missing))))
    }

    fn outcomes_for(&self, entry: &Recorded) -> Option<&Differences> {
        self.outcomes.as_ref().filter(|_| entry.role.depends_on_all_outcomes())
    }

    /// Returns the addresses of the parent's writers that have not been reused, and that may have changed its files.
    /// The work in a worktree gets there only through a merge that succeeds.
    pub fn missing_writers(&self) -> impl Iterator<Item = &Address> {
        let missing = self.writers.missing.keys().into_iter().map(|(_, index)| &self.old.entries[*index]);
        let has_written =
            |entry: &&Recorded| entry.role == Role::SharedWriter || entry.role == Role::Merge && !entry.failed;
        missing.filter(has_written).map(|entry| &entry.address)
    }
}

fn after_change(entry: &Recorded, changed: Address) -> RerunReason {
    if entry.role == Role::Wait { RerunReason::WaitsAfter(changed) } else { RerunReason::AnsweredBefore(changed) }
}
