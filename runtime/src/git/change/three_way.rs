//! Computes a three-way merge of each changed file against a tree that may also have changed. It does not write to that
//! tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::entry::{Entry, Kind, non_directory_ancestor, with_executable};
use super::{Change, FileChange, Rejection};
use crate::git::command::Git;
use crate::git::error::{Result, WithPath};
use crate::git::files::{GitPath, path_from};

/// A tree on disk, overlaid with the files that have been merged into it so far.
pub struct ThreeWayMerge<'a> {
    root: &'a Path,
    /// A directory for temporary files.
    scratch: &'a Path,
    merged: BTreeMap<GitPath, FileChange>,
}

impl<'a> ThreeWayMerge<'a> {
    pub fn new(root: &'a Path, scratch: &'a Path) -> Self {
        Self { root, scratch, merged: BTreeMap::new() }
    }

    /// Merges the changes one after another, and returns what remains to be written. In the result, each `before`
    /// matches what is on disk, and no file is a rename.
    pub fn of(mut self, changes: &[Change]) -> Result<Result<Change, Rejection>> {
        let mut conflicts = BTreeSet::new();
        for file in changes.iter().flat_map(|change| &change.files) {
            if self.add(file)?.is_none() {
                conflicts.insert(path_from(&file.path));
            }
        }
        let files: Vec<_> = self.merged.into_values().filter(|file| file.before != file.after).collect();
        let removed = files.iter().filter(|file| file.after.is_none()).map(|file| path_from(&file.path)).collect();
        for path in files.iter().filter(|file| file.before.is_none()).map(|file| path_from(&file.path)) {
            if !is_path_free(self.root, &path, &removed)? {
                conflicts.insert(path);
            }
        }
        if !conflicts.is_empty() {
            return Ok(Err(Rejection::Conflicts(conflicts.into_iter().collect())));
        }
        Ok(Ok(Change { files, folders: changes.iter().flat_map(|change| change.folders.clone()).collect() }))
    }

    /// Merges one file that is not a rename. In this function and the following ones, `None` means a conflict.
    pub fn of_file(mut self, file: &FileChange) -> Result<Option<FileChange>> {
        Ok(self.add(file)?.and_then(|()| self.merged.remove(&file.path)))
    }

    pub(super) fn add(&mut self, file: &FileChange) -> Result<Option<()>> {
        let here = self.read(&file.path)?;
        let source = file.from.as_ref().map(|from| self.read(from)).transpose()?.flatten();
        let merged = match (&file.from, &source, &here) {
            (Some(_), Some(_), Some(_)) => None,
            // The other side's edits to a renamed file move with it.
            (Some(_), Some(_), None) => self.merge(file, &source)?,
            // The other side deleted or moved the old file, which says nothing about the new one.
            (Some(_), None, None) => Some(file.after.clone()),
            _ => self.merge(file, &here)?,
        };
        let Some(merged) = merged else { return Ok(None) };
        if let Some(from) = &file.from {
            self.set(from, source, None);
        }
        self.set(&file.path, here, merged);
        Ok(Some(()))
    }

    pub(super) fn read(&self, path: &[u8]) -> Result<Option<Entry>> {
        self.merged.get(path).map_or_else(|| Entry::read(self.root, &path_from(path)), |file| Ok(file.after.clone()))
    }

    pub(super) fn set(&mut self, path: &[u8], here: Option<Entry>, merged: Option<Entry>) {
        self.merged.entry(path.to_vec()).or_insert_with(|| FileChange::new(path, here, None)).after = merged;
    }

    pub(super) fn merge(&self, file: &FileChange, here: &Option<Entry>) -> Result<Option<Option<Entry>>> {
        if let Some(whole) = choose(&file.before, here, &file.after) {
            return Ok(Some(whole.clone()));
        }
        Ok(match (&file.before, here, &file.after) {
            (Some(base), Some(ours), Some(theirs)) => self.merge_edits(base, ours, theirs)?.map(Some),
            // Git does not keep permissions, so a file that differs in nothing else is the same file.
            (Some(base), Some(ours), None) if is_same_to_git(base, ours) => Some(None),
            (None, Some(ours), Some(theirs)) if is_same_to_git(ours, theirs) => {
                let kind = match (ours.kind, theirs.kind) {
                    (Kind::File { mode: ours }, Kind::File { mode: theirs }) => Kind::File { mode: ours & theirs },
                    (kind, _) => kind,
                };
                Some(Some(Entry { kind, content: ours.content.clone() }))
            }
            _ => None,
        })
    }

    fn merge_edits(&self, base: &Entry, ours: &Entry, theirs: &Entry) -> Result<Option<Entry>> {
        let (Kind::File { mode: base_mode }, Kind::File { mode: our_mode }, Kind::File { mode: their_mode }) =
            (base.kind, ours.kind, theirs.kind)
        else {
            return Ok(None);
        };
        let content = match choose(&base.content, &ours.content, &theirs.content) {
            Some(content) => Some(content.clone()),
            None => self.merge_lines(base, ours, theirs)?,
        };
        let kind = Kind::File { mode: merge_modes(base_mode, our_mode, their_mode) };
        Ok(content.map(|content| Entry { kind, content }))
    }

    fn merge_lines(&self, base: &Entry, ours: &Entry, theirs: &Entry) -> Result<Option<Vec<u8>>> {
        fs::create_dir_all(self.scratch).at(self.scratch)?;
        let scratch = tempfile::tempdir_in(self.scratch).at(self.scratch)?;
        // A `GIT_DIR` that is no repository keeps git from reading the settings of one that it would find above.
        let git = Git::new(scratch.path(), "merge-file").unconfigured().env("GIT_DIR", scratch.path());
        let mut git = git.args(["-p", "-q"]);
        for (name, entry) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let path = scratch.path().join(name);
            fs::write(&path, &entry.content).at(&path)?;
            git = git.args([name]);
        }
        // `git merge-file` fails on overlapping edits and on binary files.
        let output = git.output()?;
        Ok(output.status.success().then_some(output.stdout))
    }
}

/// Returns the side that changed, or `None` if both changed in different ways.
fn choose<'a, T: PartialEq>(base: &T, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

/// Takes each permission from the side that changed it.
fn merge_modes(base: u32, ours: u32, theirs: u32) -> u32 {
    choose(&base, &ours, &theirs).copied().unwrap_or_else(|| {
        let changed = base ^ theirs;
        let mode = ours & !changed | theirs & changed;
        with_executable(mode & !0o111, mode & 0o100 != 0)
    })
}

fn is_same_to_git(one: &Entry, other: &Entry) -> bool {
    let executable = |entry: &Entry| if let Kind::File { mode } = entry.kind { Some(mode & 0o100) } else { None };
    one.content == other.content && executable(one) == executable(other)
}

/// Returns whether a file can be created at `path` after the `removed` files are deleted.
fn is_path_free(root: &Path, path: &Path, removed: &BTreeSet<PathBuf>) -> Result<bool> {
    match non_directory_ancestor(root, path) {
        Some(file) => Ok(removed.contains(file)),
        None => contains_only(root, path, removed),
    }
}

fn contains_only(root: &Path, path: &Path, removed: &BTreeSet<PathBuf>) -> Result<bool> {
    let full = root.join(path);
    let Ok(found) = fs::symlink_metadata(&full) else { return Ok(true) };
    if !found.is_dir() {
        return Ok(removed.contains(path));
    }
    for entry in fs::read_dir(&full).at(&full)? {
        if !contains_only(root, &path.join(entry.at(&full)?.file_name()), removed)? {
            return Ok(false);
        }
    }
    Ok(true)
}
