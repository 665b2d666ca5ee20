//! Applies a worktree's changes to another tree, exactly once.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::layout::{Layout, Record, State};
use super::{SavedChange, Worktrees};
use crate::git::change::{Change, Rejection, Target, Transaction};
use crate::git::error::Result;
use crate::git::files::{self, lock};
use crate::git::lock::Turn;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeResult {
    /// All changes were written.
    Applied,
    /// Nothing was written. The merge may be tried again.
    Rejected { reason: String, patch: PathBuf },
}

/// The two trees of a merge.
#[derive(Serialize, Deserialize)]
struct Trees {
    from: String,
    into: Option<String>,
}

impl Layout {
    /// Returns what the latest merge into the user's tree wrote there.
    pub fn read_last_merge(&self) -> Result<Option<Change>> {
        let Some(Transaction::<Trees> { note, change }) = files::read_binary(&self.last_merge())? else {
            return Ok(None);
        };
        let saved = SavedChange::read(self, &self.change(&note.from))?;
        Ok(Some(change.with_renames_of(&saved.map(|saved| saved.change).unwrap_or_default())))
    }
}

impl Worktrees {
    pub fn merge(&self, from: &str, into: Option<&str>) -> Result<MergeResult> {
        self.merge_instead_of(from, into, || Ok(vec![self.replaced_change(from, into)?]))
    }

    /// Merges a worktree, and in the same transaction takes out the changes that `outdated` finds in the target.
    pub(super) fn merge_instead_of(
        &self,
        from: &str,
        into: Option<&str>,
        outdated: impl FnOnce() -> Result<Vec<Change>>,
    ) -> Result<MergeResult> {
        let change = self.close(from)?;
        let _turn = self.turn_in(into)?;
        let _guard = lock(&self.merge_lock);
        self.recover_merge()?;
        let record = self.record(from)?;
        if matches!(record.state, State::Merged) {
            return Ok(MergeResult::Applied);
        }
        let trees = Trees { from: from.into(), into: into.map(String::from) };
        let Err(rejection) = self.apply(trees, change, outdated()?)? else { return Ok(MergeResult::Applied) };
        self.write_patch(&record)?;
        Ok(MergeResult::Rejected { reason: rejection.to_string(), patch: self.layout.patch(from) })
    }

    /// Completes or rolls back an interrupted merge.
    pub fn recover(&self) -> Result<()> {
        let _guard = lock(&self.merge_lock);
        self.recover_merge()
    }

    /// Does the work of [`Self::recover`] for a caller that holds the merge lock. This must run before anything else
    /// reads or changes the target tree.
    pub(super) fn recover_merge(&self) -> Result<()> {
        let log = self.layout.transaction();
        let Some(transaction) = files::read_binary::<Transaction<Trees>>(&log)? else { return Ok(()) };
        let into = transaction.note.into.as_deref();
        let _turn = self.turn_in(into)?;
        let is_merged = matches!(self.record(&transaction.note.from)?.state, State::Merged);
        if is_merged || self.target(into)?.complete(&transaction.change)? {
            return self.mark_merged(&transaction);
        }
        files::remove(&log)
    }

    fn apply(&self, trees: Trees, change: Change, mut outdated: Vec<Change>) -> Result<Result<(), Rejection>> {
        let target = self.target(trees.into.as_deref())?;
        if let Some(into) = &trees.into {
            // A hidden file is not on disk, so its deletion would look as if it had been merged.
            let hidden = self.with_folder(Some(into), |folder| folder.sparse_among(change.paths()))?;
            if !hidden.is_empty() {
                return Ok(Err(Rejection::Conflicts(hidden)));
            }
        }
        let last = outdated.pop().unwrap_or_default();
        let changes: Vec<_> = outdated.iter().map(Change::reversed).chain(target.replacing(last, change)?).collect();
        let transaction = match target.merge(&changes)? {
            Ok(change) => Transaction { note: trees, change },
            Err(rejection) => return Ok(Err(rejection)),
        };
        if let Some(into) = &transaction.note.into {
            // Rolling that worktree back to its checkpoint would also undo this merge.
            files::remove(&self.layout.checkpoint(into))?;
        }
        files::write_binary(&self.layout.transaction(), &transaction)?;
        let written = target.write(&transaction.change)?;
        if written.is_ok() { self.mark_merged(&transaction) } else { files::remove(&self.layout.transaction()) }?;
        Ok(written)
    }

    /// Ends a transaction whose files have all been written.
    fn mark_merged(&self, Transaction { note: trees, change }: &Transaction<Trees>) -> Result<()> {
        // A new file may be at an ignored path, and later snapshots of the target must hold it all the same.
        match &trees.into {
            Some(into) => self.include(into, change.written_paths())?,
            None => lock(&self.user).include(change.written_paths()),
        }
        self.layout.write(&Record { state: State::Merged, ..self.record(&trees.from)? })?;
        files::remove(&self.layout.patch(&trees.from))?;
        let log = self.layout.transaction();
        if trees.into.is_some() { files::remove(&log) } else { files::rename(&log, &self.layout.last_merge()) }
    }

    fn turn_in(&self, tree: Option<&str>) -> Result<Turn> {
        if tree.is_some() { Ok(Turn::default()) } else { self.checkout_lock.acquire(|_| {}) }
    }

    pub(super) fn target(&self, tree: Option<&str>) -> Result<Target> {
        let repository = &self.store.repository;
        let (root, cwd) = match tree {
            Some(tree) => (self.layout.root(tree), self.dir(tree)?),
            None => (repository.root.clone(), repository.root.join(&repository.prefix)),
        };
        Ok(Target::new(root, cwd, self.layout.store()))
    }
}
