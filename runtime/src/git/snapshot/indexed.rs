//! Remembers the status of each file in a private index, so that changes are found without asking git.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::status::{self, Clock, Status};
use crate::git::files::GitPath;

/// The files of an index, sorted by the bytes of their paths as they are there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IndexedFiles(Vec<IndexedFile>);

#[derive(Clone, Serialize, Deserialize)]
pub struct IndexedFile {
    pub path: GitPath,
    pub status: Option<Status>,
    state: State,
}

/// How a file that still has its recorded status relates to its entry in the index.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    Clean,
    /// It matched the entry, but it was so new that a further change may have left its status as it is.
    Racy,
    Modified,
}

impl IndexedFile {
    /// Returns whether a file with this status is known to match the index.
    pub fn is_clean_at(&self, status: Option<Status>) -> bool {
        self.state == State::Clean && self.status == status
    }
}

impl IndexedFiles {
    /// Reads the status of sorted paths. They count as racy until [`Self::settle`] is called.
    pub fn read(root: &Path, paths: Vec<GitPath>) -> Self {
        let statuses = status::read(root, paths.iter().map(Vec::as_slice));
        let files = paths.into_iter().zip(statuses);
        Self(files.map(|(path, status)| IndexedFile { path, status, state: State::Racy }).collect())
    }

    pub fn as_slice(&self) -> &[IndexedFile] {
        &self.0
    }

    pub fn position(&self, path: &[u8]) -> Option<usize> {
        self.0.binary_search_by_key(&path, |file| &file.path[..]).ok()
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.position(path).is_some()
    }

    pub fn has_racy(&self) -> bool {
        self.0.iter().any(|file| file.state == State::Racy)
    }

    /// Reads every status again, and marks the files whose status has changed. Returns those among them in which git
    /// may see no change.
    pub fn refresh(&mut self, root: &Path) -> BTreeSet<GitPath> {
        let statuses = status::read(root, self.0.iter().map(|file| &file.path[..]));
        let mut hidden = BTreeSet::new();
        for (file, status) in self.0.iter_mut().zip(statuses).filter(|(file, status)| file.status != *status) {
            if file.status.zip(status).is_some_and(|(old, new)| old.is_same_to_git(&new)) {
                hidden.insert(file.path.clone());
            }
            file.status = status;
            file.state = State::Modified;
        }
        hidden
    }

    pub fn mark_modified(&mut self, path: &[u8]) {
        if let Some(position) = self.position(path) {
            self.0[position].state = State::Modified;
        }
    }

    pub fn modified(&self) -> impl Iterator<Item = &GitPath> {
        self.0.iter().filter(|file| file.state == State::Modified || file.status.is_none()).map(|file| &file.path)
    }

    /// Marks the racy files that `clock` has passed as clean. Their content must be compared or stored after the clock
    /// was read.
    pub fn settle(&mut self, clock: Clock) {
        for file in &mut self.0 {
            if file.state == State::Racy && file.status.is_some_and(|status| clock.has_passed(&status)) {
                file.state = State::Clean;
            }
        }
    }

    /// Removes the files that `is_unwanted` selects, and returns their paths.
    pub fn remove(&mut self, mut is_unwanted: impl FnMut(&IndexedFile) -> bool) -> Vec<GitPath> {
        self.0.extract_if(.., |file| is_unwanted(file)).map(|file| file.path).collect()
    }

    /// Adds files, in the place of any with the same paths.
    pub fn update(&mut self, files: Self) {
        let mut added = Vec::new();
        for file in files.0 {
            match self.position(&file.path) {
                Some(position) => self.0[position] = file,
                None => added.push(file),
            }
        }
        if !added.is_empty() {
            self.0.extend(added);
            self.0.sort_by(|one, other| one.path.cmp(&other.path));
        }
    }
}
