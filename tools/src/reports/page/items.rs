//! Lists the items of each block by name, with their outcomes.

use std::collections::{BTreeMap, BTreeSet};

use planc_compiler::display::phrase::{first_few, number, one_line, shortened};
use planc_runtime::Entry;
use planc_runtime::journal::State;
use planc_vm::{Action, Address, ItemState, ItemTry, Note, Outcome, Part};
use serde::Serialize;

use super::Page;
use super::costs::Spending;
use super::diff::FileDiff;
use super::requests::{Request, enclosing};
use crate::reports::text_pool::TextPool;

/// The number of items that a summary names for each outcome.
const MAX_NAMED: usize = 5;
const MAX_NOTE_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Block {
    name: String,
    /// Phrases such as `58 merged` and `2 failed: a, b`.
    summary: Vec<(Tone, String)>,
    /// The items that need attention come first.
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    name: String,
    #[serde(skip)]
    outcome: ItemOutcome,
    #[serde(rename = "outcome")]
    outcome_text: String,
    tone: Tone,
    /// Why the item, or an earlier try of it, did not succeed.
    note: String,
    #[serde(flatten)]
    spending: Spending,
    rows: Vec<usize>,
    /// The change of its last try.
    diff: Vec<FileDiff>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Tone {
    Bad,
    Open,
    Retried,
    Good,
    Quiet,
}

/// How an item ended. A summary lists the outcomes in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ItemOutcome {
    Merged,
    Done,
    Skipped,
    Failed,
    NotPassed,
    NotMerged,
    Stopped,
    Waiting,
    Running,
    Unfinished,
    NotStarted,
}

impl ItemOutcome {
    fn describe(self) -> (Tone, &'static str) {
        match self {
            Self::Merged => (Tone::Good, "merged"),
            Self::Done => (Tone::Good, "done"),
            Self::Skipped => (Tone::Quiet, "skipped"),
            Self::Failed => (Tone::Bad, "failed"),
            Self::NotPassed => (Tone::Bad, "did not pass"),
            Self::NotMerged => (Tone::Open, "not merged"),
            Self::Stopped => (Tone::Open, "stopped"),
            Self::Waiting => (Tone::Open, "waiting"),
            Self::Running => (Tone::Open, "running"),
            Self::Unfinished => (Tone::Open, "unfinished"),
            Self::NotStarted => (Tone::Open, "did not start"),
        }
    }
}

/// What the run recorded about one item.
#[derive(Default)]
struct ItemHistory<'a> {
    /// The tries by their number.
    tries: BTreeMap<u64, (&'a Address, &'a ItemTry)>,
    rows: Vec<usize>,
    is_waiting: bool,
}

impl<'a> Page<'a> {
    pub(super) fn blocks(&self, rows: &[Request], texts: &mut TextPool) -> Vec<Block> {
        let (worktrees, sizes) = (self.worktrees(), self.block_sizes());
        let mut histories = Vec::from_iter(self.item_histories());
        histories.sort_by_cached_key(|(address, _)| item_numbers(address));
        let mut groups = BTreeMap::<Address, (BTreeSet<Address>, Vec<Item>)>::new();
        for (address, history) in histories {
            let block = address.parent().unwrap_or_default();
            // The blocks inside the items of another block are listed together.
            let (blocks, items) =
                groups.entry(if block.is_fanned_out() { block.path() } else { block.clone() }).or_default();
            blocks.insert(block);
            items.extend(self.item(&address, history, &worktrees, rows, texts));
        }
        let block = |(name, (blocks, mut items)): (Address, (BTreeSet<Address>, Vec<Item>))| {
            let size: u64 = blocks.iter().map(|block| sizes.get(block).copied().unwrap_or(1)).sum();
            let summary = summary(&items, size.saturating_sub(items.len() as u64));
            items.sort_by_key(|item| item.tone);
            Block { name: one_line(name.as_str()), summary, items }
        };
        let mut blocks: Vec<_> = groups.into_iter().map(block).collect();
        blocks.sort_by_cached_key(|block| block.items.iter().filter_map(|item| item.rows.first().copied()).min());
        blocks
    }

    /// Returns each item by its address. The items inside a discarded try of another item are left out.
    fn item_histories(&self) -> BTreeMap<Address, ItemHistory<'a>> {
        let machine = &self.report.replay.machine;
        let discarded: BTreeSet<_> = machine.discarded_tries().collect();
        let mut items = BTreeMap::<Address, ItemHistory<'a>>::new();
        for (address, one_try) in machine.item_tries() {
            if !enclosing(address).any(|outer| discarded.contains(&outer)) {
                let number = if let Some(Part::Visit(number)) = address.parts().last() { number } else { 1 };
                let item = address.strip_last(|part| matches!(part, Part::Visit(_)));
                items.entry(item).or_default().tries.insert(number, (address, one_try));
            }
        }
        let waiting: BTreeSet<_> = self.supplement.questions.iter().map(|question| &question.address).collect();
        for (index, row) in self.report.rows.iter().enumerate() {
            let request = &row.entry.request;
            // The merge of a picked item is made by a step outside it.
            let place = if let Action::Merge { from } = &request.action { from } else { &request.address };
            for (_, address) in place.instances() {
                if let Some(item) = items.get_mut(&address) {
                    item.rows.push(index);
                    item.is_waiting |= waiting.contains(&request.address);
                }
            }
        }
        items
    }

    /// Returns each worktree with the last request that opened, merged or kept it, by the try or the step that owns it.
    fn worktrees(&self) -> BTreeMap<Address, (&'a Address, &'a Entry)> {
        let worktree = |entry: &'a Entry| {
            let tree = match &entry.request.action {
                Action::Merge { from } => from,
                Action::Open => &entry.request.address,
                Action::Keep => entry.request.tree.as_ref()?,
                _ => return None,
            };
            Some((tree.first_attempt().without_operation(), (tree, entry)))
        };
        self.report.history.entries.iter().filter_map(worktree).collect()
    }

    fn block_sizes(&self) -> BTreeMap<&'a Address, u64> {
        let notices = self.report.history.notices.iter().map(|(_, _, notice)| notice);
        let sizes = notices.filter_map(|notice| match notice.note {
            Note::FanOut { of, .. } => Some((&notice.address, of)),
            _ => None,
        });
        sizes.collect()
    }

    fn item(
        &self,
        address: &Address,
        history: ItemHistory<'_>,
        worktrees: &BTreeMap<Address, (&Address, &Entry)>,
        rows: &[Request],
        texts: &mut TextPool,
    ) -> Option<Item> {
        let &(last_address, last) = history.tries.values().next_back()?;
        let worktree = worktrees.get(last_address);
        let (outcome, reason) = self.outcome_of_try(&last.state, worktree.map(|(_, entry)| *entry), history.is_waiting);
        let (tone, word) = outcome.describe();
        let was_retried = history.tries.len() > 1 || history.rows.iter().any(|&row| rows[row].retried);
        let succeeded_on_retry = tone == Tone::Good && was_retried;
        let discarded = history.tries.iter().rev().find_map(|(number, (_, one_try))| match &one_try.state {
            ItemState::Discarded(reason) => Some(format!("Try {number}: {reason}")),
            _ => None,
        });
        let failed_row = history.rows.iter().rev().find(|&&row| rows[row].failed).map(|&row| &self.report.rows[row]);
        let failed_row = failed_row.map(|row| format!("{}: {}", row.entry.request.address, row.verdict));
        let note = reason.or(discarded.filter(|_| succeeded_on_retry)).or(failed_row).unwrap_or_default();
        Some(Item {
            name: one_line(last.label.as_deref().unwrap_or(address.as_str())),
            outcome,
            outcome_text: if succeeded_on_retry { format!("{word} on a retry") } else { word.into() },
            tone: if succeeded_on_retry { Tone::Retried } else { tone },
            note: shortened(&one_line(&note), MAX_NOTE_CHARS),
            spending: self.spending(history.rows.iter().copied()),
            diff: worktree.map(|(tree, _)| self.worktree_diff(tree, texts)).unwrap_or_default(),
            rows: history.rows,
        })
    }

    /// Returns the outcome of a try, with the reason if it failed.
    fn outcome_of_try(
        &self,
        state: &ItemState,
        tree_request: Option<&Entry>,
        is_waiting: bool,
    ) -> (ItemOutcome, Option<String>) {
        let tree_request =
            tree_request.and_then(|entry| Some((&entry.request.action, &entry.finish.as_ref()?.outcome)));
        let outcome = match (state, tree_request) {
            (ItemState::Failed(reason), _) | (_, Some((Action::Merge { .. }, Outcome::Failed(reason)))) => {
                return (ItemOutcome::Failed, Some(reason.to_string()));
            }
            (ItemState::NotStarted(reason), _) => return (ItemOutcome::NotStarted, Some(reason.to_string())),
            (ItemState::Skipped, _) => ItemOutcome::Skipped,
            (ItemState::NotPassed, Some((Action::Merge { .. }, _))) => {
                return (ItemOutcome::NotPassed, Some("Its change was merged all the same.".into()));
            }
            (_, Some((Action::Merge { .. }, Outcome::Done(_)))) => ItemOutcome::Merged,
            (ItemState::Open | ItemState::Discarded(_), _) if is_waiting => ItemOutcome::Waiting,
            (ItemState::Open | ItemState::Discarded(_), _) if self.report.state == State::Running => {
                ItemOutcome::Running
            }
            (ItemState::Open | ItemState::Discarded(_), _) => ItemOutcome::Unfinished,
            (ItemState::Stopped, _) => ItemOutcome::Stopped,
            (ItemState::NotMerged, _) | (_, Some((Action::Keep | Action::Open, _))) => ItemOutcome::NotMerged,
            (ItemState::NotPassed, _) => ItemOutcome::NotPassed,
            (ItemState::Succeeded, _) => ItemOutcome::Done,
        };
        (outcome, None)
    }
}

fn item_numbers(address: &Address) -> Vec<u64> {
    address.parts().filter_map(|part| if let Part::Item(number) = part { Some(number) } else { None }).collect()
}

fn summary(items: &[Item], unstarted: u64) -> Vec<(Tone, String)> {
    let mut by_outcome = BTreeMap::<ItemOutcome, Vec<&Item>>::new();
    for item in items {
        by_outcome.entry(item.outcome).or_default().push(item);
    }
    let phrase = |(outcome, items): (ItemOutcome, Vec<&Item>)| {
        let (tone, word) = outcome.describe();
        let mut text = format!("{} {word}", number(items.len() as u64));
        let retried = items.iter().filter(|item| item.tone == Tone::Retried).count() as u64;
        text.extend((retried > 0).then(|| format!(" ({} on a retry)", number(retried))));
        if matches!(tone, Tone::Bad | Tone::Open) {
            text += &format!(": {}", first_few(items.iter().map(|item| &item.name), MAX_NAMED));
        }
        (tone, text)
    };
    let unstarted = (unstarted > 0).then(|| (Tone::Quiet, format!("{} not reached", number(unstarted))));
    by_outcome.into_iter().map(phrase).chain(unstarted).collect()
}
