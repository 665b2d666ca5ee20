//! Rolls a worktree back before an interrupted request is repeated, so that the request starts from its original state.

use std::path::Path;
use std::sync::Arc;

use super::Worktrees;
use super::layout::CheckpointRecord;
use crate::git::command::Git;
use crate::git::error::Result;
use crate::git::files::{self, lock};
use crate::git::head::head_from_files;
use crate::git::snapshot::Id;

/// A guard that is held for as long as a request may write to its worktree.
#[derive(Debug, Default)]
#[must_use = "the request counts as ended once this is dropped"]
pub struct Checkpoint {
    _writer: Option<Arc<()>>,
}

impl Worktrees {
    /// Takes a checkpoint, or rolls back to the existing one if it has the same address. Addresses are unique, so a
    /// matching address means that the request is being repeated.
    pub fn checkpoint(&self, tree: &str, address: &str) -> Result<Checkpoint> {
        let worktree = self.worktree(tree)?;
        let mut folder = lock(&worktree.folder);
        let checkpoint = Checkpoint { _writer: Some(worktree.writers.clone()) };
        let path = self.layout.checkpoint(tree);
        // With two concurrent writers, rolling back for one could undo the other's finished work.
        if Arc::strong_count(&worktree.writers) > 2 {
            return files::remove(&path).map(|()| checkpoint);
        }
        let snapshot = lock(&worktree.initial_snapshot).take().map_or_else(|| folder.snapshot(&self.store), Ok)?;
        match self.layout.read_checkpoint(tree)?.filter(|start| start.address == address) {
            Some(start) => {
                folder.check_out(&self.store, &start.snapshot)?;
                // The call may have hidden new files with an ignore rule of its own.
                if folder.snapshot(&self.store)? != start.snapshot {
                    folder.check_out(&self.store, &start.snapshot)?;
                }
                start.head.map_or(Ok(()), |head| rewind_history(&folder.root, &head))?;
            }
            None => {
                let head = head(&folder.root)?;
                files::write_record(&path, &CheckpointRecord { address: address.into(), snapshot, head })?;
            }
        }
        Ok(checkpoint)
    }

    /// Counts a writer without taking a checkpoint or rolling back to one.
    pub fn keep_checkpoint(&self, tree: &str) -> Result<Checkpoint> {
        Ok(Checkpoint { _writer: Some(self.worktree(tree)?.writers.clone()) })
    }
}

/// Returns the worktree's current commit.
pub(super) fn head(root: &Path) -> Result<Option<Id>> {
    match head_from_files(&root.join(".git")) {
        Some((commit, _)) => Ok(Some(commit)),
        None => worktree_git(root, "rev-parse").args(["-q", "--verify", "HEAD"]).optional_text(),
    }
}

/// Undoes the request's commits and staged changes. A failed reset is ignored, because merging does not need the
/// worktree's `.git`, which an agent may have damaged.
fn rewind_history(root: &Path, head: &Id) -> Result<()> {
    ["index.lock", "HEAD.lock"].iter().try_for_each(|name| files::remove(&root.join(".git").join(name)))?;
    worktree_git(root, "reset").args(["-q", head]).succeeds().map(drop)
}

pub(super) fn worktree_git(root: &Path, name: &'static str) -> Git {
    Git::in_git_dir(root, &root.join(".git"), name)
}
