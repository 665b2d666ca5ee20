//! Writes a merge to a tree completely or not at all, using a write-ahead log.
//!
//! The files are first recorded together with the content that they replace. A process that finds this record
//! completes the merge, or rolls it back. The caller deletes the record once it has noted the result.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, non_directory_ancestor};
use super::hunks::lacks_part_of;
use super::replace::{DRAFT_PREFIX, replace};
use super::three_way::ThreeWayMerge;
use super::{Change, FileChange, Rejection};
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, path_from};

/// A file that changes this many times while it is being replaced is a conflict.
const ATTEMPTS: usize = 8;

/// The write-ahead record of a merge that is being written. `Note` tells its owner which merge it is.
#[derive(Serialize, Deserialize)]
pub struct Transaction<Note> {
    pub note: Note,
    /// The result of [`Target::merge`].
    pub change: Change,
}

/// The tree that a merge is written to.
pub struct Target {
    pub root: PathBuf,
    /// The run's working directory, which is kept even if the merge leaves it empty.
    cwd: PathBuf,
    /// A directory for temporary files.
    scratch: PathBuf,
    /// The name of a file that is not in place yet. It differs between runs, and stays the same in a resume.
    draft: String,
}

impl Target {
    pub fn new(root: PathBuf, cwd: PathBuf, scratch: PathBuf) -> Self {
        let run = blake3::hash(scratch.as_os_str().as_encoded_bytes());
        Self { root, cwd, scratch, draft: format!("{DRAFT_PREFIX}-{}", &run.to_hex()[..8]) }
    }

    pub(super) fn three_way(&self) -> ThreeWayMerge<'_> {
        ThreeWayMerge::new(&self.root, &self.scratch)
    }

    /// Merges the changes in order without writing anything, and returns what remains to be written.
    pub fn merge(&self, changes: &[Change]) -> Result<Result<Change, Rejection>> {
        self.three_way().of(changes)
    }

    /// Returns the changes that put `new` in the place of `old`. A file on which both agree is not touched, unless a
    /// part of its change is missing from the tree.
    pub fn replacing(&self, old: Change, mut new: Change) -> Result<[Change; 2]> {
        let tree = self.three_way();
        let mut outdated: BTreeMap<_, _> = old.files.into_iter().map(|file| (file.path.clone(), file)).collect();
        for file in std::mem::take(&mut new.files) {
            if outdated.get(&file.path) == Some(&file) && !lacks_part_of(&file, tree.read(&file.path)?.as_ref(), None) {
                outdated.remove(&file.path);
            } else {
                new.files.push(file);
            }
        }
        Ok([Change { files: outdated.values().map(FileChange::reversed).collect(), folders: old.folders }, new])
    }

    /// Writes the result of [`Self::merge`]. If that is impossible, it takes back what it has written.
    pub fn write(&self, change: &Change) -> Result<Result<(), Rejection>> {
        let mut written = Vec::new();
        for file in in_writing_order(&change.files) {
            let rejection = match self.write_file(file, change) {
                Ok(Some(file)) => {
                    written.push(file);
                    continue;
                }
                Ok(None) => Rejection::Conflicts(vec![path_from(&file.path)]),
                Err(error) => Rejection::Unwritable(error),
            };
            let files = written.into_iter().map(Cow::into_owned).collect();
            self.remove_drafts(change)?;
            return self.roll_back(&Change { files, folders: change.folders.clone() }).map(|()| Err(rejection));
        }
        Ok(Ok(()))
    }

    /// Completes a write that was interrupted, or rolls it back if the tree has since changed in a conflicting way.
    /// Returns whether it was completed.
    pub fn complete(&self, change: &Change) -> Result<bool> {
        self.remove_drafts(change)?;
        let mut unwritten = Change { files: Vec::new(), folders: change.folders.clone() };
        for file in &change.files {
            // An edit next to the lines that were written would look like a conflict with them.
            let here = Entry::read(&self.root, &path_from(&file.path))?;
            if !(here.is_some_and(|here| has_lines_of(&here, file)) && self.merge_file(file)?.is_none()) {
                unwritten.files.push(file.clone());
            }
        }
        if let Ok(remaining) = self.merge(&[unwritten])?
            && self.write(&remaining)?.is_ok()
        {
            return Ok(true);
        }
        self.roll_back(change).map(|()| false)
    }

    /// Takes back whatever was written of a change. A file with later edits that conflict with this is left alone.
    pub fn roll_back(&self, change: &Change) -> Result<()> {
        self.remove_drafts(change)?;
        for file in in_writing_order(&change.reversed().files) {
            if let Some(merged) = self.merge_file(file)? {
                self.write_file(&merged, change)?;
            }
        }
        Ok(())
    }

    fn merge_file(&self, file: &FileChange) -> Result<Option<FileChange>> {
        self.three_way().of_file(file)
    }

    /// Writes one file, and merges it again whenever someone else has changed it first. Returns what was written, or
    /// `None` for a conflict.
    fn write_file<'a>(&self, file: &'a FileChange, change: &Change) -> Result<Option<Cow<'a, FileChange>>> {
        let mut merged = Cow::Borrowed(file);
        for _ in 0..ATTEMPTS {
            if merged.before == merged.after || self.replace(&merged, change).at(&self.full_path(&file.path))? {
                return Ok(Some(merged));
            }
            let Some(again) = self.merge_file(file)? else { break };
            merged = Cow::Owned(again);
        }
        Ok(None)
    }

    fn replace(&self, file: &FileChange, change: &Change) -> io::Result<bool> {
        if non_directory_ancestor(&self.root, &path_from(&file.path)).is_some() {
            return Ok(false);
        }
        let path = self.full_path(&file.path);
        if file.after.is_some() {
            self.create_parents(&file.path, change)?;
        }
        if file.before.is_none() && path.symlink_metadata().is_ok_and(|found| found.is_dir()) && !remove_empty(&path) {
            return Ok(false);
        }
        let replaced = replace(&path, &path.with_file_name(&self.draft), file.before.as_ref(), file.after.as_ref())?;
        if replaced && file.after.is_none() {
            self.remove_empty_parents(&path);
        }
        Ok(replaced)
    }

    fn create_parents(&self, path: &[u8], change: &Change) -> io::Result<()> {
        for folder in files::folders_above(path) {
            let full = self.full_path(folder);
            if !full.is_dir() {
                fs::create_dir(&full)?;
                change.folders.get(folder).map_or(Ok(()), |&mode| files::set_mode(&full, mode))?;
            }
        }
        Ok(())
    }

    fn remove_empty_parents(&self, path: &Path) {
        for folder in path.ancestors().skip(1).take_while(|folder| !self.cwd.starts_with(folder)) {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }

    fn remove_drafts(&self, change: &Change) -> Result<()> {
        let drafts = change.files.iter().map(|file| path_from(&file.path).with_file_name(&self.draft));
        let mut drafts = drafts.filter(|draft| non_directory_ancestor(&self.root, draft).is_none());
        drafts.try_for_each(|draft| files::remove(&self.root.join(draft)))
    }

    fn full_path(&self, path: &[u8]) -> PathBuf {
        self.root.join(path_from(path))
    }
}

/// Returns whether a file has every line that a change adds, and none of those that it removes.
fn has_lines_of(here: &Entry, file: &FileChange) -> bool {
    let mut counts: HashMap<&[u8], [usize; 3]> = HashMap::new();
    for (side, entry) in [file.before.as_ref(), file.after.as_ref(), Some(here)].into_iter().enumerate() {
        for line in entry.iter().flat_map(|entry| entry.content.split_inclusive(|&byte| byte == b'\n')) {
            counts.entry(line).or_default()[side] += 1;
        }
    }
    let mut changed = counts.into_values().filter(|[before, after, _]| before != after).peekable();
    file.after.is_some()
        && changed.peek().is_some()
        && changed.all(|[before, after, here]| if after > before { here >= after } else { here <= after })
}

/// Puts deletions first, because they may free paths for new files.
fn in_writing_order(files: &[FileChange]) -> impl Iterator<Item = &FileChange> {
    let deletions = files.iter().filter(|file| file.after.is_none());
    deletions.chain(files.iter().filter(|file| file.after.is_some()))
}

/// Removes a directory if it contains only empty directories, and returns whether it did.
fn remove_empty(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.all(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && remove_empty(&entry.path()))
        && fs::remove_dir(folder).is_ok()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    const LINES: &str = "1\n2\n3\n4\n5\n";

    /// Merges an edit to the last line of `a` and `b`, and saves `b` before the merge is written.
    fn write_after_save(saved: &str) -> (bool, [String; 2]) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let edit = |name: &str| {
            fs::write(root.join(name), LINES).unwrap();
            let before = Entry::at(&root.join(name)).unwrap().unwrap();
            let after = Entry { content: LINES.replace('5', "theirs").into(), ..before.clone() };
            FileChange::new(name.as_bytes(), Some(before), Some(after))
        };
        let target = Target::new(root.into(), root.into(), root.into());
        let merged = target.merge(&[Change { files: vec![edit("a"), edit("b")], ..Change::default() }]);
        fs::write(root.join("b"), saved).unwrap();
        let written = target.write(&merged.unwrap().unwrap()).unwrap().is_ok();
        (written, ["a", "b"].map(|name| fs::read_to_string(root.join(name)).unwrap()))
    }

    #[test]
    fn a_file_that_is_saved_during_a_merge_is_merged_again() {
        let merged = ["1\n2\n3\n4\ntheirs\n".into(), "mine\n2\n3\n4\ntheirs\n".into()];
        assert_eq!(write_after_save("mine\n2\n3\n4\n5\n"), (true, merged));
        assert_eq!(write_after_save("mine\n"), (false, [LINES.into(), "mine\n".into()]));
    }
}
