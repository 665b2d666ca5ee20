//! Copies the user's files into the run's store. The pool keeps that copy with its index, so that the next run reads
//! only the files that have changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Worktrees;
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, lock};
use crate::git::pool::{Key, Pool};
use crate::git::snapshot::{Id, IndexedFiles, Snapshot, WorkingTree};

const INDEX: &str = "index";

/// The record of an entry in the pool that holds an index of the user's tree, and a pack with exactly its objects.
#[derive(Serialize, Deserialize)]
struct Base {
    tree: Id,
    files: IndexedFiles,
    /// The names of the pack's files.
    pack: Vec<PathBuf>,
}

impl Worktrees {
    /// Returns a snapshot of the user's tree for a new worktree, which was taken after `since`.
    pub(super) fn snapshot_of_user(&self, since: Instant) -> Result<Snapshot> {
        let mut user = lock(&self.user);
        if let Some(pool) = self.pool.as_ref().filter(|_| user.borrows_objects && !user.index.exists()) {
            let snapshot = self.continue_from_pool(pool, &mut user).ok().flatten();
            if snapshot.is_none() {
                user.clear_index()?;
            }
            files::remove(&self.layout.earlier_objects())?;
            if let Some(snapshot) = snapshot {
                return Ok(snapshot);
            }
        }
        user.snapshot_after(&self.store, since)
    }

    /// Copies the objects that the latest snapshot of the user's tree borrows. Later snapshots borrow none.
    pub(super) fn stop_borrowing(&self, latest: &Snapshot) -> Result<()> {
        let mut user = lock(&self.user);
        if user.borrows_objects {
            let pack = self.store.copy_borrowed(latest, None)?;
            self.note_copied(&mut user, latest, pack);
        }
        Ok(())
    }

    /// Takes the first snapshot with an earlier run's index, and copies its objects. Until that is done, the index
    /// refers to objects that only [`Layout::earlier_objects`](super::Layout::earlier_objects) has.
    fn continue_from_pool(&self, pool: &Pool, user: &mut WorkingTree) -> Result<Option<Snapshot>> {
        let objects = self.layout.earlier_objects();
        fs::create_dir_all(&objects).at(&objects)?;
        // Git looks for packs in a directory of this name.
        let entry = objects.join("pack");
        let Some(Base { tree, files, mut pack }) = pool.take(&self.base_key(), &entry) else { return Ok(None) };
        files::rename(&entry.join(INDEX), &user.index)?;
        user.continue_from(&self.store, tree.clone(), files)?;
        let snapshot = user.snapshot(&self.store)?;
        if snapshot.id == tree {
            self.store.adopt_pack(&entry, &pack)?;
        } else {
            pack = self.store.copy_borrowed(&snapshot, Some(&objects))?;
        }
        self.note_copied(user, &snapshot, pack);
        Ok(Some(snapshot))
    }

    fn note_copied(&self, user: &mut WorkingTree, latest: &Snapshot, pack: Vec<PathBuf>) {
        user.borrows_objects = false;
        if let Some((pool, files)) = self.pool.as_ref().zip(user.files_of(latest)) {
            // A run does not depend on the pool.
            let _ = self.save_base(pool, &user.index, &Base { tree: latest.id.clone(), files: files.clone(), pack });
        }
    }

    fn save_base(&self, pool: &Pool, index: &Path, base: &Base) -> Result<()> {
        if !Pool::is_supported() {
            return Ok(());
        }
        let scratch = self.store.scratch()?;
        let entry = scratch.path().join("entry");
        for name in &base.pack {
            files::share(&self.store.packs().join(name), &entry.join(name))?;
        }
        files::copy_index(index, &entry.join(INDEX))?;
        pool.remove(&self.base_key())?;
        pool.put(&self.base_key(), &entry, 0, base)
    }

    fn base_key(&self) -> Key {
        Key::new("base", &self.store.repository.common)
    }
}
