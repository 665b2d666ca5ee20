//! Finds the files that were moved to ignored paths, so that a move is never merged as a mere deletion.

use std::collections::HashSet;
use std::fs;
use std::time::SystemTime;

use crate::git::change::{Change, Entry};
use crate::git::error::Result;
use crate::git::files::{GitPath, file_name, path_from};
use crate::git::snapshot::{Snapshot, Store, WorkingTree};

/// If a worktree has more ignored files than this, only those with the name or the size of a deleted file are compared.
const MAX_COMPARED: usize = 1000;

/// Takes a snapshot of a worktree that was created from `base`, with the files that were moved to ignored paths.
pub fn snapshot_with_moves(store: &Store, folder: &mut WorkingTree, base: &Snapshot) -> Result<Snapshot> {
    let snapshot = folder.snapshot(store)?;
    if !folder.may_have_deletions {
        return Ok(snapshot);
    }
    let moved = moved_to_ignored_paths(store, folder, base, &store.change(base, &snapshot)?)?;
    if moved.is_empty() {
        return Ok(snapshot);
    }
    folder.include(moved);
    folder.snapshot(store)
}

/// Returns the ignored files that were checked out under another name, or that git would pair with a file that `change`
/// deletes if they were not ignored. `change` leads from `base` to the latest snapshot of `folder`.
fn moved_to_ignored_paths(
    store: &Store,
    folder: &WorkingTree,
    base: &Snapshot,
    change: &Change,
) -> Result<Vec<GitPath>> {
    let deleted: Vec<_> = deleted_files(change).collect();
    let sizes: HashSet<_> = deleted.iter().map(|(_, entry)| entry.content.len() as u64).collect();
    let Some(largest) = sizes.iter().max() else { return Ok(Vec::new()) };
    let names: HashSet<_> = deleted.iter().map(|(path, _)| file_name(path)).collect();

    let mut candidates = folder.ignored_files(store)?;
    let are_few = candidates.len() <= MAX_COMPARED;
    let (opened, mut edited) = (Store::time_of_git_dir(&folder.root), Vec::new());
    candidates.retain(|path| !folder.excluded.contains(path));
    candidates.retain(|path| {
        let Ok(found) = fs::symlink_metadata(folder.root.join(path_from(path))) else { return false };
        if opened.is_some_and(|opened| is_edited_since(&found, opened)) {
            edited.push(path.clone());
            return false;
        }
        // Git pairs two files only if they have at least half of their content in common.
        found.len() <= 2 * largest && (are_few || sizes.contains(&found.len()) || names.contains(file_name(path)))
    });
    if candidates.is_empty() {
        return Ok(edited);
    }

    let scratch = store.scratch()?;
    let mut trial = folder.with_index_copy(scratch.path().join("index"))?;
    trial.include(candidates.iter().cloned());
    let renames = store.change(base, &trial.snapshot(store)?)?.files.into_iter();
    let (sources, candidates): (HashSet<_>, HashSet<_>) =
        (deleted.iter().map(|(path, _)| *path).collect(), candidates.into_iter().collect());
    let moves = renames.filter(|file| file.from.as_ref().is_some_and(|from| sources.contains(from)));
    Ok(moves.map(|file| file.path).filter(|path| candidates.contains(path)).chain(edited).collect())
}

/// Returns the deleted files that had enough content to be recognized under another name.
pub fn deleted_files(change: &Change) -> impl Iterator<Item = (&GitPath, &Entry)> {
    let deletions = change.files.iter().filter(|file| file.after.is_none());
    deletions.filter_map(|file| Some((&file.path, file.before.as_ref().filter(|entry| !entry.is_blank())?)))
}

/// Returns whether a file existed at `time` and was written after it. A move keeps a file's time of creation, and a new
/// worktree has no ignored files of its own.
fn is_edited_since(file: &fs::Metadata, time: SystemTime) -> bool {
    file.created().is_ok_and(|created| created <= time) && file.modified().is_ok_and(|modified| modified > time)
}
