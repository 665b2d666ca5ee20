//! Opens a worktree whose opening a fork has reused, once a request needs its files.

use std::fs;
use std::time::Instant;

use super::create::Seed;
use super::layout::{Layout, Record};
use super::moves::snapshot_with_moves;
use super::{SavedChange, Worktrees};
use crate::git::change::Change;
use crate::git::error::{Error, Result, WithPath};
use crate::git::files::{self, if_present, lock};
use crate::git::snapshot::Snapshot;

impl Worktrees {
    /// Opens a worktree as it was after `writer`, unless that has been done. Its diff is exactly the earlier one, and
    /// its other files are the current ones of `from`.
    pub fn adopt(&self, tree: &str, from: Option<&str>, writer: Option<&str>) -> Result<()> {
        let _guard = lock(&self.merge_lock);
        self.recover_merge()?;
        let outdated = self.layout.outdated(tree);
        if outdated.exists() {
            self.layout.forget(tree)?;
            files::remove(&outdated)?;
        }
        if self.layout.record(tree)?.is_some() {
            return Ok(());
        }
        let seed = self.seed(from, Instant::now())?;
        let Some(writer) = writer else { return self.create(tree, seed) };
        self.stop_borrowing(&seed.base)?;
        let patch = self.layout.progress_patch(writer);
        if let Some(content) = if_present(fs::read(&patch)).at(&patch)? {
            return match self.store.patched(&seed.base, &content) {
                Err(Error::Git { .. }) => Err(Error::PatchOutdated { tree: tree.into(), patch }),
                latest => self.create(tree, Seed { latest: Some(latest?), ..seed }),
            };
        }
        let saved = SavedChange::read(&self.layout, &self.layout.progress(writer))?;
        let change = saved.map(|saved| saved.change).unwrap_or_default();
        let base = self.store.overlaid(&seed.base, &self.replaced_change(tree, from)?.reversed())?;
        let base = self.store.overlaid(&base, &change.reversed())?;
        self.create(tree, Seed { latest: Some(self.store.overlaid(&base, &change)?), base, ..seed })
    }

    /// Returns what an earlier run merged from this worktree, as far as it is still in the tree `into`.
    pub(super) fn replaced_change(&self, tree: &str, into: Option<&str>) -> Result<Change> {
        match SavedChange::read(&self.layout, &self.layout.replaced(tree))? {
            Some(saved) => self.target(into)?.remaining_part(saved.change),
            None => Ok(Change::default()),
        }
    }

    /// Takes a snapshot of another run's open worktree, without modifying that run.
    pub(super) fn snapshot_in(&self, run: &Layout, record: &Record) -> Result<Snapshot> {
        let scratch = self.store.scratch()?;
        let mut folder = run.working_tree(record)?.with_index_copy(scratch.path().join("index"))?;
        snapshot_with_moves(&self.store, &mut folder, &record.base)
    }
}
