//! Closes worktrees, and saves their changes in the run's directory.

use std::path::PathBuf;

use planc_vm::{Address, Part};

use super::layout::{Record, State};
use super::{SavedChange, Worktrees};
use crate::git::change::{Change, Entry, Kind, with_executable};
use crate::git::error::{Error, Result};
use crate::git::files::{self, lock};
use crate::git::snapshot::Snapshot;

/// A change that was not merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnmergedChange {
    /// The address of its worktree.
    pub tree: String,
    /// The change as a git patch, relative to the top level of the repository.
    pub patch: PathBuf,
}

impl Worktrees {
    /// Closes a worktree without merging it, and returns the path of its patch if it has changes.
    pub fn keep(&self, tree: &str) -> Result<Option<PathBuf>> {
        self.close(tree)?;
        self.write_patch(&self.record(tree)?)
    }

    /// Saves every unmerged change, and deletes whatever a resume would not need.
    pub fn finish(&self, resumable: bool) -> Result<Vec<UnmergedChange>> {
        let _guard = lock(&self.merge_lock);
        self.recover_merge()?;
        let (records, mut kept) = (self.layout.records()?, Vec::new());
        let mut first_error = None;
        for record in &records {
            match self.write_patch(record) {
                Ok(patch) => kept.extend(patch.map(|patch| UnmergedChange { tree: record.tree.clone(), patch })),
                // A deleted worktree has nothing to save.
                Err(Error::WorktreeMissing { .. }) => {}
                // A worktree that cannot be read must not prevent saving the others.
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(()), Err)?;
        self.return_spares();
        for record in records.iter().filter(|record| !matches!(record.state, State::Open)) {
            self.discard(&record.tree)?;
        }
        if !resumable {
            // One rename removes all records at once, so that no record outlives its worktree.
            files::rename(&self.layout.states(), &self.layout.trees.join(".ended"))?;
        }
        Ok(kept)
    }

    /// Closes a worktree if it is open, and returns the part of its change that has not been merged.
    pub(super) fn close(&self, tree: &str) -> Result<Change> {
        let record = self.record(tree)?;
        match &record.state {
            State::Open => {
                let (record, last) = self.latest(record)?;
                // A patch that was saved when the run last exited is out of date.
                files::remove(&self.layout.patch(tree))?;
                let change = self.save_change(&record, &last)?;
                self.layout.write(&Record { state: State::Closed(last), ..record })?;
                self.set_aside(tree);
                Ok(change)
            }
            State::Closed(last) => match SavedChange::read(&self.layout, &self.layout.change(tree))? {
                Some(saved) => Ok(saved.change),
                None => self.save_change(&record, last),
            },
            State::Merged => Ok(Change::default()),
        }
    }

    /// Saves a worktree's unmerged change, and returns the path of its patch unless there is none.
    pub(super) fn write_patch(&self, record: &Record) -> Result<Option<PathBuf>> {
        let path = self.layout.patch(&record.tree);
        if matches!(record.state, State::Closed(_)) && path.exists() {
            return Ok(Some(path));
        }
        let (record, latest) = self.latest(record.clone())?;
        let change = match record.state {
            State::Open => self.save_change(&record, &latest)?,
            _ => self.close(&record.tree)?,
        };
        if change.is_empty() {
            return files::remove(&path).map(|()| None);
        }
        files::replace(&path, self.store.patch(&record.base, &latest)?)?;
        Ok(Some(path))
    }

    fn save_change(&self, record: &Record, latest: &Snapshot) -> Result<Change> {
        let change = self.change_at(record, latest)?;
        if matches!(record.state, State::Open) {
            self.save_possible_moves(&record.tree, &change)?;
            self.save_shelved_work(record, &change)?;
            self.save_reset(&record.tree, &record.base)?;
        }
        SavedChange::write(&self.layout, &record.tree, &change).map(|()| change)
    }

    /// Keeps a further diff of a worktree under its own name, or deletes that diff if the change is empty. Returns
    /// whether there was one before.
    pub(super) fn keep_beside(&self, tree: &str, name: &str, change: &Change) -> Result<bool> {
        let item = tree.parse().map_or_else(|_| Address::of_step(tree), |tree: Address| tree.without_operation());
        let address = item.join([Part::Name(name.into())]).to_string();
        let existed = self.layout.change(&address).exists();
        SavedChange::write(&self.layout, &address, change)?;
        let path = self.layout.patch(&address);
        if change.is_empty() {
            files::remove(&path)?
        } else {
            files::replace(&path, self.store.patch_of(change)?)?
        }
        Ok(existed)
    }

    /// Returns a worktree's change at the time of a snapshot.
    pub(super) fn change_at(&self, record: &Record, latest: &Snapshot) -> Result<Change> {
        let mut change = self.store.change(&record.base, latest)?;
        keep_modes_of_rewritten_files(&mut change, latest);
        Ok(change)
    }
}

/// Many tools edit a file by replacing it with a new one, which has the usual mode. That is not a decision to make a
/// private file public.
fn keep_modes_of_rewritten_files(change: &mut Change, latest: &Snapshot) {
    for file in &mut change.files {
        if let Some(Entry { kind: Kind::File { mode: old_mode }, content: old_content }) = &file.before
            && let Some(Entry { kind: Kind::File { mode }, content }) = &mut file.after
            && (content != old_content || file.from.is_some())
            && latest.modes.unusual(&file.path).is_none()
        {
            *mode = with_executable(*old_mode, *mode & 0o100 != 0);
        }
    }
}
