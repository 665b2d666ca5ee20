//! Keeps an agent's `git switch` or `git reset` from reverting the user's work.
//!
//! Checking out another commit takes the user's commits and uncommitted work out of the files, and may bring in others.
//! That is not a change that the agent has made, so its change is measured against the commit that it went to. A reset
//! may have left the files alone, so unless that can be shown, the lines of each file decide against which version it
//! is measured.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Worktrees;
use super::checkpoint::{head, worktree_git};
use super::layout::{Layout, Record};
use super::origin::{Origin, is_single_reset, origin_of};
use crate::git::change::{Change, Entry, FileChange};
use crate::git::error::Result;
use crate::git::files;
use crate::git::snapshot::{Id, Snapshot, Store, UNCOMMITTED_WORK};

/// The last part of the address of the diff that holds what a reset has taken out.
const NAME: &str = "reset";

/// Where a worktree has gone from the commit at which it started.
struct Departure {
    /// The commit that the agent's work is built on. A new history has none.
    commit: Option<Id>,
    /// Whether git is known to have replaced the files with those of the commit.
    is_checkout: bool,
}

impl Worktrees {
    /// Returns the base of an open worktree, with the files that git has replaced as they were after that. The worktree
    /// belongs to `run`, which may be an earlier one.
    pub(super) fn base_after_switch(&self, run: &Layout, record: &Record, latest: &Snapshot) -> Result<Snapshot> {
        let Some(Departure { commit, is_checkout }) = self.departure(run, record)? else {
            return Ok(record.base.clone());
        };
        let files_of =
            |commit: Option<&Id>| self.store.tree_of(commit).map(|id| Snapshot { id, ..record.base.clone() });
        let replaced = self.store.change(&files_of(record.head.as_ref())?, &files_of(commit.as_ref())?)?;
        let change = self.store.change(&record.base, latest)?;
        let current = HashMap::<_, _>::from_iter(without_renames(change).map(|file| (file.path, file.after)));
        let mut files = Vec::from_iter(without_renames(replaced));
        let is_soft = is_soft_or_mixed_reset(run, &record.tree, &files);
        // After a reset, `git clean` and `git restore` discard the user's uncommitted work, which no commit holds.
        let mut uncommitted = HashSet::new();
        if is_soft {
            let users = files_of(self.users_commit(record)?.as_ref())?;
            let work = self.store.change(&users, &files_of(record.head.as_ref())?)?;
            uncommitted.extend(without_renames(work).map(|file| file.path));
        }
        files.retain(|file| match current.get(&file.path) {
            // Only the old version of a file can still come from git, through a `git restore`.
            Some(now) if is_soft && !uncommitted.contains(&file.path) => now.is_some() && *now == file.after,
            Some(now) => is_checkout || lacks_users_work(now, &file.before, &file.after),
            None => false,
        });
        self.store.overlaid(&record.base, &Change { files, ..Change::default() })
    }

    /// Keeps the committed work that a reset has taken out of an open worktree as a diff, because the agent may have
    /// meant to remove it. `base` is the result of [`Self::base_after_switch`].
    pub(super) fn save_reset(&self, tree: &str, base: &Snapshot) -> Result<()> {
        let (record, mut taken_out) = (self.record(tree)?, Change::default());
        if record.base != *base
            && let Some(Departure { commit, is_checkout: false }) = self.departure(&self.layout, &record)?
            && let Some(users) = self.users_commit(&record)?
            && commit.as_ref() != Some(&users)
        {
            taken_out = self.store.change(&record.base, base)?;
        }
        self.keep_beside(tree, NAME, &taken_out).map(drop)
    }

    /// Returns `None` if the agent's work is built on the commit at which the worktree started.
    fn departure(&self, run: &Layout, record: &Record) -> Result<Option<Departure>> {
        let (root, Some(start)) = (run.root(&record.tree), &record.head) else { return Ok(None) };
        let origin = match head(&root)? {
            Some(head) if head == *start => Origin::Start,
            Some(head) => origin_of(&root, start, &head),
            // The agent has begun a branch without commits, or else it has destroyed the repository.
            None if Store::time_of_git_dir(&root).is_some() && is_on_branch(&root)? => Origin::Unknown,
            None => Origin::Start,
        };
        if origin == Origin::Start {
            return Ok(None);
        }
        let mut commit = worktree_git(&root, "merge-base").args([start, "HEAD"]).optional_text()?;
        if let Origin::Checkout(target) | Origin::Reset(target) = &origin
            // A commit that the user's repository lacks may hold the agent's own work.
            && self.store.git("cat-file").args(["-e", target]).succeeds()?
            // The agent may have caught up with more of the user's history than the target has.
            && commit.as_ref().map_or(Ok(true), |shared| is_ancestor(&root, shared, target))?
        {
            commit = Some(target.clone());
        }
        let is_checkout = matches!(origin, Origin::Checkout(_));
        Ok((commit.as_ref() != Some(start)).then_some(Departure { commit, is_checkout }))
    }

    /// Returns the user's own commit below the uncommitted work, unless the repository had none.
    fn users_commit(&self, record: &Record) -> Result<Option<Id>> {
        // A worktree inside another one can have several commits of uncommitted work.
        let filter = ["-1", "--invert-grep", "--fixed-strings", "--grep", UNCOMMITTED_WORK];
        let commit = self.store.git("rev-list").args(filter).args(&record.head).optional_text()?;
        Ok(commit.filter(|commit| !commit.is_empty()))
    }
}

/// Returns whether `HEAD` was moved by a single reset, and that has not written one of these files, in which the two
/// commits differ. The log does not say whether a reset was hard, but a hard one creates each such file anew.
fn is_soft_or_mixed_reset(run: &Layout, tree: &str, differing: &[FileChange]) -> bool {
    let (root, checked_out) = (run.root(tree), files::modified(&run.pristine_index(tree)));
    let is_original = |file: &FileChange| {
        let found = root.join(files::path_from(&file.path)).symlink_metadata().ok().filter(|found| !found.is_dir());
        let created = found.and_then(|found| found.created().ok().or_else(|| files::changed_at(&found)));
        file.before.is_some() && matches!((created, &checked_out), (Some(created), Ok(time)) if created <= *time)
    };
    is_single_reset(&root) && differing.iter().any(is_original)
}

fn is_ancestor(root: &Path, ancestor: &Id, commit: &Id) -> Result<bool> {
    worktree_git(root, "merge-base").args(["--is-ancestor", ancestor, commit]).succeeds()
}

fn is_on_branch(root: &Path) -> Result<bool> {
    worktree_git(root, "symbolic-ref").args(["-q", "HEAD"]).succeeds()
}

fn without_renames(change: Change) -> impl Iterator<Item = FileChange> {
    change.files.into_iter().flat_map(FileChange::split_rename)
}

/// Returns whether a file has none of the lines that only the user's version has, or is closer to the other version.
/// A tie goes to the other version, which can cause a conflict but cannot overwrite anything.
fn lacks_users_work(now: &Option<Entry>, users: &Option<Entry>, other: &Option<Entry>) -> bool {
    let [now, users, other] = [now, users, other].map(|version| {
        HashSet::<&[u8]>::from_iter(version.iter().flat_map(|entry| entry.content.split(|&byte| byte == b'\n')))
    });
    let mut added = users.difference(&other).filter(|line| !line.is_empty()).peekable();
    let distance = |version| now.symmetric_difference(version).count();
    (added.peek().is_some() && added.all(|line| !now.contains(line))) || distance(&other) <= distance(&users)
}
