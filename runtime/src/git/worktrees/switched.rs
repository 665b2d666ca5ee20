//! Keeps an agent's `git switch` from deleting the user's uncommitted work.
//!
//! In a worktree that work is a commit, so checking out a branch takes it out of the files. That is not a change that
//! the agent has chosen to make. But `HEAD` also leaves that commit in an amend, which keeps the files. So the lines of
//! each file decide whether it is measured against the version with the uncommitted work or the one without.

use std::collections::{HashMap, HashSet};

use super::Worktrees;
use super::checkpoint::{head, worktree_git};
use super::layout::{Layout, Record};
use crate::git::change::{Change, Entry, FileChange};
use crate::git::error::Result;
use crate::git::snapshot::{Id, Snapshot, UNCOMMITTED_WORK};

impl Worktrees {
    /// Returns the base of an open worktree, without the uncommitted work that a checkout has taken out of `latest`.
    /// The worktree belongs to `run`, which may be an earlier one.
    pub(super) fn base_after_switch(&self, run: &Layout, record: &Record, latest: &Snapshot) -> Result<Snapshot> {
        let Some(commit) = self.commit_below_abandoned_work(run, record)? else { return Ok(record.base.clone()) };
        let committed = Snapshot { id: self.store.tree_of(Some(&commit))?, ..record.base.clone() };
        let change = self.store.change(&record.base, latest)?;
        let current = HashMap::<_, _>::from_iter(without_renames(change).map(|file| (file.path, file.after)));
        let files = without_renames(self.store.change(&record.base, &committed)?).filter(|file| {
            current.get(&file.path).is_some_and(|now| lacks_uncommitted_work(now, &file.before, &file.after))
        });
        self.store.overlaid(&record.base, &Change { files: files.collect(), ..Change::default() })
    }

    /// Returns the user's own commit, if there was uncommitted work on top of it that `HEAD` no longer contains.
    fn commit_below_abandoned_work(&self, run: &Layout, record: &Record) -> Result<Option<Id>> {
        let (root, Some(start)) = (run.root(&record.tree), &record.head) else { return Ok(None) };
        if head(&root)?.as_ref() == Some(start)
            || worktree_git(&root, "merge-base").args(["--is-ancestor", start, "HEAD"]).succeeds()?
        {
            return Ok(None);
        }
        // A worktree inside another one can have several such commits.
        let filter = ["-1", "--invert-grep", "--fixed-strings", "--grep", UNCOMMITTED_WORK, start];
        let commit = self.store.git("rev-list").args(filter).optional_text()?;
        Ok(commit.filter(|commit| !commit.is_empty() && commit != start))
    }
}

fn without_renames(change: Change) -> impl Iterator<Item = FileChange> {
    change.files.into_iter().flat_map(FileChange::split_rename)
}

/// Returns whether a file has none of the lines that the uncommitted work added, or is closer to the committed version.
/// A tie goes to the committed version, which can cause a conflict but cannot overwrite anything.
fn lacks_uncommitted_work(now: &Option<Entry>, uncommitted: &Option<Entry>, committed: &Option<Entry>) -> bool {
    let [now, uncommitted, committed] = [now, uncommitted, committed].map(|version| {
        HashSet::<&[u8]>::from_iter(version.iter().flat_map(|entry| entry.content.split(|&byte| byte == b'\n')))
    });
    let mut added = uncommitted.difference(&committed).filter(|line| !line.is_empty()).peekable();
    let distance = |version| now.symmetric_difference(version).count();
    (added.peek().is_some() && added.all(|line| !now.contains(line))) || distance(&committed) <= distance(&uncommitted)
}
