//! Checks out a new worktree, either from nothing or from the files of a used one.
//!
//! A file is reused only if it has the status that it had right after it was checked out. That includes the time of its
//! last change of any kind, so nothing that was done in the worktree, or to its `.git`, can make a file look untouched.

use std::collections::HashSet;
use std::fs::DirEntry;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::indexed::{IndexedFile, IndexedFiles};
use super::status::Status;
use super::sweep::sweep;
use super::{Id, Modes, Snapshot, Store, WorkingTree};
use crate::git::error::Result;
use crate::git::files::{GitPath, set_modified};

/// The clock of a file system advances at least once in this many milliseconds, unless it counts whole seconds.
const MAX_TICK_MILLIS: usize = 20;

/// A worktree as it was right after its checkout.
#[derive(Serialize, Deserialize)]
pub struct Pristine {
    tree: Id,
    modes: Modes,
    /// The mode that a new directory got under the umask.
    usual_mode: u32,
    files: IndexedFiles,
    pub checked_out: SystemTime,
}

impl Pristine {
    /// Returns about how much space the files take up on a disk.
    pub fn bytes(&self) -> u64 {
        self.files.as_slice().iter().filter_map(|file| file.status).map(|file| file.size.next_multiple_of(4096)).sum()
    }

    /// Returns whether a new directory gets the same mode as it did for this checkout.
    pub fn has_current_umask(&self, store: &Store) -> bool {
        self.usual_mode == store.usual_mode
    }

    /// Deletes everything that was added to the worktree, and the files whose status had changed by its latest snapshot.
    pub fn trim(&self, store: &Store, folder: &WorkingTree) -> Result<()> {
        let is_intact = |file: &IndexedFile, entry: &DirEntry| match &folder.files {
            Some(latest) => latest.position(&file.path).is_some_and(|at| latest.as_slice()[at].status == file.status),
            None => is_untouched(file, entry),
        };
        sweep(&folder.root, &self.files, store.usual_mode, is_intact).map(drop)
    }

    /// Checks out a snapshot in an empty directory.
    pub fn check_out(store: &Store, folder: &mut WorkingTree, snapshot: &Snapshot) -> Result<Self> {
        folder.check_out(store, snapshot)?;
        let paths = folder.git(store, "ls-files").args(["-z"]).entries()?;
        let files = IndexedFiles::read(&folder.root, paths);
        Self::record(store, folder, snapshot, files)
    }

    /// Turns the files of this checkout, whatever has happened to them, into those of a snapshot. `folder` must have
    /// the index that it had right after the checkout.
    pub fn recycle(self, store: &Store, folder: &mut WorkingTree, snapshot: &Snapshot) -> Result<Self> {
        let Self { tree, modes, mut files, .. } = self;
        let mut differences = Vec::new();
        if tree != snapshot.id {
            // This needs none of the old tree's objects, which another run may have held.
            let flags = ["--cached", "-z", "--name-status", "--no-renames", &snapshot.id];
            differences = folder.git(store, "diff-index").args(flags).entries()?;
            skip_racy_check(folder)?;
            folder.git(store, "read-tree").args(["--reset", &snapshot.id]).stdout(store.lock_file()?).run()?;
        }
        // Each difference is a letter and a path. `A` is a file that only the index has, and `D` one that it lacks.
        let with_letter =
            |letter: u8| differences.chunks_exact(2).filter(move |pair| pair[0] == [letter]).map(|pair| &pair[1]);
        let changed = differences.iter().skip(1).step_by(2);
        for path in changed.chain(modes.differences(&snapshot.modes).map(|(path, _)| path)) {
            files.mark_modified(path);
        }

        let mut kept = sweep(&folder.root, &files, store.usual_mode, is_untouched)?.into_iter();
        let mut missing = files.remove(|_| kept.next() != Some(true));
        let obsolete: HashSet<&GitPath> = with_letter(b'A').collect();
        missing.retain(|path| !obsolete.contains(path));
        missing.extend(with_letter(b'D').cloned());
        missing.sort();
        if !missing.is_empty() {
            skip_racy_check(folder)?;
            let write = folder.git(store, "checkout-index").args(["-u"]).input_paths(&missing);
            write.stdout(store.lock_file()?).run()?;
        }
        snapshot.modes.restore(&folder.root, None)?;
        files.update(IndexedFiles::read(&folder.root, missing));
        Self::record(store, folder, snapshot, files)
    }

    /// Records the statuses of a finished checkout. Nothing else writes to a worktree before it is handed out, so a
    /// short wait leaves none of its files racy.
    fn record(store: &Store, folder: &mut WorkingTree, snapshot: &Snapshot, mut files: IndexedFiles) -> Result<Self> {
        wait_until_settled(store, &folder.root, &mut files)?;
        folder.set_indexed(snapshot.clone(), files.clone());
        let (tree, modes) = (snapshot.id.clone(), snapshot.modes.clone());
        Ok(Self { tree, modes, usual_mode: store.usual_mode, files, checked_out: SystemTime::now() })
    }
}

/// Keeps git from reading every file that was checked out in the same second as the index, when it next writes the index.
/// Recycling makes that needless, because it replaces each file whose exact status has changed.
fn skip_racy_check(folder: &WorkingTree) -> Result<()> {
    set_modified(&folder.index, SystemTime::now())
}

fn is_untouched(file: &IndexedFile, entry: &DirEntry) -> bool {
    entry.metadata().is_ok_and(|found| file.is_clean_at(Some(Status::of(&found))))
}

fn wait_until_settled(store: &Store, root: &Path, files: &mut IndexedFiles) -> Result<()> {
    for _ in 0..MAX_TICK_MILLIS {
        let clock = store.clock(root)?;
        files.settle(clock);
        if !files.has_racy() || !clock.is_fine() {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
