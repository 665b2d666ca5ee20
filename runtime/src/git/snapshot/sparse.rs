//! Keeps the files that `git sparse-checkout` hides in the snapshots of a worktree.
//!
//! Such a file is not on disk, but it has not been deleted. The worktree's own index has its content, which may include
//! edits that were committed before the file was hidden.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use super::index_entry::IndexEntry;
use super::{Id, Modes, Store};
use crate::git::change::{non_directory_ancestor, with_executable};
use crate::git::error::Result;
use crate::git::files::{GitPath, path_from};

/// The files for which a worktree's own index has the flag `skip-worktree`.
#[derive(Clone)]
pub struct SparseFiles {
    /// The modes with which the worktree was created. Git keeps none for a file that it hides.
    base_modes: Modes,
    /// The git mode and the content of each file.
    entries: BTreeMap<GitPath, (String, Id)>,
}

impl SparseFiles {
    pub fn new(base_modes: Modes) -> Self {
        Self { base_modes, entries: BTreeMap::new() }
    }

    pub fn read(&mut self, index: &[IndexEntry<'_>]) {
        let flagged = index.iter().filter(|entry| entry.tag == "S" && !entry.is_submodule());
        self.entries = flagged.map(|entry| (entry.path.to_vec(), (entry.mode.into(), entry.id.into()))).collect();
    }

    /// Returns whether a file is hidden, as opposed to deleted or replaced by something else.
    pub fn hides(&self, root: &Path, path: &[u8]) -> bool {
        self.entries.contains_key(path) && {
            let relative = path_from(path);
            root.join(&relative).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
                && non_directory_ancestor(root, &relative).is_none()
        }
    }

    /// Copies the contents of hidden files to the store, and returns the input with which `git update-index
    /// --index-info` adds them to an index.
    pub fn store(&self, store: &Store, git_dir: &Path, paths: &BTreeSet<GitPath>) -> Result<Vec<u8>> {
        let entries = || paths.iter().filter_map(|path| self.entries.get_key_value(path));
        store.copy_missing(entries().map(|(_, (_, id))| id), &git_dir.join("objects"))?;
        Ok(entries()
            .flat_map(|(path, (mode, id))| [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat())
            .collect())
    }

    /// Adds the modes of hidden files to those of the files on disk.
    pub fn with_modes(&self, on_disk: &Modes, paths: &BTreeSet<GitPath>) -> Modes {
        let entries = paths.iter().filter_map(|path| self.entries.get_key_value(path));
        on_disk.with(entries.map(|(path, (git_mode, _))| {
            (path, self.base_modes.unusual(path).map(|mode| with_executable(mode, git_mode == "100755")))
        }))
    }
}
