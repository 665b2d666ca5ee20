//! Manages the worktrees of one run, from opening to closing.

mod adopt;
mod base;
mod checkpoint;
mod close;
mod create;
mod in_use;
mod included;
mod layout;
mod merge;
mod moves;
mod origin;
mod pick;
mod possible_moves;
mod progress;
mod remote;
mod saved;
mod shelved;
mod spare;
mod switched;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use checkpoint::Checkpoint;
pub use close::UnmergedChange;
pub(super) use included::copy_included;
pub(crate) use layout::Layout;
use layout::{Record, State};
pub use merge::MergeResult;
use moves::snapshot_with_moves;
pub use remote::TreeDescription;
pub use saved::SavedChange;

use crate::git::create_ignored;
use crate::git::error::{Error, Result, WithPath};
use crate::git::files::{self, GitPath, lock};
use crate::git::lock::CheckoutLock;
use crate::git::pool::Pool;
use crate::git::repository::Repository;
use crate::git::snapshot::{Pristine, Snapshot, Store, WorkingTree};

pub(crate) struct Worktrees {
    store: Store,
    layout: Layout,
    /// Held while copying from a tree or merging into one, so that neither operation sees the other half done. It is
    /// always acquired before the lock of a [`WorkingTree`].
    merge_lock: Mutex<()>,
    user: Mutex<WorkingTree>,
    checkout_lock: Arc<CheckoutLock>,
    open: Mutex<HashMap<String, Arc<Worktree>>>,
    /// Closed worktrees whose files still exist.
    spare: Mutex<Vec<(String, Arc<Worktree>)>>,
    pool: Option<Pool>,
}

struct Worktree {
    folder: Mutex<WorkingTree>,
    /// Has one extra strong reference for each request that may be writing to the worktree.
    writers: Arc<()>,
    /// The state of the files at their checkout. It is not stored, so a worktree from before a resume is not reused.
    pristine: Mutex<Option<Pristine>>,
    /// The snapshot that was checked out. It is dropped once anything gets the worktree's path and could change it.
    initial_snapshot: Mutex<Option<Snapshot>>,
}

impl Worktree {
    fn new(folder: WorkingTree) -> Self {
        Self {
            folder: folder.into(),
            writers: Arc::default(),
            pristine: Mutex::default(),
            initial_snapshot: Mutex::default(),
        }
    }
}

impl Worktrees {
    pub fn new(cwd: &Path, layout: Layout, checkout_lock: Arc<CheckoutLock>, pool: Option<Pool>) -> Result<Self> {
        let repository = Repository::containing(cwd)?;
        // The run directory may be inside the repository, and a new worktree must not contain copies of the others.
        create_ignored(&layout.trees).at(&layout.trees)?;
        fs::create_dir_all(layout.states()).at(&layout.states())?;
        let store = Store::open(repository, layout.store())?;
        store.copy_refs()?;
        let mut user = WorkingTree::of_user(&store, layout.index(None));
        user.borrows_objects = !store.has_copied();
        if user.borrows_objects && layout.earlier_objects().exists() {
            // An interrupted process has left an index whose objects the store lacks.
            user.clear_index()?;
        }
        Ok(Self {
            user: Mutex::new(user),
            checkout_lock,
            store,
            layout,
            merge_lock: Mutex::default(),
            open: Mutex::default(),
            spare: Mutex::default(),
            pool,
        })
    }

    /// Returns the directory in a worktree that corresponds to the one in which the run started.
    pub fn dir(&self, tree: &str) -> Result<PathBuf> {
        lock(&self.worktree(tree)?.initial_snapshot).take();
        let mut dir = self.layout.root(tree);
        dir.extend(&self.store.repository.prefix);
        fs::create_dir_all(&dir).at(&dir)?;
        Ok(dir)
    }

    /// Returns the changes in a worktree since it was opened, as a human-readable diff.
    pub fn diff(&self, tree: &str) -> Result<Vec<u8>> {
        let (record, latest) = self.latest(self.record(tree)?)?;
        self.store.diff(&record.base, &latest)
    }

    /// Returns the same changes as a patch for `git apply`.
    pub fn patch(&self, tree: &str) -> Result<Vec<u8>> {
        let (record, latest) = self.latest(self.record(tree)?)?;
        self.store.patch(&record.base, &latest)
    }

    /// Adds a file to a worktree's changes even if git ignores it. `path` is relative to the working directory.
    pub fn include_saved(&self, tree: &str, path: &Path) -> Result<()> {
        self.include(tree, [files::git_path(&self.store.repository.prefix.join(path))])
    }

    /// Takes a snapshot with these files, so that the worktree's index holds them for later processes too.
    fn include(&self, tree: &str, paths: impl IntoIterator<Item = GitPath>) -> Result<()> {
        let worktree = self.worktree(tree)?;
        let mut folder = lock(&worktree.folder);
        folder.include(paths);
        folder.snapshot(&self.store).map(drop)
    }

    fn record(&self, tree: &str) -> Result<Record> {
        self.layout.record(tree)?.ok_or_else(|| Error::NotOpen(tree.into()))
    }

    fn worktree(&self, tree: &str) -> Result<Arc<Worktree>> {
        let record = self.record(tree)?;
        if !matches!(record.state, State::Open) {
            return Err(Error::NotOpen(tree.into()));
        }
        self.layout.existing_root(tree)?;
        let mut open = lock(&self.open);
        if let Some(worktree) = open.get(tree) {
            return Ok(worktree.clone());
        }
        let worktree = Arc::new(Worktree::new(self.layout.working_tree(&record)?));
        open.insert(tree.into(), worktree.clone());
        Ok(worktree)
    }

    /// Runs `work` on a worktree, or on the user's tree for `None`.
    fn with_folder<T>(&self, tree: Option<&str>, work: impl FnOnce(&mut WorkingTree) -> Result<T>) -> Result<T> {
        match tree {
            Some(tree) => work(&mut lock(&self.worktree(tree)?.folder)),
            None => work(&mut lock(&self.user)),
        }
    }

    fn snapshot(&self, tree: Option<&str>) -> Result<Snapshot> {
        self.with_folder(tree, |folder| folder.snapshot(&self.store))
    }

    /// Returns the record with its current base, and the snapshot whose difference from that has not been merged yet.
    fn latest(&self, mut record: Record) -> Result<(Record, Snapshot)> {
        let latest = match &record.state {
            State::Open => {
                let take = |folder: &mut _| snapshot_with_moves(&self.store, folder, &record.base);
                let latest = self.with_folder(Some(&record.tree), take)?;
                record.base = self.base_after_switch(&self.layout, &record, &latest)?;
                latest
            }
            State::Closed(last) => last.clone(),
            State::Merged => record.base.clone(),
        };
        Ok((record, latest))
    }

    fn discard(&self, tree: &str) -> Result<()> {
        let layout = &self.layout;
        let paths = [
            layout.root(tree),
            layout.index(Some(tree)),
            layout.pristine_index(tree),
            layout.checkpoint(tree),
            layout.included(tree),
        ];
        paths.iter().try_for_each(|path| files::remove(path))
    }
}
