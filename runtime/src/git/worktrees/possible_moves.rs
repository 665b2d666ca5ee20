//! Keeps the ignored files that may be new versions of deleted ones.
//!
//! Once a file has been moved to an ignored path, replaced and rewritten, nothing tells it from build output. Merging
//! it would be a guess and dropping it could lose work, so it is kept as a diff of its own.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Worktrees;
use super::moves::deleted_files;
use crate::git::change::{Change, Entry, FileChange};
use crate::git::error::Result;
use crate::git::files::{self, path_from};
use crate::git::snapshot::{Store, WorkingTree};

/// The last part of the address of the diff.
const NAME: &str = "ignored-files";

/// More files than this that resemble a deleted one are taken for dependencies or build output.
const MAX_FILES: usize = 100;

/// A file may have grown to this size, or to twice that of the largest deleted file.
const MAX_BYTES: usize = 1 << 20;

impl Worktrees {
    /// Saves the ignored files of an open worktree that resemble a file which its `change` deletes.
    pub(super) fn save_possible_moves(&self, tree: &str, change: &Change) -> Result<()> {
        let files = self.with_folder(Some(tree), |folder| possible_moves(&self.store, folder, change))?;
        self.keep_beside(tree, NAME, &Change { files, ..Change::default() }).map(drop)
    }
}

fn possible_moves(store: &Store, folder: &WorkingTree, change: &Change) -> Result<Vec<FileChange>> {
    let deleted: Vec<_> = deleted_files(change).map(|(path, entry)| (path_from(path), entry)).collect();
    let Some(largest) = deleted.iter().map(|(_, entry)| entry.content.len()).max() else { return Ok(Vec::new()) };
    let all = |part: fn(&Path) -> Option<&OsStr>| deleted.iter().map(|(path, _)| part(path)).collect::<HashSet<_>>();
    let [names, stems, extensions] = [Path::file_name, Path::file_stem, Path::extension].map(all);

    let ignored = folder.ignored_files(store)?;
    let mut paths: Vec<PathBuf> =
        ignored.iter().filter(|path| !folder.excluded.contains(*path)).map(|path| path_from(path)).collect();
    paths.retain(|path| {
        let stem = path.file_stem();
        extensions.contains(&path.extension()) || stems.contains(&stem) || names.contains(&stem)
    });
    if paths.len() > MAX_FILES {
        paths.retain(|path| names.contains(&path.file_name()));
    }
    if paths.len() > MAX_FILES.max(deleted.len()) {
        return Ok(Vec::new());
    }

    let max_bytes = MAX_BYTES.max(2 * largest);
    let has_binary = deleted.iter().any(|(_, entry)| entry.is_binary());
    paths.retain(|path| fs::symlink_metadata(folder.root.join(path)).is_ok_and(|file| file.len() <= max_bytes as u64));
    let entries = paths.iter().map(|path| Entry::read(&folder.root, path)).collect::<Result<Vec<_>>>()?;
    let entries = paths.iter().zip(entries).filter_map(|(path, entry)| Some((path, entry?)));
    let entries = entries.filter(|(_, entry)| !entry.is_blank() && (has_binary || !entry.is_binary()));
    Ok(entries.map(|(path, entry)| FileChange::new(&files::git_path(path), None, Some(entry))).collect())
}
