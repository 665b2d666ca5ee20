//! Copies the ignored files that `.worktreeinclude` lists into a worktree. Such a copy is no part of the worktree's
//! change, unless a step of the plan or a merge writes it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use super::Worktrees;
use super::layout::Record;
use crate::git::change::{Change, Entry, FileChange, non_directory_ancestor};
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, GitPath, lock, path_from};
use crate::git::pool::POOL;
use crate::git::snapshot::{Store, WorkingTree};

/// The files that were copied into a worktree, each with the digest of the content that it had then.
pub type Copies = BTreeMap<GitPath, [u8; 32]>;

/// Copies the listed files that the latest snapshot of `source` does not hold.
pub fn copy_included(store: &Store, source: &WorkingTree, worktree: &Path) -> Result<Copies> {
    let list = store.repository.root.join(".worktreeinclude");
    let mut copied = Copies::new();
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
            copied.insert(path, digest(&entry));
        }
    }
    Ok(copied)
}

fn digest(entry: &Entry) -> [u8; 32] {
    blake3::hash(&entry.content).into()
}

impl Worktrees {
    /// Makes files that have been written part of a worktree's change, even if they are ignored or were copied into it.
    /// It takes a snapshot, so that the worktree's index holds them for later processes too.
    pub(super) fn include(&self, tree: &str, paths: impl IntoIterator<Item = GitPath>) -> Result<()> {
        let worktree = self.worktree(tree)?;
        let mut folder = lock(&worktree.folder);
        let paths = Vec::from_iter(paths);
        let copied = Vec::from_iter(paths.iter().filter_map(|path| folder.excluded.take(path)));
        folder.include(paths);
        folder.snapshot(&self.store)?;
        if copied.is_empty() { Ok(()) } else { self.add_to_base(tree, &copied) }
    }

    /// Adds the originals of copied files to a worktree's base. A file that the user's tree no longer has as it was
    /// copied stays out of the base, so that the merge finds a conflict.
    fn add_to_base(&self, tree: &str, paths: &[GitPath]) -> Result<()> {
        let (mut copies, mut originals) = (self.layout.read_included(tree)?, Change::default());
        for path in paths {
            let copied = copies.remove(path);
            let original = Entry::read(&self.store.repository.root, &path_from(path))?;
            let original = original.filter(|original| Some(digest(original)) == copied);
            originals.files.extend(original.map(|original| FileChange::new(path, None, Some(original))));
        }
        // The checkpoint lacks the files, so a rollback to it would delete them.
        files::remove(&self.layout.checkpoint(tree))?;
        let record = self.record(tree)?;
        self.layout.write(&Record { base: self.store.overlaid(&record.base, &originals)?, ..record })?;
        files::write_binary(&self.layout.included(tree), &copies)
    }
}
