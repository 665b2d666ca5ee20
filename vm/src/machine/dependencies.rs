//! The dependencies between the items of a fork, and which items they allow to start.
//!
//! Kahn's algorithm gives each item a *rank*: its place in the order in which the items would run one at a time, always
//! taking the first in the list that has nothing to wait for. A fork compares its children by rank wherever it needs a
//! first one, so its result does not depend on the order of completion.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Text, Value, clipped};

/// The most ids that the message about a cycle names.
const MAX_NAMED: usize = 10;

/// The most characters of an id that a message quotes.
const MAX_QUOTED: usize = 80;

/// Why the items of a block cannot be put in order. An item is identified by its index.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum OrderError {
    #[error("the `id` of item {0} is {1}, but it must be text or a number")]
    NotAnId(usize, &'static str),
    #[error("the `after` of item {0} holds {1}, but an id must be text or a number")]
    NotAReference(usize, &'static str),
    #[error("the `after` of item {0} comes from a step that failed")]
    UnknownAfter(usize),
    #[error("items {0} and {1} both have the id {2}")]
    Repeated(usize, usize, String),
    #[error("{0} waits for {1}, but no item has that id")]
    Unknown(String, String),
    #[error("its items wait for each other in a cycle: {0}")]
    Cycle(String),
}

/// How an item has ended, as far as the items that wait for it are concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Succeeded,
    /// The item has a value, but its `if` skipped every step.
    Skipped,
    /// The item has a value, which is that of a command that did not pass or of an `optional` step that failed.
    NotPassed,
    /// The item has a value, but its `merge` was false.
    NotMerged,
    Failed,
    /// The item did not start because of one that it waits for.
    Blocked,
    /// The item did not start because the fork could no longer succeed.
    Abandoned,
}

impl Verdict {
    /// Describes the item to one that waits for it, unless that one may start.
    pub fn obstacle(self) -> Option<&'static str> {
        match self {
            Self::Succeeded | Self::Skipped => None,
            Self::NotPassed => Some("did not pass"),
            Self::NotMerged => Some("was not merged"),
            Self::Failed => Some("failed"),
            Self::Blocked | Self::Abandoned => Some("did not start"),
        }
    }
}

#[derive(Clone, Debug)]
struct Item {
    id: Text,
    after: Vec<usize>,
    dependents: Vec<usize>,
    rank: usize,
    /// The number of entries in `after` that have not ended.
    waiting: usize,
    verdict: Option<Verdict>,
    /// Whether the item will not start, because of one that it waits for directly or indirectly.
    is_blocked: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Dependencies {
    items: Vec<Item>,
    /// The index of the item with each rank.
    order: Vec<usize>,
    /// The number of blocked items that have not ended.
    blocked: u64,
}

impl Dependencies {
    /// Takes the values of `id` and `after` for each item.
    pub fn new(declared: &[(Value, Value)]) -> Result<Self, OrderError> {
        let mut indices = BTreeMap::new();
        let mut items = Vec::with_capacity(declared.len());
        for (index, (id, _)) in declared.iter().enumerate() {
            let id = id_text(id).ok_or(OrderError::NotAnId(index, id.kind()))?;
            if let Some(earlier) = indices.insert(id.clone(), index) {
                return Err(OrderError::Repeated(earlier, index, quoted(&id)));
            }
            let (after, dependents) = (Vec::new(), Vec::new());
            items.push(Item { id, after, dependents, rank: 0, waiting: 0, verdict: None, is_blocked: false });
        }
        for (index, (_, after)) in declared.iter().enumerate() {
            if after.has_failure() {
                return Err(OrderError::UnknownAfter(index));
            }
            let single = if after.is_null() { &[] } else { std::slice::from_ref(after) };
            for reference in after.as_list().unwrap_or(single) {
                let id = id_text(reference).ok_or(OrderError::NotAReference(index, reference.kind()))?;
                let unknown = || OrderError::Unknown(quoted(&items[index].id), quoted(&id));
                let dependency = *indices.get(&id).ok_or_else(unknown)?;
                items[index].after.push(dependency);
                items[dependency].dependents.push(index);
            }
        }
        let mut dependencies = Self { items, order: Vec::new(), blocked: 0 };
        dependencies.assign_ranks()?;
        Ok(dependencies)
    }

    fn assign_ranks(&mut self) -> Result<(), OrderError> {
        let mut waiting: Vec<_> = self.items.iter().map(|item| item.after.len()).collect();
        let mut ready: BTreeSet<_> = (0..waiting.len()).filter(|&index| waiting[index] == 0).collect();
        while let Some(index) = ready.pop_first() {
            self.items[index].rank = self.order.len();
            self.order.push(index);
            for &dependent in &self.items[index].dependents {
                waiting[dependent] -= 1;
                ready.extend((waiting[dependent] == 0).then_some(dependent));
            }
        }
        match waiting.iter().position(|&count| count > 0) {
            Some(stuck) => Err(OrderError::Cycle(self.describe_cycle(stuck, &waiting))),
            None => Ok(()),
        }
    }

    /// Every item that has no rank waits for another such item, so following those leads into a cycle.
    fn describe_cycle(&self, stuck: usize, waiting: &[usize]) -> String {
        let next = |&index: &usize| self.items[index].after.iter().copied().find(|&other| waiting[other] > 0);
        let mut seen = BTreeSet::new();
        let start = std::iter::successors(Some(stuck), next).find(|&index| !seen.insert(index)).unwrap_or(stuck);
        let others = std::iter::successors(next(&start), next).take_while(|&index| index != start);
        let cycle: Vec<_> = std::iter::once(start).chain(others).collect();
        let mut names: Vec<_> = cycle.iter().take(MAX_NAMED).map(|&index| self.name(index)).collect();
        names.extend((cycle.len() > MAX_NAMED).then(|| format!("{} more", cycle.len() - MAX_NAMED)));
        names.push(self.name(start));
        names.join(" after ")
    }

    /// Returns an item's id, quoted for a message.
    pub fn name(&self, index: usize) -> String {
        quoted(&self.items[index].id)
    }

    pub fn rank(&self, index: usize) -> usize {
        self.items[index].rank
    }

    pub fn index(&self, rank: usize) -> usize {
        self.order[rank]
    }

    pub fn after(&self, index: usize) -> &[usize] {
        &self.items[index].after
    }

    pub fn has_dependents(&self, index: usize) -> bool {
        !self.items[index].dependents.is_empty()
    }

    pub fn blocked(&self) -> u64 {
        self.blocked
    }

    /// Returns the first entry of an item's `after` that keeps it from starting.
    pub fn obstacle(&self, index: usize) -> Option<(usize, Verdict)> {
        let verdicts = self.after(index).iter().filter_map(|&other| Some((other, self.items[other].verdict?)));
        verdicts.into_iter().find(|(_, verdict)| verdict.obstacle().is_some())
    }

    /// Records how an item has ended, and adds the rank of each item that has nothing more to wait for to `due`.
    pub fn end(&mut self, index: usize, verdict: Verdict, due: &mut BTreeSet<usize>) {
        self.items[index].verdict = Some(verdict);
        self.blocked -= u64::from(self.items[index].is_blocked);
        for edge in 0..self.items[index].dependents.len() {
            let dependent = self.items[index].dependents[edge];
            let dependent = &mut self.items[dependent];
            dependent.waiting -= 1;
            due.extend((dependent.waiting == 0).then_some(dependent.rank));
        }
        if verdict.obstacle().is_some() {
            self.block_dependents(index);
        }
    }

    fn block_dependents(&mut self, index: usize) {
        let mut stack = self.items[index].dependents.clone();
        while let Some(next) = stack.pop() {
            if !std::mem::replace(&mut self.items[next].is_blocked, true) {
                self.blocked += 1;
                stack.extend(&self.items[next].dependents);
            }
        }
    }

    /// Begins a pass over the items, in which those that have not succeeded run again. An item that has a value runs
    /// again only if another waits for it. Returns the ranks of the items that must be started and wait for nothing,
    /// which leaves out those that continue from a failure.
    pub fn restart(&mut self) -> BTreeSet<usize> {
        let mut due = BTreeSet::new();
        self.blocked = 0;
        for &index in &self.order {
            let has_not_ended = |&&other: &&usize| self.items[other].verdict.is_none();
            let waiting = self.items[index].after.iter().filter(has_not_ended).count();
            let item = &mut self.items[index];
            (item.waiting, item.is_blocked) = (waiting, false);
            match item.verdict {
                Some(Verdict::Succeeded | Verdict::Skipped) => continue,
                Some(Verdict::NotPassed | Verdict::NotMerged) if item.dependents.is_empty() => continue,
                Some(Verdict::Failed) => {}
                _ => due.extend((waiting == 0).then_some(item.rank)),
            }
            item.verdict = None;
        }
        due
    }
}

/// Ids are compared as text, so `1`, `1.0` and `"1"` are the same id.
fn id_text(id: &Value) -> Option<Text> {
    let Value::Number(number) = id.data() else { return id.as_text().cloned() };
    let float = number.as_f64().filter(|_| number.is_f64());
    Some(float.map_or_else(|| number.to_string(), |float| float.to_string()).into())
}

fn quoted(id: &str) -> String {
    format!("`{}`", clipped(id, MAX_QUOTED).escape_debug())
}
