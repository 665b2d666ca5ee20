//! Copies the ignored files that `.worktreeinclude` lists into a worktree.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::git::change::{Entry, non_directory_ancestor};
use crate::git::error::{Result, WithPath};
use crate::git::files::{GitPath, path_from};
use crate::git::pool::POOL;
use crate::git::snapshot::{Store, WorkingTree};

/// Copies the listed files that the latest snapshot of `source` does not hold, and returns their paths.
pub fn copy_included(store: &Store, source: &WorkingTree, worktree: &Path) -> Result<BTreeSet<GitPath>> {
    let list = store.repository.root.join(".worktreeinclude");
    let mut copied = BTreeSet::new();
    if !list.is_file() {
        return Ok(copied);
    }
    let mut rules = OsString::from("--exclude-from=");
    rules.push(&list);
    let runs = store.runs_in(&source.root);
    let own: Vec<_> = runs.into_iter().flat_map(|runs| [runs.with_file_name(POOL), runs]).collect();
    for path in source.matching(store, rules).entries()? {
        let relative = path_from(&path);
        let copy = worktree.join(&relative);
        let is_free = non_directory_ancestor(worktree, &relative).is_none() && copy.symlink_metadata().is_err();
        if is_free
            && !own.iter().any(|folder| relative.starts_with(folder))
            && let Some(entry) = Entry::read(&source.root, &relative)?
        {
            copy.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| entry.create(&copy)).at(&copy)?;
            copied.insert(path);
        }
    }
    Ok(copied)
}
