//! The files in a run's directory that hold its edits.
//!
//! ```text
//! edits/NUMBER         one edit
//! edits/undone/NUMBER  a change that brings back what one undo took
//! edits/reverted       the edits that were out of the tree when the run last continued, and since when
//! edits/incomplete     the reason that recording stopped
//! edits/unchecked      an empty file, if the user has agreed to continue although recording stopped
//! edits/open, alive    the start of the edit in progress, and the last time that its process was running
//! edits/merging        the address of a merge in progress that will be an edit of its own
//! edits/snapshots/     the snapshots, while a process needs them
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use planc_vm::Address;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::error::{Result, WithPath};
use crate::git::files::{self, GitPath, if_present, path_from};
use crate::git::{Change, Checkout, Missing, SkippedFile};

/// What changed in the run's tree during a time in which writers were at work without a pause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub writers: Vec<Address>,
    pub change: Change,
    /// The files that differed but are not in the change, because they were not read or may be the user's work.
    pub(crate) left_out: Vec<GitPath>,
    /// Those among them that were not read, as the writers left them.
    pub(crate) unread: Vec<SkippedFile>,
}

impl Edit {
    /// Returns an edit from which nothing is left out.
    pub(super) fn whole(writers: Vec<Address>, change: Change) -> Self {
        Self { writers, change, left_out: Vec::new(), unread: Vec::new() }
    }
}

/// The edits that a run has already continued without. It maps the position of each in [`EditLog::entries`] to the
/// number of entries at the time that it was found to be missing.
pub(crate) type KnownReverts = BTreeMap<usize, usize>;

/// The edits of one run, which for a fork begin with those of its parent.
#[derive(Clone, Debug)]
pub struct EditLog {
    pub(super) folder: PathBuf,
}

impl EditLog {
    pub fn of(run_folder: &Path) -> Self {
        Self { folder: run_folder.join("edits") }
    }

    /// Returns whether writers have been at work, and all that they did was recorded.
    pub fn exists(&self) -> bool {
        self.folder.exists() && self.why_incomplete().is_none()
    }

    /// Returns the edits in order. Writers that changed nothing have none.
    pub fn entries(&self) -> Result<Vec<Edit>> {
        read_all(&self.folder)
    }

    /// Returns, for each of these entries, whether any part of it is missing from the tree or may be. `on_version` is
    /// that of [`Checkout::find_missing`].
    pub(crate) fn find_missing(
        &self,
        edits: &[Edit],
        checkout: &Checkout,
        on_version: impl FnMut(PathBuf, Option<&[u8]>),
    ) -> Result<Vec<Option<Missing>>> {
        let Some((_, first)) = numbered(&self.folder)?.into_iter().next() else { return Ok(Vec::new()) };
        let changes = Vec::from_iter(edits.iter().map(|edit| &edit.change));
        let mut missing = checkout.find_missing(&changes, files::modified(&first)?, on_version)?;
        let mut written_later = BTreeSet::new();
        for (edit, missing) in edits.iter().zip(&mut missing).rev() {
            for file in &edit.unread {
                let path = path_from(&file.path);
                if written_later.insert(path.clone()) && *file != SkippedFile::at(checkout.root(), &file.path) {
                    let reason = format!("{} was not recorded, and has changed since", path.display());
                    missing.get_or_insert(Missing::Unchecked(reason));
                }
            }
            written_later.extend(edit.change.paths());
        }
        Ok(missing)
    }

    /// Returns whether the run's change has been undone and not brought back.
    pub fn is_undone(&self) -> bool {
        numbered(&self.undone()).is_ok_and(|undos| !undos.is_empty())
    }

    /// Returns the changes that undo the edits, in the order in which to apply them.
    pub(crate) fn reversed(&self) -> Result<Vec<Change>> {
        Ok(self.entries()?.iter().rev().map(|edit| edit.change.reversed()).collect())
    }

    pub(crate) fn why_incomplete(&self) -> Option<String> {
        fs::read_to_string(self.folder.join("incomplete")).ok()
    }

    pub(crate) fn is_incomplete_accepted(&self) -> bool {
        self.folder.join("unchecked").exists()
    }

    /// Records that the run continues although its edits cannot be checked, if recording has stopped.
    pub(crate) fn accept_incomplete(&self) -> Result<()> {
        self.why_incomplete().map_or(Ok(()), |_| files::replace(&self.folder.join("unchecked"), ""))
    }

    /// Starts this log with the content of another.
    pub(crate) fn copy_from(&self, parent: &Self) -> Result<()> {
        if let Some(reason) = parent.why_incomplete() {
            self.mark_incomplete(&reason)?;
            return if parent.is_incomplete_accepted() { self.accept_incomplete() } else { Ok(()) };
        }
        let draft = self.folder.with_extension("part");
        fs::create_dir_all(&draft).at(&draft)?;
        for (number, from) in numbered(&parent.folder)? {
            files::share(&from, &draft.join(number.to_string()))?;
        }
        files::rename(&draft, &self.folder)?;
        self.set_known_reverts(&parent.known_reverts()?)
    }

    /// Adds a change that was written on the run's behalf while no process was executing it.
    pub(crate) fn append(&self, change: Change) -> Result<()> {
        let edit = Edit::whole(Vec::new(), change);
        if edit.change.is_empty() { Ok(()) } else { files::write_binary(&self.path_of(self.next_number()?), &edit) }
    }

    /// Saves the change that brings back what an undo is about to take, and returns its path.
    pub(crate) fn save_undone(&self, change: &Change) -> Result<PathBuf> {
        let path = self.undone().join(next_number(&self.undone())?.to_string());
        change.save(&path).map(|()| path)
    }

    pub(crate) fn undone_changes(&self) -> Result<Vec<Change>> {
        read_all(&self.undone())
    }

    pub(crate) fn clear_undone(&self) -> Result<()> {
        files::remove(&self.undone())
    }

    pub(crate) fn known_reverts(&self) -> Result<KnownReverts> {
        Ok(files::read_record(&self.folder.join("reverted"))?.unwrap_or_default())
    }

    pub(crate) fn set_known_reverts(&self, reverts: &KnownReverts) -> Result<()> {
        let path = self.folder.join("reverted");
        if reverts.is_empty() { files::remove(&path) } else { files::write_record(&path, reverts) }
    }

    pub(super) fn mark_incomplete(&self, reason: &str) -> Result<()> {
        files::replace(&self.folder.join("incomplete"), reason)
    }

    pub(super) fn next_number(&self) -> Result<u64> {
        next_number(&self.folder)
    }

    pub(super) fn path_of(&self, number: u64) -> PathBuf {
        self.folder.join(number.to_string())
    }

    fn undone(&self) -> PathBuf {
        self.folder.join("undone")
    }
}

/// Lists the files in a directory whose names are numbers, in ascending order.
fn numbered(folder: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let mut found = Vec::new();
    for entry in if_present(fs::read_dir(folder)).at(folder)?.into_iter().flatten() {
        let entry = entry.at(folder)?;
        found.extend(entry.file_name().to_str().and_then(|name| Some((name.parse().ok()?, entry.path()))));
    }
    found.sort();
    Ok(found)
}

fn next_number(folder: &Path) -> Result<u64> {
    Ok(numbered(folder)?.last().map_or(0, |(number, _)| number + 1))
}

fn read_all<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>> {
    numbered(folder)?.iter().filter_map(|(_, path)| files::read_binary(path).transpose()).collect()
}
