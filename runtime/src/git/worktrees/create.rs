//! Creates worktrees, from scratch or from the files of a closed one.

use std::time::Instant;

use super::included::copy_included;
use super::layout::{Record, State};
use super::{Worktree, Worktrees};
use crate::git::error::Result;
use crate::git::files::{self, lock};
use crate::git::snapshot::{Id, Snapshot, WorkingTree};

/// What a new worktree is made of.
pub(super) struct Seed<'a> {
    /// The files against which its changes are measured.
    pub base: Snapshot,
    /// The commit that `base` is based on.
    pub parent: Option<Id>,
    /// Its current files, if they differ from `base`.
    pub latest: Option<Snapshot>,
    pub source: Source<'a>,
}

/// The tree that a worktree is opened from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// A worktree of this run, or the user's tree for `None`.
    Local(Option<&'a str>),
    /// A tree on another machine.
    Elsewhere,
}

impl Worktrees {
    /// Creates a worktree with the current files of another, or with the user's as they were at a time after `since`.
    pub fn open(&self, tree: &str, from: Option<&str>, since: Instant) -> Result<()> {
        let _guard = lock(&self.merge_lock);
        self.recover_merge()?;
        if self.layout.record(tree)?.is_some() { Ok(()) } else { self.create(tree, self.seed(from, since)?) }
    }

    /// Returns the seed for a worktree with the files of another tree, as [`Self::open`] takes them.
    pub(super) fn seed<'a>(&self, from: Option<&'a str>, since: Instant) -> Result<Seed<'a>> {
        let (parent, base) = match from {
            Some(tree) => (self.record(tree)?.head, self.snapshot(from)?),
            None => (self.store.repository.head()?, self.snapshot_of_user(since)?),
        };
        Ok(Seed { base, parent, latest: None, source: Source::Local(from) })
    }

    /// Creates a worktree. Its base is committed in it, so that an agent's `git stash` or `git reset --hard` cannot
    /// discard the user's uncommitted work.
    pub(super) fn create(&self, tree: &str, seed: Seed<'_>) -> Result<()> {
        let Seed { base, parent, latest, source } = seed;
        let head = self.store.commit(&base.id, parent.as_ref())?;
        let mut folder = WorkingTree::of_worktree(self.layout.root(tree), self.layout.index(Some(tree)), &base);
        let must_copy = matches!(source, Source::Local(None)) && lock(&self.user).borrows_objects;
        let copy = || if must_copy { self.stop_borrowing(&base) } else { Ok(()) };
        let (copied, pristine) = files::concurrently(copy, || self.check_out(tree, &mut folder, &base));
        let pristine = copied.and(pristine)?;
        self.store.create_git_dir(&folder.root, &folder.index, &head)?;
        folder.mark_fresh();
        latest.as_ref().map_or(Ok(()), |latest| folder.check_out(&self.store, latest))?;
        if let Source::Local(from) = source {
            folder.excluded = self.with_folder(from, |source| copy_included(&self.store, source, &folder.root))?;
        }
        if !folder.excluded.is_empty() {
            files::write_binary(&self.layout.included(tree), &folder.excluded)?;
        }
        let initial_snapshot = (latest.is_none() && matches!(source, Source::Local(_))).then(|| base.clone());
        let worktree = Worktree {
            pristine: Some(pristine).into(),
            initial_snapshot: initial_snapshot.into(),
            ..Worktree::new(folder)
        };
        lock(&self.open).insert(tree.into(), worktree.into());
        self.layout.write(&Record { tree: tree.into(), base, head: Some(head), state: State::Open })
    }
}
