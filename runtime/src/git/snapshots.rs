//! Takes snapshots of the user's working tree apart from any worktree, and compares them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::git::change::Change;
use crate::git::error::Result;
use crate::git::files;
use crate::git::repository::Repository;
use crate::git::snapshot::{Bounds, SkippedFile, Snapshot, Store, WorkingTree};
use crate::git::worktrees::copy_included;

/// Takes snapshots of the user's working tree. Each one reads only the files that have changed since the one before,
/// or for the first, those that differ from the user's index.
///
/// A snapshot refers to the objects of the user's repository, which `git gc` may delete. Keep a [`Change`] instead.
pub struct Snapshots {
    store: Store,
    tree: WorkingTree,
}

impl Snapshots {
    /// Opens or creates the snapshots in `folder`, for the repository that contains `cwd`. The path of `folder` must be
    /// absolute, and only one value at a time can have it open.
    pub fn open(cwd: &Path, folder: &Path) -> Result<Self> {
        let store = Store::open(Repository::containing(cwd)?, folder.into())?;
        let tree = WorkingTree::of_user(&store, folder.join("index"));
        Ok(Self { store, tree })
    }

    /// Opens snapshots that skip large files, and that fail rather than read a great many.
    pub(crate) fn open_bounded(cwd: &Path, folder: &Path) -> Result<Self> {
        let mut snapshots = Self::open(cwd, folder)?;
        snapshots.tree.bounds = Some(Bounds::default());
        Ok(snapshots)
    }

    /// Returns the top level of the working tree.
    pub fn root(&self) -> &Path {
        &self.tree.root
    }

    /// Returns the files that the latest snapshot skipped.
    pub(crate) fn skipped(&self) -> BTreeSet<SkippedFile> {
        self.tree.bounds.iter().flat_map(|bounds| bounds.skipped.clone()).collect()
    }

    /// Copies the ignored files that `.worktreeinclude` lists to the top level of another checkout.
    pub(crate) fn copy_included_to(&mut self, root: &Path) -> Result<()> {
        self.take()?;
        copy_included(&self.store, &self.tree, root).map(drop)
    }

    /// Makes files part of later snapshots even if they are ignored. The paths are relative to the top level.
    pub fn include(&mut self, paths: &[PathBuf]) {
        self.tree.include(paths.iter().map(|path| files::git_path(path)));
    }

    pub fn take(&mut self) -> Result<Snapshot> {
        self.tree.snapshot(&self.store)
    }

    pub fn change(&self, from: &Snapshot, to: &Snapshot) -> Result<Change> {
        self.store.change(from, to)
    }

    /// Returns a change as a human-readable diff, which only names binary files.
    pub fn diff(&self, change: &Change) -> Result<Vec<u8>> {
        let [before, after] = self.store.sides_of(change)?;
        self.store.diff(&before, &after)
    }

    /// Returns the change that a patch would make to the current files. It fails if the patch does not apply.
    pub fn change_of_patch(&mut self, patch: &[u8]) -> Result<Change> {
        let current = self.take()?;
        self.store.change(&current, &self.store.patched(&current, patch)?)
    }
}
