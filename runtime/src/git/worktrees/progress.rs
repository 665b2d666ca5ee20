//! Saves a worktree's change as it is after each writer, and copies such files into a fork that reuses the writer.
//!
//! A writer's progress is saved only when the next writer starts, because after the last one it is the worktree's own
//! change. Files are replaced and never modified, so runs can share them through hard links.

use super::layout::{Layout, State};
use super::{SavedChange, Worktrees};
use crate::git::error::Result;
use crate::git::files::{self, share};

impl Worktrees {
    /// Saves the current change of a worktree for each of its finished writers that has none yet.
    pub fn save_progress(&self, tree: &str, writers: &[&str]) -> Result<()> {
        let mut paths = writers.iter().map(|writer| self.layout.progress(writer)).filter(|path| !path.exists());
        let Some(first) = paths.next() else { return Ok(()) };
        let (record, latest) = self.latest(self.record(tree)?)?;
        SavedChange::write_at(&first, tree, &self.change_at(&record, &latest)?)?;
        paths.try_for_each(|path| share(&first, &path).map(drop))
    }

    /// Copies what an earlier run's worktree held after `writer`, and what that run merged from it. `has_checkpoint`
    /// says whether the writer took one.
    pub fn copy_progress(&self, earlier: &Layout, tree: &str, writer: &str, has_checkpoint: bool) -> Result<()> {
        let (own, record) = (&self.layout, earlier.record(tree)?);
        if own.record(tree)?.is_some() {
            files::replace(&own.outdated(tree), "")?;
        }
        let is_unmerged = record.as_ref().map_or(earlier.patch(tree).exists(), |it| !matches!(it.state, State::Merged));
        if is_unmerged || !share(&earlier.change(tree), &own.replaced(tree))? {
            share(&earlier.replaced(tree), &own.replaced(tree))?;
        }
        let (progress, patch) = (own.progress(writer), own.progress_patch(writer));
        if share(&earlier.progress(writer), &progress)? || share(&earlier.progress_patch(writer), &patch)? {
            return Ok(());
        }
        let is_open = record.as_ref().is_some_and(|record| matches!(record.state, State::Open));
        if !is_open && share(&earlier.change(tree), &progress)? {
            return Ok(());
        }
        let Some(mut record) = record.filter(|_| is_unmerged) else {
            // A finished run in format 1 has only the patch.
            return share(&earlier.patch(tree), &patch).map(drop);
        };
        self.store.copy_objects_from(&earlier.store())?;
        let latest = match (&record.state, earlier.read_checkpoint(tree)?) {
            (State::Closed(last), _) => last.clone(),
            // A run in format 1 saves no progress, but the checkpoint of the next writer amounts to the same.
            (_, Some(next)) if has_checkpoint && next.address != writer => next.snapshot,
            _ => {
                let latest = self.snapshot_in(earlier, &record)?;
                record.base = self.base_after_switch(earlier, &record, &latest)?;
                latest
            }
        };
        SavedChange::write_at(&progress, tree, &self.change_at(&record, &latest)?)
    }

    /// Records that a worktree has ended as it did in an earlier run. `writer` is the last one that worked in it.
    pub fn copy_ending(&self, earlier: &Layout, tree: &str, writer: Option<&str>, is_merged: bool) -> Result<()> {
        self.release(tree)?;
        writer.map_or(Ok(()), |writer| self.save_copied(Some(earlier), tree, writer, is_merged))
    }

    /// Keeps the work that was copied for `writer` as a diff, unless the worktree has been opened with it.
    pub fn keep_copied(&self, tree: &str, writer: &str) -> Result<()> {
        if self.layout.record(tree)?.is_some() && !self.layout.outdated(tree).exists() {
            return Ok(());
        }
        self.release(tree)?;
        self.save_copied(None, tree, writer, false)
    }

    fn save_copied(&self, earlier: Option<&Layout>, tree: &str, writer: &str, is_merged: bool) -> Result<()> {
        let (own, patch) = (&self.layout, self.layout.patch(tree));
        let Some(saved) = SavedChange::read(own, &own.progress(writer))? else {
            return if is_merged {
                files::remove(&patch)
            } else {
                share(&own.progress_patch(writer), &patch).map(drop)
            };
        };
        if is_merged || saved.change.is_empty() {
            files::remove(&patch)?;
        } else if !earlier.map_or(Ok(false), |earlier| share(&earlier.patch(tree), &patch))? {
            files::replace(&patch, self.store.patch_of(&saved.change)?)?;
        }
        if saved.change.is_empty() { Ok(()) } else { share(&own.progress(writer), &own.change(tree)).map(drop) }
    }
}
