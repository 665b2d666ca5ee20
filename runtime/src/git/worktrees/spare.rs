//! Reuses the files of closed worktrees, within a run and through the pool.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::in_use::is_in_use;
use super::{Worktree, Worktrees};
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, lock};
use crate::git::pool::{Key, Pool};
use crate::git::snapshot::{Pristine, Snapshot, WorkingTree};

/// The names of a checkout's files and of its index in an entry of the pool.
const FILES: &str = "files";
const INDEX: &str = "index";

impl Worktrees {
    /// Makes the files of a closed worktree available for the next one. Its change must have been saved.
    pub(super) fn set_aside(&self, tree: &str) {
        let worktree = lock(&self.open).remove(tree);
        lock(&self.spare).extend(worktree.map(|worktree| (tree.to_owned(), worktree)));
    }

    /// Fills the directory of a new worktree with the files of `base`.
    pub(super) fn check_out(&self, tree: &str, folder: &mut WorkingTree, base: &Snapshot) -> Result<Pristine> {
        // A released name may be reused.
        lock(&self.spare).retain(|(spare, _)| spare != tree);
        self.discard(tree)?;
        let used = self.take_spare(folder)?.or_else(|| self.take_from_pool(folder));
        let used =
            used.filter(|used| used.has_current_umask(&self.store) && !is_in_use(&folder.root, used.checked_out));
        let pristine = match used.and_then(|used| used.recycle(&self.store, folder, base).ok()) {
            Some(pristine) => pristine,
            None => {
                self.discard(tree)?;
                fs::create_dir(&folder.root).at(&folder.root)?;
                Pristine::check_out(&self.store, folder, base)?
            }
        };
        files::copy_index(&folder.index, &self.layout.pristine_index(tree))?;
        folder.checked_out = Some(files::modified(&folder.index)?);
        Ok(pristine)
    }

    /// Moves the spare worktrees to the pool. One that cannot be moved is deleted with the run's other worktrees.
    pub(super) fn return_spares(&self) {
        let spares = std::mem::take(&mut *lock(&self.spare));
        let Some(pool) = &self.pool else { return };
        for (tree, spare) in spares {
            let _ = self.return_spare(pool, &tree, &spare);
        }
        let _ = files::remove(&self.layout.pool_entry());
    }

    fn return_spare(&self, pool: &Pool, tree: &str, spare: &Worktree) -> Result<()> {
        let (folder, entry) = (lock(&spare.folder), self.layout.pool_entry());
        let Some(pristine) = spare.take_pristine() else { return Ok(()) };
        if !Pool::admits(pristine.bytes()) || is_in_use(&folder.root, pristine.checked_out) {
            return Ok(());
        }
        pristine.trim(&self.store, &folder)?;
        files::remove(&entry)?;
        fs::create_dir(&entry).at(&entry)?;
        files::rename(&folder.root, &entry.join(FILES))?;
        files::rename(&self.layout.pristine_index(tree), &entry.join(INDEX))?;
        pool.put(&self.checkout_key(), &entry, pristine.bytes(), &pristine)
    }

    /// Moves the files of a closed worktree of this run to `folder`.
    fn take_spare(&self, folder: &WorkingTree) -> Result<Option<Pristine>> {
        let Some((tree, spare)) = lock(&self.spare).pop() else { return Ok(None) };
        let (root, index) = (self.layout.root(&tree), self.layout.pristine_index(&tree));
        let pristine = spare.take_pristine().filter(|_| move_to(folder, &root, &index).is_ok());
        self.discard(&tree).map(|()| pristine)
    }

    fn take_from_pool(&self, folder: &WorkingTree) -> Option<Pristine> {
        let entry = self.layout.pool_entry();
        let pristine = self.pool.as_ref()?.take(&self.checkout_key(), &entry)?;
        move_to(folder, &entry.join(FILES), &entry.join(INDEX)).ok().map(|()| pristine)
    }

    fn checkout_key(&self) -> Key {
        Key::new("checkout", &self.store.repository.common)
    }
}

impl Worktree {
    /// Returns the state of the files at their checkout, unless it is unknown or a request may still be writing.
    fn take_pristine(&self) -> Option<Pristine> {
        lock(&self.pristine).take().filter(|_| Arc::strong_count(&self.writers) == 1)
    }
}

fn move_to(folder: &WorkingTree, root: &Path, index: &Path) -> Result<()> {
    files::rename(root, &folder.root)?;
    files::rename(index, &folder.index)
}
