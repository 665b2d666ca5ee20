//! Finds out which changes are still in a tree, by taking them back in memory from the last to the first.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::hunks::lacks_part_of;
use super::renamed::NewFiles;
use super::three_way::ThreeWayMerge;
use super::{Change, Entry, FileChange, Target};
use crate::git::error::Result;
use crate::git::files::{GitPath, path_from};

/// Why a change does not count as being in a tree.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Missing {
    #[error("cannot be found in {}", .0.display())]
    From(PathBuf),
    #[error("cannot be checked ({0})")]
    Unchecked(String),
}

/// What has become of the change to one file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Present,
    Absent,
    /// The same lines have been edited again, or lines next to them.
    Overwritten,
}

fn take_back(tree: &mut ThreeWayMerge<'_>, file: &FileChange) -> Result<Presence> {
    let read = |tree: &ThreeWayMerge<'_>| file.paths().map(|path| tree.read(path)).collect::<Result<Vec<_>>>();
    let found = read(tree)?;
    if tree.add(&file.reversed())?.is_none() {
        return Ok(Presence::Overwritten);
    }
    Ok(if read(tree)? == found { Presence::Absent } else { Presence::Present })
}

/// Takes a change back wherever its file has been moved, and also returns the content that the file had.
fn follow_and_take_back(
    tree: &mut ThreeWayMerge<'_>,
    file: &FileChange,
    new_files: &mut NewFiles<'_>,
) -> Result<(Presence, Option<Entry>)> {
    let mut found = tree.read(&file.path)?;
    if let (None, Some(written)) = (&found, &file.after)
        && file.from.as_ref().map(|from| tree.read(from)).transpose()?.flatten().is_none()
    {
        found = new_files.take_renamed(&file.path, written)?;
        if found.is_none() {
            return Ok((Presence::Absent, None));
        }
        tree.set(&file.path, None, found.clone());
    }
    Ok((take_back(tree, file)?, found))
}

impl Target {
    /// Returns the part of a change that has not been taken out of the tree.
    pub fn remaining_part(&self, mut change: Change) -> Result<Change> {
        let mut tree = self.three_way();
        for file in std::mem::take(&mut change.files) {
            if take_back(&mut tree, &file)? != Presence::Absent {
                change.files.push(file);
            }
        }
        Ok(change)
    }

    /// Returns, for each of these consecutive changes, whether any part of it is missing from the tree or may be. The
    /// first one was made at the time `since`.
    /// `on_version` receives each content from which the changes alone lead to a file's current one, or back from it.
    pub fn find_missing(
        &self,
        changes: &[&Change],
        since: SystemTime,
        mut on_version: impl FnMut(&Path, Option<&[u8]>),
    ) -> Result<Vec<Option<Missing>>> {
        let mut tree = self.three_way();
        let mut new_files = NewFiles::new(&self.root, changes, since);
        let mut missing = vec![None; changes.len()];
        // For each path, the later changes that are not in the file as they were made.
        let mut doubtful: HashMap<&GitPath, Vec<(usize, &FileChange)>> = HashMap::new();
        let mut present: HashMap<&GitPath, &FileChange> = HashMap::new();
        for (index, change) in changes.iter().enumerate().rev() {
            for file in &change.files {
                let (presence, found) = match follow_and_take_back(&mut tree, file, &mut new_files) {
                    Ok(examined) => examined,
                    Err(error) => {
                        missing[index].get_or_insert(Missing::Unchecked(error.to_string()));
                        continue;
                    }
                };
                // A change that was taken out may have been made again since.
                if presence == Presence::Absent
                    && present.get(&file.path).is_some_and(|later| later.after == file.after)
                {
                    continue;
                }
                let mut later = doubtful.get(&file.path).into_iter().flatten();
                let rewritten =
                    later.find(|(index, _)| missing[*index].is_none()).and_then(|(_, it)| it.after.as_ref());
                if presence == Presence::Absent || lacks_part_of(file, found.as_ref(), rewritten) {
                    missing[index] = Some(Missing::From(path_from(&file.path)));
                }
                if presence == Presence::Present {
                    present.insert(&file.path, file);
                    for path in file.paths() {
                        on_version(&path_from(path), tree.read(path)?.as_ref().map(|entry| &*entry.content));
                    }
                    continue;
                }
                let later = doubtful.entry(&file.path).or_default();
                later.push((index, file));
                let here = tree.read(file.from.as_ref().unwrap_or(&file.path))?;
                // A file that is back at its content from before this change has lost the later changes too.
                if here.map(|entry| entry.content).as_ref() == file.before.as_ref().map(|entry| &entry.content) {
                    for (index, file) in later.drain(..) {
                        missing[index] = Some(Missing::From(path_from(&file.path)));
                        on_version(&path_from(&file.path), file.after.as_ref().map(|entry| &*entry.content));
                    }
                }
            }
        }
        Ok(missing)
    }
}
