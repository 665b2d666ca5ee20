//! Keeps the work that an agent left in a stash, or in commits that are not checked out.
//!
//! That work is not among the worktree's files, and the worktree's `.git` is deleted with it.

use std::collections::BTreeSet;
use std::path::Path;

use super::Worktrees;
use super::checkpoint::worktree_git;
use super::layout::Record;
use crate::git::change::{Change, FileChange};
use crate::git::error::{Error, Result};
use crate::git::reflog::HeadLog;
use crate::git::snapshot::Id;

impl Worktrees {
    /// Saves each piece of such work in an open worktree as a diff, unless the worktree's own `change` includes it.
    pub(super) fn save_shelved_work(&self, record: &Record, change: &Change) -> Result<()> {
        let (root, mut shelved) = (self.layout.root(&record.tree), Vec::new());
        for commit in shelved_commits(&root)? {
            let work = match self.change_of_commit(&root, record, &commit) {
                // A commit whose objects are damaged must not prevent saving the worktree's change.
                Err(Error::Git { .. }) => None,
                other => other?,
            };
            shelved.extend(work.filter(|work| work.files.iter().any(|file| !has_same_result(change, file))));
        }
        // An earlier exit of the run may have saved more of them.
        let (mut number, nothing) = (0, Change::default());
        loop {
            let work = shelved.get(number);
            number += 1;
            let existed = self.keep_beside(&record.tree, &format!("shelved-{number}"), work.unwrap_or(&nothing))?;
            if work.is_none() && !existed {
                return Ok(());
            }
        }
    }

    /// Returns what a commit has changed since it left the history that the worktree started with.
    fn change_of_commit(&self, root: &Path, record: &Record, commit: &Id) -> Result<Option<Change>> {
        let Some(head) = &record.head else { return Ok(None) };
        // The untracked files of a stash are in a commit without a parent.
        let start = worktree_git(root, "merge-base").args([head, commit]).optional_text()?;
        let before = self.store.snapshot_of(start.as_ref())?;
        // The store does not have the commit's objects, and must not depend on the worktree's.
        let diff = worktree_git(root, "diff-tree").args(["-p", "--binary", "--full-index", &before.id, commit]);
        let after = self.store.patched(&before, &diff.bytes()?)?;
        self.store.change(&before, &after).map(Some)
    }
}

fn has_same_result(change: &Change, file: &FileChange) -> bool {
    let content = |file: &FileChange| file.after.as_ref().map(|entry| entry.content.clone());
    change.files.iter().any(|own| own.path == file.path && content(own) == content(file))
}

/// Lists the commits of the stashes, the tips of the branches that have moved and that `HEAD` does not contain, and the
/// commits that were left behind without a branch. A `.git` that an agent has damaged has none.
fn shelved_commits(root: &Path) -> Result<Vec<Id>> {
    // The user's branches are packed and have no log, so only those that were made or moved here have a file.
    let has_file = |reference: &str| [".git", ".git/logs"].iter().any(|it| root.join(it).join(reference).exists());
    let list = |name, args: &[&str]| worktree_git(root, name).args(args).optional_text().map(Option::unwrap_or_default);
    let mut commits = Vec::new();
    if has_file("refs/stash") {
        for stash in list("log", &["--walk-reflogs", "--no-show-signature", "--format=%H %P", "refs/stash"])?.lines() {
            // The third parent of a stash holds its untracked files.
            commits.extend(stash.split(' ').step_by(3).map(Id::from));
        }
    }
    if has_file("refs/heads") {
        let branches = list("for-each-ref", &["--no-merged=HEAD", "--format=%(objectname) %(refname)", "refs/heads"])?;
        let moved = branches.lines().filter_map(|line| line.split_once(' ')).filter(|(_, name)| has_file(name));
        commits.extend(moved.map(|(commit, _)| Id::from(commit)));
    }
    let log = HeadLog::read(&root.join(".git"));
    let left = log.detached_commits_left();
    if !left.is_empty() {
        let reachable = ["--not", "HEAD", "--branches", "--remotes", "--tags"];
        let args = Vec::from_iter(["--parents"].into_iter().chain(left).chain(reachable));
        let unreachable = list("rev-list", &args)?;
        let parents = BTreeSet::from_iter(unreachable.lines().flat_map(|line| line.split(' ').skip(1)));
        let tips = unreachable.lines().filter_map(|line| line.split(' ').next()).filter(|id| !parents.contains(id));
        commits.extend(tips.map(Id::from));
    }
    Ok(commits)
}
